//! Finds the occurrences of a pattern in the partitions of a [`HostGraph`]: injective, not necessarily induced.
//!
//! The search backtracks over the pattern's vertices, leaves last. Three techniques avoid exponential time on symmetric
//! patterns: interchangeable vertices map to ascending host vertices, a candidate needs a sufficient degree per edge
//! type, and conflict-directed backjumping skips assignments that did not cause a failure.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use smallvec::SmallVec;

use super::host::{EdgeType, EdgeTypeId, EdgeTypeMask, HalfEdge, HostGraph, take_prefix};
use super::small_graph::SmallGraph;
use super::vertex_set::VertexSet;
use crate::{Error, Result};

/// Called after every [`Matcher::CANCELLATION_CHECK_INTERVAL`] candidates. An error ends the search.
pub type CancellationCheck<'a> = &'a (dyn Fn() -> Result<()> + Sync);

/// How the search continues after the visitor has received an occurrence.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VisitControl {
    NextOccurrence,
    /// Skip to an occurrence that maps the [first vertex](Matcher::get_root) or another root to a different host
    /// vertex. With several roots, a combination may be visited more than once.
    NextRoot,
    Stop,
}

/// Restricts the host vertices of a search. Both fields are indexed by a vertex's offset in its partition, and may be
/// empty.
#[derive(Clone, Debug, Default)]
pub struct MatchConstraints {
    /// The vertices that no occurrence may use.
    pub excluded: FixedBitSet,
    /// For host vertices that are equivalent to the caller: the next lower equivalent vertex, which must be assigned
    /// first.
    pub predecessors: Vec<Option<u32>>,
}

/// The parallel edges of one type between two pattern vertices. The type is relative to `vertex`.
#[derive(Clone, Copy, Debug)]
struct EdgeGroup {
    vertex: usize,
    edge_type: EdgeTypeId,
    other: usize,
    multiplicity: usize,
}

/// From this number of candidates, it pays to look for an edge group that has fewer.
const MIN_HUB_DEGREE: usize = 8;

/// A bit set of stage indices. The highest bit represents all indices from 63 upward.
type StageMask = u64;

fn get_stage_bit(stage: usize) -> StageMask {
    1 << stage.min(63)
}

#[derive(Debug)]
struct Stage<'a> {
    vertex: usize,
    /// Edge groups from earlier stages; their `vertex` is a stage index. Candidates come from one of them, or from
    /// `roots` if there is none.
    edge_groups: SmallVec<EdgeGroup, 2>,
    roots: &'a [u32],
    /// The suffix of `roots` that starts at the matcher's current partition.
    remaining_roots: &'a [u32],
    /// The edge types that a candidate must have. `min_degrees` holds only the conditions that this mask does not
    /// imply.
    required_types: EdgeTypeMask,
    min_degrees: SmallVec<(EdgeTypeId, usize), 3>,
    /// Whether testing `required_types` is sufficient to accept a candidate.
    is_mask_sufficient: bool,
    previous_symmetric_stage: Option<usize>,
    later_symmetric_count: usize,
    /// The stages that `edge_groups` and `previous_symmetric_stage` depend on.
    dependencies: StageMask,
}

/// A pattern compiled for one host graph. It reports one occurrence per class of occurrences that differ only by
/// swapping interchangeable vertices.
pub struct Matcher<'a> {
    host: &'a HostGraph,
    /// `None` if the host graph lacks one of the pattern's edge types.
    stages: Option<Vec<Stage<'a>>>,
    /// The first stage and the stages of the roots.
    root_mask: StageMask,
    /// The partition searched last. Searching partitions in ascending order is fastest.
    partition: u32,
    check_cancelled: CancellationCheck<'a>,
    candidate_count: u32,
    /// Reusable buffer for the `assignment` and `image` arrays of a search.
    buffer: SmallVec<u32, 32>,
}

impl<'a> Matcher<'a> {
    pub const CANCELLATION_CHECK_INTERVAL: u32 = 4096;

