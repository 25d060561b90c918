//! The tables `edge (source, label, target)` and `node (v, label)`, at which every plan starts.
//!
//! Their statements read the stored graph, so that a client can run any plan. The engines get the same rows from
//! memory instead.

use std::sync::Arc;

use itertools::Itertools;

use super::atom::{Atom, Variable};
use super::cost::CostModel;
use super::statement::{Purpose, Statement};
use super::table::{Contents, Estimate, Table};
use crate::Result;
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, GraphStatistics, LabelFilter, Labels, LevelwiseOptions};
use crate::pattern::tree::Arrow;
use crate::sql::{self, Dialect, Expr, FrequencyTable, Operators, Select};

/// The part of a graph that a search reads.
#[derive(Clone)]
pub(crate) struct GraphSelection {
    pub labels: Labels,
    pub filter: LabelFilter,
}

impl GraphSelection {
    /// `options` must be resolved. Only the names of `graph` are read.
    pub(crate) fn new(options: &LevelwiseOptions, graph: &Graph, statistics: &GraphStatistics) -> Result<Self> {
        Ok(Self { labels: options.get_labels(), filter: options.resolve_label_filter(graph, statistics)? })
    }

    /// The permitted edge label ids. Empty if all are.
    fn get_edge_labels(&self) -> &[u32] {
        if self.labels.uses_edge_labels() { &self.filter.edge_labels } else { &[] }
    }

    /// Selects the distinct rows of `edges` that the search reads. `edges` must have no output columns yet.
    pub(crate) fn select_edges(&self, edges: Select, [source, target]: [&str; 2]) -> Select {
        let label = if self.labels.uses_edge_labels() { sql::identifier("label") } else { sql::integer_literal(0) };
        let columns = [(sql::identifier(source), "source"), (label, "label"), (sql::identifier(target), "target")];
        edges.columns_as(columns).filter(build_label_condition(self.get_edge_labels()))
    }

    /// As [`Self::select_edges`], for a table with the columns `id_column` and `label`.
    pub(crate) fn select_nodes(&self, nodes: Select, id_column: &str) -> Select {
        let nodes = nodes.columns_as([(sql::identifier(id_column), "v"), (sql::identifier("label"), "label")]);
        nodes.filter(build_label_condition(&self.filter.node_labels))
    }
}

fn build_label_condition(labels: &[u32]) -> Option<Expr> {
    (!labels.is_empty()).then(|| sql::identifier("label").in_list(labels.iter().map(|&id| sql::integer_literal(id))))
}

/// A table with the columns `id` and `name`.
pub(crate) enum NameTable {
    /// A table of the store, and the id of the graph.
    Stored(&'static str, i64),
    #[cfg(feature = "trino")]
    Remote(Arc<Statement>),
}

impl NameTable {
    /// Builds the expression for the name of `id`, and adds the statement that it needs, if any, to `inputs`.
    #[cfg_attr(not(feature = "trino"), allow(unused_variables, clippy::ptr_arg))]
    pub(crate) fn look_up_name(&self, id: Expr, inputs: &mut Vec<Arc<Statement>>) -> Expr {
        let names = match self {
            Self::Stored(table, graph_id) => select_stored_rows(table, *graph_id),
            #[cfg(feature = "trino")]
            Self::Remote(statement) => Select::from_table(sql::table(&inputs.push_mut(statement.clone()).name)),
        };
        sql::scalar_subquery(names.columns([sql::identifier("name")]).filter([sql::identifier("id").equals(id)]))
    }
}

fn select_stored_rows(table: &str, graph_id: i64) -> Select {
    Select::from_table(sql::table(table)).filter([sql::identifier("graph_id").equals(sql::integer_literal(graph_id))])
}

pub(crate) struct GraphTables {
    /// An undirected edge has a row for each direction. Without edge labels, every `label` is 0.
    pub edge: Arc<Table>,
    pub node: Arc<Table>,
    /// If a node can have several labels: the table `constant_label (v, label)`, with the one that it has as a constant.
    pub constant_labels: Option<Arc<Statement>>,
    pub node_names: NameTable,
    pub label_names: NameTable,
    pub labels: Labels,
    pub model: CostModel,
    /// The dialect of the database that holds the graph.
    pub dialect: Dialect,
}

impl GraphTables {
    /// The tables of the stored graph `graph_id`, whose edges are in `index`.
    pub(crate) fn from_index(graph_id: i64, index: &Arc<AdjacencyIndex>, selection: GraphSelection) -> Self {
        let (labels, statistics) = (selection.labels, &index.statistics);
        // Without the hint, SQLite expects a graph to have ten edges, and builds no index for joining them.
        let is_in_graph = sql::identifier("graph_id").equals(sql::integer_literal(graph_id));
        let select_rows =
            |table| Select::from_table(sql::table(table)).filter([sql::call_function("likely", [is_in_graph.clone()])]);
        let mut edges = selection.select_edges(select_rows("lode_edge"), ["source", "target"]);
        edges = if index.graph.edges().iter().all(|edge| edge.directed) {
            edges.distinct()
        } else {
            let is_undirected = sql::identifier("directed").equals(sql::integer_literal(0));
            edges.union(selection.select_edges(select_rows("lode_edge").filter([is_undirected]), ["target", "source"]))
        };
        let mut nodes = selection.select_nodes(select_rows("lode_node"), "id");
        let has_secondary_labels = labels.uses_node_labels() && statistics.secondary_label_count > 0;
        if has_secondary_labels {
            nodes = nodes.union_all(selection.select_nodes(select_rows("lode_secondary_label"), "node"));
        }
        let statements = [("edge", edges), ("node", nodes)]
            .map(|(name, select)| Statement::new(Purpose::Graph, name, format!("the {name}s"), select.into_sql()));

        let degrees = count_degrees(index, labels).into_iter().map(|degrees| (degrees, 1));
        let names = ["lode_node", "lode_label"].map(|table| NameTable::Stored(table, graph_id));
        let mut tables = Self::new(statements, names, labels, degrees, statistics, Dialect::Sqlite);
        if has_secondary_labels {
            let sql = format!(
                "SELECT v, coalesce(max(CASE WHEN node.label = n.label THEN n.label END), min(node.label)) AS label \
                 FROM node JOIN lode_node n ON n.graph_id = {graph_id} AND n.id = node.v GROUP BY v"
            );
            let statement = Statement::new(Purpose::Graph, "constant_label", "the first label of each node", sql);
            tables.constant_labels =
                Some(Arc::new(Statement { inputs: vec![tables.node.statement.clone()], ..statement }));
        }
        let (edge_index, node_index, edge_selection) = (index.clone(), index.clone(), selection.clone());
        *tables.edge.lock_contents() = Contents::Deferred(Box::new(move || list_edges(&edge_index, &edge_selection)));
        *tables.node.lock_contents() = Contents::Deferred(Box::new(move || list_nodes(&node_index, &selection)));
        tables
    }

