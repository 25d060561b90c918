//! Builds the history of a dynamic graph from a sequence of changes or from timestamped edges.

mod builder;
mod error;
mod pending;
mod snapshots;

pub use builder::{Action, HistoryBuilder};
pub use error::{HistoryError, HistoryWarning, LineError};
pub use pending::PendingHistory;
