//! The notes of a run: its definition of a match, its pattern counts, and hints for an empty result.

use super::look_alikes::{LookAlikes, MAX_LOOK_ALIKES};
use super::network::Network;
use super::options::{MAX_NODES, Options, Thresholds};
use super::threshold::DEFAULT_MIN_SUPPORT;
use crate::graph::LabelId;
use crate::search::EmptyResultHint;
use crate::text::{format_count, format_list, format_number};

/// The note of a run by label in which nothing is significant.
const NULL_MODEL_NOTE: &str = "Chance here keeps each node's number of edges to each label, so which labels \
    link to which is no finding. `graphlode mine trees` finds rules about that, and about directed edges.";

/// Counts of the stored patterns.
pub(super) struct PatternCounts {
    /// Indexed by the number of nodes.
    pub by_size: [u64; MAX_NODES + 1],
    pub inexact: u64,
    pub undecided: u64,
    /// The undecided shapes of which no occurrence was found. They are not stored.
    pub unmatched_shapes: u64,
    /// The size up to which the search is complete.
    pub complete_size: usize,
    /// Whether the patterns were tested, and none is significant.
    pub lacks_findings: bool,
}

impl Default for PatternCounts {
    fn default() -> Self {
        Self { by_size: [0; _], inexact: 0, undecided: 0, unmatched_shapes: 0, complete_size: 0, lacks_findings: false }
    }
}

/// Returns the notes on the thresholds, on how nodes are matched, and on the graph properties that are ignored.
pub(super) fn describe_input(network: &Network, options: &Options, thresholds: Thresholds) -> Vec<String> {
    let (graph, by_label) = (network.graph, network.lists.is_by_label());
    let has_labels = graph.nodes().any(|node| graph.node_label(node) != LabelId::NONE);
    let substitute = match (by_label, has_labels) {
        (false, _) => "a similar one",
        (true, true) => "one with its label",
        (true, false) => "any other",
    };
    let max_nodes = format_count(thresholds.max_nodes as u64, "node", "nodes");
    let connected = if network.requires_connected { "connected " } else { "" };
    let occurrences = format_count(
        thresholds.min_support as u64,
        &format!("{connected}occurrence"),
        &format!("disjoint {connected}occurrences"),
    );
    let mut notes = vec![if options.by_shape {
        format!("A pattern is a shape of up to {max_nodes} with at least {occurrences} that have its labels and edges.")
    } else if !options.like.is_empty() {
        format!(
            "A look-alike has none of the given nodes and costs at most `tolerance={}`; a node may be replaced by {substitute}.",
            options.get_tolerance(graph),
        )
    } else {
        format!(
            "A pattern has up to {max_nodes} and at least {occurrences} within cost {}; a node may be replaced by \
             {substitute}.",
            options.get_tolerance(graph),
        )
    }];
    if !options.get_tolerance(graph).is_zero() {
        notes.push("The cost adds the penalties of the replacements, and 1 for each missing or extra edge.".to_owned());
    }
    if options.greedy {
        let note = "The search is incomplete (`greedy`): other and larger patterns may exist, and a support may be higher. The patterns are not tested against chance.";
        notes.push(note.to_owned());
    }
    if by_label && !has_labels {
        notes.push(
            "No node has a label, so only shapes are compared. To find modules, import labels with `nodes` or \
             similarities with `similar`."
                .to_owned(),
        );
    }
    if graph.edges().iter().any(|edge| edge.directed || edge.label != LabelId::NONE) {
        notes.push("The directions and labels of edges are ignored.".to_owned());
    }
    notes
}

