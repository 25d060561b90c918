//! Conversion of a query with names to a template and a key of ids.

use super::error::LevelwiseError;
use super::index::AdjacencyIndex;
use super::names::{resolve_attribute, resolve_label, resolve_node};
use super::options::Labels;

use crate::graph::LabelId;
use crate::pattern::simulation::{EdgeFilter, SubgraphPattern, VertexFilter};
use crate::pattern::tree::{Arrow, Column, Key, Name, NodeKind, Query, QueryError, Template, Term};

/// A query in terms of ids.
#[derive(Clone, Debug)]
pub(crate) struct ResolvedQuery {
    pub template: Template,
    pub key: Key,
    /// For each attribute test: its node, and the ascending attributes of which that node must have one. Only
    /// [`super::QueryMatcher`] evaluates them.
    pub filters: Vec<(usize, Vec<u32>)>,
}

impl ResolvedQuery {
    pub(crate) fn new(template: Template, key: Key) -> Self {
        Self { template, key, filters: Vec::new() }
    }

    /// Resolves a user's query. `labels` defaults to edge labels, plus node labels if the query has one.
    pub(crate) fn resolve(query: &Query, labels: Option<Labels>, index: &AdjacencyIndex) -> Result<Self, QueryError> {
        let AdjacencyIndex { graph, statistics, .. } = index;
        let labels = labels.unwrap_or(Labels::new(true, query.nodes().iter().any(|node| node.label.is_some())));

        let to_query_error = |name: &Name, error: LevelwiseError| query.create_error(name.offset, error.to_string());
        let mut resolved = Self::resolve_with(
            query,
            labels,
            index,
            |name| resolve_node(graph, &name.text).map_err(|error| to_query_error(name, error)),
            |name| match name.text.as_str() {
                "" => Ok(LabelId::NONE.0),
                text => resolve_label(graph, text).map_err(|error| to_query_error(name, error)),
            },
        )?;
        for (id, (node, test)) in (resolved.template.tree.node_count()..).zip(query.iter_attributes()) {
            let to_query_error =
                |error: LevelwiseError| query.create_error(query.nodes()[id].edge_offset, error.to_string());
            resolved.filters.push((node, resolve_attribute(graph, test).map_err(to_query_error)?));
        }
        match query.tree().edges().find(|&edge| query.tree().get_parent(edge).1 == Arrow::Undirected) {
            Some(edge) if !statistics.is_undirected => {
                Err(query.create_error(query.nodes()[edge].edge_offset, "the graph is directed: write -> or <-"))
            }
            _ => Ok(resolved),
        }
    }

    /// Resolves a stored query of a run with these `labels`, possibly against another graph. Returns `None` if the
    /// graph lacks one of its names, in which case the query has no answers.
    pub(crate) fn resolve_exact(query: &Query, labels: Labels, index: &AdjacencyIndex) -> Option<Self> {
        let find_node = |name: &Name| index.graph.find_node(&name.text).map(|node| node.0).ok_or(());
        let find_label = |name: &Name| index.graph.find_label(&name.text).map(|label| label.0).ok_or(());
        let resolved = Self::resolve_with(query, labels, index, find_node, find_label).ok()?;
        let filters = query.iter_attributes().map(|(node, test)| (node, test.find_attributes(&index.graph)));
        Some(Self { filters: filters.collect(), ..resolved })
    }

    fn resolve_with<E>(
        query: &Query,
        labels: Labels,
        index: &AdjacencyIndex,
        find_node: impl Fn(&Name) -> Result<u32, E>,
        find_label: impl Fn(&Name) -> Result<u32, E>,
    ) -> Result<Self, E> {
        let get_label_id = |name: &Option<Name>| name.as_ref().map(&find_label).transpose();
        let (mut kinds, mut values) = (Vec::new(), Vec::new());
        for (id, node) in query.nodes().iter().enumerate() {
            let get_node_label = || get_label_id(&node.label);
            let (kind, node_label) = match &node.term {
                Term::Variable(_) => (NodeKind::Variable, get_node_label()?),
                Term::Existential => (NodeKind::Existential, get_node_label()?),
                Term::Attribute(_) => continue,
                Term::Constant(name) => {
                    let constant = find_node(name)?;
                    values.push((Column::Constant(id), constant));
                    (NodeKind::Constant, labels.uses_node_labels().then(|| index.get_node_label(constant)))
                }
            };
            kinds.push(kind);
            values.extend(node_label.map(|label| (Column::NodeLabel(id), label)));
            let edge_label = get_label_id(&node.edge_label)?;
            values.extend(edge_label.map(|label| (Column::EdgeLabel(id), label)));
        }
        values.sort_unstable();
        let (columns, key) = values.into_iter().unzip();
        // In an undirected graph, a directed pattern edge is equivalent to an undirected one.
        let tree =
            if index.statistics.is_undirected { query.get_structure().to_undirected() } else { query.get_structure() };
        Ok(Self::new(Template { tree, kinds, columns }, key))
    }
}

/// Converts a stored query of a run with these `labels` to a pattern for subgraph extraction, without its attributes.
pub(crate) fn to_subgraph_pattern(query: &Query, labels: Labels) -> SubgraphPattern<'_> {
    fn get_label_filter(name: &Option<Name>, is_used: bool) -> Option<&str> {
        is_used.then(|| name.as_ref().map_or("", |name| &name.text))
    }
    let node_count = query.get_structure().node_count();
    let vertices = query.nodes()[..node_count].iter().map(|node| match &node.term {
        Term::Constant(name) => VertexFilter { role: "constant".to_owned(), name: Some(&name.text), label: None },
        term => {
            let label = get_label_filter(&node.label, labels.uses_node_labels());
            VertexFilter { role: term.to_string(), name: None, label }
        }
    });
    let edges = query.iter_edges().take(node_count - 1).map(|([source, target], directed, name)| EdgeFilter {
        source,
        target,
        directed,
        label: get_label_filter(name, labels.uses_edge_labels()),
    });
    SubgraphPattern { vertices: vertices.collect(), edges: edges.collect() }
}
