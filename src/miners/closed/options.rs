//! The options of the closed-pattern miner.

use serde::{Deserialize, Serialize};

use super::abstraction::{Abstraction, Constraint};
use super::error::OptionError;
use crate::graph::binning::{Cuts, DEFAULT_BIN_COUNT};
use crate::search::Support;
use crate::statistics::SignificanceOptions;

/// Options for mining closed patterns. A run stores them with `min_support` and `cuts` resolved.
#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[group(skip)]
#[command(about = None, long_about = None)]
#[command(after_help = "Abstractions: within the group, each node
  none         always passes
  core:K       has at least K neighbours
  clique:K     lies in a clique of K nodes
  truss:K      is an endpoint of the K-truss, whose edges each lie in K-2 triangles
  club:S       lies in a set of at least S nodes with a diameter of at most 2
  star:K       has at least K neighbours, or a neighbour that does
  cc:S         lies in a connected component of at least S nodes
  avgdeg:K     averages at least K neighbours per layer; K may be a decimal
  trilayers:K  lies in a triangle in at least K layers
  ha:H:A       is a hub with H arcs to authorities, or an authority with A arcs from hubs

Examples:
  graphlode mine closed club.db --from friends.csv --nodes people.csv --abstraction core:2
  graphlode mine closed club.db --abstraction core:2+cc:4 --local --min-support 5
  graphlode mine closed club.db --communities 3 --top 20")]
pub struct Options {
    /// Minimum number of nodes in a group: a count, or a percentage such as 5% [default: selected from the graph]
    #[arg(long, value_name = "K", allow_negative_numbers = true)]
    pub min_support: Option<Support>,
    /// Connectivity constraint on each node of a group; join several with +
    #[arg(long, value_name = "TEST", default_value_t)]
    pub abstraction: Abstraction,
    /// Report each connected component separately, with rules for the further items that it shares
    #[arg(long, conflicts_with = "communities")]
    pub local: bool,
    /// As --local, for communities of K-cliques that overlap in all but one node
    #[arg(long, value_name = "K")]
    pub communities: Option<u32>,
    /// Use only the edges with this label
    #[arg(long, value_name = "LABEL")]
    pub layer: Option<String>,
    /// Keep only the N patterns of highest modularity, which prunes the search
    #[arg(long, value_name = "N")]
    pub top: Option<u64>,
    /// Mine patterns only
    #[arg(long)]
    pub no_rules: bool,
    /// Cut each numeric column into N ranges with equally many nodes
    #[arg(long, value_name = "N", default_value_t = DEFAULT_BIN_COUNT)]
    pub bins: u32,
    /// Cut one column at these points instead, as in age=30,45; may be repeated
    #[arg(long, value_name = "COLUMN=POINTS")]
    pub cuts: Vec<Cuts>,
    /// Treat the numbers of this column as categories; may be repeated
    #[arg(long, value_name = "COLUMN")]
    pub categorical: Vec<String>,
    /// Exclude this column or item; may be repeated
    #[arg(long, value_name = "NAME")]
    pub ignore: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
}

impl Default for Options {
    fn default() -> Self {
        crate::search::get_default_options()
    }
}

/// The kind of result that a run produces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// A pattern with all its members, connected or not.
    Abstract,
    /// Each connected component of a pattern's members.
    Local,
    /// Each community of cliques of this size.
    Communities(u32),
}

impl Options {
    pub(super) fn get_mode(&self) -> Mode {
        match self.communities {
            Some(clique_size) => Mode::Communities(clique_size),
            None if self.local => Mode::Local,
            None => Mode::Abstract,
        }
    }

    /// Returns `abstraction`, or `clique:k` for communities.
    pub(super) fn get_effective_abstraction(&self) -> Abstraction {
        match self.communities {
            Some(clique_size) => self.abstraction.with_constraint(Constraint::Clique(clique_size)),
            None => self.abstraction.clone(),
        }
    }

    /// Whether the members of every pattern equal its extent, as in closed item set mining.
    pub(super) fn is_plain(&self) -> bool {
        self.get_mode() == Mode::Abstract && self.abstraction.is_none()
    }

    /// Checks the constraints that do not depend on the graph.
    pub(super) fn validate(&self) -> Result<(), OptionError> {
        match self.communities {
            Some(clique_size @ ..2) => Err(OptionError::CliqueSizeTooSmall(clique_size)),
            Some(_) if self.local => Err(OptionError::CommunitiesWithLocal),
            Some(_) if !self.abstraction.is_none() => Err(OptionError::CommunitiesWithAbstraction),
            _ if self.bins < 2 => Err(OptionError::TooFewBins(self.bins)),
            _ if self.top == Some(0) => Err(OptionError::ZeroTop),
            _ => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use serde_json::json;

    use super::*;

    #[test]
    fn options_round_trip_through_json() {
        let input = json!({"min_support": 3, "abstraction": "core:2+cc:4", "local": true, "cuts": ["a=b=45,30.5"]});
        let options: Options = serde_json::from_value(input).unwrap();
        let output = serde_json::to_value(&options).unwrap();
        assert_eq!((options.get_mode(), options.bins), (Mode::Local, 4));
        assert_eq!(output["cuts"], json!(["a=b=30.5,45"]));
        assert_eq!(serde_json::from_value::<Options>(output).unwrap(), options);
    }

    #[test]
    fn validation_rejects_the_conflict_that_clap_rejects() {
        let options = Options { local: true, communities: Some(3), ..Options::default() };
        assert_matches!(options.validate(), Err(OptionError::CommunitiesWithLocal));
    }
}
