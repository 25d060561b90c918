//! The occurrences of a stored pattern, as table rows and as a subgraph.

use itertools::Itertools;

use super::explain::format_edges;
use super::witness::{Occurrence, read_witness, read_witness_prefix};
use crate::Result;
use crate::graph::Edge;
use crate::pattern::name::quote_name;
use crate::report::{RowSink, Subgraph, Value};
use crate::store::{Store, StoredResult};

/// Writes one row for each occurrence of the witness or each look-alike, with one column for each member of the pattern.
pub(super) fn write_matches(
    store: &Store,
    result: &StoredResult,
    limit: Option<u64>,
    sink: &mut dyn RowSink,
) -> Result<()> {
    let limit = limit.map_or(usize::MAX, |limit| limit as usize);
    let (witness, _) = read_witness_prefix(store, result, limit)?;
    // The names are quoted, so that a node named "cost" does not collide with that column.
    let member_columns = witness.members.iter().map(|name| quote_name(name)).collect_vec();
    let columns = ["occurrence", "cost"].into_iter().chain(member_columns.iter().map(String::as_str));
    sink.write_header(&columns.chain(["missing", "extra"]).collect_vec())?;
    for (number, Occurrence { nodes, cost, missing, extra, .. }) in (1..).zip(witness.get_shown_occurrences()) {
        let differences = [missing, extra].map(|edges| format_edges(nodes, edges));
        let texts = nodes.iter().cloned().chain(differences).map(Value::Text);
        sink.write_row([Value::Integer(number), Value::Real(*cost)].into_iter().chain(texts).collect())?;
    }
    Ok(())
}

/// Returns the union of the subgraphs that the pattern and each occurrence of its witness induce.
pub(super) fn get_matched_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let (witness, graph) = (read_witness(store, result)?, store.load_graph(&result.run.graph)?);
    let mut subgraph = Subgraph::new(graph.clone());
    let occurrences = (1..).zip(witness.get_shown_occurrences());
    let roles = occurrences.map(|(number, occurrence)| (format!("occurrence {number}"), &occurrence.nodes));
    for (role, names) in roles.chain([("pattern".to_owned(), &witness.members)]) {
        names.iter().filter_map(|name| graph.find_node(name)).for_each(|node| subgraph.add_node(node, &role));
    }
    let is_induced = |edge: &Edge| {
        let roles = subgraph.nodes.get(&edge.source).zip(subgraph.nodes.get(&edge.target));
        roles.is_some_and(|(source_roles, target_roles)| !source_roles.is_disjoint(target_roles))
    };
    subgraph.edges = graph.edges().iter().copied().filter(is_induced).collect();
    Ok(subgraph)
}
