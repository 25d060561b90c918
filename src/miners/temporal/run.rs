//! One run: selects the kind of search and the part of the graph that it needs, and keeps that part for an update.

use serde::{Deserialize, Serialize};

use super::excerpt::Excerpt;
use super::extensions::ExtensionCache;
use super::input::SearchIndexes;
use super::options::{MINER_NAME, RunSettings};
use super::resolve::{build_notes, resolve_options};
use super::run_input::RunInput;
use super::scope::Scope;
use super::sequences::case_log::{CaseLog, CaseSummary};
use super::sequences::resolve::{resolve_sequence_options, select_options};
use super::sequences::selection::{allows_alternatives, find_alternative_with_finding};
use super::{search, sequences, threshold};
use crate::graph::Graph;
use crate::search::{Limits, RunContext, Support};
use crate::store::{Run, RunBuilder, RunSpec};
use crate::{Error, Result};

/// All that a search reads of its graph. A run and an update both search this, so they give the same rows.
#[derive(Serialize, Deserialize)]
enum GraphSummary {
    Excerpt(Excerpt),
    Cases(CaseSummary),
}

#[derive(Serialize, Deserialize)]
struct Checkpoint {
    options: serde_json::Value,
    summary: GraphSummary,
}

/// Records a run. If `previous` has a checkpoint that the appended edges can extend, the other edges are not loaded.
pub(super) fn record_run(request: RunInput, previous: Option<&Run>, limits: &Limits) -> Result<Run> {
    let RunInput { store, .. } = request;
    let (run_builder, options) =
        (RunBuilder::new(store, limits).without_stored_ids(), serde_json::to_value(request.options)?);
    let checkpoint = previous.map(|run| store.load_checkpoint::<Checkpoint>(run)).transpose()?.flatten();
    let updated = match previous.zip(checkpoint.filter(|checkpoint| checkpoint.options == options)) {
        Some((previous, checkpoint)) => update_summary(&run_builder, request, previous, checkpoint.summary)?,
        None => None,
    };
    let (run, summary) = match updated {
        Some(SearchData::Excerpt(excerpt)) => search_excerpt(run_builder, request, excerpt)?,
        Some(SearchData::Cases(cases)) => search_cases(run_builder, request, *cases)?,
        None => search_graph(run_builder, request)?,
    };
    summary.map(|summary| store.save_checkpoint(&run, previous, &Checkpoint { options, summary })).transpose()?;
    Ok(run)
}

enum SearchData<'a> {
    Excerpt(Box<Excerpt>),
    Cases(Box<CaseLog<'a>>),
}

/// Runs `summarize` within the limits. After a stop it returns `None`, and the search records the stopped run.
fn try_summarise<T>(
    run_builder: &RunBuilder,
    summarize: impl FnOnce(&RunContext) -> Result<Option<T>>,
) -> Result<Option<T>> {
    match run_builder.run_with_limits(summarize) {
        Err(Error::Stopped(_)) => Ok(None),
        summary => summary,
    }
}

fn update_summary<'a>(
    run_builder: &RunBuilder,
    request: RunInput<'a>,
    previous: &Run,
    summary: GraphSummary,
) -> Result<Option<SearchData<'a>>> {
    try_summarise(run_builder, |context| {
        context.start_stage("loading the appended edges", None);
        let Some(appended) = request.store.load_appended_part(&previous.graph, request.graph)? else { return Ok(None) };
        Ok(match summary {
            GraphSummary::Excerpt(excerpt) => {
                excerpt.extend(&appended, request.options, context)?.map(Box::new).map(SearchData::Excerpt)
            }
            GraphSummary::Cases(cases) => CaseLog::extend(cases, &appended, &previous.graph, request, context)?
                .map(Box::new)
                .map(SearchData::Cases),
        })
    })
}

