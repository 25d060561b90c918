//! Turns the outputs of the ranker into odds.
//!
//! The odds that a candidate is a held-out answer are its softmax share of the question's candidates, times a factor for
//! the question. A second network predicts that factor and a curve corrects the result, so calibration never
//! changes the order within a question.

use std::collections::BTreeMap;

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::Budget;
use super::episode::{Episode, PredictionTask, Question, get_answers, hash_words, is_sampled};
use super::evidence::{Workspace, scale_share};
use super::network::{Example, FEATURE_COUNT, Features, Network};
use super::odds_curve::OddsCurve;
use super::questions::{estimate_answer_count, list_likely_questions};
use super::ranking::{Fold, collect_examples};
use super::rule_index::RelationRules;
use crate::Result;
use crate::search::RunContext;

const EPOCH_COUNT: usize = 12;

/// For every this many questions in the sample, one is about an arbitrary node and relation.
const QUESTIONS_PER_ARBITRARY_QUESTION: usize = 8;

/// Sampling lists all questions of an episode, so episodes are skipped until the rest have about this many rows.
const MAX_SNAPSHOT_ROWS: usize = 400_000;

/// Smaller estimates of the number of answers share one stratum.
const MIN_ESTIMATE: f32 = 1.0 / 1024.0;

/// The curve is fitted to the predictions for each of this many parts of the sample, by a network that has not seen it.
const PART_COUNT: usize = 3;

struct CalibrationTarget {
    /// For each candidate, its odds before the factor of the question, and whether it is an answer.
    candidates: Vec<(f32, bool)>,
    answer_count: f32,
    weight: f32,
}

/// Returns the softmax shares of the candidates in `workspace`, and the input of the calibrator: the features of the
/// best candidate, the last two of which are replaced by `estimate`, from [`estimate_answer_count`], and by its share.
/// Returns `None` if there is no candidate.
pub(super) fn compute_shares(
    ranker: &Network,
    relation: u32,
    estimate: f32,
    workspace: &Workspace,
) -> Option<(Vec<f32>, Features)> {
    let mut shares = ranker.compute_outputs(relation, &workspace.features);
    let best_index = shares.iter().position_max_by(|a, b| a.total_cmp(b))?;
    let maximum = shares[best_index];
    shares.iter_mut().for_each(|share| *share = (*share - maximum).max(-60.0).exp());
    let sum: f32 = shares.iter().sum();
    shares.iter_mut().for_each(|share| *share /= sum);
    let mut features = workspace.features[best_index];
    features[FEATURE_COUNT - 2..].copy_from_slice(&[scale_share(estimate), 2.0 * shares[best_index]]);
    Some((shares, features))
}

/// The odds are for `held_out_ratio` answers for each arc of a snapshot.
pub(super) fn fit_calibrator(
    folds: &[Fold],
    ranker: &Network,
    held_out_ratio: f32,
    (budget, task): (&Budget, PredictionTask),
    context: &RunContext,
) -> Result<(Network, OddsCurve)> {
    let episodes = folds.iter().flat_map(|fold| &fold.episodes);
    let row_count: usize = episodes.clone().map(|episode| episode.snapshot.rows.entries().len()).sum();
    let seeds = episodes.map(Episode::get_seed).rev().step_by(row_count.div_ceil(MAX_SNAPSHOT_ROWS).max(1));
    let seeds = seeds.collect_vec();
    let sample_size = budget.calibration_question_count.div_ceil(2 * seeds.len().max(1));
    let sample_episode = |rules: &[RelationRules], episode: &Episode| match seeds.contains(&episode.get_seed()) {
        true => sample_questions(rules, episode, budget, sample_size),
        false => Vec::new(),
    };
    let create_example = |rules: &[RelationRules], episode: &Episode, question: Question, weight, workspace: &_| {
        let estimate = estimate_answer_count(rules, &episode.snapshot, question, budget);
        let (shares, features) = compute_shares(ranker, question.relation, estimate, workspace)?;
        let edge_ratio = episode.compute_held_out_ratio() / held_out_ratio;
        let answers = get_answers(&episode.answers, question);
        let label_candidate = |(share, &candidate): (f32, &u32)| {
            (share * edge_ratio, answers.binary_search(&(question.node, candidate)).is_ok())
        };
        let candidates = shares.into_iter().zip(&workspace.candidates).map(label_candidate).collect_vec();
        let answer_count = candidates.iter().filter(|candidate| candidate.1).count() as f32;
        let target = CalibrationTarget { candidates, answer_count, weight };
        Some(Example { relation: question.relation, features: vec![features], target })
    };
    let examples = collect_examples(folds, (budget, task), sample_episode, create_example, context)?;
    // No example is in the last part, so its network is fitted to all.
    let fit_without_part = |part| {
        let others = examples.iter().enumerate().filter(|(index, _)| index % PART_COUNT != part);
        fit_network(&others.map(|pair| pair.1).collect_vec(), context)
    };
    let networks: Vec<_> =
        context.install(|| (0..=PART_COUNT).into_par_iter().map(fit_without_part).collect::<Result<_>>())?;
    let observations = examples.iter().enumerate().flat_map(|(index, Example { relation, features, target })| {
        let log_factor = compute_log_factor(&networks[index % PART_COUNT], *relation, features[0]);
        let candidates = target.candidates.iter().filter(|candidate| candidate.0 > 0.0);
        candidates.map(move |&(share, is_answer)| (share.ln() + log_factor, is_answer, target.weight))
    });
    Ok((networks[PART_COUNT].clone(), OddsCurve::fit(observations)))
}

