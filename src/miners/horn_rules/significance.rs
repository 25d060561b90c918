//! Tests Horn rules against the null model.
//!
//! The test counts distinct pairs only, because a match that merges two nodes may contain the head edge itself. Given
//! the antecedent's pairs, each has the head edge with its probability under the null model. The p-value is the
//! binomial tail at the mean probability, with two corrections. One cycle of the graph supports a rule once for each
//! symmetry of the rule's cycle, so the counts are divided by that number. And the configuration model only
//! approximates rewiring, so the odds are multiplied by `ODDS_MARGIN`.
//!
//! In a dense graph nearly every edge closes some path, so the support says little. A rule with a path therefore has a
//! second test, which weights each pair by its number of paths. Its p-value is twice the smaller of the two.

use std::hash::BuildHasher;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;

use super::cycle::{CycleCode, list_cycle_codes};
use super::distinct_matches::{SourceMatches, fold_distinct_pairs};
use super::null_model::NullModels;
use super::relations::RelationIndex;
use super::shape::RuleShape;
use crate::Result;
use crate::graph::Graph;
use crate::pattern::tree::Arrow;
use crate::search::{RunContext, TopK};
use crate::sql::FrequencyTable;
use crate::statistics::{EdgeModel, HypothesisLayer, NullModel, TestResult, ln_binomial_tail, ln_hypergeometric_tail};

const ODDS_MARGIN: f64 = 1.1;

/// The number of supporting pairs in a [`PairSample`].
pub(super) const SAMPLE_SIZE: usize = 32;

/// The supporting pairs with the smallest hashes, as `(hash, [source, target])`, ascending. The hash ignores the order
/// of the two nodes, so the samples of two rules estimate the overlap of their unordered pairs.
pub(super) type PairSample = Vec<(u32, [u32; 2])>;

pub(super) struct RuleTest {
    pub result: TestResult,
    /// The number of supporting pairs that have a match with distinct nodes.
    pub distinct_support: u64,
    /// Observed over expected, with each pair weighted by its number of paths. It is 0 for a rule without a path.
    pub path_lift: f64,
    /// Empty unless the rule is significant.
    pub sample: PairSample,
}

/// The supports of one rule, from the search.
#[derive(Clone, Copy)]
pub(super) struct RuleCounts {
    pub antecedent_support: u64,
    /// For parallel edges, the support of the rule with each edge alone.
    pub single_edge_supports: Option<[u64; 2]>,
}

pub(super) struct RuleTester<'a> {
    relations: &'a RelationIndex,
    null_models: NullModels<'a>,
    pub alpha: f64,
}

/// The probabilities of the head edge with which one rule is compared.
pub(super) struct ModelChoice {
    pub null_model: NullModel,
    /// Set if one of two parallel edges is the reverse of the head edge. The head edge then exists exactly if that edge
    /// belongs to a mutual pair.
    pub reverse_relation: Option<u32>,
    /// A pair cannot be both mutual and one-way, which the separate models of the two kinds ignore. Dense mutual edges
    /// force the one-way edges onto other pairs, and the model of total degrees accounts for that.
    pub uses_total_degrees: bool,
}

pub(super) struct PairTotals {
    pub trial_count: u64,
    pub distinct_support: u64,
    /// The sum of the path counts of the supporting pairs.
    pub closed_path_count: u64,
    pub max_path_count: u64,
    /// The sums of p, wp and w²p for the edge probability p and the path count w: under the rule's null model, and
    /// from total degrees.
    pub moments: [[f64; 3]; 2],
    pub sample: TopK<(u32, [u32; 2])>,
}

impl Default for PairTotals {
    fn default() -> Self {
        Self {
            trial_count: 0,
            distinct_support: 0,
            closed_path_count: 0,
            max_path_count: 0,
            moments: [[0.0; 3]; 2],
            sample: TopK::new(SAMPLE_SIZE),
        }
    }
}

impl PairTotals {
    /// Returns the larger of the two models' values.
    fn get_moment(&self, order: usize) -> f64 {
        self.moments[0][order].max(self.moments[1][order])
    }
}

/// Returns `edges-unpaired` for a rule that only states reciprocity, which `edges` preserves.
pub(super) fn get_null_model(relations: &RelationIndex, shape: &RuleShape, key: &[u32]) -> NullModel {
    match find_reversed_head(relations, shape, key) {
        Some(_) if !shape.is_parallel => NullModel::EdgesUnpaired,
        _ => NullModel::Edges,
    }
}

/// Returns the relation of an antecedent edge from `x2` to `x1` that has the head's label.
fn find_reversed_head(relations: &RelationIndex, shape: &RuleShape, key: &[u32]) -> Option<u32> {
    let head_label = relations.get_signature(key[shape.edge_count()]).label;
    let mut edges = shape.arrows.iter().zip(key).filter(|_| shape.node_count() == 2);
    let edge =
        edges.find(|&(&arrow, &relation)| arrow == Arrow::In && relations.get_signature(relation).label == head_label);
    edge.map(|(_, &relation)| relation)
}

