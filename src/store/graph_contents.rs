//! Saving and loading a whole graph.

use std::cell::RefCell;

use itertools::Itertools;
use rusqlite::{Connection, OptionalExtension};

use super::connection::Store;
use super::content_hash::{hash_elements, hash_time_scale};
use super::edge_lists::{Segment, iter_lists, list_segments};
use super::edge_records::save_edge_records;
use super::graph_rows::{GraphRows, build_corruption_error};
use super::history::{load_history, save_history};
use super::metadata::GraphInfo;
use super::node_data::{load_node_data, save_node_data};
use super::provenance::save_reference_errors;
use crate::Result;
use crate::graph::{Edge, Graph, TimeInterval, TimeScale, TimeUnit};
use crate::search::{RunContext, TaskContext};

/// Returns the new graph's id.
pub(super) fn insert_graph(
    connection: &Connection,
    task: &TaskContext,
    name: &str,
    source: &str,
    graph: &Graph,
) -> Result<i64> {
    task.start_stage(format!("storing {name}"), Some((graph.node_count() + iter_lists(&graph.edges).count()) as u64));
    let graph_id = insert_graph_row(connection, name, source, graph)?;
    save_contents(connection, task, graph_id, graph).map(|()| graph_id)
}

pub(super) fn save_contents(connection: &Connection, task: &TaskContext, graph_id: i64, graph: &Graph) -> Result<()> {
    let (rows, hasher) = (GraphRows::new(connection, task, graph_id), RefCell::default());
    let segment = Segment { id: graph_id, label_count: graph.label_count() as u32, ..Segment::default() };
    let (mut element_hash, mut label_lists) = (0, String::new());
    rayon::in_place_scope(|scope| {
        scope.spawn(|_| element_hash = hash_elements(graph, graph.nodes()));
        scope.spawn(|_| label_lists = serde_json::json!(graph.list_used_labels().map(to_numbers)).to_string());
        save_node_data(&rows, graph)
    })?;
    save_segment(&rows, segment, (graph_id, 0), graph, &label_lists, |edge| edge)?;
    let rows = GraphRows { hasher: Some(&hasher), ..rows };
    save_reference_errors(&rows, graph)?;
    graph.history().map_or(Ok(()), |steps| save_history(&rows, steps))?;
    let hash = element_hash.wrapping_add(hash_time_scale(graph.time_scale())).wrapping_add(hasher.borrow().digest128());
    let sql = "UPDATE lode_graph SET content_hash = ?
               WHERE id = ?2 AND id NOT IN (SELECT graph_id FROM lode_remote_graph)";
    connection.execute(sql, (format!("{hash:032x}"), graph_id))?;
    Ok(())
}

fn to_numbers(labels: Vec<crate::graph::LabelId>) -> Vec<u32> {
    labels.into_iter().map(|label| label.0).collect()
}

/// Inserts `segment` with the edges of `graph` and their records. `first_edge` is the edge count of the earlier
/// segments, and `map_edge` converts the ids of an edge to the stored ones.
pub(super) fn save_segment(
    rows: &GraphRows,
    segment: Segment,
    (base_id, first_edge): (i64, u64),
    graph: &Graph,
    used_labels: &str,
    map_edge: impl Fn(Edge) -> Edge + Sync,
) -> Result<()> {
    let Segment { id, label_count, attribute_count, .. } = segment;
    let start_times = graph.edges.iter().filter_map(|edge| Some(edge.interval.to_bounds()?.0));
    let (last_time, has_records) = (start_times.max().max(segment.last_time), !graph.edge_properties.is_empty());
    rows.connection.execute(
        "INSERT INTO lode_segment (id, base_id, first_edge, label_count, attribute_count, last_time, has_records, used_labels)
         VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (id, base_id, first_edge, label_count, attribute_count, last_time, has_records, used_labels),
    )?;
    segment.save_edges(rows, graph, &map_edge)?;
    save_edge_records(&rows.with_graph_id(id), graph, &map_edge)
}

