//! Selects what a run without such options counts as an event and as a tick, by probing a few alternatives.

use std::cmp::Reverse;

use super::evaluation::RuleEvaluator;
use super::highlights::{Evidence, HighlightCandidates};
use super::resolve::{DEFAULT_MIN_CONFIDENCE, has_recurring_pairs, resolve_sequence_options, select_options};
use super::search::SequenceSearch;
use super::storage::RowFormatter;
use super::timelines::Timelines;
use crate::graph::ticks::{TickDuration, get_time_span};
use crate::graph::{Edge, Graph};
use crate::miners::temporal::options::{Options, RunSettings, TickOption};
use crate::miners::temporal::scope::resolve_focus;
use crate::search::{RunContext, StopReason, Support};
use crate::statistics::SignificanceOptions;
use crate::{Error, Result};

/// The default `merge_gap` is a round duration of which the time span holds at most this many.
const MAX_MERGE_GAP_COUNT: u32 = 500;

/// A probe tests the rules of this many of the most frequent events, each at its first triggers.
const MAX_PROBED_EVENTS: usize = 50;
const MAX_PROBED_TRIGGERS: usize = 10_000;

/// The settings and the indexes of a search for sequences.
pub(in crate::miners::temporal) struct PreparedSearch {
    pub settings: RunSettings,
    timelines: Timelines,
    symbol_matches: Vec<Vec<u32>>,
    /// Set if the run was stopped during threshold selection.
    pub stop_reason: Option<StopReason>,
}

impl PreparedSearch {
    pub fn new(graph: &Graph, mut settings: RunSettings, context: &RunContext) -> Result<Self> {
        let timelines = Timelines::build(graph, &settings, settings.time_span, context)?;
        if timelines.has_event_ticks {
            settings.tick_count = timelines.subjects.iter().map(|subject| subject.last_tick + 1).max().unwrap_or(0);
        }
        Ok(Self { settings, symbol_matches: timelines.list_symbol_matches(), timelines, stop_reason: None })
    }

    /// Sets the weight of each subject.
    pub(super) fn with_weights(mut self, weights: Vec<u32>) -> Self {
        self.timelines.weights = weights;
        self
    }

    pub(super) fn to_search<'a>(&'a self, context: &'a RunContext) -> SequenceSearch<'a> {
        let Self { timelines, symbol_matches, settings, .. } = self;
        SequenceSearch { timelines, symbol_matches, settings, min_support: settings.get_min_support(), context }
    }

    /// Sets `min_support` to a count.
    pub fn resolve_min_support(mut self, context: &RunContext) -> Result<Self> {
        let (search, options) = (self.to_search(context), &self.settings.options);
        let (min_support, stop_reason) = match options.min_support {
            Some(support) if options.distinct_nodes => (support.resolve(self.settings.candidate_count), None),
            Some(support) if self.timelines.has_event_ticks => {
                (support.resolve(self.timelines.count_observations()), None)
            }
            Some(_) => (search.min_support, None),
            None => match search.select_min_support() {
                Err(Error::Stopped(reason)) => (search.get_noise_floor(), Some(reason)),
                selected => (selected?, None),
            },
        };
        (self.settings.options.min_support, self.stop_reason) = (Some(Support::Count(min_support)), stop_reason);
        Ok(self)
    }

    /// Uses the default thresholds and level, so that the selection does not depend on the given ones.
    fn probe_evidence(&self, graph: &Graph, context: &RunContext) -> Result<Evidence> {
        let mut settings = self.settings.clone();
        settings.options.significance = SignificanceOptions::default();
        settings.options.rules.min_confidence = DEFAULT_MIN_CONFIDENCE.parse().ok();
        let search = SequenceSearch { settings: &settings, ..self.to_search(context) };
        let search = SequenceSearch { min_support: search.get_noise_floor(), ..search };
        let (mut events, mut candidates) = (search.list_events(), HighlightCandidates::new(settings.get_alpha()));
        let evaluator = RuleEvaluator::new(search, &events);
        events.retain(|event| search.is_antecedent(event));
        events.sort_by_key(|event| Reverse(event.support));
        let mut ids = 0..;
        for mut event in events.into_iter().take(MAX_PROBED_EVENTS) {
            event.matches.truncate(MAX_PROBED_TRIGGERS);
            let rules = evaluator.list_rules(&event)?;
            rules.into_iter().zip(&mut ids).for_each(|(rule, id)| candidates.add_rule(id, rule, None));
        }
        Ok(candidates.assess_evidence(RowFormatter { graph, timelines: &self.timelines, settings: &settings }))
    }
}

