//! The figures of a result: its items, and its members with their neighbours.

use std::collections::BTreeSet;

use itertools::Itertools;

use super::item_reader::ItemReader;
use super::match_subgraph::create_layer_filter;
use super::reader::{StoredPattern, build_exceptions_sql, build_members_sql, get_pattern_id, query_nodes};
use crate::Result;
use crate::graph::NodeId;
use crate::report::figure::{Detail, Diagram, Edge, Figure, Layout, NeighbourIndex, Node, Shape, Style, Symbol};
use crate::store::{ResultKind, Store, StoredResult};
use crate::text::format_count;

const MAX_ITEM_LINES: usize = 8;

pub(super) fn draw_result(store: &Store, result: &StoredResult, detail: Detail) -> Result<Vec<Figure>> {
    let is_rule = result.kind == ResultKind::Rule;
    if is_rule && detail == Detail::Brief {
        return Ok(vec![draw_items(store, result)?]);
    }
    let group_figure = draw_group(store, result, detail)?;
    let item_figure = (is_rule || group_figure.is_none()).then(|| draw_items(store, result)).transpose()?;
    Ok(item_figure.into_iter().chain(group_figure).collect())
}

/// Returns at most `max_lines` lines: one per item, the last of which counts the omitted items if there are any.
pub(super) fn truncate_items(items: &[String], max_lines: usize) -> Vec<String> {
    if items.len() <= max_lines {
        return items.to_vec();
    }
    items[..max_lines - 1].iter().cloned().chain([format!("and {} more", items.len() - max_lines + 1)]).collect()
}

/// Draws the items of a pattern, or the antecedent of a rule and the items that it adds.
fn draw_items(store: &Store, result: &StoredResult) -> Result<Figure> {
    let (mut item_reader, pattern_id) = (ItemReader::new(store, &result.run), get_pattern_id(store, result)?);
    let (pattern, support) =
        (item_reader.read_pattern(pattern_id, 0)?.items, StoredPattern::load(store, pattern_id)?.support);
    let [items, added_items] = if result.kind == ResultKind::Rule {
        item_reader.read_rule_sides(result.id, &pattern)?
    } else {
        [item_reader.list_names(&pattern, &pattern), Vec::new()]
    };
    let size_note = format_count(support, "node", "nodes");
    let mut diagram = Diagram {
        layout: Layout::Layered,
        nodes: vec![Node::new("the group", &size_note, Shape::Round, Style::Accent)],
        edges: Vec::new(),
    };
    for (items, edge_label, style) in [(items, "has", Style::Plain), (added_items, "so it also has", Style::Added)] {
        if !items.is_empty() {
            diagram.edges.push(Edge::new([0, diagram.nodes.len()], true, edge_label, style));
            diagram.nodes.push(Node::with_lines(truncate_items(&items, MAX_ITEM_LINES), "", Shape::Box, style));
        }
    }
    let figure = Figure::new("What the group has in common", [("", diagram)]);
    Ok(figure.with_legend_entry(Symbol::Node(Shape::Box), Style::Added, "what the rule adds"))
}

/// Draws the members and their neighbours. Returns `None` if there is no edge to draw.
fn draw_group(store: &Store, result: &StoredResult, detail: Detail) -> Result<Option<Figure>> {
    let [max_members, max_neighbours] = if detail == Detail::Brief { [30, 15] } else { [130, 60] };
    let graph = store.load_graph(&result.run.graph)?;
    if graph.edges().is_empty() {
        return Ok(None);
    }
    let index = NeighbourIndex::new(&graph, create_layer_filter(&graph, &result.run)?);
    let members = query_nodes(store, &graph, &build_members_sql(get_pattern_id(store, result)?))?;
    let exceptions = match result.kind {
        ResultKind::Rule => query_nodes(store, &graph, &build_exceptions_sql(result.id))?,
        _ => BTreeSet::new(),
    };

    let drawn_members = BTreeSet::from_iter(index.select_by_degree(
        members.iter().copied(),
        |node| members.contains(&node),
        max_members,
    ));
    let find_boundary = |nodes: &BTreeSet<NodeId>| {
        let neighbours = nodes.iter().flat_map(|&node| index.get_neighbours(node)).copied();
        neighbours.filter(|node| !members.contains(node)).unique().collect_vec()
    };
    let select_neighbours = |candidates: Vec<NodeId>, max_count| {
        index.select_by_degree(candidates.into_iter(), |node| drawn_members.contains(&node), max_count)
    };
    let (violating, conforming) = find_boundary(&drawn_members).into_iter().partition(|node| exceptions.contains(node));
    let mut drawn_neighbours = select_neighbours(violating, max_neighbours / 2);
    drawn_neighbours.extend(select_neighbours(conforming, max_neighbours - drawn_neighbours.len()));
    let style_neighbour = |&node: &NodeId| match exceptions.contains(&node) {
        true => (node, Shape::Circle, Style::Removed),
        false => (node, Shape::Dot, Style::Muted),
    };
    let member_nodes = drawn_members.iter().map(|&node| (node, Shape::Dot, Style::Accent));
    let diagram = index.build_diagram(member_nodes.chain(drawn_neighbours.iter().map(style_neighbour)));
    if diagram.edges.is_empty() {
        return Ok(None);
    }
    let truncations = [
        (drawn_members.len(), members.len(), "members"),
        (drawn_neighbours.len(), find_boundary(&members).len(), "neighbours"),
    ];
    Ok(Some(
        Figure::new("The group in its surroundings", [("", diagram)])
            .with_truncation_note("best connected", truncations)
            .with_legend_entry(Symbol::Node(Shape::Dot), Style::Accent, "in the group")
            .with_legend_entry(Symbol::Node(Shape::Dot), Style::Muted, "a neighbour")
            .with_legend_entry(Symbol::Node(Shape::Circle), Style::Removed, "a neighbour for which the rule fails"),
    ))
}
