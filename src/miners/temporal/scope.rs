//! The candidates and the time range that a run or a replay covers.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use itertools::Itertools;

use super::condition::Condition;
use super::error::TemporalError;
use super::options::MAX_TICK_COUNT;
use crate::graph::ticks::{TickDuration, Ticks, get_time_span};
use crate::graph::{Graph, LabelId, NodeId, TimeInterval, TimeValue};
use crate::pattern::name::quote_name;
use crate::{Error, Result};

/// The maximum number of labels or attributes that an error message lists.
const MAX_LISTED_NAMES: usize = 30;

pub(super) struct Scope {
    pub focus: LabelId,
    pub candidates: Vec<NodeId>,
    /// The maximum distance from a candidate that an event can reach.
    pub max_edges: usize,
    pub ticks: Ticks,
    /// The indices of the ticks to include.
    pub tick_range: Range<u32>,
    /// The minimum and maximum timestamp to include.
    pub time_span: (i64, i64),
    /// If the graph is an [excerpt](super::excerpt), the number of edges that it lacks in each tick.
    pub omitted_edge_counts: BTreeMap<u32, u64>,
}

impl Scope {
    pub fn new(
        graph: &Graph,
        focus: LabelId,
        conditions: &[Condition],
        max_edges: usize,
        time_span: (i64, i64),
        tick: TickDuration,
    ) -> Result<Self> {
        let ticks = Ticks::from_span(time_span, graph.time_scale(), tick, MAX_TICK_COUNT)?;
        let nodes = graph.nodes().filter(|&node| iter_labels(graph, node).contains(&focus));
        let candidates = filter_candidates(graph, nodes.collect(), conditions);
        Ok(Self {
            focus,
            candidates,
            max_edges,
            ticks,
            tick_range: 0..ticks.count(),
            time_span,
            omitted_edge_counts: BTreeMap::new(),
        })
    }

    /// Counts the edges of the whole graph, of which `graph` may be an excerpt.
    pub fn count_edges(&self, graph: &Graph) -> u64 {
        graph.edges().len() as u64 + self.omitted_edge_counts.values().sum::<u64>()
    }

    /// Returns the included ticks that overlap `interval`, or `None` if there are none.
    #[inline]
    pub fn get_tick_range(&self, interval: TimeInterval) -> Option<Range<u32>> {
        if interval.to_bounds().is_some_and(|(start, _)| start > self.time_span.1) {
            return None;
        }
        let ticks = self.ticks.get_range(interval)?;
        Some(ticks.start().0.max(self.tick_range.start)..(ticks.end().0 + 1).min(self.tick_range.end))
            .filter(|range| !range.is_empty())
    }

    /// Returns an error that suggests a longer tick if `size`, which is proportional to the tick count, exceeds
    /// `max_size`.
    pub fn check_size(&self, size: u64, max_size: u64) -> Result<()> {
        if size <= max_size {
            return Ok(());
        }
        let (tick, tick_count) = (self.ticks.duration(), self.ticks.count());
        let max_tick_count = (u128::from(tick_count) * u128::from(max_size) / u128::from(size) / 2).min(1000) as u32;

        let suggested = TickDuration::choose_round(self.time_span, self.ticks.scale(), max_tick_count);
        Err(Error::invalid_argument(TemporalError::TickTooShort { tick, tick_count, suggested }))
    }
}

/// Returns the minimum and maximum timestamp of `graph` that are less than `until`.
pub(super) fn get_time_span_before(graph: &Graph, until: Option<TimeValue>) -> Result<(i64, i64)> {
    let Some(until) = until else { return get_time_span(graph) };
    let until = until.to_scaled_ceiling(graph.time_scale().decimals);
    let spans = graph.edges().iter().filter_map(|edge| edge.interval.to_bounds()).filter(|&(start, _)| start < until);
    match spans.reduce(|total, span| (total.0.min(span.0), total.1.max(span.1))) {
        Some((first, last)) => Ok((first, last.min(until - 1))),
        None => {
            let first_time = graph.time_scale().format_time(get_time_span(graph)?.0);
            Err(Error::invalid_argument(TemporalError::NoEarlierEdges { first_time }))
        }
    }
}

/// Counts the `candidates`, without those whose first edge starts after `last_time`.
pub(super) fn count_existing_candidates(graph: &Graph, candidates: &[NodeId], last_time: i64) -> u64 {
    // `None` for a node without edges.
    let mut has_earlier_edge = vec![None; graph.node_count()];
    for edge in graph.edges() {
        let is_earlier = edge.interval.to_bounds().is_none_or(|(start, _)| start <= last_time);
        for node in [edge.source, edge.target] {
            *has_earlier_edge[node.index()].get_or_insert(false) |= is_earlier;
        }
    }
    candidates.iter().filter(|node| has_earlier_edge[node.index()] != Some(false)).count() as u64
}

/// Iterates over the labels that `node` matches, which is [`LabelId::NONE`] if it has none.
pub(super) fn iter_labels(graph: &Graph, node: NodeId) -> impl Iterator<Item = LabelId> {
    graph.iter_node_labels(node).pad_using(1, |_| LabelId::NONE)
}

