//! Evaluates link prediction on held-out edges, for the rules and for the degree baseline.
//!
//! All held-out edges are predicted from the one graph, except with a model for [`PredictionTask::NextStep`]. There each
//! time step is predicted from all earlier edges, and only the edges of that step are filtered: the "time-aware" setting.

use itertools::Itertools;

use super::aggregation::RuleAggregator;
use super::degree_baseline::DegreeBaseline;
use super::error::PredictionError;
use super::events::EventReader;
use super::metrics::{EpisodeEvaluator, Metrics, ReliabilityBin};
use super::model::{
    Domain, Episode, Event, Model, PredictionTask, Snapshot, StoredModel, divide_by_time, group_events,
};
use super::model_scorer::ModelScorer;
use super::options::RuleScope;
use super::predictions::DEFAULT_MAX_PREDICTIONS;
use super::rule_set::RuleSet;
use super::scorer::{EdgeScorer, Prediction, PredictionSearch};
use super::source::{RuleSource, check_directedness};
use crate::graph::TimeInterval;
use crate::levelwise::{AdjacencyIndex, LevelwiseOptions};
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, Store};
use crate::{Error, Result};

/// The total number of events in the snapshots of all time steps. Beyond it, consecutive times form one step.
const MAX_SNAPSHOT_EVENTS: usize = 20_000_000;
const MAX_STEP_COUNT: usize = 1_000;

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Evaluation {
    /// The number of held-out edges to predict.
    pub test_edge_count: u64,
    /// How many of those have a node or label that the graph lacks. They count as misses.
    pub unresolved_count: u64,
    /// The number of further held-out edges that the graph already has. They are ignored.
    pub existing_count: u64,
    /// If the rules were mined from another graph, the number of held-out edges in it. They inflate the metrics.
    pub leaked_count: u64,
    /// A lower bound if the run has a model.
    pub prediction_count: u64,
    pub rule_metrics: Metrics,
    pub baseline_metrics: Metrics,
    /// The task of the run's model, if it has one.
    pub task: Option<PredictionTask>,
    /// Whether the model forecasts, although some held-out edge is earlier than an edge of the graph.
    pub has_overlapping_times: bool,
    /// The number of time steps. Precision and reliability are those of the first.
    pub step_count: usize,
    /// Whether precision and reliability skip the pairs of nodes that the graph joins, because the held-out edges omit them.
    pub skips_adjacent_pairs: bool,
    /// Empty without a model.
    pub reliability: Vec<ReliabilityBin>,
}

/// The graphs of true edges that a scored graph lacks.
#[derive(Clone, Copy, Debug)]
pub struct HeldOutGraphs<'a> {
    /// The edges to predict.
    pub test: &'a GraphInfo,
    /// Edges that are not predicted, and do not count as errors.
    pub filters: &'a [GraphInfo],
}