pub(super) fn insert_graph_row(connection: &Connection, name: &str, source: &str, graph: &Graph) -> Result<i64> {
    let (node_labels, edge_labels) = graph.count_used_labels();
    let (undirected_count, timed_count) = graph.edges.iter().fold((0_u64, 0_u64), |(undirected, timed), edge| {
        (undirected + u64::from(!edge.directed), timed + u64::from(edge.interval != TimeInterval::ALWAYS))
    });
    let values = rusqlite::params![
        name,
        source,
        graph.node_count(),
        graph.edges.len(),
        undirected_count,
        timed_count,
        node_labels,
        edge_labels,
        graph.attributes.len(),
        graph.similarities.len(),
        graph.time_unit == TimeUnit::UnixSeconds,
        graph.time_scale().get_factor(),
        graph.provenance.mapping(),
        graph.provenance.has_open_intervals,
        graph.provenance.has_display_names,
    ];
    let id = connection.query_one(include_str!("../../sql/add_graph.sql"), values, |row| row.get(0))?;
    connection.execute("UPDATE lode_store SET next_graph_id = next_graph_id + 1", [])?;
    Ok(id)
}

pub(super) fn read_time_scale(connection: &Connection, info: &GraphInfo) -> Result<TimeScale> {
    let sql = "SELECT times_are_dates, time_scale FROM lode_graph WHERE id = ?";
    let row: Option<(bool, u32)> = connection.query_one(sql, [info.id], |row| row.try_into()).optional()?;
    let (are_dates, factor) = row.ok_or_else(build_corruption_error)?;
    let decimals = factor.checked_ilog10().ok_or_else(build_corruption_error)? as u8;
    Ok(TimeScale { unit: if are_dates { TimeUnit::UnixSeconds } else { TimeUnit::Unitless }, decimals })
}

/// Returns a graph that has only the labels and the nodes of `info`.
pub(super) fn load_names(store: &Store, info: &GraphInfo) -> Result<Graph> {
    Ok(load_node_data(&GraphRows::new(&store.connection, &store.task, info.id), info, false)?.0)
}

pub(super) fn load_contents(store: &Store, info: &GraphInfo, context: Option<&RunContext>) -> Result<Graph> {
    // One snapshot for all tables, in case a writer drops the graph concurrently.
    let _snapshot = store.connection.is_autocommit().then(|| store.connection.unchecked_transaction()).transpose()?;
    let rows = GraphRows { context, ..GraphRows::new(&store.connection, &store.task, info.id) };
    let (mut graph, ids) = load_node_data(&rows, info, true)?;
    TimeScale { unit: graph.time_unit, decimals: graph.time_decimals } = read_time_scale(&store.connection, info)?;
    // The count of a damaged graph may be too large to allocate. The comparison of the counts below reports it.
    let _ = graph.edges.try_reserve_exact(if info.is_remote { 0 } else { info.edge_count as usize });
    let mut base_edge_count = None;
    for segment in list_segments(&store.connection, info)? {
        if segment.label_count as usize > graph.label_count() {
            return Err(build_corruption_error());
        }
        segment.load_edges(&rows, graph.nodes.len(), &mut graph.edges)?;
        base_edge_count.get_or_insert(graph.edges.len());
    }
    if let Some(ids) = ids {
        graph.edges.iter_mut().for_each(|edge| *edge = ids.map_edge(*edge));
        merge_sorted_prefix(&mut graph.edges, base_edge_count.unwrap_or(0));
    }
    if !info.is_remote && (graph.node_count() as u64, graph.edges.len() as u64) != (info.node_count, info.edge_count) {
        return Err(build_corruption_error());
    }
    graph.history = load_history(&rows, &graph)?;
    Ok(graph)
}

/// Sorts `edges`, whose first `prefix_length` are sorted. It needs memory only for the others.
fn merge_sorted_prefix(edges: &mut [Edge], mut prefix_length: usize) {
    let suffix = edges[prefix_length..].iter().copied().sorted().collect_vec();
    for (index, edge) in suffix.into_iter().enumerate().rev() {
        while prefix_length > 0 && edges[prefix_length - 1] > edge {
            prefix_length -= 1;
            edges[prefix_length + index + 1] = edges[prefix_length];
        }
        edges[prefix_length + index] = edge;
    }
}
