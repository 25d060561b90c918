//! Bounds the support of a template whose occurrences may be too many to list.
//!
//! Greedy packing gives a lower bound, and the lengths of the matchable lists an upper bound. While those differ, the
//! `cores` are packed and then the occurrences are listed, at increasing levels of [`Effort`].

use std::cell::Cell;
use std::ops::ControlFlow::Break;

use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

use super::cores::Cores;
use super::cost::Cost;
use super::effort::Effort;
use super::matcher::{Matcher, get_matching_order};
use super::network::Network;
use super::occurrences::{Occurrences, SupportBounds};
use super::template::{PerNode, Template};
use crate::Result;
use crate::graph::NodeId;
use crate::pattern::packing::{PackingOptions, pack_disjoint_sets};
use crate::search::RunContext;

/// The maximum number of candidates that greedy packing tests for one root node.
const MAX_STEPS_PER_ROOT: u64 = 2_000;

/// An occurrence list may exceed its pro rata length limit by the share of this many root nodes.
const ROOT_COUNT_SLACK: usize = 16;

/// For a shape, the root nodes share this many steps, but each gets at least [`MIN_STEPS_PER_ROOT`].
const MAX_STEPS_PER_SHAPE: u64 = 4_000_000;
const MIN_STEPS_PER_ROOT: u64 = 40;

/// Packing an occurrence list costs about this many matcher steps per occurrence.
const PACKING_STEPS_PER_OCCURRENCE: u64 = 100;

pub(super) struct LazyPacker<'a> {
    network: &'a Network<'a>,
    template: &'a Template,
    min_support: usize,
    context: &'a RunContext,
    requires_connected: bool,
    steps_per_root: u64,
    /// The matcher steps of greedy packing and of listing so far.
    work: Cell<u64>,
    /// The number of root nodes at which greedy packing reached `steps_per_root`.
    aborted_root_count: Cell<usize>,
}

impl<'a> LazyPacker<'a> {
    pub fn new(
        network: &'a Network<'a>,
        template: &'a Template,
        min_support: usize,
        requires_connected: bool,
        context: &'a RunContext,
    ) -> Self {
        let (work, aborted_root_count, steps_per_root) = (Cell::new(0), Cell::new(0), MAX_STEPS_PER_ROOT);
        Self { network, template, min_support, context, requires_connected, steps_per_root, work, aborted_root_count }
    }

    /// Creates a packer whose greedy packing takes time at most linear in the number of nodes, with a small factor.
    pub fn for_shape(
        network: &'a Network<'a>,
        template: &'a Template,
        min_support: usize,
        context: &'a RunContext,
    ) -> Self {
        let root_list = template.lists[get_matching_order(network, template, &[])[0]];
        let root_count = network.lists.get_members(root_list).len().max(1) as u64;
        let steps_per_root = (MAX_STEPS_PER_SHAPE / root_count).clamp(MIN_STEPS_PER_ROOT, MAX_STEPS_PER_ROOT);
        Self { steps_per_root, ..Self::new(network, template, min_support, network.requires_connected, context) }
    }

    pub fn get_work(&self) -> u64 {
        self.work.get()
    }

