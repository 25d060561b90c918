//! Dispatches an export to the writer for its source and format.

use std::io::Write;

use itertools::Itertools;

use super::format::ExportFormat;
use super::graph_tables::{write_edge_table, write_node_table};
use super::html_report::write_html_report;
use super::omissions::list_omissions;
use super::selection::{DEFAULT_DRAWN_RESULT_COUNT, list_remarks, select_results};
use super::tabular::write_table;
use super::{dot, graphml};
use crate::report::figure::{Detail, FigureGroup, render_gallery, write_dot};
use crate::report::listing::Listing;
use crate::report::reporter::MatchOptions;
use crate::report::reports::Reports;
use crate::report::subgraph::Subgraph;
use crate::report::table::RowSink;
use crate::search::TaskContext;
use crate::store::{GraphInfo, Run, StoredResult};
use crate::text::FormulaGuard;
use crate::{Error, Result};

/// The data that an [`Export`] writes.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum ExportSource {
    /// The results of a run that a listing selects.
    Results(Run, Listing),
    /// An entire graph.
    Graph(GraphInfo, GraphTable),
    /// The subgraph that a result's matches cover.
    MatchedSubgraph(StoredResult, GraphTable),
    /// The table of a result's matches or exceptions.
    Matches(StoredResult, MatchOptions),
}

/// The table of a graph to export. GraphML and DOT require `Edges`, and include the nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum GraphTable {
    Edges,
    Nodes,
}

impl ExportSource {
    /// Selects a single result.
    pub fn from_result(result: &StoredResult) -> Self {
        let listing = Listing { kind: Some(result.kind), ids: Some(vec![result.id]), all: true, ..Listing::default() };
        Self::Results(result.run.clone(), listing)
    }

    /// Returns the formats in which this source can be written.
    pub fn list_formats(&self) -> Vec<ExportFormat> {
        let other_formats: &[_] = match self {
            Self::Results(..) => &[ExportFormat::Dot, ExportFormat::Svg, ExportFormat::Html],
            Self::Graph(_, GraphTable::Edges) | Self::MatchedSubgraph(_, GraphTable::Edges) => {
                &[ExportFormat::Dot, ExportFormat::Graphml]
            }
            _ => &[],
        };
        [ExportFormat::TABULAR, other_formats].concat()
    }

    fn get_description(&self) -> &'static str {
        match self {
            Self::Results(..) => "run results",
            Self::Graph(_, GraphTable::Edges) | Self::MatchedSubgraph(_, GraphTable::Edges) => "a graph",
            Self::Graph(..) | Self::MatchedSubgraph(..) => "a node table",
            Self::Matches(..) => "a table of matches",
        }
    }
}

/// A source and the format in which to write it.
#[derive(Clone, Debug)]
pub struct Export {
    pub source: ExportSource,
    pub format: ExportFormat,
    /// The CSV cells to escape, so that a spreadsheet does not evaluate them.
    pub formula_guard: FormulaGuard,
}

impl Export {
    /// Returns the number of CSV cells that were escaped. Returns [`Error::InvalidArgument`], and writes nothing, if
    /// `source` does not support `format`. [`crate::Database::export`] also enforces limits.
    pub fn write(&self, reports: Reports, output: &mut dyn Write) -> Result<u64> {
        self.validate_format()?;
        let store = reports.store;
        match &self.source {
            ExportSource::Results(run, listing) => self.write_results(reports, run, listing, output),
            ExportSource::Matches(result, options) => {
                self.write_rows(output, &|sink| reports.list_matches(result, *options, sink))
            }
            ExportSource::Graph(graph, table) => self.write_subgraph(
                &Subgraph::from_graph(store.load_graph_with_properties(graph)?),
                *table,
                store.task(),
                output,
            ),
            ExportSource::MatchedSubgraph(result, table) => {
                let mut subgraph = reports.get_matched_subgraph(result)?;
                if !result.run.graph.is_remote {
                    subgraph.graph = store.load_graph_with_properties(&result.run.graph)?;
                }
                self.write_subgraph(&subgraph, *table, store.task(), output)
            }
        }
    }

