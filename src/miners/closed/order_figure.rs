//! Hasse diagrams of the concept order. Each pattern is to the right of those whose members include its own.

use std::cmp::Reverse;

use itertools::Itertools;

use super::figure::truncate_items;
use super::order::{ConceptOrder, Cover};
use super::reader::{StoredPattern, load_items};
use crate::Result;
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol, truncate_label};
use crate::store::{ResultKind, Run, Store};
use crate::text::format_count;

pub(super) const TITLE: &str = "Wider and narrower groups";

const MAX_COVERS_PER_SIDE: usize = 8;
const MAX_CONCEPTS: usize = 24;
const MAX_ITEM_LINES: usize = 5;

/// Draws the pattern `pattern_id` between its upper and lower covers. Reads all patterns of `run`.
pub(super) fn draw_pattern_covers(store: &Store, run: &Run, pattern_id: i64) -> Result<Figure> {
    let order = ConceptOrder::load(store, run)?;
    let (mut upper_ids, mut lower_ids) = (order.find_upper_covers(pattern_id)?, order.find_lower_covers(pattern_id)?);
    let truncations = [
        (MAX_COVERS_PER_SIDE, upper_ids.len(), "wider groups"),
        (MAX_COVERS_PER_SIDE, lower_ids.len(), "narrower groups"),
    ];
    upper_ids.truncate(MAX_COVERS_PER_SIDE);
    lower_ids.truncate(MAX_COVERS_PER_SIDE);
    let upper_covers = upper_ids.iter().map(|&upper| Cover { lower: pattern_id, upper });
    let covers = upper_covers.chain(lower_ids.iter().map(|&lower| Cover { lower, upper: pattern_id })).collect_vec();
    let ids = [&upper_ids[..], &[pattern_id], &lower_ids].concat();
    Ok(draw_hasse_diagram(store, &ids, &covers, Some(pattern_id))?.with_truncation_note("largest", truncations))
}

/// Draws the order of the `MAX_CONCEPTS` patterns of `run` with the highest support. Reads all patterns of `run`.
pub(super) fn draw_run_order(store: &Store, run: &Run) -> Result<Figure> {
    let mut statement = store.connection().prepare("SELECT support, pattern_id FROM lode_patterns WHERE run_id = ?")?;
    let rows = statement.query_map([run.id], |row| Ok((Reverse(row.get::<_, u64>(0)?), row.get::<_, i64>(1)?)))?;
    let largest = rows.process_results(|rows| rows.k_smallest(MAX_CONCEPTS).collect_vec())?;
    let order = ConceptOrder::load_frequent(store, run, largest.last().map_or(0, |(support, _)| support.0))?;
    let ids = largest.into_iter().map(|(_, id)| id).collect_vec();
    let mut covers = Vec::new();
    for &lower in &ids {
        // An upper cover has a higher support, so it is in `ids` too.
        covers.extend(order.find_upper_covers(lower)?.into_iter().map(|upper| Cover { lower, upper }));
    }
    let truncation = (ids.len(), run.count_results(ResultKind::Pattern) as usize, "groups");
    Ok(draw_hasse_diagram(store, &ids, &covers, None)?.with_truncation_note("largest", [truncation]))
}

/// `ids` must list each pattern before its lower covers.
fn draw_hasse_diagram(store: &Store, ids: &[i64], covers: &[Cover], selected_id: Option<i64>) -> Result<Figure> {
    let build_node = |&id: &i64| {
        let is_selected = Some(id) == selected_id;
        let upper_covers = covers.iter().filter(|cover| cover.lower == id && !is_selected);
        let inherited_items: Vec<String> =
            upper_covers.map(|cover| load_items(store, cover.upper)).flatten_ok().try_collect()?;
        let lines = format_node_lines(&load_items(store, id)?, &inherited_items);
        let size_note = format_count(StoredPattern::load(store, id)?.support, "node", "nodes");
        let style = if is_selected { Style::Accent } else { Style::Plain };
        Ok(Node::with_lines(lines, &size_note, Shape::Box, style).with_link(id))
    };
    let find_index = |id| ids.iter().position(|&candidate| candidate == id);
    let build_edge =
        |cover: &Cover| Some(Edge::new([find_index(cover.upper)?, find_index(cover.lower)?], false, "", Style::Muted));
    let nodes = ids.iter().map(build_node).collect::<Result<_>>()?;
    let diagram = Diagram { layout: Layout::Layered, nodes, edges: covers.iter().filter_map(build_edge).collect() };
    let edge_legend = "the group on the left contains the one on the right; + marks further items";
    Ok(Figure::new(TITLE, [("", diagram)])
        .with_legend_entry(Symbol::Node(Shape::Box), Style::Accent, "this group")
        .with_legend_entry(Symbol::Edge, Style::Muted, edge_legend))
}

/// Returns the label of a pattern: the `items` that are not inherited from an upper cover, or else all of them.
fn format_node_lines(items: &[String], inherited_items: &[String]) -> Vec<String> {
    let new_items = items.iter().filter(|item| !inherited_items.contains(item));
    let new_item_lines = new_items.map(|item| format!("+ {item}")).collect_vec();
    let single_line = items.join(", ");
    if items.is_empty() {
        vec!["no item".to_owned()]
    } else if !inherited_items.is_empty() && !new_item_lines.is_empty() {
        truncate_items(&new_item_lines, MAX_ITEM_LINES)
    } else if truncate_label(&single_line) == single_line {
        vec![single_line]
    } else {
        truncate_items(items, MAX_ITEM_LINES)
    }
}
