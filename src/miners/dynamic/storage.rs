//! Converts frequent patterns to rows. Worker threads evaluate and format them, and the writer thread assigns the ids.

use super::additions::find_unexpected_additions;
use super::anomaly::{AnomalyUnit, find_anomalies};
use super::evaluation::{RuleEvaluator, RuleMeasures};
use super::options::{ConfidenceMeasure, NodeLabels, Options};
use super::ranking::Ranking;
use super::search::FrequentPattern;
use super::structure::PatternStructure;
use super::tag::{format_antecedent, format_pattern};
use crate::Result;
use crate::graph::Graph;
use crate::store::{ResultKind, ResultWriter, RowBatch, TableSpec};

const PATTERNS: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "family", "detail"]);
const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &["consequent_id", "antecedent", "support", "antecedent_support", "confidence", "score", "lift"],
);
const ANOMALIES: TableSpec =
    TableSpec::for_results(ResultKind::Anomaly, &["rule_id", "pattern", "support", "outlierness", "detail"]);

pub(super) struct EvaluatedPattern {
    pattern: FormattedResult,
    structure: PatternStructure,
    rule: Option<EvaluatedRule>,
}

struct FormattedResult {
    text: String,
    detail: String,
    support: u64,
    /// See [`PatternStructure::outlierness_total`].
    total: Option<u64>,
}

struct EvaluatedRule {
    antecedent: String,
    measures: RuleMeasures,
    anomalies: Vec<FormattedResult>,
}

impl FormattedResult {
    fn new(structure: &PatternStructure, support: u64, (input_graph, options): (&Graph, &Options)) -> Self {
        let detail = structure.to_json((options.node_labels == Some(NodeLabels::Names)).then_some(input_graph));
        Self {
            text: format_pattern(&structure.graph, input_graph),
            detail,
            support,
            total: structure.outlierness_total,
        }
    }
}

pub(super) fn evaluate_pattern(
    FrequentPattern { mut pattern, support }: FrequentPattern,
    evaluator: &RuleEvaluator,
    options: &Options,
    input_graph: &Graph,
) -> Result<EvaluatedPattern> {
    let (union_graphs, graph) = (evaluator.counter.union_graphs, evaluator.apply_display_order(&mut pattern));
    let measures = match options.rules.get_threshold() {
        Some(min_confidence) => evaluator.evaluate_rule((&pattern, &graph), support, min_confidence, 0.0)?,
        None => None,
    };
    let format_rule = |measures: RuleMeasures| -> Result<EvaluatedRule> {
        let unit = match (options.confidence, &measures.anchored_rule) {
            (ConfidenceMeasure::Steps, _) => AnomalyUnit::SupportUnit,
            (_, Some(rule)) => AnomalyUnit::Anchor(rule.site[0]),
            (_, None) => AnomalyUnit::Step,
        };
        let find_above = |threshold| {
            find_anomalies(
                union_graphs,
                &pattern,
                (unit, measures.anomaly_total),
                threshold,
                evaluator.counter.check_cancelled,
            )
        };
        let anomalies = options.min_outlierness.map(find_above).transpose()?.into_iter().flatten();
        let additions = (options.min_outlierness.zip(measures.anchored_rule.as_ref()))
            .map(|(threshold, rule)| find_unexpected_additions(&evaluator.triggers, (rule, &pattern), threshold));
        let anomalies = (anomalies.map(|anomaly| (anomaly.structure, anomaly.support)))
            .chain(additions.transpose()?.into_iter().flatten())
            .map(|(structure, support)| FormattedResult::new(&structure, support, (input_graph, options)))
            .collect();
        Ok(EvaluatedRule { antecedent: format_antecedent(&graph, input_graph), measures, anomalies })
    };
    let rule = measures.map(format_rule).transpose()?;
    let steps = pattern.steps.iter().map(|step| union_graphs.get_step(step.partition)).collect();
    let structure = PatternStructure { graph, steps, bindings: Vec::new(), outlierness_total: None };
    Ok(EvaluatedPattern { pattern: FormattedResult::new(&structure, support, (input_graph, options)), structure, rule })
}

pub(super) struct PatternWriter {
    pub pattern_count: usize,
    pub rule_count: usize,
    pub anomaly_count: usize,
    pub ranking: Ranking,
}

impl PatternWriter {
    pub fn new(ranking: Ranking) -> Self {
        Self { pattern_count: 0, rule_count: 0, anomaly_count: 0, ranking }
    }

    pub fn write_batch(&mut self, evaluated: Vec<EvaluatedPattern>, result_writer: &mut ResultWriter) -> Result<()> {
        let [mut patterns, mut rules, mut anomalies] = [PATTERNS, RULES, ANOMALIES].map(RowBatch::new);
        let first_rule_id = result_writer.next_id() + evaluated.len() as i64;
        let first_anomaly_id =
            first_rule_id + evaluated.iter().filter(|evaluated| evaluated.rule.is_some()).count() as i64;
        for (EvaluatedPattern { pattern, structure, rule }, pattern_id) in
            evaluated.into_iter().zip(result_writer.next_id()..)
        {
            let graph = &structure.graph;
            patterns
                .push_text(&pattern.text)
                .push_count(graph.vertices.len())
                .push_count(graph.edges.len())
                .push_count(pattern.support);
            patterns.push_count(graph.iter_labels().filter(|tag| tag.is_change()).count()).push_text(&pattern.detail);
            self.ranking.add_frequent_pattern(pattern_id, pattern.support);
            let Some(EvaluatedRule { antecedent, measures, anomalies: rule_anomalies }) = rule else {
                self.ranking.add_pattern(pattern_id, pattern.support, structure);
                continue;
            };
            let RuleMeasures { support, confidence, anomaly_total, expected_support, test, .. } = measures;
            let (rule_id, score) = (first_rule_id + rules.len() as i64, self.ranking.score_rule(graph, &measures));
            rules
                .push_integer(pattern_id)
                .push_text(&antecedent)
                .push_count(support)
                .push_count(confidence.denominator);
            let lift = expected_support.map_or(f64::NAN, |expected_support| support as f64 / expected_support);
            rules.push_real(confidence.to_f64()).push_real(score).push_real(lift).set_test(test);
            let mut anomaly_supports = Vec::with_capacity(rule_anomalies.len());
            for FormattedResult { text, detail, support, total } in rule_anomalies {
                let total = total.unwrap_or(anomaly_total);
                let outlierness = (total - support) as f64 / total as f64;
                anomaly_supports.push((support, first_anomaly_id + anomalies.len() as i64));
                anomalies.push_integer(rule_id).push_text(&text).push_count(support);
                anomalies.push_real(outlierness).push_text(&detail);
            }
            self.ranking.add_rule(rule_id, score, structure, measures, anomaly_supports);
        }
        self.pattern_count += patterns.len();
        self.rule_count += rules.len();
        self.anomaly_count += anomalies.len();
        [patterns, rules, anomalies].into_iter().try_for_each(|batch| result_writer.write_results(batch).map(drop))
    }
}
