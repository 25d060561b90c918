//! The options of a selection.

use serde::{Deserialize, Serialize};

use super::edge_labels::EdgeCuts;

#[derive(Clone, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[group(skip)]
#[command(about = None, long_about = None, next_help_heading = "Selection")]
pub struct SelectionOptions {
    /// Mine only the edges that satisfy this SQL condition on weight, time, label, any property, source.FIELD and
    /// target.FIELD. A condition on the fields of a node alone selects nodes
    #[arg(long = "where", value_name = "CONDITION", allow_hyphen_values = true)]
    #[serde(rename = "where")]
    pub condition: Option<String>,
    /// Label each edge with the range of a property, as in weight=0,10 [default points: 0 if there are negative values,
    /// or else the terciles]
    #[arg(long, value_name = "PROPERTY[=POINTS]")]
    pub cut_edges: Option<EdgeCuts>,
}

impl SelectionOptions {
    /// Returns the suffix of the derived graph's name, or `None` if the options select nothing.
    pub fn describe(&self) -> Option<String> {
        let parts: Vec<String> =
            self.condition.iter().cloned().chain(self.cut_edges.iter().map(|cuts| format!("cut {cuts}"))).collect();
        (!parts.is_empty()).then(|| format!("[{}]", parts.join("; ")))
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum SelectionError {
    #[error(
        "`where` is not a valid condition: {cause}; an edge has {edge_fields}; its source and target have {node_fields}"
    )]
    InvalidCondition { cause: String, edge_fields: String, node_fields: String },
    #[error("`where` compares a time with '{0}', but the times of the graph are not dates, or that is not a date")]
    InvalidDate(String),
    #[error("nothing in the graph satisfies `where`")]
    NoMatch,
    #[error("`cut_edges` names the property '{name}', but the edges have {available}")]
    UnknownProperty { name: String, available: String },
    #[error("`cut_edges` has cut points, but the property '{0}' has values that are not numbers")]
    NonNumericProperty(String),
    #[error("`where` and `cut_edges` do not apply to a graph with steps; filter its change log with `query`")]
    DynamicGraph,
}
