//! The frequent sequences, level by level, and the default `min_support`.
//!
//! A window breaks pruning by subsequences, so a sequence is frequent if it and each of its prefixes reach the support.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::step::Role;
use super::timelines::{SymbolId, Timelines};
use crate::Result;
use crate::miners::temporal::options::RunSettings;
use crate::search::{RunContext, WorkBudget, begin_threshold_selection, catch_exhaustion};

/// The default support allows this many sequences, and this much work per observation and in addition.
const MAX_SEQUENCES: u64 = 20_000;
const MAX_WORK_PER_OBSERVATION: u64 = 40;
const MAX_BASE_WORK: u64 = 2_000_000;

pub(super) type Steps = SmallVec<SymbolId, 4>;

pub(super) struct Sequence {
    pub steps: Steps,
    /// The observations at which the last step completes the sequence, ascending. It is empty for a longest sequence
    /// of a run without rules.
    pub matches: Vec<u32>,
    pub support: u64,
}

#[derive(Clone, Copy)]
pub(super) struct SequenceSearch<'a> {
    pub timelines: &'a Timelines,
    /// The result of [`Timelines::list_symbol_matches`].
    pub symbol_matches: &'a [Vec<u32>],
    pub settings: &'a RunSettings,
    pub min_support: u64,
    pub context: &'a RunContext,
}

