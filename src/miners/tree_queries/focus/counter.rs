//! Counts the candidates of a level. This is the only code of the level loop that reads extents.

use std::sync::OnceLock;

use itertools::Itertools;
use rayon::prelude::*;

use super::bits::{count_common, intersect_with, iter_bits, iter_members};
use super::items::Items;
use crate::Result;
use crate::graph::Adjacency;
use crate::search::RunContext;

/// The items of each node are listed only if there are at most this many in all.
const MAX_ROW_ENTRIES: u64 = 50_000_000;

/// A class whose intersections cost more than this is counted in parallel.
const MIN_PARALLEL_COST: f64 = 1e7;

/// The conjunctions that add one item to a common prefix. The union of any two is a candidate.
#[derive(Default)]
pub(super) struct CandidateClass<'a> {
    pub prefix: &'a [u32],
    pub prefix_support: u32,
    /// The added items, ascending.
    pub members: Vec<u32>,
    /// The sum of the supports of the conjunctions.
    pub total_support: u64,
}

/// Two ascending indices into [`CandidateClass::members`], and the support of their candidate.
pub(super) type FrequentPair = ([u32; 2], u32);

pub(super) struct PairCounter<'a> {
    items: &'a Items<'a>,
    entry_count: u64,
    /// The ascending items of each focus node.
    rows: OnceLock<Adjacency<u32>>,
}

impl CandidateClass<'_> {
    fn count_candidates(&self) -> f64 {
        (self.members.len() * self.members.len().saturating_sub(1) / 2) as f64
    }

    /// The sum of the candidates' supports, if all nodes have equally many members.
    fn estimate_occurrences(&self) -> f64 {
        (self.total_support as f64).powi(2) / (2.0 * f64::from(self.prefix_support))
    }
}

impl<'a> PairCounter<'a> {
    pub(super) fn new(items: &'a Items<'a>) -> Self {
        Self { items, entry_count: items.items.iter().map(|item| u64::from(item.support)).sum(), rows: OnceLock::new() }
    }

    /// The cost of [`Self::count_pairs`], in units of one intersected word.
    pub(super) fn estimate_cost(&self, class: &CandidateClass) -> f64 {
        let [by_intersection, by_scan] = self.estimate_costs(class);
        by_intersection.min(by_scan)
    }

    /// An upper estimate of the number of frequent candidates.
    pub(super) fn estimate_frequent_count(&self, class: &CandidateClass) -> f64 {
        class.count_candidates().min(class.estimate_occurrences() / self.items.min_support as f64)
    }

    fn estimate_costs(&self, class: &CandidateClass) -> [f64; 2] {
        let node_count = self.items.graph.count_focus_nodes() as f64;
        let by_intersection = (class.count_candidates() + class.members.len() as f64) * (node_count / 64.0 + 10.0);
        let row_cost = 20.0 + 4.0 * self.entry_count as f64 / node_count;
        let by_scan = f64::from(class.prefix_support) * row_cost
            + 20.0 * class.total_support as f64
            + 6.0 * class.estimate_occurrences()
            + class.count_candidates()
            + node_count / 32.0;
        [by_intersection, if self.entry_count <= MAX_ROW_ENTRIES { by_scan } else { f64::INFINITY }]
    }

