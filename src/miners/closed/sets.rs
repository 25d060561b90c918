//! Sets as sorted slices and as bitsets, and an interner for sets.

use std::hash::{BuildHasher, Hash};

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use crate::graph::Adjacency;

/// If one slice is this many times longer than the other, binary search replaces the linear merge.
const BINARY_SEARCH_RATIO: usize = 16;

/// Calls `callback` with the indexes in `left` and `right` of each common entry, in ascending order.
#[inline]
pub(super) fn for_each_common<T: Ord>(left: &[T], right: &[T], mut callback: impl FnMut(usize, usize)) {
    if left.len() * BINARY_SEARCH_RATIO < right.len() {
        (0..left.len()).for_each(|left_index| {
            right.binary_search(&left[left_index]).into_iter().for_each(|right_index| callback(left_index, right_index))
        });
    } else if right.len() * BINARY_SEARCH_RATIO < left.len() {
        (0..right.len()).for_each(|right_index| {
            left.binary_search(&right[right_index]).into_iter().for_each(|left_index| callback(left_index, right_index))
        });
    } else {
        let (mut left_index, mut right_index) = (0, 0);
        while let (Some(a), Some(b)) = (left.get(left_index), right.get(right_index)) {
            if a == b {
                callback(left_index, right_index);
            }
            left_index += usize::from(a <= b);
            right_index += usize::from(b <= a);
        }
    }
}

pub(super) fn intersect<T: Ord + Copy>(left: &[T], right: &[T]) -> Vec<T> {
    let mut common = Vec::with_capacity(left.len().min(right.len()));
    for_each_common(left, right, |left_index, _| common.push(left[left_index]));
    common
}

pub(super) fn is_subset<T: Ord>(subset: &[T], superset: &[T]) -> bool {
    let mut remaining = superset.iter();
    subset.len() <= superset.len()
        && subset.iter().all(|entry| remaining.find(|candidate| *candidate >= entry) == Some(entry))
}

/// Inserts `entry` into the sorted `set`, which must not contain it.
#[inline]
pub(super) fn insert_sorted<T: Ord + Copy>(set: &mut Vec<T>, entry: T) {
    let mut index = set.len();
    set.push(entry);
    while index > 0 && set[index - 1] > entry {
        set[index] = set[index - 1];
        index -= 1;
    }
    set[index] = entry;
}

#[inline(always)]
pub(super) fn insert_bit(words: &mut [u64], index: usize) {
    words[index / 64] |= 1 << (index % 64);
}

/// Iterates over the indexes of the set bits of `word`, in ascending order.
#[inline(always)]
pub(super) fn iter_word_ones(mut word: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (word != 0).then(|| word.trailing_zeros() as usize)?;
        word &= word - 1;
        Some(index)
    })
}

#[inline(always)]
pub(super) fn iter_ones(words: &[u64]) -> impl Iterator<Item = usize> {
    words.iter().enumerate().flat_map(|(index, &word)| iter_word_ones(word).map(move |bit| index * 64 + bit))
}

/// Assigns ids to distinct slices in order of first appearance, and stores them in one allocation.
#[derive(Default)]
pub(super) struct SetInterner<T> {
    sets: Adjacency<T>,
    /// Each id with the hash of its set, so that rehashing does not read the sets.
    ids: HashTable<(u32, u32)>,
}

impl<T: Copy + Eq + Hash> SetInterner<T> {
    pub(super) fn len(&self) -> usize {
        self.sets.row_count()
    }

    pub(super) fn get(&self, id: usize) -> &[T] {
        self.sets.row(id)
    }

    pub(super) fn into_sets(self) -> Adjacency<T> {
        self.sets
    }

    pub(super) fn find(&self, set: &[T]) -> Option<usize> {
        self.find_hashed(set, FxBuildHasher.hash_one(set) as u32)
    }

    pub(super) fn intern(&mut self, set: &[T]) -> usize {
        let hash = FxBuildHasher.hash_one(set) as u32;
        self.find_hashed(set, hash).unwrap_or_else(|| {
            let id = u32::try_from(self.len()).expect("the set count fits in u32");
            self.ids.insert_unique(widen_hash(hash), (id, hash), |&(_, hash)| widen_hash(hash));
            self.sets.push(set.iter().copied());
            id as usize
        })
    }

    fn find_hashed(&self, set: &[T], hash: u32) -> Option<usize> {
        let entry =
            self.ids.find(widen_hash(hash), |&(id, stored_hash)| stored_hash == hash && self.get(id as usize) == set);
        entry.map(|&(id, _)| id as usize)
    }
}

/// Duplicates `hash` into both halves: the table uses the low bits for the bucket and the high bits for the tag.
fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
