//! Stores the patterns of a search, tests them, and selects the summary.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::dispatch::search_patterns;
use super::excess::ExcessTester;
use super::input::SearchInput;
use super::options::Options;
use super::ranking::{Contrast, FREQUENT_PATTERN_COUNT, Finding, summarise_contrasts, summarise_excesses};
use super::search::{FrequentPattern, PatternChunk, SearchEvent, SearchParameters, SearchVisitor};
use super::significance::test_class_contrast;
use super::storage::{PATTERNS, PatternCounts, PatternFormatter};
use super::threshold::create_empty_result_hint;
use crate::graph::Graph;
use crate::search::{RunContext, Scored, TopK, WorkBudget};
use crate::store::{ResultKind, ResultWriter, RowBatch};
use crate::{Error, Result};

/// The summary is selected from this many contrasts for each edge count, divided among the classes.
const CONTRASTS_PER_LEVEL: usize = 600;

/// A contrast is listed only if the odds of the pattern in its class are at least this multiple of those in the others.
const MIN_ODDS_RATIO: f64 = 1.5;

/// The rows of a [`PatternChunk`].
struct FormattedChunk {
    batch: RowBatch,
    /// Empty unless the patterns are candidates for tests against shuffled graphs.
    patterns: Vec<FrequentPattern>,
    /// The edge count, the support and the row of its most frequent pattern.
    most_frequent: Option<(usize, u64, i64)>,
    /// Their ids are row indices.
    contrasts: Vec<Contrast>,
}

/// What the summary is selected from.
struct SummaryCandidates<'a> {
    /// By class and edge count.
    contrasts: BTreeMap<(usize, usize), TopK<Scored<Contrast>>>,
    excess_tester: ExcessTester<'a>,
    /// For each edge count, the support and the id of the first most frequent pattern.
    most_frequent: BTreeMap<usize, (Reverse<u64>, i64)>,
}

/// `options` must have a `min_support` and a `support`.
pub(super) fn record_search(
    graph: &Graph,
    input: &SearchInput,
    options: &Options,
    writer: &mut ResultWriter,
    context: &RunContext,
) -> Result<()> {
    let min_support = options.min_support.expect("the support is resolved").resolve(input.get_total());
    let recorder = PatternRecorder {
        parameters: SearchParameters { input, options, min_support, budget: &WorkBudget::unlimited(context) },
        formatter: PatternFormatter::new(graph),
        class_sizes: input.count_by_class(0..input.get_total() as u32),
        alpha: options.significance.get_alpha(),
    };
    let mut candidates = SummaryCandidates {
        contrasts: BTreeMap::new(),
        excess_tester: ExcessTester::new(graph, recorder.parameters),
        most_frequent: BTreeMap::new(),
    };
    let mut complete_edge_count = 0;
    context.start_stage("patterns with 1 edge", None);
    let consume = &mut |event| match event {
        SearchEvent::Patterns(chunk) => recorder.write_chunk(chunk, &mut candidates, writer),
        SearchEvent::LevelComplete(edge_count) => {
            if std::mem::replace(&mut complete_edge_count, edge_count) < edge_count {
                context.start_stage(format!("patterns with {} edges or more", edge_count + 1), None);
            }
            Ok(())
        }
    };
    let outcome = search_patterns(
        recorder.parameters,
        SearchVisitor { map_chunk: &|chunk| recorder.format_chunk(chunk), consume },
    );
    match &outcome {
        Err(Error::Stopped(_)) => writer.add_note(match complete_edge_count {
            0 => "No level is complete: it may lack patterns of any size.".to_owned(),
            1 => "It holds all patterns of one edge.".to_owned(),
            edge_count => format!("It holds all patterns of up to {edge_count} edges."),
        }),
        Ok(()) if candidates.most_frequent.is_empty() => writer.add_note(create_empty_result_hint(input)),
        _ => {}
    }
    recorder.write_summary(candidates, outcome.is_ok(), writer)?;
    outcome
}

struct PatternRecorder<'a> {
    parameters: SearchParameters<'a>,
    formatter: PatternFormatter<'a>,
    /// The number of member graphs in each class.
    class_sizes: Vec<u64>,
    alpha: Option<f64>,
}

