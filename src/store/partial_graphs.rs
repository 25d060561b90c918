//! Loading a part of a stored graph, in time proportional to that part.

use std::ops::Range;

use itertools::Itertools;

use super::connection::Store;
use super::edge_lists::list_segments;
use super::graph_contents::read_time_scale;
use super::graph_rows::{GraphRows, build_corruption_error, get_text};
use super::metadata::GraphInfo;
use super::node_data::{assign_attributes, list_storage_ids, read_attribute_dictionary, read_labels, read_node};
use crate::Result;
use crate::graph::{Edge, Graph, NodeId, TimeScale};

impl Store {
    /// Returns the edges and nodes that `graph` adds to its older version `previous`, with the endpoints of these edges
    /// and all labels. Only the added nodes have their attributes. Returns `None` if the versions share no rows.
    pub(crate) fn load_appended_part(&self, previous: &GraphInfo, graph: &GraphInfo) -> Result<Option<Graph>> {
        if previous.base_id != graph.base_id || previous.id > graph.id {
            return Ok(None);
        }
        let (rows, mut edges) = (GraphRows::new(&self.connection, &self.task, graph.id), Vec::new());
        for segment in list_segments(&self.connection, graph)?.into_iter().filter(|segment| segment.id > previous.id) {
            segment.load_edges(&rows, graph.node_count as usize, &mut edges)?;
        }
        load_part(&rows, graph, edges, previous.node_count as u32..graph.node_count as u32).map(Some)
    }

    /// Returns the edges of `graph` whose source is among the distinct `names`, with their endpoints and all labels.
    pub(crate) fn load_source_part<'a>(
        &self,
        graph: &GraphInfo,
        names: impl Iterator<Item = &'a str>,
    ) -> Result<Graph> {
        let _snapshot = self.connection.is_autocommit().then(|| self.connection.unchecked_transaction()).transpose()?;
        let (segments, mut edges) = (list_segments(&self.connection, graph)?, Vec::new());
        for name in names {
            self.task.check_cancelled()?;
            segments.iter().try_for_each(|segment| segment.load_source_edges(&self.connection, name, &mut edges))?;
        }
        load_part(&GraphRows::new(&self.connection, &self.task, graph.id), graph, edges, 0..0)
    }
}

/// Returns the graph of `edges` and of the appended nodes `added_nodes`. Both have stored ids.
fn load_part(rows: &GraphRows, info: &GraphInfo, mut edges: Vec<Edge>, added_nodes: Range<u32>) -> Result<Graph> {
    let mut graph = Graph::default();
    TimeScale { unit: graph.time_unit, decimals: graph.time_decimals } = read_time_scale(rows.connection, info)?;
    read_labels(rows, info, &mut graph)?;
    let endpoints = edges.iter().flat_map(|edge| [edge.source.0, edge.target.0]);
    let stored_ids = endpoints.chain(added_nodes.clone()).sorted_unstable().dedup().collect_vec();
    for rows in list_storage_ids(info).map(|id| rows.with_graph_id(id)) {
        let mut statement = rows.connection.prepare_cached(
            "SELECT n.name, n.label FROM json_each(?2) j CROSS JOIN lode_node n ON n.graph_id = ?1 AND n.id = j.value",
        )?;
        let mut nodes = statement.query((rows.graph_id, serde_json::to_string(&stored_ids[graph.node_count()..])?))?;
        while let Some(row) = nodes.next()? {
            rows.task.check_cancelled()?;
            read_node(row, &mut graph)?;
        }
    }
    if graph.node_count() != stored_ids.len() || edges.iter().any(|edge| edge.label.index() >= graph.label_count()) {
        return Err(build_corruption_error());
    }
    let get_node = |stored_id: u32| NodeId(stored_ids.partition_point(|&other| other < stored_id) as u32);
    if !added_nodes.is_empty() {
        let (rows, Range { start, end }) = (rows.with_graph_id(-info.base_id), added_nodes);
        let offset = read_attribute_dictionary(&rows, &mut graph)?;
        let sql = "SELECT node, attributes FROM lode_node_attribute WHERE graph_id = ?";
        rows.for_each_row(&format!("{sql} AND node >= {start} AND node < {end}"), |row| {
            assign_attributes(&mut graph, get_node(row.get(0)?), get_text(row, 1)?, offset)
        })?;
    }
    let ids = graph.sort_node_data();
    for edge in &mut edges {
        *edge = ids.map_edge(Edge { source: get_node(edge.source.0), target: get_node(edge.target.0), ..*edge });
    }
    edges.sort();
    Ok(Graph { edges, ..graph })
}
