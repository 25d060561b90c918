//! An *observation* is a pair of a candidate and a tick in which it has an edge. An event can hold only at
//! observations, so its matches are a bit set over them, ordered by candidate and then by tick.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use super::scope::Scope;
use crate::Result;
use crate::graph::NodeId;
use crate::graph::ticks::Tick;
use crate::pattern::simulation::SnapshotMask;
use crate::search::RunContext;

/// Ticks are grouped into blocks that fit one [`SnapshotMask`], with the earliest tick in the lowest bit.
pub(super) const TICKS_PER_BLOCK: u32 = SnapshotMask::BITS;

/// The tick duration is rejected if the observation count exceeds both the absolute and the per-edge limit.
const MAX_OBSERVATIONS: u64 = 16 << 20;
const MAX_OBSERVATIONS_PER_EDGE: u64 = 64;

/// The memory that one observation takes here and in the window index.
const BYTES_PER_OBSERVATION: usize = 20;

pub(super) type ObservationSet = FixedBitSet;

/// The observations of one candidate in one block.
#[derive(Clone, Copy, Debug)]
pub(super) struct ObservationBlock {
    pub node: NodeId,
    pub block: u32,
    /// The node of the snapshot graph for `node` in `block`.
    pub block_node: u32,
    pub ticks: SnapshotMask,
    pub first_index: u32,
}

impl ObservationBlock {
    fn get_index_range(&self) -> Range<usize> {
        self.first_index as usize..(self.first_index + self.ticks.count_ones()) as usize
    }

    /// Inserts the observations at `ticks`, which must be a subset of `self.ticks`, into `set`.
    #[inline]
    pub fn insert_ticks(&self, ticks: SnapshotMask, set: &mut ObservationSet) {
        for bit in iter_set_bits(ticks) {
            set.insert((self.first_index + (self.ticks & !(SnapshotMask::MAX << bit)).count_ones()) as usize);
        }
    }
}

pub(super) struct Observations {
    blocks: Vec<ObservationBlock>,
    ticks: Vec<Tick>,
}

impl Observations {
    pub fn new(
        mut blocks: Vec<ObservationBlock>,
        edge_count: u64,
        scope: &Scope,
        context: &RunContext,
    ) -> Result<Self> {
        let count: u64 = blocks.iter().map(|block| u64::from(block.ticks.count_ones())).sum();
        scope.check_size(count, (MAX_OBSERVATIONS_PER_EDGE * edge_count).clamp(MAX_OBSERVATIONS, u32::MAX.into()))?;
        context.reserve_memory(count as usize * BYTES_PER_OBSERVATION)?;
        blocks.sort_unstable_by_key(|entry| (entry.node, entry.block));
        let mut ticks = Vec::with_capacity(count as usize);
        for entry in &mut blocks {
            entry.first_index = ticks.len() as u32;
            ticks.extend(iter_set_bits(entry.ticks).map(|bit| Tick(entry.block * TICKS_PER_BLOCK + bit)));
        }
        Ok(Self { blocks, ticks })
    }

    pub fn len(&self) -> usize {
        self.ticks.len()
    }

    pub fn blocks(&self) -> &[ObservationBlock] {
        &self.blocks
    }

    pub fn create_empty_set(&self) -> ObservationSet {
        ObservationSet::with_capacity(self.len())
    }

    pub fn create_full_set(&self) -> ObservationSet {
        let mut set = self.create_empty_set();
        set.insert_range(..);
        set
    }

    pub fn get_tick(&self, index: usize) -> Tick {
        self.ticks[index]
    }

    pub fn get_node(&self, index: usize) -> NodeId {
        self.blocks[self.blocks.partition_point(|block| block.first_index as usize <= index) - 1].node
    }

    /// Returns the indices of the observations of `node`.
    pub fn get_node_range(&self, node: NodeId) -> Range<usize> {
        let get_first_index =
            |block: usize| self.blocks.get(block).map_or(self.len(), |entry| entry.first_index as usize);
        get_first_index(self.blocks.partition_point(|block| block.node < node))
            ..get_first_index(self.blocks.partition_point(|block| block.node <= node))
    }

    /// Returns the index range of each candidate that has an observation.
    pub fn iter_candidate_ranges(&self) -> impl Iterator<Item = Range<usize>> {
        (self.blocks.chunk_by(|left, right| left.node == right.node))
            .map(|blocks| blocks[0].get_index_range().start..blocks[blocks.len() - 1].get_index_range().end)
    }

    /// Returns the blocks that intersect `set`, each with the ticks of the intersection.
    pub fn group_by_block(&self, set: &ObservationSet) -> Vec<(&ObservationBlock, SnapshotMask)> {
        let (mut groups, mut remaining) = (Vec::<(&ObservationBlock, SnapshotMask)>::new(), &self.blocks[..]);
        let mut block_end = 0;
        for index in set.ones() {
            if index >= block_end {
                while remaining.get(1).is_some_and(|next| next.first_index as usize <= index) {
                    remaining = &remaining[1..];
                }
                block_end = remaining[0].get_index_range().end;
                groups.push((&remaining[0], 0));
            }
            let (_, ticks) = groups.last_mut().expect("the first index starts a group");
            *ticks |= 1 << (self.ticks[index].0 % TICKS_PER_BLOCK);
        }
        groups
    }
}

fn iter_set_bits(mut mask: SnapshotMask) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let lowest = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        lowest
    })
}
