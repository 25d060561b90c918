//! Stores a selection from a graph, for a miner to run on.

use super::handle::Database;
use crate::Result;
use crate::selection::{SelectionOptions, select_subgraph};
use crate::store::{DerivationStep, GraphInfo};

impl Database {
    /// Stores the part of `graph` that `options` select, under a name such as `web[weight > 0]`. Returns `graph` itself
    /// if `options` are empty.
    pub fn select_graph(&self, graph: &GraphInfo, options: &SelectionOptions) -> Result<GraphInfo> {
        let Some(suffix) = options.describe() else { return Ok(graph.clone()) };
        let store = self.store();
        let subgraph = select_subgraph(&*store.load_graph_with_properties(graph)?, options, store.task())?;
        let (step, source) = (DerivationStep::Selection(options.clone()), format!("selection from {}", graph.name));
        store.save_derived_graph((graph, step), &suffix, &source, subgraph)
    }
}
