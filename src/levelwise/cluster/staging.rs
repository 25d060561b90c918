//! Converts a user's table of names to the id tables that the statements read, entirely on the cluster.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;

use super::user_table::{TableError, UserTable};
use crate::import::{Options, suggests_distinct_types};
use crate::levelwise::{Contents, GraphSelection, GraphStatistics, GraphTables, NameTable, Purpose, Statement};
use crate::search::RunContext;
use crate::sql::trino::{TrinoConfig, Workspace};
use crate::sql::{self, Dialect, Select};
use crate::store::RemoteGraph;
use crate::{Error, Result};

/// The name and label id of each node, by its id on the cluster.
pub(crate) type ConstantMap = BTreeMap<u32, (String, u32)>;

/// A snapshot of the graph on the cluster, with numbered nodes and labels.
pub(crate) struct StagedGraph {
    name_table: String,
    label_table: String,
    /// Has the columns id, name and label.
    pub node_table: String,
    /// The label names by id.
    pub labels: Vec<String>,
    pub statistics: GraphStatistics,
    pub metadata: RemoteGraph,
    /// A note on how the table's columns were interpreted.
    pub note: String,
}

impl StagedGraph {
    pub(crate) fn new(
        edge_table: &str,
        node_table: Option<&str>,
        (graph_name, import_options): (Option<&str>, &Options),
        config: &TrinoConfig,
        workspace: &mut Workspace,
        context: &RunContext,
    ) -> Result<Self> {
        let edges = UserTable::describe(edge_table, config, workspace, context)?;
        let ([source, target], label) =
            edges.resolve_roles(import_options.columns.as_ref()).map_err(Error::invalid_argument)?;
        let select_edges =
            |from, to| edges.select_names([(Some(from), "source"), (Some(to), "target"), (label, "label")]);
        let reversed_edges = import_options.undirected.then(|| select_edges(target, source));
        let edge_rows = [select_edges(source, target)].into_iter().chain(reversed_edges).join("\n  UNION ALL ");
        let mut node_rows = String::new();
        if let Some(name) = node_table {
            let nodes = UserTable::describe(name, config, workspace, context)?;
            let column =
                |name| nodes.find_column(name, "").map(|column| (Some(column), name)).map_err(Error::invalid_argument);
            node_rows = format!("UNION ALL {}", nodes.select_names([column("node")?, column("label")?]));
        }

        // All later statements read this snapshot, so concurrent changes to the table cannot make the graph
        // inconsistent.
        context.start_stage(format!("reading {}", edges.name), None);
        let names =
            workspace.create_table_as("names", &format!("SELECT DISTINCT * FROM ({edge_rows}) AS e"), context)?;
        if !import_options.same_nodes && suggests_distinct_types([source, target]) {
            let sql =
                format!(include_str!("../../../sql/cluster/shared_endpoint.sql"), edges = select_edges(source, target));
            if let Some((Some(example),)) = workspace.query_rows(&sql, context)?.pop() {
                let (source_column, target_column) = (source.to_owned(), target.to_owned());
                return Err(Error::invalid_data(TableError::AmbiguousEndpoints {
                    example,
                    source_column,
                    target_column,
                }));
            }
        }
        context.start_stage("numbering the nodes", None);
        let generate_nodes_sql = |edges: &str| {
            format!(include_str!("../../../sql/cluster/named_nodes.sql"), edges = edges, node_rows = node_rows)
        };
        let named = workspace.create_table_as("named", &generate_nodes_sql(&names), context)?;
        let label_table = workspace.create_table_as("label", &generate_label_sql(&names, &named), context)?;
        let node = workspace.create_table_as("node", &generate_node_sql(&named, &label_table), context)?;
        workspace.drop_table(&named)?;

        let (labels, statistics) =
            fetch_label_statistics([&names, &node, &label_table], import_options.undirected, workspace, context)?;
        let count_used = |counts: &[u64]| counts[1..].iter().filter(|&&count| count > 0).count();
        let metadata = RemoteGraph {
            name: graph_name.filter(|name| !name.trim().is_empty()).unwrap_or(&edges.name).to_owned(),
            source: format!("{} on {config}", edges.name),
            node_count: statistics.count_nodes(),
            edge_count: statistics.count_edges(),
            is_undirected: import_options.undirected,
            node_label_count: count_used(&statistics.nodes_by_label),
            edge_label_count: count_used(&statistics.edges_by_label),
            definitions: format!(
                include_str!("../../../sql/cluster/graph_by_names.sql"),
                edge_rows = edge_rows,
                nodes = generate_nodes_sql("edge_row").trim_end()
            ),
        };
        let note = format!(
            "The edges stay in {}: from {source} {} {target}, {}.",
            edges.name,
            if import_options.undirected { "to and from" } else { "to" },
            label.map_or("without labels".to_owned(), |label| format!("labelled by {label}"))
        );
        Ok(Self { name_table: names, label_table, node_table: node, labels, statistics, metadata, note })
    }

