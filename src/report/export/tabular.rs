//! A table as CSV, JSON Lines or an Excel workbook.

use std::io::Write;

use super::format::ExportFormat;
use crate::Result;
use crate::report::table::{RowSink, Value};
use crate::report::table_writer::{TableFormat, TableWriter};
use crate::text::{FormulaGuard, escape_json_controls};

/// Writes the rows that `produce_rows` emits. `format` is one of [`ExportFormat::TABULAR`]. `is_importable`
/// makes `formula_guard` reversible. Returns the number of CSV cells that were escaped.
pub(crate) fn write_table(
    format: ExportFormat,
    formula_guard: FormulaGuard,
    is_importable: bool,
    output: &mut dyn Write,
    produce_rows: &dyn Fn(&mut dyn RowSink) -> Result<()>,
) -> Result<u64> {
    match format {
        ExportFormat::Jsonl => produce_rows(&mut JsonLinesWriter { output, column_names: Vec::new() }).map(|()| 0),
        #[cfg(feature = "spreadsheets")]
        ExportFormat::Xlsx => super::xlsx::write_workbook(output, produce_rows).map(|()| 0),
        _ => {
            let mut writer = TableWriter::new(output, TableFormat::Csv)
                .with_formula_guard(formula_guard)
                .with_reversible_guard(is_importable);
            produce_rows(&mut writer)?;
            Ok(writer.finish()?.escaped_cell_count)
        }
    }
}

struct JsonLinesWriter<'a> {
    output: &'a mut dyn Write,
    column_names: Vec<String>,
}

impl RowSink for JsonLinesWriter<'_> {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.column_names = names.iter().map(|&name| name.to_owned()).collect();
        Ok(())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        let mut line = Vec::new();
        let entries = self.column_names.iter().zip(values);
        serde::Serializer::collect_map(&mut serde_json::Serializer::new(&mut line), entries)?;
        line.push(b'\n');
        Ok(self.output.write_all(&escape_json_controls(line))?)
    }
}
