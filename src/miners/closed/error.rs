//! Errors for options that are invalid in themselves or for a given graph.

use crate::Error;

const ABSTRACTIONS: &str = "none, core:K, clique:K, truss:K, club:S, star:K, cc:S, avgdeg:K, trilayers:K and ha:H:A";

/// The cause of an [`Error`] that the closed-pattern miner returns before it starts a run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum OptionError {
    #[error("unknown abstraction '{0}'; choose from {ABSTRACTIONS}, or join several with +, as in core:2+cc:4")]
    UnknownAbstraction(String),
    #[error("invalid abstraction '{text}': expected {usage}")]
    InvalidParameter { text: String, usage: &'static str },
    #[error("`communities` is a clique size and must be at least 2, but is {0}; try `communities=3`")]
    CliqueSizeTooSmall(u32),
    #[error("`communities` cannot be used with `abstraction`; omit `abstraction`, or use `local` instead")]
    CommunitiesWithAbstraction,
    #[error("`communities` cannot be used with `local`; set only one of them")]
    CommunitiesWithLocal,
    #[error("`bins` must be at least 2, but is {0}; use `categorical` to disable binning for a column")]
    TooFewBins(u32),
    #[error("`top` must be at least 1")]
    ZeroTop,
    #[error(
        "the graph has no attributes to mine; import it with `attributes=FILE` (columns node, attribute) or \
         `nodes=FILE` (one row per node)"
    )]
    NoAttributes,
    #[error("`ignore` excludes every attribute; remove at least one name from it")]
    AllIgnored,
    #[error(
        "the nodes have no column '{name}'; their columns are: {}",
        join_or(available, "none (import them with `nodes`)")
    )]
    UnknownField { name: String, available: Vec<String> },
    #[error("`cuts` requires a numeric column, but column '{field}' contains '{value}', which is not a number")]
    NotNumeric { field: String, value: String },
    #[error("column '{0}' occurs more than once in `cuts`, `categorical` and `ignore`")]
    DuplicateField(String),
    #[error(
        "no edge has the label '{name}'; the valid values of `layer` are: {}",
        join_or(available, "none (import edges with a label column)")
    )]
    UnknownLayer { name: String, available: Vec<String> },
    /// The field is the name of the option.
    #[error("`{0}` requires edges between distinct nodes, and the graph has none; omit it to mine plain item sets")]
    NoEdges(&'static str),
    #[error(
        "{constraint} requires several layers, and the graph has only one; import edges with a label column that \
         names their layer, or use {alternative}"
    )]
    SingleLayer { constraint: String, alternative: String },
    #[error("{constraint} requires several layers, and `layer` selects only one; omit `layer`, or use {alternative}")]
    LayerSelected { constraint: String, alternative: String },
    #[error("trilayers:{requested} exceeds the graph's layer count of {layer_count}; try trilayers:{layer_count}")]
    TooFewLayers { requested: u32, layer_count: u32 },
    #[error("the graph has more than a billion edges; select a subgraph with `layer` or `query`")]
    TooManyEdges,
    /// The field is the run id.
    #[error("run {0} is not a closed-pattern run, so it has no concept order")]
    NotClosedRun(i64),
}

fn join_or(names: &[String], fallback: &str) -> String {
    if names.is_empty() { fallback.to_owned() } else { names.join(", ") }
}

impl From<OptionError> for Error {
    fn from(error: OptionError) -> Self {
        match error {
            OptionError::NoAttributes | OptionError::TooManyEdges => Self::invalid_data(error),
            _ => Self::invalid_argument(error),
        }
    }
}
