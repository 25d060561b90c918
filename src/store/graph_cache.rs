//! The structures that are derived from a loaded graph, which several stores of one file can share.

use std::any::TypeId;
use std::sync::Arc;

use super::connection::{DerivedCache, Store};
use super::metadata::GraphInfo;
use crate::Result;
use crate::graph::Graph;

impl Store {
    /// Returns the result of `build` for the graph `info`. It is cached by type, for the last graph.
    pub(crate) fn load_derived<T: Send + Sync + 'static>(
        &self,
        info: &GraphInfo,
        build: impl FnOnce(Arc<Graph>) -> T,
    ) -> Result<Arc<T>> {
        let (graph, mut slot) = (self.load_graph(info)?, self.derived_cache.borrow_mut());
        slot.take_if(|(graph_id, _)| *graph_id != info.id);
        let (_, DerivedCache(values)) = slot.get_or_insert_with(|| (info.id, DerivedCache::default()));
        let mut values = values.lock().expect("no holder of this lock panics");
        let value = values.entry(TypeId::of::<T>()).or_insert_with(|| Arc::new(build(graph))).clone();
        Ok(value.downcast().expect("the key is the type of the value"))
    }

    /// Fills the caches with the graph `info`, as another store of this file loaded it.
    #[cfg(feature = "server")]
    pub(crate) fn share_graph(&self, info: &GraphInfo, graph: &Arc<Graph>, derived_cache: &DerivedCache) {
        self.cached_graph.replace(Some((info.id, graph.clone())));
        self.derived_cache.replace(Some((info.id, derived_cache.clone())));
    }
}
