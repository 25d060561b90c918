//! Tests of groups of nodes, for a null model that permutes attribute rows within each *stratum* of nodes.
//!
//! Under that model the extent of a pattern is a uniformly random subset of each stratum, so the probability that a
//! fixed group lies inside it is exact. The search selects the group, and the test of a pattern accounts for that with
//! a weighted Bonferroni correction over all node sets, whose weights are a [`SetCode`]. A rule needs no correction
//! of this kind, because its group is determined by its antecedent.

use std::cmp::Reverse;

use itertools::Itertools;

use super::class_index::{ClassCounts, ClassIndex, sum_counts};
use super::set_code::{SetCode, SetCodeBuffers};
use crate::graph::NodeId;
use crate::miners::closed::items::{ItemId, Items};
use crate::miners::closed::network::Network;
use crate::statistics::ln_choose;

const MAX_EXTENT_GROWTH_PERCENT: u64 = 5;

pub(super) struct GroupModel {
    pub strata: ClassIndex,
    set_code: SetCode,
}

impl GroupModel {
    pub(super) fn new(items: &Items, network: &Network, node_strata: Vec<u32>) -> Self {
        Self { strata: ClassIndex::new(items, node_strata), set_code: SetCode::new(network) }
    }

    /// Returns a subset of `pattern` with nearly the same extent, which has `extent_size` nodes, by greedily removing the
    /// most frequent items.
    pub(super) fn reduce_pattern(&self, items: &Items, pattern: &[ItemId], extent_size: u64) -> Vec<ItemId> {
        let mut subset = pattern.to_vec();
        for &item in pattern.iter().sorted_by_key(|&&item| Reverse(items.get_extent(item).len())) {
            let candidate = subset.iter().copied().filter(|&other| other != item).collect_vec();
            if 100 * sum_counts(&self.strata.count_extent(&candidate))
                <= (100 + MAX_EXTENT_GROWTH_PERCENT) * extent_size
            {
                subset = candidate;
            }
        }
        subset
    }

    /// Returns the logarithm of the p-value that a group as well connected as `members` lies inside a random extent
    /// with `extent_counts`.
    pub(super) fn test_group(
        &self,
        members: &[NodeId],
        extent_counts: &ClassCounts,
        buffers: &mut SetCodeBuffers,
    ) -> f64 {
        let get_size = |stratum| self.strata.get_nodes(stratum).len() as u32;
        let stratum_sizes: ClassCounts =
            extent_counts.iter().map(|&(stratum, _)| (stratum, get_size(stratum))).collect();
        let ln_inclusion =
            compute_inclusion(&self.strata.count_nodes(members), extent_counts, &stratum_sizes).ln_probability;
        if ln_inclusion == 0.0 {
            return 0.0;
        }
        let universe_size = stratum_sizes.iter().map(|&(_, size)| u64::from(size)).sum();
        let is_in_universe =
            |node| self.strata.class_count() == 1 || find_count(extent_counts, self.strata.get_class(node)).is_some();
        (ln_inclusion - self.set_code.compute_ln_probability(members, universe_size, is_in_universe, buffers)).min(0.0)
    }
}

pub(super) struct Inclusion {
    /// The logarithm of the probability that the random subset includes the whole group.
    pub ln_probability: f64,
    /// The expected number of the group's nodes in the random subset.
    pub expected_count: f64,
}

/// Compares a fixed group with a random subset of a population. Each argument has the sizes by stratum, and each
/// stratum of `group` occurs in the other two.
pub(super) fn compute_inclusion(group: &[(u32, u32)], subset: &[(u32, u32)], population: &[(u32, u32)]) -> Inclusion {
    let mut inclusion = Inclusion { ln_probability: 0.0, expected_count: 0.0 };
    for &(stratum, group_size) in group {
        let [subset_size, population_size] =
            [subset, population].map(|counts| find_count(counts, stratum).expect("the group is inside both sets"));
        if subset_size < population_size {
            inclusion.ln_probability +=
                ln_choose(subset_size.into(), group_size.into()) - ln_choose(population_size.into(), group_size.into());
        }
        inclusion.expected_count += f64::from(group_size) * f64::from(subset_size) / f64::from(population_size);
    }
    inclusion
}

fn find_count(counts: &[(u32, u32)], stratum: u32) -> Option<u32> {
    counts.binary_search_by_key(&stratum, |entry| entry.0).ok().map(|index| counts[index].1)
}
