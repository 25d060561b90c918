//! Enumerates the deviations from a rule in one step: the actual changes at each occurrence of the antecedent that is
//! disjoint from the rule's occurrences.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use smallvec::SmallVec;

use super::counting::OccurrenceCover;
use super::symmetry::VertexClasses;
use super::tag::{Effect, Tag};
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::pattern::graph::{
    CancellationCheck, EdgeType, EdgeTypeId, HalfEdge, MatchConstraints, Matcher, SmallGraph, VisitControl,
};

/// Sentinel for both the tag id and the host vertex of an addition that did not occur.
pub(super) const ABSENT: u32 = u32::MAX;

/// One deviation from a rule.
#[derive(Clone, Copy)]
pub(super) struct Deviation<'a> {
    /// The actual tag id of each vertex of the rule, then of each edge.
    pub tags: &'a [u32],
    pub image: &'a [u32],
}

/// Parallel edges of a rule that have the same previous state.
struct EdgeGroup {
    source: usize,
    target: usize,
    edge_type: EdgeTypeId,
    /// The indices of the edges in [`Deviation::tags`].
    tag_indices: SmallVec<usize, 2>,
}

pub(super) struct DeviationFinder<'a> {
    plan: DeviationPlan<'a>,
    antecedent: Matcher<'a>,
    cover: OccurrenceCover<'a>,
}

struct DeviationPlan<'a> {
    union_graphs: &'a UnionGraphs,
    rule: &'a SmallGraph,
    /// The rule labelled with previous states, including its additions.
    previous_state: SmallGraph,
    /// The unoriented edge types of `previous_state`.
    edge_types: Vec<EdgeTypeId>,
    existing_vertices: Vec<usize>,
    added_vertices: Vec<usize>,
    existing_edges: Vec<EdgeGroup>,
    added_edges: Vec<EdgeGroup>,
    check_cancelled: CancellationCheck<'a>,
}

impl<'a> DeviationFinder<'a> {
    /// `rule` must have at least one occurrence in `union_graphs`.
    pub fn new(union_graphs: &'a UnionGraphs, rule: &'a SmallGraph, check_cancelled: CancellationCheck<'a>) -> Self {
        let previous_state = rule.map_labels(|tag| union_graphs.tags.get_previous_id(tag));
        let is_preexisting = |tag: u32| union_graphs.tags.get_tag(tag).is_preexisting();
        let mut edge_groups: Vec<EdgeGroup> = Vec::new();
        for (edge, tag_index) in previous_state.edges.iter().map(|edge| edge.to_normalized()).zip(rule.vertices.len()..)
        {
            let edge_type = union_graphs
                .previous
                .find_edge_type(EdgeType::from_edge(&edge, &previous_state.vertices))
                .expect("the rule occurs");
            match edge_groups
                .iter_mut()
                .find(|group| (group.source, group.target, group.edge_type) == (edge.source, edge.target, edge_type))
            {
                Some(group) => group.tag_indices.push(tag_index),
                None => edge_groups.push(EdgeGroup {
                    source: edge.source,
                    target: edge.target,
                    edge_type,
                    tag_indices: [tag_index][..].into(),
                }),
            }
        }
        let edge_types = edge_groups.iter().map(|group| group.edge_type.to_unoriented()).unique().collect();
        let (existing_edges, added_edges) = edge_groups
            .into_iter()
            .partition(|group| is_preexisting(union_graphs.previous.edge_types()[group.edge_type.index()].label));
        let added_vertices = rule.vertices.iter().positions(|&tag| !is_preexisting(tag)).collect();

        let (antecedent, existing_vertices) = union_graphs.build_antecedent(rule);
        // Use the symmetry of the whole rule: interchangeable antecedent vertices may differ in their added edges.
        let symmetry_classes = previous_state.get_symmetry_classes();
        let symmetry_classes = existing_vertices.iter().map(|&vertex| symmetry_classes[vertex]).collect_vec();
        Self {
            antecedent: Matcher::with_symmetry_classes(
                &union_graphs.previous,
                &antecedent,
                &symmetry_classes,
                &[],
                check_cancelled,
            ),
            cover: OccurrenceCover::new(&union_graphs.current, rule, check_cancelled),
            plan: DeviationPlan {
                union_graphs,
                rule,
                previous_state,
                edge_types,
                existing_vertices,
                added_vertices,
                existing_edges,
                added_edges,
                check_cancelled,
            },
        }
    }

    /// Returns the vertices of the rule that are interchangeable with `vertex`. A deviation is visited for only one
    /// order of their images.
    pub fn list_interchangeable(&self, vertex: usize) -> Vec<usize> {
        let classes = self.plan.previous_state.get_symmetry_classes();
        classes.iter().positions(|&class| class == classes[vertex]).collect()
    }

