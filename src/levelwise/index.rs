//! The neighbours of each node, by direction and edge label.
//!
//! Timestamps and duplicate edges are ignored. An undirected edge is indexed in both directions.

use std::sync::{Arc, OnceLock};

use fixedbitset::FixedBitSet;

use super::memo::MemoCache;
use super::statistics::GraphStatistics;
use crate::graph::{Adjacency, Graph, LabelId, NodeId};
use crate::pattern::tree::Arrow;

/// The size of [`AdjacencyIndex::cache`]: a fixed amount, plus one for each edge.
const BASE_CACHE_BYTES: usize = 32 << 20;
const CACHE_BYTES_PER_EDGE: usize = 16;

#[derive(Debug)]
pub(crate) struct AdjacencyIndex {
    pub graph: Arc<Graph>,
    pub statistics: GraphStatistics,
    /// For what several counts derive from the adjacency arrays.
    pub cache: MemoCache,
    has_edge_labels: bool,
    /// Indexed by direction, then by whether labels are distinguished. Each is built on first use.
    adjacencies: [[OnceLock<SlotAdjacency>; 2]; 2],
}

/// The edges in one direction. A *slot* is a pair of an edge label and a target node, so that the same code collects
/// neighbours in labelled and unlabelled graphs.
#[derive(Debug)]
pub(crate) struct SlotAdjacency {
    /// For each node, the ascending indices of its adjacent slots.
    pub rows: Adjacency<u32>,
    /// Sorted by label, then node.
    pub slots: Vec<Slot>,
    /// The first slot index of each label in use, followed by the slot count.
    pub label_starts: Vec<u32>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Slot {
    pub label: u32,
    pub node: u32,
}

impl AdjacencyIndex {
    pub(crate) fn new(graph: Arc<Graph>) -> Self {
        let statistics = GraphStatistics::from_graph(&graph);
        let cache = MemoCache::new(BASE_CACHE_BYTES + CACHE_BYTES_PER_EDGE * graph.edges().len());
        Self {
            graph,
            cache,
            has_edge_labels: statistics.has_edge_labels(),
            statistics,
            adjacencies: Default::default(),
        }
    }

    /// Returns the index of a stored graph, which `store` caches.
    pub(crate) fn load(store: &crate::store::Store, graph: &crate::store::GraphInfo) -> crate::Result<Arc<Self>> {
        store.load_derived(graph, Self::new)
    }

    pub(crate) fn node_count(&self) -> usize {
        self.graph.node_count()
    }

    pub(crate) fn get_node_label(&self, node: u32) -> u32 {
        self.graph.node_label(NodeId(node)).0
    }

    pub(crate) fn has_label(&self, node: u32, label: u32) -> bool {
        self.graph.has_label(NodeId(node), LabelId(label))
    }

    /// Iterates over each node and each label that it matches, by node.
    pub(crate) fn iter_node_label_pairs(&self) -> impl Iterator<Item = [u32; 2]> + Clone {
        let graph = &*self.graph;
        graph.nodes().flat_map(move |node| graph.iter_matched_labels(node).map(move |label| [node.0, label.0]))
    }

    /// The edges in direction `arrow`. If `is_labelled` is false, every slot has label 0.
    pub(crate) fn get_adjacency(&self, arrow: Arrow, is_labelled: bool) -> &SlotAdjacency {
        let (is_reversed, is_labelled) = (arrow == Arrow::In, is_labelled && self.has_edge_labels);
        self.adjacencies[usize::from(is_reversed)][usize::from(is_labelled)]
            .get_or_init(|| self.build_adjacency(is_reversed, is_labelled))
    }

    /// The neighbours of `node` in ascending order. A `label` of `None` matches every edge.
    pub(crate) fn get_neighbours(
        &self,
        node: u32,
        arrow: Arrow,
        label: Option<u32>,
    ) -> impl ExactSizeIterator<Item = u32> {
        let adjacency = self.get_adjacency(arrow, label.is_some());
        let (row, label) = (adjacency.rows.row(node as usize), label.unwrap_or(0));
        let row = &row[row.partition_point(|&slot| adjacency.slots[slot as usize].label < label)..];
        let row = &row[..row.partition_point(|&slot| adjacency.slots[slot as usize].label == label)];
        row.iter().map(|&slot| adjacency.slots[slot as usize].node)
    }

