//! Partial matches, represented so that distinct answers can be counted without enumeration.

/// The sums of a [`SparseAccumulator`] with this many ids do not stay in the CPU cache.
const MIN_UNCACHED_IDS: usize = 1 << 17;

/// Such an accumulator is drained in ascending order, if one id in this many has a sum.
const SCANNED_ID_DIVISOR: usize = 16;

/// Of a longer list, only this many sums are prefetched, so that they do not evict each other.
const MAX_PREFETCHED_IDS: usize = 64;

/// The matches of the traversed subtree, for one assignment of its columns.
///
/// Each distinct tuple of the traversed variables determines a *set* of possible values for the current node. Tuples
/// with equal sets are equivalent for the remaining traversal, so only the set is stored, weighted by the tuple count.
/// At a variable or a constant every set is a *singleton*. At an existential node it can be a larger *group*.
#[derive(Clone, Debug, Default)]
pub(super) struct PartialMatch {
    singletons: Vec<(u32, u64)>,
    members: Vec<u32>,
    /// The end offset of each group in `members`, and its weight.
    groups: Vec<(usize, u64)>,
}

impl PartialMatch {
    pub(super) fn singletons(&self) -> &[(u32, u64)] {
        &self.singletons
    }

    pub(super) fn groups(&self) -> impl Iterator<Item = (&[u32], u64)> {
        let mut start = 0;
        self.groups.iter().map(move |&(end, weight)| (&self.members[std::mem::replace(&mut start, end)..end], weight))
    }

    pub(super) fn has_groups(&self) -> bool {
        !self.groups.is_empty()
    }

    #[inline]
    pub(super) fn add_singleton(&mut self, node: u32, weight: u64) {
        self.singletons.push((node, weight));
    }

    #[inline]
    pub(super) fn add_group(&mut self, nodes: impl IntoIterator<Item = u32>, weight: u64) {
        self.members.extend(nodes);
        self.groups.push((self.members.len(), weight));
    }

    /// Adds a group of `size` members for [`Self::set_member`] to initialise, and returns the offset of the first.
    #[inline]
    pub(super) fn reserve_group(&mut self, size: usize, weight: u64) -> usize {
        self.add_group(std::iter::repeat_n(0, size), weight);
        self.members.len() - size
    }

    #[inline]
    pub(super) fn set_member(&mut self, offset: usize, node: u32) {
        self.members[offset] = node;
    }

    /// Sums the weights of singletons with the same node.
    pub(super) fn merge_singletons(&mut self, accumulator: &mut SparseAccumulator) {
        self.singletons.drain(..).for_each(|(node, weight)| accumulator.add(node, weight));
        accumulator.drain(|node, weight| self.singletons.push((node, weight)));
    }

    #[inline]
    pub(super) fn clear(&mut self) {
        self.singletons.clear();
        self.members.clear();
        self.groups.clear();
    }

    /// The number of distinct answers. Valid only at the root.
    #[inline]
    pub(super) fn count_answers(&self) -> u64 {
        self.singletons.iter().fold(0, |sum, &(_, weight)| sum.saturating_add(weight))
    }

    /// Whether the upper bound on the answer count, given `bounds`, is at least `threshold`.
    #[inline]
    pub(super) fn may_reach(&self, threshold: u64, bounds: &[u64]) -> bool {
        let mut remaining = threshold;
        let mut is_reached = |node: u32, weight: u64| {
            remaining = remaining.saturating_sub(weight.saturating_mul(bounds[node as usize]));
            remaining == 0
        };
        self.singletons.iter().any(|&(node, weight)| is_reached(node, weight))
            || self.groups().any(|(nodes, weight)| nodes.iter().any(|&node| is_reached(node, weight)))
    }
}

/// The partitions into which an operation splits a partial match, indexed by a dense id.
pub(super) struct Partitions {
    partitions: Vec<PartialMatch>,
    is_used: Vec<bool>,
    used_ids: Vec<u32>,
}

impl Partitions {
    pub(super) fn new(id_count: usize) -> Self {
        Self {
            partitions: vec![PartialMatch::default(); id_count],
            is_used: vec![false; id_count],
            used_ids: Vec::new(),
        }
    }

