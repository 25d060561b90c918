//! A fitted model, and its answers to one question.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::budget::Budget;
use super::calibration::{compute_log_factor, compute_shares};
use super::episode::{Episode, PredictionTask, Question, hash_words};
use super::evidence::Workspace;
use super::explanation::{CandidateMatches, explain_candidates};
use super::network::Network;
use super::odds_curve::OddsCurve;
use super::questions::estimate_answer_count;
use super::rule_index::RelationRules;
use super::snapshot::{Event, Snapshot};

/// If this many held-out edges are expected between adjacent nodes, chance does not explain that there is none.
const MIN_EXPECTED_ADJACENT_COUNT: f64 = 30.0;

#[derive(Serialize, Deserialize)]
pub(crate) struct Model {
    pub task: PredictionTask,
    pub(super) budget: Budget,
    /// By relation.
    #[serde(skip)]
    pub rules: Vec<RelationRules>,
    /// The ranker and the calibrator.
    pub(super) networks: [Network; 2],
    pub(super) odds_curve: OddsCurve,
    /// The number of held-out edges for each visible edge, in fitting.
    pub(super) held_out_ratio: f64,
    /// The share of those held-out edges whose nodes a visible edge joins. It is 0 in a forecast.
    pub(super) adjacent_share: f64,
    /// The mean work of a question.
    pub(super) question_work: usize,
}

impl Model {
    /// Whether the swap test found that paths predict nothing.
    pub(crate) fn has_only_priors(&self) -> bool {
        self.budget.discovery_edge_count == 0
    }

    pub(crate) fn create_workspace(&self, snapshot: &Snapshot) -> Workspace {
        Workspace::new(snapshot.domain.node_count, &self.budget)
    }

    /// Returns the shortlisted answers of `question`, each with its probability. `edge_ratio` is the number of edges to
    /// predict, relative to the number that was held out in fitting.
    pub(crate) fn score_candidates(
        &self,
        snapshot: &Snapshot,
        question: Question,
        edge_ratio: f64,
        workspace: &mut Workspace,
    ) -> Vec<(u32, f64)> {
        let [ranker, calibrator] = &self.networks;
        workspace.collect_evidence(&self.rules, snapshot, question, &self.budget, self.task.allows_repeats());
        let estimate = estimate_answer_count(&self.rules, snapshot, question, &self.budget);
        let Some((shares, features)) = compute_shares(ranker, question.relation, estimate, workspace) else {
            return Vec::new();
        };
        let log_factor = compute_log_factor(calibrator, question.relation, features);
        let compute_probability = |share: f32| {
            let odds = f64::from(self.odds_curve.correct_log_odds(share.ln() + log_factor)).exp() * edge_ratio;
            // Held-out edges are counted against absent ones, which include the edges that are really missing. So if as
            // many are missing as were held out, these odds are the probability itself (Elkan and Noto, KDD 2008). The
            // norm bounds it by 1 and keeps the order.
            if self.task.is_timed() {
                odds / (1.0 + odds)
            } else {
                (odds / (1.0 + odds.powi(8)).sqrt().sqrt().sqrt()).min(1.0)
            }
        };
        workspace.candidates.iter().copied().zip(shares.into_iter().map(compute_probability)).collect()
    }

    /// Returns the matches of each of the distinct `candidates`, with at most `max_count` rules for each.
    pub(crate) fn explain_candidates(
        &self,
        snapshot: &Snapshot,
        question: Question,
        candidates: &[u32],
        max_count: usize,
        workspace: &mut Workspace,
    ) -> Vec<CandidateMatches> {
        explain_candidates(
            &self.rules,
            snapshot,
            question,
            &self.budget,
            (candidates, max_count),
            &mut workspace.walker,
        )
    }

    /// Whether the answers of `episode` and the edges of `filtered` were selected to join no adjacent nodes, as in
    /// FB15k-237: none does, and chance does not explain that.
    pub(crate) fn are_adjacent_pairs_omitted(&self, episode: &Episode, filtered: &[Event]) -> bool {
        let mut pairs =
            episode.answers.entries().iter().copied().chain(filtered.iter().map(|event| (event.source, event.target)));
        let edge_count = episode.answers.entries().len() / 2 + filtered.len();
        self.adjacent_share * edge_count as f64 >= MIN_EXPECTED_ADJACENT_COUNT
            && !pairs.any(|(node, neighbour)| episode.snapshot.is_adjacent(node, neighbour))
    }

    /// Returns the `edge_ratio` for predicting the answers of `episode` and the edges of `filtered`.
    pub(crate) fn compute_edge_ratio(&self, episode: &Episode, filtered: &[Event]) -> f64 {
        let omitted_share =
            if self.are_adjacent_pairs_omitted(episode, filtered) { self.adjacent_share.min(0.9) } else { 0.0 };
        let Episode { snapshot, answers } = episode;
        let is_hidden = |&[relation, node, neighbour]: &[u32; 3]| {
            answers.row(relation as usize).binary_search(&(node, neighbour)).is_err()
                && (self.task.allows_repeats()
                    || snapshot.get_neighbours(node, relation).binary_search(&neighbour).is_err())
        };
        let filtered_count =
            filtered.iter().flat_map(|&event| snapshot.domain.to_arcs(event)).filter(is_hidden).unique().count();
        (answers.entries().len() + filtered_count) as f64
            / snapshot.neighbours.len().max(1) as f64
            / (self.held_out_ratio * (1.0 - omitted_share))
    }

    /// The number of questions that a search of the whole graph can afford.
    pub(crate) fn get_max_question_count(&self) -> usize {
        self.budget.search_work / self.question_work.max(1)
    }

    /// Returns a key that increases with a cheap estimate of the number of new answers of `question`.
    pub(crate) fn compute_priority(&self, snapshot: &Snapshot, question: Question) -> u64 {
        let estimate = estimate_answer_count(&self.rules, snapshot, question, &self.budget);
        u64::from(estimate.to_bits()) << 32 | hash_words(&[question.node, question.relation]) >> 32
    }
}
