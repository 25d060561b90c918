use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Packing, PackingOptions, pack_disjoint_sets};
use crate::Error;
use crate::graph::{Adjacency, NodeId};
use crate::search::{Limits, RunContext, TaskContext};

fn generate_random_sets(
    rng: &mut ChaCha8Rng,
    set_count: usize,
    node_count: u32,
    sizes: [usize; 2],
) -> Adjacency<NodeId> {
    let mut sets = Adjacency::default();
    for _ in 0..set_count {
        let size = rng.random_range(sizes[0]..=sizes[1]);
        sets.push(rand::seq::index::sample(rng, node_count as usize, size).into_iter().map(|node| NodeId(node as u32)));
    }
    sets
}

/// Returns the size of a maximum packing, by dynamic programming over the subsets of the nodes.
fn solve_by_subsets(sets: &Adjacency<NodeId>, node_count: u32) -> usize {
    let masks: Vec<usize> =
        (0..sets.row_count()).map(|set| sets.row(set).iter().map(|node| 1 << node.0).sum()).collect();
    let mut best = vec![0; 1 << node_count];
    for available_mask in 1..best.len() {
        best[available_mask] = masks
            .iter()
            .filter(|&&set| set & !available_mask == 0)
            .map(|set| best[available_mask ^ set] + 1)
            .max()
            .unwrap_or(0);
    }
    best[best.len() - 1]
}

fn pack_and_verify(sets: &Adjacency<NodeId>, options: PackingOptions) -> Packing {
    let limits = Limits { threads: Some(1), ..Limits::default() };
    let packing = RunContext::run_with_limits(&limits, &TaskContext::default(), |context| {
        pack_disjoint_sets(sets, options, context)
    })
    .unwrap();
    assert!(packing.selected_rows.iter().flat_map(|&set| sets.row(set)).all_unique());
    packing
}

#[test]
fn bounds_contain_the_exhaustive_optimum_for_all_options() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    for round in 0..300 {
        let (set_count, sizes) =
            (rng.random_range(0..200), [[1, 4], [2, 2], [2, 5], [3, 3], [4, 4], [4, 6]][round % 6]);
        let sets = generate_random_sets(rng, set_count, 14, sizes);
        let expected_size = solve_by_subsets(&sets, 14);
        let exact = pack_and_verify(&sets, PackingOptions::default());
        assert_eq!((exact.selected_rows.len(), exact.upper_bound), (expected_size, expected_size), "round {round}");
        let work_limited = pack_and_verify(
            &sets,
            PackingOptions { work_limit: Some(round as u64 * 100), ..PackingOptions::default() },
        );
        assert!(work_limited.upper_bound >= expected_size, "round {round}");
        for threshold in [expected_size, expected_size + 1] {
            let decided = pack_and_verify(
                &sets,
                PackingOptions { min_size: threshold, target_size: Some(threshold), work_limit: None },
            );
            assert!(decided.upper_bound >= expected_size, "round {round}");
            assert!(decided.selected_rows.len() >= threshold || decided.upper_bound < threshold, "round {round}");
        }
    }
}

#[test]
fn planted_perfect_packing_is_found_among_random_sets() {
    let rng = &mut ChaCha8Rng::seed_from_u64(2);
    for (size, node_count, random_set_count) in [(2, 3000, 6000), (3, 90, 150), (4, 60, 150)] {
        let mut sets = generate_random_sets(rng, random_set_count, node_count, [size, size]);
        (0..node_count).step_by(size).for_each(|first| sets.push((first..first + size as u32).map(NodeId)));
        assert_eq!(pack_and_verify(&sets, PackingOptions::default()).selected_rows.len(), node_count as usize / size);
    }
}

#[test]
fn a_hard_problem_ends_at_the_work_limit_or_when_cancelled() {
    let sets = generate_random_sets(&mut ChaCha8Rng::seed_from_u64(3), 3000, 1000, [5, 5]);
    assert!(
        !pack_and_verify(&sets, PackingOptions { work_limit: Some(1_000_000), ..PackingOptions::default() }).is_exact()
    );
    let task = TaskContext::default();
    task.cancellation.cancel();
    let result = RunContext::run_with_limits(&Limits::default(), &task, |context| {
        pack_disjoint_sets(&sets, PackingOptions::default(), context)
    });
    std::assert_matches!(result, Err(Error::Stopped(_)));
}
