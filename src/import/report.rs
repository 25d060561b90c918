//! The result of an import: the graph, and a report of how each source was interpreted.

use itertools::Itertools;

use super::origin::PositionUnit;
use crate::graph::{Graph, TimeInterval, TimeUnit};
use crate::text::{format_count, format_number};

/// A table may have thousands of columns.
const MAX_LISTED_COLUMNS: usize = 24;

#[derive(Debug)]
#[non_exhaustive]
pub struct ImportedGraph {
    pub graph: Graph,
    /// One report per source, in the order read.
    pub reports: Vec<ImportReport>,
    /// The number of input edges that were dropped as duplicates.
    pub duplicate_edge_count: u64,
}

/// How one source was interpreted.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ImportReport {
    pub source_name: String,
    /// The format name, followed by details such as the separator and the encoding.
    pub format_details: Vec<String>,
    /// The name and role of each column or property.
    pub columns: Vec<(String, &'static str)>,
    pub notes: Vec<String>,
    /// Faults in the data, which are shown even where the other lines are omitted.
    pub warnings: Vec<String>,
    pub counters: Vec<Counter>,
    /// The unit of [`Counter::first_position`].
    pub position_unit: PositionUnit,
}

/// Counts the input records that were skipped or read in a non-obvious way.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counter {
    pub description: &'static str,
    pub count: u64,
    pub first_position: u64,
}

impl ImportReport {
    /// Formats the report as a heading followed by indented lines.
    pub fn format_lines(&self) -> Vec<String> {
        let mut lines = vec![format!("Read {}: {}", self.source_name, self.format_details.join(", "))];
        if !self.columns.is_empty() {
            let format_column =
                |(name, role): &(String, &str)| if name == role { name.clone() } else { format!("{name} = {role}") };
            let omitted_count = self.columns.len().saturating_sub(MAX_LISTED_COLUMNS);
            let suffix = (omitted_count > 0).then(|| format!("and {omitted_count} more"));
            let columns = self.columns.iter().take(MAX_LISTED_COLUMNS).map(format_column).chain(suffix).join(", ");
            lines.push(format!("  fields: {columns}"));
        }
        lines.extend(self.notes.iter().chain(&self.warnings).map(|note| format!("  {note}")));
        lines.extend(self.counters.iter().map(|Counter { description, count, first_position }| {
            format!("  {description}: {} (first at {} {first_position})", format_number(*count), self.position_unit)
        }));
        lines
    }
}

impl ImportedGraph {
    /// Summarises the graph, as in `7 nodes, 12 directed edges, 2 edge labels`.
    pub fn format_contents(&self) -> String {
        let graph = &self.graph;
        let edges = graph.edges();
        let directed_count = edges.iter().filter(|edge| edge.directed).count();
        let timed_count = edges.iter().filter(|edge| edge.interval != TimeInterval::ALWAYS).count();
        let timed_phrase = if graph.time_unit() == TimeUnit::UnixSeconds { "with a date" } else { "with a time" };
        let (node_label_count, edge_label_count) = graph.count_used_labels();
        let counts = [
            (directed_count, "directed edge", "directed edges"),
            (edges.len() - directed_count, "undirected edge", "undirected edges"),
            (timed_count, timed_phrase, timed_phrase),
            (self.duplicate_edge_count as usize, "repeat dropped", "repeats dropped"),
            (node_label_count, "node label", "node labels"),
            (edge_label_count, "edge label", "edge labels"),
            (graph.attributes().len(), "attribute", "attributes"),
            (graph.similarities().len(), "similar pair", "similar pairs"),
        ];
        let parts = (counts.into_iter().filter(|part| part.0 > 0))
            .map(|(count, singular, plural)| format_count(count as u64, singular, plural));
        let no_edges = (edges.is_empty() && graph.history().is_none()).then(|| "no edges".to_owned());
        [format_count(graph.node_count() as u64, "node", "nodes")].into_iter().chain(no_edges).chain(parts).join(", ")
    }
}