impl SequenceSearch<'_> {
    pub fn count_support(self, matches: &[u32]) -> u64 {
        let has_node_support = self.settings.options.distinct_nodes;
        if has_node_support {
            self.timelines.count_nodes(matches.iter().copied())
        } else {
            self.timelines.count_matches(matches)
        }
    }

    /// Returns the frequent sequences of one step. One of [`Role::Other`] can only be a consequent, and is
    /// frequent if the same edge to the partner is.
    pub fn list_events(self) -> Vec<Sequence> {
        let events = (0..).zip(self.symbol_matches).filter_map(|(symbol, matches)| {
            let is_other = self.timelines.get_symbol(symbol).role == Role::Other;
            let support = self.count_support(&self.symbol_matches[(symbol - u32::from(is_other)) as usize]);
            (support >= self.min_support).then(|| Sequence {
                steps: Steps::from([symbol]),
                matches: matches.clone(),
                support: self.count_support(matches),
            })
        });
        events.collect()
    }

    pub fn is_antecedent(self, sequence: &Sequence) -> bool {
        self.timelines.get_symbol(sequence.steps[0]).role != Role::Other
    }

    /// Returns the frequent sequences with one step more than those of `level`.
    pub fn generate_next_level(self, level: &[Sequence]) -> Result<Vec<Sequence>> {
        let mut next_level = Vec::new();
        let parents = level.iter().filter(|sequence| self.is_antecedent(sequence));
        self.context.par_map_ordered(
            parents,
            |parent| self.extend_sequence(parent),
            |children| {
                next_level.extend(children);
                Ok(())
            },
        )?;
        Ok(next_level)
    }

    fn extend_sequence(self, parent: &Sequence) -> Result<Vec<Sequence>> {
        self.context.check_cancelled()?;
        let has_node_support = self.settings.options.distinct_nodes;
        // For each symbol: its support, its match count, and one more than the last candidate with a match.
        let (mut counts, mut symbols) = (vec![[0_u32; 3]; self.timelines.symbols.len()], Vec::new());
        self.timelines.visit_extensions(&parent.matches, |candidate, _, symbol| {
            let [support, match_count, last_candidate] = &mut counts[symbol as usize];
            *support += u32::from(!has_node_support | (*last_candidate != candidate + 1))
                * self.timelines.get_subject_weight(candidate);
            (*match_count, *last_candidate) = (*match_count + 1, candidate + 1);
            if *match_count == 1 {
                symbols.push(symbol);
            }
        });
        symbols.retain(|&symbol| u64::from(counts[symbol as usize][0]) >= self.min_support);
        symbols.sort_unstable();
        let needs_matches =
            parent.steps.len() + 1 < self.settings.get_max_steps() || self.settings.get_min_confidence().is_some();
        let create_child = |&symbol: &SymbolId| {
            let [support, match_count, _] = counts[symbol as usize];
            let matches = Vec::with_capacity(if needs_matches { match_count as usize } else { 0 });
            Sequence { steps: parent.steps.iter().copied().chain([symbol]).collect(), matches, support: support.into() }
        };
        let mut children = symbols.iter().map(create_child).collect_vec();
        if needs_matches && !children.is_empty() {
            let mut child_numbers = vec![0_u32; counts.len()];
            symbols.iter().zip(1..).for_each(|(&symbol, number)| child_numbers[symbol as usize] = number);
            self.timelines.visit_extensions(&parent.matches, |_, observation, symbol| {
                if let Some(index) = child_numbers[symbol as usize].checked_sub(1) {
                    children[index as usize].matches.push(observation);
                }
            });
        }
        Ok(children)
    }

    /// Returns the matches of `steps`, whatever their support.
    pub fn match_steps(self, steps: &[SymbolId]) -> Vec<u32> {
        steps[1..].iter().fold(self.symbol_matches[steps[0] as usize].clone(), |matches, symbol| {
            let mut extended = Vec::new();
            self.timelines.visit_extensions(&matches, |_, observation, other| {
                extended.extend((other == *symbol).then_some(observation))
            });
            extended
        })
    }

    /// Returns the `events` that may follow `antecedent` often enough to form a rule, ascending.
    pub fn list_consequents(self, antecedent: &Sequence, events: &[SymbolId]) -> Result<Vec<SymbolId>> {
        let (timelines, Some(min_confidence)) = (self.timelines, self.settings.get_min_confidence()) else {
            return Ok(Vec::new());
        };
        let mut counts = FxHashMap::<SymbolId, u64>::default();
        for observation in timelines.iter_windows(&antecedent.matches, true) {
            self.context.check_cancelled()?;
            let weight = timelines.get_weight(observation);
            timelines.get_symbols(observation).iter().for_each(|&symbol| *counts.entry(symbol).or_default() += weight);
        }
        let required_support =
            self.min_support.max(min_confidence.get_min_count(timelines.count_matches(&antecedent.matches)));
        counts.retain(|symbol, &mut count| count >= required_support && events.binary_search(symbol).is_ok());
        let others = (events.iter().filter(|_| self.settings.options.has_partners()))
            .filter(|&&symbol| timelines.get_symbol(symbol).role == Role::Other);
        // Without a lag, the last edge of the antecedent would be its own consequent.
        let last_symbol = timelines.get_symbol(antecedent.steps[antecedent.steps.len() - 1]);
        let is_trivial = |symbol| timelines.min_lag == 0 && last_symbol.may_share_edge(timelines.get_symbol(symbol));
        Ok(counts.keys().chain(others).copied().filter(|&symbol| !is_trivial(symbol)).sorted_unstable().collect())
    }

    /// Returns the lower bound of the default support.
    pub fn get_noise_floor(self) -> u64 {
        (self.timelines.count_observations().isqrt() / 40).max(2)
    }

    /// Returns the first of the noise floor and its multiples by powers of 4 that fits the budgets.
    pub fn select_min_support(self) -> Result<u64> {
        begin_threshold_selection(self.context);
        let mut search = Self { min_support: self.get_noise_floor(), ..self };
        while catch_exhaustion(search.probe_cost())?.is_none() {
            search.min_support *= 4;
        }
        Ok(search.min_support)
    }

    fn probe_cost(self) -> Result<()> {
        let max_work = MAX_BASE_WORK + MAX_WORK_PER_OBSERVATION * self.timelines.count_observations();
        let [mut sequence_budget, mut work_budget] =
            [MAX_SEQUENCES, max_work].map(|limit| WorkBudget::new(self.context, limit));
        let mut stack = self.list_events();
        let events = stack.iter().map(|event| event.steps[0]).collect_vec();
        stack.retain(|event| self.is_antecedent(event));
        while let Some(sequence) = stack.pop() {
            sequence_budget.spend(1)?;
            work_budget
                .spend(self.timelines.sum_weights(self.timelines.iter_windows(&sequence.matches, true)) as usize)?;
            let trigger_count = self.timelines.count_matches(&sequence.matches) as usize;
            work_budget.spend(trigger_count * self.list_consequents(&sequence, &events)?.len())?;
            if sequence.steps.len() < self.settings.get_max_steps() {
                stack.extend(self.extend_sequence(&sequence)?);
            }
        }
        Ok(())
    }
}
