//! Fits the prediction model of a run, and stores its rules after those that the levelwise search found.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::model_rule::{ModelRule, RuleNames};
use super::options::Options;
use super::relations::RelationIndex;
use super::rule_table::RuleTable;
use super::stored_rule::{HornRuleError, MODEL_FAMILY};
use crate::graph::{Graph, TimeInterval};
use crate::levelwise::Directions;
use crate::pattern::tree::Arrow;
use crate::prediction::{
    Body, EventReader, MAX_BODY_LENGTH, NO_NODE, PredictionError, PredictionTask, RuleStructure, fit_model,
    is_random_split, write_model,
};
use crate::search::RunContext;
use crate::store::{GraphInfo, ResultKind, ResultWriter, RowBatch, Store, TableSpec};
use crate::text::format_count;
use crate::{Error, Result};

const RULES: TableSpec = TableSpec::for_results(
    ResultKind::Rule,
    &["antecedent", "consequent", "support", "antecedent_support", "confidence", "family", "detail"],
);

/// A graph with fewer edges has too few to hold out, so it gets no model by default.
const MIN_EDGE_COUNT: usize = 50;

/// A graph with fewer distinct times has too short a history to forecast from by default.
const MIN_TIME_COUNT: usize = 10;

const MIN_STRONG_LIFT: f64 = 2.0;

/// Returns the task of the model that a run fits, if it fits one. `options` is resolved except for its thresholds.
pub(super) fn choose_task(
    store: &Store,
    info: &GraphInfo,
    graph: &Graph,
    options: &Options,
) -> Result<Option<PredictionTask>> {
    let Options { levelwise, min_confidence, predict, no_model, .. } = options;
    let is_supported = levelwise.directions == Directions::Any;
    let is_timed = graph.edges().iter().all(|edge| edge.interval != TimeInterval::ALWAYS);
    let has_history = || {
        let times = graph.edges().iter().filter_map(|edge| Some(edge.interval.to_bounds()?.0));
        times.unique().nth(MIN_TIME_COUNT - 1).is_some()
    };
    match predict {
        Some(_) if !is_supported || *no_model => Err(Error::invalid_argument(HornRuleError::UnsupportedModelOptions)),
        Some(task) if task.is_timed() && !is_timed => {
            Err(Error::invalid_argument(PredictionError::UntimedEdges(info.name.clone())))
        }
        Some(task) => Ok(Some(*task)),
        None if *no_model || !is_supported || levelwise.min_support.is_some() || min_confidence.is_some() => Ok(None),
        None if graph.edges().len() < MIN_EDGE_COUNT => Ok(None),
        None if is_random_split(store, info)? => Ok(Some(PredictionTask::MissingPairs)),
        None => Ok(Some(if is_timed && has_history() { PredictionTask::NextPeriod } else { PredictionTask::Missing })),
    }
}

/// The data that a model requires from the rules of the levelwise search.
#[derive(Default)]
pub(super) struct LevelwiseRules {
    /// The ids of the stored rules without a constant, so that each is stored once.
    path_ids: FxHashMap<(u32, Body), i64>,
    /// Whether some rule is significant, with a lift of at least [`MIN_STRONG_LIFT`].
    has_strong_rule: bool,
}

impl LevelwiseRules {
    /// Adds the rules in `table`, whose ids start at `first_id`. `alpha` is `None` if they are not tested.
    pub(super) fn add_table(
        &mut self,
        first_id: i64,
        table: &RuleTable,
        relations: &RelationIndex,
        alpha: Option<f64>,
    ) {
        let mut tests = table.measures.iter().filter(|rule| rule.lift >= MIN_STRONG_LIFT).flat_map(|rule| &rule.test);
        self.has_strong_rule |= alpha.is_some_and(|alpha| tests.any(|test| test.result.is_significant(alpha)));
        let to_relation = |arrow: Arrow, id: u32| {
            2 * relations.get_edge_label(id).map_or(0, |label| label.0) + u32::from(arrow == Arrow::In)
        };
        if !relations.labels.uses_node_labels()
            && !table.shape.is_parallel
            && table.shape.edge_count() <= MAX_BODY_LENGTH
        {
            for (id, (key, _)) in (first_id..).zip(table.rules.iter()) {
                let body = table.shape.arrows.iter().zip(key).map(|(&arrow, &relation)| to_relation(arrow, relation));
                self.path_ids.insert((to_relation(Arrow::Out, key[table.shape.edge_count()]), body.collect()), id);
            }
        }
    }
}

pub(super) fn record_model(
    graph: &Arc<Graph>,
    (options, task): (&Options, PredictionTask),
    LevelwiseRules { mut path_ids, has_strong_rule }: LevelwiseRules,
    result_writer: &mut ResultWriter,
    context: &RunContext,
) -> Result<()> {
    let reader = EventReader::new(graph.clone(), &options.levelwise, task.is_timed(), || Ok(graph.clone()))?;
    let (domain, first_id) = (reader.domain, result_writer.next_id());
    let (mut model, snapshot) = fit_model(domain, &reader.read_events(), task, has_strong_rule, context)?;

    context.start_stage("storing the rules that predict", None);
    let names = RuleNames { graph, domain, is_labelled: options.levelwise.get_labels().uses_edge_labels() };
    let mut batch = RowBatch::new(RULES);
    let mut add_rule = |structure, [support, antecedent_support]: [u64; 2]| {
        let (rule, id) =
            (ModelRule { structure, support, antecedent_support }, result_writer.next_id() + batch.len() as i64);
        batch.push_text_with(|text| names.push_antecedent(text, &structure));
        batch.push_text_with(|text| names.push_consequent(text, &structure));
        batch.push_count(support).push_count(antecedent_support).push_real(support as f64 / antecedent_support as f64);
        batch.push_integer(MODEL_FAMILY).push_integer_array(rule.encode_detail());
        if batch.len() == RowBatch::CAPACITY {
            result_writer.write_results(batch.take())?;
            result_writer.check_cancelled()?;
        }
        Ok::<_, Error>(id)
    };
    for (relation, rules) in (0..).zip(&mut model.rules) {
        for rule in &mut rules.paths {
            let key @ (head_relation, body) = match rule.is_stored_reversed(relation) {
                true => (domain.invert_relation(relation), rule.body.to_reversed(domain)),
                false => (relation, rule.body),
            };
            let structure = RuleStructure { head_relation, body, constant: None, body_node: None };
            rule.id = match path_ids.get(&key) {
                Some(&id) => id,
                None => add_rule(structure, [rule.support, rule.antecedent_support])?,
            };
            path_ids.insert(key, rule.id);
        }
        for rule in &mut rules.constants {
            let body = (!rule.is_prior()).then_some(rule.body_relation).into_iter().collect();
            let body_node = (rule.body_node != NO_NODE).then_some(rule.body_node);
            let structure = RuleStructure { head_relation: relation, body, constant: Some(rule.constant), body_node };
            rule.id = add_rule(structure, [rule.support, rule.antecedent_support].map(u64::from))?;
        }
    }
    result_writer.write_results(batch)?;
    write_model(&model, &snapshot, result_writer)?;
    let rule_count = (result_writer.next_id() - first_id) as u64;
    if rule_count > 0 {
        let rules = format_count(rule_count, "untested rule", "untested rules");
        let remark = if model.has_only_priors() {
            " They are priors, because paths predict no more than degrees do."
        } else {
            ""
        };
        result_writer
            .add_note(format!("It also stored {rules} of a prediction model, which `no_model` skips.{remark}"));
    }
    Ok(())
}
