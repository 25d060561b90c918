//! The graphs of a file: finding, saving, replacing and dropping them. A stored graph never changes.

use std::sync::Arc;

use itertools::Itertools;
use rusqlite::Connection;

use super::connection::Store;
use super::deletion::delete_graph;
use super::edge_records::load_edge_records;
use super::graph_contents::{insert_graph, load_contents, load_names};
use super::metadata::{GraphInfo, Run};
use super::provenance::load_provenance;
use super::runs::delete_run;
use crate::Result;
use crate::error::StoreError;
use crate::graph::Graph;
use crate::search::RunContext;

/// What [`Store::save_graph`] does when a different graph has the name.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum IfExists {
    Fail,
    /// Deletes the old graph or, if it has runs, keeps it for them under another name.
    Replace,
    /// Keeps the old graph under another name, unless it only extends the new graph with node data.
    KeepBoth,
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SaveOutcome {
    Added,
    /// An equal graph was already stored under the name.
    Unchanged,
    /// The graph of that name has the same edges and more node data, so it was kept and nothing was stored.
    Subsumed,
    Replaced,
    /// The old graph and its runs are kept under this name.
    Renamed(String),
}

impl Store {
    /// All graphs, oldest first.
    pub fn list_graphs(&self) -> Result<Vec<GraphInfo>> {
        if self.get_schema_version()? == 0 { Ok(Vec::new()) } else { self.select_graphs("ORDER BY id", []) }
    }

    /// Returns the graph `name` or, without a name, the only graph that is not an older version of another.
    pub fn get_graph(&self, name: Option<&str>) -> Result<GraphInfo> {
        let graphs = self.list_graphs()?;
        let list_names = || graphs.iter().map(|graph| graph.name.clone()).collect();
        let is_older_version =
            |graph: &GraphInfo| graphs.iter().any(|other| graph.version_of.as_ref() == Some(&other.name));
        let result = match name {
            _ if graphs.is_empty() => return Err(self.build_error(StoreError::NoGraphs)),
            Some(name) => (graphs.iter().find(|graph| graph.name == name))
                .ok_or_else(|| StoreError::UnknownGraph { name: name.to_owned(), available: list_names() }),
            None => (graphs
                .iter()
                .filter(|graph| !is_older_version(graph))
                .min_set_by_key(|graph| graph.is_derived)
                .into_iter()
                .exactly_one())
            .map_err(|_| StoreError::AmbiguousGraph(list_names())),
        };
        result.cloned().map_err(|cause| self.build_error(cause))
    }

    /// Loads the graph's contents, without the properties of its edges. The last graph is cached.
    pub fn load_graph(&self, info: &GraphInfo) -> Result<Arc<Graph>> {
        self.load_graph_in_context(info, None)
    }

    /// As [`Self::load_graph`], and includes [`Graph::edge_properties`] and [`Graph::provenance`].
    pub fn load_graph_with_properties(&self, info: &GraphInfo) -> Result<Arc<Graph>> {
        load_provenance(self, info, load_edge_records(self, info, self.load_graph(info)?)?)
    }

    /// Loads only the labels and the nodes of the graph.
    pub(crate) fn load_graph_names(&self, info: &GraphInfo) -> Result<Arc<Graph>> {
        load_names(self, info).map(Arc::new)
    }

    pub(super) fn load_graph_in_context(&self, info: &GraphInfo, context: Option<&RunContext>) -> Result<Arc<Graph>> {
        if info.is_remote {
            return Err(self.build_error(StoreError::RemoteEdges(info.name.clone())));
        }
        if let Some((id, graph)) = &*self.cached_graph.borrow()
            && *id == info.id
        {
            return Ok(graph.clone());
        }
        self.task.start_stage(format!("loading {}", info.name), None);
        let graph = Arc::new(load_contents(self, info, context)?);
        self.cached_graph.replace(Some((info.id, graph.clone())));
        Ok(graph)
    }

    /// Stores a graph in one transaction. `source` describes its origin.
    pub fn save_graph(
        &self,
        name: &str,
        source: &str,
        graph: Graph,
        if_exists: IfExists,
    ) -> Result<(GraphInfo, SaveOutcome)> {
        let graphs = self.list_graphs()?;
        let old = graphs.iter().find(|graph| graph.name == name);
        let is_equal = |stored: &GraphInfo| -> Result<bool> {
            let sizes = (graph.node_count() as u64, graph.edges().len() as u64);
            Ok(!stored.is_remote
                && (stored.node_count, stored.edge_count) == sizes
                && *self.load_graph_with_properties(stored)? == graph)
        };
        let is_subsumed_by = |stored: &GraphInfo| -> Result<bool> {
            let has_equal_size = !stored.is_remote && stored.edge_count == graph.edges().len() as u64;
            Ok(has_equal_size && self.load_graph_with_properties(stored)?.extends_with_node_data(&graph))
        };
        let outcome = match old {
            None => SaveOutcome::Added,
            Some(old) if is_equal(old)? => return Ok((old.clone(), SaveOutcome::Unchanged)),
            Some(old) if if_exists == IfExists::KeepBoth && is_subsumed_by(old)? => {
                return Ok((old.clone(), SaveOutcome::Subsumed));
            }
            // No source holds all of its edges, so it must not become an older version by accident.
            Some(old) if if_exists == IfExists::KeepBoth && old.is_appended() => {
                return Err(crate::Error::invalid_argument(format!(
                    "graph '{name}' has appended edges, which this input lacks or changes; leave the input out to use the \
                     stored graph, or import it with `append` or `replace`"
                )));
            }
            Some(_) if if_exists == IfExists::Fail => {
                return Err(self.build_error(StoreError::GraphExists(name.to_owned())));
            }
            Some(old) if if_exists == IfExists::Replace && self.list_graph_runs(old)?.is_empty() => {
                SaveOutcome::Replaced
            }
            Some(_) => SaveOutcome::Renamed(find_unused_version_name(&graphs, name)),
        };
        // If an older version equals `graph`, that version is renamed and no copy is stored.
        let mut equal_version_id = None;
        for version in graphs.iter().filter(|stored| old.is_some() && stored.version_of.as_deref() == Some(name)) {
            if is_equal(version)? {
                equal_version_id = Some(version.id);
            }
        }
        self.cached_graph.take();
        let write = |connection: &Connection| {
            self.update_schema()?;
            match (&outcome, old) {
                (SaveOutcome::Replaced, Some(old)) => delete_graph(connection, old)?,
                (SaveOutcome::Renamed(version_name), _) => _ = rename_to_version(connection, name, version_name)?,
                _ => {}
            }
            let Some(id) = equal_version_id else { return insert_graph(connection, &self.task, name, source, &graph) };
            connection.execute("UPDATE lode_graph SET name = ?, version_of = NULL WHERE id = ?", (name, id))?;
            Ok(id)
        };
        let id = if outcome == SaveOutcome::Replaced {
            self.write_cascading(write)?
        } else {
            self.write_transaction(write)?
        };
        self.cached_graph.replace(Some((
            id,
            Arc::new(Graph { edge_properties: Default::default(), provenance: Default::default(), ..graph }),
        )));
        Ok((self.get_graph(Some(name))?, outcome))
    }

