//! The significant results from which the summary of a tested run is selected.

use std::ops::Range;

use smallvec::SmallVec;

use super::items::ItemId;
use super::network::Network;
use super::sets::is_subset;
use super::storage::{Concept, Measures};
use super::structure::Anchor;
use crate::search::{Scored, TopK};
use crate::statistics::TestResult;

/// The number of findings of each kind that are retained.
const SHORTLIST_LEN: usize = 2_000;

/// A highlight has at least this multiple of its expected support, or of the expected edges among its members.
pub(super) const MIN_LIFT: f64 = 1.25;

/// A group of about half the nodes rarely reaches that multiple. It needs this share of the excess edges that its degrees
/// allow.
const MIN_ASSORTATIVITY: f64 = 0.15;

/// The edge ratios of unrelated items multiply, so the score of a group that no single item defines is reduced.
const CONJUNCTION_FACTOR: f64 = 0.6;

/// This many of the best groups are compared with their refinements.
const MAX_REFINED_GROUPS: usize = 50;

/// What a significant result states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum FindingKind {
    Rule,
    /// The nodes of a pattern link to each other.
    Group,
    /// The items of a pattern occur together.
    ItemSet,
}

/// A significant result. Its [`Scored::id`] is its row index until its batch is stored.
pub(super) struct Finding {
    pub kind: FindingKind,
    pub pattern: SmallVec<ItemId, 6>,
    /// Empty for a pattern.
    pub antecedent: SmallVec<ItemId, 6>,
    /// The item whose nodes link to each other, if that is what was tested.
    pub clustered_item: Option<ItemId>,
    /// For a group, the ratio of its edges to those that its degrees predict.
    pub edge_ratio: f64,
    pub measures: Measures,
    pub anchor: Anchor,
    pub test: TestResult,
}

impl Finding {
    /// The score is the improbability: -ln(adjusted p-value).
    pub(super) fn into_scored(self, row_index: usize) -> Scored<Self> {
        Scored { score: -self.test.ln_adjusted_p_value, id: row_index as i64, item: self }
    }

    /// Whether this group describes `other` more precisely: with more items, which keep four fifths of the members and at
    /// most half of all nodes that have the items of `other`.
    fn refines(&self, other: &Self) -> bool {
        let [refined, general] = [self.measures, other.measures];
        (4 * u64::from(general.support)..=5 * u64::from(general.support)).contains(&(5 * u64::from(refined.support)))
            && refined.ordinary_support <= general.ordinary_support / 2
            && self.test.ln_adjusted_p_value < other.test.ln_adjusted_p_value
            && is_subset(&other.pattern, &self.pattern)
    }
}

/// Returns the score and the edge ratio of a [`FindingKind::Group`]. The score is 0 if its effect is small. The p-value would favour the
/// largest groups, whose edges barely exceed chance, so the score is mostly the ratio to the expected edges.
pub(super) fn score_group(
    network: &Network,
    &Concept { support, edge_count, degree_sum, .. }: &Concept,
    needs_several_items: bool,
) -> (f64, f64) {
    let (edge_count, max_edge_count) = (edge_count as f64, degree_sum as f64 / 2.0);
    let expected_count = max_edge_count.powi(2) / network.edge_count() as f64;
    let is_assortative = 5 * support as usize <= 3 * network.node_count()
        && edge_count - expected_count > MIN_ASSORTATIVITY * (max_edge_count - expected_count);
    let (edge_ratio, factor) =
        (edge_count / expected_count, if needs_several_items { CONJUNCTION_FACTOR } else { 1.0 });
    (
        if is_assortative || edge_ratio > MIN_LIFT { factor * edge_count.cbrt() * edge_ratio.ln() } else { 0.0 },
        edge_ratio,
    )
}

/// The best findings of each [`FindingKind`].
pub(super) struct Findings([TopK<Scored<Finding>>; 3]);

impl Default for Findings {
    fn default() -> Self {
        Self([(); 3].map(|()| TopK::new(SHORTLIST_LEN)))
    }
}

impl Findings {
    /// Adds the findings of a batch, whose stored rows got the ids `stored_ids`.
    pub(super) fn add_batch(&mut self, findings: Vec<Scored<Finding>>, stored_ids: Range<i64>) {
        for mut finding in findings {
            finding.id += stored_ids.start;
            if stored_ids.contains(&finding.id) {
                self.0[finding.item.kind as usize].insert(finding);
            }
        }
    }

    /// Returns the findings of each kind, best first. The best refinement of a group takes its rank and score.
    pub(super) fn into_sorted(self) -> [Vec<Scored<Finding>>; 3] {
        let mut findings = self.0.map(TopK::into_sorted_vec);
        let groups = &mut findings[FindingKind::Group as usize];
        for rank in 0..groups.len().min(MAX_REFINED_GROUPS) {
            let remaining = &mut groups[rank..];
            if let Some(index) = remaining.iter().position(|group| group.item.refines(&remaining[0].item)) {
                remaining[index].score = remaining[0].score;
                remaining[..=index].rotate_right(1);
            }
        }
        findings
    }
}
