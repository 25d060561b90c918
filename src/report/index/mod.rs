//! In-memory indexes of graphs and runs, for exact search and for lists with totals.
//!
//! The result tables have no index on measures or structure, which would slow mining, and a scan of a million rows
//! exceeds the deadline of a page. Stored graphs and finished runs never change, so each index is built once:
//!
//! | Index | Answers |
//! |---|---|
//! | [`GraphIndex`] | The edges, neighbours and rank of a node |
//! | [`RunIndex`] | The default order of a run's results, which are hidden, and their nodes, labels and conditions |
//! | [`ColumnIndex`] | Thresholds, text search, sorting and plots |
//! | [`Coverage`] | The nodes in the matches and exceptions of the highest-ranked results |
//!
//! A result is addressed by its *offset*: its id less the first id of its run.

mod columns;
mod coverage;
mod graph;
mod graph_figures;
mod plots;
mod run;

pub use columns::ColumnIndex;
pub use coverage::{Coverage, NodeRole, NodeRoles};
pub use graph::{Degree, GraphIndex};
pub use run::{HiddenCounts, RunIndex, Selection};

pub use super::terms::{CoverageMethod, Side, StoredRow, Term, TermCount, TermIndex, TermKind, TermReader};
