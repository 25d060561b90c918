//! The graph that a run sees: the stored one, with node names as labels or without its later part if the options say so.

use std::sync::Arc;

use rustc_hash::FxHashMap;

use super::error::DynamicError;
use super::options::{NodeLabels, Options};
use crate::graph::history::{Element, History};
use crate::graph::{Graph, LabelId, NodeId, TimeInterval, TimeValue};
use crate::store::{Run, Store};
use crate::{Error, Result};

/// Returns the graph to which the label and node ids of the results of `run` refer.
pub(super) fn load_run_graph(store: &Store, run: &Run) -> Result<Arc<Graph>> {
    derive_graph(store.load_graph(&run.graph)?, &run.parse_options()?)
}

/// Applies `node_labels=names` and `until`. Names are appended to the labels, so the result does not support
/// [`Graph::find_label`].
pub(super) fn derive_graph(mut graph: Arc<Graph>, options: &Options) -> Result<Arc<Graph>> {
    if options.node_labels == Some(NodeLabels::Names) {
        graph = Arc::new(label_by_name(&graph));
    }
    if let Some(until) = options.until {
        remove_later_part(Arc::make_mut(&mut graph), until)?;
    }
    Ok(graph)
}

/// The name of a case occurs only once, so a case keeps its label. A name in a series omits the series.
fn label_by_name(stored: &Graph) -> Graph {
    let (mut graph, cases) = (stored.clone(), stored.list_cases().unwrap_or_default());
    let mut names: Vec<&str> = stored.nodes().map(|node| stored.node_name(node)).collect();
    for series in stored.history().map_or_default(History::series) {
        let prefix = format!("{}/", series.name);
        for change in series.steps.iter().flat_map(|step| &step.changes) {
            if let Element::Node(node) = change.element {
                let name = stored.node_name(node);
                names[node.index()] = name.strip_prefix(&prefix).filter(|_| prefix != "/").unwrap_or(name);
            }
        }
    }
    let (is_named, mut label_ids) = (|node: NodeId| cases.binary_search(&node).is_err(), FxHashMap::default());
    for node in stored.nodes() {
        if is_named(node) {
            graph.node_labels[node.index()] = *label_ids
                .entry(names[node.index()])
                .or_insert_with_key(|name| stored.find_label(name).unwrap_or_else(|| LabelId(graph.labels.push(name))));
        } else if !stored.secondary_labels().is_empty() {
            graph.node_labels[node.index()] = LabelId::NONE;
        }
    }
    graph.secondary_labels.clear();
    let steps = graph.history.iter_mut().flat_map(|history| &mut history.series).flat_map(|series| &mut series.steps);
    for change in steps.flat_map(|step| &mut step.changes) {
        if let Element::Node(node) = change.element
            && is_named(node)
        {
            let label = graph.node_labels[node.index()];
            (change.old_label, change.new_label) = (change.old_label.map(|_| label), change.new_label.map(|_| label));
        }
    }
    graph
}

/// In a change log, `until` is a step number.
fn remove_later_part(graph: &mut Graph, until: TimeValue) -> Result<()> {
    let end = until.to_scaled_ceiling(graph.time_scale().decimals);
    graph.edges.retain_mut(|edge| {
        let Some((start, last)) = edge.interval.to_bounds() else { return true };
        let clipped = TimeInterval::new(start, last.min(end.saturating_sub(1)));
        clipped.inspect(|&interval| edge.interval = interval).is_some()
    });
    let has_data = match &mut graph.history {
        Some(history) => {
            let end = end.clamp(0, u32::MAX.into()) as u32;
            for series in &mut history.series {
                series.steps.retain(|step| step.number.max(series.first_step - 1) < end);
                series.step_count = series.step_count.min(end.saturating_sub(series.first_step));
            }
            history.step_count() > 0
        }
        None => graph.edges.iter().any(|edge| edge.interval != TimeInterval::ALWAYS),
    };
    if has_data { Ok(()) } else { Err(Error::invalid_argument(DynamicError::NoEarlierSteps)) }
}
