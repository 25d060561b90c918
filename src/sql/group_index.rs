//! An index on some key columns of a frequency table.

use std::hash::BuildHasher;
use std::ops::Range;

use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::FrequencyTable;
use crate::graph::Adjacency;

/// The codes index an array if there are at most this many for each row, or at most [`MIN_ARRAY_LIMIT`] in all.
const MAX_CODES_PER_ROW: usize = 4;
const MIN_ARRAY_LIMIT: usize = 1 << 14;

/// Bit `i` stands for key column `i`.
pub(super) type ColumnMask = u32;

/// A *group* is the rows that have the same values in `columns`. Its *code* has those values as mixed-radix digits.
pub(super) struct GroupIndex {
    pub columns: ColumnMask,
    /// Each column's index, and its radix, which exceeds all of its values.
    digits: Vec<(usize, u64)>,
    /// Whether codes can exceed 64 bits, so that two groups may have the same one.
    has_collisions: bool,
    /// `None` if the id of a group is its code.
    hashed_groups: Option<HashTable<HashedGroup>>,
    /// For each group id, its row indices. A *position* is an index into the entries.
    groups: Adjacency<u32>,
}

struct HashedGroup {
    code: u64,
    id: u32,
    first_row: u32,
}

impl GroupIndex {
    pub(super) fn new(rows: &FrequencyTable, columns: ColumnMask) -> Self {
        // An odd radix keeps all digits significant when a code wraps around.
        let find_radix = |column: usize| rows.iter().map(|(key, _)| u64::from(key[column]) + 1).max().unwrap_or(0) | 1;
        let indices = (0..rows.width()).filter(|index| columns >> index & 1 == 1);
        let digits: Vec<_> = indices.map(|column| (column, find_radix(column))).collect();
        let code_count = digits.iter().try_fold(1usize, |count, digit| count.checked_mul(digit.1 as usize));
        let (has_collisions, groups) = (code_count.is_none(), Adjacency::default());
        let mut index = Self { columns, digits, has_collisions, hashed_groups: None, groups };
        let encode_row = |row: usize| {
            index.encode_key(|_, column| rows.key(row)[column].into()).expect("a radix exceeds all values")
        };
        let array_limit = (MAX_CODES_PER_ROW * rows.len()).max(MIN_ARRAY_LIMIT);
        if let Some(code_count) = code_count.filter(|&count| count <= array_limit) {
            let pairs = (0..rows.len()).map(|row| (encode_row(row) as usize, row as u32));
            index.groups = Adjacency::from_pairs(code_count, pairs);
            return index;
        }
        let mut hashed_groups = HashTable::<HashedGroup>::new();
        let assign_group = |row: usize| {
            let (code, id) = (encode_row(row), hashed_groups.len() as u32);
            let is_match = |group: &_| index.has_key(group, code, rows, |_, column| rows.key(row)[column].into());
            let entry = hashed_groups.entry(hash_code(code), is_match, |group| hash_code(group.code));
            entry.or_insert(HashedGroup { code, id, first_row: row as u32 }).get().id
        };
        let ids: Vec<u32> = (0..rows.len()).map(assign_group).collect();
        index.groups = Adjacency::from_pairs(hashed_groups.len(), ids.iter().map(|&id| id as usize).zip(0..));
        Self { hashed_groups: Some(hashed_groups), ..index }
    }

    /// Returns the positions of the group whose value in each indexed column, in order, is `get_value(index)`.
    #[inline]
    pub(super) fn find_group(&self, rows: &FrequencyTable, get_value: impl Fn(usize) -> u64) -> Range<usize> {
        let get_digit = |index, _| get_value(index);
        let Some(code) = self.encode_key(get_digit) else { return 0..0 };
        let Some(hashed_groups) = &self.hashed_groups else { return self.groups.row_range(code as usize) };
        let group = hashed_groups.find(hash_code(code), |group| self.has_key(group, code, rows, get_digit));
        group.map_or(0..0, |group| self.groups.row_range(group.id as usize))
    }

    #[inline]
    pub(super) fn get_row(&self, position: usize) -> usize {
        self.groups.entries()[position] as usize
    }

    /// `get_digit` takes the index of a digit and that of its column. Returns `None` if a value reaches its radix.
    #[inline]
    fn encode_key(&self, get_digit: impl Fn(usize, usize) -> u64) -> Option<u64> {
        self.digits.iter().enumerate().try_fold(0u64, |code, (index, &(column, radix))| {
            let digit = get_digit(index, column);
            (digit < radix).then(|| code.wrapping_mul(radix).wrapping_add(digit))
        })
    }

    #[inline]
    fn has_key(
        &self,
        group: &HashedGroup,
        code: u64,
        rows: &FrequencyTable,
        get_digit: impl Fn(usize, usize) -> u64,
    ) -> bool {
        let has_digit = |(index, &(column, _)): (usize, &(usize, u64))| {
            u64::from(rows.key(group.first_row as usize)[column]) == get_digit(index, column)
        };
        group.code == code && (!self.has_collisions || self.digits.iter().enumerate().all(has_digit))
    }
}

#[inline]
fn hash_code(code: u64) -> u64 {
    FxBuildHasher.hash_one(code)
}

#[cfg(test)]
mod tests {
    use itertools::iproduct;

    use super::*;

    #[test]
    fn lookups_equal_a_scan_with_array_hashed_and_wrapping_codes() {
        for max_value in [3, 100_000, u32::MAX - 1] {
            let (mut rows, values) = (FrequencyTable::new(4), [0, 1, max_value]);
            let keys = iproduct!(values, values, values, values).map(<[u32; 4]>::from);
            keys.step_by(2).for_each(|key| rows.push(&key, 1));
            let (index, probes) = (GroupIndex::new(&rows, 0b1101), [0, 1, 2, max_value, max_value + 1]);
            for probe in iproduct!(probes, probes, probes).map(<[u32; 3]>::from) {
                let actual = index.find_group(&rows, |digit| probe[digit].into()).map(|at| index.get_row(at));
                let expected = (0..rows.len()).filter(|&row| [0, 2, 3].map(|column| rows.key(row)[column]) == probe);
                assert!(actual.eq(expected), "{probe:?}");
            }
        }
    }
}
