//! The options that tree queries and Horn rules share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::error::LevelwiseError;
use super::names::resolve_label;
use super::statistics::GraphStatistics;
use crate::graph::{Graph, LabelId};
use crate::search::{Support, ThresholdNote, get_default_options};
use crate::{Error, Result};

/// The upper bound of `max_nodes`. Larger trees have millions of templates.
pub(crate) const MAX_NODES: usize = 8;

#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(about = None, long_about = None)]
pub struct LevelwiseOptions {
    /// Keep queries with at least this many answers: a count, or a share of the nodes such as 5% [default: chosen
    /// for the graph]
    #[arg(long, value_name = "K")]
    pub min_support: Option<Support>,
    /// A higher support for larger queries: 4=500 means a support of 500 from 4 nodes on; may be repeated
    #[arg(long, value_name = "NODES=K", value_parser = parse_size_threshold)]
    #[serde(with = "size_thresholds", skip_serializing_if = "Vec::is_empty")]
    pub min_support_from: Vec<(usize, u64)>,
    /// The maximum number of nodes in a query
    #[arg(long, value_name = "N", default_value_t = 3)]
    pub max_nodes: usize,
    /// The directions that the edges of a query may have
    #[arg(long, value_enum, default_value_t)]
    pub directions: Directions,
    /// The labels that queries distinguish [default: edges]
    #[arg(long, value_enum)]
    pub labels: Option<Labels>,
    /// Only queries whose edges, or whose nodes, have one of these labels
    #[arg(long, value_name = "LABEL,…", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub only_labels: Vec<String>,
    /// How answers are counted
    #[arg(long, value_enum, default_value_t)]
    pub counting: Counting,
}

impl Default for LevelwiseOptions {
    fn default() -> Self {
        get_default_options()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Directions {
    /// Edges may point either way: x1 -> _ <- x2
    #[default]
    Any,
    /// Edges point away from one root, as in the paper
    Out,
}

/// The kinds of label that queries distinguish.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Labels {
    Edges,
    Nodes,
    Both,
    None,
}

impl Labels {
    pub(crate) fn new(uses_edge_labels: bool, uses_node_labels: bool) -> Self {
        match (uses_edge_labels, uses_node_labels) {
            (true, true) => Self::Both,
            (true, false) => Self::Edges,
            (false, true) => Self::Nodes,
            (false, false) => Self::None,
        }
    }

    pub fn uses_edge_labels(self) -> bool {
        matches!(self, Self::Edges | Self::Both)
    }

