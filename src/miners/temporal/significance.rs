//! Tests rules against the null model `times`, and against the rules with one antecedent edge fewer.

use itertools::Itertools;

use super::catalog::{ConsequentModel, EventCatalog, EventId};
use super::edge_types::EdgeTypes;
use super::expectation::{ExpectationIndex, TrialOutcome, TriggerTrials};
use super::measures::Measures;
use super::windows::WindowIndex;
use crate::graph::LabelId;
use crate::statistics::{
    HypothesisLayer, NullModel, TestResult, kl_divergence, ln_binomial_tail, ln_hypergeometric_tail,
};

/// The number of trials from which an expectation is estimated, where it cannot make a rule significant.
pub(super) const TRIAL_SAMPLE_SIZE: usize = 256;

/// The tested odds are the fitted odds times this. Without a margin, the small bias of the model would be significant
/// in a large graph.
pub(super) const MODEL_TOLERANCE: f64 = 1.1;

/// The variance inflation for a consequent in which one graph edge can serve several candidates.
pub(super) const SHARED_EDGE_DISPERSION: f64 = 2.0;

/// Returns `false` if a sum of Bernoulli variables that exceeds its mean by `excess` cannot have an upper tail below
/// exp(`ln_bound`). The tail is at least 1/4 up to the mean, and with a variance of 4 or more it is above 0.001 up to two
/// standard deviations.
fn may_be_below(excess: f64, variance: f64, ln_bound: f64) -> bool {
    let is_within_two_deviations = variance >= 4.0 && excess * excess <= 4.0 * variance;
    !(excess <= 0.0 && ln_bound <= 0.25_f64.ln() || is_within_two_deviations && ln_bound <= 0.001_f64.ln())
}

/// The outcome of [`AntecedentTester::test_rule`].
#[derive(Clone, Copy, Debug)]
pub(super) struct RuleTest {
    pub result: TestResult,
    /// The log-likelihood ratio of the support against the support that any activity of a candidate predicts.
    pub log_likelihood_ratio: f64,
}

pub(super) struct RuleTester {
    pub index: ExpectationIndex,
    /// Indexed by the edge counts of the antecedent and the consequent, each minus one.
    layers: Vec<Vec<HypothesisLayer>>,
}

impl RuleTester {
    pub fn new(index: ExpectationIndex, edge_types: &EdgeTypes, focus: LabelId, max_edges: usize) -> Self {
        let pattern_counts = edge_types.bound_pattern_counts(focus, max_edges);
        let create_layer = |antecedent: usize, consequent: usize| {
            // The layers with the same total size divide one share equally.
            let size = antecedent + consequent;
            let alpha_share = HypothesisLayer::get_decreasing_share(size) / (size + 1) as f64;
            HypothesisLayer::new(pattern_counts[antecedent].ln() + pattern_counts[consequent].ln(), alpha_share)
        };
        let create_row = |antecedent| (0..max_edges).map(|consequent| create_layer(antecedent, consequent)).collect();
        Self { index, layers: (0..max_edges).map(create_row).collect() }
    }

    pub fn prepare_antecedent<'a>(
        &'a self,
        antecedent: EventId,
        catalog: &'a EventCatalog,
        windows: &'a WindowIndex,
    ) -> AntecedentTester<'a> {
        let trials = self.index.build_trials(&catalog[antecedent].frequent.matches);
        let simpler_antecedents = catalog.list_simpler_events(antecedent).collect_vec();
        AntecedentTester { tester: self, catalog, windows, antecedent, trials, simpler_antecedents }
    }
}

/// Tests the rules of one antecedent.
pub(super) struct AntecedentTester<'a> {
    tester: &'a RuleTester,
    catalog: &'a EventCatalog,
    windows: &'a WindowIndex,
    antecedent: EventId,
    trials: TriggerTrials,
    simpler_antecedents: Vec<EventId>,
}

