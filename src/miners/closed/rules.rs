//! The rule pass.

use itertools::Itertools;

use super::abstract_rules::mine_abstract_rules;
use super::catalog::RuleSink;
use super::concepts::ConceptSet;
use super::local_rules::mine_local_rules;
use super::problem::MiningProblem;
use super::search::ConceptSearch;
use crate::Result;
use crate::search::{WorkBudget, catch_exhaustion};
use crate::store::ResultWriter;

/// A pass can follow another, if one of them is restricted to the levels that have at most this many patterns.
pub(super) const MAX_TRACKED_PATTERNS: u64 = 5_000;

/// Whether the stored patterns have more rules than `max_results` leaves room for. It stores none.
pub(super) fn exceeds_rule_count(
    problem: &MiningProblem,
    search: &ConceptSearch,
    concepts: &mut ConceptSet,
    writer: &mut ResultWriter,
) -> Result<bool> {
    concepts.catalog.counts_rules = true;
    let result = mine_rules(problem, search, usize::MAX, concepts, writer);
    concepts.catalog.counts_rules = false;
    Ok(catch_exhaustion(result)?.is_none())
}

/// Stores the missing rules of the stored patterns that have at most `max_len` items. The pattern pass must have visited
/// all their subpatterns.
pub(super) fn mine_rules(
    problem: &MiningProblem,
    search: &ConceptSearch,
    max_len: usize,
    concepts: &mut ConceptSet,
    writer: &mut ResultWriter,
) -> Result<()> {
    problem.context.start_stage("finding rules", None);
    let count_budget = WorkBudget::new(&problem.context, problem.context.limits().max_results - concepts.count);
    let ConceptSet { catalog, premises, shortlist, findings, best_rules, min_score, .. } = concepts;
    let lengths = (0..catalog.patterns.row_count()).map(|index| catalog.patterns.row_range(index).len());
    let untracked_len = lengths.k_smallest(MAX_TRACKED_PATTERNS as usize + 1).nth(MAX_TRACKED_PATTERNS as usize);
    catalog.max_tracked_len = untracked_len.map_or(usize::MAX, |len| len.saturating_sub(1));
    let mut sink = RuleSink { writer, findings, stored_rules: Vec::new(), count_budget };
    let result = if problem.is_local() {
        mine_local_rules(problem, max_len, catalog, premises, (shortlist, best_rules), &mut sink)
    } else {
        mine_abstract_rules(problem, search, max_len, catalog, *min_score, &mut sink)
    };
    catalog.stored_rules.extend(sink.stored_rules);
    result
}