impl<'a> RuleTester<'a> {
    pub(super) fn fit(graph: &Graph, relations: &'a RelationIndex, alpha: f64, context: &RunContext) -> Result<Self> {
        Self::from_models(relations, alpha, |null_model| EdgeModel::fit(graph, null_model, context))
    }

    /// Calls `fit_model` for `edges`, and then for `edges-unpaired` if that differs.
    pub(super) fn from_models(
        relations: &'a RelationIndex,
        alpha: f64,
        fit_model: impl FnMut(NullModel) -> Result<EdgeModel>,
    ) -> Result<Self> {
        Ok(Self { relations, null_models: NullModels::fit(relations, fit_model)?, alpha })
    }

    /// Tests each of the sorted `rules`. `counts` has one entry for each.
    pub(super) fn test_rules(
        &self,
        shape: &RuleShape,
        rules: &FrequencyTable,
        counts: &[RuleCounts],
        context: &RunContext,
    ) -> Result<Vec<RuleTest>> {
        let add_source = |totals: &mut PairTotals, matches: SourceMatches| {
            totals.trial_count += matches.targets.len() as u64;
            totals.distinct_support += matches.supporting_targets.len() as u64;
            self.add_moments(shape, &matches, &mut totals.moments);
            let get_path_count = |&target: &u32| u64::from(matches.path_counts[target as usize]);
            totals.closed_path_count += matches.supporting_targets.iter().map(get_path_count).sum::<u64>();
            totals.max_path_count = matches.targets.iter().map(get_path_count).fold(totals.max_path_count, u64::max);
            let pairs = matches.supporting_targets.iter().map(|&target| [matches.source, target]);
            totals.sample.extend(pairs.map(|pair| (hash_unordered_pair(pair), pair)));
        };
        let totals = fold_distinct_pairs(self.relations, shape, rules, context, add_source)?;
        self.test_totals(shape, rules, counts, totals, context)
    }

    /// As [`Self::test_rules`], given the `totals` of each rule.
    pub(super) fn test_totals(
        &self,
        shape: &RuleShape,
        rules: &FrequencyTable,
        counts: &[RuleCounts],
        totals: Vec<PairTotals>,
        context: &RunContext,
    ) -> Result<Vec<RuleTest>> {
        let test_rule = |(row, totals): (usize, PairTotals)| {
            let (key, support, counts) = (rules.key(row), rules.count(row), counts[row]);
            let null_model = get_null_model(self.relations, shape, key);
            let symmetry_count = self.count_symmetries(shape, key, null_model);
            let mut ln_p_value = compute_ln_p_value(&totals, symmetry_count);
            if shape.node_count() > 2 {
                let ln_path_p_value = compute_ln_path_p_value(&totals, symmetry_count);
                ln_p_value = (ln_p_value.min(ln_path_p_value) + std::f64::consts::LN_2).min(0.0);
            }
            for (&relation, edge_support) in key.iter().zip(counts.single_edge_supports.into_iter().flatten()) {
                let [population, successes, draws] =
                    [self.relations.get_pair_count(relation), edge_support, counts.antecedent_support]
                        .map(|count| count.div_ceil(symmetry_count));
                ln_p_value =
                    ln_p_value.max(ln_hypergeometric_tail(support / symmetry_count, population, successes, draws));
            }
            // A pair that supports the rule only through merged nodes is expected as well as observed.
            let expected_support = (support - totals.distinct_support) as f64 + totals.get_moment(0);
            let result = self.get_layer(shape, key).adjust(
                null_model,
                expected_support.min(counts.antecedent_support as f64),
                ln_p_value,
            );
            let path_lift = match shape.node_count() {
                2 => 0.0,
                _ => totals.closed_path_count as f64 / totals.get_moment(1).max(f64::EPSILON),
            };
            let sample = if result.is_significant(self.alpha) { totals.sample.into_sorted_vec() } else { Vec::new() };
            context.check_cancelled()?;
            Ok(RuleTest { result, distinct_support: totals.distinct_support, path_lift, sample })
        };
        totals.into_par_iter().enumerate().map(test_rule).collect()
    }

    /// Returns a code that is equal for rules that describe the same cycle, such as a rule and its converse.
    pub(super) fn get_canonical_cycle(&self, shape: &RuleShape, key: &[u32]) -> CycleCode {
        let codes = list_cycle_codes(self.relations, shape, key, |relation| self.get_mutual_share(relation) > 0.5);
        codes.into_iter().min().expect("a cycle has a code")
    }

