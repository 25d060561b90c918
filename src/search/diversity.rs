//! Greedy selection of results that are not near-duplicates of each other. The miner defines the similarity.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::top_k::Scored;

/// The number of results in the summary of a run.
pub const HIGHLIGHT_COUNT: usize = 10;

/// [`DiverseSelection::from_discounted_scores`] counts a candidate as a near-duplicate at this factor or below.
const MAX_DUPLICATE_FACTOR: f64 = 0.1;

/// A selected result.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Representative<T> {
    pub id: i64,
    pub item: T,
    /// The number of examined candidates that were omitted as near-duplicates of this result.
    pub duplicate_count: u64,
}

/// The classification of one candidate against the results selected before it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Candidacy<T> {
    /// Select the candidate. Later candidates are compared with this value.
    Distinct(T),
    /// Omit the candidate, and count it for the representative at this index.
    DuplicateOf(usize),
    /// Omit the candidate without counting it.
    Ineligible,
    /// Omit this and all later candidates.
    Stop,
}

/// The selected results, in the order of selection.
#[derive(Clone, Debug)]
pub struct DiverseSelection<T> {
    representatives: Vec<Representative<T>>,
    /// The ids of the representatives and their near-duplicates, which later passes skip.
    assigned_ids: FxHashSet<i64>,
}

impl<T> Default for DiverseSelection<T> {
    fn default() -> Self {
        Self { representatives: Vec::new(), assigned_ids: FxHashSet::default() }
    }
}

impl<T> DiverseSelection<T> {
    /// Selects from `candidates`, which are `(id, candidate)` pairs in rank order, until the selection has `max_len`
    /// results. It may be called again with other candidates or a larger `max_len`.
    pub fn fill<C>(
        &mut self,
        max_len: usize,
        candidates: impl IntoIterator<Item = (i64, C)>,
        mut classify: impl FnMut(C, &Self) -> Candidacy<T>,
    ) {
        let mut candidates = candidates.into_iter();
        while self.len() < max_len
            && let Some((id, candidate)) = candidates.next()
        {
            if self.assigned_ids.contains(&id) {
                continue;
            }
            match classify(candidate, self) {
                Candidacy::Distinct(item) => self.representatives.push(Representative { id, item, duplicate_count: 0 }),
                Candidacy::DuplicateOf(index) => self.representatives[index].duplicate_count += 1,
                Candidacy::Ineligible => continue,
                Candidacy::Stop => break,
            }
            self.assigned_ids.insert(id);
        }
    }

    /// Counts the near-duplicates among `candidates` and selects none. [`Self::fill`] examines no candidate after the
    /// last one that it selects, so the counts are lower bounds without this call.
    pub fn count_duplicates<C>(
        &mut self,
        candidates: impl IntoIterator<Item = (i64, C)>,
        mut classify: impl FnMut(C, &Self) -> Candidacy<T>,
    ) {
        self.fill(usize::MAX, candidates, |candidate, selection| match classify(candidate, selection) {
            Candidacy::Distinct(_) => Candidacy::Ineligible,
            other => other,
        });
    }

    /// Selects the best candidate `max_len` times. After each, the score of every remaining candidate is multiplied by
    /// `get_factor(selected, candidate)`, which is in [0, 1].
    pub fn from_discounted_scores(
        max_len: usize,
        mut candidates: Vec<Scored<T>>,
        get_factor: impl Fn(&T, &T) -> f64,
    ) -> Self {
        let mut selection = Self::default();
        while selection.len() < max_len
            && let Some(index) = candidates.iter().position_min()
        {
            let Scored { id, item, .. } = candidates.swap_remove(index);
            for candidate in &mut candidates {
                candidate.score *= get_factor(&item, &candidate.item);
            }
            selection.assigned_ids.insert(id);
            selection.representatives.push(Representative { id, item, duplicate_count: 0 });
        }
        let remaining = candidates.into_iter().map(|candidate| (candidate.id, candidate.item));
        selection.count_duplicates(remaining, |item, selection| {
            selection.classify(item, |selected, item| get_factor(selected, item) <= MAX_DUPLICATE_FACTOR)
        });
        selection
    }

    /// Classifies `item` as a near-duplicate of the first result with `is_similar(selected, item)`, or as distinct.
    pub fn classify(&self, item: T, mut is_similar: impl FnMut(&T, &T) -> bool) -> Candidacy<T> {
        match self.find_index(|selected| is_similar(selected, &item)) {
            Some(index) => Candidacy::DuplicateOf(index),
            None => Candidacy::Distinct(item),
        }
    }

