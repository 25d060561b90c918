//! Selects the thresholds and the size limits that the caller does not give.

use std::ops::RangeInclusive;

use super::abstraction::select_time_abstraction;
use super::counting::{SupportCounter, find_max_support};
use super::evaluation::RuleEvaluator;
use super::options::{ConfidenceMeasure, Options, TimeAbstraction};
use super::search::{FrequentPattern, PatternSearch};
use super::settings::{SearchInput, Settings};
use super::significance::HypothesisSpace;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::Matcher;
use crate::search::{
    ProbeCost, Ratio, RunContext, Support, ThresholdNote, WorkBudget, bisect_min_support, catch_exhaustion,
    descend_min_support,
};
use crate::statistics::SignificanceOptions;

const MAX_PROBE_PATTERNS: u64 = 3_000;

/// Lower than [`MAX_PROBE_PATTERNS`], because the anomalies of each rule take one pass over all steps.
const MAX_PROBE_PATTERNS_WITH_ANOMALIES: u64 = 300;

/// The work limit of a probe, in candidate vertices examined by the matcher.
const MAX_PROBE_WORK: u64 = 4_000_000;

/// The pairs of `max_edges` and `max_nodes` to try, from the largest search to the smallest.
const SIZE_LIMITS: [(Option<usize>, Option<usize>); 5] =
    [(None, None), (Some(3), None), (Some(3), Some(3)), (Some(2), None), (Some(2), Some(2))];

/// With confidence per occurrence, the patterns are limited in size until `min_support` can be this fraction of the
/// maximum support.
const TARGET_SUPPORT_DIVISOR: u64 = 10;

/// The size limits of a larger graph are probed on a sample of its steps with about this many edges.
const SAMPLE_EDGE_COUNT: u64 = 200_000;

const MIN_SAMPLE_STEP_COUNT: u64 = 8;

/// The default `min_confidence` per occurrence where the usual default would hide the findings.
pub(super) const LOW_MIN_CONFIDENCE: &str = "0.01";

/// Selects the thresholds that are not `given`. Returns the notes.
pub(super) fn select_thresholds(
    graph: &Graph,
    input: &mut SearchInput,
    given: &Options,
    settings: &mut Settings,
    context: &RunContext,
) -> Result<Vec<String>> {
    let (mut notes, mut unselected_settings) = (Vec::new(), settings.clone());
    if given.min_support.is_none() {
        if given.time_abstraction.is_none() {
            notes.extend(select_time_abstraction(graph, input, settings, context)?);
        }
        notes.push(select_min_support(graph, &input.union_graphs, settings, context)?.to_string());
    }
    // Anomalies need confident rules, so `min_outlierness` keeps the default.
    if given.rules.min_confidence.is_some() || given.min_outlierness.is_some() || !settings.has_occurrence_rules() {
        return Ok(notes);
    }
    if !input.union_graphs.has_events(&settings.options) {
        if given.min_support.is_some() || has_significant_rule(input, settings, Ratio::HALF, context)? {
            return Ok(notes);
        }
        if given.time_abstraction.is_none() && settings.get_time_abstraction() != TimeAbstraction::All {
            unselected_settings.options.time_abstraction = Some(TimeAbstraction::All);
            let coarser_input = unselected_settings.build_input(graph, context)?;
            let note = select_min_support(graph, &coarser_input.union_graphs, &mut unselected_settings, context)?;
            let is_confident = has_significant_rule(&coarser_input, &unselected_settings, Ratio::HALF, context)?;
            if is_confident
                || find_max_confidence(&coarser_input, &unselected_settings, context)?
                    > find_max_confidence(input, settings, context)?
            {
                (*input, *settings) = (coarser_input, unselected_settings.clone());
                let reason = "The most confident rules hold at any age, so it used `time_abstraction=all`.";
                notes = vec![reason.to_owned(), note.to_string()];
                if is_confident {
                    return Ok(notes);
                }
            }
        }
    }
    // A second tick can triple the cost of a run.
    let is_small = graph.edges().len() as u64 <= SAMPLE_EDGE_COUNT;
    if is_small && given.tick.is_none() && given.min_support.is_none() && unselected_settings.options.tick.is_some() {
        let low_confidence = LOW_MIN_CONFIDENCE.parse().expect("it is a ratio");
        if let Some(mut coarser_settings) = unselected_settings.to_coarser_tick(graph, given)?
            && !has_significant_rule(input, settings, low_confidence, context)?
        {
            let coarser_input = coarser_settings.build_input(graph, context)?;
            let note = select_min_support(graph, &coarser_input.union_graphs, &mut coarser_settings, context)?;
            if has_significant_rule(&coarser_input, &coarser_settings, low_confidence, context)? {
                (*input, *settings, notes) = (coarser_input, coarser_settings, vec![note.to_string()]);
            }
        }
    }
    settings.options.rules.min_confidence = LOW_MIN_CONFIDENCE.parse().ok();
    notes.push(format!(
        "A rule can beat chance and yet fail most of the time, so it used `min_confidence={LOW_MIN_CONFIDENCE}`."
    ));
    Ok(notes)
}

