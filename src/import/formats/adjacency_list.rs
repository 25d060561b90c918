//! Reads adjacency lists: a node and its neighbours on each line, or the METIS format, in which the line number is the node.

use std::collections::HashSet;
use std::hash::BuildHasher;

use itertools::Itertools;
use rustc_hash::FxBuildHasher;

use crate::Result;
use crate::import::builder::{ImportBuilder, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::table::{Row, Table};
use crate::import::{headers, limits};

/// With fewer rows, every neighbour must have a row of its own, because the rows could be baskets.
const MIN_ROWS_FOR_MAJORITY: usize = 20;

/// Whether a colon follows the node on each line, as in `1: 2 3` or `a: [b, c]`.
fn has_colons(table: &Table) -> bool {
    table.are_all_values(0, |cell| cell.ends_with(':') || cell.contains(": "))
}

/// Returns the node of `row` and its neighbours.
fn split_row(row: &Row, has_colon: bool) -> (&str, impl Iterator<Item = &str>) {
    let split = row.get(0).split_once(": ").or_else(|| Some((row.get(0).strip_suffix(':')?, "")));
    let (node, first_neighbour) = split.filter(|_| has_colon).unwrap_or((row.get(0), ""));
    let is_punctuation = move |character: char| has_colon && "[]{},".contains(character) || character.is_whitespace();
    let neighbours = std::iter::once(first_neighbour).chain(row.iter().skip(1));
    (node.trim_end(), neighbours.map(move |cell| cell.trim_matches(is_punctuation)).filter(|cell| !cell.is_empty()))
}

/// Whether each row of a table without a header starts with a different node, and its other cells are such nodes.
pub(in crate::import) fn is_adjacency_list(table: &Table) -> bool {
    let (rows, has_colon) = (table.sample(), has_colons(table));
    let Some(first) = rows.first().filter(|_| table.header().is_none()) else { return false };
    if count_metis_nodes(table).is_some() {
        return true;
    }
    let has_header = headers::has_endpoint_names(first.iter()) || headers::is_node_header(first.get(0));
    if has_header || !has_colon && rows.iter().map(Row::width).unique().count() < 3 {
        return false;
    }
    let mut nodes = HashSet::new();
    let is_valid = table.are_all_input_rows(|row| {
        let (node, mut neighbours) = split_row(row, has_colon);
        // A sparse matrix has a similar shape, but with empty cells.
        let has_empty_cell = row.iter().take(row.width()).any(str::is_empty);
        !has_empty_cell && nodes.insert(node.to_owned()) && neighbours.all_unique()
    });
    // The second column of an edge list holds nodes too, so it is no evidence.
    let neighbours =
        rows.iter().flat_map(|row| split_row(row, has_colon).1.skip(usize::from(!has_colon))).collect_vec();
    let known_count = neighbours.iter().filter(|&&neighbour| nodes.contains(neighbour)).count();
    let accepts_majority = has_colon || rows.len() >= MIN_ROWS_FOR_MAJORITY;
    is_valid
        && known_count > 0
        && (known_count == neighbours.len() || accepts_majority && known_count * 2 >= neighbours.len())
}

pub(in crate::import) fn read_adjacency_list(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    if let Some(node_count) = count_metis_nodes(&table) {
        return read_metis(table, node_count, builder);
    }
    let has_header = table.sample().first().is_some_and(|row| headers::is_node_header(row.get(0)));
    if builder.options.get_has_header().unwrap_or(has_header) {
        table.find_header(builder, |_| true)?;
    }
    builder.add_format_detail("an adjacency list");
    let has_colon = has_colons(&table);
    table.remove_width_limit();
    table.for_each_row(builder, |builder, row| {
        let (node, mut neighbours) = split_row(row, has_colon);
        let source = builder.graph.add_node(Some(node).filter(|node| !node.is_empty()).ok_or(ParseError::MissingNode)?);
        neighbours.try_for_each(|neighbour| {
            let target = builder.graph.add_node(neighbour);
            builder.add_edge(ParsedEdge::new(source, target), row.line)
        })
    })
}

/// Returns the node count if `table` is an unweighted METIS graph: after the node and edge counts, each edge is on the
/// lines of both its endpoints.
fn count_metis_nodes(table: &Table) -> Option<u64> {
    let first = table.sample().first().filter(|_| table.header().is_none())?;
    let ([node_count, edge_count] | [node_count, edge_count, 0]) = first.parse_integers()?[..] else { return None };
    let (mut entry_count, mut checksum) = (0, 0);
    let is_valid = table.are_all_input_rows(|row| {
        let Some(neighbours) = row.parse_integers() else { return false };
        let node = row.line.saturating_sub(first.line);
        node == 0
            || node <= node_count
                && neighbours.into_iter().all(|neighbour| {
                    // An edge that is listed in both directions cancels out.
                    checksum ^= FxBuildHasher.hash_one((node.min(neighbour), node.max(neighbour)));
                    entry_count += 1;
                    neighbour != node && (1..=node_count).contains(&neighbour)
                })
    });
    let is_within_limit = node_count <= limits::get_max_declared_nodes(entry_count) as u64;
    (is_valid && is_within_limit && checksum == 0 && edge_count > 0 && entry_count as u64 / 2 == edge_count)
        .then_some(node_count)
}

fn read_metis(mut table: Table, node_count: u64, builder: &mut ImportBuilder) -> Result<()> {
    builder.add_format_detail("a METIS graph");
    let nodes = (1..=node_count).map(|number| builder.graph.add_node(itoa::Buffer::new().format(number))).collect_vec();
    let size_line = table.sample()[0].line;
    table.remove_width_limit();
    table.for_each_row(builder, |builder, row| {
        let node = row.line - size_line;
        let neighbours = row.parse_integers().ok_or_else(|| ParseError::unexpected("node numbers", row.get(0)))?;
        neighbours.into_iter().filter(|&neighbour| node > 0 && neighbour > node).try_for_each(|neighbour| {
            let [source, target] = [node, neighbour].map(|number| nodes[number as usize - 1]);
            builder.add_edge(ParsedEdge { directed: Some(false), ..ParsedEdge::new(source, target) }, row.line)
        })
    })
}
