//! Enumerates each connected set of nodes exactly once.
//!
//! The nodes of a set are ordered by a breadth-first search that starts at the smallest node and visits neighbours in
//! ascending order. That order is unique and each prefix of it is connected, so each set has exactly one parent. This is
//! the marking of gApprox: a neighbour that the order has skipped is excluded from all descendants.

use std::ops::Range;

use rand::SeedableRng;
use rand::seq::IndexedRandom;
use rand_chacha::ChaCha8Rng;

use super::distances::DistanceIndex;
use super::network::Network;
use crate::graph::{Adjacency, NodeId};

/// Parents are added to a task until the sum of their degrees reaches this value.
const NEIGHBOURS_PER_TASK: usize = 8192;

/// Enumerates connected sets along a subset of the edges. Every edge of a frequent set is frequent, so the subset
/// can exclude the others.
pub(super) struct SetEnumerator<'a> {
    distances: &'a DistanceIndex,
    edges: Adjacency<NodeId>,
}

impl<'a> SetEnumerator<'a> {
    /// Uses the edges whose endpoints are both frequent.
    pub fn new(network: &'a Network, min_support: usize) -> Self {
        let edges = network.graph.edges().iter().map(|edge| [edge.source, edge.target]);
        let is_frequent = |&node: &NodeId| network.lists.get_list_len(node) >= min_support;
        Self::from_edges(
            network,
            edges.filter(|endpoints| endpoints[0] != endpoints[1] && endpoints.iter().all(is_frequent)),
        )
    }

    pub fn from_edges(network: &'a Network, edges: impl Iterator<Item = [NodeId; 2]> + Clone) -> Self {
        let half_edges = edges.flat_map(|[left, right]| [(left.index(), right), (right.index(), left)]);
        Self {
            distances: &network.distances,
            edges: Adjacency::from_pairs_deduplicated(network.graph.node_count(), half_edges),
        }
    }

    pub fn edges(&self) -> &Adjacency<NodeId> {
        &self.edges
    }

    /// Iterates once over each neighbour of `members` that is not adjacent to a member before `start_index`.
    pub fn iter_neighbours(&self, members: &[NodeId], start_index: usize) -> impl Iterator<Item = NodeId> {
        (start_index..members.len()).flat_map(move |index| {
            let is_new = move |&node: &NodeId| {
                members[..index].iter().all(|&earlier| self.distances.get_distance(earlier, node) > 1)
                    && !members.contains(&node)
            };
            self.edges.row(members[index].index()).iter().copied().filter(is_new)
        })
    }

    /// Iterates over the nodes that extend `members` to a child: those after the last member in breadth-first order.
    pub fn iter_extensions(&self, members: &[NodeId]) -> impl Iterator<Item = NodeId> {
        let (first, last) = (members[0], members[members.len() - 1]);
        let are_adjacent = |left, right| self.distances.get_distance(left, right) == 1;
        let anchor = members.iter().position(|&member| are_adjacent(member, last)).unwrap_or(0);
        self.iter_neighbours(members, anchor)
            .filter(move |&node| node > first && (node > last || !are_adjacent(members[anchor], node)))
    }

    /// Samples the sets of 2 to `max_nodes` nodes with Knuth's estimator: random walks from a root, weighted by the
    /// product of the branching factors. `visit` receives each set and the number of sets that it represents, and
    /// returns whether the walk continues.
    pub fn sample_sets<E>(
        &self,
        max_nodes: usize,
        walk_count: usize,
        mut visit: impl FnMut(&[NodeId], f64) -> Result<bool, E>,
    ) -> Result<(), E> {
        let (endpoints, mut rng) = (self.edges.entries(), ChaCha8Rng::seed_from_u64(0));
        for _ in 0..walk_count {
            // Most sets contain a node of high degree, so the root is sampled in proportion to its degree.
            let Some(&root) = endpoints.choose(&mut rng) else { break };
            let mut weight = endpoints.len() as f64 / (self.edges.row(root.index()).len() * walk_count) as f64;
            let mut members = vec![root];
            for _ in 2..=max_nodes {
                let extensions: Vec<_> = self.iter_extensions(&members).collect();
                let Some(&node) = extensions.choose(&mut rng) else { break };
                weight *= extensions.len() as f64;
                members.push(node);
                if !visit(&members, weight)? {
                    break;
                }
            }
        }
        Ok(())
    }

    /// Splits `parents`, the concatenated sets of `width` nodes, into ranges of about equal work.
    pub fn split_into_tasks(&self, parents: &[NodeId], width: usize) -> Vec<Range<usize>> {
        let (mut tasks, mut start, mut degree_sum) = (Vec::new(), 0, 0);
        for (parent, end) in parents.chunks(width).zip((width..).step_by(width)) {
            degree_sum += parent.iter().map(|&node| self.edges.row(node.index()).len()).sum::<usize>();
            if degree_sum >= NEIGHBOURS_PER_TASK || end == parents.len() {
                tasks.push(start..end);
                (start, degree_sum) = (end, 0);
            }
        }
        tasks
    }
}
