//! Learns path rules: measures the proposed bodies on a sample of questions, and keeps the most useful for their cost.

use itertools::Itertools;
use rayon::prelude::*;

use super::budget::Budget;
use super::episode::{Episode, PredictionTask, Question, draw_uniform, is_sampled};
use super::path_discovery::BodyCounter;
use super::snapshot::{ANY_RELATION, Domain, Snapshot};
use super::walk::{Body, Visit, Walker};
use crate::Result;
use crate::search::RunContext;

const MIN_SUPPORT: u32 = 2;

/// Added to the denominators of a rule's confidence and precision.
const SMOOTHING_COUNT: f32 = 5.0;

/// A label gets one body for this much work of measurement, within `MIN_BODY_COUNT` and `MAX_BODY_COUNT`.
const WORK_PER_BODY: f32 = 1000.0;
const MIN_BODY_COUNT: usize = 16;
const MAX_BODY_COUNT: usize = 400;

/// Each body is measured on this many questions, whatever their work.
const MIN_QUESTION_COUNT: usize = 4;

/// The factor by which requiring time order must raise the confidence of a body.
const MIN_ORDER_LIFT: f32 = 1.25;

/// Concludes the arc from the first to the last node of a path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PathRule {
    pub id: i64,
    pub body: Body,
    /// The smoothed share of the matches that are answers.
    pub confidence: f32,
    /// The smoothed probability that a random walk along the body ends at an answer, with the other answers removed.
    pub precision: f32,
    /// Estimated from the sample, for all questions that have an answer. They are 0 in a loaded model.
    pub support: u64,
    pub antecedent_support: u64,
}

impl PathRule {
    /// Whether this rule for `relation` is stored from its last node, so that its head is an edge from `x1` to `x2`. An
    /// ordered body is not, because its times ascend from the first node.
    pub(crate) fn is_stored_reversed(&self, relation: u32) -> bool {
        relation % 2 == 1 && !self.body.is_ordered
    }
}

/// The sums for one body over the sampled questions.
#[derive(Clone, Default)]
struct Measures {
    /// The body is measured on this many of the first questions.
    question_count: usize,
    /// For each question with a match: its number of answers, of matches that are answers, and of all matches.
    counts: Vec<[u32; 3]>,
    precision_sum: f32,
    work: usize,
}

/// Returns the rules of each relation, sorted by body. In a graph without times, the answers of `episodes` are the arcs
/// of their snapshots. With `proposals`, only the bodies of those rules are measured.
pub(super) fn learn_path_rules(
    domain: Domain,
    task: PredictionTask,
    episodes: &[Episode],
    proposals: Option<&[Vec<PathRule>]>,
    budget: &Budget,
    context: &RunContext,
) -> Result<Vec<Vec<PathRule>>> {
    let count_answers =
        |relation| episodes.iter().map(|episode| episode.answers.row(relation).len()).sum::<usize>() as f32;
    // Each label gets a share of the samples that is proportional to the square root of its size.
    let sizes = (0..domain.label_count).map(|label| count_answers(2 * label)).collect_vec();
    let root_sum: f32 = sizes.iter().map(|size| size.sqrt()).sum();
    let learn_label = |walkers: &mut [Walker; 2], label: usize| {
        let (relation, size) = (2 * label as u32, sizes[label]);
        let share = size.sqrt() / root_sum.max(1.0);
        let learner = Learner { domain, task, episodes, budget, context };
        let work = share * budget.measurement_work as f32;
        let max_count = ((work / WORK_PER_BODY) as usize).clamp(MIN_BODY_COUNT, MAX_BODY_COUNT);
        let [bodies, inverted_bodies] = if let Some(rules) = proposals {
            [2 * label, 2 * label + 1].map(|index| rules[index].iter().map(|rule| rule.body).collect())
        } else {
            let bodies =
                learner.propose_bodies(relation, share * budget.discovery_edge_count as f32 / size, max_count)?;
            let inverted_bodies =
                bodies.iter().filter(|_| !domain.is_undirected).map(|body| body.to_reversed(domain)).collect();
            [bodies, inverted_bodies]
        };
        let [walker, inverse_walker] = walkers;
        let (rules, inverse_rules) = rayon::join(
            || learner.select_rules(walker, relation, bodies, work),
            || learner.select_rules(inverse_walker, relation + 1, inverted_bodies, work),
        );
        Ok([rules?, inverse_rules?])
    };
    let create_walkers = || [(); 2].map(|()| Walker::new(domain.node_count, budget.max_step_arcs));
    let labels = (0..domain.label_count).into_par_iter();
    let rules = context.install(|| labels.map_init(create_walkers, learn_label).collect::<Result<Vec<_>>>())?;
    Ok(rules.into_iter().flatten().collect())
}

