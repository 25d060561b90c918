//! Tests the number of *copies* of a pattern, if nodes are matched by similarity. A copy is an occurrence that shares
//! no node with the pattern.
//!
//! The pattern is taken from the graph, so its own edges are no evidence. Under the null model, the edges of each map
//! onto other nodes are independent of them and of those of any disjoint map. The probability of c disjoint copies is
//! therefore at most the sum, over all sets of c disjoint maps, of the product of their probabilities.

use std::ops::ControlFlow::{self, Break, Continue};

use itertools::Itertools;

use super::cost::Cost;
use super::hypotheses::HypothesisLayers;
use super::network::Network;
use super::occurrences::are_disjoint;
use super::options::Thresholds;
use super::template::{PerNode, Template, iter_pairs};
use super::topology::Topology;
use crate::Result;
use crate::graph::NodeId;
use crate::search::RunContext;
use crate::statistics::{EdgeModel, NullModel, TestResult};

/// The step limit for enumerating the maps and edge sets of a pattern, and again for the bound that replaces that.
const MAX_STEPS: u64 = 100_000;

/// The sum over disjoint maps is computed if that takes at most this many steps, and otherwise bounded.
const MAX_DISJOINT_SUM_STEPS: u64 = 5_000;

pub(super) struct CopyTester<'a> {
    network: &'a Network<'a>,
    model: EdgeModel,
    layers: HypothesisLayers<'a>,
}

impl<'a> CopyTester<'a> {
    pub fn new(network: &'a Network<'a>, thresholds: Thresholds, context: &RunContext) -> Result<Self> {
        let model = EdgeModel::fit(network.graph, NullModel::Edges, context)?;
        Ok(Self { network, model, layers: HypothesisLayers::new(network, thresholds) })
    }

    /// Tests that `members` has `copy_count` disjoint copies. The expected support includes the pattern itself.
    /// Returns `None` at the step limit.
    pub fn test_pattern(&self, members: &[NodeId], template: &Template, copy_count: usize) -> Option<TestResult> {
        let mut search = MapSearch {
            tester: self,
            members,
            topology: template.to_topology(),
            images: PerNode::new(),
            edge_probabilities: Vec::new(),
            maps: Vec::new(),
            remaining_steps: MAX_STEPS,
        };
        let (expected_count, ln_p_value) = match search.extend_map(0, 0) {
            Continue(()) => sum_over_maps(&search.maps, members.len(), copy_count),
            Break(()) => {
                (search.topology, search.remaining_steps) = (template.to_topology(), MAX_STEPS);
                search.bound_all_maps(copy_count).continue_value()?
            }
        };
        Some(self.layers.get_layer(members, copy_count).adjust(NullModel::Edges, 1.0 + expected_count, ln_p_value))
    }
}

/// The images of a map, and the probability that it is an occurrence.
type WeightedMap = (PerNode<NodeId>, f64);

/// Enumerates the maps from `members` to other nodes whose penalties are within the tolerance.
struct MapSearch<'a> {
    tester: &'a CopyTester<'a>,
    members: &'a [NodeId],
    /// The edges of the pattern. [`Self::sum_edge_sets`] toggles them and restores them.
    topology: Topology,
    images: PerNode<NodeId>,
    /// For the pairs of `images` in the order of [`iter_pairs`], the probabilities of no edge and of an edge.
    edge_probabilities: Vec<[f64; 2]>,
    maps: Vec<WeightedMap>,
    remaining_steps: u64,
}

