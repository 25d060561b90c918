//! The options of a search with `focus`, and their errors.

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use crate::levelwise::format_suggestions;
use crate::search::get_default_options;
use crate::{Error, Result};

pub(super) const DEFAULT_MAX_CONDITIONS: usize = 3;
pub(super) const DEFAULT_MAX_DEPTH: usize = 4;

/// With these limits, every pattern is within [`crate::pattern::tree::Query::MAX_SINGLE_VARIABLE_NODES`].
pub(super) const CONDITION_LIMIT: usize = 15;
const DEPTH_LIMIT: usize = 6;

#[derive(Clone, Debug, PartialEq, clap::Args, Serialize, Deserialize)]
#[serde(default)]
#[command(about = None, long_about = None)]
pub struct FocusOptions {
    /// Find rules with several conditions about the nodes with this label, such as the rows of one table. Without
    /// node labels: all, or source or target for one side of a bipartite graph
    #[arg(long, value_name = "TYPE", help_heading = "Rules about one type of node")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub focus: Option<String>,
    /// The maximum number of conditions from which a rule concludes one more [default: 3, or fewer if that is too slow]
    #[arg(long, value_name = "N", help_heading = "Rules about one type of node")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_conditions: Option<usize>,
    /// The maximum number of edges in a condition [default: 4, or fewer if that is too slow]
    #[arg(long, value_name = "N", help_heading = "Rules about one type of node")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_depth: Option<usize>,
    /// Only rules that conclude this: FIELD, FIELD=VALUE, TYPE.FIELD, a label, a node or an item; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Rules about one type of node")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conclusion: Vec<String>,
    /// Keep only rules that improve on every simpler rule, and limit the work for longer rules [default without
    /// --min-support]
    #[arg(long, help_heading = "Rules about one type of node")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub selective: bool,
}

impl Default for FocusOptions {
    fn default() -> Self {
        get_default_options()
    }
}

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FocusError {
    #[error("`{0}` requires `focus`")]
    RequiresFocus(&'static str),
    #[error("`{0}` cannot be used with `focus`; limit the search with `max_conditions`, `max_depth` and `conclusion`")]
    ConflictsWithFocus(&'static str),
    #[error("`{option}` must be from {min} to {max}, not {value}")]
    OutOfRange { option: &'static str, min: usize, max: usize, value: usize },
    #[error("no node has the label '{name}'; choose `focus` from: {}", choices.iter().format(", "))]
    UnknownType { name: String, choices: Vec<String> },
    #[error("`conclusion` names '{name}', which is no attribute, label or node{}", format_suggestions(suggestions))]
    UnknownConclusion { name: String, suggestions: Vec<String> },
}

impl FocusOptions {
    /// Checks these options. `conflicts` holds each other option that `focus` excludes, and whether it is set.
    pub(super) fn validate(&self, conflicts: &[(&'static str, bool)]) -> Result<()> {
        let check_range = |option, value: Option<usize>, min, max| {
            value.filter(|value| !(min..=max).contains(value)).map(|value| FocusError::OutOfRange {
                option,
                min,
                max,
                value,
            })
        };
        let error = (find_set_option(conflicts).filter(|_| self.focus.is_some()).map(FocusError::ConflictsWithFocus))
            .or(check_range("max_conditions", self.max_conditions, 1, CONDITION_LIMIT))
            .or(check_range("max_depth", self.max_depth, 0, DEPTH_LIMIT));
        error.map_or(Ok(()), |error| Err(Error::invalid_argument(error)))
    }

    /// For a search without a focus. The graph decides that, because one without edges has a focus by default.
    pub(super) fn require_unset(&self) -> Result<()> {
        let option = find_set_option(&[
            ("max_conditions", self.max_conditions.is_some()),
            ("max_depth", self.max_depth.is_some()),
            ("conclusion", !self.conclusion.is_empty()),
            ("selective", self.selective),
        ]);
        option.map_or(Ok(()), |option| Err(Error::invalid_argument(FocusError::RequiresFocus(option))))
    }
}

fn find_set_option(options: &[(&'static str, bool)]) -> Option<&'static str> {
    options.iter().find(|option| option.1).map(|option| option.0)
}
