//! The facade of the library: one type that imports, mines and reads results.

mod diff;
mod difference_rows;
mod exploration;
mod fingerprint;
mod frequency_table;
mod graph_source;
mod handle;
mod import_spec;
mod importing;
mod lineage;
mod mining;
mod nodes;
mod patterns;
mod permutation_test;
mod refresh;
mod refresh_report;
mod results;
mod selection;
mod shuffle;
mod table_source;

pub use diff::DiffOptions;
pub use exploration::ExploreOptions;
#[cfg(feature = "cli")]
pub use frequency_table::SchemaObject;
pub use handle::{Database, DatabaseOptions};
pub use import_spec::ImportSpec;
pub use importing::PendingGraph;
pub use permutation_test::{PermutationOptions, PermutationReport};
pub use refresh::RefreshOptions;
pub use refresh_report::RefreshReport;
pub use results::{Pattern, Rule};
pub use shuffle::ShuffleReport;
pub use table_source::TableSource;
