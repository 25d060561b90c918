//! The greatest fixpoint of the simulation constraints, computed with a worklist.
//!
//! Only the states that the given root nodes depend on are created, so the cost is proportional to the neighbourhood
//! of the roots and not to the size of the data graph.

use std::collections::VecDeque;
use std::mem;

use rustc_hash::FxHashMap;

use super::pattern::{Constraints, ROOT};
use crate::Result;
use crate::graph::Adjacency;

/// A set of up to 64 snapshots, one bit each. A static graph uses a single bit.
pub type SnapshotMask = u64;

/// The data side of a simulation.
pub trait DataGraph {
    /// Identifies the data edges that match a pattern half-edge, including the labels of both endpoints.
    type EdgeType: Copy;

    /// Returns the neighbours of `node` along `edge_type`, each with the snapshots that contain the edge.
    fn get_neighbours(&self, node: u32, edge_type: Self::EdgeType) -> impl Iterator<Item = (u32, SnapshotMask)>;
}

/// A pattern vertex paired with a data node, and the snapshots in which the pair is in the relation.
#[derive(Clone, Copy, Debug)]
pub struct State {
    pub vertex: u8,
    pub node: u32,
    pub mask: SnapshotMask,
}

/// In the snapshots of `mask`, state `to` can satisfy the constraint with index `constraint` of state `from`.
#[derive(Clone, Copy, Default)]
struct Dependency {
    from: u32,
    to: u32,
    constraint: u8,
    mask: SnapshotMask,
}

/// The dual simulation of one pattern, restricted to the states that the root nodes depend on.
pub struct Simulation {
    /// The root states come first, in input order.
    states: Vec<State>,
    root_count: usize,
    /// Dependencies grouped by their `to` state.
    incoming: Adjacency<Dependency>,
}

impl Simulation {
    /// Computes the snapshots in which each of `roots` matches the pattern's root. The nodes in `roots` are distinct.
    pub fn run<G: DataGraph>(
        graph: &G,
        constraints: &Constraints<G::EdgeType>,
        roots: impl IntoIterator<Item = (u32, SnapshotMask)>,
        check_cancelled: impl Fn() -> Result<()>,
    ) -> Result<Self> {
        let states: Vec<State> = roots.into_iter().map(|(node, mask)| State { vertex: ROOT, node, mask }).collect();
        let mut simulation = Self { root_count: states.len(), states, incoming: Adjacency::default() };
        let dependencies = simulation.expand_states(graph, constraints, &check_cancelled)?;
        let group_by = |get_state: fn(&Dependency) -> u32| {
            let pairs = dependencies.iter().map(move |dependency| (get_state(dependency) as usize, *dependency));
            Adjacency::from_pairs(simulation.states.len(), pairs)
        };
        let outgoing = group_by(|dependency| dependency.from);
        simulation.incoming = group_by(|dependency| dependency.to);
        simulation.prune_states(constraints, &outgoing, &check_cancelled)?;
        Ok(simulation)
    }

    /// Adds every state and snapshot that the root states transitively depend on.
    fn expand_states<G: DataGraph>(
        &mut self,
        graph: &G,
        constraints: &Constraints<G::EdgeType>,
        check_cancelled: &impl Fn() -> Result<()>,
    ) -> Result<Vec<Dependency>> {
        let pack_key = |vertex: u8, node: u32| u64::from(node) << 8 | u64::from(vertex);
        let mut state_ids: FxHashMap<u64, u32> =
            self.states.iter().map(|state| pack_key(ROOT, state.node)).zip(0..).collect();
        let mut pending: Vec<SnapshotMask> = self.states.iter().map(|state| state.mask).collect();
        let mut queue: VecDeque<u32> = (0..self.states.len() as u32).collect();
        let mut dependencies = Vec::new();
        while let Some(from) = queue.pop_front() {
            check_cancelled()?;
            let (source, requested) = (self.states[from as usize], mem::take(&mut pending[from as usize]));
            for (constraint, half_edge) in (0..).zip(constraints.get(source.vertex)) {
                for (node, edge_mask) in graph.get_neighbours(source.node, half_edge.edge_type) {
                    let mask = edge_mask & requested;
                    if mask == 0 {
                        continue;
                    }
                    let to = *state_ids.entry(pack_key(half_edge.to, node)).or_insert_with(|| {
                        self.states.push(State { vertex: half_edge.to, node, mask: 0 });
                        pending.push(0);
                        self.states.len() as u32 - 1
                    });
                    dependencies.push(Dependency { from, to, constraint, mask });
                    let added = mask & !self.states[to as usize].mask;
                    if added != 0 && pending[to as usize] == 0 {
                        queue.push_back(to);
                    }
                    pending[to as usize] |= added;
                    self.states[to as usize].mask |= added;
                }
            }
        }
        Ok(dependencies)
    }

