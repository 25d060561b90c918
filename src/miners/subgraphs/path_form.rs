//! The form in which a pattern is stored: its vertices and edges in the order of a depth-first traversal, so that its
//! notation consists of a few long paths.
//!
//! The form depends only on the pattern and on the names of its labels, so a pattern has the same text in every run and
//! graph. The trees around its cycles are ordered by hashes of their contents, and the rest by the shared canonical form.

use smallvec::SmallVec;

use super::options::MAX_NODES;
use super::shape::{iter_bits, mix_hashes};
use crate::pattern::graph::{PatternEdge, SmallGraph};

/// The end of a list of half-edges.
const NO_HALF_EDGE: u32 = u32::MAX;

/// The traversal prefers the neighbour with the highest priority. Its high bits are the height of the vertex's subtree.
type Priorities = [u64; MAX_NODES];

/// `label_hashes` has the hash of each label's name.
pub(super) fn to_path_form(pattern: &SmallGraph, label_hashes: &[u64]) -> SmallGraph {
    let (priorities, start) = rank_vertices(pattern, label_hashes);
    // Half-edge 2n is edge n at its source, and 2n + 1 at its target. Each vertex has a linked list of its own.
    let mut first_half_edges = [NO_HALF_EDGE; MAX_NODES];
    let mut next_half_edges = SmallVec::<u32, 128>::new();
    for vertex in pattern.edges.iter().flat_map(|edge| [edge.source, edge.target]) {
        let half_edge = next_half_edges.len() as u32;
        next_half_edges.push(std::mem::replace(&mut first_half_edges[vertex], half_edge));
    }
    let get_neighbour = |half_edge: u32| {
        let edge = &pattern.edges[half_edge as usize / 2];
        [edge.target, edge.source][half_edge as usize % 2]
    };
    let get_tie_breaker = |half_edge: u32| {
        let edge = &pattern.edges[half_edge as usize / 2];
        (edge.directed, edge.directed && half_edge.is_multiple_of(2), label_hashes[edge.label as usize])
    };
    let mut is_traversed: SmallVec<bool, 64> = std::iter::repeat_n(false, pattern.edges.len()).collect();
    let (mut indices, mut parents) = ([u8::MAX; MAX_NODES], [0u8; MAX_NODES]);
    let mut form = SmallGraph {
        vertices: Vec::with_capacity(pattern.vertices.len()),
        edges: Vec::with_capacity(pattern.edges.len()),
    };
    let mut vertex = start;
    indices[start] = 0;
    form.vertices.push(pattern.vertices[start]);
    while form.edges.len() < pattern.edges.len() {
        let (mut half_edge, mut best, mut best_priority) = (first_half_edges[vertex], NO_HALF_EDGE, 0);
        while half_edge != NO_HALF_EDGE {
            let priority = if is_traversed[half_edge as usize / 2] { 0 } else { priorities[get_neighbour(half_edge)] };
            if priority > best_priority
                || priority == best_priority && priority > 0 && get_tie_breaker(half_edge) > get_tie_breaker(best)
            {
                (best, best_priority) = (half_edge, priority);
            }
            half_edge = next_half_edges[half_edge as usize];
        }
        if best == NO_HALF_EDGE {
            vertex = parents[vertex].into();
            continue;
        }
        is_traversed[best as usize / 2] = true;
        let neighbour = get_neighbour(best);
        if indices[neighbour] == u8::MAX {
            (indices[neighbour], parents[neighbour]) = (form.vertices.len() as u8, vertex as u8);
            form.vertices.push(pattern.vertices[neighbour]);
            vertex = neighbour;
        }
        form.edges.push(pattern.edges[best as usize / 2].map_endpoints(|endpoint| indices[endpoint].into()));
    }
    form
}

