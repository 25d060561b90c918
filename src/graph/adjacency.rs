//! Compressed sparse rows: a slice of entries for each key in `0..row_count`.

use std::ops::Range;

const MIN_PREFETCHED_ENTRIES: usize = 1 << 18;

/// The row count of a block, whose per-entry scratch data should stay in the CPU cache.
const BLOCK_ROWS: usize = 256;

/// It holds fewer than 2^32 entries.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Adjacency<T> {
    offsets: Vec<u32>,
    entries: Vec<T>,
}

impl<T> Default for Adjacency<T> {
    fn default() -> Self {
        Self { offsets: vec![0], entries: Vec::new() }
    }
}

impl<T: Copy + Default> Adjacency<T> {
    /// Groups `(row, entry)` pairs by row, preserving their order within a row. Iterates over `pairs` twice.
    pub fn from_pairs(row_count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self {
        // The counts are shifted by two indexes, so that the fill pass leaves the start of each row at `offsets[row]`.
        let mut offsets = vec![0_u32; row_count + 2];
        let entry_count = to_offset(pairs.clone().map(|(row, _)| offsets[row + 2] += 1).fold(0, |count, ()| count + 1));
        for row in 2..offsets.len() {
            offsets[row] += offsets[row - 1];
        }
        let mut entries = vec![T::default(); entry_count as usize];
        pairs.for_each(|(row, entry)| {
            entries[offsets[row + 1] as usize] = entry;
            offsets[row + 1] += 1;
        });
        offsets.pop();
        Self { offsets, entries }
    }

    /// As [`Self::from_pairs`], with each row sorted and deduplicated.
    pub fn from_pairs_deduplicated(row_count: usize, pairs: impl Iterator<Item = (usize, T)> + Clone) -> Self
    where
        T: Ord,
    {
        let Self { mut offsets, mut entries } = Self::from_pairs(row_count, pairs);
        let mut kept_count = 0;
        for row in 0..row_count {
            let (range, row_start) = (offsets[row] as usize..offsets[row + 1] as usize, kept_count);
            entries[range.clone()].sort_unstable();
            offsets[row] = row_start as u32;
            for index in range {
                if kept_count == row_start || entries[kept_count - 1] != entries[index] {
                    entries[kept_count] = entries[index];
                    kept_count += 1;
                }
            }
        }
        offsets[row_count] = kept_count as u32;
        entries.truncate(kept_count);
        Self { offsets, entries }
    }

    /// Returns a copy with only the entries that satisfy `predicate`.
    pub fn filter_entries(&self, predicate: impl Fn(T) -> bool) -> Self {
        let (mut entries, mut ranks) = (Vec::with_capacity(self.entries.len()), Vec::new());
        let mut offsets = Vec::with_capacity(self.offsets.len());
        offsets.push(0);
        for (block_offsets, block) in self.iter_blocks() {
            let mut kept_count = entries.len();
            entries.extend_from_slice(block);
            ranks.resize(block.len() + 1, 0);
            ranks[0] = kept_count as u32;
            // Branchless: copies every entry and advances `kept_count` only if `predicate` holds.
            let output = &mut entries[..];
            for (&entry, rank) in block.iter().zip(&mut ranks[1..]) {
                output[kept_count] = entry;
                kept_count += usize::from(predicate(entry));
                *rank = kept_count as u32;
            }
            entries.truncate(kept_count);
            offsets.extend(block_offsets[1..].iter().map(|end| ranks[(end - block_offsets[0]) as usize]));
        }
        Self { offsets, entries }
    }
}

impl<T> Adjacency<T> {
    /// Appends a row.
    pub fn push(&mut self, row: impl IntoIterator<Item = T>) {
        self.entries.extend(row);
        self.offsets.push(to_offset(self.entries.len()));
    }

    /// Sorts each row, keeping duplicates.
    pub fn with_sorted_rows(mut self) -> Self
    where
        T: Ord,
    {
        self.offsets
            .array_windows()
            .for_each(|&[start, end]| self.entries[start as usize..end as usize].sort_unstable());
        self
    }

    pub fn row_count(&self) -> usize {
        self.offsets.len() - 1
    }

    #[inline]
    pub fn row(&self, row: usize) -> &[T] {
        &self.entries[self.row_range(row)]
    }

    /// Loads the first entry of each of `rows` into the CPU cache, if the array is too large to stay there. These loads
    /// overlap, unlike those of a loop that branches on the length of each row.
    #[inline]
    pub fn prefetch_rows(&self, rows: impl Iterator<Item = usize>)
    where
        T: Copy,
    {
        if self.entries.len() >= MIN_PREFETCHED_ENTRIES {
            rows.for_each(|row| _ = std::hint::black_box(self.entries.get(self.offsets[row] as usize).copied()));
        }
    }

    /// The index range of `row` in [`Self::entries`], for indexing parallel arrays.
    #[inline]
    pub fn row_range(&self, row: usize) -> Range<usize> {
        self.offsets[row] as usize..self.offsets[row + 1] as usize
    }

    /// Iterates over blocks of consecutive rows: the offsets of the rows followed by their end, and their entries. A loop
    /// over all entries of a block has no branch on the length of a row, which is unpredictable in a sparse graph.
    pub(crate) fn iter_blocks(&self) -> impl Iterator<Item = (&[u32], &[T])> {
        (0..self.row_count()).step_by(BLOCK_ROWS).map(|first_row| {
            let offsets = &self.offsets[first_row..=self.row_count().min(first_row + BLOCK_ROWS)];
            (offsets, &self.entries[offsets[0] as usize..offsets[offsets.len() - 1] as usize])
        })
    }

    pub fn entries(&self) -> &[T] {
        &self.entries
    }

    pub(crate) fn into_entries(self) -> Vec<T> {
        self.entries
    }
}

#[inline]
fn to_offset(entry_count: usize) -> u32 {
    u32::try_from(entry_count).expect("an adjacency array has fewer than 2^32 entries")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn from_pairs_deduplicated_sorts_and_deduplicates_each_row() {
        let adjacency = Adjacency::from_pairs_deduplicated(4, [(2, 5), (0, 5), (2, 1), (2, 5), (3, 5)].into_iter());
        let rows: Vec<&[u32]> = (0..adjacency.row_count()).map(|row| adjacency.row(row)).collect();
        assert_eq!(rows, [&[5][..], &[], &[1, 5], &[5]]);
    }

    #[test]
    fn filter_entries_filters_each_row_across_blocks() {
        let row_count = 2 * BLOCK_ROWS + 3;
        let pairs = (0..row_count).flat_map(|row| (0..row % 4).map(move |index| (row, row + index)));
        let is_kept = |entry: usize| !entry.is_multiple_of(3);
        let expected = Adjacency::from_pairs(row_count, pairs.clone().filter(|pair| is_kept(pair.1)));
        assert_eq!(Adjacency::from_pairs(row_count, pairs).filter_entries(is_kept), expected);
    }
}
