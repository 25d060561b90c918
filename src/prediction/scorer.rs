//! The interface of the two ways to pool rules, and the selection of the best predictions.

use std::cmp::Ordering;

use itertools::Itertools;
use rayon::prelude::*;
use smallvec::SmallVec;

use crate::Result;
use crate::graph::{LabelId, NodeId};
use crate::pattern::tree::Arrow;
use crate::search::{RunContext, TopK};

const NODES_PER_TASK: usize = 16;

/// An edge that rules imply. An undirected edge has `source <= target`, except in a recommendation for `source`.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    pub source: NodeId,
    pub label: LabelId,
    pub target: NodeId,
    /// In [0, 1]. It is a probability if the run has a model.
    pub score: f64,
    /// The number of rules that imply the edge.
    pub rule_count: u32,
    /// The ids of the strongest of those rules, the strongest first.
    pub rule_ids: SmallVec<i64, 2>,
    /// For each of `rule_ids`, the nodes of one match of its antecedent, from `x1`. It is empty for a tree rule.
    pub paths: Vec<SmallVec<NodeId, 4>>,
    /// The endpoint for which the edge was predicted, and the direction of the edge there.
    pub(super) origin: (u32, Arrow),
}

impl Prediction {
    pub(super) fn new(node: u32, arrow: Arrow, label: u32, neighbour: u32) -> Self {
        let is_reversed = arrow == Arrow::In || (arrow == Arrow::Undirected && node > neighbour);
        let [source, target] = if is_reversed { [neighbour, node] } else { [node, neighbour] }.map(NodeId);
        let (label, rule_ids, paths) = (LabelId(label), SmallVec::new(), Vec::new());
        Self { source, label, target, score: 0.0, rule_count: 0, rule_ids, paths, origin: (node, arrow) }
    }

    /// Returns the endpoint that is not the origin.
    pub(super) fn get_neighbour(&self) -> u32 {
        if self.source.0 == self.origin.0 { self.target.0 } else { self.source.0 }
    }

    /// `Less` means that `self` ranks before `other`, and `Equal` is a tie.
    pub(super) fn compare_rank(&self, other: &Self) -> Ordering {
        other.score.total_cmp(&self.score).then(other.rule_count.cmp(&self.rule_count))
    }

    /// A total order: by [`Self::compare_rank`], then by edge.
    pub(super) fn compare_totally(&self, other: &Self) -> Ordering {
        self.compare_rank(other).then_with(|| (self.to_triple(), self.origin).cmp(&(other.to_triple(), other.origin)))
    }

    pub(super) fn to_triple(&self) -> [u32; 3] {
        [self.source.0, self.label.0, self.target.0]
    }
}

struct RankedPrediction(Prediction);

impl Ord for RankedPrediction {
    fn cmp(&self, other: &Self) -> Ordering {
        self.0.compare_totally(&other.0)
    }
}

impl PartialOrd for RankedPrediction {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for RankedPrediction {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for RankedPrediction {}

pub(super) trait EdgeScorer: Sync {
    /// Returns the predicted edges of `node` in direction `arrow`, sorted by label. `labels` is ascending; with `None`
    /// the scorer chooses them. The predictions have no `paths`, and may have no `rule_ids`.
    fn predict_incident(&self, node: u32, arrow: Arrow, labels: Option<&[u32]>) -> Vec<Prediction>;

    /// Whether a list for the whole graph omits the undirected `edge`, because its other endpoint predicts it.
    fn is_left_to_neighbour(&self, _edge: &Prediction) -> bool {
        false
    }

    /// Completes `rule_ids` and `paths`. All of `predictions` have the same origin, and are sorted by label.
    fn explain_predictions(&self, predictions: &mut [&mut Prediction]);
}

/// Selects predictions over all nodes of a graph.
pub(super) struct PredictionSearch<'a> {
    pub scorer: &'a dyn EdgeScorer,
    pub node_count: usize,
    /// The direction of an edge at its source.
    pub arrow: Arrow,
    pub context: &'a RunContext,
}

impl PredictionSearch<'_> {
    /// Returns the `max_count` best predictions in rank order, and the total number of predictions.
    pub(super) fn find_best(&self, max_count: usize) -> Result<(Vec<Prediction>, u64)> {
        // An undirected edge can be predicted for both of its endpoints.
        let capacity = if self.arrow == Arrow::Undirected { max_count.saturating_mul(2) } else { max_count };
        let (mut top_k, mut total_count) = (TopK::new(capacity), 0);
        self.visit_nodes(std::convert::identity, |mut predictions| {
            total_count += predictions.iter().filter(|edge| edge.source.0 == edge.origin.0).count() as u64;
            predictions.retain(|edge| self.arrow != Arrow::Undirected || !self.scorer.is_left_to_neighbour(edge));
            top_k.extend(predictions.into_iter().map(RankedPrediction));
        })?;
        let ranked = top_k.into_sorted_vec().into_iter().map(|ranked| ranked.0);
        let best = ranked.unique_by(Prediction::to_triple).take(max_count).collect_vec();
        let total_count = total_count.max(best.len() as u64);
        Ok((best, total_count))
    }

    /// Returns the `count_per_node` best predictions from each node as the source, by node and then in rank order.
    pub(super) fn find_best_per_node(&self, count_per_node: usize) -> Result<Vec<Prediction>> {
        let select_best = |predictions: Vec<Prediction>| {
            let best = predictions.into_iter().k_smallest_by(count_per_node, Prediction::compare_totally);
            best.map(|edge| Prediction { source: NodeId(edge.origin.0), target: NodeId(edge.get_neighbour()), ..edge })
                .collect()
        };
        let mut best = Vec::new();
        self.visit_nodes(select_best, |predictions| best.extend(predictions))?;
        Ok(best)
    }

    /// Calls `consume` in the order of the nodes, with the predictions of each after `select`.
    fn visit_nodes(
        &self,
        select: impl Fn(Vec<Prediction>) -> Vec<Prediction> + Sync,
        mut consume: impl FnMut(Vec<Prediction>),
    ) -> Result<()> {
        let Self { scorer, node_count, arrow, context } = *self;
        let tasks = (0..node_count).step_by(NODES_PER_TASK).map(|first| first..node_count.min(first + NODES_PER_TASK));
        context.start_stage("predicting", Some(tasks.len() as u64));
        let predict_sources = |sources: std::ops::Range<usize>| {
            let mut predictions = Vec::new();
            for node in sources {
                context.check_cancelled()?;
                predictions.append(&mut select(scorer.predict_incident(node as u32, arrow, None)));
            }
            Ok(predictions)
        };
        context.par_map_ordered(tasks, predict_sources, |predictions| {
            consume(predictions);
            Ok(())
        })
    }

    /// Completes the rules and paths of `predictions`.
    pub(super) fn explain_predictions(&self, predictions: &mut [Prediction]) -> Result<()> {
        self.context.start_stage("tracing paths", None);
        let mut sorted = predictions.iter_mut().sorted_by_key(|edge| (edge.origin, edge.label)).collect_vec();
        let groups = sorted.par_chunk_by_mut(|a, b| a.origin == b.origin);
        let explain_group = |group| self.context.check_cancelled().map(|()| self.scorer.explain_predictions(group));
        self.context.install(|| groups.try_for_each(explain_group))
    }
}
