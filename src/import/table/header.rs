//! Detects the start of a table and whether its first row is a header.

use itertools::Itertools;

use super::row::{COMMENT_PREFIXES, Row, RowKind};
use super::sampled::{SKIPPED_COMMENTS, Table};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::column_spec::Columns;
use crate::import::error::ParseError;
use crate::import::{dates, headers, values};

const SKIPPED_TITLES: &str = "lines above the table skipped";

impl Table<'_> {
    /// Skips title rows and removes the header row, if any. `is_header` matches rows that are certainly headers. Any
    /// other first row is compared with the rest of the sample. Idempotent.
    pub fn find_header(&mut self, builder: &mut ImportBuilder, is_header: impl Fn(&Row) -> bool) -> Result<()> {
        if std::mem::replace(&mut self.is_header_resolved, true) {
            return Ok(());
        }
        let (has_header, columns) = match builder.is_first_source() {
            true => (builder.options.get_has_header(), builder.options.columns.as_ref()),
            false => (None, None),
        };
        let has_selected_column = |row: &Row| match columns {
            Some(Columns::Named(selections)) => selections.iter().any(|(_, name)| {
                values::parse_number(name).is_none()
                    && row.iter().any(|cell| headers::normalize_name(cell) == headers::normalize_name(name))
            }),
            _ => false,
        };
        let is_header = |row: &Row| is_header(row) || has_selected_column(row);
        if let Some(index) = self.find_known_header(&is_header).filter(|_| has_header != Some(false)) {
            self.skip_rows(index, builder);
            self.take_header();
            return Ok(());
        }
        self.skip_titles(builder);
        if let Some(row) = self.parse_commented_header().filter(|row| has_header.is_none() && is_header(row)) {
            self.sample.insert(0, row);
            self.take_header();
            return Ok(());
        }
        let Some(first) = self.sample.first() else { return Err(self.origin.create_error(ParseError::Empty)) };
        if first.kind == RowKind::PossibleComment && first.get(0).contains(' ') && has_header != Some(true) {
            return Err(self.origin.create_error_at(first.line, first.to_ambiguous_comment_error()));
        }
        match has_header.or_else(|| self.is_first_row_header(builder)) {
            Some(false) => {
                builder.add_format_detail("no header");
                // Rows may omit trailing empty cells.
                self.width = self.width.max(first.width());
            }
            None if builder.is_first_source() => {
                return Err(self.origin.create_error_at(first.line, ParseError::AmbiguousHeader(first.to_excerpt())));
            }
            // The first cell is not a known node, so the row is more likely a header than an isolated node.
            Some(true) | None => self.take_header(),
        }
        Ok(())
    }

    /// Skips single cells that are separated from the following rows by a blank line, and occur nowhere else.
    pub fn skip_separated_titles(&mut self, builder: &mut ImportBuilder) {
        let is_title = |row: &&Row| {
            let iter_cells = || self.sample.iter().flat_map(Row::iter);
            row.width() == 1 && row.get(0).contains(' ') && iter_cells().filter(|&cell| cell == row.get(0)).count() == 1
        };
        let count = self.sample.iter().take(Self::HEADER_SEARCH_ROWS).take_while(is_title).count();
        if count > 0 && self.sample.get(count).is_some_and(|row| row.line > self.sample[count - 1].line + 1) {
            self.skip_rows(count, builder);
        }
    }

    /// Makes the header of a typed source its first row if that starts with an index, so that it can be read as a matrix.
    pub fn expose_indexed_header(&mut self) {
        let is_indexed = |names: &mut Vec<String>| names.len() > 2 && headers::is_unnamed_header(&names[0]);
        let has_row_names = self.are_all_values(0, |name| values::parse_number(name).is_none());
        let has_numbers =
            (1..self.width).all(|column| self.are_all_values(column, |cell| values::parse_number(cell).is_some()));
        if let Some(mut names) = self.header.take_if(|names| {
            has_row_names && has_numbers && is_indexed(names) && !headers::has_endpoint_names(names.iter())
        }) {
            names[0].clear();
            self.sample.insert(0, Row { cells: names.into(), ..Row::default() });
            self.is_header_resolved = false;
        }
    }

    /// A header after the first row must not share values with the data: a word graph may link `from` to `to`.
    fn find_known_header(&self, is_header: &impl Fn(&Row) -> bool) -> Option<usize> {
        let index = self.sample.iter().take(Self::HEADER_SEARCH_ROWS).position(is_header)?;
        let is_data =
            |row_index: usize| self.sample[row_index].width() > 1 && self.has_recurring_value(row_index, index + 1);
        (index == 0 || !(0..=index).any(is_data)).then_some(index)
    }

    /// Skips single-cell rows that precede a wider table, and comments that were sampled as rows.
    fn skip_titles(&mut self, builder: &mut ImportBuilder) {
        let are_ids_numeric = self.are_first_cells_numeric();
        let is_preamble = |row: &&Row| self.is_comment(row, are_ids_numeric) || self.is_title(row);
        let title_count = self.sample.iter().take(Self::HEADER_SEARCH_ROWS).take_while(is_preamble).count();
        if title_count < self.sample.len() {
            self.skip_rows(title_count, builder);
        }
    }

    /// A spreadsheet pads a title with empty cells, like an isolated node. Other such rows indicate isolated nodes.
    fn is_title(&self, row: &Row) -> bool {
        let is_padded = row.cells.len() > 1;
        let has_isolated_nodes = || {
            self.sample.iter().skip(Self::HEADER_SEARCH_ROWS.min(self.sample.len() / 2 + 1)).any(|row| row.width() == 1)
        };
        self.width > 1 && row.width() == 1 && !(is_padded && has_isolated_nodes())
    }

    fn skip_rows(&mut self, count: usize, builder: &mut ImportBuilder) {
        for row in self.sample.drain(..count) {
            builder
                .increment_counter(if row.kind == RowKind::Data { SKIPPED_TITLES } else { SKIPPED_COMMENTS }, row.line);
        }
    }

    fn take_header(&mut self) {
        let row = self.sample.remove(0);
        let mut names: Vec<String> = row.iter().map(str::to_owned).collect();
        if row.kind != RowKind::Data {
            names[0] = names[0].trim_start_matches(COMMENT_PREFIXES).to_owned();
        }
        // R writes row names without a header for their column.
        let has_row_name = |data: &Row| {
            data.cells.len() == names.len() + 1
                && (data.get(0).parse::<u64>().is_ok() || row.quoted_count == names.len())
        };
        let has_enough_rows = self.sample.len() > 1
            || self.sample.first().is_some_and(|data| data.quoted_count > 0 && row.quoted_count > 0);
        if has_enough_rows
            && self.sample.iter().all(has_row_name)
            && self.iter_values(0).all_unique()
            && self.iter_values(names.len()).next().is_some()
        {
            names.insert(0, String::new());
        }
        self.width = names.len();
        self.header = Some(names);
    }

    /// Parses the last comment before the data as a header, if it has one name per column.
    fn parse_commented_header(&self) -> Option<Row> {
        const SEPARATORS: [char; 4] = ['\t', ',', ';', '|'];
        let line = self.comments.last()?.trim_start_matches(['#', '%', '/']).trim();
        let by_separator: Vec<&str> = line.split(SEPARATORS).collect();
        let mut names = if by_separator.len() > 1 { by_separator } else { line.split_whitespace().collect() };
        // The `#` is itself the header of a row index column.
        if self.comments.last()?.starts_with("#\t") && names.len() + 1 == self.width && self.is_row_index(0) {
            names.insert(0, "");
        }
        (names.len() == self.width).then(|| Row { cells: names.into(), ..Row::default() })
    }

    /// Whether `column` is a row index that starts at 0 or 1.
    fn is_row_index(&self, column: usize) -> bool {
        [0_usize, 1]
            .into_iter()
            .any(|first| (first..).zip(&self.sample).all(|(number, row)| row.get(column).parse() == Ok(number)))
    }

    /// Whether a value of `row` recurs from `start_index` on, in the same column or in the other endpoint column.
    fn has_recurring_value(&self, row: usize, start_index: usize) -> bool {
        let (row, later_rows) = (&self.sample[row], &self.sample[start_index..]);
        let is_in = |cell: &str, column| !cell.is_empty() && later_rows.iter().any(|other| other.get(column) == cell);
        row.iter().enumerate().any(|(column, cell)| is_in(cell, column) || column < 2 && is_in(cell, 1 - column))
    }

    /// Returns `None` if the sample is inconclusive.
    fn is_first_row_header(&self, builder: &ImportBuilder) -> Option<bool> {
        let (first, later_rows) = self.sample.split_first()?;
        let is_value = |cell: &str| values::parse_number(cell).is_some() || dates::is_date(cell);
        let has_digit = |cell: &str| cell.bytes().any(|byte| byte.is_ascii_digit());
        let are_all_below = |column: usize, predicate: &dyn Fn(&str) -> bool| {
            let mut cells = later_rows
                .iter()
                .take(Self::HEADER_SEARCH_ROWS)
                .map(|row| row.get(column))
                .filter(|cell| !cell.is_empty())
                .peekable();
            cells.peek().is_some() && cells.all(predicate)
        };
        let cells = || first.iter().enumerate().filter(|(_, cell)| !cell.is_empty());
        if builder.graph.find_node(first.get(0)).is_some()
            || cells().any(|(_, cell)| is_value(cell))
            || self.has_recurring_value(0, 1)
        {
            Some(false)
        } else if cells().any(|(column, _)| are_all_below(column, &is_value))
            || cells().any(|(_, cell)| headers::is_common_header(cell) && !has_digit(cell))
        {
            Some(true)
        } else if later_rows.is_empty()
            || cells().all(|(column, cell)| has_digit(cell) && are_all_below(column, &has_digit))
        {
            Some(false)
        } else {
            let is_column_name = |(column, cell)| {
                headers::is_common_header(cell) || !has_digit(cell) && are_all_below(column, &has_digit)
            };
            cells().all(is_column_name).then_some(true)
        }
    }
}
