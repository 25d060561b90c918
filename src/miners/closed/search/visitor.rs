//! The interface between the search and the passes that consume its nodes.

use crate::Result;
use crate::graph::NodeId;
use crate::miners::closed::items::ItemId;
use crate::miners::closed::structure::SubgraphAnalyzer;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traversal {
    /// Visits each closed pattern once.
    Closed,
    /// Visits each minimal generator once, and some generators that are not minimal.
    Generators,
}

/// One node of the search tree.
pub struct SearchNode<'a> {
    /// The closed pattern, sorted.
    pub pattern: &'a [ItemId],
    /// The items added on the path from the root, sorted. Empty unless the traversal is [`Traversal::Generators`].
    pub generator: &'a [ItemId],
    pub support: u32,
    /// Sorted. Empty in a graph without edges, where no measure depends on the members.
    pub members: &'a [NodeId],
    pub edge_count: u64,
}

/// Collects the results of one task.
pub trait Visitor: Send {
    /// Returns whether to visit the extensions of `node.pattern`.
    fn visit(&mut self, node: &SearchNode, analyzer: &mut SubgraphAnalyzer) -> Result<bool>;
}
