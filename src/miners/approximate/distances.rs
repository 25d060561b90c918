//! Capped hop distances in the graph, taken as simple and undirected.

use std::sync::OnceLock;

use rustc_hash::FxHashMap;

use crate::graph::{Adjacency, Graph, NodeId};

/// Up to this node count, the distances from a node are cached as a row with one byte per node.
const MAX_NODES_FOR_TABLE: usize = 8192;

/// Without the table, a row up to this length is searched linearly.
const MAX_SCANNED_DEGREE: usize = 32;

/// Neighbours and hop distances up to `cap`. The cache entry of a node is computed on first use.
pub(super) struct DistanceIndex {
    neighbours: Adjacency<NodeId>,
    cap: u8,
    /// The distances from each node. Empty if the node count exceeds [`MAX_NODES_FOR_TABLE`].
    table: Vec<OnceLock<Box<[u8]>>>,
    /// Without `table`, the nodes within `cap - 2` hops of each node. The last hop is checked from the other endpoint,
    /// because each hop multiplies the size of these sets.
    balls: Vec<OnceLock<FxHashMap<NodeId, u8>>>,
}

impl DistanceIndex {
    pub fn new(graph: &Graph, cap: u8) -> Self {
        Self::with_storage(graph, cap, graph.node_count() <= MAX_NODES_FOR_TABLE)
    }

    pub fn with_storage(graph: &Graph, cap: u8, uses_table: bool) -> Self {
        let edges = graph.edges().iter().filter(|edge| edge.source != edge.target);
        let half_edges =
            edges.flat_map(|edge| [(edge.source.index(), edge.target), (edge.target.index(), edge.source)]);
        let get_cache_len = |is_used: bool| if is_used { graph.node_count() } else { 0 };
        Self {
            neighbours: Adjacency::from_pairs_deduplicated(graph.node_count(), half_edges),
            cap,
            table: vec![OnceLock::new(); get_cache_len(uses_table)],
            balls: vec![OnceLock::new(); get_cache_len(!uses_table && cap > 2)],
        }
    }

    /// Whether a distance is one array access.
    pub fn has_table(&self) -> bool {
        !self.table.is_empty()
    }

    pub fn cap(&self) -> u8 {
        self.cap
    }

    /// Returns the neighbours of `node` in ascending order.
    #[inline]
    pub fn get_neighbours(&self, node: NodeId) -> &[NodeId] {
        self.neighbours.row(node.index())
    }

    /// Calls with the same `source` use the same row of the table.
    #[inline]
    pub fn get_distance(&self, source: NodeId, target: NodeId) -> u8 {
        match self.table.get(source.index()) {
            Some(row) => row.get_or_init(|| self.compute_table_row(source))[target.index()],
            None => self.compute_distance_without_table(source, target),
        }
    }

    fn compute_table_row(&self, source: NodeId) -> Box<[u8]> {
        let mut row = vec![self.cap; self.neighbours.row_count()];
        self.run_bfs(source, self.cap - 1, |node, distance| {
            let is_new = row[node.index()] == self.cap;
            row[node.index()] = row[node.index()].min(distance);
            is_new
        });
        row.into()
    }

    fn compute_distance_without_table(&self, source: NodeId, target: NodeId) -> u8 {
        // The row of `source` is usually cached, and reading the length of the other is a cache miss.
        let source_neighbours = self.get_neighbours(source);
        if self.cap == 2 && source_neighbours.len() <= MAX_SCANNED_DEGREE {
            return if source_neighbours.contains(&target) { 1 } else { 2 * u8::from(source != target) };
        }
        let (low_degree_node, high_degree_node) =
            if self.get_neighbours(source).len() <= self.get_neighbours(target).len() {
                (source, target)
            } else {
                (target, source)
            };
        if self.cap == 2 {
            return if self.get_neighbours(low_degree_node).binary_search(&high_degree_node).is_ok() {
                1
            } else {
                2 * u8::from(source != target)
            };
        }
        let ball = self.balls[high_degree_node.index()].get_or_init(|| {
            let mut ball = FxHashMap::default();
            self.run_bfs(high_degree_node, self.cap - 2, |node, distance| {
                !ball.contains_key(&node) && ball.insert(node, distance).is_none()
            });
            ball
        });
        let is_adjacent_to_ball =
            || self.get_neighbours(low_degree_node).iter().any(|neighbour| ball.contains_key(neighbour));
        ball.get(&low_degree_node).copied().unwrap_or_else(|| self.cap - u8::from(is_adjacent_to_ball()))
    }

    /// Runs a breadth-first search. `visit` records the distance of a node, and returns whether the node was unvisited.
    fn run_bfs(&self, source: NodeId, radius: u8, mut visit: impl FnMut(NodeId, u8) -> bool) {
        visit(source, 0);
        let mut frontier = vec![source];
        for distance in 1..=radius {
            let neighbours = frontier.iter().flat_map(|&node| self.get_neighbours(node)).copied();
            frontier = neighbours.filter(|&node| visit(node, distance)).collect();
        }
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;
    use crate::graph::GraphBuilder;

    #[test]
    fn distances_are_equal_with_and_without_the_table() {
        let mut builder = GraphBuilder::default();
        for node in 0..60 {
            builder.add_triple(&node.to_string(), "", &((node * node + 1) % 47).to_string());
        }
        let graph = builder.finish();
        for cap in 2..7 {
            let [with_table, without_table] =
                [true, false].map(|uses_table| DistanceIndex::with_storage(&graph, cap, uses_table));
            let list_distances = |index: &DistanceIndex| {
                graph
                    .nodes()
                    .cartesian_product(graph.nodes())
                    .map(|(left, right)| index.get_distance(left, right))
                    .collect_vec()
            };
            assert_eq!(list_distances(&with_table), list_distances(&without_table));
            assert_eq!(list_distances(&with_table).iter().unique().count(), usize::from(cap) + 1);
        }
    }
}
