//! `diff`: pairs the results of two runs by `result_key`, and tests them in both graphs.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::difference_rows::{ComparedResult, ComparisonOutcome};
use super::handle::Database;
use crate::comparison::{GraphPair, MeasurementPlan, Renaming, ResultIds, test_differences};
use crate::graph::Graph;
use crate::miners::AnyMiner;
use crate::report::Comparison;
use crate::search::{Ratio, RunContext};
use crate::statistics::SignificanceOptions;
use crate::store::{ResultKind, Run, RunStatus, Store};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
#[non_exhaustive]
pub struct DiffOptions {
    /// The accepted probability that chance alone gives any significant difference [default: 0.05]
    #[arg(long, value_name = "P")]
    pub alpha: Option<Ratio>,
}

impl Database {
    /// Returns the runs with these ids. The second defaults to the latest run, and the first to the run that the second
    /// repeats, or else to the preceding run of its miner.
    pub fn get_compared_runs(&self, id_a: Option<i64>, id_b: Option<i64>) -> Result<[Run; 2]> {
        let (store, run_b) = (self.store(), self.store().get_run(id_b)?);
        if id_a.is_some() {
            return Ok([store.get_run(id_a)?, run_b]);
        }
        let is_eligible = |run: &Run| run.id < run_b.id && run.miner == run_b.miner && is_finished(run);
        let run_a = store.list_runs()?.into_iter().filter(is_eligible).max_by_key(|run| Some(run.id) == run_b.previous);
        let message = || format!("run {} is the first of its miner; name two runs to compare", run_b.id);
        Ok([run_a.ok_or_else(|| Error::invalid_argument(message()))?, run_b])
    }

    /// Counts each pattern and rule that either run holds in the graphs of both, tests the differences, and replaces the
    /// pair's rows of `lode_run_differences`.
    pub fn diff(&self, run_a: &Run, run_b: &Run, options: &DiffOptions) -> Result<Comparison> {
        let significance = SignificanceOptions { alpha: options.alpha, no_significance: false };
        significance.validate()?;
        let (runs, alpha) = ([run_a, run_b], significance.get_alpha().unwrap_or_default());
        check_comparable(runs)?;
        let (store, miner) = (self.store(), self.get_miner(run_a)?);
        RunContext::run_with_limits(self.limits(), store.task(), |context| {
            let graphs = [store.load_graph(&run_a.graph)?, store.load_graph(&run_b.graph)?];
            let has_equal_scopes =
                miner.list_scope_options().iter().all(|name| run_a.options[name] == run_b.options[name]);
            // The pair has the names of the second graph.
            let renaming = find_renaming(store, runs)?;
            let pair =
                GraphPair::new([renaming.rename_nodes(&graphs[0]), graphs[1].clone()], has_equal_scopes, context)?;
            let renamings = [renaming.to_inverse(), Renaming::default()].map(Arc::new);
            let results = pair_results(store, miner, runs)?;
            let planner = Planner { store, miner, runs, graphs: &graphs, renamings, results: &results, context };
            let build_plan = |indices: &[usize], side| planner.build_plan(indices, side);
            let differences = test_differences(&pair, results.len(), &build_plan, alpha, context)?;
            let overlap = has_equal_scopes.then(|| pair.get_overlap());
            ComparisonOutcome { runs, results: &results, differences: &differences, alpha, overlap }
                .save(store, miner, context)
        })?;
        self.reports().summarise_comparison(run_a, run_b)
    }
}

fn is_finished(run: &Run) -> bool {
    matches!(run.status, RunStatus::Complete | RunStatus::Stopped)
}

fn check_comparable([run_a, run_b]: [&Run; 2]) -> Result<()> {
    if run_a.id == run_b.id {
        return Err(Error::invalid_argument(format!("run {} cannot be compared with itself", run_a.id)));
    }
    if run_a.miner != run_b.miner {
        return Err(Error::invalid_argument(format!(
            "run {} is of the miner '{}' and run {} of '{}'; only runs of one miner can be compared",
            run_a.id, run_a.miner, run_b.id, run_b.miner
        )));
    }
    match [run_a, run_b].into_iter().find(|run| !is_finished(run)) {
        Some(run) => {
            Err(Error::invalid_data(format!("run {} is {}, so it cannot be compared", run.id, run.status.name())))
        }
        None => Ok(()),
    }
}

