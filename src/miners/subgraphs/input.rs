//! The input graph of the search: without loops, times and repeated edges.

use itertools::Itertools;

use super::options::{Measure, Options};
use crate::graph::{Collection, Graph, LabelId};
use crate::pattern::graph::{EdgeTypeId, HostGraph, PatternEdge};
use crate::search::RunContext;
use crate::{Error, Result};

pub(super) struct SearchInput {
    /// Each member graph is a partition if the support counts them. Otherwise there is one partition, whose vertices
    /// are sorted by label.
    pub host: HostGraph,
    pub vertex_count: usize,
    pub edge_count: usize,
    /// Set if the support counts member graphs.
    pub collection: Option<Collection>,
    /// Whether two edges join the same two vertices.
    pub has_parallel_edges: bool,
}

impl SearchInput {
    pub(super) fn new(graph: &Graph, options: &Options, context: &RunContext) -> Result<Self> {
        let collection = Collection::from_graph(graph).filter(|_| options.support != Some(Measure::Mni));
        if collection.is_none() && options.support == Some(Measure::Graphs) {
            return Err(Error::invalid_argument(Collection::REQUIREMENT));
        }
        let get_member = |&node: &_| collection.as_ref().map_or(0, |collection| collection.get_member(node));
        let labels = options.get_labels();
        let select_label = |is_used: bool, label: LabelId| if is_used { label.0 } else { LabelId::NONE.0 };
        let get_label = |&node: &_| select_label(labels.uses_node_labels(), graph.node_label(node));
        let get_sort_key = |node: &_| if collection.is_some() { get_member(node) } else { get_label(node) };
        let nodes = graph.nodes().sorted_by_key(get_sort_key).collect_vec();
        let mut vertices = vec![0; nodes.len()];
        nodes.iter().enumerate().for_each(|(vertex, node)| vertices[node.index()] = vertex);
        let member_count = collection.as_ref().map_or(1, Collection::member_count) as u32;
        let partition_starts =
            (0..=member_count).map(|member| nodes.partition_point(|node| get_member(node) < member) as u32).collect();

        let edges = graph.edges().iter().filter(|edge| edge.source != edge.target).map(|edge| PatternEdge {
            source: vertices[edge.source.index()],
            target: vertices[edge.target.index()],
            directed: edge.directed,
            label: select_label(labels.uses_edge_labels(), edge.label),
        });
        let get_endpoints = |edge: &PatternEdge| (edge.source.min(edge.target), edge.source.max(edge.target));
        let edges = edges.sorted_unstable_by_key(|edge| (get_endpoints(edge), *edge)).dedup().collect_vec();
        Ok(Self {
            has_parallel_edges: edges.array_windows().any(|[a, b]| get_endpoints(a) == get_endpoints(b)),
            vertex_count: nodes.len(),
            edge_count: edges.len(),
            host: HostGraph::new(nodes.iter().map(get_label).collect(), edges.into_iter(), partition_starts, context)?,
            collection,
        })
    }

    /// The number of which a percentage of support is a share.
    pub(super) fn get_total(&self) -> u64 {
        self.collection.as_ref().map_or(self.vertex_count, Collection::member_count) as u64
    }

    /// Returns the support of the pattern that is one edge of `edge_type`.
    pub(super) fn count_edge_support(&self, edge_type: EdgeTypeId) -> u64 {
        let [sources, targets] =
            [edge_type, self.host.reverse_edge_type(edge_type)].map(|id| self.host.get_vertices_with_edge_type(id));
        match self.collection {
            Some(_) => sources.iter().map(|&vertex| self.host.get_partition(vertex)).dedup().count() as u64,
            None => sources.len().min(targets.len()) as u64,
        }
    }

    /// Iterates over the edge types with at least `min_support`, in both orientations.
    pub(super) fn iter_frequent_edge_types(&self, min_support: u64) -> impl Iterator<Item = EdgeTypeId> {
        // The odd id of a symmetric type has no vertices.
        let ids = (0..self.host.edge_types().len() as u32).map(EdgeTypeId);
        ids.filter(move |&id| self.count_edge_support(id) >= min_support.max(1))
    }

    pub(super) fn class_count(&self) -> usize {
        self.collection.as_ref().map_or(0, |collection| collection.class_names().len())
    }

    /// Returns the number of member graphs of each class among `members`.
    pub(super) fn count_by_class(&self, members: impl IntoIterator<Item = u32>) -> Vec<u64> {
        let Some(collection) = &self.collection else { return Vec::new() };
        let mut counts = vec![0; collection.class_names().len()];
        members
            .into_iter()
            .filter_map(|member| collection.get_class(member))
            .for_each(|class| counts[class as usize] += 1);
        counts
    }
}
