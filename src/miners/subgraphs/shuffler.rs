//! The shuffled graphs of the tests, whose total size is about constant.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::Result;
use crate::graph::{Collection, Graph};
use crate::search::RunContext;
use crate::statistics::NullModel;

/// The seed of the shuffles. It differs from the small ones that users pass to `shuffle` and `test`.
const SEED: u64 = 0x5347_5250;

/// The number of shuffles is this divided by the edge count of one, within the following bounds.
const SHUFFLED_EDGES: usize = 1_000_000;
const MIN_SHUFFLES: usize = 5;
const MAX_SHUFFLES: usize = 24;

/// A graph with fewer member graphs is not a collection.
const MIN_SAMPLE_SIZE: usize = 2;

/// Shuffles a whole graph. Of a large collection, each shuffle has its own random sample of the member graphs.
pub(super) struct Shuffler<'a> {
    graph: &'a Graph,
    collection: Option<&'a Collection>,
    /// The number of member graphs in `graph` and in a shuffle. Both are 1 without a `collection`.
    pub member_count: usize,
    pub sample_size: usize,
}

impl<'a> Shuffler<'a> {
    /// With a `collection`, the null model is `members`, and otherwise `edges`.
    pub(super) fn new(graph: &'a Graph, collection: Option<&'a Collection>) -> Self {
        let member_count = collection.map_or(1, Collection::member_count);
        let sample_size = member_count * (SHUFFLED_EDGES / MAX_SHUFFLES) / graph.edges().len().max(1);
        Self { graph, collection, member_count, sample_size: sample_size.max(MIN_SAMPLE_SIZE).min(member_count) }
    }

    pub(super) fn get_null_model(&self) -> NullModel {
        if self.collection.is_some() { NullModel::Members } else { NullModel::Edges }
    }

    /// Returns the expected part of `count` that is in one shuffle.
    pub(super) fn scale_to_sample(&self, count: usize) -> usize {
        count * self.sample_size / self.member_count
    }

    pub(super) fn get_shuffle_count(&self) -> usize {
        (SHUFFLED_EDGES / self.scale_to_sample(self.graph.edges().len()).max(1)).clamp(MIN_SHUFFLES, MAX_SHUFFLES)
    }

    /// Each `stream` gives an independent graph.
    pub(super) fn create_shuffle(&self, stream: u64, context: &RunContext) -> Result<Graph> {
        let sample = self.collection.filter(|_| self.sample_size < self.member_count).map(|collection| {
            let random = &mut ChaCha8Rng::seed_from_u64(SEED + 1 + stream);
            let members = rand::seq::index::sample(random, self.member_count, self.sample_size);
            collection.extract_members(self.graph, &members.into_iter().collect())
        });
        self.get_null_model().shuffle_graph(sample.as_ref().unwrap_or(self.graph), SEED, stream, context.task())
    }

    /// Returns a shuffle that is independent of the first [`Self::get_shuffle_count`] streams.
    pub(super) fn create_pilot_shuffle(&self, context: &RunContext) -> Result<Graph> {
        context.start_stage("choosing the patterns to test", None);
        self.create_shuffle(MAX_SHUFFLES as u64, context)
    }
}