    /// Returns the node with this `name`. The map is empty if `name` is `None` or unknown.
    pub(crate) fn find_node(
        &self,
        name: Option<&str>,
        workspace: &Workspace,
        context: &RunContext,
    ) -> Result<ConstantMap> {
        let Some(name) = name else { return Ok(ConstantMap::new()) };
        let sql = format!(
            "SELECT id, name, label FROM {} WHERE name = {}",
            self.node_table,
            sql::string_literal(name.trim())
        );
        Ok(workspace.query_rows(&sql, context)?.into_iter().map(|(id, name, label)| (id, (name, label))).collect())
    }

    /// Returns the nodes with these `ids`.
    pub(crate) fn fetch_nodes(
        &self,
        ids: &[u32],
        workspace: &mut Workspace,
        context: &RunContext,
    ) -> Result<ConstantMap> {
        if ids.is_empty() {
            return Ok(ConstantMap::new());
        }
        let id_table = workspace.upload_table("constant", &["id"], ids.iter().map(|&id| [id]), context)?;
        let sql = format!("SELECT id, name, label FROM {} WHERE id IN (SELECT id FROM {id_table})", self.node_table);
        let rows = workspace.query_rows(&sql, context)?.into_iter();
        let nodes: ConstantMap = rows.map(|(id, name, label)| (id, (name, label))).collect();
        if nodes.keys().eq(ids) { Ok(nodes) } else { Err(workspace.build_protocol_error("a constant has no name")) }
    }

    /// Returns the tables at which plans start. Their rows are those of the snapshot, of which `edge_table` has the edges.
    /// Their statements derive the same rows from the user's tables.
    pub(crate) fn create_graph_tables(
        &self,
        edge_table: &str,
        selection: &GraphSelection,
        workspace: &Workspace,
        context: &RunContext,
    ) -> Result<GraphTables> {
        let define = |name: &str, sql: String, inputs: &[&Arc<Statement>]| Statement {
            inputs: inputs.iter().copied().cloned().collect(),
            ..Statement::new(Purpose::Graph, name, "the graph", sql)
        };
        let select_named = |table| format!("WITH {} SELECT * FROM {table}", self.metadata.definitions);
        let names = Arc::new(define("named_edge", select_named("edge"), &[]));
        let named = Arc::new(define("named_node", select_named("node"), &[]));
        let labels = Arc::new(define("label_name", generate_label_sql(&names.name, &named.name), &[&names, &named]));
        let nodes = Arc::new(define("node_name", generate_node_sql(&named.name, &labels.name), &[&labels]));
        let edges = generate_edge_sql([&names.name, &nodes.name, &labels.name], selection.labels.uses_edge_labels());
        let edges = Arc::new(define("numbered_edge", edges, &[&nodes]));

        let read = |table: &str| Select::from_table(sql::table(table));
        let select_edges = |table| selection.select_edges(read(table), ["source", "target"]).into_sql();
        let select_nodes = |table| selection.select_nodes(read(table), "id").into_sql();
        let statements = [
            define("edge", select_edges(&edges.name), &[&edges]),
            define("node", select_nodes(&nodes.name), &[&nodes]),
        ];
        let sql = format!(include_str!("../../../sql/cluster/degree_counts.sql"), edge = edge_table);
        let degrees = workspace.query_rows::<[u64; 3]>(&sql, context)?.into_iter();
        let degrees = degrees.map(|[out_degree, in_degree, node_count]| ([out_degree, in_degree], node_count));
        let (names, statistics) = ([nodes.clone(), labels].map(NameTable::Remote), &self.statistics);
        let tables = GraphTables::new(statements, names, selection.labels, degrees, statistics, Dialect::Trino);
        *tables.edge.lock_contents() = Contents::Remote(select_edges(edge_table));
        *tables.node.lock_contents() = Contents::Remote(select_nodes(&self.node_table));
        Ok(tables)
    }

