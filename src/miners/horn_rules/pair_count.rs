//! Counts the node pairs that match an antecedent: the denominators of confidence and of PCA confidence.
//!
//! Antecedents that differ only in their last relation share one traversal. An antecedent is pruned once its
//! pair count is too high for any of its rules to reach `min_confidence`, which avoids quadratic work at hubs.

use std::ops::Range;

use rayon::prelude::*;

use super::relations::{BufferPool, DirectedAdjacency, NodeSetUnion, RelationIndex};
use super::shape::RuleShape;
use crate::Result;
use crate::pattern::tree::Arrow;
use crate::pattern::tree::Key;
use crate::search::{Ratio, RunContext};
use crate::sql::FrequencyTable;

/// The running pair count of one antecedent.
struct PairCounter {
    antecedent: Key,
    /// If set, only pairs whose first node has this relation are counted.
    required_relation: Option<u32>,
    /// The counter is pruned once `support / pair_count` is below `min_confidence`.
    support: u64,
    pair_count: u64,
    /// The index of the rule in the input table.
    row: usize,
}

/// Returns the pair counts of the antecedents of the sorted `rules`, omitting antecedents with no confident rule.
pub(super) fn count_antecedent_pairs(
    relations: &RelationIndex,
    shape: &RuleShape,
    rules: &FrequencyTable,
    min_confidence: Ratio,
    context: &RunContext,
) -> Result<FrequencyTable> {
    let counters = rules.iter().enumerate().map(|(row, (key, support))| PairCounter {
        antecedent: Key::from(&key[..shape.edge_count()]),
        required_relation: None,
        support,
        pair_count: 0,
        row,
    });
    let mut counters: Vec<PairCounter> = counters.collect();
    counters.dedup_by(|next, previous| {
        let is_duplicate = next.antecedent == previous.antecedent;
        if is_duplicate {
            previous.support = previous.support.max(next.support);
        }
        is_duplicate
    });
    PairTraversal { relations, shape, filter_adjacency: relations.get_adjacency(Arrow::Out), min_confidence, context }
        .count_pairs(&mut counters)?;
    let mut rows = FrequencyTable::new(shape.edge_count());
    for counter in counters.iter().filter(|counter| min_confidence.is_reached_by(counter.support, counter.pair_count)) {
        rows.push(&counter.antecedent, counter.pair_count);
    }
    Ok(rows)
}

/// For each rule, counts the antecedent pairs whose more functional endpoint has an edge in the head relation.
pub(super) fn count_pca_pairs(
    relations: &RelationIndex,
    shape: &RuleShape,
    rules: &FrequencyTable,
    context: &RunContext,
) -> Result<FrequencyTable> {
    let mut rows = FrequencyTable::new(rules.width());
    for (from_target, shape, arrow) in [(false, shape, Arrow::Out), (true, &shape.to_reversed(), Arrow::In)] {
        let create_counter = |(row, (key, support)): (usize, (&[u32], u64))| {
            let mut antecedent: Key =
                key.iter().map(|&id| if from_target { relations.get_inverse(id) } else { id }).collect();
            let required_relation = antecedent.pop();
            if from_target {
                antecedent.reverse();
            }
            PairCounter { antecedent, required_relation, support, pair_count: 0, row }
        };
        let selected_rules = rules
            .iter()
            .enumerate()
            .filter(|(_, (key, _))| relations.is_inverse_functional(key[shape.edge_count()]) == from_target);
        let mut counters: Vec<PairCounter> = selected_rules.map(create_counter).collect();
        counters.sort_unstable_by(|a, b| a.antecedent.cmp(&b.antecedent));
        PairTraversal {
            relations,
            shape,
            filter_adjacency: relations.get_adjacency(arrow),
            min_confidence: Ratio::ZERO,
            context,
        }
        .count_pairs(&mut counters)?;
        counters.iter().for_each(|counter| rows.push(rules.key(counter.row), counter.pair_count));
    }
    Ok(rows)
}