/// Selects a search that needs no probe, for a run that was stopped during [`select_thresholds`].
pub(super) fn select_minimal_search(
    union_graphs: &UnionGraphs,
    given: &Options,
    resolved: &mut Options,
) -> ThresholdNote {
    let min_support = (union_graphs.unit_count() / TARGET_SUPPORT_DIVISOR).max(2);
    resolved.min_support = Some(Support::Count(min_support));
    [resolved.max_edges, resolved.max_nodes] =
        [given.max_edges, given.max_nodes].map(|limit| Some(limit.unwrap_or(2).min(2)));
    add_size_limits(ThresholdNote::new(min_support), resolved).with_reason("threshold selection was stopped")
}

/// Searches until the first significant rule that reaches `min_confidence`.
fn has_significant_rule(
    input: &SearchInput,
    settings: &Settings,
    min_confidence: Ratio,
    context: &RunContext,
) -> Result<bool> {
    let mut budget = WorkBudget::new(context, 0);
    let result = visit_significant_rules(input, settings, min_confidence, context, |_| budget.spend(1));
    Ok(catch_exhaustion(result)?.is_none())
}

/// Returns the highest confidence of a significant rule, or 0 if none reaches [`LOW_MIN_CONFIDENCE`].
fn find_max_confidence(input: &SearchInput, settings: &Settings, context: &RunContext) -> Result<f64> {
    let (min_confidence, mut maximum) = (LOW_MIN_CONFIDENCE.parse().expect("it is a ratio"), 0.0_f64);
    visit_significant_rules(input, settings, min_confidence, context, |confidence| {
        maximum = maximum.max(confidence);
        Ok(())
    })?;
    Ok(maximum)
}

/// Calls `visit` with the confidence of each rule that reaches `min_confidence` and is significant at the default
/// level, so that the rows do not depend on `alpha`.
fn visit_significant_rules(
    SearchInput { union_graphs, base_rates }: &SearchInput,
    settings: &Settings,
    min_confidence: Ratio,
    context: &RunContext,
    mut visit: impl FnMut(f64) -> Result<()>,
) -> Result<()> {
    let (options, check_cancelled) = (&settings.options, || context.check_cancelled());
    let counter = SupportCounter::new(union_graphs, options.support, context, &check_cancelled);
    let mut evaluator = RuleEvaluator::new(&counter, options.confidence, base_rates.as_ref());
    evaluator.hypotheses = Some(HypothesisSpace::new(union_graphs));
    let alpha = SignificanceOptions::default().get_alpha().expect("tests are enabled by default");
    let test_rule = |FrequentPattern { mut pattern, support }| {
        let tags = evaluator.apply_display_order(&mut pattern);
        let measures = evaluator.evaluate_rule((&pattern, &tags), support, min_confidence, 0.0)?;
        let significant = measures.filter(|measures| measures.test.is_some_and(|test| test.is_significant(alpha)));
        Ok(significant.map(|measures| measures.confidence.to_f64()))
    };
    let search = PatternSearch::new(&counter, settings.get_min_support(), options);
    search.visit_patterns(test_rule, |confidences| confidences.into_iter().flatten().try_for_each(&mut visit), |_| {})
}

/// Returns the union graphs of a sample of the steps, if the graph is large and the sample has its share of the pairs
/// of adjacent edges. Those determine the cost of a search.
fn sample_steps(
    graph: &Graph,
    union_graphs: &UnionGraphs,
    settings: &Settings,
    context: &RunContext,
) -> Result<Option<UnionGraphs>> {
    let sum_degrees = |union_graphs: &UnionGraphs, exponent| -> u64 {
        let vertices = 0..union_graphs.nodes.len() as u32;
        vertices.map(|vertex| (union_graphs.current.get_half_edges(vertex).len() as u64).pow(exponent)).sum()
    };
    let stride =
        (sum_degrees(union_graphs, 1) / 2 / SAMPLE_EDGE_COUNT).min(settings.step_count / MIN_SAMPLE_STEP_COUNT);
    if stride < 3 || union_graphs.has_series_units() {
        return Ok(None);
    }
    let sample = settings.build_sampled_union_graphs(graph, stride as u32, context)?;
    Ok((sum_degrees(&sample, 2) >= sum_degrees(union_graphs, 2) / (2 * stride)).then_some(sample))
}

