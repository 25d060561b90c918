//! The part of a graph that a search by dual simulation can read, if that is small.
//!
//! An event holds in one snapshot, so whether an edge can be part of a match depends only on the edges of its own tick.
//! The excerpt of an appended version therefore follows from that of its predecessor and the ticks that changed.

use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::slice::ParallelSliceMut;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::condition::Condition;
use super::options::{Options, RunSettings, TickOption};
use super::resolve::resolve_options;
use super::scope::Scope;
use crate::Result;
use crate::graph::ticks::get_time_span;
use crate::graph::{Edge, Graph, LabelId};
use crate::search::RunContext;

/// A summary is used if the graph has at least this many times its edges.
pub(super) const MIN_REDUCTION: u64 = 4;

/// After this many passes over a snapshot, all its edges that a cyclic event may match are kept.
const MAX_CYCLE_PASSES: usize = 32;

const UNREACHED: u8 = u8::MAX;

#[derive(Serialize, Deserialize)]
pub(super) struct Excerpt {
    /// All labels and candidates, and the edges that an event can match. It also has the last tick, which an append may
    /// continue, and the earliest edge of each type, so that the types and the time span are those of the whole graph.
    #[serde(with = "crate::graph::columns")]
    pub graph: Graph,
    /// The number of the other edges in each tick.
    omitted_counts: BTreeMap<u32, u64>,
    /// The index of the last tick, and the resolved options that the selection depends on.
    last_tick: u32,
    tick: Option<TickOption>,
    conditions: Vec<Condition>,
}

/// Returns the time of an edge that is present in a single instant.
fn get_instant(edge: &Edge) -> Option<i64> {
    edge.interval.to_bounds().filter(|(start, end)| start == end).map(|(start, _)| start)
}

impl Excerpt {
    /// Returns `None` if the search may read much of `graph`, or if the `given` options need all of it.
    pub fn new(
        graph: &Graph,
        given: &Options,
        scope: &Scope,
        settings: &RunSettings,
        context: &RunContext,
    ) -> Result<Option<Self>> {
        if given.focus.is_none() || given.until.is_some() || !graph.secondary_labels().is_empty() {
            return Ok(None);
        }
        let mut omitted_counts = scope.omitted_edge_counts.clone();
        let max_edge_count = (scope.count_edges(graph) / MIN_REDUCTION) as usize;
        let Some(is_kept) = select_edges(graph, scope, max_edge_count, &mut omitted_counts, context)? else {
            return Ok(None);
        };
        let mut is_candidate = FixedBitSet::with_capacity(graph.node_count());
        is_candidate.extend(scope.candidates.iter().map(|node| node.index()));
        let mut is_needed = is_candidate.clone();
        let edges = is_kept.ones().map(|index| &graph.edges()[index]);
        is_needed.extend(edges.flat_map(|edge| [edge.source.index(), edge.target.index()]));
        let has_conditions = !given.focus_where.is_empty();
        let keeps_attribute = |index: usize| has_conditions && is_candidate[graph.node_attributes()[index].0.index()];
        let graph = graph.filter_rows(|node| is_needed[node], |edge| is_kept[edge], keeps_attribute);
        let Options { tick, focus_where, .. } = &settings.options;
        Ok(Some(Self {
            graph,
            omitted_counts,
            last_tick: scope.ticks.count() - 1,
            tick: *tick,
            conditions: focus_where.clone(),
        }))
    }

    /// Returns the excerpt of the graph with the `appended` part, or `None` if that needs the whole graph.
    pub fn extend(self, appended: &Graph, given: &Options, context: &RunContext) -> Result<Option<Self>> {
        let graph = self.graph.merge(appended);
        // An error may be due to the omitted nodes. If it is not, the full run returns it.
        let Ok((scope, settings)) = resolve_options(&graph, given) else { return Ok(None) };
        let (first_time, ticks) = (get_time_span(&self.graph)?.0, scope.ticks);
        let is_later = |edge: &Edge| {
            get_instant(edge).is_some_and(|time| time >= first_time && ticks.get_index(time) >= self.last_tick.into())
        };
        let has_same_selection =
            (settings.options.tick, &settings.options.focus_where) == (self.tick, &self.conditions);
        // An append can turn a graph in which no node is both a source and a target into a case log.
        let has_same_search = given.requires_simulation() || graph.split_timed_sides().is_none();
        if !(has_same_selection && has_same_search && appended.edges().iter().all(is_later)) {
            return Ok(None);
        }
        Self::new(&graph, given, &Scope { omitted_edge_counts: self.omitted_counts, ..scope }, &settings, context)
    }

    pub fn resolve_options(&self, given: &Options) -> Result<(Scope, RunSettings)> {
        let (scope, settings) = resolve_options(&self.graph, given)?;
        Ok((Scope { omitted_edge_counts: self.omitted_counts.clone(), ..scope }, settings))
    }
}

