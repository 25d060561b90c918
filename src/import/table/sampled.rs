//! A stream of text rows. The first rows are buffered as a sample for layout detection.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use rusqlite::Connection;

use super::footer::is_footer;
use super::keys::{self, KeyReference};
use super::row::{Row, RowKind};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::{Excerpt, ParseError};
use crate::import::origin::{Cause, Origin};
use crate::import::{exported, headers, limits, values};

const SAMPLE_ROWS: usize = 2_000;
const SAMPLE_CELLS: usize = 1_000_000;

/// The number of rows whose nodes are prefetched together.
const LOOKAHEAD_ROWS: usize = 64;

const SKIPPED_FOOTERS: &str = "totals and notes below the table skipped";
pub(super) const SKIPPED_COMMENTS: &str = "comment lines skipped";

/// Reads the next row into its argument. Returns false at the end of the input.
type RowReader<'a> = &'a mut dyn FnMut(&mut Row) -> Result<bool>;

/// Calls its argument for each row of a second pass over the input, until that returns false.
type RowScanner<'a> = &'a dyn Fn(&mut dyn FnMut(&Row) -> bool);

pub(in crate::import) struct Table<'a> {
    pub origin: &'a Origin,
    pub(super) header: Option<Vec<String>>,
    /// Whether header detection has finished.
    pub(super) is_header_resolved: bool,
    /// The comment lines above the first row.
    pub(super) comments: Vec<String>,
    pub(super) sample: Vec<Row>,
    remaining_rows: Option<RowReader<'a>>,
    pub(super) width: usize,
    pub is_tab_separated: bool,
    /// An upper bound on the number of rows, or 0 if none is known.
    pub max_row_count: usize,
    /// Set for text, whose cells have no types.
    pub(super) scan_rows: Option<RowScanner<'a>>,
    /// For a query: its connection, and the table that each column references.
    pub(super) keys: Option<(&'a Connection, Vec<Option<KeyReference>>)>,
}

impl<'a> Table<'a> {
    /// Number of leading rows that are searched for a header.
    pub const HEADER_SEARCH_ROWS: usize = 30;

    /// Reads the sample. `header` is set for sources that store column names separately from the rows.
    pub(super) fn new(
        origin: &'a Origin,
        header: Option<Vec<String>>,
        read_row: RowReader<'a>,
        builder: &mut ImportBuilder,
    ) -> Result<Self> {
        let (mut comments, mut sample, mut cells) = (Vec::new(), Vec::new(), 0);
        let (mut row, mut has_more) = (Row::default(), true);
        while has_more && sample.len() < SAMPLE_ROWS && cells < SAMPLE_CELLS {
            builder.task.check_cancelled()?;
            has_more = read_row(&mut row)?;
            if has_more && row.kind == RowKind::Comment {
                builder.increment_counter(SKIPPED_COMMENTS, row.line);
                comments.extend(sample.is_empty().then(|| row.get(0).to_owned()));
            } else if has_more && row.cells.len() > limits::MAX_COLUMNS {
                return Err(origin.create_error_at(row.line, ParseError::TooManyColumns));
            } else if has_more && row.width() > 0 {
                cells += row.cells.len();
                sample.push(row.clone());
            }
        }
        let header: Option<Vec<String>> = header.map(|names| names.iter().map(|name| name.trim().into()).collect());
        let (is_header_resolved, width) = (header.is_some(), header.as_ref().map_or(0, Vec::len));
        let remaining_rows = has_more.then_some(read_row);
        let mut table = Self {
            origin,
            header,
            is_header_resolved,
            comments,
            sample,
            remaining_rows,
            width,
            is_tab_separated: false,
            max_row_count: 0,
            scan_rows: None,
            keys: None,
        };
        if !is_header_resolved {
            table.width = table.get_modal_width().max(table.sample.first().map_or(0, |row| row.cells.len()).min(2));
            table.remove_sampled_footer(builder);
            table.width = table.get_modal_width();
        }
        Ok(table)
    }

