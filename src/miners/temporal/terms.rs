//! The labels and edges of stored events and rules, for exact search. Each edge of an event is a condition.

use super::event::Event;
use crate::pattern::name::format_label;
use crate::pattern::tree::{Arrow, push_arrow};
use crate::report::index::{TermKind, TermReader};

pub(super) fn create_term_reader<'a>() -> TermReader<'a> {
    Box::new(|row, terms| {
        // Both sides of a rule can have the same edge.
        if let Some(consequent_id) = row.consequent_id {
            terms.push_conclusions(consequent_id);
            return Ok(());
        }
        let event: Event = serde_json::from_str(row.detail)?;
        event.nodes.iter().for_each(|label| terms.push_text(TermKind::Label, label));
        let format_node = |node: usize| match (if node == 0 { "u" } else { "_" }, event.nodes[node].as_str()) {
            (variable, "") => variable.to_owned(),
            (variable, label) => format!("{variable}:{}", format_label(label)),
        };
        for edge in &event.edges {
            let mut text = format_node(edge.source) + " ";
            let arrow = if edge.directed { Arrow::Out } else { Arrow::Undirected };
            push_arrow(&mut text, arrow, Some(edge.label.as_str()).filter(|label| !label.is_empty()));
            terms.push_text(TermKind::Condition, &(text + &format_node(edge.target)));
            terms.push_text(TermKind::Label, &edge.label);
        }
        Ok(())
    })
}
