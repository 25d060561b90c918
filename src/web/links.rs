//! Tables in which each result and each node links to its page.

use itertools::Itertools;

use super::error::HttpResult;
use super::url::Url;
use crate::pattern::name::quote_name;
use crate::report::export::html::{Cell, ColumnType, HtmlTable, is_id_column};
use crate::report::index::{GraphIndex, RunIndex};
use crate::report::{Listing, Reports, Table, Value, is_default_node_column};
use crate::text::escape_control;

/// Converts `table`, and links its ids, the nodes in the columns that `is_node_column` selects, and its paths.
pub(super) fn link_cells(table: &Table, graph: &GraphIndex, is_node_column: &dyn Fn(&str) -> bool) -> HtmlTable {
    let (mut html_table, links) = (HtmlTable::new(table), Url::create_prefixes(&graph.info));
    let shown_columns =
        (0..table.columns.len()).filter(|&column| table.rows.iter().any(|row| row[column] != Value::Null));
    for (position, column) in shown_columns.enumerate() {
        for (cells, row) in html_table.rows.iter_mut().zip(&table.rows) {
            let cell = &mut cells[position];
            match (table.columns[column].as_str(), &row[column]) {
                ("run_id", Value::Integer(id)) => cell.set_url(Url::for_run(id, "")),
                (name, &Value::Integer(id)) if is_id_column(name) => cell.set_url(links.format_result_url(id)),
                (name, Value::Text(node)) if is_node_column(name) && graph.graph.find_node(node).is_some() => {
                    cell.set_url(links.format_node_url(node));
                }
                ("path", Value::Text(path)) if let Ok(nodes) = serde_json::from_str::<Vec<String>>(path) => {
                    let nodes = nodes.iter().map(|node| (escape_control(node), Some(links.format_node_url(node))));
                    cell.links = Itertools::intersperse(nodes, (", ".to_owned(), None)).collect();
                }
                _ => {}
            }
        }
    }
    html_table
}

/// Returns the results at `offsets` as a table in the order of `listing`, each with its sentence.
pub(super) fn build_result_table(
    reports: Reports,
    (graph, index): (&GraphIndex, &RunIndex),
    listing: &Listing,
    offsets: &[u32],
) -> HttpResult<HtmlTable> {
    let (ids, mut table) = (offsets.iter().map(|&offset| index.to_id(offset)).collect_vec(), Table::default());
    let (kind, sort, ascending) = (listing.resolve_kind(&index.run), listing.sort.clone(), listing.ascending);
    let listing = Listing { kind: Some(kind), ids: Some(ids), sort, ascending, all: true, ..Listing::default() };
    reports.list_results(&index.run, &listing, &mut table)?;
    let ids = list_ids(&table, 0);
    let node_columns = reports.get_reporter(&index.run)?.get_list_view(kind).node_columns;
    let is_node_column = |name: &str| is_default_node_column(name) || node_columns.contains(&name);
    let (mut html_table, links) = (link_cells(&table, graph, &is_node_column), Url::create_prefixes(&graph.info));
    for (cells, &id) in html_table.rows.iter_mut().zip(&ids) {
        let names = index.terms.list_named_nodes(id).into_iter().map(|node| graph.graph.node_name(node));
        let names = names.map(|name| (quote_name(name), links.format_node_url(name))).collect_vec();
        for cell in cells.iter_mut().filter(|cell| cell.column_type == ColumnType::Notation) {
            link_names(cell, &names, Some(links.format_result_url(id)));
        }
    }
    html_table.captions = reports.list_sentences(&index.run, kind, &ids)?.iter().map(|it| escape_control(it)).collect();
    Ok(html_table)
}

/// Returns the integers in `column`.
pub(super) fn list_ids(table: &Table, column: usize) -> Vec<i64> {
    table.rows.iter().filter_map(|row| if let Value::Integer(id) = row[column] { Some(id) } else { None }).collect()
}

/// Links each occurrence of one of the quoted `names` in `cell` to its URL, and the text between them to `other_url`.
pub(super) fn link_names(cell: &mut Cell, names: &[(String, String)], other_url: Option<String>) {
    let mut remaining = cell.text.as_str();
    while !remaining.is_empty() {
        let occurrences = names.iter().filter_map(|(name, url)| Some((remaining.find(name)?, name.len(), url)));
        // A quoted name is a prefix of another one if a doubled quote follows.
        let first = occurrences.min_by_key(|&(start, length, _)| (start, std::cmp::Reverse(length)));
        let (start, end) =
            first.map_or((remaining.len(), remaining.len()), |(start, length, _)| (start, start + length));
        let parts = [(&remaining[..start], other_url.clone()), (&remaining[start..end], first.map(|it| it.2.clone()))];
        cell.links
            .extend(parts.into_iter().filter(|part| !part.0.is_empty()).map(|(text, url)| (text.to_owned(), url)));
        remaining = &remaining[end..];
    }
}