    pub fn new(host: &'a HostGraph, pattern: &SmallGraph, check_cancelled: CancellationCheck<'a>) -> Self {
        Self::with_symmetry_classes(host, pattern, &pattern.get_symmetry_classes(), &[], check_cancelled)
    }

    /// Treats only vertices with equal entries in `symmetry_classes` as interchangeable. `roots` are assigned as
    /// early as possible, and are exempt from symmetry breaking.
    pub fn with_symmetry_classes(
        host: &'a HostGraph,
        pattern: &SmallGraph,
        symmetry_classes: &[usize],
        roots: &[usize],
        check_cancelled: CancellationCheck<'a>,
    ) -> Self {
        let buffer = std::iter::repeat_n(0, 2 * pattern.vertices.len()).collect();
        let stages = plan_stages(host, pattern, symmetry_classes, roots);
        let root_stages = stages.iter().flatten().positions(|stage| roots.contains(&stage.vertex));
        Self {
            host,
            root_mask: root_stages.fold(get_stage_bit(0), |mask, stage| mask | get_stage_bit(stage)),
            stages,
            partition: 0,
            check_cancelled,
            candidate_count: 0,
            buffer,
        }
    }

    /// Returns the pattern vertex that is assigned first.
    pub fn get_root(&self) -> Option<usize> {
        Some(self.stages.as_ref()?.first()?.vertex)
    }

    /// Returns the first partition at or after `partition` that may contain an occurrence.
    pub fn find_next_partition(&mut self, mut partition: u32) -> Option<u32> {
        while partition < self.host.partition_count() {
            match self.seek_partition(partition)? {
                equal if equal == partition => return Some(partition),
                later => partition = later,
            }
        }
        None
    }

    /// Advances the root cursors to `partition`. Returns a lower bound on the next partition in which every component
    /// of the pattern has a root candidate.
    fn seek_partition(&mut self, partition: u32) -> Option<u32> {
        let is_rewind = partition < std::mem::replace(&mut self.partition, partition);
        let mut earliest = Some(partition);
        for stage in self.stages.as_mut()?.iter_mut().filter(|stage| stage.edge_groups.is_empty()) {
            stage.remaining_roots =
                self.host.skip_to_partition(if is_rewind { stage.roots } else { stage.remaining_roots }, partition);
            earliest = earliest
                .zip(stage.remaining_roots.first())
                .map(|(partition, &root)| partition.max(self.host.get_partition(root)));
        }
        earliest
    }

    pub fn has_occurrence(&mut self, partition: u32) -> Result<bool> {
        self.for_each_occurrence(partition, &MatchConstraints::default(), |_| Ok(VisitControl::Stop))
    }

    /// Calls `visit` for each occurrence in `partition`, with the host vertex of each pattern vertex. Returns whether
    /// `visit` stopped the search.
    pub fn for_each_occurrence(
        &mut self,
        partition: u32,
        constraints: &MatchConstraints,
        visit: impl FnMut(&[u32]) -> Result<VisitControl>,
    ) -> Result<bool> {
        let may_occur = self.seek_partition(partition) == Some(partition);
        if !may_occur {
            return Ok(false);
        }
        self.search_partition(partition, None, constraints, &[], visit)
    }

    /// Returns an occurrence that maps the [first vertex](Self::get_root) to `root`, and each vertex into its entry of
    /// `domains`. The pattern must be connected.
    pub fn find_occurrence_at(&mut self, root: u32, domains: &[VertexSet]) -> Result<Option<&[u32]>> {
        let (partition, constraints) = (self.host.get_partition(root), MatchConstraints::default());
        let is_found =
            self.search_partition(partition, Some(root), &constraints, domains, |_| Ok(VisitControl::Stop))?;
        Ok(is_found.then(|| &self.buffer[self.buffer.len() / 2..]))
    }

