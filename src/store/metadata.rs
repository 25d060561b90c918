//! Descriptions of stored graphs, runs and results.

use std::ops::RangeInclusive;

use serde::de::DeserializeOwned;

use super::highlights::HighlightEntry;
use crate::Result;
use crate::search::StopReason;
use crate::text::format_count;

/// A stored graph, without its contents.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GraphInfo {
    pub(crate) id: i64,
    pub name: String,
    pub node_count: u64,
    pub edge_count: u64,
    /// Whether the edges are in a remote table, so that the graph cannot be loaded.
    pub is_remote: bool,
    /// For an older version of a graph, the name that it had before another graph took it.
    pub version_of: Option<String>,
    /// Whether the graph is a selection from another.
    pub is_derived: bool,
    /// The id of the graph that this one extends, if [`super::Store::append_graph`] made it. That may be dropped.
    pub(crate) appended_to: Option<i64>,
    /// The id of the first of the versions that share their rows.
    pub(super) base_id: i64,
}

impl GraphInfo {
    /// The name that all versions of this graph had when they were current.
    pub(crate) fn get_root_name(&self) -> &str {
        self.version_of.as_ref().unwrap_or(&self.name)
    }

    /// Whether the graph shares no rows of an earlier version.
    pub(super) fn is_base(&self) -> bool {
        self.base_id == self.id
    }

    /// Whether [`super::Store::append_graph`] made this version.
    pub fn is_appended(&self) -> bool {
        self.appended_to.is_some()
    }

    /// Returns a phrase such as `5 nodes and 1 edge`.
    pub(crate) fn format_size(&self) -> String {
        format!(
            "{} and {}",
            format_count(self.node_count, "node", "nodes"),
            format_count(self.edge_count, "edge", "edges")
        )
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RunStatus {
    Running,
    Complete,
    /// Ended by a limit or a cancellation. The stored results are valid.
    Stopped,
    Failed,
}

impl RunStatus {
    pub(super) fn from_name(name: &str) -> Option<Self> {
        [Self::Running, Self::Complete, Self::Stopped, Self::Failed].into_iter().find(|status| status.name() == name)
    }

    pub fn name(self) -> &'static str {
        ["running", "complete", "stopped", "failed"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultKind {
    Pattern,
    Rule,
    Anomaly,
}

impl ResultKind {
    pub const ALL: [Self; 3] = [Self::Pattern, Self::Rule, Self::Anomaly];

    pub fn name(self) -> &'static str {
        ["pattern", "rule", "anomaly"][self as usize]
    }

    pub fn plural_name(self) -> &'static str {
        ["patterns", "rules", "anomalies"][self as usize]
    }

    pub(crate) const fn table_name(self) -> &'static str {
        ["lode_pattern", "lode_rule", "lode_anomaly"][self as usize]
    }
}

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Run {
    pub id: i64,
    pub graph: GraphInfo,
    /// The run that holds the patterns of this run's rules, if it is a different run.
    pub parent: Option<i64>,
    /// The run that this one repeats, if `refresh` made it. That may have been dropped.
    pub previous: Option<i64>,
    /// The name of the miner.
    pub miner: String,
    pub options: serde_json::Value,
    pub status: RunStatus,
    /// Set if `status` is [`RunStatus::Stopped`].
    pub stop_reason: Option<StopReason>,
    pub seconds: f64,
    /// The ids of its patterns, rules and anomalies.
    pub ids: RangeInclusive<i64>,
    pub notes: Vec<String>,
    /// The id of the result that leads each line of its summary.
    pub highlights: Vec<i64>,
    /// The ids of the patterns that describe the graph in a summary without highlights.
    pub frequent_patterns: Vec<i64>,
    /// The version of the program, or `None` for a run of 0.1.0.
    pub version: Option<String>,
    /// The significance level, or `None` if the results were not tested.
    pub alpha: Option<f64>,
    pub(super) highlight_entries: Vec<HighlightEntry>,
    pub(super) significant_counts: [Option<u64>; 3],
    pub(super) result_counts: [u64; 3],
}

impl Run {
    pub fn count_results(&self, kind: ResultKind) -> u64 {
        self.result_counts[kind as usize]
    }

    /// Returns `None` if no result of that `kind` was tested.
    pub fn count_significant(&self, kind: ResultKind) -> Option<u64> {
        self.significant_counts[kind as usize]
    }

    /// Returns the entry of the result `id`, with its details if it is a highlight.
    pub fn get_highlight_entry(&self, id: i64) -> HighlightEntry {
        self.highlight_entries.iter().find(|entry| entry.id == id).cloned().unwrap_or_else(|| id.into())
    }

    /// Returns the id of each variant in the summary line that the result `id` leads.
    pub fn iter_variant_ids(&self, id: i64) -> impl Iterator<Item = i64> {
        let entries =
            self.highlight_entries.iter().skip_while(move |entry| entry.id != id || entry.variant_text.is_some());
        entries.skip(1).map_while(|entry| entry.variant_text.is_some().then_some(entry.id))
    }

    /// Deserializes `options` as the miner's own type.
    pub fn parse_options<T: DeserializeOwned>(&self) -> Result<T> {
        Ok(T::deserialize(&self.options)?)
    }
}

/// An existing pattern, rule or anomaly, with its run.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StoredResult {
    pub run: Run,
    pub kind: ResultKind,
    pub id: i64,
}

/// The stored test of one pattern or rule.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize)]
#[non_exhaustive]
pub struct Significance {
    pub expected_support: f64,
    pub p_value: f64,
    pub adjusted_p_value: f64,
}

impl Significance {
    /// Reads the three values from the consecutive columns at `first_column`, which are NULL for an untested result.
    pub(crate) fn from_row(row: &rusqlite::Row, first_column: usize) -> rusqlite::Result<Option<Self>> {
        let Some(expected_support) = row.get(first_column)? else { return Ok(None) };
        Ok(Some(Self {
            expected_support,
            p_value: row.get(first_column + 1)?,
            adjusted_p_value: row.get(first_column + 2)?,
        }))
    }
}
