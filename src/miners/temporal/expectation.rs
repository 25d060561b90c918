//! The expected support of a rule if event times are random.
//!
//! The consequent holds at a candidate with factor x in a tick with factor y with probability xy / (1 + xy),
//! independently of other ticks. The factors reproduce its match count at each candidate and in each tick, so neither
//! an active node nor a busy period is evidence for a rule. The triggers are taken as given.

use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::observations::{ObservationSet, Observations};
use super::scope::Scope;
use crate::Result;
use crate::graph::{Graph, TimeInterval};
use crate::search::RunContext;
use crate::statistics::ConfigurationModel;

/// With matches at fewer candidates, the match counts per tick would reproduce the matches themselves. The tick
/// factors are then derived from the edge counts of the whole graph.
const MIN_CANDIDATES_FOR_TICK_FIT: usize = 5;

/// A longer range is evaluated at its mean tick factor, which overestimates its probability (Jensen's inequality).
const MAX_EXACT_RANGE_LENGTH: usize = 16;

/// The number of windows from which a hit rate is estimated.
const WINDOW_SAMPLE_SIZE: usize = 2048;

/// The bounds of the logarithm of a candidate factor, and the number of bisection steps between them.
const MAX_LN_FACTOR: f64 = 40.0;
const BISECTION_STEPS: usize = 30;

/// The ticks after one trigger in which the consequent counts, as indices into the ticks that have an edge.
#[derive(Clone, Copy, Debug)]
struct Trial {
    candidate: u32,
    start: u32,
    end: u32,
}

/// The triggers of one antecedent as two sets of disjoint, and therefore independent, trials.
pub(super) struct TriggerTrials {
    /// The exclusive ranges that contain a tick. The support is the number of those in which the consequent holds.
    exclusive: Vec<Trial>,
    /// The whole windows of `spaced_triggers`, which skips each trigger whose window overlaps the previous one.
    spaced: Vec<Trial>,
    spaced_triggers: ObservationSet,
}

/// The outcome of the trials of one rule, and their probability under the null model.
#[derive(Clone, Copy, Debug)]
pub(super) struct TrialOutcome {
    pub success_count: u64,
    pub trial_count: u64,
    pub probability: f64,
    pub expected_support: f64,
}

impl TriggerTrials {
    /// Evaluates the rule with this `support`, whose consequent has `model` and follows `predecessors`. Probabilities
    /// are estimated from at most `sample_size` trials.
    ///
    /// An exclusive range ends at the next trigger. If the sides share an edge type, the consequent is more likely in
    /// that tick even with random times, so the spaced windows are used, which depend on earlier ticks only.
    pub fn evaluate_rule(
        &self,
        support: u64,
        (model, predecessors): (&EventModel, &ObservationSet),
        has_common_edge_type: bool,
        sample_size: usize,
    ) -> TrialOutcome {
        let (trials, success_count) = if has_common_edge_type {
            (&self.spaced, self.spaced_triggers.intersection_count(predecessors) as u64)
        } else {
            (&self.exclusive, support)
        };
        let probability = match model.get_mean_probability(trials, sample_size) {
            // A sample can miss every trial with a positive probability.
            0.0 => model.get_mean_probability(trials, usize::MAX),
            probability => probability,
        };
        let max_support = self.exclusive.len() as f64;
        let expected_support = if success_count > 0 {
            (trials.len() as f64 * probability * (support as f64 / success_count as f64)).min(max_support)
        } else {
            max_support * model.get_mean_probability(&self.exclusive, usize::MAX)
        };
        TrialOutcome { success_count, trial_count: trials.len() as u64, probability, expected_support }
    }
}

/// The fitted probabilities of one event.
pub(super) struct EventModel {
    candidate_factors: Vec<f32>,
    tick_factors: Vec<f32>,
    /// Prefix sums of `tick_factors`. Empty if no trial is longer than [`MAX_EXACT_RANGE_LENGTH`].
    tick_factor_sums: Vec<f64>,
}

impl EventModel {
    /// Returns the mean probability that the event holds within a trial, or 0 if `trials` is empty. If there are more
    /// than `sample_size` trials, it is the mean of a systematic sample.
    fn get_mean_probability(&self, trials: &[Trial], sample_size: usize) -> f64 {
        let sample = trials.iter().step_by(trials.len().div_ceil(sample_size).max(1));
        let count = sample.len().max(1) as f64;
        sample.map(|&trial| self.get_probability(trial)).sum::<f64>() / count
    }