    fn write_rows(&self, output: &mut dyn Write, produce_rows: &dyn Fn(&mut dyn RowSink) -> Result<()>) -> Result<u64> {
        let is_importable = matches!(self.source, ExportSource::Graph(..) | ExportSource::MatchedSubgraph(..));
        write_table(self.format, self.formula_guard, is_importable, output, produce_rows)
    }

    /// Returns a sentence for each kind of data in an exported graph that the format cannot hold.
    pub fn list_omissions(&self, reports: Reports) -> Result<Vec<String>> {
        let ExportSource::Graph(graph, GraphTable::Edges) = &self.source else { return Ok(Vec::new()) };
        let graph = match self.format {
            ExportFormat::Dot => reports.store.load_graph_with_properties(graph)?,
            _ => reports.store.load_graph(graph)?,
        };
        Ok(list_omissions(&graph, self.format))
    }

    fn validate_format(&self) -> Result<()> {
        let formats = self.source.list_formats();
        if formats.contains(&self.format) {
            return Ok(());
        }
        let is_graphml = self.format == ExportFormat::Graphml;
        Err(Error::invalid_argument(format!(
            "`format={}` is not supported for {}; supported formats: {}{}",
            self.format.get_extension(),
            self.source.get_description(),
            formats.into_iter().map(ExportFormat::get_extension).format(", "),
            if is_graphml { "; graphml requires the edge table of `graph` or `matches`" } else { "" }
        )))
    }

    fn write_results(&self, reports: Reports, run: &Run, listing: &Listing, output: &mut dyn Write) -> Result<u64> {
        match self.format {
            ExportFormat::Html => write_html_report(reports, run, listing, output)?,
            ExportFormat::Svg => {
                let title = format!("Run {} on {}", run.id, run.graph.name);
                output.write_all(render_gallery(&title, &draw_results(reports, run, listing)?)?.as_bytes())?;
            }
            ExportFormat::Dot => write_dot(&draw_results(reports, run, listing)?, output)?,
            _ => return self.write_rows(output, &|sink| reports.list_results(run, listing, sink)),
        }
        Ok(0)
    }

    fn write_subgraph(
        &self,
        subgraph: &Subgraph,
        table: GraphTable,
        task: &TaskContext,
        output: &mut dyn Write,
    ) -> Result<u64> {
        match self.format {
            ExportFormat::Graphml => graphml::write_subgraph(subgraph, task, output).map(|()| 0),
            ExportFormat::Dot => dot::write_subgraph(subgraph, task, output).map(|()| 0),
            _ => self.write_rows(output, &|sink| match table {
                GraphTable::Nodes => write_node_table(subgraph, task, sink),
                GraphTable::Edges => write_edge_table(subgraph, task, sink),
            }),
        }
    }
}

/// Draws each selected result, captioned with its sentence and its measures.
fn draw_results(reports: Reports, run: &Run, listing: &Listing) -> Result<Vec<FigureGroup>> {
    let results = select_results(reports, run, listing, listing.limit.unwrap_or(DEFAULT_DRAWN_RESULT_COUNT))?;
    if results.is_empty() {
        let kind = listing.resolve_kind(run).plural_name();
        let hint = listing
            .describe_insignificant(run)
            .map_or(String::new(), |sentence| format!(". {sentence} `all` includes them"));
        return Err(Error::invalid_data(format!("run {} has no matching {kind} to draw{hint}", run.id)));
    }
    let draw_group = |result: &StoredResult| {
        reports.store.task().check_cancelled()?;
        let highlight = reports.build_highlight(run, result.id)?;
        let (remarks, explanation) = (list_remarks(run, &highlight), highlight.explanation);
        let measures = format!("{} {}: {}", result.kind.name(), result.id, explanation.measures);
        let figures = reports.draw_result(result, Detail::Full)?;
        Ok(FigureGroup { caption_lines: [vec![explanation.sentence, measures], remarks].concat(), figures })
    };
    results.iter().map(draw_group).collect()
}
