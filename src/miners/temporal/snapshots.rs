//! All snapshots of a graph, merged into one graph whose edges carry tick masks.
//!
//! Its nodes are *block nodes*: pairs of a graph node and a block of 64 ticks. A block without edges has no entries,
//! so the size is proportional to the edge count and not to the tick count.

use std::ops::Range;

use fixedbitset::FixedBitSet;
use rustc_hash::FxHashMap;

use super::edge_types::{EdgeType, EdgeTypeId, EdgeTypes};
use super::observations::{ObservationBlock, Observations, TICKS_PER_BLOCK};
use super::scope::{Scope, iter_labels};
use crate::Result;
use crate::graph::{Adjacency, Graph, NodeId};
use crate::pattern::simulation::{DataGraph, SnapshotMask};
use crate::search::RunContext;

/// An edge is copied into every block that its interval overlaps. The tick duration is rejected if the copy count
/// exceeds both the absolute and the per-edge limit.
const MAX_EDGE_COPIES: u64 = 16 << 20;
const MAX_COPIES_PER_EDGE: u64 = 4;

/// An adjacency entry of a block node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct MaskedEdge {
    pub edge_type: EdgeTypeId,
    pub to: u32,
    pub ticks: SnapshotMask,
}

pub(super) struct SnapshotGraph {
    pub edge_types: EdgeTypes,
    pub observations: Observations,
    /// See [`Scope::count_edges`].
    pub graph_edge_count: usize,
    /// Both directions of each edge that an event can reach.
    adjacency: Adjacency<MaskedEdge>,
}

impl SnapshotGraph {
    pub fn build(graph: &Graph, scope: &Scope, context: &RunContext) -> Result<Self> {
        context.start_stage("building snapshots", None);
        let mut edge_types = EdgeTypes::new(graph);
        // An edge has one type for each pair of labels of its endpoints.
        let mut typed_edges: Vec<(u32, EdgeTypeId)> = Vec::with_capacity(graph.edges().len());
        for (edge, index) in graph.edges().iter().zip(0..) {
            for from in iter_labels(graph, edge.source) {
                let types = iter_labels(graph, edge.target).map(|to| edge_types.intern_type(from, edge.label, to));
                typed_edges.extend(types.map(|id| (index, id)));
            }
        }
        let is_reachable = edge_types.compute_reachability(scope.max_edges, scope.focus);
        let relevant_edges = (typed_edges.iter().filter(|(_, id)| is_reachable[id.0 as usize]))
            .map(|&(index, id)| (&graph.edges()[index as usize], id))
            .filter_map(|(edge, id)| Some((edge, id, scope.get_tick_range(edge.interval)?)));
        let copy_count: u64 = relevant_edges.clone().map(|(_, _, ticks)| get_block_range(&ticks).len() as u64).sum();
        let (graph_edge_count, typed_count) = (scope.count_edges(graph), typed_edges.len() as u64);
        let edge_count = graph_edge_count.max(typed_count);
        scope.check_size(copy_count, MAX_EDGE_COPIES.max(MAX_COPIES_PER_EDGE * edge_count))?;

        let mut interner = BlockNodeInterner::new(graph, scope, copy_count.max(typed_count));
        let mut forward_edges: Vec<(u32, MaskedEdge)> = Vec::new();
        let mut add_edge = |source, edge_type, target, ticks: &Range<u32>| {
            for block in get_block_range(ticks) {
                let (from, to) = (interner.intern_node(source, block), interner.intern_node(target, block));
                let ticks = build_tick_mask(ticks, block);
                match forward_edges.last_mut() {
                    Some((last_from, last)) if (*last_from, last.to, last.edge_type) == (from, to, edge_type) => {
                        last.ticks |= ticks;
                    }
                    _ => forward_edges.push((from, MaskedEdge { edge_type, to, ticks })),
                }
            }
        };
        for (edge, edge_type, ticks) in relevant_edges {
            context.check_cancelled()?;
            add_edge(edge.source, edge_type, edge.target, &ticks);
            if !edge.directed && edge_types.is_directed(edge.label) {
                let EdgeType { from, label, to, .. } = edge_types.get(edge_type);
                let opposite_type = edge_types.intern_type(to, label, from);
                add_edge(edge.target, opposite_type, edge.source, &ticks);
            }
        }
        drop(typed_edges);

        context.reserve_memory(2 * forward_edges.len() * size_of::<MaskedEdge>())?;
        let entries = forward_edges.iter().flat_map(|&(from, edge)| {
            let reverse = MaskedEdge { edge_type: edge_types.get_reverse(edge.edge_type), to: from, ticks: edge.ticks };
            [(from as usize, edge), (edge.to as usize, reverse)]
        });
        let adjacency = Adjacency::from_pairs_deduplicated(interner.count_nodes(), entries);
        drop(forward_edges);

        let mut blocks = interner.observation_blocks;
        for block in &mut blocks {
            block.ticks = adjacency.row(block.block_node as usize).iter().fold(0, |ticks, edge| ticks | edge.ticks);
        }
        let observations = Observations::new(blocks, edge_count, scope, context)?;
        Ok(Self { edge_types, observations, graph_edge_count: graph_edge_count as usize, adjacency })
    }

