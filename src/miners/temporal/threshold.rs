//! Selects the default `min_support` and `min_confidence`.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxHashSet;

use super::catalog::EventCatalog;
use super::growth::{FrequentPattern, PatternExtender};
use super::input::SearchInput;
use super::measures::Measures;
use super::ranking::{is_burst_entry, select_candidates, select_highlights};
use super::rules::RuleGenerator;
use crate::Result;
use crate::search::{Ratio, SupportSample, begin_threshold_selection, round_up_support};
use crate::statistics::SignificanceOptions;
use crate::store::HighlightEntry;

/// The pattern budget is `MAX_PATTERN_OBSERVATIONS` divided by the observation count, clamped to this range.
const MIN_PATTERN_BUDGET: u64 = 100;
const MAX_PATTERN_BUDGET: u64 = 20_000;
const MAX_PATTERN_OBSERVATIONS: u64 = 100_000_000;

/// Both budgets grow with the edge count, so that the cost of a run does too. These are the edges per pattern and per
/// rule. A smaller graph than [`MIN_BUDGETED_EDGE_COUNT`] has the budgets of that size.
const EDGES_PER_PATTERN: u64 = 50;
const EDGES_PER_RULE: usize = 5;
const MIN_BUDGETED_EDGE_COUNT: usize = 100_000;

/// When the total size of the simulations exceeds this, no less frequent pattern is extended.
const MAX_SIMULATION_WORK: usize = 30_000_000;

/// The rule budget. The rule count is estimated from all pairs of about `EVENT_SAMPLE_SIZE` events.
const MAX_RULES: usize = 200_000;
const EVENT_SAMPLE_SIZE: usize = 200;

/// The default confidence is selected from the rules between this many events.
const MAX_PROBED_EVENTS: usize = 40;

/// The number of patterns that are extended in parallel.
const EXTENSION_BATCH_SIZE: usize = 8;

/// Returns the lowest round support above the noise floor that fits the pattern and rule budgets.
pub(super) fn select_min_support(input: SearchInput) -> Result<u64> {
    begin_threshold_selection(input.context);
    let (mut support, patterns) = find_top_patterns(input)?;
    if let Some(min_confidence) = input.settings.get_min_confidence() {
        support = support.max(estimate_rule_threshold(input, &patterns, min_confidence));
    }
    Ok(round_up_support(support))
}

/// Probing other kinds of events costs several times as much as the search, so a larger graph needs a sign of structure.
const MAX_RETRIED_EDGE_COUNT: usize = 200_000;

/// What the significant rules between two single edges show.
#[derive(Default)]
pub(super) struct SingleEdgeProbe {
    /// A confidence below one half, if the best rules need it.
    pub lower_confidence: Option<Ratio>,
    /// Whether another kind of event may show more: they only show bursts, or a small graph has none.
    pub is_inconclusive: bool,
}

pub(super) fn probe_single_edges(input: SearchInput) -> Result<SingleEdgeProbe> {
    if input.tester.is_none() {
        return Ok(SingleEdgeProbe::default());
    }
    let min_support = get_noise_floor(input);
    let extender = PatternExtender { min_support, ..input.create_extender() };
    let mut level = extender.generate_next_level(&[Arc::new(input.create_root_pattern())])?;
    level.truncate(MAX_PROBED_EVENTS);
    let mut catalog = EventCatalog::default();
    catalog.add_level(&level, &input.snapshots.edge_types, input.context)?;
    let generator = RuleGenerator { min_support, ..input.create_rule_generator(&catalog, Ratio::ZERO) };
    let mut candidates = Vec::new();
    for antecedent in catalog.iter_ids() {
        let (consequents, supports) = generator.find_consequents(antecedent, &[])?;
        let trigger_count = catalog[antecedent].frequent.support;
        let confident =
            consequents.valid.into_iter().zip(supports).filter(|&(_, support)| 10 * support >= trigger_count);
        let rules = generator.measure_rules(antecedent, confident)?;
        // The default level makes the rows independent of `alpha`.
        candidates.extend(select_candidates(&rules, SignificanceOptions::default().get_alpha()));
    }
    (0..).zip(&mut candidates).for_each(|(id, candidate)| candidate.id = id);
    let highlights = select_highlights(candidates.clone(), &catalog, input);
    let get_tenths = |entry: &HighlightEntry| {
        let Measures { support, trigger_count, .. } = candidates[entry.id as usize].item.measures;
        10 * support / trigger_count
    };
    let leaders = highlights.iter().filter(|entry| entry.variant_text.is_none());
    let tenths = leaders.take(2).map(get_tenths).min().filter(|&tenths| tenths < 5);
    let lower_confidence = tenths.and_then(|tenths| format!("0.{tenths}").parse().ok());
    let is_small = input.snapshots.graph_edge_count <= MAX_RETRIED_EDGE_COUNT;
    Ok(SingleEdgeProbe { lower_confidence, is_inconclusive: highlights.first().map_or(is_small, is_burst_entry) })
}

