//! The canonical pattern of an event, over interned labels.

use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::edge_types::{Direction, EdgeType, EdgeTypeId, EdgeTypes};
use crate::graph::LabelId;
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::pattern::simulation::{HalfEdge, MAX_SMALL_PATTERN_VERTICES, ROOT};

/// The maximum edge count of an event.
pub const MAX_EDGES: usize = 8;

/// The maximum number of steps in a sequence.
pub const MAX_STEPS: usize = 16;

const _: () = assert!(MAX_EDGES < MAX_SMALL_PATTERN_VERTICES);

/// The index of the focus vertex.
pub(super) const FOCUS: u8 = ROOT;

/// A connected pattern whose vertices are in breadth-first order from the focus. Isomorphic patterns are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EventPattern(SmallGraph<LabelId>);

/// The two directions of each edge, at consecutive indices.
pub(super) type HalfEdges = SmallVec<HalfEdge<EdgeTypeId>, 8>;

impl EventPattern {
    /// Canonicalises `graph`, whose first vertex is the focus.
    pub fn new(graph: SmallGraph<LabelId>) -> Self {
        Self::canonicalize_with_permutation(graph).0
    }

    /// Also returns the new index of each vertex of `graph`.
    fn canonicalize_with_permutation(mut graph: SmallGraph<LabelId>) -> (Self, Vec<usize>) {
        // A unique label prevents canonicalisation from swapping the focus with another vertex.
        let focus_label = std::mem::replace(&mut graph.vertices[0], LabelId(u32::MAX));
        let (mut graph, mut permutation) = graph.to_canonical_with_permutation();
        graph.vertices[permutation[0]] = focus_label;
        let bfs_permutation = graph.get_bfs_permutation(permutation[0]);
        permutation.iter_mut().for_each(|index| *index = bfs_permutation[*index]);
        (Self(graph.permute_vertices(&bfs_permutation)), permutation)
    }

    /// Returns the pattern that has only the focus vertex.
    pub fn from_focus(label: LabelId) -> Self {
        Self(SmallGraph { vertices: vec![label], edges: Vec::new() })
    }

    pub fn graph(&self) -> &SmallGraph<LabelId> {
        &self.0
    }

    pub fn vertex_count(&self) -> usize {
        self.0.vertices.len()
    }

    pub fn edge_count(&self) -> usize {
        self.0.edges.len()
    }

    pub fn is_tree(&self) -> bool {
        self.edge_count() < self.vertex_count()
    }

    pub fn with_leaf(&self, from: u8, edge_type: EdgeType) -> Self {
        let mut graph = self.0.clone();
        graph.vertices.push(edge_type.to);
        graph.edges.push(build_edge(from, edge_type, self.vertex_count() as u8));
        Self::new(graph)
    }

    /// Returns `None` if the pattern already contains the edge.
    pub fn with_edge(&self, from: u8, edge_type: EdgeType, to: u8) -> Option<Self> {
        let edge = build_edge(from, edge_type, to);
        (!self.0.edges.contains(&edge)).then(|| {
            let mut graph = self.0.clone();
            graph.edges.push(edge);
            Self::new(graph)
        })
    }

    /// Returns `None` if `edge_types` lacks the type of one of the edges.
    pub fn to_half_edges(&self, edge_types: &EdgeTypes) -> Option<HalfEdges> {
        let mut half_edges = HalfEdges::new();
        for edge in &self.0.edges {
            let edge_type =
                edge_types.find_id(self.0.vertices[edge.source], edge.label, self.0.vertices[edge.target])?;
            let (from, to) = (edge.source as u8, edge.target as u8);
            half_edges.push(HalfEdge { from, edge_type, to });
            half_edges.push(HalfEdge { from: to, edge_type: edge_types.get_reverse(edge_type), to: from });
        }
        Some(half_edges)
    }

    /// Splits a tree at the focus. Each branch includes the focus, and comes with the index in `self` of each of its
    /// vertices. The branches of a cyclic pattern are not independent, so it is returned unsplit.
    pub fn split_branches(&self) -> Vec<(Self, Vec<u8>)> {
        if !self.is_tree() {
            return vec![(self.clone(), (0..self.vertex_count() as u8).collect())];
        }
        let mut branch_roots = self.get_parents();
        for vertex in 1..self.vertex_count() {
            let parent = branch_roots[vertex];
            branch_roots[vertex] = if parent == FOCUS { vertex as u8 } else { branch_roots[usize::from(parent)] };
        }
        branch_roots[0] = FOCUS;
        let extract_branch = |&branch_root: &u8| {
            let members = branch_roots.iter().positions(|&root| root == branch_root || root == FOCUS).collect_vec();
            let get_index = |vertex| members.binary_search(&vertex).expect("a branch contains both endpoints");
            let edges = self.0.edges.iter().filter(|edge| branch_roots[edge.source.max(edge.target)] == branch_root);
            let (branch, permutation) = Self::canonicalize_with_permutation(SmallGraph {
                vertices: members.iter().map(|&vertex| self.0.vertices[vertex]).collect(),
                edges: edges.map(|edge| edge.map_endpoints(get_index)).collect(),
            });
            (branch, permutation.into_iter().zip(&members).sorted().map(|(_, &vertex)| vertex as u8).collect())
        };
        branch_roots[1..].iter().unique().map(extract_branch).collect()
    }

    /// Returns the pattern that has only one edge of the focus, and so matches wherever `self` does.
    pub fn extract_first_edge(&self) -> Self {
        let edge = self.0.edges.iter().find(|edge| edge.source.max(edge.target) == 1).expect("the pattern has an edge");
        Self::new(SmallGraph { vertices: self.0.vertices[..2].to_vec(), edges: vec![*edge] })
    }

    /// Returns the parent of each vertex in the breadth-first tree. The entry of the focus is unspecified.
    pub fn get_parents(&self) -> Vec<u8> {
        let find_min_neighbour = |vertex| self.0.edges.iter().filter_map(|edge| edge.get_opposite(vertex)).min();
        (0..self.vertex_count()).map(|vertex| find_min_neighbour(vertex).map_or(FOCUS, |index| index as u8)).collect()
    }
}

fn build_edge(from: u8, edge_type: EdgeType, to: u8) -> PatternEdge<LabelId> {
    let (source, target) = if edge_type.direction == Direction::In { (to, from) } else { (from, to) };
    let directed = edge_type.direction != Direction::Undirected;
    // `map_endpoints` normalises the endpoint order of an undirected edge.
    PatternEdge { source: source.into(), target: target.into(), directed, label: edge_type.label }
        .map_endpoints(|endpoint| endpoint)
}

/// Returns a Bloom filter of the short walks from the focus. The signature of a pattern contains the signature of
/// every pattern that it refines, which rejects most pairs without a simulation.
pub(super) fn compute_walk_signature(half_edges: &[HalfEdge<EdgeTypeId>]) -> u128 {
    const WALK_LENGTH: u32 = 4;
    let mut signatures = [1u128; MAX_EDGES + 1];
    for length in 0..WALK_LENGTH {
        // Every walk can be extended by backtracking, so the longest walks subsume the shorter ones.
        let previous = std::mem::take(&mut signatures);
        for half_edge in half_edges {
            let rotation = FxBuildHasher.hash_one((half_edge.edge_type, length)) as u32;
            signatures[usize::from(half_edge.from)] |= previous[usize::from(half_edge.to)].rotate_left(rotation);
        }
    }
    signatures[usize::from(FOCUS)]
}