    /// Returns the most frequent cell count. On a tie the later row wins, since it is less likely to be a title.
    fn get_modal_width(&self) -> usize {
        let widths = || self.sample.iter().map(|row| row.cells.len());
        let counts = widths().counts();
        widths().max_by_key(|width| counts[width]).unwrap_or(0)
    }

    pub fn header(&self) -> Option<&[String]> {
        self.header.as_deref()
    }

    pub fn comments(&self) -> &[String] {
        &self.comments
    }

    pub fn width(&self) -> usize {
        self.width
    }

    /// Allows rows that are wider than the sample.
    pub fn remove_width_limit(&mut self) {
        self.width = usize::MAX;
    }

    /// The sampled rows, excluding the header once it has been detected.
    pub fn sample(&self) -> &[Row] {
        &self.sample
    }

    pub fn is_fully_sampled(&self) -> bool {
        self.remaining_rows.is_none()
    }

    /// Iterates over the non-empty cells of `column` in the sample.
    pub fn iter_values(&self, column: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().map(move |row| row.get(column)).filter(|cell| !cell.is_empty())
    }

    /// Whether `column` has at least one value in the sample, and all satisfy `predicate`.
    pub fn are_all_values(&self, column: usize, predicate: impl Fn(&str) -> bool) -> bool {
        self.iter_values(column).next().is_some() && self.iter_values(column).all(predicate)
    }

    /// Whether the header is that of an exported edge table or node table, whose values are exact.
    pub fn is_export(&self) -> bool {
        let has_columns = |columns| self.header().is_some_and(|names| exported::has_columns(names, columns));
        has_columns(&exported::EDGE_COLUMNS) || has_columns(&exported::NODE_COLUMNS)
    }

    /// Whether two columns have a value in common in the sample, apart from the terminator of a triple.
    pub fn have_common_value(&self, [first, second]: [usize; 2]) -> bool {
        let values: HashSet<&str> = self.iter_values(first).collect();
        self.iter_values(second)
            .any(|value| values.contains(value.strip_suffix(" .").unwrap_or(value)) || values.contains(value))
    }

    /// Whether the sampled values of `column` are strictly increasing integers.
    pub fn is_increasing(&self, column: usize) -> bool {
        let numbers: Result<Vec<u64>, _> = self.sample.iter().map(|row| row.get(column).parse()).collect();
        numbers.is_ok_and(|numbers| numbers.is_sorted_by(|previous, next| previous < next))
    }

    /// Returns the header and the sample or, before header detection, the first sampled row and the others.
    pub fn split_header(&self) -> Option<(Vec<&str>, &[Row])> {
        match &self.header {
            Some(names) => Some((names.iter().map(String::as_str).collect(), &self.sample)),
            None => self.sample.split_first().map(|(first, rows)| (first.iter().collect(), rows)),
        }
    }

    /// Whether every data row of the whole input satisfies `predicate`. False if the input cannot be read twice, and the
    /// sample is not all of it.
    pub fn are_all_input_rows(&self, mut predicate: impl FnMut(&Row) -> bool) -> bool {
        let mut is_valid = self.sample.iter().all(&mut predicate);
        if is_valid && !self.is_fully_sampled() {
            let Some(scan_rows) = self.scan_rows else { return false };
            let last_line = self.sample.last().map_or(0, |row| row.line);
            scan_rows(&mut |row| {
                let is_data = row.line > last_line && row.kind != RowKind::Comment && row.width() > 0;
                is_valid = !is_data || self.is_repeated_header(row) || predicate(row);
                is_valid
            });
        }
        is_valid
    }

    /// Whether every value of `column` in the whole input satisfies `predicate`. False unless the input is text.
    pub fn are_all_input_values(&self, column: usize, predicate: impl Fn(&str) -> bool) -> bool {
        let is_valid =
            |row: &Row| row.kind != RowKind::Data || row.get(column).is_empty() || predicate(row.get(column));
        self.scan_rows.is_some()
            && !self.is_export()
            && self.are_all_values(column, &predicate)
            && self.are_all_input_rows(is_valid)
    }

