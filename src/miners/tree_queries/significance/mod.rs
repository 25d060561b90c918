//! Tests of one-variable queries and their rules against chance.
//!
//! A query `x1 {B, -> 'b'}` is tested under the null model `edges`. Given the answers of `x1 {B}`, each is adjacent to
//! `b` with the probability of a fitted configuration model (`neighbour_sample`), and the support has a hypergeometric tail
//! (`pattern_test`). `tester` corrects for the number of queries that the search could have reported. `remote`
//! fetches the inputs of these tests from a cluster.

mod neighbour_sample;
mod pattern_test;
#[cfg(feature = "trino")]
mod remote;
mod tester;

pub(super) use pattern_test::{PatternTest, is_testable};
#[cfg(feature = "trino")]
pub(super) use remote::{Excerpt, test_remote_templates};
pub(super) use tester::SignificanceTester;
