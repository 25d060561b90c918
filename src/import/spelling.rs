//! The spelling of typed values as cells, for the formats that have types.

use std::borrow::Cow;

use itertools::Itertools;
use jiff::{SignedDuration, civil};

const UNIX_EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// Returns `bytes` as text, or as hexadecimal digits if they are binary, such as a UUID.
pub fn decode_or_hex(bytes: &[u8]) -> Cow<'_, str> {
    match str::from_utf8(bytes) {
        Ok(text) if !text.contains('\0') => text.into(),
        _ => format!("{:02x}", bytes.iter().format("")).into(),
    }
}

/// Returns `None` unless there are 16 `bytes`.
pub fn format_uuid(bytes: &[u8]) -> Option<String> {
    let groups = [0..4, 4..6, 6..8, 8..10, 10..16];
    (bytes.len() == 16).then(|| groups.map(|range| format!("{:02x}", bytes[range].iter().format(""))).join("-"))
}

/// `time` is counted from 1970.
pub fn format_timestamp(time: SignedDuration) -> String {
    UNIX_EPOCH.checked_add(time).map_or_else(|_| "a date out of range".to_owned(), |time| time.to_string())
}

/// `time` is counted from 1970.
pub fn format_date(time: SignedDuration) -> String {
    format_timestamp(time).replace("T00:00:00", "")
}

/// `time` is counted from midnight.
pub fn format_time_of_day(time: SignedDuration) -> String {
    civil::Time::midnight().wrapping_add(time).to_string()
}

/// Removes the zeros that pad a decimal number to the scale of its column.
pub fn format_decimal(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}
