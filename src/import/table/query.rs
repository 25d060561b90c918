//! Reads the rows of one SELECT over the user's tables.

use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode};

use super::keys::{KeyReference, KeySpellings, find_key_reference, is_compound, list_referenced_tables};
use super::row::{Row, format_sql_value};
use super::sampled::Table;
use crate::import::builder::ImportBuilder;
use crate::import::input::Input;
use crate::search::StopReason;
use crate::{Error, Result};

#[derive(Debug, thiserror::Error)]
enum QueryError {
    #[error("`query` takes one SELECT, and this has a syntax error: {0}")]
    Syntax(String),
    #[error("`query` takes exactly one SELECT, which only reads")]
    NotOneSelect,
}

pub(super) fn open_table(
    input: &Input,
    connection: &Connection,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    let (sql, origin) = (input.text.as_str(), &input.origin);
    let to_error = |error: rusqlite::Error| match (error.sqlite_error_code(), error.to_string()) {
        (Some(ErrorCode::OperationInterrupted | ErrorCode::DatabaseBusy), _) if input.task.is_cancelled() => {
            Error::Stopped(StopReason::Interrupted)
        }
        (_, message)
            if error == rusqlite::Error::MultipleStatement
                || ["not authorized", "SQL is empty"].iter().any(|prefix| message.starts_with(prefix)) =>
        {
            Error::invalid_argument(QueryError::NotOneSelect)
        }
        (_, message) if message.contains("syntax error") => Error::invalid_argument(QueryError::Syntax(message)),
        (_, message) => origin.create_error(message),
    };
    let mut statement = connection.prepare(sql).map_err(to_error)?;
    // VACUUM does not consult the authorizer.
    if !statement.readonly() || statement.column_count() == 0 || statement.is_explain() != 0 {
        return Err(Error::invalid_argument(QueryError::NotOneSelect));
    }
    let names: Vec<String> = statement.column_names().map(str::to_owned).collect();
    let is_union = is_compound(connection, sql).map_err(to_error)?;
    let union_tables = is_union.then(|| list_referenced_tables(connection, sql)).transpose().map_err(to_error)?;
    let (mut keys, mut spellings) = (Vec::new(), KeySpellings::default());
    for column in statement.columns_with_metadata() {
        let source_column = column.table_name().zip(column.origin_name());
        let reference = source_column.map(|(table, column)| find_key_reference(connection, table, column));
        let reference = reference.transpose().map_err(to_error)?.flatten();
        spellings.add_column(connection, source_column, reference.as_ref()).map_err(to_error)?;
        keys.push(reference.map(|keys| KeyReference { union_tables: union_tables.clone(), ..keys }));
    }
    let (width, mut row_number) = (names.len(), 0);
    let mut rows = statement.query([]).map_err(to_error)?;
    let mut read_row = |row: &mut Row| {
        let Some(values) = rows.next().map_err(to_error)? else { return Ok(false) };
        row_number += 1;
        row.line = row_number;
        row.clear();
        for column in 0..width {
            match values.get_ref(column)? {
                ValueRef::Integer(value) => row.cells.push_field(itoa::Buffer::new().format(value)),
                value => row.cells.push_field(spellings.get_canonical(column, &format_sql_value(value))),
            }
        }
        Ok(true)
    };
    let mut table = Table::new(origin, Some(names), &mut read_row, builder)?;
    table.keys = Some((connection, keys));
    read_table(table, builder)
}
