//! Thins each graph at random to the size of the other, which shows how far size alone changes a rate.
//!
//! First, nodes are removed with their edges, in proportion to the excess of nodes that only this graph has. Then the
//! remaining excess of edges is removed by independent draws.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::alignment::{AlignedGraph, GraphPair, find_max_unit_degree, hash_uniformly};
use crate::graph::{Edge, Graph, LabelId, NodeId};

/// An edge label loses at most this multiple of the share by which all edges are in excess. Any further excess
/// counts as a difference between the graphs, not as an effect of their sizes.
const MAX_RELATIVE_THINNING: f64 = 4.0;

/// A node label, and whether the node is a target in a bipartite graph.
type NodeType<'a> = (&'a str, bool);

/// Returns the thinned graphs. `None` stands for a graph that loses nothing.
pub(super) fn thin_graphs(pair: &GraphPair, seed: u64) -> [Option<Graph>; 2] {
    if pair.0.iter().any(|side| side.collection.is_some() || side.has_own_scope) {
        return [None, None];
    }
    let types = [0, 1].map(|side| group_nodes(&pair.0[side], &pair.0[1 - side]));
    let states = [0, 1].map(|side| select_nodes(&pair.0[side], [&types[side], &types[1 - side]], seed));
    let edge_counts = [0, 1].map(|side| count_edges(&pair.0[side].graph, &states[side]));
    [0, 1].map(|side| {
        let graph = &pair.0[side].graph;
        let get_excess = |name: &str| {
            let [own_count, other_count] = [side, 1 - side].map(|side| edge_counts[side].get(name).map_or(0, |&it| it));
            (own_count.saturating_sub(other_count) as f64, own_count.max(1) as f64)
        };
        let excesses =
            (0..graph.label_count() as u32).map(|id| get_excess(graph.label_name(LabelId(id)))).collect_vec();
        let edge_count = edge_counts[side].values().sum::<u64>().max(1) as f64;
        let max_share = MAX_RELATIVE_THINNING * excesses.iter().map(|excess| excess.0).sum::<f64>() / edge_count;
        let keeps_edge = |index: usize| {
            let edge = &graph.edges()[index];
            let (excess, count) = excesses[edge.label.index()];
            has_kept_endpoints(edge, &states[side])
                && draw_uniform((seed, 'e', index)) >= (excess / count).min(max_share)
        };
        (max_share > 0.0 || states[side].iter().any(|&state| state != NodeState::Kept))
            .then(|| graph.filter_rows(|node| states[side][node] != NodeState::Deleted, keeps_edge, |_| true))
    })
}

fn draw_uniform(key: (u64, char, usize)) -> f64 {
    (hash_uniformly(key) >> 11) as f64 / (1_u64 << 53) as f64
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum NodeState {
    Kept,
    /// It loses its edges. A selection, or a shared table of nodes, leaves the other graph with such nodes.
    Isolated,
    Deleted,
}

/// A node with its degree, which is at least 1, and whether only this graph has it or its edges.
type GroupedNode = (NodeId, u32, bool);

/// Groups the nodes by type. It omits the isolated nodes of a type that has edges.
fn group_nodes<'a>(own: &'a AlignedGraph, other: &AlignedGraph) -> BTreeMap<NodeType<'a>, Vec<GroupedNode>> {
    let is_bipartite = own.degrees.iter().all(|degrees| degrees.contains(&0));
    let mut types = BTreeMap::<_, Vec<_>>::new();
    for node in own.graph.nodes() {
        let [outgoing, incoming] = own.degrees[node.index()];
        let (label, degree) = (own.graph.label_name(own.graph.node_label(node)), outgoing + incoming);
        let is_exclusive =
            own.counterparts[node.index()].is_none_or(|it| degree > 0 && other.degrees[it.index()] == [0; 2]);
        types.entry((label, is_bipartite && label.is_empty() && incoming > 0)).or_default().push((
            node,
            degree,
            is_exclusive,
        ));
    }
    for members in types.values_mut() {
        match members.iter().any(|member| member.1 > 0) {
            true => members.retain(|member| member.1 > 0),
            false => members.iter_mut().for_each(|member| member.1 = 1),
        }
    }
    types
}

/// Returns the state of each node. A node is removed if any of its parents is.
fn select_nodes(
    side: &AlignedGraph,
    [own, other]: [&BTreeMap<NodeType, Vec<GroupedNode>>; 2],
    seed: u64,
) -> Vec<NodeState> {
    let sum_degrees = |members: &[GroupedNode], is_counted: fn(&&GroupedNode) -> bool| -> f64 {
        members.iter().filter(is_counted).map(|member| f64::from(member.1)).sum()
    };
    let mut states = vec![NodeState::Kept; side.graph.node_count()];
    for (node_type, members) in own.iter().sorted_by_key(|(_, members)| members.len()) {
        let Some(other_members) = other.get(node_type) else { continue };
        let node_count = members.len() as f64;
        let excess_degree = sum_degrees(members, |it| it.2) - sum_degrees(other_members, |it| it.2);
        let excess_share =
            (1.0 - other_members.len() as f64 / node_count).min(excess_degree / sum_degrees(members, |_| true));
        for &(node, ..) in members {
            let parent_states = side.parents.row(node.index()).iter().map(|parent| states[parent.index()]);
            states[node.index()] = parent_states.max().unwrap_or(NodeState::Kept);
        }
        let remaining_count = members.iter().filter(|member| states[member.0.index()] == NodeState::Kept).count();
        let keep_probability = (1.0 - excess_share) * node_count / remaining_count as f64;
        let max_degree = find_max_unit_degree(members.iter().map(|&(_, degree, is_exclusive)| (degree, is_exclusive)));
        let exclusive_nodes = members.iter().filter(|member| member.2);
        let absent_count =
            exclusive_nodes.clone().filter(|member| side.counterparts[member.0.index()].is_none()).count();
        let removed_state =
            if 2 * absent_count > exclusive_nodes.count() { NodeState::Deleted } else { NodeState::Isolated };
        for &(node, degree, _) in members {
            if degree <= max_degree && draw_uniform((seed, 'n', node.index())) >= keep_probability {
                states[node.index()] = states[node.index()].max(removed_state);
            }
        }
    }
    states
}

fn has_kept_endpoints(edge: &Edge, states: &[NodeState]) -> bool {
    [edge.source, edge.target].iter().all(|node| states[node.index()] == NodeState::Kept)
}

/// Counts the edges between kept nodes, by label.
fn count_edges<'a>(graph: &'a Graph, states: &[NodeState]) -> BTreeMap<&'a str, u64> {
    let mut counts = vec![0; graph.label_count()];
    for edge in graph.edges() {
        counts[edge.label.index()] += u64::from(has_kept_endpoints(edge, states));
    }
    (0..).map(|id| graph.label_name(LabelId(id))).take(counts.len()).zip(counts).collect()
}
