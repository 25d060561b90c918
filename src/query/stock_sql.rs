//! Translates a pattern to a SELECT over the public views, which any SQLite client can execute.

use itertools::Itertools;

use crate::levelwise::{compare_attribute, compare_label, compare_number};
use crate::pattern::general::{EdgeCondition, GraphPattern};
use crate::pattern::tree::{AttributeTest, Term, ValueSet};
use crate::sql::{self, Expr, Operators, Select};

/// Returns a SELECT with one row for each answer of `pattern` in the graph `graph_name`.
pub(crate) fn generate_pattern_sql(pattern: &GraphPattern, graph_name: &str) -> String {
    let views = GraphViews { graph_name };
    let relations = pattern.links.iter().map(|link| views.select_pairs(&link.condition)).collect_vec();
    let texts = relations.iter().map(|select| select.clone().into_sql()).collect_vec();
    let get_first_index = |index: usize| texts.iter().position(|text| *text == texts[index]).unwrap_or(index);
    let get_relation_name = |index: usize| format!("edge{}", get_first_index(index) + 1);

    // The column that binds each node first, and the tables with their join conditions.
    let (mut values, mut tables) = (vec![None::<Expr>; pattern.nodes.len()], Vec::new());
    for (index, link) in pattern.links.iter().enumerate().filter(|(_, link)| !link.is_absent) {
        let (alias, mut conditions) = (format!("e{}", index + 1), Vec::new());
        for (node, name) in link.endpoints.into_iter().zip(["source", "target"]) {
            conditions.extend(values[node].clone().map(|value| sql::column(&alias, name).equals(value)));
            values[node].get_or_insert(sql::column(&alias, name));
        }
        tables.push((sql::aliased_table(&get_relation_name(index), &alias), conditions));
    }
    for node in (0..values.len()).filter(|&node| !pattern.is_universal(node)) {
        values[node].get_or_insert_with(|| {
            let alias = format!("n{}", node + 1);
            tables.push((sql::subquery(views.select("lode_nodes", ["node"]), &alias), Vec::new()));
            sql::column(&alias, "node")
        });
    }
    let mut tables = tables.into_iter();
    let (first_table, first_conditions) = tables.next().expect("a pattern has a variable");
    let mut select = tables
        .fold(Select::from_table(first_table).filter(first_conditions), |select, (table, on)| select.join(table, on));

    let get_value = |node: usize| values[node].clone().expect("the node is part of a match");
    for (node, value) in values.iter().enumerate() {
        select = select.filter(value.iter().flat_map(|value| views.list_node_conditions(pattern, node, value)));
    }
    for (index, link) in pattern.links.iter().enumerate().filter(|(_, link)| link.is_absent) {
        let (mut pairs, mut tuple) = (Select::from_table(sql::table(&get_relation_name(index))), Vec::new());
        for (node, column) in link.endpoints.into_iter().zip(["source", "target"].map(sql::identifier)) {
            if pattern.is_universal(node) {
                pairs = pairs.filter(views.list_node_conditions(pattern, node, &column));
            } else {
                pairs = pairs.columns([column]);
                tuple.push(get_value(node));
            }
        }
        select = select.filter([sql::tuple(tuple).in_subquery(pairs).negate()]);
    }
    select = select.filter(pattern.iter_inequalities().map(|[a, b]| get_value(a).equals(get_value(b)).negate()));
    select = select
        .distinct()
        .columns_as(pattern.iter_variables().map(|(node, name)| (get_value(node), format!("\"{name}\""))));
    for (index, relation) in relations.into_iter().enumerate().filter(|(index, _)| get_first_index(*index) == *index) {
        select = select.with_materialized_cte(&get_relation_name(index), relation);
    }
    format!("{:#}", sql::Query::from(select))
}

struct GraphViews<'a> {
    graph_name: &'a str,
}

impl GraphViews<'_> {
    fn select(&self, view: &str, columns: impl IntoIterator<Item = &'static str>) -> Select {
        Select::from_table(sql::table(view))
            .columns(columns.into_iter().map(sql::identifier))
            .filter([sql::identifier("graph").equals(sql::string_literal(self.graph_name))])
    }

    /// Selects the distinct pairs that `condition` matches, as `source` and `target`.
    fn select_pairs(&self, condition: &EdgeCondition) -> Select {
        let is_directed = |directed: bool| sql::identifier("directed").equals(sql::integer_literal(u8::from(directed)));
        let identity = || ["source", "target", "coalesce(label, '')", "coalesce(time, '')"].map(sql::parse_expression);
        let compare_property = |(AttributeTest { field, values }, _): &(AttributeTest, usize)| {
            let comparisons = match values {
                ValueSet::Text(text) => vec![sql::parse_expression("value || ''").equals(sql::string_literal(text))],
                _ => [sql::parse_expression("typeof(value) <> 'text'")]
                    .into_iter()
                    .chain(compare_number(values))
                    .collect(),
            };
            let is_property = sql::identifier("property").equals(sql::string_literal(field));
            let edges =
                self.select("lode_edge_properties", []).columns(identity()).filter([is_property]).filter(comparisons);
            sql::tuple(identity().into()).in_subquery(edges)
        };
        let select = |columns| {
            self.select("lode_edges", columns)
                .filter(condition.label.iter().map(|label| compare_label(sql::identifier("label"), label)))
                .filter(condition.directed.map(is_directed))
                .filter(condition.tests.iter().map(compare_property))
        };
        select(["source", "target"])
            .union(select(["target", "source"]).filter((!condition.is_reversible).then(|| is_directed(false))))
    }

    fn list_node_conditions(&self, pattern: &GraphPattern, node: usize, value: &Expr) -> Vec<Expr> {
        let node = &pattern.nodes[node];
        let labels = node.labels.iter().map(|label| {
            let view = if label.text.is_empty() { "lode_nodes" } else { "lode_node_labels" };
            self.select(view, ["node"]).filter([compare_label(sql::identifier("label"), label)])
        });
        let tests =
            node.tests.iter().map(|(test, _)| self.select("lode_attributes", ["node"]).filter(compare_attribute(test)));
        let conditions = labels.chain(tests).map(|nodes| sql::suppress_index(value.clone()).in_subquery(nodes));
        match &node.term {
            Term::Constant(name) => conditions.chain([value.clone().equals(sql::string_literal(&name.text))]).collect(),
            _ => conditions.collect(),
        }
    }
}
