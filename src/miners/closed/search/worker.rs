//! The state of the search: its parameters, its levels and the per-thread buffers.

use std::sync::Arc;

use itertools::Itertools;

use super::frame::Frame;
use super::visitor::{SearchNode, Traversal, Visitor};
use crate::Result;
use crate::graph::{Adjacency, NodeId};
use crate::miners::closed::abstraction::Abstraction;
use crate::miners::closed::items::ItemId;
use crate::miners::closed::problem::MiningProblem;
use crate::miners::closed::structure::SubgraphAnalyzer;

/// The read-only parameters that all workers share.
pub(super) struct SearchConfig<'a> {
    pub problem: &'a MiningProblem<'a>,
    pub abstraction: Abstraction,
    pub min_degree: u32,
    pub is_core: bool,
    /// Whether a [`SearchNode`] has its members and edge count.
    pub lists_members: bool,
    /// The minimum size of a set that is frequent and can satisfy the abstraction.
    pub min_size: u32,
    /// The frequent items of each node.
    pub items_by_node: Adjacency<ItemId>,
    /// The rank of each item by ascending frequency.
    pub ranks: Vec<u32>,
}

#[derive(Clone, Copy)]
pub(super) struct Column {
    pub item: ItemId,
    pub size: u32,
    /// The offset of the column in the [`ColumnData`] of its level.
    pub start: usize,
}

pub(super) enum ColumnData {
    Sparse(Vec<NodeId>),
    Dense(Arc<Frame>, Vec<u64>),
}

pub(super) struct Level {
    pub pattern: Vec<ItemId>,
    pub generator: Vec<ItemId>,
    /// The banned columns, then the children by ascending frequency.
    pub columns: Vec<Column>,
    pub banned_count: usize,
    pub data: ColumnData,
}

/// Scratch buffers for the columns of a new dense level, in the frame of its parent.
#[derive(Default)]
pub(super) struct Staging {
    /// Each column with the size of the parent's column for the same item.
    pub columns: Vec<(Column, u32)>,
    pub words: Vec<u64>,
    pub new_indexes: Vec<u32>,
    pub nodes: Vec<NodeId>,
}

/// The buffers of one thread.
pub(super) struct Worker<'a> {
    pub config: &'a SearchConfig<'a>,
    pub traversal: Traversal,
    pub analyzer: SubgraphAnalyzer<'a>,
    /// The pattern of the current search node.
    pub pattern: Vec<ItemId>,
    pub generator: Vec<ItemId>,
    pub members: Vec<NodeId>,
    pub visited_count: usize,
    /// Indexed by item. All entries are 0 between calls.
    pub counts: Vec<u32>,
    pub staging: Staging,
}

impl<'a> SearchConfig<'a> {
    pub(super) fn new(problem: &'a MiningProblem, min_support: u32) -> Self {
        let abstraction = problem.get_search_abstraction(min_support);
        let min_degree = abstraction.min_degree();
        let min_size = min_support.max(min_degree.saturating_add(1));
        let items = problem.items;
        let mut ranks = vec![0; items.len()];
        for (item, rank) in items.ids().sorted_by_key(|&item| items.get_extent(item).len()).zip(0..) {
            ranks[item.index()] = rank;
        }
        let items_by_node = items.group_by_node(problem.network.node_count(), min_size);
        let (is_core, lists_members) = (abstraction.is_core(), problem.has_edges());
        Self { problem, abstraction, min_degree, is_core, lists_members, min_size, items_by_node, ranks }
    }

    pub(super) fn reads_edges(&self) -> bool {
        self.lists_members || (self.problem.has_edges() && !self.abstraction.is_none())
    }
}

impl<'a> Worker<'a> {
    pub(super) fn new(config: &'a SearchConfig, traversal: Traversal) -> Self {
        Self {
            config,
            traversal,
            analyzer: SubgraphAnalyzer::new(config.problem.network, &config.problem.context),
            pattern: Vec::new(),
            generator: Vec::new(),
            members: Vec::new(),
            visited_count: 0,
            counts: vec![0; config.ranks.len()],
            staging: Staging::default(),
        }
    }

    /// Passes `self.pattern` and `self.members` to `visitor`, and returns whether to visit the extensions.
    #[inline]
    pub(super) fn notify_visitor(&mut self, support: u32, edge_count: u64, visitor: &mut dyn Visitor) -> Result<bool> {
        self.visited_count += 1;
        let members = if self.config.lists_members { &self.members[..] } else { &[] };
        self.analyzer.budget.spend(if self.config.problem.has_edges() { 4 * support as usize } else { 0 })?;
        let node = SearchNode { pattern: &self.pattern, generator: &self.generator, support, members, edge_count };
        visitor.visit(&node, &mut self.analyzer)
    }

    pub(super) fn build_level(&self, columns: Vec<Column>, banned_count: usize, data: ColumnData) -> Level {
        Level { pattern: self.pattern.clone(), generator: self.generator.clone(), columns, banned_count, data }
    }
}
