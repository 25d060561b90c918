//! The options of `predict` and `score`, and the rules and graph to which they apply.

use std::num::NonZero;

use serde::{Deserialize, Serialize};

use super::error::PredictionError;
use crate::graph::TimeValue;
use crate::import::parse_time;
use crate::store::{GraphInfo, Run};
use crate::{Error, Result};

/// Selects stored rules, and the graph in which their antecedents are matched.
#[derive(Clone, Copy, Debug)]
pub struct RuleScope<'a> {
    pub run: &'a Run,
    /// One rule of `run`, or `None` for all.
    pub rule: Option<i64>,
    pub graph: &'a GraphInfo,
    /// Whether the caller named `graph`. Without `held_out`, an evaluation then recounts the rules in it.
    pub is_graph_explicit: bool,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct PredictionOptions {
    /// Only predictions about this node
    #[arg(long, value_name = "NAME")]
    pub node: Option<String>,
    /// Only edges from this node
    #[arg(long, value_name = "NAME", conflicts_with = "node")]
    pub source: Option<String>,
    /// Only edges with this label
    #[arg(long, value_name = "NAME")]
    pub label: Option<String>,
    /// Only edges to this node
    #[arg(long, value_name = "NAME", conflicts_with = "node")]
    pub target: Option<String>,
    /// Recommend the best N edges from every node
    #[arg(long, value_name = "N", conflicts_with_all = ["node", "source", "target", "top"])]
    pub per_node: Option<NonZero<usize>>,
    /// List every rule that makes a prediction, not only the best
    #[arg(long)]
    pub all: bool,
    /// Temporal and dynamic rules: predict from what happened before this time or date [default: from all of the graph]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = parse_time)]
    pub at: Option<TimeValue>,
    /// Find the best N edges, or all with 0. At least 100000 are stored, and never fewer than before [default: 100000]
    #[arg(long, value_name = "N")]
    pub top: Option<usize>,
    /// Do not write to lode_predictions. Only predictions for the whole graph are ever written
    #[arg(long)]
    pub no_store: bool,
    /// The maximum number of rows to list.
    #[arg(skip)]
    pub limit: Option<u64>,
}

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default)]
pub struct EvaluationOptions {
    /// Temporal and dynamic rules: check on what happened from this time or date on [default: the run's --until, or all of
    /// another graph]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, value_parser = parse_time)]
    pub since: Option<TimeValue>,
    /// Tree rules, closing rules and sequences: measure their predictions against the edges of this graph. Without it, --graph counts
    /// the rules again in another graph [default: the other half of a `graphlode split`]
    #[arg(long, value_name = "NAME")]
    pub held_out: Option<String>,
    /// With held-out edges: a graph of further true edges, such as the validation set, which do not count as errors.
    /// May be repeated
    #[arg(long, value_name = "NAME")]
    pub filter: Vec<String>,
    /// Do not write to lode_scores; --rule implies this
    #[arg(long)]
    pub no_store: bool,
    /// With held-out edges: the values of K for the precision of the best K predictions [default: 10,100,1000]
    #[arg(long, value_name = "K,…", value_delimiter = ',')]
    pub precision_at: Vec<NonZero<usize>>,
    /// The maximum number of rules to list.
    #[arg(skip)]
    pub limit: Option<u64>,
}

impl PredictionOptions {
    /// Whether edge predictions for `scope` replace the rows of `lode_predictions`.
    pub fn is_stored(&self, scope: RuleScope) -> bool {
        let is_filtered = self.node.is_some() || self.list_edge_options().iter().any(|option| option.1);
        !self.no_store && !is_filtered && scope.rule.is_none()
    }

    /// Returns the options that select among predicted edges, in the form of [`reject_options`].
    pub(crate) fn list_edge_options(&self) -> [(&'static str, bool); 4] {
        [
            ("source", self.source.is_some()),
            ("label", self.label.is_some()),
            ("target", self.target.is_some()),
            ("per_node", self.per_node.is_some()),
        ]
    }
}

impl EvaluationOptions {
    /// Whether an evaluation of edge rules counts their supports in `scope.graph`, instead of predicting edges.
    pub(super) fn is_recount(&self, scope: RuleScope) -> bool {
        self.held_out.is_none() && scope.is_graph_explicit
    }

    /// Whether the metrics of edge predictions for `scope` replace rows of `lode_scores`.
    pub fn is_stored(&self, scope: RuleScope) -> bool {
        !self.no_store && !self.is_recount(scope) && scope.rule.is_none()
    }
}

/// Returns an error for the first of `options` that is set. Each is an option name and whether it is set.
pub(crate) fn reject_options(applies_to: &'static str, options: &[(&'static str, bool)]) -> Result<()> {
    match options.iter().find(|&&(_, is_set)| is_set) {
        Some(&(option, _)) => Err(Error::invalid_argument(PredictionError::InapplicableOption { option, applies_to })),
        None => Ok(()),
    }
}