    fn get_mutual_share(&self, relation: u32) -> f64 {
        self.null_models.get_model(relation, NullModel::Edges).mutual_share
    }

    /// Returns the largest number of supporting pairs that one cycle of the null model's graphs can give the rule.
    fn count_symmetries(&self, shape: &RuleShape, key: &[u32], null_model: NullModel) -> u64 {
        let is_symmetric = |relation| null_model == NullModel::Edges && self.get_mutual_share(relation) > 0.0;
        let codes = list_cycle_codes(self.relations, shape, key, is_symmetric);
        codes.iter().filter(|&code| *code == codes[0]).count() as u64
    }

    pub(super) fn choose_models(&self, shape: &RuleShape, key: &[u32]) -> ModelChoice {
        ModelChoice {
            null_model: get_null_model(self.relations, shape, key),
            reverse_relation: find_reversed_head(self.relations, shape, key).filter(|_| shape.is_parallel),
            uses_total_degrees: !matches!(self.get_mutual_share(key[shape.edge_count()]), 0.0 | 1.0),
        }
    }

    fn add_moments(&self, shape: &RuleShape, matches: &SourceMatches, moments: &mut [[f64; 3]; 2]) {
        let &SourceMatches { key, source, targets, path_counts, .. } = matches;
        let ModelChoice { null_model, reverse_relation, uses_total_degrees } = self.choose_models(shape, key);
        let head = key[shape.edge_count()];
        let head_model = self.null_models.get_model(head, null_model);
        match reverse_relation {
            None => head_model.add_moments(source, targets, path_counts, &mut moments[0]),
            Some(reverse_relation) => {
                let reverse_model = self.null_models.get_model(reverse_relation, null_model);
                let get_probability = |&target: &u32| {
                    let mutual_probability = head_model.get_mutual_probability(source, target);
                    (mutual_probability / reverse_model.get_probability(target, source)).min(1.0)
                };
                moments[0][0] += targets.iter().map(get_probability).sum::<f64>();
            }
        }
        if uses_total_degrees {
            let total_degree_model = self.null_models.get_model(head, NullModel::EdgesUnpaired);
            total_degree_model.add_moments(source, targets, path_counts, &mut moments[1]);
        }
    }

    /// The layers are single edges, paths of two edges, parallel edges, and then each longer path length.
    /// Half of each goes to the few rules with a single relation, such as symmetry and transitivity.
    fn get_layer(&self, shape: &RuleShape, key: &[u32]) -> HypothesisLayer {
        let layer_index = match shape.edge_count() {
            _ if shape.is_parallel => 2,
            edge_count @ 1..=2 => edge_count - 1,
            edge_count => edge_count,
        };
        let (relation_count, arrow_count) = (self.relations.ids().len() as f64, self.relations.arrows().len() as f64);
        let relation_choices = if key.iter().all_equal() { 1 } else { key.len() };
        let ln_rule_count =
            shape.edge_count() as f64 * arrow_count.ln() + relation_choices as f64 * relation_count.ln();
        let part = if relation_count > 1.0 { 0.5 } else { 1.0 };
        HypothesisLayer::new(ln_rule_count, part * HypothesisLayer::get_decreasing_share(layer_index))
    }
}

fn compute_ln_p_value(totals: &PairTotals, symmetry_count: u64) -> f64 {
    let probability = (totals.get_moment(0) / totals.trial_count.max(1) as f64).min(1.0);
    let probability = ODDS_MARGIN * probability / (1.0 + (ODDS_MARGIN - 1.0) * probability);
    ln_binomial_tail(totals.distinct_support / symmetry_count, totals.trial_count.div_ceil(symmetry_count), probability)
}

/// Returns Bennett's bound for the number of closed paths, or 0 unless the support exceeds its expectation too.
fn compute_ln_path_p_value(totals: &PairTotals, symmetry_count: u64) -> f64 {
    let excess = totals.closed_path_count as f64 - ODDS_MARGIN * totals.get_moment(1);
    let variance = ODDS_MARGIN * symmetry_count as f64 * totals.get_moment(2);
    if excess <= 0.0 || variance == 0.0 || totals.distinct_support as f64 <= totals.get_moment(0) {
        return 0.0;
    }
    let max_increment = (symmetry_count * totals.max_path_count) as f64;
    let ratio = max_increment * excess / variance;
    -variance / max_increment.powi(2) * ((1.0 + ratio) * ratio.ln_1p() - ratio)
}

fn hash_unordered_pair([source, target]: [u32; 2]) -> u32 {
    // One round of FxHash is linear in its input, so a second round follows a shift.
    let hash = FxBuildHasher.hash_one((source.min(target), source.max(target)));
    FxBuildHasher.hash_one(hash ^ (hash >> 32)) as u32
}
