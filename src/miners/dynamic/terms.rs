//! The labels, states and changes of stored results, for exact search. Each state and each change is a condition.

use super::input_graph::load_run_graph;
use super::options::NodeLabels;
use super::settings::Settings;
use super::structure::{PatternStructure, load_structure};
use super::tag::{Effect, Tag};
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::pattern::name::format_label;
use crate::report::index::{Term, TermKind, TermReader};
use crate::store::{ResultKind, Run, Store, StoredResult};

pub(super) fn create_term_reader<'a>(store: &'a Store, run: &Run) -> Result<TermReader<'a>> {
    let graph = load_run_graph(store, run)?;
    let has_named_labels = run.parse_options::<Settings>()?.options.node_labels == Some(NodeLabels::Names);
    let mut result = StoredResult { run: run.clone(), kind: ResultKind::Pattern, id: 0 };
    Ok(Box::new(move |row, terms| {
        (result.kind, result.id) = (row.kind, row.id);
        let PatternStructure { graph: pattern, bindings, .. } = load_structure(store, &result)?;
        bindings.iter().flat_map(|binding| &binding.nodes).for_each(|&node| terms.push_term(Term::from_node(node)));
        let nodes = pattern.vertices.iter().map(|&tag| ("node", tag));
        for (element, tag) in nodes.chain(pattern.edges.iter().map(|edge| ("edge", edge.label))) {
            for name in [tag.old_label, tag.new_label].map(|label| graph.label_name(label)) {
                match graph.find_node(name).filter(|_| has_named_labels && element == "node") {
                    Some(node) => terms.push_term(Term::from_node(node)),
                    None => terms.push_text(TermKind::Label, name),
                }
            }
            if tag.is_preexisting() {
                terms.push_text(TermKind::Condition, &describe_element(&graph, element, tag.old_label));
            }
            // The changes of a rule are those of its pattern, and so they become its conclusions.
            if row.kind != ResultKind::Rule {
                terms.push_text(TermKind::Condition, &describe_change(&graph, element, tag));
            }
        }
        Ok(())
    }))
}

/// `packed node`
fn describe_element(graph: &Graph, element: &str, label: LabelId) -> String {
    if label == LabelId::NONE {
        element.to_owned()
    } else {
        format!("{} {element}", format_label(graph.label_name(label)))
    }
}

/// `packed node becomes closed`, or an empty string if nothing changes.
fn describe_change(graph: &Graph, element: &str, tag: Tag) -> String {
    let [before, after] = [tag.old_label, tag.new_label].map(|label| describe_element(graph, element, label));
    match tag.effect {
        Effect::Unchanged => String::new(),
        Effect::Relabelled => format!("{before} becomes {}", format_label(graph.label_name(tag.new_label))),
        Effect::Deleted => format!("{before} is deleted"),
        Effect::Added => format!("{after} is added"),
        Effect::Missing => format!("{after} is not added"),
    }
}
