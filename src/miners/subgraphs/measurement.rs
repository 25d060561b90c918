//! Measures the patterns of a run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;

use super::options::{Measure, StoredOptions};
use super::recount::count_patterns;
use super::storage::StoredPattern;
use crate::Result;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms};
use crate::graph::{Collection, Graph};
use crate::search::RunContext;
use crate::store::{Run, Store};

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let StoredOptions { mut options, graphs, .. } = run.parse_options()?;
    options.support = Some(if graphs.is_some() { Measure::Graphs } else { Measure::Mni });
    let load_pattern = |&id: &i64| context.check_cancelled().and_then(|()| StoredPattern::load(store, id));
    let patterns: Vec<StoredPattern> = ids.patterns.iter().map(load_pattern).try_collect()?;
    let terms = patterns.iter().map(|pattern| ResultTerms::from_graph(&pattern.to_graph())).collect();
    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let graph = graph.combine_labels();
        let label_ids = graph.index_labels();
        let (positions, known_patterns): (Vec<_>, Vec<_>) = (patterns.iter().map(StoredPattern::to_graph).enumerate())
            .filter(|(_, pattern)| pattern.iter_labels().all(|name| label_ids.contains_key(name)))
            .map(|(position, pattern)| (position, pattern.map_labels(|name| label_ids[name].0)))
            .unzip();
        let collection = graphs.and_then(|_| Collection::from_graph(&graph));
        let total = collection.map_or(graph.node_count(), |collection| collection.member_count()) as u64;
        let mut measurements = vec![Measurement { support: 0, total }; patterns.len()];
        for (position, support) in
            positions.into_iter().zip(count_patterns(&graph, &known_patterns, &options, context)?)
        {
            measurements[position].support = support;
        }
        Ok(measurements)
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: false })
}
