//! The host graph: a sequence of labelled multigraphs, indexed for subgraph matching.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::small_graph::PatternEdge;
use crate::Result;
use crate::graph::Adjacency;
use crate::search::RunContext;

const BLOCK_VERTICES: usize = 8;

/// The labels and direction of an edge, relative to one of its endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeType {
    pub vertex_label: u32,
    pub label: u32,
    pub neighbour_label: u32,
    /// `None` for an undirected edge.
    pub outgoing: Option<bool>,
}

impl EdgeType {
    /// Returns the type of `edge` relative to its source. `labels` holds the vertex labels.
    #[inline]
    pub fn from_edge(edge: &PatternEdge, labels: &[u32]) -> Self {
        let outgoing = edge.directed.then_some(true);
        Self { vertex_label: labels[edge.source], label: edge.label, neighbour_label: labels[edge.target], outgoing }
    }

    #[inline]
    pub fn to_reversed(self) -> Self {
        Self {
            vertex_label: self.neighbour_label,
            neighbour_label: self.vertex_label,
            outgoing: self.outgoing.map(|outgoing| !outgoing),
            ..self
        }
    }

    /// Returns an edge of this type, relative to `vertex`.
    pub fn to_edge(self, vertex: usize, neighbour: usize) -> PatternEdge {
        let (source, target) = if self.outgoing == Some(false) { (neighbour, vertex) } else { (vertex, neighbour) };
        PatternEdge { source, target, directed: self.outgoing.is_some(), label: self.label }
    }
}

/// Ids ascend with decreasing frequency. A type and its reverse have ids 2n and 2n + 1; a symmetric type has id 2n.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EdgeTypeId(pub u32);

impl EdgeTypeId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }

    /// Returns the even id, which a type shares with its reverse.
    #[inline]
    pub fn to_unoriented(self) -> Self {
        Self(self.0 & !1)
    }

    /// Returns whether the type has a dedicated bit in an [`EdgeTypeMask`].
    #[inline]
    pub fn has_dedicated_bit(self) -> bool {
        self.0 < EdgeTypeMask::BITS - 1
    }

    #[inline]
    pub fn to_mask(self) -> EdgeTypeMask {
        1 << self.0.min(EdgeTypeMask::BITS - 1)
    }
}

/// A bit set of edge types. The highest bit represents all types without a dedicated bit.
pub type EdgeTypeMask = u128;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct HalfEdge {
    pub edge_type: EdgeTypeId,
    pub neighbour: u32,
}

/// The disjoint union of several graphs. Each graph is a *partition*: a contiguous vertex range with no edge to
/// another.
#[derive(Debug)]
pub struct HostGraph {
    /// For each vertex, an index into `class_labels` and `class_masks`. Far fewer classes than vertices are usual.
    vertex_classes: Vec<u32>,
    class_labels: Vec<u32>,
    class_masks: Vec<EdgeTypeMask>,
    partition_starts: Vec<u32>,
    /// The partition of every [`BLOCK_VERTICES`]-th vertex, followed by the last partition.
    block_partitions: Vec<u32>,
    /// Sorted within each row. Parallel edges give repeated entries.
    half_edges: Adjacency<HalfEdge>,
    edge_types: Vec<EdgeType>,
    edge_type_ids: FxHashMap<EdgeType, EdgeTypeId>,
    vertices_by_label: Adjacency<u32>,
    vertices_by_edge_type: Adjacency<u32>,
}

