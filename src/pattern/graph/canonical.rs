//! The canonical form, by individualisation and refinement as in McKay's "Practical graph isomorphism".
//!
//! A colouring maps each vertex to the start index of its cell. Refinement splits cells by the colours of their
//! neighbours; if a non-singleton cell remains, each of its vertices is individualised in turn. The minimum over all
//! leaves of this search tree is the canonical form.

use std::cmp::Ordering;
use std::hash::{BuildHasher, Hash};

use rustc_hash::FxBuildHasher;
use smallvec::SmallVec;

use super::small_graph::SmallGraph;

type PerVertex<T> = SmallVec<T, 12>;

impl<L: Copy + Ord + Hash> SmallGraph<L> {
    /// Returns the representative of the graph's isomorphism class. Its vertices are sorted by label.
    pub fn to_canonical(&self) -> Self {
        self.to_canonical_with_permutation().0
    }

    /// Returns the canonical form, and the index in it of each vertex.
    pub fn to_canonical_with_permutation(&self) -> (Self, Vec<usize>) {
        let mut search = CanonicalSearch { graph: self, path: Vec::new(), min_leaf: None };
        search.search_subtree(compute_ranks(&self.vertices));
        let min_leaf = search.min_leaf.expect("the search reaches a leaf");
        (min_leaf.form, min_leaf.permutation.into_vec())
    }
}

/// Returns the rank of each key: the number of smaller keys.
fn compute_ranks<K: Ord>(keys: &[K]) -> PerVertex<usize> {
    keys.iter().map(|key| keys.iter().filter(|&other| other < key).count()).collect()
}

/// Returns the lowest colour that has more than one vertex.
fn find_non_singleton_colour(colours: &[usize]) -> Option<usize> {
    let mut sizes: PerVertex<usize> = std::iter::repeat_n(0, colours.len()).collect();
    colours.iter().for_each(|&colour| sizes[colour] += 1);
    sizes.iter().position(|&size| size > 1)
}

struct Leaf<L> {
    form: SmallGraph<L>,
    permutation: PerVertex<usize>,
    path: Vec<usize>,
}

struct CanonicalSearch<'a, L> {
    graph: &'a SmallGraph<L>,
    /// The vertices individualised on the path from the root of the search tree.
    path: Vec<usize>,
    min_leaf: Option<Leaf<L>>,
}

impl<L: Copy + Ord + Hash> CanonicalSearch<'_, L> {
    /// Refines `colours` to a fixed point. A hash collision only leaves a cell unsplit, which costs time but keeps the
    /// form canonical.
    fn refine_colours(&self, mut colours: PerVertex<usize>) -> PerVertex<usize> {
        while find_non_singleton_colour(&colours).is_some() {
            let mut keys: PerVertex<(usize, u64)> = colours.iter().map(|&colour| (colour, 0)).collect();
            for edge in &self.graph.edges {
                for (endpoint, other, direction) in [(edge.source, edge.target, 1), (edge.target, edge.source, 2)] {
                    let hash =
                        FxBuildHasher.hash_one((edge.label, direction * u8::from(edge.directed), colours[other]));
                    // Squaring keeps the sum from being linear in the colours.
                    keys[endpoint].1 = keys[endpoint].1.wrapping_add(hash.wrapping_mul(hash | 1));
                }
            }
            let refined = compute_ranks(&keys);
            if refined == colours {
                break;
            }
            colours = refined;
        }
        colours
    }

    /// Returns the depth to backtrack to if an automorphism maps this branch to one that was already searched.
    fn search_subtree(&mut self, colours: PerVertex<usize>) -> Option<usize> {
        let mut colours = self.refine_colours(colours);
        let Some(colour) = find_non_singleton_colour(&colours) else { return self.visit_leaf(colours) };
        let cell: PerVertex<usize> = (0..colours.len()).filter(|&vertex| colours[vertex] == colour).collect();
        if cell[1..].iter().all(|&vertex| self.graph.are_interchangeable(cell[0], vertex)) {
            cell.iter().zip(colour..).for_each(|(&vertex, position)| colours[vertex] = position);
            return self.search_subtree(colours);
        }
        for &individualised in &cell {
            cell.iter().for_each(|&vertex| colours[vertex] = colour + usize::from(vertex != individualised));
            self.path.push(individualised);
            let backtrack_depth = self.search_subtree(colours.clone());
            self.path.pop();
            if backtrack_depth.is_some_and(|depth| depth < self.path.len()) {
                return backtrack_depth;
            }
        }
        None
    }

    fn visit_leaf(&mut self, permutation: PerVertex<usize>) -> Option<usize> {
        let form = self.graph.permute_vertices(&permutation);
        match self.min_leaf.as_ref().map(|min_leaf| (form.cmp(&min_leaf.form), &min_leaf.path)) {
            Some((Ordering::Equal, path)) => {
                return path.iter().zip(&self.path).position(|(left, right)| left != right);
            }
            Some((Ordering::Greater, _)) => {}
            _ => self.min_leaf = Some(Leaf { form, permutation, path: self.path.clone() }),
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;
    use rand::prelude::*;
    use rand_chacha::ChaCha8Rng;

    use super::super::small_graph::PatternEdge;
    use super::*;

    fn shuffle_vertices(graph: &SmallGraph, rng: &mut ChaCha8Rng) -> SmallGraph {
        let mut permutation = (0..graph.vertices.len()).collect_vec();
        permutation.shuffle(rng);
        graph.permute_vertices(&permutation)
    }

    #[test]
    fn canonical_form_is_a_permutation_independent_of_vertex_order() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        for _ in 0..3000 {
            let (size, labels, has_directed_edges) =
                (rng.random_range(2..9), rng.random_range(1..3), rng.random_bool(0.5));
            let vertices = (0..size).map(|_| rng.random_range(0..labels)).collect();
            let edges = (0..rng.random_range(0..12)).map(|_| {
                let source = rng.random_range(0..size);
                let target = (source + rng.random_range(1..size)) % size;
                PatternEdge {
                    source,
                    target,
                    directed: has_directed_edges && rng.random(),
                    label: rng.random_range(0..labels),
                }
            });
            let graph = SmallGraph { vertices, edges: edges.collect() };
            let (form, permutation) = graph.to_canonical_with_permutation();
            assert_eq!(permutation.iter().copied().sorted().collect_vec(), (0..size).collect_vec());
            assert_eq!(graph.permute_vertices(&permutation), form);
            assert_eq!(shuffle_vertices(&graph, &mut rng).to_canonical(), form);
        }
    }

    #[test]
    fn cycles_with_equal_refinement_have_distinct_canonical_forms() {
        let build_cycles = |sizes: &[usize]| {
            let mut graph = SmallGraph::default();
            for &size in sizes {
                let first = graph.vertices.len();
                graph.vertices.resize(first + size, 0);
                let edge =
                    |n| PatternEdge { source: first + n, target: first + (n + 1) % size, directed: false, label: 0 };
                graph.edges.extend((0..size).map(edge));
            }
            graph
        };
        let graphs = [
            build_cycles(&[12]),
            build_cycles(&[6, 6]),
            build_cycles(&[3, 4, 5]),
            build_cycles(&[3, 3, 6]),
            build_cycles(&[2; 14]),
        ];
        assert!(graphs.iter().map(SmallGraph::to_canonical).all_unique());
        let mut rng = ChaCha8Rng::seed_from_u64(2);
        for graph in graphs.iter().cycle().take(50) {
            assert_eq!(shuffle_vertices(graph, &mut rng).to_canonical(), graph.to_canonical());
        }
    }
}
