//! Writes and reads the rows of sequences, their rules and the deviations from those.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::evaluation::SequenceRule;
use super::search::Sequence;
use super::step::{Role, Step, format_sequence};
use super::timelines::{SymbolId, Timelines};
use super::variants::Variant;
use crate::Result;
use crate::graph::Graph;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::storage::{EVENT_TABLE, RULE_TABLE, push_rule};
use crate::statistics::SignificanceOptions;
use crate::store::{ResultKind, RowBatch, Run, Store, TableSpec};

const ANOMALY_TABLE: TableSpec =
    TableSpec::for_results(ResultKind::Anomaly, &["rule_id", "pattern", "support", "outlierness", "detail"]);

/// The column `detail` of a pattern.
#[derive(Serialize, Deserialize)]
pub(super) struct PatternDetail {
    pub steps: Vec<Step>,
}

/// The column `detail` of an anomaly.
#[derive(Serialize, Deserialize)]
pub(super) struct AnomalyDetail {
    pub deviating_nodes: Vec<String>,
}

#[derive(Clone, Copy)]
pub(super) struct RowFormatter<'a> {
    pub graph: &'a Graph,
    pub timelines: &'a Timelines,
    pub settings: &'a RunSettings,
}

impl RowFormatter<'_> {
    pub fn to_steps(self, symbols: &[SymbolId]) -> Vec<Step> {
        symbols.iter().map(|&symbol| self.timelines.get_symbol(symbol).to_step(self.graph)).collect()
    }

    pub fn build_pattern_batch(self, sequences: &[Sequence]) -> Result<RowBatch> {
        let mut batch = RowBatch::new(EVENT_TABLE);
        for sequence in sequences {
            let steps = self.to_steps(&sequence.steps);
            let neighbour_count = if steps[0].role == Role::Partner { 1 } else { steps.len() };
            batch.push_text(&format_sequence(&steps, self.settings)).push_count(1 + neighbour_count);
            batch.push_count(steps.len()).push_count(sequence.support);
            batch.push_text(&serde_json::to_string(&PatternDetail { steps })?);
        }
        Ok(batch)
    }

    /// Returns the row of the deviations from `rule`, if it has any and is significant at the default level, which
    /// makes the rows independent of `alpha`. `variants` is empty unless they are the subjects.
    pub fn build_anomaly_batch(
        self,
        rule_id: i64,
        rule: &SequenceRule,
        variants: &[Variant],
    ) -> Result<Option<RowBatch>> {
        let test = rule.test.zip(SignificanceOptions::default().get_alpha());
        if rule.deviations.is_empty() || !test.is_some_and(|(test, alpha)| test.is_significant(alpha)) {
            return Ok(None);
        }
        let [antecedent, consequent] = [&rule.antecedent[..], &[rule.consequent]]
            .map(|steps| format_sequence(&self.to_steps(steps), self.settings));
        let subjects = rule.deviations.iter().map(|&trigger| self.timelines.get_subject(trigger));
        let mut deviating_nodes = Vec::new();
        for subject in subjects.dedup_by(|left, right| left.node == right.node) {
            match variants.get(subject.candidate as usize) {
                Some(variant) => deviating_nodes.extend(variant.cases.iter().map(|name| name.to_string())),
                None => deviating_nodes.push(self.graph.node_name(subject.node).to_owned()),
            }
        }
        deviating_nodes.sort();
        let detail = AnomalyDetail { deviating_nodes };
        let (mut batch, count) = (RowBatch::new(ANOMALY_TABLE), self.timelines.count_matches(&rule.deviations));
        batch.push_integer(rule_id).push_text(&format!("{antecedent} then not {consequent}")).push_count(count);
        batch.push_real(1.0 - count as f64 / rule.timing.uncensored_trigger_count as f64);
        batch.push_text(&serde_json::to_string(&detail)?);
        Ok(Some(batch))
    }
}

/// `event_ids` holds the pattern id of each consequent.
pub(super) fn build_rule_batch(
    antecedent_id: i64,
    rules: &[SequenceRule],
    event_ids: &FxHashMap<SymbolId, i64>,
) -> RowBatch {
    let mut batch = RowBatch::new(RULE_TABLE);
    for rule in rules {
        let pattern_ids = [antecedent_id, event_ids[&rule.consequent]];
        push_rule(&mut batch, pattern_ids, &rule.measures, Some(rule.timing), rule.score);
        batch.set_test(rule.test);
    }
    batch
}

pub(super) struct StoredSequence {
    pub steps: Vec<Step>,
    pub support: u64,
}

/// Returns the patterns with an id in `first_id..=last_id`, by id.
fn load_id_range(store: &Store, first_id: i64, last_id: i64) -> Result<BTreeMap<i64, StoredSequence>> {
    let mut statement =
        store.connection().prepare_cached("SELECT id, detail, support FROM lode_pattern WHERE id BETWEEN ? AND ?")?;
    let rows = statement.query_map([first_id, last_id], |row| row.try_into())?;
    let parse_row = |row: rusqlite::Result<(i64, String, u64)>| {
        let (id, detail, support) = row?;
        let PatternDetail { steps } = serde_json::from_str(&detail)?;
        Ok((id, StoredSequence { steps, support }))
    };
    rows.map(parse_row).collect()
}

pub(super) fn load_sequences(store: &Store, run: &Run) -> Result<BTreeMap<i64, StoredSequence>> {
    load_id_range(store, *run.ids.start(), *run.ids.end())
}

pub(super) fn load_sequence(store: &Store, pattern_id: i64) -> Result<StoredSequence> {
    let sequence = load_id_range(store, pattern_id, pattern_id)?.remove(&pattern_id);
    Ok(sequence.ok_or(rusqlite::Error::QueryReturnedNoRows)?)
}

/// Returns the rule id, the support and the detail of an anomaly.
pub(super) fn load_anomaly(store: &Store, anomaly_id: i64) -> Result<(i64, u64, AnomalyDetail)> {
    let (rule_id, support, detail): (i64, u64, String) = store.connection().query_one(
        "SELECT rule_id, support, detail FROM lode_anomaly WHERE id = ?",
        [anomaly_id],
        |row| row.try_into(),
    )?;
    Ok((rule_id, support, serde_json::from_str(&detail)?))
}
