//! Saving and loading the properties of edges. Miners do not read them, so they are loaded on request only.

use std::sync::Arc;

use itertools::Itertools;

use super::batch::TableSpec;
use super::connection::Store;
use super::edge_lists::list_segments;
use super::graph_rows::{GraphRows, build_corruption_error, check_id, get_text};
use super::metadata::GraphInfo;
use super::node_data::load_node_data;
use crate::Result;
use crate::graph::properties::EdgeProperties;
use crate::graph::{Edge, Graph, Interner, NodeId};

const RECORDS: TableSpec =
    TableSpec::new("lode_edge_record", &["graph_id", "source", "position", "number", "properties"]);

/// Returns the index of the first edge of `source`.
fn find_first_edge(edges: &[Edge], source: NodeId) -> usize {
    edges.partition_point(|edge| edge.source < source)
}

/// `map_edge` converts the ids of an edge to the stored ones.
pub(super) fn save_edge_records(rows: &GraphRows, graph: &Graph, map_edge: impl Fn(Edge) -> Edge + Sync) -> Result<()> {
    let EdgeProperties { records, assignments } = &graph.edge_properties;
    let numbered = assignments.chunk_by(|a, b| a.0 == b.0).flat_map(|group| (1_u32..).zip(group));
    let mut first_edge = 0;
    rows.insert_rows(RECORDS, numbered, |row, (number, &(edge_index, record))| {
        let edge = graph.edges[edge_index as usize];
        if graph.edges[first_edge].source != edge.source {
            first_edge = find_first_edge(&graph.edges, edge.source);
        }
        row.push_integer(map_edge(edge).source.0).push_count(edge_index as usize - first_edge);
        row.push_integer(number).push_text(records.get(record));
    })
}

/// Returns `graph`, which must be the stored graph `info`, with its edge properties.
pub(super) fn load_edge_records(store: &Store, info: &GraphInfo, graph: Arc<Graph>) -> Result<Arc<Graph>> {
    let segments = list_segments(&store.connection, info)?.into_iter().filter(|it| it.has_records).collect_vec();
    if segments.is_empty() {
        return Ok(graph);
    }
    let rows = GraphRows::new(&store.connection, &store.task, info.id);
    let ids = if info.is_base() { None } else { load_node_data(&rows, info, false)?.1 };
    let (mut records, mut assignments) = (Interner::default(), Vec::new());
    for segment in segments {
        let mut segment_edges = Vec::new();
        if let Some(ids) = &ids {
            segment.load_edges(&rows, graph.node_count(), &mut segment_edges)?;
            segment_edges.iter_mut().for_each(|edge| *edge = ids.map_edge(*edge));
        }
        let find_edge_index = |source: NodeId, position: usize| {
            let Some(ids) = &ids else { return Some(find_first_edge(&graph.edges, source) + position) };
            let index = find_first_edge(&segment_edges, ids.map_node(source)) + position;
            let edge = segment_edges.get(index)?;
            // Equal edges are in one segment.
            let count_lower = |edges: &[Edge]| edges.partition_point(|other| other < edge);
            (count_lower(&graph.edges) + index).checked_sub(count_lower(&segment_edges))
        };
        let sql = "SELECT source, position, properties FROM lode_edge_record WHERE graph_id = ? ORDER BY 1, 2, number";
        rows.with_graph_id(segment.id).for_each_row(sql, |row| {
            let source = NodeId(check_id(row.get(0)?, graph.node_count())?);
            let index = find_edge_index(source, row.get::<_, u32>(1)? as usize).filter(|&it| it < graph.edges.len());
            assignments.push((index.ok_or_else(build_corruption_error)? as u32, records.intern(get_text(row, 2)?)));
            Ok(())
        })?;
    }
    let (records, new_record_ids) = records.into_sorted();
    assignments.iter_mut().for_each(|(_, record)| *record = new_record_ids[*record as usize]);
    assignments.sort_unstable();
    Ok(Arc::new(Graph { edge_properties: EdgeProperties { records, assignments }, ..Arc::unwrap_or_clone(graph) }))
}
