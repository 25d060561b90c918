//! The supports of one result in a series of shuffled graphs.

use super::tails::ln_overdispersed_tail;

/// Running moments of a sample, and the number of its values that reach the observed support.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct NullSample {
    observed: u64,
    size: u32,
    exceedance_count: u32,
    mean: f64,
    squared_deviations: f64,
}

impl NullSample {
    pub fn new(observed: u64) -> Self {
        Self { observed, size: 0, exceedance_count: 0, mean: 0.0, squared_deviations: 0.0 }
    }

    pub fn add_support(&mut self, support: u64) {
        self.size += 1;
        self.exceedance_count += u32::from(support >= self.observed);
        let deviation = support as f64 - self.mean;
        self.mean += deviation / f64::from(self.size);
        self.squared_deviations += deviation * (support as f64 - self.mean);
    }

    pub fn observed(&self) -> u64 {
        self.observed
    }

    pub fn mean(&self) -> f64 {
        self.mean
    }

    /// Returns the unbiased sample variance, or 0 for fewer than two values.
    pub fn get_variance(&self) -> f64 {
        self.squared_deviations / f64::from(self.size.max(2) - 1)
    }

    /// The observed support counts as one more permutation, so the p-value is never 0.
    pub fn get_empirical_p_value(&self) -> f64 {
        f64::from(self.exceedance_count + 1) / f64::from(self.size + 1)
    }

    /// Extrapolates the p-value beyond the sample, from a negative binomial distribution fitted to it. The mean and
    /// the variance are each raised by two standard errors, because a small sample may underestimate them.
    pub fn get_fitted_ln_p_value(&self) -> f64 {
        let size = f64::from(self.size.max(2));
        let variance = self.get_variance().max(self.mean) * (1.0 + 2.0 * (2.0 / (size - 1.0)).sqrt());
        // Three events in the whole sample is the 95% upper bound after observing none.
        let mean = self.mean + (2.0 * (variance / size).sqrt()).max(3.0 / size);
        ln_overdispersed_tail(self.observed, mean, variance.max(mean) * (1.0 + 1.0 / size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn moments_and_p_value_match_a_direct_calculation() {
        let mut sample = NullSample::new(7);
        [2, 4, 4, 4, 5, 5, 7, 9].into_iter().for_each(|support| sample.add_support(support));
        assert!((sample.mean() - 5.0).abs() < 1e-12 && (sample.get_variance() - 32.0 / 7.0).abs() < 1e-12);
        assert_eq!(sample.get_empirical_p_value(), 3.0 / 9.0);
        assert!(sample.get_fitted_ln_p_value().exp() > sample.get_empirical_p_value());
    }
}
