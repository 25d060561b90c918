//! The stock SQL that derives `satisfies (source, label, target)` from the stored graph: each focus node with each
//! item that holds for it. graphlode has those pairs as extents, so only other clients and a cluster execute them.
//!
//! They find the nodes at which each condition ends, and move them back along its path, one edge at a time.

use std::sync::Arc;

use itertools::Itertools;

use super::condition::Terminal;
use super::items::{Item, Items};
use crate::levelwise::{CostModel, GraphTables, Purpose, Statement, Table};
use crate::pattern::tree::{Arrow, Bound, ValueSet};
use crate::sql::{Dialect, string_literal};

const ITEM_COLUMNS: &str = "id INT, rank INT, path INT, depth INT, type INT, node INT, field TEXT, value TEXT, \
                            low REAL, has_low INT, high REAL, has_high INT";
const PATH_COLUMNS: &str = "id INT, parent INT, type INT, label INT, is_incoming INT";

pub(super) const SATISFIES_SQL: &str = "SELECT DISTINCT v AS source, 0 AS label, item AS target FROM reach0";

#[derive(Clone)]
pub(super) struct ConditionTables {
    pub satisfies: Arc<Table>,
    /// Set if the graph is on a cluster, which then derives `satisfies` itself: the table `item (id, condition)`.
    pub remote_texts: Option<Arc<Statement>>,
}

impl ConditionTables {
    pub(super) fn from_stored_graph(items: &Items, graph_id: i64, model: &CostModel) -> Self {
        let satisfies = GraphTables::define_edge_table(generate_satisfies(items, graph_id), Vec::new(), model);
        Self { satisfies, remote_texts: None }
    }

    /// The dialect of the database that holds the graph.
    pub(super) fn get_dialect(&self) -> Dialect {
        if self.remote_texts.is_some() { Dialect::Trino } else { Dialect::Sqlite }
    }

    /// Selects the rows of the frequency table `table`, with its conditions as text.
    pub(super) fn select_texts(&self, table: &Table, run_id: i64) -> String {
        let (size, name, join) = (table.columns.len(), table.name(), self.get_dialect().get_join_keywords());
        let joins = (1..=size).map(|number| format!("{join} item i{number} ON i{number}.id = {name}.c{number}"));
        format!("SELECT {}, n AS support FROM {name} {}", self.list_text_columns(run_id, size), joins.format(" "))
    }

    /// Generates one SELECT that recounts stored patterns with `size` conditions in the graph. It finds them by the
    /// range of their `ids`, or on a cluster by `conjunctions`, each of which lists its items.
    pub(super) fn generate_recount(
        &self,
        run_id: i64,
        size: usize,
        [first_id, last_id]: [i64; 2],
        conjunctions: impl Iterator<Item = String>,
    ) -> String {
        let (dialect, is_remote) = (self.get_dialect(), self.remote_texts.is_some());
        let joins = (1..=size).map(|number| {
            let is_item = match is_remote {
                true => format!("id = p.c{number}"),
                false => format!("rank = json_extract(p.detail, '$[{}]')", number - 1),
            };
            let has_node = if number > 1 { format!(" AND s{number}.source = s1.source") } else { String::new() };
            format!(
                "{0} item i{number} ON i{number}.{is_item} {0} satisfies s{number} ON s{number}.target = i{number}.id{has_node}",
                dialect.get_join_keywords()
            )
        });
        let (columns, joins) = (self.list_text_columns(run_id, size), joins.format(" "));
        let source = if is_remote {
            let patterns = select_rows(&(1..=size).map(|number| format!("c{number}")).join(", "), conjunctions);
            format!("({patterns}) p {joins} GROUP BY {}", (1..=size).format(", "))
        } else {
            format!(
                "lode_pattern p {joins} WHERE p.id BETWEEN {first_id} AND {last_id} AND p.run_id = {run_id} GROUP BY p.id"
            )
        };
        let statement =
            Statement::new(Purpose::Results, "", "", format!("SELECT {columns}, count(*) AS support FROM {source}"));
        Statement { inputs: Vec::from_iter(self.remote_texts.clone()), ..statement }
            .format_standalone(&self.satisfies.statement, dialect)
    }

