//! Clique percolation: k-cliques that share a *face*, which is k-1 nodes, belong to one community.
//!
//! The graph of k-cliques is never materialised. Each algorithm below merges cliques of at least k-1 nodes in a
//! union-find structure, and a community is the union of the cliques in one set.

use itertools::Itertools;

use super::cliques;
use super::groups::Group;
use super::subgraph::Subgraph;
use crate::Result;
use crate::graph::{Adjacency, NodeId};
use crate::miners::closed::sets::SetInterner;
use crate::search::WorkBudget;

/// Real graphs have few maximal cliques, each with many faces. Above this many per edge, their number is likely to be
/// exponential, and enumerating the faces is cheaper.
const MAX_COVERING_CLIQUES_PER_EDGE: usize = 32;

#[derive(Default)]
struct CliquePartition {
    /// The sorted nodes of each clique. An empty row is unused.
    nodes: Adjacency<u32>,
    union_find: UnionFind,
}

pub(super) fn find_communities(
    subgraph: &Subgraph,
    nodes: &[NodeId],
    size: u32,
    min_size: u32,
    budget: &mut WorkBudget,
) -> Result<Vec<Group>> {
    let (size, edge_count) = (size as usize, subgraph.edge_count());
    if nodes.len() < size.max(min_size as usize) {
        return Ok(Vec::new());
    }
    if 2 * edge_count as usize == nodes.len() * (nodes.len() - 1) {
        return Ok(vec![Group { members: nodes.to_vec(), anchor: nodes[..size - 1].into(), edge_count }]);
    }
    let partition = if size == 3 {
        CliquePartition::from_edges(subgraph, budget)?
    } else {
        match cliques::find_covering_cliques(
            subgraph,
            size,
            MAX_COVERING_CLIQUES_PER_EDGE * edge_count as usize,
            budget,
        )? {
            Some(cliques) => CliquePartition::from_covering_cliques(cliques, nodes.len(), size, budget)?,
            None => CliquePartition::from_faces(subgraph, size, budget)?,
        }
    };
    budget.spend(4 * partition.nodes.entries().len())?;
    Ok(partition.into_groups(subgraph, nodes, size, min_size))
}

impl CliquePartition {
    /// For k = 3 the faces are edges, which are identified by their slots.
    fn from_edges(subgraph: &Subgraph, budget: &mut WorkBudget) -> Result<Self> {
        let (mut partition, mut is_used) = (Self::default(), vec![false; subgraph.slot_count()]);
        partition.union_find.grow(subgraph.slot_count());
        subgraph.for_each_triangle(budget, |_, sides| {
            sides.into_iter().for_each(|side| is_used[side] = true);
            partition.union_find.union(sides[0], sides[1]);
            partition.union_find.union(sides[0], sides[2]);
        })?;
        for node in subgraph.nodes() {
            for slot in subgraph.slot_range(node) {
                if is_used[slot] {
                    partition.nodes.push([node, subgraph.target(slot)])
                } else {
                    partition.nodes.push([])
                }
            }
        }
        Ok(partition)
    }

    fn from_faces(subgraph: &Subgraph, size: usize, budget: &mut WorkBudget) -> Result<Self> {
        let (mut faces, mut face, mut union_find) = (SetInterner::default(), Vec::new(), UnionFind::default());
        cliques::for_each_clique(subgraph, size, budget, |clique| {
            let first = faces.intern(&clique[1..]);
            for omitted in 1..size {
                face.clear();
                face.extend(clique[..omitted].iter().chain(&clique[omitted + 1..]));
                let other = faces.intern(&face);
                union_find.grow(faces.len());
                union_find.union(first, other);
            }
        })?;
        Ok(Self { nodes: faces.into_sets(), union_find })
    }

