//! The subgraph that the members of a pattern induce.

use super::options::Options;
use super::reader::{build_members_sql, get_pattern_id, query_nodes};
use crate::Result;
use crate::graph::{Edge, Graph};
use crate::report::Subgraph;
use crate::store::{Run, Store, StoredResult};

/// Returns a predicate for the edges that `run` used: those of its `layer`, or all.
pub(super) fn create_layer_filter(graph: &Graph, run: &Run) -> Result<impl Fn(&Edge) -> bool + Copy + use<>> {
    let layer = run.parse_options::<Options>()?.layer.and_then(|name| graph.find_label(&name));
    Ok(move |edge: &Edge| layer.is_none_or(|layer| edge.label == layer))
}

pub(super) fn build_member_subgraph(store: &Store, result: &StoredResult) -> Result<Subgraph> {
    let graph = store.load_graph(&result.run.graph)?;
    let members = query_nodes(store, &graph, &build_members_sql(get_pattern_id(store, result)?))?;
    let is_in_layer = create_layer_filter(&graph, &result.run)?;
    let is_induced =
        |edge: &Edge| is_in_layer(edge) && members.contains(&edge.source) && members.contains(&edge.target);
    let mut subgraph = Subgraph::new(graph.clone());
    subgraph.edges = graph.edges().iter().copied().filter(is_induced).collect();
    members.into_iter().for_each(|node| subgraph.add_node(node, "member"));
    Ok(subgraph)
}
