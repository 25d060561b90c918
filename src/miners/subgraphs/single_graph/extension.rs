//! Growing a pattern by one edge, so that each pattern has exactly one parent (McKay 1998).
//!
//! An edge is *removable* if the pattern stays connected without it, and without a leaf that it leads to. The parent of
//! a pattern lacks the removable edge that is greatest by an invariant, with ties broken by the canonical form.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::miners::subgraphs::shape::{PerVertex, count_degrees, mix_hashes};
use crate::pattern::graph::{EdgeTypeId, HostGraph, PatternEdge, SmallGraph};

/// A further edge of a pattern. Its type is relative to `vertex`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Extension {
    pub vertex: u8,
    /// The vertex count of the pattern if the edge leads to a new vertex.
    pub neighbour: u8,
    pub edge_type: EdgeTypeId,
}

impl Extension {
    pub(super) fn to_edge(self, host: &HostGraph) -> PatternEdge {
        host.edge_types()[self.edge_type.index()].to_edge(self.vertex.into(), self.neighbour.into()).to_normalized()
    }

    /// Returns the extended pattern in canonical form, if `parent`, which is canonical, is its parent.
    pub(super) fn apply(self, parent: &SmallGraph, host: &HostGraph) -> Option<SmallGraph> {
        let edges = parent.edges.iter().copied().chain([self.to_edge(host)]).collect();
        let new_label = host.edge_types()[self.edge_type.index()].neighbour_label;
        let new_vertex = (usize::from(self.neighbour) == parent.vertices.len()).then_some(new_label);
        let child = SmallGraph { vertices: parent.vertices.iter().copied().chain(new_vertex).collect(), edges };

        let (new_edge, greatest_edges) = (parent.edges.len(), list_greatest_edges(&child));
        if !greatest_edges.contains(&new_edge) {
            return None;
        }
        let (form, permutation) = child.to_canonical_with_permutation();
        let get_image = |&edge: &usize| child.edges[edge].map_endpoints(|vertex| permutation[vertex]);
        let last_edge = greatest_edges.into_iter().max_by_key(get_image)?;
        (last_edge == new_edge || remove_edge(&child, last_edge).0.to_canonical() == *parent).then_some(form)
    }
}

/// Returns the indices of the removable edges with the greatest invariant. Edges to leaves exceed all others.
fn list_greatest_edges(pattern: &SmallGraph) -> SmallVec<usize, 8> {
    let degrees = count_degrees(pattern);
    let mut colours: PerVertex<u64> = pattern
        .vertices
        .iter()
        .zip(&degrees)
        .map(|(&label, &degree)| mix_hashes(label.into(), degree.into()))
        .collect();
    let get_edge_keys = |edge: &PatternEdge, colours: &[u64]| {
        let key = 2 * u64::from(edge.label);
        [mix_hashes(colours[edge.source], key + u64::from(edge.directed)), mix_hashes(colours[edge.target], key)]
    };
    for _ in 0..2 {
        let previous_colours = colours.clone();
        for edge in &pattern.edges {
            let [source_key, target_key] = get_edge_keys(edge, &previous_colours);
            colours[edge.source] = colours[edge.source].wrapping_add(target_key);
            colours[edge.target] = colours[edge.target].wrapping_add(source_key);
        }
    }
    let has_leaf = degrees.contains(&1);
    let is_eligible = |&index: &usize| match pattern.edges[index] {
        edge if has_leaf => degrees[edge.source] == 1 || degrees[edge.target] == 1,
        _ => is_on_cycle(pattern, index),
    };
    let get_invariant = |&index: &usize| {
        let [source_key, target_key] = get_edge_keys(&pattern.edges[index], &colours);
        source_key.wrapping_add(target_key)
    };
    let eligible_edges: SmallVec<_, 16> =
        (0..pattern.edges.len()).filter(is_eligible).map(|index| (get_invariant(&index), index)).collect();
    let max_invariant = eligible_edges.iter().map(|entry| entry.0).max();
    eligible_edges.iter().filter(|entry| Some(entry.0) == max_invariant).map(|entry| entry.1).collect()
}

fn is_on_cycle(pattern: &SmallGraph, index: usize) -> bool {
    let mut reached = 1u64 << pattern.edges[index].source;
    loop {
        let other_edges = pattern.edges.iter().enumerate().filter(|(other, _)| *other != index);
        let masks = other_edges.map(|(_, edge)| 1 << edge.source | 1 << edge.target);
        let expanded = masks.fold(reached, |reached, mask| if reached & mask == 0 { reached } else { reached | mask });
        if expanded == std::mem::replace(&mut reached, expanded) {
            return reached >> pattern.edges[index].target & 1 == 1;
        }
    }
}

/// Returns `pattern` without a removable edge, and the original index of each remaining vertex.
fn remove_edge(pattern: &SmallGraph, index: usize) -> (SmallGraph, Vec<usize>) {
    let mut edges = pattern.edges.clone();
    edges.remove(index);
    let retained = edges.iter().flat_map(|edge| [edge.source, edge.target]).sorted_unstable().dedup().collect_vec();
    edges
        .iter_mut()
        .for_each(|edge| *edge = edge.map_endpoints(|vertex| retained.partition_point(|&other| other < vertex)));
    (SmallGraph { vertices: retained.iter().map(|&vertex| pattern.vertices[vertex]).collect(), edges }, retained)
}

/// Iterates over the connected subpatterns with one edge fewer, in canonical form. Each comes with the pairs of one of
/// its vertices and the corresponding vertex of `pattern`, which must have at least two edges.
pub(super) fn iter_subpatterns(pattern: &SmallGraph) -> impl Iterator<Item = (SmallGraph, Vec<(usize, usize)>)> {
    let degrees = count_degrees(pattern);
    let is_removable = move |&index: &usize| {
        let edge = pattern.edges[index];
        degrees[edge.source] == 1 || degrees[edge.target] == 1 || is_on_cycle(pattern, index)
    };
    (0..pattern.edges.len()).filter(is_removable).map(|index| {
        let (subpattern, retained) = remove_edge(pattern, index);
        let (form, permutation) = subpattern.to_canonical_with_permutation();
        (form, permutation.into_iter().zip(retained).collect())
    })
}
