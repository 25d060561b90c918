//! Node labels that are types, such as `customer` and `product`. An edge then determines the type of its endpoint.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::graph::{Graph, LabelId};
use crate::levelwise::{GraphStatistics, Labels};
use crate::pattern::tree::Arrow;
use crate::statistics::has_type_labels;

/// The number of nodes of the type at the near endpoint of an edge.
pub(super) struct NodeTypes {
    /// By edge label, direction and far type. A far type of `None` sums over the distinct near types.
    populations: FxHashMap<(u32, Arrow, Option<u32>), u64>,
}

impl NodeTypes {
    /// Returns `None` unless the node labels are types, and the label, direction and far type of an edge determine its
    /// near type. Edge labels count only if `labels` includes them.
    pub(super) fn infer(graph: &Graph, statistics: &GraphStatistics, labels: Labels) -> Option<Self> {
        let used_label_count = statistics.nodes_by_label.iter().filter(|&&node_count| node_count > 0).count();
        let is_uniform = used_label_count == 1;
        if is_uniform && statistics.has_nodes_with_label(LabelId::NONE) || statistics.secondary_label_count > 0 {
            return None;
        }
        let mut near_types = FxHashMap::default();
        for edge in graph.edges() {
            let label = if labels.uses_edge_labels() { edge.label.0 } else { 0 };
            let [source, target] = [edge.source, edge.target].map(|node| graph.node_label(node).0);
            let arrows: &[Arrow] = match edge.directed {
                true => &[Arrow::Out],
                false if statistics.is_undirected => &[Arrow::Undirected],
                false => &[Arrow::Out, Arrow::In],
            };
            for (arrow, far, near) in
                arrows.iter().flat_map(|&arrow| [(arrow, target, source), (arrow.reversed(), source, target)])
            {
                if *near_types.entry((label, arrow, far)).or_insert(near) != near {
                    return None;
                }
            }
        }
        let mut populations = FxHashMap::default();
        for (&(label, arrow, far), &near) in &near_types {
            populations.insert((label, arrow, Some(far)), statistics.nodes_by_label[near as usize]);
        }
        for (label, arrow, near) in near_types.iter().map(|(&(label, arrow, _), &near)| (label, arrow, near)).unique() {
            *populations.entry((label, arrow, None)).or_default() += statistics.nodes_by_label[near as usize];
        }
        (is_uniform || has_type_labels(graph)).then_some(Self { populations })
    }

    pub(super) fn get_population(&self, label: Option<u32>, arrow: Arrow, far_type: Option<u32>) -> Option<u64> {
        self.populations.get(&(label.unwrap_or(0), arrow, far_type)).copied()
    }
}
