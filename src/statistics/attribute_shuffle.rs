//! Permutations of node attributes and node labels.

use itertools::Itertools;
use rand::seq::SliceRandom;
use rand_chacha::ChaCha8Rng;
use rustc_hash::FxHashMap;

use super::edge_shuffle::PairSwapper;
use crate::Result;
use crate::graph::{CLASS_FIELD, Collection, Graph, LabelId, NodeId};
use crate::search::TaskContext;

/// Whether the node labels are types or tables, such as `customer` and `product`, and not a property of comparable
/// nodes. They are if the labels of an edge and of its source determine that of its target, or if no edge joins two nodes of one label.
pub fn has_type_labels(graph: &Graph) -> bool {
    let mut endpoint_labels = FxHashMap::default();
    let (mut is_determined, mut is_multipartite, mut joins_labels) = (true, true, false);
    for edge in graph.edges() {
        let mut labels = [edge.source, edge.target].map(|node| graph.node_label(node));
        if !edge.directed {
            labels.sort_unstable();
        }
        is_determined &=
            *endpoint_labels.entry((edge.label, edge.directed.then_some(labels[0]))).or_insert(labels) == labels;
        is_multipartite &= labels[0] != labels[1];
        joins_labels |= labels[0] != labels[1];
    }
    joins_labels && (is_determined || is_multipartite)
}

/// Permutes the classes among the member graphs that have one.
pub(super) fn permute_classes(graph: &mut Graph, random: &mut ChaCha8Rng) {
    let Some(collection) = Collection::from_graph(graph) else { return };
    let members = (0..collection.member_count() as u32).filter(|&member| collection.get_class(member).is_some());
    let mut classes = members.clone().filter_map(|member| collection.get_class(member)).collect_vec();
    classes.shuffle(random);
    let (new_classes, attributes): (FxHashMap<_, _>, _) =
        (members.zip(classes).collect(), graph.find_field(CLASS_FIELD));
    for (node, attribute) in graph.node_attributes.iter_mut().filter(|pair| attributes.contains(&pair.1)) {
        *attribute = attributes.start + new_classes[&collection.get_member(*node)];
    }
    graph.node_attributes.dedup();
}

/// Returns the image of each node under a random permutation that keeps each node in its group.
pub(super) fn permute_nodes(groups: &[LabelId], random: &mut ChaCha8Rng) -> Vec<NodeId> {
    let nodes = (0..groups.len() as u32).map(NodeId).sorted_by_key(|node| groups[node.index()]).collect_vec();
    let (mut images, mut permutation) = (nodes.clone(), nodes.clone());
    images.chunk_by_mut(|a, b| groups[a.index()] == groups[b.index()]).for_each(|group| group.shuffle(random));
    nodes.into_iter().zip(images).for_each(|(node, image)| permutation[node.index()] = image);
    permutation
}

pub(super) fn permute_attribute_rows(graph: &mut Graph, random: &mut ChaCha8Rng) {
    let permutation = permute_nodes(&graph.node_labels, random);
    graph.node_attributes.iter_mut().for_each(|(node, _)| *node = permutation[node.index()]);
    graph.node_attributes.sort_unstable();
}

/// A single-valued column is permuted. A multi-valued one is rewired as a bipartite graph, so that each node keeps
/// its number of values. Type labels stay, and values stay within their type.
pub(super) fn permute_columns(graph: &mut Graph, random: &mut ChaCha8Rng, task: &TaskContext) -> Result<()> {
    let mut groups = graph.node_labels.clone();
    if !has_type_labels(graph) {
        groups.fill(LabelId::NONE);
        let mut origins = graph.nodes().collect_vec();
        origins.shuffle(random);
        let secondary_labels = graph
            .nodes()
            .zip(&origins)
            .flat_map(|(node, &origin)| graph.iter_node_labels(origin).skip(1).map(move |label| (node, label)));
        graph.secondary_labels = secondary_labels.collect();
        graph.node_labels = origins.iter().map(|&origin| graph.node_label(origin)).collect();
    }
    permute_values(graph, &groups, random, task)
}

/// Permutes each attribute column independently. `groups` has a group for each node, within which its values stay.
pub(super) fn permute_values(
    graph: &mut Graph,
    groups: &[LabelId],
    random: &mut ChaCha8Rng,
    task: &TaskContext,
) -> Result<()> {
    let get_field = |&(_, attribute): &(NodeId, u32)| &graph.attributes[attribute as usize].0;
    let mut assignments = graph.node_attributes.clone();
    assignments.sort_by_key(|assignment| (get_field(assignment), groups[assignment.0.index()]));
    for column in assignments.chunk_by_mut(|a, b| get_field(a) == get_field(b)) {
        task.check_cancelled()?;
        if column.array_windows().all(|[a, b]| a.0 != b.0) {
            let permutation = permute_nodes(groups, random);
            column.iter_mut().for_each(|(node, _)| *node = permutation[node.index()]);
            continue;
        }
        for group in column.chunk_by_mut(|a, b| groups[a.0.index()] == groups[b.0.index()]) {
            let mut pairs = group.iter().map(|&(node, attribute)| [node.0, attribute]).collect_vec();
            PairSwapper::for_bipartite(&pairs).swap_pairs(&mut pairs, false, random, task)?;
            group.iter_mut().zip(pairs).for_each(|(assignment, [_, attribute])| assignment.1 = attribute);
        }
    }
    assignments.sort_unstable();
    graph.node_attributes = assignments;
    Ok(())
}
