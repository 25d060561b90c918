//! Measures the sequences and rules of a run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;

use super::explain::SequenceReplay;
use super::outcomes::list_outcomes;
use super::step::Step;
use super::storage::load_sequence;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms, SideInterner};
use crate::graph::Graph;
use crate::miners::temporal::measurement::load_sides;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::scope::get_time_span_before;
use crate::search::RunContext;
use crate::statistics::SignificanceOptions;
use crate::store::{Run, Store};

pub(in crate::miners::temporal) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let mut settings = RunSettings::from_run(run)?;
    settings.options.significance = SignificanceOptions::DISABLED;
    let SideInterner { sides, results, .. } = load_sides(store, ids, context)?;
    let sequences: Vec<Vec<Step>> =
        sides.iter().map(|&id| load_sequence(store, id).map(|it| it.steps)).try_collect()?;
    let list_terms =
        |steps: &Vec<Step>| ResultTerms::from_pattern(steps.iter().map(ResultTerms::hash_term).collect(), 0);
    let terms = ResultTerms::from_sides(&sequences.iter().map(list_terms).collect_vec(), &results);
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let time_span = get_time_span_before(graph, settings.options.until)?;
        let replay = SequenceReplay::new(graph.clone(), settings.clone(), time_span, context)?;
        let search = replay.to_search();
        let observation_count = search.count_support(&(0..replay.timelines.observations.len() as u32).collect_vec());
        let find_matches = |steps: &Vec<Step>| context.check_cancelled().map(|()| replay.match_steps(steps));
        let matches: Vec<Vec<u32>> = sequences.iter().map(find_matches).try_collect()?;
        let measure_result = |&(sequence, antecedent): &(usize, Option<usize>)| {
            context.check_cancelled()?;
            let Some(antecedent) = antecedent else {
                return Ok(Measurement { support: search.count_support(&matches[sequence]), total: observation_count });
            };
            let consequent = replay.find_symbol(&sequences[sequence][0]);
            let outcomes = list_outcomes(&replay.timelines, &matches[antecedent], consequent);
            let support = outcomes.iter().filter(|outcome| outcome.is_minimal).count() as u64;
            Ok(Measurement { support, total: outcomes.len() as u64 })
        };
        results.iter().map(measure_result).collect()
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: true })
}
