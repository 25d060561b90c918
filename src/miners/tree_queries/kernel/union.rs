//! The union of adjacency rows: by marking ids for short rows, and by bitwise OR for long ones.

use multiversion::multiversion;

use crate::graph::Adjacency;

/// The number of bitmap words whose merge costs about as much as marking one entry.
const WORDS_PER_ENTRY: usize = 8;

/// Bitmaps of the long rows of an adjacency array. They use at most 64 bytes for each entry.
pub(super) struct RowBitmaps {
    word_count: usize,
    /// For each row, the index of its bitmap, if it has one.
    starts: Vec<Option<u32>>,
    bits: Vec<u64>,
}

impl RowBitmaps {
    pub(super) fn new(rows: &Adjacency<u32>, id_count: usize) -> Self {
        let word_count = id_count.div_ceil(64).next_multiple_of(4);
        let mut bits = Vec::new();
        let mut add_bitmap = |row: &[u32]| {
            let start = bits.len();
            bits.resize(start + word_count, 0);
            row.iter().for_each(|&id| set_bit(&mut bits[start..], id));
            (start / word_count) as u32
        };
        let is_long = |row: &&[u32]| row.len() > 2 + word_count / WORDS_PER_ENTRY;
        let starts =
            (0..rows.row_count()).map(|row| Some(rows.row(row)).filter(is_long).map(&mut add_bitmap)).collect();
        Self { word_count, starts, bits }
    }
}

#[inline]
fn set_bit(bits: &mut [u64], id: u32) {
    bits[id as usize / 64] |= 1 << (id % 64);
}

/// Buffers that are reused across union operations.
pub(super) struct UnionBuffer {
    /// A bit for each id, so that it fits in the CPU cache. All are 0 between operations.
    marks: Vec<u64>,
    /// Has one more element than there are ids, so that an id can be written before it is known to be new.
    ids: Vec<u32>,
    bits: Vec<u64>,
}

impl UnionBuffer {
    pub(super) fn new(id_count: usize) -> Self {
        Self { marks: vec![0; id_count.div_ceil(64)], ids: vec![0; id_count + 1], bits: Vec::new() }
    }

    /// The distinct ids in the rows of `members`, in unspecified order.
    pub(super) fn list_ids(&mut self, rows: &Adjacency<u32>, bitmaps: &RowBitmaps, members: &[u32]) -> &mut [u32] {
        let count = if count_entries(rows, members) > 4 * bitmaps.word_count {
            merge_rows(&mut self.bits, rows, bitmaps, members);
            let mut count = 0;
            for (first, &word) in (0u32..).step_by(64).zip(&self.bits) {
                let mut remaining_bits = word;
                while remaining_bits != 0 {
                    self.ids[count] = first + remaining_bits.trailing_zeros();
                    count += 1;
                    remaining_bits &= remaining_bits - 1;
                }
            }
            count
        } else {
            self.mark_ids(rows, members)
        };
        &mut self.ids[..count]
    }

    /// The number of distinct ids in the rows of `members`.
    pub(super) fn count_ids(&mut self, rows: &Adjacency<u32>, bitmaps: &RowBitmaps, members: &[u32]) -> usize {
        if count_entries(rows, members) > bitmaps.word_count / 2 {
            merge_rows(&mut self.bits, rows, bitmaps, members)
        } else {
            self.mark_ids(rows, members)
        }
    }

    /// Counts the union by id range, where consecutive `starts` delimit the ranges. Calls `visit(id, count)` one or
    /// more times for each non-empty range, with an id in that range.
    pub(super) fn count_by_range(
        &mut self,
        starts: &[u32],
        rows: &Adjacency<u32>,
        bitmaps: &RowBitmaps,
        members: &[u32],
        mut visit: impl FnMut(u32, usize),
    ) {
        if count_entries(rows, members) > bitmaps.word_count / 2 + 4 * starts.len() {
            merge_rows(&mut self.bits, rows, bitmaps, members);
            for &[start, end] in starts.array_windows() {
                if let size @ 1.. = count_bits_in_range(&self.bits, start as usize, end as usize) {
                    visit(start, size);
                }
            }
        } else {
            let count = self.mark_ids(rows, members);
            self.ids[..count].iter().for_each(|&id| visit(id, 1));
        }
    }

    fn mark_ids(&mut self, rows: &Adjacency<u32>, members: &[u32]) -> usize {
        rows.prefetch_rows(members.iter().map(|&member| member as usize));
        let (marks, ids, mut count) = (&mut self.marks[..], &mut self.ids[..], 0);
        for &member in members {
            for &id in rows.row(member as usize) {
                ids[count] = id;
                count += (!marks[id as usize / 64] >> (id % 64) & 1) as usize;
                set_bit(marks, id);
            }
        }
        ids[..count].iter().for_each(|&id| marks[id as usize / 64] = 0);
        count
    }
}

#[inline]
pub(super) fn count_entries(rows: &Adjacency<u32>, members: &[u32]) -> usize {
    members.iter().map(|&member| rows.row_range(member as usize).len()).sum()
}

/// Writes the union to `bits` and returns its size.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt+bmi2", "x86_64+avx2+popcnt+bmi2"))]
fn merge_rows(bits: &mut Vec<u64>, rows: &Adjacency<u32>, bitmaps: &RowBitmaps, members: &[u32]) -> usize {
    bits.clear();
    bits.resize(bitmaps.word_count, 0);
    let bits = &mut bits[..];
    for &member in members {
        match bitmaps.starts[member as usize] {
            Some(row) => {
                for (word, other) in
                    bits.iter_mut().zip(&bitmaps.bits[row as usize * bitmaps.word_count..][..bitmaps.word_count])
                {
                    *word |= other;
                }
            }
            None => rows.row(member as usize).iter().for_each(|&id| set_bit(bits, id)),
        }
    }
    bits.iter().map(|word| word.count_ones() as usize).sum()
}

/// The number of set bits in `start..end`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512vpopcntdq+popcnt+bmi2", "x86_64+avx2+popcnt+bmi2"))]
fn count_bits_in_range(bits: &[u64], start: usize, end: usize) -> usize {
    let count_lower_bits = |id: usize| bits.get(id / 64).map_or(0, |word| (word & ((1 << (id % 64)) - 1)).count_ones());
    let whole_word_count: usize = bits[start / 64..end / 64].iter().map(|word| word.count_ones() as usize).sum();
    whole_word_count + count_lower_bits(end) as usize - count_lower_bits(start) as usize
}
