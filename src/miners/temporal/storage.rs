//! Writes and reads the rows of events and rules. `views.sql` exposes the same rows.

use std::ops::Range;

use itertools::Itertools;
use rusqlite::types::Null;

use super::catalog::EventCatalog;
use super::event::Event;
use super::input::SearchInput;
use super::measures::{Measures, Timing, TimingCounter};
use super::ranking::{self, RankedRule};
use super::rules::MeasuredRule;
use crate::Result;
use crate::report::to_sql_limit;
use crate::search::RunContext;
use crate::store::{ResultKind, ResultWriter, RowBatch, Run, Store, TableSpec};

pub(super) const EVENT_TABLE: TableSpec =
    TableSpec::for_results(ResultKind::Pattern, &["pattern", "nodes", "edges", "support", "detail"]);
pub(super) const RULE_TABLE: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &["antecedent_id", "consequent_id", "support", "antecedent_support", "confidence", "lift", "score", "detail"],
);
const MAXIMAL_TABLE: TableSpec = TableSpec::new("lode_temporal_maximal", &["run_id", "rule_id"]);

const SELECT_RULES: &str = "SELECT id, antecedent_id, consequent_id, support, antecedent_support, lift,
    detail ->> 0, detail ->> 1, detail ->> 2, expected_support,
    detail ->> 3, detail ->> 4, detail ->> 5, detail ->> 6 FROM lode_rule
    WHERE id BETWEEN ?1 AND ?2 AND (?3 IS NULL OR antecedent_id IN (SELECT value FROM json_each(?3)))
    ORDER BY score DESC, confidence DESC, id LIMIT ?4";

/// A stored rule. Its sides are the pattern ids of stored events.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Rule {
    pub id: i64,
    pub antecedent_id: i64,
    pub consequent_id: i64,
    pub measures: Measures,
    /// `None` for a rule between events of dual simulation in a run without significance tests.
    pub timing: Option<Timing>,
}

impl Rule {
    pub fn load(store: &Store, rule_id: i64) -> Result<Self> {
        Ok(store.connection().prepare_cached(SELECT_RULES)?.query_one((rule_id, rule_id, Null, 1), Self::from_row)?)
    }

    /// Returns the rules of `run` by descending score. If `antecedent_ids` is set, only rules with one of them.
    pub fn list_ranked(
        store: &Store,
        run: &Run,
        antecedent_ids: Option<&[i64]>,
        limit: Option<u64>,
    ) -> Result<Vec<Self>> {
        let antecedent_ids = antecedent_ids.map(serde_json::to_string).transpose()?;
        let mut statement = store.connection().prepare_cached(SELECT_RULES)?;
        Ok(statement
            .query_map((run.ids.start(), run.ids.end(), antecedent_ids, to_sql_limit(limit)), Self::from_row)?
            .try_collect()?)
    }

    fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let measures = Measures {
            support: row.get(3)?,
            trigger_count: row.get(4)?,
            hit_count: row.get(6)?,
            focus_node_count: row.get(7)?,
            same_tick_count: row.get(8)?,
            expected_support: row.get(9)?,
            lift: row.get::<_, Option<f64>>(5)?.unwrap_or(f64::NAN),
        };
        let timing = match row.get(10)? {
            Some(median_lag) => Some(Timing {
                median_lag,
                high_lag: row.get(11)?,
                uncensored_trigger_count: row.get(12)?,
                uncensored_support: row.get(13)?,
            }),
            None => None,
        };
        Ok(Self { id: row.get(0)?, antecedent_id: row.get(1)?, consequent_id: row.get(2)?, measures, timing })
    }
}

impl Event {
    /// Returns the pattern ids of the events of `run`.
    pub fn list_ids(store: &Store, run: &Run) -> Result<Vec<i64>> {
        let mut statement =
            store.connection().prepare_cached("SELECT id FROM lode_pattern WHERE id BETWEEN ? AND ?")?;
        Ok(statement.query_map((run.ids.start(), run.ids.end()), |row| row.get(0))?.try_collect()?)
    }

    pub fn load(store: &Store, pattern_id: i64) -> Result<Self> {
        Ok(Self::load_with_support(store, pattern_id)?.0)
    }

