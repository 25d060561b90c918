//! Stored results as tables, sentences, figures and exported files, for all front ends.
//!
//! A miner implements [`Reporter`] for its own results. [`Reports`] dispatches to the reporter of each run.

mod bulk_listing;
mod column_table;
mod comparison;
mod confidence_filter;
mod descriptions;
mod exceptions;
mod exploration;
pub mod export;
pub mod figure;
pub mod index;
mod listing;
mod node;
mod node_text;
mod pattern_matches;
mod related;
mod reporter;
mod reports;
mod script;
mod subgraph;
mod summary;
mod suspects;
mod table;
mod table_writer;
mod terms;
mod text_filter;

pub use column_table::{CellType, Column, ColumnTable};
pub use comparison::{Comparison, Difference};
pub(crate) use descriptions::store_descriptions;
pub use exceptions::SuspectRows;
pub use exploration::{Exploration, ExploredRun, NextCommand, Subject, Suggestion};
pub use listing::Listing;
pub use node::{
    NeighbourGroup, NodeAttribute, NodePrediction, NodeReport, NodeResult, NodeResultGroup, NodeRun, NodeSuspicion,
};
pub(crate) use pattern_matches::{explain_graph_pattern, list_pattern_matches};
pub use reporter::{
    ContextFigureInfo, Describer, Description, Expectation, Explanation, ListView, MatchOptions, MatchSummary,
    RelatedResults, Reporter, RuleCondition, RuleException, is_default_node_column,
};
pub use reports::{Reporters, Reports};
pub use script::generate_script;
pub use subgraph::Subgraph;
pub(crate) use summary::format_result_counts;
pub use summary::{Highlight, Summary};
pub use suspects::{ReferenceErrorGroup, Suspect, SuspectGroup};
pub use table::{RowSink, Table, Value, select_rows, to_sql_limit};
pub use table_writer::{TableCounts, TableFormat, TableWriter};
pub use text_filter::build_text_filter;
