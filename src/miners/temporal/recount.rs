//! Recounts the events and rules of a run in shuffled graphs.
//!
//! Shuffling spreads a burst of edges over many ticks, which raises the support of every event and so of every rule.
//! The support of a rule is therefore scaled to the supports that its two events have in the run.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::catalog::EventCatalog;
use super::event::Event;
use super::event_pattern::EventPattern;
use super::extensions::{EventSimulation, ExtensionCache};
use super::input::{SearchIndexes, SearchInput};
use super::observations::ObservationSet;
use super::options::RunSettings;
use super::scope::{self, Scope};
use super::snapshots::SnapshotGraph;
use super::storage::Rule;
use crate::Result;
use crate::graph::Graph;
use crate::miners::{Recount, RecountGroup, SupportCounter};
use crate::search::RunContext;
use crate::statistics::{NullModel, SignificanceOptions};
use crate::store::{Run, Store};

struct TemporalCounter {
    settings: RunSettings,
    patterns: Vec<EventPattern>,
    /// The stored support of each of `patterns`.
    event_supports: Vec<u64>,
    /// The indices in `patterns` of the antecedent and the consequent of each rule, sorted.
    rules: Vec<(usize, usize)>,
}

pub(super) fn prepare_recount(store: &Store, run: &Run, graph: &Graph, context: &RunContext) -> Result<RecountGroup> {
    let mut result_ids = Event::list_ids(store, run)?;
    let load_pattern = |&id: &i64| {
        context.check_cancelled()?;
        let (event, support) = Event::load_with_support(store, id)?;
        Ok((event.to_pattern(graph).expect("the graph of a run has the labels of its events"), support))
    };
    let (patterns, event_supports) = result_ids.iter().map(load_pattern).collect::<Result<(Vec<_>, Vec<_>)>>()?;
    let pattern_indices: FxHashMap<i64, usize> = result_ids.iter().copied().zip(0..).collect();
    let mut stored_rules = Rule::list_ranked(store, run, None, None)?;
    stored_rules.sort_unstable_by_key(|rule| (rule.antecedent_id, rule.consequent_id));
    let rules =
        stored_rules.iter().map(|rule| (pattern_indices[&rule.antecedent_id], pattern_indices[&rule.consequent_id]));
    let mut settings = RunSettings::from_run(run)?;
    settings.options.significance = SignificanceOptions::default();
    let counter = TemporalCounter { settings, patterns, event_supports, rules: rules.collect() };
    result_ids.extend(stored_rules.iter().map(|rule| rule.id));
    Ok(RecountGroup { null_model: NullModel::Times, result_ids, counter: Box::new(counter) })
}

impl SupportCounter for TemporalCounter {
    fn count_supports(&self, graph: &Arc<Graph>, context: &RunContext) -> Result<Recount> {
        let settings = &self.settings;
        let (options, focus) = (&settings.options, scope::resolve_focus(graph, Some(settings.get_focus()))?);
        let tick = settings.get_tick_duration();
        let scope = Scope::new(graph, focus, &options.focus_where, options.get_max_edges(), settings.time_span, tick)?;
        let indexes = SearchIndexes::build(graph, &scope, settings, context)?;
        let mut matches = MatchCache::default();
        let cache = &ExtensionCache::default();
        let min_ln_p_value =
            find_min_ln_p_value(indexes.to_input(graph, focus, cache, settings, context), &mut matches)?;

        let get_matches = |pattern| matches.get_or_compute(pattern, &indexes.snapshots, context);
        let event_matches: Vec<ObservationSet> = self.patterns.iter().map(get_matches).collect::<Result<_>>()?;
        let mut supports: Vec<u64> = event_matches.iter().map(|set| set.count_ones(..) as u64).collect();
        let scales: Vec<f64> = self
            .event_supports
            .iter()
            .zip(&supports)
            .map(|(&stored, &support)| stored as f64 / support.max(1) as f64)
            .collect();
        for rules in self.rules.chunk_by(|left, right| left.0 == right.0) {
            context.check_cancelled()?;
            let ranges = indexes.windows.build_exclusive_ranges(&event_matches[rules[0].0]);
            supports.extend(rules.iter().map(|&(antecedent, consequent)| {
                let support = ranges.count_intersecting(&event_matches[consequent]);
                (support as f64 * scales[antecedent] * scales[consequent]).round() as u64
            }));
        }
        Ok(Recount { supports, min_ln_p_value: Some(min_ln_p_value) })
    }
}

/// Repeats the search without storing anything, and adds the matches of its patterns to `matches`.
fn find_min_ln_p_value(input: SearchInput, matches: &mut MatchCache) -> Result<f64> {
    let Some(min_confidence) = input.settings.get_min_confidence() else { return Ok(0.0) };
    let (mut catalog, mut level) = (EventCatalog::default(), vec![Arc::new(input.create_root_pattern())]);
    for _ in 0..input.settings.options.get_max_edges() {
        level = input.create_extender().generate_next_level(&level)?;
        catalog.add_level(&level, &input.snapshots.edge_types, input.context)?;
        matches.sets.extend(level.iter().map(|frequent| (frequent.pattern.clone(), frequent.matches.clone())));
    }
    let generator = input.create_rule_generator(&catalog, min_confidence);
    catalog.iter_ids().try_fold(0.0, |bound, antecedent| generator.find_min_ln_p_value(antecedent, bound))
}

#[derive(Default)]
pub(super) struct MatchCache {
    sets: FxHashMap<EventPattern, ObservationSet>,
}

impl MatchCache {
    /// The matches of a tree are the intersection of those of its branches, which many patterns share.
    pub(super) fn get_or_compute(
        &mut self,
        pattern: &EventPattern,
        snapshots: &SnapshotGraph,
        context: &RunContext,
    ) -> Result<ObservationSet> {
        if let Some(matches) = self.sets.get(pattern) {
            return Ok(matches.clone());
        }
        if pattern.to_half_edges(&snapshots.edge_types).is_none() {
            return Ok(snapshots.observations.create_empty_set());
        }
        let mut matches = snapshots.observations.create_full_set();
        match &pattern.split_branches()[..] {
            [_] => {
                if pattern.edge_count() > 1 {
                    matches = self.get_or_compute(&pattern.extract_first_edge(), snapshots, context)?;
                }
                matches = EventSimulation::run(snapshots, pattern, &matches, context)?.get_matches();
                self.sets.insert(pattern.clone(), matches.clone());
            }
            branches => {
                for (branch, _) in branches {
                    matches.intersect_with(&self.get_or_compute(branch, snapshots, context)?);
                }
            }
        }
        Ok(matches)
    }
}
