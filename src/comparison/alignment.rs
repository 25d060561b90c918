//! Matches the rows of two graphs by names. A *row* is a node, an edge, an attribute of a node or a change.

use std::hash::{BuildHasher, Hash};
use std::sync::Arc;

use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use crate::Result;
use crate::graph::history::{Element, History};
use crate::graph::{Adjacency, Collection, Edge, Graph, LabelId, NodeId};
use crate::search::RunContext;

/// With fewer than this many nodes of a type that only one graph has, each is a difference and not a sampling unit.
pub(super) const MIN_UNIT_COUNT: usize = 10;

/// A node that only one graph has is no sampling unit if its degree exceeds the [`MIN_UNIT_COUNT`]-th largest degree of
/// such nodes by this factor.
const MAX_RELATIVE_UNIT_DEGREE: u32 = 4;

/// Two graphs, each aligned with the other.
pub(crate) struct GraphPair(pub(super) [AlignedGraph; 2]);

pub(super) struct AlignedGraph {
    pub graph: Arc<Graph>,
    pub collection: Option<Collection>,
    /// For each node, the node with its name and label in the other graph.
    pub counterparts: Vec<Option<NodeId>>,
    pub shared_edges: FixedBitSet,
    pub shared_attributes: FixedBitSet,
    /// The nodes with a change that the other graph lacks.
    pub changed_nodes: FixedBitSet,
    /// For each node, its number of outgoing and of incoming edges. An undirected edge leaves both its endpoints.
    pub degrees: Vec<[u32; 2]>,
    /// For each node, the targets of its many-to-one edges, such as foreign keys.
    pub parents: Adjacency<NodeId>,
    /// The nodes by ascending size of their label, so that parents precede their children.
    pub node_order: Vec<NodeId>,
    pub row_count: usize,
    pub shared_row_count: usize,
    /// Whether the two runs count in different parts of their graphs, so that no row counts as shared.
    pub has_own_scope: bool,
}

impl GraphPair {
    pub(crate) fn new(graphs: [Arc<Graph>; 2], has_equal_scopes: bool, context: &RunContext) -> Result<Self> {
        context.start_stage("matching the rows of the graphs", None);
        let align = |side: usize| AlignedGraph::new(&graphs[side], &graphs[1 - side], has_equal_scopes, context);
        Ok(Self([align(0)?, align(1)?]))
    }

    pub(crate) fn get_graph(&self, side: usize) -> &Arc<Graph> {
        &self.0[side].graph
    }

    /// Returns the share of the smaller graph's rows that the other one has too.
    pub(crate) fn get_overlap(&self) -> f64 {
        let get_share = |side: &AlignedGraph| side.shared_row_count as f64 / side.row_count.max(1) as f64;
        get_share(&self.0[0]).max(get_share(&self.0[1]))
    }
}

impl AlignedGraph {
    fn new(graph: &Arc<Graph>, other: &Graph, has_equal_scopes: bool, context: &RunContext) -> Result<Self> {
        let labels = (0..graph.label_count() as u32).map(|id| other.find_label(graph.label_name(LabelId(id))));
        let labels = labels.collect_vec();
        let find_counterpart = |node| {
            let counterpart = other.find_node(graph.node_name(node))?;
            (labels[graph.node_label(node).index()] == Some(other.node_label(counterpart))).then_some(counterpart)
        };
        let counterparts = graph.nodes().map(find_counterpart).collect_vec();
        context.check_cancelled()?;

        let is_shared_edge = |edge: &Edge| {
            let [source, target] = [counterparts[edge.source.index()]?, counterparts[edge.target.index()]?];
            other.edges().binary_search(&Edge { source, target, label: labels[edge.label.index()]?, ..*edge }).ok()
        };
        let attributes = graph.attributes.iter().map(|key| other.attributes.binary_search(key).ok()).collect_vec();
        let is_shared_attribute = |&(node, attribute): &(NodeId, u32)| {
            let pair = (counterparts[node.index()]?, attributes[attribute as usize]? as u32);
            other.node_attributes().binary_search(&pair).ok()
        };
        let shared_edges: FixedBitSet =
            graph.edges().iter().positions(|edge| has_equal_scopes && is_shared_edge(edge).is_some()).collect();
        let shared_attributes: FixedBitSet = (graph.node_attributes().iter())
            .positions(|pair| has_equal_scopes && is_shared_attribute(pair).is_some())
            .collect();
        context.check_cancelled()?;

        let other_changes: FxHashSet<u64> = iter_changes(other).map(|change| change.0).collect();
        let mut changed_nodes = FixedBitSet::with_capacity(graph.node_count());
        let mut row_count = graph.edges().len() + graph.node_attributes().len();
        let mut shared_row_count = shared_edges.count_ones(..) + shared_attributes.count_ones(..);
        for (hash, nodes) in iter_changes(graph) {
            row_count += 1;
            match has_equal_scopes && other_changes.contains(&hash) {
                true => shared_row_count += 1,
                false => changed_nodes.extend(nodes.map(NodeId::index)),
            }
        }

        let mut degrees = vec![[0; 2]; graph.node_count()];
        for edge in graph.edges() {
            degrees[edge.source.index()][0] += 1;
            degrees[edge.target.index()][usize::from(edge.directed)] += 1;
        }
        let mut label_sizes = vec![0_usize; graph.label_count()];
        graph.nodes().for_each(|node| label_sizes[graph.node_label(node).index()] += 1);
        let get_level = |node: NodeId| (label_sizes[graph.node_label(node).index()], graph.node_label(node));
        Ok(Self {
            graph: graph.clone(),
            collection: Collection::from_graph(graph),
            counterparts,
            shared_edges,
            shared_attributes,
            changed_nodes,
            degrees,
            parents: find_parents(graph, |edge| get_level(edge.target) < get_level(edge.source)),
            node_order: graph.nodes().sorted_by_key(|&node| get_level(node)).collect(),
            row_count,
            shared_row_count,
            has_own_scope: !has_equal_scopes,
        })
    }
}

