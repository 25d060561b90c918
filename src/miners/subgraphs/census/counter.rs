//! Counts the copies of numbered patterns, induced or not.
//!
//! They follow from the degrees and the triangles at each edge, by state. Only triangles, paths of two edges and cliques
//! are visited (Pinar, Seshadhri and Vishal 2017, for the undirected case).

use itertools::Itertools;

use super::code::{Code, MUTUAL, OUT, encode, encode_pair, reverse_state};
use super::cycles::count_cycles;
use crate::Result;
use crate::graph::{Adjacency, Graph};
use crate::search::RunContext;

/// Counts are stored multiplied by this, so that a copy that is found in several ways can add a fraction each time.
pub(super) const SCALE: i128 = 6;

/// Returns the number of copies for each [`Code`] of `node_count` nodes, times [`SCALE`].
pub(super) fn count_copies(
    graph: &Graph,
    is_directed: bool,
    node_count: usize,
    context: &RunContext,
) -> Result<Vec<i128>> {
    let neighbours = RankedNeighbours::new(graph);
    match is_directed {
        true => CopyCounter::<3>::count_copies(&neighbours, node_count, context),
        false => CopyCounter::<1>::count_copies(&neighbours, node_count, context),
    }
}

/// The simple graph, with its nodes numbered by ascending degree. Few nodes then have many higher neighbours.
struct RankedNeighbours {
    /// For each node, its ascending neighbours with their states.
    all: Adjacency<(u32, u8)>,
    /// The same for the higher neighbours only. An entry's index identifies its pair.
    higher: Adjacency<(u32, u8)>,
}

impl RankedNeighbours {
    fn new(graph: &Graph) -> Self {
        let edges = graph.edges().iter().filter(|edge| edge.source != edge.target);
        let mut degrees = vec![0u32; graph.node_count()];
        edges.clone().flat_map(|edge| [edge.source, edge.target]).for_each(|node| degrees[node.index()] += 1);
        let mut ranks = vec![0; degrees.len()];
        (0..degrees.len()).sorted_by_key(|&node| degrees[node]).zip(0..).for_each(|(node, rank)| ranks[node] = rank);
        let ends = edges.flat_map(|edge| {
            let [source, target] = [edge.source, edge.target].map(|node| ranks[node.index()]);
            let state = if edge.directed { OUT } else { MUTUAL };
            [(source as usize, (target, state as u8)), (target as usize, (source, reverse_state(state) as u8))]
        });
        let ends = Adjacency::<(u32, u8)>::from_pairs_deduplicated(degrees.len(), ends);
        let (mut all, mut higher) = (Adjacency::default(), Adjacency::default());
        for node in 0..degrees.len() {
            let pairs = ends.row(node).chunk_by(|a, b| a.0 == b.0);
            all.push(pairs.map(|ends| if let [end] = ends { *end } else { (ends[0].0, MUTUAL as u8) }));
            higher.push(all.row(node).iter().copied().filter(|&(neighbour, _): &(u32, u8)| neighbour as usize > node));
        }
        Self { all, higher }
    }
}

/// Counts the copies of each numbered pattern. `STATES` is 1 in an undirected graph, and otherwise 3.
struct CopyCounter<'a, const STATES: usize> {
    neighbours: &'a RankedNeighbours,
    context: &'a RunContext,
    /// Indexed by [`Code`].
    copies: Vec<i128>,
    /// For each node, its neighbour count by state.
    degrees: Vec<[i128; STATES]>,
    /// For each pair, the number of common neighbours by their states at its lower and its higher node.
    triangles: Vec<[[u32; STATES]; STATES]>,
}

