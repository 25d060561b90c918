//! The rules of a model, and their matches for one question.

use std::cmp::Reverse;
use std::ops::Range;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::budget::Budget;
use super::constant_rules::{ConstantRule, NO_NODE};
use super::episode::Question;
use super::path_rules::PathRule;
use super::snapshot::{ANY_RELATION, Snapshot};
use super::walk::Walker;

const MAX_SINGLE_EDGE_RULES: usize = 8;

/// The rules that conclude an arc of one relation.
#[derive(Clone, Debug, Default)]
pub(crate) struct RelationRules {
    /// Sorted by body.
    pub paths: Vec<PathRule>,
    /// Sorted by body, then by descending support. The priors are last.
    pub constants: Vec<ConstantRule>,
    /// The relation and the confidence of the most confident path rules with one labelled edge.
    pub(super) single_edge_rules: Vec<(u32, f32)>,
    ranges_by_body: FxHashMap<(u32, u32), Range<u32>>,
    /// The indices of the rules with a body, by constant and then by descending confidence.
    indices_by_constant: Vec<u32>,
    prior_start: usize,
}

impl RelationRules {
    pub(super) fn new(mut paths: Vec<PathRule>, mut constants: Vec<ConstantRule>) -> Self {
        paths.sort_by_key(|rule| rule.body);
        constants.sort_by_key(|rule| (rule.body_relation, rule.body_node, Reverse(rule.support)));
        let prior_start = constants.partition_point(|rule| !rule.is_prior());
        let mut ranges_by_body = FxHashMap::<_, Range<u32>>::default();
        for (index, rule) in (0..).zip(&constants[..prior_start]) {
            ranges_by_body.entry((rule.body_relation, rule.body_node)).or_insert(index..index).end += 1;
        }
        let keys = constants[..prior_start]
            .iter()
            .zip(0..)
            .map(|(rule, index)| (rule.constant, !rule.compute_confidence().to_bits(), index));
        let indices_by_constant = keys.sorted_unstable().map(|key| key.2).collect();
        let single_edges = paths.iter().filter(|rule| matches!(rule.body.relations(), &[id] if id != ANY_RELATION));
        let single_edges = single_edges.sorted_by_key(|rule| !rule.confidence.to_bits()).take(MAX_SINGLE_EDGE_RULES);
        let single_edge_rules = single_edges.map(|rule| (rule.body.relations()[0], rule.confidence)).collect();
        Self { paths, constants, single_edge_rules, ranges_by_body, indices_by_constant, prior_start }
    }

    pub(super) fn get_priors(&self) -> &[ConstantRule] {
        &self.constants[self.prior_start..]
    }
}

/// Receives the matches of the rules for a question.
pub(super) trait MatchVisitor {
    /// The candidates are the frontier of `walker`.
    fn visit_path(&mut self, rule: &PathRule, walker: &Walker);
    /// The question's node matches the body, and the candidate is the constant.
    fn visit_constant(&mut self, rule: &ConstantRule);
    /// The question's node is the constant, and `candidates` match the body.
    fn visit_members(&mut self, rule: &ConstantRule, candidates: &[u32]);
}

/// Passes the matches of all rules but the priors to `visitor`, within `budget`. `rules` is indexed by relation.
pub(super) fn match_rules(
    rules: &[RelationRules],
    snapshot: &Snapshot,
    Question { relation, node }: Question,
    budget: &Budget,
    walker: &mut Walker,
    visitor: &mut impl MatchVisitor,
) {
    let own_rules = &rules[relation as usize];
    walker.start_at(node);
    for rule in &own_rules.paths {
        walker.follow_body(snapshot, &rule.body);
        if !walker.get_frontier().is_empty() {
            visitor.visit_path(rule, walker);
        }
    }

    if own_rules.prior_start > 0 {
        let items = snapshot.get_rows(node).iter().flat_map(|row| {
            let neighbours = snapshot.neighbours[row.arcs()].iter().take(budget.max_step_arcs);
            neighbours.chain([&NO_NODE]).map(|&neighbour| (row.relation, neighbour))
        });
        let ranges =
            items.take(budget.max_question_work).filter_map(|item| own_rules.ranges_by_body.get(&item)).collect_vec();
        let max_count = budget.max_question_work / ranges.len().max(1);
        let indices = ranges.into_iter().flat_map(|range| range.clone().take(max_count));
        indices.for_each(|index| visitor.visit_constant(&own_rules.constants[index as usize]));
    }

    let RelationRules { constants, indices_by_constant: indices, .. } =
        &rules[snapshot.domain.invert_relation(relation) as usize];
    let indices = &indices[indices.partition_point(|&index| constants[index as usize].constant < node)..];
    let mut remaining_work = budget.max_question_work;
    for rule in indices.iter().map(|&index| &constants[index as usize]).take_while(|rule| rule.constant == node) {
        if rule.body_node != NO_NODE {
            let members = snapshot.get_neighbours(rule.body_node, snapshot.domain.invert_relation(rule.body_relation));
            if members.len() <= remaining_work {
                remaining_work -= members.len();
                visitor.visit_members(rule, members);
            }
        }
    }
}
