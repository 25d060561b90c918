//! Occurrence lists: their extension by one node, and their packing.

use std::ops::ControlFlow;

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::cost::Cost;
use super::network::Network;
use super::template::PerNode;
use crate::Result;
use crate::graph::{Adjacency, NodeId};
use crate::pattern::packing::{PackingOptions, pack_disjoint_sets};
use crate::search::RunContext;

/// Up to this many occurrences, a linear scan is faster than a hash set.
const MAX_ROWS_FOR_SCAN: usize = 32;

/// Row indices into an occurrence list.
type RowIndices = SmallVec<usize, 16>;

/// A list of occurrences. Each row has the image of each pattern node, and a cost.
#[derive(Clone, Debug)]
pub(super) struct Occurrences {
    width: usize,
    images: Vec<NodeId>,
    costs: Vec<Cost>,
}

/// Lower and upper bounds on the support of a pattern.
#[derive(Clone, Debug)]
pub(super) struct SupportBounds {
    /// Disjoint occurrences in ascending order of cost. Their number is the lower bound.
    pub witness: Occurrences,
    pub upper: usize,
}

impl Occurrences {
    pub fn new(width: usize) -> Self {
        Self::with_capacity(width, 0)
    }

    fn with_capacity(width: usize, row_count: usize) -> Self {
        Self { width, images: Vec::with_capacity(width * row_count), costs: Vec::with_capacity(row_count) }
    }

    pub fn from_identity(images: &[NodeId]) -> Self {
        Self { width: images.len(), images: images.to_vec(), costs: vec![0] }
    }

    pub fn len(&self) -> usize {
        self.costs.len()
    }

    pub fn push(&mut self, images: impl IntoIterator<Item = NodeId>, cost: Cost) {
        self.images.extend(images);
        self.costs.push(cost);
    }

    #[inline]
    pub fn get_images(&self, row: usize) -> &[NodeId] {
        &self.images[row * self.width..][..self.width]
    }

    pub fn get_cost(&self, row: usize) -> Cost {
        self.costs[row]
    }

    pub fn iter(&self) -> impl Iterator<Item = (&[NodeId], Cost)> + Clone {
        self.costs.iter().enumerate().map(|(row, &cost)| (self.get_images(row), cost))
    }

    /// Given all occurrences of `members`, returns all occurrences of `members` and `node`, or `None` if that would test
    /// more than `max_candidates` pairs.
    pub fn extend_by_node(
        &self,
        network: &Network,
        members: &[NodeId],
        node: NodeId,
        max_candidates: usize,
    ) -> Option<Self> {
        if self.len() * network.lists.get_list_len(node) > max_candidates {
            return None;
        }
        let expected_distances: PerNode<u8> =
            members.iter().map(|&member| network.distances.get_distance(member, node)).collect();
        let mut extended = Self::with_capacity(self.width + 1, 2 * self.len());
        for (image, penalty) in network.lists.iter_entries(network.lists.get_list_id(node)) {
            let max_cost = network.tolerance - penalty;
            for (images, cost) in self.iter().filter(|&(images, cost)| cost <= max_cost && !images.contains(&image)) {
                let cost = cost + network.get_distance_cost(images, &expected_distances, image);
                if cost <= max_cost {
                    extended.images.extend_from_slice(images);
                    extended.push([image], cost + penalty);
                }
            }
        }
        Some(extended)
    }

    /// Returns the connected occurrences, or `None` if all are connected.
    pub fn filter_connected(&self, network: &Network) -> Option<Self> {
        let is_connected = |&(images, cost): &(&[NodeId], Cost)| network.is_connected(images, cost);
        let first_disconnected = self.iter().position(|occurrence| !is_connected(&occurrence))?;
        let mut connected = Self::with_capacity(self.width, self.len());
        let remaining = self.iter().skip(first_disconnected + 1).filter(is_connected);
        for (images, cost) in self.iter().take(first_disconnected).chain(remaining) {
            connected.push(images.iter().copied(), cost);
        }
        Some(connected)
    }

    /// Returns `rows` in ascending order of cost.
    pub fn select_rows(&self, rows: impl IntoIterator<Item = usize>) -> Self {
        let mut rows: RowIndices = rows.into_iter().collect();
        rows.sort_by_key(|&row| self.costs[row]);
        let mut selected = Self::with_capacity(self.width, rows.len());
        rows.into_iter().for_each(|row| selected.push(self.get_images(row).iter().copied(), self.costs[row]));
        selected
    }

    /// Returns the `max_count` cheapest rows in ascending order of cost.
    pub fn select_cheapest(&self, max_count: usize) -> Self {
        self.select_rows((0..self.len()).sorted_by_key(|&row| self.costs[row]).take(max_count))
    }

