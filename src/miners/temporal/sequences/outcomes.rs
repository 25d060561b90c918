//! What follows the triggers of a sequence.

use std::cell::OnceCell;
use std::collections::HashMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::step::Role;
use super::timelines::{Observation, Occurrence, SymbolId, Timelines};

/// What follows one trigger.
#[derive(Clone, Copy)]
pub(super) struct Outcome<'a> {
    pub trigger: u32,
    /// The first edge of the consequent in the window.
    pub follower: Option<&'a Occurrence>,
    /// Whether there is a follower, and it precedes the window of the subject's next trigger.
    pub is_minimal: bool,
    /// Whether the window extends past the subject's last tick.
    pub is_censored: bool,
}

impl Outcome<'_> {
    pub fn is_deviation(&self) -> bool {
        self.follower.is_none() && !self.is_censored
    }
}

/// `consequent` is `None` for a step that the graph lacks.
pub(super) fn list_outcomes<'a>(
    timelines: &'a Timelines,
    triggers: &[u32],
    consequent: Option<SymbolId>,
) -> Vec<Outcome<'a>> {
    (0..triggers.len()).map(|index| find_outcome(timelines, &triggers[index..], consequent)).collect()
}

/// Counts the `outcomes` that satisfy `predicate`, with their weights.
#[inline]
pub(super) fn count_outcomes(timelines: &Timelines, outcomes: &[Outcome], predicate: impl Fn(&Outcome) -> bool) -> u64 {
    timelines.sum_weights(outcomes.iter().filter(|outcome| predicate(outcome)).map(|outcome| outcome.trigger))
}

/// Returns the outcome of the first of `triggers`.
fn find_outcome<'a>(timelines: &'a Timelines, triggers: &[u32], consequent: Option<SymbolId>) -> Outcome<'a> {
    let Observation { subject, tick, .. } = timelines.observations[triggers[0] as usize];
    let (start, end) = (tick.saturating_add(timelines.min_lag), tick.saturating_add(timelines.window));
    let follower = consequent.and_then(|symbol| timelines.find_occurrence(subject, symbol, start..=end));
    let is_minimal = follower.is_some_and(|follower| {
        let next = triggers.get(1).map(|&next| &timelines.observations[next as usize]);
        next.is_none_or(|next| next.subject != subject || follower.tick < next.tick + timelines.min_lag)
    });
    let is_censored = end > timelines.subjects[subject as usize].last_tick;
    Outcome { trigger: triggers[0], follower, is_minimal, is_censored }
}

/// The triggers of one antecedent, with what all its rules share.
pub(super) struct TriggerIndex<'a> {
    timelines: &'a Timelines,
    triggers: &'a [u32],
    /// The outcomes of a consequent that never follows.
    misses: Vec<Outcome<'a>>,
    /// For each symbol, the indices of the triggers whose window has it. `None` if the windows are too long to scan.
    hit_indices: Option<FxHashMap<SymbolId, Vec<u32>>>,
    same_tick_counts: FxHashMap<SymbolId, u64>,
    /// The results of [`Self::get_trial_indices`], for the subject's own symbols and for those of [`Role::Other`].
    trial_indices: [OnceCell<Vec<u32>>; 2],
    consequent_count: usize,
    /// For each symbol, the trials whose subject has it in any tick. `None` if the subjects have too many edges to scan.
    possible_trials: OnceCell<Option<HashMap<SymbolId, Vec<u32>>>>,
}

