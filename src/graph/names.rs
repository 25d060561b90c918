//! String tables: many short strings in one allocation, addressed by index.

use std::hash::BuildHasher;
use std::hint::black_box;

use hashbrown::DefaultHashBuilder;
use rayon::slice::ParallelSliceMut;

const MIN_PREFETCHED_NAMES: usize = 1 << 15;

/// [`str::trim`], with a fast path that skips UTF-8 decoding if `text` starts and ends with a printable ASCII byte.
#[inline]
pub(crate) fn trim_whitespace(text: &str) -> &str {
    match (text.as_bytes().first(), text.as_bytes().last()) {
        (Some(first), Some(last)) if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim(),
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names {
    text: String,
    end_offsets: Vec<usize>,
}

impl Names {
    pub fn len(&self) -> usize {
        self.end_offsets.len()
    }

    pub fn is_empty(&self) -> bool {
        self.end_offsets.is_empty()
    }

    #[inline]
    pub fn get(&self, index: u32) -> &str {
        let index = index as usize;
        let start = if index == 0 { 0 } else { self.end_offsets[index - 1] };
        &self.text[start..self.end_offsets[index]]
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        (0..self.len() as u32).map(|index| self.get(index))
    }

    /// Appends a name and returns its index.
    pub fn push(&mut self, name: &str) -> u32 {
        self.text.push_str(name);
        self.end_offsets.push(self.text.len());
        self.end_offsets.len() as u32 - 1
    }

    /// Returns the sorted names and the mapping from old to new indexes.
    pub(crate) fn to_sorted(&self) -> (Self, Vec<u32>) {
        // An eight-byte prefix decides most comparisons without reading the text.
        let pack_prefix = |name: &str| {
            u64::from_be_bytes(std::array::from_fn(|offset| name.as_bytes().get(offset).copied().unwrap_or(0)))
        };
        let mut order: Vec<(u64, u32)> = self.iter().map(pack_prefix).zip(0..).collect();
        order.par_sort_unstable_by(|a, b| a.0.cmp(&b.0).then_with(|| self.get(a.1).cmp(self.get(b.1))));
        let mut sorted =
            Self { text: String::with_capacity(self.text.len()), end_offsets: Vec::with_capacity(self.len()) };
        let mut new_indexes = vec![0; order.len()];
        for (_, index) in order {
            new_indexes[index as usize] = sorted.push(self.get(index));
        }
        (sorted, new_indexes)
    }

    /// Finds the index of `name` by binary search. The names must be sorted.
    pub(super) fn find_sorted(&self, name: &str) -> Option<u32> {
        let (mut low, mut high) = (0, self.len() as u32);
        while low < high {
            let middle = low.midpoint(high);
            if self.get(middle) < name {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        ((low as usize) < self.len() && self.get(low) == name).then_some(low)
    }
}

/// Assigns each distinct string an index, in order of first appearance.
///
/// The table uses linear probing. Unlike with `hashbrown`, a lookup reads one cache line, which can be prefetched.
#[derive(Debug, Default)]
pub struct Interner {
    names: Names,
    /// The length is 0 or a power of two, and at most three quarters are in use. An unused slot is 0, and a used one is
    /// a key plus the index of its name.
    slots: Vec<u128>,
    hasher: DefaultHashBuilder,
}

/// A key is the upper 96 bits of a slot: a tag byte, and a short name or the hash of a longer one. Inline names save two
/// cache misses per lookup, and rehashing does not read the names.
const KEY_MASK: u128 = !(u32::MAX as u128);
const MAX_INLINE_BYTES: usize = 11;

impl Interner {
    #[inline]
    pub fn intern(&mut self, name: &str) -> u32 {
        if 4 * self.names.len() >= 3 * self.slots.len() {
            self.grow_table();
        }
        let key = self.build_key(name);
        self.find_key(key, name).unwrap_or_else(|position| {
            let index = self.names.push(name);
            self.slots[position] = key | u128::from(index);
            index
        })
    }

    pub fn find(&self, name: &str) -> Option<u32> {
        if self.slots.is_empty() { None } else { self.find_key(self.build_key(name), name).ok() }
    }

    /// Loads the slots of `names` into the CPU cache, if the table is too large to stay there. The cache misses of these
    /// short loops overlap, unlike those of lookups between which rows are parsed.
    pub(crate) fn prefetch<'a>(&self, names: impl Iterator<Item = &'a str>) {
        if self.names.len() < MIN_PREFETCHED_NAMES {
            return;
        }
        let positions: Vec<usize> = names.map(|name| self.get_position(self.build_key(name))).collect();
        let last_position = self.slots.len() - 1;
        let read_slots = |&position: &usize| self.slots[position] ^ self.slots[(position + 2) & last_position];
        black_box(positions.iter().map(read_slots).fold(0, |bits, slots| bits ^ slots));
        let long_names = positions.iter().map(|&position| self.slots[position]).filter(|slot| slot >> 120 == 0xff);
        let offsets: Vec<usize> = long_names.map(|slot| self.names.end_offsets[slot as u32 as usize]).collect();
        black_box(offsets.iter().fold(0, |bits, end| bits ^ self.names.text.as_bytes()[end - 1]));
    }

    #[inline]
    fn build_key(&self, name: &str) -> u128 {
        let (tag, bits) = match name.len() {
            ..=8 => (name.len() + 1, name.bytes().fold(0, |bits, byte| bits << 8 | u64::from(byte)).into()),
            9..=MAX_INLINE_BYTES => (name.len() + 1, name.bytes().fold(0, |bits, byte| bits << 8 | u128::from(byte))),
            _ => (0xff, self.hasher.hash_one(name).into()),
        };
        (tag as u128) << 120 | bits << 32
    }

    #[inline]
    fn get_position(&self, key: u128) -> usize {
        // Linear probing needs better mixed bits than the hasher gives to similar keys.
        (self.hasher.hash_one(key).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - self.slots.len().trailing_zeros()))
            as usize
    }

    /// Returns the index of `name`, or else the position of the unused slot for it.
    #[inline]
    fn find_key(&self, key: u128, name: &str) -> Result<u32, usize> {
        let mut position = self.get_position(key);
        loop {
            let slot = self.slots[position];
            if slot & KEY_MASK == key && (name.len() <= MAX_INLINE_BYTES || self.names.get(slot as u32) == name) {
                return Ok(slot as u32);
            } else if slot == 0 {
                return Err(position);
            }
            position = (position + 1) & (self.slots.len() - 1);
        }
    }

    #[cold]
    fn grow_table(&mut self) {
        let slot_count = (2 * self.slots.len()).max(16);
        for slot in std::mem::replace(&mut self.slots, vec![0; slot_count]).into_iter().filter(|&slot| slot != 0) {
            let mut position = self.get_position(slot & KEY_MASK);
            while self.slots[position] != 0 {
                position = (position + 1) & (slot_count - 1);
            }
            self.slots[position] = slot;
        }
    }

    pub fn names(&self) -> &Names {
        &self.names
    }

    pub fn into_names(self) -> Names {
        self.names
    }

    /// Returns the sorted names and the mapping from old to new indexes.
    pub fn into_sorted(self) -> (Names, Vec<u32>) {
        let Self { names, slots, .. } = self;
        drop(slots);
        names.to_sorted()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn interner_distinguishes_and_sorts_names_of_any_length(names in prop::collection::vec("(a{0,12}|\0{0,12})[\0aé]{0,2}", 0..60)) {
            let mut interner = Interner::default();
            let indexes: Vec<u32> = names.iter().map(|name| interner.intern(name)).collect();
            let (sorted, new_indexes) = interner.into_sorted();
            let distinct: std::collections::BTreeSet<&str> = names.iter().map(String::as_str).collect();
            prop_assert!(sorted.iter().eq(distinct));
            prop_assert!(indexes.iter().map(|&index| sorted.get(new_indexes[index as usize])).eq(&names));
        }
    }
}
