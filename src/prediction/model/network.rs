//! The pooling function: a linear model plus one hidden layer of rectified units, fitted with Adam.
//!
//! Sums have a fixed order and no fused operations, so every instruction set gives the same weights.

use multiversion::multiversion;
use rustc_hash::FxHashMap;

use super::episode::{draw_uniform, hash_words};
use crate::Result;
use crate::search::RunContext;

pub(super) const FEATURE_COUNT: usize = 58;
const UNIT_COUNT: usize = 32;

/// The number of unit vectors that all relations share: one for each feature, the biases and the output weights.
const SHARED_COUNT: usize = FEATURE_COUNT + 2;
const BATCH_SIZE: usize = 16;

const LEARNING_RATE: f32 = 0.01;
const WEIGHT_DECAY: f32 = 0.03;

/// The offsets of a relation have fewer examples than the shared weights, so they learn slower and decay faster.
const OFFSET_RATE_FACTOR: f32 = 0.2;
const OFFSET_DECAY: f32 = 0.3;

pub(super) type Features = [f32; FEATURE_COUNT];
pub(super) type Units = [f32; UNIT_COUNT];

/// The feature vectors of one question, and what its loss function needs.
pub(super) struct Example<T> {
    pub relation: u32,
    pub features: Vec<Features>,
    pub target: T,
}

/// Unit 0 is not rectified, so it is the linear model.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Network {
    shared: Vec<Units>,
    /// For the relations with examples, the offsets of the biases and of the output weights.
    #[serde(skip)]
    pub offsets: FxHashMap<u32, [Units; 2]>,
}

/// The state of Adam for one vector.
#[derive(Clone, Copy, Default)]
struct Moments {
    mean: Units,
    variance: Units,
}

impl Network {
    /// The initial output is `bias` plus the features of `linear_weights`, each given by its index.
    pub(super) fn new(linear_weights: &[(usize, f32)], bias: f32) -> Self {
        let draw_weight = |row: usize, unit: usize| 2.0 * draw_uniform(&[row as u32, unit as u32]) - 1.0;
        let mut shared: Vec<Units> =
            (0..SHARED_COUNT)
                .map(|row| {
                    std::array::from_fn(|unit| {
                        if unit == 0 || row > FEATURE_COUNT { 0.0 } else { 0.3 * draw_weight(row, unit) }
                    })
                })
                .collect();
        linear_weights.iter().for_each(|&(index, weight)| shared[index][0] = weight);
        (shared[FEATURE_COUNT][0], shared[FEATURE_COUNT + 1][0]) = (bias, 1.0);
        Self { shared, offsets: FxHashMap::default() }
    }

    pub(super) fn is_valid(&self) -> bool {
        self.shared.len() == SHARED_COUNT
    }

    /// Returns the biases and the output weights for `relation`.
    fn get_layer(&self, relation: u32) -> [Units; 2] {
        let offsets = self.offsets.get(&relation).unwrap_or(&[[0.0; UNIT_COUNT]; 2]);
        [0, 1].map(|index| std::array::from_fn(|unit| self.shared[FEATURE_COUNT + index][unit] + offsets[index][unit]))
    }

    pub(super) fn compute_outputs(&self, relation: u32, features: &[Features]) -> Vec<f32> {
        let mut outputs = Vec::with_capacity(features.len());
        propagate_forward(&self.shared, &self.get_layer(relation), features, &mut Vec::new(), &mut outputs);
        outputs
    }

