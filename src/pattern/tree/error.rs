//! An error at a position in the text of a query.

use std::fmt;

use unicode_width::UnicodeWidthStr;

/// A longer line is cut to this many characters on each side of the error, so that a terminal does not wrap it.
const MAX_CONTEXT_CHARACTERS: usize = 36;

/// A syntax or name error in a query. It displays the source line with a caret at the error's column.
#[derive(Debug, thiserror::Error)]
pub struct QueryError {
    message: String,
    text: String,
    offset: usize,
}

impl QueryError {
    pub(in crate::pattern) fn new(source: &str, offset: usize, message: impl Into<String>) -> Self {
        Self { message: message.into(), text: source.to_owned(), offset }
    }

    /// The cause, without the position.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// Returns the text of the query before the error, and from the error on.
    pub fn split_text(&self) -> (&str, &str) {
        self.text.split_at(self.offset)
    }
}

impl fmt::Display for QueryError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (before, after) = self.split_text();
        let mut before = before.rsplit('\n').next().unwrap_or_default().replace('\t', " ");
        let mut after = after.lines().next().unwrap_or_default().replace('\t', " ");
        if before.chars().chain(after.chars()).count() > 2 * MAX_CONTEXT_CHARACTERS {
            if let Some((start, character)) = before.char_indices().nth_back(MAX_CONTEXT_CHARACTERS) {
                before.replace_range(..start + character.len_utf8(), "…");
            }
            if let Some((end, _)) = after.char_indices().nth(MAX_CONTEXT_CHARACTERS) {
                after.replace_range(end.., "…");
            }
        }
        write!(f, "{}\n  {before}{after}\n  {}^", self.message, " ".repeat(before.width()))
    }
}
