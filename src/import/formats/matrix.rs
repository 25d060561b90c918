//! Reads adjacency and incidence matrices, with or without row and column names. Each non-zero cell is an edge from its
//! row to its column.

use std::collections::HashSet;

use itertools::Itertools;

use super::numbered::is_nonzero;
use crate::Result;
use crate::graph::NodeId;
use crate::import::builder::{ImportBuilder, MISSING_VALUES, ParsedEdge};
use crate::import::error::ParseError;
use crate::import::numbers::NumberFormat;
use crate::import::table::{Row, Table};
use crate::import::{headers, nodes, numbers, values};

/// The positions of the row and column names, detected from the sample.
struct MatrixLayout<'a> {
    /// The first row, if it contains the column names.
    header: Option<&'a Row>,
    body: &'a [Row],
    /// 1 if the first column contains the row names, otherwise 0.
    name_column_count: usize,
    columns: usize,
    /// Whether `body` contains every row of the matrix.
    is_complete: bool,
}

fn is_value(cell: &str) -> bool {
    is_nonzero(cell).is_ok() || numbers::is_numeric(cell)
}

impl<'a> MatrixLayout<'a> {
    fn detect(table: &'a Table, has_header: Option<bool>) -> Option<Self> {
        let rows = table.sample();
        let start = rows.iter().take(Table::HEADER_SEARCH_ROWS).position(|row| row.width() > 1 || rows.len() == 1)?;
        let (first, later_rows) = rows[start..].split_first()?;
        let width = later_rows.iter().map(|row| row.cells.len()).max().unwrap_or(first.cells.len());
        // An empty top-left cell indicates row and column names, unless the matrix writes zeros as empty cells.
        let has_corner = first.get(0).is_empty()
            && first.width() > 1
            && first.iter().take(first.width()).skip(1).all(|cell| !cell.is_empty());
        let is_short = first.cells.len() + 1 == width;
        let has_header_row = has_header.unwrap_or(has_corner || is_short || !first.iter().skip(1).all(is_value));
        let body = if has_header_row { later_rows } else { &rows[start..] };
        let has_row_names = has_header_row && (has_corner || is_short) || !body.iter().all(|row| is_value(row.get(0)));
        let name_column_count = usize::from(has_row_names);
        let columns =
            if has_header_row { first.width() + usize::from(is_short) } else { body.iter().map(Row::width).max()? };
        Some(Self {
            header: has_header_row.then_some(first),
            body,
            name_column_count,
            columns: columns.checked_sub(name_column_count)?,
            is_complete: table.is_fully_sampled(),
        })
    }

    fn get_column_names(&self) -> Option<Vec<&'a str>> {
        let header = self.header?;
        Some(header.iter().take(header.width()).skip(header.width() - self.columns).collect())
    }

    fn iter_row_names(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let name_column_count = self.name_column_count;
        self.body.iter().filter(move |_| name_column_count == 1).map(|row| row.get(0))
    }

    fn iter_cells(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let name_column_count = self.name_column_count;
        self.body.iter().flat_map(move |row| row.iter().skip(name_column_count))
    }

    fn is_square(&self) -> bool {
        if self.is_complete { self.body.len() == self.columns } else { self.body.len() <= self.columns }
    }
}

/// Whether a table is a matrix rather than a list of edges.
pub(in crate::import) fn is_matrix(table: &Table, builder: &ImportBuilder) -> bool {
    let Some(layout) =
        MatrixLayout::detect(table, builder.options.get_has_header()).filter(|_| table.header().is_none())
    else {
        return false;
    };
    let is_edge_list_header = |header: &Row| headers::has_endpoint_names(header.iter());
    let is_konect = table.comments().first().is_some_and(|line| line.starts_with('%'));
    if is_konect || layout.columns < 2 || layout.body.is_empty() || layout.header.is_some_and(is_edge_list_header) {
        return false;
    }
    let names: HashSet<&str> = layout.get_column_names().into_iter().flatten().collect();
    let has_corner = layout.header.is_some_and(|header| header.get(0).is_empty());
    let has_both_names = layout.name_column_count == 1 && layout.header.is_some();
    let has_same_names = has_both_names && layout.iter_row_names().all(|name| names.contains(name));
    if !layout.iter_cells().all(is_value) {
        // The matrix reader then reports the non-numeric cell.
        return has_same_names && has_corner;
    }
    let zero_count = layout.iter_cells().filter(|cell| matches!(is_nonzero(cell), Ok(false))).count();
    let is_binary =
        layout.iter_cells().all(|cell| values::parse_number(cell).is_none_or(|value| value == 0.0 || value == 1.0));
    let is_large = layout.columns >= 3
        && (is_binary || layout.columns > 3 && layout.is_square() && zero_count >= layout.body.len());
    let is_node_table = layout.header.is_some_and(|header| headers::is_node_header(header.get(0)));
    has_same_names
        || has_both_names && has_corner && !layout.iter_row_names().all(is_value)
        || is_large && !is_node_table && (has_both_names || layout.is_square() || layout.columns > 4)
}

/// Rejects a matrix whose row names are not in the first column, which would be misread as an edge list.
pub(in crate::import) fn check_row_names_come_first(table: &Table) -> Result<()> {
    let Some(names) = table.header() else { return Ok(()) };
    let column_set: HashSet<&str> = names.iter().map(String::as_str).collect();
    let unnamed = names.iter().position(String::is_empty).filter(|&column| column > 0);
    match unnamed.filter(|&column| table.are_all_values(column, |cell| column_set.contains(cell))) {
        Some(column) => Err(table.origin.create_error(ParseError::RowNamesNotFirst(column + 1))),
        None => Ok(()),
    }
}

