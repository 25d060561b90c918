//! The attributes of a graph by node type, and the columns that they form.

use std::ops::Range;

use itertools::Itertools;

use crate::graph::binning::parse_float;
use crate::graph::{Adjacency, Graph, NodeId};
use crate::pattern::tree::{RangeKind, ValueSet};

/// The nodes of one type that have one attribute.
pub(super) struct CellGroup {
    pub attribute: u32,
    /// Indexes of [`CellIndex::nodes`].
    range: Range<usize>,
}

pub(super) struct CellIndex {
    /// For each type, its groups in ascending order of their attributes.
    groups: Adjacency<CellGroup>,
    /// The ascending local nodes of each group.
    nodes: Vec<u32>,
}

/// One field of the nodes of one type.
pub(super) struct Column {
    pub field: String,
    /// Its values or ranges.
    pub sets: Vec<ValueSet>,
    /// The local nodes in the order of their values, so that nested ranges share them.
    pub nodes: Vec<u32>,
    /// For each of `sets`, its part of `nodes`.
    ranges: Vec<Range<usize>>,
    /// The number of values of each node, if some node has several.
    pub value_counts: Option<Vec<u32>>,
    /// Whether some node has no value, although the column is more than a flag that is either set or NULL.
    pub has_missing_values: bool,
}

impl CellIndex {
    /// `members` has the nodes of each type.
    pub(super) fn new(graph: &Graph, members: &Adjacency<NodeId>) -> Self {
        let (pairs, mut starts) = (graph.node_attributes(), Vec::with_capacity(graph.node_count() + 1));
        let mut start = 0;
        for node in 0..=graph.node_count() {
            start += pairs[start..].iter().take_while(|pair| pair.0.index() < node).count();
            starts.push(start);
        }
        let get_pairs = |node: &NodeId| &pairs[starts[node.index()]..starts[node.index() + 1]];
        let mut nodes = vec![0; members.entries().iter().map(|node| get_pairs(node).len()).sum()];
        // For each attribute, first its node count in the current type, and then the next index in `nodes`.
        let (mut cursors, mut groups, mut end) = (vec![0; graph.attributes().len()], Adjacency::default(), 0);
        for node_type in 0..members.row_count() {
            let mut attributes = Vec::new();
            for &(_, attribute) in members.row(node_type).iter().flat_map(get_pairs) {
                if cursors[attribute as usize] == 0 {
                    attributes.push(attribute);
                }
                cursors[attribute as usize] += 1;
            }
            attributes.sort_unstable();
            groups.push(attributes.iter().map(|&attribute| {
                let start = end;
                end += std::mem::replace(&mut cursors[attribute as usize], start);
                CellGroup { attribute, range: start..end }
            }));
            for (index, node) in (0..).zip(members.row(node_type)) {
                for &(_, attribute) in get_pairs(node) {
                    nodes[cursors[attribute as usize]] = index;
                    cursors[attribute as usize] += 1;
                }
            }
            attributes.iter().for_each(|&attribute| cursors[attribute as usize] = 0);
        }
        Self { groups, nodes }
    }

    /// The groups of `node_type` whose attributes are in `attributes`.
    pub(super) fn find_groups(&self, node_type: usize, attributes: Range<u32>) -> &[CellGroup] {
        let groups = self.groups.row(node_type);
        let [start, end] = [attributes.start, attributes.end].map(|id| groups.partition_point(|it| it.attribute < id));
        &groups[start..end]
    }

    pub(super) fn get_nodes(&self, group: &CellGroup) -> &[u32] {
        &self.nodes[group.range.clone()]
    }

    /// Returns the columns of `node_type`, which has `node_count` nodes.
    pub(super) fn build_columns(&self, graph: &Graph, node_type: usize, node_count: usize) -> Vec<Column> {
        let get_field = |group: &CellGroup| graph.get_attribute(group.attribute).field;
        let fields = self.groups.row(node_type).chunk_by(|a, b| get_field(a) == get_field(b));
        fields.map(|groups| self.build_column(graph, groups, node_count)).collect()
    }

    fn build_column(&self, graph: &Graph, groups: &[CellGroup], node_count: usize) -> Column {
        let field = graph.get_attribute(groups[0].attribute).field;
        let values = groups.iter().map(|it| (graph.get_attribute(it.attribute).value, it.range.len())).collect_vec();
        let (sets, indices): (Vec<_>, Vec<_>) =
            ValueSet::partition_column(field, &values, RangeKind::Nested).into_iter().unzip();
        // A missing number is in no set.
        let order = match sets[0] {
            ValueSet::Text(_) => (0..values.len()).collect_vec(),
            _ => (0..values.len())
                .filter_map(|index| Some((parse_float(values[index].0)?, index)))
                .sorted_unstable_by(|a, b| a.partial_cmp(b).expect("numbers are finite"))
                .map(|pair| pair.1)
                .collect(),
        };
        let mut nodes = Vec::with_capacity(values.iter().map(|value| value.1).sum());
        let mut starts = vec![0; values.len()];
        for index in order {
            starts[index] = nodes.len();
            nodes.extend_from_slice(self.get_nodes(&groups[index]));
        }
        let to_range = |indices: &Vec<usize>| {
            let last = *indices.last().expect("a set has a value");
            starts[indices[0]]..starts[last] + values[last].1
        };
        let mut value_counts = vec![0; node_count];
        groups.iter().flat_map(|group| self.get_nodes(group)).for_each(|&node| value_counts[node as usize] += 1);
        Column {
            field: field.to_owned(),
            sets,
            nodes,
            ranges: indices.iter().map(to_range).collect(),
            has_missing_values: groups.len() > 1 && value_counts.contains(&0),
            value_counts: value_counts.iter().any(|&count| count > 1).then_some(value_counts),
        }
    }
}

impl Column {
    /// The local nodes that have a value in `sets[set]`.
    pub(super) fn get_nodes(&self, set: usize) -> &[u32] {
        &self.nodes[self.ranges[set].clone()]
    }
}