impl HostGraph {
    /// `partition_starts` holds the first vertex of each partition, followed by the vertex count.
    pub fn new(
        labels: Vec<u32>,
        edges: impl Iterator<Item = PatternEdge>,
        partition_starts: Vec<u32>,
        context: &RunContext,
    ) -> Result<Self> {
        let mut type_indices: FxHashMap<EdgeType, u32> = FxHashMap::default();
        let mut type_counts: Vec<(EdgeType, usize)> = Vec::new();
        let edges: Vec<[u32; 3]> = edges
            .map(|edge| {
                context.check_cancelled()?;
                let edge_type = EdgeType::from_edge(&edge, &labels);
                let (edge_type, endpoints) =
                    (edge_type, [edge.source, edge.target]).min((edge_type.to_reversed(), [edge.target, edge.source]));
                let index = *type_indices.entry(edge_type).or_insert_with(|| {
                    type_counts.push((edge_type, 0));
                    type_counts.len() as u32 - 1
                });
                type_counts[index as usize].1 += 1;
                Ok([index, endpoints[0] as u32, endpoints[1] as u32])
            })
            .collect::<Result<_>>()?;

        let mut edge_types = Vec::with_capacity(2 * type_counts.len());
        let mut ids = vec![[EdgeTypeId::default(); 2]; type_counts.len()];
        for index in (0..type_counts.len()).sorted_by_key(|&index| Reverse(type_counts[index].1)) {
            let (edge_type, id) = (type_counts[index].0, edge_types.len() as u32);
            ids[index] = [EdgeTypeId(id), EdgeTypeId(id + u32::from(edge_type != edge_type.to_reversed()))];
            edge_types.extend([edge_type, edge_type.to_reversed()]);
        }
        // Reverse iteration makes the even id win for a symmetric type.
        let edge_type_ids =
            edge_types.iter().enumerate().rev().map(|(id, &edge_type)| (edge_type, EdgeTypeId(id as u32))).collect();

        context.check_cancelled()?;
        let edge_entries = edges.iter().flat_map(|&[index, source, target]| {
            let [forward, backward] = ids[index as usize];
            [(source, forward, target), (target, backward, source)]
                .map(|(vertex, edge_type, neighbour)| (vertex as usize, HalfEdge { edge_type, neighbour }))
        });
        let half_edges = Adjacency::from_pairs(labels.len(), edge_entries).with_sorted_rows();
        drop(edges);
        context.check_cancelled()?;
        let list_distinct_types = |vertex: usize| {
            let runs = half_edges.row(vertex).chunk_by(|a, b| a.edge_type == b.edge_type);
            runs.map(move |run| (run[0].edge_type.index(), vertex as u32))
        };
        let vertices_by_edge_type =
            Adjacency::from_pairs(edge_types.len(), (0..labels.len()).flat_map(list_distinct_types));
        context.check_cancelled()?;
        let label_count = labels.iter().max().map_or(0, |&label| label as usize + 1);
        let vertices_by_label = Adjacency::from_pairs(label_count, labels.iter().map(|&label| label as usize).zip(0..));
        context.check_cancelled()?;
        let (mut class_ids, mut class_labels, mut class_masks) = (FxHashMap::default(), Vec::new(), Vec::new());
        let find_class = |(vertex, label)| {
            let mask = half_edges.row(vertex).iter().fold(0, |mask, half_edge| mask | half_edge.edge_type.to_mask());
            *class_ids.entry((label, mask)).or_insert_with(|| {
                class_labels.push(label);
                class_masks.push(mask);
                class_labels.len() as u32 - 1
            })
        };
        let vertex_classes = labels.into_iter().enumerate().map(find_class).collect();
        let block_partitions = (partition_starts.array_windows().zip(0..)).flat_map(|(&[start, end], partition)| {
            let [first_block, end_block] = [start, end].map(|vertex| (vertex as usize).div_ceil(BLOCK_VERTICES));
            std::iter::repeat_n(partition, end_block - first_block)
        });
        Ok(Self {
            vertex_classes,
            class_labels,
            class_masks,
            block_partitions: block_partitions.chain([partition_starts.len().saturating_sub(2) as u32]).collect(),
            partition_starts,
            half_edges,
            edge_types,
            edge_type_ids,
            vertices_by_label,
            vertices_by_edge_type,
        })
    }

    #[inline]
    pub fn partition_count(&self) -> u32 {
        self.partition_starts.len() as u32 - 1
    }

    #[inline]
    pub fn get_vertex_range(&self, partition: u32) -> Range<u32> {
        self.partition_starts[partition as usize]..self.partition_starts[partition as usize + 1]
    }

    #[inline]
    pub fn get_partition(&self, vertex: u32) -> u32 {
        let block = vertex as usize / BLOCK_VERTICES;
        let (first, last) = (self.block_partitions[block], self.block_partitions[block + 1]);
        let later_starts = &self.partition_starts[first as usize + 1..last as usize + 1];
        first + later_starts.partition_point(|&start| start <= vertex) as u32
    }

