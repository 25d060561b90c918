//! Measures how a scorer and the degree baseline rank the held-out edges of one episode.
//!
//! Each held-out edge gives two questions: given one endpoint and the label, rank all nodes as the other endpoint. Other
//! correct answers are excluded (the "filtered" setting of Bordes et al., NIPS 2013). A metric is its expected value
//! under random tie-breaking, so assigning equal scores to many nodes gives no advantage.

use itertools::Itertools;

use super::degree_baseline::DegreeBaseline;
use super::model::{Episode, Question, get_answers};
use super::scorer::{EdgeScorer, Prediction};
use crate::Result;
use crate::graph::Adjacency;
use crate::pattern::tree::Arrow;
use crate::search::RunContext;

/// The lower bounds of the ranges of scores in a reliability table.
const BIN_BOUNDS: [f64; 9] = [0.0, 0.01, 0.03, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9];

#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Metrics {
    pub mean_reciprocal_rank: f64,
    pub hits_at_1: f64,
    pub hits_at_10: f64,
    /// For each cutoff k, the fraction of the top k predictions that are held-out edges.
    pub precision: Vec<f64>,
}

/// The predictions whose score is in `min_score..max_score`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ReliabilityBin {
    pub min_score: f64,
    pub max_score: f64,
    pub prediction_count: u64,
    pub mean_score: f64,
    /// The share of them that are held-out or filtered edges.
    pub observed_share: f64,
}

/// The number of nodes ranked above an answer, and the number tied with it, including the answer.
type TiedRank = (usize, usize);

pub(super) struct EpisodeEvaluator<'a> {
    pub episode: &'a Episode,
    /// True arcs that are neither asked for nor competitors, in the form of [`Episode::answers`].
    pub filtered_arcs: Adjacency<(u32, u32)>,
    pub baseline: DegreeBaseline<'a>,
    pub allows_repeats: bool,
    /// Whether the nodes that the scorer omits follow by degree. Otherwise they are tied.
    pub ranks_rest_by_degree: bool,
    /// Whether precision and reliability skip the edges between nodes that the snapshot already joins.
    pub skips_adjacent_pairs: bool,
}

