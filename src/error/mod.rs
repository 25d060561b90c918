//! The error type of the library.
//!
//! A message names an option between backticks, as in `` `min_support` ``. A front end can rewrite those with
//! [`crate::text::format_option_names`].

mod stop_reason;
mod store;

use std::fmt;
use std::path::{Path, PathBuf};

pub use stop_reason::StopReason;
pub use store::{AppendError, StoreError};

pub type Result<T, E = Error> = std::result::Result<T, E>;

type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// An option or argument is invalid. [`Error::downcast_cause`] gives the error type of the module that rejected it.
    #[error("{0}")]
    InvalidArgument(Cause),
    /// The graph or the stored results cannot be used for the operation.
    #[error("{0}")]
    InvalidData(Cause),
    /// An input could not be parsed. `cause` is usually a [`crate::import::ParseError`].
    #[error("{source_name}{}: {cause}", position.map_or(String::new(), |position| format!(", {position}")))]
    Parse { source_name: String, position: Option<InputPosition>, cause: Cause },
    /// The database cannot be opened, or lacks the requested graph, run or result.
    #[error("{}: {cause}", path.display())]
    Store { path: PathBuf, cause: StoreError },
    #[error("there is no miner '{name}'; registered miners: {}", registered.join(", "))]
    UnknownMiner { name: String, registered: Vec<&'static str> },
    #[error("{operation} is not supported by the miner '{miner}'")]
    Unsupported { miner: String, operation: &'static str },
    /// A limit or a cancellation ended the operation.
    #[error("stopped: {}", .0.describe())]
    Stopped(StopReason),
    #[error("{}: {cause}", path.display())]
    File { path: PathBuf, cause: Cause },
    #[error(transparent)]
    Io(#[from] std::io::Error),
    #[error("SQLite: {0}")]
    Sqlite(rusqlite::Error),
    #[error(transparent)]
    Json(#[from] serde_json::Error),
}

impl Error {
    pub fn invalid_argument(cause: impl Into<Cause>) -> Self {
        Self::InvalidArgument(cause.into())
    }

    pub fn invalid_data(cause: impl Into<Cause>) -> Self {
        Self::InvalidData(cause.into())
    }

    pub fn file(path: &Path, cause: impl Into<Cause>) -> Self {
        Self::File { path: path.to_owned(), cause: cause.into() }
    }

    pub fn unsupported(miner: &str, operation: &'static str) -> Self {
        Self::Unsupported { miner: miner.to_owned(), operation }
    }

    pub(crate) fn store(path: &Path, cause: StoreError) -> Self {
        Self::Store { path: path.to_owned(), cause }
    }

    /// Returns the cause if it has the type `E`, such as a miner's error enum.
    pub fn downcast_cause<E: std::error::Error + 'static>(&self) -> Option<&E> {
        match self {
            Self::InvalidArgument(cause)
            | Self::InvalidData(cause)
            | Self::Parse { cause, .. }
            | Self::File { cause, .. } => cause.downcast_ref(),
            _ => None,
        }
    }

    /// Whether the caller's arguments caused the error, and not the data or the environment.
    pub fn is_usage_error(&self) -> bool {
        match self {
            Self::InvalidArgument(_) | Self::UnknownMiner { .. } | Self::Unsupported { .. } => true,
            Self::Store { cause, .. } => {
                matches!(cause, StoreError::UnknownGraph { .. } | StoreError::AmbiguousGraph(_))
            }
            _ => false,
        }
    }
}

// Not `#[from]`, which would make the SQLite error the source as well and print it twice in an error chain.
impl From<rusqlite::Error> for Error {
    fn from(error: rusqlite::Error) -> Self {
        Self::Sqlite(error)
    }
}

/// The one-based position of a parse error in its input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum InputPosition {
    Line(u64),
    Row(u64),
}

impl InputPosition {
    pub fn number(self) -> u64 {
        let (Self::Line(number) | Self::Row(number)) = self;
        number
    }
}

impl fmt::Display for InputPosition {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Line(number) => write!(f, "line {number}"),
            Self::Row(number) => write!(f, "row {number}"),
        }
    }
}
