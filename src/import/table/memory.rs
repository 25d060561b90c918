//! Reads the rows of a [`MemoryTable`].

use super::row::Row;
use super::sampled::Table;
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::memory::MemoryTable;
use crate::import::origin::Origin;

pub(super) fn open_table(
    table: &MemoryTable,
    origin: &Origin,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    table.ignored_columns.iter().for_each(|name| builder.record_column(name, "ignored"));
    if table.header.is_empty() {
        return Err(origin.create_error(ParseError::Empty));
    }
    let (mut remainder, mut row_number) = (table.cells.as_str(), 0);
    let mut read_row = |row: &mut Row| {
        row_number += 1;
        row.line = row_number;
        row.clear();
        for _ in &table.header {
            // For short cells this is faster than `split`.
            let length = remainder.bytes().position(|byte| byte == MemoryTable::CELL_TERMINATOR as u8);
            let Some(length) = length else { return Ok(false) };
            row.cells.push_field(&remainder[..length]);
            remainder = &remainder[length + 1..];
        }
        Ok(true)
    };
    read_table(Table::new(origin, Some(table.header.clone()), &mut read_row, builder)?, builder)
}
