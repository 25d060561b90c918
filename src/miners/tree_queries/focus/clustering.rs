//! Focus nodes that share a parent, such as the tracks of one album, and the evidence that they lose by it.

use std::sync::OnceLock;

use itertools::Itertools;

use super::bits::{BitSet, create_full_set, intersect_with, iter_members};
use super::items::Items;

/// The correlation within clusters is estimated from about this many of them.
const SAMPLE_SIZE: usize = 2_000;

/// The clusters of one path on which each focus node reaches at most one node.
pub(super) struct Clustering {
    path: usize,
    /// For each focus node, 1 plus the index of its parent, or 0 if it has none.
    parents: Vec<u32>,
    /// Indexed like the values of `parents`.
    sizes: Vec<u32>,
    pub cluster_count: usize,
    sample: Vec<usize>,
    /// One node of each cluster.
    pub representatives: BitSet,
    profiles: Vec<OnceLock<Profile>>,
}

/// How one item is distributed over the clusters.
struct Profile {
    /// The variance of its cluster totals, relative to that of independent nodes.
    dispersion: f64,
    /// For each sampled cluster, its number of nodes with the item, less the expected number.
    deviations: Vec<f32>,
}

impl Clustering {
    pub(super) fn new(items: &Items, path_id: usize) -> Self {
        let path = &items.paths[path_id];
        let parents =
            items.graph.propagate_back(&path.relations, (1..=path.walk_counts.len() as u32).collect(), u32::max);
        let (mut sizes, mut representatives) =
            (vec![0; path.walk_counts.len() + 1], vec![0; parents.len().div_ceil(64)]);
        for (node, &parent) in parents.iter().enumerate().filter(|&(_, &parent)| parent > 0) {
            representatives[node / 64] |= u64::from(sizes[parent as usize] == 0) << (node % 64);
            sizes[parent as usize] += 1;
        }
        let clusters = sizes.iter().positions(|&size| size > 0).collect_vec();
        let sample = clusters.iter().copied().step_by(clusters.len().div_ceil(SAMPLE_SIZE).max(1)).collect();
        let profiles = items.items.iter().map(|_| OnceLock::new()).collect();
        Self { path: path_id, parents, sizes, cluster_count: clusters.len(), sample, representatives, profiles }
    }

    fn get_profile(&self, items: &Items, id: u32) -> &Profile {
        self.profiles[id as usize].get_or_init(|| {
            let (item, node_count) = (items.get(id), self.parents.len() as f64);
            let (mut counts, rate) = (vec![0u32; self.sizes.len()], f64::from(item.support) / node_count);
            let get_parent = |node: usize| self.parents[node] as usize;
            if items.get_path(id).prefixes.contains(&self.path) {
                // The item is about the parent, so it holds for whole clusters.
                let mut nodes = self.representatives.clone();
                intersect_with(&mut nodes, &item.extent);
                iter_members(&nodes).map(get_parent).for_each(|parent| counts[parent] = self.sizes[parent]);
            } else if rate > 0.5 {
                let mut others = create_full_set(self.parents.len());
                others.iter_mut().zip(&item.extent).for_each(|(word, members)| *word &= !members);
                counts.clone_from(&self.sizes);
                counts[0] = self.parents.len() as u32;
                for node in iter_members(&others) {
                    counts[get_parent(node)] -= 1;
                }
            } else {
                for node in iter_members(&item.extent) {
                    counts[get_parent(node)] += 1;
                }
            }
            let get_deviation = |cluster: usize| f64::from(counts[cluster]) - rate * f64::from(self.sizes[cluster]);
            let sum_of_squares: f64 = (1..counts.len()).map(|cluster| get_deviation(cluster).powi(2)).sum();
            Profile {
                dispersion: sum_of_squares / (node_count * rate * (1.0 - rate)).max(f64::MIN_POSITIVE),
                deviations: self.sample.iter().map(|&cluster| get_deviation(cluster) as f32).collect(),
            }
        })
    }

    /// The factor by which the clusters inflate the variance of the regression of `conclusion` on `premise` (Moulton,
    /// Journal of Econometrics 32, 1986). `joint` nodes satisfy both. It is 1 unless both the premise and the residuals
    /// are correlated within clusters.
    pub(super) fn compute_design_effect(&self, items: &Items, [premise, conclusion]: [u32; 2], joint: u32) -> f64 {
        let premise_profile = self.get_profile(items, premise);
        let node_count = self.parents.len() as f64;
        let [premise_rate, conclusion_rate] =
            [premise, conclusion].map(|id| f64::from(items.get(id).support) / node_count);
        let covariance = f64::from(joint) / node_count - premise_rate * conclusion_rate;
        let slope = covariance / (premise_rate * (1.0 - premise_rate));
        let residual_variance = conclusion_rate * (1.0 - conclusion_rate) - slope * covariance;
        if premise_profile.dispersion <= 1.0 || residual_variance.is_nan() || residual_variance < 1e-12 {
            return 1.0;
        }
        let (mut excess, mut pair_count) = (0.0, 0.0);
        let deviations = premise_profile.deviations.iter().zip(&self.get_profile(items, conclusion).deviations);
        for (&cluster, (&premise, &conclusion)) in self.sample.iter().zip(deviations) {
            let (size, residual) = (f64::from(self.sizes[cluster]), f64::from(conclusion) - slope * f64::from(premise));
            excess += residual * residual / residual_variance - size;
            pair_count += size * (size - 1.0);
        }
        1.0 + (premise_profile.dispersion - 1.0) * (excess / pair_count.max(1.0)).clamp(0.0, 1.0)
    }
}
