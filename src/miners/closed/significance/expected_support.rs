//! The expected support of a group under the null model `attributes`, by seeded simulation.
//!
//! It depends only on the size of the pattern's extent in each stratum. It is reported, and no p-value depends on it.

use std::sync::Mutex;

use rand::SeedableRng;
use rand::seq::index::sample;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::class_index::{ClassIndex, sum_counts};
use crate::Result;
use crate::miners::closed::abstraction::Abstraction;
use crate::miners::closed::options::Mode;
use crate::miners::closed::structure::SubgraphAnalyzer;

/// Extent sizes that agree in this many leading bits share one estimate.
const SIZE_PRECISION_BITS: u32 = 5;

/// The samples of one estimate have about this many nodes in total. Extents within one stratum share their estimates,
/// so those can be more precise.
const SHARED_SAMPLE_NODES: u64 = 16_384;
const UNSHARED_SAMPLE_NODES: u64 = 256;

const MAX_SAMPLE_COUNT: u64 = 256;

pub(super) struct SupportSimulator {
    abstraction: Abstraction,
    mode: Mode,
    /// Maps a stratum and a rounded extent size to the estimate.
    cache: Mutex<FxHashMap<(u32, u32), f64>>,
}

impl SupportSimulator {
    pub(super) fn new(abstraction: Abstraction, mode: Mode) -> Self {
        Self { abstraction, mode, cache: Mutex::default() }
    }

    /// Estimates the mean size of the largest group in a random extent with `extent_counts`. The result is a function
    /// of the arguments alone, so it is independent of the thread count.
    pub(super) fn estimate_support(
        &self,
        strata: &ClassIndex,
        extent_counts: &[(u32, u32)],
        analyzer: &mut SubgraphAnalyzer,
    ) -> Result<f64> {
        let &[(stratum, size)] = extent_counts else {
            return self.simulate_support(strata, extent_counts, UNSHARED_SAMPLE_NODES, analyzer);
        };
        let stratum_size = strata.get_nodes(stratum).len() as u32;
        let rounded_size = if size == stratum_size { size } else { round_size(size).min(stratum_size) };
        let (key, lock_cache) = ((stratum, rounded_size), || self.cache.lock().expect("no holder of this lock panics"));
        let cached_estimate = lock_cache().get(&key).copied();
        let estimate = match cached_estimate {
            Some(estimate) => estimate,
            None => {
                let estimate = self.simulate_support(strata, &[key], SHARED_SAMPLE_NODES, analyzer)?;
                lock_cache().insert(key, estimate);
                estimate
            }
        };
        Ok(estimate * f64::from(size) / f64::from(rounded_size))
    }

    fn simulate_support(
        &self,
        strata: &ClassIndex,
        extent_counts: &[(u32, u32)],
        total_sample_nodes: u64,
        analyzer: &mut SubgraphAnalyzer,
    ) -> Result<f64> {
        let is_constant = extent_counts.iter().all(|&(stratum, size)| strata.get_nodes(stratum).len() == size as usize);
        let max_sample_count = if is_constant { 1 } else { MAX_SAMPLE_COUNT };
        let sample_count = (total_sample_nodes / sum_counts(extent_counts)).clamp(1, max_sample_count);
        let seed = extent_counts
            .iter()
            .fold(0u64, |seed, &(stratum, size)| seed.rotate_left(7) ^ (u64::from(stratum) << 32 | u64::from(size)));
        let (mut rng, mut nodes, mut total_support) = (ChaCha8Rng::seed_from_u64(seed), Vec::new(), 0);
        for _ in 0..sample_count {
            nodes.clear();
            for &(stratum, size) in extent_counts {
                let candidates = strata.get_nodes(stratum);
                nodes.extend(sample(&mut rng, candidates.len(), size as usize).iter().map(|index| candidates[index]));
            }
            nodes.sort_unstable();
            analyzer.project(&self.abstraction, &mut nodes, 1)?;
            total_support += analyzer.list_group_sizes(self.mode, &nodes)?.first().map_or(0, |&size| u64::from(size));
        }
        Ok(total_support as f64 / sample_count as f64)
    }
}

fn round_size(size: u32) -> u32 {
    let unit = 1 << (size.ilog2() + 1).saturating_sub(SIZE_PRECISION_BITS);
    size.saturating_add(unit / 2) / unit * unit
}