    /// Removes the snapshots in which a state violates a constraint, until none does. The worklist starts in reverse
    /// creation order, so a tree pattern needs one pass.
    fn prune_states<T: Copy>(
        &mut self,
        constraints: &Constraints<T>,
        outgoing: &Adjacency<Dependency>,
        check_cancelled: &impl Fn() -> Result<()>,
    ) -> Result<()> {
        let mut queue: VecDeque<u32> = (0..self.states.len() as u32).rev().collect();
        let mut is_queued = vec![true; self.states.len()];
        let mut satisfied: Vec<SnapshotMask> = vec![0; constraints.get_max_degree()];
        while let Some(state) = queue.pop_front().map(|state| state as usize) {
            check_cancelled()?;
            is_queued[state] = false;
            for dependency in outgoing.row(state) {
                satisfied[usize::from(dependency.constraint)] |=
                    dependency.mask & self.states[dependency.to as usize].mask;
            }
            let State { vertex, mask, .. } = self.states[state];
            let retained = (satisfied[..constraints.get(vertex).len()].iter_mut())
                .fold(mask, |retained, snapshots| retained & mem::take(snapshots));
            if retained != mask {
                self.states[state].mask = retained;
                let removed = mask & !retained;
                for dependency in self.incoming.row(state).iter().filter(|dependency| dependency.mask & removed != 0) {
                    if !mem::replace(&mut is_queued[dependency.from as usize], true) {
                        queue.push_back(dependency.from);
                    }
                }
            }
        }
        Ok(())
    }

    /// All states, indexed by state id. A state that matches in no snapshot has an empty mask.
    pub fn states(&self) -> &[State] {
        &self.states
    }

    /// Returns the states of the root nodes, in input order. They have the lowest ids.
    pub fn get_root_states(&self) -> &[State] {
        &self.states[..self.root_count]
    }

    /// Returns the number of states and dependencies, a deterministic measure of the work done.
    pub fn get_size(&self) -> usize {
        self.states.len() + self.incoming.entries().len()
    }

    /// Returns the matching states of `vertex` that depend on one of `targets`, each with the snapshots in which it
    /// does. `scratch` has one zero per state, and is zeroed again on return.
    pub fn find_dependents(
        &self,
        targets: &[(u32, SnapshotMask)],
        vertex: u8,
        scratch: &mut [SnapshotMask],
    ) -> Vec<(u32, SnapshotMask)> {
        let mut dependents = Vec::new();
        for &(target, target_mask) in targets {
            for dependency in self.incoming.row(target as usize) {
                let source = &self.states[dependency.from as usize];
                let mask = target_mask & dependency.mask & source.mask;
                if mask != 0 && source.vertex == vertex {
                    if scratch[dependency.from as usize] == 0 {
                        dependents.push(dependency.from);
                    }
                    scratch[dependency.from as usize] |= mask;
                }
            }
        }
        dependents.into_iter().map(|state| (state, mem::take(&mut scratch[state as usize]))).collect()
    }
}
