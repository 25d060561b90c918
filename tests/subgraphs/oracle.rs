//! The definitions, by enumerating every set of edges and every permutation.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// Source, target and label. An undirected edge has `source <= target`.
pub type OracleEdge = (usize, usize, String);

/// The label of each node, and the sorted edges.
pub type OraclePattern = (Vec<String>, Vec<OracleEdge>);

pub struct OracleGraph {
    pub labels: Vec<String>,
    /// The member graph of each node.
    pub members: Vec<usize>,
    pub edges: Vec<OracleEdge>,
    pub is_directed: bool,
}

impl OracleGraph {
    /// Each of `member_count` graphs gets `node_count` nodes and up to `edge_count` edges, loops included.
    pub fn generate(seed: u64, member_count: usize, node_count: usize, edge_count: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let (is_directed, node_label_count, edge_label_count) = (seed % 2 == 1, 1 + seed / 2 % 2, 1 + seed / 4 % 2);
        let members = (0..member_count * node_count).map(|node| node / node_count).collect_vec();
        let labels = members.iter().map(|_| format!("L{}", random.random_range(0..node_label_count))).collect();
        let edges = (0..member_count * edge_count).map(|index| {
            let mut ends = [(); 2].map(|()| index / edge_count * node_count + random.random_range(0..node_count));
            if !is_directed {
                ends.sort_unstable();
            }
            (ends[0], ends[1], format!("r{}", random.random_range(0..edge_label_count)))
        });
        Self { labels, members, edges: edges.sorted().dedup().collect(), is_directed }
    }

    /// Imports the graph into `g.db`. An edge's weight is the sum of its endpoints, and a node's age is its index.
    pub fn import(&self) -> TestDirectory {
        let directory = TestDirectory::default();
        let edges = self
            .edges
            .iter()
            .map(|(source, target, label)| format!("n{source},n{target},{label},{}\n", source + target));
        directory.write_file("e.csv", format!("source,target,label,weight\n{}", edges.collect::<String>()));
        let nodes = (0..self.labels.len())
            .map(|node| format!("n{node},{},g{},{node}\n", self.labels[node], self.members[node]));
        directory.write_file("n.csv", format!("node,label,graph_id,age\n{}", nodes.collect::<String>()));
        directory.expect_success(&format!(
            "import g.db e.csv --nodes n.csv {}",
            if self.is_directed { "" } else { "--undirected" }
        ));
        directory
    }

    /// Returns the smallest renumbering of a pattern, and every order of its nodes that gives it.
    pub fn canonicalize(&self, labels: &[String], edges: &[OracleEdge]) -> (OraclePattern, Vec<Vec<usize>>) {
        let nodes = edges.iter().flat_map(|edge| [edge.0, edge.1]).unique().collect_vec();
        let renumber = |order: &Vec<usize>| {
            let edges = edges.iter().map(|(source, target, label)| {
                let [source, target] = [source, target].map(|end| order.iter().position(|node| node == end).unwrap());
                if self.is_directed || source < target {
                    (source, target, label.clone())
                } else {
                    (target, source, label.clone())
                }
            });
            (order.iter().map(|&node| labels[node].clone()).collect_vec(), edges.sorted().collect_vec())
        };
        let orders = nodes.iter().copied().permutations(nodes.len()).min_set_by_key(renumber);
        (renumber(&orders[0]), orders)
    }

    /// Returns the occurrences of every pattern with at most `max_edges` edges.
    pub fn list_occurrences(&self, max_edges: usize) -> BTreeMap<OraclePattern, Vec<Vec<usize>>> {
        let mut occurrences = BTreeMap::<_, Vec<_>>::new();
        for member_edges in self.edges.chunk_by(|a, b| self.members[a.0] == self.members[b.0]) {
            let edges = member_edges.iter().filter(|edge| edge.0 != edge.1).cloned();
            for subset in
                (1..=max_edges).flat_map(|size| edges.clone().combinations(size)).filter(|subset| is_connected(subset))
            {
                let (pattern, orders) = self.canonicalize(&self.labels, &subset);
                occurrences.entry(pattern).or_default().extend(orders);
            }
        }
        occurrences
    }

    /// Returns the number of induced copies of each pattern that has any.
    pub fn count_induced(&self, node_count: usize) -> BTreeMap<OraclePattern, u64> {
        let (mut counts, labels) = (BTreeMap::new(), vec![String::new(); self.labels.len()]);
        for nodes in (0..self.labels.len()).combinations(node_count) {
            let edges =
                self.edges.iter().filter(|edge| edge.0 != edge.1 && nodes.contains(&edge.0) && nodes.contains(&edge.1));
            let edges = edges.map(|edge| (edge.0, edge.1, String::new())).dedup().collect_vec();
            if nodes.iter().all(|&node| edges.iter().any(|edge| edge.0 == node || edge.1 == node))
                && is_connected(&edges)
            {
                *counts.entry(self.canonicalize(&labels, &edges).0).or_default() += 1;
            }
        }
        counts
    }
}

pub fn is_connected(edges: &[OracleEdge]) -> bool {
    let mut reached = BTreeSet::from([edges[0].0]);
    for (source, target, _) in edges.iter().cycle().take(edges.len() * edges.len()) {
        if reached.contains(source) || reached.contains(target) {
            reached.extend([source, target]);
        }
    }
    edges.iter().all(|edge| reached.contains(&edge.0))
}

/// The smallest number of images of one node.
pub fn count_minimum_images(occurrences: &[Vec<usize>]) -> u64 {
    (0..occurrences[0].len())
        .map(|index| occurrences.iter().map(|images| images[index]).unique().count() as u64)
        .min()
        .unwrap()
}