impl<'a, const STATES: usize> CopyCounter<'a, STATES> {
    fn count_copies(neighbours: &'a RankedNeighbours, node_count: usize, context: &'a RunContext) -> Result<Vec<i128>> {
        let count_by_state = |node| {
            std::array::from_fn(|state| {
                neighbours.all.row(node).iter().filter(|end| Self::get_state(end.1) == state).count() as i128
            })
        };
        let mut counter = Self {
            neighbours,
            context,
            copies: vec![0; 1 << Code::BITS],
            degrees: (0..neighbours.all.row_count()).map(count_by_state).collect(),
            triangles: vec![[[0; STATES]; STATES]; neighbours.higher.entries().len()],
        };
        let count_except_cycles = || {
            counter.count_triangles(node_count == 4)?;
            counter.count_stars(node_count);
            counter.count_around_pairs(node_count)
        };
        let count_cycles = || (node_count == 4).then(|| count_cycles::<STATES>(&neighbours.all, context)).transpose();
        let (outcome, cycles) = context.install(|| rayon::join(count_except_cycles, count_cycles));
        for (index, count) in outcome.and(cycles)?.into_iter().flatten().enumerate() {
            let [a, b, c, d] = [3, 2, 1, 0].map(|digit| index / STATES.pow(digit) % STATES);
            counter.add_copies(encode([(0, 1, a), (1, 2, b), (0, 3, c), (3, 2, d)]), count as i128, 2);
        }
        Ok(counter.copies)
    }

    /// In an undirected graph, the result is a constant for the compiler.
    #[inline]
    fn get_state(state: u8) -> usize {
        if STATES == 1 { MUTUAL } else { state.into() }
    }

    /// Adds `count` copies, each of which is found `multiplicity` times.
    #[inline]
    fn add_copies(&mut self, code: Code, count: i128, multiplicity: i128) {
        self.copies[usize::from(code)] += count * (SCALE / multiplicity);
    }

    /// Fills `triangles`, and counts the cliques of four nodes if `counts_cliques` is set.
    fn count_triangles(&mut self, counts_cliques: bool) -> Result<()> {
        let higher = &self.neighbours.higher;
        // For each node, 1 + its index among the higher neighbours of `low`, or 0.
        let mut positions = vec![0u32; higher.row_count()];
        let max_length = (0..higher.row_count()).map(|node| higher.row(node).len()).max().unwrap_or(0);
        let mut closing_indices = vec![0u32; max_length];
        let (mut rows, mut closing_pairs, mut cliques) = (Vec::new(), Vec::new(), vec![0u64; STATES.pow(6)]);
        for low in 0..higher.row_count() {
            self.context.check_cancelled()?;
            let (ends, first_pair) = (higher.row(low), higher.row_range(low).start);
            ends.iter().zip(1..).for_each(|(end, position)| positions[end.0 as usize] = position);
            closing_pairs.clear();
            for (first, &(middle, first_state)) in ends.iter().enumerate() {
                let (far_ends, mut closing_count) = (higher.row(middle as usize), 0);
                // Branch-free, because it is unpredictable which pairs close a triangle.
                for (end, index) in far_ends.iter().zip(0..) {
                    closing_indices[closing_count] = index;
                    closing_count += usize::from(positions[end.0 as usize] != 0);
                }
                for &index in &closing_indices[..closing_count] {
                    let ((high, state), pair) =
                        (far_ends[index as usize], higher.row_range(middle as usize).start + index as usize);
                    let second = positions[high as usize] as usize - 1;
                    let (to_middle, to_high) = (Self::get_state(first_state), Self::get_state(ends[second].1));
                    let across = Self::get_state(state);
                    self.triangles[first_pair + first][to_high][across] += 1;
                    self.triangles[first_pair + second][to_middle][reverse_state(across)] += 1;
                    self.triangles[pair][reverse_state(to_middle)][reverse_state(to_high)] += 1;
                    if counts_cliques {
                        closing_pairs.push((first, second, across));
                    }
                }
            }
            ends.iter().for_each(|end| positions[end.0 as usize] = 0);
            if closing_pairs.len() >= 3 {
                Self::count_cliques(ends, &closing_pairs, &mut rows, &mut cliques);
            }
        }
        for (index, &count) in cliques.iter().enumerate() {
            let [a, b, c, d, e, f] = [5, 4, 3, 2, 1, 0].map(|digit| index / STATES.pow(digit) % STATES);
            self.add_copies(
                encode([(0, 1, a), (0, 2, b), (1, 2, c), (0, 3, d), (1, 3, e), (2, 3, f)]),
                count.into(),
                1,
            );
        }
        Ok(())
    }

