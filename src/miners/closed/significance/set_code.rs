//! A probability distribution over node sets that favours well-connected ones, which is a code in the sense of MDL.
//!
//! The nodes are visited by descending degree. The *context* of a node is a function of how many of its earlier
//! neighbours are in the set, and each context predicts membership with its own sequential estimator. A context depends
//! only on earlier nodes, so the probabilities of all sets sum to at most 1, whatever the graph.

use std::cmp::Reverse;

use crate::graph::{Adjacency, NodeId};
use crate::miners::closed::network::Network;
use crate::statistics::ln_choose;

/// The contexts of the nodes that have an earlier neighbour in the set.
const LINKED_CONTEXT_COUNT: usize = 6;

const MEMBER_FLAG: u32 = 1 << 31;

pub(super) struct SetCode {
    later_neighbours: Adjacency<NodeId>,
    earlier_degrees: Vec<u32>,
}

#[derive(Default)]
pub(super) struct SetCodeBuffers {
    /// For each node, its number of earlier neighbours in the set, and `MEMBER_FLAG`. All are 0 between calls.
    link_counts: Vec<u32>,
    linked_nodes: Vec<NodeId>,
}

impl SetCode {
    pub(super) fn new(network: &Network) -> Self {
        let neighbours = &network.neighbours;
        let get_rank = |node: usize| (Reverse(neighbours.row_range(node).len()), node);
        let (mut later_neighbours, mut earlier_degrees) = (Adjacency::default(), Vec::new());
        for node in 0..network.node_count() {
            let rank = get_rank(node);
            later_neighbours.push(neighbours.row(node).iter().copied().filter(|other| get_rank(other.index()) > rank));
            earlier_degrees.push((neighbours.row(node).len() - later_neighbours.row(node).len()) as u32);
        }
        Self { later_neighbours, earlier_degrees }
    }

    /// Returns the logarithm of the probability of the non-empty set `members` among the subsets of a universe, which
    /// has the `universe_size` nodes that satisfy `is_in_universe`.
    pub(super) fn compute_ln_probability(
        &self,
        members: &[NodeId],
        universe_size: u64,
        is_in_universe: impl Fn(NodeId) -> bool,
        buffers: &mut SetCodeBuffers,
    ) -> f64 {
        let SetCodeBuffers { link_counts, linked_nodes } = buffers;
        if link_counts.is_empty() {
            *link_counts = vec![0; self.earlier_degrees.len()];
        }
        for member in members {
            for &neighbour in self.later_neighbours.row(member.index()) {
                if link_counts[neighbour.index()] == 0 {
                    linked_nodes.push(neighbour);
                }
                link_counts[neighbour.index()] += 1;
            }
        }
        members.iter().for_each(|member| link_counts[member.index()] |= MEMBER_FLAG);
        // For each context, its number of nodes and of members.
        let mut contexts = [(0u64, 0u64); LINKED_CONTEXT_COUNT];
        for node in linked_nodes.drain(..) {
            let entry = std::mem::take(&mut link_counts[node.index()]);
            if is_in_universe(node) {
                let context = &mut contexts[get_context(entry & !MEMBER_FLAG, self.earlier_degrees[node.index()])];
                *context = (context.0 + 1, context.1 + u64::from(entry >= MEMBER_FLAG));
            }
        }
        members.iter().for_each(|member| link_counts[member.index()] = 0);

        let (mut unlinked_count, mut seed_count, mut code_length) = (universe_size, members.len() as u64, 0.0);
        for (node_count, member_count) in contexts.into_iter().filter(|context| context.0 > 0) {
            code_length += ((node_count + 1) as f64).ln() + ln_choose(node_count, member_count);
            (unlinked_count, seed_count) = (unlinked_count - node_count, seed_count - member_count);
        }
        // The first member has no earlier neighbour in the set, so `seed_count` is at least 1. The unlinked
        // context uses the limit of a Beta(a, 1) mixture for a -> 0, given a non-empty set. Its normaliser is the
        // harmonic number of `universe_size`, which is at most 1 + ln(universe_size).
        let normaliser = 1.0 + (universe_size as f64).ln();
        -(code_length + (seed_count as f64 * normaliser).ln() + ln_choose(unlinked_count, seed_count))
    }
}

/// Distinguishes one link from several, and three ranges of the share of earlier neighbours that are members.
#[inline]
fn get_context(link_count: u32, earlier_degree: u32) -> usize {
    let (links, degree) = (u64::from(link_count), u64::from(earlier_degree));
    3 * usize::from(links > 1) + usize::from(4 * links > degree) + usize::from(3 * links > 2 * degree)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::graph::GraphBuilder;
    use crate::miners::closed::options::Options;

    /// This sum is the total weight of the Bonferroni correction, so the validity of the p-values rests on it.
    #[test]
    fn probabilities_of_all_subsets_sum_to_at_most_one() {
        for (seed, edge_probability, universe_size) in [(1, 0.15, 12), (2, 0.4, 12), (3, 0.9, 12), (4, 0.4, 8)] {
            let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
            (0..12).for_each(|node| _ = builder.add_node(&node.to_string()));
            for [source, target] in (0..12).array_combinations().filter(|_| rng.random_bool(edge_probability)) {
                builder.add_triple(&source.to_string(), "", &target.to_string());
            }
            let code = SetCode::new(&Network::from_graph(&builder.finish(), &Options::default()).unwrap());
            let mut buffers = SetCodeBuffers::default();
            let compute_probability = |members: Vec<NodeId>| {
                code.compute_ln_probability(&members, universe_size.into(), |node| node.0 < universe_size, &mut buffers)
                    .exp()
            };
            let total: f64 = (0..universe_size).map(NodeId).powerset().skip(1).map(compute_probability).sum();
            assert!((0.2..=1.0).contains(&total), "seed {seed}: {total}");
        }
    }
}
