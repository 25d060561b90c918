//! Options that several miners share, and the defaults of any options struct.

use serde::{Deserialize, Serialize};

use super::ratio::Ratio;
use crate::{Error, Result};

/// Returns the defaults that the `clap` attributes of `T` declare.
///
/// # Panics
///
/// If `T` has a required argument.
pub fn get_default_options<T: clap::Args>() -> T {
    let matches = T::augment_args(clap::Command::new("defaults")).try_get_matches_from(["defaults"]);
    matches.and_then(|matches| T::from_arg_matches(&matches)).expect("every option has a default")
}

/// Whether rules are mined, and from which confidence.
#[derive(Clone, Copy, Debug, Default, PartialEq, clap::Args, Serialize, Deserialize)]
#[command(about = None, long_about = None)]
#[serde(default)]
pub struct RuleOptions {
    /// Keep rules that hold at least this often, from 0 to 1 [default: 0.5, unless the summary names another]
    #[arg(long, value_name = "C")]
    pub min_confidence: Option<Ratio>,
    /// Find patterns only
    #[arg(long, conflicts_with = "min_confidence")]
    pub no_rules: bool,
}

impl RuleOptions {
    pub fn validate(self) -> Result<()> {
        if self.no_rules && self.min_confidence.is_some() {
            return Err(Error::invalid_argument("`no_rules` cannot be used with `min_confidence`"));
        }
        Ok(())
    }

    /// Returns the confidence threshold, or `None` if `no_rules` is set.
    pub fn get_threshold(self) -> Option<Ratio> {
        (!self.no_rules).then_some(self.min_confidence.unwrap_or(Ratio::HALF))
    }

    /// Returns the options with the default confidence filled in, as a run stores them.
    pub fn resolve(self) -> Self {
        Self { min_confidence: self.get_threshold(), ..self }
    }
}
