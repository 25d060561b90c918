//! A history whose node and label ids have not yet been mapped to those of a [`Graph`].

use rustc_hash::FxHashMap;

use crate::graph::history::{Element, Endpoints, History, Series};
use crate::graph::{Edge, Graph, GraphBuilder, Interner, LabelId, NodeId, TimeInterval};

/// The graph receives each node with its first label, and one edge per step interval in which an edge has a constant
/// label. With several series, a node is named `series/name`.
#[derive(Debug)]
pub struct PendingHistory {
    /// Node ids are local to each series.
    history: History,
    node_names: Vec<Vec<String>>,
    labels: Interner,
}

impl PendingHistory {
    pub(super) fn new(history: History, nodes: &[Interner], labels: Interner, builder: &mut GraphBuilder) -> Self {
        let has_multiple_series = history.series.len() > 1;
        let qualify_names = |(series, nodes): (&Series, &Interner)| {
            let qualify_name =
                |name: &str| if has_multiple_series { format!("{}/{name}", series.name) } else { name.to_owned() };
            nodes.names().iter().map(qualify_name).collect()
        };
        let node_names: Vec<Vec<String>> = history.series.iter().zip(nodes).map(qualify_names).collect();
        builder.keep_duplicate_edges();
        let label_ids: Vec<_> = labels.names().iter().map(|name| builder.add_label(name)).collect();
        for (series, names) in history.series.iter().zip(&node_names) {
            let nodes: Vec<_> = names.iter().map(|name| builder.add_node(name)).collect();
            add_lifetimes(builder, series, &nodes, &label_ids);
        }
        Self { history, node_names, labels }
    }

    /// Returns the number of series and the total number of steps.
    pub fn count_series_and_steps(&self) -> (u64, u64) {
        (self.history.series.len() as u64, self.history.step_count())
    }

    /// Maps the ids and stores the history in `graph`, which must come from the builder that received the nodes. A node
    /// added without a label takes its label in `graph`, for example from a node table.
    pub fn attach_to(mut self, graph: &mut Graph) {
        let find_label = |name: &str| graph.find_label(name.trim()).expect("the label was added");
        let labels: Vec<_> = self.labels.names().iter().map(find_label).collect();
        for (series, names) in self.history.series.iter_mut().zip(&self.node_names) {
            let find_node = |name: &String| graph.find_node(name.trim()).expect("the node was added");
            let nodes: Vec<_> = names.iter().map(find_node).collect();
            let mut current: Vec<Option<LabelId>> = vec![None; nodes.len()];
            for change in series.steps.iter_mut().flat_map(|step| &mut step.changes) {
                [change.old_label, change.new_label] =
                    [change.old_label, change.new_label].map(|label| label.map(|old_label| labels[old_label.index()]));
                match &mut change.element {
                    Element::Node(node) => {
                        let (current, global_id) = (&mut current[node.index()], nodes[node.index()]);
                        if current.is_none() && change.new_label == Some(LabelId::NONE) {
                            change.new_label = Some(graph.node_label(global_id));
                        }
                        (change.old_label, *current, *node) =
                            (change.old_label.and(*current), change.new_label.or(*current), global_id);
                    }
                    Element::Edge(_, endpoints) => {
                        (endpoints.source, endpoints.target) =
                            (nodes[endpoints.source.index()], nodes[endpoints.target.index()]);
                    }
                }
            }
        }
        graph.history = Some(self.history);
    }
}

/// Adds one edge per lifetime in `series`. `nodes` and `labels` map local ids to the ids of `builder`.
fn add_lifetimes(builder: &mut GraphBuilder, series: &Series, nodes: &[NodeId], labels: &[LabelId]) {
    let mut is_labelled = vec![false; nodes.len()];
    let mut live_edges = FxHashMap::default();
    let add_lifetime = |builder: &mut GraphBuilder,
                        (endpoints, label, start_step): (Endpoints, LabelId, u32),
                        end_step: u32| {
        let (source, target) = (nodes[endpoints.source.index()], nodes[endpoints.target.index()]);
        let interval = TimeInterval::new(start_step.into(), end_step.into()).expect("steps ascend");
        builder.add_edge(Edge { source, target, label: labels[label.index()], directed: endpoints.directed, interval });
    };
    for step in &series.steps {
        for change in &step.changes {
            match (change.element, change.new_label) {
                (Element::Node(node), Some(label)) if !std::mem::replace(&mut is_labelled[node.index()], true) => {
                    builder.set_label(nodes[node.index()], labels[label.index()]);
                }
                (Element::Node(_), _) => {}
                (Element::Edge(edge, endpoints), label) => {
                    let ended = match label {
                        Some(label) => live_edges.insert(edge, (endpoints, label, step.number)),
                        None => live_edges.remove(&edge),
                    };
                    ended.into_iter().for_each(|lifetime| add_lifetime(builder, lifetime, step.number - 1));
                }
            }
        }
    }
    live_edges
        .into_values()
        .for_each(|lifetime| add_lifetime(builder, lifetime, series.first_step + series.step_count - 1));
}
