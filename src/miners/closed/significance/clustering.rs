//! Tests whether the nodes that have one item link to each other more often than by chance (homophily).
//!
//! The null model makes the extent of an item a uniformly random subset of each class of nodes, with the observed
//! sizes. Two tests are exact under it. A likelihood ratio takes one pass over the graph, and needs a large graph. A
//! Monte Carlo test of the extent's modularity is more powerful, and is added where it fits a budget.

use std::cmp::Reverse;
use std::sync::OnceLock;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rand::SeedableRng;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;

use super::class_index::ClassIndex;
use crate::graph::NodeId;
use crate::miners::closed::items::{ItemId, Items};
use crate::miners::closed::network::Network;
use crate::statistics::HypothesisLayer;

/// The likelihood ratios of all items visit about this many nodes and edges, which limits the number of tested items.
const MAX_RATIO_STEPS: u64 = 60_000_000;
const MIN_TESTED_ITEMS: u64 = 16;

/// The Monte Carlo tests share this many steps in proportion to the weights of their items.
const MAX_SAMPLING_STEPS: f64 = 300e6;
const STEPS_PER_SAMPLED_NODE: u64 = 8;

/// The bounds on the sample count, as multiples of the factor that adjusts the p-value.
const MIN_SAMPLES_PER_FACTOR: f64 = 40.0;
const MAX_SAMPLES_PER_FACTOR: f64 = 500.0;

/// Sampling ends after this many samples reach the observed modularity (Besag and Clifford, Biometrika 78, 1991).
const MAX_EXCEEDANCE_COUNT: u64 = 50;

/// The share of an item's level for the Monte Carlo test, if both tests apply.
const SAMPLING_SHARE: f64 = 0.9;

/// The likelihood ratio is the mean over this many strengths of the alternative.
const STRENGTH_COUNT: usize = 4;
const MAX_Z_SCORE: f64 = 100.0;

/// This many factors of a likelihood ratio are multiplied without overflow.
const FACTORS_PER_LOGARITHM: usize = 32;

pub(super) struct ClusteringTester<'a> {
    items: &'a Items,
    network: &'a Network,
    alpha_share: f64,
    /// For each item, the size of its extent or of the complement, whichever is smaller. It is 0 for an untested item.
    weights: Vec<u32>,
    total_weight: f64,
    ln_p_values: Vec<OnceLock<f64>>,
}

impl<'a> ClusteringTester<'a> {
    /// The tested items divide `alpha_share` by their weights, which every null model preserves.
    pub(super) fn new(items: &'a Items, network: &'a Network, alpha_share: f64) -> Self {
        let node_count = network.node_count();
        let get_weight = |item| items.get_extent(item).len().min(node_count - items.get_extent(item).len()) as u32;
        let max_item_count = MIN_TESTED_ITEMS.max(MAX_RATIO_STEPS / (node_count as u64 + network.edge_count()));
        let candidates = items.ids().filter(|&item| get_weight(item) > 1);
        let mut weights = vec![0; items.len()];
        for item in candidates.sorted_by_key(|&item| Reverse(get_weight(item))).take(max_item_count as usize) {
            weights[item.index()] = get_weight(item);
        }
        let total_weight = weights.iter().copied().map(f64::from).sum();
        Self { items, network, alpha_share, weights, total_weight, ln_p_values: vec![OnceLock::new(); items.len()] }
    }

    /// Returns the layer of `item` and the logarithm of its p-value, or `None` if it is not tested. Every call must
    /// pass the same `classes`.
    pub(super) fn test_item(&self, item: ItemId, classes: &ClassIndex) -> Option<(HypothesisLayer, f64)> {
        let weight = self.weights[item.index()];
        (weight > 0).then(|| {
            let ln_p_value = self.ln_p_values[item.index()].get_or_init(|| self.compute_ln_p_value(item, classes));
            (HypothesisLayer::new((self.total_weight / f64::from(weight)).ln(), self.alpha_share), *ln_p_value)
        })
    }

