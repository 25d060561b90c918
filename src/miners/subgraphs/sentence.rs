//! Describes a pattern in English.

use std::cmp::Reverse;

use itertools::Itertools;

use super::shape::{count_degrees, to_skeleton};
use crate::pattern::graph::{PatternEdge, SmallGraph};
use crate::pattern::name::quote_name;
use crate::text::{format_count, format_edge_verb, format_list, get_article};

type NamedPattern<'a> = SmallGraph<&'a str>;

/// The edges of a larger pattern are left to its notation and its picture.
const ORDINALS: [&str; 5] = ["first", "second", "third", "fourth", "fifth"];
const MAX_LISTED_PAIRS: usize = 6;

/// The labels of a longer chain or ring are counted, not listed.
const MAX_LISTED_CHAIN_LENGTH: usize = 8;

/// `pattern` is in path form. "A ring of 6 'C' nodes, joined by 'aromatic' edges."
pub(super) fn describe_pattern(pattern: &NamedPattern, is_induced: bool) -> String {
    let skeleton = to_skeleton(pattern);
    let (node_count, pair_count) = (skeleton.vertices.len(), skeleton.edges.len());
    let edge_labels = pattern.edges.iter().map(|edge| edge.label).collect_vec();
    let is_simple = pair_count == pattern.edges.len() && pattern.edges.iter().all(|edge| !edge.directed);
    let (head, is_unambiguous) = name_shape(pattern, &skeleton);
    let (has_one_node_label, has_one_edge_label) =
        (pattern.vertices.iter().all_equal(), edge_labels.iter().all_equal());
    let format_edges = |edges: String| if edges == "edges" { String::new() } else { format!(", joined by {edges}") };
    let format_sequence = |labels: &[&str]| format_list(&labels.iter().map(|label| format_label(label)).collect_vec());
    let details = if is_unambiguous && has_one_node_label && has_one_edge_label {
        format_edges(format_label_counts(&edge_labels, "edge"))
    } else if is_simple && node_count <= MAX_LISTED_CHAIN_LENGTH && count_degrees(&skeleton).iter().all(|&d| d <= 2) {
        let nodes =
            if has_one_node_label { String::new() } else { format!(": {}", format_sequence(&pattern.vertices)) };
        let edges = match has_one_edge_label {
            true => format_label_counts(&edge_labels, "edge"),
            false => format!("{} edges", format_sequence(&edge_labels)),
        };
        format!("{nodes}{}{}", format_edges(edges), if node_count > 2 { ", in that order" } else { "" })
    } else if node_count <= ORDINALS.len() && pair_count <= MAX_LISTED_PAIRS {
        format!(": {}", format_clauses(pattern))
    } else {
        let nodes = format_label_counts(&pattern.vertices, "node");
        let nodes = if has_one_node_label { String::new() } else { format!(": {nodes}") };
        nodes + &format_edges(format_label_counts(&edge_labels, "edge"))
    };
    let has_absent_edges = is_induced && !(is_simple && 2 * pair_count == node_count * (node_count - 1));
    format!("{head}{details}{}.", if has_absent_edges { ", with no other links among them" } else { "" })
}

/// What distinguishes `pattern` from others of its shape: `with 'C' nodes and 'single' edges`.
pub(super) fn describe_labels(pattern: &NamedPattern) -> String {
    let edge_labels = pattern.edges.iter().map(|edge| edge.label).collect_vec();
    let groups = [(&pattern.vertices, "node"), (&edge_labels, "edge")];
    let labelled = groups.iter().filter(|(labels, _)| labels.iter().any(|label| !label.is_empty()));
    match labelled.map(|(labels, noun)| format_label_counts(labels, noun)).join(", joined by ") {
        text if text.is_empty() => "without labels".to_owned(),
        text => format!("with {text}"),
    }
}

/// Lists the edges of a pattern of up to five nodes: `the first links to the second and the third; …`.
pub(super) fn format_clauses(pattern: &NamedPattern) -> String {
    let get_reverse = |edge: &PatternEdge<_>| PatternEdge { source: edge.target, target: edge.source, ..*edge };
    let is_mutual = |edge: &PatternEdge<_>| edge.directed && pattern.edges.contains(&get_reverse(edge));
    let both_ends = pattern.edges.iter().flat_map(|edge| [Some(*edge), (!edge.directed).then(|| get_reverse(edge))]);
    let mut edges = both_ends.flatten().collect_vec();
    let (mut mentioned, mut clauses) = (Vec::<usize>::new(), Vec::new());
    // The node with the most remaining edges is the next subject.
    while let Some(subject) = (0..pattern.vertices.len())
        .filter(|_| !edges.is_empty())
        .min_by_key(|&vertex| Reverse(edges.iter().filter(|edge| edge.source == vertex).count()))
    {
        let own_edges = edges.extract_if(.., |edge| edge.source == subject).collect_vec();
        edges.retain(|edge| !own_edges.contains(&get_reverse(edge)));
        let subject_name = format_mention(pattern, subject, &mut mentioned);
        let get_kind = |edge: &PatternEdge<_>| (is_mutual(edge), edge.label, edge.directed);
        let predicates = own_edges.iter().map(get_kind).unique().map(|kind @ (is_mutual, label, is_directed)| {
            let objects = own_edges.iter().filter(|edge| get_kind(edge) == kind);
            let objects = objects.map(|edge| format_mention(pattern, edge.target, &mut mentioned)).collect_vec();
            let reverse = if is_mutual { " (and vice versa)" } else { "" };
            format!("{} {}{reverse}", format_edge_verb(Some(label), is_directed), format_list(&objects))
        });
        clauses.push(format!("{subject_name} {}", predicates.collect_vec().join(", and ")));
    }
    clauses.join("; ")
}

