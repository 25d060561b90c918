//! Link prediction from stored rules, and its evaluation.
//!
//! A Horn rule implies its head edge for every pair that matches its antecedent. A tree rule with one variable implies,
//! for every answer of its antecedent, each edge that its consequent has between the variable and a constant.
//!
//! 1. A miner supplies its rules through `source`. `rule_set` resolves them against a graph, and `aggregation` pools
//!    them by a fixed formula. If the run has a fitted `model`, `model_scorer` pools the rules of that instead.
//! 2. `scorer` selects the best predictions of either, and `predictions` stores them.
//! 3. `split` holds edges out. `evaluation` reads them as `events`, `metrics` measures how the rules and the
//!    `degree_baseline` rank them, and `scores` stores the result.
//! 4. `recount` recomputes the supports of the rules in another graph.
//! 5. `tables` lists each of these as the output of `predict` or `score`.

mod aggregation;
mod degree_baseline;
mod edge_view;
mod error;
mod evaluation;
mod events;
mod metrics;
mod model;
mod model_scorer;
mod options;
mod path_join;
mod predictions;
mod recount;
mod rule_set;
mod scorer;
mod scores;
mod source;
mod split;
mod tables;

pub use error::PredictionError;
pub use evaluation::{Evaluation, HeldOutGraphs, evaluate_predictions};
pub(crate) use events::EventReader;
pub use metrics::{Metrics, ReliabilityBin};
pub use model::PredictionTask;
pub(crate) use model::{
    ANY_RELATION, Body, Domain, MAX_BODY_LENGTH, NO_NODE, RuleStructure, Snapshot, fit_model, write_model,
};
pub(crate) use options::reject_options;
pub use options::{EvaluationOptions, PredictionOptions, RuleScope};
pub(crate) use path_join::PathJoin;
pub use predictions::{Predictions, predict_edges};
pub use recount::{RecountedRule, recount_rules};
pub use scorer::Prediction;
pub use source::{RuleSide, RuleSource, RuleSupports, StoredRule, StoredRules};
pub(crate) use split::is_random_split;
pub use split::{find_test_graph, split_graph};
pub(crate) use tables::{list_predictions, list_scores};
