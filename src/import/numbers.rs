//! Reads numbers as spreadsheets and people write them: with thousands separators, a decimal comma, a currency symbol
//! or a percent sign, full-width digits, or any notation for a negative value.

use std::borrow::Cow;

use itertools::Itertools;
use rust_decimal::Decimal;

use super::error::ParseError;
use super::options::DecimalSeparator;
use super::values;

const CURRENCY_SYMBOLS: [char; 8] = ['$', '€', '£', '¥', '￥', '₹', '₩', '₽'];
const SEPARATORS: [DecimalSeparator; 2] = [DecimalSeparator::Point, DecimalSeparator::Comma];

/// How the numbers of one column are written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum NumberFormat {
    Known(DecimalSeparator),
    /// No value determines the decimal separator. `1.200` has a decimal point, and `1,200` is ambiguous.
    #[default]
    Undetermined,
    /// `1.200` is ambiguous too.
    Ambiguous,
}

impl NumberFormat {
    /// Determines the decimal separator from `values`, unless it is `specified`.
    pub fn detect<'a>(values: impl Iterator<Item = &'a str>, specified: Option<DecimalSeparator>) -> Self {
        if let Some(separator) = specified {
            return Self::Known(separator);
        }
        let (mut votes, mut has_integer, mut has_padded_fraction) = ([0_usize; 2], false, false);
        for value in values {
            match SEPARATORS.map(|separator| convert_number(value, separator)) {
                [Some(_), None] => votes[0] += 1,
                [None, Some(_)] => votes[1] += 1,
                [Some(first), Some(second)] if first == second => has_integer = true,
                [Some(_), Some(_)] => has_padded_fraction |= value.contains('.') && value.ends_with('0'),
                [None, None] => {}
            }
        }
        match votes {
            // A program that pads 1.2 to 1.200 does not write 35.
            [0, 0] if has_integer && has_padded_fraction => Self::Ambiguous,
            [0, 0] => Self::Undetermined,
            [points, commas] => Self::Known(SEPARATORS[usize::from(commas > points)]),
        }
    }

    /// Returns the number `text` in the form `-1200.25`.
    #[inline]
    pub fn normalize(self, text: &str) -> Result<Cow<'_, str>, ParseError> {
        let has_decimal_point = matches!(self, Self::Known(DecimalSeparator::Point) | Self::Undetermined);
        if is_normalized(text, has_decimal_point) {
            return Ok(text.into());
        }
        let number = match self {
            Self::Known(separator) => convert_number(text, separator),
            _ => match SEPARATORS.map(|separator| convert_number(text, separator)) {
                [Some(first), Some(second)] if first != second && (self == Self::Ambiguous || !text.contains('.')) => {
                    return Err(ParseError::AmbiguousNumber(text.into()));
                }
                [first, second] => first.or(second),
            },
        };
        number.map(Cow::from).ok_or_else(|| ParseError::unexpected("a number", text))
    }
}

/// Whether `text` is a number in any format.
pub(super) fn is_numeric(text: &str) -> bool {
    is_normalized(text, true) || SEPARATORS.iter().any(|&separator| convert_number(text, separator).is_some())
}

/// Whether `text` is written like a postal code or a telephone number, whose leading `0` or `+` is significant.
pub(super) fn is_code(text: &str) -> bool {
    const MIN_PHONE_NUMBER_BYTES: usize = 8;
    matches!(text.as_bytes(), [b'0', b'0'..=b'9', ..])
        || text.starts_with('+') && text.len() >= MIN_PHONE_NUMBER_BYTES && !text.contains(['.', ','])
}

/// Whether `values` are amounts in different currencies, which cannot be compared as numbers.
pub(super) fn has_mixed_currencies<'a>(values: impl Iterator<Item = &'a str>) -> bool {
    !values.flat_map(|value| value.matches(CURRENCY_SYMBOLS)).all_equal()
}

fn is_digits(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

#[inline]
fn is_normalized(text: &str, allow_fraction: bool) -> bool {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (integer, fraction) = unsigned.split_once('.').filter(|_| allow_fraction).unwrap_or((unsigned, "0"));
    is_digits(integer) && is_digits(fraction) && (integer.len() == 1 || !integer.starts_with('0'))
}

/// Returns `None` if `text` is not a number with the decimal separator `separator`.
fn convert_number(text: &str, separator: DecimalSeparator) -> Option<String> {
    let text = values::fold_full_width(text);
    if separator == DecimalSeparator::Comma && text.starts_with(['$', '£']) && text.rsplit(',').next()?.len() == 3 {
        return None;
    }
    let (is_negative, unsigned) = split_sign(&text);
    let (unsigned, is_percentage) = unsigned.strip_suffix('%').map_or((unsigned, false), |it| (it.trim_end(), true));
    let (mantissa, exponent) = match unsigned.split_once(['e', 'E']) {
        Some((mantissa, exponent)) => (mantissa, Some(exponent.parse::<i16>().ok()?)),
        None => (unsigned, None),
    };
    let [decimal_mark, group_mark] = if separator == DecimalSeparator::Point { ['.', ','] } else { [',', '.'] };
    let (integer, fraction) = match mantissa.split_once(decimal_mark) {
        Some((integer, fraction)) => (if integer.is_empty() { "0" } else { integer }, Some(fraction)),
        None => (mantissa, None),
    };
    let groups = integer.split([group_mark, '\'', '’', ' ', '\u{a0}', '\u{2009}', '\u{202f}']).collect_vec();
    let is_grouped = |size: usize, middle: &[&str]| middle.iter().all(|group| group.len() == size);
    let has_valid_groups = match &groups[..] {
        // India groups by two above the thousands.
        [first, middle @ .., last] => {
            first.len() <= 3
                && !first.starts_with('0')
                && last.len() == 3
                && exponent.is_none()
                && (is_grouped(3, middle) || is_grouped(2, middle) && integer.contains(','))
        }
        _ => true,
    };
    if !has_valid_groups || !groups.iter().copied().chain(fraction).all(is_digits) {
        return None;
    }
    let digits = groups.concat();
    let mut number = String::from(if is_negative { "-" } else { "" });
    number += &digits[digits.find(|digit| digit != '0').unwrap_or(digits.len() - 1)..];
    number.extend(fraction.map(|digits| format!(".{digits}")));
    number.extend(exponent.map(|exponent| format!("e{exponent}")));
    match is_percentage {
        true => Some((values::parse_decimal(&number)? / Decimal::ONE_HUNDRED).normalize().to_string()),
        false => (exponent.is_none() || values::parse_number(&number).is_some()).then_some(number),
    }
}

/// Removes the sign and any currency symbol. Accountants write a negative amount as `(3)` or `3-`.
fn split_sign(text: &str) -> (bool, &str) {
    const MINUS_SIGNS: [char; 3] = ['-', '−', '–'];
    let is_padding = |character: char| character.is_whitespace() || CURRENCY_SYMBOLS.contains(&character);
    let text = text.trim_matches(is_padding);
    let magnitude = (text.strip_prefix('(').and_then(|text| text.strip_suffix(')')))
        .or_else(|| text.strip_prefix(MINUS_SIGNS))
        .or_else(|| text.strip_suffix('-'));
    (magnitude.is_some(), magnitude.or(text.strip_prefix('+')).unwrap_or(text).trim_matches(is_padding))
}
