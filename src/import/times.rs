//! Parses the times of one input, and determines their unit and resolution when the input ends.

use jiff::SignedDuration;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rust_decimal::Decimal;
use rust_decimal::prelude::ToPrimitive;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use super::error::{Excerpt, ParseError};
use super::options::{DateOrder, NumericTimeUnit, Options};
use super::{dates, values};
use crate::graph::{NANOS_PER_UNIT, TimeValue};

/// The Unix seconds from 1979 to 2103. In this range a number of seconds, of milliseconds, of microseconds or of
/// nanoseconds has a different digit count from the other three.
const PLAUSIBLE_SECONDS: std::ops::Range<i64> = 300_000_000..4_200_000_000;

/// Databases write an interval without an end as one that ends in the year 9999.
const OPEN_END_SECONDS: i64 = 253_370_764_800;

/// The serial number of 1970-01-01 in a spreadsheet.
const UNIX_EPOCH_SERIAL: i128 = 25_569;

/// The readings of a number as a date, as bit indices of `TimeParser::plausible_encodings`.
const ENCODINGS: [Encoding; 5] = [
    Encoding::Digits,
    Encoding::Count(NumericTimeUnit::Seconds),
    Encoding::Count(NumericTimeUnit::Milliseconds),
    Encoding::Count(NumericTimeUnit::Microseconds),
    Encoding::Count(NumericTimeUnit::Nanoseconds),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Encoding {
    /// The digits of a date, as in 20240131 or 20240131143000.
    Digits,
    /// A count of this unit since the Unix epoch.
    Count(NumericTimeUnit),
}

/// A parsed time, whose value may depend on later input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Time {
    /// The integer part of a number, or the Unix seconds of a date read day-first.
    whole: i64,
    nanos: i32,
    /// The seconds to add if the date is read month-first.
    month_first_offset: i32,
    is_date: bool,
    /// The bound of an open interval is moved by one step of the resolution: -1, 0 or 1.
    pub step_offset: i8,
}

impl Time {
    fn from_integer(whole: i64, is_date: bool) -> Self {
        Self { whole, nanos: 0, month_first_offset: 0, is_date, step_offset: 0 }
    }

    fn from_date(time: SignedDuration) -> Self {
        Self { nanos: time.subsec_nanos(), ..Self::from_integer(time.as_secs(), true) }
    }

    /// Reads the number as a serial date. The fraction of a day is rounded in the file, so the result is in Unix
    /// milliseconds.
    fn to_serial_date_millis(self) -> i128 {
        let milliseconds = (i128::from(self.nanos) * 86_400 + 500_000).div_euclid(1_000_000);
        (i128::from(self.whole) - UNIX_EPOCH_SERIAL) * 86_400_000 + milliseconds
    }

    pub fn is_open_end(self) -> bool {
        self.is_date && self.whole >= OPEN_END_SECONDS
    }
}

#[derive(Debug)]
pub(super) struct TimeParser {
    /// The zone of dates that have none.
    pub default_zone: TimeZone,
    /// One unambiguous date, such as 31/01/2024, fixes the order for all.
    order: Option<DateOrder>,
    /// Two-digit years are accepted only if the `dates` option is set.
    is_order_explicit: bool,
    specified_unit: Option<NumericTimeUnit>,
    /// The unit that the header of the time column implies.
    assumed_unit: Option<NumericTimeUnit>,
    /// Whether the first time was a date.
    starts_with_date: Option<bool>,
    has_dates: bool,
    /// A bit for each of `ENCODINGS` that fits every non-zero number. `None` before the first such number.
    plausible_encodings: Option<u8>,
    /// The first date whose value depends on the order, and its line number.
    first_ambiguous: Option<(u64, Excerpt)>,
}

impl TimeParser {
    pub fn new(options: &Options) -> Self {
        Self {
            default_zone: TimeZone::UTC,
            order: options.dates,
            is_order_explicit: options.dates.is_some(),
            specified_unit: options.time_unit,
            assumed_unit: None,
            starts_with_date: None,
            has_dates: false,
            plausible_encodings: None,
            first_ambiguous: None,
        }
    }

    /// Reads numbers as the serial dates of a spreadsheet, unless the options specify a unit.
    pub fn assume_spreadsheet_days(&mut self) {
        self.assumed_unit = Some(NumericTimeUnit::SpreadsheetDays);
    }