struct PairTraversal<'a> {
    relations: &'a RelationIndex,
    shape: &'a RuleShape,
    /// The adjacency in which [`PairCounter::required_relation`] is looked up.
    filter_adjacency: &'a DirectedAdjacency,
    min_confidence: Ratio,
    context: &'a RunContext,
}

impl PairTraversal<'_> {
    /// Updates `counters`, which must be sorted by antecedent.
    fn count_pairs(&self, counters: &mut [PairCounter]) -> Result<()> {
        let prefix_length = (self.shape.edge_count() - 1).max(1);
        let (pool, relation_count) = (BufferPool::new(), self.relations.ids().len());
        let create_buffers = || (NodeSetUnion::new(self.relations.node_count()), vec![0..0; relation_count]);
        counters.par_chunk_by_mut(|a, b| a.antecedent[..prefix_length] == b.antecedent[..prefix_length]).try_for_each(
            |group| {
                pool.with_buffer(create_buffers, |(union, active_ranges)| self.count_group(group, union, active_ranges))
            },
        )
    }

    /// `active_ranges` maps each last relation to the index range of its counters, which is empty once they are pruned.
    fn count_group(
        &self,
        group: &mut [PairCounter],
        union: &mut NodeSetUnion,
        active_ranges: &mut [Range<usize>],
    ) -> Result<()> {
        let (path, last_edge) = (group[0].antecedent.clone(), self.shape.edge_count() - 1);
        let get_adjacency = |edge: usize| self.relations.get_adjacency(self.shape.arrows[edge]);
        for (index, counter) in group.iter().enumerate() {
            let range = &mut active_ranges[counter.antecedent[last_edge] as usize];
            *range = if range.end == 0 { index } else { range.start }..index + 1;
        }
        let mut active_count = group.len();
        let (mut frontier_nodes, mut union_nodes, mut neighbour_groups, mut target_counts) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for &source in get_adjacency(0).get_sources(path[0]) {
            self.context.check_cancelled()?;
            let mut frontier = get_adjacency(0).get_neighbours(source, path[0]);
            if last_edge == 0 {
                target_counts.push((path[0], frontier.len()));
            } else if self.shape.is_parallel {
                for (relation, targets) in
                    get_adjacency(1).get_groups(source).filter(|entry| !active_ranges[entry.0 as usize].is_empty())
                {
                    target_counts
                        .push((relation, targets.iter().filter(|other| frontier.binary_search(other).is_ok()).count()));
                }
            } else {
                for edge in 1..last_edge {
                    union.compute_union(
                        frontier.iter().map(|&node| get_adjacency(edge).get_neighbours(node, path[edge])),
                        &mut union_nodes,
                    );
                    std::mem::swap(&mut frontier_nodes, &mut union_nodes);
                    frontier = &frontier_nodes;
                }
                get_adjacency(last_edge).collect_groups(
                    frontier,
                    |relation| !active_ranges[relation as usize].is_empty(),
                    &mut neighbour_groups,
                );
                target_counts.extend(neighbour_groups.chunk_by(|a, b| a.0 == b.0).map(|neighbour_groups| {
                    match neighbour_groups {
                        &[(relation, targets)] => (relation, targets.len()),
                        _ => {
                            let targets = neighbour_groups.iter().map(|entry| entry.1);
                            (neighbour_groups[0].0, union.count_union(targets, &mut union_nodes))
                        }
                    }
                }));
            }
            for (relation, target_count) in target_counts.drain(..) {
                let relation_counters = &mut group[active_ranges[relation as usize].clone()];
                for counter in relation_counters.iter_mut().filter(|counter| {
                    counter.required_relation.is_none_or(|head| self.filter_adjacency.has_relation(source, head))
                }) {
                    counter.pair_count += target_count as u64;
                }
                if relation_counters
                    .iter()
                    .all(|counter| !self.min_confidence.is_reached_by(counter.support, counter.pair_count))
                {
                    active_count -= std::mem::take(&mut active_ranges[relation as usize]).len();
                }
            }
            if active_count == 0 {
                break;
            }
        }
        group.iter().for_each(|counter| active_ranges[counter.antecedent[last_edge] as usize] = 0..0);
        Ok(())
    }
}
