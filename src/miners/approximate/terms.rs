//! The nodes and labels of stored patterns, for exact search.

use serde::Deserialize;

use super::options::Options;
use crate::Result;
use crate::graph::{Graph, NodeId};
use crate::report::index::{Term, TermKind, TermReader};
use crate::store::Run;

#[derive(Deserialize)]
struct StoredMembers {
    members: Vec<u32>,
}

pub(super) fn create_term_reader<'a>(run: &Run, graph: &'a Graph) -> Result<TermReader<'a>> {
    let is_by_label = run.parse_options::<Options>()?.by_label;
    Ok(Box::new(move |row, terms| {
        for node in serde_json::from_str::<StoredMembers>(row.detail)?.members.into_iter().map(NodeId) {
            terms.push_term(Term::from_node(node));
            let labels = graph.iter_node_labels(node).filter(|_| is_by_label);
            labels.for_each(|label| terms.push_text(TermKind::Label, graph.label_name(label)));
        }
        Ok(())
    }))
}
