//! Converts timestamped edges to a history: one snapshot per tick, and one step per difference between snapshots.

use itertools::Itertools;

use crate::graph::history::{Change, EdgeId, Element, Endpoints, History, Series, Step};
use crate::graph::ticks::Ticks;
use crate::graph::{Graph, Names};

impl History {
    /// The initial graph consists of all nodes and the edges of tick 0; step t produces the snapshot of tick t. Edges
    /// with equal endpoints, direction and label are merged into one edge with the union of their intervals.
    pub fn from_snapshots(graph: &Graph, ticks: Ticks) -> Self {
        let make_initial_change = |node| {
            (0, Change { element: Element::Node(node), old_label: None, new_label: Some(graph.node_label(node)) })
        };
        let mut changes: Vec<(u32, Change)> = graph.nodes().map(make_initial_change).collect();
        let mut edge_names = Names::default();
        for parallel_edges in graph
            .edges()
            .chunk_by(|a, b| (a.source, a.target, a.label, a.directed) == (b.source, b.target, b.label, b.directed))
        {
            let (edge, label) = (parallel_edges[0], Some(parallel_edges[0].label));
            let endpoints = Endpoints { source: edge.source, target: edge.target, directed: edge.directed };
            let element = Element::Edge(EdgeId(edge_names.push("")), endpoints);
            let ranges = parallel_edges.iter().filter_map(|edge| ticks.get_range(edge.interval));
            let ranges = ranges.map(|range| (range.start().0, range.end().0 + 1)).sorted_unstable();
            for (added, deleted) in
                ranges.coalesce(|a, b| if b.0 <= a.1 { Ok((a.0, a.1.max(b.1))) } else { Err((a, b)) })
            {
                changes.push((added, Change { element, old_label: None, new_label: label }));
                if deleted < ticks.count() {
                    changes.push((deleted, Change { element, old_label: label, new_label: None }));
                }
            }
        }
        changes.sort_by_key(|&(step, _)| step);
        let to_step = |step_changes: &[(u32, Change)]| Step {
            number: step_changes[0].0,
            changes: step_changes.iter().map(|change| change.1).collect(),
        };
        let steps = changes.chunk_by(|a, b| a.0 == b.0).map(to_step).collect();
        let series = Series { name: String::new(), first_step: 1, step_count: ticks.count() - 1, steps };
        Self { series: vec![series], edge_names }
    }
}
