//! Suspect rows: the exceptions to significant rules that hold almost always.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::reporter::{MatchOptions, Reporter, RuleException};
use super::reports::Reports;
use super::table::{RowSink, Table, Value, select_rows, to_sql_limit};
use crate::Result;
use crate::search::Ratio;
use crate::store::{ResultKind, Run, Store, SuspectRow};
use crate::text::{format_count, format_number};

/// The confidence from which a rule holds almost always.
const DEFAULT_MIN_CONFIDENCE: f64 = 0.95;

/// Unless the caller sets the confidence, a rule must make an exception 8 times less likely than it is otherwise.
const DEFAULT_MIN_SURPRISE: f64 = 3.0;

/// Unless the caller sets the confidence, a rule needs this many cases. One exception in fewer is common.
const DEFAULT_MIN_CASES: f64 = 30.0;

/// Rules are examined from the most reliable one on, until they have this many exceptions in all.
const MAX_EXAMINED_EXCEPTIONS: u64 = 200_000;

/// The number of rules that are examined if each needs a search of its own.
const MAX_SEARCHED_RULES: usize = 200;

/// The outcome of [`Reports::find_suspect_rows`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SuspectRows {
    /// Each node once, the least likely exception first.
    pub rows: Vec<SuspectRow>,
    /// Complete sentences.
    pub remarks: Vec<String>,
}

/// A rule with at least one exception.
struct BrokenRule {
    id: i64,
    trial_count: f64,
    exception_count: u64,
    surprise: f64,
}

/// Returns in bits how much less likely the antecedent makes an exception than it is without the rule. The rate under
/// the rule is Laplace's estimate, so that 1 exception in 1,000 weighs more than 1 in 20.
fn compute_surprise(exception_count: u64, trial_count: f64, base_confidence: f64) -> f64 {
    ((1.0 - base_confidence) * (trial_count + 2.0) / (exception_count + 1) as f64).log2()
}