/// Evaluates the predictions in `scope.graph`. `cutoffs` are the values of k for precision at k.
pub fn evaluate_predictions(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    held_out: HeldOutGraphs,
    cutoffs: &[usize],
    limits: &Limits,
) -> Result<Evaluation> {
    let (stored_model, graph) = (StoredModel::find(store, source, scope)?, store.load_graph(scope.graph)?);
    let task = stored_model.as_ref().map(StoredModel::task);
    let allows_repeats = task.is_some_and(PredictionTask::allows_repeats);
    let mut reader = EventReader::for_run(store, scope.run, graph.clone(), task.is_some_and(PredictionTask::is_timed))?;
    let events = reader.read_events();
    let mut read_graph = |info: &GraphInfo| {
        check_directedness(store, scope.graph, info)?;
        let other = store.load_graph(info)?;
        let is_timed = other.edges().iter().all(|edge| edge.interval != TimeInterval::ALWAYS);
        if allows_repeats && !is_timed {
            return Err(Error::invalid_data(PredictionError::UntimedEdges(info.name.clone())));
        }
        Ok((reader.resolve_events(&other), is_timed))
    };
    let (mut test_events, has_test_times) = read_graph(held_out.test)?;
    let mut filtered_events = Vec::new();
    for filter in held_out.filters {
        filtered_events.extend(read_graph(filter)?.0);
    }
    let mined_events = (*scope.graph != scope.run.graph).then(|| read_graph(&scope.run.graph)).transpose()?;

    let mut evaluation = Evaluation { task, ..Evaluation::default() };
    evaluation.has_overlapping_times =
        has_test_times && events.last().zip(test_events.first()).is_some_and(|(last, first)| first.time < last.time);
    // Unless edges can repeat, they are identified without their times.
    let get_key = |event: &Event| Event { time: if allows_repeats { event.time } else { 0 }, ..*event };
    test_events = test_events.iter().map(get_key).sorted_unstable().dedup().collect();
    let count_test_events = |events: &[Event]| {
        events.iter().map(get_key).filter(|key| test_events.binary_search(key).is_ok()).unique().count() as u64
    };
    evaluation.leaked_count = mined_events.map_or(0, |(events, _)| count_test_events(&events));

    // A node that only held-out edges have can be predicted once an earlier time step has revealed it.
    let extra_node_count = if allows_repeats { reader.extra_nodes.len() } else { 0 };
    let domain = Domain { node_count: graph.node_count() + extra_node_count, ..reader.domain };
    let is_resolved = |event: &Event| {
        (event.source.max(event.target) as usize) < domain.node_count && (event.label as usize) < domain.label_count
    };
    evaluation.existing_count = count_test_events(&events);
    evaluation.unresolved_count = test_events.iter().filter(|event| !is_resolved(event)).count() as u64;
    if evaluation.existing_count + evaluation.unresolved_count == test_events.len() as u64 {
        let (graph, test_graph) = (scope.graph.name.clone(), held_out.test.name.clone());
        return Err(Error::invalid_data(match evaluation.existing_count {
            0 => PredictionError::DisjointGraphs { graph, test_graph },
            _ => PredictionError::NoTestEdges { graph, test_graph },
        }));
    }
    test_events.retain(|event| is_resolved(event) && !(allows_repeats && events.binary_search(event).is_ok()));
    filtered_events.retain(is_resolved);

    RunContext::run_with_limits(limits, store.task(), |context| {
        let mut evaluator = Evaluator { evaluation, metrics: Default::default(), cutoffs, context };
        let create_episode = || Episode::new(Snapshot::new(domain, &events), &test_events, false);
        if let Some(stored_model) = stored_model {
            let model = stored_model.load_rules(store, scope, &graph, None, context)?;
            if allows_repeats {
                let history =
                    [&events[..], &test_events, &filtered_events].concat().into_iter().sorted_unstable().dedup();
                evaluator.add_time_steps(&model, scope.rule, domain, &history.collect_vec(), &test_events)?;
            } else {
                evaluator.add_model_episode(&model, scope.rule, &create_episode(), &filtered_events)?;
            }
        } else {
            let (index, episode) = (AdjacencyIndex::new(graph.clone()), create_episode());
            let labels = scope.run.parse_options::<LevelwiseOptions>()?.get_labels();
            let rules = RuleSet::load(store, source, scope, &index, labels, context)?;
            evaluator.add_episode(&RuleAggregator::new(&index, labels, &rules, 0), &episode, &filtered_events)?;
        }
        Ok(evaluator.into_evaluation())
    })
}

struct Evaluator<'a> {
    evaluation: Evaluation,
    /// The sums over all answers, for the rules and for the baseline.
    metrics: [Metrics; 2],
    cutoffs: &'a [usize],
    context: &'a RunContext,
}