fn get_budgeted_edge_count(input: SearchInput) -> usize {
    input.snapshots.graph_edge_count.max(MIN_BUDGETED_EDGE_COUNT)
}

/// Returns the lower bound of the default support.
pub(super) fn get_noise_floor(input: SearchInput) -> u64 {
    ((input.snapshots.observations.len() as u64).isqrt() / 4).max(2)
}

/// Runs a best-first search by descending support, and raises the threshold whenever a budget is exceeded. Returns the
/// final threshold and the patterns that reach it.
fn find_top_patterns(input: SearchInput) -> Result<(u64, Vec<Arc<FrequentPattern>>)> {
    let observation_count = input.snapshots.observations.len() as u64;
    let max_pattern_budget = (get_budgeted_edge_count(input) as u64 / EDGES_PER_PATTERN).min(MAX_PATTERN_BUDGET);
    let pattern_budget =
        (MAX_PATTERN_OBSERVATIONS / observation_count.max(1)).clamp(MIN_PATTERN_BUDGET, max_pattern_budget) as usize;
    let mut extender = PatternExtender { min_support: get_noise_floor(input), ..input.create_extender() };
    // The key of both maps is the support and a sequence number.
    let (mut visited, mut retained, mut sequence) = (FxHashSet::default(), BTreeMap::new(), 0);
    let mut frontier = BTreeMap::from([((observation_count, sequence), Arc::new(input.create_root_pattern()))]);
    while !frontier.is_empty() {
        let parents = std::iter::from_fn(|| frontier.pop_last()).take(EXTENSION_BATCH_SIZE).collect_vec();
        let batches: Vec<_> = input.context.install(|| {
            parents.par_iter().map(|(_, parent)| extender.generate_candidates(parent)).collect::<Result<_>>()
        })?;
        let mut candidates = batches.into_iter().concat();
        candidates.retain(|candidate| visited.insert(candidate.pattern.clone()));
        for child in extender.filter_frequent(candidates)?.into_iter().map(Arc::new) {
            sequence += 1;
            if child.pattern.edge_count() < input.settings.options.get_max_edges() {
                frontier.insert((child.support, sequence), child.clone());
            }
            retained.insert((child.support, sequence), child);
        }
        let count_cutoff = retained.len().checked_sub(pattern_budget + 1).and_then(|index| retained.keys().nth(index));
        let leaves_min_budget =
            |key: &&(u64, u64)| retained.range((key.0 + 1, 0)..).nth(MIN_PATTERN_BUDGET as usize).is_some();
        let work_cutoff = (frontier.keys().next_back())
            .filter(|_| input.cache.total_work() > MAX_SIMULATION_WORK)
            .filter(leaves_min_budget);
        if let Some(&(excluded_support, _)) = count_cutoff.max(work_cutoff) {
            extender.min_support = excluded_support + 1;
            let min_key = (extender.min_support, 0);
            (retained, frontier) = (retained.split_off(&min_key), frontier.split_off(&min_key));
        }
    }
    Ok((extender.min_support, retained.into_values().collect()))
}

/// Returns the lowest support at which the estimated rule count is within the budget.
fn estimate_rule_threshold(input: SearchInput, patterns: &[Arc<FrequentPattern>], min_confidence: Ratio) -> u64 {
    let events = patterns.iter().unique_by(|pattern| pattern.matches.as_slice()).collect_vec();
    let stride = events.len().div_ceil(EVENT_SAMPLE_SIZE).max(1);
    let sample = events.iter().step_by(stride);
    let supports = sample.clone().flat_map(|antecedent| {
        let ranges = input.windows.build_exclusive_ranges(&antecedent.matches);
        let supports = sample.clone().map(move |consequent| ranges.count_intersecting(&consequent.matches));
        supports.filter(|&support| min_confidence.is_reached_by(support, antecedent.support))
    });
    let rule_budget = (get_budgeted_edge_count(input) / EDGES_PER_RULE).min(MAX_RULES);
    SupportSample::from_supports(supports).prune_to_budget((rule_budget / (stride * stride)) as f64).unwrap_or(1)
}
