//! The labels and edges of stored patterns, for exact search. Each edge with the labels of its endpoints is a condition.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::graph::{Graph, LabelId};
use crate::pattern::name::format_label;
use crate::pattern::tree::{Arrow, push_arrow};
use crate::report::index::{TermKind, TermReader};

/// The column `detail`, which `views.sql` describes.
#[derive(Deserialize)]
struct PatternDetail(Vec<String>, Vec<u64>, IgnoredAny, #[serde(default)] IgnoredAny);

pub(super) fn create_term_reader(graph: &Graph) -> TermReader<'_> {
    Box::new(move |row, terms| {
        let PatternDetail(node_labels, edges, ..) = serde_json::from_str(row.detail)?;
        node_labels.iter().for_each(|label| terms.push_text(TermKind::Label, label));
        for edge in edges {
            let (label, is_directed) = (graph.label_name(LabelId((edge >> 13) as u32)), edge >> 12 & 1 == 1);
            let mut endpoints = [edge >> 6 & 63, edge & 63].map(|node| match node_labels.get(node as usize) {
                Some(label) if !label.is_empty() => format!("_:{}", format_label(label)),
                _ => "_".to_owned(),
            });
            if !is_directed {
                endpoints.sort();
            }
            let (mut text, arrow) =
                (format!("{} ", endpoints[0]), if is_directed { Arrow::Out } else { Arrow::Undirected });
            push_arrow(&mut text, arrow, Some(label).filter(|label| !label.is_empty()));
            terms.push_text(TermKind::Condition, &(text + &endpoints[1]));
            terms.push_text(TermKind::Label, label);
        }
        Ok(())
    })
}
