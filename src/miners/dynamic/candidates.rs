//! Candidate generation: single changes first, then the one-edge extensions of each frequent pattern.
//!
//! Occurrences are not stored. A pattern keeps the steps in which it occurs, and is matched there again to collect the
//! edges adjacent to its occurrences. In a *dense* step, which has too many occurrences to enumerate, each possible
//! extension is matched directly instead, which stops at the first occurrence. Both scans terminate early when the
//! remaining steps cannot raise any extension to `min_support`.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::extension::{Extension, ExtensionFilter};
use super::options::SupportMeasure;
use super::union_graphs::UnionGraphs;
use crate::Result;
use crate::graph::Adjacency;
use crate::pattern::graph::{
    CancellationCheck, EdgeType, EdgeTypeId, EdgeTypeMask, HalfEdge, HostGraph, MatchConstraints, Matcher, SmallGraph,
    VisitControl, take_prefix,
};

/// A step is dense if the parent pattern has more occurrences in it than this.
const MAX_ENUMERATED_OCCURRENCES: usize = 64;

const INITIAL_EXTENSION_CAPACITY: usize = 100;

/// The edge types to scan at a pattern vertex, for forward edges (to a new vertex) and backward edges.
#[derive(Clone, Copy, Default)]
struct ScanMasks {
    forward: EdgeTypeMask,
    backward: EdgeTypeMask,
}

/// A step in which a pattern occurs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct StepOccurrences {
    pub partition: u32,
    /// For disjoint support: an upper bound on the number of disjoint occurrences. Exact after the support is counted.
    pub max_disjoint: u32,
}

pub(super) struct Candidate {
    /// The pattern in canonical form, labelled with tag ids.
    pub graph: SmallGraph,
    pub steps: Vec<StepOccurrences>,
}

/// An upper bound on the support over a sorted step list, and the first partition after the last counted unit.
#[derive(Clone, Copy, Default)]
struct SupportBound {
    support: u64,
    unit_end: u32,
}

#[derive(Default)]
struct StepList {
    steps: Vec<StepOccurrences>,
    bound: SupportBound,
}

/// The steps in which each extension of one pattern occurs. Most extensions are rare, so their linked lists share one
/// arena.
#[derive(Default)]
struct ExtensionIndex {
    lists: FxHashMap<Extension, ListHead>,
    /// A step, and the index of the previous entry for the same extension.
    entries: Vec<(StepOccurrences, Option<u32>)>,
}

#[derive(Clone, Copy, Default)]
struct ListHead {
    bound: SupportBound,
    last_index: Option<u32>,
}

impl ExtensionIndex {
    fn collect_steps(&self, ListHead { bound, last_index }: ListHead) -> StepList {
        let indices = std::iter::successors(last_index, |&index| self.entries[index as usize].1);
        let mut steps = Vec::with_capacity(bound.support.min(self.entries.len() as u64) as usize);
        steps.extend(indices.map(|index| self.entries[index as usize].0));
        steps.reverse();
        StepList { steps, bound }
    }
}

pub(super) struct CandidateGenerator<'a> {
    union_graphs: &'a UnionGraphs,
    measure: SupportMeasure,
    min_support: u64,
    pub max_nodes: usize,
    /// Whether the single-edge pattern may be frequent, indexed by edge type id.
    is_frequent_type: Vec<bool>,
    /// The frequent edge types, grouped by their `vertex_label`.
    frequent_types_by_label: Adjacency<EdgeTypeId>,
}

impl<'a> CandidateGenerator<'a> {
    pub fn new(union_graphs: &'a UnionGraphs, measure: SupportMeasure, min_support: u64) -> Self {
        let host = &union_graphs.current;
        let mut generator = Self {
            union_graphs,
            measure,
            min_support,
            max_nodes: usize::MAX,
            is_frequent_type: Vec::new(),
            frequent_types_by_label: Adjacency::default(),
        };
        let edge_types = (0..host.edge_types().len() as u32).map(EdgeTypeId);
        let is_frequent = |edge_type: EdgeTypeId| {
            generator.may_be_frequent(group_by_step(host, host.get_vertices_with_edge_type(edge_type.to_unoriented())))
        };
        generator.is_frequent_type = edge_types.clone().map(is_frequent).collect();
        let frequent_types = edge_types.filter(|&edge_type| {
            generator.is_frequent_type[edge_type.index()] && !host.get_vertices_with_edge_type(edge_type).is_empty()
        });
        let by_label =
            frequent_types.map(|edge_type| (host.edge_types()[edge_type.index()].vertex_label as usize, edge_type));
        generator.frequent_types_by_label = Adjacency::from_pairs(union_graphs.tags.len() as usize, by_label);
        generator
    }

