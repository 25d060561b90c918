//! Selects nodes of a graph by degree, and draws the subgraph that they induce.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::diagram::{Diagram, Edge, Layout, Node};
use super::style::{Shape, Style};
use crate::graph::{self, Adjacency, Graph, NodeId};

/// Undirected adjacency lists of a graph, without self-loops and parallel edges.
#[derive(Debug)]
pub struct NeighbourIndex {
    graph: Arc<Graph>,
    adjacency: Adjacency<NodeId>,
}

impl NeighbourIndex {
    /// Indexes the edges of `graph` that satisfy `edge_filter`.
    pub fn new(graph: &Arc<Graph>, edge_filter: impl Fn(&graph::Edge) -> bool + Copy) -> Self {
        let edges = graph.edges().iter().filter(move |edge| edge.source != edge.target && edge_filter(edge));
        let arcs = edges.flat_map(|edge| [(edge.source.index(), edge.target), (edge.target.index(), edge.source)]);
        Self { graph: graph.clone(), adjacency: Adjacency::from_pairs_deduplicated(graph.node_count(), arcs) }
    }

    pub fn get_neighbours(&self, node: NodeId) -> &[NodeId] {
        self.adjacency.row(node.index())
    }

    /// Returns up to `max_count` of `candidates`, by descending number of neighbours that satisfy `neighbour_filter`.
    pub fn select_by_degree(
        &self,
        candidates: impl Iterator<Item = NodeId>,
        neighbour_filter: impl Fn(NodeId) -> bool,
        max_count: usize,
    ) -> Vec<NodeId> {
        let get_degree = |node| self.get_neighbours(node).iter().filter(|&&other| neighbour_filter(other)).count();
        candidates.map(|node| (Reverse(get_degree(node)), node)).k_smallest(max_count).map(|(_, node)| node).collect()
    }

    /// Builds a diagram of the subgraph induced by `nodes`. An edge is accented if both of its endpoints are, and the
    /// size of a dot shows its degree in the whole graph.
    pub fn build_diagram(&self, nodes: impl Iterator<Item = (NodeId, Shape, Style)>) -> Diagram {
        let nodes = nodes.collect_vec();
        let indices: FxHashMap<NodeId, usize> = nodes.iter().map(|&(node, ..)| node).zip(0..).collect();
        let mut edges = Vec::new();
        for (index, &(node, _, style)) in nodes.iter().enumerate() {
            let neighbours = self.get_neighbours(node).iter().filter_map(|neighbour| indices.get(neighbour));
            for &neighbour in neighbours.filter(|&&neighbour| neighbour < index) {
                let is_accented = style == Style::Accent && nodes[neighbour].2 == Style::Accent;
                let edge_style = if is_accented { Style::Accent } else { Style::Muted };
                edges.push(Edge::new([neighbour, index], false, "", edge_style));
            }
        }
        let nodes = nodes.iter().map(|&(node, shape, style)| Node {
            degree: Some(self.get_neighbours(node).len()),
            ..Node::from_name(self.graph.node_name(node), "", shape, style)
        });
        Diagram { layout: Layout::Stress, nodes: nodes.collect(), edges }
    }
}
