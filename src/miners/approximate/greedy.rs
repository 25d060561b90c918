//! An incomplete search for large patterns: it grows a set from each node that no earlier pattern contains.
//!
//! A set retains a bounded number of its copies. Each step adds the neighbour with which enough disjoint copies remain at
//! the lowest cost, so no support is ever counted from scratch. The witness is valid, and need not be the largest.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::cost::Cost;
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds};
use super::options::Thresholds;
use super::storage::{PatternRows, PatternWriter, StoredPattern};
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;
use crate::search::RunContext;
use crate::store::RowBatch;

/// A set retains this many copies, or this many for each occurrence that `min_support` requires.
const MIN_RETAINED_COPIES: usize = 128;
const COPIES_PER_OCCURRENCE: usize = 4;

/// One step examines this many neighbours of a member or of an image, and tries this many nodes as the next member.
const MAX_SCANNED_NEIGHBOURS: usize = 256;
const MAX_TRIED_NODES: usize = 32;

/// The seeds of one round are grown in parallel. A seed that an earlier one covers is discarded afterwards, so the
/// patterns do not depend on this number.
const SEEDS_PER_THREAD: usize = 4;

struct GrownSet {
    members: PerNode<NodeId>,
    /// Connected occurrences that share no node with `members`, in ascending order of cost.
    copies: Occurrences,
}

struct GreedySearch<'a> {
    network: &'a Network<'a>,
    thresholds: Thresholds,
    max_copy_count: usize,
    context: &'a RunContext,
}

/// Writes the grown sets that have at least two nodes.
pub(super) fn search_greedily(
    network: &Network,
    thresholds: Thresholds,
    writer: &mut PatternWriter,
    context: &RunContext,
) -> Result<()> {
    let max_copy_count = MIN_RETAINED_COPIES.max(thresholds.min_support.saturating_mul(COPIES_PER_OCCURRENCE));
    let search = GreedySearch { network, thresholds, max_copy_count, context };
    let seeds = network.graph.nodes().filter(|&node| network.lists.get_list_len(node) >= thresholds.min_support);
    // Consecutive ids are often adjacent, and then one seed of a round would cover the others.
    let get_rank = |&node: &NodeId| (Reverse(network.distances.get_neighbours(node).len()), node.0.reverse_bits());
    let mut seeds = seeds.sorted_by_key(get_rank);
    let mut covered_nodes = FixedBitSet::with_capacity(network.graph.node_count());
    let (mut rows, mut row_count) = (PatternRows::new(writer.settings), 0);
    context.start_stage("growing patterns", None);
    let result = loop {
        let uncovered_seeds = seeds.by_ref().filter(|seed| !covered_nodes.contains(seed.index()));
        let round = uncovered_seeds.take(SEEDS_PER_THREAD * context.thread_count()).collect_vec();
        if round.is_empty() {
            break Ok(());
        }
        let result = context.par_map_ordered(
            round,
            |seed| search.grow_set(seed),
            |set| {
                if set.members.len() > 1 && !covered_nodes.contains(set.members[0].index()) {
                    covered_nodes.extend(set.members.iter().map(|node| node.index()));
                    search.push_set(&set, &mut rows);
                    row_count += 1;
                    if row_count % RowBatch::CAPACITY == 0 {
                        writer
                            .write_patterns(network, std::mem::replace(&mut rows, PatternRows::new(writer.settings)))?;
                    }
                }
                Ok(())
            },
        );
        if result.is_err() {
            break result;
        }
    };
    result.and(writer.write_patterns(network, rows))
}