    /// Returns an upper bound on the support of a pattern that occurs in `steps`.
    pub fn get_support_bound(&self, steps: impl Iterator<Item = StepOccurrences>) -> u64 {
        let mut bound = SupportBound::default();
        steps.for_each(|step| self.raise_bound(&mut bound, step));
        bound.support
    }

    #[inline]
    fn raise_bound(&self, bound: &mut SupportBound, step: StepOccurrences) {
        if step.partition >= bound.unit_end {
            *bound = match self.measure {
                SupportMeasure::Steps => SupportBound {
                    support: bound.support + 1,
                    unit_end: self.union_graphs.get_unit_range(step.partition).end,
                },
                SupportMeasure::Disjoint => {
                    SupportBound { support: bound.support + u64::from(step.max_disjoint), unit_end: step.partition + 1 }
                }
            };
        }
    }

    fn push_step(&self, steps: &mut StepList, step: StepOccurrences) {
        steps.steps.push(step);
        self.raise_bound(&mut steps.bound, step);
    }

    /// Records that `extension` occurs in `step`, ignoring a repeat of its last step. Returns its new support bound.
    #[inline]
    fn record_extension(
        &self,
        extension_index: &mut ExtensionIndex,
        extension: Extension,
        step: StepOccurrences,
    ) -> u64 {
        let list = extension_index.lists.entry(extension).or_default();
        if list.last_index.is_none_or(|last_index| extension_index.entries[last_index as usize].0 != step) {
            extension_index.entries.push((step, list.last_index.replace(extension_index.entries.len() as u32)));
            self.raise_bound(&mut list.bound, step);
        }
        list.bound.support
    }

    fn may_be_frequent(&self, steps: impl Iterator<Item = StepOccurrences>) -> bool {
        self.get_support_bound(steps) >= self.min_support
    }

    /// Returns the candidates with no edge and those with one edge. All larger patterns are extensions of the latter.
    pub fn generate_seeds(&self) -> [Vec<Candidate>; 2] {
        let (host, tags) = (&self.union_graphs.current, &self.union_graphs.tags);
        let is_change = |tag: u32| tags.get_tag(tag).is_change();
        let make_seed = |graph: SmallGraph, vertices| {
            (self.may_be_frequent(group_by_step(host, vertices)))
                .then(|| Candidate { graph: graph.to_canonical(), steps: group_by_step(host, vertices).collect() })
        };
        let vertices = (0..tags.len()).filter(|&tag| is_change(tag));
        let vertices = vertices.filter_map(|tag| {
            make_seed(SmallGraph { vertices: vec![tag], edges: vec![] }, host.get_vertices_with_label(tag))
        });
        let edges = host.edge_types().iter().zip(0..).step_by(2).filter_map(|(edge_type, id)| {
            let graph = SmallGraph {
                vertices: vec![edge_type.vertex_label, edge_type.neighbour_label],
                edges: vec![edge_type.to_edge(0, 1)],
            };
            [edge_type.vertex_label, edge_type.label, edge_type.neighbour_label]
                .into_iter()
                .any(is_change)
                .then(|| make_seed(graph, host.get_vertices_with_edge_type(EdgeTypeId(id))))?
        });
        [vertices.collect(), edges.filter(|_| self.max_nodes > 1).collect()]
    }

    /// Pairs each step with the maximum support that it and the later steps can add.
    fn zip_remaining_support(&self, steps: &[StepOccurrences]) -> impl Iterator<Item = (StepOccurrences, u64)> {
        let (total_support, mut prefix_bound) =
            (self.get_support_bound(steps.iter().copied()), SupportBound::default());
        steps.iter().map(move |&step| {
            let remaining_support =
                total_support - prefix_bound.support + u64::from(step.partition < prefix_bound.unit_end);
            self.raise_bound(&mut prefix_bound, step);
            (step, remaining_support)
        })
    }

