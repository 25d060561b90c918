//! The level-wise search: the events of one size, then the rules that contain them, stored as they are found.

use std::cmp::Reverse;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use itertools::Itertools;

use super::catalog::{EventCatalog, EventId};
use super::diagnostics::diagnose_empty_result;
use super::event::Event;
use super::extensions::ExtensionCache;
use super::input::SearchInput;
use super::ranking::{RankedRule, select_highlights};
use super::rules::{Consequents, MaximalityIndex};
use super::run_input::RunInput;
use super::storage::{self, RuleBatch};
use crate::search::{HIGHLIGHT_COUNT, Limits, Ratio, RunContext, TaskContext, TopK};
use crate::store::{ResultWriter, RowBatch};
use crate::text::format_count;
use crate::{Error, Result};

/// With `maximal`, rules are stored only at the end of a run. A stopped run continues for at most this long to store
/// the maximal rules of its complete levels.
const TIMEOUT_AFTER_STOP: Duration = Duration::from_millis(400);

/// The number of events that describe the graph if no rule is highlighted.
pub(super) const FREQUENT_EVENT_COUNT: usize = 5;

/// The mutable state of a search. `pattern_ids`, `consequents` and `rule_ids` are indexed by [`EventId`].
#[derive(Default)]
struct RuleSearch {
    catalog: EventCatalog,
    pattern_ids: Vec<i64>,
    consequents: Vec<Consequents>,
    /// The ids of the stored rules, in the order of the valid consequents.
    rule_ids: Vec<Vec<Range<i64>>>,
    highlight_candidates: Vec<RankedRule>,
    /// The highest edge count whose events, and the rules between them, are all found.
    complete_edge_count: usize,
}

pub(super) fn run_search(input: SearchInput, request: RunInput, writer: &mut ResultWriter) -> Result<()> {
    let (mut search, maximal_only) = (RuleSearch::default(), input.settings.options.maximal);
    let mut outcome = search.search_levels(input, writer);
    if matches!(outcome, Err(Error::Stopped(_))) && search.complete_edge_count > 0 {
        search.finish_stopped_run(input, writer)?;
    } else if outcome.is_ok()
        && let Some(min_confidence) = input.settings.get_min_confidence()
    {
        outcome = if maximal_only {
            search.store_maximal_rules(input, min_confidence, writer)
        } else {
            search.mark_maximal_rules(input, writer)
        };
    }
    if outcome.is_ok()
        && search.consequents.iter().all(|consequents| consequents.valid.is_empty())
        && let Some(hint) = diagnose_empty_result(input, request, &search.catalog)?
    {
        writer.add_note(hint);
    }
    search.write_highlights(input, writer);
    outcome
}

/// Searches the events with one edge and their rules, for a run that was stopped during threshold selection.
pub(super) fn run_fallback_search(input: SearchInput, request: RunInput, writer: &mut ResultWriter) -> Result<()> {
    let mut settings = input.settings.clone();
    settings.options.max_edges = Some(1);
    // The cached extensions may have been computed with a higher threshold.
    let cache = &ExtensionCache::default();
    if run_after_stop(input.context, |context| {
        run_search(SearchInput { settings: &settings, cache, context, ..input }, request, writer)
    })? {
        writer.add_note("Threshold selection was stopped, so the run holds only events of 1 edge and their rules.");
    }
    Ok(())
}

/// Runs `work` in a new context that ends after [`TIMEOUT_AFTER_STOP`]. Returns whether it completed.
pub(super) fn run_after_stop(context: &RunContext, work: impl FnOnce(&RunContext) -> Result<()>) -> Result<bool> {
    let limits = Limits { time_limit: Some(TIMEOUT_AFTER_STOP), ..context.limits().clone() };
    match RunContext::run_with_limits(&limits, &TaskContext::default(), work) {
        Err(Error::Stopped(_)) => Ok(false),
        outcome => outcome.map(|()| true),
    }
}

impl RuleSearch {
    /// Reports the complete levels. With `maximal`, it stores the rules that a run limited to them would store.
    fn finish_stopped_run(&mut self, input: SearchInput, writer: &mut ResultWriter) -> Result<()> {
        let edge_count = self.complete_edge_count;
        let events = format!("events of up to {}", format_count(edge_count as u64, "edge", "edges"));
        let note = match input.settings.get_min_confidence() {
            None => format!("The run holds all {events}."),
            Some(_) if !input.settings.options.maximal => format!("The run holds all {events}, and all their rules."),
            Some(min_confidence) => {
                let is_complete = run_after_stop(input.context, |context| {
                    self.store_maximal_rules(SearchInput { context, ..input }, min_confidence, writer)
                })?;
                let quantifier = if is_complete { "the" } else { "some of the" };
                format!(
                    "The run holds all {events}, and {quantifier} rules that are maximal with `max_edges={edge_count}`."
                )
            }
        };
        writer.add_note(note);
        Ok(())
    }

    fn search_levels(&mut self, input: SearchInput, writer: &mut ResultWriter) -> Result<()> {
        let mut level = vec![Arc::new(input.create_root_pattern())];
        for _ in 0..input.settings.options.get_max_edges() {
            level = input.create_extender().generate_next_level(&level)?;
            let first_new = self.catalog.add_level(&level, &input.snapshots.edge_types, input.context)?;
            self.store_events(input, first_new, writer)?;
            if let Some(min_confidence) = input.settings.get_min_confidence() {
                self.generate_rules(input, min_confidence, writer)?;
            }
            self.complete_edge_count += 1;
        }
        Ok(())
    }