impl Reports<'_> {
    /// Ranks the nodes that break a rule of `run` with at least `min_confidence`. If the run was tested, only
    /// significant rules count.
    pub fn find_suspect_rows(self, run: &Run, min_confidence: Option<Ratio>) -> Result<SuspectRows> {
        let [min_surprise, min_cases] =
            if min_confidence.is_some() { [0.0; 2] } else { [DEFAULT_MIN_SURPRISE, DEFAULT_MIN_CASES] };
        let min_confidence = min_confidence.map_or(DEFAULT_MIN_CONFIDENCE, Ratio::to_f64);
        let mut rules = self.list_broken_rules(run, min_confidence)?;
        rules.retain(|rule| rule.surprise >= min_surprise && rule.trial_count >= min_cases);
        let within_budget = rules.iter().scan(0, |total, rule| {
            let is_within = *total < MAX_EXAMINED_EXCEPTIONS;
            *total += rule.exception_count;
            is_within.then_some(rule.id)
        });
        let (rule_ids, mut rows, mut listed_nodes) = (within_budget.collect_vec(), Vec::new(), FxHashSet::default());
        let mut remaining_rules = rules.iter().peekable();
        let mut add_exception = |RuleException { rule_id, node, expected, found }| {
            while remaining_rules.next_if(|rule| rule.id != rule_id).is_some() {}
            let surprise = remaining_rules.peek().expect("rules are visited in order").surprise;
            if listed_nodes.insert(node) {
                rows.push(SuspectRow { run_id: run.id, rule_id, node, expected, found, surprise });
            }
        };
        let examined_count = match rule_ids.is_empty() {
            true => 0,
            false => {
                let reporter = self.get_reporter(run)?;
                match reporter.visit_exceptions(self.store, run, &rule_ids, &mut add_exception)? {
                    Some(examined_count) => examined_count,
                    None => visit_listed_exceptions(reporter, self.store, run, &rule_ids, &mut add_exception)?,
                }
            }
        };

        let mut remarks = Vec::new();
        if run.count_results(ResultKind::Rule) == 0 {
            remarks.push(format!("Run {} has no rules.", run.id));
        } else if rules.is_empty() {
            let adjective = if run.alpha.is_some() { "significant " } else { "" };
            remarks
                .push(format!("No {adjective}rule with `min_confidence={min_confidence}` has an unlikely exception."));
        } else if examined_count < rules.len() {
            let total = format_count(rules.len() as u64, "rule", "rules");
            remarks.push(format!(
                "Of {total} with exceptions, the {} most reliable were examined.",
                format_number(examined_count as u64)
            ));
        }
        Ok(SuspectRows { rows, remarks })
    }

    /// Returns the rules in descending order of the surprise of an exception.
    fn list_broken_rules(self, run: &Run, min_confidence: f64) -> Result<Vec<BrokenRule>> {
        let sql = format!(
            "SELECT rule_id, confidence, trials, coalesce(base_confidence, 0) FROM ({})
             WHERE run_id = ?1 AND confidence >= ?2 AND confidence < 1 AND obvious IS NOT 1
               AND (?3 IS NULL OR adjusted_p_value <= ?3)",
            self.get_reporter(run)?.get_rule_rates_sql()
        );
        let alpha = run.alpha.filter(|_| run.count_significant(ResultKind::Rule).is_some());
        let mut statement = self.store.connection().prepare(&sql)?;
        let rules = statement.query_map((run.id, min_confidence, alpha), |row| {
            let (id, confidence, trial_count, base_confidence): (_, f64, f64, f64) = row.try_into()?;
            let exception_count = ((1.0 - confidence) * trial_count).round() as u64;
            Ok(BrokenRule {
                id,
                trial_count,
                exception_count,
                surprise: compute_surprise(exception_count, trial_count, base_confidence),
            })
        })?;
        let mut rules: Vec<_> = rules.filter_ok(|rule| rule.surprise > 0.0).try_collect()?;
        rules.sort_by(|a, b| b.surprise.total_cmp(&a.surprise).then(a.id.cmp(&b.id)));
        Ok(rules)
    }

    /// Sends at most `limit` stored suspect rows of `runs` to `sink`, the least likely first, with the sentence of
    /// each one's rule.
    pub fn list_suspect_rows(self, runs: &[Run], limit: Option<u64>, sink: &mut dyn RowSink) -> Result<()> {
        let sql = format!(
            "SELECT node, source_table, source_key, expected, found, surprise, run_id, rule_id FROM lode_exceptions
             WHERE run_id IN ({}) ORDER BY surprise DESC, run_id, rank LIMIT ?",
            runs.iter().map(|run| run.id).format(", ")
        );
        let mut table = Table::default();
        select_rows(self.store, &sql, [to_sql_limit(limit)], &mut table)?;
        sink.write_header(&table.columns.iter().map(String::as_str).chain(["rule"]).collect_vec())?;
        let mut current_rule = (Value::Null, Value::Null);
        for mut row in table.rows {
            if let Some(rule_id @ &Value::Integer(id)) = row.last().filter(|rule_id| **rule_id != current_rule.0) {
                current_rule = (rule_id.clone(), Value::Text(self.explain(&self.store.get_result(id)?)?.sentence));
            }
            row.push(current_rule.1.clone());
            sink.write_row(row)?;
        }
        Ok(())
    }
}

/// Does the work of [`Reporter::visit_exceptions`] with [`Reporter::list_matches`]. In each listed exception, the first
/// node column names the node.
fn visit_listed_exceptions(
    reporter: &dyn Reporter,
    store: &Store,
    run: &Run,
    rule_ids: &[i64],
    visit: &mut dyn FnMut(RuleException),
) -> Result<usize> {
    let (graph, rule_ids) = (store.load_graph(&run.graph)?, &rule_ids[..rule_ids.len().min(MAX_SEARCHED_RULES)]);
    for &rule_id in rule_ids {
        store.task().check_cancelled()?;
        let (rule, mut table) = (store.get_result(rule_id)?, Table::default());
        let options = MatchOptions { exceptions: true, limit: Some(MAX_EXAMINED_EXCEPTIONS) };
        reporter.list_matches(store, &rule, options, &mut table)?;
        let node_columns = table.columns.iter().positions(|name| reporter.is_node_column(name)).collect_vec();
        let describe_expected = reporter.prepare_expectation(store, &rule)?;
        for row in &table.rows {
            let node = node_columns.iter().find_map(|&column| match &row[column] {
                Value::Text(name) => graph.find_node(name),
                _ => None,
            });
            if let Some((node, expected)) = node.zip(describe_expected(row)) {
                visit(RuleException { rule_id, node, expected, found: None });
            }
        }
    }
    Ok(rule_ids.len())
}