    /// Returns the one-edge extensions of `parent` that may be frequent. Another parent may generate the same child.
    pub fn generate_children(&self, parent: &Candidate, check_cancelled: CancellationCheck) -> Result<Vec<Candidate>> {
        let (host, filter) = (&self.union_graphs.current, ExtensionFilter::new(self.union_graphs, &parent.graph));
        let Some((mut extension_index, dense_steps)) = self.scan_occurrences(parent, &filter, check_cancelled)? else {
            return Ok(Vec::new());
        };
        if dense_steps.bound.support >= self.min_support {
            self.enumerate_extensions(&filter)
                .for_each(|extension| _ = extension_index.lists.entry(extension).or_default());
        }
        let viable_extensions = extension_index
            .lists
            .iter()
            .filter(|(extension, _)| (extension.to as usize) < self.max_nodes)
            .filter(|(_, confirmed)| confirmed.bound.support + dense_steps.bound.support >= self.min_support);
        let mut children = Vec::new();
        for (&extension, &list) in viable_extensions.sorted_unstable_by_key(|&(extension, _)| extension) {
            let mut child_steps = extension_index.collect_steps(list);
            let graph = extend_pattern(&parent.graph, extension, host.edge_types()[extension.edge_type.index()]);
            if !dense_steps.steps.is_empty() {
                child_steps = self.add_dense_steps(&graph, child_steps, &dense_steps, check_cancelled)?;
            }
            if child_steps.bound.support >= self.min_support {
                children.push(Candidate { graph: graph.to_canonical(), steps: child_steps.steps });
            }
        }
        Ok(children)
    }

    /// Returns the steps of each extension and the dense steps, or `None` as soon as no extension can be frequent.
    fn scan_occurrences(
        &self,
        parent: &Candidate,
        filter: &ExtensionFilter,
        check_cancelled: CancellationCheck,
    ) -> Result<Option<(ExtensionIndex, StepList)>> {
        let mut matcher = Matcher::with_symmetry_classes(
            &self.union_graphs.current,
            &parent.graph,
            &filter.symmetry_classes,
            &[],
            check_cancelled,
        );
        let (mut extension_index, mut dense_steps, mut max_support) =
            (ExtensionIndex::default(), StepList::default(), 0);
        extension_index.lists.reserve(INITIAL_EXTENSION_CAPACITY);
        extension_index.entries.reserve(8 * parent.steps.len());
        let masks = (0..filter.symmetry_classes.len()).map(|vertex| self.get_scan_masks(filter, vertex)).collect_vec();
        let (mut pending_masks, constraints) = (masks.clone(), MatchConstraints::default());
        for (step, remaining_support) in self.zip_remaining_support(&parent.steps) {
            if max_support + dense_steps.bound.support + remaining_support < self.min_support {
                return Ok(None);
            }
            let mut occurrence_count = 0;
            pending_masks.copy_from_slice(&masks);
            let visit = |image: &[u32]| {
                self.visit_extensions(filter, image, &mut pending_masks, |extension| {
                    max_support = max_support.max(self.record_extension(&mut extension_index, extension, step));
                });
                occurrence_count += 1;
                Ok(if occurrence_count > MAX_ENUMERATED_OCCURRENCES {
                    VisitControl::Stop
                } else {
                    VisitControl::NextOccurrence
                })
            };
            if matcher.for_each_occurrence(step.partition, &constraints, visit)? {
                self.push_step(&mut dense_steps, step);
            }
        }
        Ok(Some((extension_index, dense_steps)))
    }

    /// Returns `confirmed` merged with the steps of `dense_steps` in which `graph` occurs, or an empty list as soon as
    /// `min_support` is unreachable.
    fn add_dense_steps(
        &self,
        graph: &SmallGraph,
        confirmed: StepList,
        dense_steps: &StepList,
        check_cancelled: CancellationCheck,
    ) -> Result<StepList> {
        let unchecked_steps =
            dense_steps.steps.iter().filter(|step| confirmed.steps.binary_search(step).is_err()).copied().collect_vec();
        let (mut matcher, mut additional) =
            (Matcher::new(&self.union_graphs.current, graph, check_cancelled), StepList::default());
        for (step, remaining_support) in self.zip_remaining_support(&unchecked_steps) {
            if confirmed.bound.support + additional.bound.support + remaining_support < self.min_support {
                return Ok(StepList::default());
            }
            if matcher.has_occurrence(step.partition)? {
                self.push_step(&mut additional, step);
            }
        }
        let mut merged = StepList::default();
        confirmed.steps.into_iter().merge(additional.steps).for_each(|step| self.push_step(&mut merged, step));
        Ok(merged)
    }

    fn get_scan_masks(&self, filter: &ExtensionFilter, vertex: usize) -> ScanMasks {
        let (labels, edge_types) = (&filter.graph.vertices, self.union_graphs.current.edge_types());
        let mut masks = ScanMasks::default();
        for &edge_type in self.frequent_types_by_label.row(labels[vertex] as usize) {
            if !edge_type.has_dedicated_bit() {
                return ScanMasks {
                    forward: masks.forward | edge_type.to_mask(),
                    backward: masks.backward | edge_type.to_mask(),
                };
            }
            if edge_type >= filter.min_forward_types[vertex] {
                masks.forward |= edge_type.to_mask();
            }
            if filter.allows_backward_edge(edge_type) && labels.contains(&edge_types[edge_type.index()].neighbour_label)
            {
                masks.backward |= edge_type.to_mask();
            }
        }
        masks
    }

