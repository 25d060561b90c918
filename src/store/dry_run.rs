//! A run that stores no rows, and yields only the tests of its results. A permutation test repeats a search this way.

use std::sync::Arc;

use super::connection::Store;
use super::graph_contents::insert_graph_row;
use super::metadata::{GraphInfo, Run};
use super::views::ViewSet;
use crate::graph::Graph;
use crate::search::{StopReason, TaskContext};
use crate::statistics::TestResult;
use crate::{Error, Result};

impl Store {
    /// Calls `mine` on a temporary store that holds only `graph`. Returns the run, and the offset in it and the test
    /// of each tested result. A run that a limit stops is an error, because it may lack its best result.
    pub(crate) fn execute_dry_run(
        graph: Arc<Graph>,
        task: &TaskContext,
        mine: impl FnOnce(&Self, &GraphInfo) -> Result<Run>,
    ) -> Result<(Run, Vec<(i64, TestResult)>)> {
        let mut store = Self::open_in_memory(&ViewSet::default(), task)?;
        store.dry_run_tests = Some(Default::default());
        let id = insert_graph_row(&store.connection, "graph", "", &graph)?;
        store.cached_graph.replace(Some((id, graph)));
        let run = mine(&store, &store.get_graph(None)?)?;
        match run.stop_reason {
            Some(reason) if reason != StopReason::Overflow => Err(Error::Stopped(reason)),
            _ => Ok((run, store.dry_run_tests.take().unwrap_or_default().into_inner())),
        }
    }
}