/// Whether `given` leaves open what an event and a tick are.
pub(in crate::miners::temporal) fn allows_alternatives(given: &Options) -> bool {
    let unspecific = Options {
        focus: given.focus.clone(),
        focus_where: given.focus_where.clone(),
        min_support: given.min_support,
        rules: given.rules,
        significance: given.significance,
        until: given.until,
        ..Options::default()
    };
    *given == unspecific && !given.rules.no_rules
}

/// Returns the settings that may suit `graph`, the most specific first. It is empty if `given` selects a search.
pub(super) fn list_alternatives(graph: &Graph, given: &Options) -> Result<Vec<RunSettings>> {
    if !allows_alternatives(given) {
        return Ok(Vec::new());
    }
    let is_undirected = graph.edges().iter().all(|edge| !edge.directed);
    let ignores_labels = is_undirected || resolve_focus(graph, None).is_ok();
    let create_options = |shared, tick| Options { shared: Some(shared), tick, ..given.clone() };
    let event = Some(TickOption::Event);
    let alternatives = if !has_recurring_pairs(graph, ignores_labels) {
        let focus = given.focus.clone().or_else(|| find_actor_label(graph));
        vec![Options { focus, ..create_options(1, event) }, create_options(1, None)]
    } else if graph.edges().iter().all(|edge| edge.directed) {
        vec![create_options(2, event), create_options(2, None), create_options(1, event)]
    } else {
        // A contact is mostly followed by its own next record, which hides whom the node meets next.
        let merge_gap = TickDuration::choose_round(get_time_span(graph)?, graph.time_scale(), MAX_MERGE_GAP_COUNT);
        vec![
            Options { merge_gap: Some(merge_gap), ..create_options(1, event) },
            create_options(2, None),
            create_options(1, None),
        ]
    };
    let mut settings = Vec::new();
    for options in alternatives {
        let selected = select_options(graph, &options)?;
        settings.extend(selected.map(|selected| resolve_sequence_options(graph, &selected)).transpose()?);
    }
    let alternative_count = settings.len() as u32;
    Ok(settings.into_iter().map(|settings| RunSettings { alternative_count, ..settings }).collect())
}

/// Returns the label of the sources, if all have the same one and no target has it.
fn find_actor_label(graph: &Graph) -> Option<String> {
    let label = graph.node_label(graph.edges().first()?.source);
    let is_action =
        |edge: &Edge| edge.directed && graph.node_label(edge.source) == label && !graph.has_label(edge.target, label);
    let name = graph.label_name(label);
    (!name.is_empty() && graph.edges().iter().all(is_action)).then(|| name.to_owned())
}

/// Returns the first of `alternatives` with the strongest evidence. After a stop, it is the best one so far.
pub(super) fn select_alternative(
    graph: &Graph,
    alternatives: Vec<RunSettings>,
    context: &RunContext,
) -> Result<Option<(Evidence, PreparedSearch)>> {
    let mut best: Option<(Evidence, PreparedSearch)> = None;
    for settings in alternatives {
        let prepared = match PreparedSearch::new(graph, settings, context) {
            Err(Error::Stopped(_)) if best.is_some() => break,
            prepared => prepared?,
        };
        let evidence = match prepared.probe_evidence(graph, context) {
            Err(Error::Stopped(_)) => Evidence::Absent,
            evidence => evidence?,
        };
        if best.as_ref().is_none_or(|(best_evidence, _)| evidence > *best_evidence) {
            best = Some((evidence, prepared));
        }
        if evidence == Evidence::Finding {
            break;
        }
    }
    Ok(best)
}

/// Returns a search for sequences whose summary says more than that events recur, if there is one and `given` allows it.
pub(in crate::miners::temporal) fn find_alternative_with_finding(
    graph: &Graph,
    given: &Options,
    context: &RunContext,
) -> Result<Option<PreparedSearch>> {
    match select_alternative(graph, list_alternatives(graph, given)?, context)? {
        Some((Evidence::Finding, prepared)) => prepared.resolve_min_support(context).map(Some),
        _ => Ok(None),
    }
}
