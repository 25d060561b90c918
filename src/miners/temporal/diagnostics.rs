//! Suggests options that give a result, after a complete run that found no rule or no event.

use super::catalog::EventCatalog;
use super::input::SearchInput;
use super::measures::Measures;
use super::options::{Options, TickOption};
use super::rules::RuleGenerator;
use super::run_input::RunInput;
use super::sequences::hints::{NO_CANDIDATE_EDGES, find_thresholds_for_options, floor_confidence, suggest_thresholds};
use super::threshold::get_noise_floor;
use super::windows::WindowIndex;
use crate::Result;
use crate::graph::ticks::TickDuration;
use crate::search::{EmptyResultHint, Ratio};

/// The diagnosis measures the rules between this many events, the smallest and most frequent ones.
const MAX_EXAMINED_EVENTS: usize = 300;

/// Returns `None` if the run found events and mined no rules.
pub(super) fn diagnose_empty_result(
    input: SearchInput,
    request: RunInput,
    catalog: &EventCatalog,
) -> Result<Option<String>> {
    if catalog.len() == 0 {
        return Ok(Some(diagnose_no_events(input)));
    }
    let settings = input.settings;
    let Some(min_confidence) = settings.get_min_confidence() else { return Ok(None) };
    let rules = list_rules(input, catalog, input.windows)?;
    let frequent_rules = rules.iter().filter(|rule| rule.support >= settings.get_min_support());
    if let Some(rule) = frequent_rules.max_by(|left, right| left.get_confidence().total_cmp(&right.get_confidence())) {
        let (confidence, support) = (floor_confidence(rule), settings.get_min_support());
        return Ok(Some(format!(
            "No rule reaches confidence {min_confidence}, and the highest seen is {confidence}. \
             Try `min_confidence={confidence}` `min_support={support}`."
        )));
    }
    let suggest_for_best = |rules: &[Measures]| rules.iter().max_by_key(|rule| rule.support).map(suggest_thresholds);
    if let Some(thresholds) = suggest_for_best(&rules) {
        return Ok(Some(format!("No rule reaches `min_support`. Try {thresholds}.")));
    }
    let (observations, window) = (&input.snapshots.observations, u64::from(settings.tick_count));
    let rules =
        list_rules(input, catalog, &WindowIndex::new(observations, settings.get_min_lag().min(window), window))?;
    if let Some(thresholds) = suggest_for_best(&rules) {
        return Ok(Some(format!(
            "No event is followed by a different one within the window. Try `window={window}` {thresholds}."
        )));
    }
    let reason = match window <= settings.get_min_lag() {
        true => "There are too few ticks for one event to follow another.",
        false => "No frequent event is ever followed by a different one at the same node.",
    };
    if settings.options.maximal {
        return Ok(Some(reason.to_owned()));
    }
    // Constants need no second kind of event, and event ticks separate all timestamps.
    let options = Options {
        tick: Some(TickOption::Event),
        window: None,
        min_lag: TickDuration::Unitless(1),
        max_edges: None,
        max_constants: Some(1),
        ..settings.options.clone()
    };
    let hint = find_thresholds_for_options(&*request.load_graph()?, &options, input.context)?.map(|thresholds| {
        format!(" Try `tick=event` `window=1` `min_lag=1` `max_edges=1` `max_constants=1` {thresholds}.")
    });
    Ok(Some(reason.to_owned() + &hint.unwrap_or_default()))
}

/// Returns the measures of the rules between the first events of `catalog` that have an occurrence within `windows`.
fn list_rules(input: SearchInput, catalog: &EventCatalog, windows: &WindowIndex) -> Result<Vec<Measures>> {
    let generator = RuleGenerator { tester: None, windows, ..input.create_rule_generator(catalog, Ratio::ZERO) };
    let (events, mut rules) = (catalog.iter_ids().take(MAX_EXAMINED_EVENTS), Vec::new());
    for antecedent in events.clone() {
        input.context.check_cancelled()?;
        let consequents = events.clone().filter(|&consequent| !catalog.is_refinement(antecedent, consequent));
        let supports = generator.count_supports(antecedent, consequents).map(|(_, support)| support);
        let (support, trigger_count) = (supports.max().unwrap_or(0), catalog[antecedent].frequent.support);
        rules.extend((support > 0).then(|| Measures { support, trigger_count, ..Measures::default() }));
    }
    Ok(rules)
}

fn diagnose_no_events(input: SearchInput) -> String {
    match input.snapshots.find_max_edge_support() {
        None => NO_CANDIDATE_EDGES.to_owned(),
        Some(max_support) if input.settings.min_support_is_default && max_support >= get_noise_floor(input) => format!(
            "Too many patterns have the highest support, {max_support}. Try `max_edges=1` `min_support={max_support}`."
        ),
        Some(max_support) => EmptyResultHint::new("event", max_support, max_support.div_ceil(4)).to_string(),
    }
}
