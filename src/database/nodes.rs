//! The report on one node.

use itertools::Itertools;

use super::handle::Database;
use crate::graph::NodeId;
use crate::levelwise::resolve_node;
use crate::report::NodeReport;
use crate::report::index::{Coverage, GraphIndex, RunIndex};
use crate::store::{GraphInfo, Run};
use crate::{Error, Result};

impl Database {
    /// Reports on the node `name` of `graph`: its data, its neighbours, its predictions, and the results that name or
    /// cover it or that it breaks. Those come from `run`, or without it from all runs on `graph`. It reads all their
    /// results once.
    pub fn describe_node(&self, graph: &GraphInfo, name: &str, run: Option<&Run>) -> Result<NodeReport> {
        let (reports, index) = (self.reports(), GraphIndex::build(self.store(), graph)?);
        let node = NodeId(resolve_node(&index.graph, name).map_err(Error::invalid_argument)?);
        let mut runs = reports.list_graph_runs(&index)?;
        if let Some(run) = run {
            runs.retain(|other| other.id == run.id);
            if runs.is_empty() {
                return Err(Error::invalid_argument(format!("run {} is not on the graph '{}'", run.id, graph.name)));
            }
        }
        let mut report = reports.describe_node(&index, node)?;
        for run in runs {
            self.store().task().start_stage(format!("reading run {}", run.id), None);
            let run_index = RunIndex::build(reports, &run, &index.graph)?;
            let coverage = Coverage::build(reports, &run_index, &index.graph)?;
            report.runs.push(reports.describe_node_in_run(&run_index, &coverage, node)?);
        }
        Ok(report)
    }

    /// Returns the graph in which to look for the node `name`: the only one that has it and is neither an older version
    /// nor derived, or else the default graph.
    pub fn find_graph_of_node(&self, name: &str) -> Result<GraphInfo> {
        let mut statement =
            self.store().connection().prepare("SELECT 1 FROM lode_nodes WHERE graph = ? AND node = ?")?;
        let mut graphs = Vec::new();
        for graph in self.store().list_graphs()? {
            if graph.version_of.is_none() && !graph.is_derived && statement.exists([&graph.name, name.trim()])? {
                graphs.push(graph);
            }
        }
        graphs.into_iter().exactly_one().or_else(|_| self.store().get_graph(None))
    }
}