impl PatternRecorder<'_> {
    fn format_chunk(&self, PatternChunk { mut patterns, level_size }: PatternChunk) -> FormattedChunk {
        let (SearchParameters { input, options, .. }, class_sizes) = (self.parameters, &self.class_sizes);
        let contrast_alpha = self.alpha.filter(|_| class_sizes.len() > 1);
        let (mut batch, mut contrasts) = (RowBatch::new(PATTERNS), Vec::new());
        for (row, FrequentPattern { graph: pattern, support, members }) in (0..).zip(&patterns) {
            let class_supports = input.count_by_class(members.iter().copied());
            let is_lower_bound = options.threshold_only && input.collection.is_none();
            let counts = PatternCounts { support: *support, is_lower_bound, class_supports, null_sd: None };
            self.formatter.push_row(&mut batch, pattern, &counts);
            let Some(alpha) = contrast_alpha else { continue };
            let (class, test) =
                test_class_contrast(&counts.class_supports, class_sizes, pattern.edges.len(), level_size);
            batch.set_test(test);
            if test.is_significant(alpha) && self.has_large_odds_ratio(&counts.class_supports, class) {
                let finding =
                    Finding { id: row, pattern: pattern.clone(), observed: counts.class_supports[class], test };
                let mut contrast =
                    Contrast { finding, class, members: FixedBitSet::with_capacity(input.get_total() as usize) };
                contrast.members.extend(members.iter().map(|&member| member as usize));
                contrasts.push(contrast);
            }
        }
        let most_frequent = (0..).zip(&patterns).min_by_key(|(_, pattern)| Reverse(pattern.support));
        let most_frequent = most_frequent.map(|(row, pattern)| (pattern.graph.edges.len(), pattern.support, row));
        if self.alpha.is_none() || contrast_alpha.is_some() {
            patterns.clear();
        }
        FormattedChunk { batch, patterns, most_frequent, contrasts }
    }

    fn has_large_odds_ratio(&self, class_supports: &[u64], class: usize) -> bool {
        let split =
            |counts: &[u64]| [counts[class], counts.iter().sum::<u64>() - counts[class]].map(|count| count as f64);
        let ([support, other_support], [size, other_size]) = (split(class_supports), split(&self.class_sizes));
        support * (other_size - other_support) >= MIN_ODDS_RATIO * other_support * (size - support)
    }

    fn write_chunk(
        &self,
        chunk: FormattedChunk,
        candidates: &mut SummaryCandidates,
        writer: &mut ResultWriter,
    ) -> Result<()> {
        let first_id = writer.next_id();
        let outcome = writer.write_results(chunk.batch);
        for (id, pattern) in (first_id..writer.next_id()).zip(&chunk.patterns) {
            candidates.excess_tester.add_pattern(id, &pattern.graph, pattern.support);
        }
        for mut contrast in chunk.contrasts {
            contrast.finding.id += first_id;
            let Finding { id, ref pattern, test, .. } = contrast.finding;
            let best = candidates.contrasts.entry((contrast.class, pattern.edges.len()));
            let best = best.or_insert_with(|| TopK::new(CONTRASTS_PER_LEVEL.div_ceil(self.class_sizes.len())));
            best.extend((id < writer.next_id()).then_some(Scored { score: -test.ln_p_value, id, item: contrast }));
        }
        if let Some((edge_count, support, row)) = chunk.most_frequent {
            let entry = (Reverse(support), first_id + row);
            candidates.most_frequent.entry(edge_count).and_modify(|best| *best = entry.min(*best)).or_insert(entry);
        }
        outcome.map(drop)
    }

    fn write_summary(&self, candidates: SummaryCandidates, is_complete: bool, writer: &mut ResultWriter) -> Result<()> {
        // Levels at even distances, which end with the largest patterns.
        let level_distance = candidates.most_frequent.len().div_ceil(FREQUENT_PATTERN_COUNT).max(1);
        let frequent_ids = candidates.most_frequent.values().rev().step_by(level_distance).rev().map(|entry| entry.1);
        let Some(alpha) = self.alpha else {
            writer.set_highlights(frequent_ids);
            return Ok(());
        };
        writer.set_frequent_patterns(frequent_ids);
        if self.class_sizes.len() > 1 {
            let contrasts = candidates.contrasts.into_values().flat_map(TopK::into_sorted_vec);
            writer.set_highlights(summarise_contrasts(contrasts.map(|scored| scored.item).collect(), &self.formatter));
        } else if is_complete {
            let findings = self.test_against_shuffles(candidates.excess_tester, alpha, writer)?;
            writer.set_highlights(summarise_excesses(findings, &self.formatter, self.parameters.budget.context()));
        }
        Ok(())
    }

    /// Tests the candidates, and returns the significant ones.
    fn test_against_shuffles(
        &self,
        tester: ExcessTester,
        alpha: f64,
        writer: &mut ResultWriter,
    ) -> Result<Vec<Finding>> {
        let mut findings = tester.run_tests()?;
        if findings.is_empty() {
            return Ok(findings);
        }
        let tests = findings.iter().map(|finding| (finding.id, finding.test)).collect_vec();
        writer.write_tests(ResultKind::Pattern, &tests)?;
        findings.retain(|finding| finding.test.is_significant(alpha));
        if findings.is_empty() && self.parameters.input.collection.is_none() {
            writer.add_note(
                "The support does not count the copies of a pattern, so it can miss an excess of them. `census=3` counts them.",
            );
        }
        Ok(findings)
    }
}
