//! Collects nodes and edges in any order and sorts them into the canonical order of a [`Graph`].

use itertools::Itertools;
use rust_decimal::Decimal;
use rustc_hash::FxHashMap;

use super::edge_order::{sort_edges, sort_edges_with_records};
use super::names::trim_whitespace;
use super::properties::{EdgeProperties, RecordId, encode_record};
use super::provenance::{Provenance, ReferenceError, SourceRow};
use super::{Adjacency, Attribute, Edge, Graph, Interner, LabelId, NodeId, Similarity, TimeInterval, TimeUnit};

/// The ids that a builder returns are provisional: [`Self::finish`] renumbers them.
///
/// ```
/// let mut builder = graphlode::graph::GraphBuilder::default();
/// builder.add_triple("herring", "", "cod");
/// builder.add_triple("herring", "", "cod");
/// let graph = builder.finish();
/// assert_eq!((graph.node_count(), graph.edges().len()), (2, 1));
/// ```
#[derive(Debug)]
pub struct GraphBuilder {
    nodes: Interner,
    /// The node names before the last call of `rename_nodes`.
    previous_names: Interner,
    node_labels: Vec<LabelId>,
    secondary_labels: Vec<(NodeId, LabelId)>,
    labels: Interner,
    edges: Vec<Edge>,
    records: Interner,
    record_buffer: String,
    /// The record of each edge. It ends at the last edge that has one.
    edge_records: Vec<Option<RecordId>>,
    attribute_strings: Interner,
    /// By the indexes of the field and the value in `attribute_strings`.
    attribute_ids: FxHashMap<[u32; 2], u32>,
    node_attributes: Vec<(NodeId, u32)>,
    similarities: Vec<Similarity>,
    time_unit: TimeUnit,
    time_decimals: u8,
    keeps_duplicate_edges: bool,
    provenance: Provenance,
}

impl Default for GraphBuilder {
    fn default() -> Self {
        let mut labels = Interner::default();
        labels.intern("");
        Self {
            nodes: Interner::default(),
            previous_names: Interner::default(),
            node_labels: Vec::new(),
            secondary_labels: Vec::new(),
            labels,
            edges: Vec::new(),
            records: Interner::default(),
            record_buffer: String::new(),
            edge_records: Vec::new(),
            time_decimals: 0,
            attribute_strings: Interner::default(),
            attribute_ids: FxHashMap::default(),
            node_attributes: Vec::new(),
            similarities: Vec::new(),
            time_unit: TimeUnit::default(),
            keeps_duplicate_edges: false,
            provenance: Provenance::default(),
        }
    }
}

impl GraphBuilder {
    /// Returns the id of the node `name`, with surrounding white space removed. Inserts the node if it is new.
    pub fn add_node(&mut self, name: &str) -> NodeId {
        let node = NodeId(self.nodes.intern(trim_whitespace(name)));
        if node.index() == self.node_labels.len() {
            self.node_labels.push(LabelId::NONE);
        }
        node
    }

