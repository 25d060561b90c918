//! The operations that a [`Database`] delegates to its miners.

use super::handle::Database;
use crate::levelwise::Labels;
use crate::miners::RemoteSource;
use crate::pattern::tree::Query;
use crate::prediction::{EvaluationOptions, PredictionOptions, RuleScope, reject_options};
use crate::report::{RowSink, store_descriptions};
use crate::search::{Limits, Ratio};
use crate::store::{GraphInfo, MiningRequest, RuleRequest, Run, RunRequest};
use crate::{Error, Result};

impl Database {
    /// Runs the miner whose options type is `Options`.
    pub fn mine<Options: clap::Args + serde::Serialize + 'static>(
        &self,
        graph: &GraphInfo,
        options: &Options,
    ) -> Result<Run> {
        self.registry().get_miner_by_options::<Options>()?.mine_graph(self.store(), graph, options, self.limits())
    }

    /// Runs the miner `name`. The keys of `options` are the field names of its options type.
    pub fn mine_by_name(&self, name: &str, graph: &GraphInfo, options: serde_json::Value) -> Result<Run> {
        let miner = self.registry().get_miner(name)?;
        miner.mine_graph(self.store(), graph, &*miner.parse_json(options)?, self.limits())
    }

    /// As [`Self::mine`], for options that name a remote table.
    pub fn mine_remote<Options: clap::Args + serde::Serialize + 'static>(
        &self,
        source: RemoteSource,
        options: &Options,
    ) -> Result<Run> {
        self.registry().get_miner_by_options::<Options>()?.mine_remote(self.store(), source, options, self.limits())
    }

    /// Records a new run with the rules among the patterns of `run`, or with those from `antecedent` to them.
    pub fn mine_rules(&self, run: &Run, antecedent: Option<&Query>, min_confidence: Ratio) -> Result<Run> {
        self.derive_rules(run, antecedent, min_confidence, self.limits())
    }

    pub(super) fn derive_rules(
        &self,
        source: &Run,
        antecedent: Option<&Query>,
        min_confidence: Ratio,
        limits: &Limits,
    ) -> Result<Run> {
        let (store, miner) = (self.store(), self.get_miner(source)?);
        let run = miner.get_query_engine()?.mine_rules(store, source, antecedent, min_confidence, limits)?;
        store_descriptions(miner, store, &run, limits)?;
        let options = match store.find_request(source)? {
            Some(RunRequest::Mine(request)) => request.options.into(),
            _ => miner.normalise_options(&source.options)?,
        };
        let rules = Some(RuleRequest { antecedent: antecedent.map(Query::to_string), min_confidence });
        let request = RunRequest::Mine(MiningRequest { rules, ..MiningRequest::new(options, limits) });
        store.save_request(&run, Some(&request)).map(|()| run)
    }

    /// Returns the number of answers of `query`, from the first registered miner that evaluates queries.
    pub fn count_answers(&self, graph: &GraphInfo, query: &Query, labels: Option<Labels>) -> Result<u64> {
        let engine = self.registry().iter().find_map(|miner| miner.get_query_engine().ok());
        let engine = engine.ok_or_else(|| Error::invalid_argument("no registered miner evaluates queries"))?;
        engine.count_answers(self.store(), graph, query, labels, self.limits())
    }

    /// Sends the predictions of the rules in `scope` to `sink`, and returns remarks on them.
    pub fn predict(
        &self,
        scope: RuleScope,
        options: &PredictionOptions,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        let predictor = self.get_miner(scope.run)?.get_predictor()?;
        if !predictor.predicts_edges() {
            reject_options("tree and closing rules", &options.list_edge_options())?;
        }
        predictor.predict(self.store(), scope, options, self.limits(), sink)
    }

    /// Sends the metrics of the rules in `scope` on other data to `sink`, and returns remarks on them.
    pub fn evaluate(
        &self,
        scope: RuleScope,
        options: &EvaluationOptions,
        sink: &mut dyn RowSink,
    ) -> Result<Vec<String>> {
        let predictor = self.get_miner(scope.run)?.get_predictor()?;
        if !predictor.predicts_edges() {
            reject_options("tree and closing rules", &[("filter", !options.filter.is_empty())])?;
        }
        predictor.evaluate(self.store(), scope, options, self.limits(), sink)
    }
}
