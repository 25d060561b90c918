//! The nodes and edges of a [`Graph`] that the matches of a pattern cover.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::fixpoint::{DataGraph, Simulation, SnapshotMask};
use super::pattern::{Constraints, HalfEdge, ROOT};
use crate::Result;
use crate::graph::{Edge, Graph, NodeId};
use crate::search::TaskContext;

/// The mask of the only snapshot of a static graph.
const SINGLE_SNAPSHOT: SnapshotMask = 1;

/// A connected pattern without self-loops, of at most 256 vertices. Every vertex except the first has an edge to a
/// vertex with a lower index.
#[derive(Clone, Debug)]
pub struct SubgraphPattern<'a> {
    pub vertices: Vec<VertexFilter<'a>>,
    pub edges: Vec<EdgeFilter<'a>>,
}

/// A pattern vertex. A field that is `None` matches any node.
#[derive(Clone, Debug)]
pub struct VertexFilter<'a> {
    /// The tag that matching nodes get in [`MatchedElements::node_roles`].
    pub role: String,
    pub name: Option<&'a str>,
    pub label: Option<&'a str>,
}

/// A pattern edge. It matches in both directions if it is undirected or the graph's edge is.
#[derive(Clone, Copy, Debug)]
pub struct EdgeFilter<'a> {
    pub source: usize,
    pub target: usize,
    pub directed: bool,
    /// `None` matches any label.
    pub label: Option<&'a str>,
}

/// The union of the matches that a [`SubgraphCollector`] was given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MatchedElements {
    /// Each matched node, with the roles of the vertices that it matches.
    pub node_roles: BTreeMap<NodeId, BTreeSet<String>>,
    /// Each matched edge once, in the order of [`Graph::edges`].
    pub edges: Vec<Edge>,
}

/// Accumulates the nodes and edges that the matches of one or more patterns cover.
pub struct SubgraphCollector<'a> {
    graph: &'a Graph,
    task: &'a TaskContext,
    node_roles: BTreeMap<NodeId, BTreeSet<String>>,
    edge_indices: BTreeSet<usize>,
}

impl<'a> SubgraphCollector<'a> {
    pub fn new(graph: &'a Graph, task: &'a TaskContext) -> Self {
        Self { graph, task, node_roles: BTreeMap::new(), edge_indices: BTreeSet::new() }
    }

    /// Adds all matches of `pattern`.
    pub fn add_matches(&mut self, pattern: &SubgraphPattern) -> Result<()> {
        self.add_filtered_matches(pattern, 0..self.graph.edges().len(), |_| true)
    }

    /// Adds the matches of `pattern` that use only the edges at `edge_indices` in [`Graph::edges`], and whose first
    /// vertex is a node that `is_root` accepts.
    pub fn add_filtered_matches(
        &mut self,
        pattern: &SubgraphPattern,
        edge_indices: impl Iterator<Item = usize> + Clone,
        is_root: impl Fn(NodeId) -> bool,
    ) -> Result<()> {
        self.add_allowed_matches(pattern, edge_indices, |vertex, node| vertex != ROOT || is_root(node))
    }

    /// As [`Self::add_filtered_matches`], for the matches in which `is_allowed` accepts the node of every vertex.
    pub fn add_allowed_matches(
        &mut self,
        pattern: &SubgraphPattern,
        edge_indices: impl Iterator<Item = usize> + Clone,
        is_allowed: impl Fn(u8, NodeId) -> bool,
    ) -> Result<()> {
        let index = CandidateIndex::build(self.graph, pattern, edge_indices, self.task)?;
        let roots = match index.half_edges.iter().find(|half_edge| half_edge.from == ROOT) {
            Some(half_edge) => index.candidates[half_edge.edge_type].iter().map(|edge| edge.from).dedup().collect(),
            None => self.graph.nodes().filter(|&node| pattern.vertices[0].matches_node(self.graph, node)).collect_vec(),
        };
        let view = FilteredIndex { index: &index, is_allowed: &is_allowed };
        self.collect_matches(pattern, &view, roots.into_iter().filter(|&node| is_allowed(ROOT, node)))
    }

    /// Adds the matches of `path` whose first and last vertex are one of `endpoints`, which must be sorted.
    pub fn add_path_matches(&mut self, path: &SubgraphPattern, endpoints: &[(NodeId, NodeId)]) -> Result<()> {
        let index = CandidateIndex::build(self.graph, path, 0..self.graph.edges().len(), self.task)?;
        let last_vertex = (path.vertices.len() - 1) as u8;
        for pairs in endpoints.chunk_by(|left, right| left.0 == right.0) {
            let source = pairs[0].0;
            let is_allowed = |vertex, node| vertex != last_vertex || pairs.binary_search(&(source, node)).is_ok();
            self.collect_matches(path, &FilteredIndex { index: &index, is_allowed }, [source])?;
        }
        Ok(())
    }

    pub fn into_elements(self) -> MatchedElements {
        let edges = self.edge_indices.iter().map(|&index| self.graph.edges()[index]).collect();
        MatchedElements { node_roles: self.node_roles, edges }
    }