    /// `differentiate` replaces the outputs for an example by the gradient of its loss.
    pub(super) fn fit_weights<T>(
        &mut self,
        examples: &[&Example<T>],
        epoch_count: usize,
        differentiate: impl Fn(&T, &mut [f32]),
        context: &RunContext,
    ) -> Result<()> {
        let (mut shared_moments, mut offset_moments) = (vec![Moments::default(); SHARED_COUNT], FxHashMap::default());
        let (mut activations, mut outputs) = (Vec::new(), Vec::new());
        let (mut step, step_count) = (0, epoch_count * examples.len().div_ceil(BATCH_SIZE));
        let mut order: Vec<usize> = (0..examples.len()).collect();
        for epoch in 0..epoch_count {
            order.sort_by_cached_key(|&index| hash_words(&[index as u32, epoch as u32]));
            for batch in order.chunks(BATCH_SIZE) {
                context.check_cancelled()?;
                let rate = LEARNING_RATE * (1.0 - step as f32 / step_count as f32);
                step += 1;
                let mut gradients = [[0.0; UNIT_COUNT]; SHARED_COUNT];
                for &index in batch {
                    let Example { relation, features, target } = examples[index];
                    let layer = self.get_layer(*relation);
                    propagate_forward(&self.shared, &layer, features, &mut activations, &mut outputs);
                    differentiate(target, &mut outputs);
                    let layer_gradients =
                        propagate_backward(&layer[1], features, &activations, &outputs, &mut gradients);
                    let offsets = self.offsets.entry(*relation).or_default();
                    let moments: &mut [Moments; 2] = offset_moments.entry(*relation).or_default();
                    for index in 0..2 {
                        add_scaled(&mut gradients[FEATURE_COUNT + index], &layer_gradients[index], 1.0);
                        update_weights(
                            &mut offsets[index],
                            &layer_gradients[index],
                            &mut moments[index],
                            rate * OFFSET_RATE_FACTOR,
                            OFFSET_DECAY,
                        );
                    }
                }
                for ((weights, gradient), moments) in self.shared.iter_mut().zip(&gradients).zip(&mut shared_moments) {
                    update_weights(weights, gradient, moments, rate, WEIGHT_DECAY);
                }
            }
        }
        Ok(())
    }
}

#[inline(always)]
fn add_scaled(sums: &mut Units, values: &Units, factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value * factor);
}

#[multiversion(targets("x86_64+avx2"))]
fn propagate_forward(
    shared: &[Units],
    layer: &[Units; 2],
    features: &[Features],
    activations: &mut Vec<Units>,
    outputs: &mut Vec<f32>,
) {
    activations.clear();
    outputs.clear();
    for features in features {
        let mut units = layer[0];
        for (weights, &feature) in shared.iter().zip(features) {
            add_scaled(&mut units, weights, feature);
        }
        let linear = units[0];
        for unit in &mut units {
            *unit = if *unit > 0.0 { *unit } else { 0.0 };
        }
        units[0] = linear;
        let mut sums = [0.0; 8];
        for (units, weights) in units.as_chunks::<8>().0.iter().zip(layer[1].as_chunks::<8>().0) {
            (0..8).for_each(|lane| sums[lane] += units[lane] * weights[lane]);
        }
        outputs.push(sums.iter().sum());
        activations.push(units);
    }
}

/// Adds to the gradients of the feature weights, and returns those of the biases and of the output weights.
#[multiversion(targets("x86_64+avx2"))]
fn propagate_backward(
    output_weights: &Units,
    features: &[Features],
    activations: &[Units],
    output_gradients: &[f32],
    gradients: &mut [Units; SHARED_COUNT],
) -> [Units; 2] {
    let mut layer_gradients = [[0.0; UNIT_COUNT]; 2];
    for ((features, units), &output_gradient) in features.iter().zip(activations).zip(output_gradients) {
        if output_gradient.abs() < 1e-3 {
            continue;
        }
        let mut deltas: Units =
            std::array::from_fn(|unit| if units[unit] > 0.0 { output_weights[unit] * output_gradient } else { 0.0 });
        deltas[0] = output_weights[0] * output_gradient;
        add_scaled(&mut layer_gradients[0], &deltas, 1.0);
        add_scaled(&mut layer_gradients[1], units, output_gradient);
        for (gradient, &feature) in gradients.iter_mut().zip(features) {
            add_scaled(gradient, &deltas, feature);
        }
    }
    layer_gradients
}

fn update_weights(weights: &mut Units, gradient: &Units, moments: &mut Moments, rate: f32, decay: f32) {
    // The constants keep the moments of an unused weight from becoming subnormal, which is slow.
    for unit in 0..UNIT_COUNT {
        moments.mean[unit] = 0.9 * moments.mean[unit] + 0.1 * gradient[unit] + 1e-20;
        moments.variance[unit] = 0.99 * moments.variance[unit] + 0.01 * gradient[unit] * gradient[unit] + 1e-6;
        weights[unit] -= rate * (moments.mean[unit] / moments.variance[unit].sqrt() + decay * weights[unit]);
    }
}
