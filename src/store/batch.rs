//! Buffered rows for one table. Any thread can fill a batch; the writer inserts it with one statement.

use std::fmt::{Display, Write};

use rusqlite::types::ValueRef;

use super::metadata::ResultKind;
use crate::statistics::TestResult;

/// A table, and the columns that a batch fills. The others stay NULL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TableSpec {
    pub(super) name: &'static str,
    pub(super) columns: &'static [&'static str],
    pub(super) kind: Option<ResultKind>,
}

impl TableSpec {
    pub const fn new(name: &'static str, columns: &'static [&'static str]) -> Self {
        Self { name, columns, kind: None }
    }

    /// The shared table of patterns, rules or anomalies. The result_writer fills in `id` and `run_id`.
    pub const fn for_results(kind: ResultKind, columns: &'static [&'static str]) -> Self {
        Self { name: kind.table_name(), columns, kind: Some(kind) }
    }

    pub(super) fn find_column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|&column| column == name)
    }
}

#[derive(Clone, Copy, Debug)]
enum Cell {
    Null,
    Integer(i64),
    Real(f64),
    Text {
        start: usize,
        length: u32,
    },
    /// An index into [`RowBatch::blobs`].
    Blob(usize),
}

/// Cells are pushed row by row, in the order of the table's columns.
#[derive(Debug)]
pub struct RowBatch {
    pub(super) table: TableSpec,
    cells: Vec<Cell>,
    pub(super) text: String,
    blobs: Vec<Vec<u8>>,
    /// The test of each row, up to the last row that has one.
    pub(super) tests: Vec<Option<TestResult>>,
    /// The `result_key` of each row, which the result writer sets.
    pub(super) keys: Vec<i64>,
    /// Ascending rows, each with a hash that its key includes.
    pub(super) key_suffixes: Vec<(usize, i64)>,
    /// Ascending rows, each with a hash that replaces the one of its notation.
    pub(super) key_replacements: Vec<(usize, i64)>,
}

impl RowBatch {
    /// The row count at which a batch should be passed to the writer.
    pub const CAPACITY: usize = 8192;

    pub fn new(table: TableSpec) -> Self {
        Self {
            table,
            cells: Vec::new(),
            blobs: Vec::new(),
            text: String::new(),
            tests: Vec::new(),
            keys: Vec::new(),
            key_suffixes: Vec::new(),
            key_replacements: Vec::new(),
        }
    }

