//! The score of a rule, and its base rate in a run without significance tests.
//!
//! That base rate is the rule's confidence under a weaker antecedent. For a path or a single edge, it is the density of
//! the head relation between the nodes that have the first edge and the nodes that have the last. For parallel edges,
//! it is the higher confidence of the two single-edge rules.

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use super::relations::RelationIndex;
use super::shape::RuleShape;
use super::support_count::count_supports;
use crate::Result;
use crate::pattern::tree::Arrow;
use crate::search::RunContext;
use crate::sql::FrequencyTable;
use crate::statistics::kl_divergence;

pub(super) struct BaseRateEstimator<'a> {
    relations: &'a RelationIndex,
    /// The support of each frequent single-edge rule, keyed by its direction, its relation and the head relation.
    single_edge_supports: FxHashMap<(Arrow, u32, u32), u64>,
}

impl<'a> BaseRateEstimator<'a> {
    pub(super) fn new(relations: &'a RelationIndex, min_support: u64, context: &RunContext) -> Result<Self> {
        let mut single_edge_supports = FxHashMap::default();
        for &arrow in relations.arrows() {
            for (key, support) in
                count_supports(relations, &RuleShape::from_path([arrow]), min_support, context)?.iter()
            {
                single_edge_supports.insert((arrow, key[0], key[1]), support);
            }
        }
        Ok(Self { relations, single_edge_supports })
    }

    /// For a rule with parallel edges, returns the support of the rule with each edge alone.
    pub(super) fn get_single_edge_supports(&self, shape: &RuleShape, key: &[u32]) -> Option<[u64; 2]> {
        shape
            .is_parallel
            .then(|| [0, 1].map(|edge| self.single_edge_supports[&(shape.arrows[edge], key[edge], key[2])]))
    }

    /// Returns the higher confidence of the rules with one of the parallel edges of `key`, or 0 for another shape.
    pub(super) fn compute_max_edge_confidence(&self, shape: &RuleShape, key: &[u32]) -> f64 {
        let supports = self.get_single_edge_supports(shape, key).into_iter().flatten().zip(key);
        supports
            .map(|(support, &relation)| support as f64 / self.relations.get_pair_count(relation) as f64)
            .fold(0.0, f64::max)
    }

    /// Returns the base rate of each row of `rules`.
    pub(super) fn estimate_rates(
        &self,
        shape: &RuleShape,
        rules: &FrequencyTable,
        context: &RunContext,
    ) -> Result<Vec<f64>> {
        let (relations, edge_count) = (self.relations, shape.edge_count());
        if shape.is_parallel {
            let get_rate = |(key, _)| self.compute_max_edge_confidence(shape, key);
            return Ok(rules.iter().map(get_rate).collect());
        }
        let (first_adjacency, last_adjacency) = (
            relations.get_adjacency(shape.arrows[0]),
            relations.get_adjacency(shape.arrows[edge_count - 1].reversed()),
        );
        let mut rows: Vec<_> =
            rules.iter().zip(0..).map(|((key, _), row)| ([key[0], key[edge_count]], row, 0.0)).collect();
        rows.sort_unstable_by_key(|row| row.0);
        rows.par_chunk_by_mut(|a, b| a.0 == b.0).try_for_each(|group| {
            let ([first_relation, head], head_adjacency) = (group[0].0, relations.get_adjacency(Arrow::Out));
            let sources = head_adjacency
                .get_sources(head)
                .iter()
                .filter(|&&source| first_adjacency.has_relation(source, first_relation));
            let mut targets: Vec<u32> = Vec::new();
            sources.for_each(|&source| targets.extend(head_adjacency.get_neighbours(source, head)));
            targets.sort_unstable();
            let targets: Vec<(usize, u32)> = targets.into_iter().dedup_with_count().collect();
            for (_, row, rate) in group {
                let last_relation = relations.get_inverse(rules.key(*row)[edge_count - 1]);
                let head_edge_count: usize = targets
                    .iter()
                    .filter(|target| last_adjacency.has_relation(target.1, last_relation))
                    .map(|target| target.0)
                    .sum();
                *rate = head_edge_count as f64
                    / (first_adjacency.get_sources(first_relation).len() as f64
                        * last_adjacency.get_sources(last_relation).len() as f64);
            }
            context.check_cancelled()
        })?;
        rows.sort_unstable_by_key(|row| row.1);
        Ok(rows.into_iter().map(|row| row.2).collect())
    }
}

/// Scores how improbable `support` out of `pair_count` is under `base_rate`.
pub(super) fn compute_score(shape: &RuleShape, support: u64, pair_count: u64, base_rate: f64) -> f64 {
    // A block of k × k pairs counts as k observations, and each node beyond the third halves the score.
    let weight = (pair_count as f64).sqrt() * 0.5f64.powi(shape.node_count().saturating_sub(3) as i32);
    weight * kl_divergence(support as f64 / pair_count.max(1) as f64, base_rate)
}
