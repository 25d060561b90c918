//! Completes the small patterns and their rules in a run that cannot finish.
//!
//! The search is depth-first, so a prefix of it is complete for no pattern size, and the rules of a pattern depend on
//! all its subpatterns. A *level* is a maximum item count. This module finds the highest level that fits a budget,
//! stores the missing patterns up to it, and mines their rules.

use super::concepts::{ConceptSet, PatternScope, finish_patterns, mine_concepts};
use super::items::ItemId;
use super::premises::find_group_pattern;
use super::problem::MiningProblem;
use super::rules::mine_rules;
use super::search::{ConceptSearch, SearchNode, Traversal, Visitor};
use super::sets::SetInterner;
use super::structure::SubgraphAnalyzer;
use crate::Result;
use crate::graph::Adjacency;
use crate::search::{WorkBudget, catch_exhaustion};
use crate::store::ResultWriter;

/// Bounds the selection of a level.
#[derive(Clone, Copy)]
pub(super) struct LevelBudget {
    pub max_results: u64,
    pub max_steps: u64,
}

/// Whether the complete search has more than `max_count` patterns.
pub(super) fn exceeds_pattern_count(problem: &MiningProblem, search: &ConceptSearch, max_count: u64) -> Result<bool> {
    let mut budget = WorkBudget::new(&problem.context, max_count);
    let create_counter = || ResultCounter::new(problem, search, usize::MAX);
    let outcome =
        search.run(Traversal::Closed, u64::MAX, create_counter, |counter| budget.spend(counter.pattern_count));
    Ok(catch_exhaustion(outcome)?.is_none())
}

/// Stores the missing patterns and rules of the highest level that fits `budget`, and returns that level.
pub(super) fn complete_levels(
    problem: &MiningProblem,
    search: &ConceptSearch,
    budget: LevelBudget,
    concepts: &mut ConceptSet,
    writer: &mut ResultWriter,
) -> Result<Option<usize>> {
    let remaining_results =
        problem.context.limits().max_results - (writer.next_id() - concepts.catalog.first_id) as u64;
    let budget = LevelBudget { max_results: budget.max_results.min(remaining_results), ..budget };
    let Some(max_len) = select_level(problem, search, budget)? else { return Ok(None) };
    if !concepts.is_finished {
        let mut stored_patterns = SetInterner::default();
        let patterns = (0..concepts.catalog.patterns.row_count()).map(|index| concepts.catalog.patterns.row(index));
        let patterns = patterns.chain(concepts.shortlist.iter().map(|concept| &concept.pattern[..]));
        patterns.filter(|pattern| pattern.len() <= max_len).for_each(|pattern| _ = stored_patterns.intern(pattern));
        let scope = PatternScope { max_len, stored_patterns, ..PatternScope::default() };
        mine_concepts(problem, search, &scope, concepts, writer)?;
    }
    if problem.options.top.is_some() {
        finish_patterns(problem, search, concepts, writer)?;
    }
    if !problem.options.no_rules {
        mine_rules(problem, search, max_len, concepts, writer)?;
    }
    Ok(Some(max_len))
}

/// Returns the highest level that has a pattern and fits `budget`.
fn select_level(problem: &MiningProblem, search: &ConceptSearch, budget: LevelBudget) -> Result<Option<usize>> {
    let (mut selected_level, mut next_level, mut remaining_steps) = (None, Some(0), budget.max_steps);
    // A local rule is counted by its premise, during the traversal of the closed patterns.
    let needs_generators = !problem.options.no_rules && !problem.is_local();
    let traversals = [Some(Traversal::Closed), needs_generators.then_some(Traversal::Generators)];
    while let Some(level) = next_level.take() {
        let mut result_budget = WorkBudget::new(&problem.context, budget.max_results);
        for traversal in traversals.into_iter().flatten() {
            let create_counter = || ResultCounter::new(problem, search, level);
            let outcome = search.run(traversal, remaining_steps, create_counter, |counter| {
                next_level = next_level.into_iter().chain(counter.min_pruned_len).min();
                result_budget.spend(match traversal {
                    Traversal::Closed => counter.pattern_count + counter.premise_count,
                    Traversal::Generators => counter.generator_count,
                })
            });
            let Some(step_count) = catch_exhaustion(outcome)? else { return Ok(selected_level) };
            remaining_steps -= step_count;
        }
        selected_level = (result_budget.spent() > 0).then_some(level);
    }
    Ok(selected_level)
}

/// Counts the results of one task that have at most `max_len` items.
struct ResultCounter<'a> {
    problem: &'a MiningProblem<'a>,
    items_by_node: &'a Adjacency<ItemId>,
    min_support: u32,
    max_len: usize,
    pattern_count: usize,
    /// An upper bound on the number of local rules.
    premise_count: usize,
    /// An upper bound on the number of abstract rules, under [`Traversal::Generators`].
    generator_count: usize,
    min_pruned_len: Option<usize>,
}

impl<'a> ResultCounter<'a> {
    fn new(problem: &'a MiningProblem, search: &'a ConceptSearch, max_len: usize) -> Self {
        Self {
            problem,
            items_by_node: search.items_by_node(),
            min_support: search.min_support(),
            max_len,
            pattern_count: 0,
            premise_count: 0,
            generator_count: 0,
            min_pruned_len: None,
        }
    }
}

impl Visitor for ResultCounter<'_> {
    fn visit(&mut self, node: &SearchNode, analyzer: &mut SubgraphAnalyzer) -> Result<bool> {
        if node.pattern.len() > self.max_len {
            self.min_pruned_len = self.min_pruned_len.into_iter().chain([node.pattern.len()]).min();
            return Ok(false);
        }
        if !self.problem.is_local() {
            self.pattern_count += 1;
            self.generator_count += usize::from(node.generator.len() < node.pattern.len());
            return Ok(true);
        }
        let groups = analyzer.find_groups(self.problem.mode, node.members, self.min_support)?;
        for group in &groups {
            match find_group_pattern(self.items_by_node, &group.members, node) {
                None => self.pattern_count += 1,
                Some(_) => self.premise_count += usize::from(!self.problem.options.no_rules),
            }
        }
        Ok(!groups.is_empty())
    }
}
