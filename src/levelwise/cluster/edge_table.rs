//! The preparation of a run over an edge table on the cluster.

use std::collections::BTreeSet;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::options::ClusterOptions;
use super::staging::{ConstantMap, StagedGraph};
use super::user_table::TableError;
use crate::graph::{Edge, Graph, GraphBuilder, TimeInterval};
use crate::import::Options;
use crate::levelwise::{Counting, GraphSelection, GraphTables, LevelwiseOptions, Table, TrinoEngine};
use crate::search::RunContext;
use crate::sql::trino::{TrinoConfig, Workspace};
use crate::{Error, Result};

/// A snapshot of `edge_table`, ready for plans. Dropping `engine` drops its scratch tables.
pub(crate) struct EdgeTable<'a> {
    pub engine: TrinoEngine<'a>,
    pub staged: StagedGraph,
    /// The name of the cluster table with all edges by ids, including those that `only_labels` excludes.
    pub numbered_edges: String,
    /// As `numbered_edges`, with the labels even if the run ignores them.
    pub labelled_edges: String,
    pub tables: GraphTables,
    /// Resolved against the graph.
    pub levelwise: LevelwiseOptions,
}

impl<'a> EdgeTable<'a> {
    /// `graph_name` and `import_options` are those of the command.
    pub(crate) fn open(
        config: &'a TrinoConfig,
        cluster: &ClusterOptions,
        (graph_name, import_options): (Option<&str>, &Options),
        levelwise: &LevelwiseOptions,
        context: &RunContext,
    ) -> Result<Self> {
        let missing_table = TableError::MissingOption { option: "engine", required: "edge_table" };
        let edge_table = cluster.edge_table.as_deref().ok_or_else(|| Error::invalid_argument(missing_table))?;
        if let Some(name) = import_options.find_set_option(&["columns", "undirected", "directed", "same_nodes"]) {
            return Err(Error::invalid_argument(TableError::UnsupportedImportOption(name)));
        }
        let (mut workspace, node_table) = (Workspace::open(config, context)?, cluster.node_table.as_deref());
        let source = (graph_name, import_options);
        let staged = StagedGraph::new(edge_table, node_table, source, config, &mut workspace, context)?;
        let names = build_excerpt(&staged.labels, &ConstantMap::new());
        let levelwise = LevelwiseOptions { counting: Counting::Sql, ..levelwise.resolve(&names, &staged.statistics)? };
        let selection = GraphSelection::new(&levelwise, &names, &staged.statistics)?;
        let [labelled_edges, numbered_edges] =
            staged.number_edges(selection.labels.uses_edge_labels(), &mut workspace, context)?;
        let tables = staged.create_graph_tables(&numbered_edges, &selection, &workspace, context)?;
        Ok(Self { engine: TrinoEngine::new(workspace), staged, numbered_edges, labelled_edges, tables, levelwise })
    }

    /// The tables `all_edge (source, label, target)` and `all_node (v, label)`, which no option restricts.
    pub(crate) fn define_whole_graph(&self) -> [Arc<Table>; 2] {
        [
            Table::from_remote("all_edge", format!("SELECT * FROM {}", self.labelled_edges)),
            Table::from_remote("all_node", format!("SELECT id AS v, label FROM {}", self.staged.node_table)),
        ]
    }

    /// Fetches each distinct triple of a source's label, an edge's label and a target's label, sorted. Without node
    /// labels it returns none.
    pub(crate) fn fetch_edge_signatures(&self, context: &RunContext) -> Result<Vec<[u32; 3]>> {
        if self.staged.metadata.node_label_count == 0 {
            return Ok(Vec::new());
        }
        let (edge, node, workspace) = (&self.labelled_edges, &self.staged.node_table, &self.engine.workspace);
        let sql = format!(include_str!("../../../sql/cluster/edge_signatures.sql"), edge = edge, node = node);
        let mut signatures = workspace.query_rows::<[u32; 3]>(&sql, context)?;
        signatures.sort_unstable();
        if signatures.as_flattened().iter().any(|&label| label as usize >= self.staged.labels.len()) {
            return Err(workspace.build_protocol_error("an edge has an unknown label"));
        }
        Ok(signatures)
    }

    /// Fetches the edges at the nodes with one of `labels`, or all for `None`, and all nodes with the labels of their
    /// endpoints. Returns them with each node's id on the cluster. `signatures` are those of the whole graph.
    pub(crate) fn fetch_subgraph(
        &self,
        labels: Option<&BTreeSet<u32>>,
        signatures: &[[u32; 3]],
        context: &RunContext,
    ) -> Result<(Graph, Vec<u32>)> {
        context.start_stage("fetching the edges", None);
        let (staged, workspace, directed) =
            (&self.staged, &self.engine.workspace, !self.staged.statistics.is_undirected);
        let mut node_sql = format!("SELECT id, name, label FROM {}", staged.node_table);
        let mut edge_sql =
            format!("SELECT source, label, target FROM {} WHERE ({directed} OR source <= target)", self.labelled_edges);
        if let Some(labels) = labels {
            let endpoints = signatures.iter().map(|&[source, _, target]| [source, target]);
            let adjacent = endpoints.filter(|ends| ends.iter().any(|end| labels.contains(end))).flatten();
            let select_ids =
                format!("SELECT id FROM {} WHERE label IN ({})", staged.node_table, labels.iter().format(", "));
            node_sql += &format!(" WHERE label IN ({})", adjacent.chain(labels.iter().copied()).unique().format(", "));
            edge_sql += &format!(" AND (source IN ({select_ids}) OR target IN ({select_ids}))");
        }
        let (mut builder, mut nodes) = (GraphBuilder::default(), FxHashMap::default());
        let label_ids = staged.labels.iter().map(|name| builder.add_label(name)).collect_vec();
        let build_error = || workspace.build_protocol_error("a row has an unknown node or label");
        let get_label = |id: usize| label_ids.get(id).copied().ok_or_else(build_error);
        workspace.for_each_row(&node_sql, context, |(id, name, label): (u32, String, usize)| {
            let node = builder.add_node(&name);
            builder.set_label(node, get_label(label)?);
            nodes.insert(id, (node, name));
            Ok(())
        })?;
        workspace.for_each_row(&edge_sql, context, |(source, label, target): (u32, usize, u32)| {
            let [source, target] = [source, target].map(|id| nodes.get(&id).map(|node| node.0).ok_or_else(build_error));
            let (label, interval) = (get_label(label)?, TimeInterval::ALWAYS);
            builder.add_edge(Edge { source: source?, target: target?, label, directed, interval });
            Ok(())
        })?;
        let graph = builder.finish();
        let mut cluster_ids = vec![0; graph.node_count()];
        for (id, (_, name)) in nodes {
            cluster_ids[graph.find_node(&name).ok_or_else(build_error)?.index()] = id;
        }
        Ok((graph, cluster_ids))
    }
}

/// Builds a graph without edges. Label ids are preserved, because the cluster also numbers `labels` in name order.
pub(crate) fn build_excerpt(labels: &[String], constants: &ConstantMap) -> Graph {
    let mut builder = GraphBuilder::default();
    let label_ids: Vec<_> = labels.iter().map(|name| builder.add_label(name)).collect();
    for (name, label) in constants.values() {
        let node = builder.add_node(name);
        builder.set_label(node, label_ids[*label as usize]);
    }
    builder.finish()
}
