//! Counts each cycle of four nodes at its highest node, as two paths to the opposite one (Chiba and Nishizeki 1985).

use rayon::prelude::*;

use crate::Result;
use crate::graph::Adjacency;
use crate::search::RunContext;

/// The highest nodes are divided among this many jobs for each thread.
const JOBS_PER_THREAD: usize = 2;

/// Returns twice the number of cycles for each index whose digits to base `STATES` are the states along both paths.
/// `neighbours` has the ascending neighbours of each node, with their states.
pub(super) fn count_cycles<const STATES: usize>(
    neighbours: &Adjacency<(u32, u8)>,
    context: &RunContext,
) -> Result<Vec<u128>> {
    let (node_count, job_count) = (neighbours.row_count(), JOBS_PER_THREAD * context.thread_count());
    let count_job = |job: usize| {
        // For each opposite node, the number of paths to it, and that number by their states.
        let (mut totals, mut paths) =
            (vec![0u32; node_count], vec![[[0u32; STATES]; STATES]; if STATES == 1 { 0 } else { node_count }]);
        let (mut opposites, mut cycles) = (vec![0u32; node_count], vec![0u128; STATES.pow(4)]);
        for top in (job..node_count).step_by(job_count) {
            context.check_cancelled()?;
            let iter_lower = |node: usize| neighbours.row(node).iter().take_while(|end| (end.0 as usize) < top);
            let mut opposite_count = 0;
            for &(middle, first_state) in iter_lower(top) {
                for &(opposite, second_state) in iter_lower(middle as usize) {
                    // Branch-free, because it is unpredictable which nodes are new.
                    opposites[opposite_count] = opposite;
                    opposite_count += usize::from(totals[opposite as usize] == 0);
                    totals[opposite as usize] += 1;
                    if STATES > 1 {
                        paths[opposite as usize][usize::from(first_state)][usize::from(second_state)] += 1;
                    }
                }
            }
            for &opposite in &opposites[..opposite_count] {
                let total = std::mem::take(&mut totals[opposite as usize]);
                if STATES == 1 {
                    cycles[0] += u128::from(u64::from(total) * u64::from(total - 1));
                    continue;
                }
                let counts = std::mem::replace(&mut paths[opposite as usize], [[0; STATES]; STATES]);
                if total > 1 {
                    add_path_pairs(counts.as_flattened(), &mut cycles);
                }
            }
        }
        Ok(cycles)
    };
    let add_counts = |left: Vec<u128>, right: Vec<u128>| Ok(left.iter().zip(right).map(|(a, b)| a + b).collect());
    (0..job_count).into_par_iter().map(count_job).try_reduce(|| vec![0; STATES.pow(4)], add_counts)
}

/// Adds the ordered pairs of different paths to `cycles`. `path_counts` has the number of paths of each kind.
#[inline]
fn add_path_pairs(path_counts: &[u32], cycles: &mut [u128]) {
    for (first, &first_count) in path_counts.iter().enumerate().filter(|entry| *entry.1 > 0) {
        for (second, &second_count) in path_counts.iter().enumerate() {
            let pair_count = u64::from(first_count) * u64::from(second_count - u32::from(first == second));
            cycles[first * path_counts.len() + second] += u128::from(pair_count);
        }
    }
}
