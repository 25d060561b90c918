//! Derives the graph that a miner runs on from a stored one, by a SQL condition and by labels from an edge property.
//!
//! The result is an ordinary graph, so that no miner needs to know about properties.

mod condition;
mod edge_labels;
mod options;
mod subgraph;

pub use edge_labels::EdgeCuts;
pub use options::{SelectionError, SelectionOptions};
pub use subgraph::select_subgraph;
