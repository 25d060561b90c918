//! One run: resolves the options, searches, and stores the results and notes.

use std::time::Duration;

use super::abstraction::build_input;
use super::counting::SupportCounter;
use super::diagnostics;
use super::evaluation::RuleEvaluator;
use super::highlights::HighlightSelector;
use super::input_graph::derive_graph;
use super::options::Options;
use super::ranking::Ranking;
use super::rule_sentence::SentenceStyle;
use super::search::PatternSearch;
use super::settings::{SearchInput, Settings};
use super::significance::HypothesisSpace;
use super::storage::{PatternWriter, evaluate_pattern};
use super::structure::MINER_NAME;
use super::threshold::{LOW_MIN_CONFIDENCE, select_minimal_search, select_thresholds};
use crate::graph::Graph;
use crate::search::{Limits, RunContext, TaskContext};
use crate::store::{GraphInfo, ResultWriter, Run, RunBuilder, RunSpec, Store};
use crate::{Error, Result};

/// The time for a minimal search after the run was stopped during threshold selection.
const GRACE_PERIOD: Duration = Duration::from_millis(300);

/// Finds the frequent patterns, the rules among them and their anomalies, and stores them as a new run.
pub(super) fn record_run(store: &Store, graph_info: &GraphInfo, options: &Options, limits: &Limits) -> Result<Run> {
    let run_builder = RunBuilder::new(store, limits);
    let graph = derive_graph(run_builder.load_graph(graph_info)?, options)?;
    let (mut settings, mut selection_notes) = (Settings::new(&graph, options)?, Vec::new());
    let prepared = run_builder.run_with_limits(|context| {
        let mut input = build_input(&graph, options, &mut settings, &mut selection_notes, context)?;
        let selection = select_thresholds(&graph, &mut input, options, &mut settings, context);
        let stop_reason = match selection {
            Ok(notes) => {
                selection_notes.extend(notes);
                None
            }
            Err(Error::Stopped(reason)) => {
                selection_notes
                    .push(select_minimal_search(&input.union_graphs, options, &mut settings.options).to_string());
                Some(reason)
            }
            Err(error) => return Err(error),
        };
        Ok((input, stop_reason))
    });
    let spec = RunSpec { graph: graph_info, miner: MINER_NAME, options: &settings, parent: None };
    run_builder.record(&spec, prepared, |(input, stop_reason), result_writer, context| {
        for note in diagnostics::describe_input(&input.union_graphs, &settings).into_iter().chain(selection_notes) {
            result_writer.add_note(note);
        }
        let mut search = |context: &RunContext| search_and_store(&graph, &input, &settings, result_writer, context);
        let Some(reason) = stop_reason else { return search(context) };
        let grace_limits = Limits { time_limit: Some(GRACE_PERIOD), ..limits.clone() };
        match RunContext::run_with_limits(&grace_limits, &TaskContext::default(), search) {
            Ok(()) | Err(Error::Stopped(_)) => Err(Error::Stopped(reason)),
            failure => failure,
        }
    })
}

fn search_and_store(
    graph: &Graph,
    SearchInput { union_graphs, base_rates }: &SearchInput,
    settings: &Settings,
    result_writer: &mut ResultWriter,
    context: &RunContext,
) -> Result<()> {
    let (options, check_cancelled) = (&settings.options, || context.check_cancelled());
    let counter = SupportCounter::new(union_graphs, options.support, context, &check_cancelled);
    let search = PatternSearch::new(&counter, settings.get_min_support(), options);
    let mut evaluator = RuleEvaluator::new(&counter, options.confidence, base_rates.as_ref());
    if settings.has_occurrence_rules() && !options.significance.no_significance {
        result_writer.set_significance(options.significance);
        evaluator.hypotheses = Some(HypothesisSpace::new(union_graphs));
    }
    let mut pattern_writer = PatternWriter::new(Ranking::new(options, union_graphs));
    let mut complete_edge_count = 0;
    let search_result = search.visit_patterns(
        |pattern| evaluate_pattern(pattern, &evaluator, options, graph),
        |batch| pattern_writer.write_batch(batch, result_writer),
        |edge_count| complete_edge_count = edge_count,
    );
    let PatternWriter { pattern_count, rule_count, anomaly_count, ranking } = pattern_writer;
    let (style, has_events) = (SentenceStyle::new(graph, settings)?, union_graphs.has_events(options));
    let selector = HighlightSelector { graph, style, has_events };
    result_writer.set_highlights(ranking.select_highlights(&selector));
    result_writer.set_frequent_patterns(ranking.list_frequent_patterns());
    if search_result.is_err() && complete_edge_count > 0 {
        result_writer.add_note(format!("Everything within `max_edges={complete_edge_count}` is stored."));
    }
    search_result?;

    if let Some(pattern) = ranking.find_pattern_above_rules() {
        result_writer.add_note(diagnostics::explain_deletion_rules(&counter, pattern)?);
    }
    let empty_result_note = match (pattern_count, rule_count, anomaly_count) {
        (0, ..) => Some(diagnostics::explain_no_patterns(&counter, settings)?),
        (_, 0, _) if !options.rules.no_rules => Some(diagnostics::explain_no_rules(&search, &evaluator)?),
        (.., 0)
            if options.min_outlierness.is_some()
                || options.rules.get_threshold() != LOW_MIN_CONFIDENCE.parse().ok() =>
        {
            diagnostics::explain_no_anomalies(options)
        }
        _ => None,
    };
    if let Some(note) = empty_result_note {
        result_writer.add_note(note);
    }
    Ok(())
}
