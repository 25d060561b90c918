//! Translates a tree query to a SELECT over the public views, which any SQLite client can execute.

use super::join::Join;
use super::options::Labels;
use crate::Result;
use crate::pattern::tree::{AttributeTest, Link, Name, Query, Term, ValueSet};
use crate::sql::{self, Expr, Operators, Select};
use crate::store::{GraphInfo, Store};

pub(crate) struct AnswerSqlGenerator<'a> {
    graph_name: &'a str,
    labels: Labels,
    has_undirected_edges: bool,
    has_secondary_labels: bool,
    /// For a remote graph: the common table expressions that define `edge` and `node` on its engine.
    remote_definitions: Option<String>,
}

impl<'a> AnswerSqlGenerator<'a> {
    pub(crate) fn new(store: &Store, graph: &'a GraphInfo, labels: Labels) -> Result<Self> {
        let mut statement =
            store.connection().prepare_cached("SELECT undirected_edges > 0 FROM lode_graphs WHERE graph = ?")?;
        Ok(Self {
            graph_name: &graph.name,
            labels,
            has_undirected_edges: statement.query_one([&graph.name], |row| row.get(0))?,
            has_secondary_labels: (store.connection())
                .prepare_cached("SELECT 1 FROM lode_secondary_label WHERE graph_id = ?")?
                .exists([graph.id])?,
            remote_definitions: store.get_remote_definitions(graph)?,
        })
    }

    /// Selects the answers of `query` that are also answers of each of `other_queries`, which must have the same
    /// variables. The result has one column for each variable.
    pub(crate) fn generate_sql(&self, query: &Query, other_queries: &[&Query]) -> String {
        let (mut join, variables) = self.join_query(query);
        // Without the unary plus, SQLite iterates over the other query's answers for every row of the join.
        let wrap_value = if self.remote_definitions.is_some() { std::convert::identity } else { sql::suppress_index };
        let tuple = sql::tuple(variables.iter().map(|&(node, _)| wrap_value(join.get_node(node))).collect());
        for other_query in other_queries {
            let (other_join, other_variables) = self.join_query(other_query);
            join.filter([tuple.clone().in_subquery(other_join.select(&other_variables))]);
        }
        let mut select = join.select_distinct(&variables);
        if let Some(definitions) = &self.remote_definitions {
            return format!("-- For Trino, which holds the edges.\nWITH {definitions}{:#}", sql::Query::from(select));
        }
        select = select.with_materialized_cte("edge", self.select_edges());
        if self.labels.uses_node_labels() {
            let [mut nodes, labels] =
                ["lode_nodes", "lode_node_labels"].map(|view| self.select_from_view(view, ["node", "label"]));
            if self.has_secondary_labels {
                nodes = nodes.union(labels);
            }
            select = select.with_materialized_cte("node", nodes);
        }
        format!("{:#}", sql::Query::from(select))
    }

