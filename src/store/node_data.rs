//! Saving and loading the labels, nodes, attributes and similarities of a graph.
//!
//! The versions that `append` makes share the rows of their *base*, the first version. The labels and nodes that they
//! add have the next ids, and the negated id of the base as their `graph_id`. These *stored ids* are not in the order of
//! the names, unlike the ids of a loaded [`Graph`], to which results refer: see [`Store::ensure_node_rows`].

use rusqlite::Row;

use super::batch::TableSpec;
use super::connection::Store;
use super::edge_lists::{Segment, list_segments};
use super::graph_rows::{GraphRows, build_corruption_error, check_id, get_text, visit_integers};
use super::metadata::GraphInfo;
use super::provenance::push_source_row;
use crate::Result;
use crate::graph::{Graph, IdMap, LabelId, NodeId, Similarity};
use crate::search::TaskContext;

pub(super) const LABELS: TableSpec = TableSpec::new("lode_label", &["graph_id", "id", "name"]);
pub(super) const NODES: TableSpec =
    TableSpec::new("lode_node", &["graph_id", "id", "name", "label", "source_table", "source_key"]);
pub(super) const ATTRIBUTES: TableSpec = TableSpec::new("lode_attribute", &["graph_id", "id", "field", "value"]);
pub(super) const NODE_ATTRIBUTES: TableSpec =
    TableSpec::new("lode_node_attribute", &["graph_id", "node", "attributes"]);
const SECONDARY_LABELS: TableSpec = TableSpec::new("lode_secondary_label", &["graph_id", "node", "label"]);
const SIMILARITIES: TableSpec = TableSpec::new("lode_similarity", &["graph_id", "node", "other", "penalty"]);

impl Store {
    /// Ensures that `graph` has rows of its own in `lode_node` and the related tables. Call it before storing a result
    /// that refers to the id of a node or a label. Only an appended version lacks these rows at first.
    pub(crate) fn ensure_node_rows(&self, graph: &GraphInfo) -> Result<()> {
        let sql = "SELECT 1 FROM lode_label WHERE graph_id = ?";
        if graph.is_base() || self.connection.prepare_cached(sql)?.exists([graph.id])? {
            return Ok(());
        }
        // A cancelled run is still recorded.
        let task = &TaskContext::default();
        let rows = GraphRows::new(&self.connection, task, graph.id);
        let (contents, _) = load_node_data(&rows, graph, true)?;
        self.write_transaction(|_| save_node_data(&rows, &contents))
    }
}

pub(super) fn save_node_data(rows: &GraphRows, graph: &Graph) -> Result<()> {
    rows.insert_rows(LABELS, graph.labels.iter().enumerate(), |row, (id, name)| {
        if name.is_empty() {
            row.push_count(id).push_null()
        } else {
            row.push_count(id).push_text(name)
        };
    })?;
    rows.insert_rows(NODES, graph.nodes(), |row, node| {
        row.push_integer(node.0).push_text(graph.node_name(node)).push_integer(graph.node_label(node).0);
        push_source_row(row, graph.provenance.get_row(node));
    })?;
    rows.insert_rows(SECONDARY_LABELS, &graph.secondary_labels, |row, (node, label)| {
        row.push_integer(node.0).push_integer(label.0);
    })?;
    rows.insert_rows(ATTRIBUTES, graph.attributes().enumerate(), |row, (id, attribute)| {
        row.push_count(id).push_text(attribute.field).push_text(attribute.value);
    })?;
    rows.insert_rows(NODE_ATTRIBUTES, graph.node_attributes.chunk_by(|a, b| a.0 == b.0), |row, assignments| {
        row.push_integer(assignments[0].0.0).push_integer_array(assignments.iter().map(|&(_, attribute)| attribute));
    })?;
    rows.insert_rows(SIMILARITIES, &graph.similarities, |row, pair| {
        row.push_integer(pair.node.0).push_integer(pair.other.0).push_display(pair.penalty);
    })
}

/// Returns the values of `graph_id` under which the labels and nodes of `info` are stored.
pub(super) fn list_storage_ids(info: &GraphInfo) -> impl Iterator<Item = i64> {
    std::iter::once(info.base_id).chain((!info.is_base()).then_some(-info.base_id))
}