    /// The text of `size` conditions, whose rows of `item` have the aliases `i1`, `i2`, ….
    fn list_text_columns(&self, run_id: i64, size: usize) -> String {
        let select_text = |number| match self.remote_texts {
            Some(_) => format!("i{number}.condition"),
            None => {
                format!("(SELECT condition FROM lode_tree_condition WHERE run_id = {run_id} AND id = i{number}.rank)")
            }
        };
        (1..=size).map(|number| format!("{} AS condition{number}", select_text(number))).join(", ")
    }
}

/// Selects each item with the nodes at position `depth` of its path. `has_deeper_table` is whether `reach{depth + 1}`
/// exists.
pub(super) fn select_reached_nodes(depth: usize, has_deeper_table: bool, dialect: Dialect) -> String {
    let (mut sql, join) =
        (format!("SELECT item, path, v FROM item_end WHERE depth = {depth}"), dialect.get_join_keywords());
    if has_deeper_table {
        sql += &format!(
            " UNION SELECT r.item, p.parent, a.near FROM reach{} r {join} path p ON p.id = r.path \
             {join} arc a ON a.far = r.v AND a.label = p.label AND a.is_incoming = p.is_incoming \
             {join} node_type t ON t.v = a.near AND t.type = p.type",
            depth + 1
        );
    }
    sql
}

/// Selects literal `rows` with these `columns`, in both dialects.
pub(super) fn select_rows(columns: &str, rows: impl Iterator<Item = String>) -> String {
    let mut rows = rows.peekable();
    // VALUES needs a row.
    let limit = if rows.peek().is_none() { " LIMIT 0" } else { "" };
    let rows = rows.pad_using(1, |_| columns.split(", ").map(|_| "0").join(", "));
    format!("WITH literal ({columns}) AS (VALUES ({})) SELECT * FROM literal{limit}", rows.format("), ("))
}

/// Returns the statement of `satisfies`, whose inputs include the table `item`.
fn generate_satisfies(items: &Items, graph_id: i64) -> Statement {
    let define = |name: &str, description: &str, sql: String, inputs: &[&Arc<Statement>]| Statement {
        inputs: inputs.iter().copied().cloned().collect(),
        ..Statement::new(Purpose::Graph, name, description, sql)
    };
    let (graph, in_graph) = (items.graph, format!("likely(graph_id = {graph_id})"));
    let node_type = match graph.labels.uses_node_labels() {
        true => "label".to_owned(),
        false if graph.count_focus_nodes() == graph.graph.node_count() => graph.focus_type.to_string(),
        false => format!("id IN (SELECT target FROM lode_edge WHERE {in_graph})"),
    };
    let mut sql = format!("SELECT id AS v, {node_type} AS type FROM lode_node WHERE {in_graph}");
    if graph.labels.uses_node_labels() {
        sql += &format!(" UNION ALL SELECT node, label FROM lode_secondary_label WHERE {in_graph}");
    }
    let types = Arc::new(define("node_type", "the type of each node", sql, &[]));
    let sql = select_values(ITEM_COLUMNS, (0..).zip(&items.items).map(|(id, item)| format_item(items, id, item)));
    let item = Arc::new(define("item", "the frequent conditions", sql, &[]));
    let sql = include_str!("item_attributes.sql").trim_end().replace("{in_graph}", &in_graph);
    let attributes = Arc::new(define("item_attribute", "the attributes that satisfy each condition", sql, &[&item]));
    let sql = include_str!("item_ends.sql").trim_end().replace("{in_graph}", &in_graph);
    let ends = Arc::new(define("item_end", "the nodes at which each condition ends", sql, &[&attributes, &types]));

    let sql = select_values(PATH_COLUMNS, list_paths(items).map(|row| row.iter().join(", ")));
    let paths = Arc::new(define("path", "the last edge of each path, and the type of the node before it", sql, &[]));
    let sql = include_str!("arcs.sql").trim_end().replace("{in_graph}", &in_graph);
    let arcs = Arc::new(define("arc", "the edges, from either endpoint", sql, &[]));
    let max_depth = items.items.iter().map(|item| item.condition.steps.len()).max().unwrap_or(0);
    let mut reached: Option<Arc<Statement>> = None;
    for depth in (0..=max_depth).rev() {
        let sql = select_reached_nodes(depth, reached.is_some(), Dialect::Sqlite);
        let inputs =
            [&ends].into_iter().chain(reached.iter().flat_map(|previous| [previous, &paths, &arcs])).collect_vec();
        let description = format!("the nodes at position {depth} of each condition's path");
        reached = Some(Arc::new(define(&format!("reach{depth}"), &description, sql, &inputs)));
    }
    define("satisfies", "each node with each of its conditions", SATISFIES_SQL.to_owned(), &Vec::from_iter(&reached))
}

