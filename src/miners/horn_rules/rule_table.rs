//! The output of the search for one shape.

use std::sync::Arc;

use itertools::izip;

use super::level_count::ShapeCounts;
use super::ranking::compute_score;
use super::shape::RuleShape;
use super::significance::RuleTest;
use crate::levelwise::Statement;
use crate::sql::FrequencyTable;

pub(super) struct RuleTable {
    pub shape: RuleShape,
    /// The last statement of each of its plans.
    pub statements: Vec<Arc<Statement>>,
    /// The number of rules that reach `min_support`, whatever their confidence.
    pub frequent_count: usize,
    /// The keys of the confident rules, sorted, with their supports.
    pub rules: FrequencyTable,
    /// One entry for each row of `rules`.
    pub measures: Vec<RuleMeasures>,
}

pub(super) struct RuleMeasures {
    pub antecedent_support: u64,
    /// The denominator of PCA confidence.
    pub pca_support: u64,
    pub circular_support: u64,
    pub lift: f64,
    pub score: f64,
    /// `None` with `no_significance`.
    pub test: Option<RuleTest>,
}

/// What the measures of a rule need besides its counts.
pub(super) struct RuleEvidence {
    /// The confidences against which the lift and the score are computed.
    pub base_rate: f64,
    pub score_rate: f64,
    pub circular_support: u64,
    pub test: Option<RuleTest>,
}

impl RuleTable {
    /// `evidence` has one entry for each rule of `counts`.
    pub(super) fn new(counts: ShapeCounts, evidence: Vec<RuleEvidence>) -> Self {
        let ShapeCounts { shape, statement, frequent_count, rules, antecedent_supports, pca_supports, .. } = counts;
        let rows = izip!(rules.iter(), antecedent_supports, pca_supports, evidence);
        let measures = rows.map(|((_, support), antecedent_support, pca_support, evidence)| {
            let RuleEvidence { base_rate, score_rate, circular_support, test } = evidence;
            let lift = support as f64 / antecedent_support as f64 / base_rate;
            // A tested base rate includes the circular pairs already.
            let excluded_count = if test.is_some() { 0 } else { circular_support };
            let score =
                compute_score(&shape, support - excluded_count, antecedent_support - excluded_count, score_rate);
            RuleMeasures { antecedent_support, pca_support, circular_support, lift, score, test }
        });
        let measures = measures.collect();
        Self { shape, statements: vec![statement], frequent_count, rules, measures }
    }
}
