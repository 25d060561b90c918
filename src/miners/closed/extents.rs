//! ext(q): the nodes that have all the items of a pattern, regardless of edges.

use multiversion::multiversion;
use smallvec::SmallVec;

use super::items::{ItemId, Items};
use super::sets::{insert_bit, iter_ones};
use crate::graph::NodeId;

/// The size of the widest vector register.
type Block = [u64; 8];
const BLOCK_BITS: usize = 512;

/// An item gets a bitmap if at least one in this many nodes has it.
const MAX_BITMAP_SPARSITY: usize = 256;

pub(super) struct Extents<'a> {
    items: &'a Items,
    node_count: usize,
    /// Empty for a rare item.
    bitmaps: Vec<Vec<Block>>,
}

impl<'a> Extents<'a> {
    pub(super) fn new(items: &'a Items, node_count: usize) -> Self {
        let build_bitmap = |item| {
            let extent = items.get_extent(item);
            if extent.len() * MAX_BITMAP_SPARSITY < node_count {
                return Vec::new();
            }
            let mut blocks = vec![Block::default(); node_count.div_ceil(BLOCK_BITS)];
            extent.iter().for_each(|node| insert_bit(blocks.as_flattened_mut(), node.index()));
            blocks
        };
        Self { items, node_count, bitmaps: items.ids().map(build_bitmap).collect() }
    }

    /// Returns the ordinary support of `pattern`.
    pub(super) fn count_nodes(&self, pattern: &[ItemId]) -> u32 {
        match pattern {
            [] => return self.node_count as u32,
            &[item] => return self.items.get_extent(item).len() as u32,
            _ => {}
        }
        match self.get_bitmaps(pattern) {
            Some(bitmaps) => count_intersection(&bitmaps),
            None => self.filter_smallest_extent(pattern).len() as u32,
        }
    }

    /// Returns the extent of `pattern` in ascending order.
    pub(super) fn list_nodes(&self, pattern: &[ItemId]) -> Vec<NodeId> {
        let Some(bitmaps) = self.get_bitmaps(pattern) else { return self.filter_smallest_extent(pattern) };
        let words: Vec<u64> = (0..bitmaps[0].len()).flat_map(|block| intersect_block(&bitmaps, block)).collect();
        iter_ones(&words).map(|node| NodeId(node as u32)).collect()
    }

    /// Returns `None` if `pattern` is empty or one of its items has no bitmap.
    fn get_bitmaps(&self, pattern: &[ItemId]) -> Option<SmallVec<&[Block], 32>> {
        let mut bitmaps = SmallVec::new();
        for item in pattern {
            bitmaps.push(Some(self.bitmaps[item.index()].as_slice()).filter(|bitmap| !bitmap.is_empty())?);
        }
        (!pattern.is_empty()).then_some(bitmaps)
    }

    fn filter_smallest_extent(&self, pattern: &[ItemId]) -> Vec<NodeId> {
        let Some(&rarest) = pattern.iter().min_by_key(|&&item| self.items.get_extent(item).len()) else {
            return (0..self.node_count as u32).map(NodeId).collect();
        };
        let mut nodes = self.items.get_extent(rarest).to_vec();
        for &item in pattern.iter().filter(|&&item| item != rarest) {
            match self.bitmaps[item.index()].as_flattened() {
                [] => nodes.retain(|node| self.items.get_extent(item).binary_search(node).is_ok()),
                words => nodes.retain(|node| words[node.index() / 64] >> (node.0 % 64) & 1 == 1),
            }
        }
        nodes
    }
}

#[inline(always)]
fn intersect_block(bitmaps: &[&[Block]], block: usize) -> Block {
    let mut common = [u64::MAX; 8];
    for bitmap in bitmaps {
        let words = &bitmap[block];
        (0..8).for_each(|word| common[word] &= words[word]);
    }
    common
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
fn count_intersection(bitmaps: &[&[Block]]) -> u32 {
    let mut count = 0;
    for block in 0..bitmaps[0].len() {
        for word in intersect_block(bitmaps, block) {
            count += word.count_ones();
        }
    }
    count
}