    /// Runs the simulation, then traverses the matching states from the roots in ascending vertex order.
    fn collect_matches(
        &mut self,
        pattern: &SubgraphPattern,
        view: &FilteredIndex<impl Fn(u8, NodeId) -> bool>,
        roots: impl IntoIterator<Item = NodeId>,
    ) -> Result<()> {
        let index = view.index;
        let roots = roots.into_iter().map(|node| (node.0, SINGLE_SNAPSHOT));
        let simulation = Simulation::run(view, &index.constraints, roots, || self.task.check_cancelled())?;
        let matching: FxHashSet<(u8, u32)> = simulation
            .states()
            .iter()
            .filter(|state| state.mask != 0)
            .map(|state| (state.vertex, state.node))
            .collect();

        let mut reached = vec![FxHashSet::default(); pattern.vertices.len()];
        let matching_roots = simulation.get_root_states().iter().filter(|state| state.mask != 0);
        reached[usize::from(ROOT)].extend(matching_roots.map(|state| NodeId(state.node)));
        for (vertex, filter) in (0..=u8::MAX).zip(&pattern.vertices) {
            let forward = index.half_edges.iter().filter(|half_edge| half_edge.from == vertex && vertex < half_edge.to);
            for node in std::mem::take(&mut reached[usize::from(vertex)]) {
                self.task.check_cancelled()?;
                self.add_role(node, &filter.role);
                for half_edge in forward.clone() {
                    let edges = index.get_candidates(node, half_edge.edge_type);
                    for edge in edges.filter(|edge| matching.contains(&(half_edge.to, edge.to.0))) {
                        reached[usize::from(half_edge.to)].insert(edge.to);
                        self.edge_indices.insert(edge.edge_index);
                    }
                }
            }
        }
        Ok(())
    }

    fn add_role(&mut self, node: NodeId, role: &str) {
        let roles = self.node_roles.entry(node).or_default();
        if !roles.contains(role) {
            roles.insert(role.to_owned());
        }
    }
}

impl VertexFilter<'_> {
    fn matches_node(&self, graph: &Graph, node: NodeId) -> bool {
        self.name.is_none_or(|name| name == graph.node_name(node))
            && self.label.is_none_or(|label| graph.iter_matched_labels(node).any(|id| graph.label_name(id) == label))
    }
}

/// A graph edge, oriented like the half-edge that it matches.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct CandidateEdge {
    from: NodeId,
    to: NodeId,
    edge_index: usize,
}

/// For each half-edge of a pattern, the graph edges that match its labels, names and direction.
struct CandidateIndex {
    /// The edge type of a half-edge is its index, here and in `candidates`.
    half_edges: Vec<HalfEdge<usize>>,
    /// Each list is sorted.
    candidates: Vec<Vec<CandidateEdge>>,
    constraints: Constraints<usize>,
}

impl CandidateIndex {
    fn build(
        graph: &Graph,
        pattern: &SubgraphPattern,
        edge_indices: impl Iterator<Item = usize> + Clone,
        task: &TaskContext,
    ) -> Result<Self> {
        let (mut half_edges, mut candidates) = (Vec::new(), Vec::new());
        for filter in &pattern.edges {
            task.check_cancelled()?;
            let matches_endpoints = |edge: &CandidateEdge| {
                pattern.vertices[filter.source].matches_node(graph, edge.from)
                    && pattern.vertices[filter.target].matches_node(graph, edge.to)
            };
            let list_orientations = |edge_index: usize| {
                let Edge { source, target, directed, label, .. } = graph.edges()[edge_index];
                let matches_label = filter.label.is_none_or(|name| name == graph.label_name(label));
                let count = if matches_label { 2 - usize::from(filter.directed && directed) } else { 0 };
                let orientations = [(source, target), (target, source)].into_iter().take(count);
                orientations.map(move |(from, to)| CandidateEdge { from, to, edge_index })
            };
            let forward = edge_indices.clone().flat_map(list_orientations).filter(matches_endpoints).collect_vec();
            let backward = forward.iter().map(|&edge| CandidateEdge { from: edge.to, to: edge.from, ..edge }).collect();
            let (source, target) = (filter.source as u8, filter.target as u8);
            for (from, to, mut edges) in [(source, target, forward), (target, source, backward)] {
                edges.sort_unstable();
                half_edges.push(HalfEdge { from, edge_type: candidates.len(), to });
                candidates.push(edges);
            }
        }
        let constraints = Constraints::new(pattern.vertices.len(), half_edges.iter().copied());
        Ok(Self { half_edges, candidates, constraints })
    }

    fn get_candidates(&self, node: NodeId, edge_type: usize) -> impl Iterator<Item = &CandidateEdge> {
        let edges = &self.candidates[edge_type];
        edges[edges.partition_point(|edge| edge.from < node)..].iter().take_while(move |edge| edge.from == node)
    }
}

/// A [`CandidateIndex`] without the pairs of a vertex and a node that `is_allowed` rejects.
struct FilteredIndex<'a, F> {
    index: &'a CandidateIndex,
    is_allowed: F,
}

impl<F: Fn(u8, NodeId) -> bool> DataGraph for FilteredIndex<'_, F> {
    type EdgeType = usize;

    fn get_neighbours(&self, node: u32, edge_type: usize) -> impl Iterator<Item = (u32, SnapshotMask)> {
        let vertex = self.index.half_edges[edge_type].to;
        let neighbours = self.index.get_candidates(NodeId(node), edge_type).map(|edge| edge.to).dedup();
        neighbours.filter(move |&node| (self.is_allowed)(vertex, node)).map(|node| (node.0, SINGLE_SNAPSHOT))
    }
}