/// Appends the labels of `info` to those of `graph`, in the order of their stored ids.
pub(super) fn read_labels(rows: &GraphRows, info: &GraphInfo, graph: &mut Graph) -> Result<()> {
    let Segment { label_count, .. } = list_segments(rows.connection, info)?.pop().unwrap_or_default();
    let sql =
        format!("SELECT coalesce(name, '') FROM lode_label WHERE graph_id = ? AND id < {label_count} ORDER BY id");
    for id in list_storage_ids(info) {
        rows.with_graph_id(id).for_each_row(&sql, |row| {
            graph.labels.push(get_text(row, 0)?);
            Ok(())
        })?;
    }
    if graph.labels.len() == label_count as usize { Ok(()) } else { Err(build_corruption_error()) }
}

/// Appends the node in `row`, whose columns are its name and its label, to `graph`.
pub(super) fn read_node(row: &Row, graph: &mut Graph) -> Result<()> {
    graph.nodes.push(get_text(row, 0)?);
    graph.node_labels.push(LabelId(check_id(row.get(1)?, graph.labels.len())?));
    Ok(())
}

/// Appends the attribute dictionary of `rows` to that of `graph`, and returns the index of its first entry.
pub(super) fn read_attribute_dictionary(rows: &GraphRows, graph: &mut Graph) -> Result<u32> {
    let offset = graph.attributes.len() as u32;
    rows.for_each_row("SELECT field, value FROM lode_attribute WHERE graph_id = ? ORDER BY id", |row| {
        graph.attributes.push((get_text(row, 0)?.into(), get_text(row, 1)?.into()));
        Ok(())
    })?;
    Ok(offset)
}

/// Assigns the attributes in the JSON array `ids` to `node`. `offset` is from [`read_attribute_dictionary`].
pub(super) fn assign_attributes(graph: &mut Graph, node: NodeId, ids: &str, offset: u32) -> Result<()> {
    visit_integers(ids, |id| {
        graph.node_attributes.push((node, check_id(id.saturating_add(offset), graph.attributes.len())?));
        Ok(())
    })
}

/// Returns the graph `info` without edges and, unless `has_details`, with only its nodes and their primary labels. For
/// an appended version, it also returns the map from stored ids to those of the graph.
pub(super) fn load_node_data(rows: &GraphRows, info: &GraphInfo, has_details: bool) -> Result<(Graph, Option<IdMap>)> {
    let (mut graph, node_count) = (Graph::default(), info.node_count);
    read_labels(rows, info, &mut graph)?;
    let get_node = |graph: &Graph, row: &Row, column| check_id(row.get(column)?, graph.nodes.len()).map(NodeId);
    for rows in list_storage_ids(info).map(|id| rows.with_graph_id(id)) {
        let sql = format!("SELECT name, label FROM lode_node WHERE graph_id = ? AND id < {node_count} ORDER BY id");
        rows.for_each_row(&sql, |row| read_node(row, &mut graph))?;
        if !has_details {
            continue;
        }
        rows.for_each_row("SELECT node, label FROM lode_secondary_label WHERE graph_id = ? ORDER BY 1, 2", |row| {
            let label = LabelId(check_id(row.get(1)?, graph.labels.len())?);
            graph.secondary_labels.push((get_node(&graph, row, 0)?, label));
            Ok(())
        })?;
        let offset = read_attribute_dictionary(&rows, &mut graph)?;
        let sql = format!(
            "SELECT node, attributes FROM lode_node_attribute WHERE graph_id = ? AND node < {node_count} ORDER BY node"
        );
        rows.for_each_row(&sql, |row| {
            let node = get_node(&graph, row, 0)?;
            assign_attributes(&mut graph, node, get_text(row, 1)?, offset)
        })?;
        rows.for_each_row(
            "SELECT node, other, penalty FROM lode_similarity WHERE graph_id = ? ORDER BY 1, 2",
            |row| {
                let penalty = get_text(row, 2)?.parse().map_err(|_| build_corruption_error())?;
                let (node, other) = (get_node(&graph, row, 0)?, get_node(&graph, row, 1)?);
                graph.similarities.push(Similarity { node, other, penalty });
                Ok(())
            },
        )?;
    }
    let ids = (!info.is_base()).then(|| graph.sort_node_data());
    Ok((graph, ids))
}
