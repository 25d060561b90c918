//! The duration of a tick or a window, and the errors of discretising time.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::interval::TimeUnit;
use super::time_value::{NANOS_PER_UNIT, TimeScale, TimeValue};

const SECOND_NANOS: u64 = NANOS_PER_UNIT as u64;
const MINUTE: u64 = 60;
const HOUR: u64 = 60 * MINUTE;
const DAY: u64 = 24 * HOUR;
const WEEK: u64 = 7 * DAY;

/// Nanoseconds, suffix and name of each time unit, in descending order.
const UNITS: [(u64, &str, &str); 8] = [
    (WEEK * SECOND_NANOS, "w", "week"),
    (DAY * SECOND_NANOS, "d", "day"),
    (HOUR * SECOND_NANOS, "h", "hour"),
    (MINUTE * SECOND_NANOS, "m", "minute"),
    (SECOND_NANOS, "s", "second"),
    (1_000_000, "ms", "millisecond"),
    (1_000, "us", "microsecond"),
    (1, "ns", "nanosecond"),
];

/// The round durations shorter than a week, in seconds.
const ROUND_SECONDS: [u64; 8] = [1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 6 * HOUR, DAY];

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TickError {
    #[error("'{0}' is neither a number nor a duration, such as 100ms, 90s, 15m, 1h, 7d or 2w")]
    InvalidDuration(String),
    #[error("months and years vary in length; write '{0}' in days, such as 30d or 365d")]
    CalendarUnit(String),
    #[error("`tick` must be greater than 0")]
    ZeroDuration,
    #[error("no edge of the graph has a time; import it with a time column")]
    NoTimestamps,
    #[error("`tick={duration}` gives {count} ticks, and the limit is {max_count}; try `tick={suggested}`")]
    TooManyTicks { duration: TickDuration, count: u128, max_count: u32, suggested: TickDuration },
    #[error("{duration} is not a whole number of ticks of {tick}")]
    NotTickMultiple { duration: TickDuration, tick: TickDuration },
    #[error(
        "{0} is a duration, but the times of the graph are numbers of an unknown unit; give a plain number, or import \
         the graph with its unit, such as `time_unit=seconds`"
    )]
    UnknownTimeUnit(TickDuration),
}

/// The duration of a tick or a window, with or without a time unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TickDuration {
    /// A number without a unit. It counts the time unit of the data for a tick, and ticks for a window.
    Unitless(u64),
    /// A duration such as `1h`.
    Seconds(u64),
    /// A duration that is not a whole number of seconds, such as `100ms`.
    Nanoseconds(u64),
    /// A number with a fraction and without a unit, in billionths.
    Fraction(u64),
}

impl TickDuration {
    /// Returns the shortest form of `value`, which is in seconds if `has_unit`.
    pub fn from_value(value: TimeValue, has_unit: bool) -> Option<Self> {
        Some(match (value.count_decimals(), has_unit) {
            (0, true) => Self::Seconds(value.to_scaled(0)?.try_into().ok()?),
            (0, false) => Self::Unitless(value.to_scaled(0)?.try_into().ok()?),
            (_, true) => Self::Nanoseconds(value.as_nanos().try_into().ok()?),
            (_, false) => Self::Fraction(value.as_nanos().try_into().ok()?),
        })
    }

    /// Returns the length, in seconds if the duration has a unit.
    pub fn to_value(self) -> TimeValue {
        TimeValue::from_nanos(match self {
            Self::Unitless(value) | Self::Seconds(value) => i128::from(value) * NANOS_PER_UNIT,
            Self::Nanoseconds(nanos) | Self::Fraction(nanos) => nanos.into(),
        })
    }

    /// Returns the integer part of [`Self::to_value`].
    pub fn get_value(self) -> u64 {
        (self.to_value().as_nanos() / NANOS_PER_UNIT) as u64
    }

    pub fn has_unit(self) -> bool {
        matches!(self, Self::Seconds(_) | Self::Nanoseconds(_))
    }

    /// Returns an error if the duration has a unit and times of `scale` have none.
    pub fn check_unit(self, scale: TimeScale) -> crate::Result<()> {
        let is_unknown = self.has_unit() && scale.unit == TimeUnit::Unitless;
        if is_unknown { Err(crate::Error::invalid_argument(TickError::UnknownTimeUnit(self))) } else { Ok(()) }
    }

    /// Returns the shortest round duration that divides `time_span` into at most `max_count` ticks.
    pub fn choose_round(time_span: (i64, i64), scale: impl Into<TimeScale>, max_count: u32) -> Self {
        let scale = scale.into();
        let has_unit = scale.unit == TimeUnit::UnixSeconds;
        let iter_round_numbers = || (0..19).flat_map(|power| [1, 2, 5].map(|digit| digit * 10u64.pow(power)));
        let fractions =
            iter_round_numbers().take(3 * usize::from(scale.decimals)).map(|count| scale.to_value(count as i64));
        let whole_numbers: Vec<u64> = match has_unit {
            true => ROUND_SECONDS
                .into_iter()
                .chain(iter_round_numbers().filter_map(|weeks| weeks.checked_mul(WEEK)))
                .collect(),
            false => iter_round_numbers().collect(),
        };
        let mut lengths = fractions
            .chain(whole_numbers.into_iter().filter_map(|number| i64::try_from(number).ok().map(TimeValue::from)));
        let length = lengths.find(|&length| count_ticks(time_span, scale, length) <= max_count.max(2).into());
        Self::from_value(length.unwrap_or(i64::MAX.into()), has_unit)
            .expect("round lengths are positive and fit in 64 bits")
    }
}

/// Returns the number of ticks of `length` that cover `first..=last`.
pub(super) fn count_ticks((first, last): (i64, i64), scale: TimeScale, length: TimeValue) -> u128 {
    let get_index = |time: i64| scale.to_value(time).as_nanos().div_euclid(length.as_nanos());
    (get_index(last) - get_index(first) + 1).max(0) as u128
}

/// Returns the count, suffix and name of the largest unit that divides `nanos`.
pub(super) fn split_largest_unit(nanos: u128) -> (u128, &'static str, &'static str) {
    let unit = UNITS.into_iter().find(|unit| nanos.is_multiple_of(unit.0.into()));
    let (size, suffix, name) = unit.expect("a nanosecond divides every duration");
    (nanos / u128::from(size), suffix, name)
}

impl FromStr for TickDuration {
    type Err = TickError;

    fn from_str(text: &str) -> Result<Self, TickError> {
        let text = text.trim();
        let invalid = || TickError::InvalidDuration(text.to_owned());
        if let Ok(number) = text.parse() {
            return Self::from_value(number, false).ok_or_else(invalid);
        }
        let span: jiff::Span = text.parse().map_err(|_| invalid())?;
        let elapsed = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours());
        let elapsed = elapsed.map_err(|_| TickError::CalendarUnit(text.to_owned()))?;
        Self::from_value(TimeValue::from_nanos(elapsed.as_nanos()), true).ok_or_else(invalid)
    }
}

/// Formats the duration in the syntax that `FromStr` parses: `3600` or `1h`.
impl fmt::Display for TickDuration {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if !self.has_unit() {
            return self.to_value().fmt(f);
        }
        let (count, suffix, _) = split_largest_unit(self.to_value().as_nanos() as u128);
        write!(f, "{count}{suffix}")
    }
}

/// A unitless value is a JSON number, so that SQL can compare it. Any other is its text.
impl Serialize for TickDuration {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Unitless(value) => serializer.serialize_u64(value),
            _ => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for TickDuration {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_from_str(deserializer)
    }
}
