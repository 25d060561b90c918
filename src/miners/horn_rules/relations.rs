//! Adjacency arrays with the edges partitioned into *relations*.
//!
//! A relation is an edge label together with the labels of both endpoints, restricted to the label kinds that the run
//! uses. An edge between nodes with several labels is in one relation for each pair of them. The relations along a path
//! determine its node labels.

use std::ops::Range;
use std::sync::Mutex;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Result;
use crate::graph::{Adjacency, LabelId, NodeId};
use crate::levelwise::{AdjacencyIndex, Labels, LevelwiseOptions};
use crate::pattern::tree::Arrow;

/// A relation gets a source bitset if at least 1 in this many nodes is a source, so bitset size is linear in edges.
const BITSET_DENSITY_DIVISOR: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct RelationSignature {
    pub label: LabelId,
    /// The labels of the source and the target.
    pub endpoint_labels: [LabelId; 2],
}

pub(super) struct RelationIndex {
    /// Sorted. A relation id is an index into this vector.
    signatures: Vec<RelationSignature>,
    pair_counts: Vec<u64>,
    pub labels: Labels,
    forward: DirectedAdjacency,
    /// `None` for an undirected graph, where `forward` holds each edge in both directions.
    backward: Option<DirectedAdjacency>,
    /// The nodes with an edge to a node that has a self-loop. That includes the nodes with one.
    loop_predecessors: FixedBitSet,
}

/// The edges in one direction. A *group* is the neighbours of one node in one relation.
pub(super) struct DirectedAdjacency {
    /// For each node, its relations, ascending. The index of an entry is its row in `neighbours`.
    groups: Adjacency<u32>,
    neighbours: Adjacency<u32>,
    /// For each node, pairs of a neighbour and a relation, ascending.
    edges_by_neighbour: Adjacency<(u32, u32)>,
    /// For each relation, the nodes that have it, ascending.
    sources: Adjacency<u32>,
    source_bitsets: Vec<Option<FixedBitSet>>,
}

impl RelationIndex {
    /// `options` must be resolved.
    pub(super) fn from_options(index: &AdjacencyIndex, options: &LevelwiseOptions) -> Result<Self> {
        let (labels, label_filter) =
            (options.get_labels(), options.resolve_label_filter(&index.graph, &index.statistics)?);
        let adjacency = index.get_adjacency(Arrow::Out, labels.uses_edge_labels());
        let iter_labels = |node| {
            let labels = index.graph.iter_matched_labels(NodeId(node)).filter(move |_| labels.uses_node_labels());
            labels.pad_using(1, |_| LabelId::NONE)
        };
        let is_allowed = |allowed: &[u32], label: LabelId| allowed.is_empty() || allowed.contains(&label.0);
        let is_selected = |signature: &RelationSignature| {
            (!labels.uses_edge_labels() || is_allowed(&label_filter.edge_labels, signature.label))
                && (!labels.uses_node_labels()
                    || signature.endpoint_labels.iter().all(|&end| is_allowed(&label_filter.node_labels, end)))
        };
        // The relations are numbered in order of appearance, and renumbered once they are sorted.
        let (mut ids, mut edges) = (FxHashMap::default(), Vec::with_capacity(adjacency.rows.entries().len()));
        for source in 0..index.node_count() as u32 {
            for source_label in iter_labels(source) {
                for slot in adjacency.rows.row(source as usize).iter().map(|&slot| adjacency.slots[slot as usize]) {
                    iter_labels(slot.node).for_each(|target_label| {
                        let endpoint_labels = [source_label, target_label];
                        let signature = RelationSignature { label: LabelId(slot.label), endpoint_labels };
                        if is_selected(&signature) {
                            let next_id = ids.len() as u32;
                            edges.push([source, *ids.entry(signature).or_insert(next_id), slot.node]);
                        }
                    });
                }
            }
        }
        let (signatures, initial_ids): (Vec<RelationSignature>, Vec<u32>) = ids.into_iter().sorted_unstable().unzip();
        let (mut sorted_ids, mut pair_counts) = (vec![0; signatures.len()], vec![0; signatures.len()]);
        initial_ids.into_iter().zip(0..).for_each(|(initial_id, id)| sorted_ids[initial_id as usize] = id);
        for [_, relation, _] in &mut edges {
            *relation = sorted_ids[*relation as usize];
            pair_counts[*relation as usize] += 1;
        }
        let forward = DirectedAdjacency::new(index.node_count(), signatures.len(), edges.iter().copied());
        let reversed_edges = edges.iter().map(|&[source, relation, target]| [target, relation, source]);
        let backward = (!index.statistics.is_undirected)
            .then(|| DirectedAdjacency::new(index.node_count(), signatures.len(), reversed_edges));
        let loop_nodes: FixedBitSet =
            edges.iter().filter(|edge| edge[0] == edge[2]).map(|edge| edge[0] as usize).collect();
        let loop_predecessors =
            edges.iter().filter(|edge| loop_nodes.contains(edge[2] as usize)).map(|edge| edge[0] as usize).collect();
        Ok(Self { signatures, pair_counts, labels, forward, backward, loop_predecessors })
    }