    /// Returns the subslice of the sorted `vertices` that lies in `partition`.
    #[inline]
    pub fn slice_partition<'a>(&self, vertices: &'a [u32], partition: u32) -> &'a [u32] {
        let (suffix, end) = (self.skip_to_partition(vertices, partition), self.get_vertex_range(partition).end);
        take_prefix(suffix, |&vertex| vertex < end)
    }

    /// Returns the suffix of the sorted `vertices` that starts at `partition`, by galloping search.
    #[inline]
    pub fn skip_to_partition<'a>(&self, vertices: &'a [u32], partition: u32) -> &'a [u32] {
        let (start, mut upper_bound) = (self.get_vertex_range(partition).start, 4);
        while vertices.get(upper_bound).is_some_and(|&vertex| vertex < start) {
            upper_bound *= 4;
        }
        &vertices[vertices[..upper_bound.min(vertices.len())].partition_point(|&vertex| vertex < start)..]
    }

    #[inline]
    pub fn get_label(&self, vertex: u32) -> u32 {
        self.class_labels[self.vertex_classes[vertex as usize] as usize]
    }

    /// Returns the sorted vertices that have `label`.
    pub fn get_vertices_with_label(&self, label: u32) -> &[u32] {
        if (label as usize) < self.vertices_by_label.row_count() {
            self.vertices_by_label.row(label as usize)
        } else {
            &[]
        }
    }

    /// Returns the sorted vertices that have a half-edge of `edge_type`.
    #[inline]
    pub fn get_vertices_with_edge_type(&self, edge_type: EdgeTypeId) -> &[u32] {
        self.vertices_by_edge_type.row(edge_type.index())
    }

    /// All edge types, indexed by [`EdgeTypeId`].
    #[inline]
    pub fn edge_types(&self) -> &[EdgeType] {
        &self.edge_types
    }

    pub fn find_edge_type(&self, edge_type: EdgeType) -> Option<EdgeTypeId> {
        self.edge_type_ids.get(&edge_type).copied()
    }

    /// Returns the id of `edge_type` relative to its other endpoint.
    #[inline]
    pub fn reverse_edge_type(&self, edge_type: EdgeTypeId) -> EdgeTypeId {
        let EdgeType { vertex_label, neighbour_label, outgoing, .. } = self.edge_types[edge_type.index()];
        EdgeTypeId(edge_type.0 ^ u32::from((vertex_label != neighbour_label) | outgoing.is_some()))
    }

    #[inline]
    pub fn get_half_edges(&self, vertex: u32) -> &[HalfEdge] {
        self.half_edges.row(vertex as usize)
    }

    /// Returns the types of the half-edges of `vertex`.
    #[inline]
    pub fn get_edge_type_mask(&self, vertex: u32) -> EdgeTypeMask {
        self.class_masks[self.vertex_classes[vertex as usize] as usize]
    }

    /// Returns the half-edges of `vertex` that are not less than `lower_bound`.
    #[inline]
    pub fn get_half_edges_from(&self, vertex: u32, lower_bound: HalfEdge) -> &[HalfEdge] {
        let half_edges = self.get_half_edges(vertex);
        let key = |half_edge: &HalfEdge| u64::from(half_edge.edge_type.0) << 32 | u64::from(half_edge.neighbour);
        &half_edges[half_edges.partition_point(|half_edge| key(half_edge) < key(&lower_bound))..]
    }

    /// Returns the number of parallel edges that give `vertex` this `half_edge`.
    #[inline]
    pub fn get_multiplicity(&self, vertex: u32, half_edge: HalfEdge) -> usize {
        self.get_half_edges_from(vertex, half_edge).iter().take_while(|&&other| other == half_edge).count()
    }
}

/// Returns the prefix of `items` that satisfies `predicate`, by galloping search. No later item may satisfy it.
#[inline]
pub fn take_prefix<T>(items: &[T], predicate: impl Fn(&T) -> bool) -> &[T] {
    const LINEAR_SCAN_LENGTH: usize = 8;
    let short_length = items.iter().take(LINEAR_SCAN_LENGTH).take_while(|item| predicate(item)).count();
    if short_length < LINEAR_SCAN_LENGTH {
        return &items[..short_length];
    }
    let mut upper_bound = 4 * LINEAR_SCAN_LENGTH;
    while items.get(upper_bound).is_some_and(&predicate) {
        upper_bound *= 4;
    }
    &items[..items[..upper_bound.min(items.len())].partition_point(predicate)]
}
