//! Fits the network that ranks the candidates of a question, on held-out answers.

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::Budget;
use super::episode::{Episode, PredictionTask, Question, get_answers, is_sampled};
use super::evidence::{INITIAL_WEIGHTS, Workspace};
use super::network::{Example, Network};
use super::rule_index::RelationRules;
use crate::Result;
use crate::search::RunContext;

const EPOCH_COUNT: usize = 6;

/// Wrong candidates up to this index in the shortlist are all examples. Later ones are sampled.
const UNSAMPLED_CANDIDATE_COUNT: f32 = 12.0;

/// The weight of a question is its number of sampled answers to this power, so that no hub dominates a batch.
const ANSWER_COUNT_EXPONENT: f32 = 0.75;

/// The weight of an answer that another edge, other than its reverse, joins to the question's node. Edges between the
/// same two nodes tend to be recorded or missing together, so holding out single edges over-represents such answers.
const PARALLEL_ANSWER_WEIGHT: f32 = 0.1;

/// Rules, and episodes whose answers they have not seen.
pub(super) struct Fold {
    pub rules: Vec<RelationRules>,
    pub episodes: Vec<Episode>,
}

/// Collects the evidence for the questions that `sample_questions` returns for each episode, each with a weight, and
/// maps it with `create_example`.
pub(super) fn collect_examples<T: Send>(
    folds: &[Fold],
    (budget, task): (&Budget, PredictionTask),
    sample_questions: impl Fn(&[RelationRules], &Episode) -> Vec<(Question, f32)>,
    create_example: impl Fn(&[RelationRules], &Episode, Question, f32, &Workspace) -> Option<T> + Sync,
    context: &RunContext,
) -> Result<Vec<T>> {
    let mut examples = Vec::new();
    for (rules, episode) in folds.iter().flat_map(|fold| fold.episodes.iter().map(|episode| (&fold.rules, episode))) {
        let map_question = |workspace: &mut Workspace, (question, weight)| {
            context.check_cancelled()?;
            workspace.collect_evidence(rules, &episode.snapshot, question, budget, task.allows_repeats());
            Ok(create_example(rules, episode, question, weight, workspace))
        };
        let create_workspace = || Workspace::new(episode.snapshot.domain.node_count, budget);
        let questions = sample_questions(rules, episode).into_par_iter().with_min_len(64);
        let results = questions.map_init(create_workspace, map_question).filter_map(Result::transpose);
        examples.append(&mut context.install(|| results.collect::<Result<_>>())?);
    }
    Ok(examples)
}

#[derive(Clone, Copy)]
enum Outcome {
    /// A held-out answer, with its weight in the loss.
    Correct(f32),
    /// A wrong candidate, with the number of wrong candidates that it stands for.
    Wrong(f32),
}

/// Returns the network, and the mean work of a question.
pub(super) fn fit_ranker(
    folds: &[Fold],
    budget: &Budget,
    task: PredictionTask,
    context: &RunContext,
) -> Result<(Network, usize)> {
    let answer_count: usize =
        folds.iter().flat_map(|fold| &fold.episodes).map(|episode| episode.answers.entries().len()).sum();
    let sampling_rate = (budget.training_answer_count as f32 / answer_count as f32).min(1.0);
    let sample_questions = |_: &[RelationRules], episode: &Episode| {
        let relations = 0..episode.snapshot.domain.relation_count() as u32;
        let sample_question = |(question, answers): (Question, &[_])| {
            let (answer_count, key) = (answers.len() as f32, [question.node, question.relation, episode.get_seed()]);
            let expected_count = sampling_rate * answer_count;
            is_sampled(&key, expected_count)
                .then(|| (question, expected_count.max(1.0).powf(ANSWER_COUNT_EXPONENT) / answer_count))
        };
        relations.flat_map(|relation| episode.iter_questions(relation)).filter_map(sample_question).collect()
    };
    let create_example =
        |_: &[RelationRules], episode: &Episode, question: Question, weight: f32, workspace: &Workspace| {
            let (answers, snapshot) = (get_answers(&episode.answers, question), &episode.snapshot);
            let mut example = Example { relation: question.relation, features: Vec::new(), target: Vec::new() };
            for (index, (&candidate, features)) in workspace.candidates.iter().zip(&workspace.features).enumerate() {
                let multiplicity = (index as f32 / UNSAMPLED_CANDIDATE_COUNT).max(1.0);
                let outcome = if answers.binary_search(&(question.node, candidate)).is_ok() {
                    let is_returned =
                        snapshot.get_neighbours(candidate, question.relation).binary_search(&question.node).is_ok();
                    let is_parallel =
                        !task.is_timed() && !is_returned && snapshot.is_adjacent(question.node, candidate);
                    Outcome::Correct(if is_parallel { PARALLEL_ANSWER_WEIGHT * weight } else { weight })
                } else if is_sampled(&[question.node, candidate, 3], 1.0 / multiplicity) {
                    Outcome::Wrong(multiplicity)
                } else {
                    continue;
                };
                example.features.push(*features);
                example.target.push(outcome);
            }
            let has_answer = example.target.iter().any(|outcome| matches!(outcome, Outcome::Correct(_)));
            Some((has_answer.then_some(example), workspace.work))
        };
    let results = collect_examples(folds, (budget, task), sample_questions, create_example, context)?;
    let mean_work = results.iter().map(|result| result.1).sum::<usize>() / results.len().max(1);
    let examples = results.iter().filter_map(|result| result.0.as_ref()).collect_vec();
    let mut ranker = Network::new(&INITIAL_WEIGHTS, 0.0);
    ranker.fit_weights(&examples, EPOCH_COUNT, |outcomes, outputs| differentiate_loss(outcomes, outputs), context)?;
    Ok((ranker, mean_work))
}

/// The loss is the cross-entropy of each answer against the wrong candidates, as in a filtered ranking.
fn differentiate_loss(outcomes: &[Outcome], outputs: &mut [f32]) {
    let maximum = outputs.iter().copied().fold(f32::MIN, f32::max);
    let (mut wrong_sum, mut wrong_factor) = (0.0, 0.0);
    for (output, outcome) in outputs.iter_mut().zip(outcomes) {
        *output = (*output - maximum).max(-30.0).exp();
        if let Outcome::Wrong(multiplicity) = outcome {
            *output *= multiplicity;
            wrong_sum += *output;
        }
    }
    for (output, outcome) in outputs.iter_mut().zip(outcomes) {
        if let Outcome::Correct(weight) = outcome {
            let total = *output + wrong_sum;
            wrong_factor += weight / total;
            *output = -weight * wrong_sum / total;
        }
    }
    let wrong_outputs = outputs.iter_mut().zip(outcomes).filter(|(_, outcome)| matches!(outcome, Outcome::Wrong(_)));
    wrong_outputs.for_each(|(output, _)| *output *= wrong_factor);
}
