//! The union of two graphs, and the canonical order of node data that was assembled from several parts.

use itertools::{EitherOrBoth, Itertools};

use super::builder::choose_primary_labels;
use super::properties::EdgeProperties;
use super::{Edge, Graph, LabelId, Names, NodeId, Similarity, TimeInterval, TimeScale};

/// The new id of each node and of each label.
#[derive(Debug, Default)]
pub(crate) struct IdMap {
    pub nodes: Vec<u32>,
    pub labels: Vec<u32>,
}

impl IdMap {
    #[inline]
    pub fn map_node(&self, node: NodeId) -> NodeId {
        NodeId(self.nodes[node.index()])
    }

    #[inline]
    pub fn map_label(&self, label: LabelId) -> LabelId {
        LabelId(self.labels[label.index()])
    }

    #[inline]
    pub fn map_edge(&self, edge: Edge) -> Edge {
        let (source, target) = (self.map_node(edge.source), self.map_node(edge.target));
        Edge { source, target, label: self.map_label(edge.label), ..edge }
    }

    fn map_similarity(&self, pair: Similarity) -> Similarity {
        Similarity { node: self.map_node(pair.node), other: self.map_node(pair.other), ..pair }
    }
}

/// A node that has different labels, or different values of one field, in two graphs.
#[derive(Debug)]
pub(crate) struct NodeConflict {
    pub node: String,
    pub field: String,
    /// The value in the first graph and in the second.
    pub values: [String; 2],
}

impl Graph {
    /// Sorts the nodes, labels and attributes, which may be repeated or unused. The caller maps the ids in any edges and
    /// secondary labels.
    pub(crate) fn sort_node_data(&mut self) -> IdMap {
        let mut ids = IdMap::default();
        (self.nodes, ids.nodes) = self.nodes.to_sorted();
        (self.labels, ids.labels) = self.labels.to_sorted();
        for (label, &node) in self.node_labels.clone().into_iter().zip(&ids.nodes) {
            self.node_labels[node as usize] = ids.map_label(label);
        }
        self.node_attributes.iter_mut().for_each(|(node, _)| *node = ids.map_node(*node));
        self.similarities.iter_mut().for_each(|pair| *pair = ids.map_similarity(*pair));
        self.sort_attributes();
        ids
    }

    /// Returns a copy in which each node has the name that `get_new_name` returns, which must be unique. The graph must
    /// have no history, edge properties or provenance, as one that is loaded for mining tables.
    pub(crate) fn to_renamed<'a>(&'a self, get_new_name: impl Fn(&'a str) -> &'a str) -> Self {
        let mut renamed = Self { nodes: Names::default(), ..self.clone() };
        self.nodes.iter().for_each(|name| _ = renamed.nodes.push(get_new_name(name)));
        let ids = renamed.sort_node_data();
        for edge in &mut renamed.edges {
            let Edge { source, target, directed, .. } = ids.map_edge(*edge);
            (edge.source, edge.target) = if directed || source <= target { (source, target) } else { (target, source) };
        }
        renamed.edges.sort_unstable();
        renamed.secondary_labels.iter_mut().for_each(|(node, _)| *node = ids.map_node(*node));
        renamed.secondary_labels.sort_unstable();
        renamed.similarities.sort_unstable();
        renamed
    }

    /// Sorts and deduplicates the attributes and their assignments, and removes the attributes that no node has.
    pub(super) fn sort_attributes(&mut self) {
        let mut is_used = vec![false; self.attributes.len()];
        self.node_attributes.iter().for_each(|&(_, id)| is_used[id as usize] = true);
        let attributes = std::mem::take(&mut self.attributes).into_iter().zip(0..).filter(|&(_, id)| is_used[id]);
        let mut new_ids = vec![0; is_used.len()];
        for (attribute, id) in attributes.sorted_unstable() {
            if self.attributes.last() != Some(&attribute) {
                self.attributes.push(attribute);
            }
            new_ids[id] = self.attributes.len() as u32 - 1;
        }
        self.node_attributes.iter_mut().for_each(|(_, id)| *id = new_ids[*id as usize]);
        self.node_attributes.sort_unstable();
        self.node_attributes.dedup();
    }

    /// Converts the times to `scale`, which must not have fewer decimals. Returns `None` if a time overflows.
    pub(crate) fn with_time_scale(mut self, scale: TimeScale) -> Option<Self> {
        let factor = scale.get_factor() / self.time_scale().get_factor();
        for edge in self.edges.iter_mut().filter(|_| factor > 1) {
            if let Some((start, end)) = edge.interval.to_bounds() {
                edge.interval = TimeInterval::new(start.checked_mul(factor)?, end.checked_mul(factor)?)?;
            }
        }
        (self.time_unit, self.time_decimals) = (scale.unit, scale.decimals);
        Some(self)
    }