impl<'a> TriggerIndex<'a> {
    pub fn new(timelines: &'a Timelines, triggers: &'a [u32], consequent_count: usize) -> Self {
        let get_window = |&trigger: &u32| timelines.observations[trigger as usize].window.clone();
        let scan_length: usize = triggers.iter().map(|trigger| get_window(trigger).len()).sum();
        let hit_indices = (scan_length < triggers.len() * consequent_count).then(|| {
            let mut hit_indices = FxHashMap::<SymbolId, Vec<u32>>::default();
            for (trigger, index) in triggers.iter().zip(0..) {
                for &symbol in get_window(trigger).flat_map(|observation| timelines.get_symbols(observation)) {
                    let indices = hit_indices.entry(symbol).or_default();
                    if indices.last() != Some(&index) {
                        indices.push(index);
                    }
                }
            }
            hit_indices
        });
        let mut same_tick_counts = FxHashMap::<SymbolId, u64>::default();
        for &trigger in triggers {
            for &symbol in timelines.get_symbols(trigger) {
                *same_tick_counts.entry(symbol).or_default() += timelines.get_weight(trigger);
            }
        }
        let misses = list_outcomes(timelines, triggers, None);
        let (trial_indices, possible_trials) = Default::default();
        Self {
            timelines,
            triggers,
            misses,
            hit_indices,
            same_tick_counts,
            trial_indices,
            consequent_count,
            possible_trials,
        }
    }

    fn is_other(&self, symbol: SymbolId) -> bool {
        self.timelines.get_symbol(symbol).role == Role::Other
    }

    pub fn list_outcomes(&self, consequent: SymbolId) -> Vec<Outcome<'a>> {
        let Some(hit_indices) = self.hit_indices.as_ref().filter(|_| !self.is_other(consequent)) else {
            return list_outcomes(self.timelines, self.triggers, Some(consequent));
        };
        let mut outcomes = self.misses.clone();
        for &index in hit_indices.get(&consequent).into_iter().flatten() {
            outcomes[index as usize] = find_outcome(self.timelines, &self.triggers[index as usize..], Some(consequent));
        }
        outcomes
    }

    /// Counts the triggers in whose own tick `consequent` holds.
    pub fn count_same_tick(&self, consequent: SymbolId) -> u64 {
        if !self.is_other(consequent) {
            return self.same_tick_counts.get(&consequent).copied().unwrap_or(0);
        }
        let is_same_tick = |&&trigger: &&u32| {
            let Observation { subject, tick, .. } = self.timelines.observations[trigger as usize];
            self.timelines.find_occurrence(subject, consequent, tick..=tick).is_some()
        };
        self.triggers.iter().filter(is_same_tick).count() as u64
    }

    /// Returns a subset of [`Self::get_trial_indices`] that includes the trials whose subject has `consequent`.
    pub fn get_possible_trials(&self, consequent: SymbolId) -> &[u32] {
        let indices = self.get_trial_indices(consequent);
        if self.is_other(consequent) {
            return indices;
        }
        let possible_trials = self.possible_trials.get_or_init(|| {
            let get_occurrences = |index: u32| self.timelines.get_subject_occurrences(self.triggers[index as usize]);
            let scan_length: usize = indices.iter().map(|&index| get_occurrences(index).len()).sum();
            let list_symbols =
                |&index: &u32| get_occurrences(index).iter().map(move |entry| (entry.symbol, index)).dedup();
            (scan_length < indices.len() * self.consequent_count)
                .then(|| indices.iter().flat_map(list_symbols).into_group_map())
        });
        possible_trials.as_ref().map_or(indices, |trials| trials.get(&consequent).map_or(&[], Vec::as_slice))
    }

    /// Returns the indices of the earliest triggers whose windows cannot share an edge of `consequent`.
    pub fn get_trial_indices(&self, consequent: SymbolId) -> &[u32] {
        let (timelines, is_other) = (self.timelines, self.is_other(consequent));
        let get_position = |&index: &u32| {
            let Observation { subject, tick, .. } = timelines.observations[self.triggers[index as usize] as usize];
            (if is_other { timelines.subjects[subject as usize].candidate } else { subject }, tick)
        };
        self.trial_indices[usize::from(is_other)].get_or_init(|| {
            let (mut indices, mut previous) = ((0..self.triggers.len() as u32).collect_vec(), None::<(u32, u32)>);
            if is_other {
                indices.sort_by_key(get_position);
            }
            indices.retain(|index| {
                let (owner, tick) = get_position(index);
                let overlaps = previous.is_some_and(|(previous_owner, previous_tick)| {
                    previous_owner == owner && tick - previous_tick <= timelines.window - timelines.min_lag
                });
                if !overlaps {
                    previous = Some((owner, tick));
                }
                !overlaps
            });
            indices
        })
    }
}
