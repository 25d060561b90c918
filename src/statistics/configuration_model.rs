//! The maximum-entropy random graph with given expected degrees (Park and Newman, Physical Review E 70, 2004).
//!
//! A source with factor x and a target with factor y are joined independently with probability xy / (1 + xy). This
//! approximates the null model `edges` in closed form.

use itertools::Itertools;

const MAX_ITERATIONS: usize = 200;

/// The fit has converged when no logarithm of a factor changes by more than this.
const TOLERANCE: f64 = 1e-4;

/// Bounds the logarithm of a factor, which diverges for a node that is adjacent to every other.
const MAX_LN_FACTOR: f64 = 40.0;

/// The fitted factors of one bipartite relation. For an undirected relation, pass the same degrees for both sides.
#[derive(Clone, Debug)]
pub struct ConfigurationModel {
    sources: DegreeClasses,
    targets: DegreeClasses,
}

/// Nodes of equal degree have equal factors, so the fit has one unknown per distinct degree.
#[derive(Clone, Debug)]
struct DegreeClasses {
    /// Ascending, without 0.
    degrees: Vec<u32>,
    node_counts: Vec<f64>,
    factors: Vec<f64>,
}

impl DegreeClasses {
    fn new(degree_counts: impl Iterator<Item = (u32, u32)>) -> Self {
        let (degrees, node_counts): (Vec<u32>, Vec<f64>) =
            degree_counts.map(|(degree, node_count)| (degree, f64::from(node_count))).unzip();
        let edge_count: f64 = node_counts.iter().zip(&degrees).map(|(count, &degree)| count * f64::from(degree)).sum();
        let factors = degrees.iter().map(|&degree| f64::from(degree) / edge_count.sqrt()).collect();
        Self { degrees, node_counts, factors }
    }

    /// Makes one damped Newton step for each factor, and returns the largest change of a logarithm.
    fn update_factors(&mut self, opposite: &Self) -> f64 {
        let mut max_step: f64 = 0.0;
        for (factor, &degree) in self.factors.iter_mut().zip(&self.degrees) {
            let (mut expected_degree, mut variance) = (0.0, 0.0);
            for (&other_factor, node_count) in opposite.factors.iter().zip(&opposite.node_counts) {
                let probability = ConfigurationModel::get_probability(*factor, other_factor);
                expected_degree += node_count * probability;
                variance += node_count * probability * (1.0 - probability);
            }
            let residual = f64::from(degree) - expected_degree;
            if residual.abs() > TOLERANCE * TOLERANCE.sqrt() {
                let step = (residual / variance.max(f64::EPSILON)).clamp(-1.0, 1.0);
                *factor = (factor.ln() + step).clamp(-MAX_LN_FACTOR, MAX_LN_FACTOR).exp();
                max_step = max_step.max(step.abs());
            }
        }
        max_step
    }

    fn get_factor(&self, degree: u32) -> f64 {
        self.degrees.binary_search(&degree).map_or(0.0, |index| self.factors[index])
    }
}

impl ConfigurationModel {
    /// Each argument lists the degrees of the nodes on one side. Nodes of degree 0 may be omitted.
    pub fn fit(source_degrees: impl IntoIterator<Item = u32>, target_degrees: impl IntoIterator<Item = u32>) -> Self {
        Self::fit_counts(count_by_degree(source_degrees), count_by_degree(target_degrees))
    }

    /// As [`Self::fit`]. Each argument lists ascending positive degrees, each with its number of nodes.
    pub fn fit_counts(sources: impl Iterator<Item = (u32, u32)>, targets: impl Iterator<Item = (u32, u32)>) -> Self {
        let (mut sources, mut targets) = (DegreeClasses::new(sources), DegreeClasses::new(targets));
        for _ in 0..MAX_ITERATIONS {
            if sources.update_factors(&targets).max(targets.update_factors(&sources)) < TOLERANCE {
                break;
            }
        }
        Self { sources, targets }
    }

    /// Returns the factor of a source with this `degree`, or 0 if no source has it.
    pub fn get_source_factor(&self, degree: u32) -> f64 {
        self.sources.get_factor(degree)
    }

    pub fn get_target_factor(&self, degree: u32) -> f64 {
        self.targets.get_factor(degree)
    }

    /// Returns the probability of an edge between two nodes with these factors.
    #[inline]
    pub fn get_probability(source_factor: f64, target_factor: f64) -> f64 {
        let odds = source_factor * target_factor;
        odds / (1.0 + odds)
    }
}

/// Returns each positive degree with its number of occurrences, ascending.
pub(super) fn count_by_degree(degrees: impl IntoIterator<Item = u32>) -> impl Iterator<Item = (u32, u32)> {
    let counts = degrees.into_iter().filter(|&degree| degree > 0).sorted_unstable().dedup_with_count();
    counts.map(|(node_count, degree)| (degree, node_count as u32))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expected_degrees_equal_the_given_degrees() {
        let skewed: (&[u32], &[u32]) = (&[6, 4, 3, 1, 1, 1, 0], &[5, 3, 3, 2, 1, 1, 1]);
        let complete: (&[u32], &[u32]) = (&[3, 3], &[2, 2, 2]);
        let star: (&[u32], &[u32]) = (&[5, 1], &[2, 1, 1, 1, 1]);
        for (sources, targets) in [skewed, complete, star] {
            let model = ConfigurationModel::fit(sources.iter().copied(), targets.iter().copied());
            let get_probability = |source, target| {
                ConfigurationModel::get_probability(model.get_source_factor(source), model.get_target_factor(target))
            };
            for &source in sources {
                let expected_degree: f64 = targets.iter().map(|&target| get_probability(source, target)).sum();
                assert!((expected_degree - f64::from(source)).abs() < 1e-2, "{expected_degree} is not {source}");
            }
            for &target in targets {
                let expected_degree: f64 = sources.iter().map(|&source| get_probability(source, target)).sum();
                assert!((expected_degree - f64::from(target)).abs() < 1e-2, "{expected_degree} is not {target}");
            }
        }
    }
}
