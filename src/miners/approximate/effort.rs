//! The work limits of support counting.

use super::occurrences::SupportBounds;
use crate::pattern::packing::PackingOptions;

/// The largest packing size that gets [`Effort::Thorough`].
const MAX_THOROUGH_SIZE: usize = 12;

/// The work limit for closing a gap between bounds. It is counted in steps, so that results are deterministic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Effort {
    /// Applied to every pattern.
    Routine,
    /// Applied if the packing is small.
    Thorough,
    /// Applied if the bounds lie on both sides of `min_support`.
    Decisive,
}

impl Effort {
    pub const ALL: [Self; 3] = [Self::Routine, Self::Thorough, Self::Decisive];

    pub fn is_required(self, bounds: &SupportBounds, min_support: usize) -> bool {
        match (self, bounds.reaches_support(min_support)) {
            (_, Some(false)) => false,
            _ if bounds.is_exact() => false,
            (Self::Routine, _) => true,
            (Self::Thorough, _) => bounds.witness.len() <= MAX_THOROUGH_SIZE,
            (Self::Decisive, is_frequent) => is_frequent.is_none(),
        }
    }

    /// Returns the maximum length of an occurrence list.
    pub fn get_max_occurrences(self) -> usize {
        [30_000, 100_000, 300_000][self as usize]
    }

    /// Returns the step limit for listing occurrences, which also applies separately to packing them.
    pub fn get_max_steps(self) -> u64 {
        [500_000, 5_000_000, 20_000_000][self as usize]
    }

    pub fn to_packing_options(self, min_size: usize) -> PackingOptions {
        PackingOptions {
            min_size,
            target_size: (self == Self::Decisive).then_some(min_size),
            work_limit: Some(self.get_max_steps()),
        }
    }
}