    /// Returns the frequent candidates of `class`, sorted. `member_indices` is a buffer that calls can share.
    pub(super) fn count_pairs(
        &self,
        class: &CandidateClass,
        member_indices: &mut Vec<u32>,
        context: &RunContext,
    ) -> Result<Vec<FrequentPair>> {
        let (prefix_extent, [by_intersection, by_scan]) =
            (self.items.compute_extent(class.prefix.iter().copied()), self.estimate_costs(class));
        if by_scan < by_intersection {
            return self.scan_rows(class, &prefix_extent, member_indices, context);
        }
        let intersect_later_members = |first: usize, extent: &mut Vec<u64>, pairs: &mut Vec<FrequentPair>| {
            extent.clone_from(&prefix_extent);
            intersect_with(extent, &self.items.get(class.members[first]).extent);
            for (second, &item) in class.members.iter().enumerate().skip(first + 1) {
                let support = count_common(extent, &self.items.get(item).extent);
                if u64::from(support) >= self.items.min_support {
                    pairs.push(([first as u32, second as u32], support));
                }
            }
            context.check_cancelled()
        };
        let count_range = |range: std::ops::Range<usize>| {
            let (mut extent, mut pairs) = (Vec::new(), Vec::new());
            range
                .into_iter()
                .try_for_each(|first| intersect_later_members(first, &mut extent, &mut pairs))
                .map(|()| pairs)
        };
        let firsts = 0..class.members.len() - 1;
        if by_intersection < MIN_PARALLEL_COST {
            return count_range(firsts);
        }
        Ok(firsts.into_par_iter().map(|first| count_range(first..first + 1)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// Transposes the extents 64 nodes at a time, so that the writes stay in the CPU cache.
    fn list_rows(&self) -> Adjacency<u32> {
        let (node_count, mut rows) = (self.items.graph.count_focus_nodes(), Adjacency::default());
        let extents = self.items.items.iter().map(|item| &item.extent[..]).collect_vec();
        let mut block = vec![Vec::new(); 64];
        for index in 0..node_count.div_ceil(64) {
            for (id, extent) in (0..).zip(&extents) {
                for bit in iter_bits(extent[index]) {
                    block[bit].push(id);
                }
            }
            block.iter_mut().take(node_count - 64 * index).for_each(|row| rows.push(row.drain(..)));
        }
        rows
    }

    /// Counts in time proportional to the occurrences, which suits sparse data.
    fn scan_rows(
        &self,
        class: &CandidateClass,
        prefix_extent: &[u64],
        member_indices: &mut Vec<u32>,
        context: &RunContext,
    ) -> Result<Vec<FrequentPair>> {
        const NOT_A_MEMBER: u32 = u32::MAX;
        let rows = self.rows.get_or_init(|| self.list_rows());
        member_indices.resize(self.items.items.len(), NOT_A_MEMBER);
        (0..).zip(&class.members).for_each(|(index, &item)| member_indices[item as usize] = index);
        // The members of each node in descending order, and for each entry the start of its node's entries.
        let (mut entries, mut row_starts) =
            (vec![0; class.total_support as usize + 1], Vec::with_capacity(class.total_support as usize));
        let (first_member, mut len) = (class.members[0], 0);
        for node in iter_members(prefix_extent) {
            let start = len as u32;
            // Branchless: it writes every index, and advances only past that of a member.
            for &item in rows.row(node).iter().rev() {
                if item < first_member {
                    break;
                }
                entries[len] = member_indices[item as usize];
                len += usize::from(entries[len] != NOT_A_MEMBER);
            }
            row_starts.resize(len, start);
        }
        entries.truncate(len);
        class.members.iter().for_each(|&item| member_indices[item as usize] = NOT_A_MEMBER);

        let ranges =
            (0..).zip(&entries).zip(&row_starts).map(|((end, &member), &start)| (member as usize, [start, end]));
        let ranges = Adjacency::from_pairs(class.members.len(), ranges);
        let (mut supports, mut pairs) = (vec![0u32; class.members.len()], Vec::new());
        for first in 0..class.members.len() {
            context.check_cancelled()?;
            for &[start, end] in ranges.row(first) {
                entries[start as usize..end as usize].iter().for_each(|&second| supports[second as usize] += 1);
            }
            let later_supports = &mut supports[first + 1..];
            let frequent = later_supports.iter().positions(|&support| u64::from(support) >= self.items.min_support);
            pairs.extend(frequent.map(|offset| ([first as u32, (first + 1 + offset) as u32], later_supports[offset])));
            later_supports.fill(0);
        }
        Ok(pairs)
    }
}
