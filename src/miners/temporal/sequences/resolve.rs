//! Decides whether a run mines sequences, and resolves its options.

use itertools::Itertools;

use crate::Result;
use crate::graph::ticks::TickDuration;
use crate::graph::{Graph, NodeId};
use crate::miners::temporal::options::{Options, RunSettings, TickOption};
use crate::miners::temporal::resolve::resolve_shared_options;
use crate::miners::temporal::scope::{self, iter_labels, resolve_labels};

const CASE_LOG_STEP_COUNT: usize = 3;

/// See [`has_recurring_pairs`]. The second is the number of pairs of node labels per edge label.
const MIN_EDGES_PER_PAIR: f64 = 1.25;
const MAX_LABEL_PAIRS: usize = 3;

/// The default `min_confidence`. The alternatives at a branch of a process are findings, and predictions need them.
pub(super) const DEFAULT_MIN_CONFIDENCE: &str = "0.01";

/// Whether `graph` is like mail or contacts: its pairs of nodes often have several edges, and the label of an
/// edge says little about the labels of its endpoints. `ignores_labels` drops the second condition.
pub(super) fn has_recurring_pairs(graph: &Graph, ignores_labels: bool) -> bool {
    let edges = graph.edges().iter();
    let pair_count = edges
        .clone()
        .map(|edge| (edge.source.min(edge.target), edge.source.max(edge.target)))
        .sorted_unstable()
        .dedup()
        .count();
    let edge_types = edges.map(|edge| (edge.label, graph.node_label(edge.source), graph.node_label(edge.target)));
    graph.edges().len() as f64 >= MIN_EDGES_PER_PAIR * pair_count as f64
        && (ignores_labels || {
            let edge_types = edge_types.unique().collect_vec();
            edge_types.len() > MAX_LABEL_PAIRS * edge_types.iter().map(|edge_type| edge_type.0).unique().count()
        })
}

/// The options of a run on sequences, with the defaults that depend on the kind of graph.
pub(in crate::miners::temporal) struct SequenceOptions {
    pub options: Options,
    pub is_case_log: bool,
    pub has_single_focus: bool,
}

/// Returns `None` if the run mines events with one focus label and no constants, by dual simulation.
pub(in crate::miners::temporal) fn select_options(graph: &Graph, given: &Options) -> Result<Option<SequenceOptions>> {
    let labels = given.focus.as_deref().map(|focus| resolve_labels(graph, focus)).transpose()?;
    if given.requires_simulation() {
        return Ok(None);
    }
    let has_focus = |&case: &NodeId| {
        labels.as_ref().is_none_or(|labels| iter_labels(graph, case).any(|label| labels.contains(&label)))
    };
    let is_case_log = graph.list_cases().is_some_and(|cases| cases.iter().any(has_focus));
    let has_one_label = match &labels {
        Some(labels) => labels.len() == 1,
        None => scope::resolve_focus(graph, None).is_ok(),
    };
    // With one label, any option of the search by dual simulation selects that search. So does `no_significance`,
    // because without tests nothing shows that rules about a partner say more.
    let has_event_options = given.tick.is_some()
        || given.min_support.is_some()
        || given.max_edges.is_some()
        || given.significance.no_significance;
    let has_partner_defaults = given.shared.is_none()
        && !(labels.is_some() || is_case_log || given.requires_sequences() || has_one_label && has_event_options)
        && has_recurring_pairs(graph, has_one_label);
    let max_constants = given.max_constants.unwrap_or(usize::from(is_case_log && !given.has_partners()));
    let has_case_defaults = is_case_log && max_constants > 0;
    let has_duration = given.window.into_iter().chain([given.min_lag]).any(TickDuration::has_unit);
    // An undirected contact is mostly followed by its own next record.
    let has_event_ticks = has_case_defaults || has_partner_defaults && graph.edges().iter().all(|edge| edge.directed);
    let options = Options {
        shared: given.shared.or(Some(1 + usize::from(has_partner_defaults))),
        max_constants: Some(max_constants),
        max_steps: given.max_steps.or(Some(if has_case_defaults { CASE_LOG_STEP_COUNT } else { 1 })),
        max_edges: Some(1),
        tick: given.tick.or((has_event_ticks && !has_duration).then_some(TickOption::Event)),
        ..given.clone()
    };
    if has_one_label && !options.requires_sequences() {
        return Ok(None);
    }
    let mut selected = SequenceOptions { options, is_case_log, has_single_focus: labels.is_some() && has_one_label };
    let rules = &mut selected.options.rules;
    if !rules.no_rules && rules.min_confidence.is_none() {
        rules.min_confidence = DEFAULT_MIN_CONFIDENCE.parse().ok();
    }
    Ok(Some(selected))
}

/// Resolves the defaults of a search for sequences. With event ticks, `tick_count` is not yet known.
pub(in crate::miners::temporal) fn resolve_sequence_options(
    graph: &Graph,
    selected: &SequenceOptions,
) -> Result<RunSettings> {
    let settings = resolve_shared_options(graph, &selected.options, selected.is_case_log)?;
    let has_several_labels = settings.options.focus.is_some() && !selected.has_single_focus;
    Ok(RunSettings { has_sequences: true, has_several_labels, ..settings })
}
