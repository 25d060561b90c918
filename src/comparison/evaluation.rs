//! Applies the three checks. Each measures only the results that the previous one leaves.

use std::sync::Arc;

use itertools::Itertools;

use super::alignment::GraphPair;
use super::exact_test::test_counts;
use super::half_samples::{Replicates, RowGroups, compute_ln_p_value, draw_half, get_shared_variance_factor};
use super::measurement::{Measurement, MeasurementPlan, ResultTerms};
use super::thinning::thin_graphs;
use crate::graph::Graph;
use crate::search::RunContext;
use crate::{Error, Result};

const THINNING_COUNT: u64 = 8;

/// More half-samples give the t-test more power, and are affordable up to this many rows and results.
const HALF_SAMPLE_COUNT: u64 = 32;
const SMALL_INPUT_HALF_SAMPLE_COUNT: u64 = 64;
const MAX_SMALL_INPUT_ROWS: usize = 50_000;
const MAX_SMALL_INPUT_RESULTS: usize = 200;

/// One result in both graphs.
#[derive(Clone, Debug)]
pub(crate) struct TestedDifference {
    pub measurements: [Measurement; 2],
    /// The largest p-value of the checks that were applied.
    pub ln_p_value: f64,
    /// Bonferroni's adjustment for all compared results.
    pub ln_adjusted_p_value: f64,
    /// The strength of the evidence, times the relative size of the difference. It is 0 unless all checks were applied.
    pub evidence: f64,
    /// Whether the difference is significant only before thinning.
    pub is_size_effect: bool,
    pub(super) terms: ResultTerms,
    pub(super) replicates: Replicates,
    /// The share of the difference that remains between graphs of equal size.
    remaining_share: f64,
    /// The variance that thinning alone gives the difference. It is a lower bound where no differing row affects a count.
    thinning_variance: f64,
}

impl TestedDifference {
    /// A bound on the squared test statistic that, unlike its estimate, has no noise.
    fn count_changed_matches(&self) -> f64 {
        let [first, second] = self.measurements;
        let failure_change =
            first.total.saturating_sub(first.support).abs_diff(second.total.saturating_sub(second.support));
        first.support.abs_diff(second.support).max(failure_change) as f64
    }
}

fn subtract_rates([first, second]: [Measurement; 2]) -> f64 {
    second.get_rate() - first.get_rate()
}

/// Returns the plan for the results with the given ascending indices, in the graph of one side.
pub(crate) type PlanBuilder<'a> = &'a dyn Fn(&[usize], usize) -> Result<MeasurementPlan>;

struct Evaluation<'a> {
    pair: &'a GraphPair,
    build_plan: PlanBuilder<'a>,
    differences: Vec<TestedDifference>,
    context: &'a RunContext,
}

/// Measures and tests `result_count` results.
pub(crate) fn test_differences(
    pair: &GraphPair,
    result_count: usize,
    build_plan: PlanBuilder,
    alpha: f64,
    context: &RunContext,
) -> Result<Vec<TestedDifference>> {
    context.start_stage("counting in both graphs", None);
    let indices = (0..result_count).collect_vec();
    let measure_side = |side: usize| -> Result<_> {
        let plan = build_plan(&indices, side)?;
        Ok((context.install(|| (plan.measure)(pair.get_graph(side), context))?, plan.terms, plan.has_rates_over_time))
    };
    let ((first, ..), (second, terms, has_rates_over_time)) = (measure_side(0)?, measure_side(1)?);
    let mut evaluation = Evaluation { pair, build_plan, differences: Vec::new(), context };
    for (first, second, terms) in itertools::izip!(first, second, terms) {
        context.check_cancelled()?;
        evaluation.differences.push(TestedDifference {
            measurements: [first, second],
            ln_p_value: test_counts([first, second], pair.get_overlap()),
            ln_adjusted_p_value: 0.0,
            evidence: 0.0,
            is_size_effect: false,
            terms,
            replicates: Replicates::default(),
            remaining_share: 1.0,
            thinning_variance: 0.0,
        });
    }
    if !has_rates_over_time {
        evaluation.remove_size_effects(alpha)?;
    }
    evaluation.test_half_samples()?;
    let ln_result_count = evaluation.get_ln_result_count();
    for difference in &mut evaluation.differences {
        difference.ln_adjusted_p_value = (difference.ln_p_value + ln_result_count).min(0.0);
    }
    Ok(evaluation.differences)
}

