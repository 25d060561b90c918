//! Applies a selection to a graph.

use itertools::Itertools;
use rusqlite::types::Value as SqlValue;
use serde_json::{Map, Value};

use super::condition::{Condition, is_satisfied, open_connection};
use super::edge_labels::EdgeCuts;
use super::options::{SelectionError, SelectionOptions};
use crate::graph::properties::{WEIGHT_PROPERTY, parse_property_number, parse_record};
use crate::graph::{Edge, Graph, GraphBuilder, LabelId, NodeId, TimeUnit};
use crate::search::TaskContext;
use crate::{Error, Result};

const EDGE_FIELDS: [&str; 6] = ["source", "target", "label", "directed", "time", "end_time"];

/// `item` is any plain item of the node.
const NODE_FIELDS: [&str; 3] = ["node", "label", "item"];

/// Returns the part of `graph` that `options` select. `graph` must have been loaded with its properties.
pub fn select_subgraph(graph: &Graph, options: &SelectionOptions, task: &TaskContext) -> Result<Graph> {
    if graph.history().is_some() {
        return Err(Error::invalid_argument(SelectionError::DynamicGraph));
    }
    let mut selection = Selection { nodes: vec![true; graph.node_count()], edges: vec![true; graph.edges().len()] };
    if let Some(condition) = &options.condition {
        selection.apply_condition(graph, condition, task)?;
    }
    let cuts = options.cut_edges.as_ref().map(|cuts| resolve_cuts(graph, cuts, &selection)).transpose();
    selection.build_graph(graph, cuts.map_err(Error::invalid_argument)?.as_ref(), task)
}

/// Whether each node and each edge is selected.
struct Selection {
    nodes: Vec<bool>,
    edges: Vec<bool>,
}

