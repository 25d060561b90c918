//! Reads the rows of a Parquet file. List, struct and interval columns are ignored.

use itertools::Itertools;
use jiff::SignedDuration;
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit};
use parquet::errors::ParquetError;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::schema::types::Type;
use serde_json::Value;

use super::panic_guard::catch_panic;
use super::row::Row;
use super::sampled::Table;
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::limits;
use crate::import::spelling::{
    decode_or_hex, format_date, format_decimal, format_time_of_day, format_timestamp, format_uuid,
};

pub(super) fn open_table(
    input: &Input,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    let origin = &input.origin;
    let file = catch_panic(input, || SerializedFileReader::new(input.bytes.clone()))?;
    let metadata = file.metadata();
    // Count at least one byte per row, regardless of compression.
    let sizes = metadata.row_groups().iter().map(|group| group.total_byte_size().max(group.num_rows()).unsigned_abs());
    let limit = limits::get_max_expanded_bytes(input.bytes.len());
    if sizes.fold(0, u64::saturating_add) > limit {
        return Err(origin.create_error(ParseError::ExpansionLimit(limit)));
    }
    let schema = metadata.file_metadata().schema();
    let is_flat = |column: &Type| {
        let info = column.get_basic_info();
        column.is_primitive()
            && info.repetition() != Repetition::REPEATED
            && info.converted_type() != ConvertedType::INTERVAL
    };
    let (columns, nested): (Vec<_>, Vec<_>) = catch_panic(input, || {
        Ok::<_, ParquetError>(schema.get_fields().iter().cloned().partition(|column| is_flat(column)))
    })?;
    nested.iter().for_each(|column| builder.record_column(column.name(), "ignored"));
    if columns.is_empty() {
        return Err(origin.create_error(ParseError::Empty));
    }
    // pandas stores its index last, although it is the first column of the data frame.
    let pandas =
        metadata.file_metadata().key_value_metadata().into_iter().flatten().find(|entry| entry.key == "pandas");
    let pandas: Value = pandas.and_then(|entry| serde_json::from_str(entry.value.as_ref()?).ok()).unwrap_or_default();
    let is_index =
        |name: &str| pandas["index_columns"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let order = (0..columns.len()).sorted_by_key(|&index| !is_index(columns[index].name())).collect_vec();
    let names = order.iter().map(|&index| columns[index].name().to_owned()).collect();
    let logical_types = columns.iter().map(|column| column.get_basic_info().logical_type_ref().cloned()).collect_vec();
    let projection = Type::group_type_builder(schema.name()).with_fields(columns);
    let mut rows = catch_panic(input, || file.get_row_iter(Some(projection.build()?)))?;
    let mut number = 0;
    let mut read_row = |row: &mut Row| {
        catch_panic(input, || {
            let Some(record) = rows.next().transpose()? else { return Ok(false) };
            number += 1;
            row.line = number;
            row.clear();
            let fields = record.get_column_iter().map(|(_, field)| field).collect_vec();
            order.iter().for_each(|&index| push_cell(fields[index], logical_types[index].as_ref(), row));
            Ok::<_, ParquetError>(true)
        })
    };
    read_table(Table::new(origin, Some(names), &mut read_row, builder)?, builder)
}

/// The parquet crate returns UUIDs as bytes and times in nanoseconds as integers, so those need `logical_type`.
fn push_cell(field: &Field, logical_type: Option<&LogicalType>, row: &mut Row) {
    let text = match *field {
        Field::Null => return row.cells.push_field(""),
        Field::Str(ref text) => return row.cells.push_field(&decode_or_hex(text.as_bytes())),
        Field::Bytes(ref bytes)
            if logical_type == Some(&LogicalType::Uuid)
                && let Some(text) = format_uuid(bytes.data()) =>
        {
            text
        }
        Field::Bytes(ref bytes) => return row.cells.push_field(&decode_or_hex(bytes.data())),
        Field::Long(nanos) if matches!(logical_type, Some(LogicalType::Timestamp(time)) if time.unit == TimeUnit::NANOS) => {
            format_timestamp(SignedDuration::from_nanos(nanos))
        }
        Field::Long(nanos) if matches!(logical_type, Some(LogicalType::Time(time)) if time.unit == TimeUnit::NANOS) => {
            format_time_of_day(SignedDuration::from_nanos(nanos))
        }
        Field::TimestampMicros(micros) => format_timestamp(SignedDuration::from_micros(micros)),
        Field::TimestampMillis(millis) => format_timestamp(SignedDuration::from_millis(millis)),
        Field::TimeMicros(micros) => format_time_of_day(SignedDuration::from_micros(micros)),
        Field::TimeMillis(millis) => format_time_of_day(SignedDuration::from_millis(millis.into())),
        Field::Date(days) => format_date(SignedDuration::from_hours(i64::from(days) * 24)),
        // pandas converts an integer column with missing values to floats, so 7.0 is node 7.
        Field::Double(number) if number.is_nan() => String::new(),
        Field::Float(number) if number.is_nan() => String::new(),
        Field::Double(number) => number.to_string(),
        Field::Float(number) => number.to_string(),
        Field::Decimal(_) => format_decimal(&field.to_string()).to_owned(),
        ref other => other.to_string(),
    };
    row.cells.push_field(&text);
}
