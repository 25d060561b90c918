//! Structural properties of a pattern, which has at most 64 vertices.

use itertools::Itertools;
use smallvec::SmallVec;

use crate::pattern::graph::{PatternEdge, SmallGraph};

pub(super) type PerVertex<T> = SmallVec<T, 32>;

/// Iterates over the ascending elements of a bit set.
#[inline]
pub(super) fn iter_bits(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (bits != 0).then(|| bits.trailing_zeros() as usize)?;
        bits &= bits - 1;
        Some(index)
    })
}

/// A non-linear hash of two values, so that sums of hashes rarely collide.
#[inline]
pub(super) fn mix_hashes(first: u64, second: u64) -> u64 {
    let product = u128::from(first ^ 0x243f_6a88_85a3_08d3) * u128::from(second ^ 0x9e37_79b9_7f4a_7c15);
    product as u64 ^ (product >> 64) as u64
}

pub(super) fn count_degrees<L>(pattern: &SmallGraph<L>) -> PerVertex<u32> {
    let mut degrees: PerVertex<u32> = pattern.vertices.iter().map(|_| 0).collect();
    pattern.edges.iter().flat_map(|edge| [edge.source, edge.target]).for_each(|vertex| degrees[vertex] += 1);
    degrees
}

/// Returns `pattern` without labels, directions and parallel edges.
pub(super) fn to_skeleton<L>(pattern: &SmallGraph<L>) -> SmallGraph {
    let pairs = pattern.edges.iter().map(|edge| {
        PatternEdge { source: edge.source, target: edge.target, directed: false, label: 0 }.to_normalized()
    });
    SmallGraph { vertices: vec![0; pattern.vertices.len()], edges: pairs.unique().collect() }
}
