//! The options of the Horn rule miner.

use serde::{Deserialize, Serialize};

use crate::Result;
#[cfg(feature = "trino")]
use crate::levelwise::cluster::ClusterOptions;
use crate::levelwise::{EngineChoice, LevelwiseOptions};
use crate::prediction::PredictionTask;
use crate::search::{Ratio, get_default_options};
use crate::statistics::SignificanceOptions;

#[derive(Clone, Debug, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[group(skip)]
#[command(after_help = "Examples:
  graphlode mine trees facts.db --closing
  graphlode mine trees facts.db --closing --max-nodes 4 --min-support 20 --min-confidence 0.3
  graphlode mine trees events.db --closing --predict next-step")]
pub struct Options {
    #[command(flatten)]
    #[serde(flatten)]
    pub levelwise: LevelwiseOptions,
    /// Keep rules with at least this confidence [default: 0.5, or chosen for the graph if --min-support is not given]
    #[arg(long, value_name = "C")]
    pub min_confidence: Option<Ratio>,
    /// Also learn a model of longer paths and of rules with constants that predicts these edges [default: chosen for
    /// the graph if no threshold is given, and otherwise no model]
    #[arg(long, value_enum, value_name = "TASK")]
    pub predict: Option<PredictionTask>,
    /// Skip the prediction model, which takes most of the time of a run without thresholds
    #[arg(long, conflicts_with = "predict")]
    pub no_model: bool,
    #[command(flatten)]
    #[serde(flatten)]
    pub significance: SignificanceOptions,
    #[cfg(feature = "trino")]
    #[command(flatten)]
    #[serde(flatten)]
    pub cluster: ClusterOptions,
}

impl Default for Options {
    fn default() -> Self {
        get_default_options()
    }
}

impl Options {
    pub(super) fn choose_engine(&self) -> Result<EngineChoice> {
        cfg_select! {
            feature = "trino" => self.cluster.choose_engine(self.levelwise.counting),
            _ => Ok(EngineChoice::Sqlite(self.levelwise.counting)),
        }
    }

    /// The value of `min_confidence`, or its default for a given `min_support`.
    pub(super) fn get_min_confidence(&self) -> Ratio {
        self.min_confidence.unwrap_or(Ratio::HALF)
    }
}