    /// See [`Interner::prefetch`].
    pub(crate) fn prefetch_nodes<'a>(&self, names: impl Iterator<Item = &'a str>) {
        self.nodes.prefetch(names);
    }

    /// Looks up a node by its current name, then by its name before [`Self::rename_nodes`].
    pub fn find_node(&self, name: &str) -> Option<NodeId> {
        self.nodes.find(name.trim()).or_else(|| self.previous_names.find(name.trim())).map(NodeId)
    }

    pub fn node_count(&self) -> usize {
        self.node_labels.len()
    }

    pub fn node_name(&self, node: NodeId) -> &str {
        self.nodes.names().get(node.0)
    }

    /// Empty if the node has no label.
    pub fn node_label_name(&self, node: NodeId) -> &str {
        self.labels.names().get(self.node_labels[node.index()].0)
    }

    /// Assigns display names. Nodes are never merged: colliding names become `Name (old name)`.
    pub fn rename_nodes(&mut self, names: &[(NodeId, String)]) {
        if names.is_empty() {
            return;
        }
        let old_names = self.nodes.names();
        let mut new_names: Vec<&str> = old_names.iter().collect();
        for (node, name) in names.iter().filter(|(_, name)| !name.trim().is_empty()) {
            new_names[node.index()] = name.trim();
        }
        let name_counts = new_names.iter().copied().counts();
        let mut renamed = Interner::default();
        for (&name, old_name) in new_names.iter().zip(old_names.iter()) {
            if name_counts[name] == 1 || name == old_name {
                renamed.intern(name);
                continue;
            }
            let mut name = format!("{name} ({old_name})");
            while name_counts.contains_key(name.as_str()) || renamed.find(&name).is_some() {
                name.push('\'');
            }
            renamed.intern(&name);
        }
        self.provenance.has_display_names |= renamed.names() != old_names;
        self.previous_names = std::mem::replace(&mut self.nodes, renamed);
    }

    /// Returns the id of the label `name`, inserting it if it is new.
    pub fn add_label(&mut self, name: &str) -> LabelId {
        if name.is_empty() { LabelId::NONE } else { LabelId(self.labels.intern(trim_whitespace(name))) }
    }

    /// The edges in insertion order.
    pub fn edges(&self) -> &[Edge] {
        &self.edges
    }

    pub fn set_label(&mut self, node: NodeId, label: LabelId) {
        self.node_labels[node.index()] = label;
    }

    pub fn add_edge(&mut self, edge: Edge) {
        self.edges.push(edge);
    }

    /// Adds `label` to the labels of `node`.
    pub fn add_node_label(&mut self, node: NodeId, label: LabelId) {
        match self.node_labels[node.index()] {
            LabelId::NONE => self.set_label(node, label),
            primary if primary == label || label == LabelId::NONE => {}
            _ => self.secondary_labels.push((node, label)),
        }
    }

    /// Interns a set of edge properties, as names and values. Returns `None` if all values are empty.
    pub fn add_record(&mut self, properties: &mut [(&str, impl AsRef<str>)]) -> Option<RecordId> {
        encode_record(properties, &mut self.record_buffer);
        (!self.record_buffer.is_empty()).then(|| RecordId(self.records.intern(&self.record_buffer)))
    }

    /// Interns a record of another graph, from [`EdgeProperties::iter_records`].
    pub fn copy_record(&mut self, record: &str) -> RecordId {
        RecordId(self.records.intern(record))
    }

    #[inline]
    pub fn add_edge_with_record(&mut self, edge: Edge, record: Option<RecordId>) {
        if record.is_some() {
            self.edge_records.resize(self.edges.len(), None);
            self.edge_records.push(record);
        }
        self.edges.push(edge);
    }

    /// The intervals of the edges in insertion order.
    pub fn iter_intervals_mut(&mut self) -> impl Iterator<Item = &mut TimeInterval> {
        self.edges.iter_mut().map(|edge| &mut edge.interval)
    }

    pub fn set_interval(&mut self, edge_index: usize, interval: TimeInterval) {
        self.edges[edge_index].interval = interval;
    }

    /// Declares that all times are multiplied by `10^decimals`.
    pub fn set_time_decimals(&mut self, decimals: u8) {
        self.time_decimals = decimals;
    }

    /// Adds a directed edge without a timestamp, by node and label names. An empty `label` means unlabelled.
    pub fn add_triple(&mut self, source: &str, label: &str, target: &str) {
        let (source, label, target) = (self.add_node(source), self.add_label(label), self.add_node(target));
        self.add_edge(Edge { source, target, label, directed: true, interval: TimeInterval::ALWAYS });
    }

    pub fn add_attribute(&mut self, node: NodeId, attribute: Attribute) {
        let id = self.intern_attribute(attribute);
        self.node_attributes.push((node, id));
    }

    /// Adds a dictionary-encoded column. Each of `cells` is a node with an index into `values`, and is skipped if that
    /// value is `None`.
    pub(crate) fn add_attribute_column(
        &mut self,
        field: &str,
        values: &[Option<impl AsRef<str>>],
        cells: impl Iterator<Item = (NodeId, usize)>,
    ) {
        let mut ids = vec![None; values.len()];
        for (node, index) in cells {
            if let Some(value) = &values[index] {
                let id =
                    ids[index].get_or_insert_with(|| self.intern_attribute(Attribute { field, value: value.as_ref() }));
                self.node_attributes.push((node, *id));
            }
        }
    }

    fn intern_attribute(&mut self, Attribute { field, value }: Attribute) -> u32 {
        let (key, next_id) =
            ([field, value].map(|text| self.attribute_strings.intern(trim_whitespace(text))), self.attribute_ids.len());
        *self.attribute_ids.entry(key).or_insert(next_id as u32)
    }

    /// Reserves capacity for further edges and node attributes, so that growing does not copy them.
    pub(crate) fn reserve(&mut self, edge_count: usize, attribute_count: usize) {
        // The counts are upper bounds, which may be too large to allocate.
        let _ = (self.edges.try_reserve(edge_count), self.node_attributes.try_reserve(attribute_count));
    }

    /// A duplicate pair keeps the lower `penalty`. A pair with `node == other` is ignored.
    pub fn add_similarity(&mut self, node: NodeId, other: NodeId, penalty: Decimal) {
        if node != other {
            self.similarities.push(Similarity { node, other, penalty: penalty.normalize() });
        }
    }

    pub fn set_source_row(&mut self, node: NodeId, row: SourceRow) {
        self.provenance.set_row(node, row);
    }

    pub fn add_reference_errors(&mut self, errors: impl IntoIterator<Item = ReferenceError>) {
        self.provenance.reference_errors.extend(errors);
    }

    /// Records the TOML text of the mapping from tables to this graph.
    pub fn set_mapping(&mut self, mapping: String) {
        self.provenance.mapping = Some(mapping);
    }

    pub(crate) fn mark_open_intervals(&mut self) {
        self.provenance.has_open_intervals = true;
    }

    pub fn set_time_unit(&mut self, unit: TimeUnit) {
        self.time_unit = unit;
    }

    /// Disables edge deduplication, for input that has edge ids.
    pub fn keep_duplicate_edges(&mut self) {
        self.keeps_duplicate_edges = true;
    }

    pub fn finish(self) -> Graph {
        let (nodes, new_node_ids) = self.nodes.into_sorted();
        let (labels, new_label_ids) = self.labels.into_sorted();
        let remap_node = |old_id: NodeId| NodeId(new_node_ids[old_id.index()]);
        let remap_label = |old_id: LabelId| LabelId(new_label_ids[old_id.index()]);

        let mut node_labels = vec![LabelId::NONE; nodes.len()];
        for (&new_id, &old_id) in new_node_ids.iter().zip(&self.node_labels) {
            node_labels[new_id as usize] = remap_label(old_id);
        }

        let secondary_labels =
            self.secondary_labels.iter().map(|&(node, label)| (remap_node(node), remap_label(label)));
        let secondary_labels = choose_primary_labels(&mut node_labels, secondary_labels.collect());

        let mut edges = self.edges;
        for edge in &mut edges {
            (edge.source, edge.target, edge.label) =
                (remap_node(edge.source), remap_node(edge.target), remap_label(edge.label));
            if !edge.directed && edge.source > edge.target {
                std::mem::swap(&mut edge.source, &mut edge.target);
            }
        }
        let finish_edges = || {
            if !self.edge_records.is_empty() {
                return sort_edges_with_records(
                    &mut edges,
                    self.edge_records,
                    self.records,
                    self.keeps_duplicate_edges,
                );
            }
            sort_edges(&mut edges);
            if !self.keeps_duplicate_edges {
                edges.dedup();
            }
            EdgeProperties::default()
        };
        let mut node_attributes = self.node_attributes;
        let (edge_properties, attributes) = rayon::join(finish_edges, || {
            sort_attributes(&mut node_attributes, self.attribute_ids, self.attribute_strings, &new_node_ids)
        });

        let mut similarities = self.similarities;
        for pair in &mut similarities {
            let (first, second) = (remap_node(pair.node), remap_node(pair.other));
            (pair.node, pair.other) = (first.min(second), first.max(second));
        }
        similarities.sort_unstable();
        similarities.dedup_by_key(|pair| (pair.node, pair.other));

        Graph {
            nodes,
            node_labels,
            secondary_labels,
            labels,
            edges,
            edge_properties,
            attributes,
            node_attributes,
            similarities,
            time_unit: self.time_unit,
            time_decimals: self.time_decimals,
            history: None,
            provenance: self.provenance.renumber(&new_node_ids),
        }
    }
}