    /// Returns the first partition at or after `partition` in which the antecedent occurs.
    pub fn find_next_partition(&mut self, mut partition: u32) -> Result<Option<u32>> {
        while let Some(next) = self.antecedent.find_next_partition(partition) {
            if self.antecedent.has_occurrence(next)? {
                return Ok(Some(next));
            }
            partition = next + 1;
        }
        Ok(None)
    }

    /// Returns constraints that exclude the vertices of the rule's occurrences in `partition`.
    pub fn exclude_rule_occurrences(&mut self, partition: u32, rule_occurs: bool) -> Result<MatchConstraints> {
        let excluded = if rule_occurs { self.cover.get_covered_vertices(partition)? } else { FixedBitSet::new() };
        Ok(MatchConstraints { excluded, ..MatchConstraints::default() })
    }

    /// Adds symmetry-breaking constraints that preserve at least one occurrence of every distinct deviation.
    pub fn break_symmetries(&self, partition: u32, constraints: &mut MatchConstraints) -> VertexClasses {
        VertexClasses::new(
            self.plan.union_graphs,
            &self.plan.previous_state,
            &self.plan.edge_types,
            partition,
            constraints,
        )
    }

    /// Calls `visit` for each deviation in `partition`. Returns whether `visit` stopped the search.
    pub fn for_each_deviation(
        &mut self,
        partition: u32,
        constraints: &MatchConstraints,
        mut visit: impl FnMut(Deviation) -> Result<VisitControl>,
    ) -> Result<bool> {
        let plan = &self.plan;
        let (host, vertex_count) = (&plan.union_graphs.previous, plan.rule.vertices.len());
        let base = host.get_vertex_range(partition).start;
        let list_candidates = |&vertex: &usize| {
            let vertices = host
                .slice_partition(host.get_vertices_with_label(plan.previous_state.vertices[vertex]), partition)
                .iter()
                .copied();
            vertices.filter(|&candidate| !constraints.excluded.contains((candidate - base) as usize)).collect_vec()
        };
        let mut extender = OccurrenceExtender {
            plan,
            constraints,
            base,
            candidates: plan.added_vertices.iter().map(list_candidates).collect(),
            tags: vec![ABSENT; vertex_count + plan.rule.edges.len()],
            image: vec![ABSENT; vertex_count],
            maximal: Vec::new(),
            assignment_count: 0,
        };
        self.antecedent.for_each_occurrence(partition, constraints, |image| {
            for (&vertex, &host_vertex) in plan.existing_vertices.iter().zip(image) {
                (extender.image[vertex], extender.tags[vertex]) =
                    (host_vertex, plan.union_graphs.current.get_label(host_vertex));
            }
            extender.maximal.clear();
            extender.assign_added_vertices(0)?;
            extender.assign_edge_tags(0, &mut visit)
        })
    }
}

/// Converts the [tags](Deviation::tags) of a deviation to a graph with the vertex and edge order of `rule`.
pub(super) fn build_deviation_graph(union_graphs: &UnionGraphs, rule: &SmallGraph, tags: &[u32]) -> SmallGraph<Tag> {
    let mut tags = tags.iter();
    rule.map_labels(|expected| match tags.next() {
        Some(&tag) if tag != ABSENT => union_graphs.tags.get_tag(tag),
        _ => Tag { effect: Effect::Missing, ..union_graphs.tags.get_tag(expected) },
    })
}

type IdList = SmallVec<u32, 16>;

/// The state for extending one occurrence of the antecedent to the rule's additions.
struct OccurrenceExtender<'a> {
    plan: &'a DeviationPlan<'a>,
    constraints: &'a MatchConstraints,
    base: u32,
    /// The candidate host vertices for each added vertex of the rule.
    candidates: Vec<Vec<u32>>,
    tags: Vec<u32>,
    image: Vec<u32>,
    /// The tags and the image of each extension that is maximal under inclusion so far.
    maximal: Vec<(IdList, IdList)>,
    assignment_count: u32,
}

