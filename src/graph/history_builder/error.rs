//! Errors and warnings about the changes given to a history builder.

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryError {
    #[error("there is no {0} '{1}' to change; it was never added")]
    UnknownElement(&'static str, String),
    #[error("node '{0}' is added, but it already exists")]
    DuplicateNode(String),
    #[error("the edge ends at node '{0}', which does not exist at this step")]
    MissingEndpoint(String),
    #[error("node '{node}' is deleted, but its edge '{edge}' is still there at the end of the step")]
    DanglingEdge { node: String, edge: String },
    #[error("step {0} does not come after step {1}")]
    StepOutOfOrder(u32, u32),
    #[error("there would be over 10,000,000 steps, counting the empty ones; number the steps consecutively")]
    TooManySteps,
}

/// A change that is accepted with a defined interpretation, but may be an input mistake.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum HistoryWarning {
    #[error("{0} '{1}' is relabelled after it was deleted; taken as an addition")]
    RelabelledAfterDeletion(&'static str, String),
    #[error("{0} '{1}' changes twice in one step; the net effect is taken")]
    ChangedTwice(&'static str, String),
    #[error("{0} '{1}' is deleted again; ignored")]
    DeletedTwice(&'static str, String),
    #[error("edge '{0}' is added while it exists; it starts afresh")]
    DuplicateEdge(String),
}

/// An error or warning, with the input line that was set on the builder when the change was given.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {cause}")]
pub struct LineError<Cause = HistoryError> {
    pub line: u64,
    pub cause: Cause,
}
