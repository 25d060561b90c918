//! The data that determines a pattern's occurrences: the matchable list of each node, and the pairwise distances.

use smallvec::SmallVec;

use super::match_lists::ListId;
use super::network::Network;
use super::topology::Topology;
use crate::graph::{LabelId, NodeId};
use crate::pattern::graph::{Notation, PatternEdge, SmallGraph, write_variable};
use crate::pattern::name::push_label;

/// One value for each node of a pattern.
pub(super) type PerNode<T> = SmallVec<T, 8>;

/// Iterates over the index pairs `(earlier, later)` below `size`, in ascending order of `later`.
pub(super) fn iter_pairs(size: usize) -> impl Iterator<Item = (usize, usize)> + Clone {
    (1..size).flat_map(|later| (0..later).map(move |earlier| (earlier, later)))
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Template {
    pub lists: PerNode<ListId>,
    /// In the order of [`iter_pairs`].
    distances: SmallVec<u8, 32>,
}

impl Template {
    pub fn from_nodes(network: &Network, members: &[NodeId]) -> Self {
        Self {
            lists: members.iter().map(|&node| network.lists.get_list_id(node)).collect(),
            distances: iter_pairs(members.len())
                .map(|(earlier, later)| network.distances.get_distance(members[earlier], members[later]))
                .collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.lists.len()
    }

    /// Returns the distances from `position` to all lower positions.
    pub fn get_earlier_distances(&self, position: usize) -> &[u8] {
        &self.distances[position * position.saturating_sub(1) / 2..][..position]
    }

    pub fn get_distance(&self, left: usize, right: usize) -> u8 {
        if left == right { 0 } else { self.get_earlier_distances(left.max(right))[left.min(right)] }
    }

    pub fn iter_edges(&self) -> impl Iterator<Item = (usize, usize)> + Clone {
        iter_pairs(self.len()).zip(&self.distances).filter(|&(_, &distance)| distance == 1).map(|(pair, _)| pair)
    }

    /// Returns an upper bound on the support: the length of a list divided by the number of positions that use it.
    pub fn get_support_bound(&self, network: &Network) -> usize {
        let count_positions = |list| self.lists.iter().filter(|&&id| id == list).count();
        self.lists.iter().map(|&list| network.lists.get_members(list).len() / count_positions(list)).min().unwrap_or(0)
    }

    /// Returns the template of the positions in `order`.
    pub fn select_positions(&self, order: &[usize]) -> Self {
        Self {
            lists: order.iter().map(|&position| self.lists[position]).collect(),
            distances: iter_pairs(order.len())
                .map(|(earlier, later)| self.get_distance(order[earlier], order[later]))
                .collect(),
        }
    }

    /// Iterates over the connected templates that result from removing one position.
    pub fn iter_connected_subtemplates(&self) -> impl Iterator<Item = Self> {
        let remove_position = |removed| {
            self.select_positions(&(0..self.len()).filter(|&position| position != removed).collect::<PerNode<_>>())
        };
        (0..self.len()).map(remove_position).filter(|subtemplate| subtemplate.to_topology().count_components() == 1)
    }

    /// Returns the template with one more position, which is adjacent to the positions in `edge_mask` and at distance
    /// 2 from the others.
    pub fn add_node(&self, list: ListId, edge_mask: u32) -> Self {
        let mut template = self.clone();
        template.distances.extend((0..self.len()).map(|position| if edge_mask >> position & 1 == 1 { 1 } else { 2 }));
        template.lists.push(list);
        template
    }

    pub fn to_topology(&self) -> Topology {
        Topology::new(self.len(), self.iter_edges())
    }

    /// Returns the permutation of the positions under which isomorphic templates are equal.
    pub fn get_canonical_order(&self) -> PerNode<usize> {
        let (form, canonical_indices) = self.to_graph(iter_pairs(self.len())).to_canonical_with_permutation();
        let edges = form.edges.into_iter().filter(|edge| edge.label == 1).collect();
        let bfs_indices = SmallGraph { vertices: form.vertices, edges }.get_bfs_permutation(0);
        let mut order: PerNode<usize> = (0..self.len()).collect();
        order.sort_by_key(|&position| bfs_indices[canonical_indices[position]]);
        order
    }

    /// Formats a template whose lists are labels: `a:kinase -- b:ligase, b -- c:kinase`.
    pub fn format_notation(&self, network: &Network) -> String {
        let write_vertex_label = &|text: &mut String, label| {
            if LabelId(label) != LabelId::NONE {
                push_label(text, network.graph.label_name(LabelId(label)));
            }
        };
        let mut text = String::new();
        self.to_graph(self.iter_edges()).write_text(
            &mut text,
            &Notation { write_variable: &write_variable, write_vertex_label, write_edge_label: &|_, _| () },
        );
        text
    }

    fn to_graph(&self, edges: impl Iterator<Item = (usize, usize)>) -> SmallGraph {
        let create_edge = |(source, target)| PatternEdge {
            source,
            target,
            directed: false,
            label: self.get_distance(source, target).into(),
        };
        SmallGraph { vertices: self.lists.iter().map(|list| list.0).collect(), edges: edges.map(create_edge).collect() }
    }
}
