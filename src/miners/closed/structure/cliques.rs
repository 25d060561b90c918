//! Clique membership, enumeration of k-cliques, and covering the k-cliques with large cliques.

use std::ops::ControlFlow;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::subgraph::Subgraph;
use crate::Result;
use crate::graph::Adjacency;
use crate::miners::closed::sets::{for_each_common, intersect};
use crate::search::WorkBudget;

/// The colouring bound costs more than it saves if the clique lacks fewer nodes than this.
const MIN_MISSING_FOR_COLOURING: usize = 4;

/// Marks the nodes that are in a clique of `size` nodes.
pub(super) fn mark_clique_members(subgraph: &Subgraph, size: usize, budget: &mut WorkBudget) -> Result<Vec<bool>> {
    let mut passes = vec![false; subgraph.node_count()];
    for node in subgraph.nodes() {
        if !passes[node as usize] {
            // A smaller node that is not marked is in no clique.
            let neighbours = subgraph.neighbours(node).iter().copied();
            let candidates = neighbours.filter(|&other| other > node || passes[other as usize]).collect();
            extend_clique(subgraph, node, candidates, size, budget, |clique| {
                clique.iter().for_each(|&member| passes[member as usize] = true);
                ControlFlow::Break(())
            })?;
        }
    }
    Ok(passes)
}

/// Calls `callback` with each clique of `size` nodes, sorted.
pub(super) fn for_each_clique(
    subgraph: &Subgraph,
    size: usize,
    budget: &mut WorkBudget,
    mut callback: impl FnMut(&[u32]),
) -> Result<()> {
    subgraph.nodes().try_for_each(|node| {
        let successors = subgraph.forward_slot_range(node).map(|slot| subgraph.target(slot)).collect();
        extend_clique(subgraph, node, successors, size, budget, |clique| {
            callback(clique);
            ControlFlow::Continue(())
        })
    })
}

/// Returns sorted cliques such that every clique of `size` nodes is a subset of one, or `None` if more than `max_count`
/// are needed.
///
/// These are the maximal cliques among each node's neighbours of higher degree, by the Bron-Kerbosch algorithm.
pub(super) fn find_covering_cliques(
    subgraph: &Subgraph,
    size: usize,
    max_count: usize,
    budget: &mut WorkBudget,
) -> Result<Option<Adjacency<u32>>> {
    let rank = |node: u32| (subgraph.slot_range(node).len(), node);
    let mut cliques = Adjacency::default();
    for first in subgraph.nodes().sorted_unstable_by_key(|&node| std::cmp::Reverse(rank(node))) {
        let successors =
            subgraph.neighbours(first).iter().copied().filter(|&other| rank(other) > rank(first)).collect_vec();
        if successors.len() + 1 < size {
            continue;
        }
        let (neighbours, empty_set) =
            (subgraph.build_adjacency_matrix(&successors, budget)?, FixedBitSet::with_capacity(successors.len()));
        let mut full_set = empty_set.clone();
        full_set.insert_range(..);
        // A branch is (depth in the clique, node, candidate set, excluded set).
        let (mut clique, mut branches) = (Vec::new(), vec![(0, first, full_set, empty_set)]);
        while let Some((depth, node, mut candidates, mut excluded)) = branches.pop() {
            clique.truncate(depth);
            clique.push(node);
            budget.spend(64 + 8 * successors.len())?;
            if clique.len() + candidates.count_ones(..) < size {
                continue;
            }
            let Some(pivot) = candidates
                .ones()
                .chain(excluded.ones())
                .max_by_key(|&pivot| neighbours[pivot].intersection_count(&candidates))
            else {
                cliques.push(clique.iter().copied().sorted_unstable());
                if cliques.row_count() > max_count {
                    return Ok(None);
                }
                continue;
            };
            for next in candidates.difference(&neighbours[pivot]).collect_vec() {
                let restrict_to_neighbours = |set: &FixedBitSet| {
                    let mut set = set.clone();
                    set.intersect_with(&neighbours[next]);
                    set
                };
                branches.push((
                    depth + 1,
                    successors[next],
                    restrict_to_neighbours(&candidates),
                    restrict_to_neighbours(&excluded),
                ));
                candidates.remove(next);
                excluded.insert(next);
            }
        }
    }
    Ok(Some(cliques))
}

/// Enumerates the cliques of `size` nodes that consist of `first` and a subset of `candidates`, its neighbours.
fn extend_clique(
    subgraph: &Subgraph,
    first: u32,
    candidates: Vec<u32>,
    size: usize,
    budget: &mut WorkBudget,
    mut callback: impl FnMut(&[u32]) -> ControlFlow<()>,
) -> Result<()> {
    // For each clique member, the candidates for the next member and a cursor into them.
    let (mut clique, mut stack) = (vec![first], vec![(candidates, 0)]);
    while let Some((candidates, cursor)) = stack.last_mut() {
        let (missing_count, remaining) = (size - clique.len(), &candidates[*cursor..]);
        budget.spend(16 + 2 * remaining.len())?;
        if missing_count == 0 && callback(&clique).is_break() {
            break;
        }
        if missing_count == 0
            || remaining.len() < missing_count
            || (*cursor == 0
                && missing_count >= MIN_MISSING_FOR_COLOURING
                && !requires_colours(subgraph, remaining, missing_count, budget)?)
        {
            clique.pop();
            stack.pop();
            continue;
        }
        let next = remaining[0];
        let next_candidates =
            if missing_count > 1 { intersect(&remaining[1..], subgraph.neighbours(next)) } else { Vec::new() };
        *cursor += 1;
        clique.push(next);
        stack.push((next_candidates, 0));
    }
    Ok(())
}

/// Whether a greedy colouring of `nodes` requires `colour_count` colours. If not, `nodes` has no clique of that size.
fn requires_colours(subgraph: &Subgraph, nodes: &[u32], colour_count: usize, budget: &mut WorkBudget) -> Result<bool> {
    let mut colour_of = Vec::with_capacity(nodes.len());
    // For each colour, the last index that has a neighbour of that colour.
    let mut last_conflict = vec![usize::MAX; colour_count - 1];
    for (index, &node) in nodes.iter().enumerate() {
        budget.spend(2 * index.min(subgraph.slot_range(node).len()))?;
        for_each_common(&nodes[..index], subgraph.neighbours(node), |earlier, _| {
            last_conflict[colour_of[earlier]] = index
        });
        match last_conflict.iter().position(|&conflict| conflict != index) {
            Some(colour) => colour_of.push(colour),
            None => return Ok(true),
        }
    }
    Ok(false)
}
