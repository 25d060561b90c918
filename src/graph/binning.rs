//! Discretisation of numeric columns.

use std::fmt;
use std::str::FromStr;

use itertools::Itertools;
use rust_decimal::Decimal;

/// A column with at most this many distinct numbers is treated as categorical.
pub(crate) const MAX_CATEGORICAL_VALUES: usize = 4;

/// The default number of equal-frequency bins of a numeric column.
pub(crate) const DEFAULT_BIN_COUNT: u32 = 4;

/// The strings that denote a missing number, in lower case.
const MISSING_VALUES: [&str; 9] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "?", "-"];

/// Returns `None` also for text with a leading zero, such as a postal code, which is categorical.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let is_code = matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..]);
    text.parse::<f64>().ok().filter(|float| float.is_finite() && !is_code)
}

/// A number with its original text, ordered by value.
#[derive(Clone, Debug)]
pub(crate) struct Number {
    pub text: String,
    /// The decimal distinguishes long numbers that round to the same float.
    value: (f64, Option<Decimal>),
}

impl Number {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let float = parse_float(text)?;
        let decimal = Decimal::from_str(text).or_else(|_| Decimal::from_scientific(text)).ok();
        Some(Self { text: text.to_owned(), value: (float, decimal) })
    }

    pub(crate) fn is_missing(text: &str) -> bool {
        MISSING_VALUES.iter().any(|missing| text.eq_ignore_ascii_case(missing))
    }
}

impl Ord for Number {
    fn cmp(&self, other: &Self) -> std::cmp::Ordering {
        self.value.partial_cmp(&other.value).expect("numbers are finite")
    }
}

impl PartialOrd for Number {
    fn partial_cmp(&self, other: &Self) -> Option<std::cmp::Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Number {
    fn eq(&self, other: &Self) -> bool {
        self.value == other.value
    }
}

impl Eq for Number {}

/// The cut points of one column, written `age=30,45`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cuts {
    pub(crate) field: String,
    /// Ascending and distinct.
    pub(crate) points: Vec<Number>,
}

/// The text does not parse as [`Cuts`].
#[derive(Debug, thiserror::Error)]
#[error("invalid cut points '{0}': expected a column name and numbers, as in age=30,45")]
pub struct InvalidCuts(String);

impl FromStr for Cuts {
    type Err = InvalidCuts;

    fn from_str(text: &str) -> Result<Self, InvalidCuts> {
        let cuts = text.rsplit_once('=').and_then(|(field, points)| {
            let points: Vec<_> = points.split(',').map(|point| Number::parse(point.trim())).collect::<Option<_>>()?;
            Some(Self { field: field.trim().to_owned(), points: points.into_iter().sorted().dedup().collect() })
        });
        cuts.ok_or_else(|| InvalidCuts(text.to_owned()))
    }
}

impl fmt::Display for Cuts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}={}", self.field, self.points.iter().map(|point| &point.text).format(","))
    }
}

crate::serde_as_text!(Cuts);

/// Returns cut points for about `bin_count` equal-frequency bins. `counts` has at least two distinct values in
/// ascending order, each with its node count. The maximum is never a cut point, because its upper bin would be empty.
pub(crate) fn compute_quantiles<T: Clone>(counts: &[(&T, usize)], bin_count: usize) -> Vec<T> {
    let total: usize = counts.iter().map(|&(_, count)| count).sum();
    let mut cumulative_count = 0;
    let is_bin_end = |&index: &usize| {
        let previous_bin = cumulative_count * bin_count / total;
        cumulative_count += counts[index].1;
        previous_bin < (cumulative_count * bin_count / total).min(bin_count - 1)
    };
    let indexes = (0..counts.len()).filter(is_bin_end).map(|index| index.min(counts.len() - 2));
    indexes.dedup().map(|index| counts[index].0.clone()).collect()
}

/// Returns the column, whether the bound is an upper one, and the value of an item named like `age<=40` or `age>40`.
fn parse_bound(name: &str) -> Option<(&str, bool, Number)> {
    let (field, comparison) = name.split_at(name.rfind(['<', '>'])?);
    let value = comparison[1..].strip_prefix('=').unwrap_or(&comparison[1..]);
    Some((field, comparison.starts_with('<'), Number::parse(value)?))
}

/// Whether the item `name` is a bound that one of `other_names` tightens. This recognises the bounds of an input that
/// is already discretised, which are plain items.
pub(crate) fn is_looser_bound<'a>(name: &str, other_names: impl IntoIterator<Item = &'a str>) -> bool {
    parse_bound(name).is_some_and(|(field, is_upper, value)| {
        other_names.into_iter().filter_map(parse_bound).any(|(other_field, other_is_upper, other_value)| {
            (other_field, other_is_upper) == (field, is_upper)
                && if is_upper { other_value < value } else { other_value > value }
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looser_bound_needs_a_tighter_one_in_the_same_direction() {
        let names = ["age<=30", "age<=100", "age>20", "age>=5", "years>25", "a<b", "partner"];
        let looser: Vec<_> = names.into_iter().filter(|name| is_looser_bound(name, names)).collect();
        assert_eq!(looser, ["age<=100", "age>=5"]);
    }
}
