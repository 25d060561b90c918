//! Counts a template over adjacency arrays. The generated SQL calls this as a table-valued function.
//!
//! A partial match moves from one leaf to the root through three operations: a **step** crosses an edge, a **join**
//! multiplies by a materialised side branch, and a **bind** fixes a constant. Each operation partitions the partial
//! match by the columns that it assigns and forwards one partition at a time. Memory use therefore stays small, and only
//! the label and constant combinations that occur are visited. A partition is pruned when an upper bound on its count
//! is below the threshold.
//!
//! All arithmetic saturates. No term is negative, so a count below the maximum is exact.

mod input;
mod join;
mod partial;
mod plan;
mod step;
mod union;
mod walk;

pub(super) use walk::{count_template, visit_template_rows};