    /// Creates the edge table by ids, and returns its name twice: with labels, and with labels only if `is_labelled`.
    pub(crate) fn number_edges(
        &self,
        is_labelled: bool,
        workspace: &mut Workspace,
        context: &RunContext,
    ) -> Result<[String; 2]> {
        context.start_stage("numbering the edges", None);
        let sql = generate_edge_sql([&self.name_table, &self.node_table, &self.label_table], true);
        let labelled = workspace.create_table_as("edge", &sql, context)?;
        workspace.drop_table(&self.name_table)?;
        if is_labelled || !self.statistics.has_edge_labels() {
            return Ok([labelled.clone(), labelled]);
        }
        let sql = format!("SELECT DISTINCT source, 0 AS label, target FROM {labelled}");
        Ok([labelled, workspace.create_table_as("edge", &sql, context)?])
    }
}

fn generate_label_sql(names: &str, named: &str) -> String {
    format!(include_str!("../../../sql/cluster/number_labels.sql"), names = names, named = named)
}

fn generate_node_sql(named: &str, label: &str) -> String {
    format!(include_str!("../../../sql/cluster/number_nodes.sql"), named = named, label = label)
}

fn generate_edge_sql([names, node, label]: [&str; 3], is_labelled: bool) -> String {
    let label_name = if is_labelled { "coalesce(e.label, '')" } else { "''" };
    format!(
        include_str!("../../../sql/cluster/number_edges.sql"),
        names = names,
        node = node,
        label = label,
        label_name = label_name
    )
}

/// Fetches the label names with their node and edge counts.
fn fetch_label_statistics(
    [names, node, label]: [&str; 3],
    is_undirected: bool,
    workspace: &Workspace,
    context: &RunContext,
) -> Result<(Vec<String>, GraphStatistics)> {
    let edge_filter = if is_undirected { "source <= target" } else { "source IS NOT NULL AND target IS NOT NULL" };
    let sql = format!(
        include_str!("../../../sql/cluster/label_statistics.sql"),
        names = names,
        node = node,
        label = label,
        edge_filter = edge_filter
    );
    let (mut labels, mut statistics) = (Vec::<String>::new(), GraphStatistics { is_undirected, ..Default::default() });
    type Row = (String, u64, u64, u64, Option<String>);
    workspace.for_each_row(&sql, context, |(name, edges, nodes, last_id, conflicting_node): Row| {
        if let Some(node) = conflicting_node {
            return Err(Error::invalid_data(TableError::ConflictingLabels(node)));
        }
        u32::try_from(last_id).map_err(|_| Error::invalid_data(TableError::TooManyNodes))?;
        labels.push(name);
        statistics.edges_by_label.push(edges);
        statistics.nodes_by_label.push(nodes);
        Ok(())
    })?;
    if !(labels.first().is_some_and(String::is_empty) && labels.is_sorted_by(|a, b| a < b)) {
        return Err(workspace.build_protocol_error("the labels are not in the order of their names"));
    }
    Ok((labels, statistics))
}
