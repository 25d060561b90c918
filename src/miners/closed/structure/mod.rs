//! Computations on induced subgraphs: the projection of an abstraction, components and k-clique communities.

mod analyzer;
mod cliques;
mod clubs;
mod communities;
mod degrees;
mod groups;
mod subgraph;
mod triangles;

pub(super) use analyzer::SubgraphAnalyzer;
pub(super) use groups::Anchor;
pub(super) use subgraph::Subgraph;