    /// The number of complete rows.
    pub fn len(&self) -> usize {
        self.cells.len() / self.table.columns.len()
    }

    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Moves the rows out, leaving the batch empty.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self::new(self.table))
    }

    pub(super) fn has_only_complete_rows(&self) -> bool {
        self.cells.len().is_multiple_of(self.table.columns.len())
    }

    pub(super) fn truncate(&mut self, row_count: usize) {
        self.cells.truncate(row_count * self.table.columns.len());
        self.tests.truncate(row_count);
    }

    /// Attaches `test` to the last row, which must be complete, of a batch of patterns or rules.
    #[inline]
    pub fn set_test(&mut self, test: impl Into<Option<TestResult>>) {
        if let Some(test) = test.into() {
            self.tests.resize(self.len() - 1, None);
            self.tests.push(Some(test));
        }
    }

    /// Makes `text` part of the `result_key` of the last row, which must be complete. A result needs this if its
    /// notation alone does not identify it.
    #[inline]
    pub fn extend_key(&mut self, text: &str) {
        self.key_suffixes.push((self.len() - 1, hash_bytes(text.as_bytes())));
    }

    /// Derives the `result_key` of the last row from `text`, if its notation is only an example of the result.
    pub fn replace_key(&mut self, text: &str) {
        self.key_replacements.push((self.len() - 1, hash_bytes(text.as_bytes())));
    }

    #[inline]
    pub(super) fn get_cell(&self, row: usize, column: usize) -> ValueRef<'_> {
        self.resolve_cell(self.cells[row * self.table.columns.len() + column])
    }

    /// Adds every cell to `hasher`, except those of the first column.
    pub(super) fn hash_cells(&self, hasher: &mut xxhash_rust::xxh3::Xxh3Default) {
        let mut bytes = Vec::with_capacity(self.cells.len() * 9 + self.text.len());
        for &cell in self.cells.chunks(self.table.columns.len()).flat_map(|row| &row[1..]) {
            let (tag, number, text) = match self.resolve_cell(cell) {
                ValueRef::Integer(value) => (1, value as u64, &[][..]),
                ValueRef::Real(value) => (2, value.to_bits(), &[][..]),
                ValueRef::Text(text) | ValueRef::Blob(text) => (3, text.len() as u64, text),
                ValueRef::Null => (0, 0, &[][..]),
            };
            bytes.push(tag);
            bytes.extend(number.to_le_bytes());
            bytes.extend_from_slice(text);
        }
        hasher.update(&bytes);
    }

    #[inline]
    fn push(&mut self, cell: Cell) -> &mut Self {
        self.cells.push(cell);
        self
    }

    #[inline]
    pub fn push_null(&mut self) -> &mut Self {
        self.push(Cell::Null)
    }

    #[inline]
    pub fn push_integer(&mut self, value: impl Into<i64>) -> &mut Self {
        self.push(Cell::Integer(value.into()))
    }

    #[inline]
    pub fn push_optional_integer(&mut self, value: Option<i64>) -> &mut Self {
        self.push(value.map_or(Cell::Null, Cell::Integer))
    }

    /// Panics if `value` exceeds 63 bits. A miner whose counts can overflow checks them first.
    #[inline]
    pub fn push_count(&mut self, value: impl TryInto<i64>) -> &mut Self {
        self.push_integer(value.try_into().ok().expect("the count fits 63 bits"))
    }

    /// A value that is not finite is stored as NULL.
    #[inline]
    pub fn push_real(&mut self, value: f64) -> &mut Self {
        self.push(if value.is_finite() { Cell::Real(value) } else { Cell::Null })
    }

    #[inline]
    pub fn push_text(&mut self, value: &str) -> &mut Self {
        self.push_text_with(|text| text.push_str(value))
    }

    /// Pushes the text that `write` appends to its argument.
    #[inline]
    pub fn push_text_with(&mut self, write: impl FnOnce(&mut String)) -> &mut Self {
        let start = self.text.len();
        write(&mut self.text);
        let length = u32::try_from(self.text.len() - start).expect("a cell is shorter than 4 GB");
        self.push(Cell::Text { start, length })
    }

    pub fn push_display(&mut self, value: impl Display) -> &mut Self {
        self.push_text_with(|text| write!(text, "{value}").expect("writing to a string succeeds"))
    }

    pub(crate) fn push_blob(&mut self, bytes: Vec<u8>) -> &mut Self {
        self.blobs.push(bytes);
        self.push(Cell::Blob(self.blobs.len() - 1))
    }

    /// Pushes `values` as a JSON array.
    #[inline]
    pub fn push_integer_array<N: itoa::Integer>(&mut self, values: impl IntoIterator<Item = N>) -> &mut Self {
        self.push_text_with(|text| {
            text.push('[');
            for (index, value) in values.into_iter().enumerate() {
                if index > 0 {
                    text.push(',');
                }
                text.push_str(itoa::Buffer::new().format(value));
            }
            text.push(']');
        })
    }

    #[inline]
    fn resolve_cell(&self, cell: Cell) -> ValueRef<'_> {
        match cell {
            Cell::Null => ValueRef::Null,
            Cell::Integer(value) => ValueRef::Integer(value),
            Cell::Real(value) => ValueRef::Real(value),
            Cell::Blob(index) => ValueRef::Blob(&self.blobs[index]),
            Cell::Text { start, length } => ValueRef::Text(&self.text.as_bytes()[start..start + length as usize]),
        }
    }
}

/// A non-negative 63-bit hash.
#[inline]
pub(super) fn hash_bytes(bytes: &[u8]) -> i64 {
    (xxhash_rust::xxh3::xxh3_64(bytes) >> 1) as i64
}
