//! Splits a rule into its conditions.

use super::query::{Node, Query, Rule, Term};
use super::shape::Link;
use crate::pattern::name::format_label;

/// A part of a query that starts at a variable, and extends to the leaves and to the next variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Branch {
    /// In the notation. It omits the variable if the rule has only one.
    pub text: String,
    /// The field and value of its only attribute, or the edge label and name of its only constant.
    pub field: Option<String>,
    pub value: Option<String>,
}

/// Returns the branches of the antecedent, and what the rule adds to them.
pub fn split_rule(Rule { antecedent, consequent, head }: &Rule) -> [Vec<Branch>; 2] {
    let names_variable = antecedent.iter_variables().count() > 1;
    let [premises, mut conclusions] = [antecedent, consequent].map(|query| list_branches(query, names_variable));
    conclusions.retain(|branch| !premises.contains(branch));
    // The branches of a merged or bound variable change their text, but the rule does not add them.
    if !head.is_empty() && consequent.nodes().len() <= antecedent.nodes().len() {
        conclusions.clear();
    }
    conclusions.extend(head.iter().map(|(variable, term)| {
        let value = if let Term::Constant(name) = term { Some(name.text.clone()) } else { None };
        Branch { text: format!("{variable} = {term}"), field: None, value }
    }));
    [premises, conclusions]
}

/// The label of a variable counts as a branch of its own.
fn list_branches(query: &Query, names_variable: bool) -> Vec<Branch> {
    let (variables, mut branches) = (query.get_sorted_variables(), Vec::new());
    for &(variable, name) in &variables {
        if let Some(label) = &query.nodes()[variable].label {
            let text = format!("{name}:{}", format_label(&label.text));
            branches.push(Branch { text, field: Some("label".to_owned()), value: Some(label.text.clone()) });
        }
        for link in query.tree().get_links(variable) {
            // A branch between variables is listed once: at the one that is closest to the first variable.
            if !query.tree().branch_contains(link.to, variable, &|node| node == variables[0].0) {
                let branch = extract_branch(query, variable, link);
                let text = branch.to_string().split_off(if names_variable { 0 } else { name.len() + 1 });
                let mut values = branch.nodes().iter().filter_map(|node| match &node.term {
                    Term::Constant(name) => {
                        Some((node.edge_label.as_ref().map(|label| label.text.clone()), name.text.clone()))
                    }
                    Term::Attribute(test) => Some((Some(test.field.clone()), test.values.format_cell())),
                    _ => None,
                });
                let (field, value) = values.next().filter(|_| values.next().is_none()).unzip();
                branches.push(Branch { text, field: field.flatten().filter(|field| !field.is_empty()), value });
            }
        }
    }
    branches
}

fn extract_branch(query: &Query, variable: usize, link: Link) -> Query {
    let copy_node = |id: usize, edge: Option<usize>| {
        let Node { term, label, .. } = query.nodes()[id].clone();
        let edge_label = edge.and_then(|edge| query.nodes()[edge].edge_label.clone());
        Node { label: label.filter(|_| !matches!(term, Term::Variable(_))), term, edge_label, edge_offset: 0 }
    };
    let (mut order, mut nodes, mut pending) = (vec![variable], vec![copy_node(variable, None)], vec![(variable, link)]);
    while let Some((from, link)) = pending.pop() {
        order.push(link.to);
        nodes.push(copy_node(link.to, Some(link.edge)));
        if !matches!(query.nodes()[link.to].term, Term::Variable(_)) {
            let start = pending.len();
            pending.extend(query.tree().get_child_links(link.to, Some(from)).map(|next| (link.to, next)));
            pending[start..].reverse();
        }
    }
    Query::new(query.tree().reorder_nodes(&order), nodes)
}
