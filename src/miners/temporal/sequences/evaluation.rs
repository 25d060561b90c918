//! Counts and tests the rules of a sequence.
//!
//! Under the null model `times`, the edges of a node are in a random order, given the times that it has. So a rule is
//! compared with the probability that the consequent is among the node's edges in the window. Neither an active node
//! nor a burst of activity is then evidence for a rule.

use std::sync::Mutex;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::outcomes::{Outcome, TriggerIndex, count_outcomes, list_outcomes};
use super::probability::get_hit_probability;
use super::search::{Sequence, SequenceSearch, Steps};
use super::timelines::SymbolId;
use crate::Result;
use crate::miners::temporal::edge_types::Direction;
use crate::miners::temporal::measures::{Measures, Timing};
use crate::miners::temporal::significance::{MODEL_TOLERANCE, SHARED_EDGE_DISPERSION};
use crate::statistics::{
    HypothesisLayer, NullModel, TestResult, kl_divergence, ln_binomial_tail, ln_hypergeometric_tail,
};

#[derive(Clone, Debug)]
pub(super) struct SequenceRule {
    pub antecedent: Steps,
    pub consequent: SymbolId,
    pub measures: Measures,
    /// In a graph of variants, the lags are set afterwards.
    pub timing: Timing,
    pub test: Option<TestResult>,
    /// The log-likelihood ratio against the null model or against the shorter rule, whichever is lower.
    pub score: f64,
    /// The hit rate of the rule without its first step, or 0 if that was not compared.
    pub shorter_hit_rate: f64,
    /// The number of minimal occurrences whose consequent has the same neighbour as the last step.
    pub same_neighbour_count: u64,
    /// The triggers whose whole window lacks the consequent, if they are few.
    pub deviations: Vec<u32>,
}

/// The independent triggers of a rule, and their mean probability of success under the null model.
#[derive(Clone, Copy)]
struct Trials {
    count: u64,
    success_count: u64,
    probability: f64,
}

/// A rule that reaches both thresholds, before it is measured.
pub(super) struct ValidRule<'a> {
    pub steps: &'a Steps,
    pub consequent: SymbolId,
    pub support: u64,
    triggers: &'a TriggerIndex<'a>,
    outcomes: &'a [Outcome<'a>],
}

/// The probability of a rule with more than twice this many trials is first estimated from this many.
const SAMPLE_TRIAL_COUNT: usize = 2048;

/// An estimate with a larger relative standard error is not used.
const MAX_SAMPLE_ERROR: f64 = 0.05;

/// A rule has deviations if at most one in this many of its complete windows lack the consequent.
const MIN_TRIGGERS_PER_DEVIATION: u64 = 20;

pub(super) struct RuleEvaluator<'a> {
    search: SequenceSearch<'a>,
    /// The frequent single steps, ascending.
    events: Vec<SymbolId>,
    /// The trigger count and the hit count of rules, for the comparison with longer ones.
    hit_counts: Mutex<FxHashMap<(Steps, SymbolId), (u64, u64)>>,
}

impl<'a> RuleEvaluator<'a> {
    pub fn new(search: SequenceSearch<'a>, events: &[Sequence]) -> Self {
        Self { search, events: events.iter().map(|event| event.steps[0]).collect(), hit_counts: Mutex::default() }
    }

    /// Returns the rules of `antecedent` that reach both thresholds.
    pub fn list_rules(&self, antecedent: &Sequence) -> Result<Vec<SequenceRule>> {
        let mut rules = Vec::new();
        self.visit_rules(antecedent, |valid_rule| {
            let mut rule = self.measure_rule(valid_rule);
            if self.search.settings.get_alpha().is_some() {
                self.test_rule(&mut rule, self.evaluate_trials(valid_rule));
            }
            rules.push(rule);
        })?;
        Ok(rules)
    }

