//! Selects the default `min_support` by probe searches.

use super::options::Mode;
use super::problem::MiningProblem;
use super::search::{ConceptSearch, SearchNode, Traversal, Visitor};
use super::structure::SubgraphAnalyzer;
use crate::search::{
    ProbeCost, StopReason, WorkBudget, begin_threshold_selection, bisect_min_support, catch_exhaustion,
};
use crate::{Error, Result};

/// Excludes patterns that describe a single node.
const MIN_DEFAULT_SUPPORT: u64 = 2;

const MAX_PROBE_PATTERNS: u64 = 50_000;

/// The step budget of a probe is the larger of `BASE_STEP_BUDGET` and `STEPS_PER_INPUT_ENTRY` times the input size.
const BASE_STEP_BUDGET: u64 = 400_000_000;
const STEPS_PER_INPUT_ENTRY: u64 = 200;

const MAX_BISECTIONS: usize = 6;

/// Returns about the lowest support whose search fits the pattern and step budgets.
///
/// If the run is stopped meanwhile, it returns the last support that fitted, or else the one being probed, with the
/// stop reason.
pub(super) fn select_min_support(problem: &MiningProblem) -> Result<(u64, Option<StopReason>)> {
    begin_threshold_selection(&problem.context);
    let max_support = (problem.root_members.len() as u64).max(MIN_DEFAULT_SUPPORT);
    let (mut fitting_support, mut probed_support) = (None, MIN_DEFAULT_SUPPORT);
    let probe = |min_support| {
        probed_support = min_support;
        let cost = probe_support(problem, min_support as u32)?;
        if cost != ProbeCost::OverBudget {
            fitting_support = Some(min_support);
        }
        Ok(cost)
    };
    match bisect_min_support(MIN_DEFAULT_SUPPORT..=max_support, MAX_BISECTIONS, probe) {
        Err(Error::Stopped(reason)) => Ok((fitting_support.unwrap_or(probed_support), Some(reason))),
        result => Ok((result?, None)),
    }
}

fn probe_support(problem: &MiningProblem, min_support: u32) -> Result<ProbeCost> {
    let search = ConceptSearch::new(problem, min_support);
    let search = if problem.is_local() { search } else { search.without_members() };
    // Abstract rules require all generators, which are at least as many as the closed patterns.
    let needs_generators = !problem.options.no_rules && !problem.is_local();
    let traversal = if needs_generators { Traversal::Generators } else { Traversal::Closed };
    let input_size = search.items_by_node().entries().len() as u64 + 2 * problem.network.edge_count();
    let max_steps = BASE_STEP_BUDGET.max(STEPS_PER_INPUT_ENTRY * input_size);
    let mut pattern_budget = WorkBudget::new(&problem.context, MAX_PROBE_PATTERNS);
    let create_counter = || PatternCounter { mode: problem.mode, min_support, pattern_count: 0 };
    let outcome =
        search.run(traversal, max_steps, create_counter, |counter| pattern_budget.spend(counter.pattern_count));
    Ok(match catch_exhaustion(outcome)? {
        None => ProbeCost::OverBudget,
        Some(step_count) if 2 * step_count < max_steps && 2 * pattern_budget.spent() < MAX_PROBE_PATTERNS => {
            ProbeCost::Low
        }
        Some(_) => ProbeCost::NearBudget,
    })
}

struct PatternCounter {
    mode: Mode,
    min_support: u32,
    pattern_count: usize,
}

impl Visitor for PatternCounter {
    fn visit(&mut self, node: &SearchNode, analyzer: &mut SubgraphAnalyzer) -> Result<bool> {
        let group_count = match self.mode {
            Mode::Abstract => 1,
            mode => analyzer.find_groups(mode, node.members, self.min_support)?.len(),
        };
        self.pattern_count += group_count;
        Ok(group_count > 0)
    }
}
