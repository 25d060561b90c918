//! Rewrites the string literals of printed SQL, so that they contain no control or bidirectional character.

use itertools::Itertools;

use crate::text::is_control_or_bidi;

/// Returns a statement that is equivalent to `sql`, in which such a character in a literal is a function call:
/// `('a' || char(27) || 'b')`. `is_remote` selects Trino's `chr` instead of SQLite's `char`.
pub fn escape_literals(sql: &str, is_remote: bool) -> String {
    let (mut escaped, mut remainder) = (String::with_capacity(sql.len()), sql);
    while let Some(character) = remainder.chars().next() {
        let token_length = match character {
            '\'' | '"' => find_quoted_length(remainder, character),
            '-' if remainder.starts_with("--") => remainder.find('\n').unwrap_or(remainder.len()),
            _ => character.len_utf8(),
        };
        let (token, rest) = remainder.split_at(token_length);
        match token.strip_prefix('\'').and_then(|token| token.strip_suffix('\'')) {
            Some(content) if content.contains(is_control_or_bidi) => {
                escaped += &format_concatenation(content, if is_remote { "chr" } else { "char" });
            }
            _ => escaped += token,
        }
        remainder = rest;
    }
    escaped
}

/// Returns the byte length of the quoted token at the start of `text`, in which a doubled `quote` is an escape.
fn find_quoted_length(text: &str, quote: char) -> usize {
    let mut length = 0;
    while text[length..].starts_with(quote) {
        length = text[length + 1..].find(quote).map_or(text.len(), |offset| length + offset + 2);
    }
    length
}

fn format_concatenation(content: &str, function: &str) -> String {
    let mut operands = Vec::new();
    for segment in content.split_inclusive(is_control_or_bidi) {
        let text = segment.trim_end_matches(is_control_or_bidi);
        operands.extend((!text.is_empty()).then(|| format!("'{text}'")));
        operands.extend(segment[text.len()..].chars().map(|character| format!("{function}({})", u32::from(character))));
    }
    format!("({})", operands.iter().join(" || "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escaped_literal_evaluates_to_the_same_text() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        for text in ["plain", "", "\u{1b}", "it's\u{1b}'\n", "'\u{202e}é\u{7}\u{9b}--\""] {
            let sql = format!("-- it's\nSELECT '{}' AS \"it's\"", text.replace('\'', "''"));
            let escaped = escape_literals(&sql, false);
            assert_eq!(escaped.matches(is_control_or_bidi).collect_vec(), ["\n"], "{escaped}");
            assert_eq!(connection.query_one(&escaped, [], |row| row.get::<_, String>(0)).unwrap(), text);
        }
        assert_eq!(escape_literals("x = 'a\u{1b}'", true), "x = ('a' || chr(27))");
    }
}
