//! Looking up and dropping runs and their results.

use rusqlite::{Connection, OptionalExtension, Row};

use super::connection::Store;
use super::deletion::delete_range;
use super::highlights::HighlightEntry;
use super::lock::has_writer;
use super::metadata::{ResultKind, Run, RunStatus, Significance, StoredResult};
use super::sources::STAGING_SUFFIX;
use crate::Result;
use crate::error::{StopReason, StoreError};

impl Store {
    /// All runs, oldest first.
    pub fn list_runs(&self) -> Result<Vec<Run>> {
        self.select_runs("ORDER BY id", [])
    }

    /// The run with this id, or the latest one that is not part of an unfinished refresh.
    pub fn get_run(&self, id: Option<i64>) -> Result<Run> {
        let filter = "WHERE id = coalesce(?1, (
            WITH staged AS (SELECT id FROM lode_graph WHERE name = version_of || ?2)
            SELECT max(id) FROM lode_run
            WHERE graph_id NOT IN staged AND graph_id NOT IN (SELECT graph_id FROM lode_derivation WHERE root_id IN staged)))";
        let run = self.select_runs(filter, (id, STAGING_SUFFIX))?.pop();
        run.ok_or_else(|| self.build_error(id.map_or(StoreError::NoRuns, StoreError::UnknownRun)))
    }

    /// Returns `run` with the status `failed` if it is recorded as running and its process has ended. Only the next
    /// writer records that in the file.
    pub fn resolve_run_status(&self, run: Run) -> Result<Run> {
        if run.status != RunStatus::Running || self.is_writable || has_writer(&self.path) {
            return Ok(run);
        }
        // The run may have finished since it was read.
        let run = self.get_run(Some(run.id))?;
        Ok(if run.status == RunStatus::Running { Run { status: RunStatus::Failed, ..run } } else { run })
    }

    /// The pattern, rule or anomaly with this id. The three share one sequence of ids.
    pub fn get_result(&self, id: i64) -> Result<StoredResult> {
        for kind in ResultKind::ALL {
            let mut statement =
                self.connection.prepare_cached(&format!("SELECT run_id FROM {} WHERE id = ?", kind.table_name()))?;
            if let Some(run) = statement.query_one([id], |row| row.get(0)).optional()? {
                return Ok(StoredResult { run: self.get_run(Some(run))?, kind, id });
            }
        }
        Err(self.build_error(StoreError::UnknownResult(id)))
    }

    /// Returns the test of `result`, or `None` if it was not tested.
    pub fn get_significance(&self, result: &StoredResult) -> Result<Option<Significance>> {
        if result.kind == ResultKind::Anomaly {
            return Ok(None);
        }
        let sql = format!(
            "SELECT expected_support, p_value, adjusted_p_value FROM {} WHERE id = ?",
            result.kind.table_name()
        );
        Ok(self.connection.prepare_cached(&sql)?.query_one([result.id], |row| Significance::from_row(row, 0))?)
    }

    pub fn drop_run(&self, run: &Run) -> Result<()> {
        if let Some(child) = self.select_runs("WHERE parent_id = ?", [run.id])?.pop() {
            return Err(self.build_error(StoreError::RunHasChild { run: run.id, child: child.id }));
        }
        self.write_cascading(|connection| delete_run(connection, run))
    }

    pub(super) fn select_runs(&self, filter: &str, parameters: impl rusqlite::Params) -> Result<Vec<Run>> {
        let mut statement = self.connection.prepare_cached(&format!("SELECT * FROM lode_run {filter}"))?;
        statement.query_and_then(parameters, |row| self.read_run(row))?.collect()
    }

    fn read_run(&self, row: &Row) -> Result<Run> {
        let get_text = |column| row.get::<_, String>(column);
        let (miner, status, reason) =
            (get_text("miner")?, get_text("status")?, row.get::<_, Option<String>>("stop_reason")?);
        let corruption_error = || self.build_error(StoreError::Corrupt);
        let highlight_entries =
            HighlightEntry::from_columns(&get_text("highlights")?, &get_text("highlight_details")?)?;
        Ok(Run {
            id: row.get("id")?,
            graph: self
                .select_graphs("WHERE id = ?", [row.get::<_, i64>("graph_id")?])?
                .pop()
                .ok_or_else(corruption_error)?,
            parent: row.get("parent_id")?,
            previous: row.get("previous_id")?,
            miner,
            options: serde_json::from_str(&get_text("options")?)?,
            status: RunStatus::from_name(&status).ok_or_else(corruption_error)?,
            stop_reason: reason.as_deref().and_then(StopReason::from_name),
            seconds: row.get("seconds")?,
            ids: row.get("first_id")?..=row.get("last_id")?,
            notes: serde_json::from_str(&get_text("notes")?)?,
            highlights: highlight_entries
                .iter()
                .filter(|entry| entry.variant_text.is_none())
                .map(|entry| entry.id)
                .collect(),
            frequent_patterns: serde_json::from_str(&get_text("frequent_patterns")?)?,
            version: row.get("version")?,
            alpha: row.get("alpha")?,
            highlight_entries,
            significant_counts: [row.get("significant_patterns")?, row.get("significant_rules")?, None],
            result_counts: [row.get("patterns")?, row.get("rules")?, row.get("anomalies")?],
        })
    }
}

pub(super) fn delete_run(connection: &Connection, run: &Run) -> Result<()> {
    for kind in ResultKind::ALL {
        delete_range(connection, (kind.table_name(), "id"), run.ids.clone(), run.count_results(kind))?;
    }
    connection.execute("DELETE FROM lode_run WHERE id = ?", [run.id])?;
    Ok(())
}
