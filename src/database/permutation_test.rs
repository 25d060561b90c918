//! The permutation test of a run, with the single-step min-p adjustment of Westfall and Young (1993).
//!
//! Each shuffled graph yields the support of every result, and the smallest p-value of the whole search in it. The
//! adjusted p-value of a result is the share of shuffles whose best result is at least as strong.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::handle::Database;
use crate::graph::Graph;
use crate::miners::{AnyMiner, RecountGroup};
use crate::report::{RowSink, select_rows, to_sql_limit};
use crate::search::{Limits, RunContext, TaskContext, get_default_options};
use crate::statistics::{NullModel, NullSample, SignificanceOptions, TestResult};
use crate::store::{RowBatch, Run, RunStatus, Store, TableSpec};
use crate::{Error, Result};

const TESTS: TableSpec = TableSpec::new(
    "lode_permutation_test",
    &[
        "run_id",
        "null_model",
        "result_id",
        "permutations",
        "seed",
        "observed",
        "null_mean",
        "null_sd",
        "p_value",
        "adjusted_p_value",
    ],
);

const MAX_PERMUTATIONS: u32 = 1_000_000;

/// Two p-values whose logarithms differ by less than this are tied.
const TIE_TOLERANCE: f64 = 1e-9;

#[derive(Clone, Debug, clap::Args)]
#[command(about = None, long_about = None)]
pub struct PermutationOptions {
    /// How many shuffled graphs to compare with. The smallest possible p-value is 1 / (N + 1)
    #[arg(long, value_name = "N", default_value_t = 99)]
    pub permutations: u32,
    /// How to shuffle [default: the null model of each kind of result]
    #[arg(long, value_enum, value_name = "MODEL")]
    pub null_model: Option<NullModel>,
    /// The same seed gives the same shuffles
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
}

impl Default for PermutationOptions {
    fn default() -> Self {
        get_default_options()
    }
}

/// The outcome of [`Database::test_run`]. Its rows are in `lode_permutation_tests`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct PermutationReport {
    pub null_models: Vec<NullModel>,
    pub tested_count: u64,
    /// The number of results that have an adjusted p-value, which requires a p-value from the miner.
    pub adjusted_count: u64,
    pub significant_count: u64,
    pub alpha: f64,
}

/// What the workers of one test share.
struct PermutationTest<'a> {
    miner: &'a dyn AnyMiner,
    run: &'a Run,
    graph: &'a Arc<Graph>,
    groups: &'a [RecountGroup],
    options: &'a PermutationOptions,
    /// Shares the cancellation token of the test, but not its progress.
    worker_task: TaskContext,
}

/// The outcome of one permutation.
struct Permutation {
    /// For each group, the support of each of its results.
    supports: Vec<Vec<u64>>,
    min_ln_p_value: f64,
}

