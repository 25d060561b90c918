//! Applies stored rules beyond the mined steps: the changes that they predict next, and their confidence in later
//! steps or in another graph.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::error::DynamicError;
use super::input_graph::{derive_graph, load_run_graph};
use super::options::Options;
use super::settings::Settings;
use super::site::AnchoredRule;
use super::structure::PatternStructure;
use super::tag::{Tag, format_pattern};
use super::triggers::TriggerCounter;
use super::union_graphs::StepId;
use crate::graph::ticks::Tick;
use crate::graph::{Graph, LabelId, TimeValue};
use crate::pattern::name::quote_name;
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope, reject_options};
use crate::report::{RowSink, Value};
use crate::search::{Limits, RunContext};
use crate::store::{Store, StoreError};
use crate::text::{format_count, format_number};
use crate::{Error, Result};

struct StoredRule {
    id: i64,
    text: String,
    confidence: f64,
    /// Over the labels of the target graph, or `None` if that lacks a label of the antecedent.
    rule: Option<AnchoredRule>,
    /// Whether the target graph has all labels of the rule.
    has_known_labels: bool,
}

/// Returns the rule of `scope`, or the significant rules of its run with an antecedent, by descending confidence.
fn load_rules(store: &Store, scope: RuleScope, target: &Graph) -> Result<Vec<StoredRule>> {
    let mined = load_run_graph(store, scope.run)?;
    let label_ids: FxHashMap<&str, LabelId> =
        (0..target.label_count() as u32).map(|id| (target.label_name(LabelId(id)), LabelId(id))).collect();
    let mut statement = store.connection().prepare(
        "SELECT u.id, p.detail, u.confidence FROM lode_rule u JOIN lode_pattern p ON p.id = u.consequent_id
         WHERE u.id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR u.adjusted_p_value <= ?3)
         ORDER BY u.confidence DESC, u.score DESC, u.id",
    )?;
    let all_rules = (*scope.run.ids.start(), *scope.run.ids.end(), scope.run.alpha);
    let mut rules = Vec::new();
    for row in statement.query_map(scope.rule.map_or(all_rules, |id| (id, id, None)), |row| row.try_into())? {
        let (id, detail, confidence): (i64, String, f64) = row?;
        let structure = PatternStructure::from_json(&detail).ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?;
        let Some(rule) = AnchoredRule::new(&structure.graph) else { continue };
        let find_label = |label| label_ids.get(mined.label_name(label)).copied();
        let map_tag = |tag: Tag| {
            let [old_label, new_label] =
                [tag.old_label, tag.new_label].map(|label| find_label(label).unwrap_or_default());
            Tag { old_label, new_label, ..tag }
        };
        let has_known_trigger = rule.to_trigger().graph.iter_labels().all(|tag| find_label(tag.old_label).is_some());
        let mut labels = rule.graph.iter_labels().flat_map(|tag| [tag.old_label, tag.new_label]);
        rules.push(StoredRule {
            id,
            text: format_pattern(&structure.graph, &mined),
            confidence,
            has_known_labels: labels.all(|label| find_label(label).is_some()),
            rule: has_known_trigger.then(|| AnchoredRule { graph: rule.graph.map_labels(map_tag), ..rule.clone() }),
        });
    }
    Ok(rules)
}

/// Returns the graph of `scope` before `until`, and the settings of the run resolved against it.
fn load_target(store: &Store, scope: RuleScope, until: Option<TimeValue>) -> Result<(Arc<Graph>, Settings)> {
    let options = Options { until, ..scope.run.parse_options()? };
    let graph = derive_graph(store.load_graph(scope.graph)?, &options)?;
    if options.tick.is_none() && graph.history().is_none() {
        return Err(Error::invalid_argument(DynamicError::NotAChangeLog(scope.graph.name.clone())));
    }
    let settings = Settings::new(&graph, &options)?;
    Ok((graph, settings))
}