    /// Calls `visit` with each rule of `antecedent` that reaches both thresholds.
    pub fn visit_rules(&self, antecedent: &Sequence, mut visit: impl FnMut(&ValidRule)) -> Result<()> {
        let SequenceSearch { timelines, settings, min_support, context, .. } = self.search;
        let Some(min_confidence) = settings.get_min_confidence().filter(|_| self.search.is_antecedent(antecedent))
        else {
            return Ok(());
        };
        let consequents = self.search.list_consequents(antecedent, &self.events)?;
        if consequents.is_empty() {
            return Ok(());
        }
        let triggers = &TriggerIndex::new(timelines, &antecedent.matches, consequents.len());
        let trigger_count = timelines.count_matches(&antecedent.matches);
        for consequent in consequents {
            context.check_cancelled()?;
            let outcomes = &triggers.list_outcomes(consequent);
            context.check_cancelled()?;
            let support = count_outcomes(timelines, outcomes, |outcome| outcome.is_minimal);
            if support >= min_support && min_confidence.is_reached_by(support, trigger_count) {
                visit(&ValidRule { steps: &antecedent.steps, consequent, support, triggers, outcomes });
            }
        }
        Ok(())
    }

    /// Returns the minimum of `bound` and the logarithm of the p-value of `rule`.
    pub fn find_min_ln_p_value(&self, rule: &ValidRule, bound: f64) -> f64 {
        let ValidRule { steps, consequent, outcomes, .. } = *rule;
        let ln_improvement =
            self.compare_with_shorter_rule(steps, consequent, self.count_triggers_and_hits(outcomes)).0;
        if ln_improvement >= bound {
            return bound;
        }
        let trials = self.evaluate_trials(rule);
        bound.min(self.compute_ln_null_p_value(consequent, trials).max(ln_improvement))
    }

    fn measure_rule(&self, &ValidRule { steps, consequent, support, triggers, outcomes }: &ValidRule) -> SequenceRule {
        let timelines = self.search.timelines;
        let count = |predicate: fn(&Outcome) -> bool| count_outcomes(timelines, outcomes, predicate);
        let (trigger_count, hit_count) = self.count_triggers_and_hits(outcomes);
        let occurrences = outcomes.iter().filter(|outcome| outcome.is_minimal);
        let factor = self.search.settings.get_time_scale().get_factor() as f64;
        let (mut lags, mut same_neighbour_count) = (Vec::new(), 0);
        for (trigger, follower) in occurrences.clone().filter_map(|outcome| Some((outcome.trigger, outcome.follower?)))
        {
            let edge = timelines.get_occurrence(trigger, steps[steps.len() - 1]);
            lags.push(follower.time.saturating_sub(edge.time).max(0) as f64 / factor);
            same_neighbour_count += u64::from(follower.neighbour == edge.neighbour) * timelines.get_weight(trigger);
        }
        let uncensored_count = count(|outcome| !outcome.is_censored);
        let uncensored_support = count(|outcome| outcome.is_minimal && !outcome.is_censored);
        let measures = Measures {
            support,
            trigger_count,
            hit_count,
            focus_node_count: timelines.count_nodes(occurrences.map(|outcome| outcome.trigger)),
            same_tick_count: triggers.count_same_tick(consequent),
            expected_support: None,
            lift: f64::NAN,
        };
        let has_few_deviations =
            MIN_TRIGGERS_PER_DEVIATION * count(|outcome| outcome.is_deviation()) <= uncensored_count;
        let deviations = outcomes.iter().filter(|outcome| has_few_deviations && outcome.is_deviation());
        SequenceRule {
            antecedent: steps.clone(),
            consequent,
            measures,
            timing: Timing::new(lags, uncensored_count, uncensored_support),
            test: None,
            score: measures.support as f64 * measures.get_confidence(),
            shorter_hit_rate: 0.0,
            same_neighbour_count,
            deviations: deviations.map(|outcome| outcome.trigger).collect(),
        }
    }

