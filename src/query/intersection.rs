//! Intersections of ascending lists of nodes, at an amortised cost of about the length of the shorter list.

use crate::pattern::graph::take_prefix;

/// From this ratio of lengths, searching in the longer list is faster than merging, and than testing flags.
const MIN_SEARCH_RATIO: usize = 12;
const MAX_FLAGGED_RATIO: usize = 32;

/// Intersects a list that rarely changes with many others. Once that has cost as much as one pass over the list, it sets a
/// flag for each of its nodes, so that a node of another list takes one lookup.
pub(super) struct ListIntersector<'a> {
    node_count: usize,
    /// Indexed by node. It is allocated on first use.
    flags: Vec<bool>,
    stable_list: &'a [u32],
    is_flagged: bool,
    /// The work since `stable_list` changed.
    spent_work: usize,
}

impl<'a> ListIntersector<'a> {
    pub(super) fn new(node_count: usize) -> Self {
        Self { node_count, flags: Vec::new(), stable_list: &[], is_flagged: false, spent_work: 0 }
    }

    /// Writes the nodes that are in both lists to the start of `output`, which only grows, and returns their number.
    #[inline]
    pub(super) fn intersect_lists(&mut self, stable_list: &'a [u32], other: &[u32], output: &mut Vec<u32>) -> usize {
        if !std::ptr::eq(stable_list, self.stable_list) {
            self.set_flags(false);
            (self.stable_list, self.spent_work) = (stable_list, 0);
        }
        if output.len() < other.len() {
            output.resize(other.len(), 0);
        }
        self.spent_work += MIN_SEARCH_RATIO * other.len().min(stable_list.len());
        if self.spent_work < stable_list.len() || other.len() >= MAX_FLAGGED_RATIO * stable_list.len() {
            let (shorter, longer) =
                if other.len() < stable_list.len() { (other, stable_list) } else { (stable_list, other) };
            let values = &mut output[..shorter.len()];
            values.copy_from_slice(shorter);
            return retain_common(values, longer);
        }
        self.set_flags(true);
        let (slots, flags, mut kept_count) = (&mut output[..], &self.flags[..], 0);
        for &node in other {
            slots[kept_count] = node;
            kept_count += usize::from(flags[node as usize]);
        }
        kept_count
    }

    #[inline]
    fn set_flags(&mut self, is_flagged: bool) {
        if std::mem::replace(&mut self.is_flagged, is_flagged) != is_flagged {
            self.flags.resize(self.node_count, false);
            self.stable_list.iter().for_each(|&node| self.flags[node as usize] = is_flagged);
        }
    }
}

/// Moves those of `values` that are in `other`, which is at least as long, to the start, and returns their number.
pub(super) fn retain_common(values: &mut [u32], mut other: &[u32]) -> usize {
    let (mut left, mut right, mut kept_count) = (0, 0, 0);
    if other.len() >= MIN_SEARCH_RATIO * values.len() {
        for index in 0..values.len() {
            let value = values[index];
            other = &other[take_prefix(other, |&entry| entry < value).len()..];
            values[kept_count] = value;
            kept_count += usize::from(other.first() == Some(&value));
        }
        return kept_count;
    }
    // Branch-free, because the comparisons are unpredictable.
    while left < values.len() && right < other.len() {
        let (value, entry) = (values[left], other[right]);
        values[kept_count] = value;
        kept_count += usize::from(value == entry);
        left += usize::from(value <= entry);
        right += usize::from(value >= entry);
    }
    kept_count
}
