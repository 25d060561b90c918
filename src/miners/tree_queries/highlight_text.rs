//! The remarks and variant phrases of the summary's lines.

use itertools::Itertools;

use super::excerpt::GraphView;
use super::query_ref::QueryRef;
use super::value_nodes::describe_node;
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::name::quote_name;
use crate::pattern::tree::{Arrow, Column, Link, NodeKind, NodeMap};
use crate::text::format_list;

/// The number of nodes that a remark names.
const MAX_NAMED_NODES: usize = 3;

pub(super) enum CandidateKind {
    Pattern,
    /// A rule that adds one branch. It holds the consequent's nodes that belong to the antecedent.
    BranchRule(NodeMap),
    /// A rule that concludes only the variable's label.
    LabelRule,
}

/// An edge of a result, without the constant that it leads to.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct BranchForm {
    is_concluded: bool,
    arrow: Arrow,
    edge_label: Option<u32>,
    is_constant: bool,
    node_label: Option<u32>,
    children: Vec<Self>,
}

/// A one-variable result, split into what its sentence has in common with its variants, and what it names.
pub(super) struct SentenceForm {
    /// The label of the variable unless it is concluded, and the branches at the variable.
    pub branches: (Option<u32>, Vec<BranchForm>),
    /// In the order of `branches`.
    constants: Vec<u32>,
    concluded_label: Option<u32>,
}

impl SentenceForm {
    pub(super) fn new(query: QueryRef, kind: &CandidateKind) -> Self {
        let variable = query.template.find_first_variable();
        let (branches, constants) = list_branches(query, kind, variable, None);
        let label = query.get_value(Column::NodeLabel(variable));
        let concluded_label = label.filter(|_| matches!(kind, CandidateKind::LabelRule));
        Self { branches: (label.filter(|_| concluded_label.is_none()), branches), constants, concluded_label }
    }

    /// `with 'tent' and 'pegs'`
    pub(super) fn format_variant(&self, graph: &Graph) -> String {
        let constants = self.constants.iter().dedup().map(|&node| describe_node(graph.node_name(NodeId(node))));
        let label =
            self.concluded_label.map(|label| format!("the label {}", quote_name(graph.label_name(LabelId(label)))));
        format!("with {}", format_list(&constants.chain(label).collect_vec()))
    }
}

/// Returns the sorted branches that lead from `node` away from `parent`, and their constants.
fn list_branches(
    query: QueryRef,
    kind: &CandidateKind,
    node: usize,
    parent: Option<usize>,
) -> (Vec<BranchForm>, Vec<u32>) {
    let describe_branch = |link: Link| {
        let (children, constants) = list_branches(query, kind, link.to, Some(node));
        let form = BranchForm {
            is_concluded: matches!(kind, CandidateKind::BranchRule(nodes) if !nodes.contains(&link.to)),
            arrow: link.arrow,
            edge_label: query.get_value(Column::EdgeLabel(link.edge)),
            is_constant: query.template.kinds[link.to] == NodeKind::Constant,
            node_label: query.get_value(Column::NodeLabel(link.to)),
            children,
        };
        (form, query.get_value(Column::Constant(link.to)).into_iter().chain(constants).collect_vec())
    };
    let (branches, constants): (_, Vec<_>) =
        query.template.tree.get_child_links(node, parent).map(describe_branch).sorted().unzip();
    (branches, constants.concat())
}

/// `'a', 'b', 'c' and 4 more`
fn format_nodes(graph: &Graph, nodes: &[u32]) -> String {
    let names = nodes.iter().take(MAX_NAMED_NODES).map(|&node| describe_node(graph.node_name(NodeId(node))));
    let remainder = (nodes.len() > MAX_NAMED_NODES).then(|| format!("{} more", nodes.len() - MAX_NAMED_NODES));
    format_list(&names.chain(remainder).collect_vec())
}

/// Names the nodes that have exactly the same neighbours as a constant of `query`, if there are more than two.
pub(super) fn describe_equivalent_nodes(view: &GraphView, query: QueryRef, answers: &[u32]) -> Option<String> {
    let (index, &answer) = (view.get_index()?, answers.first()?);
    let groups = query.template.tree.get_links(query.template.find_first_variable()).filter_map(|link| {
        let (constant, label) =
            (query.get_value(Column::Constant(link.to))?, query.get_value(Column::EdgeLabel(link.edge)));
        let get_neighbours = |node| index.get_neighbours(node, link.arrow.reversed(), label);
        let is_equivalent = |&node: &u32| {
            get_neighbours(node).len() == get_neighbours(constant).len()
                && get_neighbours(node).eq(get_neighbours(constant))
        };
        let others =
            index.get_neighbours(answer, link.arrow, label).filter(|&node| node != constant).filter(is_equivalent);
        Some((std::iter::once(constant).chain(others).collect_vec(), link.arrow))
    });
    let (nodes, arrow) = groups.max_by_key(|(nodes, _)| nodes.len()).filter(|(nodes, _)| nodes.len() > 2)?;
    let (preposition, names) = (["from", "to", "with"][arrow as usize], format_nodes(&index.graph, &nodes));
    Some(format!("These {} nodes have such edges {preposition} exactly the same nodes: {names}.", nodes.len()))
}

/// Names the further `constants` of the rules that hold for mostly the same nodes as a line.
pub(super) fn describe_similar_rules(graph: &Graph, constants: impl Iterator<Item = u32>) -> Option<String> {
    let nodes = constants.unique().collect_vec();
    (!nodes.is_empty()).then(|| format!("Similar rules involve {}.", format_nodes(graph, &nodes)))
}