    fn compute_ln_p_value(&self, item: ItemId, classes: &ClassIndex) -> f64 {
        let (network, extent) = (self.network, self.items.get_extent(item));
        let mut extent_sizes = vec![0; classes.class_count()];
        classes.count_extent(&[item]).into_iter().for_each(|(class, size)| extent_sizes[class as usize] = size);
        let is_constant = |(&size, class): (&u32, u32)| size == 0 || size as usize == classes.get_nodes(class).len();
        let mut is_member = FixedBitSet::with_capacity(network.node_count());
        is_member.extend(extent.iter().map(|node| node.index()));
        let modularity = compute_modularity(network, extent, &is_member);
        if modularity <= 0 || extent_sizes.iter().zip(0..).all(is_constant) {
            return 0.0;
        }
        let ln_ratio_p_value = -compute_ln_likelihood_ratio(network, classes, &extent_sizes, &is_member).max(0.0);

        let factor = self.total_weight / f64::from(self.weights[item.index()]) / self.alpha_share;
        let steps_per_node = STEPS_PER_SAMPLED_NODE + 2 * network.edge_count() / network.node_count() as u64;
        let budgeted_sample_count = MAX_SAMPLING_STEPS / self.total_weight / steps_per_node as f64;
        if budgeted_sample_count < MIN_SAMPLES_PER_FACTOR * factor {
            return ln_ratio_p_value;
        }
        let sample_count = budgeted_sample_count.min(MAX_SAMPLES_PER_FACTOR * factor);
        let ln_p_value = (ln_ratio_p_value - (1.0 - SAMPLING_SHARE).ln()).min(0.0);
        if ln_p_value < -sample_count.ln() {
            return ln_p_value;
        }
        // A set and its complement have the same modularity.
        if 2 * extent.len() > network.node_count() {
            extent_sizes
                .iter_mut()
                .zip(0..)
                .for_each(|(size, class)| *size = classes.get_nodes(class).len() as u32 - *size);
        }
        let sampled_p_value = sample_p_value(network, classes, &extent_sizes, modularity, sample_count as u64);
        ln_p_value.min((sampled_p_value / SAMPLING_SHARE).ln())
    }
}

/// Returns the scaled modularity of `nodes`, which are the ones of `is_member`.
fn compute_modularity(network: &Network, nodes: &[NodeId], is_member: &FixedBitSet) -> i64 {
    let (mut degree_sum, mut inner_degree_sum) = (0, 0);
    for node in nodes {
        let neighbours = network.neighbours.row(node.index());
        degree_sum += neighbours.len() as u64;
        inner_degree_sum += neighbours.iter().filter(|neighbour| is_member.contains(neighbour.index())).count() as u64;
    }
    network.compute_scaled_modularity(inner_degree_sum / 2, degree_sum)
}

/// Returns the p-value that a random set with `sizes` nodes of each class reaches `modularity`.
fn sample_p_value(
    network: &Network,
    classes: &ClassIndex,
    sizes: &[u32],
    modularity: i64,
    max_sample_count: u64,
) -> f64 {
    let populations = sizes.iter().zip(0..).filter(|&(&size, _)| size > 0);
    let mut populations = populations.map(|(&size, class)| (classes.get_nodes(class).to_vec(), size)).collect_vec();
    let (mut rng, mut nodes, mut exceedance_count) = (ChaCha8Rng::seed_from_u64(0), Vec::new(), 0);
    let mut is_member = FixedBitSet::with_capacity(network.node_count());
    for sample_count in 1..=max_sample_count {
        for (population, size) in &mut populations {
            nodes.extend_from_slice(population.partial_shuffle(&mut rng, *size as usize).0);
        }
        nodes.iter().for_each(|node| is_member.insert(node.index()));
        exceedance_count += u64::from(compute_modularity(network, &nodes, &is_member) >= modularity);
        nodes.drain(..).for_each(|node| is_member.remove(node.index()));
        if exceedance_count == MAX_EXCEEDANCE_COUNT {
            return exceedance_count as f64 / sample_count as f64;
        }
    }
    (exceedance_count + 1) as f64 / (max_sample_count + 1) as f64
}