    /// Bounds the support, assuming that the list is complete. Among packings of equal size it prefers low costs, and
    /// those that contain the `identity` occurrence.
    pub fn compute_bounds(
        &self,
        options: PackingOptions,
        identity: Option<&[NodeId]>,
        context: &RunContext,
    ) -> Result<SupportBounds> {
        if self.len() < options.min_size {
            return Ok(SupportBounds { witness: Self::new(self.width), upper: self.len() });
        }
        let mut order: RowIndices = (0..self.len()).collect();
        order.sort_by_key(|&row| self.costs[row]);
        if let Some(identity_index) =
            identity.and_then(|identity| order.iter().position(|&row| self.get_images(row) == identity))
        {
            order[..=identity_index].rotate_right(1);
        }
        let mut selected = self.pack_greedily(&order);
        let mut upper = self.get_distinct_image_bound(selected.len());
        if upper >= options.min_size && selected.len() < upper.min(options.target_size.unwrap_or(upper)) {
            let (best, bound) = self.pack_rows(&order, options, context)?;
            upper = bound;
            if best.len() > selected.len() {
                selected = best;
                if identity.is_some() && options.target_size.is_none() && selected.len() >= options.min_size {
                    self.include_first_row(&order, &mut selected, options, context)?;
                }
            }
        }
        Ok(SupportBounds { witness: self.select_rows(selected), upper })
    }

    /// Disjoint occurrences map each pattern node to distinct images. Returns `packed_count` if some node has at most
    /// that many distinct images, and otherwise the number of occurrences.
    fn get_distinct_image_bound(&self, packed_count: usize) -> usize {
        let is_bottleneck = |position: usize| {
            let mut distinct_images = PerNode::new();
            self.images[position..].iter().step_by(self.width).all(|&image| {
                if !distinct_images.contains(&image) {
                    distinct_images.push(image);
                }
                distinct_images.len() <= packed_count
            })
        };
        if packed_count < self.len().min(MAX_ROWS_FOR_SCAN) && (0..self.width).any(is_bottleneck) {
            packed_count
        } else {
            self.len()
        }
    }

    /// Greedily selects disjoint rows in the given `order`.
    fn pack_greedily(&self, order: &[usize]) -> RowIndices {
        let (mut selected, mut used_nodes) = (RowIndices::new(), FxHashSet::default());
        for &row in order {
            let images = self.get_images(row);
            let is_disjoint = if self.len() <= MAX_ROWS_FOR_SCAN {
                selected.iter().all(|&earlier| are_disjoint(self.get_images(earlier), images))
            } else {
                images
                    .iter()
                    .all(|node| !used_nodes.contains(node))
                    .then(|| used_nodes.extend(images.iter().copied()))
                    .is_some()
            };
            selected.extend(is_disjoint.then_some(row));
        }
        selected
    }

    /// Replaces `selected` by a packing of the same size that contains the first row of `order`, if one is found.
    fn include_first_row(
        &self,
        order: &[usize],
        selected: &mut RowIndices,
        options: PackingOptions,
        context: &RunContext,
    ) -> Result<()> {
        if !selected.contains(&order[0]) {
            let is_disjoint = |&row: &usize| are_disjoint(self.get_images(order[0]), self.get_images(row));
            let disjoint_rows: Vec<_> = order.iter().copied().filter(is_disjoint).collect();
            let required_count = selected.len() - 1;
            let (other_rows, _) = self.pack_rows(
                &disjoint_rows,
                PackingOptions { min_size: required_count, target_size: Some(required_count), ..options },
                context,
            )?;
            if other_rows.len() >= required_count {
                *selected = order[..1].iter().copied().chain(other_rows).collect();
            }
        }
        Ok(())
    }

    fn pack_rows(&self, rows: &[usize], options: PackingOptions, context: &RunContext) -> Result<(RowIndices, usize)> {
        let mut sets = Adjacency::default();
        rows.iter().for_each(|&row| sets.push(self.get_images(row).iter().copied()));
        let packing = pack_disjoint_sets(&sets, options, context)?;
        Ok((packing.selected_rows.into_iter().map(|set| rows[set]).collect(), packing.upper_bound))
    }

    /// Returns a visitor that appends occurrences, and breaks when the list is longer than `limit`.
    pub fn create_collector(&mut self, limit: usize) -> impl FnMut(&[NodeId], Cost) -> ControlFlow<()> {
        move |images, cost| {
            self.push(images.iter().copied(), cost);
            if self.len() > limit { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
        }
    }
}

impl SupportBounds {
    pub fn is_exact(&self) -> bool {
        self.witness.len() == self.upper
    }

    /// Whether the support is at least `support`, or `None` if the bounds lie on both sides of it.
    pub fn reaches_support(&self, support: usize) -> Option<bool> {
        if self.witness.len() >= support { Some(true) } else { (self.upper < support).then_some(false) }
    }

    pub fn update_witness(&mut self, witness: Occurrences) {
        if witness.len() > self.witness.len() {
            self.witness = witness;
        }
    }

    pub fn merge_bounds(&mut self, other: Self) {
        self.upper = self.upper.min(other.upper);
        self.update_witness(other.witness);
    }
}

pub(super) fn are_disjoint(left: &[NodeId], right: &[NodeId]) -> bool {
    left.iter().all(|node| !right.contains(node))
}
