//! Tests whether patterns are more frequent than in shuffled graphs.
//!
//! Only some can be counted in every shuffle: the smallest, and those with the most evidence against one pilot shuffle.
//! The adjustment covers all patterns that the labels allow, so it is valid for any selection.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::input::SearchInput;
use super::ranking::Finding;
use super::search::SearchParameters;
use super::shape::count_degrees;
use super::shuffler::Shuffler;
use super::significance::{ShuffledCounts, UNKNOWN_COUNT, count_supports};
use crate::Result;
use crate::graph::Graph;
use crate::pattern::graph::SmallGraph;
use crate::search::TopK;
use crate::statistics::{HypothesisLayer, ln_poisson_tail};

/// The number of tested patterns is this divided by the edge count of a shuffle, within the following bounds.
const TESTED_PATTERN_EDGES: usize = 4_000_000;
const MIN_TESTED_PATTERNS: usize = 8;
const MAX_TESTED_PATTERNS: usize = 100;

/// The work that counting one pattern in one shuffled graph may take, for each edge of the graph.
const TEST_WORK_PER_EDGE: u64 = 100;
const MIN_TEST_WORK: u64 = 500_000;

/// In a large graph it is at most this much, plus a tenth of the amount for each edge.
const LARGE_TEST_WORK: u64 = 4_000_000;

/// The number of connected multigraphs without loops that have 1, 2, … edges.
const SHAPE_COUNTS: [usize; 11] = [1, 2, 5, 12, 33, 103, 333, 1183, 4442, 17_576, 72_810];

/// The order is that of preference, because a pattern that contains a significant one inherits its excess.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Candidate {
    edge_count: usize,
    support: Reverse<u64>,
    id: i64,
    pattern: SmallGraph,
}

pub(super) struct ExcessTester<'a> {
    graph: &'a Graph,
    shuffler: Shuffler<'a>,
    parameters: SearchParameters<'a>,
    tested_count: usize,
    /// Those without leaves, and those with.
    candidates: [TopK<Candidate>; 2],
}

impl<'a> ExcessTester<'a> {
    pub(super) fn new(graph: &'a Graph, parameters: SearchParameters<'a>) -> Self {
        let shuffler = Shuffler::new(graph, parameters.input.collection.as_ref());
        let tested_count = TESTED_PATTERN_EDGES / shuffler.scale_to_sample(parameters.input.edge_count).max(1);
        let tested_count = tested_count.clamp(MIN_TESTED_PATTERNS, MAX_TESTED_PATTERNS);
        // The pilot costs half as much as the tests.
        let candidates = [(); 2].map(|()| TopK::new(tested_count * shuffler.get_shuffle_count() / 4));
        Self { graph, shuffler, parameters, tested_count, candidates }
    }

    pub(super) fn add_pattern(&mut self, id: i64, pattern: &SmallGraph, support: u64) {
        // The null model preserves the supports of single edges, and of mutual pairs.
        if pattern.vertices.len() > 2 || !pattern.edges.iter().map(|edge| edge.label).all_equal() {
            let (edge_count, support) = (pattern.edges.len(), Reverse(support));
            let has_leaf = edge_count < pattern.vertices.len() || count_degrees(pattern).contains(&1);
            let candidates = &mut self.candidates[usize::from(has_leaf)];
            if candidates.get_cutoff().is_none_or(|last| (edge_count, support) < (last.edge_count, last.support)) {
                candidates.insert(Candidate { edge_count, support, id, pattern: pattern.clone() });
            }
        }
    }

