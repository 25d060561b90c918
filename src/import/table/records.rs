//! A table of records with named fields, for formats that have no header: JSON objects and XES events.

use super::row::Row;
use super::sampled::Table;
use crate::Result;
use crate::graph::{Interner, Names};
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::limits;
use crate::import::origin::Origin;

/// The header is the union of the field names, in the order of their first occurrence.
#[derive(Default)]
pub(in crate::import) struct RecordTable {
    names: Interner,
    values: Names,
    /// The column of each of `values`.
    columns: Vec<u32>,
    /// The position in the source and the end offset in `values` of each record.
    records: Vec<(u64, usize)>,
    /// Whether the field names are only positions, so that the first record may be a header.
    pub is_positional: bool,
}

impl RecordTable {
    pub fn add_record<'a>(&mut self, position: u64, fields: impl IntoIterator<Item = &'a (String, String)>) {
        for (name, value) in fields {
            self.columns.push(self.names.intern(name));
            self.values.push(value);
        }
        self.records.push((position, self.columns.len()));
    }

    pub fn open_table(
        &self,
        origin: &Origin,
        builder: &mut ImportBuilder,
        read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
    ) -> Result<()> {
        let header: Vec<String> = self.names.names().iter().map(str::to_owned).collect();
        // Rows are dense, so many distinct field names would take quadratic time.
        let max_cell_count = limits::get_max_expanded_bytes(self.columns.len());
        if header.is_empty() {
            return Err(origin.create_error(ParseError::Empty));
        } else if header.len() > limits::MAX_COLUMNS || (header.len() * self.records.len()) as u64 > max_cell_count {
            return Err(origin.create_error(ParseError::TooManyColumns));
        }
        let (mut records, mut start, mut cells) = (self.records.iter(), 0, vec![""; header.len()]);
        let mut read_row = |row: &mut Row| {
            let Some(&(position, end)) = records.next() else { return Ok(false) };
            cells.fill("");
            for index in std::mem::replace(&mut start, end)..end {
                cells[self.columns[index] as usize] = self.values.get(index as u32);
            }
            row.clear();
            row.line = position;
            row.cells.extend(&cells);
            Ok(true)
        };
        read_table(Table::new(origin, (!self.is_positional).then_some(header), &mut read_row, builder)?, builder)
    }
}
