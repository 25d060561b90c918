//! The search in a collection, whose support counts member graphs.
//!
//! Member graphs are small, so a pattern keeps the list of its occurrences, and one scan of the list gives the supports
//! of its extensions. `code` defines which extensions are needed, `scanner` reads `embeddings` and the `edge_table`, and
//! `levels` schedules the work.

mod code;
mod edge_table;
mod embeddings;
mod levels;
mod scanner;

pub(super) use levels::search_patterns;

use crate::Result;
use crate::pattern::graph::{HostGraph, Matcher, SmallGraph};
use crate::search::WorkBudget;

/// Returns the ascending member graphs that contain `pattern`.
pub(super) fn list_members(host: &HostGraph, pattern: &SmallGraph, budget: &WorkBudget) -> Result<Vec<u32>> {
    let check_budget = || budget.spend_shared(Matcher::CANCELLATION_CHECK_INTERVAL as usize);
    let (mut matcher, mut members, mut start) = (Matcher::new(host, pattern, &check_budget), Vec::new(), 0);
    while let Some(member) = matcher.find_next_partition(start) {
        if matcher.has_occurrence(member)? {
            members.push(member);
        }
        start = member + 1;
    }
    Ok(members)
}
