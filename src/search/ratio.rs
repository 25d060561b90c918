//! Support and confidence thresholds, compared in exact arithmetic.

use std::fmt;
use std::str::FromStr;

use rust_decimal::Decimal;

/// With more decimals, a numerator times a 64-bit count would not fit 128 bits.
const MAX_DECIMALS: u32 = 18;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ThresholdError {
    #[error("'{0}' is not a number from 0 to 1 with at most 18 decimals, such as 0.8")]
    InvalidRatio(String),
    #[error("'{0}' is neither a count of at least 1, such as 25, nor a share above 0% and up to 100%, such as 5%")]
    InvalidSupport(String),
    #[error("a support is a count or a percentage: for a share of {0}, write {1}%")]
    BareFraction(Decimal, Decimal),
}

/// An exact decimal from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ratio {
    numerator: u64,
    denominator: u64,
}

impl Ratio {
    pub const ZERO: Self = Self { numerator: 0, denominator: 1 };
    pub const HALF: Self = Self { numerator: 5, denominator: 10 };

    /// Whether `part / total` is at least this ratio.
    #[inline]
    pub fn is_reached_by(self, part: u64, total: u64) -> bool {
        u128::from(part) * u128::from(self.denominator) >= u128::from(self.numerator) * u128::from(total)
    }

    /// The smallest count that is at least this share of `total`.
    pub fn get_min_count(self, total: u64) -> u64 {
        (u128::from(self.numerator) * u128::from(total)).div_ceil(u128::from(self.denominator)) as u64
    }

    pub fn to_f64(self) -> f64 {
        self.numerator as f64 / self.denominator as f64
    }

    pub fn to_decimal(self) -> Decimal {
        Decimal::from_i128_with_scale(self.numerator.into(), self.denominator.ilog10())
    }
}

impl FromStr for Ratio {
    type Err = ThresholdError;

    /// Reads `0.8` or `80%`.
    fn from_str(text: &str) -> Result<Self, ThresholdError> {
        let value = match text.trim().strip_suffix('%') {
            Some(percent) => Decimal::from_str_exact(percent.trim()).map(|value| value / Decimal::ONE_HUNDRED),
            None => Decimal::from_str_exact(text.trim()),
        };
        match value.map(|value| value.normalize()) {
            Ok(value) if (Decimal::ZERO..=Decimal::ONE).contains(&value) && value.scale() <= MAX_DECIMALS => {
                Ok(Self { numerator: value.mantissa() as u64, denominator: 10u64.pow(value.scale()) })
            }
            _ => Err(ThresholdError::InvalidRatio(text.to_owned())),
        }
    }
}

impl fmt::Display for Ratio {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.to_decimal().fmt(f)
    }
}

crate::serde_as_text!(Ratio);

/// A minimum support: a count, or a share of a total that the miner defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Support {
    Count(u64),
    Share(Ratio),
}

impl Support {
    /// The threshold as a count, which is at least 1.
    pub fn resolve(self, total: u64) -> u64 {
        match self {
            Self::Count(count) => count.max(1),
            Self::Share(share) => share.get_min_count(total).max(1),
        }
    }
}

impl FromStr for Support {
    type Err = ThresholdError;

    fn from_str(text: &str) -> Result<Self, ThresholdError> {
        let text = text.trim();
        match (text.parse::<u64>(), text.parse::<Ratio>()) {
            (Ok(count), _) if count > 0 && i64::try_from(count).is_ok() => Ok(Self::Count(count)),
            (_, Ok(share)) if share != Ratio::ZERO && text.ends_with('%') => Ok(Self::Share(share)),
            (_, Ok(share)) if share != Ratio::ZERO => Err(ThresholdError::BareFraction(
                share.to_decimal(),
                (share.to_decimal() * Decimal::ONE_HUNDRED).normalize(),
            )),
            _ => Err(ThresholdError::InvalidSupport(text.to_owned())),
        }
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Count(count) => count.fmt(f),
            Self::Share(share) => write!(f, "{}%", (share.to_decimal() * Decimal::ONE_HUNDRED).normalize()),
        }
    }
}

/// A count is a JSON number, and a share a string such as `"5%"`.
impl serde::Serialize for Support {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Count(count) => serializer.serialize_u64(*count),
            Self::Share(_) => serializer.collect_str(self),
        }
    }
}

impl<'de> serde::Deserialize<'de> for Support {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        crate::text::deserialize_from_str(deserializer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ratios_compare_exactly_where_floats_would_not() {
        let ratio: Ratio = "0.07".parse().unwrap();
        assert!(ratio.is_reached_by(7, 100));
        assert_eq!(ratio.get_min_count(100), 7);
        assert!(!"1".parse::<Ratio>().unwrap().is_reached_by(u64::MAX - 1, u64::MAX));
        assert!("1.01".parse::<Ratio>().is_err());
    }

    #[test]
    fn supports_are_counts_or_percentages() {
        assert_eq!("25".parse::<Support>().unwrap().resolve(10), 25);
        assert_eq!("1.5%".parse::<Support>().unwrap().resolve(1001), 16);
        assert!("0.05".parse::<Support>().unwrap_err().to_string().ends_with("write 5%"));
        for invalid in ["0", "0%", "-1", "101%", "2.5", "many", "18446744073709551615"] {
            assert!(invalid.parse::<Support>().is_err(), "{invalid}");
        }
    }
}
