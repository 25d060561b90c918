//! A prediction model: many weak rules, and a function that pools their evidence into probabilities.
//!
//! 1. `snapshot` holds the edges that a model reads, and `episode` holds some of them out.
//! 2. `path_discovery` and `path_rules` learn paths of up to five edges, which `walk` matches. `constant_rules` learns
//!    the rules with constants and the priors. `rule_index` finds the matches of all of them for one question.
//!    If the `swap_test` finds that paths predict nothing, only the priors are learned.
//! 3. `evidence` turns those matches into features. `ranking` and `calibration` each fit a `network` on them.
//!    The `odds_curve` completes the latter, and `questions` selects the questions that may have a new answer.
//! 4. `fitting` runs these steps within a `budget`, and `storage` writes and reads the result.
//! 5. `scoring` answers a question, and `explanation` lists the rules and paths behind each answer. `matching`
//!    enumerates the matches of a single rule.

mod budget;
mod calibration;
mod constant_rules;
mod episode;
mod evidence;
mod explanation;
mod fitting;
mod matching;
mod network;
mod odds_curve;
mod path_discovery;
mod path_rules;
mod questions;
mod ranking;
mod rule_index;
mod scoring;
mod snapshot;
mod snapshot_storage;
mod storage;
mod swap_test;
mod walk;

pub(crate) use constant_rules::NO_NODE;
pub use episode::PredictionTask;
pub(super) use episode::{Episode, Question, divide_by_time, get_answers, group_events};
pub(super) use evidence::Workspace;
pub(crate) use fitting::fit_model;
pub(crate) use matching::RuleStructure;
pub(super) use questions::list_likely_questions;
pub(super) use scoring::Model;
pub(super) use snapshot::Event;
pub(crate) use snapshot::{ANY_RELATION, Domain, Snapshot};
pub(super) use storage::StoredModel;
pub(crate) use storage::write_model;
pub(crate) use walk::{Body, MAX_BODY_LENGTH};
