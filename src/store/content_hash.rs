//! The parts of `lode_graphs.content_hash`. It is a sum over nodes and edges by their names, so that an appended
//! version adds to the hash of its predecessor, and has the hash of the same graph from one import.

use itertools::Itertools;
use xxhash_rust::xxh3::{xxh3_64, xxh3_128, xxh3_128_with_seed};

use crate::graph::provenance::SourceKey;
use crate::graph::{Edge, Graph, NodeId, TimeScale, TimeUnit};

/// The seeds that separate the kinds of elements from each other and from edges.
#[derive(Clone, Copy)]
enum Element {
    Node = 1,
    Label,
    Attribute,
    Similarity,
    SourceRow,
    Record,
    TimeScale,
}

fn hash_words<const N: usize>(element: Element, words: [u64; N]) -> u128 {
    xxh3_128_with_seed(words.map(u64::to_le_bytes).as_flattened(), element as u64)
}

fn hash_text(text: &str) -> u64 {
    xxh3_64(text.as_bytes())
}

pub(super) fn hash_time_scale(scale: TimeScale) -> u128 {
    hash_words(Element::TimeScale, [u64::from(scale.unit == TimeUnit::UnixSeconds), scale.decimals.into()])
}

/// Returns the wrapping sum of the hashes of the ascending `nodes` with their data, and of all edges and similarities.
pub(super) fn hash_elements(graph: &Graph, nodes: impl Iterator<Item = NodeId>) -> u128 {
    let [names, labels, records] = [&graph.nodes, &graph.labels, &graph.edge_properties.records]
        .map(|names| names.iter().map(hash_text).collect_vec());
    let attributes = graph.attributes().map(|it| [it.field, it.value].map(hash_text)).collect_vec();
    let mut sum = 0_u128;
    let mut add_hash = |hash| sum = sum.wrapping_add(hash);
    let mut node_attributes = graph.node_attributes.iter().peekable();
    for node in nodes {
        let name = names[node.index()];
        add_hash(hash_words(Element::Node, [name]));
        graph
            .iter_node_labels(node)
            .for_each(|label| add_hash(hash_words(Element::Label, [name, labels[label.index()]])));
        for &(_, id) in node_attributes.peeking_take_while(|pair| pair.0 <= node).filter(|pair| pair.0 == node) {
            let [field, value] = attributes[id as usize];
            add_hash(hash_words(Element::Attribute, [name, field, value]));
        }
        if let Some(row) = graph.provenance.get_row(node) {
            let [kind, key] = match &row.key {
                SourceKey::Null => [0, 0],
                SourceKey::Integer(key) => [1, *key as u64],
                SourceKey::Text(key) => [2, hash_text(key)],
            };
            add_hash(hash_words(Element::SourceRow, [name, hash_text(&row.table), kind, key]));
        }
    }
    for pair in &graph.similarities {
        let penalty = hash_text(&pair.penalty.to_string());
        add_hash(hash_words(Element::Similarity, [names[pair.node.index()], names[pair.other.index()], penalty]));
    }
    let hash_edge = |edge: &Edge, target: u64| {
        let (start, end) = edge.interval.to_bounds().unwrap_or((0, -1));
        let label = labels[edge.label.index()] ^ u64::from(edge.directed);
        xxh3_128(
            [names[edge.source.index()], target, label, start as u64, end as u64].map(u64::to_le_bytes).as_flattened(),
        )
    };
    for edges in graph.edges.chunks(1024) {
        // In a loop of their own, the cache misses overlap.
        let targets = edges.iter().map(|edge| names[edge.target.index()]).collect_vec();
        edges.iter().zip(targets).for_each(|(edge, target)| add_hash(hash_edge(edge, target)));
    }
    for &(index, record) in &graph.edge_properties.assignments {
        let edge = &graph.edges[index as usize];
        add_hash(hash_words(
            Element::Record,
            [hash_edge(edge, names[edge.target.index()]) as u64, records[record as usize]],
        ));
    }
    sum
}
