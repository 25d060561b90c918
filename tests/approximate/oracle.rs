//! A brute-force implementation of the definition, which enumerates every set, map and packing of a small graph.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::graph::{Graph, GraphBuilder};
use itertools::Itertools;
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

/// Costs are in tenths. The name of node `n` is the `n`th letter.
pub struct OracleGraph {
    pub node_count: usize,
    /// The edges as imported, with directions, loops and duplicates.
    edges: Vec<(usize, usize)>,
    labels: Vec<usize>,
    similarities: Vec<(usize, usize, i64)>,
    distances: Vec<Vec<i64>>,
    pub tolerance: i64,
    pub cap: u8,
    pub allow_disconnected: bool,
}

pub fn get_node_name(node: usize) -> String {
    char::from(b'a' + node as u8).to_string()
}

pub fn get_node_index(name: &str) -> usize {
    usize::from(name.as_bytes()[0] - b'a')
}

impl OracleGraph {
    pub fn generate(rng: &mut ChaCha8Rng, node_count: usize, by_label: bool) -> Self {
        let counts = [rng.random_range(node_count / 2..3 * node_count), rng.random_range(1..node_count * node_count)];
        let [edges, similarities] = counts.map(|count| {
            (0..count).map(|_| (rng.random_range(0..node_count), rng.random_range(0..node_count))).collect_vec()
        });
        let similarities = similarities.into_iter().chain([(0, 1)]).filter(|_| !by_label);
        let similarities = similarities
            .map(|(source, target)| (source, target, [0, 0, 1, 2, 7, 10, 30][rng.random_range(0..7)]))
            .collect();
        let class_count = rng.random_range(1..=4);
        let labels = (0..node_count).map(|_| rng.random_range(0..class_count)).collect();
        let (tolerance, cap) = ([0, 3, 10, 10, 13, 20, 31][rng.random_range(0..7)], rng.random_range(2..=4));

        let mut distances = vec![vec![i64::from(cap); node_count]; node_count];
        edges.iter().for_each(|&(source, target)| (distances[source][target], distances[target][source]) = (1, 1));
        (0..node_count).for_each(|node| distances[node][node] = 0);
        for (via, from, to) in itertools::iproduct!(0..node_count, 0..node_count, 0..node_count) {
            distances[from][to] = distances[from][to].min(distances[from][via] + distances[via][to]);
        }
        Self { node_count, edges, labels, similarities, distances, tolerance, cap, allow_disconnected: false }
    }

    pub fn to_graph(&self) -> Graph {
        let mut builder = GraphBuilder::default();
        let ids = (0..self.node_count).map(|node| builder.add_node(&get_node_name(node))).collect_vec();
        for (&id, &class) in ids.iter().zip(&self.labels) {
            let label = builder.add_label(["", "x", "y", "z"][class]);
            builder.set_label(id, label);
        }
        self.edges
            .iter()
            .for_each(|&(source, target)| builder.add_triple(&get_node_name(source), "", &get_node_name(target)));
        self.similarities.iter().for_each(|&(source, target, tenths)| {
            builder.add_similarity(ids[source], ids[target], Decimal::new(tenths, 1))
        });
        builder.finish()
    }

    pub fn are_adjacent(&self, source: usize, target: usize) -> bool {
        self.distances[source][target] == 1
    }

    pub fn get_penalty(&self, node: usize, image: usize) -> Option<i64> {
        if node == image || (self.similarities.is_empty() && self.labels[node] == self.labels[image]) {
            return Some(0);
        }
        let matching_pairs =
            self.similarities.iter().filter(|pair| [(node, image), (image, node)].contains(&(pair.0, pair.1)));
        matching_pairs.map(|pair| pair.2).min()
    }

    /// Returns the cost of the map from `set` to `images`, or `None` if it is not an occurrence.
    pub fn get_cost(&self, set: &[usize], images: &[usize]) -> Option<i64> {
        let pairs = (0..set.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        let hop_difference: i64 = pairs
            .map(|(left, right)| {
                (self.distances[set[left]][set[right]] - self.distances[images[left]][images[right]]).abs()
            })
            .sum();
        if 10 * hop_difference > self.tolerance {
            return None;
        }
        let penalties: i64 =
            set.iter().zip(images).map(|(&node, &image)| self.get_penalty(node, image)).sum::<Option<_>>()?;
        let is_valid = images.iter().all_unique() && (self.allow_disconnected || self.is_connected(images));
        Some(penalties + 10 * hop_difference).filter(|&cost| cost <= self.tolerance && is_valid)
    }

    pub fn is_connected(&self, set: &[usize]) -> bool {
        let mut reached = vec![set[0]];
        while let Some(&next) = set
            .iter()
            .find(|&node| !reached.contains(node) && reached.iter().any(|&from| self.are_adjacent(from, *node)))
        {
            reached.push(next);
        }
        reached.len() == set.len()
    }

    /// Returns the maximum number of disjoint occurrences of `set` that contain none of `excluded_nodes`.
    pub fn count_support(&self, set: &[usize], excluded_nodes: &[usize]) -> usize {
        let get_match_list = |&node: &usize| {
            (0..self.node_count)
                .filter(|&image| !excluded_nodes.contains(&image) && self.get_penalty(node, image).is_some())
                .collect_vec()
        };
        let occurrences =
            set.iter().map(get_match_list).multi_cartesian_product().filter(|map| self.get_cost(set, map).is_some());
        let images: BTreeSet<u32> = occurrences.map(|map| map.iter().map(|image| 1 << image).sum()).collect();
        // The unions of k pairwise disjoint images, for increasing k.
        let extend_unions = |unions: &BTreeSet<u32>| {
            let pairs = unions.iter().cartesian_product(&images).filter(|(union, image)| *union & *image == 0);
            Some(pairs.map(|(union, image)| union | image).collect::<BTreeSet<_>>()).filter(|next| !next.is_empty())
        };
        std::iter::successors((!images.is_empty()).then(|| images.clone()), extend_unions).count()
    }

    /// Returns each frequent connected set, with its support and whether it is maximal.
    pub fn find_frequent_sets(&self, min_support: usize, max_nodes: usize) -> BTreeMap<Vec<usize>, (usize, bool)> {
        let sets = (1..=max_nodes)
            .flat_map(|node_count| (0..self.node_count).combinations(node_count))
            .filter(|set| self.is_connected(set));
        let frequent =
            sets.map(|set| (self.count_support(&set, &[]), set)).filter(|entry| entry.0 >= min_support).collect_vec();
        let is_extension = |set: &[usize], superset: &[usize]| {
            superset.len() == set.len() + 1 && set.iter().all(|node| superset.contains(node))
        };
        let is_maximal = |set: &[usize]| !frequent.iter().any(|(_, superset)| is_extension(set, superset));
        frequent.iter().map(|(support, set)| (set.clone(), (*support, is_maximal(set)))).collect()
    }
}
