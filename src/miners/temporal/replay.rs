//! Matches stored events and rules in a time range of a graph.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::error::TemporalError;
use super::event::Event;
use super::expectation::EventModel;
use super::extensions::EventSimulation;
use super::input::SearchIndexes;
use super::measures::Measures;
use super::observations::ObservationSet;
use super::options::RunSettings;
use super::scope::{self, Scope};
use super::significance::RuleTester;
use super::snapshots::SnapshotGraph;
use super::storage::Rule;
use crate::graph::ticks::{Tick, Ticks, get_time_span};
use crate::graph::{Graph, NodeId, TimeValue};
use crate::report::Value;
use crate::search::{Limits, RunContext};
use crate::store::{GraphInfo, Run, Store};
use crate::{Error, Result};

/// A candidate and a tick at which the antecedent of a rule holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Trigger {
    pub node: NodeId,
    pub tick: Tick,
    /// The first tick in the window at which the consequent holds.
    pub consequent_tick: Option<Tick>,
    /// Whether the two ticks are a minimal occurrence, which counts towards the support.
    pub is_minimal: bool,
    /// Whether the window extends past the last tick.
    pub is_censored: bool,
}

/// The snapshots of a time range of a graph, built with the settings of a run.
pub struct Replay<'a> {
    store: &'a Store,
    graph: Arc<Graph>,
    settings: RunSettings,
    scope: Scope,
    indexes: SearchIndexes,
    /// The observations whose window ends within the time range.
    uncensored: ObservationSet,
    match_cache: FxHashMap<i64, Rc<ObservationSet>>,
    model_cache: FxHashMap<i64, EventModel>,
    context: RunContext,
}

impl<'a> Replay<'a> {
    /// Covers the data that `run` was mined on.
    pub fn from_mined_data(store: &'a Store, run: &Run) -> Result<Self> {
        Self::new(store, run, &run.graph, &Limits::default(), |_, settings| Ok(settings.time_span), |_, _| Ok(()))
    }

    /// Covers the ticks of `graph` that start at or after `since`. The default is the `until` of `run` for the mined
    /// graph, and the first tick for any other.
    pub fn from_later_data(
        store: &'a Store,
        run: &Run,
        graph: &GraphInfo,
        since: Option<TimeValue>,
        limits: &Limits,
    ) -> Result<Self> {
        let since = match since {
            None if *graph == run.graph => {
                let until = RunSettings::from_run(run)?.options.until;
                Some(until.ok_or_else(|| Error::invalid_argument(TemporalError::NoHeldOutData(run.id)))?)
            }
            since => since,
        };
        let restrict_ticks = |scope: &mut Scope, settings: &RunSettings| {
            let since = since.map(|since| since.to_scaled_ceiling(scope.ticks.scale().decimals));
            let first_tick = since.map_or(0, |since| scope.ticks.get_index(since.saturating_sub(1)).saturating_add(1));
            scope.tick_range.start = first_tick.clamp(0, scope.tick_range.end.into()) as u32;
            if scope.tick_range.len() as u64 <= settings.get_window() {
                let last_time = scope.ticks.scale().format_time(scope.time_span.1);
                return Err(Error::invalid_argument(TemporalError::NoCompleteWindow { last_time }));
            }
            Ok(())
        };
        Self::new(store, run, graph, limits, |graph, _| get_time_span(graph), restrict_ticks)
    }

    /// Covers the last window of `graph` before `end_time`, which defaults to the end of the graph.
    pub fn from_last_window(
        store: &'a Store,
        run: &Run,
        graph: &GraphInfo,
        end_time: Option<TimeValue>,
        limits: &Limits,
    ) -> Result<Self> {
        let get_span = |graph: &Graph, _: &RunSettings| {
            let (first, last) = scope::get_time_span_before(graph, end_time)?;
            Ok((first, end_time.map_or(last, |time| time.to_scaled_ceiling(graph.time_scale().decimals) - 1)))
        };
        Self::new(store, run, graph, limits, get_span, |scope, settings| {
            scope.tick_range.start =
                u64::from(scope.tick_range.end).saturating_sub(settings.get_window().max(1)) as u32;
            Ok(())
        })
    }

    fn new(
        store: &'a Store,
        run: &Run,
        graph: &GraphInfo,
        limits: &Limits,
        get_span: impl FnOnce(&Graph, &RunSettings) -> Result<(i64, i64)>,
        restrict_ticks: impl FnOnce(&mut Scope, &RunSettings) -> Result<()>,
    ) -> Result<Self> {
        let (settings, graph) = (RunSettings::from_run(run)?, store.load_graph(graph)?);
        if settings.has_sequences {
            return Err(Error::invalid_argument(TemporalError::ReplayOfSequences(run.id)));
        }
        let focus = scope::resolve_focus(&graph, Some(settings.get_focus()))?;
        let (options, time_span) = (&settings.options, get_span(&graph, &settings)?);
        let mut scope = Scope::new(
            &graph,
            focus,
            &options.focus_where,
            options.get_max_edges(),
            time_span,
            settings.get_tick_duration(),
        )?;
        restrict_ticks(&mut scope, &settings)?;
        let (indexes, context) = RunContext::run_with_limits(limits, store.task(), |context| {
            Ok((SearchIndexes::build(&graph, &scope, &settings, context)?, context.clone()))
        })?;
        let (observations, window) = (&indexes.snapshots.observations, settings.get_window());
        let get_window_end = |index| u64::from(observations.get_tick(index).0).saturating_add(window);
        let mut uncensored = observations.create_empty_set();
        uncensored.extend((0..observations.len()).filter(|&index| get_window_end(index) < scope.tick_range.end.into()));
        let match_cache = FxHashMap::default();
        Ok(Self {
            store,
            graph,
            settings,
            scope,
            indexes,
            uncensored,
            match_cache,
            model_cache: FxHashMap::default(),
            context,
        })
    }

