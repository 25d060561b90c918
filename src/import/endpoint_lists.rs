//! Splits a source or target cell that holds several nodes, such as the recipients of a message.

use std::collections::{HashMap, HashSet};

use itertools::{Either, Itertools};

use super::builder::ImportBuilder;
use super::error::ParseError;
use super::table::Table;
use super::values;

/// The syntax of the lists in one column.
pub(super) struct ListSyntax {
    /// Each of these characters separates two nodes. Empty if a cell is one node.
    separators: String,
}

impl ListSyntax {
    pub fn new(separators: impl IntoIterator<Item = char>) -> Self {
        Self { separators: separators.into_iter().collect() }
    }

    /// Detects lists in `column`, unless the options specify their separator. Returns an error if they may be names.
    pub fn detect(
        table: &Table,
        [column, other_column]: [usize; 2],
        builder: &mut ImportBuilder,
    ) -> Result<Self, ParseError> {
        if let Some(separators) = &builder.options.list_separator {
            return Ok(Self { separators: separators.clone() });
        }
        // Keys such as `2,00` and `3,00` are integers with a decimal comma.
        if table.is_export() || !table.find_float_suffix(column).is_empty() {
            return Ok(Self { separators: String::new() });
        }
        let [cells, other_cells] = [column, other_column].map(|it| table.iter_values(it).unique().collect_vec());
        let mut ambiguity = None;
        for separators in [";,", ";", ",", "|"] {
            let syntax = Self { separators: separators.to_owned() };
            let lists = cells.iter().copied().filter(|cell| syntax.split_cell(cell).nth(1).is_some()).collect_vec();
            if lists.is_empty() {
                continue;
            }
            let cell_counts: HashMap<&str, usize> =
                cells.iter().chain(&other_cells).unique().flat_map(|cell| syntax.split_cell(cell).unique()).counts();
            let has_recurring_item = |list: &&str| syntax.split_cell(list).any(|item| cell_counts[item] > 1);
            let has_only_addresses = |list: &&str| syntax.split_cell(list).all(|item| item.contains('@'));
            // If both columns have brackets, these are names such as the coordinates `[0, 1]`.
            let are_arrays = separators == ","
                && cells.iter().all(|cell| strip_brackets(cell).is_some())
                && other_cells.iter().all(|cell| strip_brackets(cell).is_none())
                && lists.iter().any(|list| has_recurring_item(list) || list[1..].starts_with(['"', '\'']));
            if are_arrays || lists.iter().all(has_only_addresses) {
                let name = table.get_column_name(column);
                builder.add_note(format!("column '{name}' has lists of nodes; `list_separator=''` keeps each whole"));
                return Ok(syntax);
            }
            // Names often contain a comma or a bar, and share a part, as `Doe, J` and `Doe, K` do.
            let names: HashSet<&str> = cells.iter().chain(&other_cells).copied().collect();
            let is_integer = |cell: &str| cell.bytes().all(|byte| byte.is_ascii_digit());
            let has_integer_keys = other_cells.iter().copied().all(is_integer);
            // Lists are on one side of an edge, so a semicolon in every cell of the other column is part of the names.
            let has_single_keys = other_cells.iter().any(|cell| !cell.contains(';'));
            let is_plausible = |list: &&&str| {
                has_only_addresses(list)
                    || has_integer_keys && syntax.split_cell(list).all(is_integer)
                    || separators == ";" && has_single_keys && has_recurring_item(list)
                    || syntax.split_cell(list).all(|item| names.contains(item)) && strip_brackets(list).is_none()
            };
            if separators.len() == 1 && lists.iter().filter(is_plausible).count() * 2 > lists.len() {
                ambiguity.get_or_insert(ParseError::AmbiguousList { example: lists[0].into(), separators });
            }
        }
        ambiguity.map_or(Ok(Self { separators: String::new() }), Err)
    }

    /// Iterates over the non-empty keys in `cell`. A list may be in brackets, and its items in quotes.
    #[inline]
    pub fn split_cell<'a>(&self, cell: &'a str) -> impl Iterator<Item = &'a str> {
        if self.separators.is_empty() {
            return Either::Left(Some(cell).filter(|cell| !cell.is_empty()).into_iter());
        }
        let mut rest = strip_brackets(cell).unwrap_or(cell);
        let is_separator = |character| self.separators.contains(character);
        Either::Right(std::iter::from_fn(move || {
            rest = Some(rest.trim_start_matches(|it: char| is_separator(it) || it.is_whitespace()))
                .filter(|rest| !rest.is_empty())?;
            let quote = rest.chars().next().filter(|first| ['"', '\''].contains(first));
            let closing_quote = quote.and_then(|quote| rest[1..].find(quote)).map_or(0, |length| length + 1);
            let end = rest[closing_quote..].find(is_separator).map_or(rest.len(), |length| closing_quote + length);
            let item = rest.split_at(end).0.trim_end();
            rest = &rest[end..];
            Some(values::strip_quotes(item).map(str::trim).filter(|key| !key.is_empty()).unwrap_or(item))
        }))
    }
}

/// Returns the contents of an array of JSON, Python or PostgreSQL.
fn strip_brackets(cell: &str) -> Option<&str> {
    [('[', ']'), ('{', '}')].into_iter().find_map(|(open, close)| cell.strip_prefix(open)?.strip_suffix(close))
}
