//! Half-sampling of the rows in which two graphs differ. Unlike deleting a few rows at a time, it also shows the variance
//! of a count that depends on several redundant edges.
//!
//! Rows that were added or removed together are in one group: a new customer with its orders, or a member graph of a
//! collection. A group is chosen by a hash of names, so the old and the new value of a cell are deleted together.

use std::f64::consts::LN_2;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::alignment::{AlignedGraph, GraphPair, MIN_UNIT_COUNT, find_max_unit_degree, hash_uniformly};
use crate::graph::history::{Element, History};
use crate::graph::{Graph, NodeId};

/// A set of groups, one bit each.
type GroupSet = u128;

const GROUP_COUNT: u8 = GroupSet::BITS as u8;

/// Returns exactly half of the groups.
pub(super) fn draw_half(seed: u64) -> GroupSet {
    let groups =
        (0..GROUP_COUNT).k_smallest_by_key(usize::from(GROUP_COUNT / 2), |group| hash_uniformly((seed, group)));
    groups.fold(0, |set, group| set | 1 << group)
}

/// The groups that delete each row of one graph.
pub(super) struct RowGroups<'a> {
    graph: &'a Graph,
    nodes: Vec<GroupSet>,
    /// At most two groups for each edge, with [`u8::MAX`] for none.
    edges: Vec<[u8; 2]>,
    attributes: Vec<u8>,
    used_groups: GroupSet,
}

impl<'a> RowGroups<'a> {
    pub(super) fn new(pair: &'a GraphPair, side: usize) -> Self {
        let (own, other) = (&pair.0[side], &pair.0[1 - side]);
        let graph = &*own.graph;
        let hashes = graph.nodes().map(|node| hash_uniformly(graph.node_name(node))).collect_vec();
        let to_group = |hash: u64| (hash % u64::from(GROUP_COUNT)) as u8;
        let get_group = |node: NodeId| to_group(hashes[node.index()]);
        let is_unit = [0, 1].map(|direction| find_units(own, other, direction));

        let mut nodes = vec![0; graph.node_count()];
        let clusters = list_clusters(own).filter(|_| other.collection.is_some() || other.graph.history().is_some());
        for &node in &own.node_order {
            let index = node.index();
            let is_deleted = own.changed_nodes.contains(index)
                || own.counterparts[index].is_some_and(|node| other.changed_nodes.contains(node.index()))
                || own.counterparts[index].is_none()
                    && (0..2).all(|direction| own.degrees[index][direction] == 0 || is_unit[direction][index]);
            let parent_groups = own.parents.row(index).iter().fold(0, |set, parent| set | nodes[parent.index()]);
            nodes[index] = match &clusters {
                Some(clusters) => 1 << to_group(clusters[index]),
                None if is_deleted && parent_groups == 0 => 1 << get_group(node),
                None => parent_groups * GroupSet::from(is_deleted),
            };
        }
        let edges = graph.edges().iter().enumerate().map(|(index, edge)| {
            let [source, target] = [edge.source, edge.target].map(NodeId::index);
            let is_owner = [
                is_unit[0][source] || own.has_own_scope,
                is_unit[usize::from(edge.directed)][target] || own.has_own_scope && !edge.directed,
            ];
            match is_owner {
                _ if own.shared_edges.contains(index) || nodes[source] | nodes[target] != 0 => [u8::MAX; 2],
                [false, false] => [to_group(hash_uniformly(hashes[source].wrapping_add(hashes[target]))); 2],
                [true, true] => [get_group(edge.source), get_group(edge.target)],
                [is_source, _] => [get_group(if is_source { edge.source } else { edge.target }); 2],
            }
        });
        let attributes = graph.node_attributes().iter().enumerate().map(|(index, &(node, _))| {
            if own.shared_attributes.contains(index) || nodes[node.index()] != 0 { u8::MAX } else { get_group(node) }
        });
        let (edges, attributes) = (edges.collect_vec(), attributes.collect_vec());
        let groups = edges.as_flattened().iter().chain(&attributes).filter(|&&group| group != u8::MAX);
        let used_groups = groups.map(|&group| 1 << group).chain(nodes.iter().copied()).fold(0, |all, set| all | set);
        Self { graph, nodes, edges, attributes, used_groups }
    }

    /// Returns the graph without the rows of `groups`, or `None` if it has none.
    pub(super) fn delete_groups(&self, groups: GroupSet) -> Option<Graph> {
        let is_kept = |group: u8| group == u8::MAX || groups >> group & 1 == 0;
        (self.used_groups & groups != 0).then(|| {
            self.graph.filter_rows(
                |node| self.nodes[node] & groups == 0,
                |edge| self.edges[edge].into_iter().all(is_kept),
                |attribute| is_kept(self.attributes[attribute]),
            )
        })
    }
}

