//! Numbers and lists, formatted for sentences.

use itertools::Itertools;

/// `1,234,567`
pub fn format_number(value: u64) -> String {
    let digits = value.to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",")
}

/// Adds separators to a decimal `number` with at least five integer digits, so that a year gets none: `207,229.5`.
pub fn format_decimal(number: &str) -> String {
    let (integer, fraction) = number.split_at(number.find('.').unwrap_or(number.len()));
    match integer.parse::<i64>() {
        Ok(value) if value.unsigned_abs() >= 10_000 => {
            format!("{}{}{fraction}", if value < 0 { "-" } else { "" }, format_number(value.unsigned_abs()))
        }
        _ => number.to_owned(),
    }
}

/// `1 rule`, `1,200 rules`
pub fn format_count(count: u64, singular: &str, plural: &str) -> String {
    format!("{} {}", format_number(count), if count == 1 { singular } else { plural })
}

/// `22 of 26 (85%)`. The percentage is rounded to 100 only if `part == total`, and to 0 only if `part == 0`.
pub fn format_share(part: u64, total: u64) -> String {
    format!("{} of {} ({})", format_number(part), format_number(total), format_percent(part as f64, total))
}

/// `154 of 210 (73%), where 19% is expected`. `expected_part` is a count, as `part` is.
pub fn format_observed_share(part: u64, total: u64, expected_part: f64) -> String {
    format!("{}, where {} is expected", format_share(part, total), format_percent(expected_part, total))
}

/// `where 4.2 are expected`, for an expected count.
pub fn format_expected_count(expected_count: f64) -> String {
    match expected_count {
        ..0.05 => "where less than 0.1 is expected".to_owned(),
        ..9.95 => format!("where {expected_count:.1} are expected"),
        _ => format!("where {} are expected", format_number(expected_count.round() as u64)),
    }
}

/// `85%`, `over 99%` or `under 1%`
pub fn format_percent(part: f64, total: u64) -> String {
    match (100.0 * part / total.max(1) as f64).round() {
        100.0 if part < total as f64 => "over 99%".to_owned(),
        0.0 if part > 0.0 => "under 1%".to_owned(),
        percent => format!("{percent}%"),
    }
}

/// `0.012`, `3.4e-9`, or `below 1e-300` where the stored value underflows.
pub fn format_probability(probability: f64) -> String {
    match probability {
        ..1e-300 => "below 1e-300".to_owned(),
        ..0.001 => format!("{probability:.1e}"),
        _ => format!("{probability:.3}"),
    }
}

/// `a`, `a and b`, `a, b and c`
pub fn format_list(items: &[impl AsRef<str>]) -> String {
    match items {
        [] => String::new(),
        [item] => item.as_ref().to_owned(),
        [leading @ .., last] => format!("{} and {}", leading.iter().map(AsRef::as_ref).join(", "), last.as_ref()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_share_does_not_round_to_0_or_100_percent() {
        assert_eq!(format_share(9_999, 10_000), "9,999 of 10,000 (over 99%)");
        assert_eq!(format_share(1, 1_000), "1 of 1,000 (under 1%)");
        assert_eq!(format_share(22, 26), "22 of 26 (85%)");
    }
}
