//! Enumerates the occurrences of a template by backtracking.

use std::cmp::Reverse;
use std::ops::ControlFlow::{self, Break, Continue};

use fixedbitset::FixedBitSet;

use super::cost::Cost;
use super::network::Network;
use super::template::{PerNode, Template};
use super::topology::Topology;
use crate::graph::NodeId;

/// Receives the images of each occurrence in template order, and its cost. `Break` ends the search.
pub(super) trait OccurrenceVisitor: FnMut(&[NodeId], Cost) -> ControlFlow<()> {}
impl<F: FnMut(&[NodeId], Cost) -> ControlFlow<()>> OccurrenceVisitor for F {}

/// Returns `prefix`, followed repeatedly by the position with the most edges to the positions before it.
pub(super) fn get_matching_order(network: &Network, template: &Template, prefix: &[usize]) -> PerNode<usize> {
    let positions: PerNode<usize> = (0..template.len()).collect();
    let count_edges_to = |position, others: &[usize]| {
        others.iter().filter(|&&neighbour| template.get_distance(position, neighbour) == 1).count()
    };
    let mut order = PerNode::from(prefix);
    while let Some(&next) = positions.iter().filter(|position| !order.contains(position)).min_by_key(|&&position| {
        let candidate_count = network.lists.get_members(template.lists[position]).len();
        (Reverse(count_edges_to(position, &order)), Reverse(count_edges_to(position, &positions)), candidate_count)
    }) {
        order.push(next);
    }
    order
}

pub(super) struct Matcher<'a> {
    network: &'a Network<'a>,
    /// The template, permuted into matching order.
    plan: Template,
    /// The index in `plan` of each position of the original template.
    depths: PerNode<usize>,
    assigned: PerNode<NodeId>,
    /// Nodes that no occurrence may use.
    blocked: FixedBitSet,
    /// For each depth, the length of a prefix of its list that is known to be blocked.
    blocked_prefix_len: PerNode<usize>,
    /// The maximum cost of an occurrence.
    pub tolerance: Cost,
    /// Whether only connected occurrences are visited.
    pub requires_connected: bool,
    /// The number of candidates that may still be tested before the search breaks.
    pub remaining_steps: u64,
}

impl<'a> Matcher<'a> {
    pub fn new(network: &'a Network<'a>, template: &Template, prefix: &[usize]) -> Self {
        let order = get_matching_order(network, template, prefix);
        let mut depths: PerNode<usize> = (0..order.len()).collect();
        depths.sort_by_key(|&depth| order[depth]);
        Self {
            network,
            plan: template.select_positions(&order),
            depths,
            assigned: PerNode::new(),
            blocked: FixedBitSet::with_capacity(network.graph.node_count()),
            blocked_prefix_len: smallvec::from_elem(0, template.len()),
            tolerance: network.tolerance,
            requires_connected: false,
            remaining_steps: 0,
        }
    }