impl MapSearch<'_> {
    fn spend_step(&mut self) -> ControlFlow<()> {
        self.remaining_steps = self.remaining_steps.saturating_sub(1);
        if self.remaining_steps == 0 { Break(()) } else { Continue(()) }
    }

    /// `impossible_count` is the number of pattern edges between `images` that have probability 0.
    fn extend_map(&mut self, penalty_sum: Cost, impossible_count: Cost) -> ControlFlow<()> {
        let (CopyTester { network, model, .. }, position) = (self.tester, self.images.len());
        if position == self.members.len() {
            let max_changes = (network.tolerance - penalty_sum) / network.scale.unit;
            let pairs: Vec<_> = iter_pairs(position).collect();
            let probability = self.sum_edge_sets(&pairs, 0, max_changes)?;
            if probability > 0.0 {
                self.maps.push((self.images.clone(), probability));
            }
            return Continue(());
        }
        let pair_count = self.edge_probabilities.len();
        for (image, penalty) in network.lists.iter_entries(network.lists.get_list_id(self.members[position])) {
            self.spend_step()?;
            let penalty_sum = penalty_sum + penalty;
            if penalty_sum > network.tolerance || self.members.contains(&image) || self.images.contains(&image) {
                continue;
            }
            let probabilities = self.images.iter().map(|&earlier| model.get_probability(earlier, image));
            self.edge_probabilities.extend(probabilities.map(|probability| [1.0 - probability, probability]));
            let is_impossible = |&earlier: &usize| {
                self.topology.has_edge((earlier, position)) && self.edge_probabilities[pair_count + earlier][1] == 0.0
            };
            let impossible_count = impossible_count + (0..position).filter(is_impossible).count() as Cost;
            if penalty_sum + impossible_count * network.scale.unit <= network.tolerance {
                self.images.push(image);
                self.extend_map(penalty_sum, impossible_count)?;
                self.images.pop();
            }
            self.edge_probabilities.truncate(pair_count);
        }
        Continue(())
    }

    /// As [`sum_over_maps`], without enumerating the maps: each gets the highest probability that any can have.
    fn bound_all_maps(&mut self, copy_count: usize) -> ControlFlow<(), (f64, f64)> {
        let CopyTester { network, model, .. } = self.tester;
        let list_candidates = |&member: &NodeId| {
            let entries = network.lists.iter_entries(network.lists.get_list_id(member));
            entries.filter(|(image, _)| !self.members.contains(image)).collect_vec()
        };
        let candidates = self.members.iter().map(list_candidates).collect_vec();
        let get_min_penalty = |list: &Vec<(NodeId, Cost)>| list.iter().map(|&(_, penalty)| penalty).min();
        let min_penalty_sum: Option<Cost> = candidates.iter().map(get_min_penalty).sum();
        let Some(remaining_cost) = min_penalty_sum.and_then(|sum| network.tolerance.checked_sub(sum)) else {
            return Continue((0.0, 0.0));
        };
        let pairs = iter_pairs(self.members.len()).collect_vec();
        self.edge_probabilities.clear();
        for &(earlier, later) in &pairs {
            let mut bounds = [0f64; 2];
            for (&(left, _), &(right, _)) in candidates[earlier].iter().cartesian_product(&candidates[later]) {
                self.spend_step()?;
                let probability = model.get_probability(left, right);
                bounds = [bounds[0].max(1.0 - probability), bounds[1].max(probability)];
            }
            self.edge_probabilities.push(bounds);
        }
        let max_probability = self.sum_edge_sets(&pairs, 0, remaining_cost / network.scale.unit)?;
        let lengths = candidates.iter().map(|list| list.len() as f64);
        let expected_count = lengths.clone().fold(max_probability * lengths.clone().product::<f64>(), f64::min);
        // Each further copy has one image less for every member, and the order of the copies does not matter.
        let ln_copy_factor = |index: usize| {
            let ln_map_count: f64 = lengths.clone().map(|length| (length - index as f64).ln()).sum();
            ln_map_count + max_probability.max(f64::MIN_POSITIVE).ln() - ((index + 1) as f64).ln()
        };
        Continue((expected_count, (0..copy_count).map(ln_copy_factor).sum::<f64>().min(0.0)))
    }

    /// Returns the probability that at most `max_changes` of `pairs[start..]` differ from the pattern, and that the
    /// result is connected if the network requires that.
    fn sum_edge_sets(&mut self, pairs: &[(usize, usize)], start: usize, max_changes: Cost) -> ControlFlow<(), f64> {
        self.spend_step()?;
        // The probability that the pairs from `start` to `index` are all unchanged.
        let (mut sum, mut unchanged_probability) = (0.0, 1.0);
        for (index, &pair) in pairs.iter().enumerate().skip(start) {
            let mut probabilities = self.edge_probabilities[index];
            if self.topology.has_edge(pair) {
                probabilities.reverse();
            }
            let [unchanged, changed] = probabilities;
            if max_changes > 0 && changed * unchanged_probability > 0.0 {
                self.topology.toggle_edge(pair);
                sum += unchanged_probability * changed * self.sum_edge_sets(pairs, index + 1, max_changes - 1)?;
                self.topology.toggle_edge(pair);
            }
            unchanged_probability *= unchanged;
        }
        let is_valid = !self.tester.network.requires_connected || self.topology.count_components() == 1;
        Continue(if is_valid { sum + unchanged_probability } else { sum })
    }
}

