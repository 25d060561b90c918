//! Classifies each column of a table by its header and its sampled values.

use super::role::Role;
use super::table::Table;
use super::{dates, headers, numbers, times, values};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum ContentType {
    /// The sample has no value.
    Empty,
    Integer,
    /// Numbers, at least one of which has a fraction.
    Real,
    Date,
    TimeOfDay,
    /// Values that suggest no role, such as booleans.
    Opaque,
    Text,
}

pub(super) struct ColumnProfile<'a> {
    /// Empty if the table has no header.
    pub header: &'a str,
    pub words: Vec<String>,
    pub content_type: ContentType,
    /// The role that the header suggests, and its rank.
    pub header_role: Option<(Role, usize)>,
    pub is_row_index: bool,
    /// Whether the values are dates, or numbers that encode dates under the header of a time.
    pub has_dates: bool,
}

impl<'a> ColumnProfile<'a> {
    pub fn new(table: &'a Table, column: usize) -> Self {
        let header = table.header().map_or("", |names| &names[column]);
        let is_row_index = table.header().is_some()
            && (headers::is_unnamed_header(header)
                || headers::is_row_index_header(header) && table.is_increasing(column));
        let content_type = classify_content(table, column);
        let has_dates = content_type == ContentType::Date
            || has_serial_dates(table, column)
            || (headers::is_time_header(header) || table.header().is_none() && column == 0 && table.width() > 2)
                && times::are_numeric_dates(iter_present_values(table, column));
        Self {
            header,
            words: headers::split_words(header),
            content_type,
            header_role: headers::infer_role(header),
            is_row_index,
            has_dates,
        }
    }

    /// Makes the column a property, whatever its header and its values suggest.
    pub fn exclude_from_roles(&mut self) {
        (self.words, self.header_role, self.content_type, self.is_row_index) =
            (Vec::new(), None, ContentType::Opaque, false);
        self.has_dates = false;
    }

    pub fn is_numeric(&self) -> bool {
        matches!(self.content_type, ContentType::Integer | ContentType::Real)
    }

    /// Whether the values can be node names: they are not dates, measures or row numbers.
    pub fn can_be_endpoint(&self) -> bool {
        match self.content_type {
            _ if self.is_row_index => false,
            ContentType::Text => true,
            ContentType::Integer | ContentType::Empty => !headers::is_measure_header(self.header),
            ContentType::Real | ContentType::Date | ContentType::TimeOfDay | ContentType::Opaque => false,
        }
    }
}

/// Whether `column` has the header of a date, and its numbers are the serial dates of a spreadsheet.
pub(super) fn has_serial_dates(table: &Table, column: usize) -> bool {
    /// From 1982 to 2064. As days since 1970 these numbers would be after 2051.
    const SPREADSHEET_DAYS: std::ops::Range<f64> = 30_000.0..60_000.0;
    let words = headers::split_words(&table.get_column_name(column));
    let mut numbers = table.iter_values(column).filter_map(values::parse_number).peekable();
    words.iter().any(|word| headers::contains_word("date datetime datum fecha", word))
        && numbers.peek().is_some()
        && numbers.all(|day| SPREADSHEET_DAYS.contains(&day))
}

/// Iterates over the sampled values of `column`, except those that stand for a missing value or an open end.
pub(super) fn iter_present_values<'a>(table: &'a Table, column: usize) -> impl Iterator<Item = &'a str> {
    table.iter_values(column).filter(|value| !values::is_missing_number(value) && !values::is_open_end(value))
}

pub(super) fn classify_content(table: &Table, column: usize) -> ContentType {
    let iter_values = || iter_present_values(table, column);
    if table.iter_values(column).next().is_none() {
        ContentType::Empty
    } else if iter_values().next().is_none() {
        ContentType::Text
    } else if iter_values().all(numbers::is_numeric) {
        let has_fraction = |value| values::parse_number(value).is_none_or(|number| number.fract() != 0.0);
        if iter_values().any(has_fraction) { ContentType::Real } else { ContentType::Integer }
    } else if iter_values().all(|value| ["true", "false"].iter().any(|word| word.eq_ignore_ascii_case(value))) {
        ContentType::Opaque
    } else if iter_values().all(dates::is_time_of_day) {
        ContentType::TimeOfDay
    } else {
        // One mistyped date does not make a column of dates a column of names.
        let max_non_date_count = iter_values().count() / 10;
        if iter_values().filter(|value| !dates::is_date(value)).nth(max_non_date_count).is_none() {
            ContentType::Date
        } else {
            ContentType::Text
        }
    }
}
