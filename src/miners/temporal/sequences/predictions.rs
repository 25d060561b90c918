//! Predicts the next activity or partner of each subject from the stored rules.
//!
//! The longest stored sequence that holds at an observation gives the probabilities. They are the hit rates of its
//! rules, smoothed towards those of the sequence without its first step.

use std::collections::BTreeMap;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::explain::SequenceReplay;
use super::step::{Role, Step, format_sequence};
use super::storage::{StoredSequence, load_sequences};
use crate::Result;
use crate::miners::temporal::explain::to_max_row_count;
use crate::miners::temporal::options::RunSettings;
use crate::miners::temporal::predictions::{load_rules, resolve_node};
use crate::miners::temporal::scope::get_time_span_before;
use crate::prediction::{PredictionOptions, RuleScope};
use crate::report::{RowSink, Value};
use crate::search::{Limits, RunContext};
use crate::store::Store;

/// The weight, in triggers, of the shorter sequence's probabilities.
const SMOOTHING_WEIGHT: f64 = 10.0;

#[derive(Clone, Copy)]
pub(super) struct Prediction {
    /// The pattern id of the consequent.
    pub consequent_id: i64,
    pub probability: f64,
    /// The longest rule that predicts it.
    pub rule_id: i64,
}

pub(super) struct SequenceModel {
    pub sequences: BTreeMap<i64, StoredSequence>,
    /// The predictions of each sequence that has any, by descending probability.
    predictions: FxHashMap<i64, Vec<Prediction>>,
}

impl SequenceModel {
    pub fn load(store: &Store, scope: RuleScope) -> Result<Self> {
        let sequences = load_sequences(store, scope.run)?;
        let rules = load_rules(store, scope, None, None)?.into_iter().into_group_map_by(|rule| rule.antecedent_id);
        let ids: FxHashMap<&[Step], i64> = sequences.iter().map(|(&id, sequence)| (&sequence.steps[..], id)).collect();
        let mut predictions = FxHashMap::<i64, Vec<Prediction>>::default();
        // Shorter sequences have lower ids.
        for (id, StoredSequence { steps, support }) in &sequences {
            let rules = rules.get(id).map_or_default(Vec::as_slice);
            let shorter_id = (1..steps.len()).find_map(|start| ids.get(&steps[start..]));
            let mut smoothed = shorter_id.and_then(|id| predictions.get(id)).cloned().unwrap_or_default();
            let trigger_count = rules.first().map_or(*support, |rule| rule.measures.trigger_count) as f64;
            let total = trigger_count + if smoothed.is_empty() { 0.0 } else { SMOOTHING_WEIGHT };
            smoothed.iter_mut().for_each(|prediction| prediction.probability *= SMOOTHING_WEIGHT / total);
            for rule in rules {
                let index = smoothed.iter().position(|prediction| prediction.consequent_id == rule.consequent_id);
                let prior = index.map_or(0.0, |index| smoothed.swap_remove(index).probability);
                let probability = prior + rule.measures.hit_count as f64 / total;
                smoothed.push(Prediction { consequent_id: rule.consequent_id, probability, rule_id: rule.id });
            }
            smoothed.sort_by(|left, right| {
                right.probability.total_cmp(&left.probability).then(left.rule_id.cmp(&right.rule_id))
            });
            // A sequence that always ends its subject overrides the shorter one, unless the rules are restricted.
            if !rules.is_empty() || scope.rule.is_none() {
                predictions.insert(*id, smoothed);
            }
        }
        Ok(Self { sequences, predictions })
    }

    pub fn get_consequent(&self, prediction: &Prediction) -> &Step {
        &self.sequences[&prediction.consequent_id].steps[0]
    }

