//! Reads one record of separated text. The `csv_core` crate parses the quoted fields.

use csv_core::{ReadFieldResult, ReaderBuilder, Terminator};

use super::row::Row;
use crate::import::error::ParseError;

pub(super) struct RecordReader {
    separator: u8,
    parser: csv_core::Reader,
    buffer: Vec<u8>,
    /// Whether the first record had a quoted field. R then quotes all text, so that an unquoted `NA` is missing.
    is_text_quoted: Option<bool>,
    /// The field count of the previous record.
    previous_width: usize,
    is_export: bool,
}

impl RecordReader {
    /// `text` is the whole input, from which the escape character is detected unless `is_export`.
    pub fn new(text: &str, separator: u8, is_export: bool) -> Self {
        // A backslash escapes a quote if that quote cannot be the end of a field or part of a doubled quote.
        let is_escape = |(index, _): (usize, &str)| {
            text.as_bytes().get(index + 2).is_some_and(|&next| next != separator && !b"\"\r\n".contains(&next))
        };
        let escape = (!is_export && text.match_indices("\\\"").any(is_escape)).then_some(b'\\');
        let parser =
            ReaderBuilder::new().delimiter(separator).terminator(Terminator::Any(b'\n')).escape(escape).build();
        Self { separator, parser, buffer: vec![0; 1024], is_text_quoted: None, previous_width: 0, is_export }
    }

    /// Reads the record at the start of `text` into `row`, and returns its length in bytes.
    pub fn read_record(&mut self, text: &str, row: &mut Row) -> Result<usize, ParseError> {
        let (bytes, mut offset) = (text.as_bytes(), 0);
        row.clear();
        loop {
            let start = offset + bytes[offset..].iter().take_while(|&&byte| byte == b' ').count();
            let quoted = match bytes.get(start) {
                Some(b'"') => self.read_quoted_field(text, start, row)?,
                _ => None,
            };
            offset = quoted.unwrap_or_else(|| {
                // NetworkX does not quote the dictionary that ends each row.
                let is_dictionary = row.cells.len() == 2
                    && !self.is_export
                    && bytes[offset..].starts_with(b"{'")
                    && text[offset..].lines().next().is_some_and(|rest| rest.trim_end().ends_with('}'));
                let separator = if is_dictionary { b'\n' } else { self.separator };
                let length = bytes[offset..].iter().position(|&byte| byte == separator || byte == b'\n');
                let end = length.map_or(bytes.len(), |length| offset + length);
                match self.is_export {
                    true => row.cells.push_field(&text[offset..end]),
                    false => row.push_unquoted(&text[offset..end], self.is_text_quoted == Some(true)),
                }
                end
            });
            offset += 1;
            if bytes.get(offset - 1) != Some(&self.separator) {
                self.is_text_quoted.get_or_insert(row.quoted_count == row.cells.len());
                self.previous_width = row.cells.len();
                return Ok(offset.min(bytes.len()));
            }
        }
    }

    /// Appends the field that starts with a quote at `start`, and returns the offset of its terminator. Returns `None`
    /// if the quote is part of the value, as in `"Big Al" Smith`.
    fn read_quoted_field(&mut self, text: &str, start: usize, row: &mut Row) -> Result<Option<usize>, ParseError> {
        let (mut end, mut length) = (start, 0);
        self.parser.reset();
        loop {
            let is_eof = end == text.len();
            let (result, read, written) = self.parser.read_field(&text.as_bytes()[end..], &mut self.buffer[length..]);
            (end, length) = (end + read, length + written);
            match result {
                ReadFieldResult::InputEmpty => {}
                ReadFieldResult::OutputFull => self.buffer.resize(self.buffer.len() * 2, 0),
                ReadFieldResult::Field { .. } | ReadFieldResult::End => break end -= usize::from(!is_eof),
            }
        }
        let (raw, value) = (text[start..end].trim_ascii_end(), String::from_utf8_lossy(&self.buffer[..length]));
        let quote_count = raw.replace("\\\"", "").matches('"').count();
        let is_closed =
            raw.len() > 1 && raw.ends_with('"') && (quote_count % 2 == 0 || raw.matches('"').count() % 2 == 0);
        let is_multiline = raw.contains('\n');
        // Only a writer that quotes on purpose doubles a quote.
        let may_be_unrelated = is_multiline && !self.is_export && !value.contains('"');
        if is_closed && !(may_be_unrelated && self.spans_whole_records(text, start..end)) {
            row.cells.push_field(&value);
            row.quoted_count += 1;
            Ok(Some(end))
        } else if self.separator == b'\t' || !is_multiline && quote_count % 2 == 0 {
            // Most writers of tab-separated text do not quote, so there an unmatched quote is literal.
            Ok(None)
        } else {
            Err(ParseError::UnclosedQuote)
        }
    }

    /// Whether every line of `text` up to the end of `field` is a complete record by itself. The field is then
    /// enclosed by two unrelated quotes.
    fn spans_whole_records(&self, text: &str, field: std::ops::Range<usize>) -> bool {
        let (end, separator_count) = (field.end, text[field].matches(char::from(self.separator)).count());
        let line_end = text[end..].find('\n').map_or(text.len(), |length| end + length);
        // Two lines are weak evidence, so then every field must have a value.
        let required_count = if text[..line_end].lines().count() > 2 { 2 } else { self.previous_width };
        separator_count + 1 >= self.previous_width
            && text[..line_end].lines().all(|line| {
                let fields = || line.split(char::from(self.separator));
                fields().count() == self.previous_width
                    && fields().take(required_count).all(|field| !field.trim_matches(['"', ' ']).is_empty())
            })
    }
}