    /// The index of a graph on a cluster. `relations` are sorted, each with its pair count.
    #[cfg(feature = "trino")]
    pub(super) fn without_edges(
        relations: impl Iterator<Item = (RelationSignature, u64)>,
        labels: Labels,
        is_undirected: bool,
    ) -> Self {
        let (signatures, pair_counts): (Vec<_>, Vec<_>) = relations.unzip();
        let create_adjacency = || DirectedAdjacency::new(0, signatures.len(), std::iter::empty());
        let (forward, backward) = (create_adjacency(), (!is_undirected).then(create_adjacency));
        Self { signatures, pair_counts, labels, forward, backward, loop_predecessors: FixedBitSet::new() }
    }

    /// Whether the edges are in memory.
    pub(super) fn has_edges(&self) -> bool {
        self.node_count() > 0 || self.signatures.is_empty()
    }

    pub(super) fn ids(&self) -> Range<u32> {
        0..self.signatures.len() as u32
    }

    pub(super) fn node_count(&self) -> usize {
        self.forward.groups.row_count()
    }

    pub(super) fn edge_count(&self) -> usize {
        self.pair_counts.iter().sum::<u64>() as usize
    }

    pub(super) fn get_signature(&self, relation: u32) -> RelationSignature {
        self.signatures[relation as usize]
    }

    pub(super) fn find_relation(&self, signature: &RelationSignature) -> Option<u32> {
        self.signatures.binary_search(signature).ok().map(|relation| relation as u32)
    }

    /// Returns the label that the edges of `relation` have in the graph, or `None` if they may have any.
    pub(super) fn get_edge_label(&self, relation: u32) -> Option<LabelId> {
        self.labels.uses_edge_labels().then(|| self.get_signature(relation).label)
    }

    #[inline]
    pub(super) fn has_successor_with_loop(&self, node: u32) -> bool {
        self.loop_predecessors.contains(node as usize)
    }

    /// Returns the number of node pairs in `relation`.
    pub(super) fn get_pair_count(&self, relation: u32) -> u64 {
        self.pair_counts[relation as usize]
    }

