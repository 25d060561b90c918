//! What the miners of tree queries and Horn rules share: options, the adjacency index, the resolution and matching of a
//! single query, and the levelwise SQL loop.
//!
//! `lattice` is the loop. At each level a miner builds one relational `plan` for each template: its candidates, as a
//! join of its parents' frequency tables, and a grouped count. An `engine` executes the plans.

mod answer_sql;
#[cfg(feature = "trino")]
pub mod cluster;
mod engine;
mod error;
mod index;
mod join;
mod lattice;
mod matcher;
mod memo;
mod names;
mod options;
mod plan;
mod resolved_query;
mod statistics;

pub(crate) use answer_sql::{AnswerSqlGenerator, compare_attribute, compare_label, compare_number};
#[cfg(feature = "trino")]
pub(crate) use engine::TrinoEngine;
pub(crate) use engine::{Engine, EngineChoice, NativeCall, Plan};
pub use error::LevelwiseError;
pub(crate) use error::format_suggestions;
pub(crate) use index::{AdjacencyIndex, Slot};
pub(crate) use join::Join;
pub(crate) use lattice::{Lattice, Level, search_levels};
pub(crate) use matcher::QueryMatcher;
pub(crate) use memo::compute_digest;
pub(crate) use names::{resolve_attribute, resolve_label, resolve_node, suggest_names};
pub use options::{Counting, Directions, Labels, LevelwiseOptions};
pub(crate) use options::{LabelFilter, MAX_NODES};
#[cfg(feature = "trino")]
pub(crate) use plan::NameTable;
pub(crate) use plan::{
    Aggregate, Atom, Comparison, Contents, CostModel, CountSpec, Estimate, Execution, Generator, GraphSelection,
    GraphTables, Mirror, Purpose, Statement, StatementLog, Table, Variable, compute_min_count, insert_filter,
};
pub(crate) use resolved_query::{ResolvedQuery, to_subgraph_pattern};
pub(crate) use statistics::GraphStatistics;