impl Selection {
    fn apply_condition(&mut self, graph: &Graph, text: &str, task: &TaskContext) -> Result<()> {
        let condition =
            Condition::parse(text, graph.time_unit() == TimeUnit::UnixSeconds).map_err(Error::invalid_argument)?;
        let property_names = graph.edge_properties().list_columns().into_iter().map(|property| property.name);
        let all_edge_fields = EDGE_FIELDS.map(str::to_owned).into_iter().chain(property_names).collect_vec();
        let attribute_fields = graph.attributes().map(|attribute| attribute.field).filter(|field| !field.is_empty());
        let all_node_fields = NODE_FIELDS.into_iter().chain(attribute_fields.dedup()).map(str::to_owned).collect_vec();
        let [edge_fields, node_fields] =
            [&all_edge_fields, &all_node_fields].map(|fields| condition.filter_fields(fields));
        let to_error = |error: rusqlite::Error| {
            let cause = match error {
                rusqlite::Error::SqlInputError { msg, .. } => msg,
                other => other.to_string(),
            };
            let [edge_fields, node_fields] =
                [&all_edge_fields, &all_node_fields].map(|fields| fields.iter().take(50).join(", "));
            Error::invalid_argument(SelectionError::InvalidCondition { cause, edge_fields, node_fields })
        };
        let attributes = graph.attributes().collect_vec();
        let list_node_values = |node: NodeId, field: &str| -> Vec<SqlValue> {
            let start = graph.node_attributes().partition_point(|pair| pair.0 < node);
            let own = graph.node_attributes()[start..]
                .iter()
                .take_while(|pair| pair.0 == node)
                .map(|pair| attributes[pair.1 as usize]);
            match field {
                "node" => vec![graph.node_name(node).to_owned().into()],
                "label" => {
                    graph.iter_node_labels(node).map(|label| graph.label_name(label).to_owned().into()).collect()
                }
                "item" => own
                    .filter(|it| it.field.is_empty() || it.field == field)
                    .map(|it| it.value.to_owned().into())
                    .collect(),
                _ => {
                    let parse = |text: &str| parse_property_number(text).map_or_else(|| text.into(), Value::Number);
                    own.filter(|it| it.field == field).map(|it| to_sql_value(&parse(it.value))).collect()
                }
            }
        };
        let connection = open_connection()?;
        let node_statement = condition.prepare(&connection, &[("node", &node_fields)]);
        let edge_statement = condition
            .prepare(&connection, &[("edge", &edge_fields), ("source", &node_fields), ("target", &node_fields)]);
        // `label = 'a'` is valid for both, and means the edge's label if any edge has one.
        let has_edge_labels = graph.edges().iter().any(|edge| edge.label != LabelId::NONE);
        match (edge_statement, node_statement) {
            (edge_statement, Ok(mut statement))
                if edge_statement.is_err() || edge_fields == ["label"] && !has_edge_labels =>
            {
                for node in graph.nodes() {
                    task.check_cancelled()?;
                    let parameters = node_fields.iter().map(|field| list_node_values(node, field)).collect_vec();
                    self.nodes[node.index()] = is_satisfied(&mut statement, &parameters).map_err(to_error)?;
                }
                self.edges = graph
                    .edges()
                    .iter()
                    .map(|edge| self.nodes[edge.source.index()] && self.nodes[edge.target.index()])
                    .collect();
                self.nodes.contains(&true).then_some(())
            }
            (edge_statement, _) => {
                let mut statement = edge_statement.map_err(to_error)?;
                task.start_stage("selecting edges", Some(graph.edges().len() as u64));
                for (index, edge) in graph.edges().iter().enumerate() {
                    task.check_cancelled()?;
                    task.advance(1);
                    // An undirected edge is selected if the condition holds in either orientation.
                    let reversed = Edge { source: edge.target, target: edge.source, ..*edge };
                    let orientations = [*edge, reversed].into_iter().take(if edge.directed { 1 } else { 2 });
                    self.edges[index] = false;
                    for (record, edge) in list_records(graph, index).iter().cartesian_product(orientations) {
                        let mut parameters = edge_fields
                            .iter()
                            .map(|field| vec![get_edge_value(graph, &edge, record, field)])
                            .collect_vec();
                        for (node, field) in [edge.source, edge.target].into_iter().cartesian_product(&node_fields) {
                            parameters.push(list_node_values(node, field));
                        }
                        self.edges[index] =
                            self.edges[index] || is_satisfied(&mut statement, &parameters).map_err(to_error)?;
                    }
                }
                self.edges.contains(&true).then_some(())
            }
        }
        .ok_or_else(|| Error::invalid_data(SelectionError::NoMatch))
    }

    fn build_graph(&self, graph: &Graph, cuts: Option<&EdgeCuts>, task: &TaskContext) -> Result<Graph> {
        let mut builder = GraphBuilder::default();
        builder.set_time_unit(graph.time_unit());
        builder.set_time_decimals(graph.time_scale().decimals);
        if graph.edges().array_windows().any(|[first, second]| first == second) {
            builder.keep_duplicate_edges();
        }
        let new_ids = graph
            .nodes()
            .map(|node| self.nodes[node.index()].then(|| builder.add_node(graph.node_name(node))))
            .collect_vec();
        for (node, new_id) in graph.nodes().filter_map(|node| Some((node, new_ids[node.index()]?))) {
            for label in graph.iter_node_labels(node) {
                let label = builder.add_label(graph.label_name(label));
                builder.add_node_label(new_id, label);
            }
            if let Some(row) = graph.provenance().get_row(node) {
                builder.set_source_row(new_id, row.clone());
            }
        }
        let attributes = graph.attributes().collect_vec();
        for &(node, attribute) in graph.node_attributes() {
            new_ids[node.index()]
                .into_iter()
                .for_each(|node| builder.add_attribute(node, attributes[attribute as usize]));
        }
        for pair in graph.similarities() {
            if let (Some(node), Some(other)) = (new_ids[pair.node.index()], new_ids[pair.other.index()]) {
                builder.add_similarity(node, other, pair.penalty);
            }
        }
        for (index, edge) in graph.edges().iter().enumerate().filter(|&(index, _)| self.edges[index]) {
            task.check_cancelled()?;
            let [source, target] =
                [edge.source, edge.target].map(|node| new_ids[node.index()].expect("the endpoints are selected"));
            let records = if cuts.is_some() { list_records(graph, index) } else { Vec::new() };
            let texts = graph.edge_properties().iter_records(index).map(Some).pad_using(1, |_| None);
            for (record_index, text) in texts.enumerate() {
                let range = cuts.and_then(|cuts| Some(cuts.format_label(records[record_index].get(&cuts.property)?)));
                let label =
                    builder.add_label(&[graph.label_name(edge.label), range.as_deref().unwrap_or_default()].join(" "));
                let record = text.map(|text| builder.copy_record(text));
                builder.add_edge_with_record(Edge { source, target, label, ..*edge }, record);
            }
        }
        Ok(builder.finish())
    }
}

