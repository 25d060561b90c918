//! Discretisation of time into ticks. With tick duration D, time t is in tick floor(t / D), offset so that the tick
//! of the earliest edge has index 0.

use std::ops::RangeInclusive;

pub use super::tick_duration::{TickDuration, TickError};
use super::tick_duration::{count_ticks, split_largest_unit};
use super::{Graph, TimeInterval, TimeScale, TimeUnit, TimeValue};
use crate::{Error, Result};

/// The zero-based index of a tick in its [`Ticks`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Tick(pub u32);

/// The consecutive ticks that cover a time span, including ticks without edges.
///
/// ```
/// use graphlode::graph::{TimeUnit, ticks::{Tick, Ticks}};
/// let ticks = Ticks::from_span((90_000, 300_000), TimeUnit::UnixSeconds, "1d".parse()?, 1000)?;
/// assert_eq!((ticks.count(), ticks.find_tick(200_000)), (3, Some(Tick(1))));
/// assert_eq!(ticks.format_start_time(Tick(1)), "1970-01-03");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticks {
    duration: TickDuration,
    scale: TimeScale,
    /// The number of decimals in which both the times and the duration are integers.
    decimals: u8,
    /// Converts a time of the graph to `decimals` decimals.
    multiplier: i64,
    /// The duration with `decimals` decimals.
    size: i64,
    /// floor(t / D) of tick 0.
    offset: i64,
    count: u32,
}

/// Returns the minimum and maximum timestamp of the edges of `graph`.
pub fn get_time_span(graph: &Graph) -> Result<(i64, i64)> {
    let spans = graph.edges().iter().filter_map(|edge| edge.interval.to_bounds());
    spans.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1))).ok_or_else(|| Error::invalid_data(TickError::NoTimestamps))
}

impl Ticks {
    /// Covers the time span of `graph`. Returns an error with a suggested duration if that exceeds `max_count` ticks.
    pub fn from_graph(graph: &Graph, duration: TickDuration, max_count: u32) -> Result<Self> {
        Self::from_span(get_time_span(graph)?, graph.time_scale(), duration, max_count)
    }

    /// Like [`Self::from_graph`], for the time span `first..=last`.
    pub fn from_span(
        time_span: (i64, i64),
        scale: impl Into<TimeScale>,
        duration: TickDuration,
        max_count: u32,
    ) -> Result<Self> {
        let (scale, length) = (scale.into(), duration.to_value());
        if length.as_nanos() == 0 {
            return Err(Error::invalid_argument(TickError::ZeroDuration));
        }
        let unit = if duration.has_unit() { TimeUnit::UnixSeconds } else { scale.unit };
        let duration = TickDuration::from_value(length, unit == TimeUnit::UnixSeconds).unwrap_or(duration);
        let count = count_ticks(time_span, scale, length);
        let decimals = scale.decimals.max(length.count_decimals());
        let [first, last] = [time_span.0, time_span.1].map(|time| scale.to_value(time).to_scaled(decimals));
        let Some((first, _)) = first.zip(last).filter(|_| count <= max_count.into()) else {
            let suggested = TickDuration::choose_round(time_span, TimeScale { unit, ..scale }, max_count.min(1000));
            return Err(Error::invalid_argument(TickError::TooManyTicks { duration, count, max_count, suggested }));
        };
        let (size, multiplier) = (length.to_scaled_ceiling(decimals), 10_i64.pow((decimals - scale.decimals).into()));
        Ok(Self { duration, scale, decimals, multiplier, size, offset: first.div_euclid(size), count: count as u32 })
    }

    pub fn count(self) -> u32 {
        self.count
    }

    pub fn scale(self) -> TimeScale {
        self.scale
    }

    pub fn duration(self) -> TickDuration {
        self.duration
    }

    /// Returns the tick index of `time`: negative before the first tick, and at least [`Self::count`] after the last.
    #[inline]
    pub fn get_index(self, time: i64) -> i64 {
        time.saturating_mul(self.multiplier).div_euclid(self.size).saturating_sub(self.offset)
    }

    /// Returns the tick that contains `time`, or `None` if it is out of range.
    #[inline]
    pub fn find_tick(self, time: i64) -> Option<Tick> {
        self.get_index(time).try_into().ok().filter(|&index| index < self.count).map(Tick)
    }

    /// Returns the ticks that overlap `interval`, or `None` if none does. An unbounded interval overlaps all ticks.
    #[inline]
    pub fn get_range(self, interval: TimeInterval) -> Option<RangeInclusive<Tick>> {
        let (start, end) =
            interval.to_bounds().map_or((0, i64::MAX), |(start, end)| (self.get_index(start), self.get_index(end)));
        let (start, end) = (start.max(0), end.min(i64::from(self.count) - 1));
        (start <= end).then_some(Tick(start as u32)..=Tick(end as u32))
    }

    /// Returns the first timestamp of `tick`, whose index may exceed the last one.
    pub fn get_start_time(self, tick: Tick) -> TimeValue {
        TimeValue::from_scaled(self.offset.saturating_add(tick.0.into()).saturating_mul(self.size), self.decimals)
    }

    /// Returns an SQL expression for the tick index of `time`, which is an expression for a time as in `lode_edges`.
    pub fn format_index_sql(self, time: &str) -> String {
        let time = match self.decimals {
            0 => time.to_owned(),
            decimals => format!("CAST(round({time} * 1e{decimals}) AS INTEGER)"),
        };
        format!("({time} - {}) / {}", self.offset.saturating_mul(self.size), self.size)
    }

