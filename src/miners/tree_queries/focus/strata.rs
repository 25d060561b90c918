//! Groups of focus nodes with about equal degrees or of one period, and the test of an overlap within them.

use itertools::Itertools;
use smallvec::SmallVec;

use super::bits::{BitSet, count_common, iter_members, select_indexes};
use crate::statistics::{ln_binomial_tail, ln_hypergeometric_tail, ln_poisson_tail};

pub(super) const STRATUM_COUNT: usize = 128;

/// Each degree up to this has a stratum of its own. Above it, each doubling has [`STRATA_PER_DOUBLING`].
const MAX_EXACT_DEGREE: u32 = 32;
const STRATA_PER_DOUBLING: f64 = 8.0;

/// Up to this many strata are intersected with a set, which is faster than looking up each member.
const MAX_INTERSECTED_STRATA: usize = 16;

pub(super) type Histogram = [u32; STRATUM_COUNT];

pub(super) struct Strata {
    pub by_node: Vec<u8>,
    /// The nodes of each stratum. It is empty if there are many strata.
    extents: Vec<(usize, BitSet)>,
}

impl Strata {
    /// Returns `None` if all nodes have the same degree.
    pub(super) fn from_degrees(degrees: &[u32]) -> Option<Self> {
        if degrees.iter().all_equal() {
            return None;
        }
        let to_stratum = |&degree: &u32| {
            if degree <= MAX_EXACT_DEGREE {
                return degree as u8;
            }
            let offset = (f64::from(degree) / f64::from(MAX_EXACT_DEGREE)).log2() * STRATA_PER_DOUBLING;
            (MAX_EXACT_DEGREE as usize + 1 + offset as usize).min(STRATUM_COUNT - 1) as u8
        };
        Some(Self::new(degrees.iter().map(to_stratum).collect()))
    }

    /// Each of `by_node` is less than [`STRATUM_COUNT`].
    pub(super) fn new(by_node: Vec<u8>) -> Self {
        let mut is_used = [false; STRATUM_COUNT];
        by_node.iter().for_each(|&stratum| is_used[usize::from(stratum)] = true);
        let used = is_used.into_iter().positions(|is_used| is_used).collect_vec();
        let build_extent = |&stratum: &usize| (stratum, select_indexes(&by_node, stratum as u8));
        let extents = used.iter().filter(|_| used.len() <= MAX_INTERSECTED_STRATA).map(build_extent).collect();
        Self { by_node, extents }
    }

    pub(super) fn count_by_stratum(&self, nodes: &[u64]) -> Histogram {
        let mut histogram = [0; STRATUM_COUNT];
        if self.extents.is_empty() {
            for node in iter_members(nodes) {
                histogram[usize::from(self.by_node[node])] += 1;
            }
        }
        self.extents.iter().for_each(|(stratum, extent)| histogram[*stratum] = count_common(nodes, extent));
        histogram
    }
}

/// Returns a bound on ln P(X >= `observed`), and the mean, for the sum X of the strata's hypergeometric overlaps. Above
/// its minimum, X is a sum of independent Bernoulli trials (Vatutin and Mikhailov 1982). Its tail is bounded by the
/// binomial one with the same mean, and approximated by the shifted Poisson one with the same variance.
pub(super) fn compute_stratified_tail(
    [populations, premises, conclusions]: &[Histogram; 3],
    observed: u64,
) -> (f64, f64) {
    let (mut minimum, mut trial_count, mut mean, mut variance, mut informative) =
        (0, 0, 0.0, 0.0, SmallVec::<_, 2>::new());
    for stratum in (0..STRATUM_COUNT).filter(|&stratum| populations[stratum] > 0) {
        let counts @ [population, premise, conclusion] =
            [populations, premises, conclusions].map(|histogram| u64::from(histogram[stratum]));
        let (lowest, highest) = ((premise + conclusion).saturating_sub(population), premise.min(conclusion));
        let [size, draws, successes] = counts.map(|count| count as f64);
        mean += draws * successes / size;
        minimum += lowest;
        if lowest < highest {
            trial_count += highest - lowest;
            variance += draws * successes * (size - draws) * (size - successes) / (size * size * (size - 1.0));
            // Only one stratum has an exact tail, so a third changes nothing.
            informative.extend((informative.len() < 2).then_some((counts, lowest)));
        }
    }
    let ln_p_value = match informative[..] {
        _ if observed as f64 <= mean => 0.0,
        [] => 0.0,
        [([population, premise, conclusion], lowest)] => {
            ln_hypergeometric_tail(observed - minimum + lowest, population, conclusion, premise)
        }
        _ => {
            let binomial =
                ln_binomial_tail(observed - minimum, trial_count, (mean - minimum as f64) / trial_count as f64);
            binomial.min(ln_poisson_tail((variance + observed as f64 - mean) as u64, variance))
        }
    };
    (ln_p_value, mean)
}
