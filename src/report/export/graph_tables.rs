//! A subgraph as the node table and the edge table that Gephi, Cytoscape and `graphlode import` read.

use itertools::Itertools;

use crate::Result;
use crate::graph::properties::{WEIGHT_PROPERTY, parse_record};
use crate::graph::{Graph, LabelId, TimeUnit};
use crate::import::exported::{EDGE_COLUMNS, NODE_COLUMNS, format_edge_property, format_node_field, join_values};
use crate::report::subgraph::Subgraph;
use crate::report::table::{RowSink, Value};
use crate::search::TaskContext;

/// The column that distinguishes parallel edges.
pub(super) const EDGE_ID_COLUMN: &str = "id";

pub(super) fn list_node_columns(subgraph: &Subgraph) -> Vec<String> {
    let fixed_columns = NODE_COLUMNS.into_iter().chain(has_roles(subgraph).then_some("role")).map(str::to_owned);
    fixed_columns.chain(list_attribute_fields(&subgraph.graph).into_iter().map(format_node_field)).collect()
}

pub(super) fn write_node_table(subgraph: &Subgraph, task: &TaskContext, sink: &mut dyn RowSink) -> Result<()> {
    sink.write_header(&list_node_columns(subgraph).iter().map(String::as_str).collect_vec())?;
    let graph = &subgraph.graph;
    let (fields, has_roles) = (list_attribute_fields(graph), has_roles(subgraph));
    let (attributes, node_attributes) = (graph.attributes().collect_vec(), graph.node_attributes());
    let to_cell = |text: String| if text.is_empty() { Value::Null } else { Value::Text(text) };
    for (&node, roles) in &subgraph.nodes {
        task.check_cancelled()?;
        let start = node_attributes.partition_point(|&(owner, _)| owner < node);
        let mut values_by_field = (node_attributes[start..].iter().take_while(|&&(owner, _)| owner == node))
            .map(|&(_, index)| attributes[index as usize])
            .map(|attribute| (attribute.field, attribute.value))
            .into_group_map();
        let name = graph.node_name(node);
        let labels = join_values(graph.iter_node_labels(node).map(|label| graph.label_name(label)));
        let mut row = vec![name.into(), name.into(), to_cell(labels)];
        row.extend(has_roles.then(|| Value::Text(join_values(roles.iter().map(String::as_str)))));
        row.extend(fields.iter().map(|field| to_cell(join_values(values_by_field.remove(field).unwrap_or_default()))));
        sink.write_row(row)?;
    }
    Ok(())
}

/// The columns of an edge table. An optional column is included only if some edge needs it.
pub(super) struct EdgeTableLayout {
    /// Each name, with whether all values of the column are numbers.
    pub columns: Vec<(String, bool)>,
    has_ids: bool,
    time_column_count: usize,
    property_names: Vec<String>,
}

impl EdgeTableLayout {
    pub fn new(subgraph: &Subgraph) -> Self {
        let iter_intervals = || subgraph.edges.iter().filter_map(|edge| edge.interval.to_bounds());
        let time_column_count = usize::from(iter_intervals().next().is_some())
            + usize::from(iter_intervals().any(|(start, end)| start < end));
        let has_ids = has_parallel_edges(subgraph);
        let properties = subgraph.graph.edge_properties().list_columns();
        let has_weights = properties.iter().any(|property| property.name == WEIGHT_PROPERTY && property.is_numeric);
        let text_columns = EDGE_COLUMNS.into_iter().chain(has_ids.then_some(EDGE_ID_COLUMN)).map(|name| (name, false));
        let are_times_numeric = subgraph.time_scale.unit == TimeUnit::Unitless;
        let time_columns =
            ["time", "end_time"].into_iter().take(time_column_count).map(|name| (name, are_times_numeric));
        let mut columns =
            text_columns.chain(time_columns).map(|(name, is_numeric)| (name.to_owned(), is_numeric)).collect_vec();
        columns.extend(properties.iter().map(|property| {
            (format_edge_property(&property.name, &property.sample, has_weights), property.is_numeric)
        }));
        Self {
            columns,
            has_ids,
            time_column_count,
            property_names: properties.into_iter().map(|property| property.name).collect(),
        }
    }
}

/// Writes one row per edge, or one for each of its records if it has several.
pub(super) fn write_edge_table(subgraph: &Subgraph, task: &TaskContext, sink: &mut dyn RowSink) -> Result<()> {
    let (graph, layout) = (&subgraph.graph, EdgeTableLayout::new(subgraph));
    sink.write_header(&layout.columns.iter().map(|(name, _)| name.as_str()).collect_vec())?;
    let to_time_value = |time: i64| match subgraph.time_scale {
        scale if scale == TimeUnit::Unitless.into() => Value::Integer(time),
        scale => Value::Text(scale.format_time(time)),
    };
    let parallel_indices = subgraph.edges.chunk_by(PartialEq::eq).flat_map(|edges| 0..edges.len());
    for ((id, edge), parallel_index) in (1..).zip(&subgraph.edges).zip(parallel_indices) {
        task.check_cancelled()?;
        let direction = if edge.directed { "Directed" } else { "Undirected" };
        let mut row = [graph.node_name(edge.source), graph.node_name(edge.target), direction].map(Value::from).to_vec();
        row.push(if edge.label == LabelId::NONE { Value::Null } else { graph.label_name(edge.label).into() });
        row.extend(layout.has_ids.then_some(Value::Integer(id)));
        let times = edge
            .interval
            .to_bounds()
            .map_or([Value::Null, Value::Null], |(start, end)| [start, end].map(to_time_value));
        row.extend(times.into_iter().take(layout.time_column_count));
        if layout.property_names.is_empty() {
            sink.write_row(row)?;
            continue;
        }
        let edge_index = graph.edges().partition_point(|other| other < edge) + parallel_index;
        let records =
            graph.edge_properties().iter_records(edge_index).filter(|_| graph.edges().get(edge_index) == Some(edge));
        for record in records.pad_using(1, |_| "{}").map(parse_record) {
            let values = layout.property_names.iter().map(|name| match record.get(name) {
                Some(serde_json::Value::Number(number)) => number.into(),
                Some(serde_json::Value::String(text)) => text.as_str().into(),
                _ => Value::Null,
            });
            sink.write_row(row.iter().cloned().chain(values).collect())?;
        }
    }
    Ok(())
}

fn has_parallel_edges(subgraph: &Subgraph) -> bool {
    subgraph.edges.array_windows().any(|[first, second]| first == second)
}

fn list_attribute_fields(graph: &Graph) -> Vec<&str> {
    graph.attributes().map(|attribute| attribute.field).dedup().collect()
}

fn has_roles(subgraph: &Subgraph) -> bool {
    subgraph.nodes.values().any(|roles| !roles.is_empty())
}
