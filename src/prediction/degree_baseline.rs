//! The preferential attachment baseline, which ranks candidate edges by the per-label degrees of their endpoints.

use std::cmp::{Ordering, Reverse};
use std::collections::BinaryHeap;

use itertools::Itertools;

use super::model::Snapshot;
use crate::graph::Adjacency;

pub(super) struct DegreeBaseline<'a> {
    snapshot: &'a Snapshot,
    /// By relation: `(degree, node)` for each node with such an arc, by descending degree.
    nodes_by_degree: Adjacency<(Reverse<usize>, u32)>,
}

impl<'a> DegreeBaseline<'a> {
    pub(super) fn new(snapshot: &'a Snapshot) -> Self {
        let degrees = snapshot.iter_rows().map(|(node, row)| (row.relation as usize, (Reverse(row.len()), node)));
        Self {
            snapshot,
            nodes_by_degree: Adjacency::from_pairs_deduplicated(snapshot.domain.relation_count(), degrees),
        }
    }

    /// Returns a function that takes an answer in `relation`, which must be one of the distinct `excluded_nodes`. Among
    /// the other nodes, it counts those with a higher degree, and those with the same degree plus the answer.
    pub(super) fn create_ranker(
        &self,
        relation: u32,
        excluded_nodes: impl Iterator<Item = u32>,
    ) -> impl Fn(u32) -> (usize, usize) {
        let inverse = self.snapshot.domain.invert_relation(relation);
        let get_degree = move |node| Reverse(self.snapshot.get_neighbours(node, inverse).len());
        let nodes_by_degree = self.nodes_by_degree.row(inverse as usize);
        let excluded_degrees = excluded_nodes.map(get_degree).sorted_unstable().collect_vec();
        move |answer| {
            let degree = get_degree(answer);
            let [higher_count, not_lower_count] = [Ordering::Less, Ordering::Equal].map(|max_order| {
                let is_counted = |other: &Reverse<usize>| other.cmp(&degree) <= max_order;
                let node_count = match is_counted(&Reverse(0)) {
                    true => self.snapshot.domain.node_count,
                    false => nodes_by_degree.partition_point(|node| is_counted(&node.0)),
                };
                node_count - excluded_degrees.partition_point(is_counted)
            });
            (higher_count, not_lower_count - higher_count + 1)
        }
    }

    /// Iterates over the edges, present or absent, by descending expected count under the configuration model: the
    /// product of the endpoint degrees, divided by the number of edges with the label.
    pub(super) fn iter_ranked_edges(&self) -> impl Iterator<Item = [u32; 3]> {
        let domain = self.snapshot.domain;
        // Positive floats have the same order as their bit patterns.
        let create_entry = move |label: u32, row: usize, column: usize| {
            let source = self.nodes_by_degree.row(2 * label as usize).get(row)?;
            let target = self.nodes_by_degree.row(domain.invert_relation(2 * label) as usize).get(column)?;
            let edge_count = self.snapshot.relations[2 * label as usize].arc_count;
            let expected = source.0.0 as f64 * target.0.0 as f64 / f64::from(edge_count);
            Some((expected.to_bits(), Reverse([source.1, label, target.1]), row, column))
        };
        let mut heap: BinaryHeap<_> =
            (0..domain.label_count as u32).filter_map(|label| create_entry(label, 0, 0)).collect();
        let pairs = std::iter::from_fn(move || {
            let (_, Reverse(edge), row, column) = heap.pop()?;
            heap.extend(create_entry(edge[1], row, column + 1));
            heap.extend(create_entry(edge[1], row + 1, 0).filter(|_| column == 0));
            Some(edge)
        });
        pairs.filter(move |&[source, _, target]| !domain.is_undirected || source <= target)
    }
}
