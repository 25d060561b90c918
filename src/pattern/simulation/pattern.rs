//! The pattern side of a simulation.

/// The index of the vertex from which a pattern is matched.
pub const ROOT: u8 = 0;

/// One direction of a pattern edge. `edge_type` identifies the data edges that match it in that direction.
#[derive(Clone, Copy, Debug)]
pub struct HalfEdge<T> {
    pub from: u8,
    pub edge_type: T,
    pub to: u8,
}

/// For each pattern vertex, the half-edges along which a matching data node must have a matching neighbour.
#[derive(Clone, Debug)]
pub struct Constraints<T> {
    by_vertex: Vec<Vec<HalfEdge<T>>>,
}

impl<T: Copy> Constraints<T> {
    /// `half_edges` has both directions of each edge. Every vertex except [`ROOT`] must have a neighbour with a lower
    /// index.
    ///
    /// A vertex of a pendant tree gets no constraint towards its parent: its states are only reached from a state of
    /// the parent, which satisfies that constraint.
    pub fn new(vertex_count: usize, half_edges: impl IntoIterator<Item = HalfEdge<T>>) -> Self {
        let mut by_vertex = vec![Vec::new(); vertex_count];
        for half_edge in half_edges {
            by_vertex[usize::from(half_edge.from)].push(half_edge);
        }
        let mut is_pendant = vec![false; vertex_count];
        for vertex in (1..vertex_count).rev() {
            if by_vertex[vertex].iter().filter(|half_edge| !is_pendant[usize::from(half_edge.to)]).count() == 1 {
                by_vertex[vertex].retain(|half_edge| is_pendant[usize::from(half_edge.to)]);
                is_pendant[vertex] = true;
            }
        }
        Self { by_vertex }
    }

    #[inline]
    pub(super) fn get(&self, vertex: u8) -> &[HalfEdge<T>] {
        &self.by_vertex[usize::from(vertex)]
    }

    pub(super) fn get_max_degree(&self) -> usize {
        self.by_vertex.iter().map(Vec::len).max().unwrap_or(0)
    }
}
