//! The immutable in-memory graph.

use std::borrow::Cow;

use itertools::Itertools;
use rust_decimal::Decimal;
use rustc_hash::FxHashMap;

use super::history::History;
use super::properties::EdgeProperties;
use super::provenance::Provenance;
use super::{LabelId, Names, NodeId, TimeInterval, TimeScale, TimeUnit};

/// An undirected edge is stored once, with `source <= target`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Edge {
    pub source: NodeId,
    pub target: NodeId,
    pub label: LabelId,
    pub directed: bool,
    pub interval: TimeInterval,
}

/// A node attribute: a plain item (`field` is empty) or a cell of a node table, with its original text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Attribute<'a> {
    pub field: &'a str,
    pub value: &'a str,
}

/// Two nodes that can substitute for each other at the cost of `penalty`. Stored once, with `node < other`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Similarity {
    pub node: NodeId,
    pub other: NodeId,
    pub penalty: Decimal,
}

/// A graph in canonical order: the same nodes and edges give an equal value, regardless of insertion order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Graph {
    pub(crate) nodes: Names,
    pub(crate) node_labels: Vec<LabelId>,
    /// Sorted pairs of a node and a label other than its entry in `node_labels`.
    pub(crate) secondary_labels: Vec<(NodeId, LabelId)>,
    pub(crate) labels: Names,
    pub(crate) edges: Vec<Edge>,
    pub(crate) edge_properties: EdgeProperties,
    /// The distinct attributes, sorted by field and then value.
    pub(crate) attributes: Vec<(Box<str>, Box<str>)>,
    /// Sorted pairs of a node and an index into `attributes`.
    pub(crate) node_attributes: Vec<(NodeId, u32)>,
    pub(crate) similarities: Vec<Similarity>,
    pub(crate) time_unit: TimeUnit,
    pub(crate) time_decimals: u8,
    pub(crate) history: Option<History>,
    pub(crate) provenance: Provenance,
}

impl Graph {
    pub fn node_count(&self) -> usize {
        self.nodes.len()
    }

    pub fn nodes(&self) -> impl ExactSizeIterator<Item = NodeId> + Clone + use<> {
        (0..self.nodes.len() as u32).map(NodeId)
    }

