//! Antecedent shapes. A rule of a shape is a key: one relation id per antecedent edge, then the head relation id.

use itertools::Itertools;
use smallvec::SmallVec;

use super::relations::RelationIndex;
use crate::levelwise::Directions;
use crate::pattern::tree::Arrow;
use crate::pattern::tree::Key;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RuleShape {
    /// The direction of each edge when traversed from `x1` to `x2`.
    pub arrows: SmallVec<Arrow, 8>,
    /// Whether the antecedent is two edges that both connect `x1` and `x2`. Otherwise the edges form a path.
    pub is_parallel: bool,
}

impl RuleShape {
    /// The SQL column name of the head relation id.
    pub(super) const HEAD_COLUMN: &str = "added";

    /// Returns the shapes with `node_count` nodes: the paths, then any parallel edges.
    pub(super) fn enumerate_shapes(relations: &RelationIndex, directions: Directions, node_count: usize) -> Vec<Self> {
        let arrows = relations.arrows().iter().copied();
        let enumerate_paths =
            |edge_count| std::iter::repeat_n(arrows.clone(), edge_count).multi_cartesian_product().map(Self::from_path);
        let parallel_edges = enumerate_paths(2)
            .filter(|path| node_count == 2 && path.arrows.is_sorted())
            .map(|path| Self { is_parallel: true, ..path });
        let shapes = enumerate_paths(node_count - 1).chain(parallel_edges);
        shapes.filter(|shape| directions == Directions::Any || shape.has_root()).collect()
    }

    /// Returns the shape of the head: one edge from `x1` to `x2`.
    pub(super) fn get_head_shape(&self) -> Self {
        Self::from_path([if self.arrows[0] == Arrow::Undirected { Arrow::Undirected } else { Arrow::Out }])
    }

    pub(super) fn from_path(arrows: impl IntoIterator<Item = Arrow>) -> Self {
        Self { arrows: arrows.into_iter().collect(), is_parallel: false }
    }

    pub(super) fn edge_count(&self) -> usize {
        self.arrows.len()
    }

    pub(super) fn node_count(&self) -> usize {
        if self.is_parallel { 2 } else { self.edge_count() + 1 }
    }

    /// Whether all edges point away from one node.
    fn has_root(&self) -> bool {
        if self.is_parallel { self.arrows[0] == self.arrows[1] } else { self.arrows.iter().rev().is_sorted() }
    }

    /// Returns the shape traversed from `x2` to `x1`.
    pub(super) fn to_reversed(&self) -> Self {
        Self { arrows: self.arrows.iter().rev().map(|arrow| arrow.reversed()).collect(), ..*self }
    }

    /// Returns the SQL column names of the antecedent's relation ids.
    pub(super) fn get_antecedent_columns(&self) -> Vec<String> {
        (1..=self.edge_count()).map(|edge| format!("l{edge}")).collect()
    }

    pub(super) fn get_rule_columns(&self) -> Vec<String> {
        self.get_antecedent_columns().into_iter().chain([Self::HEAD_COLUMN.to_owned()]).collect()
    }

    /// Whether the relations that meet at a node agree on its label. They can differ at a node with several labels.
    fn has_consistent_labels(&self, body: &[u32], head: u32, relations: &RelationIndex) -> bool {
        let [first, last] = relations.get_signature(head).endpoint_labels;
        let mut edges = self.arrows.iter().zip(body).map(|(&arrow, &relation)| {
            let [source, target] = relations.get_signature(relation).endpoint_labels;
            if arrow == Arrow::In { [target, source] } else { [source, target] }
        });
        match self.is_parallel {
            true => edges.all(|labels| labels == [first, last]),
            false => edges.try_fold(first, |label, [near, far]| (near == label).then_some(far)) == Some(last),
        }
    }

    /// Whether `key` is a non-trivial rule, and the canonical one among its symmetric encodings.
    pub(super) fn is_canonical_rule(&self, key: &[u32], relations: &RelationIndex) -> bool {
        let (&head, body) = key.split_last().expect("a key ends with the head relation");
        if !self.has_consistent_labels(body, head, relations) {
            return false;
        }
        let equals_head = |(&arrow, &relation): (&Arrow, &u32)| arrow != Arrow::In && relation == head;
        if self.node_count() == 2 && self.arrows.iter().zip(body).any(equals_head) {
            return false;
        }
        if self.is_parallel && self.arrows[0] == self.arrows[1] && body[0] >= body[1] {
            return false;
        }
        if self.arrows[0] != Arrow::Undirected {
            return true;
        }
        // In an undirected graph, swapping x1 and x2 gives the same rule.
        let mut mirrored_key: Key = body.iter().rev().map(|&relation| relations.get_inverse(relation)).collect();
        if self.is_parallel {
            mirrored_key.sort_unstable();
        }
        mirrored_key.push(relations.get_inverse(head));
        key <= &mirrored_key[..]
    }
}