    pub fn parse(&mut self, text: &str, line: u64) -> Result<Time, ParseError> {
        let text = &*values::fold_full_width(text);
        let time = match text.parse().ok().map(|whole| Time::from_integer(whole, false)).or_else(|| parse_decimal(text))
        {
            Some(time) => {
                if time.whole != 0 || time.nanos != 0 {
                    self.plausible_encodings =
                        Some(filter_encodings(self.plausible_encodings.unwrap_or(u8::MAX), time.whole));
                }
                time
            }
            None => self.parse_date(text, line)?,
        };
        self.starts_with_date.get_or_insert(time.is_date);
        self.has_dates |= time.is_date;
        let has_unitless_numbers = || self.plausible_encodings.is_some() && self.get_encoding().is_none();
        if self.has_dates && has_unitless_numbers() { Err(ParseError::MixedTimeTypes(text.into())) } else { Ok(time) }
    }

    fn parse_date(&mut self, text: &str, line: u64) -> Result<Time, ParseError> {
        let (time, order) = match dates::parse_date(text, &self.default_zone, self.is_order_explicit) {
            [None, None] if dates::is_date(text) => return Err(ParseError::TwoDigitYear(text.into())),
            [None, None] => return Err(ParseError::InvalidTime(text.into())),
            [Some(time), None] => (time, DateOrder::DayFirst),
            [None, Some(time)] => (time, DateOrder::MonthFirst),
            [Some(day_first), Some(month_first)] => {
                if day_first != month_first {
                    self.first_ambiguous.get_or_insert_with(|| (line, text.into()));
                }
                let month_first_offset = (month_first - day_first).as_secs() as i32;
                return Ok(Time { month_first_offset, ..Time::from_date(day_first) });
            }
        };
        let is_consistent = *self.order.get_or_insert(order) == order;
        if is_consistent { Ok(Time::from_date(time)) } else { Err(ParseError::MixedDateOrder(text.into())) }
    }

    /// Returns `time` as one integer if [`Self::resolve_integer`] can restore it, which is the common case.
    #[inline]
    pub fn to_integer(&self, time: Time) -> Option<i64> {
        (Some(time) == self.starts_with_date.map(|is_date| Time::from_integer(time.whole, is_date)))
            .then_some(time.whole)
    }

    pub fn resolve_integer(&self, whole: i64) -> TimeValue {
        self.resolve(Time::from_integer(whole, self.starts_with_date == Some(true)))
    }

    /// Whether [`Self::resolve_integer`] returns its argument unchanged.
    pub fn are_integers_final(&self) -> bool {
        self.starts_with_date != Some(false)
            || self.get_encoding().is_none_or(|encoding| encoding == Encoding::Count(NumericTimeUnit::Seconds))
    }

    /// Returns the value of `time`, in Unix seconds if it is a date. Call it after the last time is parsed.
    pub fn resolve(&self, time: Time) -> TimeValue {
        let offset = if self.order == Some(DateOrder::MonthFirst) { time.month_first_offset } else { 0 };
        let nanos = (i128::from(time.whole) + i128::from(offset)) * NANOS_PER_UNIT + i128::from(time.nanos);
        TimeValue::from_nanos(match self.get_encoding().filter(|_| !time.is_date) {
            None => nanos,
            Some(Encoding::Digits) => parse_digits(time.whole).map_or(0, |date| date.as_nanos()),
            Some(Encoding::Count(NumericTimeUnit::SpreadsheetDays)) => time.to_serial_date_millis() * 1_000_000,
            Some(Encoding::Count(unit)) => {
                let unit_nanos = i128::from(unit.get_nanos());
                i128::from(time.whole) * unit_nanos + i128::from(time.nanos) * unit_nanos / NANOS_PER_UNIT
            }
        })
    }

    /// Returns the specified encoding of the numbers, or else the only plausible one.
    fn get_encoding(&self) -> Option<Encoding> {
        match (self.specified_unit.or(self.assumed_unit), self.plausible_encodings) {
            (Some(NumericTimeUnit::None), _) => None,
            (Some(unit), _) => Some(Encoding::Count(unit)),
            (None, bits) => bits.filter(|bits| bits.is_power_of_two()).map(|bits| ENCODINGS[bits.ilog2() as usize]),
        }
    }

    /// Whether the resolved times are Unix seconds.
    pub fn has_unix_times(&self) -> bool {
        self.has_dates || self.starts_with_date.is_some() && self.get_encoding().is_some()
    }

