//! The runs that `explore` makes: one for each of the node labels that have the most timed edges.

use itertools::Itertools;
use serde_json::json;

use crate::graph::LabelId;
use crate::miners::proposal::{GraphProfile, RunProposal};

const MAX_RUNS: usize = 2;

pub(super) fn propose_runs(profile: &GraphProfile) -> Vec<RunProposal> {
    let classes = profile.edge_classes.iter().filter(|class| class.has_sequences && profile.graph.history().is_none());
    let edge_counts = classes.map(|class| (class.source_label, class.edge_count)).into_grouping_map().sum();
    let labels = edge_counts.into_iter().sorted_by_key(|&(label, count)| (std::cmp::Reverse(count), label));
    let has_labels = profile.graph.count_used_labels().0 > 0;
    let propose_run = |(label, _): (LabelId, usize)| match profile.graph.label_name(label) {
        name if profile.focus.is_some_and(|focus| focus != name) => None,
        "" => (!has_labels).then(|| RunProposal::new("What follows what in time", profile.is_large())),
        name => Some(RunProposal {
            subject: format!("What follows what in time, for {name}"),
            options: json!({"focus": name}),
            is_deferred: profile.is_large(),
        }),
    };
    labels.filter_map(propose_run).take(MAX_RUNS).collect()
}