/// Keys identify rows only between versions of one graph.
fn find_renaming(store: &Store, runs: [&Run; 2]) -> Result<Renaming> {
    let [old, new] = runs.map(|run| &run.graph);
    let sql = "SELECT 1 FROM lode_node WHERE graph_id = ? AND source_table IS NOT NULL";
    if old.id == new.id
        || old.get_root_name() != new.get_root_name()
        || !store.connection().prepare(sql)?.exists([old.id])?
    {
        return Ok(Renaming::default());
    }
    Ok(Renaming::find(&*store.load_graph_with_properties(old)?, &*store.load_graph_with_properties(new)?))
}

/// Returns the results of both runs, ordered by the run that counts them, and then by kind and id.
fn pair_results(store: &Store, miner: &dyn AnyMiner, runs: [&Run; 2]) -> Result<Vec<ComparedResult>> {
    let (mut results, mut indices) = (Vec::new(), FxHashMap::default());
    for (side, run) in runs.into_iter().enumerate() {
        for kind in [ResultKind::Pattern, ResultKind::Rule] {
            // The rules of a prediction model are the last of their run.
            let model_rule_count = if kind == ResultKind::Rule { miner.count_model_rules(store, run)? } else { 0 };
            let obvious = if kind == ResultKind::Rule { "obvious IS 1" } else { "0" };
            let (name, view) = (kind.name(), kind.plural_name());
            let sql = format!(
                "SELECT {name}_id, result_key, support, {obvious} FROM lode_{view} WHERE run_id = ? ORDER BY 1 LIMIT ?"
            );
            let mut statement = store.connection().prepare(&sql)?;
            for row in
                statement.query_map((run.id, run.count_results(kind) - model_rule_count), |row| row.try_into())?
            {
                store.task().check_cancelled()?;
                let (id, key, support, is_obvious): (i64, i64, u64, bool) = row?;
                let index = *indices.entry((kind as u8, key)).or_insert(results.len());
                if index == results.len() {
                    results.push(ComparedResult { kind, key, ids: [None; 2], stored_supports: [None; 2], is_obvious });
                }
                let result = &mut results[index];
                result.ids[side].get_or_insert(id);
                result.stored_supports[side].get_or_insert(support);
                result.is_obvious |= is_obvious;
            }
        }
    }
    Ok(results)
}

struct Planner<'a> {
    store: &'a Store,
    miner: &'a dyn AnyMiner,
    runs: [&'a Run; 2],
    graphs: &'a [Arc<Graph>; 2],
    /// From the names in a measured graph to those in the results of each run.
    renamings: [Arc<Renaming>; 2],
    results: &'a [ComparedResult],
    context: &'a RunContext,
}

impl Planner<'_> {
    /// Combines the miner's plans for the results that the first run holds and for the others, in the scope of the run
    /// at `side`.
    fn build_plan(&self, indices: &[usize], side: usize) -> Result<MeasurementPlan> {
        let (mut terms, mut measurers, mut has_rates_over_time) = (Vec::new(), Vec::new(), false);
        let get_holder = |index: usize| usize::from(self.results[index].ids[0].is_none());
        for group in indices.chunk_by(|&left, &right| get_holder(left) == get_holder(right)) {
            let holder = get_holder(group[0]);
            let list_ids = |kind| {
                let results = group.iter().map(|&index| &self.results[index]).filter(|result| result.kind == kind);
                results.filter_map(|result| result.ids[holder]).collect_vec()
            };
            let ids = ResultIds { patterns: list_ids(ResultKind::Pattern), rules: list_ids(ResultKind::Rule) };
            let mut run = self.runs[holder].clone();
            for &name in self.miner.list_scope_options() {
                match self.runs[side].options.get(name) {
                    Some(value) => run.options[name] = value.clone(),
                    None => drop(run.options.as_object_mut().and_then(|options| options.remove(name))),
                }
            }
            let plan = self.miner.plan_measurement(self.store, &run, &self.graphs[holder], &ids, self.context)?;
            terms.extend(plan.terms);
            has_rates_over_time |= plan.has_rates_over_time;
            measurers.push((run.id, self.renamings[holder].clone(), plan.measure));
        }
        let graph_name = self.runs[side].graph.name.clone();
        let measure = move |graph: &Arc<Graph>, context: &RunContext| {
            let mut measurements = Vec::new();
            for (run_id, renaming, measure) in &measurers {
                measurements.extend(measure(&renaming.rename_nodes(graph), context).map_err(|error| match error {
                    Error::InvalidArgument(cause) | Error::InvalidData(cause) => Error::invalid_data(format!(
                        "the results of run {run_id} cannot be counted in graph '{graph_name}': {cause}"
                    )),
                    other => other,
                })?);
            }
            Ok(measurements)
        };
        Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time })
    }
}