    /// Formats [`Self::get_start_time`] as a number, or as a UTC date with the precision of the tick duration.
    pub fn format_start_time(self, tick: Tick) -> String {
        self.get_start_time(tick).format_as(self.get_date_format())
    }

    /// Returns the `strftime` format of [`Self::format_start_time`], or `None` for numeric timestamps.
    pub fn get_date_format(self) -> Option<&'static str> {
        self.scale.get_date_format(self.duration.to_value())
    }

    /// Converts `duration` to a tick count. Returns an error if it has a unit and is not a multiple of the tick.
    pub fn to_tick_count(self, duration: TickDuration) -> Result<u64> {
        let [length, tick_length] = [duration, self.duration].map(|duration| duration.to_value().as_nanos());
        match duration {
            TickDuration::Unitless(ticks) => Ok(ticks),
            _ if duration.has_unit() && length % tick_length == 0 => {
                Ok((length / tick_length).try_into().unwrap_or(u64::MAX))
            }
            _ => Err(Error::invalid_argument(TickError::NotTickMultiple { duration, tick: self.duration })),
        }
    }

    /// Formats `tick_count` as `2 hours` if the tick duration has a unit, and otherwise as `2 ticks`.
    pub fn format_tick_count(self, tick_count: u64) -> String {
        let nanos = (self.duration.to_value().as_nanos() as u128).saturating_mul(tick_count.into());
        let (value, _, name) =
            if self.duration.has_unit() { split_largest_unit(nanos) } else { (tick_count.into(), "", "tick") };
        format!("{value} {name}{}", if value == 1 { "" } else { "s" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const HOUR: u64 = 3_600;
    const DAY: u64 = 24 * HOUR;

    #[test]
    fn parses_numbers_and_durations() {
        for (text, duration) in [
            ("36", TickDuration::Unitless(36)),
            ("1h", TickDuration::Seconds(HOUR)),
            ("2w", TickDuration::Seconds(14 * DAY)),
            ("5ms", TickDuration::Nanoseconds(5_000_000)),
            ("1.5", TickDuration::Fraction(1_500_000_000)),
        ] {
            assert_eq!((text.parse::<TickDuration>().unwrap(), duration.to_string()), (duration, text.to_owned()));
        }
        assert_eq!("1 day 12 hours".parse::<TickDuration>().unwrap().to_string(), "36h");
        assert!(matches!("1mo".parse::<TickDuration>(), Err(TickError::CalendarUnit(_))));
        for invalid in ["", "-1", "-0.5", "-2h", "soon"] {
            assert!(matches!(invalid.parse::<TickDuration>(), Err(TickError::InvalidDuration(_))), "{invalid}");
        }
    }

    #[test]
    fn durations_round_trip_through_json() {
        for (json, duration) in [("36", TickDuration::Unitless(36)), ("\"1h\"", TickDuration::Seconds(HOUR))] {
            assert_eq!(serde_json::to_string(&duration).unwrap(), json);
            assert_eq!(serde_json::from_str::<TickDuration>(json).unwrap(), duration);
        }
        assert_eq!(serde_json::from_str::<TickDuration>("\"36\"").unwrap(), TickDuration::Unitless(36));
    }

    #[test]
    fn ticks_may_be_finer_or_coarser_than_the_times() {
        let tenths = TimeScale { unit: TimeUnit::UnixSeconds, decimals: 1 };
        for (duration, count, last_start) in
            [("50ms", 21, "00:00:01.1"), ("500ms", 3, "00:00:01"), ("1s", 2, "00:00:01")]
        {
            let ticks = Ticks::from_span((1, 11), tenths, duration.parse().unwrap(), 100).unwrap();
            assert_eq!((ticks.count(), ticks.find_tick(11)), (count, Some(Tick(count - 1))));
            assert_eq!(ticks.format_start_time(Tick(count - 1)), format!("1970-01-01 {last_start}"));
        }
        assert_eq!(TickDuration::choose_round((1, 11), tenths, 6).to_string(), "200ms");
    }

    #[test]
    fn negative_times_round_down_and_intervals_are_clipped() {
        let ticks = Ticks::from_span((-11, 10), TimeUnit::Unitless, TickDuration::Unitless(10), 100).unwrap();
        assert_eq!(
            (ticks.count(), ticks.find_tick(-1), ticks.find_tick(20), ticks.get_start_time(Tick(0))),
            (4, Some(Tick(1)), None, (-20).into())
        );
        assert_eq!(ticks.get_range(TimeInterval::new(5, 99).unwrap()), Some(Tick(2)..=Tick(3)));
        assert_eq!(ticks.get_range(TimeInterval::ALWAYS), Some(Tick(0)..=Tick(3)));
        assert_eq!(ticks.get_range(TimeInterval::from_instant(-21)), None);
    }

    #[test]
    fn rejects_too_many_ticks_and_suggests_a_valid_duration() {
        let get_error =
            |span, unit| Ticks::from_span(span, unit, TickDuration::Unitless(1), 5000).unwrap_err().to_string();
        assert!(get_error((0, 400 * DAY as i64), TimeUnit::UnixSeconds).ends_with("`tick=1d`"));
        assert!(get_error((i64::MIN, i64::MAX), TimeUnit::Unitless).ends_with("`tick=20000000000000000`"));
    }
}
