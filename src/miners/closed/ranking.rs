//! The ranking of concepts, for the `top` option and for the highlights of the summary.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;

use super::items::ItemId;
use super::problem::MiningProblem;
use super::structure::Anchor;
use crate::graph::NodeId;
use crate::search::{Candidacy, DiverseSelection, HIGHLIGHT_COUNT, is_jaccard_above_half};

/// A concept in memory. The derived order is total and puts the best concept first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RankedConcept {
    pub score: Reverse<i64>,
    pub support: Reverse<u32>,
    pub pattern: Vec<ItemId>,
    pub anchor: Anchor,
    /// Empty in a graph without edges.
    pub members: Vec<NodeId>,
    pub edge_count: u64,
    /// The pattern id once the concept is stored, and its row index in its batch before that.
    pub id: i64,
}

struct Highlight<'a> {
    concept: &'a RankedConcept,
    members: FixedBitSet,
}

/// Returns the ids of the first concepts of the sorted `shortlist` whose member sets have a pairwise Jaccard index of
/// at most 0.5.
///
/// Concepts that satisfy `is_preferred` have priority for the second half of the highlights. The empty pattern is
/// selected only if there is no other.
pub(super) fn select_highlights(
    problem: &MiningProblem,
    shortlist: &[RankedConcept],
    is_preferred: impl Fn(i64) -> bool,
) -> Vec<i64> {
    let has_items = shortlist.iter().any(|concept| !concept.pattern.is_empty());
    let eligible = shortlist.iter().filter(|concept| !has_items || !concept.pattern.is_empty());
    let candidates = eligible.map(|concept| (concept.id, concept));
    let classify = |concept, selection: &_| classify_concept(problem, concept, selection);
    let mut selection = DiverseSelection::default();
    selection.fill(HIGHLIGHT_COUNT / 2, candidates.clone(), classify);
    selection.fill(HIGHLIGHT_COUNT, candidates.clone().filter(|&(id, _)| is_preferred(id)), classify);
    selection.fill(HIGHLIGHT_COUNT, candidates, classify);
    let mut concepts: Vec<_> = selection.items().map(|highlight| highlight.concept).collect();
    concepts.sort_unstable();
    concepts.into_iter().map(|concept| concept.id).collect()
}

fn classify_concept<'a>(
    problem: &MiningProblem,
    concept: &'a RankedConcept,
    selection: &DiverseSelection<Highlight<'a>>,
) -> Candidacy<Highlight<'a>> {
    let extent = (!problem.has_edges()).then(|| problem.extents.list_nodes(&concept.pattern));
    let members = extent.as_ref().unwrap_or(&concept.members);
    let is_similar = |selected: &Highlight| {
        let shared_count = members.iter().filter(|member| selected.members.contains(member.index())).count();
        is_jaccard_above_half(shared_count, members.len(), selected.concept.support.0 as usize)
    };
    match selection.find_index(is_similar) {
        Some(index) => Candidacy::DuplicateOf(index),
        None => Candidacy::Distinct(Highlight { concept, members: members.iter().map(|node| node.index()).collect() }),
    }
}
