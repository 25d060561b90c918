//! Scores rules, and keeps the best rules, patterns and anomalies for the summary.

use itertools::Itertools;

use super::counting::Confidence;
use super::evaluation::RuleMeasures;
use super::highlights::{HighlightSelector, RankedRule, is_redundant, iter_changes};
use super::options::{ConfidenceMeasure, Options};
use super::structure::PatternStructure;
use super::tag::{Effect, Tag};
use super::union_graphs::UnionGraphs;
use crate::pattern::graph::SmallGraph;
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, Scored, TopK};
use crate::statistics::kl_divergence;
use crate::store::HighlightEntry;

const MAX_ANOMALY_HIGHLIGHTS: usize = 4;

/// The maximum number of patterns, or rules with confidence per step, that differ only in their labels and times.
const MAX_HIGHLIGHTS_PER_SKELETON: usize = 2;

/// The number of top-scoring rules, and of patterns, from which the highlights are selected.
const SHORTLIST_SIZE: usize = 2_000;

/// The score factor for an empty antecedent, and for each unconstrained node in a graph with transient edges.
const UNSPECIFIC_FACTOR: f64 = 0.1;

const FREQUENT_PATTERN_COUNT: usize = 3;

struct RankedResult {
    /// Set for a rule whose confidence counts occurrences.
    measures: Option<Box<RuleMeasures>>,
    structure: PatternStructure,
    /// In ascending order of support.
    anomaly_ids: Vec<i64>,
}

pub(super) struct Ranking {
    measure: ConfidenceMeasure,
    /// Whether patterns that are not rules can be highlights.
    ranks_patterns: bool,
    alpha: Option<f64>,
    has_transient_edges: bool,
    /// Whether the steps are differences of snapshots or the edges are transient, so that rules are about events.
    has_events: bool,
    rules: TopK<Scored<RankedResult>>,
    patterns: TopK<Scored<RankedResult>>,
    frequent_patterns: TopK<Scored<()>>,
}

impl Ranking {
    pub fn new(options: &Options, union_graphs: &UnionGraphs) -> Self {
        Self {
            measure: options.confidence,
            ranks_patterns: options.confidence == ConfidenceMeasure::Steps || options.rules.no_rules,
            alpha: options.significance.get_alpha(),
            has_transient_edges: union_graphs.has_transient_edges,
            has_events: union_graphs.has_events(options),
            rules: TopK::new(SHORTLIST_SIZE),
            patterns: TopK::new(SHORTLIST_SIZE),
            frequent_patterns: TopK::new(FREQUENT_PATTERN_COUNT),
        }
    }

    /// For confidence per occurrence: the log-likelihood ratio against the expected rate, times the number of changes
    /// unless the rules are about events.
    ///
    /// For confidence per step: the number of correctly predicted changes times the squared confidence, which is
    /// smoothed with two additional failures.
    pub fn score_rule(&self, rule: &SmallGraph<Tag>, measures: &RuleMeasures) -> f64 {
        let Confidence { numerator, denominator } = measures.confidence;
        if self.measure == ConfidenceMeasure::Steps {
            let weight = if rule.iter_labels().any(Tag::is_preexisting) { 1.0 } else { UNSPECIFIC_FACTOR };
            let smoothed_confidence = numerator as f64 / (denominator + 2) as f64;
            return weight * self.weigh_changes(rule) * numerator as f64 * smoothed_confidence.powi(2);
        }
        let Some(expected_support) = measures.expected_support else { return 0.0 };
        let weight = if self.has_events { 1 } else { iter_changes(rule).count() };
        let divergence = kl_divergence(measures.confidence.to_f64(), expected_support / denominator as f64);
        weight as f64 * denominator as f64 * divergence
    }

    /// Returns the number of changes. With transient edges, edge deletions do not count, and the result is multiplied
    /// by [`UNSPECIFIC_FACTOR`] for each unchanged node without a preexisting edge.
    fn weigh_changes(&self, graph: &SmallGraph<Tag>) -> f64 {
        let change_count = iter_changes(graph).count();
        if !self.has_transient_edges {
            return change_count as f64;
        }
        let has_preexisting_edge =
            |vertex| graph.edges.iter().any(|edge| edge.label.is_preexisting() && edge.get_opposite(vertex).is_some());
        let unconstrained_count = (0..graph.vertices.len())
            .filter(|&vertex| !graph.vertices[vertex].is_change() && !has_preexisting_edge(vertex))
            .count();
        let deletion_count = graph.edges.iter().filter(|edge| edge.label.effect == Effect::Deleted).count();
        (change_count - deletion_count) as f64 * UNSPECIFIC_FACTOR.powi(unconstrained_count as i32)
    }

