//! Determines from foreign keys which table each column of a query references.

use std::collections::HashMap;

use rusqlite::{Connection, OptionalExtension};
use sqlparser::ast::Ident;

use super::row::format_sql_value;
use crate::import::headers;

/// Bounds the traversal, because foreign keys may form a cycle.
const MAX_KEY_CHAIN_LENGTH: usize = 8;

/// The table whose keys a result column contains.
#[derive(Clone, Debug)]
pub(in crate::import) struct KeyReference {
    pub table: String,
    /// The key column of `table`.
    pub(super) column: String,

    /// Selects each key with its display name. `None` if the table has no name column.
    pub names_query: Option<String>,
    /// For a UNION: the tables that its other branches may reference.
    pub union_tables: Option<Vec<String>>,
}

/// Whether the query plan contains a compound SELECT, even within a view. SQLite reports a column's origin for one
/// branch only.
pub(super) fn is_compound(connection: &Connection, sql: &str) -> rusqlite::Result<bool> {
    let mut plan = connection.prepare(&format!("EXPLAIN QUERY PLAN {sql}"))?;
    let steps: Vec<String> = plan.query_map([], |step| step.get("detail"))?.collect::<Result<_, _>>()?;
    Ok(steps.iter().any(|step| ["COMPOUND", "MERGE (", "RECURSIVE"].iter().any(|keyword| step.starts_with(keyword))))
}

/// Lists the tables referenced by a foreign key of any table that `sql` reads.
pub(super) fn list_referenced_tables(connection: &Connection, sql: &str) -> rusqlite::Result<Vec<String>> {
    let mut targets = connection.prepare(
        r#"SELECT k."table" FROM sqlite_schema s, pragma_foreign_key_list(s.tbl_name) k WHERE s.rootpage = ?"#,
    )?;
    let (mut program, mut tables) = (connection.prepare(&format!("EXPLAIN {sql}"))?, Vec::new());
    for step in program.query_map([], |step| Ok((step.get::<_, String>("opcode")?, step.get::<_, i64>("p2")?)))? {
        let (opcode, root_page) = step?;
        if opcode == "OpenRead" {
            tables.extend(targets.query_map([root_page], |row| row.get(0))?.collect::<Result<Vec<String>, _>>()?);
        }
    }
    Ok(tables)
}

/// Follows the foreign keys of `column`. Returns `None` unless it identifies a row of some table.
pub(super) fn find_key_reference(
    connection: &Connection,
    table: &str,
    column: &str,
) -> rusqlite::Result<Option<KeyReference>> {
    const PARENT_KEY_SQL: &str = r#"
        SELECT s.name, coalesce(k."to", (SELECT name FROM pragma_table_info(s.name) WHERE pk = k.seq + 1), 'rowid')
        FROM pragma_foreign_key_list(?1) k JOIN sqlite_schema s ON s.type = 'table' AND s.name = k."table" COLLATE NOCASE
        WHERE k."from" = ?2 COLLATE NOCASE"#;
    let (mut table, mut column, mut is_referenced) = (table.to_owned(), column.to_owned(), false);
    for _ in 0..MAX_KEY_CHAIN_LENGTH {
        match connection.query_row(PARENT_KEY_SQL, [&table, &column], |row| row.try_into()).optional()? {
            Some(parent) => ((table, column), is_referenced) = (parent, true),
            None => break,
        }
    }
    let mut statement = connection.prepare("SELECT name, pk > 0 FROM pragma_table_info(?)")?;
    let columns: Vec<(String, bool)> =
        statement.query_map([&table], |row| row.try_into())?.collect::<Result<_, _>>()?;
    let mut primary_key = columns.iter().filter(|(_, is_key)| *is_key).map(|(name, _)| name);
    if !is_referenced && (primary_key.next(), primary_key.next()) != (Some(&column), None) {
        return Ok(None);
    }
    let prefixed_name = headers::normalize_name(&table).trim_end_matches('s').to_owned() + "name";
    let name_column = (["name", "title", "displayname", "fullname", &prefixed_name, "username", "label"].iter())
        .find_map(|expected| columns.iter().find(|(name, _)| headers::normalize_name(name) == *expected));
    let quote = |name: &str| Ident::with_quote('"', name);
    let names_query = name_column
        .map(|(name_column, _)| format!("SELECT {}, {} FROM {}", quote(&column), quote(name_column), quote(&table)));
    Ok(Some(KeyReference { table, column, names_query, union_tables: None }))
}

pub(super) fn query_display_names(connection: &Connection, sql: &str) -> rusqlite::Result<HashMap<String, String>> {
    let get_cell =
        |row: &rusqlite::Row, column: usize| row.get_ref(column).map(|value| format_sql_value(value).trim().to_owned());
    connection.prepare(sql)?.query_map([], |row| Ok((get_cell(row, 0)?, get_cell(row, 1)?)))?.collect()
}

/// Maps the values of columns with the collation NOCASE to one spelling: that of the referenced key, or else the first.
#[derive(Default)]
pub(super) struct KeySpellings {
    /// For each column of the result, an index into `groups` if its collation is NOCASE.
    column_groups: Vec<Option<usize>>,
    /// The referenced table, or an empty string, with the canonical spelling of each lower-case value.
    groups: Vec<(String, HashMap<String, String>)>,
}

impl KeySpellings {
    /// `source_column` is the table and column that the next column of the result is read from.
    pub fn add_column(
        &mut self,
        connection: &Connection,
        source_column: Option<(&str, &str)>,
        reference: Option<&KeyReference>,
    ) -> rusqlite::Result<()> {
        let is_nocase = |(table, column): (&str, &str)| {
            let collation = connection.column_metadata(None, table, column).ok().and_then(|metadata| metadata.1);
            collation.is_some_and(|name| name.as_bytes().eq_ignore_ascii_case(b"nocase"))
        };
        let key_column = reference.map(|reference| (reference.table.as_str(), reference.column.as_str()));
        let group_name = key_column.map_or("", |(table, _)| table);
        let mut group = None;
        if key_column.or(source_column).is_some_and(is_nocase) {
            group = self.groups.iter().position(|(name, _)| name == group_name);
            if group.is_none() {
                let sql = key_column.map(|(table, column)| {
                    let [table, column] = [table, column].map(|name| Ident::with_quote('"', name));
                    format!("SELECT lower({column}), {column} FROM {table}")
                });
                let spellings = sql.map(|sql| query_display_names(connection, &sql)).transpose()?;
                group = Some(self.groups.len());
                self.groups.push((group_name.to_owned(), spellings.unwrap_or_default()));
            }
        }
        self.column_groups.push(group);
        Ok(())
    }

    #[inline]
    pub fn get_canonical<'a>(&'a mut self, column: usize, value: &'a str) -> &'a str {
        match self.column_groups[column] {
            Some(group) => {
                self.groups[group].1.entry(value.trim().to_ascii_lowercase()).or_insert_with(|| value.to_owned())
            }
            None => value,
        }
    }
}