/// Selects literal `rows`. `columns` lists names with types, which the joins need in order to use an index.
fn select_values(columns: &str, rows: impl Iterator<Item = String>) -> String {
    let columns = columns.split(", ").filter_map(|column| column.split_once(' ')).collect_vec();
    let casts = (1..).zip(&columns).map(|(number, (name, kind))| format!("CAST(column{number} AS {kind}) AS {name}"));
    // VALUES needs a row.
    let rows = rows.pad_using(1, |_| vec!["NULL"; columns.len()].join(", "));
    format!("SELECT {} FROM (VALUES ({})) WHERE column1 IS NOT NULL", casts.format(", "), rows.format("), ("))
}

fn format_item(items: &Items, id: u32, item: &Item) -> String {
    let relations = &items.paths[item.feature.path].relations;
    let end_type = items.graph.get_end_type(relations);
    // A bound stays text, so that SQLite converts it exactly as it converts the attribute values.
    let format_bound = |bound: &Option<Bound>| match bound {
        Some(bound) => format!("{}, {}", string_literal(&bound.number), u8::from(bound.is_inclusive)),
        None => "NULL, NULL".to_owned(),
    };
    let terminal = match &item.condition.terminal {
        Terminal::Constant(_) => {
            format!("{}, NULL, NULL, NULL, NULL, NULL, NULL", items.get_constant(item).0)
        }
        Terminal::Attribute(test) => {
            let values = match &test.values {
                ValueSet::Text(text) => format!("{}, NULL, NULL, NULL, NULL", string_literal(text)),
                ValueSet::Number(number) => format!("NULL, {0}, 1, {0}, 1", string_literal(number)),
                ValueSet::Range { lower, upper } => format!("NULL, {}, {}", format_bound(lower), format_bound(upper)),
            };
            format!("NULL, {}, {values}", string_literal(&test.field))
        }
    };
    format!("{id}, {}, {}, {}, {end_type}, {terminal}", item.rank, item.feature.path, relations.len())
}

/// The rows of `path`: one for each non-empty prefix of an item's path.
pub(super) fn list_paths(items: &Items) -> impl Iterator<Item = [u32; 5]> {
    let ids = items.items.iter().flat_map(|item| &items.paths[item.feature.path].prefixes).sorted().dedup();
    ids.filter_map(|&id| {
        let path = &items.paths[id];
        let (relation, parent) =
            (&items.graph.relations[*path.relations.last()?], path.prefixes[path.relations.len() - 1]);
        Some([
            id as u32,
            parent as u32,
            relation.near_type as u32,
            relation.label.0,
            (relation.arrow == Arrow::In).into(),
        ])
    })
}
