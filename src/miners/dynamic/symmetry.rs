//! Symmetry reduction for the deviation search: groups the vertices of a step that are equivalent for a rule.
//!
//! Only edges of the rule's types are relevant. Restricted to those, vertices with equal tags and half-edges are
//! interchangeable, and a step typically decomposes into many small isomorphic components. A deviation uses at most as
//! many vertices or components of one class as the rule has vertices, so the rest are excluded.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::union_graphs::UnionGraphs;
use crate::graph::Adjacency;
use crate::pattern::graph::{EdgeTypeId, HalfEdge, MatchConstraints, SmallGraph};

/// Components are compared only if more than this many vertices have edges, and only those with at most this many
/// vertices.
const SMALL_COMPONENT_SIZE: usize = 12;

/// The vertices of a step that are eligible for a rule's deviations, grouped into equivalence classes.
pub(super) struct VertexClasses {
    base: u32,
    /// The eligible vertices, sorted.
    vertices: Vec<u32>,
    /// The class representative of each vertex, indexed by its offset in the partition.
    representatives: Vec<u32>,
}

impl VertexClasses {
    /// Computes the classes in `partition`, and adds the symmetry-breaking constraints to `constraints`.
    /// `previous_state` is the rule labelled with previous states, and `edge_types` holds its unoriented edge types.
    pub fn new(
        union_graphs: &UnionGraphs,
        previous_state: &SmallGraph,
        edge_types: &[EdgeTypeId],
        partition: u32,
        constraints: &mut MatchConstraints,
    ) -> Self {
        let (host, range) = (&union_graphs.current, union_graphs.current.get_vertex_range(partition));
        let to_offset = |vertex: u32| (vertex - range.start) as usize;
        constraints.excluded.grow(range.len());
        constraints.predecessors = vec![None; range.len()];
        let (mut vertices, mut half_edges) = (Vec::new(), Adjacency::default());
        for vertex in range.clone() {
            let is_allowed = |vertex| !constraints.excluded.contains(to_offset(vertex));
            let is_relevant = |half_edge: &HalfEdge| {
                edge_types.contains(&union_graphs.previous_edge_types[half_edge.edge_type.index()].to_unoriented())
                    && is_allowed(half_edge.neighbour)
            };
            let is_eligible =
                is_allowed(vertex) && previous_state.vertices.contains(&union_graphs.previous.get_label(vertex));
            half_edges.push(
                host.get_half_edges(vertex).iter().copied().filter(|half_edge| is_eligible && is_relevant(half_edge)),
            );
            vertices.extend(is_eligible.then_some(vertex));
        }

        let mut classes = Self { base: range.start, vertices, representatives: range.clone().collect() };
        let mut last_in_class: FxHashMap<(u32, &[HalfEdge]), (u32, usize)> = FxHashMap::default();
        let mut non_isolated_count = 0;
        for &vertex in &classes.vertices {
            let key = (host.get_label(vertex), half_edges.row(to_offset(vertex)));
            let (previous, count) = last_in_class.entry(key).or_insert((vertex, 0));
            if *count > 0 {
                classes.representatives[to_offset(vertex)] = classes.representatives[to_offset(*previous)];
                constraints.predecessors[to_offset(vertex)] = Some(*previous);
            }
            (*previous, *count) = (vertex, *count + 1);
            if *count > previous_state.vertices.len() {
                constraints.excluded.insert(to_offset(vertex));
            } else {
                non_isolated_count += usize::from(!key.1.is_empty());
            }
        }
        if non_isolated_count > SMALL_COMPONENT_SIZE {
            classes.merge_components(union_graphs, &half_edges, previous_state.vertices.len(), constraints);
        }
        classes
    }

    fn get_offset(&self, vertex: u32) -> usize {
        (vertex - self.base) as usize
    }

    /// Merges the classes of isomorphic components, and excludes all but `max_copies` components of each canonical
    /// form.
    fn merge_components(
        &mut self,
        union_graphs: &UnionGraphs,
        half_edges: &Adjacency<HalfEdge>,
        max_copies: usize,
        constraints: &mut MatchConstraints,
    ) {
        let host = &union_graphs.current;
        let mut visited = constraints.excluded.clone();
        let mut forms: FxHashMap<SmallGraph, (Vec<u32>, usize)> = FxHashMap::default();
        let mut merged_representatives: Vec<u32> = (self.base..).take(self.representatives.len()).collect();
        for &start in self.vertices.iter().filter(|&&vertex| !half_edges.row(self.get_offset(vertex)).is_empty()) {
            if visited.put(self.get_offset(start)) {
                continue;
            }
            let (mut members, mut queue_head) = (vec![start], 0);
            while let Some(&vertex) = members.get(queue_head) {
                let neighbours = half_edges.row(self.get_offset(vertex)).iter().map(|half_edge| half_edge.neighbour);
                members.extend(neighbours.filter(|&next| !visited.put(self.get_offset(next))));
                queue_head += 1;
            }
            if members.len() > SMALL_COMPONENT_SIZE {
                continue;
            }
            let edges = members.iter().enumerate().flat_map(|(index, &vertex)| {
                let members = &members;
                half_edges.row(self.get_offset(vertex)).iter().filter_map(move |half_edge| {
                    let other = members[..index].iter().position(|&member| member == half_edge.neighbour)?;
                    Some(host.edge_types()[half_edge.edge_type.index()].to_edge(index, other))
                })
            });
            let vertices = members.iter().map(|&vertex| host.get_label(vertex)).collect();
            let (form, permutation) = SmallGraph { vertices, edges: edges.collect() }.to_canonical_with_permutation();
            let ordered = permutation.iter().zip(&members).sorted_unstable().map(|(_, &vertex)| vertex).collect_vec();
            let (first_component, count) = forms.entry(form).or_insert_with(|| (ordered.clone(), 0));
            *count += 1;
            for (&vertex, &counterpart) in ordered.iter().zip(&*first_component) {
                merged_representatives[self.get_offset(vertex)] = self.representatives[self.get_offset(counterpart)];
                constraints.excluded.set(self.get_offset(vertex), *count > max_copies);
            }
        }
        self.representatives
            .iter_mut()
            .for_each(|vertex| *vertex = merged_representatives[(*vertex - self.base) as usize]);
    }

    pub fn get_class(&self, vertex: u32) -> u32 {
        self.representatives[self.get_offset(vertex)]
    }

    /// Iterates over the members of the classes whose sorted representatives are `class_ids`.
    pub fn iter_members(&self, class_ids: &[u32]) -> impl Iterator<Item = u32> {
        self.vertices.iter().copied().filter(|&vertex| class_ids.binary_search(&self.get_class(vertex)).is_ok())
    }
}
