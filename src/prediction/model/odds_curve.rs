//! An increasing, piecewise linear correction of logarithmic odds.
//!
//! The networks give equally certain candidates different odds, and the highest of many estimates tend to be too high.
//! The curve maps each level of odds to the odds that were observed at it.

use serde::{Deserialize, Serialize};

const KNOT_COUNT: usize = 12;

/// The logarithmic odds of the first knot. The knots are 1 apart, and the correction is constant outside them.
const FIRST_KNOT: f32 = -8.0;

/// The precision of the Gaussian prior of the difference between two adjacent corrections, and of each correction.
const SMOOTHNESS: f32 = 8.0;
const SHRINKAGE: f32 = 0.5;

/// The curve rises by at least this much between two knots, so it keeps the order of the candidates.
const MIN_SLOPE: f32 = 0.1;

const BINS_PER_KNOT: f32 = 8.0;
const ITERATION_COUNT: usize = 100;

/// The correction at each knot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct OddsCurve([f32; KNOT_COUNT]);

impl OddsCurve {
    /// Minimises the logistic loss of `observations`: logarithmic odds, whether the candidate is an answer, and a weight.
    pub(super) fn fit(observations: impl Iterator<Item = (f32, bool, f32)>) -> Self {
        let mut bins = rustc_hash::FxHashMap::<i32, [f32; 2]>::default();
        for (log_odds, is_answer, weight) in observations {
            bins.entry((log_odds * BINS_PER_KNOT).round() as i32).or_default()[usize::from(is_answer)] += weight;
        }
        let mut curve = Self::default();
        for _ in 0..ITERATION_COUNT {
            // Each curvature bounds its row of the Hessian, so the steps of all knots can be taken at once.
            let (mut gradients, mut curvatures) = (curve.0.map(|value| SHRINKAGE * value), [SHRINKAGE; KNOT_COUNT]);
            for (&bin, &[wrong_weight, answer_weight]) in &bins {
                let (log_odds, weight) = (bin as f32 / BINS_PER_KNOT, wrong_weight + answer_weight);
                let probability = 1.0 / (1.0 + (-curve.correct_log_odds(log_odds)).exp());
                for (knot, share) in find_knots(log_odds) {
                    gradients[knot] += share * (weight * probability - answer_weight);
                    curvatures[knot] += share * weight * probability * (1.0 - probability);
                }
            }
            for knot in 1..KNOT_COUNT {
                for (own, other) in [(knot, knot - 1), (knot - 1, knot)] {
                    gradients[own] += SMOOTHNESS * (curve.0[own] - curve.0[other]);
                    curvatures[own] += 2.0 * SMOOTHNESS;
                }
            }
            for knot in 0..KNOT_COUNT {
                curve.0[knot] -= (gradients[knot] / curvatures[knot]).clamp(-0.5, 0.5);
            }
        }
        for knot in 1..KNOT_COUNT {
            curve.0[knot] = curve.0[knot].max(curve.0[knot - 1] + MIN_SLOPE - 1.0);
        }
        curve
    }

    #[inline]
    pub(super) fn correct_log_odds(&self, log_odds: f32) -> f32 {
        let [(lower, lower_share), (upper, upper_share)] = find_knots(log_odds);
        log_odds + lower_share * self.0[lower] + upper_share * self.0[upper]
    }
}

/// Returns the two knots around `log_odds`, each with its weight in the interpolation.
#[inline]
fn find_knots(log_odds: f32) -> [(usize, f32); 2] {
    let position = (log_odds - FIRST_KNOT).clamp(0.0, (KNOT_COUNT - 1) as f32);
    let lower = (position as usize).min(KNOT_COUNT - 2);
    [(lower, 1.0 - (position - lower as f32)), (lower + 1, position - lower as f32)]
}
