//! The correction for multiple testing. Patterns and rules each get half of the significance level, which is divided
//! among the layers of hypotheses with equal item counts. The clustering tests take the shares of two layers that need
//! little or none.

use std::sync::OnceLock;

use itertools::Itertools;

use crate::miners::closed::items::Items;
use crate::statistics::{HypothesisLayer, ln_choose};

/// A run has few rules with an empty antecedent, and they only repeat their patterns. They get this share of the level.
const EMPTY_ANTECEDENT_SHARE: f64 = 0.01;

/// How the item sets of one size share the level of their layer.
#[derive(Clone, Copy)]
pub(super) enum Weighting {
    /// Equally, whether or not they occur.
    Uniform,
    /// In proportion to their ordinary support, which is the field. This is valid only for a null model that preserves
    /// the ordinary supports.
    BySupport(u64),
}

pub(super) struct SearchSpace {
    /// Without the items of a single node, such as names. No item set that has one is tested.
    item_count: u64,
    /// Pairs of a node count and the number of items that each of those nodes has.
    degree_counts: Vec<(usize, u64)>,
    /// For each size, the logarithm of the total ordinary support of all item sets of that size.
    ln_total_supports: Vec<OnceLock<f64>>,
}

impl SearchSpace {
    pub(super) fn new(items: &Items, node_count: usize) -> Self {
        let mut degrees = vec![0; node_count];
        items.ids().flat_map(|item| items.get_extent(item)).for_each(|node| degrees[node.index()] += 1);
        let degree_counts = degrees.into_iter().sorted_unstable().dedup_with_count().collect_vec();
        let max_degree = degree_counts.last().map_or(0, |&(_, degree)| degree as usize);
        let item_count = items.ids().filter(|&item| items.get_extent(item).len() > 1).count() as u64;
        Self { item_count, degree_counts, ln_total_supports: vec![OnceLock::new(); max_degree + 1] }
    }

    /// Returns the share of the clustering tests. Without a structural constraint, no other test is about one item.
    pub(super) fn get_clustering_share(is_plain: bool) -> f64 {
        let first_layer_share = 0.5 * HypothesisLayer::get_decreasing_share(0);
        first_layer_share - EMPTY_ANTECEDENT_SHARE + if is_plain { first_layer_share } else { 0.0 }
    }

    pub(super) fn get_pattern_layer(&self, size: usize, weighting: Weighting) -> HypothesisLayer {
        let share = 0.5 * HypothesisLayer::get_decreasing_share(size.saturating_sub(1));
        HypothesisLayer::new(self.get_ln_hypothesis_count(size, weighting), share)
    }

    /// `group_count` is the number of groups among which one rule divides its level.
    pub(super) fn get_rule_layer(&self, sizes: [usize; 2], weighting: Weighting, group_count: f64) -> HypothesisLayer {
        let [antecedent_size, conclusion_size] = sizes;
        let antecedent_share = match antecedent_size {
            0 => EMPTY_ANTECEDENT_SHARE,
            _ => 0.5 * HypothesisLayer::get_decreasing_share(antecedent_size),
        };
        let share = antecedent_share * HypothesisLayer::get_decreasing_share(conclusion_size - 1);
        let size = antecedent_size + conclusion_size;
        let ln_split_count = ln_choose(size as u64, conclusion_size as u64);
        HypothesisLayer::new(self.get_ln_hypothesis_count(size, weighting) + ln_split_count + group_count.ln(), share)
    }

    /// Returns the logarithm of the reciprocal of the weight of one item set with `size` items.
    fn get_ln_hypothesis_count(&self, size: usize, weighting: Weighting) -> f64 {
        match weighting {
            Weighting::Uniform => ln_choose(self.item_count.max(size as u64), size as u64),
            Weighting::BySupport(support) => {
                self.ln_total_supports[size].get_or_init(|| self.compute_ln_total_support(size as u64))
                    - (support as f64).ln()
            }
        }
    }

    /// A node with d items supports C(d, `size`) item sets.
    fn compute_ln_total_support(&self, size: u64) -> f64 {
        let degree_counts = self.degree_counts.iter().filter(|&&(_, degree)| degree >= size);
        let ln_terms = degree_counts.map(|&(node_count, degree)| (node_count as f64).ln() + ln_choose(degree, size));
        let max_ln_term = ln_terms.clone().fold(0.0, f64::max);
        max_ln_term + ln_terms.map(|ln_term| (ln_term - max_ln_term).exp()).sum::<f64>().ln()
    }
}
