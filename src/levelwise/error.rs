//! Errors in the options and names of a levelwise search.

use itertools::Itertools;

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum LevelwiseError {
    #[error("`max_nodes` must be from 2 to {limit}, not {value}")]
    MaxNodesOutOfRange { value: usize, limit: usize },
    #[error("'{0}' is not a node count and a support below 2^63, such as 4=500")]
    InvalidSizeThreshold(String),
    #[error("the graph has no node '{name}'{}", format_suggestions(suggestions))]
    UnknownNode { name: String, suggestions: Vec<String> },
    #[error("no edge or node has the label '{name}'{}", format_suggestions(suggestions))]
    UnknownLabel { name: String, suggestions: Vec<String> },
    #[error("no node has the attribute '{name}'{}", format_suggestions(suggestions))]
    UnknownAttribute { name: String, suggestions: Vec<String> },
    #[error("the attribute '{field}' never has the value '{name}'{}", format_suggestions(suggestions))]
    UnknownValue { field: String, name: String, suggestions: Vec<String> },
    #[error("`only_labels` names '{0}', a label that `labels` excludes")]
    ExcludedLabel(String),
}

pub(crate) fn format_suggestions(suggestions: &[String]) -> String {
    match suggestions {
        [] => String::new(),
        _ => format!("; did you mean '{}'?", suggestions.iter().format("', '")),
    }
}
