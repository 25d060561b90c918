//! A store whose writes go to temporary tables, which shadow the tables of the file.

use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::{Connection, OptionalExtension};

use super::connection::Store;
use crate::Result;

/// The tables that every run writes to, each with whether the sandbox needs a copy of its rows.
const RUN_TABLES: [(&str, bool); 5] = [
    ("lode_store", true),
    ("lode_run", true),
    ("lode_rule", false),
    ("lode_statement", false),
    ("lode_description", false),
];

impl Store {
    pub(super) fn into_sandbox(mut self) -> Result<Self> {
        self.connection.authorizer(Some(deny_writes_to_file))?;
        self.connection.pragma_update(None, "query_only", false)?;
        for (name, copies_rows) in RUN_TABLES {
            shadow_table(&self.connection, name, copies_rows)?;
        }
        // A temporary table shadows the file's table of the same name, but only in temporary views.
        self.views.create_temporary(&self.connection)?;
        Ok(Self { is_writable: true, is_private: true, is_sandbox: true, ..self })
    }

    /// Must precede an insert into the table `name`. A sandbox copies the table on its first write.
    pub(super) fn prepare_table_for_write(&self, name: &str) -> Result<()> {
        if self.is_sandbox { shadow_table(&self.connection, name, true) } else { Ok(()) }
    }
}

/// Creates a temporary table with the definition of the table `name`, unless there is one.
fn shadow_table(connection: &Connection, name: &str, copies_rows: bool) -> Result<()> {
    let query =
        "SELECT sql FROM main.sqlite_schema WHERE name = ? AND name NOT IN (SELECT name FROM temp.sqlite_schema)";
    if let Some(definition) = connection.query_one(query, [name], |row| row.get::<_, String>(0)).optional()? {
        connection.execute(&definition.replacen("CREATE", "CREATE TEMP", 1), [])?;
        if copies_rows {
            connection.execute(&format!("INSERT INTO temp.{name} SELECT * FROM main.{name}"), [])?;
        }
    }
    Ok(())
}

/// Makes a write to a table that is not shadowed an error. Creating or dropping an object also inserts into or deletes
/// from `sqlite_master`. Updates of that table are allowed, because SQLite reports one when it declares a virtual table.
fn deny_writes_to_file(context: AuthContext) -> Authorization {
    let is_write = match context.action {
        AuthAction::Insert { .. } | AuthAction::Delete { .. } => true,
        AuthAction::Update { table_name, .. } => table_name != "sqlite_master",
        _ => false,
    };
    if is_write && context.database_name == Some("main") { Authorization::Deny } else { Authorization::Allow }
}
