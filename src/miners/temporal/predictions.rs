//! Applies stored rules beyond the mined data: open predictions, and measures on later data.

use std::collections::hash_map::Entry;

use rustc_hash::{FxHashMap, FxHashSet};

use super::error::TemporalError;
use super::event::Event;
use super::explain::to_max_row_count;
use super::replay::Replay;
use super::storage::Rule;
use crate::graph::ticks::Tick;
use crate::graph::{Graph, NodeId};
use crate::pattern::name::quote_name;
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope, reject_options};
use crate::report::{RowSink, Value};
use crate::search::{Limits, Ratio};
use crate::store::Store;
use crate::text::{format_count, format_number};
use crate::{Error, Result};

/// With a row limit, this many rules are loaded first. They usually fill the limit, and sorting millions is slow.
const FIRST_RULE_BATCH_SIZE: u64 = 10_000;

/// Lists the open triggers of the last window, by descending rule score. Returns remarks on the table.
pub(super) fn list_predictions(
    store: &Store,
    scope: RuleScope,
    options: &PredictionOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    let mut replay = Replay::from_last_window(store, scope.run, scope.graph, options.at, limits)?;
    let node_filter = options.node.as_deref().map(|name| resolve_node(replay.graph(), name)).transpose()?;
    let is_selected = |node| node_filter.is_none_or(|selected| selected == node);
    sink.write_header(&["node", "prediction", "before", "hit_rate", "lift", "rule_id", "triggered"])?;

    let mut triggered_event_ids = Vec::new();
    if scope.rule.is_none() {
        for pattern_id in Event::list_ids(store, scope.run)? {
            if replay.list_event_matches(pattern_id)?.iter().any(|&(node, _)| is_selected(node)) {
                triggered_event_ids.push(pattern_id);
            }
        }
    }
    let window = u32::try_from(replay.settings().get_window()).unwrap_or(u32::MAX);
    let (mut event_texts, mut predicted) = (EventTextCache::new(store), FxHashSet::default());
    let (max_row_count, mut row_count) = (to_max_row_count(options.limit), 0);
    let (mut processed_count, mut batch_size) = (0, options.limit.map(|_| FIRST_RULE_BATCH_SIZE));
    loop {
        let rules = load_rules(store, scope, Some(&triggered_event_ids), batch_size)?;
        for rule in &rules[processed_count..] {
            let triggers = (replay.list_open_triggers(rule)?.into_iter())
                .filter(|trigger| is_selected(trigger.node))
                .filter(|trigger| options.all || predicted.insert((trigger.node, rule.consequent_id)));
            for trigger in triggers.take(max_row_count - row_count) {
                sink.write_row(vec![
                    replay.format_node(trigger.node),
                    event_texts.get_text(rule.consequent_id)?,
                    replay.format_tick(Tick(trigger.tick.0.saturating_add(window).saturating_add(1))),
                    to_ratio_value(rule.measures.get_hit_rate()),
                    to_ratio_value(rule.measures.lift),
                    Value::Integer(rule.id),
                    replay.format_tick(trigger.tick),
                ])?;
                row_count += 1;
            }
            if row_count == max_row_count {
                return Ok(Vec::new());
            }
        }
        processed_count = rules.len();
        if batch_size.take() != Some(processed_count as u64) {
            return Ok((row_count == 0).then(|| "No prediction is open.".to_owned()).into_iter().collect());
        }
    }
}

/// Lists the rules by descending score, with their measures on the mined and the later data. Returns a summary.
pub(super) fn evaluate_rules(
    store: &Store,
    scope: RuleScope,
    options: &EvaluationOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    reject_options("tree rules, closing rules and sequences", &[("held_out", options.held_out.is_some())])?;
    let mut replay = Replay::from_later_data(store, scope.run, scope.graph, options.since, limits)?;
    let min_confidence = replay.settings().get_min_confidence().unwrap_or(Ratio::ZERO);
    sink.write_header(&[
        "rule_id",
        "confidence",
        "later_confidence",
        "lift",
        "later_lift",
        "later_triggers",
        "later_support",
        "antecedent",
        "consequent",
    ])?;
    let (mut event_texts, mut triggered_count, mut confident_count) = (EventTextCache::new(store), 0, 0);
    let rules = load_rules(store, scope, None, options.limit)?;
    for rule in &rules {
        let (mined, later) = (rule.measures, replay.measure_rule(rule)?);
        if later.trigger_count > 0 {
            triggered_count += 1;
            confident_count += u64::from(min_confidence.is_reached_by(later.support, later.trigger_count));
        }
        let mut row = vec![Value::Integer(rule.id)];
        row.extend([mined.get_confidence(), later.get_confidence(), mined.lift, later.lift].map(to_ratio_value));
        row.extend([later.trigger_count, later.support].map(|count| Value::Integer(count as i64)));
        row.extend([event_texts.get_text(rule.antecedent_id)?, event_texts.get_text(rule.consequent_id)?]);
        sink.write_row(row)?;
    }
    Ok(vec![format!(
        "Of {} listed, the later data triggered {}, and {} kept a confidence of at least {min_confidence}.",
        format_count(rules.len() as u64, "rule", "rules"),
        format_number(triggered_count),
        format_number(confident_count)
    )])
}

pub(super) fn resolve_node(graph: &Graph, name: &str) -> Result<NodeId> {
    graph.find_node(name.trim()).ok_or_else(|| Error::invalid_argument(TemporalError::UnknownNode(quote_name(name))))
}

/// `antecedent_ids` and `limit` apply only if `scope` names no single rule.
pub(super) fn load_rules(
    store: &Store,
    scope: RuleScope,
    antecedent_ids: Option<&[i64]>,
    limit: Option<u64>,
) -> Result<Vec<Rule>> {
    match scope.rule {
        Some(rule_id) => Ok(vec![Rule::load(store, rule_id)?]),
        None => Rule::list_ranked(store, scope.run, antecedent_ids, limit),
    }
}

/// Returns NULL for the result of a division by zero.
fn to_ratio_value(ratio: f64) -> Value {
    if ratio.is_finite() { Value::Real(ratio) } else { Value::Null }
}

/// The notation of each event, by pattern id.
struct EventTextCache<'a> {
    store: &'a Store,
    texts: FxHashMap<i64, Value>,
}

impl<'a> EventTextCache<'a> {
    fn new(store: &'a Store) -> Self {
        Self { store, texts: FxHashMap::default() }
    }

    fn get_text(&mut self, pattern_id: i64) -> Result<Value> {
        Ok(match self.texts.entry(pattern_id) {
            Entry::Occupied(entry) => entry.get().clone(),
            Entry::Vacant(entry) => entry.insert(Value::Text(Event::load(self.store, pattern_id)?.to_string())).clone(),
        })
    }
}