    /// The possible edge directions. The head edge has the first one.
    pub(super) fn arrows(&self) -> &'static [Arrow] {
        if self.backward.is_some() { &[Arrow::Out, Arrow::In] } else { &[Arrow::Undirected] }
    }

    pub(super) fn get_adjacency(&self, arrow: Arrow) -> &DirectedAdjacency {
        self.backward.as_ref().filter(|_| arrow == Arrow::In).unwrap_or(&self.forward)
    }

    /// Returns the relation id for traversing `relation` backwards. In an undirected graph the endpoint labels swap.
    pub(super) fn get_inverse(&self, relation: u32) -> u32 {
        if self.backward.is_some() {
            return relation;
        }
        let RelationSignature { label, endpoint_labels: [source, target] } = self.get_signature(relation);
        self.signatures
            .binary_search(&RelationSignature { label, endpoint_labels: [target, source] })
            .expect("an undirected edge is indexed in both directions") as u32
    }

    /// Whether `relation` has more distinct targets than sources, so that its inverse is the more functional direction.
    /// PCA confidence assumes that the edges at the more functional endpoint are complete.
    pub(super) fn is_inverse_functional(&self, relation: u32) -> bool {
        self.get_targets(relation).len() > self.forward.get_sources(relation).len()
    }

    /// Returns the distinct targets of `relation`, ascending.
    pub(super) fn get_targets(&self, relation: u32) -> &[u32] {
        self.get_adjacency(Arrow::In).get_sources(self.get_inverse(relation))
    }
}

impl DirectedAdjacency {
    fn new(node_count: usize, relation_count: usize, edge_triples: impl Iterator<Item = [u32; 3]> + Clone) -> Self {
        let by_relation = Adjacency::from_pairs_deduplicated(
            node_count,
            edge_triples.clone().map(|[from, relation, to]| (from as usize, (relation, to))),
        );
        let (mut groups, mut neighbours) = (Adjacency::default(), Adjacency::default());
        for node in 0..node_count {
            let node_groups = by_relation.row(node).chunk_by(|a, b| a.0 == b.0);
            groups.push(node_groups.map(|group| {
                neighbours.push(group.iter().map(|edge| edge.1));
                group[0].0
            }));
        }
        let relation_sources = (0..node_count)
            .flat_map(|node| groups.row(node).iter().map(move |&relation| (relation as usize, node as u32)));
        let sources = Adjacency::from_pairs(relation_count, relation_sources);
        let build_bitset = |sources: &[u32]| {
            (sources.len() * BITSET_DENSITY_DIVISOR >= node_count)
                .then(|| sources.iter().map(|&node| node as usize).collect())
        };
        let source_bitsets = (0..relation_count).map(|relation| build_bitset(sources.row(relation))).collect();
        let edges_by_neighbour = Adjacency::from_pairs_deduplicated(
            node_count,
            edge_triples.map(|[from, relation, to]| (from as usize, (to, relation))),
        );
        Self { groups, neighbours, edges_by_neighbour, sources, source_bitsets }
    }

    pub(super) fn get_sources(&self, relation: u32) -> &[u32] {
        self.sources.row(relation as usize)
    }

    #[inline]
    pub(super) fn has_relation(&self, node: u32, relation: u32) -> bool {
        match &self.source_bitsets[relation as usize] {
            Some(bits) => bits.contains(node as usize),
            None => self.get_sources(relation).binary_search(&node).is_ok(),
        }
    }

    /// Returns the relations of `node`, each with its neighbours.
    #[inline]
    pub(super) fn get_groups(&self, node: u32) -> impl Iterator<Item = (u32, &[u32])> {
        self.groups.row_range(node as usize).map(|group| (self.groups.entries()[group], self.neighbours.row(group)))
    }

    #[inline]
    pub(super) fn get_neighbours(&self, node: u32, relation: u32) -> &[u32] {
        let search_result = self.groups.row(node as usize).binary_search(&relation);
        search_result.map_or(&[], |index| self.neighbours.row(self.groups.row_range(node as usize).start + index))
    }

    #[inline]
    pub(super) fn get_edges_by_neighbour(&self, node: u32) -> &[(u32, u32)] {
        self.edges_by_neighbour.row(node as usize)
    }

    /// Loads the start of [`Self::get_edges_by_neighbour`] for each of `nodes` into the CPU cache.
    #[inline]
    pub(super) fn prefetch_edges(&self, nodes: impl Iterator<Item = u32>) {
        self.edges_by_neighbour.prefetch_rows(nodes.map(|node| node as usize));
    }

