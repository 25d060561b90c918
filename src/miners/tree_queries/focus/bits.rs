//! Sets of nodes as slices of 64-bit words. The operands of a function have the same length.

use multiversion::multiversion;

pub(super) type BitSet = Vec<u64>;

pub(super) fn create_full_set(len: usize) -> BitSet {
    let mut set = vec![u64::MAX; len.div_ceil(64)];
    if let (Some(last), remainder @ 1..) = (set.last_mut(), len % 64) {
        *last = (1 << remainder) - 1;
    }
    set
}

/// Each of `members` is less than `len`.
pub(super) fn create_set(len: usize, members: &[u32]) -> BitSet {
    let mut set = vec![0; len.div_ceil(64)];
    for &member in members {
        set[member as usize / 64] |= 1 << (member % 64);
    }
    set
}

/// The indexes at which `bytes` has `value`.
pub(super) fn select_indexes(bytes: &[u8], value: u8) -> BitSet {
    let mut set = Vec::with_capacity(bytes.len().div_ceil(64));
    for chunk in bytes.chunks(64) {
        let mut word = 0;
        for (bit, &byte) in chunk.iter().enumerate() {
            word |= u64::from(byte == value) << bit;
        }
        set.push(word);
    }
    set
}

pub(super) fn intersect_with(set: &mut [u64], other: &[u64]) {
    set.iter_mut().zip(other).for_each(|(word, other)| *word &= other);
}

pub(super) fn count_members(set: &[u64]) -> u32 {
    count_common(set, set)
}

#[multiversion(targets("x86_64+avx2+popcnt", "x86_64+popcnt"))]
pub(super) fn count_common(left: &[u64], right: &[u64]) -> u32 {
    let mut count = 0;
    for (left, right) in left.iter().zip(right) {
        count += u64::from((left & right).count_ones());
    }
    count as u32
}

#[inline]
pub(super) fn iter_bits(mut word: u64) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let bit = (word != 0).then_some(word.trailing_zeros() as usize);
        word &= word.wrapping_sub(1);
        bit
    })
}

#[inline]
pub(super) fn iter_members(set: &[u64]) -> impl Iterator<Item = usize> + Clone {
    let (mut word, mut next_index) = (0u64, 0);
    std::iter::from_fn(
        #[inline(always)]
        move || {
            while word == 0 {
                word = *set.get(next_index)?;
                next_index += 1;
            }
            let bit = word.trailing_zeros() as usize;
            word &= word - 1;
            Some((next_index - 1) * 64 + bit)
        },
    )
}

/// Returns `set_count` sets. Set `i` has the indices of the `masks` in which bit `i` is set.
pub(super) fn transpose_masks(masks: &[u64], set_count: usize) -> Vec<BitSet> {
    let mut sets = vec![vec![0; masks.len().div_ceil(64)]; set_count];
    for (index, chunk) in masks.chunks(64).enumerate().filter(|(_, chunk)| chunk.iter().any(|&mask| mask != 0)) {
        let mut block = [0; 64];
        block[..chunk.len()].copy_from_slice(chunk);
        // Swaps the off-diagonal quadrants of ever smaller square blocks (Hacker's Delight, section 7-3).
        let (mut width, mut low_bits) = (32, u64::from(u32::MAX));
        while width > 0 {
            for square in block.chunks_exact_mut(2 * width) {
                let (top, bottom) = square.split_at_mut(width);
                for (top, bottom) in top.iter_mut().zip(bottom) {
                    let difference = ((*top >> width) ^ *bottom) & low_bits;
                    *top ^= difference << width;
                    *bottom ^= difference;
                }
            }
            width /= 2;
            low_bits ^= low_bits << width;
        }
        sets.iter_mut().zip(block).for_each(|(set, word)| set[index] = word);
    }
    sets
}
