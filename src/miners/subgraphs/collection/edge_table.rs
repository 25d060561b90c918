//! The frequent edges of each vertex in a block of fixed length, which a scan reads without a branch.

use itertools::Itertools;

use super::embeddings::VertexOffset;
use crate::Result;
use crate::miners::subgraphs::search::SearchParameters;
use crate::pattern::graph::{EdgeTypeId, HostGraph};

/// The highest degree of most atoms.
pub(super) const SLOT_COUNT: usize = 4;

/// No edge has a higher type.
pub(super) const MAX_EDGE_TYPE: EdgeTypeId = EdgeTypeId(u32::MAX - 1);

/// The type of an unused slot.
const NO_EDGE_TYPE: EdgeTypeId = EdgeTypeId(u32::MAX);

/// Returns the size of a bit set of slots. The baseline x86-64 has no instruction for `count_ones`.
#[inline]
pub(super) fn count_slots(slots: u32) -> usize {
    const SIZES: [u8; 1 << SLOT_COUNT] = [0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4];
    SIZES[slots as usize % SIZES.len()].into()
}

#[derive(Clone, Copy)]
pub(super) struct EdgeBlock<V> {
    pub edge_types: [EdgeTypeId; SLOT_COUNT],
    /// An unused slot has the vertex itself.
    pub neighbours: [V; SLOT_COUNT],
    /// The number of unused slots, or `u8::MAX` if the edges do not fit.
    pub unused_count: u8,
    /// A bit for each slot whose neighbour is a leaf with the same type as that of the previous slot. The two are
    /// interchangeable, so an occurrence needs the later one only if it has the earlier one.
    pub twin_slots: u8,
}

pub(super) struct EdgeTable<V> {
    /// Indexed by vertex.
    pub blocks: Vec<EdgeBlock<V>>,
    /// Indexed by edge type. It is 0 for an infrequent type, and for the odd id of a symmetric one.
    pub supports: Vec<u32>,
    /// For each edge type, whether enough member graphs have a further frequent edge at its far end.
    pub is_extensible: Vec<bool>,
}

impl<V: VertexOffset> EdgeTable<V> {
    pub(super) fn new(SearchParameters { input, min_support, budget, .. }: SearchParameters) -> Result<Self> {
        let (host, edge_types) = (&input.host, (0..input.host.edge_types().len() as u32).map(EdgeTypeId));
        let supports = edge_types.clone().map(|id| input.count_edge_support(id));
        let supports = supports.map(|support| if support >= min_support { support as u32 } else { 0 }).collect_vec();
        let mut blocks = Vec::with_capacity(input.vertex_count);
        for vertices in (0..host.partition_count()).map(|member| host.get_vertex_range(member)) {
            budget.spend_shared(vertices.len())?;
            blocks.extend(vertices.clone().map(|vertex| EdgeBlock::new(host, &supports, vertices.start, vertex)));
        }
        let is_extensible = edge_types.map(|id| {
            let far_ends = host.get_vertices_with_edge_type(host.reverse_edge_type(id)).iter();
            let inner_ends =
                far_ends.filter(|&&vertex| usize::from(blocks[vertex as usize].unused_count) != SLOT_COUNT - 1);
            inner_ends.map(|&vertex| host.get_partition(vertex)).dedup().nth(min_support.max(1) as usize - 1).is_some()
        });
        Ok(Self { is_extensible: is_extensible.collect(), blocks, supports })
    }
}

impl<V: VertexOffset> EdgeBlock<V> {
    /// `base` is the first vertex of the member graph.
    fn new(host: &HostGraph, supports: &[u32], base: u32, vertex: u32) -> Self {
        let mut block = Self {
            edge_types: [NO_EDGE_TYPE; SLOT_COUNT],
            neighbours: [V::from_u32(vertex - base); SLOT_COUNT],
            unused_count: SLOT_COUNT as u8,
            twin_slots: 0,
        };
        let half_edges =
            host.get_half_edges(vertex).iter().filter(|half_edge| supports[half_edge.edge_type.index()] > 0);
        let mut previous_leaf_type = None;
        for (slot, half_edge) in half_edges.enumerate() {
            if slot == SLOT_COUNT {
                return Self { unused_count: u8::MAX, ..block };
            }
            block.edge_types[slot] = half_edge.edge_type;
            block.neighbours[slot] = V::from_u32(half_edge.neighbour - base);
            block.unused_count -= 1;
            let leaf_type = (host.get_half_edges(half_edge.neighbour).len() == 1).then_some(half_edge.edge_type);
            block.twin_slots |= u8::from(leaf_type.is_some() && leaf_type == previous_leaf_type) << slot;
            previous_leaf_type = leaf_type;
        }
        block
    }

    #[inline]
    pub(super) fn is_hub(&self) -> bool {
        self.unused_count == u8::MAX
    }

    /// Returns the bit set of the slots whose neighbours pass the Bloom filter `image_bits`.
    #[inline]
    pub(super) fn filter_slots(&self, image_bits: u64) -> u32 {
        let is_set = |neighbour: V| image_bits & 1 << (neighbour.into() % u64::BITS) != 0;
        self.neighbours.iter().rev().fold(0, |slots, &neighbour| 2 * slots + u32::from(is_set(neighbour)))
    }

    /// Returns the bit set of the slots that have an edge of at most `max_edge_type`.
    #[inline]
    pub(super) fn select_slots(&self, max_edge_type: EdgeTypeId) -> u32 {
        self.edge_types.iter().rev().fold(0, |slots, &edge_type| 2 * slots + u32::from(edge_type <= max_edge_type))
    }
}