    #[inline]
    fn get_probability(&self, trial: Trial) -> f64 {
        let candidate_factor = f64::from(self.candidate_factors[trial.candidate as usize]);
        let ticks = trial.start as usize..trial.end as usize;
        let inverse_miss_probability: f64 = if ticks.len() <= MAX_EXACT_RANGE_LENGTH {
            self.tick_factors[ticks].iter().map(|&factor| 1.0 + candidate_factor * f64::from(factor)).product()
        } else {
            let length = ticks.len() as f64;
            let mean_factor = (self.tick_factor_sums[ticks.end] - self.tick_factor_sums[ticks.start]) / length;
            (1.0 + candidate_factor * mean_factor).powf(length)
        };
        1.0 - 1.0 / inverse_miss_probability
    }
}

/// The candidate and tick of each observation as dense indices, and the edge statistics that the tests need.
pub(super) struct ExpectationIndex {
    candidate_indices: Vec<u32>,
    tick_indices: Vec<u32>,
    candidate_count: usize,
    /// For each tick, the tick indices in its window.
    tick_windows: Vec<Range<u32>>,
    /// For each tick, the number of edges of the whole graph that are present in it.
    tick_edge_counts: Vec<f64>,
    /// The mean number of ticks in which a timed edge is present, weighted by that number.
    pub mean_edge_duration: f64,
    /// The probability that a timed edge that is present in a tick is still present `min_lag` ticks later.
    pub edge_persistence: f64,
}

impl ExpectationIndex {
    pub fn build(
        graph: &Graph,
        scope: &Scope,
        observations: &Observations,
        (min_lag, window): (u64, u64),
        context: &RunContext,
    ) -> Result<Self> {
        let mut edge_count_changes = FxHashMap::<u32, i64>::default();
        let (mut presence_count, mut squared_durations, mut persistent_count) = (0.0, 0.0, 0.0);
        for edge in graph.edges() {
            context.check_cancelled()?;
            let Some(ticks) = scope.get_tick_range(edge.interval) else { continue };
            *edge_count_changes.entry(ticks.start).or_default() += 1;
            *edge_count_changes.entry(ticks.end).or_default() -= 1;
            if edge.interval != TimeInterval::ALWAYS {
                let duration = ticks.len() as f64;
                presence_count += duration;
                squared_durations += duration * duration;
                persistent_count += (duration - min_lag as f64).max(0.0);
            }
        }
        for (&tick, &count) in &scope.omitted_edge_counts {
            *edge_count_changes.entry(tick).or_default() += count as i64;
            *edge_count_changes.entry(tick + 1).or_default() -= count as i64;
            presence_count += count as f64;
            squared_durations += count as f64;
            persistent_count += if min_lag == 0 { count as f64 } else { 0.0 };
        }
        let observed_ticks = || (0..observations.len()).map(|index| observations.get_tick(index).0);
        for tick in observed_ticks() {
            edge_count_changes.entry(tick).or_default();
        }
        let (ticks, tick_edge_counts): (Vec<u32>, Vec<f64>) = (edge_count_changes.into_iter().sorted_unstable())
            .scan(0, |edge_count, (tick, change)| {
                *edge_count += change;
                Some((tick, *edge_count as f64))
            })
            .filter(|&(_, edge_count)| edge_count > 0.0)
            .unzip();

        let count_before = |end: u64| ticks.partition_point(|&tick| u64::from(tick) < end) as u32;
        let get_window = |&tick: &u32| {
            let tick = u64::from(tick);
            count_before(tick.saturating_add(min_lag))..count_before((tick + 1).saturating_add(window))
        };
        let candidate_ranges = (0..).zip(observations.iter_candidate_ranges());
        Ok(Self {
            candidate_indices: candidate_ranges.flat_map(|(candidate, range)| range.map(move |_| candidate)).collect(),
            tick_indices: observed_ticks().map(|tick| count_before(tick.into())).collect(),
            candidate_count: observations.iter_candidate_ranges().count(),
            tick_windows: ticks.iter().map(get_window).collect(),
            tick_edge_counts,
            mean_edge_duration: (squared_durations / presence_count).max(1.0),
            edge_persistence: persistent_count / presence_count.max(1.0),
        })
    }

