//! Cores: the part of an occurrence that is connected to the image of one position, the centre.
//!
//! A position whose edges are all missing matches almost any node of its list, which multiplies the occurrences. Cores
//! omit such positions. Every occurrence contains a core, so a maximum packing of cores bounds the support from above.

use std::ops::ControlFlow::{self, Break, Continue};

use super::cost::Cost;
use super::effort::Effort;
use super::matcher::get_matching_order;
use super::network::Network;
use super::template::{PerNode, Template};
use crate::graph::{Adjacency, NodeId};

pub(super) struct Cores {
    /// The nodes of each core, in the order of [`Self::get_positions`].
    pub nodes: Adjacency<NodeId>,
    /// For each core, a bit for each entry of `order` that it assigns.
    assigned_masks: Vec<u32>,
    order: PerNode<usize>,
}

impl Cores {
    /// Returns the cores around the position `centre`, or `None` if they exceed the limits of `effort`.
    pub fn enumerate(network: &Network, template: &Template, centre: usize, effort: Effort) -> Option<Self> {
        let order = get_matching_order(network, template, &[centre]);
        let plan = template.select_positions(&order);
        let cores = Self { nodes: Adjacency::default(), assigned_masks: Vec::new(), order };
        let (max_cores, remaining_steps) = (effort.get_max_occurrences(), effort.get_max_steps());
        let mut search = CoreSearch { network, plan, assigned: PerNode::new(), cores, max_cores, remaining_steps };
        let mut centres = network.lists.get_members(template.lists[centre]).iter();
        centres.try_for_each(|&node| search.assign_node(node, 0)).is_continue().then_some(search.cores)
    }

    /// Returns the template positions that `core` assigns.
    pub fn get_positions(&self, core: usize) -> PerNode<usize> {
        (0..self.order.len())
            .filter(|depth| self.assigned_masks[core] >> depth & 1 == 1)
            .map(|depth| self.order[depth])
            .collect()
    }
}

struct CoreSearch<'a> {
    network: &'a Network<'a>,
    /// The template, permuted into matching order.
    plan: Template,
    /// `None` for an omitted position.
    assigned: PerNode<Option<NodeId>>,
    cores: Cores,
    max_cores: usize,
    remaining_steps: u64,
}

impl CoreSearch<'_> {
    fn iter_assigned(&self) -> impl Iterator<Item = (usize, NodeId)> {
        self.assigned.iter().enumerate().filter_map(|(depth, &node)| Some((depth, node?)))
    }

    /// Iterates over the assigned nodes whose positions are adjacent to the position `later`.
    fn iter_anchors(&self, later: usize) -> impl Iterator<Item = NodeId> {
        self.iter_assigned().filter(move |&(depth, _)| self.plan.get_distance(depth, later) == 1).map(|(_, node)| node)
    }

    /// `cost` is a lower bound on the cost of every occurrence that extends the current assignment.
    fn assign_node(&mut self, node: NodeId, cost: Cost) -> ControlFlow<()> {
        let (network, depth) = (self.network, self.assigned.len());
        let Some(remaining_steps) = self.remaining_steps.checked_sub(1) else { return Break(()) };
        self.remaining_steps = remaining_steps;
        let Some(penalty) = network.lists.get_penalty(self.plan.lists[depth], node) else { return Continue(()) };
        let get_difference = |(earlier, earlier_node)| {
            network.distances.get_distance(earlier_node, node).abs_diff(self.plan.get_distance(earlier, depth))
        };
        let cost = cost
            + penalty
            + self.iter_assigned().map(get_difference).map(Cost::from).sum::<Cost>() * network.scale.unit;
        if cost > network.tolerance || self.assigned.contains(&Some(node)) {
            return Continue(());
        }
        self.extend_assignment(Some(node), cost)
    }

    fn extend_assignment(&mut self, assignment: Option<NodeId>, cost: Cost) -> ControlFlow<()> {
        self.assigned.push(assignment);
        let (network, depth) = (self.network, self.assigned.len());
        let get_cost_without_edges = |edge_count: usize| {
            Some(cost + edge_count as Cost * network.scale.unit).filter(|&sum| sum <= network.tolerance)
        };
        // If all remaining positions can be omitted, every larger core contains this one.
        if get_cost_without_edges((depth..self.plan.len()).flat_map(|later| self.iter_anchors(later)).count()).is_some()
        {
            self.cores.assigned_masks.push(self.iter_assigned().map(|(depth, _)| 1 << depth).sum());
            self.cores.nodes.push(self.assigned.iter().flatten().copied());
            if self.cores.assigned_masks.len() > self.max_cores {
                return Break(());
            }
        } else {
            let anchors: PerNode<NodeId> = self.iter_anchors(depth).collect();
            for (missing_count, &anchor) in
                anchors.iter().enumerate().take_while(|&(count, _)| get_cost_without_edges(count).is_some())
            {
                for &node in network.lists.get_adjacent_candidates(self.plan.lists[depth], anchor, &network.distances) {
                    if anchors[..missing_count]
                        .iter()
                        .all(|&earlier_node| network.distances.get_distance(earlier_node, node) != 1)
                    {
                        self.assign_node(node, cost)?;
                    }
                }
            }
            if let Some(cost) = get_cost_without_edges(anchors.len()) {
                self.extend_assignment(None, cost)?;
            }
        }
        self.assigned.pop();
        Continue(())
    }
}