impl AntecedentTester<'_> {
    pub fn test_rule(&self, consequent: EventId, measures: &Measures) -> RuleTest {
        let count_edges = |event: EventId| self.catalog[event].frequent.pattern.edge_count();
        let layer = self.tester.layers[count_edges(self.antecedent) - 1][count_edges(consequent) - 1];
        let ln_improvement_p_value = self.compute_ln_improvement_p_value(consequent, measures);
        let may_be_significant = layer.adjust(NullModel::Times, 0.0, ln_improvement_p_value).ln_adjusted_p_value < 0.0;
        let sample_size = if may_be_significant { usize::MAX } else { TRIAL_SAMPLE_SIZE };

        let outcome = self.evaluate_trials(consequent, measures.support, sample_size);
        let ln_p_value = self.compute_ln_null_p_value(consequent, &outcome).max(ln_improvement_p_value);
        let trial_count = outcome.trial_count as f64;
        let activity_probability = 1.0 - (1.0 - outcome.probability).powf(self.get_model(consequent).activity_exponent);
        RuleTest {
            result: layer.adjust(NullModel::Times, outcome.expected_support, ln_p_value),
            log_likelihood_ratio: trial_count
                * kl_divergence(outcome.success_count as f64 / trial_count, activity_probability),
        }
    }

    /// See [`TriggerTrials::evaluate_rule`].
    pub fn evaluate_trials(&self, consequent: EventId, support: u64, sample_size: usize) -> TrialOutcome {
        let entry = &self.catalog[consequent];
        let baseline = (&self.get_model(consequent).model, &entry.get_predecessors(self.windows).0);
        self.trials.evaluate_rule(
            support,
            baseline,
            entry.has_common_edge_type(&self.catalog[self.antecedent]),
            sample_size,
        )
    }

    /// Returns the minimum of `ln_bound` and the logarithm of the p-value that [`Self::test_rule`] gives.
    pub fn find_min_ln_p_value(&self, consequent: EventId, support: u64, ln_bound: f64) -> f64 {
        let (triggers, entry) = (&self.catalog[self.antecedent].frequent, &self.catalog[consequent]);
        let hit_count = triggers.matches.intersection_count(&entry.get_predecessors(self.windows).0) as u64;
        let measures = Measures { support, trigger_count: triggers.support, hit_count, ..Measures::default() };
        let may_improve = self.iter_simpler_counts(consequent).all(|(simpler_trigger_count, simpler_hit_count)| {
            let rate = simpler_hit_count as f64 / simpler_trigger_count as f64;
            let variance = triggers.support as f64
                * rate
                * (1.0 - rate)
                * (1.0 - triggers.support as f64 / simpler_trigger_count as f64);
            may_be_below(hit_count as f64 - triggers.support as f64 * rate, variance, ln_bound)
        });
        if !may_improve || self.compute_ln_improvement_p_value(consequent, &measures) >= ln_bound {
            return ln_bound;
        }
        ln_bound.min(self.test_rule(consequent, &measures).result.ln_p_value)
    }

    /// Returns the largest p-value of Fisher's test for the hits of the rule among those of a simpler antecedent.
    fn compute_ln_improvement_p_value(&self, consequent: EventId, measures: &Measures) -> f64 {
        let ln_p_values = self.iter_simpler_counts(consequent).map(|(trigger_count, hit_count)| {
            ln_hypergeometric_tail(measures.hit_count, trigger_count, hit_count, measures.trigger_count)
        });
        ln_p_values.fold(f64::NEG_INFINITY, f64::max)
    }

    /// Returns the trigger count and the hit count of the rule from each simpler antecedent to `consequent`.
    fn iter_simpler_counts(&self, consequent: EventId) -> impl Iterator<Item = (u64, u64)> {
        let (predecessors, _) = self.catalog[consequent].get_predecessors(self.windows);
        self.simpler_antecedents.iter().map(|&simpler| {
            let simpler = &self.catalog[simpler].frequent;
            (simpler.support, simpler.matches.intersection_count(predecessors) as u64)
        })
    }

    fn compute_ln_null_p_value(&self, consequent: EventId, outcome: &TrialOutcome) -> f64 {
        let TrialOutcome { success_count, trial_count, probability, .. } = *outcome;
        let (index, entry) = (&self.tester.index, &self.catalog[consequent]);
        let mut miss_probability = (1.0 - probability) / (1.0 - probability + MODEL_TOLERANCE * probability);
        if index.edge_persistence > 0.0 && entry.has_common_edge_type(&self.catalog[self.antecedent]) {
            // An edge of the trigger that is still present may be all that the consequent needs.
            miss_probability *= 1.0 - index.edge_persistence;
        }
        let dispersion = index.mean_edge_duration * if entry.can_share_edges() { SHARED_EDGE_DISPERSION } else { 1.0 };
        ln_binomial_tail(success_count, trial_count, 1.0 - miss_probability) / dispersion
    }

    fn get_model(&self, consequent: EventId) -> &ConsequentModel {
        self.catalog[consequent].get_model(&self.tester.index, self.windows)
    }
}
