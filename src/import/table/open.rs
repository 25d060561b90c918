//! Dispatches an input to the table reader for its format.

use super::sampled::Table;
use super::{delimited, json_records, memory, query};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::format::Format;
use crate::import::input::Input;

/// Calls `read_table` with `input` as a table. In a workbook it selects the sheet named `preferred_sheet`, if any.
#[cfg_attr(not(feature = "spreadsheets"), expect(unused_variables))]
pub(in crate::import) fn open_table(
    input: &Input,
    preferred_sheet: &str,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    match (input.format, input.connection) {
        (_, Some(connection)) => query::open_table(input, connection, builder, read_table),
        _ if let Some(table) = input.table => memory::open_table(table, &input.origin, builder, read_table),
        (Format::Json, _) => {
            let records = json_records::collect_json_records(input, json_records::parse_json_values(input)?)?;
            records.open_table(&input.origin, builder, read_table)
        }
        (format, _) if format.is_delimited() => delimited::open_table(input, builder, read_table),
        #[cfg(feature = "spreadsheets")]
        (Format::Spreadsheet, _) => super::workbook::open_table(input, preferred_sheet, builder, read_table),
        #[cfg(not(feature = "spreadsheets"))]
        (Format::Spreadsheet, _) => Err(input.create_feature_error("spreadsheets")),
        #[cfg(feature = "parquet")]
        (Format::Parquet, _) => super::parquet::open_table(input, builder, read_table),
        #[cfg(not(feature = "parquet"))]
        (Format::Parquet, _) => Err(input.create_feature_error("parquet")),
        (format, _) => Err(input.origin.create_error(ParseError::ExpectedTable(format.description()))),
    }
}
