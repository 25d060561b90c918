//! The labels and edges of stored rules, for exact search. Each edge of a rule is a condition.

use super::storage::ARROW_CODES;
use crate::Error;
use crate::graph::{Graph, LabelId};
use crate::pattern::tree::{Arrow, push_arrow};
use crate::report::index::{TermKind, TermReader};
use crate::store::StoreError;

/// Decodes the `detail` that [`super::storage`] describes. No list has the rules of a prediction model.
pub(super) fn create_term_reader(graph: &Graph) -> TermReader<'_> {
    Box::new(move |row, terms| {
        if row.family == Some(super::stored_rule::MODEL_FAMILY) {
            return Ok(());
        }
        let detail: Vec<u64> = serde_json::from_str(row.detail)?;
        let (&[.., head_label, first_label], edges) =
            detail.split_first_chunk::<5>().ok_or_else(|| Error::invalid_data(StoreError::Corrupt))?;
        let (edges, get_name) = (edges.as_chunks().0, |label: u64| graph.label_name(LabelId(label as u32)));
        let format_edge = |arrow, label| {
            let mut text = String::new();
            push_arrow(&mut text, arrow, Some(get_name(label)).filter(|name| !name.is_empty()));
            text.trim_end().to_owned()
        };
        let mut head_arrow = Arrow::Out;
        for &[arrow_code, edge_label, node_label] in edges {
            let arrow = ARROW_CODES[arrow_code as usize % ARROW_CODES.len()];
            head_arrow = if arrow == Arrow::Undirected { arrow } else { Arrow::Out };
            terms.push_text(TermKind::Condition, &format_edge(arrow, edge_label));
            [edge_label, node_label].into_iter().for_each(|label| terms.push_text(TermKind::Label, get_name(label)));
        }
        [head_label, first_label].into_iter().for_each(|label| terms.push_text(TermKind::Label, get_name(label)));
        let head = terms.intern_text(TermKind::Condition, &format_edge(head_arrow, head_label));
        terms.push_term(head.to_conclusion());
        Ok(())
    })
}