    /// The ascending nodes that have an edge with this direction and label.
    pub(crate) fn list_nodes_with_edge(&self, arrow: Arrow, label: Option<u32>) -> Vec<u32> {
        let (slots, label) = (&self.get_adjacency(arrow.reversed(), label.is_some()).slots, label.unwrap_or(0));
        let slots = &slots[slots.partition_point(|slot| slot.label < label)..];
        slots.iter().take_while(|slot| slot.label == label).map(|slot| slot.node).collect()
    }

    pub(crate) fn has_edge(&self, node: u32, arrow: Arrow, label: Option<u32>, neighbour: u32) -> bool {
        let adjacency = self.get_adjacency(arrow, label.is_some());
        let target_slot = Slot { label: label.unwrap_or(0), node: neighbour };
        adjacency
            .rows
            .row(node as usize)
            .binary_search_by_key(&target_slot, |&slot| adjacency.slots[slot as usize])
            .is_ok()
    }

    fn build_adjacency(&self, is_reversed: bool, is_labelled: bool) -> SlotAdjacency {
        let arcs = self.graph.edges().iter().flat_map(|edge| {
            let (from, to) = if is_reversed { (edge.target, edge.source) } else { (edge.source, edge.target) };
            let label = edge.label.0;
            std::iter::once((from.0, Slot { label, node: to.0 }))
                .chain((!edge.directed).then_some((to.0, Slot { label, node: from.0 })))
        });
        let (rows, slots) = if is_labelled { self.index_by_label(arcs) } else { self.index_by_node(arcs) };
        let is_start = |&slot: &usize| slot == 0 || slot == slots.len() || slots[slot].label != slots[slot - 1].label;
        let label_starts = (0..=slots.len()).filter(is_start).map(|slot| slot as u32).collect();
        SlotAdjacency { rows, slots, label_starts }
    }

    /// Returns the rows and the slots of `arcs`, which pair a source node with a slot.
    fn index_by_label(&self, arcs: impl Iterator<Item = (u32, Slot)> + Clone) -> (Adjacency<u32>, Vec<Slot>) {
        // Two stable counting sorts, by target node and then by label, order the arcs by slot in linear time.
        let by_target = Adjacency::from_pairs(self.node_count(), arcs.map(|arc| (arc.1.node as usize, arc)));
        let by_slot = Adjacency::from_pairs(
            self.graph.label_count(),
            by_target.entries().iter().map(|&arc| (arc.1.label as usize, arc)),
        );
        drop(by_target);
        let groups = by_slot.entries().chunk_by(|a, b| a.1 == b.1);
        let slot_indices = groups
            .clone()
            .enumerate()
            .flat_map(|(slot, arcs)| arcs.iter().map(move |arc| (arc.0 as usize, slot as u32)));
        (Adjacency::from_pairs_deduplicated(self.node_count(), slot_indices), groups.map(|arcs| arcs[0].1).collect())
    }

    /// As [`Self::index_by_label`], ignoring the labels. The slots are then the target nodes, and need no sort.
    fn index_by_node(&self, arcs: impl Iterator<Item = (u32, Slot)> + Clone) -> (Adjacency<u32>, Vec<Slot>) {
        let mut targets = FixedBitSet::with_capacity(self.node_count());
        arcs.clone().for_each(|arc| targets.insert(arc.1.node as usize));
        let slots: Vec<Slot> = targets.ones().map(|node| Slot { label: 0, node: node as u32 }).collect();
        let mut slot_indices = vec![0; self.node_count()];
        slots.iter().zip(0..).for_each(|(slot, index)| slot_indices[slot.node as usize] = index);
        let entries = arcs.map(|(source, slot)| (source as usize, slot_indices[slot.node as usize]));
        (Adjacency::from_pairs_deduplicated(self.node_count(), entries), slots)
    }
}
