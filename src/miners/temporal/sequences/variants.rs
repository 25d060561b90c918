//! The variants of a case log: the groups of cases that have the same events in the same order.
//!
//! With event ticks, every measure of a rule except its lags depends only on the variant of a case. So one case of each
//! variant is searched, with the number of cases as its weight.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::explain::SequenceReplay;
use super::outcomes::{Outcome, list_outcomes};
use super::step::Step;
use crate::Result;
use crate::graph::{Edge, Graph, GraphBuilder, LabelId, NodeId, TimeInterval};
use crate::miners::temporal::options::RunSettings;
use crate::search::RunContext;

/// The tick, the label and the activity of each event of a case, sorted.
pub(super) type Trace = Vec<(u32, Box<str>, Box<str>)>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Variant {
    pub trace: Trace,
    /// The sorted names of its cases.
    pub cases: Vec<Box<str>>,
}

/// Returns the graph of the first case of each of `variants`, which must be sorted by that name. Its subjects are then
/// in the order of `variants`.
pub(super) fn build_variant_graph(variants: &[Variant], settings: &RunSettings) -> Graph {
    let mut builder = GraphBuilder::default();
    builder.keep_duplicate_edges();
    for Variant { trace, cases } in variants {
        let source = builder.add_node(&cases[0]);
        for (tick, label, activity) in trace {
            let (target, label) = (builder.add_node(activity), builder.add_label(label));
            let interval = TimeInterval::from_instant(settings.time_span.0 + i64::from(*tick));
            builder.add_edge(Edge { source, target, label, directed: true, interval });
        }
    }
    builder.finish()
}

/// Some cases, with the times of their ticks.
pub(super) struct CaseBatch {
    replay: SequenceReplay,
    /// For each variant, the times of the ticks of one case after another.
    times: Vec<Vec<i64>>,
}

impl CaseBatch {
    /// Groups the sources of `graph`, whose edges must have times. Returns `None` if the traces of the variants have
    /// more than `max_event_count` events.
    pub fn from_graph(
        graph: &Graph,
        max_event_count: usize,
        settings: &RunSettings,
        context: &RunContext,
    ) -> Result<Option<(Self, Vec<Variant>)>> {
        let mut indexes = FxHashMap::<Vec<(u32, LabelId, NodeId)>, usize>::default();
        let (mut variants, mut times, mut event_count) = (Vec::<Variant>::new(), Vec::<Vec<i64>>::new(), 0);
        let (mut events, mut trace) = (Vec::new(), Vec::new());
        for edges in graph.edges().chunk_by(|left, right| left.source == right.source) {
            context.check_cancelled()?;
            events.clear();
            events
                .extend(edges.iter().filter_map(|edge| Some((edge.interval.to_bounds()?.0, edge.label, edge.target))));
            events.sort_unstable();
            let ticks = events.chunk_by(|left, right| left.0 == right.0);
            trace.clear();
            for (events, tick) in ticks.clone().zip(0..) {
                trace.extend(events.iter().map(|&(_, label, activity)| (tick, label, activity)));
            }
            let index = indexes.get(&trace).copied().unwrap_or(variants.len());
            if index == variants.len() {
                event_count += trace.len();
                if event_count > max_event_count {
                    return Ok(None);
                }
                indexes.insert(trace.clone(), index);
                variants.push(Variant { trace: Vec::new(), cases: Vec::new() });
                times.push(Vec::new());
            }
            variants[index].cases.push(graph.node_name(edges[0].source).into());
            times[index].extend(ticks.map(|events| events[0].0));
        }
        for (trace, index) in indexes {
            let to_names =
                |(tick, label, activity)| (tick, graph.label_name(label).into(), graph.node_name(activity).into());
            variants[index].trace = trace.into_iter().map(to_names).collect();
        }
        let graph = Arc::new(build_variant_graph(&variants, settings));
        let replay = SequenceReplay::new(graph, settings.clone(), settings.time_span, context)?;
        Ok(Some((Self { replay, times }, variants)))
    }

    /// Returns a function that lists the lags of the minimal occurrences of `antecedent` and its argument.
    pub fn prepare_lags(&self, antecedent: &[Step]) -> impl Fn(&Step) -> Vec<i64> + use<'_> {
        let (triggers, timelines) = (self.replay.match_steps(antecedent), &self.replay.timelines);
        move |consequent| {
            let mut lags = Vec::new();
            let outcomes = list_outcomes(timelines, &triggers, self.replay.find_symbol(consequent));
            for Outcome { trigger, follower, .. } in outcomes.into_iter().filter(|outcome| outcome.is_minimal) {
                let observation = &timelines.observations[trigger as usize];
                let [start, end] = [observation.tick, follower.map_or(0, |edge| edge.tick)].map(|tick| tick as usize);
                let cases = self.times[observation.subject as usize]
                    .chunks(timelines.get_subject(trigger).last_tick as usize + 1);
                lags.extend(cases.map(|times| times[end].saturating_sub(times[start])));
            }
            lags
        }
    }
}

/// Moves the cases of `removed` out of `variants`, and those of `added` into them.
pub(super) fn move_cases(variants: Vec<Variant>, removed: Vec<Variant>, added: Vec<Variant>) -> Vec<Variant> {
    let mut by_trace: FxHashMap<Trace, Vec<Box<str>>> = variants.into_iter().map(|it| (it.trace, it.cases)).collect();
    for Variant { trace, cases } in removed {
        let mut removed_cases = cases.iter().peekable();
        by_trace.entry(trace).or_default().retain(|case| removed_cases.next_if_eq(&case).is_none());
    }
    for Variant { trace, cases } in added {
        let entry = by_trace.entry(trace).or_default();
        *entry = std::mem::take(entry).into_iter().merge(cases).collect();
    }
    let variants =
        by_trace.into_iter().filter(|(_, cases)| !cases.is_empty()).map(|(trace, cases)| Variant { trace, cases });
    variants.sorted_unstable_by(|left, right| left.cases[0].cmp(&right.cases[0])).collect()
}