impl EpisodeEvaluator<'_> {
    fn is_verifiable(&self, [source, _, target]: [u32; 3]) -> bool {
        !self.skips_adjacent_pairs || !self.episode.snapshot.is_adjacent(source, target)
    }

    /// Adds the measures of each answer to the sums in `metrics`, for `scorer` and for the baseline.
    pub(super) fn add_ranks(
        &self,
        scorer: &dyn EdgeScorer,
        metrics: &mut [Metrics; 2],
        context: &RunContext,
    ) -> Result<()> {
        let domain = self.episode.snapshot.domain;
        let questions = (0..domain.relation_count() as u32).flat_map(|relation| self.episode.iter_questions(relation));
        let questions = questions.map(|pair| pair.0).sorted_by_key(|question| (question.node, question.relation % 2));
        let questions = questions.collect_vec();
        let groups = questions.chunk_by(|a, b| (a.node, a.relation % 2) == (b.node, b.relation % 2)).collect_vec();
        let harmonic_numbers: Vec<f64> = (0..=domain.node_count)
            .scan(0.0, |sum, rank| Some(std::mem::replace(sum, *sum + 1.0 / (rank + 1) as f64)))
            .collect();
        context.start_stage("ranking the held-out edges", Some(groups.len().div_ceil(16) as u64));
        let rank_groups = |groups: &[&[Question]]| {
            let mut ranks = Vec::new();
            for questions in groups {
                context.check_cancelled()?;
                let labels = questions.iter().map(|question| question.relation / 2).collect_vec();
                let predictions =
                    scorer.predict_incident(questions[0].node, domain.get_arrow(questions[0].relation), Some(&labels));
                questions.iter().for_each(|&question| self.rank_answers(question, &predictions, &mut ranks));
            }
            Ok(ranks)
        };
        context.par_map_ordered(groups.chunks(16), rank_groups, |answer_ranks| {
            for ranks in answer_ranks {
                for (metrics, (higher_count, tied_count)) in metrics.iter_mut().zip(ranks) {
                    // Each of the tied ranks is equally likely.
                    let weight = 1.0 / tied_count as f64;
                    let reciprocal_sum = harmonic_numbers[higher_count + tied_count] - harmonic_numbers[higher_count];
                    metrics.mean_reciprocal_rank += reciprocal_sum * weight;
                    metrics.hits_at_1 += f64::from(higher_count == 0) * weight;
                    metrics.hits_at_10 += 10usize.saturating_sub(higher_count).min(tied_count) as f64 * weight;
                }
            }
            Ok(())
        })
    }

    /// Appends the rank of each answer of `question` in `predictions` and under the baseline.
    fn rank_answers(&self, question: Question, predictions: &[Prediction], ranks: &mut Vec<[TiedRank; 2]>) {
        let (Question { relation, node }, snapshot) = (question, &self.episode.snapshot);
        let answers = get_answers(&self.episode.answers, question);
        let known = if self.allows_repeats { &[] } else { snapshot.get_neighbours(node, relation) };
        let true_arcs = answers.iter().chain(get_answers(&self.filtered_arcs, question)).map(|pair| pair.1);
        let self_loop = (snapshot.relations[relation as usize].loop_count == 0).then_some(node);
        let excluded = true_arcs.chain(known.iter().copied()).chain(self_loop).sorted_unstable().dedup().collect_vec();

        let predictions = predictions.iter().filter(|edge| edge.label.0 == relation / 2);
        let (true_positives, mut competitors): (Vec<_>, Vec<_>) =
            predictions.partition(|edge| excluded.binary_search(&edge.get_neighbour()).is_ok());
        competitors.sort_unstable_by(|a, b| a.compare_rank(b));
        let true_positives = true_positives.into_iter().into_group_map_by(|edge| edge.get_neighbour());
        let rank_by_degree = self.baseline.create_ranker(relation, excluded.iter().copied());
        let ranked_nodes = excluded.iter().copied().chain(competitors.iter().map(|edge| edge.get_neighbour()));
        let rank_rest = self.ranks_rest_by_degree.then(|| self.baseline.create_ranker(relation, ranked_nodes));
        for &(_, answer) in answers {
            let rule_rank = if let Some(predictions) = true_positives.get(&answer) {
                let higher_count = competitors.partition_point(|other| other.compare_rank(predictions[0]).is_lt());
                let not_lower_count = competitors.partition_point(|other| other.compare_rank(predictions[0]).is_le());
                (higher_count, not_lower_count - higher_count + 1)
            } else {
                let rest_count = snapshot.domain.node_count - excluded.len() - competitors.len();
                let (higher_count, tied_count) = rank_rest.as_ref().map_or((0, rest_count + 1), |rank| rank(answer));
                (competitors.len() + higher_count, tied_count)
            };
            // An undirected loop is one arc, which stands for both of its questions.
            let question_count =
                1 + usize::from(answer == node && snapshot.domain.get_arrow(relation) == Arrow::Undirected);
            ranks.extend(std::iter::repeat_n([rule_rank, rank_by_degree(answer)], question_count));
        }
    }

    /// Returns the precision of `ranking` at each of `cutoffs`. Edges that are filtered, or are not candidates, are
    /// skipped.
    pub(super) fn compute_precision(&self, ranking: impl Iterator<Item = [u32; 3]>, cutoffs: &[usize]) -> Vec<f64> {
        let snapshot = &self.episode.snapshot;
        let is_candidate = |&edge @ [source, label, target]: &[u32; 3]| {
            let is_known =
                !self.allows_repeats && snapshot.get_neighbours(source, 2 * label).binary_search(&target).is_ok();
            let is_filtered = contains_edge(&self.filtered_arcs, edge) && !contains_edge(&self.episode.answers, edge);
            (source != target || snapshot.relations[2 * label as usize].loop_count > 0) && !is_known && !is_filtered
        };
        let ranking = ranking.filter(|edge| is_candidate(edge) && self.is_verifiable(*edge));
        let ranking = ranking.take(cutoffs.iter().copied().max().unwrap_or(0));
        let hits = ranking.map(|edge| contains_edge(&self.episode.answers, edge)).collect_vec();
        cutoffs
            .iter()
            .map(|&cutoff| hits.iter().take(cutoff).filter(|&&is_hit| is_hit).count() as f64 / cutoff as f64)
            .collect()
    }

    /// Returns the non-empty bins of `predictions`, which are in rank order, from the highest scores down.
    pub(super) fn compute_reliability(&self, predictions: &[Prediction]) -> Vec<ReliabilityBin> {
        let predictions = predictions.iter().filter(|edge| self.is_verifiable(edge.to_triple())).collect_vec();
        let find_bin = |edge: &Prediction| BIN_BOUNDS.partition_point(|&bound| bound <= edge.score) - 1;
        let is_true = |edge: &&&Prediction| {
            [&self.episode.answers, &self.filtered_arcs].iter().any(|arcs| contains_edge(arcs, edge.to_triple()))
        };
        let create_bin = |edges: &[&Prediction]| ReliabilityBin {
            min_score: BIN_BOUNDS[find_bin(edges[0])],
            max_score: BIN_BOUNDS.get(find_bin(edges[0]) + 1).copied().unwrap_or(1.0),
            prediction_count: edges.len() as u64,
            mean_score: edges.iter().map(|edge| edge.score).sum::<f64>() / edges.len() as f64,
            observed_share: edges.iter().filter(is_true).count() as f64 / edges.len() as f64,
        };
        predictions.chunk_by(|a, b| find_bin(a) == find_bin(b)).map(create_bin).collect()
    }
}

fn contains_edge(arcs: &Adjacency<(u32, u32)>, [source, label, target]: [u32; 3]) -> bool {
    arcs.row(2 * label as usize).binary_search(&(source, target)).is_ok()
}
