//! Generated SQL and the engines that execute it. A statement stays a syntax tree until it is executed.

mod builder;
mod dialect;
mod executor;
mod frequency_table;
mod group_index;
mod literal_escape;
mod partition;
mod relation;
#[cfg(feature = "trino")]
pub mod trino;
mod virtual_table;

pub(crate) use builder::{
    Expr, Operators, Query, Select, aliased_table, call_function, call_table_function, case_when, column,
    count_distinct, count_star, disjunction, identifier, integer_literal, parse_expression, quote_identifier,
    row_number, scalar_subquery, string_literal, subquery, suppress_index, table, tuple,
};
pub(crate) use dialect::Dialect;
pub(crate) use executor::SqliteExecutor;
pub(crate) use frequency_table::FrequencyTable;
pub use literal_escape::escape_literals;
pub(crate) use partition::{PartitionKey, PartitionedQuery};
pub(crate) use relation::{ColumnFilters, Relation};
