//! Figures of a graph: its best connected nodes, the neighbourhood of one node, and its types.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::graph::GraphIndex;
use crate::graph::{LabelId, NodeId};
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
use crate::text::{format_count, format_number};

/// A graph with at most this many nodes is drawn whole.
const MAX_DRAWN_NODES: usize = 100;
const MAX_HUBS: usize = 40;
const MAX_DRAWN_NEIGHBOURS: usize = 30;
const MAX_EDGE_TYPES: usize = 30;

impl GraphIndex {
    /// Draws the best connected nodes, and the neighbours that they share most. Returns `None` if there is no edge.
    pub fn draw_hubs(&self) -> Option<Figure> {
        let node_count = self.graph.node_count();
        let hubs = &self.ranking()[..if node_count > MAX_DRAWN_NODES { MAX_HUBS } else { node_count }];
        let hub_set: FxHashSet<NodeId> = hubs.iter().copied().collect();
        let mut hub_counts = vec![0; node_count];
        hubs.iter().flat_map(|&hub| self.neighbours.get_neighbours(hub)).for_each(|node| hub_counts[node.index()] += 1);
        let get_priority = |node: &NodeId| (Reverse(hub_counts[node.index()]), *node);
        // Each hub gets one neighbour first, so that none appears to be isolated.
        let best_neighbours =
            hubs.iter().filter_map(|&hub| self.neighbours.get_neighbours(hub).iter().copied().min_by_key(get_priority));
        let shared_neighbours = self.graph.nodes().filter(|node| hub_counts[node.index()] > 0);
        let others = best_neighbours.chain(shared_neighbours.k_smallest_by_key(MAX_DRAWN_NODES, get_priority));
        let others = others.filter(|node| !hub_set.contains(node)).unique().take(MAX_HUBS).collect_vec();
        let styled_nodes = [(hubs, Style::Accent), (&others, Style::Muted)]
            .into_iter()
            .flat_map(|(nodes, style)| nodes.iter().map(move |&node| (node, Shape::Dot, style)));
        let diagram = Some(self.neighbours.build_diagram(styled_nodes)).filter(|diagram| !diagram.edges.is_empty())?;
        let mut figure = Figure::new("The graph", [("", diagram)])
            .with_truncation_note("best connected", [(hubs.len(), node_count, "nodes")])
            .with_legend_entry(Symbol::Node(Shape::Dot), Style::Muted, "one of their neighbours");
        let size_note = "A larger dot has more neighbours in the whole graph.";
        figure.remark = Some(figure.remark.take().into_iter().chain([size_note.to_owned()]).join(" "));
        Some(figure)
    }

    /// Draws `node` and its best connected neighbours. Returns `None` if it has no neighbour.
    pub fn draw_neighbourhood(&self, node: NodeId) -> Option<Figure> {
        let neighbours = self.neighbours.get_neighbours(node);
        let get_priority = |other: &NodeId| (Reverse(self.get_degree(*other).neighbours), *other);
        let drawn = neighbours.iter().copied().k_smallest_by_key(MAX_DRAWN_NEIGHBOURS, get_priority);
        let styled_nodes = drawn.map(|other| (other, Shape::Dot, Style::Plain));
        let diagram =
            self.neighbours.build_diagram([(node, Shape::Dot, Style::Accent)].into_iter().chain(styled_nodes));
        let truncation = (diagram.nodes.len() - 1, neighbours.len(), "neighbours");
        (!neighbours.is_empty()).then(|| {
            Figure::new("The neighbourhood", [("", diagram)])
                .with_truncation_note("best connected", [truncation])
                .with_legend_entry(Symbol::Node(Shape::Dot), Style::Accent, "this node")
        })
    }

    /// Draws the node labels, joined by the labels of the edges between them. In a graph of tables those are the
    /// tables and their foreign keys. `unit` is the singular and the plural of what a node is.
    pub fn draw_types(&self, unit: [&str; 2]) -> Option<Figure> {
        let graph = &self.graph;
        let node_counts = graph.nodes().map(|node| graph.node_label(node)).counts();
        let edge_counts = (graph.edges().iter())
            .map(|edge| ([edge.source, edge.target].map(|node| graph.node_label(node)), edge.label, edge.directed))
            .dedup_with_count()
            .map(|(count, edge_type)| (edge_type, count))
            .into_grouping_map()
            .sum();
        let edge_types =
            edge_counts.iter().k_smallest_by_key(MAX_EDGE_TYPES, |&(edge_type, &count)| (Reverse(count), *edge_type));
        let edge_types = edge_types.collect_vec();
        let frequent_labels = node_counts
            .keys()
            .copied()
            .k_smallest_by_key(MAX_EDGE_TYPES, |label| (Reverse(node_counts[label]), *label));
        let is_complete = edge_types.len() == edge_counts.len();
        let labels =
            edge_types.iter().flat_map(|((labels, ..), _)| *labels).chain(frequent_labels.filter(|_| is_complete));
        // A referring table is larger than the table that it refers to, so most arrows point to the right.
        let labels = labels.unique().sorted_by_key(|label| (Reverse(node_counts[label]), *label)).collect_vec();
        let create_node = |&label: &LabelId| {
            let name = if label == LabelId::NONE { "no label" } else { graph.label_name(label) };
            Node::new(name, &format_count(node_counts[&label] as u64, unit[0], unit[1]), Shape::Box, Style::Accent)
        };
        let edges = edge_types.iter().map(|&(&(endpoints, label, is_directed), &count)| {
            let endpoints = endpoints.map(|end| labels.iter().position(|&other| other == end).unwrap_or_default());
            let text = format!("{} ({})", graph.label_name(label), format_number(count as u64));
            Edge::new(endpoints, is_directed, text.trim_start(), Style::Plain)
        });
        let diagram = Diagram {
            layout: Layout::Layered,
            nodes: labels.iter().map(create_node).collect(),
            edges: edges.collect(),
        };
        let truncations =
            [(labels.len(), node_counts.len(), "types"), (edge_types.len(), edge_counts.len(), "kinds of edge")];
        (node_counts.len() > 1)
            .then(|| Figure::new("The types", [("", diagram)]).with_truncation_note("most frequent", truncations))
    }
}
