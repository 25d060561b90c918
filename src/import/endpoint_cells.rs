//! Interprets the source and target cells that are empty, missing, or numbers in scientific notation.

use std::borrow::Cow;

use itertools::Itertools;

use super::builder::ImportBuilder;
use super::column_profile::{ContentType, classify_content};
use super::columns::ColumnLayout;
use super::error::ParseError;
use super::options::BlankCells;
use super::role::Role;
use super::table::{Row, Table};
use super::{headers, values};

pub(super) struct EndpointCells<'a> {
    layout: &'a ColumnLayout,
    /// The source and the target column.
    columns: [usize; 2],
    /// Those of `columns` whose keys are integers.
    numeric_columns: Vec<usize>,
    blank_cells: Option<BlankCells>,
    /// Whether the table looks like a pivot table, which names each first endpoint once, above its other edges.
    is_outline: bool,
    /// The last values of the columns up to the first endpoint.
    repeated_cells: Vec<String>,
}

impl<'a> EndpointCells<'a> {
    pub fn new(table: &Table, layout: &'a ColumnLayout, builder: &ImportBuilder) -> Self {
        let columns = layout.get_endpoint_columns();
        let is_numeric =
            |&column: &usize| !table.is_export() && classify_content(table, column) == ContentType::Integer;
        let [first, second] = [columns[0].min(columns[1]), columns[0].max(columns[1])];
        let rows = table.sample();
        // In a list of parents and children, a root has no parent and is a parent in another row.
        let is_root = |row: &Row| row.get(first).is_empty() && table.iter_values(first).contains(&row.get(second));
        let is_outline = rows.first().is_some_and(|row| !row.get(first).is_empty())
            && table.iter_values(second).count() == rows.len()
            && table.iter_values(first).all_unique()
            && !rows.iter().filter(|row| row.get(first).is_empty()).all(is_root)
            && !table.is_export();
        Self {
            layout,
            columns,
            numeric_columns: columns.into_iter().filter(is_numeric).collect(),
            blank_cells: builder.options.blank_cells,
            is_outline,
            repeated_cells: vec![String::new(); first + 1],
        }
    }

    /// Fills repeated cells, and in numeric keys clears `NULL` or `NaN` and expands R's `1e+05`.
    #[inline]
    pub fn normalize_row<'row>(&mut self, row: &'row Row) -> Result<Cow<'row, Row>, ParseError> {
        let mut row = Cow::Borrowed(row);
        if self.blank_cells == Some(BlankCells::Repeat) && !row.has_missing {
            for (column, previous) in self.repeated_cells.iter_mut().enumerate() {
                match row.get(column) {
                    "" => row.to_mut().set_cell(column, previous),
                    value => value.clone_into(previous),
                }
            }
        }
        for &column in &self.numeric_columns {
            let key = row.get(column);
            if key.bytes().all(|byte| byte.is_ascii_digit()) {
                continue;
            } else if values::is_missing(key) {
                row.to_mut().set_cell(column, "");
                row.to_mut().has_missing = true;
            } else if let Some(integer) = expand_scientific_key(key)? {
                row.to_mut().set_cell(column, &integer);
            }
        }
        Ok(row)
    }

    /// Returns whether the endpoints of `row` are nodes. A row with one empty endpoint is an isolated node if that
    /// endpoint is marked as missing, or if the row has no label, time or weight.
    #[inline]
    pub fn check_row(&self, row: &Row, builder: &mut ImportBuilder) -> Result<bool, ParseError> {
        let (present, missing_side) = match self.columns.map(|column| row.get(column)) {
            ["", present] => (present, 0),
            [present, ""] => (present, 1),
            _ => return Ok(true),
        };
        let missing = Role::ENDPOINTS[missing_side].name();
        let has_edge_fields =
            [Role::Label, Role::Time, Role::Weight].iter().any(|&role| !self.layout.get_cell(row, role).is_empty());
        let is_total = row.width() > 2 && present.rsplit(' ').next().is_some_and(headers::is_total_header);
        let description = if row.has_missing {
            "rows with a missing endpoint, which add no edge"
        } else if is_total || row.is_totals_row() {
            builder.increment_counter("rows of totals skipped", row.line);
            return Ok(false);
        } else if present.is_empty() {
            "rows with neither endpoint skipped"
        } else if self.blank_cells.is_none() && self.columns[missing_side] >= row.cells.len() {
            return Err(ParseError::MissingEndpoint(missing));
        } else if self.blank_cells.is_none() && (has_edge_fields || self.is_outline) {
            return Err(ParseError::BlankEndpoint(missing));
        } else {
            "rows with one endpoint, read as a node and no edge"
        };
        builder.increment_counter(description, row.line);
        Ok(true)
    }
}

/// Returns the integer that `key` is in scientific notation. A spreadsheet uses that from 12 digits on, and rounds.
fn expand_scientific_key(key: &str) -> Result<Option<String>, ParseError> {
    const MIN_ROUNDED_EXPONENT: usize = 11;
    let Some((mantissa, exponent)) = key.split_once("e+").or_else(|| key.split_once("E+")) else { return Ok(None) };
    let digit_count = mantissa.bytes().filter(u8::is_ascii_digit).count();
    let is_rounded = |exponent| exponent >= MIN_ROUNDED_EXPONENT && digit_count <= exponent;
    let integer = values::parse_decimal(key).filter(|number| number.is_integer());
    if integer.is_some() && key.contains('E') && exponent.parse().is_ok_and(is_rounded) {
        return Err(ParseError::RoundedKey(key.into()));
    }
    Ok(integer.map(|number| number.normalize().to_string()))
}