    fn test_rule(&self, rule: &mut SequenceRule, trials: Trials) {
        let SequenceSearch { timelines, settings, .. } = self.search;
        let Measures { support, trigger_count, hit_count, .. } = rule.measures;
        let (trial_count, success_count) = (trials.count as f64, trials.success_count as f64);
        let expected_support = match success_count {
            0.0 => trigger_count as f64 * trials.probability,
            _ => (trial_count * trials.probability * support as f64 / success_count).min(trigger_count as f64),
        };
        rule.score = trial_count * kl_divergence(success_count / trial_count, trials.probability);

        let ln_improvement;
        (ln_improvement, rule.shorter_hit_rate) =
            self.compare_with_shorter_rule(&rule.antecedent, rule.consequent, (trigger_count, hit_count));
        let step_count = rule.antecedent.len();
        if step_count > 1 {
            let divergence = kl_divergence(rule.measures.get_hit_rate(), rule.shorter_hit_rate);
            rule.score = rule.score.min(trigger_count as f64 * divergence);
        }
        let ln_hypothesis_count = (step_count + 1) as f64 * (timelines.symbols.len() as f64).ln()
            + f64::from(settings.alternative_count.max(1)).ln();
        let layer = HypothesisLayer::new(ln_hypothesis_count, HypothesisLayer::get_decreasing_share(step_count - 1));
        let ln_p_value = self.compute_ln_null_p_value(rule.consequent, trials).max(ln_improvement);
        rule.test = Some(layer.adjust(NullModel::Times, expected_support, ln_p_value));
        rule.measures = rule.measures.with_expected_support(expected_support);
    }

    /// The probability is an estimate if that is precise, and shows that the successes are within the tolerance.
    fn evaluate_trials(&self, &ValidRule { steps, consequent, triggers, outcomes, .. }: &ValidRule) -> Trials {
        let indices = triggers.get_trial_indices(consequent);
        let (timelines, trials) = (self.search.timelines, indices.iter().map(|&index| &outcomes[index as usize]));
        let count = timelines.sum_weights(trials.clone().map(|outcome| outcome.trigger));
        let success_count = timelines.sum_weights(trials.filter(|it| it.follower.is_some()).map(|it| it.trigger));
        let get_probability = |&index: &u32| {
            let trigger = outcomes[index as usize].trigger;
            timelines.get_weight(trigger) as f64 * self.get_probability(steps, consequent, trigger)
        };
        let estimate = (indices.len() > 2 * SAMPLE_TRIAL_COUNT && timelines.weights.is_empty())
            .then(|| estimate_mean(indices, get_probability))
            .filter(|&(mean, error)| {
                error < MAX_SAMPLE_ERROR * mean
                    && success_count as f64 <= indices.len() as f64 * add_tolerance(mean - 2.0 * error)
            });
        let compute_mean =
            || triggers.get_possible_trials(consequent).iter().map(get_probability).sum::<f64>() / count as f64;
        let probability = estimate.map_or_else(compute_mean, |(mean, _)| mean).max(f64::MIN_POSITIVE);
        Trials { count, success_count, probability }
    }

    fn compute_ln_null_p_value(
        &self,
        consequent: SymbolId,
        Trials { count, success_count, probability }: Trials,
    ) -> f64 {
        // An undirected edge is a step of both its endpoints.
        let is_undirected = self.search.timelines.get_symbol(consequent).direction == Direction::Undirected;
        ln_binomial_tail(success_count, count, add_tolerance(probability))
            / if is_undirected { SHARED_EDGE_DISPERSION } else { 1.0 }
    }

    /// Returns the logarithm of Fisher's p-value against the rule without the first of `steps`, and the hit rate of that
    /// rule. A single step gives negative infinity and 0.
    fn compare_with_shorter_rule(
        &self,
        steps: &Steps,
        consequent: SymbolId,
        counts @ (trigger_count, hit_count): (u64, u64),
    ) -> (f64, f64) {
        // A probe counts only some triggers, but it has no longer rules that would read the entry.
        self.lock_hit_counts().insert((steps.clone(), consequent), counts);
        if steps.len() == 1 {
            return (f64::NEG_INFINITY, 0.0);
        }
        let (shorter_trigger_count, shorter_hit_count) = self.count_hits(&steps[1..], consequent);
        (
            ln_hypergeometric_tail(hit_count, shorter_trigger_count, shorter_hit_count, trigger_count),
            shorter_hit_count as f64 / shorter_trigger_count as f64,
        )
    }

