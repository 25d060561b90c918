//! Selects the lines of the summary: one for each form of finding, with the other findings of that form as variants.

use std::cmp::Reverse;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::ranking::{Candidate, Group, HighlightCandidates};
use super::sentence::{describe_structure, format_label};
use crate::graph::{Graph, LabelId, NodeId};
use crate::search::HIGHLIGHT_COUNT;
use crate::store::{HighlightEntry, MAX_VARIANTS};
use crate::text::format_list;

const FREQUENT_PATTERN_COUNT: usize = 3;
const MAX_REMARK_LABELS: usize = 6;

/// The results that share a line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Form {
    /// A result that is not significant has its own line.
    Single(i64),
    Triangles,
    /// Shapes whose shortest cycle is longer, and whether it is as long as in the best of them.
    Rings {
        is_like_best: bool,
    },
    Trees,
    /// Sets that are matched by similarity, and whether they have as many nodes and edges as the best.
    Sets {
        is_like_best: bool,
    },
}

/// Returns the highlights, which in a tested run are significant, and the ids of the most frequent patterns. Single
/// nodes only restate the input, so they are selected only if the best pattern is one.
pub(super) fn select_highlights(
    candidates: HighlightCandidates,
    graph: &Graph,
    is_tested: bool,
) -> (Vec<HighlightEntry>, Vec<i64>) {
    let mut groups = candidates.into_sorted_groups();
    if groups.first().is_some_and(|best| best.rank.node_count > 1) {
        groups.retain(|group| group.rank.node_count > 1);
    }
    if !is_tested {
        return (select_lines(graph, &groups, HIGHLIGHT_COUNT), Vec::new());
    }
    let significant_count = groups.partition_point(|group| group.rank.is_significant);
    if significant_count > 0 {
        return (select_lines(graph, &groups[..significant_count], usize::MAX), Vec::new());
    }
    groups.sort_by_key(|Group { rank, .. }| Reverse((rank.has_disjoint_occurrence, rank.support)));
    (Vec::new(), select_lines(graph, &groups, FREQUENT_PATTERN_COUNT).iter().map(|entry| entry.id).collect())
}

/// A set is a near-duplicate if at least half of its nodes, or of those of its copies, are in earlier highlights. A
/// shape with a cycle and a leaf is a near-duplicate of any earlier shape of its form. Only the best result may have a
/// small effect. Shapes of one girth that each lie within one label are named in a remark on the first of them.
fn select_lines(graph: &Graph, groups: &[Group], max_count: usize) -> Vec<HighlightEntry> {
    let mut selected = Vec::<(HighlightEntry, Form, String)>::new();
    // The index of the first highlight that covers each node.
    let mut highlight_indices = FxHashMap::<NodeId, usize>::default();
    // For each girth, the index of the highlight within one label, and the labels of the later ones.
    let mut single_label_shapes = Vec::<(Option<usize>, usize, Vec<String>)>::new();
    let triangle_groups = groups.iter().filter(|group| group.rank.is_significant && get_girth(group) == Some(3));
    let triangle_labels = triangle_groups.filter_map(|group| get_single_label(&group.best)).collect_vec();
    let best_ring_len = groups.iter().filter_map(get_girth).find(|&girth| girth > 3);
    for group @ Group { rank, best, significant_count } in groups {
        if selected.len() == max_count {
            break;
        }
        let get_size = |group: &Group| (group.rank.node_count, group.rank.edge_count);
        let form = match get_girth(group) {
            _ if !rank.is_significant => Form::Single(best.id),
            _ if best.shape.is_none() => Form::Sets { is_like_best: get_size(group) == get_size(&groups[0]) },
            None => Form::Trees,
            Some(3) => Form::Triangles,
            girth => Form::Rings { is_like_best: girth == best_ring_len },
        };
        let line = selected.iter().positions(|selected| selected.1 == form).collect_vec();
        let find_covering_index = |nodes: &[NodeId]| {
            let indices = nodes.iter().filter_map(|node| highlight_indices.get(node)).collect_vec();
            indices.first().copied().filter(|_| 2 * indices.len() >= nodes.len())
        };
        let representative = match form {
            Form::Triangles | Form::Rings { .. } => line.first().filter(|_| rank.has_leaf.0),
            _ => find_covering_index(&best.members).or_else(|| find_covering_index(&best.occurrence_nodes)),
        };
        if let Some(&index) = representative {
            selected[index].0.similar_count += significant_count;
            continue;
        }
        if rank.is_significant && !rank.has_large_effect && !selected.is_empty() {
            continue;
        }
        let label = get_single_label(best).filter(|_| rank.is_significant);
        if let Some(label) = label
            && let Some((_, _, labels)) = single_label_shapes.iter_mut().find(|entry| entry.0 == get_girth(group))
        {
            labels.push(format_label(graph.label_name(label)));
            continue;
        }
        // Labels with many triangles also have many longer cycles.
        if let Some(shape) = best.shape.as_ref().filter(|_| form != Form::Triangles)
            && shape.template.lists.iter().all(|list| triangle_labels.contains(&LabelId(list.0)))
            && let Some(index) = selected.iter().position(|selected| selected.1 == Form::Triangles)
        {
            selected[index].0.similar_count += significant_count;
            continue;
        }
        if line.len() > MAX_VARIANTS {
            continue;
        }
        // Only the first result of a line shows a remark.
        single_label_shapes
            .extend(label.filter(|_| line.is_empty()).map(|_| (get_girth(group), selected.len(), Vec::new())));
        for &node in best.members.iter().chain(&best.occurrence_nodes).filter(|_| best.shape.is_none()) {
            highlight_indices.entry(node).or_insert(selected.len());
        }
        let entry = HighlightEntry { similar_count: significant_count.saturating_sub(1), ..best.id.into() };
        selected.push((entry, form, describe_variant(graph, best)));
    }
    for (_, index, labels) in single_label_shapes.into_iter().filter(|entry| !entry.2.is_empty()) {
        let mut labels = labels.into_iter().unique().collect_vec();
        if labels.len() > MAX_REMARK_LABELS + 1 {
            let omitted_count = labels.drain(MAX_REMARK_LABELS..).count();
            labels.push(format!("{omitted_count} other labels"));
        }
        selected[index].0.remark =
            Some(format!("Such shapes also exceed chance among the nodes labelled {}.", format_list(&labels)));
    }
    HighlightEntry::group_by_form(selected)
}

fn get_single_label(candidate: &Candidate) -> Option<LabelId> {
    candidate.shape.as_ref()?.template.lists.iter().all_equal_value().ok().map(|list| LabelId(list.0))
}

fn get_girth(group: &Group) -> Option<usize> {
    group.best.shape.as_ref()?.template.to_topology().get_girth()
}

fn describe_variant(graph: &Graph, Candidate { members, occurrence_nodes, shape, .. }: &Candidate) -> String {
    let Some(shape) = shape else {
        let format_nodes = |nodes: &[NodeId]| {
            format_list(&nodes.iter().take(members.len()).map(|&node| graph.node_name(node)).collect_vec())
        };
        return format!("{} look like {}", format_nodes(members), format_nodes(occurrence_nodes));
    };
    let labels = shape.template.lists.iter().map(|list| graph.label_name(LabelId(list.0)).to_owned());
    describe_structure(&labels.collect_vec(), &shape.template.iter_edges().collect_vec())
}
