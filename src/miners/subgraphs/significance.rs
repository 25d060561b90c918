//! Tests of patterns against shuffled graphs, and against the classes of a collection.

use rayon::prelude::*;

use super::dispatch::count_support;
use super::input::SearchInput;
use super::options::Options;
use super::shuffler::Shuffler;
use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::SmallGraph;
use crate::search::{RunContext, WorkBudget, catch_exhaustion};
use crate::statistics::{HypothesisLayer, NullModel, NullSample, TestResult, ln_hypergeometric_tail};

pub(super) const UNKNOWN_COUNT: u64 = u64::MAX;

/// Returns the support of each of `patterns` in `graph`, which may be shuffled, or [`UNKNOWN_COUNT`] where counting takes more
/// than `get_work_limit` allows for the edge count.
pub(super) fn count_supports(
    graph: &Graph,
    patterns: &[&SmallGraph],
    options: &Options,
    get_work_limit: fn(usize) -> u64,
    context: &RunContext,
) -> Result<Vec<u64>> {
    let input = SearchInput::new(graph, options, context)?;
    let work_limit = get_work_limit(input.edge_count);
    let count_pattern = |pattern: &&SmallGraph| {
        Ok(catch_exhaustion(count_support(&input, pattern, &WorkBudget::new(context, work_limit)))?
            .unwrap_or(UNKNOWN_COUNT))
    };
    context.install(|| patterns.par_iter().map(count_pattern).collect())
}

/// The counts of some patterns in shuffled graphs.
pub(super) struct ShuffledCounts {
    null_model: NullModel,
    /// For each shuffle, the count of each pattern.
    counts: Vec<Vec<u64>>,
}

impl ShuffledCounts {
    /// `count_patterns` returns the count of each pattern in one shuffled graph.
    pub(super) fn sample(
        shuffler: &Shuffler,
        context: &RunContext,
        count_patterns: impl Fn(&Graph) -> Result<Vec<u64>> + Sync,
    ) -> Result<Self> {
        let shuffle_count = shuffler.get_shuffle_count() as u64;
        context.start_stage("counting in shuffled graphs", Some(shuffle_count));
        let count_shuffle = |stream| {
            context.check_cancelled()?;
            count_patterns(&shuffler.create_shuffle(stream, context)?).inspect(|_| context.advance(1))
        };
        let counts =
            context.install(|| (0..shuffle_count).into_par_iter().map(count_shuffle).collect::<Result<_>>())?;
        Ok(Self { null_model: shuffler.get_null_model(), counts })
    }

    /// Whether no count of the pattern at `index` is unknown.
    pub(super) fn is_complete(&self, index: usize) -> bool {
        self.counts.iter().all(|counts| counts[index] != UNKNOWN_COUNT)
    }

    /// Returns the sample of the pattern at `index`, in units of `unit`, rounded against the `observed` count.
    pub(super) fn get_sample(&self, index: usize, observed: u64, unit: u64) -> NullSample {
        let mut sample = NullSample::new(observed / unit);
        self.counts.iter().for_each(|counts| sample.add_support(counts[index].div_ceil(unit)));
        sample
    }

    /// Tests the support in a collection of `member_count` graphs. Member graphs are shuffled independently, so this is
    /// Fisher's exact test of the original ones against the `sample_size` ones of each shuffle.
    pub(super) fn test_member_count(
        &self,
        index: usize,
        observed: u64,
        [member_count, sample_size]: [u64; 2],
        layer: HypothesisLayer,
    ) -> TestResult {
        let shuffled_support: u64 = self.counts.iter().map(|counts| counts[index]).sum();
        let shuffled_count = sample_size * self.counts.len() as u64;
        let ln_p_value =
            ln_hypergeometric_tail(observed, member_count + shuffled_count, member_count, observed + shuffled_support);
        layer.adjust(self.null_model, shuffled_support as f64 * member_count as f64 / shuffled_count as f64, ln_p_value)
    }

    /// One chance event can raise the count by `cluster_size`, which a small sample may never show.
    pub(super) fn test_pattern(
        &self,
        index: usize,
        observed: u64,
        cluster_size: u64,
        layer: HypothesisLayer,
    ) -> TestResult {
        let ln_p_value = self.get_sample(index, observed, cluster_size).get_fitted_ln_p_value();
        layer.adjust(self.null_model, self.get_sample(index, observed, 1).mean(), ln_p_value)
    }
}

/// Returns the class in which a pattern is most over-represented, and the logarithm of Fisher's exact p-value for it.
pub(super) fn find_leading_class(class_supports: &[u64], class_sizes: &[u64]) -> (usize, f64) {
    let [support, total] = [class_supports, class_sizes].map(|counts| counts.iter().sum::<u64>());
    let tables = class_supports.iter().zip(class_sizes);
    let ln_p_values = tables.map(|(&count, &size)| ln_hypergeometric_tail(count, total, size, support));
    ln_p_values.enumerate().min_by(|a, b| a.1.total_cmp(&b.1)).expect("there are classes")
}

/// Returns the leading class of a pattern, and its test. Whether a pattern is frequent does not depend on the classes,
/// so the hypotheses of a level are its `level_size` frequent patterns.
pub(super) fn test_class_contrast(
    class_supports: &[u64],
    class_sizes: &[u64],
    edge_count: usize,
    level_size: f64,
) -> (usize, TestResult) {
    let (class, ln_p_value) = find_leading_class(class_supports, class_sizes);
    let [support, total] = [class_supports, class_sizes].map(|counts| counts.iter().sum::<u64>());
    let ln_hypothesis_count = (level_size * class_sizes.len() as f64).ln();
    let layer = HypothesisLayer::new(ln_hypothesis_count, HypothesisLayer::get_decreasing_share(edge_count - 1));
    let expected_support = support as f64 * class_sizes[class] as f64 / total as f64;
    (class, layer.adjust(NullModel::Classes, expected_support, ln_p_value))
}
