//! Matching a pattern in all snapshots, and finding the leaves that can extend it.
//!
//! The matches of a tree are the intersection of the matches of its branches at the focus. So each branch is
//! simulated once and cached, and the extensions of any other tree are set intersections.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

use super::edge_types::EdgeTypeId;
use super::event_pattern::{EventPattern, FOCUS};
use super::observations::{ObservationBlock, ObservationSet};
use super::snapshots::SnapshotGraph;
use crate::Result;
use crate::pattern::simulation::{Constraints, Simulation, SnapshotMask, State};
use crate::search::RunContext;

/// A new leaf at `vertex`, with the matches of the extended pattern.
pub(super) struct LeafExtension {
    pub vertex: u8,
    pub edge_type: EdgeTypeId,
    /// Exact for a tree, and a superset for a cyclic pattern.
    pub matches: ObservationSet,
}

/// The dual simulation of one pattern in a [`SnapshotGraph`].
pub(super) struct EventSimulation<'a> {
    snapshots: &'a SnapshotGraph,
    pattern: &'a EventPattern,
    /// The block of each root state.
    root_blocks: Vec<&'a ObservationBlock>,
    simulation: Simulation,
}

impl<'a> EventSimulation<'a> {
    /// Matches `pattern` at the observations in `domain`. The types of all its edges must occur in `snapshots`.
    pub fn run(
        snapshots: &'a SnapshotGraph,
        pattern: &'a EventPattern,
        domain: &ObservationSet,
        context: &RunContext,
    ) -> Result<Self> {
        let half_edges = pattern.to_half_edges(&snapshots.edge_types).expect("the graph has each edge type");
        let constraints = Constraints::new(pattern.vertex_count(), half_edges);
        let groups = snapshots.observations.group_by_block(domain);
        let roots = groups.iter().map(|&(block, ticks)| (block.block_node, ticks));
        let simulation = Simulation::run(snapshots, &constraints, roots, || context.check_cancelled())?;
        Ok(Self { snapshots, pattern, root_blocks: groups.into_iter().map(|(block, _)| block).collect(), simulation })
    }

    pub fn get_matches(&self) -> ObservationSet {
        self.to_observation_set((0..).zip(self.simulation.get_root_states()).map(|(id, state)| (id, state.mask)))
    }

    /// Returns the extensions with at least `min_support` matches. Leaves at the focus do not depend on the pattern,
    /// so they are returned only for the pattern without edges.
    fn find_extensions(&self, min_support: u64, context: &RunContext) -> Result<Vec<LeafExtension>> {
        let states = self.simulation.states();
        let mut states_by_leaf: FxHashMap<(u8, EdgeTypeId), Vec<(u32, SnapshotMask)>> = FxHashMap::default();
        let is_extensible =
            |state: &State| state.mask != 0 && (state.vertex != FOCUS || self.pattern.edge_count() == 0);
        for (id, state) in (0..).zip(states).filter(|(_, state)| is_extensible(state)) {
            context.check_cancelled()?;
            let label = self.pattern.graph().vertices[usize::from(state.vertex)];
            for edges in self.snapshots.get_edges(state.node).chunk_by(|left, right| left.edge_type == right.edge_type)
            {
                let ticks = edges.iter().fold(0, |ticks, edge| ticks | edge.ticks) & state.mask;
                // A node with several labels also has the edge types of the other labels.
                if ticks != 0 && self.snapshots.edge_types.get(edges[0].edge_type).from == label {
                    states_by_leaf.entry((state.vertex, edges[0].edge_type)).or_default().push((id, ticks));
                }
            }
        }
        let parents = self.pattern.get_parents();
        let (mut extensions, mut scratch) = (Vec::new(), vec![0; states.len()]);
        for ((vertex, edge_type), mut frontier) in states_by_leaf {
            context.check_cancelled()?;
            let mut ancestor = vertex;
            while ancestor != FOCUS {
                ancestor = parents[usize::from(ancestor)];
                frontier = self.simulation.find_dependents(&frontier, ancestor, &mut scratch);
            }
            frontier.retain(|&(id, _)| (id as usize) < self.root_blocks.len());
            if frontier.iter().map(|(_, ticks)| u64::from(ticks.count_ones())).sum::<u64>() >= min_support {
                let matches = self.to_observation_set(frontier.into_iter());
                extensions.push(LeafExtension { vertex, edge_type, matches });
            }
        }
        Ok(extensions)
    }

    fn to_observation_set(&self, root_states: impl Iterator<Item = (u32, SnapshotMask)>) -> ObservationSet {
        let mut set = self.snapshots.observations.create_empty_set();
        root_states.for_each(|(id, ticks)| self.root_blocks[id as usize].insert_ticks(ticks, &mut set));
        set
    }
}

/// The extensions of each simulated pattern. An entry is valid for the `min_support` that it was computed with, and
/// for any higher one.
#[derive(Default)]
pub(super) struct ExtensionCache {
    entries: Mutex<FxHashMap<EventPattern, Arc<[LeafExtension]>>>,
    total_work: AtomicUsize,
}

impl ExtensionCache {
    /// The total size of the simulations. Each pattern counts once, so it is independent of the thread count.
    pub fn total_work(&self) -> usize {
        self.total_work.load(Relaxed)
    }

    /// Returns the extensions of `pattern` that keep `min_support` of its `matches`, sorted by vertex and edge type.
    pub fn find_frequent_extensions(
        &self,
        snapshots: &SnapshotGraph,
        pattern: &EventPattern,
        matches: &ObservationSet,
        min_support: u64,
        context: &RunContext,
    ) -> Result<Vec<LeafExtension>> {
        let focus_only = (EventPattern::from_focus(pattern.graph().vertices[0]), vec![FOCUS]);
        let mut extensions = Vec::new();
        for (branch, vertices) in [focus_only].into_iter().chain(pattern.split_branches()) {
            let domain = (branch == *pattern).then_some(matches);
            for extension in self.get_or_simulate(snapshots, branch, domain, min_support, context)?.iter() {
                if extension.matches.intersection_count(matches) as u64 >= min_support {
                    extensions.push(LeafExtension {
                        vertex: vertices[usize::from(extension.vertex)],
                        edge_type: extension.edge_type,
                        matches: &extension.matches & matches,
                    });
                }
            }
        }
        extensions.sort_unstable_by_key(|extension| (extension.vertex, extension.edge_type));
        Ok(extensions)
    }

    /// `domain` is a superset of the matches of `branch`; `None` means all observations.
    fn get_or_simulate(
        &self,
        snapshots: &SnapshotGraph,
        branch: EventPattern,
        domain: Option<&ObservationSet>,
        min_support: u64,
        context: &RunContext,
    ) -> Result<Arc<[LeafExtension]>> {
        let lock_entries = || self.entries.lock().expect("no thread panics while it holds this lock");
        if let Some(extensions) = lock_entries().get(&branch) {
            return Ok(extensions.clone());
        }
        let domain = if let Some(domain) = domain { domain } else { &snapshots.observations.create_full_set() };
        let event_simulation = EventSimulation::run(snapshots, &branch, domain, context)?;
        let extensions: Arc<[LeafExtension]> = event_simulation.find_extensions(min_support, context)?.into();
        let work = event_simulation.simulation.get_size();
        if lock_entries().insert(branch, extensions.clone()).is_none() {
            self.total_work.fetch_add(work, Relaxed);
        }
        Ok(extensions)
    }
}
