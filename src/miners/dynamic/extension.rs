//! Restricts the one-edge extensions of a pattern, so that few patterns are generated twice.

use super::union_graphs::UnionGraphs;
use crate::pattern::graph::{EdgeType, EdgeTypeId, HostGraph, SmallGraph};

/// A new edge from the pattern vertex `from` to the vertex `to`. A `to` equal to the vertex count adds a vertex.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Extension {
    pub edge_type: EdgeTypeId,
    pub from: u32,
    pub to: u32,
}

/// Determines which extensions of a pattern must be generated.
///
/// An edge is *removable* if the remaining pattern is connected and has a change. Every pattern with two or more edges
/// has one, so it suffices to generate each pattern by adding its removable edge with the highest type id. This also
/// lets the scan skip most half-edges of a vertex.
pub(super) struct ExtensionFilter<'a> {
    pub graph: &'a SmallGraph,
    host: &'a HostGraph,
    pub symmetry_classes: Vec<usize>,
    /// Both half-edges of each pattern edge, as `(type, from, to)`.
    half_edges: Vec<(EdgeTypeId, usize, usize)>,
    /// The minimum edge type of a forward edge (to a new vertex), indexed by its start vertex.
    pub min_forward_types: Vec<EdgeTypeId>,
    /// The minimum edge type of a backward edge (between two existing vertices).
    min_backward_type: EdgeTypeId,
}

impl<'a> ExtensionFilter<'a> {
    pub fn new(union_graphs: &'a UnionGraphs, graph: &'a SmallGraph) -> Self {
        let host = &union_graphs.current;
        let count_changes = |tag: u32| usize::from(union_graphs.tags.get_tag(tag).is_change());
        let change_count: usize = graph.iter_labels().map(count_changes).sum();
        let is_leaf = |vertex: usize| graph.edges.iter().filter_map(|edge| edge.get_opposite(vertex)).nth(1).is_none();
        let mut filter = Self {
            graph,
            host,
            symmetry_classes: graph.get_symmetry_classes(),
            half_edges: Vec::with_capacity(2 * graph.edges.len()),
            min_forward_types: vec![EdgeTypeId(0); graph.vertices.len()],
            min_backward_type: EdgeTypeId(0),
        };
        for (index, edge) in graph.edges.iter().enumerate() {
            let edge_type = EdgeType::from_edge(edge, &graph.vertices);
            let [forward, backward] = [edge_type, edge_type.to_reversed()]
                .map(|edge_type| host.find_edge_type(edge_type).expect("the pattern occurs"));
            filter.half_edges.extend([(forward, edge.source, edge.target), (backward, edge.target, edge.source)]);
            let leaves = [edge.source, edge.target].map(|endpoint| is_leaf(endpoint).then_some(endpoint));
            let is_cycle_edge = leaves == [None; 2] && is_on_cycle(graph, index);
            for (from, min_type) in filter.min_forward_types.iter_mut().enumerate() {
                // The vertex `from` is not a leaf after the extension.
                let leaf = leaves.into_iter().flatten().find(|&leaf| leaf != from);
                let removed_change_count =
                    count_changes(edge.label) + leaf.map_or(0, |leaf| count_changes(graph.vertices[leaf]));
                if removed_change_count < change_count && (leaf.is_some() || is_cycle_edge) {
                    *min_type = forward.to_unoriented().max(*min_type);
                }
            }
        }
        filter.min_backward_type = filter.min_forward_types.iter().copied().max().unwrap_or_default();
        filter
    }

    /// Returns whether a backward edge of `edge_type` is generated. Of its two orientations, only the even id is.
    #[inline]
    pub fn allows_backward_edge(&self, edge_type: EdgeTypeId) -> bool {
        edge_type >= self.min_backward_type && edge_type == edge_type.to_unoriented()
    }

    #[inline]
    pub fn get_multiplicity(&self, edge_type: EdgeTypeId, from: usize, to: usize) -> usize {
        self.half_edges.iter().filter(|&&half_edge| half_edge == (edge_type, from, to)).count()
    }

    /// Returns the backward extension, normalised to the lowest vertices of the symmetry classes of `from` and `to`,
    /// because the matcher reports interchangeable vertices in one order only.
    pub fn create_backward_extension(&self, edge_type: EdgeTypeId, from: usize, to: usize) -> Extension {
        let (from, class) = (self.symmetry_classes[from], self.symmetry_classes[to]);
        let to = (class..self.symmetry_classes.len())
            .find(|&to| to != from && self.symmetry_classes[to] == class)
            .expect("a symmetry class with both endpoints has a second vertex");
        let resolved_type = self.host.edge_types()[edge_type.index()];
        let (from, to) =
            if resolved_type == resolved_type.to_reversed() { (from.min(to), from.max(to)) } else { (from, to) };
        Extension { edge_type, from: from as u32, to: to as u32 }
    }
}

/// Returns whether the edge with index `edge` is on a cycle. `graph` must be connected.
fn is_on_cycle(graph: &SmallGraph, edge: usize) -> bool {
    if graph.edges.len() < graph.vertices.len() {
        return false;
    }
    let mut visited = vec![graph.edges[edge].source];
    let mut queue_head = 0;
    while let Some(&vertex) = visited.get(queue_head) {
        for next in graph
            .edges
            .iter()
            .enumerate()
            .filter_map(|(index, other)| other.get_opposite(vertex).filter(|_| index != edge))
        {
            if !visited.contains(&next) {
                visited.push(next);
            }
        }
        queue_head += 1;
    }
    visited.contains(&graph.edges[edge].target)
}
