//! Ranks, describes and stores the tested differences of two runs.

use itertools::Itertools;

use crate::Result;
use crate::comparison::{Measurement, TestedDifference, select_differences};
use crate::miners::AnyMiner;
use crate::search::RunContext;
use crate::store::{ResultKind, RowBatch, Run, RunStatus, Store, TableSpec};
use crate::text::{format_count, format_number, format_percent};

#[rustfmt::skip]
const DIFFERENCES: TableSpec = TableSpec::new("lode_difference", &[
    "comparison_id", "position", "rank", "similar_results", "kind", "result_key", "result_a", "result_b", "change",
    "support_a", "total_a", "support_b", "total_b", "p_value", "adjusted_p_value", "score", "sentence", "measures",
]);

/// The number of significant differences that get a sentence.
const MAX_DESCRIBED_COUNT: usize = 1_000;

/// A result that at least one of two runs holds.
pub(super) struct ComparedResult {
    pub kind: ResultKind,
    pub key: i64,
    pub ids: [Option<i64>; 2],
    pub stored_supports: [Option<u64>; 2],
    pub is_obvious: bool,
}

pub(super) struct ComparisonOutcome<'a> {
    pub runs: [&'a Run; 2],
    pub results: &'a [ComparedResult],
    /// One for each of `results`.
    pub differences: &'a [TestedDifference],
    pub alpha: f64,
    /// The share of the smaller graph's rows that both have, or `None` if the runs count in different parts.
    pub overlap: Option<f64>,
}

