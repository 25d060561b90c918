//! Creates parse errors that name their source and position.

use std::fmt;

use crate::Error;
use crate::error::InputPosition;

pub(super) type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What a position in a source counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum PositionUnit {
    #[default]
    Line,
    Row,
}

impl fmt::Display for PositionUnit {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(if *self == Self::Line { "line" } else { "row" })
    }
}

/// The name of a source in error messages, and the unit of its positions.
#[derive(Clone, Debug)]
pub(super) struct Origin {
    pub name: String,
    pub position_unit: PositionUnit,
}

impl Origin {
    /// Creates an error for the source as a whole.
    pub fn create_error(&self, cause: impl Into<Cause>) -> Error {
        Error::Parse { source_name: self.name.clone(), position: None, cause: flatten_sources(cause.into()) }
    }

    /// Creates an error for the 1-based line or row `number`.
    pub fn create_error_at(&self, number: u64, cause: impl Into<Cause>) -> Error {
        let position = match self.position_unit {
            PositionUnit::Line => InputPosition::Line(number),
            PositionUnit::Row => InputPosition::Row(number),
        };
        Error::Parse { source_name: self.name.clone(), position: Some(position), cause: flatten_sources(cause.into()) }
    }
}

/// Some libraries report details only in an error's source chain. Appends those details to the message.
fn flatten_sources(cause: Cause) -> Cause {
    let mut message = cause.to_string();
    let original_length = message.len();
    for detail in std::iter::successors(cause.source(), |error| error.source()).map(ToString::to_string) {
        if !message.contains(&detail) {
            message = format!("{message}: {detail}");
        }
    }
    if message.len() == original_length { cause } else { message.into() }
}
