//! Matches one side of a Horn rule in a graph, which need not be the graph that was mined.

use itertools::Itertools;

use crate::levelwise::{AdjacencyIndex, Labels};
use crate::pattern::tree::{Arrow, Name, Query};

/// The id used for a label that does not occur in the graph.
const UNKNOWN_LABEL: u32 = u32::MAX;

/// A conjunction of paths from `x1` to `x2`.
#[derive(Clone, Debug)]
pub(crate) struct PathJoin(Vec<ResolvedPath>);

/// A label of `None` matches any label.
#[derive(Clone, Debug)]
struct ResolvedPath {
    node_labels: Vec<Option<u32>>,
    edges: Vec<(Arrow, Option<u32>)>,
}

/// Returns the id of the label `name`, or `None` unless `is_used`. An absent `name` denotes the empty label.
fn resolve_label(index: &AdjacencyIndex, name: &Option<Name>, is_used: bool) -> Option<u32> {
    let name = name.as_ref().map_or("", |name| &name.text);
    is_used.then(|| index.graph.find_label(name).map_or(UNKNOWN_LABEL, |label| label.0))
}

impl PathJoin {
    pub(crate) fn new(paths: &[Query], labels: Labels, index: &AdjacencyIndex) -> Self {
        let resolve_path = |query: &Query| {
            let (nodes, tree) = (query.nodes(), query.tree());
            let resolve_edge = |edge| {
                (tree.get_parent(edge).1, resolve_label(index, &nodes[edge].edge_label, labels.uses_edge_labels()))
            };
            ResolvedPath {
                node_labels: nodes
                    .iter()
                    .map(|node| resolve_label(index, &node.label, labels.uses_node_labels()))
                    .collect(),
                edges: tree.edges().map(resolve_edge).collect(),
            }
        };
        Self(paths.iter().map(resolve_path).collect())
    }

    /// Returns the join traversed from `x2` to `x1`.
    pub(crate) fn into_reversed(mut self) -> Self {
        for ResolvedPath { node_labels, edges } in &mut self.0 {
            node_labels.reverse();
            edges.reverse();
            edges.iter_mut().for_each(|edge| edge.0 = edge.0.reversed());
        }
        self
    }

    /// Returns the direction and label of an edge that every value of `x1` has. The label is 0 if labels are unused.
    pub(crate) fn get_first_edge(&self) -> (Arrow, u32) {
        let (arrow, label) = self.0[0].edges[0];
        (arrow, label.unwrap_or(0))
    }

    /// Returns the values of `x2` for `x1 = source`, ascending.
    pub(crate) fn find_targets(&self, index: &AdjacencyIndex, source: u32) -> Vec<u32> {
        let mut frontier = self.0[0].find_targets(index, source);
        for other in &self.0[1..] {
            let other_targets = other.find_targets(index, source);
            frontier.retain(|node| other_targets.binary_search(node).is_ok());
        }
        frontier
    }

    /// Returns the ascending values of each node of the first path, for `x1 = source`.
    pub(super) fn find_frontiers(&self, index: &AdjacencyIndex, source: u32) -> Vec<Vec<u32>> {
        let mut frontiers = Vec::new();
        let targets = self.0[0].visit_frontiers(index, source, |frontier| frontiers.push(frontier));
        frontiers.push(targets);
        frontiers
    }

    /// Returns the nodes of one match of the first path that ends at `target`, from its `frontiers`.
    pub(super) fn trace_path(&self, index: &AdjacencyIndex, frontiers: &[Vec<u32>], target: u32) -> Option<Vec<u32>> {
        frontiers.last()?.binary_search(&target).ok()?;
        let mut nodes = vec![target; frontiers.len()];
        for (step, &(arrow, label)) in self.0[0].edges.iter().enumerate().rev() {
            let (frontier, next) = (&frontiers[step], nodes[step + 1]);
            let mut neighbours = index.get_neighbours(next, arrow.reversed(), label);
            nodes[step] = if neighbours.len() < frontier.len() {
                neighbours.find(|node| frontier.binary_search(node).is_ok())?
            } else {
                *frontier.iter().find(|&&node| index.has_edge(node, arrow, label, next))?
            };
        }
        Some(nodes)
    }
}

impl ResolvedPath {
    fn find_targets(&self, index: &AdjacencyIndex, source: u32) -> Vec<u32> {
        self.visit_frontiers(index, source, drop)
    }

    /// Calls `visit` with the values of each node but the last, and returns those of the last.
    fn visit_frontiers(&self, index: &AdjacencyIndex, source: u32, mut visit: impl FnMut(Vec<u32>)) -> Vec<u32> {
        let has_label = |node_index: usize, node: u32| {
            self.node_labels[node_index].is_none_or(|label| index.has_label(node, label))
        };
        let mut frontier = Vec::from_iter(has_label(0, source).then_some(source));
        for (node_index, &(arrow, label)) in (1..).zip(&self.edges) {
            let neighbours = frontier.iter().flat_map(|&node| index.get_neighbours(node, arrow, label));
            let next = neighbours.filter(|&node| has_label(node_index, node)).sorted_unstable().dedup().collect();
            visit(std::mem::replace(&mut frontier, next));
        }
        frontier
    }
}