    fn store_events(&mut self, input: SearchInput, first_new: EventId, writer: &mut ResultWriter) -> Result<()> {
        for ids in &self.catalog.iter_ids().skip(first_new.index()).chunks(RowBatch::CAPACITY) {
            input.context.check_cancelled()?;
            let events = (ids.map(|id| &self.catalog[id].frequent))
                .map(|frequent| (Event::from_pattern(&frequent.pattern, input.graph), frequent.support));
            let batch = storage::build_event_batch(events)?;
            let first_id = writer.next_id();
            let outcome = writer.write_results(batch);
            self.pattern_ids.extend(first_id..writer.next_id());
            outcome?;
        }
        Ok(())
    }

    /// Finds the valid rules that have a new event on either side. Infrequent antecedents are processed first, because
    /// their rules tend to have the highest confidence.
    fn generate_rules(&mut self, input: SearchInput, min_confidence: Ratio, writer: &mut ResultWriter) -> Result<()> {
        let Self { catalog, pattern_ids, consequents: previous, rule_ids, highlight_candidates, .. } = self;
        if previous.len() == catalog.len() {
            return Ok(());
        }
        input.context.start_stage("pairing events into rules", Some(catalog.len() as u64));
        let generator = input.create_rule_generator(catalog, min_confidence);
        let antecedents =
            catalog.iter_ids().sorted_by_key(|&id| (id.index() >= previous.len(), catalog[id].frequent.support));
        rule_ids.resize(catalog.len(), Vec::new());
        let mut additions = Vec::new();
        input.context.par_map_ordered(
            antecedents,
            |antecedent| {
                let (consequents, supports) = generator.find_consequents(antecedent, previous)?;
                let stored =
                    consequents.valid.iter().copied().zip(supports).filter(|_| !input.settings.options.maximal);
                let rules = generator.measure_rules(antecedent, stored)?;
                Ok((antecedent, consequents, RuleBatch::new(&rules, pattern_ids, catalog, input)))
            },
            |(antecedent, consequents, batch)| {
                additions.push((antecedent, consequents));
                rule_ids[antecedent.index()].push(batch.write_rules(writer, highlight_candidates)?);
                Ok(())
            },
        )?;
        // This is not reached after a stop, so `previous` covers exactly the complete levels.
        previous.resize_with(catalog.len(), Consequents::default);
        for (antecedent, consequents) in additions {
            previous[antecedent.index()].append(consequents);
        }
        Ok(())
    }

    fn mark_maximal_rules(&self, input: SearchInput, writer: &mut ResultWriter) -> Result<()> {
        input.context.start_stage("finding the maximal rules", Some(self.consequents.len() as u64));
        let maximality = MaximalityIndex::new(&self.catalog, &self.consequents);
        let find_maximal_ids = |antecedent: EventId| {
            let ids = self.rule_ids[antecedent.index()].iter().cloned().flatten().collect_vec();
            Ok(maximality.find_maximal_indices(antecedent).into_iter().map(|index| ids[index]).collect_vec())
        };
        let mut maximal_ids = Vec::new();
        input.context.par_map_ordered(self.catalog.iter_ids(), find_maximal_ids, |ids| {
            maximal_ids.extend(ids);
            Ok(())
        })?;
        maximal_ids.sort_unstable();
        storage::write_maximal_ids(&maximal_ids, writer, input.context)
    }

    fn store_maximal_rules(
        &mut self,
        input: SearchInput,
        min_confidence: Ratio,
        writer: &mut ResultWriter,
    ) -> Result<()> {
        input.context.start_stage("finding the maximal rules", Some(self.consequents.len() as u64));
        let Self { catalog, pattern_ids, consequents, highlight_candidates, .. } = self;
        let maximality = MaximalityIndex::new(catalog, consequents);
        let generator = input.create_rule_generator(catalog, min_confidence);
        let build_batch = |antecedent: EventId| {
            let valid = &consequents[antecedent.index()].valid;
            let maximal = maximality.find_maximal_indices(antecedent).into_iter().map(|index| valid[index]);
            let rules = generator.measure_rules(antecedent, generator.count_supports(antecedent, maximal))?;
            Ok(RuleBatch::new(&rules, pattern_ids, catalog, input))
        };
        let antecedents = catalog.iter_ids().take(consequents.len());
        input.context.par_map_ordered(antecedents, build_batch, |batch| {
            batch.write_rules(writer, highlight_candidates).map(drop)
        })
    }

    /// Highlights the best rules. The most frequent events are the highlights of a run without rules, and describe
    /// the graph in a run without a finding.
    fn write_highlights(self, input: SearchInput, writer: &mut ResultWriter) {
        let events = self.catalog.iter_ids().zip(self.pattern_ids);
        let mut top_events = TopK::new(HIGHLIGHT_COUNT);
        top_events.extend(events.map(|(event, id)| (Reverse(self.catalog[event].frequent.support), id)));
        let top_event_ids = top_events.into_sorted_vec().into_iter().map(|(_, id)| id);
        if input.settings.get_min_confidence().is_none() {
            return writer.set_highlights(top_event_ids);
        }
        writer.set_frequent_patterns(top_event_ids.take(FREQUENT_EVENT_COUNT));
        writer.set_highlights(select_highlights(self.highlight_candidates, &self.catalog, input));
    }
}