impl GreedySearch<'_> {
    fn grow_set(&self, seed: NodeId) -> Result<GrownSet> {
        let mut set = GrownSet { members: [seed].into_iter().collect(), copies: self.list_seed_copies(seed) };
        while set.members.len() < self.thresholds.max_nodes {
            let mut best: Option<(_, NodeId, Occurrences)> = None;
            for (node, edge_count) in self.list_next_nodes(&set.members) {
                self.context.check_cancelled()?;
                let copies = self.extend_copies(&set, node);
                let required_rows = pack_copies(&copies, self.thresholds.min_support.saturating_sub(1));
                let cost: Cost = required_rows.iter().map(|&row| copies.get_cost(row)).sum();
                let key = (cost, Reverse(edge_count), Reverse(copies.len()));
                if required_rows.len() + 1 >= self.thresholds.min_support
                    && best.as_ref().is_none_or(|best| key < best.0)
                {
                    best = Some((key, node, copies));
                }
            }
            let Some((_, node, copies)) = best else { break };
            set.members.push(node);
            set.copies = copies;
        }
        Ok(set)
    }

    /// Returns the most similar nodes. By label, those are the nodes of the nearest degree.
    fn list_seed_copies(&self, seed: NodeId) -> Occurrences {
        let Network { lists, distances, .. } = self.network;
        let (list, mut copies) = (lists.get_list_id(seed), Occurrences::new(1));
        let entries = if lists.is_by_label() {
            let (nodes, get_degree) = (lists.get_members(list), |node| distances.get_neighbours(node).len());
            let index = nodes.partition_point(|&node| (get_degree(node), node) < (get_degree(seed), seed));
            let start =
                index.saturating_sub(self.max_copy_count / 2).min(nodes.len().saturating_sub(self.max_copy_count + 1));
            nodes[start..].iter().take(self.max_copy_count + 1).map(|&node| (node, 0)).collect_vec()
        } else {
            lists.iter_entries(list).collect()
        };
        entries.into_iter().filter(|&(node, _)| node != seed).for_each(|(node, penalty)| copies.push([node], penalty));
        copies.select_cheapest(self.max_copy_count)
    }

    /// Returns the frequent neighbours of `members` that have the most edges to them, each with that number.
    fn list_next_nodes(&self, members: &[NodeId]) -> Vec<(NodeId, usize)> {
        let Network { lists, distances, .. } = self.network;
        let neighbours =
            members.iter().flat_map(|&member| distances.get_neighbours(member).iter().take(MAX_SCANNED_NEIGHBOURS));
        let is_eligible =
            |node: &NodeId| !members.contains(node) && lists.get_list_len(*node) >= self.thresholds.min_support;
        let counts = neighbours.copied().filter(is_eligible).sorted_unstable().dedup_with_count();
        counts
            .k_smallest_by_key(MAX_TRIED_NODES, |&(count, node)| (Reverse(count), node))
            .map(|(count, node)| (node, count))
            .collect()
    }

    /// Returns the cheapest copies of the set with `node` added, in which `node` keeps at least one of its edges.
    fn extend_copies(&self, GrownSet { members, copies }: &GrownSet, node: NodeId) -> Occurrences {
        let (network, list) = (self.network, self.network.lists.get_list_id(node));
        let distances: PerNode<u8> =
            members.iter().map(|&member| network.distances.get_distance(member, node)).collect();
        let (mut extended, mut candidates) = (Occurrences::new(members.len() + 1), Vec::new());
        for (images, cost) in copies.iter().filter(|(images, _)| !images.contains(&node)) {
            let anchors =
                images.iter().zip(&distances).filter(|&(_, &distance)| distance == 1).map(|(&image, _)| image);
            if network.lists.is_by_label() {
                // Each anchor that is not adjacent to the new image costs one edge.
                let anchors = anchors.take(1 + ((network.tolerance - cost) / network.scale.unit).min(32) as usize);
                let list_neighbours = |anchor| network.lists.get_adjacent_candidates(list, anchor, &network.distances);
                candidates.extend(
                    anchors
                        .flat_map(|anchor| list_neighbours(anchor).iter().take(MAX_SCANNED_NEIGHBOURS))
                        .map(|&image| (image, 0)),
                );
                candidates.sort_unstable();
                candidates.dedup();
            } else {
                let is_adjacent =
                    |image| anchors.clone().any(|anchor| network.distances.get_distance(anchor, image) == 1);
                candidates.extend(network.lists.iter_entries(list).filter(|&(image, _)| is_adjacent(image)));
            }
            let is_unused =
                |(image, _): &(NodeId, Cost)| *image != node && !members.contains(image) && !images.contains(image);
            let add_cost =
                |(image, penalty)| (cost + penalty + network.get_distance_cost(images, &distances, image), image);
            let extensions =
                candidates.drain(..).filter(is_unused).map(add_cost).filter(|&(cost, _)| cost <= network.tolerance);
            // A copy with many extensions must not displace all the others.
            for (cost, image) in extensions.k_smallest(2.max(self.max_copy_count / copies.len())) {
                extended.push(images.iter().copied().chain([image]), cost);
            }
        }
        extended.select_cheapest(self.max_copy_count)
    }

    fn push_set(&self, GrownSet { members, copies }: &GrownSet, rows: &mut PatternRows) {
        let mut witness = Occurrences::from_identity(members);
        for row in pack_copies(copies, usize::MAX) {
            witness.push(copies.get_images(row).iter().copied(), copies.get_cost(row));
        }
        let bounds = &SupportBounds {
            witness,
            upper: Template::from_nodes(self.network, members).get_support_bound(self.network),
        };
        let maximal = (members.len() == self.thresholds.max_nodes).then_some(true);
        rows.push_pattern(
            self.network,
            StoredPattern { members, bounds, shape: None, maximal, test: None, look_alikes: None },
        );
    }
}

/// Returns the rows of at most `max_count` disjoint `copies`, selected in order.
fn pack_copies(copies: &Occurrences, max_count: usize) -> Vec<usize> {
    let mut used_nodes = FxHashSet::<NodeId>::default();
    let is_disjoint = |&row: &usize| {
        let is_disjoint = copies.get_images(row).iter().all(|image| !used_nodes.contains(image));
        used_nodes.extend(copies.get_images(row).iter().filter(|_| is_disjoint));
        is_disjoint
    };
    (0..copies.len()).filter(is_disjoint).take(max_count).collect()
}
