//! The evaluation of any [pattern](crate::pattern::general::GraphPattern): in memory, and as stock SQL.
//!
//! A match maps the pattern's nodes to nodes of the graph, not necessarily to different ones. An *answer* is a distinct
//! tuple of values of the variables.

mod intersection;
mod join;
mod relations;
mod stock_sql;

pub(crate) use join::PatternJoin;
pub(crate) use stock_sql::generate_pattern_sql;
