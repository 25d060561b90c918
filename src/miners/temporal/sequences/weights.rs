//! Counts in which each subject stands for all cases of its [variant](super::variants).

use super::timelines::Timelines;

impl Timelines {
    /// Returns the number of cases that the subject with this index stands for.
    #[inline]
    pub fn get_subject_weight(&self, subject: u32) -> u32 {
        self.weights.get(subject as usize).copied().unwrap_or(1)
    }

    #[inline]
    pub fn get_weight(&self, observation: u32) -> u64 {
        if self.weights.is_empty() {
            1
        } else {
            self.weights[self.observations[observation as usize].subject as usize].into()
        }
    }

    #[inline]
    pub fn sum_weights(&self, observations: impl IntoIterator<Item = u32>) -> u64 {
        let observations = observations.into_iter();
        if self.weights.is_empty() {
            observations.count() as u64
        } else {
            observations.map(|index| self.get_weight(index)).sum()
        }
    }

    #[inline]
    pub fn count_matches(&self, observations: &[u32]) -> u64 {
        if self.weights.is_empty() { observations.len() as u64 } else { self.sum_weights(observations.iter().copied()) }
    }

    pub fn count_observations(&self) -> u64 {
        self.sum_weights(0..self.observations.len() as u32)
    }
}
