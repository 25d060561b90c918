//! Dual simulation: the largest relation between pattern vertices and data nodes in which every pair has a related
//! neighbour along each incident pattern edge. For a tree pattern it equals the union of all homomorphisms.
//!
//! - [`Simulation`] is the algorithm. It runs on any [`DataGraph`], in up to 64 snapshots at once.
//! - [`SubgraphCollector`] runs it on a [`Graph`](crate::graph::Graph) to collect the matched nodes and edges.
//! - [`matches_at_root`] is its allocation-free form for a data graph that is itself a small pattern.

mod containment;
mod fixpoint;
mod pattern;
mod subgraph;
#[cfg(test)]
mod tests;

pub use containment::{MAX_SMALL_PATTERN_VERTICES, matches_at_root};
pub use fixpoint::{DataGraph, Simulation, SnapshotMask, State};
pub use pattern::{Constraints, HalfEdge, ROOT};
pub use subgraph::{EdgeFilter, MatchedElements, SubgraphCollector, SubgraphPattern, VertexFilter};
