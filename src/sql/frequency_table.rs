//! An in-memory frequency table: rows of `width` ids, each with a count.

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct FrequencyTable {
    width: usize,
    keys: Vec<u32>,
    counts: Vec<u64>,
}

impl FrequencyTable {
    /// Counts saturate at this value, which marks a count that does not fit in a SQLite integer.
    pub(crate) const OVERFLOW: u64 = i64::MAX as u64;

    pub(crate) fn new(width: usize) -> Self {
        Self { width, keys: Vec::new(), counts: Vec::new() }
    }

    pub(crate) fn width(&self) -> usize {
        self.width
    }

    pub(crate) fn len(&self) -> usize {
        self.counts.len()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.counts.is_empty()
    }

    #[inline]
    pub(crate) fn key(&self, row: usize) -> &[u32] {
        &self.keys[row * self.width..][..self.width]
    }

    #[inline]
    pub(crate) fn count(&self, row: usize) -> u64 {
        self.counts[row]
    }

    pub(crate) fn iter(&self) -> impl ExactSizeIterator<Item = (&[u32], u64)> {
        (0..self.len()).map(|row| (self.key(row), self.count(row)))
    }

    #[inline]
    pub(crate) fn push(&mut self, key: &[u32], count: u64) {
        debug_assert_eq!(key.len(), self.width);
        self.keys.extend(key.iter().copied());
        self.counts.push(count.min(Self::OVERFLOW));
    }

    pub(crate) fn append(&mut self, other: &Self) {
        self.keys.extend_from_slice(&other.keys);
        self.counts.extend_from_slice(&other.counts);
    }

    /// Returns the rows that satisfy `predicate`, sorted by key.
    pub(crate) fn filter_and_sort(&self, mut predicate: impl FnMut(&[u32], u64) -> bool) -> Self {
        // Most keys differ in their first two ids, which are packed into one `u64` for comparison.
        let prefix = |key: &[u32]| key.iter().take(2).fold(0, |prefix, &id| prefix << 32 | u64::from(id));
        let matching_rows = self.iter().enumerate().filter(|&(_, (key, count))| predicate(key, count));
        let mut order: Vec<(u64, usize)> = matching_rows.map(|(row, (key, _))| (prefix(key), row)).collect();
        order.sort_unstable_by_key(|&(prefix, _)| prefix);
        for tied_rows in order.chunk_by_mut(|a, b| a.0 == b.0) {
            tied_rows.sort_unstable_by_key(|&(_, row)| self.key(row));
        }
        let mut sorted = Self::new(self.width);
        order.iter().for_each(|&(_, row)| sorted.push(self.key(row), self.count(row)));
        sorted
    }
}
