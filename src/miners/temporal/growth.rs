//! Extends frequent patterns by one edge.

use std::collections::hash_map::Entry;
use std::hash::BuildHasher;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::event_pattern::EventPattern;
use super::extensions::{EventSimulation, ExtensionCache};
use super::observations::ObservationSet;
use super::snapshots::SnapshotGraph;
use crate::Result;
use crate::graph::LabelId;
use crate::search::{RunContext, StopReason};

/// A level with at most this many events is completed even if it exceeds `max_results`, so that the events within the
/// limit can be stored.
const MIN_LEVEL_CAPACITY: u64 = 100_000;

pub(super) struct FrequentPattern {
    pub pattern: EventPattern,
    pub matches: ObservationSet,
    pub support: u64,
}

pub(super) struct CandidatePattern {
    pub pattern: EventPattern,
    /// A superset of the matches. It is exact for a tree.
    upper_bound: ObservationSet,
}

#[derive(Clone, Copy)]
pub(super) struct PatternExtender<'a> {
    pub snapshots: &'a SnapshotGraph,
    pub cache: &'a ExtensionCache,
    pub min_support: u64,
    pub context: &'a RunContext,
}

impl FrequentPattern {
    /// Returns the root of the search: the focus vertex, which matches at every observation.
    pub fn from_focus(snapshots: &SnapshotGraph, label: LabelId) -> Self {
        let observations = &snapshots.observations;
        let (matches, support) = (observations.create_full_set(), observations.len() as u64);
        Self { pattern: EventPattern::from_focus(label), matches, support }
    }
}

impl PatternExtender<'_> {
    /// Returns the frequent patterns with one edge more than `parents`, by descending support and then ascending
    /// size. Redundant patterns are included, because a non-redundant pattern can have only redundant parents.
    pub fn generate_next_level(self, parents: &[Arc<FrequentPattern>]) -> Result<Vec<Arc<FrequentPattern>>> {
        let edge_count = parents.first().map_or(0, |parent| parent.pattern.edge_count()) + 1;
        self.context.start_stage(format!("finding events of size {edge_count}"), Some(parents.len() as u64));
        let mut upper_bounds = FxHashMap::<EventPattern, ObservationSet>::default();
        let mut match_hashes = FxHashSet::default();
        let merge_candidates = |candidates: Vec<CandidatePattern>| {
            for CandidatePattern { pattern, upper_bound } in candidates {
                match upper_bounds.entry(pattern) {
                    Entry::Occupied(mut entry) => entry.get_mut().intersect_with(&upper_bound),
                    Entry::Vacant(entry) => {
                        if entry.key().is_tree() {
                            match_hashes.insert(FxBuildHasher.hash_one(upper_bound.as_slice()));
                        }
                        entry.insert(upper_bound);
                    }
                }
            }
            // Patterns with different matches are different events, so this is a lower bound on the event count.
            let exceeds_limit = match_hashes.len() as u64 > self.context.limits().max_results.max(MIN_LEVEL_CAPACITY);
            if exceeds_limit { Err(self.context.stop(StopReason::MaxResults)) } else { Ok(()) }
        };
        self.context.par_map_ordered(parents, |parent| self.generate_candidates(parent), merge_candidates)?;

        let candidates =
            upper_bounds.into_iter().map(|(pattern, upper_bound)| CandidatePattern { pattern, upper_bound });
        let mut level = self.filter_frequent(candidates.collect())?.into_iter().map(Arc::new).collect_vec();
        level.sort_unstable_by(|left, right| {
            let left_key = (right.support, left.pattern.vertex_count(), &left.pattern);
            left_key.cmp(&(left.support, right.pattern.vertex_count(), &right.pattern))
        });
        Ok(level)
    }

    /// Extends `parent` with each new leaf, and with each new edge between two of its vertices. Such an edge can match
    /// only at observations where both endpoints have the corresponding leaf extension.
    pub fn generate_candidates(self, parent: &FrequentPattern) -> Result<Vec<CandidatePattern>> {
        let Self { snapshots, cache, min_support, context } = self;
        let (edge_types, FrequentPattern { pattern, matches, .. }) = (&snapshots.edge_types, parent);
        let leaves = cache.find_frequent_extensions(snapshots, pattern, matches, min_support, context)?;
        let mut candidates = Vec::new();
        let leaf_vertex_pairs = leaves.iter().cartesian_product(0..pattern.vertex_count() as u8);
        for (leaf, to) in leaf_vertex_pairs.filter(|(leaf, to)| leaf.vertex < *to) {
            let reverse_key = (to, edge_types.get_reverse(leaf.edge_type));
            if let Ok(reverse) = leaves.binary_search_by_key(&reverse_key, |leaf| (leaf.vertex, leaf.edge_type))
                && leaf.matches.intersection_count(&leaves[reverse].matches) as u64 >= min_support
                && let Some(pattern) = pattern.with_edge(leaf.vertex, edge_types.get(leaf.edge_type), to)
            {
                candidates.push(CandidatePattern { pattern, upper_bound: &leaf.matches & &leaves[reverse].matches });
            }
        }
        candidates.extend(leaves.into_iter().map(|leaf| CandidatePattern {
            pattern: pattern.with_leaf(leaf.vertex, edge_types.get(leaf.edge_type)),
            upper_bound: leaf.matches,
        }));
        Ok(candidates)
    }

    /// Returns the `candidates` that reach `min_support`, with their exact matches.
    pub fn filter_frequent(self, candidates: Vec<CandidatePattern>) -> Result<Vec<FrequentPattern>> {
        self.context.install(|| {
            candidates.into_par_iter().filter_map(|candidate| self.verify_candidate(candidate).transpose()).collect()
        })
    }

    fn verify_candidate(self, candidate: CandidatePattern) -> Result<Option<FrequentPattern>> {
        let CandidatePattern { pattern, upper_bound } = candidate;
        let matches = if pattern.is_tree() || (upper_bound.count_ones(..) as u64) < self.min_support {
            upper_bound
        } else {
            EventSimulation::run(self.snapshots, &pattern, &upper_bound, self.context)?.get_matches()
        };
        let support = matches.count_ones(..) as u64;
        Ok((support >= self.min_support).then_some(FrequentPattern { pattern, matches, support }))
    }
}