    /// Selects the distinct edges of the graph, with an undirected edge in both directions.
    fn select_edges(&self) -> Select {
        let label = self.labels.uses_edge_labels().then_some("label");
        let select =
            |endpoints: [&'static str; 2]| self.select_from_view("lode_edges", endpoints.into_iter().chain(label));
        if self.has_undirected_edges {
            let is_undirected = sql::identifier("directed").equals(sql::integer_literal(0));
            select(["source", "target"]).union(select(["target", "source"]).filter([is_undirected]))
        } else {
            select(["source", "target"]).distinct()
        }
    }

    fn select_from_view(&self, view: &str, columns: impl IntoIterator<Item = &'static str>) -> Select {
        Select::from_table(sql::table(view))
            .columns(columns.into_iter().map(sql::identifier))
            .filter([sql::identifier("graph").equals(sql::string_literal(self.graph_name))])
    }

    /// Returns the join of the whole query, and its variables sorted by name.
    fn join_query<'q>(&self, query: &'q Query) -> (Join, Vec<(usize, &'q str)>) {
        let structure = query.get_structure();
        let mut links = structure.get_links(0);
        let first_link = links.clone().find(|&link| has_variable(query, 0, link)).or_else(|| links.next());
        let mut join = Join::default();
        if let Some(link) = first_link {
            self.add_edge(&mut join, query, 0, link);
            self.add_subtree(&mut join, query, 0, link.to);
            self.add_subtree(&mut join, query, link.to, 0);
        } else {
            join.add_table(sql::subquery(self.select_from_view("lode_nodes", ["node"]), "n"), "n", &[(0, "node")]);
            self.add_subtree(&mut join, query, 0, 0);
        }
        let mut variables: Vec<_> = query.iter_variables().collect();
        variables.sort_by_key(|&(_, name)| name);
        (join, variables)
    }

    fn add_edge(&self, join: &mut Join, query: &Query, node: usize, link: Link) {
        let label = join.add_edge(&format!("e{}", link.edge), [node, link.to], link.arrow);
        let label_name = query.nodes()[link.edge].edge_label.as_ref().filter(|_| self.labels.uses_edge_labels());
        join.filter(label_name.map(|name| compare_label(label, name)));
    }

    /// Adds the conditions on `node`, which must be bound, and all of its branches except the one towards `parent`.
    fn add_subtree(&self, join: &mut Join, query: &Query, node: usize, parent: usize) {
        let (query_node, value) = (&query.nodes()[node], join.get_node(node));
        if let Term::Constant(name) = &query_node.term {
            join.filter([value.clone().equals(sql::string_literal(&name.text))]);
        } else if let Some(label_name) = query_node.label.as_ref().filter(|_| self.labels.uses_node_labels()) {
            let labelled_nodes = Select::from_table(sql::table("node"))
                .columns([sql::identifier("node")])
                .filter([compare_label(sql::identifier("label"), label_name)]);
            join.filter([value.clone().in_subquery(labelled_nodes)]);
        }
        for (_, test) in query.iter_attributes().filter(|&(owner, _)| owner == node) {
            let nodes = self.select_from_view("lode_attributes", ["node"]).filter(compare_attribute(test));
            join.filter([sql::suppress_index(value.clone()).in_subquery(nodes)]);
        }
        for link in query.get_structure().get_child_links(node, Some(parent)) {
            if has_variable(query, node, link) {
                self.add_edge(join, query, node, link);
                self.add_subtree(join, query, link.to, node);
            } else {
                // A branch without variables becomes a semi-join, because a join would multiply the rows.
                let mut branch = Join::default();
                self.add_edge(&mut branch, query, node, link);
                self.add_subtree(&mut branch, query, link.to, node);
                join.filter([value
                    .clone()
                    .in_subquery(branch.select(Join::NO_NODES).columns([branch.get_node(node)]))]);
            }
        }
    }
}

/// Whether the branch from `node` along `link` contains a variable.
fn has_variable(query: &Query, node: usize, link: Link) -> bool {
    query.tree().branch_contains(link.to, node, &|member| matches!(query.nodes()[member].term, Term::Variable(_)))
}

/// The conditions under which a row of `lode_attributes` satisfies `test`.
pub(crate) fn compare_attribute(AttributeTest { field, values }: &AttributeTest) -> Vec<Expr> {
    let mut conditions = vec![compare_label(sql::identifier("field"), &Name::new(field))];
    if let ValueSet::Text(text) = values {
        let attribute = if field.is_empty() { text.clone() } else { format!("{field}={text}") };
        conditions.push(sql::identifier("attribute").equals(sql::string_literal(&attribute)));
    } else {
        // The comparison with the cast holds only for a well-formed number. A value with a leading zero is text.
        conditions.push(sql::parse_expression("CAST(value AS NUMERIC) = value AND NOT glob('0[0-9]*', value)"));
        conditions.extend(compare_number(values));
    }
    conditions
}

/// The conditions under which the column `value` is among `numbers`, which is not text.
pub(crate) fn compare_number(numbers: &ValueSet) -> Vec<Expr> {
    let comparisons = match numbers {
        ValueSet::Number(number) => format!("= {number}"),
        range => range.format_cell(),
    };
    comparisons.split(" and ").map(|comparison| sql::parse_expression(&format!("value + 0 {comparison}"))).collect()
}

/// The views have NULL for the empty label.
pub(crate) fn compare_label(column: Expr, label: &Name) -> Expr {
    if label.text.is_empty() { column.is_null() } else { column.equals(sql::string_literal(&label.text)) }
}
