//! Resolves the antecedent of `rules --lhs` to the items of a focused run.

use itertools::Itertools;

use super::condition::{Step, Terminal};
use super::items::Items;
use crate::miners::tree_queries::focus_options::CONDITION_LIMIT;
use crate::pattern::tree::{Name, Query, Term};
use crate::{Error, Result};

/// Returns the ascending ids of the items that are the branches of `query`. A label that `query` omits matches any.
pub(super) fn resolve_antecedent(query: &Query, items: &Items) -> Result<Vec<u32>> {
    let create_error = |offset: usize, message: &str| Error::invalid_argument(query.create_error(offset, message));
    let Ok((variable, _)) = query.iter_variables().exactly_one() else {
        return Err(create_error(0, "the run has a `focus`, so an antecedent has exactly one variable"));
    };
    let get_text = |name: &Option<Name>| name.as_ref().map(|name| name.text.clone());
    if let Some(label) = &query.nodes()[variable].label
        && Some(label.text.as_str()) != items.graph.get_type_label(items.graph.focus_type)
    {
        return Err(create_error(label.offset, &format!("the run has `focus={}`", items.graph.focus_name)));
    }
    let mut ids = Vec::new();
    for mut link in query.tree().get_links(variable) {
        let (offset, mut parent, mut steps) = (query.nodes()[link.edge].edge_offset, variable, Vec::new());
        let terminal = loop {
            let (node, edge_label) = (&query.nodes()[link.to], get_text(&query.nodes()[link.edge].edge_label));
            if let Term::Attribute(test) = &node.term {
                break Terminal::Attribute(test.clone());
            }
            steps.push(Step { arrow: link.arrow, edge_label, node_label: get_text(&node.label) });
            match (&node.term, query.tree().get_child_links(link.to, Some(parent)).at_most_one()) {
                (Term::Constant(name), Ok(None)) => break Terminal::Constant(name.text.clone()),
                (Term::Existential, Ok(Some(next))) => (parent, link) = (link.to, next),
                _ => {
                    return Err(create_error(
                        offset,
                        "a condition is one path that ends in an attribute or a constant",
                    ));
                }
            }
        };
        let is_compatible = |(given, own): (&Step, &Step)| {
            let labels = [(&given.edge_label, &own.edge_label), (&given.node_label, &own.node_label)];
            given.arrow == own.arrow && labels.iter().all(|(given, own)| given.is_none() || given == own)
        };
        let matching_ids = items.items.iter().map(|item| &item.condition).positions(|condition| {
            condition.terminal == terminal
                && condition.steps.len() == steps.len()
                && steps.iter().zip(&condition.steps).all(is_compatible)
        });
        ids.push(match matching_ids.at_most_one() {
            Ok(Some(id)) => id as u32,
            Ok(None) => {
                let message =
                    "this is no frequent condition of the run; the view lode_rule_conditions lists those in use";
                return Err(create_error(offset, message));
            }
            Err(_) => return Err(create_error(offset, "this matches several conditions of the run; add its labels")),
        });
    }
    let ids = ids.into_iter().sorted().dedup().collect_vec();
    if !(1..=CONDITION_LIMIT).contains(&ids.len()) {
        return Err(create_error(0, &format!("an antecedent has from 1 to {CONDITION_LIMIT} conditions")));
    }
    Ok(ids)
}
