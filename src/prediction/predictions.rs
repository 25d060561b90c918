//! Computes the edge predictions of stored rules, and writes them to `lode_prediction`.

use std::sync::Arc;

use itertools::Itertools;

use super::aggregation::RuleAggregator;
use super::error::PredictionError;
use super::events::{EventReader, is_undirected};
use super::model::{Snapshot, StoredModel};
use super::model_scorer::ModelScorer;
use super::options::{PredictionOptions, RuleScope};
use super::rule_set::RuleSet;
use super::scorer::{EdgeScorer, Prediction, PredictionSearch};
use super::source::{RuleSource, check_directedness};
use crate::graph::Graph;
use crate::levelwise::{AdjacencyIndex, LevelwiseOptions, resolve_label, resolve_node};
use crate::pattern::tree::Arrow;
use crate::search::{Limits, RunContext};
use crate::store::{RowBatch, Store, TableSpec};
use crate::{Error, Result};

/// The default of `top`. Weak rules on a large graph imply millions of edges, nearly all of them false.
pub(super) const DEFAULT_MAX_PREDICTIONS: usize = 100_000;

/// The maximum number of rule ids stored with a prediction.
const MAX_STORED_RULE_IDS: usize = 10;

const PREDICTIONS: TableSpec = TableSpec::new(
    "lode_prediction",
    &["run_id", "graph_id", "rank", "source", "label", "target", "score", "rules", "rule_ids", "paths", "total"],
);

#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Predictions {
    /// The graph that resolves the node and label ids in `edges`. It may lack its own edges.
    pub graph: Arc<Graph>,
    /// The retained predictions, in rank order. With `per_node`, they are ordered by source first.
    pub edges: Vec<Prediction>,
    /// The number of predictions before `top` is applied.
    pub total_count: u64,
    /// If a model's budget omitted some pairs of a node and a label: the number that it kept, and the number of all.
    pub question_counts: Option<[usize; 2]>,
    /// Whether `edges` may have edges of the graph, as a forecast that they occur again.
    pub has_repeats: bool,
}

/// Returns the distinct edges that the rules of `scope` imply and its graph lacks. Nothing is stored.
pub fn predict_edges(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    options: &PredictionOptions,
    limits: &Limits,
) -> Result<Predictions> {
    find_best_edges(store, source, scope, options, get_listed_count(options, limits), limits)
}