/// Returns the notes on the number of stored patterns of each size, and on those whose support is not exact.
pub(super) fn describe_counts(counts: &PatternCounts, options: &Options) -> Vec<String> {
    let format_size = |(size, count)| format!("{} of {}", format_number(count), format_count(size, "node", "nodes"));
    let sizes: Vec<_> = (0..).zip(counts.by_size).filter(|&(_, count)| count > 0).map(format_size).collect();
    let mut notes = Vec::new();
    if !sizes.is_empty() {
        notes.push(format!(
            "{}: {}.",
            if options.all || options.greedy { "Patterns" } else { "Maximal patterns" },
            format_list(&sizes)
        ));
    }
    // By shape, most supports are lower bounds, and each sentence of the summary states that.
    if counts.inexact > 0 && !options.by_shape && !options.greedy {
        let patterns = format_count(counts.inexact, "pattern", "patterns");
        notes.push(format!("For {patterns} the support is a lower bound, and support_max is the upper one."));
    }
    if counts.undecided > 0 {
        let patterns = format_count(counts.undecided, "pattern", "patterns");
        notes.push(format!(
            "For {patterns}, marked undecided, the bounds at the work limit lie on both sides of `min_support`."
        ));
    }
    if counts.lacks_findings && options.by_label {
        notes.push(NULL_MODEL_NOTE.to_owned());
    }
    if counts.unmatched_shapes > 0 {
        let shapes = format_count(counts.unmatched_shapes, "shape", "shapes");
        notes.push(format!("Not stored: {shapes} of which no occurrence was found within the work limit."));
    }
    notes
}

/// Returns the note of a stopped run on the sizes for which its search is complete.
pub(super) fn describe_complete_levels(counts: &PatternCounts) -> Option<String> {
    let size = format_count(counts.complete_size as u64, "node", "nodes");
    (counts.complete_size > 0).then(|| format!("The search is complete for patterns of up to {size}."))
}

/// Returns the notes of a run with `like`. `is_search_complete` is false if a stop ended the search for `look_alikes`.
pub(super) fn describe_look_alikes(
    network: &Network,
    options: &Options,
    look_alikes: &LookAlikes,
    is_search_complete: bool,
) -> Vec<String> {
    let mut notes = describe_input(network, options, Thresholds { min_support: 1, max_nodes: MAX_NODES });
    let count = look_alikes.occurrences.len();
    notes.push(match count {
        _ if look_alikes.is_truncated || !is_search_complete => {
            "The search reached a limit, so look-alikes may be missing, even closer ones.".to_owned()
        }
        0 => "There is no look-alike. Raise `tolerance`, or give fewer nodes.".to_owned(),
        MAX_LOOK_ALIKES => {
            format!("The {} closest look-alikes are stored, and there may be more.", format_number(count as u64))
        }
        _ => "All look-alikes are stored. They may overlap each other.".to_owned(),
    });
    notes
}

pub(super) fn get_greedy_hint(counts: &PatternCounts) -> Option<String> {
    let hint = "No two joined nodes with enough copies were found; raise `tolerance` or lower `min_support`.";
    counts.by_size.iter().all(|&count| count == 0).then(|| hint.to_owned())
}

/// Returns a hint for a complete run that stored no pattern, or only single nodes.
pub(super) fn get_result_hint(network: &Network, counts: &PatternCounts, thresholds: Thresholds) -> Option<String> {
    if counts.by_size.iter().all(|&count| count == 0) {
        return Some(get_empty_result_hint(network));
    }
    let has_only_single_nodes = thresholds.max_nodes > 1 && counts.by_size[2..].iter().all(|&count| count == 0);
    has_only_single_nodes.then(|| {
        if network.graph.edges().iter().all(|edge| edge.source == edge.target) {
            "No edge joins two nodes, so every pattern is a single node.".to_owned()
        } else {
            "No two joined nodes have enough disjoint occurrences; raise `tolerance` or lower `min_support`.".to_owned()
        }
    })
}

/// Support is anti-monotone, so the highest support is that of the node with the longest matchable list.
fn get_empty_result_hint(network: &Network) -> String {
    let max_support = network.graph.nodes().map(|node| network.lists.get_list_len(node)).max().unwrap_or(0);
    let min_penalty = network.graph.similarities().iter().map(|pair| pair.penalty).min();
    match (max_support, min_penalty) {
        (0, _) => "The graph has no nodes.".to_owned(),
        (1, Some(penalty)) if !network.lists.is_by_label() => {
            let hint = EmptyResultHint::new("pattern", 1, DEFAULT_MIN_SUPPORT as u64).with_option("tolerance", penalty);
            format!("The lowest penalty is {penalty}. {hint}")
        }
        (1, _) => "The highest support is 1, because no two nodes share a label; import similarities with `similar`."
            .to_owned(),
        _ => {
            let suggested_support = (max_support / 2).max(DEFAULT_MIN_SUPPORT);
            EmptyResultHint::new("single node", max_support as u64, suggested_support as u64).to_string()
        }
    }
}
