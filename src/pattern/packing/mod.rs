//! Maximum set packing: the largest number of pairwise disjoint sets of nodes.
//!
//! The problem is NP-hard, but reduction rules solve most instances that consist of pattern occurrences.
//! `branch_and_bound` applies those rules (`set_family`), splits the remaining sets into overlap components, and
//! branches only in a component whose `bounds` differ. Up to 64 sets are solved by `bitmask`, and sets of two elements
//! by maximum matching.

mod bitmask;
mod bounds;
mod branch_and_bound;
mod set_family;
#[cfg(test)]
mod tests;

pub use branch_and_bound::{Packing, PackingOptions, pack_disjoint_sets};
