//! A node set with local ids from 0, so that its subsets are short bitsets and degrees are population counts.
//!
//! Functions with a `SINGLE_WORD` parameter are specialised for frames of at most 64 nodes, which contain most
//! patterns.

use crate::graph::{Adjacency, NodeId};
use crate::miners::closed::sets::{insert_bit, iter_ones, iter_word_ones};
use crate::miners::closed::structure::Subgraph;

/// A sweep removes only the ends of a long path, so after this many sweeps the general algorithm is used.
const MAX_SWEEPS: usize = 12;

pub(super) struct Frame {
    /// The number of words in a subset.
    pub width: usize,
    /// Ascending. Empty in a graph without edges.
    pub nodes: Vec<NodeId>,
    /// For each node, the non-zero words of its neighbour bitset as (word index, word). An isolated node has one zero
    /// word, so that in a single-word frame the entry index equals the local id.
    neighbours: Adjacency<(u32, u64)>,
}

impl Frame {
    pub(super) fn without_edges(size: usize) -> Self {
        Self { width: size.div_ceil(64), nodes: Vec::new(), neighbours: Adjacency::default() }
    }

    pub(super) fn from_subgraph(nodes: Vec<NodeId>, subgraph: &Subgraph) -> Self {
        let (mut frame, mut row) = (Self::without_edges(nodes.len()), Vec::new());
        for node in 0..nodes.len() as u32 {
            subgraph.neighbours(node).iter().for_each(|&neighbour| add_to_row(&mut row, neighbour));
            frame.push_row(&mut row);
        }
        Self { nodes, ..frame }
    }

    /// Returns the frame of the subset `set`, and writes the new local id of each of its nodes to `new_indexes`.
    #[inline(always)]
    pub(super) fn restrict(&self, set: &[u64], size: u32, new_indexes: &mut Vec<u32>) -> Self {
        new_indexes.resize(new_indexes.len().max(64 * self.width), 0);
        iter_ones(set).zip(0..).for_each(|(old_index, new_index)| new_indexes[old_index] = new_index);
        let (mut frame, mut row) = (Self::without_edges(size as usize), Vec::new());
        if !self.nodes.is_empty() {
            for node in iter_ones(set) {
                for &(index, word) in self.neighbours.row(node) {
                    let index = index as usize;
                    iter_word_ones(word & set[index])
                        .for_each(|bit| add_to_row(&mut row, new_indexes[64 * index + bit]));
                }
                frame.push_row(&mut row);
                frame.nodes.push(self.nodes[node]);
            }
        }
        frame
    }

    fn push_row(&mut self, row: &mut Vec<(u32, u64)>) {
        if row.is_empty() {
            row.push((0, 0));
        }
        self.neighbours.push(row.drain(..));
    }

    #[inline(always)]
    fn count_neighbours<const SINGLE_WORD: bool>(&self, node: usize, set: &[u64]) -> u32 {
        if SINGLE_WORD {
            return (self.neighbours.entries()[node].1 & set[0]).count_ones();
        }
        let mut degree = 0;
        for &(index, word) in self.neighbours.row(node) {
            degree += (word & set[index as usize]).count_ones();
        }
        degree
    }

    /// Writes the nodes of `set` to `members`, and returns the number of edges among them.
    #[inline(always)]
    pub(super) fn list_members<const SINGLE_WORD: bool>(&self, set: &[u64], members: &mut Vec<NodeId>) -> u64 {
        members.clear();
        let mut degree_sum = 0;
        for (index, &word) in set.iter().enumerate() {
            for bit in iter_word_ones(word) {
                members.push(self.nodes[64 * index + bit]);
                degree_sum += u64::from(self.count_neighbours::<SINGLE_WORD>(64 * index + bit, set));
            }
        }
        degree_sum / 2
    }

    /// Removes nodes with fewer than `min_degree` neighbours from `set`, which has `size` nodes. Returns the new size
    /// and whether it is final: a fixed point, or below `min_size`.
    #[inline(always)]
    pub(super) fn peel<const SINGLE_WORD: bool>(
        &self,
        set: &mut [u64],
        mut size: u32,
        min_degree: u32,
        min_size: u32,
    ) -> (u32, bool) {
        for _ in 0..MAX_SWEEPS {
            let previous_size = std::mem::take(&mut size);
            for index in 0..if SINGLE_WORD { 1 } else { set.len() } {
                let mut passing = 0;
                for bit in iter_word_ones(set[index]) {
                    passing |=
                        u64::from(self.count_neighbours::<SINGLE_WORD>(64 * index + bit, set) >= min_degree) << bit;
                }
                set[index] = passing;
                size += passing.count_ones();
            }
            if size == previous_size || size < min_size {
                return (size, true);
            }
        }
        (size, false)
    }

    /// Restricts `set` to the sorted nodes `kept`.
    pub(super) fn retain_nodes(&self, set: &mut [u64], kept: &[NodeId]) {
        let mut kept = kept.iter().peekable();
        for index in 0..set.len() {
            for local_id in iter_word_ones(std::mem::take(&mut set[index])).map(|bit| 64 * index + bit) {
                if kept.next_if_eq(&&self.nodes[local_id]).is_some() {
                    insert_bit(set, local_id);
                }
            }
        }
    }
}

/// Successive calls must have ascending `local_id`s.
#[inline(always)]
fn add_to_row(row: &mut Vec<(u32, u64)>, local_id: u32) {
    let (index, bit) = (local_id / 64, 1 << (local_id % 64));
    match row.last_mut() {
        Some((last, word)) if *last == index => *word |= bit,
        _ => row.push((index, bit)),
    }
}
