//! Tests the support of a shape against its supports in shuffled graphs, if nodes are matched by label.
//!
//! The size of a packing has no closed form under the null model. The statistic is the size of the greedy packing, in
//! the graph and in each shuffle alike, and its p-value comes from a distribution fitted to the shuffles.
//!
//! In a small dense graph, such as a food web, a packing covers nearly all nodes whatever the structure. There a shape
//! without a leaf has a second test, of the number of all its occurrences, as in motif analysis.

use std::sync::OnceLock;

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::lazy::LazyPacker;
use super::network::Network;
use super::occurrence_count::{MAX_COUNTED_NODES, OccurrenceCounter};
use super::template::Template;
use crate::Result;
use crate::search::RunContext;
use crate::statistics::{
    HypothesisLayer, NullModel, NullSample, TestResult, ln_choose, ln_overdispersed_tail, ln_poisson_tail,
};

const SEED: u64 = 0x5ba9_e7e5;

/// A shape is counted in about as many shuffles as have this many edges together, within the bounds below. The first
/// count applies to every shape, and the second to a shape that can still be significant.
const MIN_SHUFFLED_EDGES: usize = 10_000;
const MAX_SHUFFLED_EDGES: usize = 400_000;
const MIN_COMPLETE_SAMPLE_SIZE: usize = 4;
const MAX_SAMPLE_SIZE: usize = 32;

/// Sampling also ends once the logarithm of the adjusted p-value is below this, at the minimum complete sample size.
const DECISIVE_LN_P_VALUE: f64 = -15.0;

/// The occurrences are counted if the adjusted p-value of the packing exceeds this constant, which is not `alpha`.
const RETEST_P_VALUE: f64 = 0.05;

/// The occurrences are counted only if that takes at most this much work per graph, and there are this many shuffles.
const MAX_COUNTING_WORK: u64 = 60_000_000;
const MIN_COUNTING_SAMPLE_SIZE: usize = 12;

/// Below this mean, the number of occurrences is not log-normal, and the packing is not saturated.
const MIN_EXPECTED_OCCURRENCES: f64 = 10.0;

/// The share of the level for shapes of two nodes. The null model nearly preserves their supports.
const EDGE_SHARE: f64 = 0.02;

#[derive(Clone, Copy, Debug)]
pub(super) struct PatternTest {
    pub result: TestResult,
    /// The observed and the expected number of all occurrences, if the p-value is theirs.
    pub occurrence_counts: Option<(u64, f64)>,
}

impl From<TestResult> for PatternTest {
    fn from(result: TestResult) -> Self {
        Self { result, occurrence_counts: None }
    }
}

pub(super) struct ShapeTester<'a> {
    /// The original edges, with the list order of the shuffles.
    network: Network<'a>,
    context: &'a RunContext,
    /// Each is built on first use. It is `None` if the run was cancelled meanwhile.
    shuffles: Vec<OnceLock<Option<Network<'a>>>>,
    min_sample_size: usize,
    /// The number of labels that a frequent shape can have.
    label_count: usize,
    /// For `network` and then each shuffle, built on first use. Empty if occurrences are not counted.
    counters: Vec<OnceLock<OccurrenceCounter>>,
}

impl<'a> ShapeTester<'a> {
    pub fn new(network: &'a Network<'a>, min_support: usize, context: &'a RunContext) -> Self {
        let edge_count = network.graph.edges().len().max(1);
        let frequent_nodes = network.graph.nodes().filter(|&node| network.lists.get_list_len(node) >= min_support);
        let label_count = frequent_nodes.map(|node| network.lists.get_list_id(node)).unique().count();
        let max_sample_size = (MAX_SHUFFLED_EDGES / edge_count).clamp(MIN_COMPLETE_SAMPLE_SIZE, MAX_SAMPLE_SIZE);
        let counts_occurrences = network.tolerance == 0
            && network.distances.cap() == 2
            && max_sample_size >= MIN_COUNTING_SAMPLE_SIZE
            && OccurrenceCounter::estimate_work(network).saturating_mul(label_count.max(1) as u64) <= MAX_COUNTING_WORK;
        Self {
            counters: (0..=max_sample_size).filter(|_| counts_occurrences).map(|_| OnceLock::new()).collect(),
            network: network.replace_edges(network.graph),
            context,
            shuffles: (0..max_sample_size).map(|_| OnceLock::new()).collect(),
            min_sample_size: (MIN_SHUFFLED_EDGES / edge_count).clamp(1, max_sample_size / 2),
            label_count,
        }
    }