fn search_graph(run_builder: RunBuilder, request: RunInput) -> Result<(Run, Option<GraphSummary>)> {
    let graph = &*run_builder.load_graph(request.graph)?;
    let Some(selected) = select_options(graph, request.options)? else {
        let (scope, settings) = resolve_options(graph, request.options)?;
        let excerpt =
            try_summarise(&run_builder, |context| Excerpt::new(graph, request.options, &scope, &settings, context))?;
        return match excerpt {
            Some(excerpt) => search_excerpt(run_builder, request, Box::new(excerpt)),
            None => Ok((search_events(run_builder, request, graph, scope, settings)?, None)),
        };
    };
    let settings = resolve_sequence_options(graph, &selected)?;
    match try_summarise(&run_builder, |context| CaseLog::new(graph, request, &settings, context))? {
        Some(cases) => search_cases(run_builder, request, cases),
        None => Ok((sequences::run::prepare_and_record_run(run_builder, request, graph, settings)?, None)),
    }
}

fn search_cases(run_builder: RunBuilder, request: RunInput, mut cases: CaseLog) -> Result<(Run, Option<GraphSummary>)> {
    let run = sequences::run::record_case_run(run_builder, request, &mut cases)?;
    Ok((run, Some(GraphSummary::Cases(cases.into_summary()))))
}

fn search_excerpt(
    run_builder: RunBuilder,
    request: RunInput,
    excerpt: Box<Excerpt>,
) -> Result<(Run, Option<GraphSummary>)> {
    let (scope, settings) = excerpt.resolve_options(request.options)?;
    let run = search_events(run_builder, request, &excerpt.graph, scope, settings)?;
    Ok((run, Some(GraphSummary::Excerpt(*excerpt))))
}

/// Records a search by dual simulation or, if the options allow it and only that has a finding, for sequences.
fn search_events(
    run_builder: RunBuilder,
    request: RunInput,
    graph: &Graph,
    scope: Scope,
    mut settings: RunSettings,
) -> Result<Run> {
    let (options, focus, cache) = (request.options, scope.focus, &ExtensionCache::default());
    let mut alternative = None;
    let prepared = run_builder.run_with_limits(|context| {
        let indexes = SearchIndexes::build(graph, &scope, &settings, context)?;
        let mut stop_reason = None;
        if options.min_support.is_none() {
            let mut select_thresholds = || {
                if options.rules.min_confidence.is_none() {
                    let probe =
                        threshold::probe_single_edges(indexes.to_input(graph, focus, cache, &settings, context))?;
                    settings.options.rules.min_confidence = probe.lower_confidence.or(settings.get_min_confidence());
                    if probe.is_inconclusive && allows_alternatives(options) {
                        alternative = find_alternative_with_finding(&*request.load_graph()?, options, context)?;
                    }
                }
                match alternative {
                    Some(_) => Ok(1),
                    None => threshold::select_min_support(indexes.to_input(graph, focus, cache, &settings, context)),
                }
            };
            let min_support = match select_thresholds() {
                Err(Error::Stopped(reason)) => {
                    stop_reason = Some(reason);
                    threshold::get_noise_floor(indexes.to_input(graph, focus, cache, &settings, context))
                }
                selected => selected?,
            };
            settings.options.min_support = Some(Support::Count(min_support));
        }
        Ok((indexes, stop_reason))
    });
    if let Some(alternative) = alternative {
        drop(prepared);
        let (graph, settings) = (request.load_graph()?, alternative.settings.clone());
        return sequences::run::record_run(run_builder, request, (&graph, None), settings, Ok(alternative));
    }

    let spec = RunSpec { graph: request.graph, miner: MINER_NAME, options: &settings, parent: None };
    run_builder.record(&spec, prepared, |(indexes, stop_reason), writer, context| {
        if settings.get_alpha().is_some() {
            writer.set_significance(options.significance);
        }
        build_notes(options, &settings).into_iter().for_each(|note| writer.add_note(note));
        let input = indexes.to_input(graph, focus, cache, &settings, context);
        match stop_reason {
            Some(reason) => search::run_fallback_search(input, request, writer).and(Err(Error::Stopped(reason))),
            None => search::run_search(input, request, writer),
        }
    })
}
