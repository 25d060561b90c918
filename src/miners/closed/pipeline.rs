//! The steps of a run: building items and edges, selecting the support, the pattern pass, the rule pass and the summary.

use super::concepts::{ConceptSet, PatternScope, finish_patterns, mine_concepts};
use super::diagnostics::{describe_defaults, describe_stopped_run, diagnose_few_patterns, diagnose_no_local_rules};
use super::items::Items;
use super::levels::{LevelBudget, complete_levels, exceeds_pattern_count};
use super::network::Network;
use super::options::Options;
use super::problem::MiningProblem;
use super::ranking::select_highlights;
use super::rules::{MAX_TRACKED_PATTERNS, exceeds_rule_count, mine_rules};
use super::search::ConceptSearch;
use super::significance::ResultTester;
use super::storage::{MINER_NAME, write_items};
use super::summary::{select_findings, select_frequent_patterns};
use super::threshold::select_min_support;
use crate::search::{Limits, RunContext, StopReason, Support};
use crate::store::{GraphInfo, ResultWriter, Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

/// If the patterns exceed `max_results`, half of it and at most this many results are reserved for complete levels.
const RESERVED_LEVEL_BUDGET: LevelBudget = LevelBudget { max_results: 1_000_000, max_steps: 400_000_000 };

/// After any other stop, the levels and the summary each have a grace period. The step budgets usually end them sooner.
const STOPPED_LEVEL_BUDGET: LevelBudget = LevelBudget { max_results: MAX_TRACKED_PATTERNS, max_steps: 10_000_000 };

/// If `max_results` is below its default or leaves fewer rows than this for each pattern, the rules are counted first.
/// If they exceed it, those of the lowest levels are stored before the others.
const MIN_SPARE_RESULTS_PER_PATTERN: u64 = 8;

/// The step of a run that is in progress.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// The threshold selection, or storing the items.
    Preparation,
    Patterns,
    Rules,
}

struct RunState {
    min_support: u32,
    stage: Stage,
    item_batch_count: usize,
    complete_level: Option<usize>,
    concepts: ConceptSet,
}

pub(super) fn mine_graph(store: &Store, info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
    let run_builder = RunBuilder::new(store, limits);
    let graph = run_builder.load_graph(info)?;
    let (items, network) = (Items::from_graph(&graph, options)?, Network::from_graph(&graph, options)?);
    let tester = ResultTester::new(&graph, options, &items, &network);

    let create_problem = |context: &RunContext| MiningProblem::new(options, &items, &network, tester.as_ref(), context);
    let mut min_support = options.min_support.map_or(info.node_count, |support| support.resolve(info.node_count));
    let prepared = match options.min_support {
        Some(_) => Ok((None, None)),
        None => run_builder.run_with_limits(|context| {
            let problem = create_problem(context)?;
            let (selected_support, stop_reason) = select_min_support(&problem)?;
            min_support = selected_support;
            Ok((Some(problem), stop_reason))
        }),
    };
    let resolved_options =
        Options { min_support: Some(Support::Count(min_support)), cuts: items.cuts.clone(), ..options.clone() };
    let spec = RunSpec { graph: info, miner: MINER_NAME, options: &resolved_options, parent: None };
    run_builder.record(&spec, prepared, |(problem, stop_reason), writer, context| {
        let mut problem = problem.map_or_else(|| create_problem(context), Ok)?;
        problem.context = context.clone();
        writer.set_significance(options.significance);
        let min_support = u32::try_from(min_support).unwrap_or(u32::MAX);
        describe_defaults(&problem, min_support).into_iter().for_each(|note| writer.add_note(note));
        let concepts = ConceptSet::new(&problem, writer.next_id());
        let mut state =
            RunState { min_support, stage: Stage::Preparation, item_batch_count: 0, complete_level: None, concepts };
        let result = match stop_reason {
            Some(reason) => Err(context.stop(reason)),
            None => run_passes(&problem, &mut state, writer),
        };
        match result {
            Ok(()) => write_summary(&problem, &mut state.concepts, writer),
            Err(Error::Stopped(reason)) => finish_stopped_run(&mut problem, reason, &mut state, writer)?,
            Err(_) => {}
        }
        result
    })
}

