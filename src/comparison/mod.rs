//! Tests whether the rates of results differ between two graphs, and ranks the differences.
//!
//! A miner only measures its results in a graph, by names. A difference must then pass three checks:
//!
//! 1. `exact_test`: Fisher's test, in which the rows that both graphs have count once.
//! 2. `thinning`: the same test after the larger graph is thinned at random to the size of the smaller one.
//! 3. `half_samples`: a t-test whose variance comes from deleting random halves of the rows that differ. It allows for
//!    the dependence between matches, such as those that pass through one edge of a hub.
//!
//! `alignment` finds the rows that differ, `evaluation` sequences the checks, and `ranking` selects the summary.

mod alignment;
mod evaluation;
mod exact_test;
mod half_samples;
mod measurement;
mod ranking;
mod renaming;
mod thinning;

pub(crate) use alignment::GraphPair;
pub(crate) use evaluation::{TestedDifference, test_differences};
pub use measurement::{Measurement, MeasurementPlan, Measurer, ResultIds, ResultTerms, SideIndices, SideInterner};
pub(crate) use ranking::select_differences;
pub(crate) use renaming::Renaming;
