//! Counts the supports of all rules of one shape, in one pass over the graph.
//!
//! Only paths whose endpoints are adjacent are enumerated. The last edge is matched from the endpoint with fewer
//! neighbours, so the cost does not grow with the degree of a hub inside the path.

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::relations::{BufferPool, DirectedAdjacency, NodeSetUnion, RelationIndex};
use super::shape::RuleShape;
use crate::Result;
use crate::pattern::tree::Arrow;
use crate::pattern::tree::Key;
use crate::search::RunContext;
use crate::sql::FrequencyTable;

/// A binary search costs about as much as scanning this many neighbours.
const BINARY_SEARCH_COST: usize = 16;

/// The number of consecutive values of `x1` whose next edges are prefetched together.
const SOURCES_PER_PREFETCH: usize = 64;

/// Consecutive relations form one partition until they have a source for 1 in this many nodes. Their sources are then
/// visited in the order of the arrays, which avoids most cache misses.
const PARTITION_DENSITY_DIVISOR: usize = 4;

/// The minimum number of values of `x1` in one parallel task.
const MIN_SOURCES_PER_TASK: usize = 512;
const MAX_TASKS_PER_PARTITION: usize = 64;

/// Supports, keyed by all antecedent relations except the last, then by `[last, head]`.
type SupportCounts = FxHashMap<Key, FxHashMap<[u32; 2], u64>>;

/// Returns the keys with a support of at least `min_support`, including those that are not canonical rules.
pub(super) fn count_supports(
    relations: &RelationIndex,
    shape: &RuleShape,
    min_support: u64,
    context: &RunContext,
) -> Result<FrequencyTable> {
    let node_count = if shape.node_count() > 2 { relations.node_count() } else { 0 };
    let (pool, create_buffers) = (BufferPool::new(), || (HeadEdges::new(node_count), NodeSetUnion::new(node_count)));
    // Partition by first relation, so that infrequent keys are in memory for only a few partitions at a time.
    let first_adjacency = relations.get_adjacency(shape.arrows[0]);
    let is_closing = find_closing_sources(relations, shape, context)?;
    let count_partition = |first_relations: &[u32]| {
        let count_sources = |sources: &[(u32, u32)]| {
            pool.with_buffer(create_buffers, |(head_edges, union)| {
                let (counts, closed_paths) = (SupportCounts::default(), Vec::new());
                let mut counter = SupportCounter { relations, shape, context, counts, head_edges, closed_paths, union };
                sources.iter().try_for_each(|&(source, first)| counter.add_source(source, first))?;
                Ok(counter.counts)
            })
        };
        let sources = first_relations
            .iter()
            .flat_map(|&first| first_adjacency.get_sources(first).iter().map(move |&source| (source, first)))
            .filter(|&(source, _)| is_closing[source as usize]);
        let sources = sources.sorted_unstable_by_key(|&(source, _)| source).collect_vec();
        let counts = sources
            .par_chunks(MIN_SOURCES_PER_TASK.max(sources.len() / MAX_TASKS_PER_PARTITION))
            .map(count_sources)
            .try_reduce(SupportCounts::default, |total, partial| Ok(merge_counts(total, partial)))?;
        let mut rows = FrequencyTable::new(shape.edge_count() + 1);
        for (prefix, suffixes) in counts {
            for (suffix, count) in suffixes.into_iter().filter(|&(_, count)| count >= min_support) {
                rows.push(&prefix.iter().copied().chain(suffix).collect::<Key>(), count);
            }
        }
        Ok(rows)
    };
    let (relation_ids, mut source_count) = (relations.ids().collect_vec(), 0);
    let is_partition_end = |&relation: &u32| {
        source_count += first_adjacency.get_sources(relation).len();
        let is_full = source_count * PARTITION_DENSITY_DIVISOR >= relations.node_count();
        source_count *= usize::from(!is_full);
        is_full
    };
    let partitions = relation_ids.split_inclusive(is_partition_end).collect_vec();
    let partitions: Vec<FrequencyTable> = partitions.into_par_iter().map(count_partition).collect::<Result<_>>()?;
    let mut rows = FrequencyTable::new(shape.edge_count() + 1);
    partitions.iter().for_each(|partition| rows.append(partition));
    Ok(rows)
}