struct Learner<'a> {
    domain: Domain,
    task: PredictionTask,
    episodes: &'a [Episode],
    budget: &'a Budget,
    context: &'a RunContext,
}

impl Learner<'_> {
    fn propose_bodies(&self, relation: u32, sampling_rate: f32, max_count: usize) -> Result<Vec<Body>> {
        let mut counter = BodyCounter::default();
        for Episode { snapshot, answers } in self.episodes {
            for &(source, target) in answers.row(relation as usize) {
                if source != target && is_sampled(&[source, target, relation, 1], sampling_rate) {
                    self.context.check_cancelled()?;
                    counter.add_edge(snapshot, source, target);
                }
            }
        }
        let mut bodies = counter.select_bodies(MIN_SUPPORT, max_count);
        if !bodies.is_empty() {
            let any = ANY_RELATION;
            let generic: [&[u32]; 5] = [&[any], &[any; 2], &[any; 3], &[any, any, relation], &[relation, any, any]];
            // Without times, an edge matches the first of them itself.
            bodies.extend(
                generic[usize::from(!self.domain.is_timed)..].iter().map(|body| Body::from_iter(body.iter().copied())),
            );
        }
        Ok(bodies)
    }

    /// Returns the rules with the highest utility for their work, up to the budget of a question.
    fn select_rules(
        &self,
        walker: &mut Walker,
        relation: u32,
        mut bodies: Vec<Body>,
        max_work: f32,
    ) -> Result<Vec<PathRule>> {
        if self.domain.is_timed {
            let ordered = bodies.iter().filter(|body| (2..=3).contains(&body.relations().len()));
            bodies.extend(ordered.map(|body| body.with_order(true)).collect_vec());
        } else {
            bodies.retain(|body| body.relations() != [relation]);
        }
        if bodies.is_empty() {
            return Ok(Vec::new());
        }
        bodies.sort_unstable();
        let sample = self.sample_questions(relation);
        let measures = self.measure_bodies(walker, relation, &bodies, &sample, max_work as usize / bodies.len())?;
        let rules =
            bodies.iter().zip(&measures).map(|(&body, measures)| create_rule(body, measures, &sample)).collect_vec();

        // An ordered body is kept only if the order raises its confidence.
        let is_useful = |rule: &PathRule| {
            let unordered = bodies.binary_search(&rule.body.with_order(false)).ok().and_then(|index| rules[index]);
            !rule.body.is_ordered || unordered.is_none_or(|other| rule.confidence > MIN_ORDER_LIFT * other.confidence)
        };
        let candidates = rules.iter().zip(&measures).filter_map(|(rule, measures)| {
            let [precision, work] =
                [measures.precision_sum, measures.work as f32].map(|sum| sum / measures.question_count as f32);
            Some((precision / work.sqrt(), work, rule.filter(is_useful)?))
        });
        let mut remaining_work = self.budget.max_question_work as f32;
        let selected = candidates.sorted_by(|a, b| b.0.total_cmp(&a.0)).take_while_inclusive(|&(_, work, _)| {
            remaining_work -= work;
            remaining_work > 0.0
        });
        Ok(selected.map(|candidate| candidate.2).collect())
    }

    /// Returns the questions of `relation` in an order of which each prefix is a sample, in which the probability of a
    /// question is proportional to its number of answers ("priority sampling": Duffield, Lund and Thorup, JACM 2007).
    fn sample_questions(&self, relation: u32) -> Vec<SampledQuestion<'_>> {
        let questions = self.episodes.iter().zip(0..).flat_map(|(episode, index)| {
            episode.iter_questions(relation).map(move |(Question { node, .. }, answers)| {
                let key = draw_uniform(&[node, relation, index]) / answers.len() as f32;
                SampledQuestion { key, snapshot: &episode.snapshot, node, answers }
            })
        });
        questions.sorted_by_key(|question| question.key.to_bits()).collect()
    }

    /// Measures each of `bodies` until it has taken `max_body_work`, so a selective body gets more questions.
    fn measure_bodies(
        &self,
        walker: &mut Walker,
        relation: u32,
        bodies: &[Body],
        sample: &[SampledQuestion],
        max_body_work: usize,
    ) -> Result<Vec<Measures>> {
        let (mut measures, mut active) = (vec![Measures::default(); bodies.len()], (0..bodies.len()).collect_vec());
        for &SampledQuestion { snapshot, node, answers, .. } in sample {
            self.context.check_cancelled()?;
            walker.start_at(node);
            let known =
                if self.task == PredictionTask::NextPeriod { snapshot.get_neighbours(node, relation) } else { &[] };
            // A bit set of the answers modulo 256 saves most searches.
            let mut answer_mask = [0_u64; 4];
            answers.iter().for_each(|pair| answer_mask[pair.1 as usize / 64 % 4] |= 1 << (pair.1 % 64));
            active.retain(|&index| {
                let (measures, previous_work) = (&mut measures[index], walker.work);
                walker.follow_body(snapshot, &bodies[index]);
                let (mut hit_count, mut miss_count, mut hit_mass, mut miss_mass) = (0, 0, 0.0, 0.0);
                for &Visit { node, probability, .. } in walker.get_frontier() {
                    let may_be_answer = answer_mask[node as usize / 64 % 4] & 1 << (node % 64) != 0;
                    if may_be_answer && answers.binary_search_by_key(&node, |pair| pair.1).is_ok() {
                        (hit_count, hit_mass) = (hit_count + 1, hit_mass + probability);
                    } else if known.binary_search(&node).is_err() {
                        (miss_count, miss_mass) = (miss_count + 1, miss_mass + probability);
                    }
                }
                if hit_count + miss_count > 0 {
                    measures.counts.push([answers.len() as u32, hit_count, hit_count + miss_count]);
                }
                if hit_mass > 0.0 {
                    // The question stands for one of its answers, because it was drawn in proportion to their number.
                    measures.precision_sum +=
                        hit_mass / (hit_mass / hit_count as f32 + miss_mass) / answers.len() as f32;
                }
                measures.question_count += 1;
                measures.work += walker.work - previous_work + walker.get_frontier().len() + 1;
                measures.work < max_body_work || measures.question_count < MIN_QUESTION_COUNT
            });
            if active.is_empty() {
                break;
            }
        }
        Ok(measures)
    }
}

struct SampledQuestion<'a> {
    /// A uniform random number divided by the number of answers.
    key: f32,
    snapshot: &'a Snapshot,
    node: u32,
    answers: &'a [(u32, u32)],
}

/// Returns `None` if the body has too few correct matches in `sample`.
fn create_rule(body: Body, measures: &Measures, sample: &[SampledQuestion]) -> Option<PathRule> {
    let [hit_count, match_count] =
        [1, 2].map(|column| measures.counts.iter().map(|row| row[column] as f32).sum::<f32>());
    let threshold = sample.get(measures.question_count).map_or(1.0, |question| f64::from(question.key).max(1e-9));
    let [support, antecedent_support] = [1, 2].map(|column| {
        let estimates =
            measures.counts.iter().map(|row| f64::from(row[column]) / (threshold * f64::from(row[0])).min(1.0));
        estimates.sum::<f64>().round() as u64
    });
    (hit_count >= MIN_SUPPORT as f32).then(|| PathRule {
        id: 0,
        body,
        confidence: hit_count / (match_count + SMOOTHING_COUNT),
        precision: measures.precision_sum / (measures.counts.len() as f32 + SMOOTHING_COUNT),
        support,
        antecedent_support,
    })
}