    /// Adds the triangles among the higher neighbours `ends` of one node to `cliques`, which is indexed by the six states.
    fn count_cliques(ends: &[(u32, u8)], pairs: &[(usize, usize, usize)], rows: &mut Vec<u64>, cliques: &mut [u64]) {
        // A bit set over `ends` for each of them and each state. The last ones are for the node itself.
        let word_count = ends.len().div_ceil(64);
        rows.clear();
        rows.resize((ends.len() + 1) * STATES * word_count, 0);
        let own_pairs = ends.iter().enumerate().map(|(second, end)| (ends.len(), second, Self::get_state(end.1)));
        for (first, second, state) in pairs.iter().copied().chain(own_pairs) {
            rows[(first * STATES + state) * word_count + second / 64] |= 1 << (second % 64);
        }
        let get_row = |index: usize, state: usize| &rows[(index * STATES + state) * word_count..][..word_count];
        for &(first, second, across) in pairs {
            let prefix = (Self::get_state(ends[first].1) * STATES + Self::get_state(ends[second].1)) * STATES + across;
            for suffix in 0..STATES.pow(3) {
                let [own, left, right] = [
                    get_row(ends.len(), suffix / STATES.pow(2)),
                    get_row(first, suffix / STATES % STATES),
                    get_row(second, suffix % STATES),
                ];
                let count: u32 =
                    (second / 64..word_count).map(|word| (own[word] & left[word] & right[word]).count_ones()).sum();
                cliques[prefix * STATES.pow(3) + suffix] += u64::from(count);
            }
        }
    }

    fn count_stars(&mut self, node_count: usize) {
        for states in (1..node_count).map(|_| 0..STATES).multi_cartesian_product() {
            let count_choices = |degrees: &[i128; STATES]| -> i128 {
                let count_earlier = |leaf: usize| states[..leaf].iter().filter(|&&state| state == states[leaf]).count();
                (0..states.len()).map(|leaf| degrees[states[leaf]] - count_earlier(leaf) as i128).product()
            };
            let code = states.iter().zip(1..).fold(0, |code, (&state, leaf)| code | encode_pair(0, leaf, state));
            self.add_copies(code, self.degrees.iter().map(count_choices).sum(), if node_count == 3 { 2 } else { 6 });
        }
    }

    /// Counts the patterns around one pair (0, 1): triangles, or paths, triangles with a tail, and double triangles.
    fn count_around_pairs(&mut self, node_count: usize) -> Result<()> {
        let higher = &self.neighbours.higher;
        let state_pairs = || (0..STATES * STATES).map(|index| (index / STATES, index % STATES));
        for low in 0..higher.row_count() {
            self.context.check_cancelled()?;
            for (pair, &(high, state)) in higher.row_range(low).zip(higher.row(low)) {
                let (state, triangles) = (Self::get_state(state), self.triangles[pair].map(|row| row.map(i128::from)));
                let (mut left, mut right) = (self.degrees[low], self.degrees[high as usize]);
                left[state] -= 1;
                right[reverse_state(state)] -= 1;
                for (a, b) in state_pairs() {
                    let (common, triangle) = (triangles[a][b], encode([(0, 1, state), (0, 2, a), (1, 2, b)]));
                    if node_count == 3 {
                        self.add_copies(triangle, common, 3);
                        continue;
                    }
                    self.add_copies(encode([(0, 1, state), (0, 2, a), (1, 3, b)]), left[a] * right[b] - common, 1);
                    if common == 0 {
                        continue;
                    }
                    for tail in 0..STATES {
                        self.add_copies(
                            triangle | encode_pair(0, 3, tail),
                            common * (left[tail] - i128::from(tail == a)),
                            2,
                        );
                        self.add_copies(
                            triangle | encode_pair(1, 3, tail),
                            common * (right[tail] - i128::from(tail == b)),
                            2,
                        );
                    }
                    for (c, d) in state_pairs() {
                        let other_count = triangles[c][d] - i128::from((c, d) == (a, b));
                        self.add_copies(triangle | encode([(0, 3, c), (1, 3, d)]), common * other_count, 2);
                    }
                }
            }
        }
        Ok(())
    }
}
