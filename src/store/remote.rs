//! Graphs whose edges are in a remote table. The file holds an excerpt: the labels, and the nodes that results name.

use rusqlite::OptionalExtension;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::connection::Store;
use super::graph_contents::{insert_graph_row, load_contents, save_contents};
use super::graphs::{find_unused_version_name, rename_to_version};
use super::metadata::GraphInfo;
use crate::Result;
use crate::error::StoreError;
use crate::graph::Graph;
use crate::search::TaskContext;

/// The values of `lode_graphs` for the complete remote graph.
#[derive(Clone, Debug)]
pub struct RemoteGraph {
    pub name: String,
    pub source: String,
    pub node_count: u64,
    pub edge_count: u64,
    pub is_undirected: bool,
    pub node_label_count: usize,
    pub edge_label_count: usize,
    /// Opaque to the store: how the miner addresses the remote tables.
    pub definitions: String,
}

impl Store {
    /// Adds the graph without an excerpt. A change of the remote table cannot be detected, so each run gets a new
    /// graph, and an existing graph of that name is renamed. `summary` is opaque to the store.
    pub fn save_remote_graph(&self, graph: &RemoteGraph, summary: &impl Serialize) -> Result<GraphInfo> {
        let RemoteGraph { name, node_count, edge_count, node_label_count, edge_label_count, .. } = graph;
        let version_name = find_unused_version_name(&self.list_graphs()?, name);
        self.write_transaction(|connection| {
            self.update_schema()?;
            rename_to_version(connection, name, &version_name)?;
            let id = insert_graph_row(connection, name, &graph.source, &Graph::default())?;
            let undirected_edge_count = if graph.is_undirected { *edge_count } else { 0 };
            connection.execute(
                "UPDATE lode_graph SET (nodes, edges, undirected_edges, node_labels, edge_labels) = (?, ?, ?, ?, ?)
                 WHERE id = ?",
                (node_count, edge_count, undirected_edge_count, node_label_count, edge_label_count, id),
            )?;
            let row = (id, &graph.definitions, serde_json::to_string(summary)?);
            connection.execute("INSERT INTO lode_remote_graph VALUES (?, ?, ?)", row)?;
            Ok(())
        })?;
        self.get_graph(Some(name))
    }

    /// Call it once per graph, before its first result. It ignores cancellation, because a stopped run needs it too.
    pub fn save_excerpt(&self, info: &GraphInfo, excerpt: &Graph, summary: &impl Serialize) -> Result<()> {
        self.write_transaction(|connection| {
            let parameters = (serde_json::to_string(summary)?, info.id);
            connection.execute("UPDATE lode_remote_graph SET summary = ? WHERE graph_id = ?", parameters)?;
            save_contents(connection, &TaskContext::default(), info.id, excerpt)
        })
    }

    pub fn load_excerpt<Summary: DeserializeOwned>(&self, info: &GraphInfo) -> Result<(Graph, Summary)> {
        let summary = self.get_remote_column("summary", info)?.ok_or_else(|| self.build_error(StoreError::Corrupt))?;
        Ok((load_contents(self, info, None)?, serde_json::from_str(&summary)?))
    }

    /// Returns [`RemoteGraph::definitions`], if the graph is remote.
    pub fn get_remote_definitions(&self, info: &GraphInfo) -> Result<Option<String>> {
        self.get_remote_column("definitions", info)
    }

    fn get_remote_column(&self, column: &str, info: &GraphInfo) -> Result<Option<String>> {
        let mut statement =
            self.connection.prepare_cached(&format!("SELECT {column} FROM lode_remote_graph WHERE graph_id = ?"))?;
        Ok(statement.query_one([info.id], |row| row.get(0)).optional()?)
    }
}
