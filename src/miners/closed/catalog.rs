//! The stored patterns of a run in memory, and the batches of rules that refer to them.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::findings::{Finding, FindingKind, Findings};
use super::items::ItemId;
use super::problem::MiningProblem;
use super::storage::{BatchBuilder, Measures, Rule};
use super::structure::Anchor;
use crate::Result;
use crate::graph::Adjacency;
use crate::search::{Scored, WorkBudget};
use crate::store::ResultWriter;

/// Identifies a rule by the catalog index of its pattern and its antecedent.
pub(super) type RuleKey = (usize, SmallVec<ItemId, 6>);

/// The stored patterns in id order. Empty if `no_rules` is set.
#[derive(Default)]
pub(super) struct ConceptCatalog {
    pub first_id: i64,
    pub patterns: Adjacency<ItemId>,
    pub measures: Vec<Measures>,
    /// Empty unless the run is local.
    pub anchors: Vec<Anchor>,
    /// The member count of each pattern by stratum. Empty unless the run is tested.
    pub member_counts: Adjacency<(u32, u32)>,
    /// The rules that earlier passes stored for the patterns with at most `max_tracked_len` items. A later pass over
    /// those patterns omits them.
    pub stored_rules: FxHashSet<RuleKey>,
    pub max_tracked_len: usize,
    /// Whether the current rule pass only counts its rules.
    pub counts_rules: bool,
}

impl ConceptCatalog {
    pub(super) fn append(&mut self, mut other: Self) {
        append_rows(&mut self.patterns, &other.patterns);
        append_rows(&mut self.member_counts, &other.member_counts);
        self.measures.append(&mut other.measures);
        self.anchors.append(&mut other.anchors);
    }
}

fn append_rows<T: Copy>(target: &mut Adjacency<T>, source: &Adjacency<T>) {
    (0..source.row_count()).for_each(|row| target.push(source.row(row).iter().copied()));
}

/// Receives the batches of one rule pass.
pub(super) struct RuleSink<'a, 'r> {
    pub writer: &'a mut ResultWriter<'r>,
    pub findings: &'a mut Findings,
    /// The additions to [`ConceptCatalog::stored_rules`].
    pub stored_rules: Vec<RuleKey>,
    /// A pass that only counts spends one unit for each rule.
    pub count_budget: WorkBudget<'a>,
}

/// The rules of one task, with their tests.
pub(super) struct RuleBatch<'a> {
    problem: &'a MiningProblem<'a>,
    catalog: &'a ConceptCatalog,
    builder: BatchBuilder<'a>,
    findings: Vec<Scored<Finding>>,
    tracked_rules: Vec<RuleKey>,
    counted_rule_count: usize,
}

impl<'a> RuleBatch<'a> {
    pub(super) fn new(problem: &'a MiningProblem, catalog: &'a ConceptCatalog) -> Self {
        Self {
            problem,
            catalog,
            builder: BatchBuilder::for_rules(problem),
            findings: Vec::new(),
            tracked_rules: Vec::new(),
            counted_rule_count: 0,
        }
    }

    /// Adds the rule from `antecedent` to the pattern at `pattern_index`. Returns its row index and conditional lift,
    /// or `None` if it is already stored or only counted.
    pub(super) fn push_rule(&mut self, antecedent: &[ItemId], pattern_index: usize) -> Option<(usize, f64)> {
        let (catalog, row_index) = (self.catalog, self.builder.batch.len());
        let (pattern, measures) = (catalog.patterns.row(pattern_index), catalog.measures[pattern_index]);
        if catalog.counts_rules {
            self.counted_rule_count += 1;
            return None;
        }
        if pattern.len() <= catalog.max_tracked_len {
            let key = (pattern_index, antecedent.into());
            if catalog.stored_rules.contains(&key) {
                return None;
            }
            self.tracked_rules.push(key);
        }
        let added_items = &pattern.iter().copied().filter(|item| !antecedent.contains(item)).collect_vec();
        let pattern_id = catalog.first_id + pattern_index as i64;
        let conditional_lift = self.builder.push_rule(&Rule { antecedent, added_items, pattern, pattern_id, measures });
        if let Some(tester) = self.problem.tester {
            let member_counts = catalog.member_counts.row(pattern_index);
            let test = tester.test_rule([antecedent, added_items, pattern], measures.support, member_counts);
            self.builder.batch.set_test(test);
            // A rule with an empty antecedent adds no information to its concept.
            if !antecedent.is_empty() && test.is_significant(tester.alpha) {
                let (pattern, antecedent) = (pattern.into(), antecedent.into());
                let anchor = catalog.anchors.get(pattern_index).cloned().unwrap_or_default();
                let finding = Finding {
                    kind: FindingKind::Rule,
                    pattern,
                    antecedent,
                    clustered_item: None,
                    edge_ratio: 1.0,
                    measures,
                    anchor,
                    test,
                };
                self.findings.push(finding.into_scored(row_index));
            }
        }
        Some((row_index, conditional_lift))
    }

    /// Stores the rules, and returns the id of the first.
    pub(super) fn write(self, RuleSink { writer, findings, stored_rules, count_budget }: &mut RuleSink) -> Result<i64> {
        if self.catalog.counts_rules {
            return count_budget.spend(self.counted_rule_count).map(|()| writer.next_id());
        }
        stored_rules.extend(self.tracked_rules);
        let first_id = writer.next_id();
        let result = writer.write_results(self.builder.batch);
        findings.add_batch(self.findings, first_id..writer.next_id());
        result
    }
}
