//! Recognises the rows that tools and people append below a table.

use super::row::Row;
use crate::import::headers;

/// Whether `row` has the form of a footer. It is one only if no data row follows it.
#[inline]
pub(super) fn is_footer(row: &Row, previous_line: u64, table_width: usize) -> bool {
    let first = row.get_first_value();
    if table_width > 1 && table_width != usize::MAX && row.width() == 1 {
        // A note in a spreadsheet, or the row count that psql, MySQL and sqlcmd print.
        let is_note = first.contains(' ') && (row.line > previous_line + 1 || first.contains(": "));
        if is_note || is_row_count(first) {
            return true;
        }
    }
    matches!(first.as_bytes(), [b'T' | b't' | b'S' | b's' | b'G' | b'g', ..]) && row.is_totals_row()
        || row.cells.len() < table_width && is_row_count(&row.iter().collect::<Vec<_>>().join(" "))
}

fn is_row_count(text: &str) -> bool {
    let mut words = text.trim_matches(['(', ')']).split(' ');
    words.next().is_some_and(|count| count.parse::<u64>().is_ok())
        && words.next().is_some_and(|word| headers::contains_word("row rows", word))
}
