//! The indexes of graphs and runs that requests share.

use std::sync::Arc;

use super::error::HttpResult;
use super::job_table::Retention;
use super::request::RequestContext;
use crate::report::index::{ColumnIndex, Coverage, GraphIndex, RunIndex};
use crate::store::{DerivedCache, GraphInfo, ResultKind, Run, RunStatus};
use crate::text::format_count;

/// Returns the key of a job on the results of `run`. It also distinguishes runs if the file is replaced.
pub(super) fn create_run_key(name: &str, run: &Run, size: u64) -> (String, Retention) {
    match run.status {
        // A running run grows faster than it can be indexed, so each page takes a snapshot.
        RunStatus::Running => (format!("{name} of running run {}", run.id), Retention::Section),
        _ => (format!("{name} of run {} {:?} {}", run.id, run.ids, run.seconds), Retention::Index { size }),
    }
}

fn describe_indexing(run: &Run) -> String {
    format!("Indexing the {} of run {}", format_count(run.ids.clone().count() as u64, "result", "results"), run.id)
}

impl RequestContext {
    /// Returns the key of a job on the contents of `graph`.
    pub(super) fn create_graph_key(&self, name: &str, graph: &GraphInfo, size: u64) -> HttpResult<(String, Retention)> {
        let sql = "SELECT coalesce(content_hash, imported_at) FROM lode_graph WHERE id = ?";
        let version: String = (self.database.store().connection().query_one(sql, [graph.id], |row| row.get(0)))
            .map_err(crate::Error::from)?;
        Ok((format!("{name} of graph {} {version} {:?}", graph.id, graph.name), Retention::Index { size }))
    }

    /// Also gives the loaded graph to the store of this request.
    pub(super) fn get_graph_index(&self, graph: &GraphInfo) -> HttpResult<Arc<GraphIndex>> {
        let (key, info) = (self.create_graph_key("index", graph, graph.node_count + graph.edge_count)?, graph.clone());
        let job = self.start_job(key, format!("Loading the graph {}", graph.name), move |request| {
            Ok((Arc::new(GraphIndex::build(request.database.store(), &info)?), DerivedCache::default()))
        });
        let (index, derived_cache) = &*job.wait(self)?;
        self.database.store().share_graph(graph, &index.graph, derived_cache);
        Ok(index.clone())
    }

    pub(super) fn get_run_index(&self, run: &Run) -> HttpResult<Arc<RunIndex>> {
        let (key, owned_run) = (create_run_key("index", run, run.ids.clone().count() as u64), run.clone());
        let job = self.start_job(key, describe_indexing(run), move |request| {
            let graph = &request.get_graph_index(&owned_run.graph)?.graph;
            Ok(RunIndex::build(request.database.reports(), &owned_run, graph)?)
        });
        job.wait(self)
    }

    pub(super) fn get_column_index(&self, run: &Run, kind: ResultKind) -> HttpResult<Arc<ColumnIndex>> {
        let (key, owned_run) = (create_run_key(kind.plural_name(), run, run.count_results(kind)), run.clone());
        let build = move |request: &Self| Ok(ColumnIndex::build(request.database.reports(), &owned_run, kind)?);
        self.start_job(key, describe_indexing(run), build).wait(self)
    }

    pub(super) fn get_coverage(&self, index: &Arc<RunIndex>) -> HttpResult<Arc<Coverage>> {
        let (key, index) = (create_run_key("coverage", &index.run, index.run.graph.node_count), index.clone());
        let job = self.start_job(key, format!("Matching the results of run {}", index.run.id), move |request| {
            let graph = &request.get_graph_index(&index.run.graph)?.graph;
            Ok(Coverage::build(request.database.reports(), &index, graph)?)
        });
        job.wait(self)
    }
}
