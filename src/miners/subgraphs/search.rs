//! What the searches in one graph and in a collection share: their parameters and their results.

use super::input::SearchInput;
use super::options::{MAX_NODES, Options};
use crate::pattern::graph::SmallGraph;
use crate::search::WorkBudget;

#[derive(Clone)]
pub(super) struct FrequentPattern {
    pub graph: SmallGraph,
    pub support: u64,
    /// The ascending member graphs that contain it, if they have classes.
    pub members: Vec<u32>,
}

/// Some of the results that have one edge count.
pub(super) struct PatternChunk {
    pub patterns: Vec<FrequentPattern>,
    /// The number of frequent patterns with that edge count, closed or not. If a level is searched in several parts, it
    /// is an estimate for this part, such that its reciprocals over all frequent patterns of the level sum to at most 1.
    pub level_size: f64,
}

/// The progress of a search, in an order that does not depend on the thread count.
pub(super) enum SearchEvent<T> {
    /// What a worker has made of a [`PatternChunk`].
    Patterns(T),
    /// All patterns of up to this number of edges have been reported.
    LevelComplete(usize),
}

/// The callbacks of a search: `map_chunk` runs on the workers, and `consume` on the calling thread.
pub(super) struct SearchVisitor<'a, T> {
    pub map_chunk: &'a (dyn Fn(PatternChunk) -> T + Sync),
    pub consume: &'a mut dyn FnMut(SearchEvent<T>) -> crate::Result<()>,
}

#[derive(Clone, Copy)]
pub(super) struct SearchParameters<'a> {
    pub input: &'a SearchInput,
    pub options: &'a Options,
    pub min_support: u64,
    pub budget: &'a WorkBudget<'a>,
}

impl SearchParameters<'_> {
    pub(super) fn may_add_vertex(&self, vertex_count: usize) -> bool {
        vertex_count < self.options.max_nodes.unwrap_or(MAX_NODES)
    }

    pub(super) fn may_add_edge(&self, edge_count: usize) -> bool {
        self.options.max_edges.is_none_or(|max_edges| edge_count < max_edges)
    }
}
