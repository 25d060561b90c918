//! The minimal premises of each local concept, which become the antecedents of local rules.

use smallvec::SmallVec;

use super::items::ItemId;
use super::search::SearchNode;
use super::sets::{SetInterner, intersect, is_subset};
use super::structure::Anchor;
use crate::graph::{Adjacency, NodeId};

type Pattern = SmallVec<ItemId, 6>;

/// An abstract closed pattern, and the key of one of its groups that shares further items.
pub(super) struct Premise {
    pattern: Pattern,
    concept_key: Vec<u32>,
}

impl Premise {
    pub(super) fn new(pattern: &[ItemId], group_pattern: &[ItemId], anchor: &Anchor) -> Self {
        Self { pattern: pattern.into(), concept_key: build_concept_key(group_pattern, anchor) }
    }
}

/// Returns the items common to `group`, a subset of `node.members`, if they are a proper superset of `node.pattern`.
pub(super) fn find_group_pattern(
    items_by_node: &Adjacency<ItemId>,
    group: &[NodeId],
    node: &SearchNode,
) -> Option<Vec<ItemId>> {
    if group.len() == node.members.len() {
        return None;
    }
    let is_longer = |shared: &Vec<ItemId>| shared.len() > node.pattern.len();
    let first_items = Some(items_by_node.row(group[0].index()).to_vec()).filter(is_longer)?;
    let intersect_member =
        |shared: Vec<_>, member: &NodeId| Some(intersect(&shared, items_by_node.row(member.index()))).filter(is_longer);
    group[1..].iter().try_fold(first_items, intersect_member)
}

/// All anchors of a run have the same length, so the concatenation needs no separator.
fn build_concept_key(pattern: &[ItemId], anchor: &Anchor) -> Vec<u32> {
    anchor.iter().map(|node| node.0).chain(pattern.iter().map(|item| item.0)).collect()
}

#[derive(Default)]
pub(super) struct MinimalPremises {
    concept_keys: SetInterner<u32>,
    /// For each concept, the inserted premises that are minimal by inclusion.
    antichains: Vec<SmallVec<Pattern, 1>>,
}

impl MinimalPremises {
    pub(super) fn insert(&mut self, Premise { pattern, concept_key }: Premise) {
        let concept_index = self.concept_keys.intern(&concept_key);
        self.antichains.resize_with(self.concept_keys.len(), SmallVec::new);
        let antichain = &mut self.antichains[concept_index];
        if !antichain.iter().any(|existing| is_subset(existing, &pattern)) {
            antichain.retain(|existing| !is_subset(&pattern, existing));
            antichain.push(pattern);
        }
    }

    /// Returns the minimal premises of the concept with `pattern` and `anchor`, in lexicographic order.
    pub(super) fn get_sorted(&self, pattern: &[ItemId], anchor: &Anchor) -> SmallVec<&[ItemId], 4> {
        let Some(concept_index) = self.concept_keys.find(&build_concept_key(pattern, anchor)) else {
            return SmallVec::new();
        };
        let mut premises: SmallVec<_, 4> = self.antichains[concept_index].iter().map(|premise| &premise[..]).collect();
        premises.sort_unstable();
        premises
    }
}
