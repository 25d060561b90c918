//! An exact percentile of a multiset of lags that changes a little, without keeping all of them.

use serde::{Deserialize, Serialize};

use crate::miners::temporal::measures::get_percentile_index;

/// A window extends this many lags to both sides of its percentile, and at least this fraction of all lags.
const MIN_RADIUS: usize = 16;
const LAGS_PER_RADIUS: usize = 400;

/// The lags between two bounds, and the number of the lower ones.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct LagWindow {
    bounds: (i64, i64),
    lower_count: usize,
    /// The distinct lags, ascending, each with its count.
    counts: Vec<(i64, usize)>,
}

/// Returns the indices, among `count` sorted lags, of the first and the last one that a window keeps.
fn get_index_range(count: usize, percent: usize) -> (usize, usize) {
    let (index, radius) = (get_percentile_index(count, percent), MIN_RADIUS.max(count / LAGS_PER_RADIUS));
    (index.saturating_sub(radius), (index + radius).min(count - 1))
}

impl LagWindow {
    /// `lags` must not be empty.
    pub fn new(lags: &mut [i64], percent: usize) -> Self {
        let (count, (first, last)) = (lags.len(), get_index_range(lags.len(), percent));
        let upper = if last + 1 == count { i64::MAX } else { *lags.select_nth_unstable(last).1 };
        let lower = if first == 0 {
            i64::MIN
        } else {
            *lags[..if last + 1 == count { count } else { last }].select_nth_unstable(first).1
        };
        let mut window = Self { bounds: (lower, upper), lower_count: 0, counts: Vec::new() };
        window.update(&[], lags);
        window
    }

    /// `removed` must be a subset of the lags.
    pub fn update(&mut self, removed: &[i64], added: &[i64]) {
        let count_lower = |lags: &[i64]| lags.iter().filter(|&&lag| lag < self.bounds.0).count();
        self.lower_count = (self.lower_count + count_lower(added)).saturating_sub(count_lower(removed));
        let mut changes: Vec<(i64, isize)> = self.counts.iter().map(|&(lag, count)| (lag, count as isize)).collect();
        for (lags, change) in [(removed, -1), (added, 1)] {
            changes.extend(
                lags.iter().filter(|lag| (self.bounds.0..=self.bounds.1).contains(lag)).map(|&lag| (lag, change)),
            );
        }
        changes.sort_unstable_by_key(|change| change.0);
        let totals = changes
            .chunk_by(|left, right| left.0 == right.0)
            .map(|group| (group[0].0, group.iter().map(|it| it.1).sum::<isize>()));
        self.counts = totals.filter(|&(_, count)| count > 0).map(|(lag, count)| (lag, count as usize)).collect();
    }

    /// Returns the percentile of all `count` lags, or `None` if it has left the window.
    pub fn find_percentile(&self, count: usize, percent: usize) -> Option<i64> {
        let mut remaining = get_percentile_index(count, percent).checked_sub(self.lower_count)?;
        let is_percentile =
            |entry: &&(i64, usize)| remaining.checked_sub(entry.1).map(|rest| remaining = rest).is_none();
        self.counts.iter().find(is_percentile).map(|entry| entry.0)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn updated_window_gives_the_exact_percentile_or_none(
            mut lags in prop::collection::vec(0_i64..50, 1..200),
            added in prop::collection::vec(20_i64..70, 1..60),
            removed_count in 0_usize..20,
            percent in prop::sample::select(&[50_usize, 90][..]),
        ) {
            let mut window = LagWindow::new(&mut lags.clone(), percent);
            let removed = lags.split_off(lags.len().saturating_sub(removed_count));
            window.update(&removed, &added);
            lags.extend(&added);
            lags.sort_unstable();
            let actual = window.find_percentile(lags.len(), percent);
            prop_assert!(actual.is_some() || removed.len() + added.len() > MIN_RADIUS);
            prop_assert!(actual.is_none_or(|lag| lag == lags[get_percentile_index(lags.len(), percent)]));
        }
    }
}
