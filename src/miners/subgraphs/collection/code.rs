//! Breadth-first codes, by which the search reaches each pattern exactly once (Borgelt 2006).
//!
//! A *code* lists the edges of a pattern as ascending [`Step`]s, with the vertices numbered in order of appearance. Each
//! prefix of a pattern's smallest code is a smallest code too. So the search appends only steps above the last one, which
//! start at the few vertices from its source onward, and it discards a code that is not minimal.

use crate::miners::subgraphs::options::MAX_NODES;
use crate::miners::subgraphs::shape::iter_bits;
use crate::pattern::graph::{EdgeTypeId, HostGraph, SmallGraph};

/// An edge from a `source` to a higher `target`. Steps are ordered by source, then by descending type id, which puts rare
/// types first, and then by target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Step(u64);

impl Step {
    /// `edge_type` is relative to `source`.
    #[inline]
    pub(super) fn new(source: usize, edge_type: EdgeTypeId, target: usize) -> Self {
        Self((source as u64) << 40 | u64::from(!edge_type.0) << 8 | target as u64)
    }

    #[inline]
    pub(super) fn source(self) -> usize {
        (self.0 >> 40) as usize
    }

    #[inline]
    pub(super) fn edge_type(self) -> EdgeTypeId {
        EdgeTypeId(!((self.0 >> 8) as u32))
    }

    #[inline]
    pub(super) fn target(self) -> usize {
        usize::from(self.0 as u8)
    }
}

/// `code` must not be empty.
pub(super) fn decode_pattern(code: &[Step], vertex_count: usize, host: &HostGraph) -> SmallGraph {
    let mut vertices = vec![host.edge_types()[code[0].edge_type().index()].vertex_label; vertex_count];
    let edges = code.iter().map(|step| {
        let edge_type = host.edge_types()[step.edge_type().index()];
        vertices[step.target()] = edge_type.neighbour_label;
        edge_type.to_edge(step.source(), step.target())
    });
    SmallGraph { edges: edges.collect(), vertices }
}

/// The index of a vertex that the alternative code has not reached.
const UNNUMBERED: u8 = u8::MAX;

/// A code with the adjacency lists of its pattern.
pub(super) struct CodeGraph<'a> {
    host: &'a HostGraph,
    steps: Vec<Step>,
    /// For each vertex, the type and the other end of its edges, in the order of `steps`.
    half_edges: [Vec<(EdgeTypeId, u8)>; MAX_NODES],
}

/// The numbering of the vertices in an alternative code.
struct Numbering {
    indices: [u8; MAX_NODES],
    vertices: [u8; MAX_NODES],
    step_count: usize,
}

impl<'a> CodeGraph<'a> {
    pub(super) fn new(host: &'a HostGraph) -> Self {
        Self { host, steps: Vec::new(), half_edges: std::array::from_fn(|_| Vec::new()) }
    }

    pub(super) fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// The first half-edge of a vertex other than 0 is the one that added it.
    #[inline]
    pub(super) fn get_half_edges(&self, vertex: usize) -> &[(EdgeTypeId, u8)] {
        &self.half_edges[vertex]
    }

    /// Replaces the code. Consecutive patterns of a level share most of theirs.
    pub(super) fn set_code(&mut self, code: &[Step]) {
        let shared_length = self.steps.iter().zip(code).take_while(|(old, new)| old == new).count();
        (shared_length..self.steps.len()).for_each(|_| self.pop_step());
        code[shared_length..].iter().for_each(|&step| self.push_step(step));
    }

    fn push_step(&mut self, step: Step) {
        self.half_edges[step.source()].push((step.edge_type(), step.target() as u8));
        self.half_edges[step.target()].push((self.host.reverse_edge_type(step.edge_type()), step.source() as u8));
        self.steps.push(step);
    }

    fn pop_step(&mut self) {
        let step = self.steps.pop().expect("the code has a step");
        self.half_edges[step.source()].pop();
        self.half_edges[step.target()].pop();
    }

    /// Returns whether the code with `step` appended is minimal, and adds the number of compared steps to `work`. No edge
    /// may have a rarer type than the first.
    pub(super) fn is_minimal_with(&mut self, step: Step, work: &mut usize) -> bool {
        self.push_step(step);
        let mut numbering = Numbering { indices: [UNNUMBERED; MAX_NODES], vertices: [0; MAX_NODES], step_count: 0 };
        let first_type = self.steps[0].edge_type();
        let mut roots = 0u64;
        for step in self.steps.iter().filter(|step| step.edge_type().to_unoriented() == first_type.to_unoriented()) {
            roots |= u64::from(step.edge_type() == first_type) << step.source();
            roots |= u64::from(self.host.reverse_edge_type(step.edge_type()) == first_type) << step.target();
        }
        let has_smaller_code = iter_bits(roots).any(|root| {
            (numbering.indices[root], numbering.vertices[0]) = (0, root as u8);
            let is_smaller = self.has_smaller_suffix(&mut numbering, 0, 1);
            numbering.indices[root] = UNNUMBERED;
            is_smaller
        });
        *work += numbering.step_count;
        self.pop_step();
        !has_smaller_code
    }

    /// Whether an alternative code that equals this one before `position`, and has numbered `first_index` vertices, can
    /// continue to a smaller one.
    fn has_smaller_suffix(&self, numbering: &mut Numbering, mut position: usize, first_index: usize) -> bool {
        let mut vertex_count = first_index;
        let is_smaller = 'search: loop {
            let Some(&expected) = self.steps.get(position) else { break false };
            let previous = if position == 0 { Step::default() } else { self.steps[position - 1] };
            (position, numbering.step_count) = (position + 1, numbering.step_count + 1);
            // The vertices at which the expected step can end.
            let mut targets = 0u64;
            for source in previous.source()..expected.source() + 1 {
                for &(edge_type, neighbour) in &self.half_edges[usize::from(numbering.vertices[source])] {
                    let target = usize::from(numbering.indices[usize::from(neighbour)]).min(vertex_count);
                    let step = Step::new(source, edge_type, target);
                    if (target > source) & (step > previous) & (step < expected) {
                        break 'search true;
                    }
                    targets |= u64::from(step == expected) << neighbour;
                }
            }
            if targets == 0 {
                break false;
            } else if expected.target() < vertex_count {
                continue;
            }
            // Only a choice needs recursion. The last alternative continues in this loop.
            while !targets.is_power_of_two() {
                let vertex = targets.trailing_zeros() as usize;
                (numbering.indices[vertex], numbering.vertices[vertex_count]) = (vertex_count as u8, vertex as u8);
                let is_smaller = self.has_smaller_suffix(numbering, position, vertex_count + 1);
                (numbering.indices[vertex], targets) = (UNNUMBERED, targets & (targets - 1));
                if is_smaller {
                    break 'search true;
                }
            }
            let vertex = targets.trailing_zeros() as usize;
            (numbering.indices[vertex], numbering.vertices[vertex_count]) = (vertex_count as u8, vertex as u8);
            vertex_count += 1;
        };
        for &vertex in &numbering.vertices[first_index..vertex_count] {
            numbering.indices[usize::from(vertex)] = UNNUMBERED;
        }
        is_smaller
    }
}
