//! The interned edge types of a graph.

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use crate::graph::{Graph, LabelId};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct EdgeTypeId(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Direction {
    Out,
    In,
    Undirected,
}

impl Direction {
    pub fn to_reversed(self) -> Self {
        match self {
            Self::Out => Self::In,
            Self::In => Self::Out,
            Self::Undirected => Self::Undirected,
        }
    }
}

/// An edge labelled `label`, traversed from a node labelled `from` to a node labelled `to`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct EdgeType {
    pub from: LabelId,
    pub label: LabelId,
    pub direction: Direction,
    pub to: LabelId,
}

pub(super) struct EdgeTypes {
    /// Indexed by label: whether any edge with it is directed. Each undirected edge with such a label counts as two
    /// directed edges.
    is_directed: Vec<bool>,
    /// Whether a node has several labels, so that its edges have several types.
    has_secondary_labels: bool,
    /// Each edge type with the id of its reverse.
    entries: Vec<(EdgeType, EdgeTypeId)>,
    ids: FxHashMap<EdgeType, EdgeTypeId>,
}

impl EdgeTypes {
    pub fn new(graph: &Graph) -> Self {
        let mut is_directed = vec![false; graph.label_count()];
        for edge in graph.edges() {
            is_directed[edge.label.index()] |= edge.directed;
        }
        let has_secondary_labels = !graph.secondary_labels().is_empty();
        Self { is_directed, has_secondary_labels, entries: Vec::new(), ids: FxHashMap::default() }
    }

    pub fn is_directed(&self, label: LabelId) -> bool {
        self.is_directed[label.index()]
    }

    /// Returns the type of an edge from a node labelled `from` to one labelled `to`. A new type is added with its reverse.
    #[inline]
    pub fn intern_type(&mut self, from: LabelId, label: LabelId, to: LabelId) -> EdgeTypeId {
        let forward = self.build_forward_type(from, label, to);
        if let Some(&id) = self.ids.get(&forward) {
            return id;
        }
        let reverse = EdgeType { from: to, label, direction: forward.direction.to_reversed(), to: from };
        let id = EdgeTypeId(self.entries.len() as u32);
        if reverse == forward {
            self.entries.push((forward, id));
        } else {
            let reverse_id = EdgeTypeId(id.0 + 1);
            self.entries.extend([(forward, reverse_id), (reverse, id)]);
            self.ids.insert(reverse, reverse_id);
        }
        self.ids.insert(forward, id);
        id
    }

    /// Returns the id of the forward type with these labels, or `None` if no edge has it.
    pub fn find_id(&self, from: LabelId, label: LabelId, to: LabelId) -> Option<EdgeTypeId> {
        self.ids.get(&self.build_forward_type(from, label, to)).copied()
    }

    /// Returns, for each edge type, whether a pattern of at most `max_edges` edges around `focus` can contain it.
    pub fn compute_reachability(&self, max_edges: usize, focus: LabelId) -> Vec<bool> {
        let mut is_reached = vec![false; self.is_directed.len()];
        is_reached[focus.index()] = true;
        for _ in 1..max_edges {
            let previous = is_reached.clone();
            for (edge_type, _) in &self.entries {
                is_reached[edge_type.to.index()] |= previous[edge_type.from.index()];
            }
        }
        let edge_types = self.entries.iter().map(|(edge_type, _)| edge_type);
        edge_types.map(|edge_type| is_reached[edge_type.from.index()] || is_reached[edge_type.to.index()]).collect()
    }

    /// Returns an upper bound on the number of patterns around `focus` with each edge count in `1..=max_edges`, in any
    /// graph that has these edge types.
    ///
    /// It counts ordered trees. A cyclic pattern is a tree with leaves merged into other vertices, which the factor
    /// of the edge count allows for.
    pub fn bound_pattern_counts(&self, focus: LabelId, max_edges: usize) -> Vec<f64> {
        // Indexed by edge count and root label.
        let mut tree_counts = vec![vec![1.0; self.is_directed.len()]];
        for edge_count in 1..=max_edges {
            let mut counts = vec![0.0; self.is_directed.len()];
            for (EdgeType { from, to, .. }, _) in &self.entries {
                for branch_size in 0..edge_count {
                    counts[from.index()] +=
                        tree_counts[branch_size][to.index()] * tree_counts[edge_count - 1 - branch_size][from.index()];
                }
            }
            tree_counts.push(counts);
        }
        (1..=max_edges).map(|edge_count| edge_count as f64 * tree_counts[edge_count][focus.index()]).collect()
    }

    /// Returns a value that is equal for two types if one graph edge can have both.
    pub fn get_class(&self, id: EdgeTypeId) -> u32 {
        if self.has_secondary_labels { self.get(id).label.0 } else { id.min(self.get_reverse(id)).0 }
    }

    pub fn get(&self, id: EdgeTypeId) -> EdgeType {
        self.entries[id.0 as usize].0
    }

    #[inline]
    pub fn get_reverse(&self, id: EdgeTypeId) -> EdgeTypeId {
        self.entries[id.0 as usize].1
    }

    fn build_forward_type(&self, from: LabelId, label: LabelId, to: LabelId) -> EdgeType {
        let direction = if self.is_directed(label) { Direction::Out } else { Direction::Undirected };
        EdgeType { from, label, direction, to }
    }
}