/// Returns positive priorities, and the vertex at which the traversal starts: on a cycle, or else at the end of a longest
/// path. It removes the leaves round by round, and adds the hash of each to its neighbour's.
fn rank_vertices(pattern: &SmallGraph, label_hashes: &[u64]) -> (Priorities, usize) {
    let (mut priorities, mut hashes) = ([0; MAX_NODES], [0u64; MAX_NODES]);
    // For each vertex, the number of its remaining edges and the XOR of their indices.
    let (mut degrees, mut edge_indices) = ([0u32; MAX_NODES], [0u32; MAX_NODES]);
    for (edge, index) in pattern.edges.iter().zip(0..) {
        for vertex in [edge.source, edge.target] {
            degrees[vertex] += 1;
            edge_indices[vertex] ^= index;
        }
    }
    let (mut leaves, mut remaining) = (0u64, u64::MAX >> (MAX_NODES - pattern.vertices.len()));
    for (vertex, &label) in pattern.vertices.iter().enumerate() {
        hashes[vertex] = label_hashes[label as usize];
        leaves |= u64::from(degrees[vertex] == 1) << vertex;
    }
    let mut best_children = [u8::MAX; MAX_NODES];
    for height in 1u64.. {
        let mut next_leaves = 0;
        for leaf in iter_bits(leaves) {
            let edge = &pattern.edges[edge_indices[leaf] as usize];
            // A leaf that is a source ranks higher, so that the arrows of a directed path point forward.
            let direction = u64::from(edge.directed) << u32::from(edge.source == leaf);
            let hash = mix_hashes(hashes[leaf], label_hashes[edge.label as usize].wrapping_add(direction));
            priorities[leaf] = height << 57 | direction << 55 | hash >> 9;
        }
        if leaves == remaining {
            // Two adjacent centres are left, and one becomes the root.
            leaves = 1 << iter_bits(leaves).max_by_key(|&leaf| priorities[leaf]).expect("there are two leaves");
        }
        for leaf in iter_bits(leaves) {
            let edge = &pattern.edges[edge_indices[leaf] as usize];
            let parent = edge.source ^ edge.target ^ leaf;
            hashes[parent] = hashes[parent].wrapping_add(priorities[leaf]);
            edge_indices[parent] ^= edge_indices[leaf];
            degrees[parent] -= 1;
            next_leaves = next_leaves & !(1 << parent) | u64::from(degrees[parent] == 1) << parent;
            if priorities.get(usize::from(best_children[parent])).is_none_or(|&best| best < priorities[leaf]) {
                best_children[parent] = leaf as u8;
            }
        }
        remaining &= !leaves;
        leaves = next_leaves;
        if leaves == 0 {
            break;
        }
    }
    if remaining.is_power_of_two() {
        let root = remaining.trailing_zeros() as usize;
        priorities[root] = u64::MAX;
        let get_best_child =
            |&vertex: &usize| Some(usize::from(best_children[vertex])).filter(|&child| child < MAX_NODES);
        return (priorities, std::iter::successors(Some(root), get_best_child).last().unwrap_or(root));
    }
    let get_core_index = |vertex: usize| (remaining & ((1 << vertex) - 1)).count_ones() as usize;
    let core_edges = pattern.edges.iter().filter(|edge| remaining >> edge.source & remaining >> edge.target & 1 == 1);
    let to_core_edge = |edge: &PatternEdge| {
        let (source, target) = (get_core_index(edge.source), get_core_index(edge.target));
        PatternEdge { source, target, directed: edge.directed, label: label_hashes[edge.label as usize] }
    };
    let core = SmallGraph {
        vertices: iter_bits(remaining).map(|vertex| hashes[vertex]).collect(),
        edges: core_edges.map(to_core_edge).collect(),
    };
    let mut start = 0;
    for (vertex, index) in iter_bits(remaining).zip(core.to_canonical_with_permutation().1) {
        priorities[vertex] = u64::MAX - index as u64;
        start = if index == 0 { vertex } else { start };
    }
    (priorities, start)
}
