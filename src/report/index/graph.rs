//! The edges, the neighbours and the rank of each node of a graph.

use std::cmp::Reverse;
use std::sync::Arc;

use itertools::Itertools;
use serde::Serialize;

use crate::Result;
use crate::graph::{Adjacency, Edge, Graph, LabelId, NodeId};
use crate::report::figure::NeighbourIndex;
use crate::report::table::{RowSink, Value};
use crate::store::{GraphInfo, Store};

/// The edge counts of one node. A loop is both outgoing and incoming.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Degree {
    /// The number of other nodes with which it shares an edge.
    pub neighbours: u64,
    pub outgoing: u64,
    pub incoming: u64,
    pub undirected: u64,
}

#[derive(Debug)]
pub struct GraphIndex {
    pub info: GraphInfo,
    /// A remote graph has only the nodes that results name, and no edges.
    pub graph: Arc<Graph>,
    pub(super) neighbours: NeighbourIndex,
    /// For each node, the indices of its edges.
    incident_edges: Adjacency<u32>,
    degrees: Vec<Degree>,
    /// The nodes by descending number of neighbours.
    ranking: Vec<NodeId>,
}

impl GraphIndex {
    pub fn build(store: &Store, info: &GraphInfo) -> Result<Self> {
        let graph = if info.is_remote { store.load_graph_names(info) } else { store.load_graph(info) }?;
        let neighbours = NeighbourIndex::new(&graph, |_| true);
        let count_neighbours = |node| neighbours.get_neighbours(node).len() as u64;
        let mut degrees =
            graph.nodes().map(|node| Degree { neighbours: count_neighbours(node), ..Degree::default() }).collect_vec();
        let iter_endpoints = |edge: &Edge| [edge.source.index(), edge.target.index()].into_iter().dedup();
        for edge in graph.edges() {
            if edge.directed {
                degrees[edge.source.index()].outgoing += 1;
                degrees[edge.target.index()].incoming += 1;
            } else {
                iter_endpoints(edge).for_each(|node| degrees[node].undirected += 1);
            }
        }
        let incidences =
            graph.edges().iter().zip(0..).flat_map(|(edge, index)| iter_endpoints(edge).map(move |node| (node, index)));
        let incident_edges = Adjacency::from_pairs(graph.node_count(), incidences);
        let ranking = graph.nodes().sorted_by_key(|&node| Reverse(count_neighbours(node))).collect();
        Ok(Self { info: info.clone(), graph, neighbours, incident_edges, degrees, ranking })
    }

    pub fn get_degree(&self, node: NodeId) -> Degree {
        self.degrees[node.index()]
    }

    /// The nodes by descending number of neighbours.
    pub fn ranking(&self) -> &[NodeId] {
        &self.ranking
    }

    /// Returns one more than the number of nodes with more neighbours than `node`.
    pub fn get_rank(&self, node: NodeId) -> u64 {
        let count = self.get_degree(node).neighbours;
        1 + self.ranking.partition_point(|&other| self.get_degree(other).neighbours > count) as u64
    }

    pub fn iter_edges(&self, node: NodeId) -> impl ExactSizeIterator<Item = &Edge> {
        self.incident_edges.row(node.index()).iter().map(|&index| &self.graph.edges()[index as usize])
    }

    /// Iterates over the nodes whose name contains `text` in any letter case, in their ranking.
    pub fn search_nodes(&self, text: &str) -> impl Iterator<Item = NodeId> {
        let text = text.to_lowercase();
        self.ranking.iter().copied().filter(move |&node| self.graph.node_name(node).to_lowercase().contains(&text))
    }

    /// Sends at most `limit` of `nodes` to `sink`, with their rank and their degrees.
    pub fn list_nodes(&self, nodes: &[NodeId], limit: Option<u64>, sink: &mut dyn RowSink) -> Result<()> {
        let is_directed = self.graph.edges().iter().any(|edge| edge.directed);
        let column_count = if is_directed { 6 } else { 4 };
        sink.write_header(&["rank", "node", "label", "neighbours", "outgoing", "incoming"][..column_count])?;
        for (&node, _) in nodes.iter().zip(0..limit.unwrap_or(u64::MAX)) {
            let Degree { neighbours, outgoing, incoming, .. } = self.get_degree(node);
            let [rank, counts @ ..] =
                [self.get_rank(node), neighbours, outgoing, incoming].map(|count| Value::Integer(count as i64));
            let names = [self.graph.node_name(node).into(), self.get_label_value(self.graph.node_label(node))];
            sink.write_row([rank].into_iter().chain(names).chain(counts).take(column_count).collect())?;
        }
        Ok(())
    }

    /// Sends at most `limit` edges of `node` to `sink`.
    pub fn list_edges(&self, node: NodeId, limit: Option<u64>, sink: &mut dyn RowSink) -> Result<()> {
        sink.write_header(&["source", "label", "target", "type", "time"])?;
        for (edge, _) in self.iter_edges(node).zip(0..limit.unwrap_or(u64::MAX)) {
            let [source, target] = [edge.source, edge.target].map(|node| Value::from(self.graph.node_name(node)));
            let edge_type = Value::from(if edge.directed { "directed" } else { "undirected" });
            let time =
                edge.interval.to_bounds().map(|(time, _)| Value::Text(self.graph.time_scale().format_time(time)));
            sink.write_row(vec![
                source,
                self.get_label_value(edge.label),
                target,
                edge_type,
                time.unwrap_or(Value::Null),
            ])?;
        }
        Ok(())
    }

    fn get_label_value(&self, label: LabelId) -> Value {
        if label == LabelId::NONE { Value::Null } else { self.graph.label_name(label).into() }
    }

    /// Returns the number of nodes in each range of the degree that `get_count` selects: 0, 1, 2 to 3, 4 to 7, and so on.
    pub fn count_degree_ranges(&self, get_count: fn(&Degree) -> u64) -> Vec<([u64; 2], u64)> {
        let mut node_counts = [0; u64::BITS as usize];
        for degree in self.degrees.iter().map(get_count) {
            node_counts[(u64::BITS - degree.leading_zeros()) as usize] += 1;
        }
        let bins = node_counts.iter().positions(|&count| count > 0).minmax().into_option();
        let to_range = |bin: usize| ([(1 << bin) / 2, (1 << bin) - 1], node_counts[bin]);
        bins.into_iter().flat_map(|(first, last)| first..=last).map(to_range).collect()
    }
}
