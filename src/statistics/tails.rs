//! Upper tail probabilities of count distributions, as natural logarithms that do not underflow.

use statrs::distribution::{Binomial, Discrete, NegativeBinomial, Poisson};
use statrs::function::factorial::ln_binomial;

/// A series is truncated once a term is below this fraction of its sum.
const SERIES_TOLERANCE: f64 = 1e-12;

/// Bounds the time of one tail. Only a variance above 10^6 needs more terms.
const MAX_SERIES_TERMS: u64 = 20_000;

/// Returns the Kullback-Leibler divergence of `rate` from `base_rate`, or 0 unless `rate` is the higher one. Multiplied
/// by the number of trials, it is the log-likelihood ratio against `base_rate`.
#[inline]
pub fn kl_divergence(rate: f64, base_rate: f64) -> f64 {
    let term = |observed: f64, expected: f64| if observed > 0.0 { observed * (observed / expected).ln() } else { 0.0 };
    if rate > base_rate { (term(rate, base_rate) + term(1.0 - rate, 1.0 - base_rate)).max(0.0) } else { 0.0 }
}

/// Returns the logarithm of the binomial coefficient.
pub fn ln_choose(total: u64, chosen: u64) -> f64 {
    ln_binomial(total, chosen)
}

/// Returns ln P(X >= `observed`) for `trial_count` independent trials with success `probability`. Above the mean plus
/// one, it is also an upper bound for trials whose different probabilities have that mean (Hoeffding 1956).
pub fn ln_binomial_tail(observed: u64, trial_count: u64, probability: f64) -> f64 {
    if observed == 0 || probability >= 1.0 || probability.is_nan() {
        return 0.0;
    }
    let probability = probability.max(f64::MIN_POSITIVE);
    let distribution = Binomial::new(probability, trial_count).expect("the probability is in (0, 1)");
    let (trials, odds) = (trial_count as f64, probability / (1.0 - probability));
    sum_tail(observed, trials * probability, |k| distribution.ln_pmf(k), |k| (trials - k) / (k + 1.0) * odds)
}

/// Returns ln P(X >= `observed`) for the overlap X of a fixed set of `success_count` elements and a random set of
/// `draw_count` elements in `population`. This is Fisher's one-sided exact test.
pub fn ln_hypergeometric_tail(observed: u64, population: u64, success_count: u64, draw_count: u64) -> f64 {
    if observed <= (success_count + draw_count).saturating_sub(population) {
        return 0.0;
    }
    if observed > success_count.min(draw_count) {
        return f64::NEG_INFINITY;
    }
    let failure_count = population - success_count;
    let ln_pmf =
        |k| ln_choose(success_count, k) + ln_choose(failure_count, draw_count - k) - ln_choose(population, draw_count);
    let [successes, failures, draws] = [success_count, failure_count, draw_count].map(|count| count as f64);
    let get_ratio = |k: f64| (successes - k) * (draws - k) / ((k + 1.0) * (failures - draws + k + 1.0));
    sum_tail(observed, draws * successes / population as f64, ln_pmf, get_ratio)
}

/// Returns ln P(X >= `observed`) for Fisher's noncentral hypergeometric distribution: X of `draw_count` draws without
/// replacement come from the first of two groups, whose elements have `odds_ratio` times the odds of the second's.
pub fn ln_noncentral_hypergeometric_tail(
    observed: u64,
    [first_size, second_size]: [u64; 2],
    draw_count: u64,
    odds_ratio: f64,
) -> f64 {
    let (min_count, max_count) = (draw_count.saturating_sub(second_size), draw_count.min(first_size));
    if observed <= min_count {
        return 0.0;
    }
    if observed > max_count {
        return f64::NEG_INFINITY;
    }
    // P(X = k + 1) / P(X = k), which decreases in k.
    let get_ratio = |k: u64| {
        odds_ratio * (first_size - k) as f64 * (draw_count - k) as f64
            / ((k + 1) as f64 * (second_size + k + 1 - draw_count) as f64)
    };
    let (mut mode, mut upper) = (min_count, max_count);
    while mode < upper {
        let middle = mode.midpoint(upper);
        if get_ratio(middle) > 1.0 { mode = middle + 1 } else { upper = middle }
    }
    // Both sums include the term of `start`, which is 1.
    let sum_upwards = |start: u64| sum_series((start..max_count).map(get_ratio));
    let sum_downwards = |start: u64, end: u64| sum_series((end..start).rev().map(|k| 1.0 / get_ratio(k)));
    let upper_sum = sum_upwards(mode) - 1.0;
    let ln_total = (upper_sum + sum_downwards(mode, min_count)).ln();
    if observed <= mode {
        return ((upper_sum + sum_downwards(mode, observed)).ln() - ln_total).min(0.0);
    }
    let ln_weight =
        |k: u64| ln_choose(first_size, k) + ln_choose(second_size, draw_count - k) + k as f64 * odds_ratio.ln();
    (ln_weight(observed) - ln_weight(mode) + sum_upwards(observed).ln() - ln_total).min(0.0)
}

/// Returns ln P(X >= `observed`) for a Poisson distribution.
pub fn ln_poisson_tail(observed: u64, mean: f64) -> f64 {
    let Ok(distribution) = Poisson::new(mean.max(f64::MIN_POSITIVE)) else { return 0.0 };
    sum_tail(observed, mean, |k| distribution.ln_pmf(k), |k| mean / (k + 1.0))
}