fn run_passes(problem: &MiningProblem, state: &mut RunState, writer: &mut ResultWriter) -> Result<()> {
    let options = problem.options;
    let search = ConceptSearch::new(problem, state.min_support);
    if !writer.is_dry_run() {
        write_items(problem, search.items_by_node(), &mut state.item_batch_count, writer)?;
    }

    state.stage = Stage::Patterns;
    problem.context.start_stage("finding patterns", None);
    let max_results = problem.context.limits().max_results;
    let mut scope = PatternScope::default();
    if !options.no_rules && options.top.is_none() {
        scope.max_count = max_results - RESERVED_LEVEL_BUDGET.max_results.min(max_results / 2);
    }
    if let Some(skipped_task_count) = mine_concepts(problem, &search, &scope, &mut state.concepts, writer)? {
        scope = PatternScope { skipped_task_count, ..PatternScope::default() };
        if exceeds_pattern_count(problem, &search, max_results)? {
            state.complete_level =
                complete_levels(problem, &search, RESERVED_LEVEL_BUDGET, &mut state.concepts, writer)?;
            scope.min_len = state.complete_level.map_or(0, |level| level + 1);
        }
        mine_concepts(problem, &search, &scope, &mut state.concepts, writer)?;
    }
    finish_patterns(problem, &search, &mut state.concepts, writer)?;

    state.stage = Stage::Rules;
    let pattern_count = state.concepts.count;
    if pattern_count <= 1
        && options.top != Some(1)
        && let Some(note) = diagnose_few_patterns(problem, state.min_support, pattern_count)?
    {
        writer.add_note(note);
    }
    if options.no_rules || pattern_count == 0 {
        return Ok(());
    }
    let first_rule_id = writer.next_id();
    let may_exceed_limit = max_results < Limits::default().max_results
        || max_results - pattern_count < MIN_SPARE_RESULTS_PER_PATTERN * pattern_count;
    if may_exceed_limit && exceeds_rule_count(problem, &search, &mut state.concepts, writer)? {
        state.complete_level = complete_levels(problem, &search, STOPPED_LEVEL_BUDGET, &mut state.concepts, writer)?;
    }
    mine_rules(problem, &search, usize::MAX, &mut state.concepts, writer)?;
    if problem.is_local() && writer.next_id() == first_rule_id && options.top.is_none() {
        writer.add_note(diagnose_no_local_rules(problem.mode, state.concepts.has_split));
    }
    Ok(())
}

/// Completes the lowest levels if that is possible, notes which results are complete, and writes the summary.
fn finish_stopped_run(
    problem: &mut MiningProblem,
    reason: StopReason,
    state: &mut RunState,
    writer: &mut ResultWriter,
) -> Result<()> {
    let options = problem.options;
    // Without rules, the pattern pass retains the patterns that it has found only for `top`.
    let can_complete_levels = match state.stage {
        Stage::Preparation => true,
        Stage::Patterns => !options.no_rules || options.top.is_some(),
        Stage::Rules => !options.no_rules,
    };
    let completes_levels = can_complete_levels && state.complete_level.is_none() && reason != StopReason::MaxResults;
    if completes_levels || (options.top.is_some() && !state.concepts.is_finished) {
        run_with_grace_period(problem, |problem| {
            let search = ConceptSearch::new(problem, state.min_support);
            if state.stage == Stage::Preparation {
                write_items(problem, search.items_by_node(), &mut state.item_batch_count, writer)?;
            }
            let result = complete_levels(problem, &search, STOPPED_LEVEL_BUDGET, &mut state.concepts, writer);
            finish_patterns(problem, &search, &mut state.concepts, writer)?;
            result.map(|level| state.complete_level = level)
        })?;
    }
    writer.add_note(describe_stopped_run(options, state.stage == Stage::Rules, state.complete_level));
    run_with_grace_period(problem, |problem| {
        write_summary(problem, &mut state.concepts, writer);
        Ok(())
    })
}

/// Runs `work` in a new context that only the grace period or a new interrupt stops. That stop is not an error.
fn run_with_grace_period(problem: &mut MiningProblem, work: impl FnOnce(&MiningProblem) -> Result<()>) -> Result<()> {
    let stopped_context = problem.context.clone();
    let result = stopped_context.run_with_grace_period(|context| {
        problem.context = context.clone();
        work(problem)
    });
    problem.context = stopped_context;
    result.map(drop)
}

fn write_summary(problem: &MiningProblem, concepts: &mut ConceptSet, writer: &mut ResultWriter) {
    if writer.is_dry_run() {
        return;
    }
    if problem.tester.is_some() {
        writer.set_highlights(select_findings(problem, std::mem::take(&mut concepts.findings)));
        writer.set_frequent_patterns(select_frequent_patterns(problem, &concepts.shortlist));
    } else {
        let best_rules = &concepts.best_rules;
        let pattern_ids = select_highlights(problem, &concepts.shortlist, |id| best_rules.contains_key(&id));
        writer
            .set_highlights(pattern_ids.into_iter().map(|id| best_rules.get(&id).map_or(id, |&(_, rule_id)| rule_id)));
    }
}
