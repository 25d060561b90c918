//! The rows of a database whose nodes have different names in two versions of its graph.
//!
//! A display name changes with an update, and also when another row gets the same one: `Rock` becomes `Rock (Genre)`.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::graph::provenance::{SourceKey, SourceRow};
use crate::graph::{Graph, NodeId};

/// The new name of each renamed node.
#[derive(Default)]
pub(crate) struct Renaming(FxHashMap<String, String>);

impl Renaming {
    /// Pairs the nodes that have the same source row, and a name that the other graph lacks. Both graphs must be loaded
    /// with their provenance.
    pub(crate) fn find(old: &Graph, new: &Graph) -> Self {
        let new_names: FxHashMap<_, _> = iter_unmatched_rows(new, old).collect();
        let pairs = iter_unmatched_rows(old, new).filter_map(|(row, name)| Some((name, *new_names.get(&row)?)));
        Self(pairs.map(|(old_name, new_name)| (old_name.to_owned(), new_name.to_owned())).collect())
    }

    pub(crate) fn to_inverse(&self) -> Self {
        Self(self.0.iter().map(|(old_name, new_name)| (new_name.clone(), old_name.clone())).collect())
    }

    /// See [`Graph::to_renamed`] for the conditions on `graph`.
    pub(crate) fn rename_nodes(&self, graph: &Arc<Graph>) -> Arc<Graph> {
        if self.0.is_empty() {
            return graph.clone();
        }
        Arc::new(graph.to_renamed(|name| self.0.get(name).map_or(name, String::as_str)))
    }
}

/// Iterates over the rows of `graph` whose node's name is not in `other`, each with that name.
fn iter_unmatched_rows<'a>(
    graph: &'a Graph,
    other: &Graph,
) -> impl Iterator<Item = ((&'a str, &'a SourceKey), &'a str)> {
    graph.nodes().filter_map(move |node: NodeId| {
        let (SourceRow { table, key }, name) = (graph.provenance().get_row(node)?, graph.node_name(node));
        (*key != SourceKey::Null && other.find_node(name).is_none()).then_some(((&**table, key), name))
    })
}
