//! Tests and stores a census.

use itertools::Itertools;

use super::induced::count_induced_patterns;
use crate::Result;
use crate::graph::Graph;
use crate::miners::subgraphs::ranking::{FREQUENT_PATTERN_COUNT, Finding, summarise_census};
use crate::miners::subgraphs::shuffler::Shuffler;
use crate::miners::subgraphs::significance::ShuffledCounts;
use crate::miners::subgraphs::storage::{PATTERNS, PatternCounts, PatternFormatter};
use crate::search::{HIGHLIGHT_COUNT, RunContext, StopReason};
use crate::statistics::HypothesisLayer;
use crate::store::{ResultWriter, RowBatch};

/// Stores the census of the patterns with `node_count` nodes.
pub(in crate::miners::subgraphs) fn record_census(
    graph: &Graph,
    node_count: usize,
    alpha: Option<f64>,
    writer: &mut ResultWriter,
    context: &RunContext,
) -> Result<()> {
    context.start_stage(format!("patterns with {node_count} nodes"), None);
    let census = count_induced_patterns(graph, node_count, context)?;
    let count_shuffle = |shuffled: &Graph| {
        let counts = count_induced_patterns(shuffled, node_count, context)?.into_iter();
        Ok(counts.map(|(_, count)| u64::try_from(count).unwrap_or(u64::MAX)).collect())
    };
    // If the tests are stopped, the counts are still stored.
    let is_tested = alpha.is_some() && !graph.edges().is_empty();
    let shuffled_counts =
        is_tested.then(|| ShuffledCounts::sample(&Shuffler::new(graph, None), context, count_shuffle)).transpose();
    let layer = HypothesisLayer::new((census.len() as f64).ln(), 1.0);
    let (formatter, mut batch, mut findings) = (PatternFormatter::new(graph), RowBatch::new(PATTERNS), Vec::new());
    let mut supports = Vec::new();
    for (index, (pattern, count)) in census.into_iter().enumerate() {
        let Ok(support) = i64::try_from(count).map(i64::cast_unsigned) else {
            writer.mark_incomplete(StopReason::Overflow);
            continue;
        };
        let (id, shuffled_counts) =
            (writer.next_id() + batch.len() as i64, shuffled_counts.as_ref().ok().and_then(Option::as_ref));
        let null_sd = shuffled_counts.map(|counts| counts.get_sample(index, support, 1).get_variance().sqrt());
        formatter.push_row(&mut batch, &pattern, &PatternCounts { support, null_sd, ..PatternCounts::default() });
        supports.push((support, id));
        let Some(test) =
            shuffled_counts.map(|counts| counts.test_pattern(index, support, node_count as u64 - 1, layer))
        else {
            continue;
        };
        batch.set_test(test);
        if alpha.is_some_and(|alpha| test.is_significant(alpha)) {
            findings.push(Finding { id, pattern, observed: support, test });
        }
    }
    let outcome = writer.write_results(batch);
    let commonest_ids = supports.into_iter().filter(|entry| entry.0 > 0).sorted().rev().map(|entry| entry.1);
    if alpha.is_some() {
        writer.set_frequent_patterns(commonest_ids.take(FREQUENT_PATTERN_COUNT));
        writer.set_highlights(summarise_census(findings, &formatter));
    } else {
        writer.set_highlights(commonest_ids.take(HIGHLIGHT_COUNT));
    }
    outcome.and(shuffled_counts).map(drop)
}
