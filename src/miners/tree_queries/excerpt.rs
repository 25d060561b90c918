//! Access to a graph that is either in memory or remote. The store holds only an *excerpt* of a remote graph: all of its
//! labels, the nodes that results name, and a summary.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::node_types::NodeTypes;
use crate::Result;
use crate::graph::{Edge, Graph, GraphBuilder, LabelId, TimeInterval};
use crate::levelwise::{AdjacencyIndex, GraphStatistics, Labels};
use crate::pattern::tree::{Arrow, Template};
use crate::sql::{Dialect, FrequencyTable};
use crate::store::{GraphInfo, Store};

pub(super) enum GraphView {
    Local(Arc<AdjacencyIndex>),
    /// The graph has no edges.
    Excerpt(Box<Graph>, Box<RemoteSummary>),
}

impl GraphView {
    pub(super) fn load(store: &Store, graph: &GraphInfo) -> Result<Self> {
        if graph.is_remote {
            let (excerpt, summary) = store.load_excerpt(graph)?;
            Ok(Self::Excerpt(Box::new(excerpt), summary))
        } else {
            Ok(Self::Local(Arc::new(AdjacencyIndex::new(store.load_graph(graph)?))))
        }
    }

    /// `None` for an excerpt.
    pub(super) fn get_index(&self) -> Option<&Arc<AdjacencyIndex>> {
        match self {
            Self::Local(index) => Some(index),
            Self::Excerpt(..) => None,
        }
    }

    /// The dialect of the database that holds the edges.
    pub(super) fn get_dialect(&self) -> Dialect {
        if self.get_index().is_some() { Dialect::Sqlite } else { Dialect::Trino }
    }

    /// The source of node names, label names and node labels.
    pub(super) fn get_graph(&self) -> &Graph {
        match self {
            Self::Local(index) => &index.graph,
            Self::Excerpt(excerpt, _) => excerpt,
        }
    }

    pub(super) fn infer_node_types(&self, labels: Labels) -> Option<NodeTypes> {
        match self {
            Self::Local(index) => NodeTypes::infer(&index.graph, &index.statistics, labels),
            Self::Excerpt(excerpt, summary) => summary.infer_node_types(excerpt, labels),
        }
    }

    /// The statistics of the whole graph.
    pub(super) fn get_statistics(&self) -> &GraphStatistics {
        match self {
            Self::Local(index) => &index.statistics,
            Self::Excerpt(_, summary) => &summary.statistics,
        }
    }
}

/// Stored with the excerpt, so that rules can be derived without a connection to the remote engine.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct RemoteSummary {
    #[serde(flatten)]
    pub statistics: GraphStatistics,
    pub facts: EdgeFacts,
    /// Each distinct triple of a source's label, an edge's label and a target's label, if nodes have labels.
    #[serde(default)]
    pub edge_signatures: Vec<[u32; 3]>,
    /// `None` if the queries were not tested.
    #[serde(default)]
    pub tests: Option<StoredTests>,
}

impl RemoteSummary {
    /// Only the label names of `excerpt` are read.
    pub(super) fn infer_node_types(&self, excerpt: &Graph, labels: Labels) -> Option<NodeTypes> {
        let has_signatures = !self.edge_signatures.is_empty();
        has_signatures.then(|| NodeTypes::infer(&self.build_schema_graph(excerpt), &self.statistics, labels))?
    }

    /// Builds a graph with an edge for each signature, and with a source and a target for each node label.
    pub(super) fn build_schema_graph(&self, excerpt: &Graph) -> Graph {
        let mut builder = GraphBuilder::default();
        let mut labels = Vec::new();
        for (id, &node_count) in (0..).zip(&self.statistics.nodes_by_label) {
            let label = builder.add_label(excerpt.label_name(LabelId(id)));
            let nodes =
                (node_count > 0).then(|| ["source", "target"].map(|end| builder.add_node(&format!("{end}{id}"))));
            nodes.into_iter().flatten().for_each(|node| builder.set_label(node, label));
            labels.push((label, nodes));
        }
        for signature in &self.edge_signatures {
            let entries = signature.map(|id| labels.get(id as usize));
            if let [Some(&(_, Some([source, _]))), Some(&(label, _)), Some(&(_, Some([_, target])))] = entries {
                let directed = !self.statistics.is_undirected;
                builder.add_edge(Edge { source, target, label, directed, interval: TimeInterval::ALWAYS });
            }
        }
        builder.finish()
    }
}

/// A template, and for each of its keys in ascending order: the expected support and the logarithm of the p-value.
pub(super) type TemplateTests = (Template, Vec<(Vec<u32>, [f64; 2])>);

/// The part of the significance tests that needs the edges.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct StoredTests {
    /// The numbers of edge types, of edges to a constant, and of the frequent ones among those.
    pub branch_counts: [u64; 3],
    pub templates: Vec<TemplateTests>,
}

impl StoredTests {
    /// Returns the test of each of `rows`, or `None` if one is missing.
    pub(super) fn find_tests(&self, template: &Template, rows: &FrequencyTable) -> Option<Vec<[f64; 2]>> {
        let (_, tests) = self.templates.iter().find(|entry| entry.0 == *template)?;
        let find_test = |(key, _): (&[u32], u64)| Some(tests[tests.binary_search_by(|it| it.0[..].cmp(key)).ok()?].1);
        rows.iter().map(find_test).collect()
    }
}

/// The edges at constants that the check for obvious rules needs. A label that the run does not use is 0.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct EdgeFacts {
    /// The pairs of constants whose edges were fetched. A constant that occurs in a pair also has the pair with itself.
    #[serde(rename = "asked")]
    pub fetched_pairs: BTreeSet<[u32; 2]>,
    /// The edges of those pairs: source, label, target.
    pub edges: BTreeSet<[u32; 3]>,
    /// The edge types at those constants: constant, 1 if incoming, edge label, label of the other endpoint.
    #[serde(rename = "steps")]
    pub edge_types: BTreeSet<[u32; 4]>,
}

impl EdgeFacts {
    /// Whether the edge between two constants exists, or `None` if the pair was not fetched.
    pub(super) fn has_edge(&self, node: u32, arrow: Arrow, label: Option<u32>, neighbour: u32) -> Option<bool> {
        let [source, target] = if arrow == Arrow::In { [neighbour, node] } else { [node, neighbour] };
        self.fetched_pairs
            .contains(&[source, target])
            .then(|| self.edges.contains(&[source, label.unwrap_or(0), target]))
    }

    /// Whether `node`, whose edge types must have been fetched, has an edge to any node.
    #[cfg(feature = "trino")]
    pub(super) fn has_any_edge(&self, node: u32, arrow: Arrow, label: Option<u32>) -> bool {
        let get_type = |neighbour_label| [node, u32::from(arrow == Arrow::In), label.unwrap_or(0), neighbour_label];
        self.edge_types.range(get_type(0)..=get_type(u32::MAX)).next().is_some()
    }

    /// Whether `node` has an edge to any node with `neighbour_label`, or `None` if its edge types were not fetched.
    pub(super) fn has_edge_type(
        &self,
        node: u32,
        arrow: Arrow,
        label: Option<u32>,
        neighbour_label: Option<u32>,
    ) -> Option<bool> {
        let edge_type = [node, u32::from(arrow == Arrow::In), label.unwrap_or(0), neighbour_label.unwrap_or(0)];
        self.fetched_pairs.contains(&[node, node]).then(|| self.edge_types.contains(&edge_type))
    }
}