fn merge_counts(mut total: SupportCounts, partial: SupportCounts) -> SupportCounts {
    for (prefix, suffixes) in partial {
        let total_suffixes = total.entry(prefix).or_default();
        if total_suffixes.is_empty() {
            *total_suffixes = suffixes;
        } else {
            suffixes.into_iter().for_each(|(suffix, count)| *total_suffixes.entry(suffix).or_default() += count);
        }
    }
    total
}

/// Returns for each node whether it may be `x1` of a rule of `shape`. In a sparse graph few are, and this one pass in the
/// order of the arrays saves each partition the cache misses of visiting the others.
fn find_closing_sources<'a>(
    relations: &'a RelationIndex,
    shape: &RuleShape,
    context: &RunContext,
) -> Result<Vec<bool>> {
    let get_adjacency = |edge: usize| relations.get_adjacency(shape.arrows[edge]);
    let (head_adjacency, last_edge) = (relations.get_adjacency(Arrow::Out), shape.edge_count() - 1);
    let reverse_adjacency = relations.get_adjacency(shape.arrows[last_edge].reversed());
    let is_closing = |head_edges: &mut HeadEdges<'a>, closed_paths: &mut Vec<u64>, source: u32| {
        let (edges, first_edges) =
            (head_adjacency.get_edges_by_neighbour(source), get_adjacency(0).get_edges_by_neighbour(source));
        if shape.node_count() == 2 {
            return first_edges
                .iter()
                .any(|edge| head_adjacency.get_relations_between(source, edge.0).next().is_some());
        }
        // In a directed bipartite graph, no head edge leads to a node at which a path can end.
        let has_reachable_target =
            edges.iter().any(|edge| !reverse_adjacency.get_edges_by_neighbour(edge.0).is_empty());
        if !has_reachable_target || shape.node_count() > 3 {
            return has_reachable_target;
        }
        head_edges.mark_edges(edges);
        closed_paths.clear();
        first_edges.iter().any(|edge| {
            head_edges.close_paths(get_adjacency(1), edge.0, closed_paths);
            !closed_paths.is_empty()
        })
    };
    let (pool, mut flags) = (BufferPool::new(), vec![false; relations.node_count()]);
    flags.par_chunks_mut(SOURCES_PER_PREFETCH).enumerate().try_for_each(|(index, flags)| {
        context.check_cancelled()?;
        let sources = (index * SOURCES_PER_PREFETCH) as u32..(index * SOURCES_PER_PREFETCH + flags.len()) as u32;
        if shape.node_count() == 3 {
            let first_edges = sources.clone().flat_map(|source| get_adjacency(0).get_edges_by_neighbour(source));
            get_adjacency(1).prefetch_edges(first_edges.map(|edge| edge.0));
        }
        pool.with_buffer(
            || (HeadEdges::new(relations.node_count()), Vec::new()),
            |(head_edges, closed_paths)| {
                sources.zip(flags).for_each(|(source, flag)| *flag = is_closing(head_edges, closed_paths, source));
                Ok(())
            },
        )
    })?;
    Ok(flags)
}

/// The candidate head edges at one value of `x1`.
struct HeadEdges<'a> {
    /// Pairs of a target and a relation, ascending.
    edges: &'a [(u32, u32)],
    /// The targets of `edges`. Unlike `indices`, it fits the processor's first cache.
    targets: FixedBitSet,
    /// For each of `targets`, the index of its first entry in `edges`.
    indices: Vec<u32>,
}

impl<'a> HeadEdges<'a> {
    fn new(node_count: usize) -> Self {
        Self { edges: &[], targets: FixedBitSet::with_capacity(node_count), indices: vec![0; node_count] }
    }

    fn mark_edges(&mut self, edges: &'a [(u32, u32)]) {
        if !std::ptr::eq(self.edges, edges) {
            std::mem::replace(&mut self.edges, edges).iter().for_each(|edge| self.targets.remove(edge.0 as usize));
            for (index, edge) in edges.iter().enumerate().rev() {
                self.targets.insert(edge.0 as usize);
                self.indices[edge.0 as usize] = index as u32;
            }
        }
    }