    pub fn test_shape(&self, template: &Template) -> Result<PatternTest> {
        let has_second_test = !self.counters.is_empty()
            && template.len() <= MAX_COUNTED_NODES
            && template.to_topology().list_core_positions().len() == template.len();
        let layer = self.get_layer(template, if has_second_test { 0.5 } else { 1.0 });
        let result = self.test_packing(template, layer)?;
        if has_second_test
            && !result.is_significant(RETEST_P_VALUE)
            && let Some((counts, ln_p_value)) = self.test_occurrence_count(template, layer)?
            && ln_p_value < result.ln_p_value
        {
            let result = layer.adjust(NullModel::Edges, result.expected_support, ln_p_value);
            return Ok(PatternTest { result, occurrence_counts: Some(counts) });
        }
        Ok(result.into())
    }

    /// Returns the observed and the expected number of occurrences, and the logarithm of the p-value. Returns `None`
    /// once the shuffles have as many occurrences on average, or too few.
    fn test_occurrence_count(&self, template: &Template, layer: HypothesisLayer) -> Result<Option<((u64, f64), f64)>> {
        let count_occurrences = |index: usize, network| {
            self.counters[index].get_or_init(|| OccurrenceCounter::new(network)).count_occurrences(network, template)
        };
        let (observed, mut counts, mut outcome) = (count_occurrences(0, &self.network), Vec::new(), None);
        for index in 0..self.shuffles.len() {
            counts.push(count_occurrences(index + 1, self.get_shuffle(index)?) as f64);
            let mean = counts.iter().sum::<f64>() / counts.len() as f64;
            if !(MIN_EXPECTED_OCCURRENCES..observed as f64).contains(&mean) {
                return Ok(None);
            }
            if counts.len() >= MIN_COUNTING_SAMPLE_SIZE {
                let ln_p_value = get_log_normal_ln_p_value(observed as f64, &counts);
                outcome = Some(((observed, mean), ln_p_value));
                if layer.adjust(NullModel::Edges, 0.0, ln_p_value).ln_adjusted_p_value < DECISIVE_LN_P_VALUE {
                    break;
                }
            }
        }
        Ok(outcome)
    }

    fn test_packing(&self, template: &Template, layer: HypothesisLayer) -> Result<TestResult> {
        if template.len() == 1 {
            return Ok(layer.adjust(NullModel::Edges, template.get_support_bound(&self.network) as f64, 0.0));
        }
        let observed = count_greedily(&self.network, template, self.context)? as u64;
        let (mut sample, mut test) = (NullSample::new(observed), layer.adjust(NullModel::Edges, 0.0, 0.0));
        for sample_size in 1..=self.shuffles.len() {
            sample.add_support(count_greedily(self.get_shuffle(sample_size - 1)?, template, self.context)? as u64);
            test = layer.adjust(NullModel::Edges, sample.mean(), get_ln_p_value(&sample, sample_size));
            // The p-value that a large sample with the same mean would give at best.
            let ln_min_p_value = ln_poisson_tail(observed, sample.mean().max(0.1));
            let is_insignificant = layer.adjust(NullModel::Edges, 0.0, ln_min_p_value).ln_adjusted_p_value == 0.0;
            let is_decisive = test.ln_adjusted_p_value < DECISIVE_LN_P_VALUE;
            if (is_insignificant && sample_size >= self.min_sample_size)
                || (is_decisive && sample_size >= MIN_COMPLETE_SAMPLE_SIZE)
            {
                break;
            }
        }
        Ok(test)
    }

