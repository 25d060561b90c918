//! One row of text cells.

use std::borrow::Cow;

use csv::StringRecord;
use itertools::Itertools;
use rusqlite::types::ValueRef;

use crate::graph::trim_whitespace;
use crate::import::error::{Excerpt, ParseError};
use crate::import::spelling::decode_or_hex;
use crate::import::{headers, numbers, values};

pub(super) const COMMENT_PREFIXES: [char; 2] = ['#', '%'];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum RowKind {
    #[default]
    Data,
    /// The only cell is the whole line.
    Comment,
    /// Starts with a comment prefix that may be part of a name, as in `#rust`.
    PossibleComment,
    /// A possible comment whose first cell is a single word, followed by a separator other than a space.
    Hashtag,
}

#[derive(Clone, Debug, Default)]
pub(in crate::import) struct Row {
    pub cells: StringRecord,
    /// The 1-based line or row number.
    pub line: u64,
    pub(super) kind: RowKind,
    /// Whether an empty cell stands for an explicit missing value, such as a spreadsheet error.
    pub has_missing: bool,
    /// The number of cells that were in quotes.
    pub(super) quoted_count: usize,
}

impl Row {
    pub(super) fn clear(&mut self) {
        self.cells.clear();
        (self.has_missing, self.quoted_count) = (false, 0);
    }

    pub(super) fn push_missing(&mut self) {
        self.cells.push_field("");
        self.has_missing = true;
    }

    /// Returns the trimmed cell, or an empty string if `column` is out of range.
    #[inline]
    pub fn get(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", trim_whitespace)
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(trim_whitespace)
    }

    /// The cell count, excluding trailing empty cells.
    #[inline]
    pub fn width(&self) -> usize {
        (0..self.cells.len()).rfind(|&column| !self.get(column).is_empty()).map_or(0, |last| last + 1)
    }

    /// Returns the first cell that is not empty.
    #[inline]
    pub fn get_first_value(&self) -> &str {
        self.iter().find(|cell| !cell.is_empty()).unwrap_or_default()
    }

    /// Returns the cells as integers, or `None` if one is not a non-negative integer.
    pub fn parse_integers(&self) -> Option<Vec<u64>> {
        self.iter().take(self.width()).map(|cell| cell.parse().ok()).collect()
    }

    /// Replaces the cell in `column`, if the row has one.
    pub fn set_cell(&mut self, column: usize, value: &str) {
        self.cells = self.iter().enumerate().map(|(index, cell)| if index == column { value } else { cell }).collect();
    }

    /// Appends a field that was not in quotes. If other text `is_quoted`, as R writes it, `NA` is a missing value.
    #[inline]
    pub(super) fn push_unquoted(&mut self, field: &str, is_text_quoted: bool) {
        let trimmed = field.trim_ascii();
        if values::is_missing_marker(trimmed) || is_text_quoted && trimmed == "NA" {
            return self.push_missing();
        }
        // `="007"` makes a spreadsheet keep the leading zeros.
        let digits = trimmed.strip_prefix("=\"").and_then(|text| text.strip_suffix('"'));
        self.cells.push_field(digits.filter(|text| text.bytes().all(|byte| byte.is_ascii_digit())).unwrap_or(field));
    }

    /// Whether the row is a spreadsheet's totals row.
    pub fn is_totals_row(&self) -> bool {
        let is_sum = |cell: &str| cell.is_empty() || numbers::is_numeric(cell);
        self.iter().skip_while(|cell| cell.is_empty()).skip(1).all(is_sum)
            && headers::is_total_header(self.get_first_value())
    }

    /// Whether the first cell is a single word such as `#rust`, and not prose or a commented-out number.
    pub(super) fn is_hashtag(&self) -> bool {
        let word = self.get(0).trim_start_matches(COMMENT_PREFIXES);
        !word.contains(char::is_whitespace) && !word.ends_with(':') && values::parse_number(word).is_none()
    }

    pub(super) fn to_ambiguous_comment_error(&self) -> ParseError {
        ParseError::AmbiguousComment(self.to_excerpt(), self.get(0).chars().next().unwrap_or(COMMENT_PREFIXES[0]))
    }

    pub(super) fn to_excerpt(&self) -> Excerpt {
        (&self.iter().join(", ")).into()
    }
}

pub(super) fn format_sql_value(value: ValueRef<'_>) -> Cow<'_, str> {
    match value {
        ValueRef::Null => "".into(),
        ValueRef::Integer(value) => value.to_string().into(),
        ValueRef::Real(value) => value.to_string().into(),
        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => decode_or_hex(bytes),
    }
}