    /// For each edge of `node` in `adjacency` that ends at one of `targets`, appends its relation in the high 32 bits and
    /// that target's index in the low 32 bits.
    #[inline]
    fn close_paths(&self, adjacency: &DirectedAdjacency, node: u32, closed_paths: &mut Vec<u64>) {
        let mut push_path = |&(end, relation): &(u32, u32)| {
            closed_paths.push(u64::from(relation) << 32 | u64::from(self.indices[end as usize]));
        };
        let mut next_edges = adjacency.get_edges_by_neighbour(node);
        if next_edges.len() <= BINARY_SEARCH_COST * self.edges.len() {
            for edge in next_edges {
                if self.targets.contains(edge.0 as usize) {
                    push_path(edge);
                }
            }
        } else {
            for &(end, _) in self.edges {
                next_edges = &next_edges[next_edges.partition_point(|edge| edge.0 < end)..];
                while let Some(edge) = next_edges.first().filter(|edge| edge.0 == end) {
                    push_path(edge);
                    next_edges = &next_edges[1..];
                }
            }
        }
    }
}

struct SupportCounter<'a, 'b> {
    relations: &'a RelationIndex,
    shape: &'a RuleShape,
    context: &'a RunContext,
    counts: SupportCounts,
    head_edges: &'b mut HeadEdges<'a>,
    /// In the form of [`HeadEdges::close_paths`].
    closed_paths: Vec<u64>,
    union: &'b mut NodeSetUnion,
}

impl SupportCounter<'_, '_> {
    /// Adds the pairs whose `x1` is `source`, and whose first edge is in the relation `first`.
    fn add_source(&mut self, source: u32, first: u32) -> Result<()> {
        self.context.check_cancelled()?;
        let frontier = self.relations.get_adjacency(self.shape.arrows[0]).get_neighbours(source, first);
        if self.shape.node_count() == 2 {
            self.count_closed_edges(source, first, frontier);
            return Ok(());
        }
        self.head_edges.mark_edges(self.relations.get_adjacency(Arrow::Out).get_edges_by_neighbour(source));
        self.extend_paths(&mut Key::from(&[first]), frontier)
    }

    fn count_closed_edges(&mut self, source: u32, first: u32, targets: &[u32]) {
        let suffixes =
            self.counts.entry(std::iter::repeat_n(first, self.shape.edge_count() - 1).collect()).or_default();
        for &target in targets {
            for head in self.relations.get_adjacency(Arrow::Out).get_relations_between(source, target) {
                let mut increment = |last| *suffixes.entry([last, head]).or_default() += 1;
                match self.shape.arrows.get(1) {
                    Some(&arrow) => {
                        self.relations.get_adjacency(arrow).get_relations_between(source, target).for_each(increment)
                    }
                    None => increment(first),
                }
            }
        }
    }

    /// Extends the paths with the relations `prefix`, which end at the nodes in `frontier`.
    fn extend_paths(&mut self, prefix: &mut Key, frontier: &[u32]) -> Result<()> {
        if prefix.len() + 1 == self.shape.edge_count() {
            self.count_closed_paths(prefix, frontier);
            return Ok(());
        }
        self.context.check_cancelled()?;
        let (mut groups, mut union_nodes) = (Vec::new(), Vec::new());
        self.relations.get_adjacency(self.shape.arrows[prefix.len()]).collect_groups(frontier, |_| true, &mut groups);
        for groups in groups.chunk_by(|a, b| a.0 == b.0) {
            self.union.compute_union(groups.iter().map(|group| group.1), &mut union_nodes);
            prefix.push(groups[0].0);
            self.extend_paths(prefix, &union_nodes)?;
            prefix.pop();
        }
        Ok(())
    }

    fn count_closed_paths(&mut self, prefix: &Key, frontier: &[u32]) {
        let Self { head_edges, closed_paths, .. } = self;
        let adjacency = self.relations.get_adjacency(self.shape.arrows[prefix.len()]);
        closed_paths.clear();
        adjacency.prefetch_edges(frontier.iter().copied());
        frontier.iter().for_each(|&node| head_edges.close_paths(adjacency, node, closed_paths));
        if closed_paths.is_empty() {
            return;
        }
        if frontier.len() > 1 {
            closed_paths.sort_unstable();
            closed_paths.dedup();
        }
        let suffixes = self.counts.entry(prefix.clone()).or_default();
        for &path in closed_paths.iter() {
            let edges = &head_edges.edges[path as u32 as usize..];
            for &(_, head) in edges.iter().take_while(|edge| edge.0 == edges[0].0) {
                *suffixes.entry([(path >> 32) as u32, head]).or_default() += 1;
            }
        }
    }
}