impl Evaluator<'_> {
    /// `history` has the events of all graphs, `test_events` included. Both are sorted.
    fn add_time_steps(
        &mut self,
        model: &Model,
        rule_id: Option<i64>,
        domain: Domain,
        history: &[Event],
        test_events: &[Event],
    ) -> Result<()> {
        let max_count = (MAX_SNAPSHOT_EVENTS / history.len()).clamp(1, MAX_STEP_COUNT);
        for window in divide_by_time(test_events, 0..test_events.len(), max_count) {
            self.context.check_cancelled()?;
            let step = &test_events[window];
            let (earlier, rest) = history.split_at(history.partition_point(|event| event.time < step[0].time));
            let simultaneous = &rest[..rest.partition_point(|event| event.time <= step[step.len() - 1].time)];
            let episode = Episode::new(Snapshot::new(domain, earlier), step, true);
            self.add_model_episode(model, rule_id, &episode, simultaneous)?;
        }
        Ok(())
    }

    fn add_model_episode(
        &mut self,
        model: &Model,
        rule_id: Option<i64>,
        episode: &Episode,
        filtered: &[Event],
    ) -> Result<()> {
        let mut scorer = ModelScorer::new(model, &episode.snapshot);
        scorer.rule_id = rule_id;
        if self.evaluation.step_count == 0 {
            self.evaluation.skips_adjacent_pairs = model.are_adjacent_pairs_omitted(episode, filtered);
            scorer.edge_ratio = model.compute_edge_ratio(episode, filtered);
            scorer.limit_questions(self.context)?;
        }
        self.add_episode(&scorer, episode, filtered)
    }

    fn add_episode(&mut self, scorer: &dyn EdgeScorer, episode: &Episode, filtered: &[Event]) -> Result<()> {
        let (Self { evaluation, metrics, cutoffs, context }, domain) = (self, episode.snapshot.domain);
        let evaluator = EpisodeEvaluator {
            episode,
            filtered_arcs: group_events(domain, filtered.iter()),
            baseline: DegreeBaseline::new(&episode.snapshot),
            allows_repeats: evaluation.task.is_some_and(PredictionTask::allows_repeats),
            ranks_rest_by_degree: evaluation.task.is_some(),
            skips_adjacent_pairs: evaluation.skips_adjacent_pairs,
        };
        if evaluation.step_count == 0 {
            let search =
                PredictionSearch { scorer, node_count: domain.node_count, arrow: domain.get_arrow(0), context };
            let ranked_count = cutoffs.iter().copied().max().unwrap_or(0).saturating_add(filtered.len());
            let binned_count = if evaluation.task.is_some() { DEFAULT_MAX_PREDICTIONS } else { 0 };
            let predictions;
            (predictions, evaluation.prediction_count) = search.find_best(ranked_count.max(binned_count))?;
            metrics[0].precision = evaluator.compute_precision(predictions.iter().map(Prediction::to_triple), cutoffs);
            metrics[1].precision = evaluator.compute_precision(evaluator.baseline.iter_ranked_edges(), cutoffs);
            evaluation.reliability = evaluator.compute_reliability(&predictions[..predictions.len().min(binned_count)]);
        }
        evaluation.step_count += 1;
        let source_arcs = (0..domain.label_count).flat_map(|label| episode.answers.row(2 * label));
        evaluation.test_edge_count += source_arcs.filter(|arc| !domain.is_undirected || arc.0 <= arc.1).count() as u64;
        evaluator.add_ranks(scorer, metrics, context)
    }

    fn into_evaluation(self) -> Evaluation {
        let test_edge_count = self.evaluation.test_edge_count + self.evaluation.unresolved_count;
        let question_count = 2.0 * test_edge_count as f64;
        let [rule_metrics, baseline_metrics] = self.metrics.map(|sums| Metrics {
            mean_reciprocal_rank: sums.mean_reciprocal_rank / question_count,
            hits_at_1: sums.hits_at_1 / question_count,
            hits_at_10: sums.hits_at_10 / question_count,
            ..sums
        });
        Evaluation { test_edge_count, rule_metrics, baseline_metrics, ..self.evaluation }
    }
}
