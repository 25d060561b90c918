//! The depth-first search over patterns, split into tasks whose results are independent of the thread count.
//!
//! A *level* is a pattern with a *column* for each item that can extend it: the support set of the extension. The
//! child for one column bans the columns before it, and is pruned if its closure has a banned item, so each closed
//! pattern is visited once. Columns are node lists near the root ([`sparse`]) and bitsets below ([`dense`]).

mod dense;
mod frame;
mod scheduler;
mod sparse;
mod visitor;
mod worker;

pub(super) use scheduler::ConceptSearch;
pub(super) use visitor::{SearchNode, Traversal, Visitor};