/// Lists the triggers in the state after the last step of each series, by descending confidence.
pub(super) fn list_predictions(
    store: &Store,
    scope: RuleScope,
    options: &PredictionOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    reject_options("tree and closing rules", &[("top", options.top.is_some())])?;
    let (graph, settings) = load_target(store, scope, options.at)?;
    let rules = load_rules(store, scope, &graph)?;
    let find_node = |name: &str| {
        graph.find_node(name.trim()).ok_or_else(|| Error::invalid_argument(DynamicError::UnknownNode(quote_name(name))))
    };
    let node_filter = options.node.as_deref().map(find_node).transpose()?;
    RunContext::run_with_limits(limits, store.task(), |context| {
        let (union_graphs, partitions) = settings.build_next_union_graphs(&graph, context)?;
        let check_cancelled = || context.check_cancelled();
        let counter = TriggerCounter::new(&union_graphs, None, &check_cancelled);
        sink.write_header(&["node", "other", "prediction", "confidence", "rule_id"])?;
        let (mut predicted, mut row_count) = (FxHashSet::default(), 0);
        for (stored, rule) in rules.iter().filter_map(|stored| Some((stored, stored.rule.as_ref()?))) {
            let change = rule.change.to_timeless();
            for site @ [node, other] in counter.list_triggers(rule, partitions.iter().copied())? {
                let is_selected = node_filter.is_none_or(|selected| site.contains(&selected));
                if !is_selected || !(options.all || predicted.insert((site, change))) {
                    continue;
                }
                if Some(row_count) == options.limit {
                    return Ok(Vec::new());
                }
                let other = if other == node { Value::Null } else { graph.node_name(other).into() };
                let measures = [Value::Real(stored.confidence), Value::Integer(stored.id)];
                let row = [graph.node_name(node).into(), other, stored.text.as_str().into()];
                sink.write_row(row.into_iter().chain(measures).collect())?;
                row_count += 1;
            }
        }
        Ok((row_count == 0).then(|| "No rule is triggered after the last step.".to_owned()).into_iter().collect())
    })
}

/// Lists the rules with their confidence per occurrence in the later steps or in the graph of `scope`.
pub(super) fn evaluate_rules(
    store: &Store,
    scope: RuleScope,
    options: &EvaluationOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    reject_options("tree and closing rules", &[("precision_at", !options.precision_at.is_empty())])?;
    let graph_info =
        &options.held_out.as_deref().map_or(Ok(scope.graph.clone()), |name| store.get_graph(Some(name)))?;
    let mined_until = scope.run.parse_options::<Options>()?.until.filter(|_| *graph_info == scope.run.graph);
    let since = options.since.or(mined_until);
    if since.is_none() && !scope.is_graph_explicit && options.held_out.is_none() {
        return Err(Error::invalid_argument(DynamicError::MissingTestGraph));
    }
    let (graph, settings) = load_target(store, RuleScope { graph: graph_info, ..scope }, None)?;
    let (ticks, mut rules) = (settings.get_ticks(&graph)?, load_rules(store, scope, &graph)?);
    let is_later = |StepId { step, .. }| {
        let start = ticks.map_or_else(|| i64::from(step).into(), |ticks| ticks.get_start_time(Tick(step)));
        since.is_none_or(|since| start.as_nanos() >= since.as_nanos())
    };
    rules.truncate(options.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(usize::MAX));
    RunContext::run_with_limits(limits, store.task(), |context| {
        let (union_graphs, check_cancelled) =
            (settings.build_union_graphs(&graph, context)?, || context.check_cancelled());
        let counter = TriggerCounter::new(&union_graphs, None, &check_cancelled);
        let partitions = (0..union_graphs.previous.partition_count())
            .filter(|&partition| is_later(union_graphs.get_step(partition)));
        if since.is_some() && partitions.clone().next().is_none() {
            return Err(Error::invalid_argument(DynamicError::NoLaterSteps));
        }
        sink.write_header(&["rule_id", "confidence", "later_confidence", "later_triggers", "later_support", "rule"])?;
        let mut triggered_count = 0;
        for StoredRule { id, text, confidence, rule, has_known_labels } in &rules {
            let (mut trigger_count, mut support) = (0, 0);
            if let Some(rule) = rule {
                trigger_count = counter.list_triggers(rule, partitions.clone())?.len() as u64;
                support =
                    if *has_known_labels { counter.list_fulfilled(rule, partitions.clone())?.len() as u64 } else { 0 };
            }
            triggered_count += u64::from(trigger_count > 0);
            let later_confidence =
                if trigger_count > 0 { Value::Real(support as f64 / trigger_count as f64) } else { Value::Null };
            let counts = [trigger_count, support].map(|count| Value::Integer(count as i64));
            let row = [Value::Integer(*id), Value::Real(*confidence), later_confidence].into_iter().chain(counts);
            sink.write_row(row.chain([text.as_str().into()]).collect_vec())?;
        }
        let rule_count = format_count(rules.len() as u64, "rule", "rules");
        Ok(vec![format!("Of {rule_count} listed, the graph triggered {}.", format_number(triggered_count))])
    })
}