    /// Returns the index of the first selected result that satisfies `predicate`.
    pub fn find_index(&self, predicate: impl FnMut(&T) -> bool) -> Option<usize> {
        self.items().position(predicate)
    }

    /// Returns the number of selected results that satisfy `predicate`, for enforcing a quota.
    pub fn count_matching(&self, mut predicate: impl FnMut(&T) -> bool) -> usize {
        self.items().filter(|&item| predicate(item)).count()
    }

    pub fn len(&self) -> usize {
        self.representatives.len()
    }

    pub fn is_empty(&self) -> bool {
        self.representatives.is_empty()
    }

    pub fn items(&self) -> impl Iterator<Item = &T> + Clone {
        self.representatives.iter().map(|representative| &representative.item)
    }

    pub fn ids(&self) -> impl Iterator<Item = i64> + Clone {
        self.representatives.iter().map(|representative| representative.id)
    }

    pub fn into_representatives(self) -> Vec<Representative<T>> {
        self.representatives
    }
}

/// Returns the size of the intersection of two sorted sets.
pub fn count_shared<T: Ord>(left: &[T], right: &[T]) -> usize {
    let (mut left_index, mut right_index, mut count) = (0, 0, 0);
    // Branchless, because the order of two elements is unpredictable.
    while let (Some(left), Some(right)) = (left.get(left_index), right.get(right_index)) {
        count += usize::from(left == right);
        left_index += usize::from(left <= right);
        right_index += usize::from(left >= right);
    }
    count
}

/// Whether two sets with `shared_count` common elements have a Jaccard index above 0.5.
pub fn is_jaccard_above_half(shared_count: usize, left_len: usize, right_len: usize) -> bool {
    2 * shared_count > left_len + right_len - shared_count
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Two values are similar if they have the same tens digit.
    fn classify_by_tens(value: i64, selection: &DiverseSelection<i64>) -> Candidacy<i64> {
        selection.classify(value, |selected, value| selected / 10 == value / 10)
    }

    fn list_counts<T>(selection: DiverseSelection<T>) -> Vec<(i64, u64)> {
        selection.into_representatives().iter().map(|selected| (selected.id, selected.duplicate_count)).collect()
    }

    #[test]
    fn repeated_passes_count_each_duplicate_once() {
        let candidates = [11, 12, 25, 13, 31, 26, 47, 14].map(|value| (value, value));
        let mut selection = DiverseSelection::default();
        selection.fill(2, candidates, classify_by_tens);
        assert_eq!(list_counts(selection.clone()), [(11, 1), (25, 0)]);
        selection.fill(3, candidates, classify_by_tens);
        assert_eq!(list_counts(selection.clone()), [(11, 2), (25, 0), (31, 0)]);
        selection.count_duplicates(candidates, classify_by_tens);
        assert_eq!(list_counts(selection), [(11, 3), (25, 1), (31, 0)]);
    }

    #[test]
    fn ineligible_candidates_are_skipped_and_stop_ends_the_pass() {
        let mut selection = DiverseSelection::default();
        selection.fill(10, (1..10).map(|value| (value, value)), |value, selection| match value {
            7 => Candidacy::Stop,
            _ if selection.count_matching(|selected| selected % 2 == 1) >= 1 && value % 2 == 1 => Candidacy::Ineligible,
            _ => Candidacy::Distinct(value),
        });
        assert_eq!(list_counts(selection), [(1, 0), (2, 0), (4, 0), (6, 0)]);
    }

    #[test]
    fn discounting_prefers_a_dissimilar_candidate_with_a_lower_score() {
        let candidates = [(9.0, 1, 'a'), (8.0, 2, 'a'), (2.0, 4, 'b'), (2.0, 3, 'c')];
        let candidates = candidates.map(|(score, id, item)| Scored { score, id, item }).to_vec();
        let get_factor = |selected: &char, item: &char| if selected == item { 0.1 } else { 1.0 };
        assert_eq!(list_counts(DiverseSelection::from_discounted_scores(2, candidates, get_factor)), [(1, 1), (3, 0)]);
    }

    #[test]
    fn jaccard_index_of_exactly_half_is_not_above_half() {
        assert_eq!(count_shared(&[1, 2, 3], &[2, 3, 4]), 2);
        assert!(!is_jaccard_above_half(2, 3, 3));
        assert!(is_jaccard_above_half(2, 2, 3));
    }
}
