//! A table in memory, stored by column.

use rusqlite::types::ValueRef;

use crate::graph::Names;

/// The type of one cell. As in SQLite, a column may mix them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(u8)]
pub enum CellType {
    Null,
    Integer,
    Real,
    Text,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub types: Vec<CellType>,
    /// For each cell, the bits of its `i64` or `f64`, or its index in [`ColumnTable::texts`].
    pub values: Vec<u64>,
}

impl Column {
    pub(super) fn push_value(&mut self, value: ValueRef, texts: &mut Names) {
        let (cell_type, value) = match value {
            ValueRef::Null => (CellType::Null, 0),
            ValueRef::Integer(value) => (CellType::Integer, value.cast_unsigned()),
            ValueRef::Real(value) => (CellType::Real, value.to_bits()),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                (CellType::Text, texts.push(&String::from_utf8_lossy(bytes)).into())
            }
        };
        self.types.push(cell_type);
        self.values.push(value);
    }
}

/// A sink that collects all rows, without an allocation per row. Cells may share a text.
#[derive(Clone, Debug, Default)]
pub struct ColumnTable {
    pub columns: Vec<Column>,
    pub texts: Names,
}

impl ColumnTable {
    pub fn row_count(&self) -> usize {
        self.columns.first().map_or(0, |column| column.types.len())
    }

    pub(super) fn reserve_rows(&mut self, row_count: usize) {
        for column in &mut self.columns {
            column.types.reserve_exact(row_count);
            column.values.reserve_exact(row_count);
        }
    }

    /// Appends the texts of `other`, and returns the index that its first text gets.
    pub(super) fn append_texts(&mut self, other: &Self) -> u64 {
        let first_index = self.texts.len() as u64;
        other.texts.iter().for_each(|text| _ = self.texts.push(text));
        first_index
    }

    /// Appends the rows of `other`, which has the same columns.
    pub(super) fn append_rows(&mut self, other: &Self) {
        let text_offset = self.append_texts(other);
        for (column, added) in self.columns.iter_mut().zip(&other.columns) {
            column.types.extend(&added.types);
            let cells = added.types.iter().zip(&added.values);
            column.values.extend(cells.map(|(&it, value)| value + if it == CellType::Text { text_offset } else { 0 }));
        }
    }
}
