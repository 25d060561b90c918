//! The sentence that describes a pattern: its shape if nodes are matched by label, and otherwise its copies.

use std::cmp::Reverse;

use itertools::Itertools;

use super::topology::Topology;
use super::witness::{Occurrence, Witness, WitnessCounts};
use crate::text::{format_count, format_list, format_number};

const MAX_NAMED_COPIES: usize = 2;

/// A larger group is described by its first nodes and its size.
const MAX_DESCRIBED_NODES: usize = 6;
const NAMED_NODE_COUNT: usize = 3;

/// `copies` are the first occurrences that share no node with the pattern.
pub(super) fn describe_copies(witness: &Witness, counts: &WitnessCounts, copies: &[&Occurrence]) -> String {
    let (subject, is_single) = (format_nodes(&witness.members), witness.members.len() == 1);
    let verb = if is_single { "looks" } else { "look" };
    let mut complements = copies.iter().take(MAX_NAMED_COPIES).map(|copy| format_nodes(&copy.nodes)).collect_vec();
    if counts.copy_count > complements.len() {
        complements.push(format_count((counts.copy_count - complements.len()) as u64, "other group", "other groups"));
    }
    match counts.support as u64 {
        support if complements.is_empty() && (support == 1 || witness.look_alikes.is_some()) => {
            format!("No look-alike was found apart from {subject}.")
        }
        support if complements.is_empty() => {
            format!("{subject} {verb} like {} other groups, but each shares a node with it.", format_number(support))
        }
        _ if is_single => format!("{subject} {verb} like {}.", complements.join("; like ")),
        _ => {
            let is_exact = counts.max_copy_cost < 1.0
                || (copies.len() == counts.copy_count
                    && copies.iter().all(|copy| copy.missing.is_empty() && copy.extra.is_empty()));
            format!(
                "{subject} {verb} like {}. The first group is {}; the {} similar nodes and {}the same links.",
                complements.join("; like "),
                describe_structure(&witness.labels, &witness.edges),
                if counts.copy_count == 1 { "other has" } else { "others have" },
                if is_exact { "" } else { "nearly " },
            )
        }
    }
}

fn format_nodes(names: &[String]) -> String {
    if names.len() <= MAX_DESCRIBED_NODES {
        return format_list(names);
    }
    format!("{} and {} more", names[..NAMED_NODE_COUNT].join(", "), names.len() - NAMED_NODE_COUNT)
}

pub(super) fn describe_shape(witness: &Witness, counts: &WitnessCounts) -> String {
    // Every structure starts with the article "a".
    let structure = describe_structure(&witness.labels, &witness.edges);
    if let Some((occurrence_count, _)) = witness.occurrence_counts {
        return format!("A{} occurs {} times, with overlaps.", &structure[1..], format_number(occurrence_count));
    }
    format!(
        "A{} occurs {}{}{}.",
        &structure[1..],
        if witness.support_max > counts.support as u64 { "at least " } else { "" },
        match counts.support as u64 {
            1 => "once".to_owned(),
            support => format!("{} times without overlap", format_number(support)),
        },
        if counts.max_cost > 0.0 { ", not always exactly" } else { "" }
    )
}

