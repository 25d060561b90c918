//! A [`Miner`] with its options type erased, for callers that select it at run time.

use std::any::{Any, TypeId};
use std::sync::Arc;

use clap::{Args, FromArgMatches};
use itertools::Itertools;

use super::capabilities::{Predictor, QueryEngine};
use super::miner::{Miner, MinerInfo, RemoteSource};
use super::proposal::{GraphProfile, RunProposal};
use super::recount::RecountGroup;
use crate::comparison::{MeasurementPlan, ResultIds};
use crate::graph::Graph;
use crate::report::{Reporter, store_descriptions};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, MiningRequest, Run, RunRequest, Store};
use crate::{Error, Result};

/// A value of some miner's [`Miner::Options`].
pub type AnyOptions = Box<dyn Any>;

/// Implemented for every [`Miner`]. A method returns an error if `options` belongs to another miner.
pub trait AnyMiner: Reporter + Send + Sync {
    fn info(&self) -> MinerInfo;

    fn get_options_type(&self) -> TypeId;

    /// Adds the options of the miner to `command` as flags.
    fn augment_command(&self, command: clap::Command) -> clap::Command;

    fn parse_matches(&self, matches: &clap::ArgMatches) -> Result<AnyOptions, clap::Error>;

    /// Parses a JSON object whose keys are option names. Missing options get their defaults.
    fn parse_json(&self, options: serde_json::Value) -> Result<AnyOptions>;

    /// Returns the options among the keys of `lode_runs.options`, which also holds facts about the run.
    fn normalise_options(&self, stored: &serde_json::Value) -> Result<serde_json::Value>;

    fn validate_options(&self, options: &dyn Any) -> Result<()>;

    fn mine_graph(&self, store: &Store, graph: &GraphInfo, options: &dyn Any, limits: &Limits) -> Result<Run>;

    /// As [`Self::mine_graph`], and may reuse the work of `previous`: see [`Miner::update`].
    fn update_run(
        &self,
        store: &Store,
        graph: &GraphInfo,
        previous: &Run,
        options: &dyn Any,
        limits: &Limits,
    ) -> Result<Run>;

    fn is_remote(&self, options: &dyn Any) -> Result<bool>;

    fn mine_remote(&self, store: &Store, source: RemoteSource, options: &dyn Any, limits: &Limits) -> Result<Run>;

    fn list_recount_groups(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        context: &RunContext,
    ) -> Result<Vec<RecountGroup>>;

    fn plan_measurement(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan>;

    fn list_scope_options(&self) -> &'static [&'static str];

    fn list_threshold_options(&self) -> &'static [&'static str];

    /// Repeats the search of `run` on `graph`.
    fn repeat_search(&self, store: &Store, graph: &GraphInfo, run: &Run, limits: &Limits) -> Result<Run>;

    fn list_proposals(&self, profile: &GraphProfile) -> Vec<RunProposal>;

    fn get_predictor(&self) -> Result<&dyn Predictor>;

    fn get_query_engine(&self) -> Result<&dyn QueryEngine>;
}

fn downcast_options<M: Miner>(options: &dyn Any) -> Result<&M::Options> {
    let message = || format!("the options are not those of the miner '{}'", M::INFO.name);
    options.downcast_ref().ok_or_else(|| Error::invalid_argument(message()))
}

/// Returns `options` if they are valid for a stored graph.
fn check_local_options<'a, M: Miner>(miner: &M, options: &'a dyn Any) -> Result<&'a M::Options> {
    miner.validate_options(options)?;
    if miner.is_remote(options)? {
        return Err(Error::invalid_argument("the options name a remote table, so no stored graph can be mined"));
    }
    downcast_options::<M>(options)
}

/// Stores the sentences of `run`, and then the command that made it.
fn finish_run<M: Miner>(miner: &M, store: &Store, run: Run, options: &M::Options, limits: &Limits) -> Result<Run> {
    store_descriptions(miner, store, &run, limits)?;
    let request = RunRequest::Mine(MiningRequest::new(serde_json::to_value(options)?, limits));
    store.save_request(&run, Some(&request)).map(|()| run)
}

