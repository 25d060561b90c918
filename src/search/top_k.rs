//! Keeps the k best items of a stream in bounded memory.

use std::cmp::Ordering;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicI64, Ordering::Relaxed};

/// The `capacity` best items inserted so far, where the best item is the smallest by [`Ord`].
///
/// The result is independent of the insertion order if no two items compare equal.
#[derive(Clone, Debug)]
pub struct TopK<T> {
    capacity: usize,
    /// Holds the items until there are `capacity` of them, so that an unreached capacity costs no comparison.
    buffer: Vec<T>,
    /// Either empty or full. Its root is the worst item.
    heap: BinaryHeap<T>,
}

impl<T: Ord> TopK<T> {
    /// Allocates nothing, so `capacity` may be `usize::MAX`.
    pub fn new(capacity: usize) -> Self {
        Self { capacity, buffer: Vec::new(), heap: BinaryHeap::new() }
    }

    #[inline]
    pub fn insert(&mut self, item: T) {
        if let Some(mut worst) = self.heap.peek_mut() {
            if item < *worst {
                *worst = item;
            }
        } else if self.capacity > 0 {
            self.buffer.push(item);
            if self.buffer.len() == self.capacity {
                self.heap = std::mem::take(&mut self.buffer).into();
            }
        }
    }

    /// Returns the item that a new one must beat, or `None` while there are fewer than `capacity` items.
    #[inline]
    pub fn get_cutoff(&self) -> Option<&T> {
        self.heap.peek()
    }

    pub fn len(&self) -> usize {
        self.buffer.len() + self.heap.len()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Iterates over the items in unspecified order.
    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.buffer.iter().chain(&self.heap)
    }

    /// Returns the items, best first.
    pub fn into_sorted_vec(self) -> Vec<T> {
        let mut items = if self.heap.is_empty() { self.buffer } else { self.heap.into_vec() };
        items.sort_unstable();
        items
    }
}

impl<T: Ord> Extend<T> for TopK<T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, items: I) {
        items.into_iter().for_each(|item| self.insert(item));
    }
}

/// An item that is ordered by descending `score`, then by ascending `id`.
#[derive(Clone, Copy, Debug)]
pub struct Scored<T> {
    pub score: f64,
    pub id: i64,
    pub item: T,
}

impl<T> Ord for Scored<T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(self.id.cmp(&other.id))
    }
}

impl<T> PartialOrd for Scored<T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T> PartialEq for Scored<T> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<T> Eq for Scored<T> {}

/// The score of the cutoff of a [`TopK`], shared with worker threads for branch-and-bound pruning.
///
/// It only increases. A worker that reads a stale value prunes less, which does not change the result.
#[derive(Debug)]
pub struct ScoreThreshold(AtomicI64);

impl Default for ScoreThreshold {
    fn default() -> Self {
        Self(AtomicI64::new(i64::MIN))
    }
}

impl ScoreThreshold {
    #[inline]
    pub fn get(&self) -> i64 {
        self.0.load(Relaxed)
    }

    /// Raises the threshold to the score of the cutoff of `top_k`, if it has one.
    pub fn raise_to_cutoff<T: Ord>(&self, top_k: &TopK<T>, get_score: impl FnOnce(&T) -> i64) {
        if let Some(score) = top_k.get_cutoff().map(get_score)
            && score > self.get()
        {
            self.0.fetch_max(score, Relaxed);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use itertools::Itertools;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn top_k_equals_a_sorted_prefix(items in prop::collection::vec(0..50u32, 0..60), capacity in 0..70usize) {
            let mut top_k = TopK::new(capacity);
            top_k.extend(items.iter().copied());
            let expected = items.into_iter().sorted().take(capacity).collect_vec();
            prop_assert_eq!(top_k.get_cutoff(), expected.last().filter(|_| expected.len() == capacity));
            prop_assert_eq!(top_k.iter().count(), top_k.len());
            prop_assert_eq!(top_k.into_sorted_vec(), expected);
        }
    }

    #[test]
    fn scored_items_sort_by_descending_score_then_id() {
        let mut top_k = TopK::new(usize::MAX);
        top_k.extend([(1.0, 4), (2.5, 3), (1.0, 2)].map(|(score, id)| Scored { score, id, item: () }));
        assert_eq!(top_k.into_sorted_vec().iter().map(|scored| scored.id).collect_vec(), [3, 2, 4]);
    }

    #[test]
    fn score_threshold_follows_the_cutoff() {
        let (threshold, mut top_k) = (ScoreThreshold::default(), TopK::new(2));
        let thresholds = [5, 9, 1, 7].map(|score| {
            top_k.insert(Reverse(score));
            threshold.raise_to_cutoff(&top_k, |cutoff| cutoff.0);
            threshold.get()
        });
        assert_eq!(thresholds, [i64::MIN, 5, 5, 7]);
    }
}