    pub fn graph(&self) -> &Arc<Graph> {
        &self.graph
    }

    pub fn ticks(&self) -> Ticks {
        self.scope.ticks
    }

    pub fn settings(&self) -> &RunSettings {
        &self.settings
    }

    /// Returns the matches of the event with id `pattern_id`, sorted by node and tick.
    pub fn list_event_matches(&mut self, pattern_id: i64) -> Result<Vec<(NodeId, Tick)>> {
        let (matches, observations) = (self.get_matches(pattern_id)?, &self.indexes.snapshots.observations);
        Ok(matches.ones().map(|index| (observations.get_node(index), observations.get_tick(index))).collect())
    }

    /// Returns the triggers of `rule`, sorted by node and tick.
    pub fn list_triggers(&mut self, rule: &Rule) -> Result<Vec<Trigger>> {
        let (antecedent, consequent) = (self.get_matches(rule.antecedent_id)?, self.get_matches(rule.consequent_id)?);
        let (observations, mut consequent_indices) =
            (&self.indexes.snapshots.observations, consequent.ones().peekable());
        let build_trigger = |(index, exclusive_range): (usize, Range<usize>)| {
            let window = self.indexes.windows.get_window(index);
            while consequent_indices.next_if(|&next| next < window.start).is_some() {}
            let consequent_index = consequent_indices.peek().copied().filter(|next| window.contains(next));
            Trigger {
                node: observations.get_node(index),
                tick: observations.get_tick(index),
                consequent_tick: consequent_index.map(|next| observations.get_tick(next)),
                is_minimal: consequent_index.is_some_and(|next| exclusive_range.contains(&next)),
                is_censored: !self.uncensored.contains(index),
            }
        };
        Ok(self.indexes.windows.iter_exclusive_ranges(&antecedent).map(build_trigger).collect())
    }

    /// Returns the last trigger of each node, if its window is censored and does not contain the consequent yet.
    pub fn list_open_triggers(&mut self, rule: &Rule) -> Result<Vec<Trigger>> {
        let triggers = self.list_triggers(rule)?;
        let last_triggers = triggers.chunk_by(|left, right| left.node == right.node).filter_map(<[_]>::last);
        Ok(last_triggers.filter(|trigger| trigger.is_censored && trigger.consequent_tick.is_none()).copied().collect())
    }

    /// Returns the measures of `rule` in this time range. Censored triggers are excluded.
    pub fn measure_rule(&mut self, rule: &Rule) -> Result<Measures> {
        let (antecedent, consequent) = (self.get_matches(rule.antecedent_id)?, self.get_matches(rule.consequent_id)?);
        let measures = Measures::from_matches(&self.uncensored, &antecedent, &consequent, &self.indexes.windows);
        let Some(RuleTester { index, .. }) = &self.indexes.tester else { return Ok(measures) };
        let events = [Event::load(self.store, rule.antecedent_id)?, Event::load(self.store, rule.consequent_id)?];
        let edge_types = &self.indexes.snapshots.edge_types;
        let [antecedent_classes, consequent_classes] = events.each_ref().map(|event| {
            let half_edges = event.to_pattern(&self.graph).and_then(|pattern| pattern.to_half_edges(edge_types));
            half_edges.into_iter().flatten().map(|edge| edge_types.get_class(edge.edge_type)).collect::<Vec<_>>()
        });
        let model = (self.model_cache.entry(rule.consequent_id))
            .or_insert_with(|| index.fit_model(&consequent, events[1].edges.len()));
        let outcome = index.build_trials(&(&*antecedent & &self.uncensored)).evaluate_rule(
            measures.support,
            (model, &self.indexes.windows.find_predecessors(&consequent)),
            antecedent_classes.iter().any(|class| consequent_classes.contains(class)),
            usize::MAX,
        );
        Ok(measures.with_expected_support(outcome.expected_support))
    }

    pub(super) fn scope(&self) -> &Scope {
        &self.scope
    }

    /// Returns the name of `node` as a table cell.
    pub(super) fn format_node(&self, node: NodeId) -> Value {
        self.graph.node_name(node).into()
    }

    /// Returns the start time of `tick` as a table cell.
    pub(super) fn format_tick(&self, tick: Tick) -> Value {
        match self.scope.ticks.get_date_format() {
            Some(_) => Value::Text(self.scope.ticks.format_start_time(tick)),
            None => self.scope.ticks.get_start_time(tick).into(),
        }
    }

    fn get_matches(&mut self, pattern_id: i64) -> Result<Rc<ObservationSet>> {
        self.context.check_cancelled()?;
        if let Some(matches) = self.match_cache.get(&pattern_id) {
            return Ok(matches.clone());
        }
        let event = Event::load(self.store, pattern_id)?;
        let SnapshotGraph { edge_types, observations, .. } = &self.indexes.snapshots;
        let is_directed = |label| self.graph.find_label(label).is_some_and(|label| edge_types.is_directed(label));
        if let Some(edge) = event.edges.iter().find(|edge| !edge.directed && is_directed(&edge.label)) {
            return Err(Error::invalid_data(TemporalError::DirectionMismatch(edge.label.clone())));
        }
        let pattern = event.to_pattern(&self.graph).filter(|pattern| pattern.to_half_edges(edge_types).is_some());
        let matches = Rc::new(match pattern {
            Some(pattern) => {
                EventSimulation::run(&self.indexes.snapshots, &pattern, &observations.create_full_set(), &self.context)?
                    .get_matches()
            }
            None => observations.create_empty_set(),
        });
        self.match_cache.insert(pattern_id, matches.clone());
        Ok(matches)
    }
}