impl PermutationTest<'_> {
    fn get_null_model(&self, group: &RecountGroup) -> NullModel {
        self.options.null_model.unwrap_or(group.null_model)
    }

    /// Whether the results of `result_model` compete for the best statistic in a shuffle of `shuffle_model`. A result
    /// that a chosen model preserves would win every shuffle, so it competes only if the model preserves all results.
    fn is_competing(&self, result_model: NullModel, shuffle_model: NullModel) -> bool {
        let is_randomised = |model: NullModel| shuffle_model.randomises(model);
        match self.options.null_model {
            None => result_model == shuffle_model,
            Some(_) => is_randomised(result_model) || !self.groups.iter().any(|group| is_randomised(group.null_model)),
        }
    }

    fn repeat_search(&self, graph: &Arc<Graph>, limits: &Limits) -> Result<(Run, Vec<(i64, TestResult)>)> {
        Store::execute_dry_run(graph.clone(), &self.worker_task, |store, info| {
            self.miner.repeat_search(store, info, self.run, limits)
        })
    }

    fn evaluate_permutation(&self, index: u32, limits: &Limits) -> Result<Permutation> {
        let mut permutation = Permutation { supports: vec![Vec::new(); self.groups.len()], min_ln_p_value: 0.0 };
        for null_model in self.groups.iter().map(|group| self.get_null_model(group)).unique() {
            let graph =
                Arc::new(null_model.shuffle_graph(self.graph, self.options.seed, index.into(), &self.worker_task)?);
            let mut needs_search = false;
            for (group, supports) in self.groups.iter().zip(&mut permutation.supports) {
                if self.get_null_model(group) == null_model {
                    let count_supports = |context: &RunContext| group.counter.count_supports(&graph, context);
                    let recount = RunContext::run_with_limits(limits, &self.worker_task, count_supports)?;
                    *supports = recount.supports;
                    match recount.min_ln_p_value {
                        _ if !self.is_competing(group.null_model, null_model) => {}
                        Some(ln_p_value) => permutation.min_ln_p_value = permutation.min_ln_p_value.min(ln_p_value),
                        None => needs_search = true,
                    }
                }
            }
            if needs_search {
                let tests = self.repeat_search(&graph, limits)?.1.into_iter().map(|(_, test)| test);
                let tests = tests.filter(|test| self.is_competing(test.null_model, null_model));
                permutation.min_ln_p_value =
                    tests.map(|test| test.ln_p_value).fold(permutation.min_ln_p_value, f64::min);
            }
        }
        Ok(permutation)
    }

    /// Returns the sample of each result of each group, and the sorted best statistics of the permutations.
    fn sample_null_distribution(&self, context: &RunContext) -> Result<(Vec<Vec<NullSample>>, Vec<f64>)> {
        let count_observed = |group: &RecountGroup| {
            Ok(group.counter.count_supports(self.graph, context)?.supports.into_iter().map(NullSample::new).collect())
        };
        let mut samples: Vec<Vec<NullSample>> = self.groups.iter().map(count_observed).collect::<Result<_>>()?;
        let mut best_statistics = Vec::new();
        context.start_stage("counting in shuffled graphs", Some(self.options.permutations.into()));
        let worker_limits =
            &Limits { threads: Some(1), max_results: u64::MAX, time_limit: None, ..context.limits().clone() };
        // Each worker creates thread pools of its own, so the workers are plain threads and not rayon jobs.
        for round in &(0..self.options.permutations).chunks(context.thread_count()) {
            context.check_cancelled()?;
            let permutations = std::thread::scope(|scope| {
                let workers = round.map(|index| scope.spawn(move || self.evaluate_permutation(index, worker_limits)));
                let results = workers.collect_vec().into_iter().map(|worker| worker.join());
                results.map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic))).collect_vec()
            });
            for permutation in permutations {
                let Permutation { supports, min_ln_p_value } = permutation?;
                let pairs = samples.iter_mut().flatten().zip_eq(supports.into_iter().flatten());
                pairs.for_each(|(sample, support)| sample.add_support(support));
                best_statistics.push(min_ln_p_value);
                context.advance(1);
            }
        }
        best_statistics.sort_by(f64::total_cmp);
        Ok((samples, best_statistics))
    }

    /// Returns the logarithm of each tested result's p-value, by id. For a run with `no_significance`, it repeats the
    /// search to compute them.
    fn get_observed_statistics(&self, store: &Store, limits: &Limits) -> Result<FxHashMap<i64, f64>> {
        let Run { ids, alpha, version, status, .. } = self.run;
        let is_repeatable = version.as_deref() == Some(env!("CARGO_PKG_VERSION")) && *status == RunStatus::Complete;
        if alpha.is_none() && is_repeatable && self.run.parent.is_none() {
            let (repeated_run, tests) = self.repeat_search(self.graph, limits)?;
            if repeated_run.ids.count() == ids.clone().count() {
                return Ok(tests.into_iter().map(|(offset, test)| (ids.start() + offset, test.ln_p_value)).collect());
            }
        }
        let mut statement = store.connection().prepare(
            "SELECT id, p_value FROM lode_pattern WHERE id BETWEEN ?1 AND ?2 AND p_value IS NOT NULL
             UNION ALL SELECT id, p_value FROM lode_rule WHERE id BETWEEN ?1 AND ?2 AND p_value IS NOT NULL",
        )?;
        let rows = statement.query_map([ids.start(), ids.end()], |row| Ok((row.get(0)?, row.get::<_, f64>(1)?)))?;
        Ok(rows.map_ok(|(id, p_value)| (id, p_value.max(f64::MIN_POSITIVE).ln())).try_collect()?)
    }
}

