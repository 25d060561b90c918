//! Degree constraints. Each function returns a flag for every node of the subgraph: whether it satisfies the
//! constraint.

use super::subgraph::Subgraph;
use crate::miners::closed::network::Network;

pub(super) fn mark_core(subgraph: &Subgraph, degree: u32) -> Vec<bool> {
    mark_weighted_core(subgraph, degree.into(), |_| 1)
}

/// Marks the largest node set in which the edge weights of each node sum to at least `min_weight`.
pub(super) fn mark_weighted_core(subgraph: &Subgraph, min_weight: u64, weight: impl Fn(usize) -> u64) -> Vec<bool> {
    let mut sums: Vec<u64> = subgraph.nodes().map(|node| subgraph.slot_range(node).map(&weight).sum()).collect();
    let mut removal_stack: Vec<u32> = subgraph.nodes().filter(|&node| sums[node as usize] < min_weight).collect();
    while let Some(node) = removal_stack.pop() {
        for slot in subgraph.slot_range(node) {
            let sum = &mut sums[subgraph.target(slot) as usize];
            let was_passing = *sum >= min_weight;
            *sum -= weight(slot);
            if was_passing && *sum < min_weight {
                removal_stack.push(subgraph.target(slot));
            }
        }
    }
    sums.into_iter().map(|sum| sum >= min_weight).collect()
}

/// Marks the nodes with at least `degree` neighbours, and their neighbours.
pub(super) fn mark_stars(subgraph: &Subgraph, degree: u32) -> Vec<bool> {
    let is_hub = |node: u32| subgraph.slot_range(node).len() >= degree as usize;
    subgraph.nodes().map(|node| is_hub(node) || subgraph.neighbours(node).iter().copied().any(is_hub)).collect()
}

/// Marks the hubs and authorities. Role 0 (hub) requires `min_degrees[0]` arcs to authorities. Role 1 (authority)
/// requires `min_degrees[1]` arcs from hubs.
pub(super) fn mark_hubs_and_authorities(subgraph: &Subgraph, network: &Network, min_degrees: [u32; 2]) -> Vec<bool> {
    let iter_partners = |node: u32, role: usize| {
        let arcs = subgraph.slot_range(node).filter(move |&slot| network.arcs[subgraph.entry(slot)][role]);
        arcs.map(|slot| subgraph.target(slot))
    };
    let mut counts: Vec<_> =
        subgraph.nodes().map(|node| [0, 1].map(|role| iter_partners(node, role).count() as u32)).collect();
    let roles = subgraph.nodes().flat_map(|node| [(node, 0), (node, 1)]);
    let mut removal_stack: Vec<_> =
        roles.filter(|&(node, role)| counts[node as usize][role] < min_degrees[role]).collect();
    while let Some((node, role)) = removal_stack.pop() {
        let opposite = 1 - role;
        for partner in iter_partners(node, role) {
            let count = &mut counts[partner as usize][opposite];
            if *count == min_degrees[opposite] {
                removal_stack.push((partner, opposite));
            }
            *count -= 1;
        }
    }
    counts
        .into_iter()
        .map(|[out_degree, in_degree]| out_degree >= min_degrees[0] || in_degree >= min_degrees[1])
        .collect()
}