/// Renumbers, sorts and deduplicates `node_attributes`, and returns the sorted fields and values.
fn sort_attributes(
    node_attributes: &mut Vec<(NodeId, u32)>,
    ids: FxHashMap<[u32; 2], u32>,
    strings: Interner,
    new_node_ids: &[u32],
) -> Vec<(Box<str>, Box<str>)> {
    if node_attributes.is_empty() {
        return Vec::new();
    }
    let (strings, new_string_ids) = strings.into_sorted();
    let entries = ids.into_iter().map(|(key, id)| (key.map(|index| new_string_ids[index as usize]), id));
    let entries = entries.sorted_unstable().collect_vec();
    let mut new_ids = vec![0; entries.len()];
    (0..).zip(&entries).for_each(|(new_id, entry)| new_ids[entry.1 as usize] = new_id);
    let pairs = node_attributes.iter().map(|&(node, id)| (new_node_ids[node.index()] as usize, new_ids[id as usize]));
    let by_node = Adjacency::from_pairs_deduplicated(new_node_ids.len(), pairs);
    node_attributes.clear();
    for node in 0..by_node.row_count() {
        node_attributes.extend(by_node.row(node).iter().map(|&id| (NodeId(node as u32), id)));
    }
    entries.iter().map(|&([field, value], _)| (strings.get(field).into(), strings.get(value).into())).collect()
}

/// Moves the most frequent label of each node into `node_labels`, and returns the other labels, sorted.
pub(super) fn choose_primary_labels(
    node_labels: &mut [LabelId],
    mut pairs: Vec<(NodeId, LabelId)>,
) -> Vec<(NodeId, LabelId)> {
    if pairs.is_empty() {
        return pairs;
    }
    pairs.extend((0..).map(NodeId).zip(node_labels.iter().copied()).filter(|pair| pair.1 != LabelId::NONE));
    pairs.sort_unstable();
    pairs.dedup();
    let node_counts = pairs.iter().map(|pair| pair.1).counts();
    for group in pairs.chunk_by(|a, b| a.0 == b.0) {
        let (node, label) =
            *group.iter().min_by_key(|pair| std::cmp::Reverse(node_counts[&pair.1])).expect("a group is not empty");
        node_labels[node.index()] = label;
    }
    pairs.retain(|&(node, label)| node_labels[node.index()] != label);
    pairs
}
