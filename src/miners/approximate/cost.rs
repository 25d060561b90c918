//! Costs as integer multiples of the smallest decimal unit in use, so that sums and comparisons are exact.

use rust_decimal::Decimal;

pub(super) type Cost = u128;

#[derive(Clone, Copy, Debug)]
pub(super) struct CostScale {
    decimals: u32,
    /// The integer that represents the cost 1: one changed edge, or a distance that differs by one hop.
    pub unit: Cost,
}

impl CostScale {
    pub fn from_values(values: impl Iterator<Item = Decimal>) -> Self {
        let decimals = values.map(|value| value.normalize().scale()).max().unwrap_or(0);
        Self { decimals, unit: Cost::pow(10, decimals) }
    }

    /// Converts one of the values that were passed to [`Self::from_values`].
    pub fn to_cost(self, value: Decimal) -> Cost {
        let value = value.normalize();
        value.mantissa().unsigned_abs() * Cost::pow(10, self.decimals - value.scale())
    }

    /// Appends `cost` to `text` in decimal notation.
    pub fn write_cost(self, text: &mut String, cost: Cost) {
        let mut buffer = itoa::Buffer::new();
        let (digits, decimals) = (buffer.format(cost), self.decimals as usize);
        let (integer_part, fraction) = digits.split_at(digits.len().saturating_sub(decimals));
        text.push_str(if integer_part.is_empty() { "0" } else { integer_part });
        let significant = fraction.trim_end_matches('0');
        if !significant.is_empty() {
            text.push('.');
            text.extend(std::iter::repeat_n('0', decimals - fraction.len()));
            text.push_str(significant);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn decimals_round_trip_through_costs() {
        let texts = ["0", "0.05", "0.5", "10", "1000000", "1.0203", "0.0000000000000000000000000001"];
        let scale = CostScale::from_values(texts.iter().map(|text| text.parse().unwrap()));
        for text in texts {
            let mut formatted = String::new();
            scale.write_cost(&mut formatted, scale.to_cost(text.parse().unwrap()));
            assert_eq!(formatted, text);
        }
    }
}
