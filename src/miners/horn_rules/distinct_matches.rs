//! Enumerates the *distinct* pairs of antecedents: those with a match that maps no two pattern nodes to one node.
//!
//! Listing all simple paths would take exponential time. A frontier node instead keeps a *representative family* of the
//! interior node sets of its paths (Monien 1985): whenever some path avoids the nodes that are still to be matched, so
//! does a kept one. Antecedents that differ only in their last relation share one traversal.

use rayon::prelude::*;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::relations::{BufferPool, RelationIndex};
use super::shape::RuleShape;
use crate::Result;
use crate::pattern::tree::Arrow;
use crate::search::RunContext;
use crate::sql::FrequencyTable;

/// The nodes of a path, excluding its first and last.
type InteriorSet = SmallVec<u32, 4>;
type PathFamily = SmallVec<InteriorSet, 2>;

/// The distinct pairs of one rule that start at one source.
pub(super) struct SourceMatches<'a> {
    pub key: &'a [u32],
    pub source: u32,
    /// The values of `x2` for the antecedent.
    pub targets: &'a [u32],
    /// Indexed by node: for each of `targets`, the number of nodes through which a match enters it, or 1 if the
    /// antecedent has two nodes.
    pub path_counts: &'a [u32],
    /// Those of `targets` that also have the head edge.
    pub supporting_targets: &'a [u32],
}

/// Returns one accumulator for each of the sorted `rules`. `visit` is called with it in ascending order of source, for
/// each source that has an edge in the head relation and at least one distinct pair.
pub(super) fn fold_distinct_pairs<Accumulator: Default + Send>(
    relations: &RelationIndex,
    shape: &RuleShape,
    rules: &FrequencyTable,
    context: &RunContext,
    visit: impl Fn(&mut Accumulator, SourceMatches) + Sync,
) -> Result<Vec<Accumulator>> {
    let mut entries: Vec<_> = rules.iter().map(|(key, _)| (key, Accumulator::default())).collect();
    let prefix_length = (shape.edge_count() - 1).max(1);
    let (pool, create_buffer) = (BufferPool::new(), || vec![0; relations.node_count()]);
    entries.par_chunk_by_mut(|a, b| a.0[..prefix_length] == b.0[..prefix_length]).try_for_each(|group| {
        pool.with_buffer(create_buffer, |path_counts| {
            Traversal { relations, shape, context }.visit_group(group, path_counts, &visit)
        })
    })?;
    Ok(entries.into_iter().map(|(_, accumulator)| accumulator).collect())
}

struct Traversal<'a> {
    relations: &'a RelationIndex,
    shape: &'a RuleShape,
    context: &'a RunContext,
}