    pub fn uses_node_labels(self) -> bool {
        matches!(self, Self::Nodes | Self::Both)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Counting {
    /// Stock SQL where its estimated cost is small, and a built-in table function elsewhere
    #[default]
    Auto,
    /// Only the built-in table function
    Native,
    /// Only stock SQL: slower, with the same results
    Sql,
}

/// The label ids of `only_labels`. An empty list permits every label.
#[derive(Clone, Debug, Default)]
pub(crate) struct LabelFilter {
    pub edge_labels: Vec<u32>,
    pub node_labels: Vec<u32>,
}

impl LevelwiseOptions {
    /// Runs the checks that need no graph.
    pub(crate) fn validate(&self) -> Result<()> {
        if !(2..=MAX_NODES).contains(&self.max_nodes) {
            let error = LevelwiseError::MaxNodesOutOfRange { value: self.max_nodes, limit: MAX_NODES };
            return Err(Error::invalid_argument(error));
        }
        for (node_count, support) in &self.min_support_from {
            parse_size_threshold(&format!("{node_count}={support}")).map_err(Error::invalid_argument)?;
        }
        Ok(())
    }

    /// Returns a copy in which `labels` is set, a share in `min_support` is a count, and `min_support_from` is sorted
    /// with one entry for each node count. Only the names of `graph` are read.
    pub(crate) fn resolve(&self, graph: &Graph, statistics: &GraphStatistics) -> Result<Self> {
        self.validate()?;
        let LabelFilter { edge_labels, node_labels } = self.resolve_label_filter(graph, statistics)?;
        let requested = self.labels.unwrap_or(Labels::new(true, !node_labels.is_empty()));
        let labels =
            Labels::new(requested.uses_edge_labels() && statistics.has_edge_labels(), requested.uses_node_labels());
        let is_used = |label: &u32| {
            (labels.uses_edge_labels() && edge_labels.contains(label))
                || (labels.uses_node_labels() && node_labels.contains(label))
        };
        if let Some(&excluded) = edge_labels.iter().chain(&node_labels).find(|label| !is_used(label)) {
            let name = graph.label_name(LabelId(excluded)).to_owned();
            return Err(Error::invalid_argument(LevelwiseError::ExcludedLabel(name)));
        }
        Ok(Self {
            min_support: self.min_support.map(|support| Support::Count(support.resolve(statistics.count_nodes()))),
            min_support_from: BTreeMap::from_iter(self.min_support_from.iter().copied()).into_iter().collect(),
            labels: Some(labels),
            ..self.clone()
        })
    }

    pub(crate) fn resolve_label_filter(&self, graph: &Graph, statistics: &GraphStatistics) -> Result<LabelFilter> {
        let mut filter = LabelFilter::default();
        for name in &self.only_labels {
            let label = resolve_label(graph, name).map_err(Error::invalid_argument)?;
            filter.edge_labels.extend(statistics.has_edges_with_label(LabelId(label)).then_some(label));
            filter.node_labels.extend(statistics.has_nodes_with_label(LabelId(label)).then_some(label));
        }
        Ok(filter)
    }

    /// The value of `labels` in resolved options.
    pub(crate) fn get_labels(&self) -> Labels {
        self.labels.unwrap_or(Labels::Edges)
    }

    /// The threshold of resolved options for queries with `node_count` nodes; 0 gives `min_support` itself. It is
    /// non-decreasing in `node_count`, so a generalisation that removes nodes from a frequent query is frequent.
    pub(crate) fn get_min_support(&self, node_count: usize) -> u64 {
        let min_support = self.min_support.map_or(1, |support| support.resolve(0));
        let applicable = self.min_support_from.iter().filter(|&&(min_nodes, _)| min_nodes <= node_count);
        applicable.map(|&(_, support)| support).fold(min_support, u64::max)
    }

    /// Sets the entry of `min_support_from` for `node_count`.
    pub(crate) fn set_min_support_from(&mut self, node_count: usize, support: u64) {
        self.min_support_from.retain(|&(min_nodes, _)| min_nodes != node_count);
        self.min_support_from.push((node_count, support));
        self.min_support_from.sort_unstable();
    }

    /// The note that reports the selected thresholds.
    pub(crate) fn create_threshold_note(&self) -> ThresholdNote {
        let note = ThresholdNote::new(self.min_support.map_or(1, |support| support.resolve(0)));
        self.min_support_from.iter().fold(note, |note, (node_count, support)| {
            note.with_option("min_support_from", format_args!("{node_count}={support}"))
        })
    }
}

fn parse_size_threshold(text: &str) -> Result<(usize, u64), LevelwiseError> {
    let parse = |(node_count, support): (&str, &str)| {
        Some((node_count.parse().ok()?, support.parse::<i64>().ok()?.try_into().ok()?))
    };
    text.split_once('=').and_then(parse).ok_or_else(|| LevelwiseError::InvalidSizeThreshold(text.to_owned()))
}

/// `min_support_from` as a JSON object: `{"4": 500}`.
mod size_thresholds {
    use std::collections::BTreeMap;

    use serde::{Deserialize, Deserializer, Serializer, de};

    pub(super) fn serialize<S: Serializer>(thresholds: &[(usize, u64)], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(thresholds.iter().copied())
    }

    /// Reads the keys as strings, because serde does not convert them to integers inside a flattened struct.
    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<(usize, u64)>, D::Error> {
        let entries = BTreeMap::<String, u64>::deserialize(deserializer)?.into_iter();
        let texts = entries.map(|(node_count, support)| format!("{node_count}={support}"));
        texts.map(|text| super::parse_size_threshold(&text).map_err(de::Error::custom)).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn size_thresholds_round_trip_through_a_flattened_struct() {
        #[derive(Serialize, Deserialize)]
        struct Outer {
            #[serde(flatten)]
            levelwise: LevelwiseOptions,
        }
        let json = serde_json::json!({"min_support": 25, "min_support_from": {"4": 500, "5": 300}});
        let outer: Outer = serde_json::from_value(json.clone()).unwrap();
        assert_eq!([3, 4, 5].map(|node_count| outer.levelwise.get_min_support(node_count)), [25, 500, 500]);
        let serialized = serde_json::to_value(outer).unwrap();
        assert_eq!(serialized["min_support_from"], json["min_support_from"]);
        assert_eq!(serialized["min_support"], json["min_support"]);
    }
}