/// The ids of the names in [`PredictionOptions`].
struct EdgeFilter {
    /// The node whose edges are predicted, and their directions at it.
    origin: Option<(u32, &'static [Arrow])>,
    neighbour: Option<u32>,
    label: Option<u32>,
}

impl EdgeFilter {
    fn new(graph: &Graph, is_undirected: bool, options: &PredictionOptions, uses_labels: bool) -> Result<Self> {
        let find_node = |name: &Option<String>| {
            name.as_deref().map(|name| resolve_node(graph, name)).transpose().map_err(Error::invalid_argument)
        };
        let (node, source, target) =
            (find_node(&options.node)?, find_node(&options.source)?, find_node(&options.target)?);
        let arrows: &[Arrow] = match (source, target) {
            _ if is_undirected => &[Arrow::Undirected],
            (Some(_), _) => &[Arrow::Out],
            (None, Some(_)) => &[Arrow::In],
            (None, None) => &[Arrow::Out, Arrow::In],
        };
        let label = options.label.as_deref().map(|name| resolve_label(graph, name));
        let label = label.transpose().map_err(Error::invalid_argument)?;
        if label.is_some() && !uses_labels {
            return Err(Error::invalid_argument(PredictionError::UnlabelledRun));
        }
        Ok(Self { origin: source.or(target).or(node).map(|node| (node, arrows)), neighbour: source.and(target), label })
    }
}

/// Like [`predict_edges`], with `max_count` in place of `options.top`.
pub(super) fn find_best_edges(
    store: &Store,
    source: &dyn RuleSource,
    scope: RuleScope,
    options: &PredictionOptions,
    max_count: usize,
    limits: &Limits,
) -> Result<Predictions> {
    check_directedness(store, &scope.run.graph, scope.graph)?;
    let stored_model = StoredModel::find(store, source, scope)?;
    // A model has a snapshot of the graph that it was mined from.
    let stored_domain = stored_model.as_ref().filter(|_| *scope.graph == scope.run.graph).map(|model| model.domain);
    let graph =
        if stored_domain.is_some() { store.load_graph_names(scope.graph)? } else { store.load_graph(scope.graph)? };
    let is_undirected = stored_domain.map_or_else(|| is_undirected(&graph), |domain| domain.is_undirected);
    let has_repeats = stored_model.as_ref().is_some_and(|model| model.task().allows_repeats());
    let labels = scope.run.parse_options::<LevelwiseOptions>()?.get_labels();
    let filter = EdgeFilter::new(&graph, is_undirected, options, labels.uses_edge_labels())?;
    let max_rule_ids = if options.all { usize::MAX } else { MAX_STORED_RULE_IDS };
    RunContext::run_with_limits(limits, store.task(), |context| {
        let select_edges = |scorer: &dyn EdgeScorer, question_counts| {
            let arrow = if is_undirected { Arrow::Undirected } else { Arrow::Out };
            let search = PredictionSearch { scorer, node_count: graph.node_count(), arrow, context };
            let (mut edges, total_count) = match (filter.origin, options.per_node) {
                (Some((node, arrows)), _) => {
                    let labels = filter.label.as_ref().map(std::slice::from_ref);
                    let edges = arrows.iter().flat_map(|&arrow| scorer.predict_incident(node, arrow, labels));
                    let edges = edges.filter(|edge| filter.neighbour.is_none_or(|other| other == edge.get_neighbour()));
                    let edges = edges.sorted_by(Prediction::compare_totally).unique_by(Prediction::to_triple);
                    count_edges(edges.collect())
                }
                (None, Some(count)) => count_edges(search.find_best_per_node(count.get())?),
                (None, None) => search.find_best(max_count)?,
            };
            edges.truncate(max_count);
            search.explain_predictions(&mut edges)?;
            Ok(Predictions { graph: graph.clone(), edges, total_count, question_counts, has_repeats })
        };
        let Some(stored_model) = stored_model else {
            let index = AdjacencyIndex::new(graph.clone());
            let mut rules = RuleSet::load(store, source, scope, &index, labels, context)?;
            rules.edge_rules.retain(|rule| filter.label.is_none_or(|label| label == rule.label));
            return select_edges(&RuleAggregator::new(&index, labels, &rules, max_rule_ids), None);
        };
        let snapshot = if stored_domain.is_some() {
            stored_model.load_snapshot(store, scope.run, &graph, context)?
        } else {
            let reader = EventReader::for_run(store, scope.run, graph.clone(), stored_model.task().is_timed())?;
            Snapshot::new(reader.domain, &reader.read_events())
        };
        let model = stored_model.load_rules(store, scope, &graph, filter.label, context)?;
        let mut scorer = ModelScorer::new(&model, &snapshot);
        (scorer.rule_id, scorer.label, scorer.max_rule_ids) = (scope.rule, filter.label, max_rule_ids);
        let is_limited = filter.origin.is_none() && options.per_node.is_none() && options.top != Some(0);
        let question_counts = if is_limited { scorer.limit_questions(context)? } else { None };
        select_edges(&scorer, question_counts)
    })
}

fn count_edges(edges: Vec<Prediction>) -> (Vec<Prediction>, u64) {
    let edge_count = edges.len() as u64;
    (edges, edge_count)
}

/// Returns the number of predictions that `options` selects, within `max_results`.
pub(super) fn get_listed_count(options: &PredictionOptions, limits: &Limits) -> usize {
    get_max_count(if options.per_node.is_some() { Some(0) } else { options.top }, limits)
}

fn get_max_count(top: Option<usize>, limits: &Limits) -> usize {
    let count = match top {
        Some(0) => usize::MAX,
        top => top.unwrap_or(DEFAULT_MAX_PREDICTIONS),
    };
    count.min(usize::try_from(limits.max_results).unwrap_or(usize::MAX))
}

/// Returns the number of predictions to store for `scope`. `top` can only raise it above the default, and it is never
/// lower than the number that is stored already.
pub(super) fn get_stored_count(store: &Store, scope: RuleScope, top: Option<usize>, limits: &Limits) -> Result<usize> {
    let sql = "SELECT coalesce(max(rank), 0) FROM lode_prediction WHERE run_id = ? AND graph_id = ?";
    let previous_count = store.connection().query_one(sql, [scope.run.id, scope.graph.id], |row| row.get(0))?;
    Ok(get_max_count(top, limits).max(get_max_count(None, limits)).max(previous_count))
}

impl Predictions {
    /// Atomically replaces the rows of `lode_predictions` for the run and graph of `scope`.
    pub fn replace_stored(&self, store: &Store, scope: RuleScope) -> Result<()> {
        let (run_id, graph_id) = (scope.run.id, scope.graph.id);
        store.ensure_node_rows(scope.graph)?;
        store.write_transaction(|connection| {
            connection.execute("DELETE FROM lode_prediction WHERE run_id = ? AND graph_id = ?", [run_id, graph_id])?;
            let mut batch = RowBatch::new(PREDICTIONS);
            for (rank, edge) in (1..).zip(&self.edges) {
                batch.push_integer(run_id).push_integer(graph_id).push_integer(rank);
                batch.push_integer(edge.source.0).push_integer(edge.label.0).push_integer(edge.target.0);
                batch.push_real(edge.score).push_integer(edge.rule_count);
                batch.push_integer_array(edge.rule_ids.iter().take(MAX_STORED_RULE_IDS).copied());
                let paths = edge.paths.iter().take(MAX_STORED_RULE_IDS);
                let paths = paths.map(|path| path.iter().map(|node| node.0).collect_vec()).collect_vec();
                batch.push_text(&serde_json::to_string(&paths)?);
                batch.push_count(self.total_count);
                if batch.len() == RowBatch::CAPACITY {
                    store.task().check_cancelled()?;
                    batch.take().insert(connection)?;
                }
            }
            batch.insert(connection)
        })
    }
}
