//! What a refresh did.

use std::fmt;

use crate::Result;
use crate::report::{RowSink, Value, format_result_counts};
use crate::store::{GraphInfo, ResultKind, Run};
use crate::text::escape_control;

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct RefreshReport {
    /// The current version.
    pub graph: GraphInfo,
    /// Whether this refresh imported it.
    pub is_imported: bool,
    /// A sentence on the import, or on why there was none.
    pub headline: String,
    /// The new runs. [`Run::previous`] is the run that each repeats, unless that was dropped.
    pub runs: Vec<Run>,
    pub notes: Vec<String>,
    /// False if a limit stopped a run, or a run could not be repeated.
    pub is_complete: bool,
}

impl RefreshReport {
    pub(super) fn new(graph: GraphInfo, is_imported: bool) -> Self {
        Self { graph, is_imported, headline: String::new(), runs: Vec::new(), notes: Vec::new(), is_complete: true }
    }

    pub(super) fn describe_import(&mut self, graph: GraphInfo, previous: &GraphInfo) {
        let [size, previous_size] = [&graph, previous].map(GraphInfo::format_size);
        let (name, previous_name) = (&graph.name, &previous.name);
        self.headline = format!(
            "Imported graph '{name}' again: {size}. Its earlier version, '{previous_name}', has {previous_size}."
        );
        self.graph = graph;
    }

    /// Sends one row for each new run to `sink`.
    pub fn list_runs(&self, sink: &mut dyn RowSink) -> Result<()> {
        sink.write_header(&["run_id", "previous_run_id", "graph", "miner", "status", "patterns", "rules"])?;
        self.runs.iter().try_for_each(|run| {
            let ids = [Value::Integer(run.id), run.previous.map_or(Value::Null, Value::Integer)];
            let texts = [&run.graph.name, &run.miner, run.status.name()].map(Value::from);
            let counts =
                [ResultKind::Pattern, ResultKind::Rule].map(|kind| Value::Integer(run.count_results(kind) as i64));
            sink.write_row(ids.into_iter().chain(texts).chain(counts).collect())
        })
    }
}

impl fmt::Display for RefreshReport {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}", escape_control(&self.headline))?;
        for run in &self.runs {
            let (graph, status) = (escape_control(&run.graph.name), run.status.name());
            let action = run.previous.map_or(String::new(), |id| format!("repeats run {id}, and "));
            let counts = format_result_counts(ResultKind::ALL.map(|kind| run.count_results(kind)));
            writeln!(f, "Run {} ({} on {graph}, {status}) {action}found {counts}.", run.id, run.miner)?;
        }
        if self.runs.is_empty() && self.is_complete {
            writeln!(f, "There is no run to repeat.")?;
        }
        self.notes.iter().try_for_each(|note| writeln!(f, "{}", escape_control(note)))
    }
}
