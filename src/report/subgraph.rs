//! A subset of a graph's nodes and edges, with the role of each node in a result's matches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use crate::graph::{Edge, Graph, NodeId, TimeScale};
use crate::pattern::simulation::MatchedElements;

/// The nodes and edges that a result's matches cover, or an entire graph.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Subgraph {
    /// The graph that defines the node and label ids.
    pub graph: Arc<Graph>,
    /// Each node with its roles, such as the pattern variables that map to it.
    pub nodes: BTreeMap<NodeId, BTreeSet<String>>,
    pub edges: Vec<Edge>,
    /// The unit and resolution of the times in `edges`.
    pub time_scale: TimeScale,
}

impl Subgraph {
    /// Creates an empty subgraph of `graph`.
    pub fn new(graph: Arc<Graph>) -> Self {
        Self { time_scale: graph.time_scale(), graph, nodes: BTreeMap::new(), edges: Vec::new() }
    }

    /// Creates the subgraph with all nodes and edges of `graph`, and no roles.
    pub fn from_graph(graph: Arc<Graph>) -> Self {
        let nodes = graph.nodes().map(|node| (node, BTreeSet::new())).collect();
        Self { nodes, edges: graph.edges().to_vec(), ..Self::new(graph) }
    }

    /// Creates the subgraph of `graph` that a dual simulation has matched.
    pub fn from_elements(graph: Arc<Graph>, elements: MatchedElements) -> Self {
        Self { nodes: elements.node_roles, edges: elements.edges, ..Self::new(graph) }
    }

    /// Inserts `node` if it is absent, and adds `role` to its roles.
    pub fn add_node(&mut self, node: NodeId, role: &str) {
        let roles = self.nodes.entry(node).or_default();
        if !roles.contains(role) {
            roles.insert(role.to_owned());
        }
    }
}
