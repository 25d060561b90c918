//! The test of a difference that treats matches as independent.

use std::f64::consts::LN_2;

use super::measurement::Measurement;
use crate::statistics::{ln_binomial_tail, ln_hypergeometric_tail};

/// Returns the logarithm of the two-sided p-value for equal rates. The share `overlap` of the matches that both
/// measurements can have in common is removed from the one with the larger total, so that a version is compared with
/// the rows that were added to it.
pub(super) fn test_counts(measurements: [Measurement; 2], overlap: f64) -> f64 {
    let [smaller, larger] =
        if measurements[0].total <= measurements[1].total { measurements } else { [measurements[1], measurements[0]] };
    if smaller.total == 0 || smaller.get_rate() == larger.get_rate() {
        return 0.0;
    }
    let count_shared = |first: u64, second: u64| ((first.min(second) as f64 * overlap) as u64).min(second);
    let support = larger.support - count_shared(smaller.support, larger.support);
    let is_proportion = smaller.support <= smaller.total && larger.support <= larger.total;
    let total = if is_proportion {
        let failure_count = larger.total - larger.support;
        support + failure_count - count_shared(smaller.total - smaller.support, failure_count)
    } else {
        (larger.total - count_shared(smaller.total, larger.total)).max(1)
    };
    let remainder = Measurement { support, total };
    let higher = if larger.get_rate() > smaller.get_rate() { remainder } else { smaller };
    let (all_supports, all_totals) = (smaller.support.saturating_add(support), smaller.total.saturating_add(total));
    let ln_tail = match is_proportion {
        true => ln_hypergeometric_tail(higher.support, all_totals, all_supports, higher.total),
        false => ln_binomial_tail(higher.support, all_supports, higher.total as f64 / all_totals as f64),
    };
    (ln_tail.max(bound_by_sign_test([smaller, larger], overlap)) + LN_2).min(0.0)
}

/// Shared cases that turn from failure to success, or back, are a sign test: with n of them, the one-sided p-value is at
/// least 2^-n. Returns the logarithm of that bound, scaled to their share of the difference.
fn bound_by_sign_test([smaller, larger]: [Measurement; 2], overlap: f64) -> f64 {
    let support_change = larger.support as f64 - smaller.support as f64;
    let failure_change = (larger.total - smaller.total) as f64 - support_change;
    let flip_count =
        if support_change * failure_change < 0.0 { support_change.abs().min(failure_change.abs()) } else { 0.0 };
    let excess = (larger.get_rate() - smaller.get_rate()) * larger.total as f64;
    -LN_2 * excess * excess / (flip_count * overlap)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn compute_p_value(counts: [(u64, u64); 2], overlap: f64) -> f64 {
        test_counts(counts.map(|(support, total)| Measurement { support, total }), overlap).exp()
    }

    #[test]
    fn disjoint_graphs_get_fishers_test() {
        assert!((compute_p_value([(5, 5), (0, 5)], 0.0) - 2.0 / 252.0).abs() < 1e-12);
        assert_eq!(compute_p_value([(10, 100), (30, 300)], 0.0), 1.0);
        assert_eq!(compute_p_value([(0, 0), (30, 300)], 0.0), 1.0);
    }

    #[test]
    fn a_version_is_compared_with_the_added_rows() {
        let expected = compute_p_value([(100, 1000), (40, 50)], 0.0);
        assert_eq!(compute_p_value([(100, 1000), (140, 1050)], 1.0), expected);
        assert_eq!(compute_p_value([(140, 1050), (100, 1000)], 1.0), expected);
    }

    #[test]
    fn updated_rows_get_the_sign_test() {
        assert!((compute_p_value([(4, 59), (14, 59)], 1.0) - 2.0 / 1024.0).abs() < 1e-12);
    }

    #[test]
    fn supports_above_their_totals_are_compared_as_poisson_counts() {
        assert!((compute_p_value([(0, 2), (10, 2)], 0.0) - 2.0 / 1024.0).abs() < 1e-12);
    }
}
