//! The input of the search: the graph as simple and undirected, with its distances and matchable lists.

use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::cost::{Cost, CostScale};
use super::distances::DistanceIndex;
use super::match_lists::MatchLists;
use super::options::Options;
use super::topology::Topology;
use crate::graph::{Graph, NodeId};

pub(super) struct Network<'a> {
    pub graph: &'a Graph,
    pub lists: MatchLists,
    pub scale: CostScale,
    pub tolerance: Cost,
    pub distances: DistanceIndex,
    /// Whether an occurrence must be connected, and the tolerance allows it not to be.
    pub requires_connected: bool,
}

impl<'a> Network<'a> {
    pub fn new(graph: &'a Graph, options: &Options) -> Self {
        let distances = DistanceIndex::new(graph, options.distance_cap);
        let tolerance = options.get_tolerance(graph);
        let usable_pairs = graph.similarities().iter().filter(|pair| pair.penalty <= tolerance);
        let scale = CostScale::from_values(usable_pairs.clone().map(|pair| pair.penalty).chain([tolerance]));
        let lists = if options.is_by_label(graph) {
            MatchLists::from_labels(graph, &distances, graph.nodes().collect())
        } else {
            MatchLists::from_similarities(graph, usable_pairs, scale)
        };
        let tolerance = scale.to_cost(tolerance);
        let requires_connected = !options.allow_disconnected && tolerance >= scale.unit;
        Self { graph, lists, scale, tolerance, distances, requires_connected }
    }

    /// For a network that is matched by label: returns it with the distances and neighbours of `shuffled_graph`,
    /// and with its lists in a seeded random order. Node ids often follow the structure of the original graph, so in
    /// their order a greedy packing would be larger there than in a shuffle.
    pub fn replace_edges(&self, shuffled_graph: &Graph) -> Self {
        let distances = DistanceIndex::with_storage(shuffled_graph, self.distances.cap(), false);
        let mut nodes: Vec<_> = shuffled_graph.nodes().collect();
        nodes.shuffle(&mut ChaCha8Rng::seed_from_u64(0));
        Self { lists: MatchLists::from_labels(shuffled_graph, &distances, nodes), distances, ..*self }
    }

    /// Whether an occurrence with these `images` and this `cost` is connected. It is if no edge has changed.
    pub fn is_connected(&self, images: &[NodeId], cost: Cost) -> bool {
        cost < self.scale.unit || Topology::new(images.len(), self.iter_edges_among(images)).count_components() == 1
    }

    /// Iterates over the pairs of positions in `nodes` that are adjacent.
    pub fn iter_edges_among(&self, nodes: &[NodeId]) -> impl Iterator<Item = (usize, usize)> {
        let pairs = (1..nodes.len()).flat_map(|later| (0..later).map(move |earlier| (earlier, later)));
        pairs.filter(|&(earlier, later)| self.distances.get_distance(nodes[earlier], nodes[later]) == 1)
    }

    /// Returns the cost of the differences between `expected_distances` and the distances from `node` to `images`.
    #[inline]
    pub fn get_distance_cost(&self, images: &[NodeId], expected_distances: &[u8], node: NodeId) -> Cost {
        let get_difference = |(&image, &expected): (&NodeId, &u8)| {
            u32::from(self.distances.get_distance(image, node).abs_diff(expected))
        };
        Cost::from(images.iter().zip(expected_distances).map(get_difference).sum::<u32>()) * self.scale.unit
    }
}