    /// Drops `graph` and gives its name back to the graph `version_name` that it replaced. Returns false, and does
    /// nothing, if `graph` has runs.
    pub fn revert_replacement(&self, graph: &GraphInfo, version_name: &str) -> Result<bool> {
        if !self.list_graph_runs(graph)?.is_empty() {
            return Ok(false);
        }
        self.cached_graph.take();
        self.write_cascading(|connection| {
            delete_graph(connection, graph)?;
            connection
                .execute("UPDATE lode_graph SET name = version_of, version_of = NULL WHERE name = ?", [version_name])?;
            Ok(true)
        })
    }

    /// Drops a graph that has no runs.
    pub fn drop_graph(&self, graph: &GraphInfo) -> Result<()> {
        match self.list_graph_runs(graph)?.len() {
            0 => self.drop_graph_with_runs(graph),
            run_count => Err(self.build_error(StoreError::GraphHasRuns { name: graph.name.clone(), run_count })),
        }
    }

    pub fn drop_graph_with_runs(&self, graph: &GraphInfo) -> Result<()> {
        let newest_first = self.list_graph_runs(graph)?;
        self.write_cascading(|connection| {
            newest_first.iter().try_for_each(|run| delete_run(connection, run))?;
            delete_graph(connection, graph)
        })
    }

    /// Drops every `lode_` table and view, which leaves only the user's own objects in the file.
    pub fn drop_all(self) -> Result<()> {
        self.write_transaction(|connection| {
            let sql = "SELECT type, name FROM sqlite_schema WHERE type IN ('table', 'view') AND name GLOB 'lode_*'";
            let objects: Vec<(String, String)> =
                connection.prepare(sql)?.query_map([], |row| row.try_into())?.try_collect()?;
            for (object_type, name) in objects {
                connection.execute(&format!("DROP {object_type} IF EXISTS \"{}\"", name.replace('"', "\"\"")), [])?;
            }
            Ok(())
        })
    }

    fn list_graph_runs(&self, graph: &GraphInfo) -> Result<Vec<Run>> {
        self.select_runs("WHERE graph_id = ? ORDER BY id DESC", [graph.id])
    }

    pub(super) fn select_graphs(&self, filter: &str, parameters: impl rusqlite::Params) -> Result<Vec<GraphInfo>> {
        let mut statement = self.connection.prepare_cached(&format!(
            "SELECT id, name, nodes, edges, id IN (SELECT graph_id FROM lode_remote_graph), version_of, is_derived,
                    appended_to, base_id
             FROM lode_graph {filter}"
        ))?;
        let graphs = statement.query_map(parameters, |row| {
            Ok(GraphInfo {
                id: row.get(0)?,
                name: row.get(1)?,
                node_count: row.get(2)?,
                edge_count: row.get(3)?,
                is_remote: row.get(4)?,
                version_of: row.get(5)?,
                is_derived: row.get(6)?,
                appended_to: row.get(7)?,
                base_id: row.get(8)?,
            })
        })?;
        Ok(graphs.collect::<Result<_, _>>()?)
    }
}

pub(super) fn rename_to_version(connection: &Connection, name: &str, version_name: &str) -> Result<usize> {
    Ok(connection.execute("UPDATE lode_graph SET name = ?, version_of = name WHERE name = ?", [version_name, name])?)
}

/// Returns the new name for the graph `name` when another graph replaces it. A later version gets a higher number, even
/// after earlier ones were dropped.
pub(super) fn find_unused_version_name(graphs: &[GraphInfo], name: &str) -> String {
    let parse_number = |graph: &GraphInfo| graph.name.strip_prefix(name)?.strip_prefix('@')?.parse::<u64>().ok();
    let versions = graphs.iter().filter(|graph| graph.version_of.as_deref() == Some(name));
    let mut names =
        (versions.filter_map(parse_number).max().unwrap_or(0) + 1..).map(|number| format!("{name}@{number}"));
    names
        .find(|candidate| graphs.iter().all(|graph| graph.name != *candidate))
        .expect("the sequence of names is unbounded")
}
