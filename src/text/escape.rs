//! Escaping of user text for terminals, JSON, XML and Graphviz.

use itertools::Itertools;

/// Returns whether `character` is a control character or has the Unicode property `Bidi_Control`.
#[inline]
pub fn is_control_or_bidi(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// Escapes control and bidirectional characters, so that a name can neither inject a terminal escape sequence nor
/// reorder the text around it.
pub fn escape_control(text: &str) -> String {
    let escape = |c: char| if is_control_or_bidi(c) { c.escape_default().to_string() } else { c.to_string() };
    if text.contains(is_control_or_bidi) { text.chars().map(escape).collect() } else { text.to_owned() }
}

/// Writes the control and bidirectional characters that `serde_json` leaves in strings as `\uXXXX`. The result decodes to
/// the same value as `json`.
pub fn escape_json_controls(json: Vec<u8>) -> Vec<u8> {
    // These are the first bytes of those characters in UTF-8.
    if !json.iter().any(|byte| matches!(byte, 0x7f | 0xc2 | 0xd8 | 0xe2)) {
        return json;
    }
    let mut escaped = String::with_capacity(json.len());
    for character in String::from_utf8_lossy(&json).chars() {
        if character >= ' ' && is_control_or_bidi(character) {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped.into_bytes()
}

/// Quotes `word` for a POSIX shell, unless it needs no quotes.
pub fn quote_shell_word(word: &str) -> String {
    let is_plain = |character: char| character.is_alphanumeric() || "_-./:@=,+".contains(character);
    if !word.is_empty() && word.chars().all(is_plain) {
        word.to_owned()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}

/// Escapes `text` for an XML element or attribute. Characters that XML forbids become backslash escapes.
pub fn escape_xml(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '<' | '>' | '&' | '"' | '\t' | '\n' | '\r' => escaped += &format!("&#{};", u32::from(character)),
            '\0'..' ' | '\u{fffe}' | '\u{ffff}' => escaped.extend(character.escape_default()),
            _ if is_control_or_bidi(character) => escaped += &format!("&#{};", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Joins `lines` into a quoted Graphviz label, in which `\N` and `&lt;` are not expanded.
pub fn quote_dot_label(lines: &[impl AsRef<str>]) -> String {
    let escaped = lines
        .iter()
        .map(|line| escape_control(line.as_ref()).replace('\\', "\\\\").replace('"', "\\\"").replace('&', "&amp;"));
    format!("\"{}\"", escaped.format("\\n"))
}
