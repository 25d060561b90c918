//! Describes how far node labels determine who links to whom. The null model `edges` preserves that, so a run that
//! ignores the labels does not report it as a finding.

use itertools::Itertools;

use crate::graph::{Graph, LabelId};
use crate::pattern::name::quote_name;
use crate::statistics::ln_binomial_tail;
use crate::text::format_observed_share;

/// A preference is described only from this multiple of the expected edge count, and below this log probability.
const MIN_EDGE_RATIO: f64 = 1.25;
const MAX_LN_PROBABILITY: f64 = -20.0;

/// Returns a sentence on the edges within labels or, if those are as frequent as expected, on the pair of labels whose
/// edge count is least probable. The expectation keeps each label's number of edge ends.
pub(super) fn describe_label_mixing(graph: &Graph) -> Option<String> {
    let pair_counts = (graph.edges().iter().filter(|edge| edge.source != edge.target))
        .flat_map(|edge| {
            let [source, target] = [edge.source, edge.target].map(|node| graph.node_label(node));
            std::iter::once((source, target)).chain((!edge.directed).then_some((target, source)))
        })
        .counts();
    let [mut source_counts, mut target_counts] = [(); 2].map(|()| vec![0u64; graph.label_count()]);
    for (&(source, target), &count) in &pair_counts {
        source_counts[source.index()] += count as u64;
        target_counts[target.index()] += count as u64;
    }
    let edge_count: u64 = source_counts.iter().sum();
    let get_target_share = |label: usize| target_counts[label] as f64 / edge_count as f64;
    let test_preference = |count: u64, total: u64, share: f64| {
        let ln_probability = ln_binomial_tail(count, total, share.min(1.0));
        let expected_count = share * total as f64;
        (count as f64 >= MIN_EDGE_RATIO * expected_count && ln_probability < MAX_LN_PROBABILITY)
            .then(|| (ln_probability, format_observed_share(count, total, expected_count)))
    };
    // An undirected edge was counted in both directions.
    let multiplicity = if graph.edges().iter().all(|edge| !edge.directed) { 2 } else { 1 };
    let inner_count: usize = pair_counts.iter().filter(|((a, b), _)| a == b).map(|(_, count)| count).sum();
    let inner_share = (source_counts.iter().enumerate())
        .map(|(label, &count)| get_target_share(label) * count as f64 / edge_count as f64)
        .sum();
    if let Some((_, share)) = test_preference(inner_count as u64 / multiplicity, edge_count / multiplicity, inner_share)
    {
        return Some(format!("Nodes link to others with the same label: of all edges, {share}."));
    }
    let labelled_pairs = pair_counts.iter().filter(|((a, b), _)| ![*a, *b].contains(&LabelId::NONE)).sorted();
    let preferences = labelled_pairs.filter_map(|(&(source, target), &count)| {
        let test = test_preference(count as u64, source_counts[source.index()], get_target_share(target.index()))?;
        Some((test, [source, target].map(|label| quote_name(graph.label_name(label)))))
    });
    let ((_, share), [source, target]) = preferences.min_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
    Some(format!("Nodes labelled {source} link to nodes labelled {target}: of their edges, {share}."))
}
