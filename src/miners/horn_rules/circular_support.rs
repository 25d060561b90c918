//! Circular support: the supporting pairs whose antecedent match depends on the head edge.
//!
//! A homomorphism may use one edge twice, so `x1 -[p]-> _ <-[q]- _ -[q]-> x2` matches the endpoints of nearly every
//! `p` edge by traversing one `q` edge in both directions. Self-loops do the same for shorter paths. A pair is
//! *circular* if every match uses its head edge. It counts as support, but not in scores and prediction weights.

use std::ops::Range;

use rustc_hash::FxHashMap;

use super::relations::RelationIndex;
use super::shape::RuleShape;
use crate::Result;
use crate::pattern::tree::Arrow;
use crate::search::RunContext;

/// Returns the number of circular pairs of the rule `key`.
pub(super) fn count_circular_pairs(
    relations: &RelationIndex,
    shape: &RuleShape,
    key: &[u32],
    context: &RunContext,
) -> Result<u64> {
    let (edge_count, head, head_adjacency) =
        (shape.edge_count(), key[shape.edge_count()], relations.get_adjacency(Arrow::Out));
    let is_forward_head = |edge: usize| shape.arrows[edge] != Arrow::In && key[edge] == head;
    let is_backward_head = |edge: usize| shape.arrows[edge] != Arrow::Out && key[edge] == relations.get_inverse(head);
    if !(0..edge_count).any(|edge| is_forward_head(edge) || is_backward_head(edge)) {
        return Ok(0);
    }
    if shape.node_count() == 2 {
        // An edge between x1 and x2 differs from the head edge, unless both are self-loops.
        let has_loops = |&&node: &&u32| {
            key.iter().all(|&relation| head_adjacency.get_neighbours(node, relation).binary_search(&node).is_ok())
        };
        return Ok(head_adjacency.get_sources(head).iter().filter(has_loops).count() as u64);
    }

    let matcher = PathMatcher { relations, shape, key };
    let mut cycle_cache = FxHashMap::default();
    let mut has_cycle = |edge_range: Range<usize>, node: u32| match edge_range.len() {
        0 | 1 => matcher.has_path(edge_range, node, node, &|_, _| true),
        _ => *cycle_cache
            .entry((edge_range.start, edge_range.end, node))
            .or_insert_with(|| matcher.has_path(edge_range, node, node, &|_, _| true)),
    };
    let mut circular_count = 0;
    for &source in head_adjacency.get_sources(head) {
        context.check_cancelled()?;
        // A path of two edges can use the head edge only together with a self-loop.
        if edge_count == 2 && !relations.has_successor_with_loop(source) {
            continue;
        }
        for &target in head_adjacency.get_neighbours(source, head) {
            // Test for a match through the head edge first: it is cheaper than the search below, and rarely true.
            let can_use_head = (0..edge_count).any(|edge| {
                let connects_pair = |edge_range| matcher.has_path(edge_range, source, target, &|_, _| true);
                (is_forward_head(edge) && has_cycle(0..edge, source) && has_cycle(edge + 1..edge_count, target))
                    || (is_backward_head(edge) && connects_pair(0..edge) && connects_pair(edge + 1..edge_count))
            });
            let avoids_head = |edge: usize, endpoints: [u32; 2]| {
                !((is_forward_head(edge) && endpoints == [source, target])
                    || (is_backward_head(edge) && endpoints == [target, source]))
            };
            circular_count += u64::from(can_use_head && !matcher.has_path(0..edge_count, source, target, &avoids_head));
        }
    }
    Ok(circular_count)
}

/// Matches the antecedent path of the rule `key` between two given nodes.
pub(super) struct PathMatcher<'a> {
    pub relations: &'a RelationIndex,
    pub shape: &'a RuleShape,
    pub key: &'a [u32],
}

impl PathMatcher<'_> {
    /// Returns the nodes of one match from `source` to `target`, which must exist.
    pub(super) fn find_path(&self, [source, target]: [u32; 2]) -> Vec<u32> {
        let (mut nodes, edge_count) = (vec![source], self.shape.edge_count());
        for (edge, &arrow) in self.shape.arrows.iter().enumerate() {
            let successors = self.relations.get_adjacency(arrow).get_neighbours(nodes[edge], self.key[edge]);
            let reaches_target = |&&node: &&u32| self.has_path(edge + 1..edge_count, node, target, &|_, _| true);
            nodes.push(*successors.iter().find(reaches_target).expect("the pair matches the antecedent"));
        }
        nodes
    }

    /// Whether the edges in `edge_range` match a path from `from` to `to` whose steps all satisfy `is_allowed`.
    pub(super) fn has_path(
        &self,
        edge_range: Range<usize>,
        from: u32,
        to: u32,
        is_allowed: &impl Fn(usize, [u32; 2]) -> bool,
    ) -> bool {
        if edge_range.is_empty() {
            return from == to;
        }
        let (first, last) = (edge_range.start, edge_range.end - 1);
        let successors = self.relations.get_adjacency(self.shape.arrows[first]).get_neighbours(from, self.key[first]);
        if first == last {
            return successors.binary_search(&to).is_ok() && is_allowed(first, [from, to]);
        }
        // Expand the endpoint with fewer neighbours.
        let reverse_adjacency = self.relations.get_adjacency(self.shape.arrows[last].reversed());
        let predecessors = reverse_adjacency.get_neighbours(to, self.relations.get_inverse(self.key[last]));
        if successors.len() <= predecessors.len() {
            successors.iter().any(|&next| {
                is_allowed(first, [from, next]) && self.has_path(first + 1..edge_range.end, next, to, is_allowed)
            })
        } else {
            predecessors.iter().any(|&previous| {
                is_allowed(last, [previous, to]) && self.has_path(first..last, from, previous, is_allowed)
            })
        }
    }
}
