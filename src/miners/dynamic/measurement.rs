//! Measures the results of a run in another graph, for `diff`.

use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;

use super::counting::SupportCounter;
use super::input_graph::derive_graph;
use super::options::{ConfidenceMeasure, NodeLabels, Options};
use super::recount::locate_pattern;
use super::settings::Settings;
use super::site::AnchoredRule;
use super::structure::PatternStructure;
use super::tag::Tag;
use super::triggers::TriggerCounter;
use crate::comparison::{Measurement, MeasurementPlan, ResultIds, ResultTerms};
use crate::graph::{Graph, LabelId};
use crate::pattern::graph::SmallGraph;
use crate::search::{Ratio, RunContext};
use crate::store::{Run, Store, StoreError};
use crate::{Error, Result};

/// The id of a label that the measured graph lacks.
const UNKNOWN_LABEL: LabelId = LabelId(u32::MAX);

pub(super) fn prepare_measurement(
    store: &Store,
    run: &Run,
    graph: &Arc<Graph>,
    ids: &ResultIds,
    context: &RunContext,
) -> Result<MeasurementPlan> {
    let options: Options = run.parse_options()?;
    let mined = derive_graph(graph.clone(), &Options { until: None, ..options.clone() })?;
    let sql =
        "SELECT detail FROM lode_pattern WHERE id = coalesce((SELECT consequent_id FROM lode_rule WHERE id = ?1), ?1)";
    let mut statement = store.connection().prepare(sql)?;
    let load_tags = |id: &i64| {
        context.check_cancelled()?;
        let structure = PatternStructure::from_json(&statement.query_one([id], |row| row.get::<_, String>(0))?);
        Ok::<_, Error>(structure.ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?.graph)
    };
    let results: Vec<SmallGraph<Tag>> = ids.patterns.iter().chain(&ids.rules).map(load_tags).try_collect()?;
    let (pattern_count, has_names) = (ids.patterns.len(), options.node_labels == Some(NodeLabels::Names));
    let list_terms = |(position, tags): (usize, &SmallGraph<Tag>)| {
        let names = tags.map_labels(|tag| [tag.old_label, tag.new_label].map(|label| mined.label_name(label)));
        let mut terms = ResultTerms::from_graph(&names);
        if position >= pattern_count && !has_names {
            let is_change = |edge: usize| tags.edges[edge].label.is_change();
            let edge_terms = std::mem::take(&mut terms.conclusion).into_iter().enumerate();
            edge_terms.for_each(|(edge, term)| {
                if is_change(edge) { &mut terms.conclusion } else { &mut terms.premise }.push(term)
            });
        }
        terms
    };
    let terms = results.iter().enumerate().map(list_terms).collect();

    let measure = move |graph: &Arc<Graph>, context: &RunContext| {
        let (graph, check_cancelled) = (derive_graph(graph.clone(), &options)?, || context.check_cancelled());
        let union_graphs = Settings::new(&graph, &options)?.build_union_graphs(&graph, context)?;
        let counter = SupportCounter::new(&union_graphs, options.support, context, &check_cancelled);
        let triggers = TriggerCounter::new(&union_graphs, None, &check_cancelled);
        let label_ids = graph.index_labels();
        let translate_tag = |tag: Tag| {
            let find_label = |label| label_ids.get(mined.label_name(label)).map_or(UNKNOWN_LABEL, |&id| id);
            Tag { old_label: find_label(tag.old_label), new_label: find_label(tag.new_label), ..tag }
        };
        let measure_result = |(position, tags): (usize, &SmallGraph<Tag>)| {
            context.check_cancelled()?;
            let is_rule = position >= pattern_count;
            let is_per_trigger = is_rule && options.confidence == ConfidenceMeasure::Occurrences;
            if is_per_trigger && let Some(rule) = AnchoredRule::new(tags) {
                return measure_triggers(
                    &AnchoredRule { graph: rule.graph.map_labels(translate_tag), ..rule },
                    &triggers,
                );
            }
            let step_count = union_graphs.current.partition_count().into();
            let total = if is_per_trigger { step_count } else { union_graphs.unit_count() };
            let Some(mut pattern) = locate_pattern(&counter, &tags.map_labels(translate_tag))? else {
                // Without the tags of a rule, its antecedent is unknown.
                return Ok(Measurement { support: 0, total: if is_rule && !is_per_trigger { 0 } else { total } });
            };
            let support =
                if is_per_trigger { pattern.steps.len() as u64 } else { counter.count_support(&mut pattern)? };
            if !is_rule || is_per_trigger {
                return Ok(Measurement { support, total });
            }
            let confidence = counter.compute_confidence(&pattern, support, Ratio::ZERO)?;
            Ok(confidence.map_or_default(|it| Measurement { support: it.numerator, total: it.denominator }))
        };
        results.par_iter().enumerate().map(measure_result).collect()
    };
    Ok(MeasurementPlan { terms, measure: Box::new(measure), has_rates_over_time: true })
}

fn measure_triggers(rule: &AnchoredRule, triggers: &TriggerCounter) -> Result<Measurement> {
    let union_graphs = triggers.union_graphs;
    let total = match union_graphs.resolve_tags(&rule.to_trigger().graph) {
        Some(_) => triggers.count_triggers(rule, |_| false)?.trigger_count,
        None => triggers.list_triggers(rule, 0..union_graphs.previous.partition_count())?.len() as u64,
    };
    Ok(Measurement { support: triggers.count_fulfilled(rule)?, total })
}
