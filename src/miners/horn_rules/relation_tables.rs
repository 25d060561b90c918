//! The tables at which the plans of Horn rules start. In `relation_edge` and `known…`, a `label` is a relation id.

use std::sync::Arc;

use super::relations::RelationIndex;
use crate::levelwise::{Atom, Contents, Estimate, GraphTables, Purpose, Statement, Table, Variable};
use crate::pattern::tree::Arrow;
use crate::sql::FrequencyTable;

pub(super) struct RelationTables<'a> {
    pub graph: &'a GraphTables,
    /// Numbers the signatures as [`RelationIndex`] does.
    pub relation: Arc<Table>,
    pub edge: Arc<Table>,
    /// For each relation, its sources or else its targets: whichever PCA confidence assumes to be complete.
    known_endpoints: [Arc<Table>; 2],
}

impl<'a> RelationTables<'a> {
    /// `relations` is set if the edges are in memory.
    pub(super) fn new(graph: &'a GraphTables, relations: Option<&Arc<RelationIndex>>) -> Self {
        let estimate = |cost_per_edge: f64| {
            let rows = graph.model.edge_count();
            Estimate { rows, cost: cost_per_edge * rows, ..Estimate::default() }
        };
        let define = |name: &str, description: &str, sql: String, inputs: Vec<Arc<Table>>, columns: &[&str]| {
            let (statement, columns) = (Statement::new(Purpose::Graph, name, description, sql), columns.iter());
            Table::new(statement, inputs, columns.map(|&name| name.to_owned()).collect(), false, estimate(6.0))
        };
        let (typed_edges, mut inputs) = match graph.labels.uses_node_labels() {
            true => (
                "SELECT e.*, s.label AS source_label, t.label AS target_label \
                 FROM edge e JOIN node s ON s.v = e.source JOIN node t ON t.v = e.target",
                vec![graph.edge.clone(), graph.node.clone()],
            ),
            false => ("SELECT *, 0 AS source_label, 0 AS target_label FROM edge", vec![graph.edge.clone()]),
        };
        const SIGNATURE: &str = "label, source_label, target_label";
        let sql = format!(
            "SELECT CAST(row_number() OVER (ORDER BY {SIGNATURE}) - 1 AS bigint) AS id, {SIGNATURE} \
             FROM ({typed_edges}) e GROUP BY {SIGNATURE}"
        );
        let columns = ["id", "label", "source_label", "target_label"];
        let relation =
            define("relation", "each edge label with the labels of its endpoints", sql, inputs.clone(), &columns);

        let sql = format!(
            "SELECT e.source, r.id AS label, e.target FROM ({typed_edges}) e JOIN relation r USING ({SIGNATURE})"
        );
        inputs.push(relation.clone());
        let statement = Statement::new(Purpose::Graph, "relation_edge", "the edges, labelled by relation", sql);
        let edge = GraphTables::define_edge_table(statement, inputs, &graph.model);
        if let Some(relations) = relations.cloned() {
            *edge.lock_contents() = Contents::Deferred(Box::new(move || list_edges(&relations)));
        }

        let known_endpoints = [("source", "<="), ("target", ">")].map(|(endpoint, operator)| {
            let sql = format!(
                "SELECT DISTINCT {endpoint} AS v, label FROM relation_edge WHERE label IN (SELECT label FROM relation_edge \
                 GROUP BY label HAVING count(DISTINCT target) {operator} count(DISTINCT source))"
            );
            let description = format!("the {endpoint}s whose edges PCA confidence assumes to be complete");
            define(&format!("known_{endpoint}"), &description, sql, vec![edge.clone()], &["v", "label"])
        });
        Self { graph, relation, edge, known_endpoints }
    }

    /// The atom of the edge with index `edge` between two pattern nodes.
    pub(super) fn get_edge_atom(&self, edge: usize, nodes: [usize; 2], arrow: Arrow) -> Atom {
        GraphTables::bind_edge(&self.edge, Some(edge), nodes, arrow)
    }

    /// The atom of the known sources, for `side` 0, or the known targets.
    pub(super) fn get_known_atom(&self, side: usize, node: usize, edge: usize) -> Atom {
        Atom::new(&self.known_endpoints[side], [Variable::Node(node), Variable::EdgeLabel(edge)])
    }
}

fn list_edges(relations: &RelationIndex) -> FrequencyTable {
    let mut rows = FrequencyTable::new(3);
    for source in 0..relations.node_count() as u32 {
        for (relation, targets) in relations.get_adjacency(Arrow::Out).get_groups(source) {
            targets.iter().for_each(|&target| rows.push(&[source, relation, target], 1));
        }
    }
    rows
}
