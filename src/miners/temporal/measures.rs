//! The measures of a rule.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::input::SearchInput;
use super::observations::ObservationSet;
use super::windows::{RangeSet, TriggerCounts, WindowIndex};
use crate::graph::NANOS_PER_UNIT;

/// The counts of a rule. A *trigger* is a pair of a candidate and a tick at which the antecedent holds.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Measures {
    /// The number of minimal occurrences.
    pub support: u64,
    pub trigger_count: u64,
    /// The number of triggers whose window contains the consequent.
    pub hit_count: u64,
    /// The number of candidates with an occurrence.
    pub focus_node_count: u64,
    /// The number of triggers at which the consequent holds in the same tick.
    pub same_tick_count: u64,
    /// The support under the null model. `None` in a run without significance tests.
    pub expected_support: Option<f64>,
    /// `support` over `expected_support`. Without that, the hit rate over the hit rate of all pairs of a candidate and
    /// a tick in which it has an edge.
    pub lift: f64,
}

impl Measures {
    pub(super) fn new(support: u64, trigger_count: u64, counts: TriggerCounts, base_rate: f64) -> Self {
        let TriggerCounts { hit_count, focus_node_count, same_tick_count } = counts;
        let lift = hit_count as f64 / trigger_count as f64 / base_rate;
        Self { support, trigger_count, hit_count, focus_node_count, same_tick_count, expected_support: None, lift }
    }

    pub(super) fn with_expected_support(self, expected_support: f64) -> Self {
        Self { expected_support: Some(expected_support), lift: self.support as f64 / expected_support, ..self }
    }

    /// Computes all measures, with the triggers and the base rate restricted to the observations in `domain`.
    pub(super) fn from_matches(
        domain: &ObservationSet,
        antecedent: &ObservationSet,
        consequent: &ObservationSet,
        windows: &WindowIndex,
    ) -> Self {
        let (triggers, predecessors) = (antecedent & domain, windows.find_predecessors(consequent));
        Self::new(
            windows.build_exclusive_ranges(&triggers).count_intersecting(consequent),
            triggers.count_ones(..) as u64,
            windows.count_triggers(&triggers, consequent, &predecessors),
            predecessors.intersection_count(domain) as f64 / domain.count_ones(..) as f64,
        )
    }

    /// Returns NaN if `trigger_count` is 0, as the other ratios do.
    pub fn get_confidence(&self) -> f64 {
        self.support as f64 / self.trigger_count as f64
    }

    pub fn get_hit_rate(&self) -> f64 {
        self.hit_count as f64 / self.trigger_count as f64
    }
}

/// The lags of a rule's minimal occurrences, in the data's time unit, and its counts without the triggers whose window
/// passes the end of the data.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    pub median_lag: f64,
    /// The 90th percentile.
    pub high_lag: f64,
    pub uncensored_trigger_count: u64,
    pub uncensored_support: u64,
}

/// The percentiles of [`Timing`].
pub(super) const LAG_PERCENTS: [usize; 2] = [50, 90];

/// Returns the index of the smallest of `count` sorted values that at least `percent` of them do not exceed.
pub(super) fn get_percentile_index(count: usize, percent: usize) -> usize {
    (count * percent).div_ceil(100) - 1
}

impl Timing {
    /// `lags` must not be empty.
    pub(super) fn new(mut lags: Vec<f64>, uncensored_trigger_count: u64, uncensored_support: u64) -> Self {
        let count = lags.len();
        let [median_lag, high_lag] = LAG_PERCENTS
            .map(|percent| *lags.select_nth_unstable_by(get_percentile_index(count, percent), f64::total_cmp).1);
        Self { median_lag, high_lag, uncensored_trigger_count, uncensored_support }
    }
}

/// Measures the [`Timing`] of the rules of one antecedent, 64 observations at a time. A lag is the time between the
/// starts of two ticks.
pub(super) struct TimingCounter<'a> {
    input: SearchInput<'a>,
    /// Each trigger's tick and exclusive range.
    ranges: Vec<(u64, Range<usize>)>,
    uncensored_ranges: RangeSet,
    uncensored_trigger_count: u64,
    /// For a lag in ticks, the ranges cut after that lag.
    cut_ranges: FxHashMap<u64, RangeSet>,
}

impl<'a> TimingCounter<'a> {
    pub fn new(antecedent: &ObservationSet, input: SearchInput<'a>) -> Self {
        let get_tick = |index| u64::from(input.snapshots.observations.get_tick(index).0);
        let ranges = input.windows.iter_exclusive_ranges(antecedent).map(|(trigger, range)| (get_tick(trigger), range));
        let ranges: Vec<_> = ranges.collect();
        let uncensored = (ranges.iter())
            .filter(|(tick, _)| tick.saturating_add(input.settings.get_window()) < input.settings.tick_count.into());
        let uncensored_trigger_count = uncensored.clone().count() as u64;
        let uncensored_ranges = RangeSet::new(uncensored.map(|(_, range)| range.clone()));
        Self { input, ranges, uncensored_ranges, uncensored_trigger_count, cut_ranges: FxHashMap::default() }
    }

    pub fn measure_timing(&mut self, consequent: &ObservationSet, support: u64) -> Timing {
        let settings = self.input.settings;
        let tick_nanos = settings.get_tick_duration().to_value().as_nanos();
        let mut lower = settings.get_min_lag();
        let [median_lag, high_lag] = LAG_PERCENTS.map(|percent| {
            let mut upper = settings.get_window().min(settings.tick_count.into());
            while lower < upper {
                let lag = lower.midpoint(upper);
                let is_reached = 100 * self.count_within(lag, consequent) >= percent as u64 * support;
                (lower, upper) = if is_reached { (lower, lag) } else { (lag + 1, upper) };
            }
            (i128::from(lower) * tick_nanos) as f64 / NANOS_PER_UNIT as f64
        });
        let uncensored_support = self.uncensored_ranges.count_intersecting(consequent);
        Timing { median_lag, high_lag, uncensored_trigger_count: self.uncensored_trigger_count, uncensored_support }
    }

    /// Counts the minimal occurrences with a lag of at most `lag` ticks.
    fn count_within(&mut self, lag: u64, consequent: &ObservationSet) -> u64 {
        let observations = &self.input.snapshots.observations;
        let cut_range = |(tick, range): &(u64, Range<usize>)| {
            let is_late = |&index: &usize| u64::from(observations.get_tick(index).0) > tick + lag;
            range.start..range.clone().find(is_late).unwrap_or(range.end)
        };
        let ranges = self.cut_ranges.entry(lag).or_insert_with(|| RangeSet::new(self.ranges.iter().map(cut_range)));
        ranges.count_intersecting(consequent)
    }
}