    fn create_matcher(&self, prefix: &[usize]) -> Matcher<'a> {
        // The matcher allocates one bit per node.
        self.work.update(|work| work + self.network.graph.node_count() as u64 / 256);
        let mut matcher = Matcher::new(self.network, self.template, prefix);
        matcher.requires_connected = self.requires_connected;
        matcher
    }

    /// As [`Self::compute_bounds`], with one greedy packing and at most one occurrence list.
    pub fn compute_routine_bounds(&self, upper: usize) -> Result<SupportBounds> {
        let upper = upper.min(self.template.get_support_bound(self.network));
        if upper < self.min_support {
            return Ok(SupportBounds { witness: Occurrences::new(self.template.len()), upper });
        }
        let witness = self.pack_greedily()?;
        // Every occurrence shares a node with the greedy packing, unless the search from its root was aborted.
        let upper = upper.min(witness.len() * self.template.len() + self.aborted_root_count.get());
        let mut bounds = SupportBounds { witness, upper };
        let is_required = |effort: Effort| effort.is_required(&bounds, self.min_support);
        // A large packing of a tree has too many occurrences to list.
        let has_cycle = self.template.iter_edges().count() >= self.template.len();
        if (is_required(if has_cycle { Effort::Routine } else { Effort::Thorough }) || is_required(Effort::Decisive))
            && let Some(occurrences) = self.list_occurrences(Effort::Routine, &[])?
        {
            let packing_work = PACKING_STEPS_PER_OCCURRENCE * occurrences.len() as u64;
            self.work.update(|work| work + packing_work.min(Effort::Routine.get_max_steps()));
            let options = self.get_packing_options(Effort::Routine, &bounds);
            bounds.merge_bounds(occurrences.compute_bounds(options, None, self.context)?);
        }
        Ok(bounds)
    }

    /// Returns the size of a packing of the occurrences that share no node with `members`.
    pub fn count_copies(&self, members: &[NodeId]) -> Result<usize> {
        let Some(copies) = self.list_occurrences(Effort::Routine, members)? else {
            return Ok(self.extend_packing(Occurrences::from_identity(members))?.len() - 1);
        };
        Ok(copies.compute_bounds(Effort::Routine.to_packing_options(1), None, self.context)?.witness.len())
    }

    /// `upper` is a known upper bound on the support.
    pub fn compute_bounds(&self, upper: usize) -> Result<SupportBounds> {
        let upper = upper.min(self.template.get_support_bound(self.network));
        let mut bounds = SupportBounds { witness: Occurrences::new(self.template.len()), upper };
        if upper >= self.min_support {
            bounds.update_witness(self.pack_greedily()?);
        }
        let centres = self.find_centres();
        for effort in Effort::ALL {
            for &centre in &centres {
                if effort.is_required(&bounds, self.min_support) {
                    self.pack_cores(centre, effort, &mut bounds)?;
                }
            }
            if effort == Effort::Routine && effort.is_required(&bounds, self.min_support) {
                bounds.upper = bounds.upper.min(self.compute_usable_node_bound()?);
            }
            // If occurrences may be disconnected, their number nearly always exceeds the routine limit.
            if effort.is_required(&bounds, self.min_support)
                && (effort != Effort::Routine || centres.is_empty())
                && let Some(occurrences) = self.list_occurrences(effort, &[])?
            {
                bounds.merge_bounds(occurrences.compute_bounds(
                    self.get_packing_options(effort, &bounds),
                    None,
                    self.context,
                )?);
            }
        }
        Ok(bounds)
    }

    /// Requires a packing that is frequent and larger than the current witness.
    fn get_packing_options(&self, effort: Effort, bounds: &SupportBounds) -> PackingOptions {
        let options = effort.to_packing_options(self.min_support.max(bounds.witness.len() + 1));
        PackingOptions { target_size: options.target_size.or(Some(bounds.upper)), ..options }
    }

    pub fn pack_greedily(&self) -> Result<Occurrences> {
        self.extend_packing(Occurrences::new(self.template.len()))
    }

    /// Greedily adds occurrences that are disjoint from those in `packing`, those of cost 0 first.
    fn extend_packing(&self, mut packing: Occurrences) -> Result<Occurrences> {
        let mut matcher = self.create_matcher(&[]);
        packing.iter().for_each(|(images, _)| matcher.block_nodes(images));
        for tolerance in [0, self.network.tolerance].into_iter().dedup() {
            matcher.tolerance = tolerance;
            for &root in matcher.get_roots() {
                if !matcher.is_blocked(root) {
                    self.add_occurrence(&mut matcher, &[root], &mut packing)?;
                }
            }
        }
        Ok(packing.select_rows(0..packing.len()))
    }

    fn add_occurrence(&self, matcher: &mut Matcher, prefix: &[NodeId], packing: &mut Occurrences) -> Result<()> {
        let previous_len = packing.len();
        matcher.remaining_steps = self.steps_per_root;
        let flow = matcher.visit_occurrences(prefix, &mut packing.create_collector(previous_len));
        self.work.update(|work| work + 1 + self.steps_per_root - matcher.remaining_steps);
        if packing.len() > previous_len {
            matcher.block_nodes(packing.get_images(previous_len));
        } else if flow.is_break() {
            self.aborted_root_count.update(|count| count + 1);
        }
        self.context.check_cancelled()
    }

    /// Returns [`Template::get_support_bound`] without the nodes that are proven to be in no occurrence. This bounds
    /// dense templates, whose occurrences are concentrated in a few clusters.
    fn compute_usable_node_bound(&self) -> Result<usize> {
        let (lists, mut bound) = (&self.template.lists, usize::MAX);
        for list in lists.iter().unique() {
            let positions: PerNode<_> = lists.iter().positions(|id| id == list).collect();
            let mut usable = FxHashSet::default();
            for &position in &positions {
                let mut matcher = self.create_matcher(&[position]);
                for &node in matcher.get_roots() {
                    matcher.remaining_steps = MAX_STEPS_PER_ROOT;
                    // The search breaks at an occurrence or at the step limit. In both cases the node is counted.
                    if !usable.contains(&node) && matcher.visit_occurrences(&[node], &mut |_, _| Break(())).is_break() {
                        usable.insert(node);
                    }
                    self.context.check_cancelled()?;
                }
            }
            bound = bound.min(usable.len() / positions.len());
        }
        Ok(bound)
    }

    /// Returns the positions that no occurrence can isolate, or none if no occurrence can isolate any.
    fn find_centres(&self) -> PerNode<usize> {
        let max_missing_edges = self.network.tolerance / self.network.scale.unit;
        let get_degree =
            |position| self.template.iter_edges().filter(|edge| edge.0 == position || edge.1 == position).count();
        let centres: PerNode<_> =
            (0..self.template.len()).filter(|&position| get_degree(position) as Cost > max_missing_edges).collect();
        if centres.len() < self.template.len() && !self.requires_connected { centres } else { PerNode::new() }
    }

    /// A packing of cores gives an upper bound. Completing its cores to occurrences gives a lower bound.
    fn pack_cores(&self, centre: usize, effort: Effort, bounds: &mut SupportBounds) -> Result<()> {
        let Some(cores) = Cores::enumerate(self.network, self.template, centre, effort) else { return Ok(()) };
        let core_packing = pack_disjoint_sets(&cores.nodes, self.get_packing_options(effort, bounds), self.context)?;
        bounds.upper = bounds.upper.min(core_packing.upper_bound);
        if core_packing.selected_rows.len() <= bounds.witness.len() || bounds.upper < self.min_support {
            return Ok(());
        }
        // At most `bounds.upper` cores can be completed, so the nodes of the others stay unblocked.
        let selected_cores = &core_packing.selected_rows[..core_packing.selected_rows.len().min(bounds.upper)];
        let mut matchers = FxHashMap::default();
        let position_sets = selected_cores.iter().map(|&core| cores.get_positions(core)).unique();
        for positions in position_sets {
            let mut matcher = self.create_matcher(&positions[..]);
            selected_cores.iter().for_each(|&core| matcher.block_nodes(cores.nodes.row(core)));
            matchers.insert(positions, matcher);
        }
        let mut packing = Occurrences::new(self.template.len());
        for &core in selected_cores {
            let (previous_len, matcher) = (packing.len(), matchers.get_mut(&cores.get_positions(core)));
            self.add_occurrence(
                matcher.expect("every position set has a matcher"),
                cores.nodes.row(core),
                &mut packing,
            )?;
            if packing.len() > previous_len {
                matchers.values_mut().for_each(|matcher| matcher.block_nodes(packing.get_images(previous_len)));
            }
        }
        bounds.update_witness(self.extend_packing(packing)?);
        Ok(())
    }

    /// Returns all occurrences without `blocked_nodes`, or `None` if they exceed the limits of `effort`.
    fn list_occurrences(&self, effort: Effort, blocked_nodes: &[NodeId]) -> Result<Option<Occurrences>> {
        let mut matcher = self.create_matcher(&[]);
        let mut occurrences = Occurrences::new(self.template.len());
        matcher.remaining_steps = effort.get_max_steps();
        matcher.block_nodes(blocked_nodes);
        let roots = matcher.get_roots();
        for (root_index, &root) in roots.iter().enumerate().filter(|(_, root)| !blocked_nodes.contains(root)) {
            self.context.check_cancelled()?;
            // Roots with few occurrences tend to come first, so a list that exceeds the pro rata limit would overflow.
            let limit = effort.get_max_occurrences() * (root_index + ROOT_COUNT_SLACK).min(roots.len()) / roots.len();
            let steps_before = matcher.remaining_steps;
            let flow = matcher.visit_occurrences(&[root], &mut occurrences.create_collector(limit));
            self.work.update(|work| work + 1 + steps_before - matcher.remaining_steps);
            if flow.is_break() {
                return Ok(None);
            }
        }
        Ok(Some(occurrences))
    }
}
