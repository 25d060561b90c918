//! What a miner keeps of a run in order to update it after an append.

use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Store;
use super::metadata::{Run, RunStatus};
use crate::Result;

/// A checkpoint can be a large share of its graph, so only this many of the latest runs on its versions keep one.
const MAX_CHECKPOINT_COUNT: usize = 4;

impl Store {
    /// Stores `state` as the checkpoint of `run`, if that is complete. It replaces that of `previous`.
    pub(crate) fn save_checkpoint(&self, run: &Run, previous: Option<&Run>, state: &impl Serialize) -> Result<()> {
        if run.status != RunStatus::Complete || self.dry_run_tests.is_some() {
            return Ok(());
        }
        let state = serde_json::to_vec(state)?;
        self.write_transaction(|connection| {
            connection.execute("DELETE FROM lode_checkpoint WHERE run_id = ?", [previous.map(|run| run.id)])?;
            connection.execute(
                "DELETE FROM lode_checkpoint WHERE run_id IN (
                     SELECT c.run_id FROM lode_checkpoint c JOIN lode_run r ON r.id = c.run_id
                     JOIN lode_graph g ON g.id = r.graph_id WHERE g.base_id = ? ORDER BY 1 DESC LIMIT -1 OFFSET ?)",
                (run.graph.base_id, MAX_CHECKPOINT_COUNT - 1),
            )?;
            // The limit is SQLite's for one value.
            let sql = "INSERT INTO lode_checkpoint VALUES (?, ?)";
            (state.len() < 1_000_000_000).then(|| connection.execute(sql, (run.id, &state))).transpose()?;
            Ok(())
        })
    }

    /// Returns the checkpoint of `run`, if it has one that this version of the program stored.
    pub(crate) fn load_checkpoint<State: DeserializeOwned>(&self, run: &Run) -> Result<Option<State>> {
        if run.version.as_deref() != Some(env!("CARGO_PKG_VERSION")) {
            return Ok(None);
        }
        let sql = "SELECT state FROM lode_checkpoint WHERE run_id = ?";
        let state =
            self.connection.query_one(sql, [run.id], |row| Ok(serde_json::from_slice(row.get_ref(0)?.as_blob()?)));
        Ok(state.optional()?.transpose()?)
    }
}