/// Returns for each node a hash of the name of its member graph or series, if there are enough of these.
fn list_clusters(side: &AlignedGraph) -> Option<Vec<u64>> {
    let graph = &side.graph;
    if let Some(collection) = side.collection.as_ref().filter(|it| it.member_count() >= MIN_UNIT_COUNT) {
        let first_attribute = graph.find_field(crate::graph::MEMBER_FIELD).start;
        let hash_member =
            |node| hash_uniformly(graph.get_attribute(first_attribute + collection.get_member(node)).value);
        return Some(graph.nodes().map(hash_member).collect());
    }
    let all_series = graph.history().map(History::series).filter(|series| series.len() >= MIN_UNIT_COUNT)?;
    let mut hashes = vec![0; graph.node_count()];
    for series in all_series {
        for change in series.steps.iter().flat_map(|step| &step.changes) {
            if let Element::Node(node) = change.element {
                hashes[node.index()] = hash_uniformly(&series.name);
            }
        }
    }
    Some(hashes)
}

/// Returns for each node whether it is a sampling unit of its edges in `direction`: it has such edges only in this
/// graph, as other nodes of its label and degree do.
fn find_units(own: &AlignedGraph, other: &AlignedGraph, direction: usize) -> Vec<bool> {
    let get_degree = |node: NodeId| own.degrees[node.index()][direction];
    let is_exclusive = |node: NodeId| {
        get_degree(node) > 0
            && own.counterparts[node.index()].is_none_or(|it| other.degrees[it.index()][direction] == 0)
    };
    let nodes_by_label = own.graph.nodes().into_group_map_by(|&node| own.graph.node_label(node));
    let find_max_degree =
        |nodes: &[NodeId]| find_max_unit_degree(nodes.iter().map(|&node| (get_degree(node), is_exclusive(node))));
    let max_degrees: FxHashMap<_, _> =
        nodes_by_label.iter().map(|(&label, nodes)| (label, find_max_degree(nodes))).collect();
    let is_unit = |node| is_exclusive(node) && get_degree(node) <= max_degrees[&own.graph.node_label(node)];
    own.graph.nodes().map(is_unit).collect()
}

/// The factor by which the shared rows, which are never deleted, raise the variance of a difference of two means.
pub(super) fn get_shared_variance_factor(pair: &GraphPair) -> f64 {
    let weights = pair.0.each_ref().map(|side| 1.0 / side.row_count.max(1) as f64);
    let get_variance =
        |side: usize| (pair.0[side].row_count - pair.0[side].shared_row_count) as f64 * weights[side].powi(2);
    let shared_variance = pair.0[0].shared_row_count as f64 * (weights[0] - weights[1]).powi(2);
    1.0 + shared_variance / (get_variance(0) + get_variance(1)).max(f64::MIN_POSITIVE)
}

/// The values that a difference takes in resampled graphs.
#[derive(Clone, Debug, Default)]
pub(super) struct Replicates(pub Vec<f64>);

/// Returns the logarithm of the two-sided p-value of a squared t statistic from `replicate_count` replicates.
pub(super) fn compute_ln_p_value(statistic: f64, replicate_count: u64) -> f64 {
    let distribution = StudentsT::new(0.0, 1.0, replicate_count as f64 - 1.0).expect("there are several replicates");
    (distribution.sf(statistic.sqrt()).ln() + LN_2).min(0.0)
}

impl Replicates {
    pub(super) fn get_mean(&self) -> f64 {
        self.0.iter().sum::<f64>() / self.0.len() as f64
    }

    pub(super) fn get_variance(&self) -> f64 {
        self.sum_squares() / (self.0.len() as f64 - 1.0)
    }

    fn iter_deviations(&self) -> impl Iterator<Item = f64> {
        let mean = self.get_mean();
        self.0.iter().map(move |value| value - mean)
    }

    fn sum_squares(&self) -> f64 {
        self.iter_deviations().map(|deviation| deviation * deviation).sum()
    }

    /// Pearson's correlation. It is far from 0 if the same rows cause both differences.
    pub(super) fn correlate(&self, other: &Self) -> f64 {
        let products = self.iter_deviations().zip(other.iter_deviations()).map(|(own, other)| own * other);
        products.sum::<f64>() / (self.sum_squares() * other.sum_squares()).sqrt()
    }
}