    /// Returns the candidates for the first position.
    pub fn get_roots(&self) -> &'a [NodeId] {
        self.network.lists.get_members(self.plan.lists[0])
    }

    pub fn block_nodes(&mut self, nodes: &[NodeId]) {
        nodes.iter().for_each(|node| self.blocked.insert(node.index()));
    }

    /// Visits the occurrences that map the first positions to `prefix`, which may contain blocked nodes.
    pub fn visit_occurrences(&mut self, prefix: &[NodeId], visit: &mut impl OccurrenceVisitor) -> ControlFlow<()> {
        for (blocked_prefix_len, &list) in self.blocked_prefix_len.iter_mut().zip(&self.plan.lists) {
            let remaining = &self.network.lists.get_members(list)[*blocked_prefix_len..];
            *blocked_prefix_len += remaining.iter().take_while(|node| self.blocked.contains(node.index())).count();
        }
        self.assigned.clear();
        let mut cost = 0;
        for &node in prefix {
            let penalty = self.network.lists.get_penalty(self.plan.lists[self.assigned.len()], node);
            let Some(total_cost) = penalty.and_then(|penalty| self.get_cost_with(node, cost + penalty)) else {
                return Continue(());
            };
            cost = total_cost;
            self.assigned.push(node);
        }
        self.extend_assignment(cost, visit)
    }

    pub fn is_blocked(&self, node: NodeId) -> bool {
        self.blocked.contains(node.index())
    }

    /// Adds the distance differences of `node` at the next position to `cost`. Returns `None` if that assignment is invalid.
    #[inline]
    fn get_cost_with(&self, node: NodeId, cost: Cost) -> Option<Cost> {
        let depth = self.assigned.len();
        let total_cost =
            cost + self.network.get_distance_cost(&self.assigned, self.plan.get_earlier_distances(depth), node);
        (total_cost <= self.tolerance && !self.assigned.contains(&node)).then_some(total_cost)
    }

    /// Tests the neighbours of each assigned node that is adjacent to the next position. Each missing edge costs 1, so
    /// the rest of the list is tested only if the tolerance allows all those edges to be missing.
    fn extend_assignment(&mut self, cost: Cost, visit: &mut impl OccurrenceVisitor) -> ControlFlow<()> {
        let (depth, network) = (self.assigned.len(), self.network);
        if depth == self.plan.len() {
            if self.requires_connected && !network.is_connected(&self.assigned, cost) {
                return Continue(());
            }
            return visit(&self.depths.iter().map(|&depth| self.assigned[depth]).collect::<PerNode<_>>(), cost);
        }
        let list = self.plan.lists[depth];
        let (mut missing_anchors, mut min_cost) = (PerNode::new(), cost);
        for earlier in 0..depth {
            if self.plan.get_earlier_distances(depth)[earlier] == 1 {
                let anchor = self.assigned[earlier];
                self.test_candidates(
                    network.lists.get_adjacent_candidates(list, anchor, &network.distances),
                    &missing_anchors,
                    cost,
                    visit,
                )?;
                missing_anchors.push(anchor);
                min_cost += network.scale.unit;
                if min_cost > self.tolerance {
                    return Continue(());
                }
            }
        }
        let min_changes = self.count_unmatchable_edges() + self.count_reconnecting_edges();
        if min_cost + min_changes * network.scale.unit > self.tolerance {
            return Continue(());
        }
        self.test_candidates(
            &network.lists.get_members(list)[self.blocked_prefix_len[depth]..],
            &missing_anchors,
            cost,
            visit,
        )
    }

    /// Returns the minimum number of extra edges that connect an occurrence in which the next position has none of its
    /// edges to the assigned nodes, or 0 unless `requires_connected`.
    fn count_reconnecting_edges(&self) -> Cost {
        if !self.requires_connected {
            return 0;
        }
        let later_edges = self.plan.iter_edges().filter(|&(_, later)| later > self.assigned.len());
        let edges = self.network.iter_edges_among(&self.assigned).chain(later_edges);
        Topology::new(self.plan.len(), edges).count_components() as Cost - 1
    }

    /// Counts the edges from assigned nodes to positions after the next one for which no unblocked neighbour exists.
    fn count_unmatchable_edges(&self) -> Cost {
        let (depth, Network { lists, distances, .. }) = (self.assigned.len(), self.network);
        let is_available = |node: &NodeId| !self.is_blocked(*node) && !self.assigned.contains(node);
        let is_unmatchable = |&(earlier, later): &(usize, usize)| {
            earlier < depth
                && later > depth
                && !lists
                    .get_adjacent_candidates(self.plan.lists[later], self.assigned[earlier], distances)
                    .iter()
                    .any(is_available)
        };
        self.plan.iter_edges().filter(is_unmatchable).count() as Cost
    }

    fn test_candidates(
        &mut self,
        nodes: &[NodeId],
        non_neighbours: &[NodeId],
        cost: Cost,
        visit: &mut impl OccurrenceVisitor,
    ) -> ControlFlow<()> {
        let (lists, list) = (&self.network.lists, self.plan.lists[self.assigned.len()]);
        for &node in nodes {
            let Some(remaining_steps) = self.remaining_steps.checked_sub(1) else { return Break(()) };
            self.remaining_steps = remaining_steps;
            if self.is_blocked(node)
                || non_neighbours.iter().any(|&anchor| self.network.distances.get_distance(anchor, node) == 1)
            {
                continue;
            }
            // By label, every candidate is in the list.
            let penalty = if lists.is_by_label() { Some(0) } else { lists.get_penalty(list, node) };
            if let Some(total_cost) = penalty.and_then(|penalty| self.get_cost_with(node, cost + penalty)) {
                self.assigned.push(node);
                self.extend_assignment(total_cost, visit)?;
                self.assigned.pop();
            }
        }
        Continue(())
    }
}
