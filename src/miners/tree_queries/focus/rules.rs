//! The rules of a level, and their scores.

use itertools::Itertools;
use smallvec::SmallVec;

use super::implication::Implications;
use super::items::{Item, Items};
use super::level::Level;
use crate::search::Ratio;

/// Longer paths have the same total weight as those of this many edges.
const MAX_PENALISED_DEPTH: usize = 3;

/// The counts that compare a rule with the rule that lacks one of its conditions, the *premise*.
#[derive(Clone, Copy, Debug)]
pub(super) struct Contingency {
    /// The nodes that satisfy the other conditions of the antecedent. The other counts are among these.
    pub population: u32,
    pub premise: u32,
    pub conclusion: u32,
    pub joint: u32,
}

pub(super) struct FoundRule<'a> {
    /// The entries of its two patterns, in consecutive levels.
    pub antecedent: usize,
    pub consequent: usize,
    /// The items of the antecedent.
    pub premises: &'a [u32],
    pub conclusion: u32,
    /// Parallel to `premises`.
    pub tables: SmallVec<Contingency, 3>,
    /// The lowest score among `tables`.
    pub score: f64,
    /// The logarithm of the factor that adjusts its p-value within its layer.
    pub penalty: f64,
    pub is_obvious: bool,
}

pub(super) struct RuleScorer {
    /// `k ln k` for each count `k`.
    entropy_terms: Vec<f64>,
}

/// Divides the significance level among the rules of one size, before any is counted. Each further edge halves the
/// share of a depth, which its features share equally, as do their values. So a rule among a table's own columns is not
/// penalised for the thousands of conditions on other tables.
pub(super) struct RuleWeights {
    /// The weights of the items sum to 1.
    ln_weights: Vec<f64>,
    /// The total weight of the items that may be concluded.
    ln_conclusion_share: f64,
}

pub(super) struct RuleGenerator<'a> {
    pub items: &'a Items<'a>,
    /// The levels of the consequents, of the antecedents, and of the antecedents without one premise.
    pub levels: [&'a Level; 3],
    pub implications: &'a Implications,
    pub scorer: &'a RuleScorer,
    pub min_confidence: Ratio,
    pub weights: &'a RuleWeights,
    /// A rule needs a score of `min_score` plus `penalty_factor` times its penalty.
    pub min_score: f64,
    pub penalty_factor: f64,
    /// The logarithm of the number of permutations of a rule's premises.
    pub ln_order_count: f64,
}

impl Contingency {
    /// The confidence of the rule without the premise.
    pub(super) fn get_base_rate(self) -> f64 {
        f64::from(self.conclusion) / f64::from(self.population)
    }
}

impl FoundRule<'_> {
    pub(super) fn get_support(&self) -> u32 {
        self.tables[0].joint
    }

    pub(super) fn get_antecedent_support(&self) -> u32 {
        self.tables[0].premise
    }

    pub(super) fn get_confidence(&self) -> f64 {
        f64::from(self.get_support()) / f64::from(self.get_antecedent_support())
    }

    /// The highest confidence of a rule with one condition fewer.
    pub(super) fn get_best_base_rate(&self) -> f64 {
        self.tables.iter().map(|table| table.get_base_rate()).fold(0.0, f64::max)
    }
}

impl RuleScorer {
    pub(super) fn new(node_count: usize) -> Self {
        Self { entropy_terms: (0..=node_count).map(|count| count as f64 * (count.max(1) as f64).ln()).collect() }
    }

    /// The log-likelihood ratio against the independence of premise and conclusion, or 0 unless the premise raises the
    /// confidence.
    #[inline]
    pub(super) fn compute_score(&self, Contingency { population, premise, conclusion, joint }: Contingency) -> f64 {
        if u64::from(joint) * u64::from(population) <= u64::from(premise) * u64::from(conclusion) {
            return 0.0;
        }
        let get_term = |count: u32| self.entropy_terms[count as usize];
        let neither = population - premise - (conclusion - joint);
        let cells = get_term(joint) + get_term(premise - joint) + get_term(conclusion - joint) + get_term(neither);
        let margins = get_term(premise)
            + get_term(population - premise)
            + get_term(conclusion)
            + get_term(population - conclusion);
        (cells - margins + get_term(population)).max(0.0)
    }
}

impl RuleWeights {
    pub(super) fn new(items: &Items) -> Self {
        let get_depth = |item: &Item| item.condition.steps.len();
        let value_counts = items.items.iter().counts_by(|item| item.feature);
        let feature_counts = items.items.iter().unique_by(|item| item.feature).counts_by(get_depth);
        let weights = items.items.iter().map(|item| {
            let depth_weight = 0.5f64.powi(get_depth(item).min(MAX_PENALISED_DEPTH) as i32);
            depth_weight / (feature_counts[&get_depth(item)] * value_counts[&item.feature]) as f64
        });
        let conclusion_count = items.items.partition_point(|item| item.is_conclusion);
        let [total, conclusion_total] =
            [items.items.len(), conclusion_count].map(|count| weights.clone().take(count).sum::<f64>());
        Self {
            ln_weights: weights.map(|weight| (weight / total).ln()).collect(),
            ln_conclusion_share: (conclusion_total / total).ln(),
        }
    }

    /// The negated logarithm of the rule's share of its layer. With equal weights, that is about the logarithm of the
    /// number of rules in the layer.
    #[inline]
    fn compute_penalty(&self, premises: &[u32], conclusion: u32, ln_order_count: f64) -> f64 {
        let mut ln_weight = 0.0;
        for &id in premises {
            ln_weight += self.ln_weights[id as usize];
        }
        ln_weight += self.ln_weights[conclusion as usize];
        (self.ln_conclusion_share - ln_weight - ln_order_count).max(0.0)
    }
}

impl<'a> RuleGenerator<'a> {
    /// Visits the rules whose consequent is `entry`, and which reach the thresholds.
    #[inline]
    pub(super) fn visit_rules(&self, entry: usize, mut visit: impl FnMut(FoundRule<'a>)) {
        let [consequents, antecedents, remainders] = self.levels;
        let (joint, subsets) = (consequents.supports[entry], consequents.get_subsets(entry));
        'rules: for (position, &conclusion) in consequents.get_items(entry).iter().enumerate() {
            let antecedent = subsets[position] as usize;
            let premise = antecedents.supports[antecedent];
            if !self.min_confidence.is_reached_by(joint.into(), premise.into())
                || !self.items.get(conclusion).is_conclusion
            {
                continue;
            }
            let premises = antecedents.get_items(antecedent);
            let penalty = self.weights.compute_penalty(premises, conclusion, self.ln_order_count);
            let (mut tables, mut score) = (SmallVec::new(), f64::INFINITY);
            for (index, &remainder) in antecedents.get_subsets(antecedent).iter().enumerate() {
                let conclusion = antecedents.supports[subsets[index + usize::from(index >= position)] as usize];
                let table =
                    Contingency { population: remainders.supports[remainder as usize], premise, conclusion, joint };
                score = score.min(self.scorer.compute_score(table));
                if score < self.min_score + self.penalty_factor * penalty {
                    continue 'rules;
                }
                tables.push(table);
            }
            let is_obvious = joint == premise
                && premises.iter().any(|&item| self.implications.get_proof(item, conclusion).is_some());
            visit(FoundRule {
                antecedent,
                consequent: entry,
                premises,
                conclusion,
                tables,
                score,
                penalty,
                is_obvious,
            });
        }
    }
}
