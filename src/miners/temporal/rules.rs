//! Pairs events into valid rules, and identifies the maximal rules.

use std::cell::LazyCell;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::catalog::{EventCatalog, EventId};
use super::measures::Measures;
use super::significance::RuleTester;
use super::windows::WindowIndex;
use crate::Result;
use crate::graph::Adjacency;
use crate::search::{Ratio, RunContext};
use crate::statistics::{TestResult, kl_divergence};

#[derive(Clone, Copy, Debug)]
pub(super) struct MeasuredRule {
    pub antecedent: EventId,
    pub consequent: EventId,
    pub measures: Measures,
    pub test: Option<TestResult>,
    /// The log-likelihood ratio against the baseline of the consequent, halved for each edge beyond one per side.
    pub score: f64,
}

/// The consequents that reach both thresholds with one antecedent.
#[derive(Default)]
pub(super) struct Consequents {
    /// Ascending.
    pub valid: Vec<EventId>,
    /// The consequents that the antecedent refines. They form no rule, but their refinements can.
    trivial: Vec<EventId>,
    /// No consequent reaches `min_support`, which then also holds for every refinement of the antecedent.
    is_pruned: bool,
}

impl Consequents {
    pub fn append(&mut self, other: Self) {
        self.valid.extend(other.valid);
        self.trivial.extend(other.trivial);
        self.is_pruned |= other.is_pruned;
    }
}

#[derive(Clone, Copy)]
pub(super) struct RuleGenerator<'a> {
    pub catalog: &'a EventCatalog,
    pub windows: &'a WindowIndex,
    /// `None` with `no_significance`.
    pub tester: Option<&'a RuleTester>,
    pub min_support: u64,
    pub min_confidence: Ratio,
    pub context: &'a RunContext,
}

impl RuleGenerator<'_> {
    /// Returns the consequents of `antecedent` that `previous` lacks, and the support of each valid one. `previous`
    /// has an entry for each event of the earlier levels, which covers all of those events as consequents.
    ///
    /// Support and confidence are anti-monotone in the consequent, so only the children of passing events are tested.
    pub fn find_consequents(self, antecedent: EventId, previous: &[Consequents]) -> Result<(Consequents, Vec<u64>)> {
        let create_empty = |is_pruned| Consequents { is_pruned, ..Consequents::default() };
        let (entry, existing) = (&self.catalog[antecedent], previous.get(antecedent.index()));
        if existing
            .or(entry.parent.and_then(|parent| previous.get(parent.index())))
            .is_some_and(|known| known.is_pruned)
        {
            return Ok((create_empty(true), Vec::new()));
        }
        let ranges = self.windows.build_exclusive_ranges(&entry.frequent.matches);
        let required_support = self.min_support.max(self.min_confidence.get_min_count(entry.frequent.support));
        if ranges.range_count() < required_support {
            return Ok((create_empty(ranges.range_count() < self.min_support), Vec::new()));
        }
        let mut stack: Vec<EventId> = match existing {
            None => self.catalog.roots.clone(),
            Some(existing) => (existing.valid.iter().chain(&existing.trivial))
                .flat_map(|&consequent| &self.catalog[consequent].children)
                .filter(|child| child.index() >= previous.len())
                .copied()
                .collect(),
        };
        let (mut consequents, mut valid) = (create_empty(existing.is_none()), Vec::new());
        while let Some(id) = stack.pop() {
            self.context.check_cancelled()?;
            let consequent = &self.catalog[id];
            if consequent.frequent.support < required_support && !consequents.is_pruned {
                continue;
            }
            let support = ranges.count_intersecting(&consequent.frequent.matches);
            consequents.is_pruned &= support < self.min_support;
            if support >= required_support {
                stack.extend(&consequent.children);
                if self.catalog.is_refinement(antecedent, id) {
                    consequents.trivial.push(id);
                } else {
                    valid.push((id, support));
                }
            }
        }
        valid.sort_unstable();
        let supports;
        (consequents.valid, supports) = valid.into_iter().unzip();
        Ok((consequents, supports))
    }

    /// Returns each of `consequents` with the support of its rule.
    pub fn count_supports(
        self,
        antecedent: EventId,
        consequents: impl Iterator<Item = EventId>,
    ) -> impl Iterator<Item = (EventId, u64)> {
        let ranges =
            LazyCell::new(move || self.windows.build_exclusive_ranges(&self.catalog[antecedent].frequent.matches));
        consequents.map(move |id| (id, ranges.count_intersecting(&self.catalog[id].frequent.matches)))
    }

    /// Measures and tests the rules from `antecedent` to `consequents`, which are pairs of an event and a support.
    pub fn measure_rules(
        self,
        antecedent: EventId,
        consequents: impl Iterator<Item = (EventId, u64)>,
    ) -> Result<Vec<MeasuredRule>> {
        let tester = LazyCell::new(|| Some(self.tester?.prepare_antecedent(antecedent, self.catalog, self.windows)));
        let count_edges = |event: EventId| self.catalog[event].frequent.pattern.edge_count();
        let measure_rule = |(consequent, support)| {
            self.context.check_cancelled()?;
            let (measures, base_rate) = self.count_rule(antecedent, consequent, support);
            let test = tester.as_ref().map(|tester| tester.test_rule(consequent, &measures));
            let (measures, log_likelihood_ratio) = match test {
                Some(test) => (measures.with_expected_support(test.result.expected_support), test.log_likelihood_ratio),
                None => (measures, measures.trigger_count as f64 * kl_divergence(measures.get_hit_rate(), base_rate)),
            };
            let score = log_likelihood_ratio / f64::from(1 << (count_edges(antecedent) + count_edges(consequent) - 2));
            Ok(MeasuredRule { antecedent, consequent, measures, test: test.map(|test| test.result), score })
        };
        consequents.map(measure_rule).collect()
    }

    /// Returns the minimum of `bound` and the logarithms of the p-values of the valid rules of `antecedent`.
    pub fn find_min_ln_p_value(self, antecedent: EventId, mut bound: f64) -> Result<f64> {
        let Some(tester) = self.tester else { return Ok(bound) };
        let tester = LazyCell::new(|| tester.prepare_antecedent(antecedent, self.catalog, self.windows));
        let (consequents, supports) = self.find_consequents(antecedent, &[])?;
        for (&consequent, support) in consequents.valid.iter().zip(supports) {
            self.context.check_cancelled()?;
            bound = tester.find_min_ln_p_value(consequent, support, bound);
        }
        Ok(bound)
    }

    /// Returns the counts of a rule, and the hit rate of all observations.
    fn count_rule(self, antecedent: EventId, consequent: EventId, support: u64) -> (Measures, f64) {
        let (triggers, entry) = (&self.catalog[antecedent].frequent, &self.catalog[consequent]);
        let (predecessors, predecessor_count) = entry.get_predecessors(self.windows);
        let counts = self.windows.count_triggers(&triggers.matches, &entry.frequent.matches, predecessors);
        let base_rate = *predecessor_count as f64 / predecessors.len() as f64;
        (Measures::new(support, triggers.support, counts, base_rate), base_rate)
    }
}