    /// Returns the relations that connect `node` to `other`.
    #[inline]
    pub(super) fn get_relations_between(&self, node: u32, other: u32) -> impl Iterator<Item = u32> + Clone {
        let row = self.get_edges_by_neighbour(node);
        let remaining_edges = row[row.partition_point(|edge| edge.0 < other)..].iter();
        remaining_edges.take_while(move |edge| edge.0 == other).map(|edge| edge.1)
    }

    /// Fills `groups` with the groups of `nodes` that pass `relation_filter`, sorted by relation.
    #[inline]
    pub(super) fn collect_groups<'a>(
        &'a self,
        nodes: &[u32],
        relation_filter: impl Fn(u32) -> bool,
        groups: &mut Vec<(u32, &'a [u32])>,
    ) {
        groups.clear();
        nodes.iter().for_each(|&node| groups.extend(self.get_groups(node).filter(|group| relation_filter(group.0))));
        if nodes.len() > 1 {
            groups.sort_unstable_by_key(|group| group.0);
        }
    }
}

/// Computes set unions without sorting, using one visited flag per node.
pub(super) struct NodeSetUnion(Vec<bool>);

impl NodeSetUnion {
    pub(super) fn new(node_count: usize) -> Self {
        Self(vec![false; node_count])
    }

    /// Fills `union_nodes` with the distinct nodes of `groups`.
    #[inline]
    pub(super) fn compute_union<'a>(&mut self, groups: impl Iterator<Item = &'a [u32]>, union_nodes: &mut Vec<u32>) {
        union_nodes.clear();
        for group in groups {
            // Branchless: copies every node, and advances `length` only if it is new.
            let mut length = union_nodes.len();
            union_nodes.extend_from_slice(group);
            for &node in group {
                union_nodes[length] = node;
                length += usize::from(!std::mem::replace(&mut self.0[node as usize], true));
            }
            union_nodes.truncate(length);
        }
        union_nodes.iter().for_each(|&node| self.0[node as usize] = false);
    }

    /// Returns the number of distinct nodes in the sorted `groups`, without reading one that is far larger than the
    /// others, such as the neighbours of a hub. `buffer` is overwritten.
    #[inline]
    pub(super) fn count_union<'a>(
        &mut self,
        groups: impl Iterator<Item = &'a [u32]> + Clone,
        buffer: &mut Vec<u32>,
    ) -> usize {
        /// About the cost of a binary search, relative to that of marking a node.
        const SEARCH_COST: usize = 8;
        let largest = groups.clone().max_by_key(|group| group.len()).unwrap_or_default();
        let other_count = groups.clone().map(<[u32]>::len).sum::<usize>() - largest.len();
        if SEARCH_COST * other_count > largest.len() {
            self.compute_union(groups, buffer);
            return buffer.len();
        }
        self.compute_union(groups.filter(|&group| !std::ptr::eq(group, largest)), buffer);
        largest.len() + buffer.iter().filter(|node| largest.binary_search(node).is_err()).count()
    }
}

/// Reuses buffers whose size is the node or relation count, which are too large to allocate for every relation.
pub(super) struct BufferPool<Buffer>(Mutex<Vec<Buffer>>);

impl<Buffer> BufferPool<Buffer> {
    pub(super) fn new() -> Self {
        Self(Mutex::default())
    }

    /// Calls `work` with an idle buffer, or one from `create_buffer`. A successful `work` must leave it reusable.
    pub(super) fn with_buffer<T>(
        &self,
        create_buffer: impl FnOnce() -> Buffer,
        work: impl FnOnce(&mut Buffer) -> Result<T>,
    ) -> Result<T> {
        let idle_buffer = self.0.lock().expect("the pool mutex is not poisoned").pop();
        let mut buffer = idle_buffer.unwrap_or_else(create_buffer);
        let output = work(&mut buffer)?;
        self.0.lock().expect("the pool mutex is not poisoned").push(buffer);
        Ok(output)
    }
}
