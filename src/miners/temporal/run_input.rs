//! The arguments of one run.

use std::sync::Arc;

use super::options::Options;
use crate::Result;
use crate::graph::Graph;
use crate::store::{GraphInfo, Store};

/// The graph to mine, and the options as the user gave them.
#[derive(Clone, Copy)]
pub(super) struct RunInput<'a> {
    pub store: &'a Store,
    pub graph: &'a GraphInfo,
    pub options: &'a Options,
}

impl RunInput<'_> {
    /// Loads the whole graph, which an update otherwise does not read.
    pub fn load_graph(self) -> Result<Arc<Graph>> {
        self.store.load_graph(self.graph)
    }
}
