//! The runs that `explore` makes: one for each of the few node types that are suitable as a focus.

use itertools::Itertools;
use rustc_hash::FxHashSet;
use serde_json::json;

use crate::graph::LabelId;
use crate::miners::proposal::{GraphProfile, RunProposal};
use crate::statistics::has_type_labels;

/// No rule about fewer nodes than this can be significant after the correction for multiple testing.
const MIN_FOCUS_NODES: usize = 20;

const MAX_FOCUS_RUNS: usize = 5;
const MAX_FOCUS_RUNS_IF_LARGE: usize = 3;

pub(super) fn propose_runs(profile: &GraphProfile) -> Vec<RunProposal> {
    let propose_focus = |label: &str, is_deferred| RunProposal {
        subject: format!("About {label}"),
        options: json!({"focus": label}),
        is_deferred,
    };
    if let Some(label) = profile.focus {
        return vec![propose_focus(label, false)];
    }
    let graph = profile.graph;
    let mut proposals = Vec::new();
    if profile.is_relational || has_type_labels(graph) {
        let run_count = if profile.is_large() { MAX_FOCUS_RUNS_IF_LARGE } else { MAX_FOCUS_RUNS };
        let labels = rank_focus_labels(profile).into_iter().take(run_count + 2).enumerate();
        proposals.extend(labels.map(|(rank, label)| propose_focus(graph.label_name(label), rank >= run_count)));
    }
    if profile.is_network() && graph.history().is_none() {
        proposals.push(RunProposal::new("What linked nodes have in common", !proposals.is_empty()));
    }
    proposals
}

/// Returns the node labels about which a rule can be stated, by how much is known about their nodes.
fn rank_focus_labels(profile: &GraphProfile) -> Vec<LabelId> {
    let graph = profile.graph;
    let (mut node_counts, mut fact_counts) = (vec![0; graph.label_count()], vec![0.0; graph.label_count()]);
    graph.nodes().for_each(|node| node_counts[graph.node_label(node).index()] += 1);

    // Each plain item is a fact of its own, as is each field.
    let (mut field_ids, mut previous_field) = (Vec::new(), "");
    for (index, attribute) in graph.attributes().enumerate() {
        let is_same_field =
            !attribute.field.is_empty() && attribute.field == std::mem::replace(&mut previous_field, attribute.field);
        field_ids.push(if is_same_field { field_ids[index - 1] } else { index });
    }
    let pairs = graph
        .node_attributes()
        .iter()
        .map(|&(node, attribute)| (graph.node_label(node), field_ids[attribute as usize]));
    pairs.collect::<FxHashSet<_>>().into_iter().for_each(|(label, _)| fact_counts[label.index()] += 1.0);
    for class in &profile.edge_classes {
        // One set of items, as in a basket, suffices for a rule. What refers to a node says less about it.
        fact_counts[class.source_label.index()] += if class.is_multivalued { 2.0 } else { 1.0 };
        fact_counts[class.target_label.index()] += 0.75;
    }
    let get_score = |label: usize| fact_counts[label] * (node_counts[label] as f64).ln();
    (1..graph.label_count())
        .filter(|&label| node_counts[label] >= MIN_FOCUS_NODES && fact_counts[label] >= 1.75)
        .sorted_by(|&a, &b| get_score(b).total_cmp(&get_score(a)))
        .map(|label| LabelId(label as u32))
        .collect()
}
