//! Bit-parallel counting of minimal occurrences.
//!
//! An occurrence that starts at a trigger in tick t is minimal if it ends at the first match of the consequent in
//! [t + min_lag, t + window], and the window of the next trigger has not started by then. So each trigger has an
//! *exclusive range* of observations, these ranges are disjoint, and the support is the number of ranges that
//! intersect the matches of the consequent.

use std::ops::Range;

use itertools::Itertools;
use multiversion::multiversion;

use super::observations::{ObservationSet, Observations};

const WORD_BITS: usize = usize::BITS as usize;

/// For each observation, the observations of the same candidate that are `min_lag..=window` ticks later, and earlier.
pub(super) struct WindowIndex {
    forward: Vec<Range<u32>>,
    backward: Vec<Range<u32>>,
    candidate_ranges: RangeSet,
}

/// The counts of a rule other than its support. [`Measures`](super::Measures) defines the fields.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TriggerCounts {
    pub hit_count: u64,
    pub focus_node_count: u64,
    pub same_tick_count: u64,
}

impl WindowIndex {
    pub fn new(observations: &Observations, min_lag: u64, window: u64) -> Self {
        let [min_lag, window] = [min_lag, window].map(|tick_count| tick_count.min(u32::MAX.into()) as i64);
        let build_ranges = |min_offset: i64, max_offset: i64| {
            let get_tick = |index| i64::from(observations.get_tick(index).0);
            let mut ranges = Vec::with_capacity(observations.len());
            for indices in observations.iter_candidate_ranges() {
                let (mut start, mut end, limit) = (indices.start, indices.start, indices.end);
                for tick in indices.map(get_tick) {
                    start = (start..limit).find(|&index| get_tick(index) >= tick + min_offset).unwrap_or(limit);
                    end = (end..limit).find(|&index| get_tick(index) > tick + max_offset).unwrap_or(limit);
                    ranges.push(start as u32..end as u32);
                }
            }
            ranges
        };
        let candidate_ranges = RangeSet::new(observations.iter_candidate_ranges());
        Self { forward: build_ranges(min_lag, window), backward: build_ranges(-window, -min_lag), candidate_ranges }
    }

    /// Returns the observations at which a consequent counts as following `trigger`.
    pub fn get_window(&self, trigger: usize) -> Range<usize> {
        self.forward[trigger].start as usize..self.forward[trigger].end as usize
    }

    /// Returns each of `triggers` with its exclusive range, which may be empty.
    pub fn iter_exclusive_ranges(&self, triggers: &ObservationSet) -> impl Iterator<Item = (usize, Range<usize>)> {
        triggers.ones().map(Some).chain([None]).tuple_windows().filter_map(|(trigger, next)| {
            let window = self.get_window(trigger?);
            Some((trigger?, window.start..next.map_or(window.end, |next| window.end.min(self.get_window(next).start))))
        })
    }

    pub fn build_exclusive_ranges(&self, triggers: &ObservationSet) -> RangeSet {
        RangeSet::new(self.iter_exclusive_ranges(triggers).map(|(_, range)| range))
    }

    /// Returns the observations whose window contains one of `matches`.
    pub fn find_predecessors(&self, matches: &ObservationSet) -> ObservationSet {
        let (mut predecessors, mut previous_end) = (ObservationSet::with_capacity(matches.len()), 0);
        for index in matches.ones() {
            let Range { start, end } = self.backward[index];
            predecessors.extend(start.max(previous_end) as usize..end as usize);
            previous_end = end;
        }
        predecessors
    }

    /// `predecessors` is the result of [`Self::find_predecessors`] for `consequent`.
    pub fn count_triggers(
        &self,
        triggers: &ObservationSet,
        consequent: &ObservationSet,
        predecessors: &ObservationSet,
    ) -> TriggerCounts {
        let sets = [triggers, consequent, predecessors].map(ObservationSet::as_slice);
        count_trigger_words(&self.candidate_ranges.words, sets)
    }
}

/// Disjoint ranges of observations, encoded as the words of a sparse bit set.
pub(super) struct RangeSet {
    words: Vec<RangeWord>,
    range_count: u64,
}

#[derive(Clone, Copy)]
struct RangeWord {
    index: usize,
    /// All bits of each range except its last.
    body_bits: usize,
    last_bits: usize,
}

impl RangeWord {
    /// Counts the ranges that end in this word and intersect `set`. Adding the body of a range to its intersection
    /// with `set` carries into the last bit exactly if that intersection is not empty.
    #[inline(always)]
    fn count_intersecting(&self, set: usize, carry: &mut bool) -> u64 {
        let sum;
        (sum, *carry) = (set & self.body_bits).carrying_add(self.body_bits, *carry);
        ((sum | set) & self.last_bits).count_ones().into()
    }
}

impl RangeSet {
    /// `ranges` must be ascending. Empty ranges are skipped.
    pub fn new(ranges: impl Iterator<Item = Range<usize>>) -> Self {
        let (mut words, mut range_count) = (Vec::<RangeWord>::new(), 0);
        for range in ranges.filter(|range| !range.is_empty()) {
            range_count += 1;
            let last = range.end - 1;
            for index in range.start / WORD_BITS..=last / WORD_BITS {
                if words.last().is_none_or(|word| word.index != index) {
                    words.push(RangeWord { index, body_bits: 0, last_bits: 0 });
                }
                let word = words.last_mut().expect("the word for `index` exists");
                let last_bit = if index == last / WORD_BITS { 1usize << (last % WORD_BITS) } else { 0 };
                word.body_bits |=
                    (usize::MAX << range.start.saturating_sub(index * WORD_BITS)) & last_bit.wrapping_sub(1);
                word.last_bits |= last_bit;
            }
        }
        Self { words, range_count }
    }

    /// An upper bound on [`Self::count_intersecting`].
    pub fn range_count(&self) -> u64 {
        self.range_count
    }

    /// Counts the ranges that contain an element of `set`.
    pub fn count_intersecting(&self, set: &ObservationSet) -> u64 {
        count_intersecting_words(&self.words, set.as_slice())
    }
}

#[multiversion(targets("x86_64+popcnt"))]
fn count_intersecting_words(words: &[RangeWord], set: &[usize]) -> u64 {
    let (mut count, mut carry) = (0, false);
    for word in words {
        count += word.count_intersecting(set[word.index], &mut carry);
    }
    count
}

/// `candidate_words` has an entry for every word of `sets`, because the candidate ranges cover all observations.
#[multiversion(targets("x86_64+popcnt"))]
fn count_trigger_words(candidate_words: &[RangeWord], sets: [&[usize]; 3]) -> TriggerCounts {
    let (mut counts, mut carry) = (TriggerCounts::default(), false);
    let words = candidate_words.iter().zip(sets[0]).zip(sets[1]).zip(sets[2]);
    for (((word, &triggers), &consequent), &predecessors) in words {
        counts.hit_count += u64::from((triggers & predecessors).count_ones());
        counts.same_tick_count += u64::from((triggers & consequent).count_ones());
        counts.focus_node_count += word.count_intersecting(triggers & predecessors, &mut carry);
    }
    counts
}
