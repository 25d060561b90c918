//! A compact serde form of the nodes, labels, attributes and edges of a graph without secondary labels.

use std::borrow::Cow;

use itertools::izip;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Edge, Graph, LabelId, Names, NodeId, TimeInterval, TimeUnit};

#[derive(Serialize, Deserialize)]
struct Columns<'a> {
    labels: Cow<'a, Names>,
    nodes: Cow<'a, Names>,
    node_labels: Vec<u32>,
    attributes: Cow<'a, [(Box<str>, Box<str>)]>,
    node_attributes: Vec<(u32, u32)>,
    times_are_dates: bool,
    time_decimals: u8,
    /// The sources and the start times are differences from those of the previous edge.
    sources: Vec<u32>,
    targets: Vec<u32>,
    /// The label times two, plus one if the edge is directed.
    kinds: Vec<u64>,
    start_times: Vec<i64>,
    /// The end time minus the start time, or null for an edge without a time.
    durations: Vec<Option<u64>>,
}

pub(crate) fn serialize<S: Serializer>(graph: &Graph, serializer: S) -> Result<S::Ok, S::Error> {
    let edges = graph.edges.iter();
    let bounds = edges.clone().map(|edge| edge.interval.to_bounds());
    let start_times = bounds.clone().map(|bounds| bounds.map_or(0, |(start, _)| start));
    let columns = Columns {
        labels: Cow::Borrowed(&graph.labels),
        nodes: Cow::Borrowed(&graph.nodes),
        node_labels: graph.node_labels.iter().map(|label| label.0).collect(),
        attributes: Cow::Borrowed(&graph.attributes),
        node_attributes: graph.node_attributes.iter().map(|&(node, attribute)| (node.0, attribute)).collect(),
        times_are_dates: graph.time_unit == TimeUnit::UnixSeconds,
        time_decimals: graph.time_decimals,
        sources: edges
            .clone()
            .scan(0, |last, edge| Some(edge.source.0 - std::mem::replace(last, edge.source.0)))
            .collect(),
        targets: edges.clone().map(|edge| edge.target.0).collect(),
        kinds: edges.map(|edge| 2 * u64::from(edge.label.0) + u64::from(edge.directed)).collect(),
        start_times: start_times.scan(0, |last, time| Some(time.wrapping_sub(std::mem::replace(last, time)))).collect(),
        durations: bounds.map(|bounds| bounds.map(|(start, end)| end.abs_diff(start))).collect(),
    };
    columns.serialize(serializer)
}

pub(crate) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Graph, D::Error> {
    let columns = Columns::deserialize(deserializer)?;
    let (mut source, mut start) = (0_u32, 0_i64);
    let edges = izip!(columns.sources, columns.targets, columns.kinds, columns.start_times, columns.durations);
    let edges = edges.map(|(source_step, target, kind, time_step, duration)| {
        (source, start) = (source.wrapping_add(source_step), start.wrapping_add(time_step));
        let interval = duration.and_then(|duration| TimeInterval::new(start, start.wrapping_add_unsigned(duration)));
        let (label, interval) = (LabelId((kind / 2) as u32), interval.unwrap_or(TimeInterval::ALWAYS));
        Edge { source: NodeId(source), target: NodeId(target), label, directed: kind % 2 == 1, interval }
    });
    let graph = Graph {
        edges: edges.collect(),
        labels: columns.labels.into_owned(),
        nodes: columns.nodes.into_owned(),
        node_labels: columns.node_labels.into_iter().map(LabelId).collect(),
        attributes: columns.attributes.into_owned(),
        node_attributes: columns
            .node_attributes
            .into_iter()
            .map(|(node, attribute)| (NodeId(node), attribute))
            .collect(),
        time_unit: if columns.times_are_dates { TimeUnit::UnixSeconds } else { TimeUnit::Unitless },
        time_decimals: columns.time_decimals,
        ..Graph::default()
    };
    let has_valid_ids = |edge: &Edge| {
        edge.source.max(edge.target).index() < graph.node_count() && edge.label.index() < graph.label_count()
    };
    if graph.edges.iter().all(has_valid_ids) {
        Ok(graph)
    } else {
        Err(D::Error::custom("an edge has an unknown node or label"))
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut names = Self::default();
        Vec::<Box<str>>::deserialize(deserializer)?.iter().for_each(|name| _ = names.push(name));
        Ok(names)
    }
}