    /// Returns a suffix such as `.0` if `column` contains integers that were all written as floats, as pandas does for a
    /// column with missing values. Returns an empty string otherwise.
    pub fn find_float_suffix(&self, column: usize) -> &'static str {
        let is_common_suffix = |suffix: &&str| {
            let is_float = |value: &str| {
                values::is_missing(value)
                    || value.strip_suffix(suffix).is_some_and(|digits| digits.parse::<i64>().is_ok())
            };
            self.iter_values(column).any(|value| value.ends_with(suffix)) && self.are_all_input_values(column, is_float)
        };
        [".0", ".00", ",0", ",00"].into_iter().find(is_common_suffix).unwrap_or_default()
    }

    /// Moves the footer rows out of a complete sample, so that they do not affect the detection of the layout.
    pub(super) fn remove_sampled_footer(&mut self, builder: &mut ImportBuilder) {
        while self.is_fully_sampled()
            && let [.., previous, last] = &self.sample[..]
            && is_footer(last, previous.line, self.width)
            && !self.sample[..self.sample.len() - 1].iter().any(|row| row.iter().contains(&last.get_first_value()))
        {
            builder.increment_counter(SKIPPED_FOOTERS, last.line);
            self.sample.pop();
        }
    }

    /// Returns the header, or else the first row, for an error message.
    pub fn get_first_row_excerpt(&self) -> Excerpt {
        match (&self.header, self.sample.first()) {
            (None, Some(row)) => row.to_excerpt(),
            (names, _) => (&names.iter().flatten().join(", ")).into(),
        }
    }

    pub fn get_column_name(&self, column: usize) -> String {
        let name = self.header().and_then(|names| names.get(column)).filter(|name| !name.is_empty());
        name.cloned().unwrap_or_else(|| format!("column {}", column + 1))
    }

    /// Returns the index of the column with header `name`, or with the 1-based number `name`.
    pub fn find_column(&self, name: &str) -> Result<usize, ParseError> {
        let (names, key) = (self.header().unwrap_or_default(), headers::normalize_name(name));
        (names.iter().position(|header| header == name))
            .or_else(|| names.iter().position(|header| headers::normalize_name(header) == key))
            .or_else(|| name.parse::<usize>().ok()?.checked_sub(1).filter(|&column| column < self.width))
            .ok_or_else(|| ParseError::ColumnNotFound {
                name: name.into(),
                available: (0..self.width.min(50)).map(|column| self.get_column_name(column)).join(", "),
            })
    }

    pub fn get_key_reference(&self, column: usize) -> Option<&KeyReference> {
        self.keys.as_ref()?.1[column].as_ref()
    }

    pub fn load_display_names(&self, keys: &KeyReference) -> Result<HashMap<String, String>> {
        match (&self.keys, &keys.names_query) {
            (Some((connection, _)), Some(sql)) => Ok(keys::query_display_names(connection, sql)?),
            _ => Ok(HashMap::new()),
        }
    }

    /// Calls `visit` for each data row, checking for cancellation. Adds the source name and line number to an error
    /// from `visit`.
    pub fn for_each_row<E: Into<Cause>>(
        self,
        builder: &mut ImportBuilder,
        visit: impl FnMut(&mut ImportBuilder, &Row) -> Result<(), E>,
    ) -> Result<()> {
        self.for_each_row_with_nodes(&[], builder, visit)
    }

    /// As [`Self::for_each_row`], and prefetches the nodes that the cells of `node_columns` name.
    pub fn for_each_row_with_nodes<E: Into<Cause>>(
        mut self,
        node_columns: &[usize],
        builder: &mut ImportBuilder,
        mut visit: impl FnMut(&mut ImportBuilder, &Row) -> Result<(), E>,
    ) -> Result<()> {
        let (are_ids_numeric, remaining_rows) = (self.are_first_cells_numeric(), self.remaining_rows.take());
        let mut process_row = |row: &Row, builder: &mut ImportBuilder| {
            builder.task.check_cancelled()?;
            let width = row.width();
            if row.has_missing {
                builder.increment_counter("rows with NA or an error in a cell, which is read as missing", row.line);
            }
            if row.kind != RowKind::Data {
                if self.is_comment(row, are_ids_numeric) {
                    // With numeric ids, `#rust 7` may be an edge and `#part 2` a heading.
                    let is_number = |cell| values::parse_number(cell).is_some();
                    if row.kind == RowKind::PossibleComment
                        && self.has_expected_width(row)
                        && row.is_hashtag()
                        && is_number(row.get(1))
                    {
                        return Err(self.origin.create_error_at(row.line, row.to_ambiguous_comment_error()));
                    }
                    builder.increment_counter(SKIPPED_COMMENTS, row.line);
                    return Ok(());
                }
                builder
                    .increment_counter("lines that start with # or %, read as data (`comment` skips them)", row.line);
            }
            if width == 0 {
                Ok(())
            } else if width > self.width {
                Err(self
                    .origin
                    .create_error_at(row.line, ParseError::FieldCount { actual: width, expected: self.width }))
            } else if self.is_repeated_header(row) {
                builder.increment_counter("repeats of the header skipped", row.line);
                Ok(())
            } else {
                visit(builder, row).map_err(|cause| self.origin.create_error_at(row.line, cause))
            }
        };
        self.sample.iter().try_for_each(|row| process_row(row, builder))?;
        let Some(read_row) = remaining_rows else { return Ok(()) };
        let (mut footer, mut previous_line) = (Vec::new(), self.sample.last().map_or(0, |row| row.line));
        // An error of the reader is returned after the rows before it, which may have an earlier one.
        let (mut rows, mut has_more) = (vec![Row::default(); LOOKAHEAD_ROWS], Ok(true));
        while has_more? {
            let mut row_count = 0;
            has_more = Ok(true);
            while row_count < rows.len() && matches!(has_more, Ok(true)) {
                has_more = read_row(&mut rows[row_count]);
                row_count += usize::from(matches!(has_more, Ok(true)));
            }
            let rows = &rows[..row_count];
            builder
                .graph
                .prefetch_nodes(rows.iter().flat_map(|row| node_columns.iter().map(|&column| row.get(column))));
            for row in rows.iter().filter(|row| row.kind != RowKind::Data || row.width() > 0) {
                let may_be_footer = self.keys.is_none() && is_footer(row, previous_line, self.width);
                previous_line = row.line;
                if may_be_footer && builder.graph.find_node(row.get_first_value()).is_none() {
                    footer.push(row.clone());
                    continue;
                }
                if !footer.is_empty() {
                    footer.drain(..).try_for_each(|row| process_row(&row, builder))?;
                }
                process_row(row, builder)?;
            }
        }
        footer.iter().for_each(|row| builder.increment_counter(SKIPPED_FOOTERS, row.line));
        Ok(())
    }

    #[inline]
    fn is_repeated_header(&self, row: &Row) -> bool {
        self.keys.is_none() && self.header().is_some_and(|names| names.len() > 1 && row.iter().eq(names))
    }

    pub(super) fn are_first_cells_numeric(&self) -> bool {
        let mut first_cells =
            self.sample.iter().filter(|row| row.kind == RowKind::Data).map(|row| row.get(0)).peekable();
        first_cells.peek().is_some() && first_cells.all(|cell| values::parse_number(cell).is_some())
    }

    /// A possible comment is data if it has the width of a data row.
    pub(super) fn is_comment(&self, row: &Row, are_ids_numeric: bool) -> bool {
        match row.kind {
            RowKind::Data => false,
            RowKind::Comment => true,
            RowKind::PossibleComment => are_ids_numeric || !self.has_expected_width(row),
            RowKind::Hashtag => !self.has_expected_width(row),
        }
    }

    fn has_expected_width(&self, row: &Row) -> bool {
        row.width() <= self.width && row.cells.len() >= self.width.min(2)
    }
}
