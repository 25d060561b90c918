//! Reads delimited text: CSV and its dialects, or whitespace-separated tokens.

use csv::StringRecord;
use itertools::Itertools;

use super::csv_record::RecordReader;
use super::row::{Row, RowKind};
use super::sampled::Table;
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::format::has_networkx_comments;
use crate::import::input::Input;
use crate::import::options::Separator;
use crate::import::{exported, headers, values};
use crate::text::unescape_formula;

/// In priority order: if a file contains both, a comma is more likely than a tab to be part of a name.
const SEPARATORS: [u8; 4] = *b"\t;,|";
const SAMPLE_LINES: usize = 200;
const PROGRESS_BYTES: usize = 1 << 20;

pub(super) fn open_table(
    input: &Input,
    builder: &mut ImportBuilder,
    read_table: impl FnOnce(Table, &mut ImportBuilder) -> Result<()>,
) -> Result<()> {
    let options = builder.options;
    let is_export = [&exported::EDGE_COLUMNS[..], &exported::NODE_COLUMNS]
        .iter()
        .any(|names| input.text.starts_with(&names.join(",")));
    let comment = options.comment.as_deref().or(is_export.then_some(""));
    let comment = comment.or(has_networkx_comments(&input.text).then_some("#"));
    let specified = options.separator.filter(|_| builder.is_first_source());
    let separator = specified.unwrap_or_else(|| detect_separator(&input.text, comment));
    builder.add_format_detail(format!("separated by {}", separator.describe()));
    let create_reader = || {
        let records = if let Separator::Byte(byte) = separator {
            Some(RecordReader::new(&input.text, byte, is_export))
        } else {
            None
        };
        LineReader { input, comment, records, is_text_quoted: None, offset: 0, line: 1, reported_offset: 0 }
    };
    let scan_rows = |visit: &mut dyn FnMut(&Row) -> bool| {
        let (mut lines, mut row) =
            (LineReader { reported_offset: input.text.len(), ..create_reader() }, Row::default());
        // The main pass reports any error.
        while !input.task.is_cancelled() && lines.read_row(&mut row).unwrap_or(false) && visit(&row) {}
    };
    let mut lines = create_reader();
    let has_guards = is_export && !options.verbatim;
    let mut read_row = |row: &mut Row| {
        let has_row = lines.read_row(row)?;
        if has_guards && row.cells.as_slice().contains('\'') {
            row.cells = row.cells.iter().map(unescape_formula).collect();
        }
        Ok(has_row)
    };
    let mut table = Table::new(&input.origin, None, &mut read_row, builder)?;
    table.max_row_count = input.text.bytes().filter(|&byte| byte == b'\n').count().min(input.text.len() / 2) + 1;
    table.scan_rows = Some(&scan_rows);
    table.is_tab_separated = separator == Separator::Byte(b'\t');
    read_table(table, builder)
}

/// Classifies the first line of `text`. `comment` overrides the comment detection.
#[inline]
fn classify_line(text: &str, comment: Option<&str>) -> RowKind {
    match (comment, text.as_bytes()) {
        (Some(marker), _) if !marker.is_empty() && text.starts_with(marker) => RowKind::Comment,
        (Some(_), _) => RowKind::Data,
        (None, [b'#' | b'%'] | [b'#' | b'%', b' ' | b'\t' | b'\n' | b'#' | b'%' | b'-' | b'=', ..]) => RowKind::Comment,
        // The last two patterns are a Markdown code fence and Excel's `sep=` directive.
        (None, [b'/', b'/', b' ', ..] | [b'`', b'`', b'`', ..] | [b's', b'e', b'p', b'=', _, b'\n', ..]) => {
            RowKind::Comment
        }
        // The delimiter row of a Markdown table.
        (None, [b'|', b'-' | b':', b'-', ..] | [b'|', b' ', b'-' | b':', b'-', b'-', ..]) => RowKind::Comment,
        // The rules that psql, MySQL and sqlite3 draw.
        (None, [b'-' | b'+', b'-', b'-', ..]) if is_rule(text) => RowKind::Comment,
        // The metadata of SPMF.
        (None, [b'@', ..]) if text.starts_with("@ITEM=") || text.starts_with("@CONVERTED_FROM") => RowKind::Comment,
        (None, [b'#', ..])
            if text.split(['\t', ';', ',', '|', ' ', '\n']).next().is_some_and(values::is_missing_marker) =>
        {
            RowKind::Data
        }
        (None, [b'#' | b'%', ..]) => RowKind::PossibleComment,
        (None, _) => RowKind::Data,
    }
}

fn is_rule(text: &str) -> bool {
    text.bytes().take_while(|&byte| byte != b'\n').all(|byte| b"-+|, \t\r".contains(&byte))
}

