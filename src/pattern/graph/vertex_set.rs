//! A bit set over a range of host vertices, such as those of one label.

use std::ops::Range;

use fixedbitset::FixedBitSet;

#[derive(Clone, Debug)]
pub struct VertexSet {
    start: u32,
    bits: FixedBitSet,
}

impl VertexSet {
    /// All of `vertices` must be in `range`.
    pub fn new(range: Range<u32>, vertices: &[u32]) -> Self {
        let mut bits = FixedBitSet::with_capacity(range.len());
        vertices.iter().for_each(|&vertex| bits.insert((vertex - range.start) as usize));
        Self { start: range.start, bits }
    }

    pub fn range(&self) -> Range<u32> {
        self.start..self.start + self.bits.len() as u32
    }

    #[inline]
    pub fn contains(&self, vertex: u32) -> bool {
        self.bits.contains(vertex.wrapping_sub(self.start) as usize)
    }

    /// Returns whether `vertex` was absent.
    #[inline]
    pub fn insert(&mut self, vertex: u32) -> bool {
        !self.bits.put((vertex - self.start) as usize)
    }

    #[inline]
    pub fn remove(&mut self, vertex: u32) {
        self.bits.remove((vertex - self.start) as usize);
    }

    pub fn count_vertices(&self) -> u64 {
        self.bits.count_ones(..) as u64
    }

    /// Iterates in ascending order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = u32> {
        self.bits.ones().map(|offset| self.start + offset as u32)
    }

    /// `other` must have the same range.
    pub fn intersect_with(&mut self, other: &Self) {
        debug_assert_eq!(self.range(), other.range());
        self.bits.intersect_with(&other.bits);
    }
}
