//! 2-clubs: sets whose own induced diameter is at most 2. Deciding whether a node lies in a large one is NP-hard.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::degrees;
use super::subgraph::Subgraph;
use crate::Result;
use crate::search::WorkBudget;

/// Marks the nodes that are in a 2-club of at least `size` nodes.
pub(super) fn mark_club_members(subgraph: &Subgraph, size: usize, budget: &mut WorkBudget) -> Result<Vec<bool>> {
    // A node and its neighbours are a club.
    let mut passes = degrees::mark_stars(subgraph, size as u32 - 1);
    for node in subgraph.nodes() {
        if passes[node as usize] {
            continue;
        }
        // A smaller node that is not marked is in no club.
        let iter_candidates = |centre: u32| {
            subgraph.neighbours(centre).iter().copied().filter(|&other| other > node || passes[other as usize])
        };
        let ball = iter_candidates(node)
            .flat_map(|neighbour| iter_candidates(neighbour).chain([neighbour]))
            .chain([node])
            .sorted_unstable();
        budget.spend(8 * ball.len())?;
        let ball = ball.dedup().collect_vec();
        if ball.len() >= size {
            let club = Ball { neighbours: subgraph.build_adjacency_matrix(&ball, budget)?, size }
                .find_club(ball.partition_point(|&other| other < node), budget)?;
            club.iter().flat_map(FixedBitSet::ones).for_each(|member| passes[ball[member] as usize] = true);
        }
    }
    Ok(passes)
}

/// The nodes within distance 2 of a centre, as an adjacency matrix.
struct Ball {
    neighbours: Vec<FixedBitSet>,
    size: usize,
}

/// The outcome of removing the candidates that cannot be in the club.
enum Reduction {
    Infeasible,
    Club,
    /// The node to branch on: the one with the fewest candidates within distance 2.
    Branch(usize),
}

impl Ball {
    /// Finds a club that contains `centre` by branch and bound: the branch node is either required or excluded.
    fn find_club(&self, centre: usize, budget: &mut WorkBudget) -> Result<Option<FixedBitSet>> {
        let mut full_set = FixedBitSet::with_capacity(self.neighbours.len());
        full_set.insert_range(..);
        let mut branches = vec![(full_set, vec![centre])];
        while let Some((mut candidates, required)) = branches.pop() {
            match self.reduce_candidates(&mut candidates, &required, budget)? {
                Reduction::Infeasible => {}
                Reduction::Club => return Ok(Some(candidates)),
                Reduction::Branch(node) => {
                    branches.push((candidates.clone(), [&required[..], &[node]].concat()));
                    candidates.remove(node);
                    branches.push((candidates, required));
                }
            }
        }
        Ok(None)
    }

    fn reduce_candidates(
        &self,
        candidates: &mut FixedBitSet,
        required: &[usize],
        budget: &mut WorkBudget,
    ) -> Result<Reduction> {
        let mut reach = FixedBitSet::with_capacity(candidates.len());
        loop {
            let candidate_count = candidates.count_ones(..);
            let mut min_reach = (candidate_count, 0);
            for node in candidates.ones().collect_vec() {
                reach.clone_from(&self.neighbours[node]);
                reach.insert(node);
                let steps = self.neighbours[node]
                    .intersection(candidates)
                    .map(|neighbour| reach.union_with(&self.neighbours[neighbour]));
                budget.spend((4 + steps.count()) * (4 + candidates.len() / 64))?;
                reach.intersect_with(candidates);
                let reach_count = reach.count_ones(..);
                if reach_count >= self.size && required.iter().all(|&member| reach.contains(member)) {
                    min_reach = min_reach.min((reach_count, node));
                } else if required.contains(&node) && reach_count < self.size {
                    return Ok(Reduction::Infeasible);
                } else {
                    candidates.remove(node);
                }
            }
            if !required.iter().all(|&member| candidates.contains(member)) {
                return Ok(Reduction::Infeasible);
            }
            if candidates.count_ones(..) == candidate_count {
                return Ok(if min_reach.0 == candidate_count {
                    Reduction::Club
                } else {
                    Reduction::Branch(min_reach.1)
                });
            }
        }
    }
}
