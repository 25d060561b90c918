//! Where graphs come from: the source of an imported graph, and the graph and the steps behind a derived one.

use rusqlite::{Connection, OptionalExtension};
use serde::{Deserialize, Serialize};

use super::connection::Store;
use super::graphs::{IfExists, find_unused_version_name, rename_to_version};
use super::metadata::GraphInfo;
use crate::Result;
use crate::graph::Graph;
use crate::selection::SelectionOptions;

/// The suffix of the name under which `refresh` builds a version, until its runs are complete.
pub(super) const STAGING_SUFFIX: &str = "@new";

/// A row of `lode_source`. The module `database` defines the two JSON texts.
#[derive(Clone, Debug)]
pub(crate) struct SourceRecord {
    pub specification: String,
    pub fingerprint: String,
    /// Equal for the versions of one graph, and different for an unrelated graph that only had the same name.
    pub lineage_id: i64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum DerivationStep {
    Selection(SelectionOptions),
    /// The miner derives the graph if its boolean option of this name is set.
    MinerOption(String),
}

/// A row of `lode_derivation`.
#[derive(Clone, Debug)]
pub(crate) struct DerivationRecord {
    /// The version from which the steps start. It may have been dropped.
    pub root_id: i64,
    /// The name of the current version of that graph.
    pub root_name: String,
    pub steps: Vec<DerivationStep>,
}

impl GraphInfo {
    pub(crate) fn get_staging_name(&self) -> String {
        format!("{}{STAGING_SUFFIX}", self.name)
    }

    /// Whether the graph is a version that `refresh` has not published.
    pub(crate) fn is_staged(&self) -> bool {
        self.version_of.is_some() && self.name.strip_suffix(STAGING_SUFFIX) == self.version_of.as_deref()
    }
}

impl Store {
    pub(crate) fn find_source(&self, graph: &GraphInfo) -> Result<Option<SourceRecord>> {
        let sql = "SELECT specification, fingerprint, lineage_id FROM lode_source WHERE graph_id = ?";
        let row = self.connection.query_one(sql, [graph.id], |row| row.try_into()).optional()?;
        Ok(row.map(|(specification, fingerprint, lineage_id)| SourceRecord { specification, fingerprint, lineage_id }))
    }

    pub(crate) fn save_source(&self, graph: &GraphInfo, source: &SourceRecord) -> Result<()> {
        let sql = "REPLACE INTO lode_source (graph_id, specification, fingerprint, lineage_id) VALUES (?, ?, ?, ?)";
        let row = (graph.id, &source.specification, &source.fingerprint, source.lineage_id);
        self.write_transaction(|connection| Ok(connection.execute(sql, row).map(drop)?))
    }

    pub(crate) fn find_derivation(&self, graph: &GraphInfo) -> Result<Option<DerivationRecord>> {
        let sql = "SELECT root_id, root_name, steps FROM lode_derivation WHERE graph_id = ?";
        let row = self.connection.query_one(sql, [graph.id], |row| <(_, _, String)>::try_from(row)).optional()?;
        let Some((root_id, root_name, steps)) = row else { return Ok(None) };
        Ok(Some(DerivationRecord { root_id, root_name, steps: serde_json::from_str(&steps)? }))
    }

    /// Stores `graph`, which `step` derives from `base`, under the name of `base` plus `suffix`. It is never the default
    /// graph.
    pub(crate) fn save_derived_graph(
        &self,
        (base, step): (&GraphInfo, DerivationStep),
        suffix: &str,
        source: &str,
        graph: Graph,
    ) -> Result<GraphInfo> {
        let root_name = base.get_root_name().to_owned();
        let mut record =
            self.find_derivation(base)?.unwrap_or(DerivationRecord { root_id: base.id, root_name, steps: Vec::new() });
        record.steps.push(step);
        self.write_transaction(|connection| {
            let (saved, _) = self.save_graph(&format!("{}{suffix}", base.name), source, graph, IfExists::KeepBoth)?;
            connection.execute("UPDATE lode_graph SET is_derived = 1 WHERE id = ?", [saved.id])?;
            connection.execute(
                "REPLACE INTO lode_derivation (graph_id, root_id, root_name, steps) VALUES (?, ?, ?, ?)",
                (saved.id, record.root_id, &record.root_name, serde_json::to_string(&record.steps)?),
            )?;
            Ok(GraphInfo { is_derived: true, ..saved })
        })
    }

    /// Stores `graph` as the next version of `current`, which keeps its name until [`Self::publish_version`].
    pub(crate) fn stage_version(
        &self,
        current: &GraphInfo,
        description: &str,
        graph: Graph,
        source: &SourceRecord,
    ) -> Result<GraphInfo> {
        self.write_transaction(|connection| {
            let (staged, _) = self.save_graph(&current.get_staging_name(), description, graph, IfExists::Fail)?;
            connection.execute("UPDATE lode_graph SET version_of = ? WHERE id = ?", (&current.name, staged.id))?;
            self.save_source(&staged, source)?;
            self.get_graph(Some(&staged.name))
        })
    }

    /// Returns the graphs that are derived from the version `root`, and `root` itself as the last.
    pub(crate) fn list_with_derived(&self, root: &GraphInfo) -> Result<Vec<GraphInfo>> {
        let filter =
            "WHERE id = ?1 OR id IN (SELECT graph_id FROM lode_derivation WHERE root_id = ?1) ORDER BY id DESC";
        self.select_graphs(filter, [root.id])
    }

    /// Gives `staged` and the graphs derived from it their final names. The graphs that had those become older versions.
    /// Call it inside a write transaction.
    pub(crate) fn publish_version(&self, connection: &Connection, staged: &GraphInfo, name: &str) -> Result<()> {
        for graph in self.list_with_derived(staged)? {
            let final_name = graph.name.replacen(&staged.name, name, 1);
            rename_to_version(connection, &final_name, &find_unused_version_name(&self.list_graphs()?, &final_name))?;
            connection.execute(
                "UPDATE lode_graph SET name = ?, version_of = NULL, source = iif(is_derived, replace(source, ?, ?), source)
                 WHERE id = ?",
                (final_name, &staged.name, name, graph.id),
            )?;
        }
        Ok(())
    }

    /// Whether a stored prediction or score refers to `graph`.
    pub(crate) fn has_evaluations(&self, graph: &GraphInfo) -> Result<bool> {
        let sql = "SELECT 1 FROM lode_prediction WHERE graph_id = ?1
                   UNION ALL SELECT 1 FROM lode_score WHERE ?1 IN (graph_id, test_graph_id)";
        Ok(self.connection.prepare(sql)?.exists([graph.id])?)
    }
}