/// Sets `min_support` to the lowest probed value that fits the budget, descending from the maximum support to 1% of it
/// or to 2. Also limits the size of the patterns where that support would be too high.
fn select_min_support(
    graph: &Graph,
    union_graphs: &UnionGraphs,
    settings: &mut Settings,
    context: &RunContext,
) -> Result<ThresholdNote> {
    let check_cancelled = || context.check_cancelled();
    let counter = SupportCounter::new(union_graphs, settings.options.support, context, &check_cancelled);
    let max_support = find_max_support(&counter)?.max(1);
    let lower_bound = (max_support / 100).max(2).min(max_support);
    if settings.options.confidence == ConfidenceMeasure::Occurrences {
        let sample = sample_steps(graph, union_graphs, settings, context)?;
        let (union_graphs, options) = (sample.as_ref().unwrap_or(union_graphs), &mut settings.options);
        let target_support = (max_support / TARGET_SUPPORT_DIVISOR).max(lower_bound);
        if let Some(note) = select_size_limits(union_graphs, options, lower_bound..=target_support, context)? {
            return Ok(note);
        }
    }
    let (options, mut complete_edge_count) = (&mut settings.options, 0);
    let selected_support = descend_min_support(lower_bound..=max_support, |min_support| {
        probe_support(union_graphs, options, min_support, context, |edge_count| complete_edge_count = edge_count)
    })?;
    let min_support = selected_support.unwrap_or(max_support);
    options.min_support = Some(Support::Count(min_support));
    let note = ThresholdNote::new(min_support);
    if options.confidence == ConfidenceMeasure::Occurrences {
        return Ok(add_size_limits(note, options));
    }
    if selected_support.is_some() {
        return Ok(note);
    }
    let max_edges = *options.max_edges.insert(complete_edge_count.max(1));
    Ok(note.with_option("max_edges", max_edges).with_reason("there are many larger patterns"))
}

/// Sets the largest of [`SIZE_LIMITS`] at which the upper bound of `supports` fits the budget, and about the lowest
/// support that then fits. If none does, sets the smallest limits and returns `None`.
fn select_size_limits(
    union_graphs: &UnionGraphs,
    options: &mut Options,
    supports: RangeInclusive<u64>,
    context: &RunContext,
) -> Result<Option<ThresholdNote>> {
    let is_explicit = options.max_edges.is_some() || options.max_nodes.is_some();
    // Events combine freely, so their large patterns are both too many and too specific.
    let has_events = union_graphs.has_events(options);
    let explicit_limits = [(options.max_edges, options.max_nodes)];
    let size_limits = if is_explicit { &explicit_limits[..] } else { &SIZE_LIMITS[usize::from(has_events)..] };
    for &limits in size_limits {
        (options.max_edges, options.max_nodes) = limits;
        let probe = |min_support| probe_support(union_graphs, options, min_support, context, |_| {});
        if probe(*supports.end())? != ProbeCost::OverBudget {
            let min_support = if supports.start() == supports.end() {
                *supports.end()
            } else {
                bisect_min_support(supports, 1, probe)?
            };
            options.min_support = Some(Support::Count(min_support));
            return Ok(Some(add_size_limits(ThresholdNote::new(min_support), options)));
        }
    }
    Ok(None)
}

fn add_size_limits(mut note: ThresholdNote, options: &Options) -> ThresholdNote {
    for (name, limit) in [("max_edges", options.max_edges), ("max_nodes", options.max_nodes)] {
        if let Some(limit) = limit {
            note = note.with_option(name, limit);
        }
    }
    note
}

/// Runs the search at `min_support` under the probe budgets.
fn probe_support(
    union_graphs: &UnionGraphs,
    options: &Options,
    min_support: u64,
    context: &RunContext,
    on_level_complete: impl FnMut(usize),
) -> Result<ProbeCost> {
    let max_patterns = options.min_outlierness.map_or(MAX_PROBE_PATTERNS, |_| MAX_PROBE_PATTERNS_WITH_ANOMALIES);
    let mut pattern_budget = WorkBudget::new(context, max_patterns);
    // The budget always covers one scan of the union graphs.
    let stride = u64::from(union_graphs.sample_stride);
    let work_budget = WorkBudget::new(context, MAX_PROBE_WORK / stride + 4 * union_graphs.nodes.len() as u64);
    let spend_work = || work_budget.spend_shared(Matcher::CANCELLATION_CHECK_INTERVAL as usize);
    let mut counter = SupportCounter::new(union_graphs, options.support, context, &spend_work);
    counter.packing_work_limit = Some(MAX_PROBE_WORK);
    let evaluator = RuleEvaluator::new(&counter, options.confidence, None);
    let counts_triggers = options.confidence == ConfidenceMeasure::Occurrences && !options.rules.no_rules;
    let candidate_budget = WorkBudget::new(context, max_patterns);
    let mut search = PatternSearch::new(&counter, min_support.div_ceil(stride), options);
    // With confidence per step, the size limit comes from the levels that a probe completes.
    search.candidate_budget = (options.confidence == ConfidenceMeasure::Occurrences).then_some(&candidate_budget);
    let result = search.visit_patterns(
        |FrequentPattern { mut pattern, support }| {
            if counts_triggers {
                // With a threshold of 0 no count is resumed, so the work does not depend on the order of the threads.
                let graph = evaluator.apply_display_order(&mut pattern);
                evaluator.evaluate_rule((&pattern, &graph), support, Ratio::ZERO, 0.0)?;
            }
            work_budget.spend_shared(pattern.steps.len())
        },
        |batch| pattern_budget.spend(batch.len()),
        on_level_complete,
    );
    Ok(catch_exhaustion(result)?.map_or(ProbeCost::OverBudget, |()| ProbeCost::Low))
}
