//! The output of `predict` and `score` for rules that imply edges: a table, and remarks on it.

use itertools::Itertools;

use super::error::PredictionError;
use super::evaluation::{Evaluation, HeldOutGraphs, evaluate_predictions};
use super::metrics::ReliabilityBin;
use super::model::PredictionTask;
use super::options::{EvaluationOptions, PredictionOptions, RuleScope, reject_options};
use super::predictions::{Predictions, find_best_edges, get_listed_count, get_stored_count};
use super::recount::recount_rules;
use super::source::RuleSource;
use super::split::find_test_graph;
use crate::graph::LabelId;
use crate::report::{RowSink, Value};
use crate::search::{Limits, Ratio};
use crate::store::Store;
use crate::text::{format_count, format_number};
use crate::{Error, Result};

const DEFAULT_CUTOFFS: [usize; 3] = [10, 100, 1000];

/// Computes the predictions, stores them if [`PredictionOptions::is_stored`], and sends them to `sink`.
pub(crate) fn list_predictions(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    options: &PredictionOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    reject_options("temporal rules", &[("at", options.at.is_some())])?;
    let is_stored = options.is_stored(scope);
    let listed_count = get_listed_count(options, limits);
    let max_count = if is_stored { get_stored_count(store, scope, options.top, limits)? } else { listed_count };
    let mut predictions = find_best_edges(store, source, scope, options, max_count, limits)?;
    if is_stored {
        predictions.replace_stored(store, scope)?;
    }
    let (computed_count, total_count) = (predictions.edges.len() as u64, predictions.total_count);
    predictions.edges.truncate(listed_count);
    write_predictions(store, &predictions, options, sink)?;

    let is_at_node = [&options.node, &options.source, &options.target].iter().any(|node| node.is_some());
    let mut remarks = vec![if options.per_node.is_some() {
        format!("The rules recommend {}.", format_edges(total_count))
    } else {
        let qualifier = if is_at_node { " at this node" } else { "" };
        format!(
            "The rules imply {}{qualifier}{}.",
            format_edges(total_count),
            if predictions.has_repeats { "" } else { " that the graph lacks" }
        )
    }];
    if let Some([asked_count, question_count]) =
        predictions.question_counts.map(|counts| counts.map(|count| format_number(count as u64)))
    {
        remarks.push(format!(
            "Of {question_count} pairs of a source and a label, the {asked_count} most promising were searched; `top=0` searches all."
        ));
    }
    if computed_count < total_count {
        let verb = if is_stored { "stored" } else { "kept" };
        let hint = if computed_count < limits.max_results { "`top=0` keeps all" } else { "raise `max_results`" };
        remarks.push(format!("Only the best {} were {verb}; {hint}.", format_number(computed_count)));
    }
    if is_stored && computed_count > 0 {
        remarks.push(format!("List them with: SELECT * FROM lode_predictions WHERE run_id = {};", scope.run.id));
    }
    Ok(remarks)
}

/// Sends the metrics on held-out edges to `sink`, or the recounted rules if only a graph is named.
pub(crate) fn list_scores(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    options: &EvaluationOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    reject_options("temporal rules", &[("since", options.since.is_some())])?;
    let split_test_graph = find_test_graph(store, &scope.run.graph)?;
    if options.is_recount(scope) {
        let EvaluationOptions { precision_at, filter, .. } = options;
        reject_options("`held_out`", &[("precision_at", !precision_at.is_empty()), ("filter", !filter.is_empty())])?;
        if split_test_graph.as_ref() == Some(scope.graph) {
            return Err(Error::invalid_argument(PredictionError::RecountOnTestGraph(scope.graph.name.clone())));
        }
        return Ok(vec![write_recounted_rules(store, source, scope, options.limit, limits, sink)?]);
    }
    let named_graph = options.held_out.as_deref().map(|name| store.get_graph(Some(name))).transpose()?;
    let test_graph =
        named_graph.or(split_test_graph).ok_or_else(|| Error::invalid_argument(PredictionError::MissingTestGraph))?;
    let cutoffs = match options.precision_at.as_slice() {
        [] => DEFAULT_CUTOFFS.to_vec(),
        cutoffs => cutoffs.iter().map(|cutoff| cutoff.get()).collect(),
    };
    let filters: Vec<_> = options.filter.iter().map(|name| store.get_graph(Some(name))).try_collect()?;
    let held_out = HeldOutGraphs { test: &test_graph, filters: &filters };
    let evaluation = evaluate_predictions(store, source, scope, held_out, &cutoffs, limits)?;
    if options.is_stored(scope) {
        evaluation.replace_stored(store, scope, held_out, &cutoffs)?;
    }
    sink.write_header(&["measure", "rules", "degree"])?;
    for (name, rule_value, baseline_value) in evaluation.list_measures(&cutoffs) {
        sink.write_row(vec![Value::Text(name), Value::Real(rule_value), Value::Real(baseline_value)])?;
    }
    Ok([describe_test_edges(&evaluation), format_reliability(&evaluation.reliability)].concat())
}

