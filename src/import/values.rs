//! Parses numbers, missing values and edge directions.

use std::borrow::Cow;

use rust_decimal::Decimal;

use super::error::ParseError;

/// How R, pandas and databases write a missing number or date.
const MISSING_VALUES: [&str; 10] =
    ["na", "n/a", "n.a.", "nan", "nat", "null", "none", "(null)", "0000-00-00", "0000-00-00 00:00:00"];

/// How spreadsheets, databases and pandas write a missing value of any type.
const MISSING_MARKERS: [&str; 11] =
    ["#N/A", "#REF!", "#VALUE!", "#NAME?", "#DIV/0!", "#NUM!", "#NULL!", "#SPILL!", "#CALC!", "\\N", "<NA>"];

/// Whether `text` denotes a missing value, even among names.
#[inline]
pub(super) fn is_missing_marker(text: &str) -> bool {
    matches!(text.as_bytes(), [b'#' | b'\\' | b'<', ..]) && MISSING_MARKERS.contains(&text)
}

/// Whether `text` denotes a missing value. This applies to numbers and dates only: a node may be named `NA`.
pub(super) fn is_missing(text: &str) -> bool {
    is_missing_marker(text) || MISSING_VALUES.iter().any(|token| token.eq_ignore_ascii_case(text))
}

/// Like [`is_missing`], and also accepts the placeholders of printed tables and statistics packages.
pub(super) fn is_missing_number(text: &str) -> bool {
    is_missing(text) || ["-", "–", "—", "?", ".", ".."].contains(&text)
}

/// Whether `text`, as an end time, means that the interval has not ended.
pub(super) fn is_open_end(text: &str) -> bool {
    let words = ["present", "current", "now", "today", "ongoing", "open", "inf", "infinity", "99991231"];
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Replaces the full-width forms that East Asian input methods type with their ASCII characters.
pub(super) fn fold_full_width(text: &str) -> Cow<'_, str> {
    let fold = |character| match character {
        '！'..='～' => char::from((u32::from(character) - 0xfee0) as u8),
        _ => character,
    };
    if text.is_ascii() { text.into() } else { text.chars().map(fold).collect() }
}

/// Replaces a decimal comma in `text` with a point.
pub(super) fn replace_decimal_comma(text: &str) -> Cow<'_, str> {
    if text.contains(',') { text.replacen(',', ".", 1).into() } else { text.into() }
}

/// Parses a finite number with a decimal point or comma.
pub(super) fn parse_number(text: &str) -> Option<f64> {
    replace_decimal_comma(text).parse().ok().filter(|number: &f64| number.is_finite() && !text.ends_with(','))
}

/// Whether `text` starts the Python dictionary of edge attributes that NetworkX writes.
pub(super) fn is_dictionary(text: &str) -> bool {
    text == "{}" || text.starts_with("{'")
}

/// Returns `text` without its single or double quotes, or `None` if it has none.
pub(super) fn strip_quotes(text: &str) -> Option<&str> {
    ['\'', '"'].iter().find_map(|&quote| text.strip_prefix(quote)?.strip_suffix(quote))
}

/// Parses a direction cell or attribute. Returns true for directed.
pub(super) fn parse_direction(text: &str) -> Result<bool, ParseError> {
    let is_one_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    if is_one_of(&["directed", "true", "1", "yes", "t", "y", "->", "-->"]) {
        Ok(true)
    } else if is_one_of(&["undirected", "mutual", "false", "0", "no", "f", "n", "--", "<->"]) {
        Ok(false)
    } else {
        Err(ParseError::InvalidDirection(text.into()))
    }
}

/// Parses an exact number with a decimal point or comma, and an optional exponent.
pub(super) fn parse_decimal(text: &str) -> Option<Decimal> {
    parse_number(text)?;
    let normalized = replace_decimal_comma(text);
    normalized.parse().or_else(|_| Decimal::from_scientific(&normalized)).ok()
}

/// Parses a GEXF time set into start and end times: intervals as `<[1, 2]; [4, 5)>`, or timestamps as `<[1, 2, 4]>`.
/// Each bound is returned with whether it is exclusive.
pub(super) fn parse_time_set(text: &str, has_timestamps: bool) -> Vec<[(&str, bool); 2]> {
    let mut intervals = Vec::new();
    for group in text.trim().trim_matches(['<', '>']).split(';').map(str::trim).filter(|group| *group != "empty") {
        let is_finite = |bound: &&str| !bound.ends_with("Infinity");
        let bounds: Vec<&str> = group.trim_matches(['[', ']', '(', ')']).split(',').map(str::trim).collect();
        match bounds[..] {
            [start, end] if !has_timestamps => {
                let [start, end] = [start, end].map(|bound| Some(bound).filter(is_finite).unwrap_or_default());
                intervals.push([(start, group.starts_with('(')), (end, group.ends_with(')'))]);
            }
            _ => intervals.extend(bounds.into_iter().map(|time| [(time, false); 2])),
        }
    }
    intervals
}

/// Parses a cell of a one-hot table. An empty cell is false.
pub(super) fn parse_boolean(text: &str) -> Option<bool> {
    let is_one_of = |words: &[&str]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    match text {
        "1" | "1.0" => Some(true),
        "" | "0" | "0.0" => Some(false),
        _ if is_one_of(&["true", "yes", "t", "y", "x"]) => Some(true),
        _ => is_one_of(&["false", "no", "f", "n", "?"]).then_some(false),
    }
}
