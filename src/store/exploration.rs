//! What `explore` and `exceptions` add to stored runs.

use super::batch::{RowBatch, TableSpec};
use super::connection::Store;
use super::highlights::HighlightEntry;
use super::metadata::{GraphInfo, Run};
use crate::Result;
use crate::graph::NodeId;

const EXCEPTIONS: TableSpec =
    TableSpec::new("lode_exception", &["run_id", "rank", "rule_id", "node", "expected", "found", "surprise"]);

/// A node, and the rule that makes it least likely.
#[derive(Clone, Debug)]
pub struct SuspectRow {
    pub run_id: i64,
    pub rule_id: i64,
    pub node: NodeId,
    pub expected: String,
    pub found: Option<String>,
    /// How much less likely the exception is under the rule than without it, in bits.
    pub surprise: f64,
}

impl Store {
    /// Replaces the suspect rows of `runs` with `rows`, which are in rank order.
    pub fn save_suspect_rows(&self, runs: &[Run], rows: &[SuspectRow]) -> Result<()> {
        let mut batch = RowBatch::new(EXCEPTIONS);
        for run in runs {
            if rows.iter().any(|row| row.run_id == run.id) {
                self.ensure_node_rows(&run.graph)?;
            }
            for (rank, row) in (1_i64..).zip(rows.iter().filter(|row| row.run_id == run.id)) {
                batch.push_integer(run.id).push_integer(rank).push_integer(row.rule_id).push_integer(row.node.0);
                match &row.found {
                    Some(found) => batch.push_text(&row.expected).push_text(found).push_real(row.surprise),
                    None => batch.push_text(&row.expected).push_null().push_real(row.surprise),
                };
            }
        }
        self.write_transaction(|connection| {
            for run in runs {
                connection.execute("DELETE FROM lode_exception WHERE run_id = ?", [run.id])?;
            }
            batch.insert(connection)
        })
    }

    /// Returns the complete run that an exploration by this version of the program made for `proposal`.
    pub(crate) fn find_explored_run(&self, graph: &GraphInfo, miner: &str, proposal: &str) -> Result<Option<Run>> {
        let filter = "WHERE graph_id = ? AND miner = ? AND proposal = ? AND version = ? AND status = 'complete'";
        Ok(self.select_runs(filter, (graph.id, miner, proposal, env!("CARGO_PKG_VERSION")))?.pop())
    }

    /// Returns the options with which `explore` started `run`, or `None` if the user started it.
    pub fn find_proposal(&self, run: &Run) -> Result<Option<serde_json::Value>> {
        let sql = "SELECT proposal FROM lode_run WHERE id = ?";
        let proposal: Option<String> = self.connection.prepare_cached(sql)?.query_one([run.id], |row| row.get(0))?;
        Ok(proposal.map(|text| serde_json::from_str(&text)).transpose()?)
    }

    /// Returns the runs that one exploration made together with `run`, or only `run` if the user started it.
    pub fn list_explored_with(&self, run: &Run) -> Result<Vec<Run>> {
        let filter = "WHERE id = ?1 OR id IN (
            SELECT max(other.id) FROM lode_run own JOIN lode_run other USING (graph_id, alpha)
            WHERE own.id = ?1 AND own.proposal IS NOT NULL AND other.proposal IS NOT NULL
            GROUP BY other.miner, other.proposal) ORDER BY id";
        self.select_runs(filter, [run.id])
    }

    /// Records that `run` was made for `proposal`, and keeps the lines of its summary that `leading_ids` lead, each with up
    /// to `variant_count` variants.
    pub(crate) fn mark_explored(
        &self,
        run: &Run,
        proposal: &str,
        leading_ids: &[i64],
        variant_count: usize,
    ) -> Result<Run> {
        let lines = run.highlight_entries.chunk_by(|_, next| next.variant_text.is_some());
        let entries: Vec<_> = lines
            .filter(|line| leading_ids.contains(&line[0].id))
            .flat_map(|line| line.iter().take(1 + variant_count))
            .cloned()
            .collect();
        let [ids, details] = HighlightEntry::to_columns(&entries)?;
        let sql = "UPDATE lode_run SET proposal = ?, highlights = ?, highlight_details = ? WHERE id = ?";
        self.write_transaction(|connection| Ok(connection.execute(sql, (proposal, ids, details, run.id))?))?;
        self.get_run(Some(run.id))
    }
}
