//! Attributes in a search without `focus`. The search runs on a derived graph, in which each value or range is a node.
//!
//! The value node of a test is named by the test's notation, and the label of its edges is the field in brackets. The
//! derived graph keeps the attributes, so a query has the same answers with a test and with an edge to its value node.

use std::borrow::Cow;

use itertools::Itertools;

use super::error::TreeQueryError;
use crate::graph::{Adjacency, Edge, Graph, GraphBuilder, LabelId, TimeInterval};
use crate::levelwise::GraphStatistics;
use crate::pattern::name::quote_name;
use crate::pattern::tree::{Arrow, AttributeTest, Name, Node, Query, RangeKind, Term, ValueSet};
use crate::store::{DerivationStep, GraphInfo, Store};
use crate::{Error, Result};

/// The node label of value nodes.
const VALUE_LABEL: &str = "attribute value";

/// Stores the derived graph of `info`, unless an earlier run has.
pub(super) fn store_derived_graph(store: &Store, info: &GraphInfo) -> Result<GraphInfo> {
    let graph = store.load_graph(info)?;
    if graph.node_attributes().is_empty() {
        return Err(Error::invalid_data(TreeQueryError::NoAttributes));
    }
    if has_value_nodes(&graph) {
        return Ok(info.clone());
    }
    let (step, source) =
        (DerivationStep::MinerOption("with_attributes".to_owned()), format!("{} with attributes as nodes", info.name));
    store.save_derived_graph((info, step), "[attributes]", &source, derive_graph(&graph))
}

pub(super) fn has_value_nodes(graph: &Graph) -> bool {
    graph.find_label(VALUE_LABEL).is_some()
}

fn derive_graph(graph: &Graph) -> Graph {
    // The builder numbers the nodes as `graph` does.
    let mut builder = GraphBuilder::default();
    let labels =
        (0..graph.label_count() as u32).map(|id| builder.add_label(graph.label_name(LabelId(id)))).collect_vec();
    for node in graph.nodes() {
        builder.add_node(graph.node_name(node));
        builder.set_label(node, labels[graph.node_label(node).index()]);
    }
    for edge in graph.edges() {
        builder.add_edge(Edge { label: labels[edge.label.index()], interval: TimeInterval::ALWAYS, ..*edge });
    }
    graph.node_attributes().iter().for_each(|&(node, index)| builder.add_attribute(node, graph.get_attribute(index)));

    let assignments = graph.node_attributes().iter().map(|&(node, attribute)| (attribute as usize, node));
    let owners = Adjacency::from_pairs(graph.attributes().len(), assignments);
    let (directed, value_label) = (!GraphStatistics::from_graph(graph).is_undirected, builder.add_label(VALUE_LABEL));
    for field in graph.attributes().map(|attribute| attribute.field).dedup() {
        let (attributes, label) = (graph.find_field(field), builder.add_label(&format!("[{field}]")));
        let values =
            attributes.clone().map(|index| (graph.get_attribute(index).value, owners.row(index as usize).len()));
        // Nested ranges would imply each other, which the null model of edges does not allow for.
        for (values, indices) in ValueSet::partition_column(field, &values.collect_vec(), RangeKind::Disjoint) {
            let target = builder.add_node(&AttributeTest { field: field.to_owned(), values }.to_string());
            builder.set_label(target, value_label);
            for &source in indices.iter().flat_map(|index| owners.row(attributes.start as usize + index)) {
                builder.add_edge(Edge { source, target, label, directed, interval: TimeInterval::ALWAYS });
            }
        }
    }
    builder.finish()
}

/// Whether an edge with this label may lead to a value node.
#[inline]
pub(super) fn is_attribute_label(label: &str) -> bool {
    label.starts_with('[')
}

/// The test whose notation is `name`.
fn parse_test(name: &str) -> Option<AttributeTest> {
    let query: Query = name.starts_with('[').then(|| format!("x {name}").parse().ok())??;
    query.iter_attributes().next().map(|(_, test)| test.clone()).filter(|test| test.to_string() == name)
}

/// A node as a remark names it: `'git'`, or `office Boston` for a value node.
pub(super) fn describe_node(name: &str) -> String {
    parse_test(name).map_or_else(|| quote_name(name), |test| test.describe())
}

/// Replaces each leaf that is a value node by its test.
pub(super) fn to_attribute_form(query: Query) -> Query {
    let tree = query.tree();
    let find_test = |node: usize| {
        let (Term::Constant(name), Ok(link)) = (&query.nodes()[node].term, tree.get_links(node).exactly_one()) else {
            return None;
        };
        let label = &query.nodes()[link.edge].edge_label.as_ref()?.text;
        let test =
            parse_test(&name.text).filter(|test| *label == format!("[{}]", test.field) && link.arrow != Arrow::Out)?;
        Some((link.to, test))
    };
    let tests = tree.nodes().map(find_test).collect_vec();
    if tests.iter().all(Option::is_none) {
        return query;
    }
    let kept_nodes = tree.nodes().filter(|&node| tests[node].is_none()).collect_vec();
    let (mut tree, mut nodes): (_, Vec<Node>) =
        (tree.reorder_nodes(&kept_nodes), kept_nodes.iter().map(|&node| query.nodes()[node].clone()).collect());
    nodes[0].edge_label = None;
    for (owner, test) in tests.into_iter().flatten() {
        tree.add_child(kept_nodes.partition_point(|&node| node < owner), Arrow::Out);
        nodes.push(Node::new(Term::Attribute(test), None, None));
    }
    Query::new(tree, nodes)
}

/// Replaces each test by an edge to its value node, if `graph` has them all.
pub(super) fn to_edge_form<'a>(query: &'a Query, graph: &Graph) -> Cow<'a, Query> {
    let mut names = query.iter_attributes().map(|(_, test)| test.to_string()).peekable();
    if names.peek().is_none() || names.any(|name| graph.find_node(&name).is_none()) {
        return Cow::Borrowed(query);
    }
    let convert_node = |node: &Node| match &node.term {
        Term::Attribute(test) => {
            Node::new(Term::Constant(Name::new(test.to_string())), None, Some(format!("[{}]", test.field)))
        }
        _ => node.clone(),
    };
    Cow::Owned(query.with_nodes(query.nodes().iter().map(convert_node).collect()))
}
