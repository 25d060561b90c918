//! Detects rules that follow from the edges at their constants: if a → b, then `x -> 'a'` implies `x -> _ -> 'b'`.

use std::cell::Cell;

use super::excerpt::{EdgeFacts, GraphView};
use super::query_ref::QueryRef;
use crate::graph::NodeId;
use crate::pattern::tree::{Column, Link, NodeKind};

/// A node of the chased graph: the data graph with a copy of the premise attached at the premise's constants.
#[derive(Clone, Copy, PartialEq, Eq)]
enum ChaseNode {
    Graph(u32),
    /// The copy of a non-constant node of the premise.
    Copy(usize),
}

/// Whether `conclusion` matches in the chased graph, with each variable at the copy of its preimage under `map`. `map`
/// must be injective on the variables. Returns `None` if the result depends on edges that an excerpt lacks.
pub(super) fn check_implication(
    view: &GraphView,
    premise: QueryRef,
    conclusion: QueryRef,
    map: &[usize],
) -> Option<bool> {
    let start = premise.template.find_first_variable();
    let check = ImplicationCheck { view, premise, conclusion, map, is_inconclusive: Cell::new(false) };
    let is_match = check.matches_subtree(map[start], None, ChaseNode::Copy(start));
    (is_match || !check.is_inconclusive.get()).then_some(is_match)
}

struct ImplicationCheck<'a> {
    view: &'a GraphView,
    premise: QueryRef<'a>,
    conclusion: QueryRef<'a>,
    map: &'a [usize],
    /// Whether some candidate match could not be tested.
    is_inconclusive: Cell<bool>,
}

impl ImplicationCheck<'_> {
    fn get_chase_node(&self, node: usize) -> ChaseNode {
        self.premise.get_value(Column::Constant(node)).map_or(ChaseNode::Copy(node), ChaseNode::Graph)
    }

    /// Whether the conclusion's subtree at `node`, away from `from`, matches with `node` at `image`.
    fn matches_subtree(&self, node: usize, from: Option<usize>, image: ChaseNode) -> bool {
        let is_compatible = match (self.conclusion.template.kinds[node], image) {
            (NodeKind::Existential, _) => true,
            (NodeKind::Variable, ChaseNode::Copy(premise_node)) => {
                self.premise.template.kinds[premise_node] == NodeKind::Variable && self.map[premise_node] == node
            }
            (NodeKind::Constant, ChaseNode::Graph(value)) => {
                self.conclusion.get_value(Column::Constant(node)) == Some(value)
            }
            _ => false,
        };
        let has_label = |label| match image {
            ChaseNode::Graph(value) => self.view.get_graph().has_label(NodeId(value), crate::graph::LabelId(label)),
            ChaseNode::Copy(premise_node) => self.premise.get_value(Column::NodeLabel(premise_node)) == Some(label),
        };
        is_compatible
            && self.conclusion.get_value(Column::NodeLabel(node)).is_none_or(has_label)
            && self
                .conclusion
                .template
                .tree
                .get_child_links(node, from)
                .all(|link| self.matches_branch(node, image, link))
    }

    fn matches_branch(&self, node: usize, image: ChaseNode, link: Link) -> bool {
        let label = self.conclusion.get_value(Column::EdgeLabel(link.edge));
        let matches_next = |next| self.matches_subtree(link.to, Some(node), next);
        let tree = &self.premise.template.tree;
        let matches_in_copy = tree
            .nodes()
            .filter(|&premise_node| self.get_chase_node(premise_node) == image)
            .flat_map(|premise_node| tree.get_links(premise_node))
            .any(|premise_link| {
                premise_link.arrow == link.arrow
                    && (label.is_none() || self.premise.get_value(Column::EdgeLabel(premise_link.edge)) == label)
                    && matches_next(self.get_chase_node(premise_link.to))
            });
        let ChaseNode::Graph(value) = image else { return matches_in_copy };
        let index = match self.view {
            GraphView::Local(index) => index,
            GraphView::Excerpt(_, summary) => {
                return matches_in_copy || self.matches_branch_by_facts(&summary.facts, node, value, link);
            }
        };
        matches_in_copy
            || match self.conclusion.get_value(Column::Constant(link.to)) {
                Some(next) => index.has_edge(value, link.arrow, label, next) && matches_next(ChaseNode::Graph(next)),
                None if self.conclusion.template.kinds[link.to] == NodeKind::Variable => false,
                None => index.get_neighbours(value, link.arrow, label).any(|next| matches_next(ChaseNode::Graph(next))),
            }
    }

    /// Follows `link` into a remote graph, of which only the edges between constants and the edge types at constants
    /// are known.
    fn matches_branch_by_facts(&self, facts: &EdgeFacts, node: usize, value: u32, link: Link) -> bool {
        let (QueryRef { template, key }, label) =
            (self.conclusion, self.conclusion.get_value(Column::EdgeLabel(link.edge)));
        let record_fact = |fact: Option<bool>| {
            self.is_inconclusive.set(self.is_inconclusive.get() || fact.is_none());
            fact == Some(true)
        };
        let matches_at = |&next: &u32| {
            record_fact(facts.has_edge(value, link.arrow, label, next))
                && self.matches_subtree(link.to, Some(node), ChaseNode::Graph(next))
        };
        match template.kinds[link.to] {
            NodeKind::Variable => false,
            NodeKind::Constant => self.conclusion.get_value(Column::Constant(link.to)).iter().any(matches_at),
            NodeKind::Existential => {
                let has_edge_type = facts.has_edge_type(
                    value,
                    link.arrow,
                    label,
                    self.conclusion.get_value(Column::NodeLabel(link.to)),
                );
                if has_edge_type == Some(false) || template.tree.get_links(link.to).count() == 1 {
                    return record_fact(has_edge_type);
                }
                // A variable matches only in the copy, which is adjacent to the data graph only at constants.
                let is_adjacent_to_variable =
                    template.tree.get_links(link.to).any(|next| template.kinds[next.to] == NodeKind::Variable);
                key[..template.count_nodes(NodeKind::Constant)].iter().any(matches_at)
                    || (!is_adjacent_to_variable && record_fact(None))
            }
        }
    }
}
