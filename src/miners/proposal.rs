//! The runs that a miner proposes for a graph, when the user names no miner.

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::Value;

use crate::graph::{Collection, Graph, LabelId, TimeInterval};

/// A search that takes seconds on small graphs is only suggested for a graph with more edges than this.
const MAX_SMALL_EDGE_COUNT: usize = 300_000;

/// A run that suits a graph.
#[derive(Clone, Debug)]
pub struct RunProposal {
    /// What its results are about, as a heading.
    pub subject: String,
    /// A JSON object of the miner's options, without `alpha`.
    pub options: Value,
    /// Whether the run is only suggested to the user, because it may be slow or is of less interest.
    pub is_deferred: bool,
}

impl RunProposal {
    /// Proposes a run with the default options.
    pub fn new(subject: impl Into<String>, is_deferred: bool) -> Self {
        Self { subject: subject.into(), options: Value::Object(Default::default()), is_deferred }
    }
}

/// The edges with one label between nodes of two labels.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EdgeClass {
    pub source_label: LabelId,
    pub label: LabelId,
    pub target_label: LabelId,
    pub edge_count: usize,
    /// Whether some source has several of these edges. A foreign key gives each at most one.
    pub is_multivalued: bool,
    /// Whether some source has these edges at different times.
    pub has_sequences: bool,
}

/// What miners base their proposals on.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct GraphProfile<'a> {
    pub graph: &'a Graph,
    /// Whether the graph was imported from a set of tables.
    pub is_relational: bool,
    /// Whether it is a collection of separate graphs, such as molecules.
    pub is_collection: bool,
    /// The type of node that the user asks about. A miner that cannot focus on it proposes nothing.
    pub focus: Option<&'a str>,
    pub edge_classes: Vec<EdgeClass>,
}

impl<'a> GraphProfile<'a> {
    pub fn new(graph: &'a Graph, is_relational: bool, focus: Option<&'a str>) -> Self {
        // Each class, with the source and the time of its latest edge.
        let mut classes = FxHashMap::default();
        for edge in graph.edges() {
            let [source_label, target_label] = [edge.source, edge.target].map(|node| graph.node_label(node));
            let (label, is_multivalued, has_sequences) = (edge.label, false, false);
            let empty = EdgeClass { source_label, label, target_label, edge_count: 0, is_multivalued, has_sequences };
            let (class, previous) = classes.entry((source_label, label, target_label)).or_insert((empty, None));
            class.edge_count += 1;
            if let Some((source, interval)) = previous.replace((edge.source, edge.interval))
                && source == edge.source
            {
                class.is_multivalued = true;
                class.has_sequences |=
                    interval != edge.interval && ![interval, edge.interval].contains(&TimeInterval::ALWAYS);
            }
        }
        let edge_classes = classes.into_iter().sorted_by_key(|entry| entry.0).map(|(_, (class, _))| class).collect();
        Self { graph, is_relational, is_collection: Collection::from_graph(graph).is_some(), focus, edge_classes }
    }

    /// Returns `proposal` if it `is_suitable`, and the user has not asked for a focus.
    pub fn propose_if(&self, is_suitable: bool, proposal: RunProposal) -> Vec<RunProposal> {
        Vec::from_iter((is_suitable && self.focus.is_none()).then_some(proposal))
    }

    pub fn is_large(&self) -> bool {
        self.graph.edges().len() > MAX_SMALL_EDGE_COUNT
    }

    /// Whether the edges form one network, and do not only lead from rows to the rows of other tables.
    pub fn is_network(&self) -> bool {
        let has_peer_edges = |class: &EdgeClass| class.source_label == class.target_label && class.is_multivalued;
        !self.edge_classes.is_empty()
            && !self.is_collection
            && (!self.is_relational || self.edge_classes.iter().any(has_peer_edges))
    }

    /// Whether nodes have sequences of timed edges.
    pub fn has_sequences(&self) -> bool {
        self.edge_classes.iter().any(|class| class.has_sequences)
    }
}