impl Database {
    /// Recounts the results of `run` in shuffled graphs, and replaces its rows of `lode_permutation_tests` for the
    /// null models that were used.
    pub fn test_run(&self, run: &Run, options: &PermutationOptions) -> Result<PermutationReport> {
        if !(2..=MAX_PERMUTATIONS).contains(&options.permutations) {
            return Err(Error::invalid_argument(format!("`permutations` must be from 2 to {MAX_PERMUTATIONS}")));
        }
        if matches!(run.status, RunStatus::Running | RunStatus::Failed) {
            return Err(Error::invalid_data(format!(
                "run {} is {}, so it cannot be tested",
                run.id,
                run.status.name()
            )));
        }
        let (store, miner) = (self.store(), self.get_miner(run)?);
        let graph = &store.load_graph(&run.graph)?;
        RunContext::run_with_limits(self.limits(), store.task(), |context| {
            let mut groups = miner.list_recount_groups(store, run, graph, context)?;
            groups.retain(|group| !group.result_ids.is_empty());
            if groups.is_empty() {
                return Err(Error::invalid_data(format!("run {} has no result to test", run.id)));
            }
            let worker_task = store.task().to_subtask();
            let test = PermutationTest { miner, run, graph, groups: &groups, options, worker_task };
            let null_models = groups.iter().map(|group| test.get_null_model(group)).unique().collect_vec();
            null_models.iter().try_for_each(|null_model| null_model.check_applicable(graph))?;
            let observed_statistics = test.get_observed_statistics(store, self.limits())?;
            let (samples, best_statistics) = test.sample_null_distribution(context)?;

            let alpha = run.alpha.or(SignificanceOptions::default().get_alpha()).expect("the default is enabled");
            let mut report =
                PermutationReport { null_models, tested_count: 0, adjusted_count: 0, significant_count: 0, alpha };
            let mut batch = RowBatch::new(TESTS);
            for (group, samples) in groups.iter().zip(samples) {
                for (&id, sample) in group.result_ids.iter().zip_eq(samples) {
                    let adjusted_p_value = observed_statistics.get(&id).map(|statistic| {
                        let stronger_count = best_statistics.partition_point(|&best| best <= statistic + TIE_TOLERANCE);
                        let share = (stronger_count + 1) as f64 / f64::from(options.permutations + 1);
                        share.max(sample.get_empirical_p_value())
                    });
                    report.tested_count += 1;
                    report.adjusted_count += u64::from(adjusted_p_value.is_some());
                    report.significant_count += u64::from(adjusted_p_value.is_some_and(|p_value| p_value <= alpha));
                    batch.push_integer(run.id).push_text(test.get_null_model(group).name()).push_integer(id);
                    batch.push_integer(options.permutations).push_display(options.seed).push_count(sample.observed());
                    batch.push_real(sample.mean()).push_real(sample.get_variance().sqrt());
                    batch.push_real(sample.get_empirical_p_value()).push_real(adjusted_p_value.unwrap_or(f64::NAN));
                }
            }
            store.write_transaction(|connection| {
                for null_model in &report.null_models {
                    let sql = "DELETE FROM lode_permutation_test WHERE run_id = ? AND null_model = ?";
                    connection.execute(sql, (run.id, null_model.name()))?;
                }
                batch.insert(connection)
            })?;
            Ok(report)
        })
    }

    /// Sends at most `limit` rows of `lode_permutation_tests` for `run` to `sink`: its highlights, then the strongest.
    pub fn list_permutation_tests(
        &self,
        run: &Run,
        null_models: &[NullModel],
        limit: Option<u64>,
        sink: &mut dyn RowSink,
    ) -> Result<()> {
        let model_names = serde_json::to_string(&null_models.iter().map(|model| model.name()).collect_vec())?;
        let parameters = (run.id, model_names, to_sql_limit(limit));
        select_rows(self.store(), include_str!("../../sql/list_permutation_tests.sql"), parameters, sink)
    }
}
