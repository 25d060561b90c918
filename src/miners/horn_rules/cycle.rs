//! The cycle that a rule's antecedent and head form, up to rotation and reflection.

use smallvec::SmallVec;

use super::relations::RelationIndex;
use super::shape::RuleShape;
use crate::graph::LabelId;
use crate::pattern::tree::Arrow;

/// For each edge in traversal order: its label, its direction, and the label of the node that the traversal leaves.
pub(super) type CycleCode = SmallVec<(LabelId, Arrow, LabelId), 4>;

/// Returns the codes of the rule `key` from each starting node and in both directions. The direction of a relation
/// that satisfies `is_symmetric` is ignored.
pub(super) fn list_cycle_codes(
    relations: &RelationIndex,
    shape: &RuleShape,
    key: &[u32],
    is_symmetric: impl Fn(u32) -> bool,
) -> Vec<CycleCode> {
    let encode_step = |relation: u32, arrow: Arrow, is_reversed: bool| {
        let signature = relations.get_signature(relation);
        let start_label = signature.endpoint_labels[usize::from((arrow == Arrow::In) != is_reversed)];
        let arrow = if is_reversed { arrow.reversed() } else { arrow };
        (signature.label, if is_symmetric(relation) { Arrow::Undirected } else { arrow }, start_label)
    };
    let head_edge = shape.edge_count();
    let arrows = shape.arrows.iter().copied().chain([relations.arrows()[0]]);
    let mut codes = Vec::new();
    for is_reversed in [false, true] {
        // A path returns to `x1` against its head edge. With two nodes, every edge starts at the same node.
        let is_path = shape.node_count() > 2;
        let steps = arrows.clone().zip(key).enumerate().map(|(edge, (arrow, &relation))| {
            encode_step(relation, arrow, is_reversed != (is_path && edge == head_edge))
        });
        let mut code: CycleCode = steps.collect();
        if !is_path {
            code.sort_unstable();
        } else if is_reversed {
            code.reverse();
        }
        for _ in 0..if is_path { code.len() } else { 1 } {
            codes.push(code.clone());
            code.rotate_left(1);
        }
    }
    codes
}
