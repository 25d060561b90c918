//! The trait that every miner implements.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::capabilities::{Predictor, QueryEngine};
use super::proposal::{GraphProfile, RunProposal};
use super::recount::RecountGroup;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::report::Reporter;
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, MinerViews, Run, Store};
use crate::{Error, Result, import};

/// The static description of a miner.
#[derive(Clone, Copy, Debug)]
pub struct MinerInfo {
    /// The value of `lode_runs.miner`, and the name of the subcommand of `mine`.
    pub name: &'static str,
    /// One line of help.
    pub about: &'static str,
    pub views: MinerViews,
    /// A second way to select the miner on the command line.
    pub selector: Option<Selector>,
}

/// Selects a miner with `graphlode mine {command} --{flag}`, where `command` is the name of another miner.
#[derive(Clone, Copy, Debug)]
pub struct Selector {
    pub command: &'static str,
    pub flag: &'static str,
    pub help: &'static str,
}

/// The import settings for a graph that the miner reads from a remote table.
#[derive(Clone, Copy, Debug)]
pub struct RemoteSource<'a> {
    pub graph_name: Option<&'a str>,
    pub options: &'a import::Options,
}

/// A search that stores its results as a run, and presents them through its [`Reporter`].
pub trait Miner: Reporter + Send + Sync + 'static {
    /// The only declaration of the options: `clap` derives the flags from it, and `serde` the JSON keys.
    type Options: clap::Args + Serialize + DeserializeOwned + Default + 'static;

    const INFO: MinerInfo;

    /// The options that select the part of the graph in which a run counts. `diff` takes these from each run, and all
    /// others from the run that holds a result, so that it has one meaning.
    const SCOPE_OPTIONS: &[&str] = &[];

    /// The miner's own options that, like `min_support`, do not change what a run is about. Of runs that differ only in
    /// such options, `refresh` repeats the latest.
    const THRESHOLD_OPTIONS: &[&str] = &[];

    /// Rejects options that are invalid for any graph. It is called before anything is imported or mined.
    fn validate(&self, _options: &Self::Options) -> Result<()> {
        Ok(())
    }

    /// Searches `graph` and records the run, with a [`crate::store::RunBuilder`].
    fn mine(&self, store: &Store, graph: &GraphInfo, options: &Self::Options, limits: &Limits) -> Result<Run>;

    /// Records a run on `graph` with the rows that [`Self::mine`] would give. `previous` is a run on an older version of
    /// the graph, whose work a miner may reuse.
    fn update(
        &self,
        store: &Store,
        graph: &GraphInfo,
        _previous: &Run,
        options: &Self::Options,
        limits: &Limits,
    ) -> Result<Run> {
        self.mine(store, graph, options, limits)
    }

    /// Whether `options` name a remote table, so that [`Self::mine_remote_graph`] replaces [`Self::mine`].
    fn has_remote_graph(&self, _options: &Self::Options) -> bool {
        false
    }

    fn mine_remote_graph(
        &self,
        _store: &Store,
        _source: RemoteSource,
        _options: &Self::Options,
        _limits: &Limits,
    ) -> Result<Run> {
        Err(Error::unsupported(Self::INFO.name, "mining a remote table"))
    }

    /// Prepares to measure the results `ids` of `run` in any graph, for `diff`. `graph` is that of `run`.
    fn prepare_measurement(
        &self,
        _store: &Store,
        _run: &Run,
        _graph: &Arc<Graph>,
        _ids: &ResultIds,
        _context: &RunContext,
    ) -> Result<MeasurementPlan> {
        Err(Error::unsupported(Self::INFO.name, "comparing runs"))
    }

    /// Prepares to recount the results of `run` in shuffled copies of its `graph`, for a permutation test.
    fn prepare_recount(
        &self,
        _store: &Store,
        _run: &Run,
        _graph: &Arc<Graph>,
        _context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        Err(Error::unsupported(Self::INFO.name, "a permutation test"))
    }

    /// Returns the options that repeat the search of `run` in memory, with its thresholds and with tests enabled.
    fn get_repeat_options(&self, run: &Run) -> Result<Self::Options> {
        let mut options = run.options.clone();
        options["no_significance"] = false.into();
        Ok(serde_json::from_value(options)?)
    }

    /// Returns the runs that `explore` should make or suggest. A miner that proposes one has the option `alpha`.
    fn propose_runs(&self, _profile: &GraphProfile) -> Vec<RunProposal> {
        Vec::new()
    }

    fn as_predictor(&self) -> Option<&dyn Predictor> {
        None
    }

    fn as_query_engine(&self) -> Option<&dyn QueryEngine> {
        None
    }
}
