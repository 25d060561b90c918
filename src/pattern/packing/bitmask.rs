//! An exact solver for up to 64 sets: a maximum independent set of their conflict graph, with sets as bits of a `u64`.

use smallvec::SmallVec;

use crate::graph::Adjacency;

pub(super) const MAX_SETS: usize = u64::BITS as usize;

/// Returns the rows of a maximum packing in ascending order.
pub(super) fn find_maximum_packing<T: Copy + Ord>(sets: &Adjacency<T>) -> Vec<usize> {
    let mut memberships: SmallVec<(T, u8), 64> = SmallVec::new();
    for set in 0..sets.row_count() {
        memberships.extend(sets.row(set).iter().map(|&element| (element, set as u8)));
    }
    memberships.sort_unstable_by_key(|&(element, _)| element);
    let mut conflicts = [0; MAX_SETS];
    for group in memberships.chunk_by(|left, right| left.0 == right.0) {
        let group_mask = group.iter().fold(0, |mask, &(_, set)| mask | 1 << set);
        group.iter().for_each(|&(_, set)| conflicts[usize::from(set)] |= group_mask & !(1 << set));
    }
    let mut best = 0;
    extend_packing(&conflicts, 0, (0..sets.row_count()).fold(0, |mask, set| mask | 1 << set), &mut best);
    iter_bits(best).collect()
}

/// Updates `best` with the largest packing that consists of `selected` and a subset of `candidates`.
fn extend_packing(conflicts: &[u64; MAX_SETS], mut selected: u64, mut candidates: u64, best: &mut u64) {
    while selected.count_ones() + count_cover_cliques(conflicts, candidates) > best.count_ones() {
        let get_neighbours = |set: usize| conflicts[set] & candidates;
        // A packing contains at most one set of a clique, so a set whose neighbours form a clique can replace it.
        let is_simplicial = |set: usize| {
            iter_bits(get_neighbours(set)).all(|other| get_neighbours(set) & !conflicts[other] == 1 << other)
        };
        if let Some(set) = iter_bits(candidates).find(|&set| is_simplicial(set)) {
            (selected, candidates) = (selected | 1 << set, candidates & !conflicts[set] & !(1 << set));
        } else if let Some(set) = iter_bits(candidates).max_by_key(|&set| get_neighbours(set).count_ones()) {
            extend_packing(conflicts, selected, candidates & !(1 << set), best);
            (selected, candidates) = (selected | 1 << set, candidates & !conflicts[set] & !(1 << set));
        } else {
            *best = selected;
        }
    }
}

/// Returns the size of a greedy clique cover of `candidates`, which is an upper bound on the size of a packing.
fn count_cover_cliques(conflicts: &[u64; MAX_SETS], mut candidates: u64) -> u32 {
    let mut clique_count = 0;
    while candidates != 0 {
        let mut common_neighbours = candidates;
        while common_neighbours != 0 {
            let set = common_neighbours.trailing_zeros() as usize;
            candidates &= !(1 << set);
            common_neighbours &= conflicts[set];
        }
        clique_count += 1;
    }
    clique_count
}

fn iter_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let index = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        index
    })
}