    /// Calls `on_extension` for each extension of the occurrence `image`, and removes the forward edge types found from
    /// `pending_masks`.
    fn visit_extensions(
        &self,
        filter: &ExtensionFilter,
        image: &[u32],
        pending_masks: &mut [ScanMasks],
        mut on_extension: impl FnMut(Extension),
    ) {
        let host = &self.union_graphs.current;
        for (from, &vertex) in image.iter().enumerate() {
            let pending_masks = &mut pending_masks[filter.symmetry_classes[from]];
            let scan_mask = host.get_edge_type_mask(vertex) & (pending_masks.forward | pending_masks.backward);
            if scan_mask == 0 {
                continue;
            }
            let min_type = EdgeTypeId(scan_mask.trailing_zeros()).max(filter.min_forward_types[from]);
            let mut half_edges = host.get_half_edges_from(vertex, HalfEdge { edge_type: min_type, neighbour: 0 });
            while let Some(&HalfEdge { edge_type, .. }) = half_edges.first() {
                let same_type = take_prefix(half_edges, |half_edge| half_edge.edge_type == edge_type);
                half_edges = &half_edges[same_type.len()..];
                if scan_mask & edge_type.to_mask() == 0 || !self.is_frequent_type[edge_type.index()] {
                    continue;
                }
                if pending_masks.forward & edge_type.to_mask() != 0
                    && same_type.iter().any(|half_edge| !image.contains(&half_edge.neighbour))
                {
                    pending_masks.forward &=
                        if edge_type.has_dedicated_bit() { !edge_type.to_mask() } else { EdgeTypeMask::MAX };
                    on_extension(Extension {
                        edge_type,
                        from: filter.symmetry_classes[from] as u32,
                        to: image.len() as u32,
                    });
                }
                if pending_masks.backward & edge_type.to_mask() != 0 && filter.allows_backward_edge(edge_type) {
                    for (to, &neighbour) in image.iter().enumerate() {
                        let suffix =
                            &same_type[same_type.partition_point(|half_edge| half_edge.neighbour < neighbour)..];
                        let multiplicity = take_prefix(suffix, |half_edge| half_edge.neighbour == neighbour).len();
                        if multiplicity > 0 && multiplicity > filter.get_multiplicity(edge_type, from, to) {
                            on_extension(filter.create_backward_extension(edge_type, from, to));
                        }
                    }
                }
            }
        }
    }

    /// Iterates over all extensions that are consistent with the vertex labels.
    fn enumerate_extensions(&self, filter: &ExtensionFilter) -> impl Iterator<Item = Extension> {
        let (labels, edge_types) = (&filter.graph.vertices, self.union_graphs.current.edge_types());
        (0..labels.len()).filter(|&from| filter.symmetry_classes[from] == from).flat_map(move |from| {
            let allowed = self.frequent_types_by_label.row(labels[from] as usize).iter().copied();
            allowed.filter(move |&edge_type| edge_type >= filter.min_forward_types[from]).flat_map(move |edge_type| {
                let is_valid_target = move |&to: &usize| {
                    to != from
                        && labels[to] == edge_types[edge_type.index()].neighbour_label
                        && filter.allows_backward_edge(edge_type)
                };
                let backward = (0..labels.len())
                    .filter(is_valid_target)
                    .map(move |to| filter.create_backward_extension(edge_type, from, to));
                backward.chain([Extension { edge_type, from: from as u32, to: labels.len() as u32 }])
            })
        })
    }
}

/// Iterates over the steps of the sorted `vertices`, each with its vertex count as the bound.
fn group_by_step(host: &HostGraph, mut vertices: &[u32]) -> impl Iterator<Item = StepOccurrences> {
    std::iter::from_fn(move || {
        let partition = host.get_partition(*vertices.first()?);
        let end = host.get_vertex_range(partition).end;
        let count = take_prefix(vertices, |&vertex| vertex < end).len();
        vertices = &vertices[count..];
        Some(StepOccurrences { partition, max_disjoint: count as u32 })
    })
}

fn extend_pattern(parent: &SmallGraph, Extension { from, to, .. }: Extension, edge_type: EdgeType) -> SmallGraph {
    let mut graph = parent.clone();
    if to as usize == graph.vertices.len() {
        graph.vertices.push(edge_type.neighbour_label);
    }
    graph.edges.push(edge_type.to_edge(from as usize, to as usize));
    graph
}
