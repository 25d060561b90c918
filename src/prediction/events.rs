//! Reads the edges of graphs as events, with the ids of one graph and under the label options of a run.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::model::{Domain, Event};
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::levelwise::{AdjacencyIndex, LevelwiseOptions};
use crate::store::{Run, Store};

pub(super) fn is_undirected(graph: &Graph) -> bool {
    !graph.edges().is_empty() && graph.edges().iter().all(|edge| !edge.directed)
}

pub(crate) struct EventReader {
    pub graph: Arc<Graph>,
    pub domain: Domain,
    /// If false, every event has label 0.
    is_labelled: bool,
    /// The names of the edge labels that are read. If it is empty, all are.
    allowed_labels: Vec<String>,
    /// The ids of the names that `graph` lacks. They follow its own ids.
    pub(super) extra_nodes: FxHashMap<String, u32>,
    extra_labels: FxHashMap<String, u32>,
}

impl EventReader {
    /// `load_mined_graph` gives the graph that resolves `options.only_labels`. It is called only if that is set.
    pub(crate) fn new(
        graph: Arc<Graph>,
        options: &LevelwiseOptions,
        is_timed: bool,
        load_mined_graph: impl FnOnce() -> Result<Arc<Graph>>,
    ) -> Result<Self> {
        let (is_labelled, mut allowed_labels) = (options.get_labels().uses_edge_labels(), Vec::new());
        if is_labelled && !options.only_labels.is_empty() {
            let index = AdjacencyIndex::new(load_mined_graph()?);
            let ids = options.resolve_label_filter(&index.graph, &index.statistics)?.edge_labels;
            allowed_labels.extend(ids.into_iter().map(|label| index.graph.label_name(LabelId(label)).to_owned()));
        }
        let is_undirected = is_undirected(&graph);
        let domain =
            Domain { node_count: graph.node_count(), label_count: graph.label_count(), is_undirected, is_timed };
        let (extra_nodes, extra_labels) = Default::default();
        Ok(Self { graph, domain, is_labelled, allowed_labels, extra_nodes, extra_labels })
    }

    /// Returns a reader for `graph` with the options of `run`.
    pub(crate) fn for_run(store: &Store, run: &Run, graph: Arc<Graph>, is_timed: bool) -> Result<Self> {
        Self::new(graph, &run.parse_options()?, is_timed, || store.load_graph(&run.graph))
    }

    /// Returns the distinct events of `self.graph`, sorted.
    pub(crate) fn read_events(&self) -> Vec<Event> {
        self.convert_edges(&self.graph, |node| node, |label| label)
    }

    /// Returns the distinct events of `other`, sorted, with its names resolved in `self.graph`.
    pub(super) fn resolve_events(&mut self, other: &Graph) -> Vec<Event> {
        fn intern_name(extra_ids: &mut FxHashMap<String, u32>, first_id: usize, name: &str) -> u32 {
            let next_id = (first_id + extra_ids.len()) as u32;
            *extra_ids.entry(name.to_owned()).or_insert(next_id)
        }
        let Self { graph, extra_nodes, extra_labels, .. } = self;
        let resolve_node = |name| {
            graph.find_node(name).map_or_else(|| intern_name(extra_nodes, graph.node_count(), name), |node| node.0)
        };
        let resolve_label = |name| {
            graph.find_label(name).map_or_else(|| intern_name(extra_labels, graph.label_count(), name), |id| id.0)
        };
        let nodes = other.nodes().map(|node| other.node_name(node)).map(resolve_node).collect_vec();
        let labels = (0..other.label_count() as u32).map(|label| other.label_name(LabelId(label)));
        let labels = labels.map(resolve_label).collect_vec();
        self.convert_edges(other, |node| nodes[node as usize], |label| labels[label as usize])
    }

    fn convert_edges(
        &self,
        graph: &Graph,
        map_node: impl Fn(u32) -> u32,
        map_label: impl Fn(u32) -> u32,
    ) -> Vec<Event> {
        let is_allowed =
            |name: &str| self.allowed_labels.is_empty() || self.allowed_labels.iter().any(|other| other == name);
        let (time_factor, mut events) =
            (graph.time_scale().get_factor() as f64, Vec::with_capacity(graph.edges().len()));
        for edge in graph.edges().iter().filter(|edge| is_allowed(graph.label_name(edge.label))) {
            // Graphs can differ in the resolution of their times, so the key is that of the time as a real number.
            let start = edge.interval.to_bounds().filter(|_| self.domain.is_timed).map_or(0, |bounds| bounds.0);
            let time = (start.unsigned_abs() as f64 / time_factor).to_bits() as i64 * start.signum();
            let label = if self.is_labelled { map_label(edge.label.0) } else { 0 };
            let [source, target] = [edge.source.0, edge.target.0].map(&map_node);
            if !self.domain.is_undirected || source <= target {
                events.push(Event { time, source, label, target });
            }
            if !edge.directed && (!self.domain.is_undirected || source > target) {
                events.push(Event { time, source: target, label, target: source });
            }
        }
        events.sort_unstable();
        events.dedup();
        events
    }
}
