//! The spelling of Arrow values as cells. It is the spelling that they get in a Parquet file.

use std::fmt::{Display, Write};

use arrow_array::cast::AsArray;
use arrow_array::types::{
    ArrowPrimitiveType, Date32Type, Date64Type, Decimal32Type, Decimal64Type, Decimal128Type, Decimal256Type,
    DecimalType, Float16Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type, Int64Type,
    Time32MillisecondType, Time32SecondType, Time64MicrosecondType, Time64NanosecondType, TimestampMicrosecondType,
    TimestampMillisecondType, TimestampNanosecondType, TimestampSecondType, UInt8Type, UInt16Type, UInt32Type,
    UInt64Type,
};
use arrow_array::{Array, ArrayRef};
use arrow_schema::{DataType, Field, TimeUnit};
use graphlode::import::spelling::{
    decode_or_hex, format_date, format_decimal, format_time_of_day, format_timestamp, format_uuid,
};
use itertools::Itertools;
use jiff::SignedDuration;

/// Appends the cell of a row. A missing value appends nothing.
pub type CellWriter<'a> = Box<dyn Fn(usize, &mut String) + 'a>;

/// Returns `None` for a type without a spelling: a structure, a map or a duration.
pub fn create_column_writer<'a>(field: &Field, array: &'a dyn Array) -> Option<CellWriter<'a>> {
    match array.as_fixed_size_binary_opt().filter(|_| field.extension_type_name() == Some("arrow.uuid")) {
        Some(uuids) => {
            Some(Box::new(|row, cell| cell.extend(format_uuid(uuids.value(row)).filter(|_| uuids.is_valid(row)))))
        }
        None => create_cell_writer(array),
    }
}

fn create_cell_writer(array: &dyn Array) -> Option<CellWriter<'_>> {
    let write_value = create_value_writer(array)?;
    Some(match array.logical_nulls() {
        Some(nulls) => Box::new(move |row, cell| {
            if nulls.is_valid(row) {
                write_value(row, cell);
            }
        }),
        None => write_value,
    })
}

fn create_value_writer(array: &dyn Array) -> Option<CellWriter<'_>> {
    use SignedDuration as Duration;
    use TimeUnit::{Microsecond, Millisecond, Nanosecond, Second};
    Some(match *array.data_type() {
        DataType::Null => Box::new(|_, _| {}),
        DataType::Boolean => Box::new(|row, cell| write_display(array.as_boolean().value(row), cell)),
        DataType::Int8 => write_integers::<Int8Type>(array),
        DataType::Int16 => write_integers::<Int16Type>(array),
        DataType::Int32 => write_integers::<Int32Type>(array),
        DataType::Int64 => write_integers::<Int64Type>(array),
        DataType::UInt8 => write_integers::<UInt8Type>(array),
        DataType::UInt16 => write_integers::<UInt16Type>(array),
        DataType::UInt32 => write_integers::<UInt32Type>(array),
        DataType::UInt64 => write_integers::<UInt64Type>(array),
        DataType::Float16 => write_floats::<Float16Type>(array),
        DataType::Float32 => write_floats::<Float32Type>(array),
        DataType::Float64 => write_floats::<Float64Type>(array),
        DataType::Decimal32(precision, scale) => write_decimals::<Decimal32Type>(array, precision, scale),
        DataType::Decimal64(precision, scale) => write_decimals::<Decimal64Type>(array, precision, scale),
        DataType::Decimal128(precision, scale) => write_decimals::<Decimal128Type>(array, precision, scale),
        DataType::Decimal256(precision, scale) => write_decimals::<Decimal256Type>(array, precision, scale),
        DataType::Utf8 => write_bytes(array.as_string::<i32>(), |array, row| array.value(row).as_bytes()),
        DataType::LargeUtf8 => write_bytes(array.as_string::<i64>(), |array, row| array.value(row).as_bytes()),
        DataType::Utf8View => write_bytes(array.as_string_view(), |array, row| array.value(row).as_bytes()),
        DataType::Binary => write_bytes(array.as_binary::<i32>(), |array, row| array.value(row)),
        DataType::LargeBinary => write_bytes(array.as_binary::<i64>(), |array, row| array.value(row)),
        DataType::BinaryView => write_bytes(array.as_binary_view(), |array, row| array.value(row)),
        DataType::FixedSizeBinary(_) => write_bytes(array.as_fixed_size_binary(), |array, row| array.value(row)),
        DataType::Date32 => write_times::<Date32Type>(array, |days| Duration::from_hours(days * 24), format_date),
        DataType::Date64 => write_times::<Date64Type>(array, Duration::from_millis, format_date),
        DataType::Timestamp(unit, _) => match unit {
            Second => write_times::<TimestampSecondType>(array, Duration::from_secs, format_timestamp),
            Millisecond => write_times::<TimestampMillisecondType>(array, Duration::from_millis, format_timestamp),
            Microsecond => write_times::<TimestampMicrosecondType>(array, Duration::from_micros, format_timestamp),
            Nanosecond => write_times::<TimestampNanosecondType>(array, Duration::from_nanos, format_timestamp),
        },
        DataType::Time32(unit) | DataType::Time64(unit) => match unit {
            Second => write_times::<Time32SecondType>(array, Duration::from_secs, format_time_of_day),
            Millisecond => write_times::<Time32MillisecondType>(array, Duration::from_millis, format_time_of_day),
            Microsecond => write_times::<Time64MicrosecondType>(array, Duration::from_micros, format_time_of_day),
            Nanosecond => write_times::<Time64NanosecondType>(array, Duration::from_nanos, format_time_of_day),
        },
        DataType::Dictionary(..) => {
            let dictionary = array.as_any_dictionary();
            let write_value = create_cell_writer(dictionary.values())?;
            // Without values all rows are null.
            let keys = if dictionary.values().is_empty() { Vec::new() } else { dictionary.normalized_keys() };
            Box::new(move |row, cell| write_value(keys[row], cell))
        }
        DataType::List(_) => {
            let list = array.as_list::<i32>();
            write_lists(list.values(), |row| list.offsets()[row] as usize)?
        }
        DataType::LargeList(_) => {
            let list = array.as_list::<i64>();
            write_lists(list.values(), |row| list.offsets()[row] as usize)?
        }
        DataType::FixedSizeList(_, length) => {
            write_lists(array.as_fixed_size_list().values(), move |row| row * length as usize)?
        }
        _ => return None,
    })
}

