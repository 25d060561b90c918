//! Triangle constraints.

use rustc_hash::FxHashSet;

use super::subgraph::Subgraph;
use crate::Result;
use crate::miners::closed::network::Network;
use crate::miners::closed::sets::for_each_common;
use crate::search::WorkBudget;

/// Marks the endpoints of the largest edge set in which each edge is in at least `min_triangles` triangles.
pub(super) fn mark_truss(subgraph: &Subgraph, min_triangles: u32, budget: &mut WorkBudget) -> Result<Vec<bool>> {
    // An edge is identified by its forward slot.
    let mut triangle_counts = vec![0; subgraph.slot_count()];
    subgraph.for_each_triangle(budget, |_, edges| edges.into_iter().for_each(|edge| triangle_counts[edge] += 1))?;
    let mut edge_of: Vec<usize> = (0..subgraph.slot_count()).collect();
    let mut next_backward: Vec<usize> = subgraph.nodes().map(|node| subgraph.slot_range(node).start).collect();
    let mut source = vec![0; subgraph.slot_count()];
    let mut removal_stack = Vec::new();
    for node in subgraph.nodes() {
        for edge in subgraph.forward_slot_range(node) {
            let backward = &mut next_backward[subgraph.target(edge) as usize];
            (edge_of[*backward], source[edge]) = (edge, node);
            *backward += 1;
            removal_stack.extend((triangle_counts[edge] < min_triangles).then_some(edge));
        }
    }

    let mut is_deleted = vec![false; subgraph.slot_count()];
    while let Some(edge) = removal_stack.pop() {
        is_deleted[edge] = true;
        if triangle_counts[edge] == 0 {
            continue;
        }
        let (source_slots, target_slots) =
            (subgraph.slot_range(source[edge]), subgraph.slot_range(subgraph.target(edge)));
        budget.spend(4 * source_slots.len().min(target_slots.len()))?;
        subgraph.for_each_common_neighbour(source_slots, target_slots, |source_slot, target_slot| {
            let sides = [edge_of[source_slot], edge_of[target_slot]];
            if sides.iter().all(|&side| !is_deleted[side]) {
                for side in sides {
                    removal_stack.extend((triangle_counts[side] == min_triangles).then_some(side));
                    triangle_counts[side] -= 1;
                }
            }
        });
    }
    Ok(subgraph.nodes().map(|node| subgraph.slot_range(node).any(|slot| !is_deleted[edge_of[slot]])).collect())
}

/// Marks the nodes that are in a triangle in at least `min_layers` layers.
pub(super) fn mark_layered_triangles(
    subgraph: &Subgraph,
    network: &Network,
    min_layers: u32,
    budget: &mut WorkBudget,
) -> Result<Vec<bool>> {
    let mut counts = vec![0; subgraph.node_count()];
    let mut seen = FxHashSet::default();
    subgraph.for_each_triangle(budget, |vertices, edges| {
        if vertices.iter().all(|&vertex| counts[vertex as usize] >= min_layers) {
            return;
        }
        let [first, second, third] = edges.map(|edge| network.layers.row(subgraph.entry(edge)));
        for_each_common(first, second, |index, _| {
            let layer = first[index];
            if third.binary_search(&layer).is_ok() {
                vertices
                    .into_iter()
                    .for_each(|vertex| counts[vertex as usize] += u32::from(seen.insert((vertex, layer))));
            }
        });
    })?;
    Ok(counts.into_iter().map(|count| count >= min_layers).collect())
}
