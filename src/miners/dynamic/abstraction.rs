//! Selects the times, edge endings and node labels that a run without `min_support` ignores. Each can split each rule into variants
//! with little support.

use itertools::Itertools;
use rustc_hash::FxHashSet;

use super::counting::{SupportCounter, find_max_support};
use super::options::{ConfidenceMeasure, EdgeEndings, NodeLabels, Options, SupportMeasure, TimeAbstraction};
use super::settings::{SearchInput, Settings};
use crate::Result;
use crate::graph::history::Element;
use crate::graph::{Edge, Graph};
use crate::search::RunContext;

/// Node labels are ignored by default if the edges of one label connect more pairs of them than this, on average.
const MAX_LABEL_PAIRS_PER_EDGE_LABEL: usize = 6;

/// Builds the input of the search, and adds a note for each abstraction that it selects.
pub(super) fn build_input(
    graph: &Graph,
    given: &Options,
    settings: &mut Settings,
    notes: &mut Vec<String>,
    context: &RunContext,
) -> Result<SearchInput> {
    if given.node_labels.is_none() && settings.options.node_labels.is_some() {
        notes.push("Some nodes have several labels, so patterns ignore node labels.".to_owned());
    }
    if given.min_support.is_some() || given.confidence == ConfidenceMeasure::Steps {
        return settings.build_input(graph, context);
    }
    if settings.options.tick.is_none() {
        let input = settings.build_input(graph, context)?;
        if !input.union_graphs.has_transient_edges || has_node_relabelling(graph) {
            return Ok(input);
        }
    }
    select_event_abstractions(graph, given, &mut settings.options, notes);
    settings.build_input(graph, context)
}

fn has_node_relabelling(graph: &Graph) -> bool {
    let steps = graph.history().into_iter().flat_map(|history| history.series()).flat_map(|series| &series.steps);
    steps.flat_map(|step| &step.changes).any(|change| {
        matches!(change.element, Element::Node(_)) && change.old_label.is_some() && change.new_label.is_some()
    })
}

/// For edges that are events: ignores all ages, the endings of momentary edges, and the node labels if they are many.
fn select_event_abstractions(graph: &Graph, given: &Options, resolved: &mut Options, notes: &mut Vec<String>) {
    if given.time_abstraction.is_none() {
        resolved.time_abstraction = Some(TimeAbstraction::All);
        notes.push("The ages of edges are ignored, as with `time_abstraction=all`.".to_owned());
    }
    let is_instant = |edge: &&Edge| edge.interval.to_bounds().is_some_and(|(start, end)| start == end);
    let is_momentary =
        resolved.tick.is_none() || 2 * graph.edges().iter().filter(is_instant).count() > graph.edges().len();
    if given.edge_endings.is_none() && is_momentary {
        resolved.edge_endings = Some(EdgeEndings::Ignore);
        notes.push("The edges are events, so their endings are ignored, as with `edge_endings=ignore`.".to_owned());
    }
    let get_type = |edge: &Edge| {
        let mut labels = [edge.source, edge.target].map(|node| graph.node_label(node));
        if !edge.directed {
            labels.sort_unstable();
        }
        (edge.label, labels)
    };
    let edge_types: FxHashSet<_> = graph.edges().iter().map(get_type).collect();
    let edge_label_count = edge_types.iter().map(|edge_type| edge_type.0).unique().count();
    if resolved.node_labels.is_none() && edge_types.len() > MAX_LABEL_PAIRS_PER_EDGE_LABEL * edge_label_count {
        resolved.node_labels = Some(NodeLabels::Ignore);
        notes.push(
            "Node labels would split each rule into many, so they are ignored; `node_labels=keep` uses them."
                .to_owned(),
        );
    }
}

/// Switches to a coarser time abstraction if no change occurs in 10% of the units and the switch at least doubles the
/// maximum support. Returns a note if it switched.
///
/// The age of a node that never changes equals the step number, so no pattern with that node recurs.
pub(super) fn select_time_abstraction(
    graph: &Graph,
    input: &mut SearchInput,
    settings: &mut Settings,
    context: &RunContext,
) -> Result<Option<String>> {
    if settings.get_time_abstraction() == TimeAbstraction::All {
        return Ok(None);
    }
    let check_cancelled = || context.check_cancelled();
    let count_max_support = |input: &SearchInput| {
        find_max_support(&SupportCounter::new(&input.union_graphs, SupportMeasure::Steps, context, &check_cancelled))
    };
    let (mut max_support, mut note) = (count_max_support(input)?, None);
    for (time_abstraction, name) in [(TimeAbstraction::Nodes, "nodes"), (TimeAbstraction::All, "all")] {
        let has_recurring_change = max_support > 1 && 10 * max_support >= input.union_graphs.unit_count();
        if time_abstraction <= settings.get_time_abstraction() || has_recurring_change {
            continue;
        }
        let mut coarser_settings = settings.clone();
        coarser_settings.options.time_abstraction = Some(time_abstraction);
        let coarser_input = coarser_settings.build_input(graph, context)?;
        let coarser_support = count_max_support(&coarser_input)?;
        if coarser_support > max_support && coarser_support >= 2 * max_support {
            (*input, *settings, max_support) = (coarser_input, coarser_settings, coarser_support);
            note = Some(format!("Changes rarely recur at the same age, so it used `time_abstraction={name}`."));
        }
    }
    Ok(note)
}
