//! Counts the hypotheses of a search by similarity: the connected sets that could have copies.
//!
//! A set can have c disjoint copies only if the c lowest penalties of its nodes sum to at most c times the tolerance,
//! whatever the edges elsewhere. The other sets are not counted (Tarone, Biometrics 46, 1990). Sets whose sum is at
//! most a half or a quarter of that bound form layers of their own, so closely similar nodes need less evidence.

use std::sync::OnceLock;

use itertools::Itertools;

use super::cost::Cost;
use super::enumeration::SetEnumerator;
use super::network::Network;
use super::options::Thresholds;
use super::template::PerNode;
use crate::graph::NodeId;
use crate::statistics::HypothesisLayer;

/// Sets with more copies are in the layers of this many.
const MAX_COPY_COUNT: usize = 3;

/// The divisors of the penalty bound, from the narrowest layer to the widest.
const DIVISORS: [Cost; 3] = [4, 2, 1];

/// The sets are counted exactly within this many steps plus four per edge, and otherwise estimated.
const MAX_COUNTING_STEPS: usize = 500_000;
const RANDOM_WALK_COUNT: usize = 1_000;

/// An estimated count is multiplied by this factor, because Knuth's estimator is usually below its mean.
const ESTIMATE_FACTOR: f64 = 2.0;

pub(super) struct HypothesisLayers<'a> {
    network: &'a Network<'a>,
    max_nodes: usize,
    /// For each node, the sums of its 1, 2, … lowest penalties to other nodes. It is empty if the node is infrequent.
    penalty_sums: Vec<smallvec::SmallVec<Cost, MAX_COPY_COUNT>>,
    /// For each copy count and divisor, the number of sets of each size. It is computed on first use.
    set_counts: [[OnceLock<Vec<f64>>; DIVISORS.len()]; MAX_COPY_COUNT],
}

/// The connected sets whose penalty sum for `copy_count` copies is at most `max_penalty`.
struct LayerBound<'a> {
    layers: &'a HypothesisLayers<'a>,
    copy_count: usize,
    max_penalty: Cost,
}

impl<'a> HypothesisLayers<'a> {
    pub fn new(network: &'a Network<'a>, Thresholds { min_support, max_nodes }: Thresholds) -> Self {
        let sum_penalties = |node| {
            let entries = network.lists.iter_entries(network.lists.get_list_id(node));
            let is_frequent = network.lists.get_list_len(node) >= min_support;
            let penalties = entries.filter(|&(image, _)| is_frequent && image != node).map(|(_, penalty)| penalty);
            let accumulate = |sum: &mut Cost, penalty| {
                *sum += penalty;
                Some(*sum)
            };
            penalties.k_smallest(MAX_COPY_COUNT).scan(0, accumulate).collect()
        };
        let penalty_sums = network.graph.nodes().map(sum_penalties).collect();
        Self { network, max_nodes, penalty_sums, set_counts: Default::default() }
    }

    /// Returns the narrowest layer that contains the hypothesis that `members` has `copy_count` copies.
    pub fn get_layer(&self, members: &[NodeId], copy_count: usize) -> HypothesisLayer {
        let alpha_share = 1.0 / (self.max_nodes.saturating_sub(1).max(1) * MAX_COPY_COUNT * DIVISORS.len()) as f64;
        let copy_count = copy_count.min(MAX_COPY_COUNT);
        if copy_count == 0 || members.len() == 1 {
            // The p-value is 1.
            return HypothesisLayer::new(0.0, alpha_share);
        }
        let (index, bound) = (DIVISORS.iter().enumerate())
            .map(|(index, divisor)| {
                let max_penalty = copy_count as Cost * self.network.tolerance / divisor;
                (index, LayerBound { layers: self, copy_count, max_penalty })
            })
            .find(|(_, bound)| bound.contains(members))
            .expect("the penalties of each copy are within the tolerance");
        let set_counts = self.set_counts[copy_count - 1][index].get_or_init(|| bound.count_sets());
        HypothesisLayer::new(set_counts[members.len()].max(1.0).ln(), alpha_share)
    }
}

impl LayerBound<'_> {
    fn contains(&self, members: &[NodeId]) -> bool {
        let get_sum = |node: &NodeId| self.layers.penalty_sums[node.index()].get(self.copy_count - 1).copied();
        members.iter().map(get_sum).sum::<Option<Cost>>().is_some_and(|sum| sum <= self.max_penalty)
    }

    /// Returns the number of sets of each size.
    fn count_sets(&self) -> Vec<f64> {
        let HypothesisLayers { network, max_nodes, .. } = *self.layers;
        let edges = network.graph.edges().iter().map(|edge| [edge.source, edge.target]);
        let edges = edges.filter(|endpoints| endpoints[0] != endpoints[1] && self.contains(endpoints));
        let enumerator = SetEnumerator::from_edges(network, edges);
        let mut counts = vec![0.0; max_nodes + 1];
        let mut remaining_steps = MAX_COUNTING_STEPS + 4 * enumerator.edges().entries().len();
        let count_from_root = |root| self.count_extensions(&enumerator, &[root], &mut counts, &mut remaining_steps);
        if network.graph.nodes().try_for_each(count_from_root).is_none() {
            let mut estimates = vec![0.0; max_nodes + 1];
            let Ok(()) = enumerator.sample_sets(max_nodes, RANDOM_WALK_COUNT, |members, weight| {
                let is_member = self.contains(members);
                estimates[members.len()] += if is_member { ESTIMATE_FACTOR * weight } else { 0.0 };
                Ok::<_, std::convert::Infallible>(is_member)
            });
            counts.iter_mut().zip(estimates).for_each(|(count, estimate)| *count = count.max(estimate));
        }
        counts
    }

    /// Adds the descendants of `members` to `counts`. Returns `None` if that takes more than `remaining_steps`.
    fn count_extensions(
        &self,
        enumerator: &SetEnumerator,
        members: &[NodeId],
        counts: &mut [f64],
        remaining_steps: &mut usize,
    ) -> Option<()> {
        let degree_sum: usize = members.iter().map(|node| enumerator.edges().row(node.index()).len()).sum();
        *remaining_steps = remaining_steps.checked_sub(degree_sum)?;
        for node in enumerator.iter_extensions(members) {
            let child: PerNode<NodeId> = members.iter().copied().chain([node]).collect();
            if self.contains(&child) {
                counts[child.len()] += 1.0;
                if child.len() < self.layers.max_nodes {
                    self.count_extensions(enumerator, &child, counts, remaining_steps)?;
                }
            }
        }
        Some(())
    }
}
