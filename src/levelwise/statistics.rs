//! Summary counts of a graph. Option resolution and query planning read only these, and never the edges.

use serde::{Deserialize, Serialize};

use crate::graph::{Graph, LabelId};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct GraphStatistics {
    /// Whether the graph has edges, and all are undirected.
    pub is_undirected: bool,
    /// The node count for each label id.
    pub nodes_by_label: Vec<u64>,
    /// The number of labels that nodes have besides their first.
    #[serde(default)]
    pub secondary_label_count: u64,
    /// The edge count for each label id.
    pub edges_by_label: Vec<u64>,
}

impl GraphStatistics {
    pub(crate) fn from_graph(graph: &Graph) -> Self {
        let (mut nodes_by_label, mut edges_by_label) = (vec![0; graph.label_count()], vec![0; graph.label_count()]);
        graph.nodes().for_each(|node| nodes_by_label[graph.node_label(node).index()] += 1);
        graph.secondary_labels().iter().for_each(|pair| nodes_by_label[pair.1.index()] += 1);
        graph.edges().iter().for_each(|edge| edges_by_label[edge.label.index()] += 1);
        let is_undirected = !graph.edges().is_empty() && graph.edges().iter().all(|edge| !edge.directed);
        Self {
            is_undirected,
            nodes_by_label,
            secondary_label_count: graph.secondary_labels().len() as u64,
            edges_by_label,
        }
    }

    pub(crate) fn count_nodes(&self) -> u64 {
        self.nodes_by_label.iter().sum::<u64>() - self.secondary_label_count
    }

    pub(crate) fn count_edges(&self) -> u64 {
        self.edges_by_label.iter().sum()
    }

    pub(crate) fn has_edge_labels(&self) -> bool {
        self.edges_by_label.iter().skip(LabelId::NONE.index() + 1).any(|&edge_count| edge_count > 0)
    }

    pub(crate) fn has_edges_with_label(&self, label: LabelId) -> bool {
        self.edges_by_label.get(label.index()).is_some_and(|&edge_count| edge_count > 0)
    }

    pub(crate) fn has_nodes_with_label(&self, label: LabelId) -> bool {
        self.nodes_by_label.get(label.index()).is_some_and(|&node_count| node_count > 0)
    }
}
