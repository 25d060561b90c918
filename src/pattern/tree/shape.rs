//! The unlabelled shape of a tree query, and homomorphisms between shapes.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The direction of an edge, relative to one of its endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Arrow {
    Out,
    In,
    Undirected,
}

impl Arrow {
    /// The names of the edge table's columns for the near and the far endpoint.
    pub fn get_endpoint_columns(self) -> [&'static str; 2] {
        if self == Self::In { ["target", "source"] } else { ["source", "target"] }
    }

    /// The direction relative to the other endpoint.
    pub fn reversed(self) -> Self {
        match self {
            Self::Out => Self::In,
            Self::In => Self::Out,
            Self::Undirected => Self::Undirected,
        }
    }
}

/// An edge, relative to one of its endpoints.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    pub to: usize,
    pub arrow: Arrow,
    /// The edge's id, which is the id of its child endpoint. Edge ids therefore start at 1.
    pub edge: usize,
}

/// For each node of a source tree, its image in a target tree.
pub type NodeMap = SmallVec<usize, 8>;

/// Node 0 is the root, and every other node has a parent with a lower id. The default is a single node.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Tree {
    /// For each non-root node: its parent, and the edge's direction relative to the parent.
    parents: Vec<(usize, Arrow)>,
}

impl Tree {
    pub fn node_count(&self) -> usize {
        self.parents.len() + 1
    }

    pub fn nodes(&self) -> std::ops::Range<usize> {
        0..self.node_count()
    }

    pub fn edges(&self) -> std::ops::Range<usize> {
        1..self.node_count()
    }

    /// Adds a child to `parent` and returns the child's id.
    pub fn add_child(&mut self, parent: usize, arrow: Arrow) -> usize {
        assert!(parent < self.node_count(), "parent {parent} is not a node of the tree");
        self.parents.push((parent, arrow));
        self.parents.len()
    }

    /// The parent endpoint of `edge`, and the direction relative to that endpoint.
    pub fn get_parent(&self, edge: usize) -> (usize, Arrow) {
        self.parents[edge - 1]
    }

    /// The edges incident to `node`, starting with the edge to its parent.
    pub fn get_links(&self, node: usize) -> impl Iterator<Item = Link> + Clone {
        (node.max(1)..self.node_count()).filter_map(move |edge| match self.get_parent(edge) {
            (parent, arrow) if edge == node => Some(Link { to: parent, arrow: arrow.reversed(), edge }),
            (parent, arrow) => (parent == node).then_some(Link { to: edge, arrow, edge }),
        })
    }

    /// The edges incident to `node`, except the edge to `from`: its children if `from` is regarded as its parent.
    pub fn get_child_links(&self, node: usize, from: Option<usize>) -> impl Iterator<Item = Link> + Clone {
        self.get_links(node).filter(move |link| Some(link.to) != from)
    }

    /// Whether `predicate` holds for a node in the component of `node` after removing the edge to `from`.
    pub fn branch_contains(&self, node: usize, from: usize, predicate: &impl Fn(usize) -> bool) -> bool {
        predicate(node)
            || self.get_child_links(node, Some(from)).any(|link| self.branch_contains(link.to, node, predicate))
    }

    /// The subtree induced by `order`, renumbered in that order. Each node but the first must follow a neighbour.
    pub fn reorder_nodes(&self, order: &[usize]) -> Self {
        let find_parent = |index: usize| {
            let to_parent_link =
                |link: Link| Some((order[..index].iter().position(|&node| node == link.to)?, link.arrow.reversed()));
            self.get_links(order[index]).find_map(to_parent_link).expect("each node of the order follows a neighbour")
        };
        Self { parents: (1..order.len()).map(find_parent).collect() }
    }

    /// The subtree of the first `node_count` nodes.
    pub fn to_prefix(&self, node_count: usize) -> Self {
        Self { parents: self.parents[..node_count - 1].to_vec() }
    }

    /// A copy in which every edge is undirected.
    pub fn to_undirected(&self) -> Self {
        Self { parents: self.parents.iter().map(|&(parent, _)| (parent, Arrow::Undirected)).collect() }
    }

    /// The id of the edge between two adjacent nodes.
    pub fn get_edge_between(first: usize, second: usize) -> usize {
        first.max(second)
    }

    /// All homomorphisms into `target` that preserve edge directions and satisfy `is_compatible(node, image)`, sorted.
    pub fn find_homomorphisms(&self, target: &Self, is_compatible: impl Fn(usize, usize) -> bool) -> Vec<NodeMap> {
        let mut homomorphisms = Vec::new();
        let mut partial_maps: Vec<NodeMap> =
            target.nodes().rev().filter(|&image| is_compatible(0, image)).map(|image| NodeMap::from([image])).collect();
        while let Some(map) = partial_maps.pop() {
            let next = map.len();
            if next == self.node_count() {
                homomorphisms.push(map);
                continue;
            }
            let (parent, arrow) = self.get_parent(next);
            for link in target.get_links(map[parent]).filter(|link| link.arrow == arrow && is_compatible(next, link.to))
            {
                partial_maps.push(map.iter().copied().chain([link.to]).collect());
            }
        }
        homomorphisms.sort_unstable();
        homomorphisms
    }
}