impl Evaluation<'_> {
    fn get_ln_result_count(&self) -> f64 {
        (self.differences.len() as f64).ln()
    }

    /// The indices of the results whose adjusted p-value is still below 1.
    fn list_candidates(&self) -> Vec<usize> {
        let ln_result_count = self.get_ln_result_count();
        self.differences.iter().positions(|difference| difference.ln_p_value + ln_result_count < 0.0).collect()
    }

    /// Measures `candidates` in each pair of graphs from `create_graphs`, where `None` stands for the whole graph.
    fn measure_variants(
        &self,
        candidates: &[usize],
        variant_count: u64,
        create_graphs: impl Fn(u64) -> [Option<Graph>; 2] + Sync,
        mut visit: impl FnMut(usize, [Measurement; 2]),
    ) -> Result<()> {
        let measurers = [(self.build_plan)(candidates, 0)?.measure, (self.build_plan)(candidates, 1)?.measure];
        let context = self.context;
        let measure_graph = |side: usize, graph: Graph| match measurers[side](&Arc::new(graph), context) {
            // The graph has lost all nodes of the focus, or all its times.
            Err(Error::InvalidArgument(_) | Error::InvalidData(_)) => {
                Ok(vec![Measurement::default(); candidates.len()])
            }
            outcome => outcome,
        };
        let measure_variant = |variant| -> Result<Vec<_>> {
            let graphs = create_graphs(variant).into_iter().enumerate();
            graphs.map(|(side, graph)| graph.map(|graph| measure_graph(side, graph)).transpose()).collect()
        };
        context.par_map_ordered(0..variant_count, measure_variant, |sides| {
            for (position, &index) in candidates.iter().enumerate() {
                let original = self.differences[index].measurements;
                visit(position, [0, 1].map(|side| sides[side].as_ref().map_or(original[side], |all| all[position])));
            }
            Ok(())
        })
    }

    /// Shrinks each difference to what remains between graphs of equal size, and tests it again.
    fn remove_size_effects(&mut self, alpha: f64) -> Result<()> {
        let (candidates, pair) = (self.list_candidates(), self.pair);
        if candidates.is_empty() {
            return Ok(());
        }
        self.context.start_stage("counting in graphs of equal size", Some(THINNING_COUNT));
        let mut samples = vec![Vec::new(); candidates.len()];
        let add_sample = |position: usize, measurements| samples[position].push(measurements);
        self.measure_variants(&candidates, THINNING_COUNT, |seed| thin_graphs(pair, seed), add_sample)?;
        let ln_critical_value = alpha.ln() - self.get_ln_result_count();
        for (&index, samples) in candidates.iter().zip(samples) {
            let difference = &mut self.differences[index];
            let replicates = Replicates(samples.iter().copied().map(subtract_rates).collect());
            let remaining_share = replicates.get_mean() / subtract_rates(difference.measurements);
            (difference.remaining_share, difference.thinning_variance) =
                (remaining_share.min(1.0), replicates.get_variance());
            if remaining_share >= 1.0 - 1e-9 {
                continue;
            }
            let scale_support = |side: usize| {
                let rate = samples.iter().map(|sample| sample[side].get_rate()).sum::<f64>() / samples.len() as f64;
                let total = difference.measurements[side].total;
                Measurement { support: (rate * total as f64).round() as u64, total }
            };
            let ln_p_value =
                if remaining_share > 0.0 { test_counts([0, 1].map(scale_support), pair.get_overlap()) } else { 0.0 };
            difference.is_size_effect = difference.ln_p_value <= ln_critical_value && ln_p_value > ln_critical_value;
            difference.ln_p_value = difference.ln_p_value.max(ln_p_value);
        }
        Ok(())
    }

    fn test_half_samples(&mut self) -> Result<()> {
        let (candidates, pair) = (self.list_candidates(), self.pair);
        if candidates.is_empty() {
            return Ok(());
        }
        let is_small = pair.0.iter().all(|side| side.row_count <= MAX_SMALL_INPUT_ROWS)
            && candidates.len() <= MAX_SMALL_INPUT_RESULTS;
        let sample_count = if is_small { SMALL_INPUT_HALF_SAMPLE_COUNT } else { HALF_SAMPLE_COUNT };
        self.context.start_stage("testing the differences", Some(sample_count));
        let groups = [0, 1].map(|side| RowGroups::new(pair, side));
        let mut replicates = vec![Replicates::default(); candidates.len()];
        self.measure_variants(
            &candidates,
            sample_count,
            |seed| groups.each_ref().map(|groups| groups.delete_groups(draw_half(seed))),
            |position, measurements| replicates[position].0.push(subtract_rates(measurements)),
        )?;
        for (&index, replicates) in candidates.iter().zip(replicates) {
            let difference = &mut self.differences[index];
            let (observed, share) = (subtract_rates(difference.measurements), difference.remaining_share);
            // A half-sample has a smaller difference and a smaller deviation, so the statistic is their ratio.
            let sampled = observed * (replicates.get_mean() / observed).clamp(0.0, 1.0);
            let statistic = (sampled * share).powi(2) / (replicates.get_variance() * get_shared_variance_factor(pair));
            // NaN comes from a half-sample in which the antecedent has no match.
            let statistic = if statistic.is_nan() { 0.0 } else { statistic };
            let statistic = statistic.min((observed * share).powi(2) / difference.thinning_variance);
            let [first, second] = difference.measurements.map(Measurement::get_rate);
            let strength = statistic.min(-2.0 * difference.ln_p_value).min(difference.count_changed_matches());
            difference.evidence = strength * (observed * share).abs() / first.max(second);
            difference.ln_p_value = difference.ln_p_value.max(compute_ln_p_value(statistic, sample_count));
            difference.replicates = replicates;
        }
        Ok(())
    }
}
