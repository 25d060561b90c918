//! A graph that consists of many small ones, such as molecules.

use fixedbitset::FixedBitSet;
use itertools::Itertools;

use super::{Edge, Graph, NodeId};

/// The node attribute that names the member graph of a node.
pub const MEMBER_FIELD: &str = "graph_id";

/// The node attribute that holds the class of a node's member graph.
pub const CLASS_FIELD: &str = "graph_label";

/// The division of a graph into member graphs.
#[derive(Clone, Debug)]
pub struct Collection {
    /// For each node, the index of its member graph.
    node_members: Vec<u32>,
    /// For each member graph, the index of its class in `class_names`, if it has one.
    member_classes: Vec<Option<u32>>,
    class_names: Vec<String>,
}

impl Collection {
    /// The error message for a graph that is not a collection.
    pub(crate) const REQUIREMENT: &str =
        "`support=graphs` needs a collection: every node must have a graph_id, and no edge may join two graphs";

    /// Returns `None` unless every node has one value of [`MEMBER_FIELD`], and no edge joins two different ones.
    pub fn from_graph(graph: &Graph) -> Option<Self> {
        let [members, classes] = [MEMBER_FIELD, CLASS_FIELD].map(|field| graph.find_field(field));
        let list_values = |attributes: std::ops::Range<u32>| {
            let pairs = graph
                .node_attributes()
                .iter()
                .filter(move |pair| !attributes.is_empty() && attributes.contains(&pair.1));
            pairs.copied()
        };
        if members.len() < 2 || !list_values(members.clone()).map(|pair| pair.0).eq(graph.nodes()) {
            return None;
        }
        let node_members = list_values(members.clone()).map(|pair| pair.1 - members.start).collect_vec();
        let mut member_classes = vec![None; members.len()];
        for (node, attribute) in list_values(classes.clone()) {
            member_classes[node_members[node.index()] as usize] = Some(attribute - classes.start);
        }
        let class_names = classes.map(|attribute| graph.get_attribute(attribute).value.to_owned()).collect();
        let collection = Self { node_members, member_classes, class_names };
        let is_internal = |edge: &Edge| collection.get_member(edge.source) == collection.get_member(edge.target);
        graph.edges().iter().all(is_internal).then_some(collection)
    }

    pub fn member_count(&self) -> usize {
        self.member_classes.len()
    }

    pub fn get_member(&self, node: NodeId) -> u32 {
        self.node_members[node.index()]
    }

    /// Returns the index of the class of `member` in [`Self::class_names`].
    pub fn get_class(&self, member: u32) -> Option<u32> {
        self.member_classes[member as usize]
    }

    pub fn class_names(&self) -> &[String] {
        &self.class_names
    }

    /// Returns the collection of the selected `members` of `graph`. It has their nodes, primary labels and edges, with
    /// the label ids of `graph`.
    pub(crate) fn extract_members(&self, graph: &Graph, members: &FixedBitSet) -> Graph {
        let (first_attribute, sorted_members) = (graph.find_field(MEMBER_FIELD).start, members.ones().collect_vec());
        let attributes =
            sorted_members.iter().map(|member| graph.attributes[first_attribute as usize + member].clone());
        let mut part = Graph { labels: graph.labels.clone(), attributes: attributes.collect(), ..Graph::default() };
        let is_selected = |node: NodeId| members.contains(self.get_member(node) as usize);
        let nodes = graph.nodes().filter(|&node| is_selected(node)).collect_vec();
        for &node in &nodes {
            let attribute = sorted_members.partition_point(|&member| member < self.get_member(node) as usize);
            part.node_attributes.push((NodeId(part.nodes.push(graph.node_name(node))), attribute as u32));
            part.node_labels.push(graph.node_label(node));
        }
        let renumber = |node: NodeId| NodeId(nodes.partition_point(|&other| other < node) as u32);
        let edges = graph.edges().iter().filter(|edge| is_selected(edge.source));
        part.edges =
            edges.map(|edge| Edge { source: renumber(edge.source), target: renumber(edge.target), ..*edge }).collect();
        part
    }
}
