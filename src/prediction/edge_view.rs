//! The edges of a graph under the label options of a run.

use crate::levelwise::{AdjacencyIndex, Labels};
use crate::pattern::tree::Arrow;

/// If `is_labelled` is false, every edge has label 0.
pub(super) struct EdgeView<'a> {
    pub index: &'a AdjacencyIndex,
    is_labelled: bool,
    has_loops: Vec<bool>,
}

impl<'a> EdgeView<'a> {
    pub(super) fn new(index: &'a AdjacencyIndex, labels: Labels) -> Self {
        let mut has_loops = vec![false; index.graph.label_count()];
        for edge in index.graph.edges().iter().filter(|edge| edge.source == edge.target) {
            has_loops[if labels.uses_edge_labels() { edge.label.index() } else { 0 }] = true;
        }
        Self { index, is_labelled: labels.uses_edge_labels(), has_loops }
    }

    /// Returns the directions that an edge can have relative to one endpoint.
    pub(super) fn get_arrows(&self) -> &'static [Arrow] {
        if self.index.statistics.is_undirected { &[Arrow::Undirected] } else { &[Arrow::Out, Arrow::In] }
    }

    /// Iterates over the edges of `node` in direction `arrow` as `(label, neighbour)`, ascending.
    pub(super) fn iter_incident(&self, node: u32, arrow: Arrow) -> impl Iterator<Item = (u32, u32)> {
        let adjacency = self.index.get_adjacency(arrow, self.is_labelled);
        let slots = adjacency.rows.row(node as usize).iter().map(|&slot| adjacency.slots[slot as usize]);
        slots.map(|slot| (slot.label, slot.node))
    }

    /// Whether the edge is absent and may be predicted. Many paths are cycles, so a self-loop is a candidate only if
    /// the graph has a self-loop with `label`.
    pub(super) fn is_candidate(&self, node: u32, arrow: Arrow, label: u32, neighbour: u32) -> bool {
        (node != neighbour || self.has_loops[label as usize])
            && !self.index.has_edge(node, arrow, self.is_labelled.then_some(label), neighbour)
    }
}
