//! Rows as an aligned table, CSV or JSON.

use std::io::Write;

use comfy_table::{Cell, CellAlignment, presets};

use super::table::{RowSink, Value};
use crate::Result;
use crate::text::{FormulaGuard, escape_control, escape_json_controls, unescape_formula};

/// Aligning needs every row's width, so a long table is printed in blocks of this many rows.
const BLOCK_ROWS: usize = 10_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum TableFormat {
    /// Aligned columns, for reading
    #[default]
    Table,
    /// With a header row, and numbers in full
    Csv,
    /// An array of objects
    Json,
}

/// A [`RowSink`] that prints. Call [`Self::finish`] after the last row.
pub struct TableWriter<W: Write> {
    output: W,
    format: TableFormat,
    column_names: Vec<String>,
    block: Vec<Vec<Value>>,
    written_row_count: u64,
    formula_guard: FormulaGuard,
    is_reversible: bool,
    escaped_cell_count: u64,
}

/// What a [`TableWriter`] has written.
#[derive(Clone, Copy, Debug, Default)]
#[non_exhaustive]
pub struct TableCounts {
    pub row_count: u64,
    /// The number of CSV cells that were prefixed with an apostrophe.
    pub escaped_cell_count: u64,
}

impl<W: Write> TableWriter<W> {
    pub fn new(output: W, format: TableFormat) -> Self {
        Self {
            output,
            format,
            column_names: Vec::new(),
            block: Vec::new(),
            written_row_count: 0,
            formula_guard: FormulaGuard::Full,
            is_reversible: false,
            escaped_cell_count: 0,
        }
    }

    /// Selects the CSV cells that are prefixed with an apostrophe. The default is [`FormulaGuard::Full`].
    pub fn with_formula_guard(self, formula_guard: FormulaGuard) -> Self {
        Self { formula_guard, ..self }
    }

    /// If `is_reversible`, a cell that already looks escaped is prefixed too, so that [`unescape_formula`] restores it.
    pub(super) fn with_reversible_guard(self, is_reversible: bool) -> Self {
        Self { is_reversible, ..self }
    }

    pub fn finish(mut self) -> Result<TableCounts> {
        if self.written_row_count == 0 || !self.block.is_empty() {
            self.write_block()?;
        }
        if self.format == TableFormat::Json {
            self.output.write_all(b"\n]\n")?;
        }
        self.output.flush()?;
        Ok(TableCounts { row_count: self.written_row_count, escaped_cell_count: self.escaped_cell_count })
    }

    fn write_block(&mut self) -> Result<()> {
        let text = match self.format {
            TableFormat::Table => self.format_aligned().into_bytes(),
            TableFormat::Csv => self.format_csv().map_err(std::io::Error::other)?,
            TableFormat::Json => self.format_json()?,
        };
        self.written_row_count += self.block.len() as u64;
        self.block.clear();
        Ok(self.output.write_all(&text)?)
    }

    fn format_aligned(&self) -> String {
        let mut table = comfy_table::Table::new();
        table.load_style(presets::NOTHING).set_header(self.column_names.iter().map(|name| escape_control(name)));
        for row in &self.block {
            table.add_row(row.iter().map(|value| match value {
                Value::Text(text) => Cell::new(escape_control(text)),
                number => Cell::new(number).set_alignment(CellAlignment::Right),
            }));
        }
        for column in table.column_iter_mut() {
            column.set_padding((0, 2));
        }
        table.trim_fmt() + "\n"
    }

    fn format_csv(&mut self) -> csv::Result<Vec<u8>> {
        if self.formula_guard != FormulaGuard::Off {
            let cells = self
                .block
                .iter_mut()
                .flatten()
                .filter_map(|value| if let Value::Text(text) = value { Some(text) } else { None });
            let header_cells = self.column_names.iter_mut().filter(|_| self.written_row_count == 0);
            for text in cells.chain(header_cells) {
                if self.formula_guard.requires_escape(text) || self.is_reversible && unescape_formula(text) != text {
                    text.insert(0, '\'');
                    self.escaped_cell_count += 1;
                }
            }
        }
        let mut text = Vec::new();
        let mut writer = csv::Writer::from_writer(&mut text);
        if self.written_row_count == 0 {
            writer.write_record(&self.column_names)?;
        }
        self.block.iter().try_for_each(|row| writer.serialize(row))?;
        drop(writer);
        Ok(text)
    }

    fn format_json(&self) -> Result<Vec<u8>> {
        let mut text = if self.written_row_count == 0 { b"[".to_vec() } else { Vec::new() };
        for (row_index, row) in (self.written_row_count..).zip(&self.block) {
            text.extend(if row_index == 0 { "\n" } else { ",\n" }.bytes());
            serde::Serializer::collect_map(
                &mut serde_json::Serializer::new(&mut text),
                self.column_names.iter().zip(row),
            )?;
        }
        Ok(escape_json_controls(text))
    }
}

impl<W: Write> RowSink for TableWriter<W> {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.column_names = names.iter().map(|&name| name.to_owned()).collect();
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        self.block.push(values);
        if self.block.len() == BLOCK_ROWS { self.write_block() } else { Ok(()) }
    }
}