/// Returns the logarithm of the factor that turns the shares of a question into odds.
pub(super) fn compute_log_factor(calibrator: &Network, relation: u32, features: Features) -> f32 {
    calibrator.compute_outputs(relation, &[features])[0].clamp(-30.0, 6.0)
}

fn fit_network(examples: &[&Example<CalibrationTarget>], context: &RunContext) -> Result<Network> {
    let targets = examples.iter().map(|example| &example.target);
    let weight_sum = targets.clone().map(|target| target.weight).sum::<f32>() + 1.0;
    let mean_count = (targets.map(|target| target.weight * target.answer_count).sum::<f32>() + 0.1) / weight_sum;
    // The gradient of the logistic loss, summed over the candidates. It is the expected minus the observed count.
    let differentiate_loss = |target: &CalibrationTarget, outputs: &mut [f32]| {
        let factor = outputs[0].clamp(-30.0, 30.0).exp();
        let odds = target.candidates.iter().map(|candidate| candidate.0 * factor);
        outputs[0] = target.weight * (odds.map(|odds| odds / (1.0 + odds)).sum::<f32>() - target.answer_count);
    };
    let mut network = Network::new(&[], mean_count.ln());
    network.fit_weights(examples, EPOCH_COUNT, differentiate_loss, context)?;
    Ok(network)
}

/// Returns about `sample_size` likely questions with an answer and as many without, each with its weight.
///
/// Questions are stratified by the binary exponent of their estimated number of answers, so that the few with the highest
/// scores are all in the sample. The weights restore the share of questions with an answer within each stratum.
fn sample_questions(
    rules: &[RelationRules],
    episode: &Episode,
    budget: &Budget,
    sample_size: usize,
) -> Vec<(Question, f32)> {
    let (snapshot, domain) = (&episode.snapshot, episode.snapshot.domain);
    let mut strata = BTreeMap::<u32, [Vec<Question>; 2]>::new();
    for question in (0..domain.node_count as u32).flat_map(|node| list_likely_questions(snapshot, node)) {
        let exponent = estimate_answer_count(rules, snapshot, question, budget).max(MIN_ESTIMATE).to_bits() >> 23;
        let has_answer = !get_answers(&episode.answers, question).is_empty();
        strata.entry(exponent).or_default()[usize::from(has_answer)].push(question);
    }
    let get_size = |stratum: &[Vec<Question>; 2]| (stratum[1].len() as f32 + 1.0).sqrt();
    let (size_sum, mut sample) = (strata.values().map(get_size).sum::<f32>(), Vec::new());
    for stratum in strata.values() {
        let count = sample_size as f32 * get_size(stratum) / size_sum;
        let probabilities = stratum.each_ref().map(|questions| (count / questions.len() as f32).min(1.0));
        for (questions, probability) in stratum.iter().zip(probabilities) {
            let is_drawn = |question: &&Question| {
                is_sampled(&[question.node, question.relation, episode.get_seed(), 4], probability)
            };
            sample
                .extend(questions.iter().filter(is_drawn).map(|&question| (question, probabilities[1] / probability)));
        }
    }
    // A user may ask an unlikely question, which the calibrator must recognise.
    let mean_weight = sample.iter().map(|entry| entry.1).sum::<f32>() / sample.len() as f32;
    let draw_index = |index: usize, count: usize| {
        (hash_words(&[index as u32, count as u32, episode.get_seed()]) % count as u64) as usize
    };
    let arbitrary_questions = (0..sample.len() / QUESTIONS_PER_ARBITRARY_QUESTION).map(|index| Question {
        relation: sample[draw_index(index, sample.len())].0.relation,
        node: draw_index(index, domain.node_count) as u32,
    });
    let unlikely_questions =
        arbitrary_questions.filter(|question| !list_likely_questions(snapshot, question.node).contains(question));
    let unlikely_questions = unlikely_questions.map(|question| (question, mean_weight)).collect_vec();
    [sample, unlikely_questions].concat()
}
