//! Rows of values, streamed to a sink.

use rusqlite::types::ValueRef;
use serde::Serialize;

use super::column_table::{Column, ColumnTable};
use crate::Result;
use crate::graph::TimeValue;
use crate::store::Store;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl From<&str> for Value {
    fn from(text: &str) -> Self {
        Self::Text(text.to_owned())
    }
}

impl From<&serde_json::Number> for Value {
    fn from(number: &serde_json::Number) -> Self {
        number.as_i64().map_or_else(|| Self::Real(number.as_f64().unwrap_or(f64::NAN)), Self::Integer)
    }
}

impl From<TimeValue> for Value {
    fn from(time: TimeValue) -> Self {
        (&time.to_number()).into()
    }
}

impl From<ValueRef<'_>> for Value {
    fn from(value: ValueRef) -> Self {
        match value {
            ValueRef::Null => Self::Null,
            ValueRef::Integer(value) => Self::Integer(value),
            ValueRef::Real(value) => Self::Real(value),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => Self::Text(String::from_utf8_lossy(bytes).into_owned()),
        }
    }
}

/// Reals are rounded to three decimals, or written with an exponent if that would give 0.
impl std::fmt::Display for Value {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Null => Ok(()),
            Self::Integer(value) => value.fmt(f),
            Self::Real(value) if *value != 0.0 && value.abs() < 0.0005 => write!(f, "{value:.1e}"),
            Self::Real(value) => write!(f, "{value:.3}"),
            Self::Text(text) => text.fmt(f),
        }
    }
}

/// Receives the column names once, and then the rows.
pub trait RowSink {
    fn write_header(&mut self, names: &[&str]) -> Result<()>;
    fn write_row(&mut self, values: Vec<Value>) -> Result<()>;

    /// Lets a producer replace the whole table instead of sending rows.
    fn as_column_table(&mut self) -> Option<&mut ColumnTable> {
        None
    }
}

/// A sink that collects all rows in memory.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Value>>,
}

impl RowSink for Table {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.columns = names.iter().map(|&name| name.to_owned()).collect();
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        self.rows.push(values);
        Ok(())
    }
}

impl RowSink for ColumnTable {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.columns = names.iter().map(|&name| Column { name: name.to_owned(), ..Column::default() }).collect();
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        for (column, value) in self.columns.iter_mut().zip(&values) {
            let value = match value {
                Value::Null => ValueRef::Null,
                Value::Integer(value) => ValueRef::Integer(*value),
                Value::Real(value) => ValueRef::Real(*value),
                Value::Text(text) => ValueRef::Text(text.as_bytes()),
            };
            column.push_value(value, &mut self.texts);
        }
        Ok(())
    }

    fn as_column_table(&mut self) -> Option<&mut ColumnTable> {
        Some(self)
    }
}

/// Sends the rows of a query to `sink`.
pub fn select_rows(store: &Store, sql: &str, parameters: impl rusqlite::Params, sink: &mut dyn RowSink) -> Result<()> {
    let mut statement = store.connection().prepare(sql)?;
    sink.write_header(&statement.column_names().collect::<Vec<_>>())?;
    let column_count = statement.column_count();
    let mut rows = statement.query(parameters)?;
    while let Some(row) = rows.next()? {
        store.task().check_cancelled()?;
        sink.write_row(
            (0..column_count).map(|column| row.get_ref(column).map(Value::from)).collect::<Result<_, _>>()?,
        )?;
    }
    Ok(())
}

/// Converts `limit` to an operand of LIMIT, where -1 means no limit.
pub fn to_sql_limit(limit: Option<u64>) -> i64 {
    limit.and_then(|limit| limit.try_into().ok()).unwrap_or(-1)
}
