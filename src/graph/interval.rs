//! Edge timestamps and their unit.

/// The closed time interval in which an edge is present, or [`Self::ALWAYS`] for an edge without a timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TimeInterval {
    start: i64,
    end: i64,
}

impl TimeInterval {
    /// The sentinel for an edge without a timestamp. No other value has `end < start`.
    pub const ALWAYS: Self = Self { start: 0, end: -1 };

    /// Returns `None` if `end < start`.
    pub fn new(start: i64, end: i64) -> Option<Self> {
        (start <= end).then_some(Self { start, end })
    }

    /// Creates the interval that contains only `time`.
    pub fn from_instant(time: i64) -> Self {
        Self { start: time, end: time }
    }

    /// Returns the inclusive `(start, end)`, or `None` for [`Self::ALWAYS`].
    pub fn to_bounds(self) -> Option<(i64, i64)> {
        (self.start <= self.end).then_some((self.start, self.end))
    }
}

/// The unit of a graph's timestamps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum TimeUnit {
    /// The input had integer timestamps of an unknown unit.
    #[default]
    Unitless,
    /// The input had dates: timestamps are seconds since 1970-01-01 UTC.
    UnixSeconds,
}
