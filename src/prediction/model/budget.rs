//! The work limits of a model. They follow from the size of the graph, never from timing.

use serde::{Deserialize, Serialize};

/// Work is counted in arcs followed and rows looked up.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Budget {
    /// The number of edges whose paths propose bodies.
    pub discovery_edge_count: usize,
    /// The work for measuring the bodies, for each direction.
    pub measurement_work: usize,
    pub constant_work: usize,
    pub constant_rule_count: usize,
    /// The number of held-out answers on which the pooling is fitted.
    pub training_answer_count: usize,
    pub calibration_question_count: usize,
    /// The work of a search for the best predictions of a whole graph.
    pub search_work: usize,
    /// The mean work of the path rules for one question.
    pub max_question_work: usize,
    /// The number of arcs that one step of a body follows.
    pub max_step_arcs: usize,
    /// The number of candidates that are scored for a question without known answers.
    pub shortlist_length: usize,
}

impl Budget {
    pub(super) fn new(edge_count: usize) -> Self {
        // A step in a graph that exceeds the processor's cache takes about twice as long.
        let divisor = if edge_count < 600_000 { 1 } else { 2 };
        let size = edge_count.clamp(20_000, 300_000 / divisor);
        Self {
            discovery_edge_count: size / 20,
            measurement_work: size * 150,
            constant_work: size * 300,
            constant_rule_count: size,
            training_answer_count: (size / 10).clamp(7_000, 15_000),
            calibration_question_count: (size / 12).min(6_000),
            search_work: 200_000_000 / divisor,
            max_question_work: 8_000,
            max_step_arcs: 500,
            shortlist_length: 96,
        }
    }

    /// Returns a budget that learns neither paths nor rules with a constant in their body.
    pub(super) fn restrict_to_priors(self) -> Self {
        Self { discovery_edge_count: 0, constant_work: 0, search_work: self.search_work / 2, ..self }
    }

    /// Returns the budget of one of `count` searches for rules that together take as long as one.
    pub(super) fn divide_learning(self, count: usize) -> Self {
        Self {
            discovery_edge_count: self.discovery_edge_count / count,
            measurement_work: self.measurement_work / count,
            ..self
        }
    }
}