/// Returns the node label called `name`. If `name` is `None`, all nodes must have the same label.
pub(super) fn resolve_focus(graph: &Graph, name: Option<&str>) -> Result<LabelId> {
    let mut node_counts = vec![0u64; graph.label_count()];
    graph.nodes().flat_map(|node| iter_labels(graph, node)).for_each(|label| node_counts[label.index()] += 1);
    let used_labels = (0..).map(LabelId).zip(&node_counts).filter(|&(_, &count)| count > 0).collect_vec();
    let format_labels = || {
        let by_count = used_labels.iter().sorted_by_key(|&&(_, &count)| Reverse(count));
        format_truncated(by_count.map(|&(label, count)| format!("{} ({count})", quote_name(graph.label_name(label)))))
    };
    let error = match (name, &used_labels[..]) {
        (None, [(label, _)]) => return Ok(*label),
        (None, _) => TemporalError::MissingFocus { labels: format_labels() },
        (Some(name), _)
            if let Some(label) = graph.find_label(name.trim())
                && node_counts[label.index()] > 0 =>
        {
            return Ok(label);
        }
        (Some(name), [(LabelId::NONE, _)]) => TemporalError::UnlabelledGraph(name.to_owned()),
        (Some(name), _) => TemporalError::UnknownFocus { name: name.to_owned(), labels: format_labels() },
    };
    Err(Error::invalid_argument(error))
}

/// Returns the `candidates` that satisfy all `conditions`. Unknown names match no node.
/// File conditions must already be resolved.
pub(super) fn filter_candidates(graph: &Graph, mut candidates: Vec<NodeId>, conditions: &[Condition]) -> Vec<NodeId> {
    for condition in conditions {
        let allowed: Vec<NodeId> = match condition {
            Condition::Attribute(expected) => {
                let is_match = format_attributes(graph).map(|text| text == *expected).collect_vec();
                let pairs = graph.node_attributes().iter();
                pairs.filter(|&&(_, attribute)| is_match[attribute as usize]).map(|&(node, _)| node).collect()
            }
            Condition::Nodes(names) => names.iter().filter_map(|name| graph.find_node(name)).sorted().collect(),
            Condition::File(_) => Vec::new(),
        };
        candidates.retain(|node| allowed.binary_search(node).is_ok());
    }
    candidates
}

/// Returns an error if `condition` names an attribute that `graph` lacks, or a node that is not among the sorted
/// `focus_nodes` of `focus`. That is probably a typo.
pub(super) fn check_condition(
    graph: &Graph,
    (focus, focus_nodes): (&str, &[NodeId]),
    condition: &Condition,
) -> Result<(), TemporalError> {
    match condition {
        Condition::File(_) => Ok(()),
        Condition::Attribute(attribute) if format_attributes(graph).contains(attribute) => Ok(()),
        Condition::Attribute(attribute) => {
            let attributes = format_truncated(format_attributes(graph).map(|text| quote_name(&text)));
            Err(TemporalError::UnknownAttribute { attribute: attribute.clone(), attributes })
        }
        Condition::Nodes(names) => {
            let is_candidate =
                |name| graph.find_node(name).is_some_and(|node| focus_nodes.binary_search(&node).is_ok());
            names.iter().find(|name| !is_candidate(name)).map_or(Ok(()), |name| {
                Err(TemporalError::InvalidCandidate { node: name.clone(), focus: focus.to_owned() })
            })
        }
    }
}

/// Formats the attributes of `graph` as the view `lode_attributes` does.
fn format_attributes(graph: &Graph) -> impl ExactSizeIterator<Item = String> {
    graph.attributes().map(|attribute| match attribute.field {
        "" => attribute.value.to_owned(),
        field => format!("{field}={}", attribute.value),
    })
}

fn format_truncated(names: impl ExactSizeIterator<Item = String>) -> String {
    let (count, list) = (names.len(), names.take(MAX_LISTED_NAMES).join(", "));
    match count {
        0 => "none".to_owned(),
        1..=MAX_LISTED_NAMES => list,
        _ => format!("{list} and {} more", count - MAX_LISTED_NAMES),
    }
}

/// Returns the labels that `focus` names: one label, or several with commas between them.
pub(super) fn resolve_labels(graph: &Graph, focus: &str) -> Result<Vec<LabelId>> {
    match resolve_focus(graph, Some(focus)) {
        Err(_) if focus.contains(',') => focus.split(',').map(|name| resolve_focus(graph, Some(name))).collect(),
        label => Ok(vec![label?]),
    }
}

/// Returns the nodes that the focus of a run selects in `graph`, before `focus_where`.
pub(super) fn list_focus_nodes(graph: &Graph, focus: Option<&str>, is_case_log: bool) -> Result<Vec<NodeId>> {
    Ok(match focus {
        Some(focus) => {
            let labels = resolve_labels(graph, focus)?;
            graph.nodes().filter(|&node| iter_labels(graph, node).any(|label| labels.contains(&label))).collect()
        }
        None if is_case_log => graph.edges().iter().map(|edge| edge.source).dedup().collect(),
        None => graph.nodes().collect(),
    })
}
