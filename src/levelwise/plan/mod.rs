//! Relational plans. A plan is a graph of [`Table`]s, each defined by one stock SELECT over earlier ones.
//!
//! A miner describes a join as a list of [`Atom`]s, and the [`Generator`] turns it into a table with a cost estimate.
//! The same statement text is executed by an engine, stored in `lode_statements` and printed as a script.

mod arithmetic;
mod atom;
mod candidates;
mod cost;
mod generator;
mod graph_tables;
mod prefix_filter;
mod statement;
mod symmetry;
mod table;
mod union_size;

pub(crate) use arithmetic::compute_min_count;
pub(crate) use atom::{Atom, Comparison, Variable, insert_filter};
pub(crate) use cost::CostModel;
pub(crate) use generator::{Aggregate, CountSpec, Generator};
#[cfg(feature = "trino")]
pub(crate) use graph_tables::NameTable;
pub(crate) use graph_tables::{GraphSelection, GraphTables};
pub(crate) use statement::{Execution, Purpose, Statement, StatementLog};
pub(crate) use symmetry::Mirror;
pub(crate) use table::{Contents, Estimate, Table};