impl Traversal<'_> {
    fn visit_group<Accumulator>(
        &self,
        group: &mut [(&[u32], Accumulator)],
        path_counts: &mut [u32],
        visit: &impl Fn(&mut Accumulator, SourceMatches),
    ) -> Result<()> {
        let (prefix, last_edge) = (group[0].0, self.shape.edge_count() - 1);
        let head_adjacency = self.relations.get_adjacency(Arrow::Out);
        let last_adjacency = self.relations.get_adjacency(self.shape.arrows[last_edge]);
        let first_adjacency = self.relations.get_adjacency(self.shape.arrows[0]);
        let (mut frontier, mut targets, mut supporting_targets) = (Vec::new(), Vec::new(), Vec::new());
        for &source in first_adjacency.get_sources(prefix[0]) {
            self.context.check_cancelled()?;
            let has_head = |key: &[u32]| head_adjacency.has_relation(source, key[last_edge + 1]);
            let mut is_expanded = false;
            for rules in group.chunk_by_mut(|a, b| a.0[last_edge] == b.0[last_edge]) {
                if !rules.iter().any(|(key, _)| has_head(key)) {
                    continue;
                }
                let last_relation = rules[0].0[last_edge];
                targets.clear();
                if self.shape.node_count() == 2 {
                    let first_targets = first_adjacency.get_neighbours(source, prefix[0]);
                    let candidates = last_adjacency.get_neighbours(source, last_relation);
                    let is_matched = |target: &u32| last_edge == 0 || first_targets.binary_search(target).is_ok();
                    count_paths(
                        candidates,
                        |target| target != source && is_matched(&target),
                        path_counts,
                        &mut targets,
                    );
                } else {
                    if !std::mem::replace(&mut is_expanded, true) {
                        self.expand_prefix(source, prefix, &mut frontier)?;
                    }
                    for (node, unavoidable_nodes) in &frontier {
                        let is_distinct =
                            |target: u32| target != source && target != *node && !unavoidable_nodes.contains(&target);
                        let candidates = last_adjacency.get_neighbours(*node, last_relation);
                        count_paths(candidates, is_distinct, path_counts, &mut targets);
                    }
                }
                for (key, accumulator) in rules.iter_mut().filter(|(key, _)| !targets.is_empty() && has_head(key)) {
                    let head_targets = head_adjacency.get_neighbours(source, key[last_edge + 1]);
                    supporting_targets.clear();
                    supporting_targets.extend(head_targets.iter().filter(|&&target| path_counts[target as usize] > 0));
                    visit(
                        accumulator,
                        SourceMatches {
                            key,
                            source,
                            targets: &targets,
                            path_counts,
                            supporting_targets: &supporting_targets,
                        },
                    );
                }
                targets.iter().for_each(|&target| path_counts[target as usize] = 0);
            }
        }
        Ok(())
    }

    /// Fills `frontier` with the ends of the simple paths from `source` along all edges but the last, each with the
    /// interior nodes that all of its paths share.
    fn expand_prefix(&self, source: u32, prefix: &[u32], frontier: &mut Vec<(u32, InteriorSet)>) -> Result<()> {
        let get_neighbours = |edge: usize, node: u32| {
            let neighbours = self.relations.get_adjacency(self.shape.arrows[edge]).get_neighbours(node, prefix[edge]);
            neighbours.iter().copied().filter(move |&neighbour| neighbour != source && neighbour != node)
        };
        let edge_count = self.shape.edge_count();
        frontier.clear();
        if edge_count == 2 {
            frontier.extend(get_neighbours(0, source).map(|node| (node, InteriorSet::new())));
            return Ok(());
        }
        let mut families: FxHashMap<u32, PathFamily> =
            get_neighbours(0, source).map(|node| (node, PathFamily::from_iter([InteriorSet::new()]))).collect();
        for edge in 1..edge_count - 1 {
            let (remaining_count, mut next_families) = (edge_count - 1 - edge, FxHashMap::<_, PathFamily>::default());
            for (&node, family) in &families {
                self.context.check_cancelled()?;
                for neighbour in get_neighbours(edge, node) {
                    for interior in family.iter().filter(|interior| !interior.contains(&neighbour)) {
                        let extended: InteriorSet = interior.iter().copied().chain([node]).collect();
                        let next_family = next_families.entry(neighbour).or_default();
                        if is_unrepresented(next_family, &extended, &mut InteriorSet::new(), remaining_count) {
                            next_family.push(extended);
                        }
                    }
                }
            }
            families = next_families;
        }
        frontier.extend(families.into_iter().map(|(node, family)| {
            let is_shared = |interior_node: &u32| family.iter().all(|interior| interior.contains(interior_node));
            (node, family[0].iter().copied().filter(is_shared).collect())
        }));
        Ok(())
    }
}

/// Increments the count of each of `nodes` that passes `filter`, and appends those whose count was 0 to `targets`.
#[inline]
fn count_paths(nodes: &[u32], filter: impl Fn(u32) -> bool, path_counts: &mut [u32], targets: &mut Vec<u32>) {
    // Whether a node is new is unpredictable, so this copies every node, and advances `length` only if it is.
    let mut length = targets.len();
    targets.extend_from_slice(nodes);
    let output = &mut targets[..];
    for &node in nodes.iter().filter(|&&node| filter(node)) {
        output[length] = node;
        length += usize::from(path_counts[node as usize] == 0);
        path_counts[node as usize] += 1;
    }
    targets.truncate(length);
}

/// Whether adding at most `budget` nodes outside `candidate` to `blocked` can intersect every set in `family`.
fn is_unrepresented(family: &[InteriorSet], candidate: &[u32], blocked: &mut InteriorSet, budget: usize) -> bool {
    let Some(open_set) = family.iter().find(|set| !set.iter().any(|node| blocked.contains(node))) else { return true };
    budget > 0
        && open_set.iter().filter(|node| !candidate.contains(node)).any(|&node| {
            blocked.push(node);
            let is_blocked = is_unrepresented(family, candidate, blocked, budget - 1);
            blocked.pop();
            is_blocked
        })
}
