//! Hashes the rows of tables and queries, so that a change is detected without an import.

use std::hash::{Hash, Hasher};

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use xxhash_rust::xxh3::Xxh3Default;

use super::reader::TableSelection;
use super::schema::{ObjectType, list_tables, quote_identifier};
use crate::Result;
use crate::import::query_connection::register_math_functions;

/// Of a longer blob, which no import reads, only the length is hashed.
const MAX_HASHED_BLOB_BYTES: usize = 256;

/// Cells are collected up to this size, because the hasher is slow on short inputs.
const BUFFER_BYTES: usize = 1 << 16;

/// Hashes the definitions and the rows of the tables that an import with `selection` reads.
pub(crate) fn hash_tables(connection: &Connection, selection: &TableSelection, hasher: &mut Xxh3Default) -> Result<()> {
    register_math_functions(connection)?;
    let names = match selection {
        TableSelection::All => (list_tables(connection)?.into_iter())
            .filter_map(|table| (table.object_type == ObjectType::Table).then_some(table.name))
            .collect(),
        TableSelection::Named(names) => names.clone(),
        TableSelection::Mapped(mapping) => mapping.tables.iter().map(|table| table.name.clone()).collect(),
    };
    for name in names {
        let mut statement = connection.prepare_cached("SELECT sql FROM sqlite_schema WHERE name = ? COLLATE NOCASE")?;
        statement.query_map([&name], |row| row.get(0))?.collect::<Result<Vec<Option<String>>, _>>()?.hash(hasher);
        let mut statement = connection.prepare_cached("SELECT name, type LIKE '%blob%' FROM pragma_table_xinfo(?)")?;
        let columns =
            statement.query_map([&name], |row| <(String, bool)>::try_from(row))?.map_ok(|(column, is_blob)| {
                let column = quote_identifier(&column);
                let is_long = format!("typeof({column}) = 'blob' AND length({column}) > {MAX_HASHED_BLOB_BYTES}");
                if is_blob { format!("CASE WHEN {is_long} THEN length({column}) ELSE {column} END") } else { column }
            });
        let columns: Vec<String> = columns.try_collect()?;
        // A table that is gone has no columns.
        if !columns.is_empty() {
            hash_query(connection, &format!("SELECT {} FROM {}", columns.join(", "), quote_identifier(&name)), hasher)?;
        }
    }
    Ok(())
}

/// Hashes the column names and the rows of `sql`.
pub(crate) fn hash_query(connection: &Connection, sql: &str, hasher: &mut Xxh3Default) -> Result<()> {
    let mut statement = connection.prepare(sql)?;
    statement.column_names().for_each(|name| name.hash(hasher));
    let (column_count, mut buffer) = (statement.column_count(), Vec::new());
    let mut rows = statement.query([])?;
    while let Some(row) = rows.next()? {
        for column in 0..column_count {
            let (tag, number, bytes) = match row.get_ref(column)? {
                ValueRef::Null => (0, 0, &[][..]),
                ValueRef::Integer(value) => (1, value as u64, &[][..]),
                ValueRef::Real(value) => (2, value.to_bits(), &[][..]),
                ValueRef::Text(bytes) => (3, bytes.len() as u64, bytes),
                ValueRef::Blob(bytes) => (4, bytes.len() as u64, bytes),
            };
            buffer.push(tag);
            buffer.extend_from_slice(&number.to_le_bytes());
            buffer.extend_from_slice(bytes);
        }
        if buffer.len() >= BUFFER_BYTES {
            hasher.write(&buffer);
            buffer.clear();
        }
    }
    hasher.write(&buffer);
    Ok(())
}