    #[inline]
    pub(super) fn get_or_insert(&mut self, id: u32) -> &mut PartialMatch {
        let partition = &mut self.partitions[id as usize];
        if !std::mem::replace(&mut self.is_used[id as usize], true) {
            self.used_ids.push(id);
            partition.clear();
        }
        partition
    }

    pub(super) fn for_each(&mut self, mut update: impl FnMut(&mut PartialMatch)) {
        self.used_ids.iter().for_each(|&id| update(&mut self.partitions[id as usize]));
    }

    /// Drains final answer counts by partition id from `totals`, and adds a partition for each that reaches `threshold`.
    #[inline]
    pub(super) fn add_totals(&mut self, totals: &mut SparseAccumulator, threshold: u64) {
        totals.drain(|id, total| {
            if total >= threshold {
                self.get_or_insert(id).add_singleton(0, total);
            }
        });
    }

    /// Removes and returns a non-empty partition.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<(u32, &PartialMatch)> {
        let id = self.used_ids.pop()?;
        self.is_used[id as usize] = false;
        Some((id, &self.partitions[id as usize]))
    }
}

/// Sums weights by id. Draining takes time proportional to the number of ids that were added.
pub(super) struct SparseAccumulator {
    sums: Vec<u64>,
    /// Has one more element than `sums`, so that an id can be written before it is known to be new.
    touched_ids: Vec<u32>,
    count: usize,
}

impl SparseAccumulator {
    pub(super) fn new(id_count: usize) -> Self {
        Self { sums: vec![0; id_count], touched_ids: vec![0; id_count + 1], count: 0 }
    }

    /// Loads the sums of the ids in `lists` into the CPU cache. These loads overlap, unlike those of [`Self::add_all`].
    #[inline]
    pub(super) fn prefetch<'a>(&self, lists: impl Iterator<Item = &'a [u32]>) {
        if self.sums.len() >= MIN_UNCACHED_IDS {
            let ids = lists.flat_map(|ids| &ids[..ids.len().min(MAX_PREFETCHED_IDS)]);
            std::hint::black_box(ids.fold(0, |bits, &id| bits ^ self.sums[id as usize]));
        }
    }

    /// `weight` must be positive.
    #[inline]
    pub(super) fn add(&mut self, id: u32, weight: u64) {
        self.add_all(&[id], weight);
    }

    #[inline]
    pub(super) fn add_all(&mut self, ids: &[u32], weight: u64) {
        let (sums, touched_ids, mut count) = (&mut self.sums[..], &mut self.touched_ids[..], self.count);
        for &id in ids {
            let sum = &mut sums[id as usize];
            // Branch-free, because whether an id is new is unpredictable.
            touched_ids[count] = id;
            count += usize::from(*sum == 0);
            *sum = sum.saturating_add(weight);
        }
        self.count = count;
    }

    #[inline]
    pub(super) fn drain(&mut self, mut visit: impl FnMut(u32, u64)) {
        if self.sums.len() >= MIN_UNCACHED_IDS && self.count * SCANNED_ID_DIVISOR >= self.sums.len() {
            self.sort_touched_ids();
        }
        for &id in &self.touched_ids[..std::mem::take(&mut self.count)] {
            visit(id, std::mem::take(&mut self.sums[id as usize]));
        }
    }

    /// With sorted ids, this and the next operation read their arrays sequentially.
    fn sort_touched_ids(&mut self) {
        let mut count = 0;
        for (id, &sum) in (0..).zip(&self.sums) {
            self.touched_ids[count] = id;
            count += usize::from(sum != 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_accumulator_drains_each_sum_once() {
        let mut accumulator = SparseAccumulator::new(MIN_UNCACHED_IDS);
        for stride in [1, 3, 2 * SCANNED_ID_DIVISOR] {
            let ids: Vec<u32> = (0..MIN_UNCACHED_IDS as u32).step_by(stride).rev().collect();
            [2, 5].into_iter().for_each(|weight| accumulator.add_all(&ids, weight));
            let mut sums = Vec::new();
            accumulator.drain(|id, sum| sums.push((id, sum)));
            sums.sort_unstable();
            assert!(sums.into_iter().eq(ids.iter().rev().map(|&id| (id, 7))), "stride {stride}");
        }
    }
}