    fn lock_hit_counts(&self) -> std::sync::MutexGuard<'_, FxHashMap<(Steps, SymbolId), (u64, u64)>> {
        self.hit_counts.lock().expect("no thread panics while it holds the lock")
    }

    /// Returns the trigger count and the hit count of the rule from `steps` to `consequent`.
    fn count_hits(&self, steps: &[SymbolId], consequent: SymbolId) -> (u64, u64) {
        let key = (Steps::from(steps), consequent);
        if let Some(&counts) = self.lock_hit_counts().get(&key) {
            return counts;
        }
        let outcomes = list_outcomes(self.search.timelines, &self.search.match_steps(steps), Some(consequent));
        let counts = self.count_triggers_and_hits(&outcomes);
        *self.lock_hit_counts().entry(key).or_insert(counts)
    }

    fn count_triggers_and_hits(&self, outcomes: &[Outcome]) -> (u64, u64) {
        let timelines = self.search.timelines;
        (count_outcomes(timelines, outcomes, |_| true), count_outcomes(timelines, outcomes, |it| it.follower.is_some()))
    }

    /// Returns the probability that the window of `trigger` holds the consequent, if the node's edges are permuted.
    fn get_probability(&self, steps: &[SymbolId], consequent_id: SymbolId, trigger: u32) -> f64 {
        let timelines = self.search.timelines;
        let (observation, subject) = (&timelines.observations[trigger as usize], timelines.get_subject(trigger));
        let count_edges = |symbol, first_tick| timelines.count_occurrences(observation.subject, symbol, first_tick);
        let (consequent, window_edge_count) = (timelines.get_symbol(consequent_id), observation.window_edge_count);
        let ratio = timelines.get_count_ratio(observation.subject, consequent_id);
        let count_matches = |first_tick| ratio * count_edges(consequent_id, first_tick) as f64;
        // The edges of a repeated step have selected the trigger, so only the later ones are permuted.
        if steps.iter().any(|&symbol| timelines.get_symbol(symbol).may_share_edge(consequent)) {
            let match_count = count_matches(observation.tick + timelines.min_lag.min(1));
            return get_hit_probability(observation.later_edge_count, match_count, window_edge_count.into());
        }
        let (free_count, match_count) = (subject.edge_count - steps.len() as u32, count_matches(0));
        // With event ticks the position of the trigger is permuted too, so that a step gains from never being the last.
        if let ([symbol], (window_count @ 1.., edge_total)) = (steps, subject.window_totals)
            && timelines.has_event_ticks
            && (timelines.window == timelines.min_lag || count_edges(*symbol, 0) == 1)
        {
            let probability = get_hit_probability(free_count, match_count, edge_total as f64 / f64::from(window_count));
            return probability * f64::from(window_count) / f64::from(subject.edge_count);
        }
        get_hit_probability(free_count, match_count, window_edge_count.into())
    }
}

/// Multiplies the odds of `probability` by [`MODEL_TOLERANCE`].
fn add_tolerance(probability: f64) -> f64 {
    MODEL_TOLERANCE * probability / (1.0 - probability + MODEL_TOLERANCE * probability)
}

/// Returns the mean of `get_value` over a sample of `items`, and its standard error. The sample has one item from each
/// of [`SAMPLE_TRIAL_COUNT`] equal parts, at offsets without a period that the data could share.
fn estimate_mean(items: &[u32], get_value: impl Fn(&u32) -> f64) -> (f64, f64) {
    let sample_size = SAMPLE_TRIAL_COUNT as f64;
    let get_index =
        |part: f64| ((part + (part * std::f64::consts::SQRT_2).fract()) * items.len() as f64 / sample_size) as usize;
    let values = (0..SAMPLE_TRIAL_COUNT).map(|part| get_value(&items[get_index(part as f64)])).collect_vec();
    let mean = values.iter().sum::<f64>() / sample_size;
    (mean, values.iter().map(|value| (value - mean).powi(2)).sum::<f64>().sqrt() / sample_size)
}