    /// `degrees` has pairs of an out-degree and an in-degree, each with a node count.
    pub(crate) fn new(
        [edge, node]: [Statement; 2],
        [node_names, label_names]: [NameTable; 2],
        labels: Labels,
        degrees: impl Iterator<Item = ([u64; 2], u64)>,
        statistics: &GraphStatistics,
        dialect: Dialect,
    ) -> Self {
        let count_labels = |counts: &[u64]| counts.iter().filter(|&&count| count > 0).count();
        let model =
            CostModel::new(degrees, count_labels(&statistics.edges_by_label), count_labels(&statistics.nodes_by_label));
        let edge = Self::define_edge_table(edge, Vec::new(), &model);
        let estimate = Estimate { rows: model.node_count(), cost: model.node_count() / 2.0, ..Estimate::default() };
        let node = Table::new(node, Vec::new(), vec!["v".to_owned(), "label".to_owned()], false, estimate);
        Self { edge, node, constant_labels: None, node_names, label_names, labels, model, dialect }
    }

    /// Defines a table with the columns of `edge`, and with the degrees of `model`.
    pub(crate) fn define_edge_table(statement: Statement, inputs: Vec<Arc<Table>>, model: &CostModel) -> Arc<Table> {
        let (rows, columns) = (model.edge_count(), ["source", "label", "target"].map(str::to_owned).into());
        let estimate = Estimate { rows, cost: rows / 2.0, skews: [[1, 0], [0, 0], [0, 1]].into() };
        Table::new(statement, inputs, columns, false, estimate)
    }

    /// The atom of pattern edge `edge` between two pattern nodes. `arrow` is its direction relative to the first.
    pub(crate) fn get_edge_atom(&self, edge: usize, nodes: [usize; 2], arrow: Arrow) -> Atom {
        Self::bind_edge(&self.edge, self.labels.uses_edge_labels().then_some(edge), nodes, arrow)
    }

    /// As [`Self::get_edge_atom`], for any table with the columns of `edge`. `None` ignores the label column.
    pub(crate) fn bind_edge(table: &Arc<Table>, edge: Option<usize>, [near, far]: [usize; 2], arrow: Arrow) -> Atom {
        let [near_column, far_column] = if arrow == Arrow::In { [2, 0] } else { [0, 2] };
        let label = edge.map(|edge| (Variable::EdgeLabel(edge), 1));
        let columns = [Some((Variable::Node(near), near_column)), label, Some((Variable::Node(far), far_column))];
        Atom { is_shared: true, ..Atom::from_columns(table, columns.into_iter().flatten()) }
    }

    /// The atom of the label of a pattern node, if the search uses node labels.
    pub(crate) fn get_label_atom(&self, node: usize) -> Option<Atom> {
        let variables = [Variable::Node(node), Variable::NodeLabel(node)];
        self.labels.uses_node_labels().then(|| Atom { is_shared: true, ..Atom::new(&self.node, variables) })
    }
}

/// The out-degree and the in-degree of each node.
fn count_degrees(index: &AdjacencyIndex, labels: Labels) -> Vec<[u64; 2]> {
    let adjacency = index.get_adjacency(Arrow::Out, labels.uses_edge_labels());
    let mut degrees: Vec<_> = (0..index.node_count()).map(|node| [adjacency.rows.row(node).len() as u64, 0]).collect();
    adjacency.rows.entries().iter().for_each(|&slot| degrees[adjacency.slots[slot as usize].node as usize][1] += 1);
    degrees
}

fn is_permitted(labels: &[u32], label: u32) -> bool {
    labels.is_empty() || labels.iter().contains(&label)
}

fn list_edges(index: &AdjacencyIndex, selection: &GraphSelection) -> FrequencyTable {
    let adjacency = index.get_adjacency(Arrow::Out, selection.labels.uses_edge_labels());
    let mut rows = FrequencyTable::new(3);
    for source in 0..index.node_count() {
        let slots = adjacency.rows.row(source).iter().map(|&slot| adjacency.slots[slot as usize]);
        (slots.filter(|slot| is_permitted(selection.get_edge_labels(), slot.label)))
            .for_each(|slot| rows.push(&[source as u32, slot.label, slot.node], 1));
    }
    rows
}

fn list_nodes(index: &AdjacencyIndex, selection: &GraphSelection) -> FrequencyTable {
    let mut rows = FrequencyTable::new(2);
    (index.iter_node_label_pairs())
        .filter(|&[_, label]| is_permitted(&selection.filter.node_labels, label))
        .for_each(|row| rows.push(&row, 1));
    rows
}