impl<M: Miner> AnyMiner for M {
    fn info(&self) -> MinerInfo {
        M::INFO
    }

    fn get_options_type(&self) -> TypeId {
        TypeId::of::<M::Options>()
    }

    fn augment_command(&self, command: clap::Command) -> clap::Command {
        M::Options::augment_args(command)
    }

    fn parse_matches(&self, matches: &clap::ArgMatches) -> Result<AnyOptions, clap::Error> {
        Ok(Box::new(M::Options::from_arg_matches(matches)?))
    }

    fn parse_json(&self, options: serde_json::Value) -> Result<AnyOptions> {
        // serde cannot reject unknown fields of a struct that flattens another.
        let command = self.augment_command(clap::Command::new(M::INFO.name));
        let option_names = command.get_arguments().map(|argument| argument.get_id().as_str()).collect_vec();
        let mut keys = options.as_object().into_iter().flat_map(serde_json::Map::keys);
        if let Some(key) = keys.find(|key| !option_names.contains(&key.as_str())) {
            let (miner, option_names) = (M::INFO.name, option_names.join(", "));
            return Err(Error::invalid_argument(format!("'{miner}' has no option '{key}'; it has: {option_names}")));
        }
        Ok(Box::new(serde_json::from_value::<M::Options>(options).map_err(Error::invalid_argument)?))
    }

    fn normalise_options(&self, stored: &serde_json::Value) -> Result<serde_json::Value> {
        Ok(serde_json::to_value(serde_json::from_value::<M::Options>(stored.clone())?)?)
    }

    fn validate_options(&self, options: &dyn Any) -> Result<()> {
        self.validate(downcast_options::<M>(options)?)
    }

    fn mine_graph(&self, store: &Store, graph: &GraphInfo, options: &dyn Any, limits: &Limits) -> Result<Run> {
        let options = check_local_options(self, options)?;
        finish_run(self, store, self.mine(store, graph, options, limits)?, options, limits)
    }

    fn update_run(
        &self,
        store: &Store,
        graph: &GraphInfo,
        previous: &Run,
        options: &dyn Any,
        limits: &Limits,
    ) -> Result<Run> {
        let options = check_local_options(self, options)?;
        finish_run(self, store, self.update(store, graph, previous, options, limits)?, options, limits)
    }

    fn is_remote(&self, options: &dyn Any) -> Result<bool> {
        Ok(self.has_remote_graph(downcast_options::<M>(options)?))
    }

    fn mine_remote(&self, store: &Store, source: RemoteSource, options: &dyn Any, limits: &Limits) -> Result<Run> {
        self.validate_options(options)?;
        let run = self.mine_remote_graph(store, source, downcast_options::<M>(options)?, limits)?;
        store_descriptions(self, store, &run, limits).map(|()| run)
    }

    fn list_recount_groups(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        context: &RunContext,
    ) -> Result<Vec<RecountGroup>> {
        self.prepare_recount(store, run, graph, context)
    }

    fn plan_measurement(
        &self,
        store: &Store,
        run: &Run,
        graph: &Arc<Graph>,
        ids: &ResultIds,
        context: &RunContext,
    ) -> Result<MeasurementPlan> {
        self.prepare_measurement(store, run, graph, ids, context)
    }

    fn list_scope_options(&self) -> &'static [&'static str] {
        M::SCOPE_OPTIONS
    }

    fn list_threshold_options(&self) -> &'static [&'static str] {
        M::THRESHOLD_OPTIONS
    }

    fn repeat_search(&self, store: &Store, graph: &GraphInfo, run: &Run, limits: &Limits) -> Result<Run> {
        self.mine(store, graph, &self.get_repeat_options(run)?, limits)
    }

    fn list_proposals(&self, profile: &GraphProfile) -> Vec<RunProposal> {
        self.propose_runs(profile)
    }

    fn get_predictor(&self) -> Result<&dyn Predictor> {
        self.as_predictor().ok_or_else(|| Error::unsupported(M::INFO.name, "prediction"))
    }

    fn get_query_engine(&self) -> Result<&dyn QueryEngine> {
        self.as_query_engine().ok_or_else(|| Error::unsupported(M::INFO.name, "deriving rules from a stored run"))
    }
}