    fn search_partition(
        &mut self,
        partition: u32,
        root: Option<u32>,
        constraints: &MatchConstraints,
        domains: &[VertexSet],
        visit: impl FnMut(&[u32]) -> Result<VisitControl>,
    ) -> Result<bool> {
        let Some(stages) = &self.stages else { return Ok(false) };
        let Self { host, root_mask, check_cancelled, candidate_count, .. } = *self;
        let (base, (assignment, image)) =
            (host.get_vertex_range(partition).start, self.buffer.split_at_mut(stages.len()));
        let mut search = BacktrackingSearch {
            host,
            root_mask,
            stages,
            partition,
            base,
            constraints,
            domains,
            assignment,
            image,
            visit,
            check_cancelled,
            candidate_count,
            error: None,
        };
        let conflicts = match root {
            Some(root) => search.try_candidates(0, 0, None, std::iter::once(root)),
            None => search.assign_stage(0),
        };
        self.candidate_count = search.candidate_count;
        search.error.map_or(Ok(conflicts.is_none()), Err)
    }
}

fn group_edges(host: &HostGraph, pattern: &SmallGraph) -> Option<SmallVec<EdgeGroup, 24>> {
    let mut half_edges: SmallVec<_, 24> = SmallVec::new();
    for edge in &pattern.edges {
        let edge_type = EdgeType::from_edge(edge, &pattern.vertices);
        half_edges.push((edge.source, host.find_edge_type(edge_type)?, edge.target));
        half_edges.push((edge.target, host.find_edge_type(edge_type.to_reversed())?, edge.source));
    }
    half_edges.sort_unstable();
    let group = |(multiplicity, (vertex, edge_type, other))| EdgeGroup { vertex, edge_type, other, multiplicity };
    Some(half_edges.into_iter().dedup_with_count().map(group).collect())
}

fn plan_stages<'a>(
    host: &'a HostGraph,
    pattern: &SmallGraph,
    symmetry_classes: &[usize],
    roots: &[usize],
) -> Option<Vec<Stage<'a>>> {
    let (vertex_count, edge_groups) = (pattern.vertices.len(), group_edges(host, pattern)?);
    let get_incident_groups = |vertex: usize| {
        let suffix = &edge_groups[edge_groups.partition_point(|group| group.vertex < vertex)..];
        &suffix[..suffix.iter().take_while(|group| group.vertex == vertex).count()]
    };
    // For each vertex: its shortest candidate list over all edge types, and its neighbour count capped at 2.
    let vertex_statistics: SmallVec<(&[u32], usize), 12> = (0..vertex_count)
        .map(|vertex| {
            let roots = get_incident_groups(vertex)
                .iter()
                .map(|group| host.get_vertices_with_edge_type(group.edge_type))
                .min_by_key(|roots| roots.len());
            let neighbours = get_incident_groups(vertex).iter().map(|group| group.other).dedup().take(2).count();
            (roots.unwrap_or_else(|| host.get_vertices_with_label(pattern.vertices[vertex])), neighbours)
        })
        .collect();

    let mut stages: Vec<Stage> = Vec::with_capacity(vertex_count);
    let mut stage_indices: SmallVec<Option<usize>, 12> = std::iter::repeat_n(None, vertex_count).collect();
    let mut assigned_neighbour_counts: SmallVec<usize, 12> = std::iter::repeat_n(0, vertex_count).collect();
    while let Some(vertex) = (0..vertex_count).filter(|&vertex| stage_indices[vertex].is_none()).max_by_key(|&vertex| {
        let ((candidates, neighbours), link_count) = (vertex_statistics[vertex], assigned_neighbour_counts[vertex]);
        let is_ready_root = roots.first() == Some(&vertex) || link_count > 0 && roots.contains(&vertex);
        (is_ready_root, neighbours, link_count, Reverse(candidates.len()), Reverse(vertex))
    }) {
        let mut stage = Stage {
            vertex,
            edge_groups: SmallVec::new(),
            roots: vertex_statistics[vertex].0,
            remaining_roots: vertex_statistics[vertex].0,
            required_types: 0,
            min_degrees: SmallVec::new(),
            is_mask_sufficient: false,
            previous_symmetric_stage: None,
            later_symmetric_count: 0,
            dependencies: 0,
        };
        // Rare edge types have the highest ids and the shortest candidate lists.
        for group in edge_groups.iter().rev().filter(|group| group.other == vertex) {
            assigned_neighbour_counts[group.vertex] += 1;
            if let Some(earlier) = stage_indices[group.vertex] {
                stage.edge_groups.push(EdgeGroup { vertex: earlier, ..*group });
                stage.dependencies |= get_stage_bit(earlier);
            }
        }
        stage.edge_groups.sort_unstable_by_key(|group| Reverse(group.edge_type));
        for equal in get_incident_groups(vertex).chunk_by(|a, b| a.edge_type == b.edge_type).rev() {
            let (edge_type, count) = (equal[0].edge_type, equal.iter().map(|group| group.multiplicity).sum());
            stage.required_types |= edge_type.to_mask();
            if (count > 1 || !edge_type.has_dedicated_bit())
                && equal.iter().any(|group| stage_indices[group.other].is_none())
            {
                stage.min_degrees.push((edge_type, count));
            }
        }
        for (index, earlier) in stages.iter_mut().enumerate() {
            if symmetry_classes[earlier.vertex] == symmetry_classes[vertex]
                && !roots.contains(&earlier.vertex)
                && !roots.contains(&vertex)
            {
                earlier.later_symmetric_count += 1;
                stage.previous_symmetric_stage = Some(index);
            }
        }
        stage.dependencies |= stage.previous_symmetric_stage.map_or(0, get_stage_bit);
        stage.is_mask_sufficient = stage.edge_groups.len() <= 1 && stage.min_degrees.is_empty();
        stage_indices[vertex] = Some(stages.len());
        stages.push(stage);
    }
    Some(stages)
}

