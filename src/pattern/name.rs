//! Names in the pattern notation: a label is a bare word if possible, and any other name is quoted as in SQL.
//!
//! A name with a control or bidirectional character is an escape string, `E'a\tb\u{202e}'`, so that its printed form
//! is safe in a terminal and parses to the same name.

use crate::text::{escape_control, is_control_or_bidi};

pub fn is_word_character(character: char) -> bool {
    character.is_alphanumeric() || character == '_'
}

/// Appends `name` in quotes: `'it''s'`. Node names are always quoted, to distinguish them from variables.
pub fn push_quoted(text: &mut String, name: &str) {
    if name.bytes().all(|byte| (b' '..=b'~').contains(&byte) && byte != b'\'') {
        text.extend(["'", name, "'"]);
    } else if name.contains(is_control_or_bidi) {
        text.push('E');
        text.push_str(&quote_sql_string(&escape_control(&name.replace('\\', "\\\\"))));
    } else {
        text.push_str(&quote_sql_string(name));
    }
}

/// Returns `value` as a SQL string literal.
pub fn quote_sql_string(value: &str) -> String {
    format!("'{}'", value.replace('\'', "''"))
}

/// Resolves the backslash escapes in the `content` of an escape string. Returns `None` if one is invalid.
pub(crate) fn unescape_name(content: &str) -> Option<String> {
    let (mut name, mut remaining) = (String::new(), content);
    while let Some((before, escape)) = remaining.split_once('\\') {
        let (character, after) = match escape.split_at_checked(1)? {
            ("n", after) => ('\n', after),
            ("r", after) => ('\r', after),
            ("t", after) => ('\t', after),
            ("\\", after) => ('\\', after),
            ("u", after) => {
                let (digits, after) = after.strip_prefix('{')?.split_once('}')?;
                (char::from_u32(u32::from_str_radix(digits, 16).ok()?)?, after)
            }
            _ => return None,
        };
        name.push_str(before);
        name.push(character);
        remaining = after;
    }
    Some(name + remaining)
}

/// Appends the label `name`, quoted unless it consists of word characters.
pub fn push_label(text: &mut String, name: &str) {
    if !name.is_empty() && name.chars().all(is_word_character) { text.push_str(name) } else { push_quoted(text, name) }
}

pub fn quote_name(name: &str) -> String {
    let mut text = String::new();
    push_quoted(&mut text, name);
    text
}

pub fn format_label(name: &str) -> String {
    let mut text = String::new();
    push_label(&mut text, name);
    text
}
