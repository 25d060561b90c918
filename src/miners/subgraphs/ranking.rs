//! The choice of the lines of the summary.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::sentence::{describe_labels, format_clauses};
use super::shape::to_skeleton;
use super::storage::PatternFormatter;
use crate::pattern::graph::{HostGraph, Matcher, SmallGraph};
use crate::search::{Candidacy, DiverseSelection, RunContext, is_jaccard_above_half};
use crate::statistics::TestResult;
use crate::store::{HighlightEntry, MAX_VARIANTS};

/// A pattern is listed only if its count is at least this multiple of the expected one.
const MIN_SUPPORT_RATIO: f64 = 1.25;

/// The number of patterns that describe the graph in a summary without findings.
pub(super) const FREQUENT_PATTERN_COUNT: usize = 5;

const MAX_LINES: usize = 6;

/// The variants of a census line are whole clauses.
const MAX_CENSUS_VARIANTS: usize = 2;

/// The evidence for a contrast is multiplied by this for each edge, so that a small pattern represents similar ones.
const CONTRAST_EDGE_FACTOR: f64 = 0.95;

/// A contrast is a near-duplicate if this share of its member graphs have an earlier one for the same class.
const MAX_COVERED_SHARE: f64 = 0.8;

/// A tested pattern.
pub(super) struct Finding {
    pub id: i64,
    pub pattern: SmallGraph,
    /// The count that `test` is about.
    pub observed: u64,
    pub test: TestResult,
}

/// A pattern that is significantly over-represented in one class.
pub(super) struct Contrast {
    pub finding: Finding,
    pub class: usize,
    pub members: FixedBitSet,
}

fn has_large_excess(finding: &Finding) -> bool {
    finding.observed as f64 >= MIN_SUPPORT_RATIO * finding.test.expected_support
}

/// Returns the summary of patterns that exceed their supports in shuffled graphs. The excess of a pattern is inherited
/// by those that contain it, so these are its near-duplicates.
pub(super) fn summarise_excesses(
    mut findings: Vec<Finding>,
    formatter: &PatternFormatter,
    context: &RunContext,
) -> Vec<HighlightEntry> {
    findings.retain(has_large_excess);
    let iter_inheritors = |smaller: &Finding| {
        let is_inheritor = |larger: &&Finding| {
            larger.pattern.edges.len() > smaller.pattern.edges.len()
                && contains_pattern(&larger.pattern, &smaller.pattern, context)
        };
        findings.iter().filter(is_inheritor).map(|larger| larger.id).collect_vec()
    };
    let inheritors = findings.iter().map(iter_inheritors).collect_vec();
    let minimal =
        findings.iter().zip(&inheritors).filter(|(finding, _)| !inheritors.iter().flatten().contains(&finding.id));
    let ranked = minimal.sorted_by(|a, b| a.0.test.ln_p_value.total_cmp(&b.0.test.ln_p_value));
    let results = ranked.map(|(Finding { id, pattern, .. }, inheritors)| {
        let entry = HighlightEntry { id: *id, similar_count: inheritors.len() as u64, ..HighlightEntry::default() };
        (entry, pattern.map_labels(|_| 0).to_canonical(), describe_labels(&formatter.name_labels(pattern)))
    });
    group_lines(results.collect(), MAX_VARIANTS)
}

/// Returns the summary of a census. Patterns that differ only in their directions share a line.
pub(super) fn summarise_census(mut findings: Vec<Finding>, formatter: &PatternFormatter) -> Vec<HighlightEntry> {
    findings.retain(has_large_excess);
    findings.sort_by(|a, b| a.test.ln_p_value.total_cmp(&b.test.ln_p_value));
    let results = findings.iter().map(|Finding { id, pattern, .. }| {
        let clauses = format_clauses(&formatter.name_labels(pattern));
        ((*id).into(), to_skeleton(pattern).to_canonical(), format!("where {clauses}"))
    });
    group_lines(results.collect(), MAX_CENSUS_VARIANTS)
}

/// Returns the summary of contrasts between classes. Those that hold in largely the same graphs are near-duplicates.
pub(super) fn summarise_contrasts(mut contrasts: Vec<Contrast>, formatter: &PatternFormatter) -> Vec<HighlightEntry> {
    let get_rank = |Contrast { finding, .. }: &Contrast| {
        finding.test.ln_p_value * CONTRAST_EDGE_FACTOR.powi(finding.pattern.edges.len() as i32)
    };
    contrasts.sort_by(|a, b| get_rank(a).total_cmp(&get_rank(b)).then(a.finding.id.cmp(&b.finding.id)));
    let is_similar = |selected: &&Contrast, other: &&Contrast| {
        selected.class == other.class && {
            let [selected_count, count] = [selected, other].map(|contrast| contrast.members.count_ones(..));
            let shared_count = selected.members.intersection_count(&other.members);
            is_jaccard_above_half(shared_count, selected_count, count)
                || shared_count as f64 >= MAX_COVERED_SHARE * selected_count.min(count) as f64
        }
    };
    let mut selection = DiverseSelection::default();
    selection.fill(
        usize::MAX,
        contrasts.iter().map(|contrast| (contrast.finding.id, contrast)),
        |contrast, selection| {
            match selection.classify(contrast, is_similar) {
                // Each class gets a line before any gets more than half of them.
                Candidacy::Distinct(_)
                    if selection.len() == MAX_LINES
                        || selection.count_matching(|selected| selected.class == contrast.class) == MAX_LINES / 2 =>
                {
                    Candidacy::Ineligible
                }
                candidacy => candidacy,
            }
        },
    );
    let results = selection.into_representatives().into_iter().map(|representative| {
        let Contrast { finding: Finding { pattern, .. }, class, .. } = representative.item;
        let form = (pattern.map_labels(|_| 0).to_canonical(), class);
        (representative.into(), form, describe_labels(&formatter.name_labels(pattern)))
    });
    group_lines(results.collect(), MAX_VARIANTS)
}

/// Makes a line of each of the first forms among `results`, which are in rank order.
fn group_lines<Form: Clone + Eq + std::hash::Hash>(
    results: Vec<(HighlightEntry, Form, String)>,
    max_variants: usize,
) -> Vec<HighlightEntry> {
    let forms = results.iter().map(|result| &result.1).unique().take(MAX_LINES);
    let lines = forms.flat_map(|form| results.iter().filter(move |result| result.1 == *form).take(1 + max_variants));
    HighlightEntry::group_by_form(lines.cloned())
}

fn contains_pattern(larger: &SmallGraph, smaller: &SmallGraph, context: &RunContext) -> bool {
    let partition_starts = vec![0, larger.vertices.len() as u32];
    let host = HostGraph::new(larger.vertices.clone(), larger.edges.iter().copied(), partition_starts, context);
    host.and_then(|host| Matcher::new(&host, smaller, &|| context.check_cancelled()).has_occurrence(0)).unwrap_or(false)
}
