//! The matchable lists of gApprox: the nodes that may substitute for a node, and their penalties.

use super::cost::{Cost, CostScale};
use super::distances::DistanceIndex;
use crate::graph::{Adjacency, Graph, LabelId, NodeId, Similarity};

/// The id of a list. There is one list per label, or with similarities one per node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct ListId(pub u32);

pub(super) struct MatchLists {
    members: Adjacency<NodeId>,
    source: ListSource,
}

enum ListSource {
    /// Each list is sorted by degree, so that a greedy packing starts with the nodes that are in the fewest occurrences.
    Labels {
        labels: Vec<LabelId>,
        /// The neighbours of each node, sorted by label and then by degree.
        neighbours: Adjacency<NodeId>,
        /// For each node, the labels of its neighbours, each with the end offset of its run in the row of `neighbours`.
        runs: Adjacency<(ListId, u32)>,
    },
    /// Each list is sorted by node. `penalties` is parallel to the entries of all lists.
    Similarities { penalties: Vec<Cost> },
}

impl MatchLists {
    /// `nodes` are all nodes of `graph`, in the order that breaks ties between equal degrees.
    pub fn from_labels(graph: &Graph, distances: &DistanceIndex, mut nodes: Vec<NodeId>) -> Self {
        nodes.sort_by_key(|&node| (graph.node_label(node), distances.get_neighbours(node).len()));
        let members = nodes.iter().map(|&node| (graph.node_label(node).index(), node));
        let neighbour_pairs = nodes
            .iter()
            .flat_map(|&node| distances.get_neighbours(node).iter().map(move |neighbour| (neighbour.index(), node)));
        let labels = graph.nodes().map(|node| graph.node_label(node)).collect();
        let (neighbours, mut runs) = (Adjacency::from_pairs(graph.node_count(), neighbour_pairs), Adjacency::default());
        for row in 0..neighbours.row_count() {
            let label_runs =
                neighbours.row(row).chunk_by(|&left, &right| graph.node_label(left) == graph.node_label(right));
            runs.push(label_runs.scan(0, |end, run| {
                *end += run.len() as u32;
                Some((ListId(graph.node_label(run[0]).0), *end))
            }));
        }
        let source = ListSource::Labels { labels, neighbours, runs };
        Self { members: Adjacency::from_pairs(graph.label_count(), members), source }
    }

    pub fn from_similarities<'a>(
        graph: &Graph,
        pairs: impl Iterator<Item = &'a Similarity> + Clone,
        scale: CostScale,
    ) -> Self {
        let similar_pairs = pairs.flat_map(|pair| {
            let penalty = scale.to_cost(pair.penalty);
            [(pair.node.index(), (pair.other, penalty)), (pair.other.index(), (pair.node, penalty))]
        });
        let identity_pairs = graph.nodes().map(|node| (node.index(), (node, 0)));
        let entries = Adjacency::from_pairs_deduplicated(graph.node_count(), identity_pairs.chain(similar_pairs));
        let mut members = Adjacency::default();
        (0..entries.row_count()).for_each(|row| members.push(entries.row(row).iter().map(|&(node, _)| node)));
        let penalties = entries.entries().iter().map(|&(_, penalty)| penalty).collect();
        Self { members, source: ListSource::Similarities { penalties } }
    }

    pub fn is_by_label(&self) -> bool {
        matches!(self.source, ListSource::Labels { .. })
    }

    #[inline]
    pub fn get_list_id(&self, node: NodeId) -> ListId {
        match &self.source {
            ListSource::Labels { labels, .. } => ListId(labels[node.index()].0),
            ListSource::Similarities { .. } => ListId(node.0),
        }
    }

    #[inline]
    pub fn get_members(&self, list: ListId) -> &[NodeId] {
        self.members.row(list.0 as usize)
    }

    /// Returns the length of the list of `node`, which is the support of that single node.
    #[inline]
    pub fn get_list_len(&self, node: NodeId) -> usize {
        self.get_members(self.get_list_id(node)).len()
    }

    /// Iterates over the members of `list` and their penalties.
    pub fn iter_entries(&self, list: ListId) -> impl Iterator<Item = (NodeId, Cost)> {
        self.members
            .row_range(list.0 as usize)
            .map(|entry| (self.members.entries()[entry], self.get_entry_penalty(entry)))
    }

    #[inline]
    fn get_entry_penalty(&self, entry: usize) -> Cost {
        match &self.source {
            ListSource::Labels { .. } => 0,
            ListSource::Similarities { penalties } => penalties[entry],
        }
    }

    /// Returns `None` if `node` is not in `list`.
    #[inline]
    pub fn get_penalty(&self, list: ListId, node: NodeId) -> Option<Cost> {
        if self.is_by_label() {
            return (self.get_list_id(node) == list).then_some(0);
        }
        let index = self.get_members(list).binary_search(&node).ok()?;
        Some(self.get_entry_penalty(self.members.row_range(list.0 as usize).start + index))
    }

    /// Returns a superset of the neighbours of `node` that are in `list`.
    pub fn get_adjacent_candidates<'a>(
        &'a self,
        list: ListId,
        node: NodeId,
        distances: &'a DistanceIndex,
    ) -> &'a [NodeId] {
        let ListSource::Labels { neighbours, runs, .. } = &self.source else { return distances.get_neighbours(node) };
        let runs = runs.row(node.index());
        let Ok(run) = runs.binary_search_by_key(&list, |&(label, _)| label) else { return &[] };
        let start = run.checked_sub(1).map_or(0, |previous| runs[previous].1);
        &neighbours.row(node.index())[start as usize..runs[run].1 as usize]
    }
}
