//! Proposes rule bodies bottom-up: the relation sequences of the paths between the endpoints of sampled edges.
//!
//! Paths are grown from both endpoints, along the arcs that a random walk most probably takes, and joined.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::snapshot::{Domain, Row, Snapshot};
use super::walk::Body;

/// The lengths of the two halves of a path, for each length of a body.
const HALF_LENGTHS: [(usize, usize); 5] = [(1, 0), (1, 1), (2, 1), (2, 2), (3, 2)];

/// The number of half paths of each length that are grown from an endpoint.
const MAX_HALF_PATHS: usize = 128;

/// The factor in the score of a body for each of its edges.
const LENGTH_PENALTY: f32 = 0.5;

/// A path from one endpoint. `nodes` excludes that endpoint.
#[derive(Clone, Copy)]
struct HalfPath {
    end: u32,
    nodes: [u32; 3],
    relations: [u32; 3],
    probability: f32,
}

/// The paths of distinct nodes from one node, by length.
pub(super) struct HalfPaths<'a> {
    levels: Vec<Vec<HalfPath>>,
    /// No path passes through one of these nodes, and only a path of one edge ends at one.
    endpoints: &'a [u32],
}

impl<'a> HalfPaths<'a> {
    /// `endpoints` includes `source`.
    pub(super) fn from_source(snapshot: &Snapshot, source: u32, endpoints: &'a [u32]) -> Self {
        Self { levels: grow_paths(snapshot, source, endpoints, 3), endpoints }
    }

    /// `endpoints` includes `target`.
    pub(super) fn from_target(snapshot: &Snapshot, target: u32, endpoints: &'a [u32]) -> Self {
        let mut levels = grow_paths(snapshot, target, endpoints, 2);
        levels.iter_mut().for_each(|paths| paths.sort_by_key(|path| path.end));
        Self { levels, endpoints }
    }

    /// Joins these paths from a source with those from `target`, and adds the probability of each to that of its body.
    pub(super) fn add_bodies(&self, target: &Self, domain: Domain, probabilities: &mut FxHashMap<Body, f32>) {
        for (left_length, right_length) in HALF_LENGTHS {
            let rights = &target.levels[right_length];
            // A bit set of the ends modulo 4,096 saves most searches.
            let mut end_mask = [0_u64; 64];
            rights.iter().for_each(|right| end_mask[right.end as usize / 64 % 64] |= 1 << (right.end % 64));
            let lefts = self.levels[left_length].iter();
            let lefts = lefts.filter(|left| end_mask[left.end as usize / 64 % 64] & 1 << (left.end % 64) != 0);
            let pairs = lefts.flat_map(|left| {
                let rights = &rights[rights.partition_point(|right| right.end < left.end)..];
                rights.iter().take_while(|right| right.end == left.end).map(move |right| (left, right))
            });
            let is_simple = |(left, right): &(&HalfPath, &HalfPath)| match right_length {
                0 => true,
                1 => !self.endpoints.contains(&left.end),
                _ => !left.nodes[..left_length].contains(&right.nodes[0]),
            };
            for (left, right) in pairs.filter(is_simple).take(MAX_HALF_PATHS) {
                let inverted = right.relations[..right_length].iter().map(|&id| domain.invert_relation(id));
                let body = left.relations[..left_length].iter().copied().chain(inverted.rev()).collect();
                *probabilities.entry(body).or_default() += left.probability * right.probability;
            }
        }
    }
}

/// Returns the weight in (0, 1] of a body whose paths between two nodes have the total `probability`.
pub(super) fn compute_specificity(probability: f32) -> f32 {
    probability.min(1.0).sqrt().sqrt()
}

/// Counts, for each body, the sampled edges that it closes.
#[derive(Default)]
pub(super) struct BodyCounter {
    /// For each body: the number of those edges, and their sum weighted by how specific the paths are.
    counts: FxHashMap<Body, (u32, f32)>,
    probabilities: FxHashMap<Body, f32>,
}

impl BodyCounter {
    /// Adds the bodies of the paths from `source` to `target`.
    pub(super) fn add_edge(&mut self, snapshot: &Snapshot, source: u32, target: u32) {
        let endpoints = [source, target];
        let backward = HalfPaths::from_target(snapshot, target, &endpoints);
        HalfPaths::from_source(snapshot, source, &endpoints).add_bodies(
            &backward,
            snapshot.domain,
            &mut self.probabilities,
        );
        for (body, probability) in self.probabilities.drain() {
            let count = self.counts.entry(body).or_default();
            *count = (count.0 + 1, count.1 + compute_specificity(probability));
        }
    }

    /// Returns at most `max_count` bodies that close at least `min_support` of the edges, the best first.
    pub(super) fn select_bodies(self, min_support: u32, max_count: usize) -> Vec<Body> {
        let frequent = self.counts.into_iter().filter(|(_, count)| count.0 >= min_support);
        let scored = frequent.map(|(body, count)| (count.1 * LENGTH_PENALTY.powi(body.relations().len() as i32), body));
        scored.sorted_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1))).take(max_count).map(|pair| pair.1).collect()
    }
}

/// Returns the levels of [`HalfPaths`] up to `max_length`.
fn grow_paths(snapshot: &Snapshot, start: u32, endpoints: &[u32], max_length: usize) -> Vec<Vec<HalfPath>> {
    let mut levels = vec![vec![HalfPath { end: start, nodes: [start; 3], relations: [0; 3], probability: 1.0 }]];
    for length in 0..max_length {
        let mut rows: Vec<(f32, &HalfPath, Row)> = Vec::with_capacity(4 * MAX_HALF_PATHS);
        for path in levels[length].iter().filter(|path| length == 0 || !endpoints.contains(&path.end)) {
            let new_rows = snapshot.get_rows(path.end).iter().take(4 * MAX_HALF_PATHS - rows.len());
            rows.extend(new_rows.map(|&row| (path.probability / row.len() as f32, path, row)));
        }
        // Positive floats are ordered like their bits.
        let mut keys = (0..).zip(&rows).map(|(index, row)| u64::from(!row.0.to_bits()) << 32 | index).collect_vec();
        keys.sort_unstable();
        let mut paths = Vec::with_capacity(MAX_HALF_PATHS + endpoints.len());
        for (probability, path, row) in keys.into_iter().map(|key| rows[key as u32 as usize]) {
            let neighbours = &snapshot.neighbours[row.arcs()];
            let capacity = MAX_HALF_PATHS.saturating_sub(paths.len());
            if capacity == 0 && length > 0 {
                break;
            }
            // A direct edge is found even if its row is truncated.
            let is_direct = |&node: &&u32| length == 0 && *node != start && neighbours.binary_search(node).is_ok();
            let is_new = |&node: &&u32| !endpoints.contains(node) && !path.nodes.contains(node);
            for &end in neighbours.iter().filter(is_new).take(capacity).chain(endpoints.iter().filter(is_direct)) {
                let mut extended = HalfPath { end, probability, ..*path };
                (extended.nodes[length], extended.relations[length]) = (end, row.relation);
                paths.push(extended);
            }
        }
        levels.push(paths);
    }
    levels
}
