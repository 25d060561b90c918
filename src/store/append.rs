//! Appending edges and nodes to a stored graph, as a new version of it.

use rusqlite::Connection;

use super::addition::Addition;
use super::connection::Store;
use super::graph_contents::{insert_graph, read_time_scale};
use super::graphs::{find_unused_version_name, rename_to_version};
use super::metadata::GraphInfo;
use crate::Result;
use crate::error::{AppendError, StoreError};
use crate::graph::{Graph, NodeConflict, TimeInterval, TimeScale};

/// The result of [`Store::append_graph`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct AppendOutcome {
    /// The new version, or the old one if it has everything already.
    pub graph: GraphInfo,
    /// The new name of the old version, if there is a new one.
    pub previous_name: Option<String>,
    /// Why the new version is a full copy, if it does not share the rows of the old one.
    pub copy_reason: Option<&'static str>,
}

/// The columns of `lode_graph` that decide whether edges can be appended.
struct AppendTarget {
    undirected_count: u64,
    timed_count: u64,
    has_open_intervals: bool,
    is_from_tables: bool,
    has_history: bool,
}

impl Store {
    /// Stores the union of `old` and `added` in one transaction, as a new version that takes the name of `old`. It
    /// shares the rows of `old` where it can, so that the time and the space are proportional to the size of `added`.
    pub fn append_graph(&self, old: &GraphInfo, source: &str, added: Graph) -> Result<AppendOutcome> {
        let (scale, old_scale) = (self.check_append(old, &added)?, read_time_scale(&self.connection, old)?);
        let convert_times = |graph: Graph| {
            graph.with_time_scale(scale).ok_or_else(|| self.reject_append(old, AppendError::TimeOverflow))
        };
        let added = convert_times(added)?;
        let has_display_names = self.check_display_names(old, &added)?;
        self.task.start_stage(format!("appending to {}", old.name), None);
        let addition = match scale == old_scale {
            true => Addition::compare(self, old, &added)?,
            false => Err("the times have more decimals"),
        };
        let unchanged = AppendOutcome { graph: old.clone(), previous_name: None, copy_reason: None };
        let reason = match addition {
            Ok(addition) if addition.is_empty() => return Ok(unchanged),
            Ok(addition) => {
                return self.add_version(old, None, has_display_names, |_| addition.insert(self, old, source));
            }
            Err(reason) => reason,
        };
        let stored = self.load_graph_with_properties(old)?;
        self.cached_graph.take();
        let stored = convert_times(std::sync::Arc::unwrap_or_clone(stored))?;
        if let Some(NodeConflict { node, field, values }) = stored.find_node_conflict(&added) {
            return Err(self.reject_append(old, AppendError::NodeConflict { node, field, values }));
        }
        let union = stored.merge(&added);
        if union == stored {
            return Ok(unchanged);
        }
        self.add_version(old, Some(reason), has_display_names, |connection| {
            insert_graph(connection, &self.task, &old.name, source, &union)
        })
    }

    fn add_version(
        &self,
        old: &GraphInfo,
        copy_reason: Option<&'static str>,
        has_display_names: bool,
        insert: impl FnOnce(&Connection) -> Result<i64>,
    ) -> Result<AppendOutcome> {
        let previous_name = find_unused_version_name(&self.list_graphs()?, &old.name);
        self.write_transaction(|connection| {
            rename_to_version(connection, &old.name, &previous_name)?;
            let id = insert(connection)?;
            let sql = "UPDATE lode_graph SET appended_to = ?, version_of = ?, has_display_names = ? WHERE id = ?";
            Ok(connection.execute(sql, (old.id, &old.version_of, has_display_names, id))?)
        })?;
        Ok(AppendOutcome { graph: self.get_graph(Some(&old.name))?, previous_name: Some(previous_name), copy_reason })
    }

    fn read_append_target(&self, graph: &GraphInfo) -> Result<AppendTarget> {
        let sql = "SELECT undirected_edges, timed_edges, has_open_intervals, mapping IS NOT NULL,
                          id IN (SELECT graph_id FROM lode_series) FROM lode_graph WHERE id = ?";
        let (undirected_count, timed_count, has_open_intervals, is_from_tables, has_history) =
            self.connection.query_one(sql, [graph.id], |row| row.try_into())?;
        Ok(AppendTarget { undirected_count, timed_count, has_open_intervals, is_from_tables, has_history })
    }

    /// Returns the time scale of the union of `old` and `added`, or an error if they do not fit together.
    fn check_append(&self, old: &GraphInfo, added: &Graph) -> Result<TimeScale> {
        let target = self.read_append_target(old)?;
        let [old_scale, scale] = [read_time_scale(&self.connection, old)?, added.time_scale()];
        let has_times = added.edges.iter().any(|edge| edge.interval != TimeInterval::ALWAYS);
        let has_edges = old.edge_count > 0 && !added.edges.is_empty();
        let has_only = |directed| has_edges && added.edges.iter().all(|edge| edge.directed == directed);
        let cause = match () {
            () if old.is_remote => return Err(self.build_error(StoreError::RemoteEdges(old.name.clone()))),
            () if old.is_derived => AppendError::Derived,
            () if target.is_from_tables || added.provenance.mapping.is_some() => AppendError::Tables,
            () if target.has_history || added.history.is_some() => AppendError::History,
            () if target.has_open_intervals || added.provenance.has_open_intervals => AppendError::OpenIntervals,
            () if target.undirected_count == 0 && has_only(false) => AppendError::Direction("directed"),
            () if target.undirected_count == old.edge_count && has_only(true) => AppendError::Direction("undirected"),
            () if !has_times => return Ok(old_scale),
            () if target.timed_count == 0 => {
                return Ok(TimeScale { decimals: scale.decimals.max(old_scale.decimals), ..scale });
            }
            () if scale.unit != old_scale.unit => AppendError::TimeUnit,
            () => return Ok(TimeScale { decimals: scale.decimals.max(old_scale.decimals), ..scale }),
        };
        Err(self.reject_append(old, cause))
    }

    /// Returns whether either graph has display names. The keys behind them are not stored, so a key identifies the same
    /// node in both only if `added` has every node of `old` under the same name.
    fn check_display_names(&self, old: &GraphInfo, added: &Graph) -> Result<bool> {
        let sql = "SELECT has_display_names FROM lode_graph WHERE id = ?";
        if !added.provenance.has_display_names
            && !self.connection.query_one(sql, [old.id], |row| row.get::<_, bool>(0))?
        {
            return Ok(false);
        }
        match self.load_graph_names(old)?.nodes.iter().find(|name| added.find_node(name).is_none()) {
            Some(name) => Err(self.reject_append(old, AppendError::DisplayNames(name.to_owned()))),
            None => Ok(true),
        }
    }

    fn reject_append(&self, old: &GraphInfo, cause: AppendError) -> crate::Error {
        self.build_error(StoreError::Append { name: old.name.clone(), cause: Box::new(cause) })
    }
}
