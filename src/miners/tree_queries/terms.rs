//! The constants and labels of stored queries, for exact search. Each edge at a constant is a condition.

use rustc_hash::FxHashMap;

use super::focus::{self, is_focused_run};
use super::reader::ResultReader;
use super::value_nodes::{is_attribute_label, to_attribute_form};
use crate::graph::{Graph, LabelId, NodeId};
use crate::pattern::tree::{self, Arrow, Column, Name, Node, Query, Template, Tree};
use crate::report::index::{Term, TermIndex, TermKind, TermReader};
use crate::store::{ResultKind, Run, Store};

/// The direction of an edge towards a constant, its label, and the constant.
type ConstantEdge = (Arrow, Option<u32>, u32);

pub(super) fn create_term_reader<'a>(store: &'a Store, run: &'a Run, graph: &'a Graph) -> TermReader<'a> {
    if is_focused_run(run) {
        return focus::create_term_reader(store, run, graph);
    }
    let (mut reader, mut conditions) = (ResultReader::new(store, run), FxHashMap::default());
    Box::new(move |row, terms| {
        let query = match (row.kind, row.antecedent_id, row.consequent_id) {
            (ResultKind::Pattern, ..) => {
                Some(reader.decode_pattern(row.family.unwrap_or_default() as usize, row.detail)?)
            }
            // An antecedent that is not a stored pattern follows from the consequent.
            (_, None, Some(consequent_id)) if row.detail.starts_with('[') => {
                let consequent = reader.load_pattern(consequent_id)?;
                Some(reader.decode_antecedent(row.detail, &consequent)?.0)
            }
            _ => None,
        };
        if let Some((template, key)) = query {
            push_query_terms(graph, (&template, &key), &mut conditions, terms);
        }
        Ok(())
    })
}

fn push_query_terms(
    graph: &Graph,
    (template, key): (&Template, &[u32]),
    conditions: &mut FxHashMap<ConstantEdge, Term>,
    terms: &mut TermIndex,
) {
    for (&column, &value) in template.columns.iter().zip(key) {
        match column {
            Column::Constant(node) => {
                terms.push_term(Term::from_node(NodeId(value)));
                for link in template.tree.get_links(node) {
                    let edge = (link.arrow.reversed(), template.get_value(key, Column::EdgeLabel(link.edge)), value);
                    let intern_edge = || terms.intern_text(TermKind::Condition, &format_branch(graph, edge));
                    let term = *conditions.entry(edge).or_insert_with(intern_edge);
                    terms.push_term(term);
                }
            }
            // The notation does not show the label of a constant.
            Column::NodeLabel(node) if template.find_column(Column::Constant(node)).is_some() => {}
            _ if is_attribute_label(graph.label_name(LabelId(value))) => {}
            _ => terms.push_text(TermKind::Label, graph.label_name(LabelId(value))),
        }
    }
}

/// `-[bought]-> 'ink'`, or `[age > 30]` for a value node.
fn format_branch(graph: &Graph, (arrow, label, constant): ConstantEdge) -> String {
    let mut shape = Tree::default();
    shape.add_child(0, arrow);
    let constant = tree::Term::Constant(Name::new(graph.node_name(NodeId(constant))));
    let label = label.map(|label| graph.label_name(LabelId(label)).to_owned());
    let nodes = vec![Node::new(tree::Term::Existential, None, None), Node::new(constant, None, label)];
    to_attribute_form(Query::new(shape, nodes)).to_string().split_off("_ ".len())
}
