//! The nodes and the pairs of nodes that satisfy the conditions of a pattern.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use crate::graph::properties::parse_record;
use crate::graph::{Adjacency, Graph, LabelId};
use crate::levelwise::{resolve_attribute, resolve_label, resolve_node};
use crate::pattern::general::{EdgeCondition, GraphPattern};
use crate::pattern::tree::{AttributeTest, Name, Term};
use crate::{Error, Result};

/// The pairs that one [`EdgeCondition`] matches: the ascending targets of each source, then the sources of each target.
pub(super) type PairIndex = [Adjacency<u32>; 2];

fn to_error(pattern: &GraphPattern, offset: usize, error: impl ToString) -> Error {
    Error::invalid_argument(pattern.create_error(offset, error.to_string()))
}

fn find_label(pattern: &GraphPattern, graph: &Graph, name: &Name) -> Result<LabelId> {
    // Combined labels are not sorted, so this is a linear search.
    match (0..graph.label_count() as u32).map(LabelId).find(|&label| graph.label_name(label) == name.text) {
        Some(label) => Ok(label),
        None => resolve_label(graph, &name.text).map(LabelId).map_err(|error| to_error(pattern, name.offset, error)),
    }
}

/// Returns the graph nodes that satisfy the conditions on `node` alone.
pub(super) fn select_nodes(pattern: &GraphPattern, graph: &Graph, node: usize) -> Result<FixedBitSet> {
    let node = &pattern.nodes[node];
    let labels: Vec<_> = node.labels.iter().map(|name| find_label(pattern, graph, name)).try_collect()?;
    let resolve_test =
        |(test, offset): &(_, usize)| resolve_attribute(graph, test).map_err(|error| to_error(pattern, *offset, error));
    let tests: Vec<Vec<u32>> = node.tests.iter().map(resolve_test).try_collect()?;
    let constant = match &node.term {
        Term::Constant(name) => {
            Some(resolve_node(graph, &name.text).map_err(|error| to_error(pattern, name.offset, error))?)
        }
        _ => None,
    };
    let mut nodes = FixedBitSet::with_capacity(graph.node_count());
    for node in graph.nodes().filter(|node| constant.is_none_or(|constant| constant == node.0)) {
        let has_label =
            |&label: &LabelId| graph.node_label(node) == label || graph.iter_node_labels(node).contains(&label);
        let passes_test = |attributes: &Vec<u32>| {
            graph.iter_node_attributes(node).any(|attribute| attributes.binary_search(&attribute).is_ok())
        };
        nodes.set(node.index(), labels.iter().all(has_label) && tests.iter().all(passes_test));
    }
    Ok(nodes)
}

/// `graph` must have its properties if `condition` compares any.
pub(super) fn select_pairs(pattern: &GraphPattern, graph: &Graph, condition: &EdgeCondition) -> Result<PairIndex> {
    let label = condition.label.as_ref().map(|name| find_label(pattern, graph, name)).transpose()?;
    for (test, offset) in &condition.tests {
        let names = graph.edge_properties().list_columns().into_iter().map(|column| column.name).collect_vec();
        if !names.contains(&test.field) {
            let known_names = if names.is_empty() { "none".to_owned() } else { names.join(", ") };
            return Err(to_error(
                pattern,
                *offset,
                format!("no edge has the property '{}'; the graph has {known_names}", test.field),
            ));
        }
    }
    let passes_test = |edge_index: usize, AttributeTest { field, values }: &AttributeTest| {
        graph.edge_properties().iter_records(edge_index).map(parse_record).any(|record| match record.get(field) {
            Some(serde_json::Value::String(text)) => values.is_text(text),
            Some(number) => {
                values.is_text(&number.to_string())
                    || number.as_f64().is_some_and(|number| values.contains_number(number))
            }
            None => false,
        })
    };
    let edges = graph.edges().iter().enumerate().filter(|(index, edge)| {
        label.is_none_or(|label| edge.label == label)
            && condition.directed.is_none_or(|directed| edge.directed == directed)
            && condition.tests.iter().all(|(test, _)| passes_test(*index, test))
    });
    let pairs = edges.flat_map(|(_, edge)| {
        let reverse = (condition.is_reversible || !edge.directed).then_some([edge.target.0, edge.source.0]);
        std::iter::once([edge.source.0, edge.target.0]).chain(reverse)
    });
    let pairs = pairs.collect_vec();
    Ok([0, 1].map(|side| {
        Adjacency::from_pairs_deduplicated(
            graph.node_count(),
            pairs.iter().map(|pair| (pair[side] as usize, pair[1 - side])),
        )
    }))
}