    pub fn node_name(&self, node: NodeId) -> &str {
        self.nodes.get(node.0)
    }

    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        self.nodes.find_sorted(name).map(NodeId)
    }

    /// The primary label of `node`: of several labels, the one that most nodes have.
    pub fn node_label(&self, node: NodeId) -> LabelId {
        self.node_labels[node.index()]
    }

    /// Sorted pairs of a node and a label other than its primary one.
    pub fn secondary_labels(&self) -> &[(NodeId, LabelId)] {
        &self.secondary_labels
    }

    /// Iterates over all labels of `node`, the primary one first.
    pub fn iter_node_labels(&self, node: NodeId) -> impl Iterator<Item = LabelId> {
        self.iter_matched_labels(node).filter(|&label| label != LabelId::NONE)
    }

    /// The labels that `node` matches in a pattern: its own, or [`LabelId::NONE`] if it has none.
    pub(crate) fn iter_matched_labels(&self, node: NodeId) -> impl Iterator<Item = LabelId> + Clone {
        let start = self.secondary_labels.partition_point(|pair| pair.0 < node);
        let secondary = self.secondary_labels[start..].iter().take_while(move |pair| pair.0 == node);
        std::iter::once(self.node_label(node)).chain(secondary.map(|pair| pair.1))
    }

    #[inline]
    pub(crate) fn has_label(&self, node: NodeId, label: LabelId) -> bool {
        self.node_label(node) == label || self.secondary_labels.binary_search(&(node, label)).is_ok()
    }

    /// Returns the graph in which each node has one label that represents its set of labels, such as `Actor;Person`.
    /// The new labels follow the existing ones, so the result does not support [`Self::find_label`].
    pub(crate) fn combine_labels(&self) -> Cow<'_, Self> {
        if self.secondary_labels.is_empty() {
            return Cow::Borrowed(self);
        }
        let (mut graph, mut combined_ids) =
            (Self { secondary_labels: Vec::new(), ..self.clone() }, FxHashMap::default());
        for node in self.secondary_labels.iter().map(|pair| pair.0).dedup() {
            let labels = self.iter_node_labels(node).sorted().collect_vec();
            graph.node_labels[node.index()] = *combined_ids.entry(labels).or_insert_with_key(|labels| {
                LabelId(graph.labels.push(&labels.iter().map(|&label| self.label_name(label)).join(";")))
            });
        }
        Cow::Owned(graph)
    }

    /// The number of labels, including [`LabelId::NONE`].
    pub fn label_count(&self) -> usize {
        self.labels.len()
    }

    /// Returns the number of distinct node labels and of distinct edge labels, excluding [`LabelId::NONE`].
    pub fn count_used_labels(&self) -> (usize, usize) {
        self.list_used_labels().map(|labels| labels.len()).into()
    }

    /// Returns the distinct node labels and the distinct edge labels, ascending and excluding [`LabelId::NONE`].
    pub(crate) fn list_used_labels(&self) -> [Vec<LabelId>; 2] {
        let mut is_used = vec![[false; 2]; self.labels.len()];
        if is_used.len() > 1 {
            let secondary_labels = self.secondary_labels.iter().map(|pair| &pair.1);
            self.node_labels.iter().chain(secondary_labels).for_each(|label| is_used[label.index()][0] = true);
            self.edges.iter().for_each(|edge| is_used[edge.label.index()][1] = true);
        }
        [0, 1].map(|kind| (1..is_used.len() as u32).map(LabelId).filter(|label| is_used[label.index()][kind]).collect())
    }

    pub fn label_name(&self, label: LabelId) -> &str {
        self.labels.get(label.0)
    }

    pub fn find_label(&self, name: &str) -> Option<LabelId> {
        self.labels.find_sorted(name).map(LabelId)
    }

    /// Returns the id of each label by name. Unlike [`Self::find_label`], it does not need sorted labels.
    pub(crate) fn index_labels(&self) -> FxHashMap<&str, LabelId> {
        self.labels.iter().zip((0..).map(LabelId)).collect()
    }

    /// Sorted by source, target, label, direction and time. Duplicates occur only if the input has edge ids.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    /// Returns the sources if the graph is a case log: its edges are timed and directed, no node is both a source and a
    /// target, and there are at least two targets but at most half as many as sources.
    pub(crate) fn list_cases(&self) -> Option<Vec<NodeId>> {
        let (sources, target_count) = self.split_timed_sides()?;
        Self::has_case_log_sizes(sources.len(), target_count).then_some(sources)
    }

    pub(crate) fn has_case_log_sizes(case_count: usize, activity_count: usize) -> bool {
        (2..=case_count / 2).contains(&activity_count)
    }

    /// Returns the sources and the number of targets, if the edges are timed and directed and no node is both.
    pub(crate) fn split_timed_sides(&self) -> Option<(Vec<NodeId>, usize)> {
        let mut is_target = vec![false; self.node_count()];
        for edge in &self.edges {
            if !edge.directed || edge.interval == TimeInterval::ALWAYS {
                return None;
            }
            is_target[edge.target.index()] = true;
        }
        let sources = self.edges.iter().map(|edge| edge.source).dedup().collect_vec();
        let target_count = is_target.iter().filter(|&&is_target| is_target).count();
        let is_bipartite = sources.iter().all(|source| !is_target[source.index()]);
        is_bipartite.then_some((sources, target_count))
    }

    /// The distinct attributes, sorted by field and then value.
    pub fn attributes(&self) -> impl ExactSizeIterator<Item = Attribute<'_>> {
        self.attributes.iter().map(|(field, value)| Attribute { field, value })
    }

    pub fn get_attribute(&self, index: u32) -> Attribute<'_> {
        let (field, value) = &self.attributes[index as usize];
        Attribute { field, value }
    }

    /// The indices into [`Self::attributes`] of the values of `field`.
    pub fn find_field(&self, field: &str) -> std::ops::Range<u32> {
        let start = self.attributes.partition_point(|attribute| &*attribute.0 < field);
        start as u32..self.attributes.partition_point(|attribute| &*attribute.0 <= field) as u32
    }

    /// The ascending indices into [`Self::attributes`] of the attributes of `node`.
    pub fn iter_node_attributes(&self, node: NodeId) -> impl Iterator<Item = u32> {
        let start = self.node_attributes.partition_point(|pair| pair.0 < node);
        self.node_attributes[start..].iter().take_while(move |pair| pair.0 == node).map(|pair| pair.1)
    }

    /// Sorted pairs of a node and an index into [`Self::attributes`].
    pub fn node_attributes(&self) -> &[(NodeId, u32)] {
        &self.node_attributes
    }

    pub fn similarities(&self) -> &[Similarity] {
        &self.similarities
    }

    pub fn time_unit(&self) -> TimeUnit {
        self.time_unit
    }

    /// The unit and the resolution of the times of [`Self::edges`].
    pub fn time_scale(&self) -> TimeScale {
        TimeScale { unit: self.time_unit, decimals: self.time_decimals }
    }

    /// Empty in a stored graph, unless it is loaded with its properties.
    pub fn edge_properties(&self) -> &EdgeProperties {
        &self.edge_properties
    }

    /// Empty in a stored graph, unless it is loaded with its properties.
    pub fn provenance(&self) -> &Provenance {
        &self.provenance
    }

    /// The steps of a dynamic graph, if the input has any.
    pub fn history(&self) -> Option<&History> {
        self.history.as_ref()
    }
}
