//! The significance tests of closed patterns and their rules.
//!
//! Without a structural constraint, results are item sets and are tested under the null model `columns`
//! ([`item_sets`]). Otherwise they are groups of nodes and are tested under `attributes` ([`groups`]). In both cases,
//! the pattern of a single item is also tested for the edges among the nodes that have it ([`clustering`]).

mod class_index;
mod clustering;
mod expected_support;
mod groups;
mod item_sets;
mod layers;
mod set_code;
mod tester;

pub(super) use tester::{ResultTester, TestSession, get_null_model};
