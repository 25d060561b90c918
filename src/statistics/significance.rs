//! The significance level, and the control of the family-wise error rate.

use serde::{Deserialize, Serialize};

use super::null_model::NullModel;
use crate::search::Ratio;
use crate::{Error, Result};

const DEFAULT_ALPHA: f64 = 0.05;

/// Whether results are tested, and at which level.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct SignificanceOptions {
    /// The accepted probability that chance alone gives the run any significant result [default: 0.05]
    #[arg(long, value_name = "P")]
    pub alpha: Option<Ratio>,
    /// Do not test the results against chance
    #[arg(long, conflicts_with = "alpha")]
    pub no_significance: bool,
}

impl SignificanceOptions {
    pub const DISABLED: Self = Self { alpha: None, no_significance: true };

    pub fn validate(self) -> Result<()> {
        match self.alpha.map(Ratio::to_f64) {
            Some(_) if self.no_significance => {
                Err(Error::invalid_argument("`no_significance` cannot be used with `alpha`"))
            }
            Some(0.0 | 1.0) => Err(Error::invalid_argument("`alpha` must be above 0 and below 1, such as 0.01")),
            _ => Ok(()),
        }
    }

    /// Returns the significance level, or `None` if `no_significance` is set.
    pub fn get_alpha(self) -> Option<f64> {
        (!self.no_significance).then(|| self.alpha.map_or(DEFAULT_ALPHA, Ratio::to_f64))
    }
}

/// Hypotheses of one size or kind, which share a part of the significance level equally. These are the layered
/// critical values of Webb (Machine Learning 71, 2008): a short rule is not penalised for the number of long ones.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HypothesisLayer {
    /// The logarithm of the factor between a p-value and its adjusted value.
    ln_factor: f64,
}

impl HypothesisLayer {
    /// `ln_hypothesis_count` covers all that the search could have reported on any graph of the null model, whatever
    /// the thresholds kept. The `alpha_share`s of a run's layers must sum to at most 1.
    pub fn new(ln_hypothesis_count: f64, alpha_share: f64) -> Self {
        Self { ln_factor: ln_hypothesis_count.max(0.0) - alpha_share.ln() }
    }

    /// Returns the share of the layer `index` in an unbounded sequence of layers: 1/2, 1/6, 1/12, …, which sum to 1.
    pub fn get_decreasing_share(index: usize) -> f64 {
        1.0 / ((index + 1) * (index + 2)) as f64
    }

    #[inline]
    pub fn adjust(self, null_model: NullModel, expected_support: f64, ln_p_value: f64) -> TestResult {
        let ln_adjusted_p_value = (ln_p_value + self.ln_factor).min(0.0);
        TestResult { null_model, expected_support, ln_p_value, ln_adjusted_p_value }
    }
}

/// The test of one result.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct TestResult {
    pub null_model: NullModel,
    pub expected_support: f64,
    pub ln_p_value: f64,
    pub ln_adjusted_p_value: f64,
}

impl TestResult {
    #[inline]
    pub fn is_significant(&self, alpha: f64) -> bool {
        self.ln_adjusted_p_value.exp() <= alpha
    }

    /// The values of the columns `expected_support`, `p_value` and `adjusted_p_value`.
    pub(crate) fn to_columns(self) -> [f64; 3] {
        [self.expected_support, self.ln_p_value.exp(), self.ln_adjusted_p_value.exp()]
    }
}
