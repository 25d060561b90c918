//! The interface through which a permutation test recounts a run's results in shuffled graphs.

use std::sync::Arc;

use crate::Result;
use crate::graph::Graph;
use crate::search::RunContext;
use crate::statistics::NullModel;

/// Results of one run that have the same default null model.
pub struct RecountGroup {
    pub null_model: NullModel,
    pub result_ids: Vec<i64>,
    pub counter: Box<dyn SupportCounter>,
}

/// Counts the results of one [`RecountGroup`]. It is called concurrently, and once for the original graph.
pub trait SupportCounter: Sync {
    /// `graph` has the node, label and attribute ids of the run's graph.
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount>;
}

#[derive(Clone, Debug, Default)]
pub struct Recount {
    /// The count that the miner tests, for each of [`RecountGroup::result_ids`].
    pub supports: Vec<u64>,
    /// The smallest p-value that the run's whole search finds in this graph under the group's null model, if counting
    /// yields it. Otherwise the test repeats the search as a dry run.
    pub min_ln_p_value: Option<f64>,
}