impl OccurrenceExtender<'_> {
    /// Enumerates all assignments of the added vertices from index `depth` on, and keeps the maximal extensions.
    fn assign_added_vertices(&mut self, depth: usize) -> Result<()> {
        let DeviationPlan { rule, added_vertices, check_cancelled, .. } = self.plan;
        let Some(&vertex) = added_vertices.get(depth) else {
            self.assignment_count = self.assignment_count.wrapping_add(1);
            self.keep_if_maximal();
            return if self.assignment_count.is_multiple_of(Matcher::CANCELLATION_CHECK_INTERVAL) {
                check_cancelled()
            } else {
                Ok(())
            };
        };
        let tag = rule.vertices[vertex];
        let mut available_count = 0;
        for index in 0..self.candidates[depth].len() {
            let candidate = self.candidates[depth][index];
            if self.image.contains(&candidate) {
                continue;
            }
            available_count += 1;
            let predecessor = self.constraints.predecessors.get((candidate - self.base) as usize).copied().flatten();
            if predecessor.is_none_or(|predecessor| self.image.contains(&predecessor)) {
                (self.image[vertex], self.tags[vertex]) = (candidate, tag);
                self.assign_added_vertices(depth + 1)?;
                self.image[vertex] = ABSENT;
            }
        }
        // An unassigned vertex can be maximal only if other vertices exhaust its candidates.
        if available_count < added_vertices[depth..].iter().filter(|&&other| rule.vertices[other] == tag).count() {
            self.tags[vertex] = ABSENT;
            self.assign_added_vertices(depth + 1)?;
        }
        Ok(())
    }

    fn keep_if_maximal(&mut self) {
        let host = &self.plan.union_graphs.previous;
        for EdgeGroup { source, target, edge_type, tag_indices } in &self.plan.added_edges {
            let (source, neighbour) = (self.image[*source], self.image[*target]);
            let multiplicity = if source == ABSENT {
                0
            } else {
                host.get_multiplicity(source, HalfEdge { edge_type: *edge_type, neighbour })
            };
            for (copy, &tag_index) in tag_indices.iter().enumerate() {
                self.tags[tag_index] =
                    if copy < multiplicity { host.edge_types()[edge_type.index()].label } else { ABSENT };
            }
        }
        let is_subset =
            |subset: &[u32], superset: &[u32]| subset.iter().zip(superset).all(|(&a, &b)| a == ABSENT || b != ABSENT);
        let is_strict_superset =
            |superset: &[u32], subset: &[u32]| is_subset(subset, superset) && !is_subset(superset, subset);
        // Equal extensions are numerous and mostly consecutive, so skip the dominance test for a repeat.
        let is_new = self.maximal.last().is_none_or(|(last, _)| **last != *self.tags);
        if is_new {
            if self.maximal.iter().any(|(other, _)| is_strict_superset(other, &self.tags)) {
                return;
            }
            self.maximal.retain(|(other, _)| !is_strict_superset(&self.tags, other));
        }
        self.maximal.push((self.tags[..].into(), self.image[..].into()));
    }

    /// Parallel edges with equal previous states may have different tags. Visits one deviation per selection among
    /// them.
    fn assign_edge_tags(
        &mut self,
        depth: usize,
        visit: &mut impl FnMut(Deviation) -> Result<VisitControl>,
    ) -> Result<VisitControl> {
        let DeviationPlan { union_graphs, existing_edges, .. } = self.plan;
        let Some(EdgeGroup { source, target, edge_type, tag_indices }) = existing_edges.get(depth) else {
            for (tags, image) in &self.maximal {
                if visit(Deviation { tags, image })? == VisitControl::Stop {
                    return Ok(VisitControl::Stop);
                }
            }
            return Ok(VisitControl::NextOccurrence);
        };
        let is_parallel = |half_edge: &&HalfEdge| {
            half_edge.neighbour == self.image[*target]
                && union_graphs.previous_edge_types[half_edge.edge_type.index()] == *edge_type
        };
        let half_edges = union_graphs.current.get_half_edges(self.image[*source]).iter().filter(is_parallel);
        let actual_tags: IdList =
            half_edges.map(|half_edge| union_graphs.current.edge_types()[half_edge.edge_type.index()].label).collect();
        self.assign_tag_combinations(&actual_tags, tag_indices, depth, visit)
    }

    /// Assigns each distinct combination of the `actual_tags` tag ids to `tag_indices`. Equal ids must be adjacent in
    /// `actual_tags`.
    fn assign_tag_combinations(
        &mut self,
        actual_tags: &[u32],
        tag_indices: &[usize],
        depth: usize,
        visit: &mut impl FnMut(Deviation) -> Result<VisitControl>,
    ) -> Result<VisitControl> {
        let Some((&tag_index, remaining_indices)) = tag_indices.split_first() else {
            return self.assign_edge_tags(depth + 1, visit);
        };
        for first in (0..actual_tags.len().saturating_sub(remaining_indices.len()))
            .filter(|&index| index == 0 || actual_tags[index - 1] != actual_tags[index])
        {
            self.maximal.iter_mut().for_each(|(tags, _)| tags[tag_index] = actual_tags[first]);
            if self.assign_tag_combinations(&actual_tags[first + 1..], remaining_indices, depth, visit)?
                == VisitControl::Stop
            {
                return Ok(VisitControl::Stop);
            }
        }
        Ok(VisitControl::NextOccurrence)
    }
}