    /// A layer has the shapes with one number of nodes and one number of distinct labels: all assignments of labels to
    /// nodes and of capped distances to pairs. `test_share` is the part of a shape's level for one of its tests.
    fn get_layer(&self, template: &Template, test_share: f64) -> HypothesisLayer {
        /// The numbers of connected unlabelled graphs with 1, 2, … nodes (OEIS A001349).
        const GRAPH_COUNTS: [f64; 8] = [1.0, 1.0, 2.0, 6.0, 21.0, 112.0, 853.0, 11_117.0];
        let (node_count, distinct_count) = (template.len(), template.lists.iter().unique().count());
        let (cap, pair_count) = (self.network.distances.cap(), node_count * (node_count - 1) / 2);
        let ln_topology_count = match GRAPH_COUNTS.get(node_count - 1) {
            Some(graph_count) if cap == 2 => graph_count.ln(),
            _ => pair_count as f64 * f64::from(cap).ln(),
        };
        let ln_labelling_count = ln_choose(self.label_count.max(distinct_count) as u64, distinct_count as u64)
            + node_count as f64 * (distinct_count as f64).ln();
        let label_share =
            if self.label_count > 1 { HypothesisLayer::get_decreasing_share(distinct_count - 1) } else { 1.0 };
        let size_share = match node_count {
            ..=2 => EDGE_SHARE,
            _ => (1.0 - EDGE_SHARE) * HypothesisLayer::get_decreasing_share(node_count - 3),
        };
        HypothesisLayer::new(ln_topology_count + ln_labelling_count, size_share * label_share * test_share)
    }

    fn get_shuffle(&self, index: usize) -> Result<&Network<'a>> {
        let build_shuffle = || {
            let task = self.context.task();
            let graph = NullModel::Edges.shuffle_graph(self.network.graph, SEED, index as u64, task).ok()?;
            Some(self.network.replace_edges(&graph))
        };
        self.context.check_cancelled()?;
        let shuffle = self.shuffles[index].get_or_init(build_shuffle);
        self.context.check_cancelled()?;
        // A graph with a change log cannot be shuffled. It is then its own null model, and nothing is significant.
        Ok(shuffle.as_ref().unwrap_or(&self.network))
    }
}

/// Fits a Poisson distribution to `sample`, or a negative binomial one if it is overdispersed, with the mean raised by
/// two standard errors.
fn get_ln_p_value(sample: &NullSample, sample_size: usize) -> f64 {
    let (size, variance) = (sample_size as f64, sample.get_variance());
    // Three occurrences in the whole sample is the 95% upper bound after observing none.
    let mean = sample.mean() + (2.0 * (variance.max(sample.mean()) / size).sqrt()).max(3.0 / size);
    ln_overdispersed_tail(sample.observed(), mean, variance)
}

/// Returns the tail of the prediction interval of a log-normal distribution that is fitted to `counts`, with at least
/// the variance of a Poisson distribution.
fn get_log_normal_ln_p_value(observed: f64, counts: &[f64]) -> f64 {
    let size = counts.len() as f64;
    let mean = counts.iter().map(|count| count.ln_1p()).sum::<f64>() / size;
    let variance = counts.iter().map(|count| (count.ln_1p() - mean).powi(2)).sum::<f64>() / (size - 1.0);
    let statistic = (observed.ln_1p() - mean) / (variance.max((-mean).exp()) * (1.0 + 1.0 / size)).sqrt();
    let distribution = StudentsT::new(0.0, 1.0, size - 1.0).expect("there are several counts");
    distribution.sf(statistic).max(f64::MIN_POSITIVE).ln()
}

/// Returns the size of a greedy packing of `template` in `network`.
pub(super) fn count_greedily(network: &Network, template: &Template, context: &RunContext) -> Result<usize> {
    Ok(LazyPacker::for_shape(network, template, 1, context).pack_greedily()?.len())
}