impl ComparisonOutcome<'_> {
    fn is_significant(&self, index: usize) -> bool {
        self.differences[index].ln_adjusted_p_value.exp() <= self.alpha
    }

    fn get_score(&self, index: usize) -> f64 {
        if self.is_significant(index) { self.differences[index].get_score() } else { 0.0 }
    }

    /// Returns the value of the column `change`, and the word that starts its sentence.
    fn classify_change(&self, index: usize) -> (&'static str, &'static str) {
        let [first, second] = self.differences[index].measurements.map(Measurement::get_rate);
        match (second > first, self.results[index].ids) {
            _ if !self.is_significant(index) => ("unchanged", "Unchanged"),
            (true, [None, _]) => ("new", "New"),
            (true, _) => ("stronger", "Stronger"),
            (false, [_, None]) => ("gone", "Gone"),
            (false, _) => ("weaker", "Weaker"),
        }
    }

    fn describe_change(&self, index: usize) -> String {
        let measurements = self.differences[index].measurements;
        let is_share = measurements.iter().all(|it| it.support <= it.total);
        let [first, second] = measurements.map(|it| 100.0 * it.get_rate());
        // The fewest decimals that show the difference to within a quarter.
        let decimals =
            (0..6).find(|&decimals| (first - second).abs() * 10_f64.powi(decimals) >= 4.0).unwrap_or(6) as usize;
        let [first, second] = [0, 1].map(|side| {
            let (Measurement { support, total }, run_id) = (measurements[side], self.runs[side].id);
            let percent = match decimals {
                _ if !is_share => return format!("{} in run {run_id}", format_number(support)),
                0 => format_percent(support as f64, total),
                _ => format!("{:.decimals$}%", 100.0 * measurements[side].get_rate()),
            };
            format!("{} of {} ({percent}) in run {run_id}", format_number(support), format_number(total))
        });
        let verb = if self.results[index].kind == ResultKind::Rule { "it holds for" } else { "its support is" };
        let mut sentence = format!("{}: {verb} {second}, against {first}", self.classify_change(index).1);
        if !is_share {
            let [first, second] = measurements.map(Measurement::get_rate);
            sentence += &format!(" ({second:.2} per node, against {first:.2})");
        }
        sentence + "."
    }

    fn list_notes(&self) -> Vec<String> {
        let [first, second] = self.runs.map(|run| run.graph.format_size());
        let mut notes = vec![match self.overlap {
            None => "The runs count in different parts of the data.".to_owned(),
            Some(_) if self.runs[0].graph == self.runs[1].graph => {
                "The runs have the same graph, so only their options decide which results they hold.".to_owned()
            }
            Some(overlap) => format!(
                "The first graph has {first}, and the second {second}. They share {} of the smaller one.",
                format_percent(overlap, 1)
            ),
        }];
        for run in self.runs.into_iter().filter(|run| run.status != RunStatus::Complete) {
            notes.push(format!("Run {} was stopped early, so it may lack results that reach its thresholds.", run.id));
        }
        let count = |is_counted: &dyn Fn(&ComparedResult, &TestedDifference) -> bool| {
            self.results
                .iter()
                .zip(self.differences)
                .filter(|(result, difference)| is_counted(result, difference))
                .count() as u64
        };
        let single_count = count(&|result, _| result.ids.contains(&None));
        if single_count > 0 {
            let results = format_count(
                single_count,
                "result that only one run holds was",
                "results that only one run holds were",
            );
            notes.push(format!("{results} counted in both graphs."));
        }
        let recounted_count = count(&|result, difference| {
            (0..2)
                .any(|side| result.stored_supports[side].is_some_and(|it| it != difference.measurements[side].support))
        });
        if recounted_count > 0 {
            let results = format_count(recounted_count, "result", "results");
            notes.push(format!(
                "Both graphs are counted in the same way, which for {results} gives another support than its run."
            ));
        }
        let size_effect_count = count(&|_, difference| difference.is_size_effect);
        if size_effect_count > 0 {
            let differences = format_count(size_effect_count, "difference", "differences");
            notes.push(format!("The sizes of the graphs explain {differences}."));
        }
        notes
    }

    /// Replaces the stored comparison of the two runs, in one transaction.
    pub(super) fn save(&self, store: &Store, miner: &dyn AnyMiner, context: &RunContext) -> Result<()> {
        context.start_stage("storing the differences", None);
        let mut order = (0..self.results.len()).collect_vec();
        let significant = order.iter().copied().filter(|&index| self.is_significant(index)).collect_vec();
        let candidates = significant.iter().copied().filter(|&index| !self.results[index].is_obvious).collect_vec();
        let lines = select_differences(self.differences, &candidates);
        order.retain(|index| lines.iter().all(|line| line.0 != *index));
        // Non-negative floats are ordered as their bits.
        order.sort_by_cached_key(|&index| (!self.is_significant(index), !self.get_score(index).to_bits()));
        order.splice(..0, lines.iter().map(|line| line.0));
        let mut describers =
            [miner.create_describer(store, self.runs[0])?, miner.create_describer(store, self.runs[1])?];

        let run_ids = self.runs.map(|run| run.id);
        store.write_transaction(|connection| {
            let filter = "FROM lode_comparison WHERE run_a = ? AND run_b = ?";
            connection
                .execute(&format!("DELETE FROM lode_difference WHERE comparison_id = (SELECT id {filter})"), run_ids)?;
            let comparison_id: i64 = connection.query_one(
                "REPLACE INTO lode_comparison (run_a, run_b, alpha, compared, significant, notes)
                 VALUES (?, ?, ?, ?, ?, ?) RETURNING id",
                (
                    run_ids[0],
                    run_ids[1],
                    self.alpha,
                    order.len(),
                    significant.len(),
                    serde_json::to_string(&self.list_notes())?,
                ),
                |row| row.get(0),
            )?;
            for chunk in &order.iter().enumerate().chunks(RowBatch::CAPACITY) {
                let mut batch = RowBatch::new(DIFFERENCES);
                for (position, &index) in chunk {
                    context.check_cancelled()?;
                    let (result, difference, line) =
                        (&self.results[index], &self.differences[index], lines.get(position));
                    batch.push_integer(comparison_id).push_count(position);
                    batch.push_optional_integer(line.map(|_| position as i64 + 1));
                    batch.push_optional_integer(line.map(|line| line.1 as i64));
                    batch.push_text(result.kind.name()).push_integer(result.key);
                    batch.push_optional_integer(result.ids[0]).push_optional_integer(result.ids[1]);
                    batch.push_text(self.classify_change(index).0);
                    for count in difference.measurements.into_iter().flat_map(|it| [it.support, it.total]) {
                        batch.push_integer(i64::try_from(count).unwrap_or(i64::MAX));
                    }
                    batch.push_real(difference.ln_p_value.exp()).push_real(difference.ln_adjusted_p_value.exp());
                    batch.push_real(self.get_score(index));
                    let side = usize::from(result.ids[1].is_some());
                    match result.ids[side].filter(|_| position < significant.len().min(MAX_DESCRIBED_COUNT)) {
                        Some(id) => batch
                            .push_text(&describers[side](result.kind, id)?.sentence)
                            .push_text(&self.describe_change(index)),
                        None => batch.push_null().push_null(),
                    };
                }
                batch.insert(connection)?;
            }
            Ok(())
        })
    }
}