/// Returns the separator that yields a known header, or else the most lines with an equal cell count. Generic dialect
/// detectors use only uniformity, which fails on two columns of names such as `Doe, J`.
fn detect_separator(text: &str, comment: Option<&str>) -> Separator {
    if let [b's', b'e', b'p', b'=', byte, b'\n', ..] = text.as_bytes() {
        return Separator::Byte(*byte);
    }
    let is_data = |line: &&str| {
        !line.trim().is_empty() && classify_line(line.trim_start_matches(' '), comment) != RowKind::Comment
    };
    let lines: Vec<&str> = text.lines().filter(is_data).take(SAMPLE_LINES).collect();
    let has_dictionary = |line: &&str| split_tokens(line).nth(2).is_some_and(|it| it.is_ok_and(values::is_dictionary));
    if !lines.is_empty() && lines.iter().all(has_dictionary) {
        return Separator::Spaces;
    }
    let sample = lines.join("\n");
    let score_separator = |separator: u8| {
        let (mut reader, mut row, mut rest) =
            (RecordReader::new(&sample, separator, false), Row::default(), sample.as_str());
        let mut rows = Vec::new();
        while !rest.is_empty() {
            // After an error, continue with the next line.
            let length =
                reader.read_record(rest, &mut row).unwrap_or(rest.find('\n').map_or(rest.len(), |end| end + 1));
            rows.push(row.cells.clone());
            rest = &rest[length..];
        }
        let is_header = |row: &StringRecord| {
            headers::has_endpoint_names(row.iter())
                || row.len() > 1 && (headers::is_node_header(&row[0]) || row.iter().any(|cell| cell.contains(":ID")))
        };
        let has_header = rows.iter().take(Table::HEADER_SEARCH_ROWS).any(is_header);
        let widths = rows.iter().map(StringRecord::len).filter(|&width| width > 1).counts();
        let splits_majority = widths.values().sum::<usize>() * 2 >= rows.len();
        (has_header || splits_majority).then_some((has_header, *widths.values().max()?))
    };
    let best =
        SEPARATORS.into_iter().rev().filter_map(|byte| Some((score_separator(byte)?, byte))).max_by_key(|best| best.0);
    // Columns of numbers may mix tabs with spaces, or have decimal commas.
    let is_spaced_numbers = |line: &&str| {
        let mut tokens = line.split_whitespace();
        line.trim().contains(' ')
            && tokens.all(|token| !token.starts_with(',') && values::parse_number(token).is_some())
    };
    let has_spaced_header = |lines: &[&str]| {
        headers::has_endpoint_names(lines[0].split_whitespace())
            && lines.iter().map(|line| split_tokens(line).count()).all_equal()
    };
    match best {
        Some(((true, _), byte)) => Separator::Byte(byte),
        Some(_) if has_spaced_header(&lines) && !lines[0].contains(SEPARATORS.map(char::from)) => Separator::Spaces,
        Some((_, byte)) if !lines.iter().any(is_spaced_numbers) => Separator::Byte(byte),
        // A node list has one column, even if its names contain spaces.
        None if lines.first().is_some_and(|line| headers::is_node_header(line)) => Separator::Byte(b','),
        _ => Separator::Spaces,
    }
}

struct LineReader<'a> {
    input: &'a Input<'a>,
    comment: Option<&'a str>,
    /// `None` for whitespace-separated text.
    records: Option<RecordReader>,
    /// Whether every token of the first row was in quotes.
    is_text_quoted: Option<bool>,
    /// Byte offset of the next row.
    offset: usize,
    line: u64,
    reported_offset: usize,
}

impl LineReader<'_> {
    fn read_row(&mut self, row: &mut Row) -> Result<bool> {
        let (text, origin) = (self.input.text.as_str(), &self.input.origin);
        if self.offset >= self.reported_offset + PROGRESS_BYTES {
            self.input.task.advance((self.offset - std::mem::replace(&mut self.reported_offset, self.offset)) as u64);
        }
        let start = self.offset;
        let rest = text[start..].trim_start_matches('\n');
        if rest.is_empty() {
            return Ok(false);
        }
        self.offset = text.len() - rest.len();
        self.line += (self.offset - start) as u64;
        (row.line, row.kind) = (self.line, classify_line(rest.trim_start_matches(' '), self.comment));
        let (length, lines) = match &mut self.records {
            Some(records) if row.kind != RowKind::Comment => {
                let length =
                    records.read_record(rest, row).map_err(|error| origin.create_error_at(self.line, error))?;
                if row.kind == RowKind::PossibleComment && row.is_hashtag() {
                    row.kind = RowKind::Hashtag;
                }
                let newline_count = if row.quoted_count > 0 { row.cells.as_slice().matches('\n').count() } else { 0 };
                (length, 1 + newline_count as u64)
            }
            _ => {
                let line = rest.split_inclusive('\n').next().unwrap_or(rest);
                row.clear();
                row.quoted_count = line.matches('"').count() / 2;
                if row.kind == RowKind::Comment {
                    row.cells.push_field(line);
                } else {
                    let is_text_quoted = self.is_text_quoted == Some(true) && !line.contains("\"NA\"");
                    push_tokens(line, is_text_quoted, row).map_err(|error| origin.create_error_at(self.line, error))?;
                    self.is_text_quoted.get_or_insert(row.quoted_count == row.cells.len());
                }
                (line.len(), 1)
            }
        };
        self.offset += length;
        self.line += lines;
        Ok(true)
    }
}

fn push_tokens(line: &str, is_text_quoted: bool, row: &mut Row) -> Result<(), ParseError> {
    for (index, token) in split_tokens(line).enumerate() {
        match token? {
            "#" if index >= 2 => break,
            token if index >= 2 && values::is_dictionary(token) => {
                row.cells.push_field(&line[line.find('{').unwrap_or(0)..]);
                break;
            }
            token => row.push_unquoted(token, is_text_quoted),
        }
    }
    Ok(())
}

/// Splits `line` at whitespace. A token in double quotes may contain spaces.
pub(in crate::import) fn split_tokens(mut line: &str) -> impl Iterator<Item = Result<&str, ParseError>> {
    std::iter::from_fn(move || {
        let rest = line.trim_ascii_start();
        let split = match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').ok_or(ParseError::UnclosedQuote),
            None if rest.is_empty() => return None,
            None => Ok(rest.split_at(rest.bytes().position(|byte| byte.is_ascii_whitespace()).unwrap_or(rest.len()))),
        };
        line = split.as_ref().map_or("", |(_, remainder)| remainder);
        Some(split.map(|(token, _)| token))
    })
}
