//! Counts all exact occurrences of a shape in a small graph, overlapping or not, by intersecting adjacency bitsets.

use itertools::Itertools;
use multiversion::multiversion;

use super::matcher::get_matching_order;
use super::network::Network;
use super::template::{PerNode, Template, iter_pairs};
use crate::graph::NodeId;

pub(super) const MAX_COUNTED_NODES: usize = 4;

/// The overhead of intersecting the bitsets for one position, in words.
const WORDS_PER_INTERSECTION: u64 = 4;

/// The adjacency matrix of a network.
pub(super) struct OccurrenceCounter {
    /// The number of words in a row.
    width: usize,
    rows: Vec<u64>,
}

impl OccurrenceCounter {
    pub fn new(network: &Network) -> Self {
        let rows = network.graph.nodes().flat_map(|node| to_bitset(network, network.distances.get_neighbours(node)));
        Self { width: network.graph.node_count().div_ceil(64), rows: rows.collect() }
    }

    /// Returns about the number of words that the matrix and the count of one shape need.
    pub fn estimate_work(network: &Network) -> u64 {
        let count_paths = |node| 1 + (network.distances.get_neighbours(node).len() as u64).pow(2);
        let width = network.graph.node_count().div_ceil(64) as u64;
        network.graph.nodes().map(count_paths).sum::<u64>().saturating_mul(width + WORDS_PER_INTERSECTION)
    }

    /// Returns the number of node sets of `network` that have the labels and edges of `template`.
    pub fn count_occurrences(&self, network: &Network, template: &Template) -> u64 {
        let plan = template.select_positions(&get_matching_order(network, template, &[]));
        let label_sets = plan.lists.iter().flat_map(|&list| to_bitset(network, network.lists.get_members(list)));
        let mut buffers = vec![0; plan.len() * self.width];
        let map_count = count_maps(self, &plan, &label_sets.collect_vec(), &mut PerNode::new(), &mut buffers);
        let is_automorphism = |order: &Vec<usize>| {
            order.iter().zip(&plan.lists).all(|(&position, &list)| plan.lists[position] == list)
                && iter_pairs(plan.len()).all(|(a, b)| plan.get_distance(order[a], order[b]) == plan.get_distance(a, b))
        };
        map_count / (0..plan.len()).permutations(plan.len()).filter(is_automorphism).count() as u64
    }
}

fn to_bitset(network: &Network, nodes: &[NodeId]) -> Vec<u64> {
    let mut words = vec![0; network.graph.node_count().div_ceil(64)];
    nodes.iter().for_each(|node| words[node.index() / 64] |= 1 << (node.0 % 64));
    words
}

/// Counts the maps that extend `assigned`. `label_sets` has a bitset for each position, and `buffers` one for each
/// unassigned position.
#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn count_maps(
    counter: &OccurrenceCounter,
    plan: &Template,
    label_sets: &[u64],
    assigned: &mut PerNode<usize>,
    buffers: &mut [u64],
) -> u64 {
    let (depth, width) = (assigned.len(), counter.width);
    let (candidates, later_buffers) = buffers.split_at_mut(width);
    candidates.copy_from_slice(&label_sets[depth * width..][..width]);
    for (&node, &distance) in assigned.iter().zip(plan.get_earlier_distances(depth)) {
        let complement_mask = if distance == 1 { 0 } else { u64::MAX };
        for (word, neighbours) in candidates.iter_mut().zip(&counter.rows[node * width..]) {
            *word &= neighbours ^ complement_mask;
        }
        candidates[node / 64] &= !(1 << (node % 64));
    }
    let mut map_count = 0;
    if later_buffers.is_empty() {
        for word in candidates {
            map_count += u64::from(word.count_ones());
        }
        return map_count;
    }
    for (index, word) in candidates.iter_mut().enumerate() {
        while *word != 0 {
            assigned.push(64 * index + word.trailing_zeros() as usize);
            map_count += count_maps(counter, plan, label_sets, assigned, later_buffers);
            assigned.pop();
            *word &= *word - 1;
        }
    }
    map_count
}
