//! The subgraph induced by a node set, with local ids from 0 in node order.

use std::ops::Range;

use fixedbitset::FixedBitSet;

use crate::Result;
use crate::graph::NodeId;
use crate::miners::closed::network::Network;
use crate::miners::closed::sets::for_each_common;
use crate::search::WorkBudget;

const ABSENT: u32 = u32::MAX;

/// A *slot* is an index into `targets`: one direction of one edge. The buffers are reused between calls of `induce`.
pub struct Subgraph {
    offsets: Vec<u32>,
    targets: Vec<u32>,
    /// The network's entry for each slot.
    entries: Vec<u32>,
    /// Indexed by network node. All entries are `ABSENT` between calls.
    local_ids: Vec<u32>,
}

impl Subgraph {
    pub(super) fn new(network: &Network) -> Self {
        Self {
            offsets: vec![0],
            targets: Vec::new(),
            entries: Vec::new(),
            local_ids: vec![ABSENT; network.node_count()],
        }
    }

    pub(super) fn induce(&mut self, network: &Network, nodes: &[NodeId], budget: &mut WorkBudget) -> Result<()> {
        let max_slot_count = network.sum_degrees(nodes) as usize;
        budget.spend(nodes.len() + max_slot_count)?;
        if self.targets.len() <= max_slot_count {
            self.targets.resize(max_slot_count + 1, 0);
            self.entries.resize(max_slot_count + 1, 0);
        }
        nodes.iter().zip(0..).for_each(|(node, local_id)| self.local_ids[node.index()] = local_id);
        self.offsets.truncate(1);
        let mut slot = 0;
        for node in nodes {
            let first_entry = network.neighbours.row_range(node.index()).start as u32;
            for (neighbour, entry) in network.neighbours.row(node.index()).iter().zip(first_entry..) {
                // Branchless: always writes, and advances `slot` only for a neighbour in `nodes`.
                let local_id = self.local_ids[neighbour.index()];
                (self.targets[slot], self.entries[slot]) = (local_id, entry);
                slot += usize::from(local_id != ABSENT);
            }
            self.offsets.push(slot as u32);
        }
        nodes.iter().for_each(|node| self.local_ids[node.index()] = ABSENT);
        Ok(())
    }

    pub fn node_count(&self) -> usize {
        self.offsets.len() - 1
    }

    pub fn edge_count(&self) -> u64 {
        self.slot_count() as u64 / 2
    }

    pub(super) fn slot_count(&self) -> usize {
        self.offsets[self.node_count()] as usize
    }

    pub(super) fn nodes(&self) -> Range<u32> {
        0..self.node_count() as u32
    }

    #[inline]
    pub(super) fn slot_range(&self, node: u32) -> Range<usize> {
        self.offsets[node as usize] as usize..self.offsets[node as usize + 1] as usize
    }

    /// Ascending.
    #[inline]
    pub fn neighbours(&self, node: u32) -> &[u32] {
        &self.targets[self.slot_range(node)]
    }

    #[inline]
    pub(super) fn target(&self, slot: usize) -> u32 {
        self.targets[slot]
    }

    #[inline]
    pub(super) fn entry(&self, slot: usize) -> usize {
        self.entries[slot] as usize
    }

    /// The slots of `node` whose target is greater than `node`. Each edge has exactly one forward slot.
    #[inline]
    pub(super) fn forward_slot_range(&self, node: u32) -> Range<usize> {
        let slots = self.slot_range(node);
        slots.start + self.neighbours(node).partition_point(|&other| other < node)..slots.end
    }

    /// Calls `callback` with each pair of slots from `left` and `right` that have the same target.
    #[inline]
    pub(super) fn for_each_common_neighbour(
        &self,
        left: Range<usize>,
        right: Range<usize>,
        mut callback: impl FnMut(usize, usize),
    ) {
        let offsets = (left.start, right.start);
        for_each_common(&self.targets[left], &self.targets[right], |left_index, right_index| {
            callback(offsets.0 + left_index, offsets.1 + right_index)
        });
    }

    /// Returns the adjacency matrix of the sorted `nodes`, indexed by their indexes in `nodes`.
    pub(super) fn build_adjacency_matrix(&self, nodes: &[u32], budget: &mut WorkBudget) -> Result<Vec<FixedBitSet>> {
        budget.context().reserve_memory(nodes.len() * nodes.len() / 8)?;
        let build_row = |&node: &u32| {
            budget.spend(16 + 2 * nodes.len())?;
            let mut row = FixedBitSet::with_capacity(nodes.len());
            for_each_common(nodes, self.neighbours(node), |local_id, _| row.insert(local_id));
            Ok(row)
        };
        nodes.iter().map(build_row).collect()
    }

    /// Calls `callback` once per triangle, with its nodes a < b < c and the forward slots of ab, ac and bc.
    pub(super) fn for_each_triangle(
        &self,
        budget: &mut WorkBudget,
        mut callback: impl FnMut([u32; 3], [usize; 3]),
    ) -> Result<()> {
        let forward: Vec<_> = self.nodes().map(|node| self.forward_slot_range(node)).collect();
        for (a, from_a) in self.nodes().zip(&forward) {
            for ab in from_a.clone() {
                let b = self.target(ab);
                let (after_b, from_b) = (ab + 1..from_a.end, forward[b as usize].clone());
                budget.spend(4 + 4 * after_b.len().min(from_b.len()))?;
                self.for_each_common_neighbour(after_b, from_b, |ac, bc| {
                    callback([a, b, self.target(ac)], [ab, ac, bc])
                });
            }
        }
        Ok(())
    }
}