fn write_display(value: impl Display, cell: &mut String) {
    write!(cell, "{value}").expect("writing to a string succeeds");
}

fn write_integers<T: ArrowPrimitiveType<Native: itoa::Integer>>(array: &dyn Array) -> CellWriter<'_> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(|row, cell| *cell += itoa::Buffer::new().format(values[row]))
}

/// pandas converts an integer column with missing values to floats, so 7.0 is `7` and NaN is missing.
fn write_floats<T: ArrowPrimitiveType<Native: Display + Into<f64>>>(array: &dyn Array) -> CellWriter<'_> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(|row, cell| {
        if !values[row].into().is_nan() {
            write_display(values[row], cell);
        }
    })
}

fn write_decimals<T: DecimalType>(array: &dyn Array, precision: u8, scale: i8) -> CellWriter<'_> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(move |row, cell| *cell += format_decimal(&T::format_decimal(values[row], precision, scale)))
}

fn write_bytes<'a, A>(array: &'a A, get_bytes: impl Fn(&'a A, usize) -> &'a [u8] + 'a) -> CellWriter<'a> {
    Box::new(move |row, cell| *cell += &decode_or_hex(get_bytes(array, row)))
}

fn write_times<T: ArrowPrimitiveType<Native: Into<i64>>>(
    array: &dyn Array,
    to_duration: fn(i64) -> SignedDuration,
    format_time: fn(SignedDuration) -> String,
) -> CellWriter<'_> {
    let values: &[_] = array.as_primitive::<T>().values();
    Box::new(move |row, cell| *cell += &format_time(to_duration(values[row].into())))
}

/// A list is in brackets, and its items in quotes that they do not contain, because an import reads no escapes.
/// `get_offset` gives the index in `items` of the first item of a row.
fn write_lists<'a>(items: &'a ArrayRef, get_offset: impl Fn(usize) -> usize + 'a) -> Option<CellWriter<'a>> {
    let write_item = create_cell_writer(items)?;
    Some(Box::new(move |row, cell| {
        let format_item = |index| {
            let mut item = String::new();
            write_item(index, &mut item);
            let quote = if item.contains('"') { '\'' } else { '"' };
            (!item.is_empty()).then(|| format!("{quote}{item}{quote}"))
        };
        let items = (get_offset(row)..get_offset(row + 1)).filter_map(format_item);
        write_display(format_args!("[{}]", items.format(", ")), cell);
    }))
}