/// Returns upper bounds on the expected number of disjoint copies, and on ln P(at least `copy_count` of them).
fn sum_over_maps(maps: &[WeightedMap], node_count: usize, copy_count: usize) -> (f64, f64) {
    let (mut expected_count, mut p_value) = (f64::INFINITY, 1f64);
    for position in 0..node_count {
        let probabilities = sum_by_image(maps, position);
        expected_count = expected_count.min(probabilities.iter().sum());
        p_value = p_value.min(sum_products(&probabilities, copy_count));
    }
    if copy_count > 1 {
        let mut remaining_steps = MAX_DISJOINT_SUM_STEPS;
        let sum = sum_disjoint_products(maps, copy_count, &mut Vec::new(), &mut remaining_steps);
        p_value = p_value.min(sum.unwrap_or_else(|| bound_disjoint_products(maps, node_count, copy_count)));
    }
    (expected_count, p_value.max(f64::MIN_POSITIVE).ln())
}

/// Bounds [`sum_disjoint_products`] by the number of its terms times the largest product.
fn bound_disjoint_products(maps: &[WeightedMap], node_count: usize, copy_count: usize) -> f64 {
    let image_counts = (0..node_count).map(|position| maps.iter().map(|map| map.0[position]).unique().count());
    let image_counts = image_counts.collect_vec();
    let probabilities = maps.iter().map(|map| map.1).k_largest_by(copy_count, f64::total_cmp);
    let ln_copy_factor = |(index, probability): (usize, f64)| {
        let ln_map_count: f64 = image_counts.iter().map(|count| (count.saturating_sub(index) as f64).ln()).sum();
        ln_map_count + (probability / (index + 1) as f64).ln()
    };
    probabilities.enumerate().map(ln_copy_factor).sum::<f64>().exp()
}

/// Returns, for each image of `position`, an upper bound on the probability that some copy has that image. Disjoint
/// copies have distinct images.
fn sum_by_image(maps: &[WeightedMap], position: usize) -> Vec<f64> {
    let entries = maps.iter().map(|(images, probability)| (images[position], *probability));
    let entries = entries.sorted_by_key(|&(image, _)| image).collect_vec();
    let groups = entries.chunk_by(|left, right| left.0 == right.0);
    groups.map(|group| group.iter().map(|&(_, probability)| probability).sum::<f64>().min(1.0)).collect()
}

/// Returns the elementary symmetric polynomial of `values` of the given `degree`.
fn sum_products(values: &[f64], degree: usize) -> f64 {
    let mut sums = vec![0.0; degree + 1];
    sums[0] = 1.0;
    for value in values {
        (1..=degree).rev().for_each(|index| sums[index] += sums[index - 1] * value);
    }
    sums[degree]
}

/// Sums the products of the probabilities of `count` maps that are disjoint from each other and from `used_nodes`.
/// Returns `None` if that takes more than `remaining_steps`.
fn sum_disjoint_products(
    maps: &[WeightedMap],
    count: usize,
    used_nodes: &mut Vec<NodeId>,
    remaining_steps: &mut u64,
) -> Option<f64> {
    if count == 0 {
        return Some(1.0);
    }
    let mut sum = 0.0;
    for (index, (images, probability)) in maps.iter().enumerate().take((maps.len() + 1).saturating_sub(count)) {
        *remaining_steps = remaining_steps.checked_sub(1)?;
        if are_disjoint(images, used_nodes) {
            used_nodes.extend_from_slice(images);
            sum += probability * sum_disjoint_products(&maps[index + 1..], count - 1, used_nodes, remaining_steps)?;
            used_nodes.truncate(used_nodes.len() - images.len());
        }
    }
    Some(sum)
}
