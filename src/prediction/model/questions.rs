//! Finds the questions that may have a new answer, without matching their rules.

use super::budget::Budget;
use super::episode::Question;
use super::rule_index::RelationRules;
use super::snapshot::{ANY_RELATION, Snapshot};

/// Returns the questions about `node` that may have an answer, by relation. A node without edges gets the question of
/// the largest relation.
pub(crate) fn list_likely_questions(snapshot: &Snapshot, node: u32) -> Vec<Question> {
    let mut relations = snapshot.list_likely_relations(node);
    if relations.is_empty() {
        relations.push(snapshot.largest_relation);
    }
    relations.into_iter().map(|relation| Question { relation, node }).collect()
}

/// Returns a cheap, non-negative estimate of the number of new answers of `question`, up to a constant factor.
pub(super) fn estimate_answer_count(
    rules: &[RelationRules],
    snapshot: &Snapshot,
    Question { relation, node }: Question,
    budget: &Budget,
) -> f32 {
    let row = snapshot.find_row(node, relation);
    let known = &snapshot.neighbours[row.arcs()];
    // It is 1 unless the arcs of `node` are old.
    let activity =
        (snapshot.find_row(node, ANY_RELATION).weight / snapshot.get_rows(node).len().max(1) as f32).min(1.0);
    let mut estimate = 0.1 * row.weight + 0.05 * activity * snapshot.compute_affinity(node, relation)[1];
    for &(body_relation, confidence) in &rules[relation as usize].single_edge_rules {
        let arcs = snapshot.find_row(node, body_relation).arcs().take(budget.max_step_arcs);
        let new_arcs = arcs.filter(|&arc| known.binary_search(&snapshot.neighbours[arc]).is_err());
        estimate += confidence * new_arcs.map(|arc| snapshot.get_weight(arc)).sum::<f32>();
    }
    estimate
}