    /// Returns the highest support of an event with one edge, or `None` if no candidate has an edge.
    pub fn find_max_edge_support(&self) -> Option<u64> {
        let mut supports = FxHashMap::<EdgeTypeId, u64>::default();
        for block in self.observations.blocks() {
            for edges in self.get_edges(block.block_node).chunk_by(|left, right| left.edge_type == right.edge_type) {
                let ticks = edges.iter().fold(0, |ticks, edge| ticks | edge.ticks);
                *supports.entry(edges[0].edge_type).or_default() += u64::from(ticks.count_ones());
            }
        }
        supports.into_values().max()
    }

    /// Returns the edges of `block_node`, sorted by edge type.
    #[inline]
    pub fn get_edges(&self, block_node: u32) -> &[MaskedEdge] {
        self.adjacency.row(block_node as usize)
    }
}

impl DataGraph for SnapshotGraph {
    type EdgeType = EdgeTypeId;

    #[inline]
    fn get_neighbours(&self, block_node: u32, edge_type: EdgeTypeId) -> impl Iterator<Item = (u32, SnapshotMask)> {
        let edges = self.get_edges(block_node);
        edges[edges.partition_point(|edge| edge.edge_type < edge_type)..]
            .iter()
            .take_while(move |edge| edge.edge_type == edge_type)
            .map(|edge| (edge.to, edge.ticks))
    }
}

fn get_block_range(ticks: &Range<u32>) -> Range<u32> {
    ticks.start / TICKS_PER_BLOCK..ticks.end.div_ceil(TICKS_PER_BLOCK)
}

/// Returns the intersection of `ticks` with `block`, which must not be empty.
fn build_tick_mask(ticks: &Range<u32>, block: u32) -> SnapshotMask {
    let block_start = block * TICKS_PER_BLOCK;
    let (start, end) = (ticks.start.saturating_sub(block_start), (ticks.end - block_start).min(TICKS_PER_BLOCK));
    SnapshotMask::MAX >> (TICKS_PER_BLOCK - (end - start)) << start
}

/// Assigns ids to block nodes, and records an [`ObservationBlock`] for each block node of a candidate.
struct BlockNodeInterner {
    numbering: Numbering,
    is_candidate: FixedBitSet,
    is_recorded: FixedBitSet,
    observation_blocks: Vec<ObservationBlock>,
}

enum Numbering {
    /// Every pair of a node and a block has an id, which avoids a hash lookup.
    Dense { node_count: usize, blocks: Range<u32> },
    /// Ids are assigned on first use. Chosen when most dense ids would be unused.
    Sparse(FxHashMap<(NodeId, u32), u32>),
}

impl BlockNodeInterner {
    fn new(graph: &Graph, scope: &Scope, edge_count: u64) -> Self {
        let (node_count, blocks) = (graph.node_count(), get_block_range(&scope.tick_range));
        let numbering = if node_count as u64 * blocks.len() as u64 <= (2 * edge_count).min(u32::MAX.into()) {
            Numbering::Dense { node_count, blocks }
        } else {
            Numbering::Sparse(FxHashMap::default())
        };
        let mut is_candidate = FixedBitSet::with_capacity(node_count);
        is_candidate.extend(scope.candidates.iter().map(|node| node.index()));
        Self { numbering, is_candidate, is_recorded: FixedBitSet::new(), observation_blocks: Vec::new() }
    }

    #[inline]
    fn intern_node(&mut self, node: NodeId, block: u32) -> u32 {
        let block_node = match &mut self.numbering {
            Numbering::Dense { blocks, .. } => node.0 * blocks.len() as u32 + (block - blocks.start),
            Numbering::Sparse(ids) => {
                let next_id = ids.len() as u32;
                *ids.entry((node, block)).or_insert(next_id)
            }
        };
        if self.is_candidate.contains(node.index()) && !self.is_recorded.contains(block_node as usize) {
            self.is_recorded.grow_and_insert(block_node as usize);
            self.observation_blocks.push(ObservationBlock { node, block, block_node, ticks: 0, first_index: 0 });
        }
        block_node
    }

    fn count_nodes(&self) -> usize {
        match &self.numbering {
            Numbering::Dense { node_count, blocks } => node_count * blocks.len(),
            Numbering::Sparse(ids) => ids.len(),
        }
    }
}
