//! Ranks the patterns, and retains the best of each group of near-duplicates as a candidate for the summary.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::cost::Cost;
use super::match_lists::ListId;
use super::shape_significance::PatternTest;
use super::support::Shape;
use super::template::PerNode;
use crate::graph::NodeId;

/// The multiple of its expected count from which a shape has a large effect. A tree needs more, because any departure
/// from the null model changes the counts of some trees.
const MIN_LIFT: f64 = 1.25;
const MIN_TREE_LIFT: f64 = 2.0;

/// Compared field by field, and greater is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Rank {
    pub is_significant: bool,
    pub has_large_effect: bool,
    /// Whether it is a significant shape with a leaf. Such a shape usually owes its excess to the rest of its edges.
    pub has_leaf: Reverse<bool>,
    /// The node count of a significant pattern that is matched by similarity.
    significant_size: usize,
    /// For a significant pattern, -ln(p-value) in thousandths.
    evidence: u32,
    /// Whether the witness has an occurrence that is disjoint from the pattern, to which a reader can compare it.
    pub has_disjoint_occurrence: bool,
    pub node_count: usize,
    closest_cost: Reverse<Option<Cost>>,
    pub edge_count: usize,
    pub support: usize,
}

impl Rank {
    pub fn new(node_count: usize, closest_cost: Option<Cost>, edge_count: usize, support: usize) -> Self {
        Self {
            is_significant: false,
            has_large_effect: false,
            has_leaf: Reverse(false),
            significant_size: 0,
            evidence: 0,
            has_disjoint_occurrence: closest_cost.is_some(),
            node_count,
            closest_cost: Reverse(closest_cost),
            edge_count,
            support,
        }
    }
}

pub(super) struct Candidate {
    pub id: i64,
    pub members: PerNode<NodeId>,
    /// The nodes of the occurrences that are disjoint from `members`.
    pub occurrence_nodes: Vec<NodeId>,
    pub shape: Option<Arc<Shape>>,
}

/// The key of a group of patterns, of which at most one is highlighted.
#[derive(Clone, PartialEq, Eq, Hash)]
enum GroupKey {
    /// The address of a [`Shape`] that is not significant.
    Shape(usize),
    /// For significant shapes, the girth and the set of labels on cycles, or on all nodes of a tree.
    ShapeFamily(Option<usize>, Vec<ListId>),
    FirstMember(NodeId),
}

pub(super) struct Group {
    pub rank: Rank,
    pub best: Candidate,
    pub significant_count: u64,
}

/// The best pattern of each group, so that memory use does not grow with the number of patterns.
#[derive(Default)]
pub(super) struct HighlightCandidates(FxHashMap<GroupKey, Group>);

impl HighlightCandidates {
    /// `significant_test` is the test of the pattern if it is significant.
    pub fn insert(
        &mut self,
        mut rank: Rank,
        significant_test: Option<PatternTest>,
        members: &[NodeId],
        shape: Option<&Arc<Shape>>,
        create_candidate: impl FnOnce() -> Candidate,
    ) {
        let mut key =
            shape.map_or(GroupKey::FirstMember(members[0]), |shape| GroupKey::Shape(Arc::as_ptr(shape).addr()));
        if let Some(PatternTest { result: test, occurrence_counts }) = significant_test {
            (rank.is_significant, rank.evidence) = (true, (-1000.0 * test.ln_p_value) as u32);
            if let Some(Shape { template, .. }) = shape.map(Arc::as_ref) {
                let topology = template.to_topology();
                let core = topology.list_core_positions();
                let positions = (0..template.len()).filter(|position| core.is_empty() || core.contains(position));
                let labels = positions.map(|position| template.lists[position]).sorted().dedup().collect_vec();
                key = GroupKey::ShapeFamily(topology.get_girth(), labels);
                rank.has_leaf = Reverse(core.len() < template.len());
                let (observed, expected) = occurrence_counts.unwrap_or((rank.support as u64, test.expected_support));
                rank.has_large_effect =
                    observed as f64 >= expected * if core.is_empty() { MIN_TREE_LIFT } else { MIN_LIFT };
            } else {
                rank.has_large_effect = true;
                rank.significant_size = rank.node_count;
            }
        }
        self.add_to_group(key, rank, rank.is_significant.into(), create_candidate);
    }

    fn add_to_group(&mut self, key: GroupKey, rank: Rank, significant_count: u64, create: impl FnOnce() -> Candidate) {
        match self.0.entry(key) {
            Entry::Vacant(entry) => drop(entry.insert(Group { rank, best: create(), significant_count })),
            Entry::Occupied(entry) => {
                let group = entry.into_mut();
                group.significant_count += significant_count;
                if rank > group.rank {
                    (group.rank, group.best) = (rank, create());
                }
            }
        }
    }

    /// Adds the candidates of a later task, whose rows are numbered from 0 and were stored under `ids`.
    pub fn merge_task(&mut self, task_candidates: Self, ids: Range<i64>) {
        for (key, Group { rank, best, significant_count }) in task_candidates.0 {
            let id = ids.start + best.id;
            if ids.contains(&id) {
                self.add_to_group(key, rank, significant_count, || Candidate { id, ..best });
            }
        }
    }

    /// Returns the groups, best first.
    pub fn into_sorted_groups(self) -> Vec<Group> {
        self.0.into_values().sorted_unstable_by_key(|group| (Reverse(group.rank), group.best.id)).collect()
    }
}