    pub fn build_trials(&self, triggers: &ObservationSet) -> TriggerTrials {
        let (mut exclusive, mut spaced) = (Vec::<Trial>::new(), Vec::<Trial>::new());
        let mut spaced_triggers = ObservationSet::with_capacity(triggers.len());
        for index in triggers.ones() {
            let trial = self.get_window_trial(index);
            if let Some(previous) = exclusive.last_mut().filter(|previous| previous.candidate == trial.candidate) {
                previous.end = previous.end.min(trial.start);
            }
            exclusive.push(trial);
            let overlaps = |previous: &Trial| previous.candidate == trial.candidate && previous.end > trial.start;
            if trial.start < trial.end && !spaced.last().is_some_and(overlaps) {
                spaced.push(trial);
                spaced_triggers.insert(index);
            }
        }
        exclusive.retain(|trial| trial.start < trial.end);
        TriggerTrials { exclusive, spaced, spaced_triggers }
    }

    /// Estimates the mean probability of the event of `model` in the whole windows of `count` `observations`.
    pub fn estimate_hit_rate(
        &self,
        model: &EventModel,
        observations: impl Iterator<Item = usize>,
        count: usize,
    ) -> f64 {
        let sample = observations.step_by(count.div_ceil(WINDOW_SAMPLE_SIZE).max(1));
        model.get_mean_probability(&sample.map(|index| self.get_window_trial(index)).collect_vec(), usize::MAX)
    }

    /// Returns the exponent e, at least 1, for which `hit_rate` is 1 - (1 - p)^e, where p is the estimated hit rate.
    pub fn fit_exponent(
        &self,
        model: &EventModel,
        observations: impl Iterator<Item = usize>,
        count: usize,
        hit_rate: f64,
    ) -> f64 {
        ((-hit_rate).ln_1p() / (-self.estimate_hit_rate(model, observations, count)).ln_1p()).max(1.0)
    }

    /// Returns the whole window of the observation at `index`.
    fn get_window_trial(&self, index: usize) -> Trial {
        let Range { start, end } = self.tick_windows[self.tick_indices[index] as usize];
        Trial { candidate: self.candidate_indices[index], start, end }
    }

    /// Fits the factors of an event with these `matches` and `edge_count` edges.
    pub fn fit_model(&self, matches: &ObservationSet, edge_count: usize) -> EventModel {
        let (mut candidate_counts, mut tick_counts) = (vec![0; self.candidate_count], vec![0; self.tick_windows.len()]);
        for index in matches.ones() {
            candidate_counts[self.candidate_indices[index] as usize] += 1;
            tick_counts[self.tick_indices[index] as usize] += 1;
        }
        let (candidate_factors, tick_factors): (Vec<f32>, Vec<f32>) =
            if candidate_counts.iter().filter(|&&count| count > 0).count() >= MIN_CANDIDATES_FOR_TICK_FIT {
                let model = ConfigurationModel::fit(candidate_counts.iter().copied(), tick_counts.iter().copied());
                (
                    candidate_counts.iter().map(|&count| model.get_source_factor(count) as f32).collect(),
                    tick_counts.iter().map(|&count| model.get_target_factor(count) as f32).collect(),
                )
            } else {
                // Each edge of the event falls in a tick with a probability proportional to the tick's edge count.
                let max_count = self.tick_edge_counts.iter().copied().fold(1.0, f64::max);
                let tick_factors =
                    self.tick_edge_counts.iter().map(|count| (count / max_count).powi(edge_count as i32) as f32);
                let tick_factors = tick_factors.collect_vec();
                (candidate_counts.iter().map(|&count| solve_factor(count, &tick_factors)).collect(), tick_factors)
            };
        let mut tick_factor_sums = Vec::new();
        if self.tick_windows.iter().any(|window| window.len() > MAX_EXACT_RANGE_LENGTH) {
            tick_factor_sums.push(0.0);
            tick_factor_sums.extend(tick_factors.iter().scan(0.0, |sum, &factor| {
                *sum += f64::from(factor);
                Some(*sum)
            }));
        }
        EventModel { candidate_factors, tick_factors, tick_factor_sums }
    }
}

/// Returns the candidate factor at which the expected match count over `tick_factors` is `match_count`.
fn solve_factor(match_count: u32, tick_factors: &[f32]) -> f32 {
    if match_count == 0 {
        return 0.0;
    }
    let (mut lower, mut upper) = (-MAX_LN_FACTOR, MAX_LN_FACTOR);
    for _ in 0..BISECTION_STEPS {
        let midpoint = lower.midpoint(upper);
        let factor = midpoint.exp();
        let probabilities = tick_factors.iter().map(|&other| ConfigurationModel::get_probability(factor, other.into()));
        *if probabilities.sum::<f64>() < match_count.into() { &mut lower } else { &mut upper } = midpoint;
    }
    upper.exp() as f32
}
