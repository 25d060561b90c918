//! The tables of a SQLite database, with their declared keys.

use itertools::Itertools;
use rusqlite::Connection;

use super::key_index::{Affinity, Collation, Comparison};
use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ObjectType {
    Table,
    View,
    /// A virtual table, or one of its shadow tables.
    Virtual,
}

#[derive(Clone, Debug)]
pub(super) struct TableSchema {
    pub name: String,
    pub object_type: ObjectType,
    pub has_rowid: bool,
    pub columns: Vec<ColumnSchema>,
    pub primary_key: Vec<String>,
    pub foreign_keys: Vec<ForeignKey>,
}

#[derive(Clone, Debug)]
pub(super) struct ColumnSchema {
    pub name: String,
    pub declared_type: String,
    pub comparison: Comparison,
}

#[derive(Clone, Debug)]
pub(super) struct ForeignKey {
    pub columns: Vec<String>,
    pub table: String,
    /// Empty if the key refers to the primary key of `table`.
    pub key: Vec<String>,
}

pub(super) fn quote_identifier(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

/// Lists the user's tables and views in the order of their names, without their columns.
pub(super) fn list_tables(connection: &Connection) -> Result<Vec<TableSchema>> {
    // SQLite marks shadow tables only if it has the module of their virtual table.
    const SQL: &str = r"
        WITH object AS (SELECT * FROM pragma_table_list WHERE schema = 'main')
        SELECT name, type = 'view', NOT wr, type IN ('virtual', 'shadow') OR EXISTS (
            SELECT 1 FROM object v JOIN sqlite_schema s USING (name)
            WHERE v.type = 'virtual' AND s.sql NOT LIKE '%USING fts%' AND s.sql NOT LIKE '%USING rtree%'
              AND substr(t.name, 1, length(v.name) + 1) = v.name || '_')
        FROM object t WHERE name NOT LIKE 'sqlite\_%' ESCAPE '\' AND name NOT GLOB 'lode_*' ORDER BY name";
    let mut statement = connection.prepare(SQL)?;
    let tables = statement.query_map([], |row| {
        let (name, is_view, has_rowid, is_virtual): (String, bool, bool, bool) = row.try_into()?;
        let object_type = match (is_view, is_virtual) {
            (true, _) => ObjectType::View,
            (_, true) => ObjectType::Virtual,
            _ => ObjectType::Table,
        };
        let (columns, primary_key, foreign_keys) = Default::default();
        Ok(TableSchema { name, object_type, has_rowid: has_rowid && !is_view, columns, primary_key, foreign_keys })
    })?;
    Ok(tables.try_collect()?)
}

impl TableSchema {
    /// Describes an ordinary table without declared types or keys.
    pub fn from_column_names(name: &str, column_names: Vec<String>) -> Self {
        let create_column =
            |name| ColumnSchema { name, declared_type: String::new(), comparison: Comparison::default() };
        Self {
            name: name.to_owned(),
            object_type: ObjectType::Table,
            has_rowid: true,
            columns: column_names.into_iter().map(create_column).collect(),
            primary_key: Vec::new(),
            foreign_keys: Vec::new(),
        }
    }

    /// Reads the columns and the declared keys.
    pub fn load_columns(&mut self, connection: &Connection) -> Result<()> {
        let mut statement = connection.prepare("SELECT name, type, pk FROM pragma_table_xinfo(?) WHERE hidden <> 1")?;
        let columns: Vec<(String, String, u32)> =
            statement.query_map([&self.name], |row| row.try_into())?.try_collect()?;
        let key_columns = columns.iter().filter(|column| column.2 > 0).sorted_by_key(|column| column.2);
        self.primary_key = key_columns.map(|column| column.0.clone()).collect();
        for (name, declared_type, _) in columns {
            let metadata = connection.column_metadata(None, self.name.as_str(), name.as_str()).ok();
            let collation = metadata.and_then(|metadata| Some(Collation::from_name(metadata.1?.as_bytes())));
            let affinity = Affinity::from_declared_type(&declared_type);
            let comparison = Comparison { affinity, collation: collation.unwrap_or_default() };
            self.columns.push(ColumnSchema { name, declared_type, comparison });
        }

        let sql = r#"SELECT id, "table", "from", "to" FROM pragma_foreign_key_list(?) ORDER BY id, seq"#;
        let parts: Vec<(i64, String, String, Option<String>)> =
            connection.prepare(sql)?.query_map([&self.name], |row| row.try_into())?.try_collect()?;
        let foreign_keys = parts.chunk_by(|a, b| a.0 == b.0).map(|parts| ForeignKey {
            columns: parts.iter().map(|part| part.2.clone()).collect(),
            table: parts[0].1.clone(),
            key: parts.iter().filter_map(|part| part.3.clone()).collect(),
        });
        self.foreign_keys = foreign_keys.collect();
        Ok(())
    }

    /// Names are compared as in SQL, without regard to ASCII case.
    pub fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|column| column.name.eq_ignore_ascii_case(name))
    }

    /// Returns a name of the rowid that no column hides.
    pub fn find_rowid_name(&self) -> Option<&'static str> {
        ["rowid", "_rowid_", "oid"].into_iter().find(|name| self.has_rowid && self.find_column(name).is_none())
    }
}
