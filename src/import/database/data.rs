//! The rows of a table in memory, as dictionary-encoded columns.

use std::fmt::Write;

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::types::ValueRef;
use rustc_hash::FxHashMap;

use super::schema::{ObjectType, TableSchema, quote_identifier};
use crate::Result;
use crate::graph::{Interner, Names};
use crate::search::TaskContext;

const NULL_CODE: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StorageClass {
    Integer,
    Real,
    Text,
    Blob,
}

/// A value other than NULL. The text of a blob is hexadecimal, as from SQLite's `hex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Cell<'a> {
    pub class: StorageClass,
    pub text: &'a str,
}

/// A column that was not loaded has no rows, and reads as NULL.
#[derive(Debug, Default)]
pub(super) struct ColumnData {
    /// The distinct values, each after a letter for its storage class.
    values: Names,
    /// For each row, an index into `values` or `NULL_CODE`.
    codes: Vec<u32>,
}

impl ColumnData {
    /// The number of distinct values.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    #[inline]
    pub fn get_code(&self, row: usize) -> Option<usize> {
        self.codes.get(row).filter(|&&code| code != NULL_CODE).map(|&code| code as usize)
    }

    #[inline]
    pub fn get_value(&self, code: usize) -> Cell<'_> {
        let (tag, text) = self.values.get(code as u32).split_at(1);
        let class = match tag {
            "i" => StorageClass::Integer,
            "r" => StorageClass::Real,
            "t" => StorageClass::Text,
            _ => StorageClass::Blob,
        };
        Cell { class, text }
    }

    #[inline]
    pub fn get_cell(&self, row: usize) -> Option<Cell<'_>> {
        self.get_code(row).map(|code| self.get_value(code))
    }

    /// Returns the text of a cell without surrounding white space. It is empty for NULL.
    #[inline]
    pub fn get_text(&self, row: usize) -> &str {
        self.get_cell(row).map_or("", |cell| cell.text.trim())
    }

    /// Iterates over the distinct values, in the order of their codes.
    pub fn iter_values(&self) -> impl Iterator<Item = Cell<'_>> {
        (0..self.value_count()).map(|code| self.get_value(code))
    }

    /// Returns the number of rows that have each distinct value.
    pub fn count_rows_by_value(&self) -> Vec<usize> {
        let mut counts = vec![0; self.value_count()];
        self.codes.iter().filter(|&&code| code != NULL_CODE).for_each(|&code| counts[code as usize] += 1);
        counts
    }
}

#[derive(Default)]
pub(super) struct ColumnBuilder {
    values: Interner,
    /// The codes of the floats by their bits, so that each is formatted once.
    real_codes: FxHashMap<u64, u32>,
    pub codes: Vec<u32>,
    buffer: String,
}

impl ColumnBuilder {
    /// Returns the code of `value`, for [`Self::codes`].
    #[inline]
    pub fn encode_value(&mut self, value: ValueRef) -> u32 {
        let buffer = &mut self.buffer;
        buffer.clear();
        match value {
            ValueRef::Null => return NULL_CODE,
            ValueRef::Integer(integer) => buffer.extend(["i", itoa::Buffer::new().format(integer)]),
            ValueRef::Real(real) => {
                // The low bits of many floats are all zero, which suits no multiplicative hash.
                return *self.real_codes.entry(real.to_bits().swap_bytes()).or_insert_with(|| {
                    write!(buffer, "r{}", real + 0.0).expect("writing to a String succeeds");
                    self.values.intern(buffer)
                });
            }
            ValueRef::Text(bytes) if let Some(text) = str::from_utf8(bytes).ok().filter(|it| !it.contains('\0')) => {
                buffer.extend(["t", text]);
            }
            // Each byte stays distinguishable, so that different keys are not merged.
            ValueRef::Text(bytes) => write!(buffer, "t{}", bytes.escape_ascii()).expect("writing to a String succeeds"),
            ValueRef::Blob(bytes) => {
                write!(buffer, "b{:02X}", bytes.iter().format("")).expect("writing to a String succeeds");
            }
        }
        self.values.intern(buffer)
    }

    pub fn finish(self) -> ColumnData {
        ColumnData { values: self.values.into_names(), codes: self.codes }
    }
}

#[derive(Debug)]
pub(super) struct TableData {
    pub schema: TableSchema,
    pub row_count: usize,
    /// One for each column of `schema`.
    pub columns: Vec<ColumnData>,
    /// The rowid of each row. It is empty if the table has none.
    pub rowids: Vec<i64>,
}

impl TableData {
    /// Loads the columns whose indexes are in `selected_columns`.
    pub fn load(
        connection: &Connection,
        schema: TableSchema,
        selected_columns: &[usize],
        task: &TaskContext,
    ) -> Result<Self> {
        let rowid_name = schema.find_rowid_name();
        let names = selected_columns.iter().map(|&column| quote_identifier(&schema.columns[column].name));
        let expressions = names.chain([rowid_name.unwrap_or("NULL").to_owned()]).join(", ");
        let mut statement =
            connection.prepare(&format!("SELECT {expressions} FROM {}", quote_identifier(&schema.name)))?;
        let mut builders = schema.columns.iter().map(|_| ColumnBuilder::default()).collect_vec();
        let (mut rows, mut row_count, mut rowids) = (statement.query([])?, 0, Vec::new());
        while let Some(row) = rows.next()? {
            task.check_cancelled()?;
            for (position, &column) in selected_columns.iter().enumerate() {
                let code = builders[column].encode_value(row.get_ref(position)?);
                builders[column].codes.push(code);
            }
            rowids.extend(row.get::<_, Option<i64>>(selected_columns.len())?);
            row_count += 1;
        }
        Ok(Self { row_count, columns: builders.into_iter().map(ColumnBuilder::finish).collect(), rowids, schema })
    }

    /// Creates a table whose only column, also named `name`, has the distinct values of `columns`.
    pub fn from_distinct_values<'a>(name: &str, columns: impl Iterator<Item = &'a ColumnData>) -> Self {
        let mut values = Interner::default();
        for column in columns {
            let is_present = |value: &&str| !value[1..].trim().is_empty();
            column.values.iter().filter(is_present).for_each(|value| _ = values.intern(value));
        }
        let row_count = values.names().len();
        let names = vec![name.to_owned()];
        let schema = TableSchema {
            object_type: ObjectType::View,
            has_rowid: false,
            primary_key: names.clone(),
            ..TableSchema::from_column_names(name, names)
        };
        let columns = vec![ColumnData { values: values.into_names(), codes: (0..row_count as u32).collect() }];
        Self { schema, row_count, columns, rowids: Vec::new() }
    }

    pub fn name(&self) -> &str {
        &self.schema.name
    }

    pub fn select_columns(&self, columns: &[usize]) -> Vec<&ColumnData> {
        columns.iter().map(|&column| &self.columns[column]).collect()
    }

    /// Returns `None` if a name is not that of a column.
    pub fn find_columns(&self, names: &[String]) -> Option<Vec<usize>> {
        names.iter().map(|name| self.schema.find_column(name)).collect()
    }

    pub fn list_column_names(&self, columns: &[usize]) -> Vec<String> {
        columns.iter().map(|&column| self.schema.columns[column].name.clone()).collect()
    }
}

/// Table names are compared as in SQL, without regard to ASCII case.
pub(super) fn find_table(tables: &[TableData], name: &str) -> Option<usize> {
    tables.iter().position(|table| table.name().eq_ignore_ascii_case(name))
}