pub(in crate::import) fn read_matrix(mut table: Table, builder: &mut ImportBuilder) -> Result<()> {
    let origin = table.origin;
    let layout = MatrixLayout::detect(&table, builder.options.get_has_header())
        .ok_or_else(|| origin.create_error(ParseError::Empty))?;
    let (name_column_count, is_square) = (layout.name_column_count, layout.is_square());
    let mut column_names: Vec<String> = match layout.get_column_names() {
        Some(names) => names.into_iter().map(str::to_owned).collect(),
        None if name_column_count == 1 && is_square && layout.is_complete => {
            layout.iter_row_names().map(str::to_owned).collect()
        }
        None => (1..=if is_square { layout.columns } else { layout.columns.max(table.width() - name_column_count) })
            .map(|number| number.to_string())
            .collect(),
    };
    let first_line = layout.header.or(layout.body.first()).map_or(1, |row| row.line);
    if let Some(name) = column_names.iter().find(|name| name.is_empty()).or(column_names.iter().duplicates().next()) {
        return Err(
            origin.create_error_at(first_line, ParseError::unexpected("a different name for each column", name))
        );
    }
    let column_count = column_names.len();
    // pandas calls the margins of a cross table `All`.
    let has_margins = column_names.last().is_some_and(|name| name == "All")
        && (!layout.is_complete || layout.iter_row_names().last() == Some("All"));
    let is_total = |name: &str| headers::is_total_header(name) || has_margins && name == "All";
    if let Some(name) = column_names.pop_if(|name| name_column_count == 1 && is_total(name)) {
        builder.add_note(format!("column '{name}' is skipped as a column of totals"));
    }
    let number_format = NumberFormat::detect(layout.iter_cells(), builder.options.decimal_separator);
    // Row 1 and column 1 are one node only if the matrix is square.
    let are_numbers = layout.iter_row_names().all(is_value)
        && (name_column_count == 0 || column_names.iter().all(|name| is_value(name)));
    let default_types =
        if are_numbers && !is_square && !builder.options.same_nodes { ["row", "column"] } else { [""; 2] };
    let types = [0, 1].map(|side| builder.options.get_endpoint_types()[side].unwrap_or(default_types[side]));
    let add_node = |side: usize, name: &str, builder: &mut ImportBuilder| -> Result<NodeId, ParseError> {
        let colon = if types[side].is_empty() { "" } else { ":" };
        let id = builder.graph.add_node(&[types[side], colon, name].concat());
        nodes::assign_label(builder, id, types[side]).map(|()| id)
    };
    let targets: Result<Vec<NodeId>, _> = column_names.iter().map(|name| add_node(1, name, builder)).collect();
    let targets = targets.map_err(|error| origin.create_error(error))?;
    builder.add_format_detail("a matrix with an edge from row to column for each cell that is not 0");
    let is_binary = layout.iter_cells().all(|cell| values::parse_boolean(cell).is_some());
    let first_body_line = layout.body.first().map_or(u64::MAX, |row| row.line);
    let (header_line, mut rows) = (layout.header.map(|header| header.line), 0);
    let (mut row_names, column_set) = (Vec::new(), column_names.iter().map(String::as_str).collect::<HashSet<_>>());
    // R renames the column `sea cow` to `sea.cow`, and `7` to `X7`.
    let is_mangled_by_r = |column: &str, row: &str| {
        let [column_key, row_key] = [column, row].map(headers::normalize_name);
        !column_set.contains(row) && (column_key == row_key || column.starts_with('X') && column_key[1..] == row_key)
    };
    table.remove_width_limit();
    table.for_each_row(builder, |builder, row| {
        if row.line < first_body_line {
            if Some(row.line) != header_line {
                builder.increment_counter("lines above the table skipped", row.line);
            }
            return Ok(());
        }
        if row.width() > name_column_count + column_count || row.cells.len() < name_column_count + column_count {
            return Err(ParseError::FieldCount { actual: row.cells.len(), expected: name_column_count + column_count });
        }
        rows += 1;
        let source = match (name_column_count, column_names.get(rows - 1)) {
            (1, _) if row.get(0).is_empty() => return Err(ParseError::MissingNode),
            (1, _) if is_total(row.get(0)) => {
                builder.increment_counter("rows of totals skipped", row.line);
                return Ok(());
            }
            (1, Some(name)) if types == ["", ""] && is_square && is_mangled_by_r(name, row.get(0)) => {
                row_names.push((targets[rows - 1], row.get(0).to_owned()));
                targets[rows - 1]
            }
            (1, _) => add_node(0, row.get(0), builder)?,
            (_, Some(name)) if is_square => add_node(0, name, builder)?,
            _ => add_node(0, &rows.to_string(), builder)?,
        };
        for (cell, &target) in row.iter().skip(name_column_count).zip(&targets) {
            let number = match cell {
                "0" | "" => continue,
                _ if values::is_missing(cell) => {
                    builder.increment_counter(MISSING_VALUES, row.line);
                    continue;
                }
                _ if numbers::is_numeric(cell) => number_format.normalize(cell)?,
                _ => cell.into(),
            };
            let cell = &*number;
            if is_nonzero(cell)? {
                let record = if is_binary && cell == "1" { None } else { builder.add_weight_record(cell) };
                builder.add_edge(ParsedEdge { record, ..ParsedEdge::new(source, target) }, row.line)?;
            }
        }
        Ok(())
    })?;
    builder.graph.rename_nodes(&row_names);
    if is_square && name_column_count == 0 && rows != targets.len() {
        return Err(origin.create_error(ParseError::NotSquare { rows, columns: targets.len() }));
    }
    Ok(())
}