    /// Returns the first node to which `other` gives a label, or a value of a field, that contradicts this graph.
    pub(crate) fn find_node_conflict(&self, other: &Self) -> Option<NodeConflict> {
        fn list_values(graph: &Graph, node: NodeId) -> Vec<(Option<&str>, &str)> {
            let attributes = graph.iter_node_attributes(node).map(|id| graph.get_attribute(id));
            let fields = attributes.filter(|attribute| !attribute.field.is_empty());
            let labels = graph.iter_node_labels(node).map(|label| (None, graph.label_name(label)));
            labels.chain(fields.map(|attribute| (Some(attribute.field), attribute.value))).collect()
        }
        other.nodes().find_map(|node| {
            let own_values = list_values(self, self.find_node(other.node_name(node))?);
            list_values(other, node).into_iter().filter(|pair| !own_values.contains(pair)).find_map(|(field, value)| {
                let (_, own_value) = own_values.iter().find(|pair| pair.0 == field)?;
                Some(NodeConflict {
                    node: other.node_name(node).to_owned(),
                    field: field.unwrap_or("label").to_owned(),
                    values: [own_value, value].map(str::to_owned),
                })
            })
        })
    }

    /// Returns the union by names, without history and provenance. An edge occurs as often as in the graph that has it
    /// more often, with the records of both. The graphs must have the same time scale.
    pub(crate) fn merge(&self, other: &Self) -> Self {
        let (nodes, [own_nodes, other_nodes]) = merge_names(&self.nodes, &other.nodes);
        let (labels, [own_labels, other_labels]) = merge_names(&self.labels, &other.labels);
        let parts = [
            (self, IdMap { nodes: own_nodes, labels: own_labels }),
            (other, IdMap { nodes: other_nodes, labels: other_labels }),
        ];
        let node_labels = vec![LabelId::NONE; nodes.len()];
        let (time_unit, time_decimals) = (self.time_unit, self.time_decimals);
        let mut union = Self { nodes, labels, node_labels, time_unit, time_decimals, ..Self::default() };
        let mut secondary_labels = Vec::new();
        for (graph, ids) in &parts {
            for (node, label) in graph.nodes().zip(&graph.node_labels).filter(|(_, label)| **label != LabelId::NONE) {
                let (node, label) = (ids.map_node(node), ids.map_label(*label));
                let previous = std::mem::replace(&mut union.node_labels[node.index()], label);
                secondary_labels.extend((previous != LabelId::NONE && previous != label).then_some((node, previous)));
            }
            secondary_labels
                .extend(graph.secondary_labels.iter().map(|&(node, label)| (ids.map_node(node), ids.map_label(label))));
            let offset = union.attributes.len() as u32;
            union.attributes.extend_from_slice(&graph.attributes);
            union
                .node_attributes
                .extend(graph.node_attributes.iter().map(|&(node, id)| (ids.map_node(node), offset + id)));
            union.similarities.extend(graph.similarities.iter().map(|&pair| ids.map_similarity(pair)));
        }
        union.secondary_labels = choose_primary_labels(&mut union.node_labels, secondary_labels);
        union.sort_attributes();
        union.similarities.sort_unstable();
        union.similarities.dedup_by_key(|pair| (pair.node, pair.other));

        let (records, record_ids) = merge_names(&self.edge_properties.records, &other.edge_properties.records);
        let mut assignments = Vec::new();
        let [own_edges, other_edges] =
            parts.each_ref().map(|(graph, ids)| graph.edges.iter().map(|&edge| ids.map_edge(edge)).zip(0_u32..));
        let mut pending = parts.each_ref().map(|(graph, _)| graph.edge_properties.assignments.iter().peekable());
        union.edges.reserve(self.edges.len() + other.edges.len());
        for entry in own_edges.merge_join_by(other_edges, |left, right| left.0.cmp(&right.0)) {
            for (part, side) in <[_; 2]>::from(entry.left_and_right()).into_iter().enumerate() {
                while let Some((_, record)) = pending[part].next_if(|pair| side.is_some_and(|side| side.1 == pair.0)) {
                    assignments.push((union.edges.len() as u32, record_ids[part][*record as usize]));
                }
            }
            union.edges.push(entry.into_left().0);
        }
        assignments.sort_unstable();
        assignments.dedup();
        Self { edge_properties: EdgeProperties { records, assignments }, ..union }
    }
}

/// Returns the union of two sorted tables, and the new index of each name of both.
fn merge_names(left: &Names, right: &Names) -> (Names, [Vec<u32>; 2]) {
    let (mut names, mut left_ids, mut right_ids) = (Names::default(), Vec::new(), Vec::new());
    for entry in left.iter().merge_join_by(right.iter(), |left, right| left.cmp(right)) {
        let (EitherOrBoth::Left(name) | EitherOrBoth::Right(name) | EitherOrBoth::Both(name, _)) = entry;
        let id = names.push(name);
        left_ids.extend(entry.has_left().then_some(id));
        right_ids.extend(entry.has_right().then_some(id));
    }
    (names, [left_ids, right_ids])
}