    /// Describes the encoding of the numbers, if it was inferred.
    pub fn describe_inferred_encoding(&self) -> Option<String> {
        let reading = match self.get_encoding().filter(|_| self.specified_unit.is_none())? {
            Encoding::Digits => "dates of the form YYYYMMDD".to_owned(),
            Encoding::Count(NumericTimeUnit::SpreadsheetDays) => "the serial dates of a spreadsheet".to_owned(),
            Encoding::Count(unit) => format!("Unix {}", format!("{unit:?}").to_lowercase()),
        };
        Some(format!("numeric times are read as {reading}; `time_unit` changes that"))
    }

    /// Returns the line number and error of the first date that is still ambiguous at the end of the input.
    pub fn get_unresolved_error(&self) -> Option<(u64, ParseError)> {
        let (line, date) = self.first_ambiguous.clone().filter(|_| self.order.is_none())?;
        Some((line, ParseError::AmbiguousDateOrder(date)))
    }
}

/// Whether `values` are numbers that are all plausible dates in one encoding.
pub(super) fn are_numeric_dates<'a>(mut values: impl Iterator<Item = &'a str>) -> bool {
    let narrow = |bits, value| Some(filter_encodings(bits, parse_decimal(value)?.whole)).filter(|&bits| bits != 0);
    values.try_fold(u8::MAX, narrow).is_some_and(|bits| bits != u8::MAX)
}

/// Returns the serial date `number` of a spreadsheet as an ISO date, with the time of day unless that is midnight.
pub(super) fn format_serial_date(number: &str) -> Option<String> {
    let time =
        jiff::Timestamp::from_millisecond(parse_decimal(number)?.to_serial_date_millis().try_into().ok()?).ok()?;
    Some(time.strftime("%F %T%.f").to_string().trim_end_matches(" 00:00:00").to_owned())
}

/// Clears the bit of each encoding in which `number` is not a plausible date.
fn filter_encodings(bits: u8, number: i64) -> u8 {
    let is_plausible = |encoding| match encoding {
        Encoding::Digits => parse_digits(number).is_some(),
        Encoding::Count(unit) => PLAUSIBLE_SECONDS.contains(&(number / (1_000_000_000 / unit.get_nanos()))),
    };
    (0..ENCODINGS.len())
        .filter(|&index| bits >> index & 1 == 1 && is_plausible(ENCODINGS[index]))
        .map(|index| 1 << index)
        .sum()
}

/// Parses YYYYMMDD, optionally followed by HH, HHMM or HHMMSS, for the years 1800 to 2199.
fn parse_digits(number: i64) -> Option<SignedDuration> {
    let digit_count = number.checked_ilog10()? + 1;
    let padded = [8, 10, 12, 14].contains(&digit_count).then(|| number * 10_i64.pow(14 - digit_count))?;
    let [month, day, hour, minute, second] = [8, 6, 4, 2, 0].map(|power| (padded / 10_i64.pow(power) % 100) as i8);
    let year = Some((padded / 10_i64.pow(10)) as i16).filter(|year| (1800..2200).contains(year))?;
    dates::to_unix_time(DateTime::new(year, month, day, hour, minute, second, 0).ok()?, &TimeZone::UTC)
}

/// Parses a number with a fraction or an exponent, rounded to nine decimals.
fn parse_decimal(text: &str) -> Option<Time> {
    // 1,000 may be one or a thousand.
    let is_ambiguous = text.split_once(',').is_some_and(|(whole, fraction)| whole.len() < 4 && fraction == "000");
    let number = values::parse_decimal(text).filter(|_| !is_ambiguous)?.round_dp(9);
    let nanos = (number.fract() * Decimal::from(NANOS_PER_UNIT as i64)).to_i32()?;
    Some(Time { nanos, ..Time::from_integer(number.trunc().to_i64()?, false) })
}

/// Accepts a timestamp, the text of a date, or null.
pub(crate) fn deserialize_time<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<TimeValue>, D::Error> {
    match serde_json::Value::deserialize(deserializer)? {
        serde_json::Value::String(text) => parse_time(&text).map(Some).map_err(D::Error::custom),
        other => Option::deserialize(other).map_err(D::Error::custom),
    }
}

/// Parses an option value: a number, or an unambiguous date, which is returned as Unix seconds.
pub fn parse_time(text: &str) -> crate::Result<TimeValue> {
    let mut parser = TimeParser::new(&Options { time_unit: Some(NumericTimeUnit::None), ..Options::default() });
    let time = parser.parse(text.trim(), 0).ok().filter(|_| parser.get_unresolved_error().is_none());
    time.map(|time| parser.resolve(time)).ok_or_else(|| {
        crate::Error::invalid_argument("expected a number, or a date such as 2024-01-31 or '2024-01-31 14:30'")
    })
}
