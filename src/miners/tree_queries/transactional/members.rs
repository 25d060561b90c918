//! The member graphs in which one stored query has an answer.

use fixedbitset::FixedBitSet;

use crate::comparison::Measurement;
use crate::graph::{Collection, Graph, NodeId};
use crate::levelwise::{AdjacencyIndex, ResolvedQuery};
use crate::miners::tree_queries::query_ref::QueryRef;
use crate::pattern::tree::Column;
use crate::search::RunContext;
use crate::{Error, Result};

pub(super) fn load_collection(graph: &Graph) -> Result<Collection> {
    Collection::from_graph(graph).ok_or_else(|| Error::invalid_argument(Collection::REQUIREMENT))
}

/// Evaluates `query` by semi-joins from its leaves to its root.
pub(super) fn find_members(query: QueryRef, index: &AdjacencyIndex, collection: &Collection) -> FixedBitSet {
    let tree = &query.template.tree;
    let select_nodes = |node: usize| {
        let (label, mut nodes) =
            (query.get_value(Column::NodeLabel(node)), FixedBitSet::with_capacity(index.node_count()));
        nodes.extend(
            (0..index.node_count()).filter(|&value| label.is_none_or(|label| index.has_label(value as u32, label))),
        );
        nodes
    };
    let mut images: Vec<_> = tree.nodes().map(select_nodes).collect();
    // A node's index is higher than its parent's, and is also that of the edge between them.
    for child in (1..tree.node_count()).rev() {
        let ((parent, arrow), label) = (tree.get_parent(child), query.get_value(Column::EdgeLabel(child)));
        let adjacency = index.get_adjacency(arrow, label.is_some());
        let has_edge = |&value: &usize| {
            let mut slots = adjacency.rows.row(value).iter().map(|&slot| adjacency.slots[slot as usize]);
            slots
                .any(|slot| label.is_none_or(|label| slot.label == label) && images[child].contains(slot.node as usize))
        };
        images[parent] = images[parent].ones().filter(has_edge).collect();
    }
    images[0].ones().map(|node| collection.get_member(NodeId(node as u32)) as usize).collect()
}

/// Measures each of `queries` as a share of the member graphs. `None` is a query without answers.
pub(in crate::miners::tree_queries) fn count_member_graphs(
    queries: &[Option<ResolvedQuery>],
    index: &AdjacencyIndex,
    context: &RunContext,
) -> Result<Vec<Measurement>> {
    let collection = load_collection(&index.graph)?;
    let measure_query = |query: &Option<ResolvedQuery>| {
        context.check_cancelled()?;
        let support = query.as_ref().map_or(0, |query| find_members(query.into(), index, &collection).count_ones(..));
        Ok(Measurement { support: support as u64, total: collection.member_count() as u64 })
    };
    queries.iter().map(measure_query).collect()
}