    /// Merges each clique with the earlier ones that share a face with it.
    fn from_covering_cliques(
        cliques: Adjacency<u32>,
        node_count: usize,
        size: usize,
        budget: &mut WorkBudget,
    ) -> Result<Self> {
        let mut union_find = UnionFind::default();
        union_find.grow(cliques.row_count());
        // The cliques of each node, in runs of one community, so that a merged run is skipped in one step.
        let mut runs_by_node: Vec<Vec<Vec<usize>>> = vec![Vec::new(); node_count];
        let (mut counts, mut last_clique) = (vec![0; node_count], vec![usize::MAX; node_count]);
        for clique in 0..cliques.row_count() {
            let members = cliques.row(clique).iter().map(|&member| member as usize);
            members.clone().for_each(|member| last_clique[member] = clique);
            // A face has k-1 nodes, so the k-2 members with the most cliques need no probing.
            let probe_members =
                members.clone().sorted_unstable_by_key(|&member| counts[member]).dropping_back(size - 2);
            for run in probe_members.flat_map(|member| runs_by_node[member].iter().rev()) {
                let mut steps = 4;
                let shares_face = |&other: &usize| {
                    steps += cliques.row(other).len();
                    cliques.row(other).iter().filter(|&&node| last_clique[node as usize] == clique).count() >= size - 1
                };
                if union_find.find_root(run[0]) != union_find.find_root(clique) && run.iter().rev().any(shares_face) {
                    union_find.union(run[0], clique);
                }
                budget.spend(steps)?;
            }
            for member in members {
                counts[member] += 1;
                match runs_by_node[member].last_mut() {
                    Some(run) if union_find.find_root(run[0]) == union_find.find_root(clique) => run.push(clique),
                    _ => runs_by_node[member].push(vec![clique]),
                }
            }
        }
        Ok(Self { nodes: cliques, union_find })
    }

    fn into_groups(mut self, subgraph: &Subgraph, nodes: &[NodeId], size: usize, min_size: u32) -> Vec<Group> {
        let used = (0..self.nodes.row_count()).filter(|&clique| !self.nodes.row(clique).is_empty());
        let root_pairs = used.map(|clique| (self.union_find.find_root(clique), clique)).collect_vec();
        let by_root = Adjacency::from_pairs(self.nodes.row_count(), root_pairs.into_iter());
        let mut last_seen_in = vec![usize::MAX; nodes.len()];
        let build_group = |root: usize| {
            let cliques = by_root.row(root).iter().map(|&clique| self.nodes.row(clique));
            let first_face = cliques.clone().map(|clique| &clique[..size - 1]).min()?;
            let is_new = |&node: &u32| std::mem::replace(&mut last_seen_in[node as usize], root) != root;
            let members = cliques.flatten().copied().filter(is_new).sorted_unstable().collect_vec();
            (members.len() >= min_size as usize).then(|| {
                let endpoints = members.iter().flat_map(|&member| subgraph.neighbours(member));
                let edge_count = endpoints.filter(|&&other| last_seen_in[other as usize] == root).count() as u64 / 2;
                let to_node_id = |&local_id: &u32| nodes[local_id as usize];
                Group {
                    members: members.iter().map(to_node_id).collect(),
                    anchor: first_face.iter().map(to_node_id).collect(),
                    edge_count,
                }
            })
        };
        (0..by_root.row_count()).filter_map(build_group).collect()
    }
}

/// Union-find, with path halving.
#[derive(Default)]
struct UnionFind {
    parents: Vec<u32>,
}

impl UnionFind {
    fn grow(&mut self, len: usize) {
        self.parents.extend(self.parents.len() as u32..len as u32);
    }

    #[inline]
    fn find_root(&mut self, mut element: usize) -> usize {
        while self.parents[element] as usize != element {
            self.parents[element] = self.parents[self.parents[element] as usize];
            element = self.parents[element] as usize;
        }
        element
    }

    #[inline]
    fn union(&mut self, left: usize, right: usize) {
        let (left, right) = (self.find_root(left), self.find_root(right));
        self.parents[left.max(right)] = left.min(right) as u32;
    }
}
