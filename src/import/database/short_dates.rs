//! Dates of the form YYMMDD, which only a whole column can distinguish from other numbers.

use itertools::Itertools;
use jiff::civil::Date;

use super::data::{Cell, ColumnData, StorageClass};
use crate::import::values;

/// Unless its name says that it holds dates, a column needs this many distinct ones.
const MIN_UNTITLED_DATES: usize = 50;

/// If the last year of a column is below this, it is in the 21st century.
const CENTURY_PIVOT: i16 = 50;

/// A date whose year is in `2000..2100`, and the time of day after it.
type ShortDate<'a> = (Date, &'a str);

pub(super) struct ShortDates<'a> {
    /// For each distinct value of the column. A missing value is `None`.
    dates: Vec<Option<ShortDate<'a>>>,
}

impl<'a> ShortDates<'a> {
    /// Returns `None` unless every value is such a date or is missing, and they fit neither DDMMYY nor YYYYMM as well.
    pub fn parse(column: &'a ColumnData) -> Option<Self> {
        let parse_cell = |cell: Cell<'a>| match cell.text.trim() {
            text if text.is_empty() || text == "0" || values::is_missing(text) => Some(None),
            _ => parse_short_date(cell).map(Some),
        };
        let parsed = Self { dates: column.iter_values().map(parse_cell).collect::<Option<_>>()? };
        let years = parsed.iter_dates().map(|date| date.year() % 100).unique().collect_vec();
        let days = parsed.iter_dates().map(Date::day).unique().collect_vec();
        let starts_with_year = years.iter().any(|&year| year > 31) || days.len() > 2 * years.len();
        (starts_with_year && days.iter().any(|&day| day > 12)).then_some(parsed)
    }

    fn iter_dates(&self) -> impl Iterator<Item = Date> {
        self.dates.iter().flatten().map(|date| date.0)
    }

    /// Whether so many values are valid dates that no name has to confirm it.
    pub fn is_conclusive(&self) -> bool {
        self.iter_dates().unique().count() >= MIN_UNTITLED_DATES
    }

    /// Returns each value in ISO form, or an empty text. The centuries are those that give the shortest period.
    pub fn format_dates(&self) -> Vec<String> {
        let years = self.iter_dates().map(Date::year).unique().collect_vec();
        let measure_gap = |last: &i16| years.iter().map(|year| (year - last - 1).rem_euclid(100)).min();
        let last_year = years.iter().copied().max_by_key(measure_gap).unwrap_or_default();
        let last_year = last_year - if last_year % 100 < CENTURY_PIVOT { 0 } else { 100 };
        let format_date = |(date, time): ShortDate| {
            let year = last_year - (last_year - date.year()).rem_euclid(100);
            format!("{year}-{:02}-{:02}{time}", date.month(), date.day())
        };
        self.dates.iter().map(|date| date.map(format_date).unwrap_or_default()).collect()
    }
}

/// An integer has lost the leading zeros of the years 2000 to 2009.
fn parse_short_date(cell: Cell<'_>) -> Option<ShortDate<'_>> {
    let text = cell.text.trim();
    let (digits, time) = text.split_at(text.find(' ').unwrap_or(text.len()));
    let has_valid_length = digits.len() == 6 || cell.class == StorageClass::Integer && digits.len() < 6;
    let number = digits.parse::<u32>().ok().filter(|_| has_valid_length && (time.is_empty() || time.contains(':')))?;
    let date = Date::new(2000 + (number / 10_000) as i16, (number / 100 % 100) as i8, (number % 100) as i8).ok()?;
    Some((date, time))
}