/// Writes one row per prediction with its best rule or, with `options.all`, one row per rule.
fn write_predictions(
    store: &Store,
    Predictions { graph, edges, .. }: &Predictions,
    options: &PredictionOptions,
    sink: &mut dyn RowSink,
) -> Result<()> {
    sink.write_header(&["source", "label", "target", "score", "rules", "rule_id", "confidence", "antecedent", "path"])?;
    let mut statement =
        store.connection().prepare("SELECT confidence, antecedent FROM lode_rules WHERE rule_id = ?")?;
    let max_rules = if options.all { usize::MAX } else { 1 };
    let rows = edges
        .iter()
        .flat_map(|edge| edge.rule_ids.iter().zip(&edge.paths).take(max_rules).map(move |rule| (edge, rule)));
    for ((edge, (&rule_id, path)), _) in rows.zip(0..options.limit.unwrap_or(u64::MAX)) {
        store.task().check_cancelled()?;
        let (confidence, antecedent) = statement.query_one([rule_id], |row| row.try_into())?;
        sink.write_row(vec![
            graph.node_name(edge.source).into(),
            if edge.label == LabelId::NONE { Value::Null } else { graph.label_name(edge.label).into() },
            graph.node_name(edge.target).into(),
            Value::Real(edge.score),
            Value::Integer(edge.rule_count.into()),
            Value::Integer(rule_id),
            Value::Real(confidence),
            Value::Text(antecedent),
            if path.is_empty() {
                Value::Null
            } else {
                Value::Text(path.iter().map(|&node| graph.node_name(node)).join(", "))
            },
        ])?;
    }
    Ok(())
}

/// Returns the lines of the reliability table, or none if `bins` is empty.
fn format_reliability(bins: &[ReliabilityBin]) -> Vec<String> {
    let format_bin = |bin: &ReliabilityBin| {
        let ReliabilityBin { min_score, max_score, prediction_count, mean_score, observed_share } = *bin;
        let count = format_number(prediction_count);
        format!("  {min_score:.2} to {max_score:.2}  {count:>11}  {mean_score:>10.3}  {observed_share:>10.3}")
    };
    let header = ["Reliability of the best predictions:", "  score         predictions  mean score  share true"];
    let header = header.into_iter().filter(|_| !bins.is_empty()).map(str::to_owned);
    header.chain(bins.iter().map(format_bin)).collect()
}

fn describe_test_edges(evaluation: &Evaluation) -> Vec<String> {
    let Evaluation { test_edge_count, unresolved_count, existing_count, leaked_count, prediction_count, .. } =
        *evaluation;
    let [predicted, tested, unresolved, existing] =
        [prediction_count, test_edge_count, unresolved_count, existing_count].map(format_edges);
    // A model ranks only the best answers of the most promising questions.
    let bound = if evaluation.task.is_some() { "at least " } else { "" };
    let mut remarks = vec![format!("The rules predict {bound}{predicted}, and were checked against {tested}.")];
    if unresolved_count > 0 {
        remarks.push(format!("Counted as missed, for a node or a label that the graph lacks: {unresolved}."));
    }
    if existing_count > 0 {
        remarks.push(format!("Not counted, for being in the graph already: {existing}."));
    }
    if leaked_count > 0 {
        let leaked = format_number(leaked_count);
        remarks.push(format!(
            "The rules were mined from a graph with {leaked} of these edges, which inflates the metrics."
        ));
    }
    if evaluation.skips_adjacent_pairs {
        remarks.push(
            "No held-out edge joins two nodes that the graph already joins, so predictions for such pairs cannot be \
             checked. Precision and reliability skip them."
                .to_owned(),
        );
    }
    if evaluation.has_overlapping_times {
        remarks.push(
            "The rules forecast, but some held-out edges are earlier than edges of the graph. For edges that are \
             missing at random, mine with `predict=missing`."
                .to_owned(),
        );
    }
    if evaluation.task == Some(PredictionTask::NextStep) {
        let steps = format_count(evaluation.step_count as u64, "time step", "time steps");
        remarks.push(format!(
            "In {steps}, each was predicted from all earlier edges. Precision and reliability are those of the first."
        ));
    }
    remarks
}

/// Writes the rules with their confidence as mined and in `scope.graph`, and returns a one-sentence summary.
fn write_recounted_rules(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    limit: Option<u64>,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<String> {
    let min_confidence: Ratio = serde_json::from_value(scope.run.options["min_confidence"].clone())?;
    sink.write_header(&[
        "rule_id",
        "confidence",
        "new_confidence",
        "new_support",
        "new_antecedent_support",
        "antecedent",
        "consequent",
    ])?;
    let (mut listed_count, mut matched_count, mut confident_count) = (0, 0, 0);
    recount_rules(store, source, scope, limit, limits, |rule| {
        let (support, antecedent_support) = (rule.support, rule.antecedent_support);
        let is_matched = antecedent_support > 0;
        listed_count += 1;
        matched_count += u64::from(is_matched);
        confident_count += u64::from(is_matched && min_confidence.is_reached_by(support, antecedent_support));
        sink.write_row(vec![
            Value::Integer(rule.id),
            Value::Real(rule.mined_confidence),
            if is_matched { Value::Real(support as f64 / antecedent_support as f64) } else { Value::Null },
            Value::Integer(support as i64),
            Value::Integer(antecedent_support as i64),
            Value::Text(rule.antecedent),
            Value::Text(rule.consequent),
        ])
    })?;
    Ok(format!(
        "Of {} listed, the antecedents of {} match in '{}', and {} kept a confidence of at least {min_confidence}.",
        format_count(listed_count, "rule", "rules"),
        format_number(matched_count),
        scope.graph.name,
        format_number(confident_count)
    ))
}

fn format_edges(edge_count: u64) -> String {
    format_count(edge_count, "edge", "edges")
}
