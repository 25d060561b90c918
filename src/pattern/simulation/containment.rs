//! Simulation of one small pattern in another. The node set of each vertex is one machine word, so a test allocates
//! nothing; pattern searches run it for millions of pairs.

use super::pattern::{HalfEdge, ROOT};

/// The maximum vertex count of both arguments of [`matches_at_root`].
pub const MAX_SMALL_PATTERN_VERTICES: usize = u16::BITS as usize;

/// Returns whether the root of `data` matches the root of `pattern`. Both list both directions of each edge.
#[inline]
pub fn matches_at_root<T: PartialEq>(pattern: &[HalfEdge<T>], data: &[HalfEdge<T>]) -> bool {
    // An edge type includes the labels of both endpoints, so the sets need no initial label filter.
    let mut node_sets = [u16::MAX; MAX_SMALL_PATTERN_VERTICES];
    loop {
        let previous = node_sets;
        for constraint in pattern {
            let targets = node_sets[usize::from(constraint.to)];
            let edges =
                data.iter().filter(|edge| edge.edge_type == constraint.edge_type && targets >> edge.to & 1 == 1);
            node_sets[usize::from(constraint.from)] &= edges.fold(0, |sources, edge| sources | 1 << edge.from);
        }
        let root_matches = node_sets[usize::from(ROOT)] >> ROOT & 1 == 1;
        if !root_matches || node_sets == previous {
            return root_matches;
        }
    }
}