/// Refers to `vertex` by its label and by its position among the `mentioned` ones with that label.
fn format_mention(pattern: &NamedPattern, vertex: usize, mentioned: &mut Vec<usize>) -> String {
    let (label, is_new) = (pattern.vertices[vertex], !mentioned.contains(&vertex));
    mentioned.extend(is_new.then_some(vertex));
    let same_label_vertices = mentioned.iter().filter(|&&other| pattern.vertices[other] == label);
    let position = same_label_vertices.take_while(|&&other| other != vertex).count();
    let (ordinal, noun) = (ORDINALS[position], format!("{} node", format_label(label)));
    match pattern.vertices.iter().filter(|&&other| other == label).count() {
        count if count == pattern.vertices.len() => format!("the {ordinal}"),
        _ if is_new && position == 0 => format!("{} {noun}", if label.is_empty() { "an" } else { get_article(label) }),
        _ if is_new => format!("a {ordinal} {noun}"),
        1 => format!("the {noun}"),
        _ => format!("the {ordinal} {noun}"),
    }
}

fn format_label(label: &str) -> String {
    if label.is_empty() { "unlabelled".to_owned() } else { quote_name(label) }
}

/// `nodes`, `'C' nodes`, or `5 'C' nodes and one 'O' node`.
fn format_label_counts(labels: &[&str], noun: &str) -> String {
    let format_group = |label: &str| match labels.iter().filter(|&&other| other == label).count() {
        count if count == labels.len() && label.is_empty() => format!("{noun}s"),
        1 => format!("one {} {noun}", format_label(label)),
        count if count == labels.len() => format!("{} {noun}s", format_label(label)),
        count => format!("{count} {} {noun}s", format_label(label)),
    };
    format_list(&labels.iter().copied().unique().map(format_group).collect_vec())
}

/// Returns a noun phrase for the shape, and whether it determines all edges with their directions.
fn name_shape(pattern: &NamedPattern, skeleton: &SmallGraph) -> (String, bool) {
    let (node_count, pair_count) = (skeleton.vertices.len(), skeleton.edges.len());
    let max_degree = count_degrees(skeleton).into_iter().max().unwrap_or(0) as usize;
    let ring_count = pair_count + 1 - node_count;
    let nodes = match pattern.vertices.iter().all_equal() {
        true => format_label_counts(&pattern.vertices, "node"),
        false => "nodes".to_owned(),
    };
    let is_single = pair_count == pattern.edges.len();
    let is_one_way = pattern.edges.iter().all(|edge| edge.directed)
        && pattern.edges.iter().map(|edge| edge.source).all_unique()
        && pattern.edges.iter().map(|edge| edge.target).all_unique();
    let name = match (node_count, ring_count, max_degree) {
        (2, ..) => format!("A pair of {nodes}"),
        (_, 1, 2) if is_one_way => return (format!("A one-way cycle of {node_count} {nodes}"), true),
        (_, 0, 2) if is_one_way => return (format!("A one-way chain of {node_count} {nodes}"), true),
        (3, 1, _) => format!("A triangle of {nodes}"),
        (_, 0, 2) => format!("A chain of {node_count} {nodes}"),
        (_, 1, 2) => format!("A ring of {node_count} {nodes}"),
        (_, 0, _) if max_degree == pair_count => format!("A star of {node_count} {nodes}"),
        (4, 1, _) => format!("A triangle of {nodes} with one further neighbour"),
        (4, 2, _) => format!("Two triangles of {nodes} that share a side"),
        _ if 2 * pair_count == node_count * (node_count - 1) => format!("A fully linked group of {node_count} {nodes}"),
        (_, 0, _) => return (format!("A branched chain of {node_count} {nodes}"), false),
        _ => {
            let rings =
                if ring_count == 1 { "a ring".to_owned() } else { format_count(ring_count as u64, "ring", "rings") };
            return (format!("A group of {node_count} {nodes} with {rings}"), false);
        }
    };
    (name, is_single && pattern.edges.iter().all(|edge| !edge.directed))
}
