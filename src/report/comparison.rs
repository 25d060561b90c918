//! The stored outcome of `diff`, as a summary and as a table.

use std::fmt;

use itertools::Itertools;
use rusqlite::OptionalExtension;
use serde::Serialize;

use super::reports::Reports;
use super::table::{RowSink, select_rows, to_sql_limit};
use crate::store::Run;
use crate::text::{escape_control, format_count, format_number};
use crate::{Error, Result};

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    pub run_a: i64,
    pub run_b: i64,
    pub alpha: f64,
    pub compared_results: u64,
    pub significant_results: u64,
    pub headline: String,
    pub notes: Vec<String>,
    /// The leading differences, without near-duplicates.
    pub differences: Vec<Difference>,
    /// A SELECT of all significant differences.
    pub sql: String,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    pub rank: u64,
    /// `new`, `gone`, `stronger` or `weaker`
    pub change: String,
    /// `pattern` or `rule`
    pub kind: String,
    /// The id in the second run if that holds the result, and otherwise in the first.
    pub result_id: i64,
    pub notation: String,
    /// The result in plain English.
    pub sentence: String,
    /// A sentence on how it changed.
    pub measures: String,
    /// The number of other significant differences that this one stands for.
    pub similar_count: u64,
}

impl Reports<'_> {
    /// Returns an error unless the two runs have been compared, in this order.
    pub fn summarise_comparison(self, run_a: &Run, run_b: &Run) -> Result<Comparison> {
        let (connection, ids @ [id_a, id_b]) = (self.store.connection(), [run_a.id, run_b.id]);
        let sql = "SELECT alpha, compared, significant, notes FROM lode_comparison WHERE run_a = ? AND run_b = ?";
        let row = connection.query_one(sql, ids, |row| <(_, _, _, String)>::try_from(row)).optional()?;
        let (alpha, compared_results, significant_results, notes) = row.ok_or_else(|| {
            Error::invalid_argument(format!("runs {id_a} and {id_b} have not been compared; run `graphlode diff`"))
        })?;
        let mut statement = connection.prepare(
            "SELECT d.rank, d.change, d.kind, coalesce(d.result_b, d.result_a), d.sentence, d.measures, d.similar_results,
                    coalesce((SELECT pattern FROM lode_pattern WHERE id = coalesce(d.result_b, d.result_a)),
                             (SELECT antecedent || '  =>  ' || consequent FROM lode_rules
                              WHERE rule_id = coalesce(d.result_b, d.result_a)))
             FROM lode_comparison c JOIN lode_difference d ON d.comparison_id = c.id AND d.position < c.significant
             WHERE c.run_a = ? AND c.run_b = ? AND d.rank IS NOT NULL ORDER BY d.position",
        )?;
        let differences = statement.query_map(ids, |row| {
            let (rank, change, kind, result_id, sentence, measures, similar_count, notation) = row.try_into()?;
            Ok(Difference { rank, change, kind, result_id, notation, sentence, measures, similar_count })
        })?;
        let significance_note = match significant_results {
            0 if compared_results == 0 => "No difference is significant, because no result was compared.".to_owned(),
            0 => format!("No difference is significant at `alpha={alpha}`: chance may explain them all."),
            1 => format!("1 difference is significant at `alpha={alpha}`."),
            count => format!("{} differences are significant at `alpha={alpha}`.", format_number(count)),
        };
        let (miner, count) = (&run_a.miner, format_count(compared_results, "result", "results"));
        let [graph_a, graph_b] = [run_a, run_b].map(|run| &run.graph.name);
        Ok(Comparison {
            run_a: id_a,
            run_b: id_b,
            alpha,
            compared_results,
            significant_results,
            headline: format!("Compared {count} of {miner}: run {id_a} on {graph_a} with run {id_b} on {graph_b}."),
            notes: serde_json::from_str::<Vec<String>>(&notes)?.into_iter().chain([significance_note]).collect(),
            differences: differences.try_collect()?,
            sql: format!(
                "SELECT change, result, rate_a, rate_b FROM lode_run_differences \
                 WHERE run_a = {id_a} AND run_b = {id_b} AND change <> 'unchanged' ORDER BY score DESC"
            ),
        })
    }

    /// Sends at most `limit` differences to `sink`: the ranked ones, the other significant ones and, with `all`, the rest.
    pub fn list_differences(
        self,
        run_a: &Run,
        run_b: &Run,
        all: bool,
        limit: Option<u64>,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let sql =
            "SELECT rank, change, kind, result_a, result_b, result, support_a, total_a, rate_a, support_b, total_b,
                          rate_b, adjusted_p_value, sentence
                   FROM lode_run_differences WHERE run_a = ? AND run_b = ? AND (? OR change <> 'unchanged')
                   ORDER BY rank NULLS LAST, score DESC, p_value, coalesce(result_b, result_a) LIMIT ?";
        select_rows(self.store, sql, (run_a.id, run_b.id, all, to_sql_limit(limit)), sink)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        [&self.headline].into_iter().chain(&self.notes).try_for_each(|line| writeln!(f, "{}", escape_control(line)))?;
        for Difference { rank, kind, result_id, notation, sentence, measures, similar_count, .. } in &self.differences {
            writeln!(f, "\n{rank:2}. {}\n    {}", escape_control(sentence), escape_control(notation))?;
            writeln!(f, "    {kind} {result_id}. {}", escape_control(measures))?;
            if *similar_count > 0 {
                writeln!(
                    f,
                    "    It stands for {}.",
                    format_count(*similar_count, "related difference", "related differences")
                )?;
            }
        }
        if self.significant_results > 0 {
            writeln!(f, "\nList them all in any SQLite client:\n  {};", self.sql)?;
        }
        Ok(())
    }
}
