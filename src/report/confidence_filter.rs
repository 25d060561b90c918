//! An exact minimum-confidence condition, in SQL that any SQLite client can run.

use rust_decimal::Decimal;

use crate::search::Ratio;

/// A count multiplied by one limb of the threshold's digits fits 64 bits.
const LIMB_DECIMALS: u32 = 9;

/// Returns a condition on the rules in `view_name`. The floating-point `confidence` decides unless it is within 10^-12 of
/// `min_confidence`. In that case the counts are compared, if `confidence` is their quotient.
pub(super) fn build_confidence_filter(view_name: &str, min_confidence: Ratio) -> String {
    let (threshold, tolerance) = (min_confidence.to_decimal(), Decimal::new(1, 12));
    format!(
        "confidence > {} AND (confidence > {} OR coalesce((SELECT support >= {} FROM lode_rules r \
         WHERE r.rule_id = {view_name}.rule_id AND confidence = 1.0 * support / antecedent_support), \
         confidence >= {threshold}))",
        threshold - tolerance,
        threshold + tolerance,
        build_min_count("antecedent_support", threshold),
    )
}

/// Returns an integer expression for `ceil(total * share)` that cannot overflow, for a `share` from 0 to 1.
fn build_min_count(total: &str, share: Decimal) -> String {
    let multiply = |factor: i128, divisor: i128| {
        format!("{total} / {divisor} * {factor} + ({total} % {divisor} * {factor} + {}) / {divisor}", divisor - 1)
    };
    let Some(low_decimals) = share.scale().checked_sub(LIMB_DECIMALS).filter(|&decimals| decimals > 0) else {
        return multiply(share.mantissa(), 10_i128.pow(share.scale()));
    };
    // Long multiplication: the rounded-up product with the low limb is carried into the high limb.
    let (base, low_base) = (10_i128.pow(LIMB_DECIMALS), 10_i128.pow(low_decimals));
    let (high, carry) = (share.mantissa() / low_base, multiply(share.mantissa() % low_base, low_base));
    format!(
        "{total} / {base} * {high} + ({carry}) / {base} + ({total} % {base} * {high} + ({carry}) % {base} + {}) / {base}",
        base - 1
    )
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn filter_agrees_with_exact_arithmetic() {
        let connection = rusqlite::Connection::open_in_memory().unwrap();
        let thresholds =
            ["0", "1", "0.07", "0.5", "0.333333333", "0.3333333334", "0.333333333333333334", "0.999999999999999999"];
        let totals = [1, 3, 100, 1_000_000_007, (1 << 53) + 1, 3 * 10_u64.pow(18), i64::MAX as u64];
        for (threshold, total) in thresholds.into_iter().cartesian_product(totals) {
            let threshold: Ratio = threshold.parse().unwrap();
            let min_count = threshold.get_min_count(total);
            for support in min_count.saturating_sub(1)..=total.min(min_count + 1) {
                let sql = format!(
                    "WITH lode_rules (rule_id, support, antecedent_support, confidence) AS (VALUES (1, ?, ?, ?))
                     SELECT count(*) FROM lode_rules WHERE {}",
                    build_confidence_filter("lode_rules", threshold)
                );
                let parameters = (support, total, support as f64 / total as f64);
                let is_listed: bool = connection.query_one(&sql, parameters, |row| row.get(0)).unwrap();
                assert_eq!(is_listed, threshold.is_reached_by(support, total), "{support} / {total} >= {threshold}");
            }
        }
    }
}
