//! Lists the rules that imply given answers of a question, each with a path that matches its body.

use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::constant_rules::{ConstantRule, NO_NODE};
use super::episode::Question;
use super::path_rules::PathRule;
use super::rule_index::{MatchVisitor, RelationRules, match_rules};
use super::snapshot::Snapshot;
use super::walk::Walker;

pub(crate) struct RuleMatch {
    pub id: i64,
    confidence: f32,
    /// The nodes of the body, from `x1`.
    pub path: Vec<u32>,
}

#[derive(Default)]
pub(crate) struct CandidateMatches {
    /// The number of rules that imply the candidate.
    pub count: u32,
    /// The most confident of them, by descending confidence.
    pub best: Vec<RuleMatch>,
}

struct MatchCollector<'a> {
    snapshot: &'a Snapshot,
    question: Question,
    max_count: usize,
    matches: FxHashMap<u32, CandidateMatches>,
}

impl MatchCollector<'_> {
    fn add_match(&mut self, candidate: u32, id: i64, confidence: f32, trace_path: impl FnOnce() -> Vec<u32>) {
        let Some(CandidateMatches { count, best }) = self.matches.get_mut(&candidate) else { return };
        *count += 1;
        let index = best.partition_point(|other| other.confidence >= confidence);
        if index < self.max_count {
            best.insert(index, RuleMatch { id, confidence, path: trace_path() });
            best.truncate(self.max_count);
        }
    }
}

impl MatchVisitor for MatchCollector<'_> {
    fn visit_path(&mut self, rule: &PathRule, walker: &Walker) {
        let is_reversed = rule.is_stored_reversed(self.question.relation);
        for visit in walker.get_frontier() {
            self.add_match(visit.node, rule.id, rule.confidence, || {
                let path = walker.trace_path(visit);
                if is_reversed { path.into_iter().rev().collect() } else { path }
            });
        }
    }

    fn visit_constant(&mut self, rule: &ConstantRule) {
        let (snapshot, node) = (self.snapshot, self.question.node);
        self.add_match(rule.constant, rule.id, rule.compute_confidence(), || match rule.body_node {
            NO_NODE => vec![node, snapshot.get_neighbours(node, rule.body_relation)[0]],
            neighbour => vec![node, neighbour],
        });
    }

    fn visit_members(&mut self, rule: &ConstantRule, candidates: &[u32]) {
        for &node in candidates {
            self.add_match(node, rule.id, rule.compute_confidence(), || vec![node, rule.body_node]);
        }
    }
}

pub(super) fn explain_candidates(
    rules: &[RelationRules],
    snapshot: &Snapshot,
    question: Question,
    budget: &Budget,
    (candidates, max_count): (&[u32], usize),
    walker: &mut Walker,
) -> Vec<CandidateMatches> {
    let matches = candidates.iter().map(|&node| (node, CandidateMatches::default())).collect();
    let mut collector = MatchCollector { snapshot, question, max_count, matches };
    match_rules(rules, snapshot, question, budget, walker, &mut collector);
    for prior in rules[question.relation as usize].get_priors() {
        let candidate = if prior.constant == NO_NODE { question.node } else { prior.constant };
        collector.add_match(candidate, prior.id, prior.compute_confidence(), || vec![question.node]);
    }
    candidates.iter().map(|node| collector.matches.remove(node).unwrap_or_default()).collect()
}