/// Returns a noun phrase for the connected graph with these node `labels` and `edges`.
pub(super) fn describe_structure(labels: &[String], edges: &[(usize, usize)]) -> String {
    let (node_count, pair_count) = (labels.len(), labels.len() * (labels.len() - 1) / 2);
    let topology = Topology::new(node_count, edges.iter().copied());
    let degrees = (0..node_count).map(|position| topology.get_degree(position)).collect_vec();
    let describe = |positions: &[usize]| describe_nodes(positions.iter().map(|&position| labels[position].as_str()));
    let by_label = (0..node_count).sorted_by_key(|&position| &labels[position]).collect_vec();
    let core = topology.list_core_positions();
    let max_degree = degrees.iter().copied().max().unwrap_or(0);
    match node_count {
        1 => describe(&[0]),
        2 => format!("a link between {}", describe(&by_label)),
        _ if node_count > MAX_DESCRIBED_NODES && !degrees.iter().all_equal() => {
            format!("a network of {node_count} nodes and {} links", edges.len())
        }
        3 if edges.len() == 3 => match &labels[0] {
            _ if !labels.iter().all_equal() => format!("a triangle of {}", describe(&by_label)),
            label if label.is_empty() => "a triangle".to_owned(),
            label => format!("a triangle of nodes labelled {}", format_label(label)),
        },
        _ if edges.len() == pair_count => format!("a fully linked group of {}", describe(&by_label)),
        _ if max_degree == 2 => {
            let walks = degrees.iter().positions(|&degree| degree == 1).map(|endpoint| topology.list_walk(endpoint));
            match walks.map(|walk| walk.iter().map(|&position| labels[position].as_str()).collect_vec()).min() {
                Some(sequence) => format!("a chain of {}", describe_sequence(&sequence)),
                None => format!("a ring of {}", describe(&by_label)),
            }
        }
        _ if core.is_empty() && max_degree == node_count - 1 => {
            let (centre, leaves): (Vec<_>, Vec<_>) = by_label.iter().partition(|&&position| degrees[position] > 1);
            format!("a star of {} around {}", describe(&leaves), describe(&centre))
        }
        _ if core.is_empty() => format!("a branched chain of {}", describe(&by_label)),
        _ if core.len() < node_count => {
            let find_index = |position| core.iter().position(|&core_position| core_position == position);
            let core_edges = edges.iter().filter_map(|&(source, target)| find_index(source).zip(find_index(target)));
            let core_labels = core.iter().map(|&position| labels[position].clone()).collect_vec();
            let attached = by_label.iter().copied().filter(|position| !core.contains(position)).collect_vec();
            let core_structure = describe_structure(&core_labels, &core_edges.collect_vec());
            format!("{core_structure} with {} attached", describe(&attached))
        }
        4 => format!("a double triangle (two that share a link) of {}", describe(&by_label)),
        _ => format!("a cluster of {} with {} of their {pair_count} possible links", describe(&by_label), edges.len()),
    }
}

/// As [`describe_sequence`], but a label that some of the nodes share is given once with its count.
fn describe_nodes<'a>(labels: impl Iterator<Item = &'a str>) -> String {
    let labels = labels.collect_vec();
    let counts = labels.iter().sorted().dedup_with_count().sorted_by_key(|&(count, _)| Reverse(count)).collect_vec();
    if counts.len() == 1 || counts.len() == labels.len() {
        return describe_sequence(&labels);
    }
    let groups = counts.iter().map(|(count, label)| format!("{count} labelled {}", format_label(label)));
    format!("{} nodes ({})", labels.len(), format_list(&groups.collect_vec()))
}

/// Returns a phrase such as "3 nodes labelled 'kinase'". An empty label is no label.
fn describe_sequence(labels: &[&str]) -> String {
    let nodes = if labels.len() == 1 { "a node".to_owned() } else { format!("{} nodes", labels.len()) };
    match labels.iter().all_equal_value() {
        Ok(&"") => nodes,
        Ok(label) => format!("{nodes} labelled {}", format_label(label)),
        Err(_) => format!("{nodes} labelled {}", format_list(&labels.iter().copied().map(format_label).collect_vec())),
    }
}

pub(super) fn format_label(label: &str) -> String {
    if label.is_empty() { "nothing".to_owned() } else { format!("'{label}'") }
}

#[cfg(test)]
mod tests {
    use super::describe_structure;

    #[test]
    fn structures_are_named_with_their_labels_in_order() {
        let describe = |labels: &str, edges: &[(usize, usize)]| {
            describe_structure(&labels.split(',').map(str::to_owned).collect::<Vec<_>>(), edges)
        };
        assert_eq!(describe("C,O,N", &[(0, 1), (0, 2)]), "a chain of 3 nodes labelled 'N', 'C' and 'O'");
        assert_eq!(describe(",,,", &[(0, 1), (1, 2), (2, 3), (0, 3)]), "a ring of 4 nodes");
        assert_eq!(
            describe("C,N,C", &[(0, 1), (1, 2), (0, 2)]),
            "a triangle of 3 nodes (2 labelled 'C' and 1 labelled 'N')"
        );
        assert_eq!(
            describe("C,C,C,O", &[(0, 1), (0, 2), (1, 2), (2, 3)]),
            "a triangle of nodes labelled 'C' with a node labelled 'O' attached"
        );
        assert_eq!(
            describe("H,H,N,H", &[(0, 2), (1, 2), (2, 3)]),
            "a star of 3 nodes labelled 'H' around a node labelled 'N'"
        );
        assert_eq!(
            describe(",,,", &[(0, 1), (0, 2), (1, 2), (1, 3), (2, 3)]),
            "a double triangle (two that share a link) of 4 nodes"
        );
    }
}
