//! The command behind each run as the user gave it, so that `refresh` can repeat it.

use std::time::Duration;

use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::connection::Store;
use super::metadata::Run;
use crate::Result;
use crate::search::{Limits, Ratio};

/// The column `lode_run.request`. It is set last, so a run of this release without it did not finish.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum RunRequest {
    Mine(MiningRequest),
    /// One of the runs of an exploration. `subject` distinguishes them.
    Explore {
        focus: Option<String>,
        alpha: Option<Ratio>,
        subject: String,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MiningRequest {
    /// Unlike in `lode_runs.options`, a default is not resolved and a share is not converted to a count.
    pub options: Map<String, Value>,
    /// Set if the run derives rules from a run with these `options`.
    pub rules: Option<RuleRequest>,
    pub max_results: u64,
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RuleRequest {
    pub antecedent: Option<String>,
    pub min_confidence: Ratio,
}

impl MiningRequest {
    /// A repeated run counts locally, so that no file can direct a refresh to a server.
    pub(crate) fn new(options: Value, limits: &Limits) -> Self {
        let mut options = if let Value::Object(options) = options { options } else { Map::new() };
        options.remove("engine");
        Self { options, rules: None, max_results: limits.max_results, time_limit: limits.time_limit }
    }
}

impl Store {
    pub(crate) fn find_request(&self, run: &Run) -> Result<Option<RunRequest>> {
        let sql = "SELECT request FROM lode_run WHERE id = ?";
        let text: Option<String> = self.connection.query_one(sql, [run.id], |row| row.get(0))?;
        Ok(text.as_deref().map(serde_json::from_str).transpose()?)
    }

    pub(crate) fn save_request(&self, run: &Run, request: Option<&RunRequest>) -> Result<()> {
        let row = (request.map(serde_json::to_string).transpose()?, run.id);
        self.write_transaction(|connection| {
            Ok(connection.execute("UPDATE lode_run SET request = ? WHERE id = ?", row).map(drop)?)
        })
    }

    /// Whether a refresh has made a successor of `run`, even if that was dropped since.
    pub(crate) fn is_superseded(&self, run: &Run) -> Result<bool> {
        Ok(self.connection.query_one("SELECT is_superseded FROM lode_run WHERE id = ?", [run.id], |row| row.get(0))?)
    }
}

pub(crate) fn mark_superseded(connection: &Connection, run: &Run) -> Result<()> {
    Ok(connection.execute("UPDATE lode_run SET is_superseded = 1 WHERE id = ?", [run.id]).map(drop)?)
}

pub(crate) fn link_to_previous(connection: &Connection, run: &Run) -> Result<()> {
    Ok(connection.execute("UPDATE lode_run SET previous_id = ? WHERE id = ?", (run.previous, run.id)).map(drop)?)
}
