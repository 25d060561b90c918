//! Deduplication of the containment mappings between two queries.

use smallvec::SmallVec;

use super::pairing::Containment;
use crate::levelwise::MAX_NODES;
use crate::miners::tree_queries::catalog::CatalogEntry;
use crate::pattern::tree::{Column, NodeKind, NodeMap};

/// Retains one mapping for each head. Heads that differ only by automorphisms of the two queries are equal.
pub(super) fn deduplicate_heads(
    maps: &mut Vec<&Containment>,
    (left, left_row): (&CatalogEntry, usize),
    (right, right_row): (&CatalogEntry, usize),
) {
    if maps.len() == 1 || left.template.count_nodes(NodeKind::Variable) == 1 {
        // The lift is measured along the mapping, so prefer one that adds exactly one branch.
        let preferred = maps.iter().position(|map| map.adds_one_branch).unwrap_or(0);
        maps.swap(0, preferred);
        maps.truncate(1);
        return;
    }
    let (left_automorphisms, right_automorphisms) =
        (list_automorphisms(left, left_row), list_automorphisms(right, right_row));
    let right_key = right.table.as_table().key(right_row);
    // Constants with equal values are equivalent, so each is represented by the first node with its value.
    let get_constant = |node| right.template.get_value(right_key, Column::Constant(node));
    let find_representative = |node| {
        (0..node)
            .find(|&earlier| get_constant(node).is_some() && get_constant(earlier) == get_constant(node))
            .unwrap_or(node)
    };
    let representatives: NodeMap = right.template.tree.nodes().map(find_representative).collect();
    let variables: NodeMap = left.template.iter_nodes(NodeKind::Variable).collect();
    let (representatives, variables) = (&representatives[..], &variables[..]);
    // Encodes the images of the variables as the digits of one number.
    let encode_head = |map: &[usize], before: Option<&[usize]>, after: Option<&[usize]>| {
        let apply =
            |automorphism: Option<&[usize]>, node: usize| automorphism.map_or(node, |automorphism| automorphism[node]);
        let images = variables.iter().map(|&node| representatives[apply(after, map[apply(before, node)])]);
        images.fold(0u128, |digits, image| digits * MAX_NODES as u128 + image as u128)
    };
    // The orbits of the retained heads under both automorphism groups.
    let mut seen = SmallVec::<u128, 32>::new();
    maps.retain(|map| {
        let is_new = !seen.contains(&encode_head(&map.nodes, None, None));
        if is_new {
            for &before in &left_automorphisms {
                right_automorphisms.iter().for_each(|&after| seen.push(encode_head(&map.nodes, before, after)));
            }
        }
        is_new
    });
}

/// The automorphisms of one query. `None` is the identity.
fn list_automorphisms(entry: &CatalogEntry, row: usize) -> SmallVec<Option<&[usize]>, 8> {
    let preserving = entry
        .equivalences
        .automorphisms
        .iter()
        .filter(|automorphism| automorphism.preserves_key(entry.table.as_table().key(row)));
    std::iter::once(None).chain(preserving.map(|automorphism| Some(&automorphism.nodes[..]))).collect()
}
