//! Writes the result of an evaluation to `lode_score` and `lode_score_bin`.

use itertools::Itertools;

use super::evaluation::{Evaluation, HeldOutGraphs};
use super::metrics::{Metrics, ReliabilityBin};
use super::options::RuleScope;
use crate::Result;
use crate::store::Store;

impl Evaluation {
    /// Returns the name of each measure, with its value for the rules and for the baseline.
    pub(super) fn list_measures(&self, cutoffs: &[usize]) -> Vec<(String, f64, f64)> {
        let names = ["mrr", "hits_at_1", "hits_at_10"].map(str::to_owned).into_iter();
        let names = names.chain(cutoffs.iter().map(|cutoff| format!("precision_at_{cutoff}")));
        let [rule_values, baseline_values] = [&self.rule_metrics, &self.baseline_metrics].map(|metrics| {
            let Metrics { mean_reciprocal_rank, hits_at_1, hits_at_10, precision } = metrics;
            [mean_reciprocal_rank, hits_at_1, hits_at_10].into_iter().chain(precision).copied()
        });
        itertools::izip!(names, rule_values, baseline_values).collect()
    }

    /// Atomically replaces the rows of `lode_scores` and `lode_reliability` for the same run and graphs.
    pub(super) fn replace_stored(
        &self,
        store: &Store,
        scope: RuleScope,
        held_out: HeldOutGraphs,
        cutoffs: &[usize],
    ) -> Result<()> {
        let filters = held_out.filters.iter().map(|graph| &graph.name).sorted().dedup().collect_vec();
        let filters = serde_json::to_string(&filters)?;
        let (run_id, graph_id, test_graph_id) = (scope.run.id, scope.graph.id, held_out.test.id);
        store.write_transaction(|connection| {
            let old_ids = "SELECT id FROM lode_score WHERE (run_id, graph_id, test_graph_id, filters) = (?, ?, ?, ?)";
            for (table, column) in [("lode_score_bin", "score_id"), ("lode_score", "id")] {
                let sql = format!("DELETE FROM {table} WHERE {column} IN ({old_ids})");
                connection.execute(&sql, (run_id, graph_id, test_graph_id, &filters))?;
            }
            let sql = "INSERT INTO lode_score (run_id, graph_id, test_graph_id, filters, test_edges, measures)
                       VALUES (?, ?, ?, ?, ?, ?)";
            let measures = serde_json::to_string(&self.list_measures(cutoffs))?;
            connection.execute(sql, (run_id, graph_id, test_graph_id, &filters, self.test_edge_count, measures))?;
            let score_id = connection.last_insert_rowid();
            for &ReliabilityBin { min_score, max_score, prediction_count, mean_score, observed_share } in
                &self.reliability
            {
                let row = (score_id, min_score, max_score, prediction_count, mean_score, observed_share);
                connection.execute("INSERT INTO lode_score_bin VALUES (?, ?, ?, ?, ?, ?)", row)?;
            }
            Ok(())
        })
    }
}