    /// Returns, for each observation of `replay`, the id of the sequence that predicts from it. Of equally long
    /// sequences, the one with the most probable prediction does.
    pub fn assign_sequences(&self, replay: &SequenceReplay) -> Result<Vec<Option<i64>>> {
        let antecedents = self
            .sequences
            .iter()
            .filter(|(id, sequence)| self.predictions.contains_key(id) && sequence.steps[0].role != Role::Other);
        let get_rank = |&(&id, sequence): &(&i64, &StoredSequence)| {
            // Non-negative floats are ordered as their bits.
            (sequence.steps.len(), self.get_predictions(Some(id)).first().map(|best| best.probability.to_bits()))
        };
        let mut sequence_ids = vec![None; replay.timelines.observations.len()];
        for (&id, sequence) in antecedents.sorted_by_key(get_rank) {
            replay.context.check_cancelled()?;
            replay.match_steps(&sequence.steps).into_iter().for_each(|index| sequence_ids[index as usize] = Some(id));
        }
        Ok(sequence_ids)
    }

    pub fn get_predictions(&self, sequence_id: Option<i64>) -> &[Prediction] {
        sequence_id.and_then(|id| self.predictions.get(&id)).map_or_default(Vec::as_slice)
    }
}

/// Lists the consequents that have not yet followed a trigger whose window is open, by descending probability.
pub(in crate::miners::temporal) fn list_predictions(
    store: &Store,
    scope: RuleScope,
    options: &PredictionOptions,
    limits: &Limits,
    sink: &mut dyn RowSink,
) -> Result<Vec<String>> {
    let (graph, model) = (store.load_graph(scope.graph)?, SequenceModel::load(store, scope)?);
    let (settings, (first_time, last_time)) =
        (RunSettings::from_run(scope.run)?, get_time_span_before(&graph, options.at)?);
    let last_time = options.at.map_or(last_time, |time| time.to_scaled_ceiling(graph.time_scale().decimals) - 1);
    let node_filter = options.node.as_deref().map(|name| resolve_node(&graph, name)).transpose()?;
    let (replay, sequence_ids) = RunContext::run_with_limits(limits, store.task(), |context| {
        let replay = SequenceReplay::new(graph, settings, (first_time, last_time), context)?;
        let sequence_ids = model.assign_sequences(&replay)?;
        Ok((replay, sequence_ids))
    })?;
    let (timelines, mut rows) = (&replay.timelines, Vec::new());
    for ((observation, &sequence_id), index) in timelines.observations.iter().zip(&sequence_ids).zip(0..) {
        let subject = timelines.get_subject(index);
        let is_open = observation.tick.saturating_add(timelines.window) > subject.last_tick;
        if !is_open || node_filter.is_some_and(|node| node != subject.node) {
            continue;
        }
        let has_followed = |prediction: &&Prediction| {
            let ticks = observation.tick + timelines.min_lag..=u32::MAX;
            let symbol = replay.find_symbol(model.get_consequent(prediction));
            symbol.is_some_and(|symbol| timelines.find_occurrence(observation.subject, symbol, ticks).is_some())
        };
        let predictions = model.get_predictions(sequence_id).iter().filter(|prediction| !has_followed(prediction));
        let predictions =
            predictions.filter(|prediction| options.all || model.get_consequent(prediction).role != Role::Other);
        rows.extend(predictions.map(|prediction| (index, sequence_id, prediction)));
    }
    rows.sort_by(|left, right| right.2.probability.total_cmp(&left.2.probability));
    let rows = rows.into_iter().unique_by(|&(index, _, prediction)| {
        (timelines.observations[index as usize].subject, options.all.then_some(prediction.consequent_id))
    });

    sink.write_header(
        &[replay.list_subject_columns(), &["prediction", "probability", "rule_id", "triggered"]].concat(),
    )?;
    let mut row_count = 0;
    for (index, sequence_id, prediction) in rows.take(to_max_row_count(options.limit)) {
        let last_step = sequence_id.and_then(|id| model.sequences[&id].steps.last()).expect("a sequence predicts");
        let mut row = replay.format_subject(index);
        row.push(Value::Text(format_sequence(
            std::slice::from_ref(model.get_consequent(prediction)),
            &replay.settings,
        )));
        row.extend([Value::Real(prediction.probability), Value::Integer(prediction.rule_id)]);
        row.push(replay.format_time(replay.get_occurrence(index, last_step).time));
        sink.write_row(row)?;
        row_count += 1;
    }
    Ok((row_count == 0).then(|| "No prediction is open.".to_owned()).into_iter().collect())
}
