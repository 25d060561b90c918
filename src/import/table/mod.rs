//! Reads delimited text, workbooks, Parquet files and query results as rows of text cells.

mod csv_record;
mod delimited;
mod footer;
mod header;
mod json_layouts;
mod json_records;
mod keys;
mod memory;
mod open;
mod panic_guard;
#[cfg(feature = "parquet")]
mod parquet;
mod query;
mod records;
mod row;
mod sampled;
mod size_line;
#[cfg(feature = "spreadsheets")]
mod workbook;

pub(super) use delimited::split_tokens;
pub(super) use json_records::{collect_json_records, flatten_json_value, parse_json_values};
pub(super) use keys::KeyReference;
pub(super) use open::open_table;
#[cfg(feature = "dot")]
pub(super) use panic_guard::catch_panic;
pub use panic_guard::is_panic_handled;
pub(super) use records::RecordTable;
pub(super) use row::Row;
pub(super) use sampled::Table;
