//! Exact times with decimals, and the scale with which a graph stores them as integers.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::interval::TimeUnit;

/// A time has at most nine decimals.
pub const NANOS_PER_UNIT: i128 = 1_000_000_000;

/// An exact time as the user writes it: a number with up to nine decimals, which is in Unix seconds for a date.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TimeValue(i128);

impl TimeValue {
    pub fn from_nanos(nanos: i128) -> Self {
        Self(nanos)
    }

    /// The inverse of [`Self::to_scaled`].
    pub fn from_scaled(time: i64, decimals: u8) -> Self {
        Self(i128::from(time) * 10_i128.pow(9 - u32::from(decimals)))
    }

    /// Multiplies by `10^decimals` and rounds down. Returns `None` if the result exceeds 64 bits.
    pub fn to_scaled(self, decimals: u8) -> Option<i64> {
        self.0.div_euclid(10_i128.pow(9 - u32::from(decimals))).try_into().ok()
    }

    /// Multiplies by `10^decimals`, rounds up, and saturates.
    pub fn to_scaled_ceiling(self, decimals: u8) -> i64 {
        let scaled = -(-self.0).div_euclid(10_i128.pow(9 - u32::from(decimals)));
        scaled.clamp(i64::MIN.into(), i64::MAX.into()) as i64
    }

    pub fn as_nanos(self) -> i128 {
        self.0
    }

    /// Returns an integer if there is no fraction, and otherwise the nearest float.
    pub fn to_number(self) -> serde_json::Number {
        self.to_string().parse().expect("a decimal is a JSON number")
    }

    /// Returns the number of decimals up to the last one that is not zero.
    pub fn count_decimals(self) -> u8 {
        let fraction = self.0.rem_euclid(NANOS_PER_UNIT) as u32;
        (0..9).find(|&decimals| fraction.is_multiple_of(10_u32.pow(9 - u32::from(decimals)))).unwrap_or(9)
    }
}

impl From<i64> for TimeValue {
    fn from(time: i64) -> Self {
        Self::from_scaled(time, 0)
    }
}

impl std::fmt::Display for TimeValue {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        let (sign, nanos) = (if self.0 < 0 { "-" } else { "" }, self.0.abs());
        let text = format!("{sign}{}.{:09}", nanos / NANOS_PER_UNIT, nanos % NANOS_PER_UNIT);
        formatter.write_str(text.trim_end_matches('0').trim_end_matches('.'))
    }
}

impl std::str::FromStr for TimeValue {
    type Err = rust_decimal::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.parse::<rust_decimal::Decimal>()?.round_dp(9);
        Ok(Self(number.mantissa() * 10_i128.pow(9 - number.scale())))
    }
}

/// An integer is a JSON number. A fraction is a string, because a float would round it.
impl Serialize for TimeValue {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.to_scaled(0).filter(|_| self.count_decimals() == 0) {
            Some(integer) => serializer.serialize_i64(integer),
            None => serializer.collect_str(self),
        }
    }
}

impl<'de> Deserialize<'de> for TimeValue {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_from_str(deserializer)
    }
}

/// The meaning of the integer times of a graph: they count `unit`, multiplied by 10 to the power of `decimals`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct TimeScale {
    pub unit: TimeUnit,
    pub decimals: u8,
}

impl From<TimeUnit> for TimeScale {
    fn from(unit: TimeUnit) -> Self {
        Self { unit, decimals: 0 }
    }
}

impl TimeScale {
    pub fn get_factor(self) -> i64 {
        10_i64.pow(self.decimals.into())
    }

    pub fn to_value(self, time: i64) -> TimeValue {
        TimeValue::from_scaled(time, self.decimals)
    }

    /// Formats `time` as a number, or as a UTC date without trailing zero fields.
    pub fn format_time(self, time: i64) -> String {
        let value = self.to_value(time);
        value.format_as(self.get_date_format(value))
    }

    /// Returns the shortest date format that represents every multiple of `step` seconds exactly.
    pub(super) fn get_date_format(self, step: TimeValue) -> Option<&'static str> {
        let is_multiple_of = |seconds: i128| step.0 % (seconds * NANOS_PER_UNIT) == 0;
        (self.unit == TimeUnit::UnixSeconds).then_some(match step {
            _ if is_multiple_of(86_400) => "%Y-%m-%d",
            _ if is_multiple_of(60) => "%Y-%m-%d %H:%M",
            _ if is_multiple_of(1) => "%Y-%m-%d %H:%M:%S",
            _ => "%Y-%m-%d %H:%M:%S%.f",
        })
    }
}

impl TimeValue {
    /// Formats the time as a UTC date with the `strftime` format `date_format`, or else as a number.
    pub(super) fn format_as(self, date_format: Option<&str>) -> String {
        let elapsed = jiff::SignedDuration::try_from_nanos_i128(self.0);
        let date = elapsed.and_then(|elapsed| jiff::civil::datetime(1970, 1, 1, 0, 0, 0, 0).checked_add(elapsed).ok());
        date_format.zip(date).map_or_else(|| self.to_string(), |(format, date)| date.strftime(format).to_string())
    }
}
