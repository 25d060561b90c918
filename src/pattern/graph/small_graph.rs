//! The representation of a pattern graph, and its structural operations.

/// An edge of a [`SmallGraph`]. `source` and `target` are distinct vertex indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PatternEdge<L = u32> {
    pub source: usize,
    pub target: usize,
    pub directed: bool,
    pub label: L,
}

impl<L: Copy> PatternEdge<L> {
    /// Returns the edge with both endpoints mapped by `map_vertex`. An undirected edge has `source < target`.
    #[inline]
    pub fn map_endpoints(self, map_vertex: impl Fn(usize) -> usize) -> Self {
        let (source, target) = (map_vertex(self.source), map_vertex(self.target));
        let (source, target) = if self.directed || source < target { (source, target) } else { (target, source) };
        Self { source, target, ..self }
    }

    /// Returns the edge with `source < target` if it is undirected.
    pub fn to_normalized(self) -> Self {
        self.map_endpoints(|endpoint| endpoint)
    }

    /// Returns the other endpoint, or `None` if `vertex` is not an endpoint.
    #[inline]
    pub fn get_opposite(self, vertex: usize) -> Option<usize> {
        if vertex == self.source { Some(self.target) } else { (vertex == self.target).then_some(self.source) }
    }
}

/// Directed, undirected and parallel edges may be mixed. Two graphs are isomorphic exactly when their
/// [canonical forms](Self::to_canonical) are equal.
///
/// ```
/// use graphlode::pattern::graph::{PatternEdge, SmallGraph};
///
/// let edge = |source, target| PatternEdge { source, target, directed: true, label: 0 };
/// let one = SmallGraph { vertices: vec![7, 8, 8], edges: vec![edge(0, 1), edge(1, 2)] };
/// let other = SmallGraph { vertices: vec![8, 8, 7], edges: vec![edge(1, 0), edge(2, 1)] };
/// assert_eq!(one.to_canonical(), other.to_canonical());
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SmallGraph<L = u32> {
    /// The label of each vertex.
    pub vertices: Vec<L>,
    pub edges: Vec<PatternEdge<L>>,
}

impl<L: Copy + Ord> SmallGraph<L> {
    /// Iterates over the vertex labels, then the edge labels.
    pub fn iter_labels(&self) -> impl Iterator<Item = L> + Clone {
        self.vertices.iter().copied().chain(self.edges.iter().map(|edge| edge.label))
    }

    /// Returns the graph with each label mapped by `map_label`, which is called in the order of [`Self::iter_labels`].
    pub fn map_labels<M>(&self, mut map_label: impl FnMut(L) -> M) -> SmallGraph<M> {
        let vertices = self.vertices.iter().map(|&old_label| map_label(old_label)).collect();
        let map_edge = |&PatternEdge { source, target, directed, label: old_label }| PatternEdge {
            source,
            target,
            directed,
            label: map_label(old_label),
        };
        SmallGraph { vertices, edges: self.edges.iter().map(map_edge).collect() }
    }

    /// Returns the graph with each vertex `v` renumbered to `permutation[v]`, and its edges sorted.
    pub fn permute_vertices(&self, permutation: &[usize]) -> Self {
        let mut vertices = self.vertices.clone();
        for (&label, &index) in self.vertices.iter().zip(permutation) {
            vertices[index] = label;
        }
        let mut edges: Vec<_> =
            self.edges.iter().map(|edge| edge.map_endpoints(|endpoint| permutation[endpoint])).collect();
        edges.sort_unstable();
        Self { vertices, edges }
    }

    /// Returns the subgraph of the elements whose labels satisfy `predicate`, and the original index of each of its
    /// vertices.
    pub fn filter_by_label(&self, predicate: impl Fn(L) -> bool) -> (Self, Vec<usize>) {
        let retained: Vec<_> = (0..self.vertices.len()).filter(|&vertex| predicate(self.vertices[vertex])).collect();
        let edges = self.edges.iter().filter(|edge| predicate(edge.label)).filter_map(|edge| {
            let (source, target) =
                (retained.binary_search(&edge.source).ok()?, retained.binary_search(&edge.target).ok()?);
            Some(PatternEdge { source, target, ..*edge })
        });
        (
            Self { vertices: retained.iter().map(|&vertex| self.vertices[vertex]).collect(), edges: edges.collect() },
            retained,
        )
    }

    /// Returns whether swapping the vertices `first` and `second` is an automorphism.
    pub fn are_interchangeable(&self, first: usize, second: usize) -> bool {
        let swap = |endpoint| {
            if endpoint == first {
                second
            } else if endpoint == second {
                first
            } else {
                endpoint
            }
        };
        let count_copies = |expected| self.edges.iter().filter(|edge| edge.to_normalized() == expected).count();
        self.vertices[first] == self.vertices[second]
            && (self.edges.iter().filter(|edge| edge.get_opposite(first).or(edge.get_opposite(second)).is_some()))
                .all(|edge| count_copies(edge.map_endpoints(swap)) == count_copies(edge.to_normalized()))
    }

    /// Returns, for each vertex, the lowest vertex that is [interchangeable](Self::are_interchangeable) with it,
    /// possibly itself.
    pub fn get_symmetry_classes(&self) -> Vec<usize> {
        let mut representatives: Vec<usize> = Vec::with_capacity(self.vertices.len());
        for vertex in 0..self.vertices.len() {
            let representative = (0..vertex)
                .find(|&earlier| representatives[earlier] == earlier && self.are_interchangeable(earlier, vertex));
            representatives.push(representative.unwrap_or(vertex));
        }
        representatives
    }
}
