//! The options of the dynamic-rule miner.

use serde::{Deserialize, Serialize};

use super::error::DynamicError;
use crate::graph::ticks::TickDuration;
use crate::graph::{LabelId, TimeValue};
use crate::import::{deserialize_time, parse_time};
use crate::search::{Ratio, RuleOptions, Support, get_default_options};
use crate::statistics::SignificanceOptions;
use crate::{Error, Result};

/// The elements whose times are reduced to their sign.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TimeAbstraction {
    /// Keep the number of steps since the last change of each node and edge
    None,
    /// Ignore the times of nodes, and keep those of edges
    Nodes,
    /// Ignore the times of nodes and edges
    All,
}

/// The definition of support.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SupportMeasure {
    /// The number of steps with an occurrence, or the number of series if there are several
    #[default]
    Steps,
    /// The maximum number of node-disjoint occurrences, summed over all steps
    Disjoint,
}

/// Whether patterns distinguish the labels of nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum NodeLabels {
    /// Patterns distinguish the labels of nodes
    Keep,
    /// All nodes are alike
    Ignore,
    /// A node's label is its name, so that rules can name nodes. The cases of a case log keep their label
    Names,
}

/// Whether patterns distinguish an edge that ends or is renewed in a step from one that is unchanged.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum EdgeEndings {
    Keep,
    Ignore,
}

/// What the confidence of a rule counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ConfidenceMeasure {
    /// The share of the antecedent's occurrences at which the rule holds
    #[default]
    Occurrences,
    /// The paper's measure: support over the support of the antecedent. Rules are not tested against chance
    Steps,
}

/// The options of [`DynamicRules`](super::DynamicRules).
#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
#[command(about = None, long_about = None, after_help = "Examples:
  graphlode mine dynamic orders.db --from datasets/orders.csv --min-support 20% --min-outlierness 0.9
  graphlode mine dynamic mail.db --from mail.csv --tick 1d --min-support 5%")]
#[group(skip)]
#[serde(default)]
pub struct Options {
    /// Keep patterns with this support: a count, or a share of the steps (of the series, if there are several)
    /// [default: the lowest that fits a fixed work budget]
    #[arg(long, value_name = "K|P%")]
    pub min_support: Option<Support>,
    #[command(flatten)]
    #[serde(flatten)]
    pub rules: RuleOptions,
    /// What confidence and outlierness count
    #[arg(long, value_enum, value_name = "MEASURE", default_value_t)]
    pub confidence: ConfidenceMeasure,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
    /// Also find anomalies: deviations from a rule, and unexpected additions to it, with at least this outlierness, from 0 to 1
    #[arg(long, value_name = "A")]
    pub min_outlierness: Option<Ratio>,
    /// Include only elements that changed within this many steps; 0 includes all. With --tick it may be a duration
    #[arg(long, value_name = "STEPS", default_value = "10")]
    pub window: TickDuration,
    /// The elements whose times are ignored [default: none, or nodes with --tick; without --min-support, coarser if
    /// no change recurs]
    #[arg(long, value_enum, value_name = "ELEMENTS")]
    pub time_abstraction: Option<TimeAbstraction>,
    /// Whether patterns distinguish node labels [default: keep; ignore if a node has several, or without
    /// --min-support if they split timed edges into many types]
    #[arg(long, value_enum, value_name = "MODE")]
    pub node_labels: Option<NodeLabels>,
    /// Whether it is a change that an edge ends or is renewed [default: keep; without --min-support, ignore if the edges
    /// are momentary events]
    #[arg(long, value_enum, value_name = "MODE")]
    pub edge_endings: Option<EdgeEndings>,
    /// The definition of support
    #[arg(long, value_enum, value_name = "MEASURE", default_value_t)]
    pub support: SupportMeasure,
    /// Split timed edges into snapshots of this duration, such as 1d, and use their differences as the steps
    /// [default: a round duration that gives up to 2000 steps, or 200 if only those show a rule]
    #[arg(long, value_name = "DURATION")]
    pub tick: Option<TickDuration>,
    /// The maximum number of edges in a pattern [default: no limit; without --min-support, what fits the work budget]
    #[arg(long, value_name = "N")]
    pub max_edges: Option<usize>,
    /// The maximum number of nodes in a pattern [default: no limit]
    #[arg(long, value_name = "N")]
    pub max_nodes: Option<usize>,
    /// Use only what happened before this time or date, or this step of a change log, leaving the rest for `graphlode score`
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = parse_time)]
    #[serde(deserialize_with = "deserialize_time")]
    pub until: Option<TimeValue>,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

impl Options {
    /// Returns the label that patterns see for a node with `label`.
    pub(super) fn map_node_label(&self, label: LabelId) -> LabelId {
        if self.node_labels == Some(NodeLabels::Ignore) { LabelId::NONE } else { label }
    }

    /// Rejects combinations of options that are invalid for every graph.
    pub(super) fn validate(&self) -> Result<()> {
        self.rules.validate()?;
        self.significance.validate()?;
        let is_disjoint = self.support == SupportMeasure::Disjoint;
        let conflict = match self {
            Self { min_support: Some(Support::Share(_)), .. } if is_disjoint => DynamicError::RelativeDisjointSupport,
            Self { min_outlierness: Some(_), .. } if is_disjoint => DynamicError::AnomaliesWithDisjointSupport,
            Self { min_outlierness: Some(_), .. } if self.rules.no_rules => DynamicError::AnomaliesWithoutRules,
            Self { confidence: ConfidenceMeasure::Steps, .. } if self.significance.alpha.is_some() => {
                DynamicError::AlphaWithStepConfidence
            }
            Self { max_nodes: Some(0), .. } => DynamicError::ZeroMaxNodes,
            _ => return Ok(()),
        };
        Err(Error::invalid_argument(conflict))
    }
}
