//! An event with label names, as it is stored and displayed.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::event_pattern::EventPattern;
use crate::graph::Graph;
use crate::pattern::graph::{Notation, PatternEdge, SmallGraph, write_variable};
use crate::pattern::name::push_label;

/// A connected pattern with one focus node. `Display` writes it in the pattern notation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Event {
    /// The label of each node, empty if it is unlabelled. The order is breadth-first from the focus at index 0.
    pub nodes: Vec<String>,
    pub edges: Vec<EventEdge>,
}

/// An edge between two indices into [`Event::nodes`].
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct EventEdge {
    pub source: usize,
    pub target: usize,
    pub label: String,
    pub directed: bool,
}

impl Event {
    pub(super) fn from_pattern(pattern: &EventPattern, graph: &Graph) -> Self {
        let SmallGraph { vertices, edges } = pattern.graph().map_labels(|label| graph.label_name(label).to_owned());
        let convert_edge =
            |PatternEdge { source, target, directed, label }| EventEdge { source, target, label, directed };
        Self { nodes: vertices, edges: edges.into_iter().map(convert_edge).collect() }
    }

    /// Returns `None` if `graph` lacks one of the labels.
    pub(super) fn to_pattern(&self, graph: &Graph) -> Option<EventPattern> {
        let named = self.to_small_graph();
        let mut labels = named.vertices.iter().chain(named.edges.iter().map(|edge| &edge.label));
        labels
            .all(|label| graph.find_label(label).is_some())
            .then(|| EventPattern::new(named.map_labels(|label| graph.find_label(label).unwrap_or_default())))
    }

    pub(super) fn to_small_graph(&self) -> SmallGraph<&str> {
        let edges = self.edges.iter().map(|edge| {
            let EventEdge { source, target, directed, .. } = *edge;
            PatternEdge { source, target, directed, label: edge.label.as_str() }
        });
        SmallGraph { vertices: self.nodes.iter().map(String::as_str).collect(), edges: edges.collect() }
    }

    /// Returns the number of edges incident to the node at index `node`.
    pub fn get_degree(&self, node: usize) -> usize {
        self.edges.iter().filter(|edge| edge.source == node || edge.target == node).count()
    }

    pub fn has_cycle(&self) -> bool {
        self.edges.len() >= self.nodes.len()
    }

    /// Returns the number of nodes other than the focus.
    pub(super) fn count_neighbours(&self) -> usize {
        self.nodes.len() - 1
    }

    /// As [`Self::format_variable`], without the first `used_count` letters. The sides of a rule share only the focus,
    /// so the letters of the consequent continue those of the antecedent.
    pub(super) fn format_unused_variable(node: usize, used_count: usize) -> String {
        Self::format_variable(if node == 0 { 0 } else { node + used_count })
    }

    /// Returns the variable of the node at index `node`: `u` for the focus, then `a`, `b` and so on.
    pub fn format_variable(node: usize) -> String {
        let mut name = String::new();
        if node == 0 {
            name.push('u');
        } else {
            write_variable(&mut name, node - 1);
        }
        name
    }

    /// Returns the notation, with the variables of [`Self::format_unused_variable`].
    pub(super) fn format_notation(&self, used_count: usize) -> String {
        let write_label = |text: &mut String, label: &str| {
            if !label.is_empty() {
                push_label(text, label);
            }
        };
        let notation = Notation {
            write_variable: &|text, node| text.push_str(&Self::format_unused_variable(node, used_count)),
            write_vertex_label: &write_label,
            write_edge_label: &write_label,
        };
        let mut text = String::new();
        self.to_small_graph().write_text(&mut text, &notation);
        text
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.format_notation(0))
    }
}
