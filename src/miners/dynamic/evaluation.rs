//! Computes the measures of a frequent pattern as a rule, under either confidence measure.

use std::cmp::Reverse;

use itertools::Itertools;

use super::base_rate::BaseRates;
use super::candidates::Candidate;
use super::counting::{Confidence, SupportCounter};
use super::options::ConfidenceMeasure;
use super::significance::HypothesisSpace;
use super::site::AnchoredRule;
use super::tag::Tag;
use super::triggers::{TriggerCounter, TriggerTotals};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::graph::SmallGraph;
use crate::search::Ratio;
use crate::statistics::TestResult;

pub(super) struct RuleMeasures {
    pub support: u64,
    pub confidence: Confidence,
    /// The denominator of outlierness.
    pub anomaly_total: u64,
    /// `None` with [`ConfidenceMeasure::Steps`] or an empty antecedent.
    pub anchored_rule: Option<AnchoredRule>,
    pub expected_support: Option<f64>,
    pub test: Option<TestResult>,
    /// A node that is in the site of over half of the fulfilled triggers, and their number.
    pub dominant_node: Option<(NodeId, u64)>,
}

pub(super) struct RuleEvaluator<'a> {
    pub counter: &'a SupportCounter<'a>,
    pub measure: ConfidenceMeasure,
    pub triggers: TriggerCounter<'a>,
    /// `None` if rules are not tested.
    pub hypotheses: Option<HypothesisSpace>,
}

impl<'a> RuleEvaluator<'a> {
    /// Creates an evaluator that does not test.
    pub fn new(counter: &'a SupportCounter<'a>, measure: ConfidenceMeasure, base_rates: Option<&'a BaseRates>) -> Self {
        let triggers = TriggerCounter::new(counter.union_graphs, base_rates, counter.check_cancelled);
        Self { counter, measure, triggers, hypotheses: None }
    }

    /// Renumbers `pattern` breadth-first from a vertex of maximum degree, and returns it with its tags. The order
    /// depends only on the tags, so a pattern has the same text and site in every run on a graph.
    pub fn apply_display_order(&self, pattern: &mut Candidate) -> SmallGraph<Tag> {
        let union_graphs = self.counter.union_graphs;
        let graph = pattern.graph.map_labels(|tag| union_graphs.tags.get_tag(tag)).to_canonical();
        let get_centrality = |&vertex: &usize| {
            let degree = graph.edges.iter().filter_map(|edge| edge.get_opposite(vertex)).count();
            (degree, graph.edges.iter().filter(|edge| edge.directed && edge.source == vertex).count(), Reverse(vertex))
        };
        let root = (0..graph.vertices.len()).max_by_key(get_centrality).unwrap_or(0);
        let graph = graph.permute_vertices(&graph.get_bfs_permutation(root));
        pattern.graph = union_graphs.resolve_tags(&graph).expect("every tag of a pattern is interned");
        graph
    }

    /// Returns the measures of `pattern`, whose tags are `graph`, or `None` if it is below `min_confidence`. The test
    /// may stop at a p-value whose logarithm reaches `max_ln_p_value`.
    pub fn evaluate_rule(
        &self,
        (pattern, graph): (&Candidate, &SmallGraph<Tag>),
        pattern_support: u64,
        min_confidence: Ratio,
        max_ln_p_value: f64,
    ) -> Result<Option<RuleMeasures>> {
        let to_measures = |support, confidence: Confidence| RuleMeasures {
            support,
            confidence,
            anomaly_total: confidence.denominator,
            anchored_rule: None,
            expected_support: None,
            test: None,
            dominant_node: None,
        };
        if self.measure == ConfidenceMeasure::Steps {
            let confidence = self.counter.compute_confidence(pattern, pattern_support, min_confidence)?;
            return Ok(confidence.map(|confidence| to_measures(pattern_support, confidence)));
        }
        let Some(rule) = AnchoredRule::new(graph) else {
            // Every step is a trigger of an empty antecedent.
            let numerator = pattern.steps.len() as u64;
            let denominator = self.counter.union_graphs.current.partition_count().into();
            let is_confident = min_confidence.is_reached_by(numerator, denominator);
            return Ok(is_confident.then(|| to_measures(numerator, Confidence { numerator, denominator })));
        };
        let sites = self.triggers.list_fulfilled(&rule, pattern.steps.iter().map(|step| step.partition))?;
        let support = sites.len() as u64;
        let is_excessive = |trigger_count| !min_confidence.is_reached_by(support, trigger_count);
        let totals @ TriggerTotals { trigger_count, anchor_count, expected_count, .. } =
            self.triggers.count_triggers(&rule, is_excessive)?;
        if is_excessive(trigger_count) {
            return Ok(None);
        }
        let mut measures = to_measures(support, Confidence { numerator: support, denominator: trigger_count });
        measures.anomaly_total = anchor_count;
        if self.triggers.base_rates.is_some_and(|rates| rates.is_applicable(&rule)) {
            measures.expected_support = Some(expected_count);
            if let Some(hypotheses) = self.hypotheses {
                measures.test = Some(hypotheses.test_rule(&self.triggers, &rule, (support, totals), max_ln_p_value)?);
            }
            if measures.test.is_none_or(|test| test.ln_adjusted_p_value < 0.0) {
                measures.dominant_node = find_dominant_node(&sites, rule.site.len());
            }
        }
        measures.anchored_rule = Some(rule);
        Ok(Some(measures))
    }
}

fn find_dominant_node(sites: &[[NodeId; 2]], site_size: usize) -> Option<(NodeId, u64)> {
    let nodes = sites.iter().flat_map(|site| &site[..site_size]).copied().sorted_unstable();
    let (count, node) = nodes.dedup_with_count().max()?;
    (2 * count > sites.len()).then_some((node, count as u64))
}