/// Compares two sequential predictions of `is_member`, which has `sizes` nodes of each class. The null model draws the
/// nodes of a class without replacement. The alternative multiplies those odds by a power of 1 + z, or divides them by a
/// power of 1 - z, where z is the standardised excess of members among the node's earlier neighbours. The ratio has a
/// mean of 1 under the null model, so its reciprocal is a p-value.
fn compute_ln_likelihood_ratio(network: &Network, classes: &ClassIndex, sizes: &[u32], is_member: &FixedBitSet) -> f64 {
    let get_counts = |(&size, class): (&u32, u32)| [f64::from(size), classes.get_nodes(class).len() as f64];
    let mut remaining_counts = sizes.iter().zip(0..).map(get_counts).collect_vec();
    let rate = f64::from(sizes.iter().sum::<u32>()) / network.node_count() as f64;
    let class_rates = remaining_counts.iter().map(|[size, class_size]| size / class_size).collect_vec();
    // For each earlier node, its membership minus the rate of its class.
    let mut residuals = Vec::<f32>::with_capacity(network.node_count());
    let (mut ln_ratios, mut ratios, mut factor_count) = ([0.0; STRENGTH_COUNT], [1f64; STRENGTH_COUNT], 0);
    for node in 0..network.node_count() {
        let (class, is_included) = (classes.get_class(NodeId(node as u32)) as usize, is_member.contains(node));
        let [member_count, node_count] = remaining_counts[class];
        remaining_counts[class] = [member_count - f64::from(is_included), node_count - 1.0];
        let earlier = network.neighbours.row(node).iter().map_while(|neighbour| residuals.get(neighbour.index()));
        let (excess, degree) = earlier.fold((0.0, 0u32), |(sum, count), residual| (sum + residual, count + 1));
        residuals.push((f64::from(is_included) - class_rates[class]) as f32);
        if excess == 0.0 {
            continue;
        }
        let z_score = f64::from(excess) / (f64::from(degree) * rate * (1.0 - rate)).sqrt();
        let base = 1.0 + z_score.abs().min(MAX_Z_SCORE);
        let base = if z_score > 0.0 { base } else { base.recip() };
        let probability = member_count / node_count;
        for (ratio, odds_ratio) in ratios.iter_mut().zip([base.sqrt().sqrt(), base.sqrt(), base, base * base]) {
            *ratio *= if is_included { odds_ratio } else { 1.0 } / (1.0 + probability * (odds_ratio - 1.0));
        }
        factor_count += 1;
        if factor_count % FACTORS_PER_LOGARITHM == 0 {
            ln_ratios.iter_mut().zip(&mut ratios).for_each(|(sum, ratio)| *sum += std::mem::replace(ratio, 1.0).ln());
        }
    }
    ln_ratios.iter_mut().zip(ratios).for_each(|(sum, ratio)| *sum += ratio.ln());
    let max_ln_ratio = ln_ratios.into_iter().fold(f64::MIN, f64::max);
    let scaled_sum: f64 = ln_ratios.iter().map(|ln_ratio| (ln_ratio - max_ln_ratio).exp()).sum();
    max_ln_ratio + (scaled_sum / STRENGTH_COUNT as f64).ln()
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::graph::GraphBuilder;
    use crate::miners::closed::options::Options;

    /// The validity of the p-value rests on this mean.
    #[test]
    fn likelihood_ratio_has_a_mean_of_one_over_all_extents() {
        // A constant ratio has that mean too, so each case has a lower bound on its largest ratio.
        let cases = [(1, 0.15, [2, 5], 3.0), (2, 0.5, [3, 3], 3.0), (3, 0.3, [0, 4], 1.2)];
        for (seed, edge_probability, sizes, ratio_bound) in cases {
            let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
            (0..14).for_each(|node| _ = builder.add_node(&node.to_string()));
            for [source, target] in (0..14).array_combinations().filter(|_| rng.random_bool(edge_probability)) {
                builder.add_triple(&source.to_string(), "", &target.to_string());
            }
            let network = Network::from_graph(&builder.finish(), &Options::default()).unwrap();
            let classes = ClassIndex::new(&Items::default(), (0..14).map(|node| node % 2).collect());
            let [even, odd] = [0, 1].map(|class| (class..14).step_by(2).combinations(sizes[class] as usize));
            let compute_ratio = |(even, odd): (Vec<usize>, Vec<usize>)| {
                compute_ln_likelihood_ratio(&network, &classes, &sizes, &even.into_iter().chain(odd).collect()).exp()
            };
            let ratios = even.cartesian_product(odd).map(compute_ratio).collect_vec();
            let mean = ratios.iter().sum::<f64>() / ratios.len() as f64;
            assert!((mean - 1.0).abs() < 1e-9, "seed {seed}: {mean}");
            assert!(ratios.iter().any(|&ratio| ratio > ratio_bound), "seed {seed}: {ratios:?}");
        }
    }
}
