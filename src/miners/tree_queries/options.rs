//! The options of the tree query miner.

use serde::{Deserialize, Serialize};

use super::error::TreeQueryError;
use super::focus_options::FocusOptions;
use crate::graph::Graph;
#[cfg(feature = "trino")]
use crate::levelwise::cluster::ClusterOptions;
use crate::levelwise::{EngineChoice, GraphStatistics, Labels, LevelwiseOptions, resolve_node};
use crate::search::{Ratio, RuleOptions, get_default_options};
use crate::statistics::SignificanceOptions;
use crate::store::Run;
use crate::{Error, Result};

/// The value of `lode_runs.miner`.
pub(super) const MINER_NAME: &str = "trees";

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[group(skip)]
#[command(after_help = "Examples:
  graphlode mine trees web.db --from edges.csv
  graphlode mine trees web.db --min-support 25 --max-nodes 4 --min-confidence 0.8
  graphlode mine trees shop.db --focus customer --conclusion churned
  graphlode mine trees shop.db --mention printer --only-labels bought
  graphlode mine trees web.db --engine trino://me@host:8080/lake/scratch --edge-table web.links --min-support 1%")]
pub struct Options {
    #[command(flatten)]
    #[serde(flatten)]
    pub levelwise: LevelwiseOptions,
    /// What the support counts [default: answers]
    #[arg(long, value_enum)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub support: Option<Measure>,
    /// The maximum number of graph nodes that a query may name
    #[arg(long, value_name = "N", default_value_t = 2)]
    pub max_constants: usize,
    /// Only queries that name this node, and the rules that lead to them
    #[arg(long, value_name = "NODE")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mention: Option<String>,
    /// Also use the attributes of nodes as conditions, with numbers cut into ranges. Each counts as a node and a constant
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub with_attributes: bool,
    /// Also keep queries that only add a fact about a constant, such as 'a' -> 'b' -> x1
    #[arg(long)]
    pub keep_padded: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub rules: RuleOptions,
    /// With --labels nodes or both, omit the rules that conclude a node's label
    #[arg(long)]
    pub no_label_rules: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub focus: FocusOptions,
    #[cfg(feature = "trino")]
    #[command(flatten)]
    #[serde(flatten)]
    pub cluster: ClusterOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Measure {
    /// The distinct tuples of a query's variables
    Answers,
    /// The member graphs of a collection in which a query has an answer
    Graphs,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

impl Options {
    /// Runs the checks that need no graph.
    pub(super) fn validate(&self) -> Result<()> {
        self.levelwise.validate()?;
        self.rules.validate()?;
        self.significance.validate()?;
        let default = Self::default();
        self.focus.validate(&[
            ("min_support_from", !self.levelwise.min_support_from.is_empty()),
            ("max_nodes", self.levelwise.max_nodes != default.levelwise.max_nodes),
            ("only_labels", !self.levelwise.only_labels.is_empty()),
            ("max_constants", self.max_constants != default.max_constants),
            ("mention", self.mention.is_some()),
            ("keep_padded", self.keep_padded),
        ])?;
        let graph_support_conflicts = [
            ("focus", self.focus.focus.is_some()),
            ("mention", self.mention.is_some()),
            ("with_attributes", self.with_attributes),
            ("alpha", self.significance.alpha.is_some()),
            #[cfg(feature = "trino")]
            ("edge_table", self.cluster.edge_table.is_some()),
        ];
        if let Some(conflict) = graph_support_conflicts.iter().find(|option| option.1)
            && self.support == Some(Measure::Graphs)
        {
            return Err(Error::invalid_argument(TreeQueryError::ConflictsWithGraphSupport(conflict.0)));
        }
        if self.with_attributes && !self.levelwise.get_labels().uses_edge_labels() {
            return Err(Error::invalid_argument(TreeQueryError::AttributesWithoutEdgeLabels));
        }
        if self.mention.is_some() && self.max_constants == 0 {
            return Err(Error::invalid_argument(TreeQueryError::MentionWithoutConstants));
        }
        #[cfg(feature = "trino")]
        self.cluster.validate()?;
        Ok(())
    }

    /// Returns a copy with every default resolved except `min_support`. Only the names of `graph` are read.
    pub(super) fn resolve(&self, graph: &Graph, statistics: &GraphStatistics) -> Result<Self> {
        self.validate()?;
        if let Some(name) = &self.mention {
            resolve_node(graph, name).map_err(Error::invalid_argument)?;
        }
        Ok(Self { levelwise: self.levelwise.resolve(graph, statistics)?, rules: self.rules.resolve(), ..self.clone() })
    }

    pub(super) fn choose_engine(&self) -> Result<EngineChoice> {
        cfg_select! {
            feature = "trino" => self.cluster.choose_engine(self.levelwise.counting),
            _ => Ok(EngineChoice::Sqlite(self.levelwise.counting)),
        }
    }

    /// `None` if no rules are mined.
    pub(super) fn get_min_confidence(&self) -> Option<Ratio> {
        self.rules.get_threshold()
    }
}

/// The value of `lode_runs.options`.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredOptions {
    #[serde(flatten)]
    pub options: Options,
    /// The antecedent that the user passed, in the notation.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lhs: Option<String>,
    /// Whether the graph's node labels are types that its edges determine.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_node_types: bool,
}

pub(super) fn read_run_labels(run: &Run) -> Result<Labels> {
    Ok(Labels::deserialize(&run.options["labels"])?)
}
