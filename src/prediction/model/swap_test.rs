//! Tests whether paths carry any information about edges, beyond the degrees of their endpoints.
//!
//! A **swap** takes two edges with one label, `a -> b` and `c -> d`, and compares the paths between their endpoints with
//! those from `a` to `d` and from `c` to `b`. No path passes through one of the four nodes. If edges depend only on
//! degrees, both pairings are equally likely, so each difference is symmetric around 0. Their sum over the root of their
//! sum of squares then exceeds t with a probability of at most exp(-t² / 2) (Efron, JASA 1969).

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::episode::{Episode, PredictionTask, draw_uniform};
use super::path_discovery::{HalfPaths, compute_specificity};
use super::walk::{Body, MAX_BODY_LENGTH};
use crate::Result;
use crate::search::RunContext;

const MAX_SWAP_COUNT: usize = 2_000;

/// With fewer swaps, the test has too little power to rule information out.
const MIN_SWAP_COUNT: usize = 500;

/// The critical values of t² for all bodies of one length, and for one of the many pairs of a label and a body.
const MIN_LENGTH_STATISTIC: f32 = 14.0;
const MIN_BODY_STATISTIC: f32 = 30.0;

#[derive(Clone, Copy, Default)]
struct Differences {
    sum: f32,
    square_sum: f32,
}

impl Differences {
    /// Returns t² after adding `difference`, or 0 if the sum is not positive.
    fn add_difference(&mut self, difference: f32) -> f32 {
        self.sum += difference;
        self.square_sum += difference * difference;
        if self.sum > 0.0 { self.sum * self.sum / self.square_sum } else { 0.0 }
    }
}

/// Returns false if enough swaps of the answers of `episodes` show that no body distinguishes them from rewired edges.
/// It returns true as soon as one does, which in a real graph takes a few dozen swaps.
pub(super) fn may_paths_predict(episodes: &[Episode], task: PredictionTask, context: &RunContext) -> Result<bool> {
    let (mut by_length, mut by_body) = ([Differences::default(); MAX_BODY_LENGTH], FxHashMap::default());
    let (mut swap_count, mut probabilities) = (0, FxHashMap::default());
    for (episode, relation, [(a, b), (c, d)]) in sample_swaps(episodes) {
        context.check_cancelled()?;
        let (snapshot, endpoints) = (&episode.snapshot, [a, b, c, d]);
        let is_known = |source, target| snapshot.get_neighbours(source, relation).binary_search(&target).is_ok();
        if !endpoints.iter().all_unique() || !task.allows_repeats() && (is_known(a, d) || is_known(c, b)) {
            continue;
        }
        swap_count += 1;
        let sources = [a, c].map(|node| HalfPaths::from_source(snapshot, node, &endpoints));
        let targets = [b, d].map(|node| HalfPaths::from_target(snapshot, node, &endpoints));
        let mut differences = FxHashMap::<Body, f32>::default();
        for (source, target, sign) in [(0, 0, 1.0), (0, 1, -1.0), (1, 1, 1.0), (1, 0, -1.0)] {
            sources[source].add_bodies(&targets[target], snapshot.domain, &mut probabilities);
            for (body, probability) in probabilities.drain() {
                *differences.entry(body).or_default() += sign * compute_specificity(probability);
            }
        }
        // Without times, an edge matches its own relation.
        differences.retain(|body, _| task.is_timed() || body.relations() != [relation]);
        let mut length_differences = [0.0; MAX_BODY_LENGTH];
        for (body, difference) in differences {
            length_differences[body.relations().len() - 1] += difference;
            let sums: &mut Differences = by_body.entry((relation, body)).or_default();
            if sums.add_difference(difference) > MIN_BODY_STATISTIC {
                return Ok(true);
            }
        }
        let mut lengths = by_length.iter_mut().zip(length_differences);
        if lengths.any(|(sums, difference)| sums.add_difference(difference) > MIN_LENGTH_STATISTIC) {
            return Ok(true);
        }
    }
    Ok(swap_count < MIN_SWAP_COUNT)
}

/// Returns at most about [`MAX_SWAP_COUNT`] disjoint pairs of answers with one episode and relation, in random order.
/// The share of a label is proportional to the square root of its size.
fn sample_swaps(episodes: &[Episode]) -> impl Iterator<Item = (&Episode, u32, [(u32, u32); 2])> {
    let groups = episodes.iter().flat_map(|episode| {
        let relations = (0..episode.snapshot.domain.relation_count()).step_by(2);
        relations.map(move |relation| (episode, relation as u32, episode.answers.row(relation)))
    });
    let groups = groups.filter(|group| group.2.len() >= 2);
    let rate = MAX_SWAP_COUNT as f32 / groups.clone().map(|group| (group.2.len() as f32).sqrt()).sum::<f32>();
    let swaps = groups.flat_map(|(episode, relation, arcs)| {
        let swap_count = rate * (arcs.len() as f32).sqrt() + draw_uniform(&[relation, episode.get_seed()]);
        // An undirected edge has two arcs, and a node that is new in the window of a forecast has no paths.
        let Episode { snapshot, .. } = episode;
        let has_arcs = |node| !snapshot.get_rows(node).is_empty();
        let edges = arcs.iter().filter(|&&(source, target)| {
            (!snapshot.domain.is_undirected || source < target) && has_arcs(source) && has_arcs(target)
        });
        let keyed_edges = edges.map(|&arc| (draw_uniform(&[arc.0, arc.1, relation, 5]).to_bits(), arc));
        let pairs = keyed_edges.k_smallest(2 * swap_count as usize).tuples();
        pairs.map(move |(first, second)| (episode, relation, [first.1, second.1]))
    });
    swaps.sorted_by_cached_key(|(_, _, [first, second])| draw_uniform(&[first.0, second.1, 6]).to_bits())
}
