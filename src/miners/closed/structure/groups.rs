//! Groups of nodes, and connected components as the simplest kind of group.

use smallvec::SmallVec;

use super::subgraph::Subgraph;
use crate::graph::NodeId;

/// Identifies a group among those of its pattern: the first node of a component, or the first face of a community.
pub type Anchor = SmallVec<NodeId, 4>;

pub struct Group {
    /// Ascending.
    pub members: Vec<NodeId>,
    pub anchor: Anchor,
    pub edge_count: u64,
}

/// Returns the root (smallest node) of each node's component, and the component size for each root.
fn label_components(subgraph: &Subgraph) -> (Vec<u32>, Vec<u32>) {
    let (mut root_of, mut sizes) = (vec![u32::MAX; subgraph.node_count()], vec![0; subgraph.node_count()]);
    let mut stack = Vec::with_capacity(subgraph.node_count());
    for root in subgraph.nodes() {
        if root_of[root as usize] == u32::MAX {
            root_of[root as usize] = root;
            stack.push(root);
        }
        while let Some(node) = stack.pop() {
            sizes[root as usize] += 1;
            for &neighbour in subgraph.neighbours(node) {
                if root_of[neighbour as usize] == u32::MAX {
                    root_of[neighbour as usize] = root;
                    stack.push(neighbour);
                }
            }
        }
    }
    (root_of, sizes)
}

pub(super) fn mark_large_components(subgraph: &Subgraph, min_size: u32) -> Vec<bool> {
    let (root_of, sizes) = label_components(subgraph);
    root_of.into_iter().map(|root| sizes[root as usize] >= min_size).collect()
}

pub(super) fn find_components(subgraph: &Subgraph, nodes: &[NodeId], min_size: u32) -> Vec<Group> {
    let (root_of, sizes) = label_components(subgraph);
    let (mut groups, mut group_of) = (Vec::new(), vec![0; nodes.len()]);
    for (node, &root) in root_of.iter().enumerate().filter(|&(_, &root)| sizes[root as usize] >= min_size) {
        if node == root as usize {
            group_of[node] = groups.len();
            let members = Vec::with_capacity(sizes[node] as usize);
            groups.push(Group { members, anchor: Anchor::from([nodes[node]]), edge_count: 0 });
        }
        let group = &mut groups[group_of[root as usize]];
        group.members.push(nodes[node]);
        group.edge_count += subgraph.forward_slot_range(node as u32).len() as u64;
    }
    groups
}
