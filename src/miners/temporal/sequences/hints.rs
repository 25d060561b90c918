//! Suggests options that give a result, after a complete run on sequences that found no rule or no event.

use super::evaluation::RuleEvaluator;
use super::resolve::{resolve_sequence_options, select_options};
use super::search::SequenceSearch;
use super::step::Role;
use super::timelines::Timelines;
use crate::Result;
use crate::graph::Graph;
use crate::graph::ticks::TickDuration;
use crate::miners::temporal::measures::Measures;
use crate::miners::temporal::options::{Options, TickOption};
use crate::miners::temporal::run_input::RunInput;
use crate::search::{EmptyResultHint, Ratio, RuleOptions, RunContext};
use crate::statistics::SignificanceOptions;

/// The rules of this many of the most frequent events are measured.
const MAX_EXAMINED_EVENTS: usize = 50;

pub(in crate::miners::temporal) const NO_CANDIDATE_EDGES: &str = "No candidate has an edge in this time range.";

pub(super) fn diagnose_empty_result(request: RunInput, search: SequenceSearch) -> Result<String> {
    let Some(max_support) = search.symbol_matches.iter().map(|matches| search.count_support(matches)).max() else {
        return Ok(NO_CANDIDATE_EDGES.to_owned());
    };
    if search.settings.get_min_confidence().is_none() {
        return Ok(EmptyResultHint::new("event", max_support, max_support.div_ceil(4)).to_string());
    }
    let (graph, options) = (&*request.load_graph()?, &search.settings.options);
    let find_thresholds = |options: Options| find_thresholds_for_options(graph, &options, search.context);
    if let Some(thresholds) = find_thresholds(options.clone())? {
        return Ok(format!("No rule reaches both thresholds. Try {thresholds}."));
    }
    let (reason, one_tick) = ("No event follows another within the window.", TickDuration::Unitless(1));
    let window = TickDuration::Unitless(u64::from(search.settings.tick_count).max(search.settings.get_min_lag()));
    if let Some(thresholds) = find_thresholds(Options { window: Some(window), ..options.clone() })? {
        return Ok(format!("{reason} Try `window={window}` {thresholds}."));
    }
    let event_options = Options { tick: Some(TickOption::Event), window: None, min_lag: one_tick, ..options.clone() };
    Ok(match find_thresholds(event_options)? {
        Some(thresholds) => format!("{reason} Try `tick=event` `window=1` `min_lag=1` {thresholds}."),
        None => "No frequent event is ever followed by another at the same node, so there is no rule.".to_owned(),
    })
}

/// Returns thresholds with which a run on sequences with `options` has a rule, if it finds any.
pub(in crate::miners::temporal) fn find_thresholds_for_options(
    graph: &Graph,
    options: &Options,
    context: &RunContext,
) -> Result<Option<String>> {
    let rules = RuleOptions { min_confidence: Some(Ratio::ZERO), ..options.rules };
    let options = Options { rules, significance: SignificanceOptions::DISABLED, ..options.clone() };
    let Some(selected) = select_options(graph, &options)? else { return Ok(None) };
    let settings = &resolve_sequence_options(graph, &selected)?;
    let timelines = &Timelines::build(graph, settings, settings.time_span, context)?;
    let symbol_matches = &timelines.list_symbol_matches();
    find_thresholds(SequenceSearch { timelines, symbol_matches, settings, min_support: 1, context })
}

/// Returns the thresholds that the most frequent rule between two events reaches.
fn find_thresholds(search: SequenceSearch) -> Result<Option<String>> {
    let mut events = search.list_events();
    let evaluator = RuleEvaluator::new(search, &events);
    events.sort_by_key(|event| std::cmp::Reverse(event.support));
    for event in events.iter().take(MAX_EXAMINED_EVENTS) {
        let rules = evaluator.list_rules(event)?;
        if let Some(rule) = rules.iter().max_by_key(|rule| rule.measures.support) {
            // Both events must be frequent too, and they may count nodes or partners.
            let is_other = search.timelines.get_symbol(rule.consequent).role == Role::Other;
            let consequent_support =
                search.count_support(&search.symbol_matches[(rule.consequent - u32::from(is_other)) as usize]);
            let support = rule.measures.support.min(event.support).min(consequent_support);
            return Ok(Some(suggest_thresholds(&Measures { support, ..rule.measures })));
        }
    }
    Ok(None)
}

/// Returns thresholds that `rule` reaches.
pub(in crate::miners::temporal) fn suggest_thresholds(rule: &Measures) -> String {
    format!("`min_support={}` `min_confidence={}`", rule.support.div_ceil(2), floor_confidence(rule).min(0.5))
}

pub(in crate::miners::temporal) fn floor_confidence(rule: &Measures) -> f64 {
    (100 * rule.support / rule.trigger_count) as f64 / 100.0
}
