//! The miners. Each is one directory, and one line in [`Registry::default`]. No miner imports another.

pub mod approximate;
pub mod closed;
pub mod dynamic;
pub mod horn_rules;
pub mod subgraphs;
pub mod temporal;
pub mod tree_queries;

mod capabilities;
mod erased;
mod miner;
mod proposal;
mod recount;
mod registry;

pub use capabilities::{Predictor, QueryEngine};
pub use erased::{AnyMiner, AnyOptions};
pub use miner::{Miner, MinerInfo, RemoteSource, Selector};
pub use proposal::{EdgeClass, GraphProfile, RunProposal};
pub use recount::{Recount, RecountGroup, SupportCounter};
pub use registry::Registry;

/// The built-in miners.
impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self::empty();
        registry.register(tree_queries::TreeQueries);
        registry.register(horn_rules::HornRules);
        registry.register(closed::ClosedPatterns);
        registry.register(dynamic::DynamicRules);
        registry.register(approximate::ApproximatePatterns);
        registry.register(temporal::TemporalRules);
        registry.register(subgraphs::Subgraphs);
        registry
    }
}
