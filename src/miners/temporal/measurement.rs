//! Measures the events and rules of a run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;

use super::event::Event;
use super::input::SearchIndexes;
use super::options::RunSettings;
use super::recount::MatchCache;
use super::scope::{self, Scope};
use super::storage::Rule;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::Graph;
use crate::search::RunContext;
use crate::statistics::SignificanceOptions;
use crate::store::{Run, Store};

/// Collects the pattern ids of the sides of the results `ids`.
pub(super) fn load_sides(store: &Store, ids: &ResultIds, context: &RunContext) -> Result<SideInterner<i64>> {
    let mut interner = SideInterner::default();
    ids.patterns.iter().for_each(|&id| interner.add_result(id, None));
    for &id in &ids.rules {
        context.check_cancelled()?;
        let rule = Rule::load(store, id)?;
        interner.add_result(rule.consequent_id, Some(rule.antecedent_id));
    }
    Ok(interner)
}

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let mut settings = RunSettings::from_run(run)?;
    settings.options.significance = SignificanceOptions::DISABLED;
    let SideInterner { sides, results, .. } = load_sides(store, ids, context)?;
    let events: Vec<Event> = sides.iter().map(|&id| Event::load(store, id)).try_collect()?;
    let event_terms = events.iter().map(|event| ResultTerms::from_graph(&event.to_small_graph())).collect_vec();
    let terms = ResultTerms::from_sides(&event_terms, &results);
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let (options, focus) = (&settings.options, scope::resolve_focus(graph, Some(settings.get_focus()))?);
        let (time_span, tick) = (scope::get_time_span_before(graph, options.until)?, settings.get_tick_duration());
        let scope = Scope::new(graph, focus, &options.focus_where, options.get_max_edges(), time_span, tick)?;
        let SearchIndexes { snapshots, windows, .. } = SearchIndexes::build(graph, &scope, &settings, context)?;
        let mut cache = MatchCache::default();
        let find_matches = |event: &Event| match event.to_pattern(graph) {
            Some(pattern) => cache.get_or_compute(&pattern, &snapshots, context),
            None => Ok(snapshots.observations.create_empty_set()),
        };
        let matches: Vec<_> = events.iter().map(find_matches).try_collect()?;
        let counts = matches.iter().map(|set| set.count_ones(..) as u64).collect_vec();
        let mut measurements = vec![Measurement::default(); results.len()];
        for (antecedent, positions) in (0..results.len()).into_group_map_by(|&position| results[position].1) {
            context.check_cancelled()?;
            let triggers = antecedent.map(|event| (windows.build_exclusive_ranges(&matches[event]), counts[event]));
            for position in positions {
                let event = results[position].0;
                measurements[position] = match &triggers {
                    Some((ranges, total)) => {
                        Measurement { support: ranges.count_intersecting(&matches[event]), total: *total }
                    }
                    None => Measurement { support: counts[event], total: snapshots.observations.len() as u64 },
                };
            }
        }
        Ok(measurements)
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: true })
}
