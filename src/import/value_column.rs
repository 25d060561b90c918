//! Reads the cells of a column that holds an edge property or a node attribute.

use std::borrow::Cow;

use super::builder::{ImportBuilder, MISSING_VALUES};
use super::column_profile::has_serial_dates;
use super::error::ParseError;
use super::numbers::{self, NumberFormat};
use super::options::NumericTimeUnit;
use super::table::{Row, Table};
use super::{headers, times, values};

#[derive(Clone, Copy)]
pub(super) struct ValueColumn {
    pub column: usize,
    /// `None` if the values are stored as they are written.
    number_format: Option<NumberFormat>,
    is_weight: bool,
    has_serial_dates: bool,
}

impl ValueColumn {
    /// The column is numeric if most of its sampled values are numbers, or for a weight if any is.
    pub fn new(table: &Table, column: usize, is_weight: bool, builder: &ImportBuilder) -> Self {
        let iter_values = || table.iter_values(column).filter(|value| !values::is_missing_number(value));
        let number_count = iter_values().filter(|value| numbers::is_numeric(value)).count();
        let is_numeric = match is_weight {
            true => number_count > 0 || iter_values().next().is_none(),
            false => number_count * 2 > iter_values().count() && !iter_values().any(numbers::is_code),
        };
        let number_format = (is_numeric && !table.is_export() && !numbers::has_mixed_currencies(iter_values()))
            .then(|| NumberFormat::detect(iter_values(), builder.options.decimal_separator));
        Self { column, number_format, is_weight, has_serial_dates: false }
    }

    /// Converts the serial dates of a spreadsheet to ISO dates, if the column has such dates and is not a key.
    pub fn with_serial_dates(self, table: &Table, builder: &mut ImportBuilder) -> Self {
        let name = table.get_column_name(self.column);
        let has_serial_dates = !self.is_weight
            && self.is_numeric()
            && builder.options.time_unit.is_none_or(|unit| unit == NumericTimeUnit::SpreadsheetDays)
            && !headers::is_key_header(&name)
            && has_serial_dates(table, self.column);
        if has_serial_dates {
            builder.add_note(format!(
                "column '{name}' is read as the serial dates of a spreadsheet; `time_unit=none` keeps the numbers"
            ));
        }
        Self { has_serial_dates, ..self }
    }

    pub fn is_numeric(&self) -> bool {
        self.number_format.is_some()
    }

    /// Notes in the report how commas in the values are read.
    pub fn report_format(&self, table: &Table, builder: &mut ImportBuilder) {
        if let Some(NumberFormat::Known(separator)) = self.number_format
            && table.iter_values(self.column).any(|value| value.contains(','))
        {
            let (name, meaning) = (table.get_column_name(self.column), separator.describe_commas());
            builder.add_note(format!("the commas in column '{name}' are read as {meaning}"));
        }
    }

    /// Returns an empty string for a missing value. A weight that is not a number is an error.
    #[inline]
    pub fn read_value<'a>(&self, row: &'a Row, builder: &mut ImportBuilder) -> Result<Cow<'a, str>, ParseError> {
        let value = row.get(self.column);
        let is_verbatim = value.is_empty() || !self.is_weight && numbers::is_code(value);
        let Some(format) = self.number_format.filter(|_| !is_verbatim) else { return Ok(value.into()) };
        let description = match format.normalize(value) {
            Ok(number)
                if self.has_serial_dates
                    && let Some(date) = times::format_serial_date(&number) =>
            {
                return Ok(date.into());
            }
            Ok(number) => return Ok(number),
            Err(_) if values::is_missing_number(value) => {
                builder.increment_counter(MISSING_VALUES, row.line);
                return Ok("".into());
            }
            Err(error @ ParseError::AmbiguousNumber(_)) => return Err(error),
            Err(_) if self.is_weight => {
                return Err(ParseError::InvalidWeight { value: value.into(), column: self.column + 1 });
            }
            Err(_) => "values in a column of numbers that are not numbers, kept as text",
        };
        builder.increment_counter(description, row.line);
        Ok(value.into())
    }
}
