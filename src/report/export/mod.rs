//! Exports results, figures and graphs as files for other programs.

mod dot;
mod exploration_report;
mod exporter;
mod file;
mod format;
mod graph_tables;
mod graphml;
pub(crate) mod html;
mod html_report;
mod omissions;
mod selection;
mod tabular;
#[cfg(feature = "spreadsheets")]
mod xlsx;

pub use exploration_report::write_exploration_report;
pub use exporter::{Export, ExportSource, GraphTable};
pub use file::write_file_atomically;
pub use format::ExportFormat;
#[cfg(feature = "server")]
pub(crate) use selection::list_remarks;
#[cfg(feature = "server")]
pub(crate) use {exploration_report::ExplorationBody, tabular::write_table};
