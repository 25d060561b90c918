//! The edges of a pattern or an occurrence, as one adjacency bitmask per position.

use smallvec::SmallVec;

#[derive(Clone, Debug)]
pub(super) struct Topology {
    rows: SmallVec<u32, 8>,
}

impl Topology {
    pub fn new(node_count: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> Self {
        let mut topology = Self { rows: smallvec::from_elem(0, node_count) };
        edges.into_iter().for_each(|edge| topology.toggle_edge(edge));
        topology
    }

    pub fn toggle_edge(&mut self, (source, target): (usize, usize)) {
        self.rows[source] ^= 1 << target;
        self.rows[target] ^= 1 << source;
    }

    pub fn has_edge(&self, (source, target): (usize, usize)) -> bool {
        self.rows[source] >> target & 1 == 1
    }

    pub fn get_degree(&self, position: usize) -> usize {
        self.rows[position].count_ones() as usize
    }

    pub fn count_components(&self) -> usize {
        let (mut unvisited, mut component_count) = (self.get_full_mask(), 0);
        while unvisited != 0 {
            let mut frontier = 1 << unvisited.trailing_zeros();
            while frontier != 0 {
                unvisited &= !frontier;
                frontier = self.get_neighbour_mask(frontier) & unvisited;
            }
            component_count += 1;
        }
        component_count
    }

    /// Returns the positions of the 2-core, which remain when leaves are removed repeatedly. A tree has none.
    pub fn list_core_positions(&self) -> Vec<usize> {
        let mut core = self.get_full_mask();
        while let Some(leaf) = self.iter_positions(core).find(|&position| (self.rows[position] & core).count_ones() < 2)
        {
            core &= !(1 << leaf);
        }
        self.iter_positions(core).collect()
    }

    /// Returns the length of a shortest cycle, or `None` for a tree.
    pub fn get_girth(&self) -> Option<usize> {
        let get_cycle_len = |(source, target): (usize, usize)| {
            let (mut visited, mut frontier) = (1 << source, self.rows[source] & !(1 << target));
            let mut cycle_len = 2;
            while frontier != 0 && frontier >> target & 1 == 0 {
                visited |= frontier;
                frontier = self.get_neighbour_mask(frontier) & !visited;
                cycle_len += 1;
            }
            (frontier != 0).then_some(cycle_len)
        };
        let pairs = (0..self.rows.len()).flat_map(|target| (0..target).map(move |source| (source, target)));
        pairs.filter(|&pair| self.has_edge(pair)).filter_map(get_cycle_len).min()
    }

    /// Returns the positions of a path or a cycle in order, starting at `start`.
    pub fn list_walk(&self, start: usize) -> Vec<usize> {
        let mut visited = 0;
        let get_next = |&position: &usize| {
            visited |= 1 << position;
            self.iter_positions(self.rows[position] & !visited).next()
        };
        std::iter::successors(Some(start), get_next).collect()
    }

    fn get_full_mask(&self) -> u32 {
        ((1u64 << self.rows.len()) - 1) as u32
    }

    fn get_neighbour_mask(&self, mask: u32) -> u32 {
        self.iter_positions(mask).fold(0, |neighbours, position| neighbours | self.rows[position])
    }

    fn iter_positions(&self, mask: u32) -> impl Iterator<Item = usize> + use<> {
        (0..self.rows.len()).filter(move |position| mask >> position & 1 == 1)
    }
}

#[cfg(test)]
mod tests {
    use super::Topology;

    #[test]
    fn cycle_with_a_tail_has_a_core_and_a_girth() {
        let mut topology = Topology::new(6, [(0, 1), (1, 2), (2, 3), (0, 3), (3, 4), (4, 5)]);
        assert_eq!((topology.list_core_positions(), topology.get_girth()), (vec![0, 1, 2, 3], Some(4)));
        topology.toggle_edge((0, 3));
        assert_eq!((topology.list_core_positions(), topology.get_girth()), (vec![], None));
        assert_eq!((topology.count_components(), topology.list_walk(5)), (1, vec![5, 4, 3, 2, 1, 0]));
        topology.toggle_edge((3, 4));
        assert_eq!(topology.count_components(), 2);
    }
}