    /// `anomalies` holds the support and the id of each anomaly of the rule.
    pub fn add_rule(
        &mut self,
        id: i64,
        score: f64,
        structure: PatternStructure,
        measures: RuleMeasures,
        anomalies: Vec<(u64, i64)>,
    ) {
        let measures = (self.measure == ConfidenceMeasure::Occurrences).then(|| Box::new(measures));
        if let Some(measures) = &measures {
            let is_significant = |alpha| measures.test.is_some_and(|test| test.is_significant(alpha));
            if score == 0.0 || !self.alpha.is_none_or(is_significant) {
                return;
            }
        }
        let anomaly_ids = anomalies.into_iter().k_smallest(MAX_ANOMALY_HIGHLIGHTS).map(|(_, id)| id).collect();
        self.rules.insert(Scored { score, id, item: RankedResult { measures, structure, anomaly_ids } });
    }

    /// Adds a frequent pattern that is not a rule.
    pub fn add_pattern(&mut self, id: i64, support: u64, structure: PatternStructure) {
        if self.includes_patterns() {
            let score = support as f64 * self.weigh_changes(&structure.graph);
            let item = RankedResult { measures: None, structure, anomaly_ids: Vec::new() };
            self.patterns.insert(Scored { score, id, item });
        }
    }

    /// Adds a candidate for the description of a run without highlights.
    pub fn add_frequent_pattern(&mut self, id: i64, support: u64) {
        self.frequent_patterns.insert(Scored { score: support as f64, id, item: () });
    }

    pub fn list_frequent_patterns(&self) -> impl Iterator<Item = i64> {
        self.frequent_patterns.iter().sorted_unstable().map(|pattern| pattern.id)
    }

    /// Patterns are highlighted if there is no rule, and with transient edges after the rules with a positive score.
    fn includes_patterns(&self) -> bool {
        self.ranks_patterns && (self.rules.is_empty() || self.has_transient_edges)
    }

    /// Returns the best pattern if its score is positive, there are rules, and all of them have the score 0.
    pub fn find_pattern_above_rules(&self) -> Option<&PatternStructure> {
        let has_only_zero_scores = !self.rules.is_empty() && self.rules.iter().all(|rule| rule.score == 0.0);
        let best_pattern = self.patterns.iter().min().filter(|pattern| pattern.score > 0.0 && has_only_zero_scores)?;
        Some(&best_pattern.item.structure)
    }

    /// Returns the highlights: rules, then patterns, then anomalies.
    pub fn select_highlights(&self, selector: &HighlightSelector) -> Vec<HighlightEntry> {
        let rules = self.rules.iter().sorted_unstable().collect_vec();
        let violated_rules = rules.iter().copied().filter(|rule| !rule.item.anomaly_ids.is_empty());
        let violated_rules = select_diverse(violated_rules, MAX_ANOMALY_HIGHLIGHTS);
        // Round-robin over the rules, starting with the rarest anomaly of each.
        let anomaly_ids = (0..MAX_ANOMALY_HIGHLIGHTS)
            .flat_map(|rank| violated_rules.items().filter_map(move |(rule, _)| rule.anomaly_ids.get(rank).copied()))
            .take(MAX_ANOMALY_HIGHLIGHTS)
            .collect_vec();

        let max_line_count = HIGHLIGHT_COUNT - anomaly_ids.len();
        let entries = if self.ranks_patterns {
            let patterns = self.patterns.iter().filter(|_| self.includes_patterns()).sorted_unstable();
            let results = rules.into_iter().chain(patterns);
            let has_only_zero_scores = results.clone().all(|result| result.score == 0.0);
            let eligible = results.filter(|result| result.score > 0.0 || has_only_zero_scores);
            select_diverse(eligible, max_line_count).ids().map(HighlightEntry::from).collect()
        } else {
            let rules = rules.into_iter().filter_map(|Scored { score, id, item }| {
                let measures = item.measures.as_deref()?;
                let item = RankedRule { structure: &item.structure, rule: measures.anchored_rule.as_ref()?, measures };
                Some(Scored { score: *score, id: *id, item })
            });
            selector.select_entries(&rules.collect_vec(), max_line_count)
        };
        entries.into_iter().chain(anomaly_ids.into_iter().map(HighlightEntry::from)).collect()
    }
}

/// Selects up to `max_count` of `ranked_results`, each with its canonical form without labels and times.
fn select_diverse<'a>(
    ranked_results: impl Iterator<Item = &'a Scored<RankedResult>>,
    max_count: usize,
) -> DiverseSelection<(&'a RankedResult, SmallGraph<Effect>)> {
    let mut selection = DiverseSelection::<(&RankedResult, _)>::default();
    selection.fill(max_count, ranked_results.map(|result| (result.id, &result.item)), |result, selection| {
        if selection.items().any(|(selected, _)| is_redundant(&result.structure, &selected.structure)) {
            return Candidacy::Ineligible;
        }
        let skeleton = result.structure.graph.map_labels(|tag| tag.effect).to_canonical();
        match selection.count_matching(|(_, selected)| *selected == skeleton) {
            MAX_HIGHLIGHTS_PER_SKELETON.. => Candidacy::Ineligible,
            _ => Candidacy::Distinct((result, skeleton)),
        }
    });
    selection
}