/// Tests a rule against all valid refinements, not only the direct ones, because confidence is not monotone in the
/// antecedent.
pub(super) struct MaximalityIndex<'a> {
    catalog: &'a EventCatalog,
    consequents: &'a [Consequents],
    /// For each event, its proper refinements that are the antecedent of a valid rule.
    refinements: Adjacency<EventId>,
    /// For each antecedent, its valid consequents as a bit set, if that is smaller than the list.
    dense_consequents: Vec<Option<FixedBitSet>>,
}

impl<'a> MaximalityIndex<'a> {
    pub fn new(catalog: &'a EventCatalog, consequents: &'a [Consequents]) -> Self {
        let antecedents = catalog.iter_ids().zip(consequents).filter(|(_, entry)| !entry.valid.is_empty());
        let pairs = antecedents
            .flat_map(|(id, _)| catalog[id].generalizations.iter().map(move |general| (general.index(), id)));
        let dense_consequents = consequents.iter().map(|Consequents { valid, .. }| {
            (valid.len() * size_of::<EventId>() > catalog.len() / 8)
                .then(|| valid.iter().map(|id| id.index()).collect())
        });
        let refinements = Adjacency::from_pairs(catalog.len(), pairs);
        Self { catalog, consequents, refinements, dense_consequents: dense_consequents.collect() }
    }

    /// Returns the indices, in the valid consequents of `antecedent`, of those that form a maximal rule.
    pub fn find_maximal_indices(&self, antecedent: EventId) -> Vec<usize> {
        let iter_valid = |id: EventId| self.consequents[id.index()].valid.iter().map(|consequent| consequent.index());
        if iter_valid(antecedent).len() == 0 {
            return Vec::new();
        }
        let mut of_refinements = FixedBitSet::with_capacity(self.catalog.len());
        for &refinement in self.refinements.row(antecedent.index()) {
            match &self.dense_consequents[refinement.index()] {
                Some(consequents) => of_refinements.union_with(consequents),
                None => of_refinements.extend(iter_valid(refinement)),
            }
        }
        let (mut reachable, mut dominated) = (of_refinements.clone(), FixedBitSet::with_capacity(self.catalog.len()));
        reachable.extend(iter_valid(antecedent));
        // Refinement is transitive, so a dominated consequent adds nothing. The largest events are visited first.
        for index in reachable.ones().rev() {
            if !dominated.contains(index) {
                dominated.extend(self.catalog[EventId(index as u32)].generalizations.iter().map(|id| id.index()));
            }
        }
        iter_valid(antecedent)
            .positions(|index| !of_refinements.contains(index) && !dominated.contains(index))
            .collect()
    }
}