struct BacktrackingSearch<'a, Visit> {
    host: &'a HostGraph,
    stages: &'a [Stage<'a>],
    root_mask: StageMask,
    partition: u32,
    base: u32,
    constraints: &'a MatchConstraints,
    /// The allowed host vertices of each pattern vertex. It may be empty.
    domains: &'a [VertexSet],
    /// The assigned host vertices, indexed by stage; `image` indexes them by pattern vertex.
    assignment: &'a mut [u32],
    image: &'a mut [u32],
    visit: Visit,
    check_cancelled: CancellationCheck<'a>,
    candidate_count: u32,
    error: Option<Error>,
}

impl<Visit: FnMut(&[u32]) -> Result<VisitControl>> BacktrackingSearch<'_, Visit> {
    /// Returns the conflict set: the stages at which another assignment could give more occurrences. `None` ends the
    /// search.
    fn assign_stage(&mut self, depth: usize) -> Option<StageMask> {
        let Some(stage) = self.stages.get(depth) else {
            return match (self.visit)(self.image).map_err(|error| self.error = Some(error)).ok()? {
                VisitControl::NextOccurrence => Some(StageMask::MAX),
                VisitControl::NextRoot => Some(self.root_mask),
                VisitControl::Stop => None,
            };
        };
        let min_vertex =
            stage.previous_symmetric_stage.map_or(self.base, |symmetric_stage| self.assignment[symmetric_stage] + 1);
        let get_half_edges = |&EdgeGroup { vertex, edge_type, .. }: &EdgeGroup| {
            let lower_bound = HalfEdge { edge_type, neighbour: min_vertex };
            let half_edges = self.host.get_half_edges_from(self.assignment[vertex], lower_bound);
            take_prefix(half_edges, |half_edge| half_edge.edge_type == edge_type)
        };
        match stage.edge_groups.first().map(get_half_edges) {
            Some(mut half_edges) => {
                let mut source_group = 0;
                // A search within domains starts at every node in turn, so it reaches a hub from each of its neighbours.
                for (index, group) in stage.edge_groups.iter().enumerate().skip(1) {
                    if half_edges.len() >= MIN_HUB_DEGREE
                        && !self.domains.is_empty()
                        && let alternative = get_half_edges(group)
                        && alternative.len() < half_edges.len()
                    {
                        (source_group, half_edges) = (index, alternative);
                    }
                }
                let EdgeGroup { vertex, multiplicity, .. } = stage.edge_groups[source_group];
                let other_neighbour = stage.edge_groups.iter().find(|group| group.vertex != vertex);
                let required = other_neighbour.filter(|_| half_edges.len() >= MIN_HUB_DEGREE).map(get_half_edges);
                let half_edges =
                    &half_edges[..half_edges.len().saturating_sub(stage.later_symmetric_count * multiplicity)];
                let parallel = half_edges.chunk_by(|a, b| a == b).filter(|run| run.len() >= multiplicity);
                self.try_candidates(depth, source_group, required, parallel.map(|run| run[0].neighbour))
            }
            None => {
                let roots = self.host.slice_partition(stage.remaining_roots, self.partition);
                let roots = &roots[..roots.len().saturating_sub(stage.later_symmetric_count)];
                self.try_candidates(depth, 0, None, roots.iter().copied().skip_while(|&root| root < min_vertex))
            }
        }
    }

    /// `candidates` are ascending, and have the edges of the stage's edge group at index `source_group`, if it has any.
    /// `required` holds the half-edges of another group. A merge with them rejects most candidates that close no cycle.
    fn try_candidates(
        &mut self,
        depth: usize,
        source_group: usize,
        mut required: Option<&[HalfEdge]>,
        candidates: impl Iterator<Item = u32>,
    ) -> Option<StageMask> {
        let stage = &self.stages[depth];
        let mut conflicts = stage.dependencies;
        for candidate in candidates {
            self.candidate_count = self.candidate_count.wrapping_add(1);
            if self.candidate_count.is_multiple_of(Matcher::CANCELLATION_CHECK_INTERVAL) {
                (self.check_cancelled)().map_err(|error| self.error = Some(error)).ok()?;
            }
            if let Some(required) = &mut required {
                *required = &required[take_prefix(required, |half_edge| half_edge.neighbour < candidate).len()..];
                if required.first().is_none_or(|half_edge| half_edge.neighbour != candidate) {
                    continue;
                }
            }
            let (index, assignment) = ((candidate - self.base) as usize, &self.assignment[..depth]);
            let is_outside_domain = self.domains.get(stage.vertex).is_some_and(|domain| !domain.contains(candidate));
            if is_outside_domain
                || self.constraints.excluded.contains(index)
                || !self.is_feasible(stage, source_group, candidate)
            {
                continue;
            }
            if let Some(earlier) = assignment.iter().position(|&used| used == candidate) {
                conflicts |= get_stage_bit(earlier);
            } else if self
                .constraints
                .predecessors
                .get(index)
                .copied()
                .flatten()
                .is_some_and(|first| !assignment.contains(&first))
            {
                conflicts = StageMask::MAX;
            } else {
                (self.assignment[depth], self.image[stage.vertex]) = (candidate, candidate);
                let child_conflicts = self.assign_stage(depth + 1)?;
                if child_conflicts & get_stage_bit(depth) == 0 {
                    return Some(child_conflicts);
                }
                conflicts |= child_conflicts;
            }
        }
        Some(conflicts)
    }

    #[inline]
    fn is_feasible(&self, stage: &Stage, source_group: usize, candidate: u32) -> bool {
        self.host.get_edge_type_mask(candidate) & stage.required_types == stage.required_types
            && (stage.is_mask_sufficient || self.has_required_edges(stage, source_group, candidate))
    }

    fn has_required_edges(&self, stage: &Stage, source_group: usize, candidate: u32) -> bool {
        let get_nth_half_edge = |vertex, first: HalfEdge, count: usize| {
            self.host.get_half_edges_from(vertex, first).get(count - 1).copied()
        };
        let mut other_groups = stage.edge_groups.iter().enumerate().filter(|(index, _)| *index != source_group);
        other_groups.all(|(_, &EdgeGroup { vertex, edge_type, multiplicity, .. })| {
            let half_edge = HalfEdge { edge_type, neighbour: candidate };
            get_nth_half_edge(self.assignment[vertex], half_edge, multiplicity) == Some(half_edge)
        }) && stage.min_degrees.iter().all(|&(edge_type, count)| {
            get_nth_half_edge(candidate, HalfEdge { edge_type, neighbour: 0 }, count)
                .is_some_and(|half_edge| half_edge.edge_type == edge_type)
        })
    }
}
