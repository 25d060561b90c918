//! Scores edges with a fitted model.

use std::sync::Mutex;

use itertools::Itertools;
use rayon::prelude::*;

use super::model::{Model, Question, Snapshot, Workspace, list_likely_questions};
use super::scorer::{EdgeScorer, Prediction};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::tree::Arrow;
use crate::search::RunContext;

pub(super) struct ModelScorer<'a> {
    model: &'a Model,
    snapshot: &'a Snapshot,
    /// The number of edges to predict, relative to the number that was held out in fitting.
    pub edge_ratio: f64,
    /// If set, only the edges that this rule implies are predicted.
    pub rule_id: Option<i64>,
    /// If set, the only label that the scorer chooses.
    pub label: Option<u32>,
    /// The maximum length of [`Prediction::rule_ids`].
    pub max_rule_ids: usize,
    /// The scorer chooses only questions with at least this priority.
    min_priority: u64,
    /// The workspaces that no thread is using.
    workspaces: Mutex<Vec<Workspace>>,
}

impl<'a> ModelScorer<'a> {
    pub(super) fn new(model: &'a Model, snapshot: &'a Snapshot) -> Self {
        let workspaces = Mutex::default();
        Self {
            model,
            snapshot,
            edge_ratio: 1.0,
            rule_id: None,
            label: None,
            max_rule_ids: 0,
            min_priority: 0,
            workspaces,
        }
    }

    /// Restricts a search of all nodes to the questions that most probably have a new answer, within the model's
    /// budget. If it omits any, returns the number that it keeps and the number of all.
    pub(super) fn limit_questions(&mut self, context: &RunContext) -> Result<Option<[usize; 2]>> {
        let list_priorities = |node| {
            context.check_cancelled()?;
            Ok(self
                .iter_questions(node, Arrow::Out)
                .map(|question| self.model.compute_priority(self.snapshot, question))
                .collect_vec())
        };
        let nodes = (0..self.snapshot.domain.node_count as u32).into_par_iter();
        let mut priorities = context.install(|| nodes.map(list_priorities).collect::<Result<Vec<_>>>())?.concat();
        let (total_count, max_count) = (priorities.len(), self.model.get_max_question_count());
        if total_count <= max_count {
            return Ok(None);
        }
        self.min_priority = *priorities.select_nth_unstable(total_count - max_count).1;
        Ok(Some([max_count, total_count]))
    }

    fn iter_questions(&self, node: u32, arrow: Arrow) -> impl Iterator<Item = Question> {
        list_likely_questions(self.snapshot, node).into_iter().filter(move |question| {
            question.relation % 2 == u32::from(arrow == Arrow::In)
                && self.label.is_none_or(|label| label == question.relation / 2)
        })
    }

    fn has_priority(&self, question: Question) -> bool {
        self.min_priority == 0 || self.model.compute_priority(self.snapshot, question) >= self.min_priority
    }

    fn with_workspace<T>(&self, work: impl FnOnce(&mut Workspace) -> T) -> T {
        let lock_workspaces = || self.workspaces.lock().expect("no code panics while it holds the lock");
        let unused = lock_workspaces().pop();
        let mut workspace = unused.unwrap_or_else(|| self.model.create_workspace(self.snapshot));
        let result = work(&mut workspace);
        lock_workspaces().push(workspace);
        result
    }
}

impl EdgeScorer for ModelScorer<'_> {
    fn predict_incident(&self, node: u32, arrow: Arrow, labels: Option<&[u32]>) -> Vec<Prediction> {
        let Self { model, snapshot, .. } = *self;
        let questions = match labels {
            Some(labels) => labels.iter().map(|&label| Question::new(node, arrow, label)).collect_vec(),
            None => self.iter_questions(node, arrow).filter(|&question| self.has_priority(question)).collect(),
        };
        let mut predictions = Vec::new();
        for question in questions {
            self.with_workspace(|workspace| {
                let mut candidates = model.score_candidates(snapshot, question, self.edge_ratio, workspace);
                if let Some(rule_id) = self.rule_id {
                    let nodes = candidates.iter().map(|candidate| candidate.0).collect_vec();
                    let mut matches =
                        model.explain_candidates(snapshot, question, &nodes, usize::MAX, workspace).into_iter();
                    candidates.retain(|_| {
                        matches.next().is_some_and(|matches| matches.best.iter().any(|rule| rule.id == rule_id))
                    });
                }
                let create_prediction = |(neighbour, score)| Prediction {
                    score,
                    ..Prediction::new(node, arrow, question.relation / 2, neighbour)
                };
                predictions.extend(candidates.into_iter().map(create_prediction));
            });
        }
        predictions
    }

    /// The higher of the scores from both endpoints would be too high on average. So the endpoint with fewer edges
    /// decides, whose shortlist covers more of its answers.
    fn is_left_to_neighbour(&self, edge: &Prediction) -> bool {
        let (neighbour, relation) = (edge.get_neighbour(), 2 * edge.label.0);
        // A node without an edge of the label is last, because it may not be asked.
        let get_key = |node| (self.snapshot.get_neighbours(node, relation).len().wrapping_sub(1), node);
        self.rule_id.is_none()
            && get_key(neighbour) < get_key(edge.origin.0).min((usize::MAX, 0))
            && self.has_priority(Question { relation, node: neighbour })
    }

    fn explain_predictions(&self, predictions: &mut [&mut Prediction]) {
        for predictions in predictions.chunk_by_mut(|a, b| a.label == b.label) {
            let question = Question::new(predictions[0].origin.0, predictions[0].origin.1, predictions[0].label.0);
            let nodes = predictions.iter().map(|edge| edge.get_neighbour()).collect_vec();
            let max_count = if self.rule_id.is_some() { usize::MAX } else { self.max_rule_ids };
            let explanations = self.with_workspace(|workspace| {
                self.model.explain_candidates(self.snapshot, question, &nodes, max_count, workspace)
            });
            for (edge, matches) in predictions.iter_mut().zip(explanations) {
                edge.rule_count = matches.count;
                for rule in matches.best.into_iter().filter(|rule| self.rule_id.is_none_or(|id| id == rule.id)) {
                    edge.rule_ids.push(rule.id);
                    edge.paths.push(rule.path.into_iter().map(NodeId).collect());
                }
            }
        }
    }
}
