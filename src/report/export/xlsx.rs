//! A table as an Excel workbook with one worksheet.

use std::io::Write;

use rust_xlsxwriter::{Workbook, Worksheet, XlsxError};

use crate::report::table::{RowSink, Value};
use crate::{Error, Result};

/// Excel stores 15 significant digits, so an integer of larger magnitude is written as text.
const MAX_EXACT_INTEGER: u64 = 999_999_999_999_999;

pub(super) fn write_workbook(
    output: &mut dyn Write,
    produce_rows: &dyn Fn(&mut dyn RowSink) -> Result<()>,
) -> Result<()> {
    let mut workbook = Workbook::new();
    produce_rows(&mut WorksheetWriter { worksheet: workbook.add_worksheet(), row_index: 0 })?;
    Ok(output.write_all(&workbook.save_to_buffer().map_err(to_size_error)?)?)
}

struct WorksheetWriter<'a> {
    worksheet: &'a mut Worksheet,
    row_index: u32,
}

impl RowSink for WorksheetWriter<'_> {
    fn write_header(&mut self, names: &[&str]) -> Result<()> {
        self.worksheet.set_freeze_panes(1, 0).map_err(to_size_error)?;
        self.write_row(names.iter().map(|&name| name.into()).collect())
    }

    fn write_row(&mut self, values: Vec<Value>) -> Result<()> {
        for (column, value) in (0..=u16::MAX).zip(values) {
            let result = match value {
                Value::Null => continue,
                Value::Real(number) => self.worksheet.write_number(self.row_index, column, number),
                Value::Integer(number) if number.unsigned_abs() <= MAX_EXACT_INTEGER => {
                    self.worksheet.write_number(self.row_index, column, number as f64)
                }
                text => self.worksheet.write_string(self.row_index, column, text.to_string()),
            };
            result.map_err(to_size_error)?;
        }
        self.row_index += 1;
        Ok(())
    }
}

fn to_size_error(cause: XlsxError) -> Error {
    Error::invalid_data(format!("the table exceeds the size limits of xlsx; set `limit` or use `format=csv` ({cause})"))
}
