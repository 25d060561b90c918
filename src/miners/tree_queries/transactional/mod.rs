//! The transactional setting, `support=graphs`: the support of a query is the number of member graphs of a collection in
//! which it has an answer.
//!
//! A constant is in only one member graph, and it makes no difference which nodes are variables. So each tree has one
//! template, with only variables, and a query is stored unless a smaller one maps to it and back.
//!
//! `search` counts the templates in the SQL loop, `rules` relates them, and `run` stores both. `members` evaluates one
//! query in memory, for `report` and `recount`.

mod members;
mod recount;
mod report;
mod rules;
mod run;
mod search;

pub(super) use members::count_member_graphs;
pub(super) use recount::prepare_recount;
pub(super) use report::{describe_result, explain_result, list_exceptions};
pub(super) use run::mine_collection;

use crate::store::Run;

pub(super) fn is_transactional_run(run: &Run) -> bool {
    run.options["support"] == "graphs"
}