    pub fn load_with_support(store: &Store, pattern_id: i64) -> Result<(Self, u64)> {
        let mut statement =
            store.connection().prepare_cached("SELECT detail, support FROM lode_pattern WHERE id = ?")?;
        let (detail, support): (String, u64) = statement.query_one([pattern_id], |row| row.try_into())?;
        Ok((serde_json::from_str(&detail)?, support))
    }
}

/// `events` are pairs of an event and its support.
pub(super) fn build_event_batch(events: impl Iterator<Item = (Event, u64)>) -> Result<RowBatch> {
    let mut batch = RowBatch::new(EVENT_TABLE);
    for (event, support) in events {
        batch.push_display(&event).push_count(event.nodes.len()).push_count(event.edges.len()).push_count(support);
        batch.push_text(&serde_json::to_string(&event)?);
    }
    Ok(batch)
}

/// Appends a row of [`RULE_TABLE`]. `pattern_ids` are those of the antecedent and the consequent.
pub(super) fn push_rule(
    rows: &mut RowBatch,
    pattern_ids: [i64; 2],
    measures: &Measures,
    timing: Option<Timing>,
    score: f64,
) {
    rows.push_integer(pattern_ids[0]).push_integer(pattern_ids[1]);
    rows.push_count(measures.support).push_count(measures.trigger_count);
    rows.push_real(measures.get_confidence()).push_real(measures.lift).push_real(score);
    let counts @ [hits, nodes, same_tick] = [measures.hit_count, measures.focus_node_count, measures.same_tick_count];
    match timing {
        Some(Timing { median_lag, high_lag, uncensored_trigger_count: triggers, uncensored_support: support }) => {
            rows.push_display(format_args!("[{hits},{nodes},{same_tick},{median_lag},{high_lag},{triggers},{support}]"))
        }
        None => rows.push_integer_array(counts),
    };
}

/// The encoded rows of rules with the same antecedent, and their highlight candidates.
pub(super) struct RuleBatch {
    rows: RowBatch,
    candidates: Vec<RankedRule>,
}

impl RuleBatch {
    pub fn new(rules: &[MeasuredRule], pattern_ids: &[i64], catalog: &EventCatalog, input: SearchInput) -> Self {
        let (mut rows, alpha) = (RowBatch::new(RULE_TABLE), input.settings.get_alpha());
        let first_rule = rules.first().filter(|_| alpha.is_some());
        let mut counter = first_rule.map(|rule| TimingCounter::new(&catalog[rule.antecedent].frequent.matches, input));
        for MeasuredRule { antecedent, consequent, measures, test, score } in rules {
            let matches = &catalog[*consequent].frequent.matches;
            let timing = counter.as_mut().map(|counter| counter.measure_timing(matches, measures.support));
            push_rule(
                &mut rows,
                [antecedent, consequent].map(|event| pattern_ids[event.index()]),
                measures,
                timing,
                *score,
            );
            rows.set_test(*test);
        }
        Self { rows, candidates: ranking::select_candidates(rules, alpha) }
    }

    /// Returns the ids of the rules. Candidates that were stored within `max_results` are appended to `candidates`.
    pub fn write_rules(self, writer: &mut ResultWriter, candidates: &mut Vec<RankedRule>) -> Result<Range<i64>> {
        let first_id = writer.next_id();
        let outcome = writer.write_results(self.rows);
        let ids = first_id..writer.next_id();
        let with_ids = self.candidates.into_iter().map(|rule| RankedRule { id: first_id + rule.id, ..rule });
        candidates.extend(with_ids.filter(|rule| ids.contains(&rule.id)));
        outcome.map(|_| ids)
    }
}

pub(super) fn write_maximal_ids(rule_ids: &[i64], writer: &mut ResultWriter, context: &RunContext) -> Result<()> {
    for ids in rule_ids.chunks(RowBatch::CAPACITY) {
        context.check_cancelled()?;
        let mut batch = RowBatch::new(MAXIMAL_TABLE);
        for &id in ids {
            batch.push_integer(writer.run_id()).push_integer(id);
        }
        writer.write_rows(batch)?;
    }
    Ok(())
}
