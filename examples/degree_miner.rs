//! The `graphlode` command with one more miner, which reports the nodes with many outgoing edges.
//!
//!     cargo run --example degree_miner -- mine degrees g.db --from datasets/seven-edges.csv --min-degree 2

use std::process::ExitCode;

use graphlode::graph::{Graph, NodeId};
use graphlode::miners::{Miner, MinerInfo, Registry};
use graphlode::report::figure::{Detail, Diagram, Figure, Layout, Node, Shape, Style};
use graphlode::report::{Explanation, MatchOptions, Reporter, RowSink, Subgraph};
use graphlode::search::{HIGHLIGHT_COUNT, Limits, get_default_options};
use graphlode::store::{
    GraphInfo, MinerViews, ResultKind, RowBatch, Run, RunBuilder, RunSpec, Store, StoredResult, TableSpec,
};
use graphlode::{Error, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

/// The `pattern` column holds the name of the node.
const PATTERNS: TableSpec = TableSpec::for_results(ResultKind::Pattern, &["pattern", "support"]);

const VIEWS: &str = "
CREATE VIEW lode_degrees AS
SELECT r.id AS run_id, p.id AS pattern_id, p.pattern AS node, p.support AS degree
FROM lode_run r JOIN lode_pattern p ON p.run_id = r.id AND p.id BETWEEN r.first_id AND r.last_id
WHERE r.miner = 'degrees';
";

#[derive(clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    /// Keep nodes with at least this many outgoing edges
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub min_degree: usize,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

pub struct Degrees;

impl Miner for Degrees {
    type Options = Options;

    const INFO: MinerInfo = MinerInfo {
        name: "degrees",
        about: "Nodes with many outgoing edges",
        views: MinerViews { sql: VIEWS, shared_columns: &[] },
        selector: None,
    };

    fn mine(&self, store: &Store, info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
        let run_builder = RunBuilder::new(store, limits);
        let graph = run_builder.load_graph(info);
        let spec = RunSpec { graph: info, miner: Self::INFO.name, options, parent: None };
        run_builder.record(&spec, graph, |graph, writer, _context| {
            let degrees = graph.edges().iter().map(|edge| edge.source).dedup_with_count();
            let mut batch = RowBatch::new(PATTERNS);
            for (degree, node) in degrees.filter(|&(degree, _)| degree >= options.min_degree).sorted().rev() {
                batch.push_text(graph.node_name(node)).push_count(degree);
            }
            let first_id = writer.write_results(batch)?;
            writer.set_highlights((first_id..).take(HIGHLIGHT_COUNT));
            Ok(())
        })
    }
}

/// Returns the name and the degree of the node that `result` describes.
fn read_pattern(store: &Store, result: &StoredResult) -> Result<(String, u64)> {
    let sql = "SELECT node, degree FROM lode_degrees WHERE pattern_id = ?";
    Ok(store.connection().query_one(sql, [result.id], |row| row.try_into())?)
}

fn find_node(store: &Store, result: &StoredResult, graph: &Graph) -> Result<NodeId> {
    graph.find_node(&read_pattern(store, result)?.0).ok_or_else(|| Error::invalid_data("the node is not in the graph"))
}

impl Reporter for Degrees {
    fn explain(&self, store: &Store, result: &StoredResult) -> Result<Explanation> {
        let (name, degree) = read_pattern(store, result)?;
        let sentence = format!("'{name}' has {degree} outgoing edges.");
        Ok(Explanation { notation: name, sentence, measures: format!("degree {degree}"), ..Explanation::default() })
    }

    fn list_matches(
        &self,
        store: &Store,
        result: &StoredResult,
        options: MatchOptions,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let subgraph = self.get_matched_subgraph(store, result)?;
        sink.write_header(&["target"])?;
        let mut edges = subgraph.edges.iter().take(options.limit.map_or(usize::MAX, |limit| limit as usize));
        edges.try_for_each(|edge| sink.write_row(vec![subgraph.graph.node_name(edge.target).into()]))
    }

    fn draw_result(&self, store: &Store, result: &StoredResult, _detail: Detail) -> Result<Vec<Figure>> {
        let (name, degree) = read_pattern(store, result)?;
        let nodes = vec![Node::new(&name, &format!("degree {degree}"), Shape::Box, Style::Accent)];
        Ok(vec![Figure::new("The node", [("", Diagram { layout: Layout::Layered, nodes, edges: Vec::new() })])])
    }

    fn get_matched_subgraph(&self, store: &Store, result: &StoredResult) -> Result<Subgraph> {
        let graph = store.load_graph(&result.run.graph)?;
        let (source, mut subgraph) = (find_node(store, result, &graph)?, Subgraph::new(graph.clone()));
        subgraph.add_node(source, "source");
        for edge in graph.edges().iter().filter(|edge| edge.source == source) {
            subgraph.add_node(edge.target, "target");
            subgraph.edges.push(*edge);
        }
        Ok(subgraph)
    }
}

pub fn build_registry() -> Registry {
    let mut registry = Registry::default();
    registry.register(Degrees);
    registry
}

pub fn main() -> ExitCode {
    graphlode::cli::main(build_registry())
}