/// Returns the largest degree at which the nodes of one type are sampling units, or 0 if none is. Each item is a node's
/// degree, and whether only this graph has its edges.
pub(super) fn find_max_unit_degree(nodes: impl Iterator<Item = (u32, bool)> + Clone) -> u32 {
    let exclusive_degrees = nodes.clone().filter_map(|(degree, is_exclusive)| is_exclusive.then_some(degree));
    let Some(degree) = exclusive_degrees.clone().k_largest(MIN_UNIT_COUNT).nth(MIN_UNIT_COUNT - 1) else { return 0 };
    let is_sampled = 2 * exclusive_degrees.map(u64::from).sum::<u64>() > nodes.map(|node| u64::from(node.0)).sum();
    if is_sampled { u32::MAX } else { degree.saturating_mul(MAX_RELATIVE_UNIT_DEGREE) }
}

/// Among the directed edges that pass `is_eligible`, selects the types of which no source has two targets.
fn find_parents(graph: &Graph, is_eligible: impl Fn(&Edge) -> bool) -> Adjacency<NodeId> {
    let edges = graph.edges().iter().filter(|edge| edge.directed && is_eligible(edge)).collect_vec();
    let get_type = |edge: &Edge| [edge.label, graph.node_label(edge.source), graph.node_label(edge.target)];
    let (mut last_edges, mut many_to_many_types) = (FxHashMap::default(), FxHashSet::default());
    for &edge in &edges {
        let previous = last_edges.insert(get_type(edge), edge);
        if previous.is_some_and(|previous| previous.source == edge.source && previous.target != edge.target) {
            many_to_many_types.insert(get_type(edge));
        }
    }
    let many_to_one_edges = edges.iter().filter(|edge| !many_to_many_types.contains(&get_type(edge)));
    Adjacency::from_pairs(graph.node_count(), many_to_one_edges.map(|edge| (edge.source.index(), edge.target)))
}

/// Iterates over a hash of the names in each change of a dynamic graph, with the nodes of that change.
fn iter_changes(graph: &Graph) -> impl Iterator<Item = (u64, [NodeId; 2])> {
    let steps = graph.history().map_or_default(History::series).iter().flat_map(|series| &series.steps);
    steps.flat_map(move |step| {
        step.changes.iter().map(move |change| {
            let nodes = match change.element {
                Element::Node(node) => [node; 2],
                Element::Edge(_, endpoints) => [endpoints.source, endpoints.target],
            };
            let labels = [change.old_label, change.new_label].map(|label| label.map(|id| graph.label_name(id)));
            (hash_uniformly((step.number, nodes.map(|node| graph.node_name(node)), labels)), nodes)
        })
    })
}

/// Returns a hash whose bits are uniform and independent, so that it can serve as a random number.
pub(super) fn hash_uniformly(value: impl Hash) -> u64 {
    xxhash_rust::xxh3::xxh3_64(&FxBuildHasher.hash_one(value).to_le_bytes())
}
