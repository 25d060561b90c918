//! The SQLite file: opening it, its graphs and runs, and the one writer of results.
//!
//! The file may be the user's own database. Every object that graphlode adds is named `lode_…`, and pragmas are set
//! only in a file that it created.

mod addition;
mod append;
mod batch;
mod batch_table;
mod checkpoints;
mod connect;
mod connection;
mod content_hash;
mod deletion;
mod dry_run;
mod edge_lists;
mod edge_records;
mod exploration;
mod graph_cache;
mod graph_contents;
mod graph_rows;
mod graphs;
mod highlights;
mod history;
mod lock;
mod metadata;
mod migrations;
mod node_data;
mod open;
mod partial_graphs;
mod provenance;
mod remote;
mod requests;
mod result_key;
mod result_writer;
mod run_builder;
mod runs;
mod sandbox;
mod sources;
mod views;
mod wal;

pub use append::AppendOutcome;
pub use batch::{RowBatch, TableSpec};
pub use connect::{open_source_connection, open_user_connection};
#[cfg(feature = "server")]
pub(crate) use connection::DerivedCache;
pub use connection::Store;
pub use exploration::SuspectRow;
pub use graphs::{IfExists, SaveOutcome};
pub use highlights::{HighlightEntry, MAX_VARIANTS};
pub use metadata::{GraphInfo, ResultKind, Run, RunStatus, Significance, StoredResult};
pub use open::Access;
pub use provenance::TableOrigin;
pub use remote::RemoteGraph;
pub(crate) use requests::{MiningRequest, RuleRequest, RunRequest, link_to_previous, mark_superseded};
pub(crate) use result_writer::DESCRIPTIONS;
pub use result_writer::ResultWriter;
pub use run_builder::{RunBuilder, RunSpec};
pub(crate) use sources::{DerivationStep, SourceRecord};
pub use views::{MinerViews, SharedColumn, ViewSet};

pub use crate::error::{AppendError, StoreError};