    /// Returns the tested patterns, significant or not.
    pub(super) fn run_tests(self) -> Result<Vec<Finding>> {
        let Self { graph, shuffler, parameters, tested_count, .. } = self;
        let SearchParameters { input, options, min_support, budget } = parameters;
        let [leafless, others] = self.candidates.map(TopK::into_sorted_vec);
        let (mut candidates, context) = (leafless.into_iter().interleave(others).collect_vec(), budget.context());
        if candidates.is_empty() {
            return Ok(Vec::new());
        }
        let count_candidates = |graph: &Graph, candidates: &[Candidate]| {
            let patterns = candidates.iter().map(|candidate| &candidate.pattern).collect_vec();
            count_supports(graph, &patterns, options, get_work_limit, context)
        };
        if options.threshold_only && input.collection.is_none() {
            for (support, candidate) in count_candidates(graph, &candidates)?.into_iter().zip(&mut candidates) {
                candidate.support = Reverse(if support == UNKNOWN_COUNT { min_support } else { support });
            }
        }
        let sizes = candidates.iter().map(|candidate| candidate.edge_count).unique();
        let ln_pattern_counts: BTreeMap<_, _> =
            sizes.map(|size| (size, bound_ln_pattern_count(input, min_support, size))).collect();
        if candidates.len() > tested_count {
            let others = candidates.split_off(tested_count / 2);
            let pilot_counts = count_candidates(&shuffler.create_pilot_shuffle(context)?, &others)?;
            let scored = others.into_iter().zip(pilot_counts).filter(|entry| entry.1 != UNKNOWN_COUNT).map(
                |(candidate, count)| {
                    let unit = get_cluster_size(input, &candidate.pattern);
                    let support = shuffler.scale_to_sample(candidate.support.0 as usize) as u64;
                    let ln_p_value = ln_poisson_tail(support / unit, (count / unit + 1) as f64);
                    (ln_p_value + ln_pattern_counts[&candidate.edge_count], candidate)
                },
            );
            let ranked = scored.sorted_by(|a, b| a.0.total_cmp(&b.0));
            candidates.extend(ranked.take(tested_count / 2).map(|entry| entry.1));
        }
        let counts = ShuffledCounts::sample(&shuffler, context, |graph| count_candidates(graph, &candidates))?;
        let counted = candidates.into_iter().enumerate().filter(|(index, _)| counts.is_complete(*index));
        let findings = counted.map(|(index, Candidate { edge_count, support: Reverse(observed), id, pattern })| {
            let share = HypothesisLayer::get_decreasing_share(edge_count - 2);
            let layer = HypothesisLayer::new(ln_pattern_counts[&edge_count], share);
            let test = if input.collection.is_some() {
                counts.test_member_count(index, observed, [input.get_total(), shuffler.sample_size as u64], layer)
            } else {
                counts.test_pattern(index, observed, get_cluster_size(input, &pattern), layer)
            };
            Finding { id, pattern, observed, test }
        });
        Ok(findings.collect())
    }
}

/// Returns the amount by which one chance occurrence can raise the support of `pattern`.
fn get_cluster_size(input: &SearchInput, pattern: &SmallGraph) -> u64 {
    let max_equal_labels = pattern.vertices.iter().counts().into_values().max().unwrap_or(1);
    if input.collection.is_some() { 1 } else { max_equal_labels as u64 }
}

fn get_work_limit(edge_count: usize) -> u64 {
    let edge_work = TEST_WORK_PER_EDGE * edge_count as u64;
    (MIN_TEST_WORK + edge_work).min(LARGE_TEST_WORK + edge_work / 10)
}

/// Returns an upper bound on the logarithm of the number of patterns with `edge_count` edges. A shuffle preserves the
/// support of each edge type, so only the frequent types can occur, and each edge but the first has a type that suits an
/// earlier vertex.
fn bound_ln_pattern_count(input: &SearchInput, min_support: u64, edge_count: usize) -> f64 {
    let edge_types = input.iter_frequent_edge_types(min_support);
    let type_counts = edge_types.counts_by(|id| input.host.edge_types()[id.index()].vertex_label);
    let [type_count, max_types_per_label] = [type_counts.values().sum(), *type_counts.values().max().unwrap_or(&1)];
    // A further edge joins two vertices of a smaller shape, or one and a new vertex.
    let endpoint_choices =
        (SHAPE_COUNTS.len() + 1..=edge_count).map(|vertex_count| vertex_count * (vertex_count + 1) / 2);
    let shape_factors = endpoint_choices.chain([SHAPE_COUNTS[edge_count.min(SHAPE_COUNTS.len()) - 1]]);
    let label_factors = std::iter::repeat_n(max_types_per_label, edge_count - 1).chain([type_count]);
    shape_factors.chain(label_factors).map(|factor| (factor as f64).ln()).sum()
}