/// Returns at least one record for the edge at `edge_index`. As in `lode_edges`, `weight` is the sum over all.
fn list_records(graph: &Graph, edge_index: usize) -> Vec<Map<String, Value>> {
    let mut records =
        graph.edge_properties().iter_records(edge_index).pad_using(1, |_| "{}").map(parse_record).collect_vec();
    if records.len() > 1
        && let Some(total) = records.iter().filter_map(|record| record.get(WEIGHT_PROPERTY)?.as_f64()).sum1::<f64>()
    {
        records.iter_mut().for_each(|record| _ = record.insert(WEIGHT_PROPERTY.to_owned(), total.into()));
    }
    records
}

fn get_edge_value(graph: &Graph, edge: &Edge, record: &Map<String, Value>, field: &str) -> SqlValue {
    let get_time = |time| to_sql_value(&graph.time_scale().to_value(time).to_number().into());
    match field {
        "source" => graph.node_name(edge.source).to_owned().into(),
        "target" => graph.node_name(edge.target).to_owned().into(),
        "label" => (edge.label != LabelId::NONE).then(|| graph.label_name(edge.label).to_owned()).into(),
        "directed" => edge.directed.into(),
        "time" => edge.interval.to_bounds().map_or(SqlValue::Null, |(start, _)| get_time(start)),
        "end_time" => edge.interval.to_bounds().map_or(SqlValue::Null, |(_, end)| get_time(end)),
        _ => record.get(field).map_or(SqlValue::Null, to_sql_value),
    }
}

fn to_sql_value(value: &Value) -> SqlValue {
    match value {
        Value::Number(number) => number.as_i64().map_or_else(|| number.as_f64().into(), SqlValue::Integer),
        other => other.as_str().map(str::to_owned).into(),
    }
}

/// Checks the property of `cuts`, and chooses the points of a numeric one if none are given.
fn resolve_cuts(graph: &Graph, cuts: &EdgeCuts, selection: &Selection) -> Result<EdgeCuts, SelectionError> {
    let properties = graph.edge_properties().list_columns();
    let Some(property) = properties.iter().find(|property| property.name.eq_ignore_ascii_case(&cuts.property)) else {
        let names = properties.iter().take(50).map(|property| &property.name).join(", ");
        let available = if names.is_empty() { "no properties".to_owned() } else { names };
        return Err(SelectionError::UnknownProperty { name: cuts.property.clone(), available });
    };
    let points = match (property.is_numeric, cuts.points.is_empty()) {
        (false, false) => return Err(SelectionError::NonNumericProperty(property.name.clone())),
        (true, true) => {
            let records = selection
                .edges
                .iter()
                .positions(|&is_selected| is_selected)
                .flat_map(|index| list_records(graph, index));
            EdgeCuts::choose_points(records.filter_map(|record| record.get(&property.name)?.as_f64()).collect())
        }
        _ => cuts.points.clone(),
    };
    Ok(EdgeCuts { property: property.name.clone(), points })
}
