//! Tests a rule against its base rate and against each rule with one condition fewer.

use rustc_hash::FxHashSet;

use super::base_rate::BaseRates;
use super::site::{AnchoredRule, PrimaryChange};

use super::triggers::{TriggerCounter, TriggerTotals};
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::statistics::{HypothesisLayer, NullModel, TestResult, ln_binomial_tail, ln_hypergeometric_tail};

/// The patterns that can be formed from the tags of the union graphs, layered by edge count.
#[derive(Clone, Copy)]
pub(super) struct HypothesisSpace {
    ln_vertex_tag_count: f64,
    /// Counts a directed edge tag once per direction.
    ln_edge_tag_count: f64,
}

impl HypothesisSpace {
    pub fn new(union_graphs: &UnionGraphs) -> Self {
        let host = &union_graphs.current;
        let vertex_tags = (0..union_graphs.tags.len()).filter(|&tag| !host.get_vertices_with_label(tag).is_empty());
        let edge_tags: FxHashSet<_> =
            host.edge_types().iter().map(|edge_type| (edge_type.label, edge_type.outgoing)).collect();
        let [ln_vertex_tag_count, ln_edge_tag_count] =
            [vertex_tags.count(), edge_tags.len()].map(|count| (count.max(1) as f64).ln());
        Self { ln_vertex_tag_count, ln_edge_tag_count }
    }

    /// A connected pattern is built by adding its n-th edge between two of n + 1 vertices, which bounds their number.
    fn get_layer(self, edge_count: usize) -> HypothesisLayer {
        let ln_edge_choices = (1..=edge_count)
            .map(|index| self.ln_vertex_tag_count + self.ln_edge_tag_count + ((index * (index + 1) / 2) as f64).ln());
        let ln_pattern_count = self.ln_vertex_tag_count + ln_edge_choices.sum::<f64>();
        HypothesisLayer::new(ln_pattern_count, HypothesisLayer::get_decreasing_share(edge_count))
    }

    /// Tests `rule`, which holds at `support` of its triggers. The base rates of `counter` must be applicable to it.
    ///
    /// The simpler rules are skipped once the adjusted p-value is 1, or the logarithm of the p-value reaches
    /// `max_ln_p_value`.
    pub fn test_rule(
        self,
        counter: &TriggerCounter,
        rule: &AnchoredRule,
        (support, totals): (u64, TriggerTotals),
        max_ln_p_value: f64,
    ) -> Result<TestResult> {
        let layer = self.get_layer(rule.graph.edges.len());
        let adjust = |ln_p_value| layer.adjust(NullModel::Times, totals.expected_count, ln_p_value);
        let rate = totals.expected_count / totals.trigger_count as f64;
        let mut test = adjust(compute_ln_tail(rule, support, totals.trigger_count, rate));
        for edge in (0..rule.graph.edges.len()).filter(|&edge| rule.graph.edges[edge].label.is_preexisting()) {
            if test.ln_adjusted_p_value >= 0.0 || test.ln_p_value >= max_ln_p_value {
                break;
            }
            if let Some(ln_p_value) = compare_with_simpler_rule(counter, rule, edge, (support, totals))? {
                test = adjust(ln_p_value.max(test.ln_p_value));
            }
        }
        Ok(test)
    }
}

/// Returns ln P(X >= `success_count`) for the triggers of `rule`. One undirected edge can fulfil the triggers at both
/// its endpoints, so those are counted in pairs.
fn compute_ln_tail(rule: &AnchoredRule, success_count: u64, trial_count: u64, probability: f64) -> f64 {
    match rule.change {
        PrimaryChange::Edge { outgoing: None, .. } if rule.site.len() == 1 => {
            ln_binomial_tail(success_count / 2, trial_count.div_ceil(2), probability)
        }
        _ => ln_binomial_tail(success_count, trial_count, probability),
    }
}

/// Returns the logarithm of the p-value of `rule` given the rule without its preexisting `edge`, or `None` if that
/// edge is not a condition that can be removed.
fn compare_with_simpler_rule(
    counter: &TriggerCounter,
    rule: &AnchoredRule,
    edge: usize,
    (support, totals): (u64, TriggerTotals),
) -> Result<Option<f64>> {
    let Some(base_rates) = counter.base_rates else { return Ok(None) };
    let is_timed = matches!(base_rates, BaseRates::Timed(_));
    let removed = rule.graph.edges[edge];
    if removed.label == rule.change.get_tag() && rule.site[..] == [removed.source, removed.target] {
        return Ok(None);
    }
    // An earlier event is a condition, and whether it ends or repeats is not part of what the rule predicts.
    let has_events = is_timed || counter.union_graphs.has_transient_edges;
    let count_predictions = |rule: &AnchoredRule| {
        let edge_tags =
            rule.graph.edges.iter().map(|edge| edge.label).filter(|tag| !(has_events && tag.is_preexisting()));
        edge_tags.chain(rule.graph.vertices.iter().copied()).filter(|tag| tag.is_change()).count()
    };
    let Some(simpler) = rule.remove_edge(edge).filter(|simpler| count_predictions(simpler) == count_predictions(rule))
    else {
        return Ok(None);
    };
    let has_same_site = simpler.has_connected_site();
    let simpler = if has_same_site { Some(simpler) } else { AnchoredRule::new(&simpler.graph).filter(|_| is_timed) };
    let Some(simpler) = simpler.filter(|simpler| base_rates.is_applicable(simpler)) else { return Ok(None) };
    let (simpler_support, simpler_totals) =
        (counter.count_fulfilled(&simpler)?, counter.count_triggers(&simpler, |_| false)?);
    Ok(Some(if !is_timed {
        ln_hypergeometric_tail(support, simpler_totals.trigger_count, simpler_support, totals.trigger_count)
    } else if has_same_site {
        // Under equal lifts, the fulfilled triggers fall on the larger rule in proportion to its expected count.
        compute_ln_tail(rule, support, simpler_support, totals.expected_count / simpler_totals.expected_count)
    } else {
        let simpler_lift = simpler_support as f64 / simpler_totals.expected_count;
        let rate = simpler_lift * totals.expected_count / totals.trigger_count as f64;
        compute_ln_tail(rule, support, totals.trigger_count, rate)
    }))
}
