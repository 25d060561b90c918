//! Edge labels that record one action, such as the `to` and `cc` of a mail.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ticks::get_time_span;
use super::{Edge, Graph, LabelId};

/// Two edges are close in time if they start in the same of this many equal periods.
const PERIOD_COUNT: u64 = 1000;

/// Where more labels share their edges, they are different actions between the same few nodes.
const MAX_FAMILY_SIZE: usize = 3;

/// A rule with this lift shows that its labels are different actions, such as a view and the purchase after it.
const MIN_DISTINCT_LIFT: f64 = 5.0;

/// Maps each edge label to the most frequent label of its family.
///
/// A label joins the family of a more frequent one if 90% of its edges have the endpoints of an edge with that label,
/// and most have the source of one that is close in time.
#[derive(Clone, Debug)]
pub struct LabelFamilies {
    representatives: Vec<LabelId>,
}

impl LabelFamilies {
    pub fn from_graph(graph: &Graph) -> Self {
        let mut edge_counts = vec![0_u64; graph.label_count()];
        graph.edges().iter().for_each(|edge| edge_counts[edge.label.index()] += 1);
        // For each label and the most frequent label beside it: the edges with equal endpoints, and with equal sources
        // and periods.
        let mut shared_counts = FxHashMap::<[LabelId; 2], [u64; 2]>::default();
        let mut count_group = |edges: &[Edge], kind: usize| {
            let labels = edges.iter().map(|edge| edge.label);
            let top_label = labels.clone().max_by_key(|&label| (edge_counts[label.index()], Reverse(label)));
            for (label, top_label) in labels.cartesian_product(top_label).filter(|(label, top)| label != top) {
                shared_counts.entry([label, top_label]).or_default()[kind] += 1;
            }
        };
        let (first, last) = get_time_span(graph).unwrap_or_default();
        let period_length = (last.abs_diff(first) / PERIOD_COUNT).max(1);
        let get_period =
            |edge: &Edge| edge.interval.to_bounds().map(|(start, _)| start.abs_diff(first) / period_length);
        for edges in graph.edges().chunk_by(|left, right| left.source == right.source) {
            edges.chunk_by(|left, right| left.target == right.target).for_each(|group| count_group(group, 0));
            let by_time = edges.iter().copied().sorted_unstable_by_key(get_period).collect_vec();
            by_time
                .chunk_by(|left, right| get_period(left) == get_period(right))
                .for_each(|group| count_group(group, 1));
        }
        let mut representatives = (0..graph.label_count() as u32).map(LabelId).collect_vec();
        shared_counts.retain(|[label, _], &mut [pair_count, period_count]| {
            10 * pair_count >= 9 * edge_counts[label.index()] && 2 * period_count > edge_counts[label.index()]
        });
        let member_counts = shared_counts.keys().map(|[_, top_label]| top_label).counts();
        for [label, top_label] in shared_counts.keys().filter(|[_, top]| member_counts[top] < MAX_FAMILY_SIZE) {
            representatives[label.index()] = *top_label;
        }
        Self { representatives }
    }

    /// Returns the label by which a rule with this `lift` is compared with others.
    pub fn get_representative(&self, label: LabelId, lift: f64) -> LabelId {
        if lift >= MIN_DISTINCT_LIFT { label } else { self.representatives[label.index()] }
    }
}