/// Returns the indices of the edges of the excerpt, and adds the others to `omitted_counts`. Returns `None` if they are
/// more than `max_edge_count`.
fn select_edges(
    graph: &Graph,
    scope: &Scope,
    max_edge_count: usize,
    omitted_counts: &mut BTreeMap<u32, u64>,
    context: &RunContext,
) -> Result<Option<FixedBitSet>> {
    let (edges, mut search) = (graph.edges(), SnapshotSearch::new(graph, scope));
    let is_adjacent =
        |edge: &&Edge| search.distances[edge.source.index()].min(search.distances[edge.target.index()]) == 0;
    if edges.iter().filter(is_adjacent).nth(max_edge_count).is_some() {
        return Ok(None);
    }
    context.start_stage("selecting the edges near the candidates", None);
    // For each type: its class, and the time and the index of its earliest edge.
    let mut types = FxHashMap::<([LabelId; 3], bool), (u32, (i64, usize))>::default();
    let mut class_ids = FxHashMap::<[LabelId; 3], u32>::default();
    let (mut is_kept, mut classes) = (FixedBitSet::with_capacity(edges.len()), Vec::with_capacity(edges.len()));
    let mut keys: Vec<u64> = Vec::with_capacity(edges.len());
    for (index, edge) in edges.iter().enumerate() {
        context.check_cancelled()?;
        let (from, to) = (graph.node_label(edge.source), graph.node_label(edge.target));
        let (class, earliest) = types.entry(([from, edge.label, to], edge.directed)).or_insert_with(|| {
            let class_count = class_ids.len() as u32;
            (*class_ids.entry([from.min(to), edge.label, from.max(to)]).or_insert(class_count), (i64::MAX, index))
        });
        classes.push(*class);
        match get_instant(edge) {
            Some(time) => {
                *earliest = (time, index).min(*earliest);
                keys.push((scope.ticks.get_index(time) as u64) << 32 | index as u64);
            }
            None => {
                is_kept.insert(index);
                search.interval_classes.grow_and_insert(*class as usize);
            }
        }
    }
    is_kept.extend(types.into_values().map(|(_, (_, index))| index));
    context.install(|| keys.par_sort_unstable());
    let (mut snapshot, mut kept_count) = (Vec::new(), 0);
    for keys in keys.chunk_by(|left, right| left >> 32 == right >> 32) {
        let (tick, indexes) = ((keys[0] >> 32) as u32, keys.iter().map(|&key| key as u32 as usize));
        if tick + 1 == scope.ticks.count() {
            is_kept.extend(indexes);
            break;
        }
        snapshot.clear();
        snapshot.extend(indexes.clone().map(|index| SnapshotEdge {
            endpoints: [edges[index].source.0, edges[index].target.0],
            class: classes[index],
            index: index as u32,
        }));
        search.mark_reachable(&snapshot, &mut is_kept, context)?;
        let omitted_count = indexes.filter(|&index| !is_kept[index]).count();
        *omitted_counts.entry(tick).or_default() += omitted_count as u64;
        kept_count += snapshot.len() - omitted_count;
        if kept_count > max_edge_count {
            return Ok(None);
        }
    }
    Ok((is_kept.count_ones(..) <= max_edge_count).then_some(is_kept))
}

#[derive(Clone, Copy)]
struct SnapshotEdge {
    endpoints: [u32; 2],
    /// Equal for edges that one edge of an event can match.
    class: u32,
    index: u32,
}

/// A breadth-first search from the candidates. An edge with a duration is in many snapshots, so it is always kept, and
/// the search also starts at its endpoints.
struct SnapshotSearch {
    /// The distance of each node in the current snapshot.
    distances: Vec<u8>,
    max_edges: u8,
    /// The classes of the edges with a duration.
    interval_classes: FixedBitSet,
}

impl SnapshotSearch {
    fn new(graph: &Graph, scope: &Scope) -> Self {
        let mut distances = vec![UNREACHED; graph.node_count()];
        let interval_edges = graph.edges().iter().filter(|edge| get_instant(edge).is_none());
        let nodes = interval_edges.flat_map(|edge| [edge.source, edge.target]).chain(scope.candidates.iter().copied());
        nodes.for_each(|node| distances[node.index()] = 0);
        Self { distances, max_edges: scope.max_edges as u8, interval_classes: FixedBitSet::new() }
    }

    /// Marks the edges within `max_edges` of a candidate. Simulation unrolls a cycle into walks of any length, but each
    /// edge of a cyclic event also has a match within `max_edges - 1`, so only such classes are followed further.
    fn mark_reachable(
        &mut self,
        edges: &[SnapshotEdge],
        is_kept: &mut FixedBitSet,
        context: &RunContext,
    ) -> Result<()> {
        let (mut cycle_classes, mut reached_nodes) = (self.interval_classes.clone(), Vec::new());
        let mut visit_edge = |distances: &mut [u8], edge: &SnapshotEdge, distance: u8| {
            is_kept.insert(edge.index as usize);
            for node in edge.endpoints.map(|node| node as usize) {
                if distances[node] == UNREACHED {
                    distances[node] = distance;
                    reached_nodes.push(node);
                }
            }
        };
        let get_distance = |distances: &[u8], edge: &SnapshotEdge| {
            distances[edge.endpoints[0] as usize].min(distances[edge.endpoints[1] as usize])
        };
        for distance in 0..self.max_edges {
            context.check_cancelled()?;
            for edge in edges {
                if get_distance(&self.distances, edge) == distance {
                    visit_edge(&mut self.distances, edge, distance + 1);
                    if distance + 1 < self.max_edges {
                        cycle_classes.grow_and_insert(edge.class as usize);
                    }
                }
            }
        }
        let mut pending =
            edges.iter().filter(|edge| self.max_edges > 1 && cycle_classes.contains(edge.class as usize)).collect_vec();
        for pass in 0..=MAX_CYCLE_PASSES {
            context.check_cancelled()?;
            let previous_count = pending.len();
            pending.retain(|edge| {
                let is_reached = pass == MAX_CYCLE_PASSES || get_distance(&self.distances, edge) != UNREACHED;
                is_reached.then(|| visit_edge(&mut self.distances, edge, self.max_edges)).is_none()
            });
            if pending.len() == previous_count {
                break;
            }
        }
        reached_nodes.into_iter().for_each(|node| self.distances[node] = UNREACHED);
        Ok(())
    }
}
