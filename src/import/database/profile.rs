//! Classifies a column by its values.

use super::data::{Cell, ColumnData, StorageClass};
use super::naming;
use super::schema::ColumnSchema;
use super::short_dates::ShortDates;
use crate::graph::TimeValue;
use crate::import::times::TimeParser;
use crate::import::{Options, dates, values};

/// The share of its values that makes a column numeric, or a date column. The other values are read as missing.
const MIN_TYPE_SHARE: f64 = 0.9;

/// A text column with more distinct values per value than this is no category.
const MAX_CATEGORY_RATIO: f64 = 0.8;

/// A number with more distinct values than this is not the position of a row within its parent.
const MAX_LINE_NUMBERS: usize = 30;

const DATE_SAMPLE_SIZE: usize = 50;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ValueType {
    Empty,
    Number,
    Date,
    Text,
    Blob,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct ColumnProfile {
    pub value_type: ValueType,
    /// The number of rows with a value that is not blank.
    pub present_count: usize,
    pub distinct_count: usize,
}

pub(super) fn is_number(cell: Cell) -> bool {
    match cell.class {
        StorageClass::Integer => true,
        StorageClass::Blob => false,
        StorageClass::Real | StorageClass::Text => cell.text.trim().parse().is_ok_and(f64::is_finite),
    }
}

impl ColumnProfile {
    pub fn new(schema: &ColumnSchema, column: &ColumnData) -> Self {
        let (mut present_count, mut distinct_count) = (0, 0);
        let (mut number_count, mut blob_count, mut missing_count) = (0, 0, 0);
        for (cell, count) in column.iter_values().zip(column.count_rows_by_value()) {
            if cell.text.trim().is_empty() {
                continue;
            }
            (present_count, distinct_count) = (present_count + count, distinct_count + 1);
            match cell.class {
                StorageClass::Blob => blob_count += count,
                _ if is_number(cell) => number_count += count,
                _ if values::is_missing(cell.text.trim()) => missing_count += count,
                _ => {}
            }
        }
        let sample = || {
            let texts = column.iter_values().map(|cell| cell.text.trim());
            texts.filter(|text| !text.is_empty() && !values::is_missing(text)).take(DATE_SAMPLE_SIZE)
        };
        let reaches_type_share = |part: usize, total: usize| part > 0 && part as f64 >= MIN_TYPE_SHARE * total as f64;
        let declared_type = schema.declared_type.to_ascii_lowercase();
        let is_time_column =
            naming::is_time_name(&schema.name) || declared_type.contains("date") || declared_type.contains("time");
        let has_unix_times = || {
            let mut parser = TimeParser::new(&Options::default());
            is_time_column && sample().all(|text| parser.parse(text, 0).is_ok()) && parser.has_unix_times()
        };
        let has_short_dates = || {
            ShortDates::parse(column)
                .is_some_and(|dates| is_time_column || dates.is_conclusive() && !naming::is_key_name(&schema.name))
        };
        let value_type = match () {
            () if present_count == 0 => ValueType::Empty,
            () if 2 * blob_count > present_count => ValueType::Blob,
            () if has_short_dates() => ValueType::Date,
            () if reaches_type_share(number_count, present_count - missing_count) && has_unix_times() => {
                ValueType::Date
            }
            () if reaches_type_share(number_count, present_count - missing_count) => ValueType::Number,
            () if reaches_type_share(sample().filter(|text| dates::is_date(text)).count(), sample().count()) => {
                ValueType::Date
            }
            () => ValueType::Text,
        };
        Self { value_type, present_count, distinct_count }
    }

    pub fn get_distinct_ratio(&self) -> f64 {
        self.distinct_count as f64 / self.present_count.max(1) as f64
    }

    pub fn is_line_number(&self, column: &str, table: &str) -> bool {
        self.value_type == ValueType::Number
            && self.distinct_count <= MAX_LINE_NUMBERS
            && naming::is_line_number_name(column, table)
    }

    pub fn is_near_unique(&self) -> bool {
        self.get_distinct_ratio() > MAX_CATEGORY_RATIO
    }
}

/// The time of each distinct value of a column. It is `None` for a value that is not a time.
pub(super) struct ColumnTimes {
    pub times: Vec<Option<TimeValue>>,
    pub are_dates: bool,
}

impl ColumnTimes {
    /// Returns `None` if the order of day and month cannot be determined.
    pub fn parse(column: &ColumnData, options: &Options) -> Option<Self> {
        let mut parser = TimeParser::new(options);
        // One stray number must not make the parser reject the dates after it.
        let has_text_dates = column.iter_values().take(DATE_SAMPLE_SIZE).any(|cell| dates::is_date(cell.text.trim()));
        let parse_cell = |cell: Cell| {
            let has_wrong_type = has_text_dates && is_number(cell);
            (!has_wrong_type)
                .then(|| parser.parse(cell.text.trim(), 0).ok())
                .flatten()
                .filter(|time| !time.is_open_end())
        };
        let parsed: Vec<_> = match ShortDates::parse(column).map(|dates| dates.format_dates()) {
            Some(texts) => texts.iter().map(|text| Cell { class: StorageClass::Text, text }).map(parse_cell).collect(),
            None => column.iter_values().map(parse_cell).collect(),
        };
        let times = parsed.into_iter().map(|time| time.map(|time| parser.resolve(time))).collect();
        parser.get_unresolved_error().is_none().then(|| Self { times, are_dates: parser.has_unix_times() })
    }
}
