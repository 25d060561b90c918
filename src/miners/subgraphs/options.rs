//! The options of `mine subgraphs`.

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};

use crate::levelwise::Labels;
use crate::search::{Support, get_default_options};
use crate::statistics::SignificanceOptions;
use crate::{Error, Result};

/// The upper bound of `max_nodes`.
pub(super) const MAX_NODES: usize = 64;

#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(after_help = "Examples:
  graphlode mine subgraphs molecules.db --from molecules.lg --min-support 10%
  graphlode mine subgraphs web.db --census 3")]
pub struct Options {
    /// Keep patterns with at least this support: a count, or a share of the nodes or member graphs such as 5%
    /// [default: chosen for the graph]
    #[arg(long, value_name = "K")]
    pub min_support: Option<Support>,
    /// The maximum number of nodes in a pattern [default: no limit if a support is given, and otherwise chosen]
    #[arg(long, value_name = "N")]
    pub max_nodes: Option<usize>,
    /// The maximum number of edges in a pattern
    #[arg(long, value_name = "N")]
    pub max_edges: Option<usize>,
    /// What the support counts [default: graphs in a collection, and otherwise mni]
    #[arg(long, value_enum)]
    pub support: Option<Measure>,
    /// The labels that patterns distinguish [default: both]
    #[arg(long, value_enum)]
    pub labels: Option<Labels>,
    /// Keep only patterns that have no extension with the same support
    #[arg(long)]
    pub closed: bool,
    /// Stop counting a pattern at the minimum support, which is faster
    #[arg(long)]
    pub threshold_only: bool,
    /// Count every connected induced pattern of 3 or 4 nodes instead, without labels
    #[arg(long, value_name = "3|4")]
    pub census: Option<usize>,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Measure {
    /// The smallest number of different graph nodes that one node of the pattern matches
    Mni,
    /// The member graphs of a collection that contain the pattern
    Graphs,
}

/// The JSON of `lode_runs.options`.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredOptions {
    #[serde(flatten)]
    pub options: Options,
    /// The number of member graphs, if the support counts them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub graphs: Option<u64>,
    /// The name of each class, and its number of member graphs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<(String, u64)>,
}

impl Default for Options {
    fn default() -> Self {
        // Parsing the stored options needs the defaults once for each explained pattern.
        static DEFAULTS: LazyLock<Options> = LazyLock::new(get_default_options);
        DEFAULTS.clone()
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<()> {
        let census_options = Self { census: self.census, significance: self.significance, ..Self::default() };
        let message = match self {
            Self { census: Some(3 | 4), .. } if *self != census_options => {
                "`census` counts every pattern of its size, so it takes no support, size limit or labels".to_owned()
            }
            Self { census: Some(node_count @ (..3 | 5..)), .. } => format!("`census` must be 3 or 4, not {node_count}"),
            Self { max_nodes: Some(node_count), .. } if !(2..=MAX_NODES).contains(node_count) => {
                format!("`max_nodes` must be from 2 to {MAX_NODES}, not {node_count}")
            }
            Self { max_edges: Some(0), .. } => "`max_edges` must be at least 1".to_owned(),
            Self { closed: true, threshold_only: true, .. } => {
                "`closed` compares exact supports, so it cannot be used with `threshold_only`".to_owned()
            }
            _ => return self.significance.validate(),
        };
        Err(Error::invalid_argument(message))
    }

    pub(super) fn get_labels(&self) -> Labels {
        self.labels.unwrap_or(if self.census.is_some() { Labels::None } else { Labels::Both })
    }
}
