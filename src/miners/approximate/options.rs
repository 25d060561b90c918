//! The options of the approximate miner.

use rust_decimal::Decimal;
use serde::{Deserialize, Serialize};

use crate::graph::Graph;
use crate::search::{Support, get_default_options};
use crate::statistics::SignificanceOptions;

/// A stored edge encodes its two positions in one integer, with this many values for each.
pub(super) const MAX_NODES: usize = 32;
const MAX_DISTANCE_CAP: u8 = 32;
/// With the 28 decimals that a penalty may have, sums of costs up to this value fit in 128 bits.
const MAX_TOLERANCE: u32 = 1_000_000;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("`tolerance` must be from 0 to {MAX_TOLERANCE}, not {0}")]
    Tolerance(Decimal),
    #[error("`max_nodes` must be from 1 to {MAX_NODES}, not {0}")]
    MaxNodes(usize),
    #[error("`distance_cap` must be from 2, which compares edges only, to {MAX_DISTANCE_CAP}, not {0}")]
    DistanceCap(u8),
    #[error("`by_shape` requires `tolerance=0` and `distance_cap=2`")]
    InexactShapes,
    #[error("`{0}` cannot be used with `{1}`")]
    Conflict(&'static str, &'static str),
}

#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(
    after_help = "A node matches those that --similar pairs it with, or without similarities those with its label.

Examples:
  graphlode mine approx net.db --from edges.csv --similar similar.csv
  graphlode mine approx net.db --from edges.csv --nodes labels.csv
  graphlode mine approx net.db --min-support 3 --tolerance 1.5 --max-nodes 5
  graphlode mine approx net.db --like a,b,c
  graphlode mine approx net.db --greedy --tolerance 3"
)]
#[serde(default)]
#[group(skip)]
pub struct Options {
    /// Minimum number of disjoint occurrences, including the pattern itself: a count, or a percentage of the nodes
    /// [default: 2, or more in a large graph]
    #[arg(long, value_name = "K")]
    pub min_support: Option<Support>,
    /// Maximum cost of an occurrence: the penalties of its nodes, plus 1 for each missing or extra edge
    /// [default: 1, or 0 by label]
    #[arg(long, value_name = "D", allow_negative_numbers = true, value_parser = parse_decimal)]
    pub tolerance: Option<Decimal>,
    /// Maximum number of nodes in a pattern [default: 4, with --by-shape up to 6, or with --greedy 32]
    #[arg(long, value_name = "N")]
    pub max_nodes: Option<usize>,
    /// Compare distances up to this many hops; 2 compares edges only
    #[arg(long, value_name = "HOPS", default_value_t = 2)]
    pub distance_cap: u8,
    /// Also store the patterns that are contained in a larger frequent pattern
    #[arg(long)]
    pub all: bool,
    /// Match nodes by label, even if the graph has similarities
    #[arg(long)]
    pub by_label: bool,
    /// Match by label, and store one pattern for each frequent shape [default for exact matching by label, without
    /// --min-support, --all or --allow-disconnected]
    #[arg(long)]
    pub by_shape: bool,
    /// Count occurrences whose nodes are not connected, as gApprox does. The tolerance then defaults to 1 by label too
    #[arg(long)]
    pub allow_disconnected: bool,
    /// Find only the copies of these connected nodes, given with commas or repeated flags. The default --tolerance
    /// rises until there is one
    #[arg(long, value_name = "NODES")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub like: Vec<String>,
    /// Grow a few large patterns quickly. This search is incomplete, and its supports are lower bounds
    #[arg(long)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub greedy: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<(), OptionError> {
        if let Some(max_nodes) = self.max_nodes
            && !(1..=MAX_NODES).contains(&max_nodes)
        {
            Err(OptionError::MaxNodes(max_nodes))
        } else if let Some(tolerance) = self.tolerance
            && !(Decimal::ZERO..=MAX_TOLERANCE.into()).contains(&tolerance)
        {
            Err(OptionError::Tolerance(tolerance))
        } else if !(2..=MAX_DISTANCE_CAP).contains(&self.distance_cap) {
            Err(OptionError::DistanceCap(self.distance_cap))
        } else if self.by_shape && !self.allows_shapes() {
            Err(OptionError::InexactShapes)
        } else {
            self.find_conflict().map_or(Ok(()), |(search, option)| Err(OptionError::Conflict(search, option)))
        }
    }

    /// Returns `like` or `greedy`, and an option that it would ignore.
    fn find_conflict(&self) -> Option<(&'static str, &'static str)> {
        let has_like = !self.like.is_empty();
        let options = [
            ("by_shape", self.by_shape),
            ("all", self.all),
            ("alpha", self.significance.alpha.is_some()),
            ("greedy", has_like && self.greedy),
            ("min_support", has_like && self.min_support.is_some()),
            ("max_nodes", has_like && self.max_nodes.is_some()),
        ];
        let (option, _) = options.into_iter().find(|&(_, is_set)| is_set && !self.is_exhaustive())?;
        Some((if has_like { "like" } else { "greedy" }, option))
    }

    /// Whether the run searches all connected sets. The other searches have no significance test.
    pub(super) fn is_exhaustive(&self) -> bool {
        self.like.is_empty() && !self.greedy
    }

    fn allows_shapes(&self) -> bool {
        self.tolerance.is_none_or(|tolerance| tolerance.is_zero()) && self.distance_cap == 2
    }

    pub(super) fn is_by_label(&self, graph: &Graph) -> bool {
        self.by_label || self.by_shape || graph.similarities().is_empty()
    }

    pub(super) fn is_by_shape(&self, graph: &Graph) -> bool {
        let requests_sets = self.min_support.is_some() || self.all || self.allow_disconnected || !self.is_exhaustive();
        self.by_shape || (self.is_by_label(graph) && self.allows_shapes() && !requests_sets)
    }

    pub(super) fn get_tolerance(&self, graph: &Graph) -> Decimal {
        let is_exact = self.by_shape || (self.is_by_label(graph) && !self.allow_disconnected);
        self.tolerance.unwrap_or(if is_exact { Decimal::ZERO } else { Decimal::ONE }).normalize()
    }

    /// Returns the options as a run stores them, with every default resolved.
    pub(super) fn resolve(&self, graph: &Graph, thresholds: Thresholds) -> Self {
        Self {
            min_support: self.like.is_empty().then_some(Support::Count(thresholds.min_support as u64)),
            max_nodes: self.like.is_empty().then_some(thresholds.max_nodes),
            tolerance: Some(self.get_tolerance(graph)),
            all: self.all || self.is_by_shape(graph),
            by_label: self.is_by_label(graph),
            by_shape: self.is_by_shape(graph),
            significance: if self.is_exhaustive() { self.significance } else { SignificanceOptions::DISABLED },
            ..self.clone()
        }
    }
}

/// The values of the two options whose defaults depend on the graph.
#[derive(Clone, Copy, Debug)]
pub(super) struct Thresholds {
    pub min_support: usize,
    pub max_nodes: usize,
}

fn parse_decimal(text: &str) -> Result<Decimal, &'static str> {
    Decimal::from_str_exact(text.trim()).map_err(|_| "expected a number with at most 28 decimals, such as 1.5")
}
