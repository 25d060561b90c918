//! The phases of a run: loading the graph, resolving defaults, and the recorded search. They share one set of limits.

use std::sync::Arc;

use serde::Serialize;

use super::connection::Store;
use super::metadata::{GraphInfo, Run};
use super::result_writer::ResultWriter;
use crate::graph::Graph;
use crate::search::{Limits, ResourceBaseline, RunContext};
use crate::{Error, Result};

/// The values of a new row of `lode_runs`.
pub struct RunSpec<'a, Options> {
    pub graph: &'a GraphInfo,
    /// The name of the miner.
    pub miner: &'a str,
    /// Stored as JSON, with every default resolved.
    pub options: &'a Options,
    /// The run that holds the patterns of this run's rules.
    pub parent: Option<i64>,
}

pub struct RunBuilder<'a> {
    store: &'a Store,
    limits: &'a Limits,
    baseline: ResourceBaseline,
    stores_ids: bool,
}

impl<'a> RunBuilder<'a> {
    /// The time and memory limits count from this call.
    pub fn new(store: &'a Store, limits: &'a Limits) -> Self {
        Self { store, limits, baseline: ResourceBaseline::now(), stores_ids: true }
    }

    /// Declares that the results refer to nodes and labels by name only, which saves space in an appended graph.
    pub(crate) fn without_stored_ids(self) -> Self {
        Self { stores_ids: false, ..self }
    }

    pub fn run_with_limits<T>(&self, work: impl FnOnce(&RunContext) -> Result<T>) -> Result<T> {
        RunContext::run_from_baseline(self.limits, self.baseline, self.store.task(), work)
    }

    /// Returns [`Error::Stopped`] if a limit is reached during loading.
    pub fn load_graph(&self, info: &GraphInfo) -> Result<Arc<Graph>> {
        self.run_with_limits(|context| self.store.load_graph_in_context(info, Some(context)))
    }

    /// Runs `search` as a new run. If `prepared` or `search` is [`Error::Stopped`], the run is returned as stopped. Any
    /// other error is propagated: from `prepared` it leaves no run, and from `search` it marks the run as failed.
    pub fn record<T>(
        self,
        spec: &RunSpec<impl Serialize>,
        prepared: Result<T>,
        search: impl FnOnce(T, &mut ResultWriter, &RunContext) -> Result<()>,
    ) -> Result<Run> {
        let prepared = match prepared {
            Err(error) if !matches!(error, Error::Stopped(_)) => return Err(error),
            prepared => prepared,
        };
        if self.stores_ids {
            self.store.ensure_node_rows(spec.graph)?;
        }
        let row =
            (spec.graph.id, spec.parent, spec.miner, serde_json::to_string(spec.options)?, env!("CARGO_PKG_VERSION"));
        let run_id = self.run_with_limits(|context| {
            let ids = self.store.write_transaction(|connection| {
                let ids = connection.query_one(include_str!("../../sql/start_run.sql"), row, |row| row.try_into())?;
                connection.execute("UPDATE lode_store SET next_run_id = next_run_id + 1", [])?;
                Ok(ids)
            })?;
            let mut writer = ResultWriter::new(self.store, context, ids, self.baseline.start_time);
            if prepared.is_err() {
                writer.add_note("The search had not begun. Setting `min_support` skips the threshold selection.");
            }
            let (run_id, result) = (writer.run_id(), prepared.and_then(|value| search(value, &mut writer, context)));
            writer.finish(result).map(|()| run_id)
        })?;
        self.store.get_run(Some(run_id))
    }
}