/// Returns ln P(X >= `observed`) for a count of dependent events: a negative binomial distribution with this `mean`
/// and `variance`, or a Poisson distribution if `variance` does not exceed `mean`.
pub fn ln_overdispersed_tail(observed: u64, mean: f64, variance: f64) -> f64 {
    let probability = mean / variance;
    let size = mean * probability / (1.0 - probability);
    match NegativeBinomial::new(size, probability) {
        Ok(distribution) if mean > 0.0 && probability < 0.999 => {
            sum_tail(observed, mean, |k| distribution.ln_pmf(k), |k| (k + size) / (k + 1.0) * (1.0 - probability))
        }
        _ => ln_poisson_tail(observed, mean),
    }
}

/// Sums the smaller tail outwards from `observed`. `get_ratio(k)` is P(X = k + 1) / P(X = k).
fn sum_tail(observed: u64, mean: f64, ln_pmf: impl Fn(u64) -> f64, get_ratio: impl Fn(f64) -> f64) -> f64 {
    if observed == 0 {
        return 0.0;
    }
    if observed as f64 > mean {
        let sum = sum_series((observed..).map(|k| get_ratio(k as f64)));
        (ln_pmf(observed) + sum.ln()).min(0.0)
    } else {
        let sum = sum_series((0..observed - 1).rev().map(|k| 1.0 / get_ratio(k as f64)));
        // At or below the mean, this lower tail is at most about a half for the distributions here.
        (-(ln_pmf(observed - 1).exp() * sum).min(0.999)).ln_1p()
    }
}

/// Returns 1 + r0 + r0 r1 + … for the `ratios` r. If it is truncated early, the rest is summed as a geometric series.
fn sum_series(ratios: impl Iterator<Item = f64>) -> f64 {
    let (mut sum, mut term) = (1.0, 1.0);
    for (term_count, ratio) in (1..).zip(ratios.take_while(|ratio| ratio.is_finite() && *ratio > 0.0)) {
        if term_count == MAX_SERIES_TERMS {
            return sum + term * ratio / (1.0 - ratio).max(f64::EPSILON);
        }
        term *= ratio;
        sum += term;
        if term < sum * SERIES_TOLERANCE {
            break;
        }
    }
    sum
}

#[cfg(test)]
mod tests {
    use statrs::distribution::DiscreteCDF;

    use super::*;

    #[test]
    fn noncentral_hypergeometric_tail_equals_the_sum_of_its_terms() {
        for (sizes, draw_count, odds_ratio) in [([12, 30], 10, 1.0), ([12, 5], 10, 0.2), ([40, 300], 60, 7.5)] {
            let counts = (0..=draw_count).filter(|&k| k <= sizes[0] && draw_count - k <= sizes[1]);
            let get_weight = |k: u64| {
                (ln_choose(sizes[0], k) + ln_choose(sizes[1], draw_count - k)).exp() * f64::powi(odds_ratio, k as i32)
            };
            let total: f64 = counts.clone().map(get_weight).sum();
            for observed in counts.clone() {
                let expected = (counts.clone().filter(|&k| k >= observed).map(get_weight).sum::<f64>() / total).ln();
                let actual = ln_noncentral_hypergeometric_tail(observed, sizes, draw_count, odds_ratio);
                assert!((actual - expected).abs() < 1e-8, "{sizes:?}, {observed}: {actual} against {expected}");
            }
        }
    }

    #[track_caller]
    fn assert_close(ln_actual: f64, expected: f64) {
        assert!((ln_actual.exp() / expected - 1.0).abs() < 1e-7, "{} is not {expected}", ln_actual.exp());
    }

    #[test]
    fn binomial_and_hypergeometric_tails_equal_an_enumeration_of_subsets() {
        let subsets = || (0..1_u32 << 12).map(|subset| (subset, subset.count_ones()));
        for observed in 0..=12 {
            let subsets = subsets().filter(|&(_, size)| size >= observed);
            let expected = subsets.map(|(_, size)| 0.3_f64.powi(size as i32) * 0.7_f64.powi(12 - size as i32)).sum();
            assert_close(ln_binomial_tail(observed.into(), 12, 0.3), expected);
        }
        for (success_count, draw_count) in itertools::iproduct!(1..12, 1..12) {
            let draws = subsets().filter(|&(_, size)| size == draw_count);
            let overlaps: Vec<_> =
                draws.map(|(subset, _)| (subset & ((1 << success_count) - 1)).count_ones()).collect();
            for observed in 0..=success_count.min(draw_count) {
                let expected = overlaps.iter().filter(|&&overlap| overlap >= observed).count() as f64;
                let ln_actual = ln_hypergeometric_tail(observed.into(), 12, success_count.into(), draw_count.into());
                assert_close(ln_actual, expected / overlaps.len() as f64);
            }
        }
    }

    #[test]
    fn poisson_and_negative_binomial_tails_equal_their_survival_functions() {
        for observed in 1..25 {
            assert_close(ln_poisson_tail(observed, 7.5), Poisson::new(7.5).unwrap().sf(observed - 1));
            let expected = NegativeBinomial::new(2.0, 0.25).unwrap().sf(observed - 1);
            assert_close(ln_overdispersed_tail(observed, 6.0, 24.0), expected);
        }
    }

    #[test]
    fn extreme_tails_do_not_underflow() {
        assert!((ln_binomial_tail(5_000, 5_000, 0.5) - 5_000.0 * 0.5_f64.ln()).abs() < 1e-6);
        assert!(ln_poisson_tail(3, 0.0) < -1_000.0 && ln_binomial_tail(3, 3, 1.0) == 0.0);
    }
}
