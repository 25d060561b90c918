//! The choice between the stock statements of a plan and its table function.
//!
//! The table function is always faster, so `auto` has a budget for stock SQL: a fixed amount, plus a share of the work
//! that the run does in any case. The choice depends only on estimated costs, so it is the same in every run.

use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Plan;
use crate::levelwise::{Contents, Counting, Table};

/// The initial budgets, in rows visited. SQLite visits about ten million rows a second.
const INITIAL_COUNT_BUDGET: f64 = 200_000.0;
const INITIAL_CANDIDATE_BUDGET: f64 = 100_000.0;

/// What each plan adds to each budget for every edge. The table function makes several passes over the edges.
const CREDIT_PER_EDGE: f64 = 0.01;

/// The stock statements of a plan that are executed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum StockStatements {
    All,
    /// The table function counts the rows of the candidate tables.
    Candidates,
    /// The table function filters by the parents' frequency tables.
    None,
}

pub(super) struct Planner {
    counting: Counting,
    credit: f64,
    count_budget: f64,
    candidate_budget: f64,
    /// The names of the tables whose cost has been charged.
    scheduled_tables: FxHashSet<String>,
}

impl Planner {
    pub(super) fn new(counting: Counting, edge_count: f64) -> Self {
        Self {
            counting,
            credit: CREDIT_PER_EDGE * edge_count,
            count_budget: INITIAL_COUNT_BUDGET,
            candidate_budget: INITIAL_CANDIDATE_BUDGET,
            scheduled_tables: FxHashSet::default(),
        }
    }

    pub(super) fn choose_statements(&mut self, plan: &Plan) -> StockStatements {
        if plan.native.is_none() || self.schedule_count(&plan.count) {
            StockStatements::All
        } else if self.counting == Counting::Auto
            && schedule_tables(&plan.candidates, &mut self.candidate_budget, &mut self.scheduled_tables)
        {
            StockStatements::Candidates
        } else {
            StockStatements::None
        }
    }

    /// Whether to execute the stock statements of `count`. Call it once for each plan that has a native alternative.
    pub(super) fn schedule_count(&mut self, count: &Arc<Table>) -> bool {
        if self.counting != Counting::Auto {
            return self.counting == Counting::Sql;
        }
        self.count_budget += self.credit;
        self.candidate_budget += self.credit;
        schedule_tables(std::slice::from_ref(count), &mut self.count_budget, &mut self.scheduled_tables)
    }
}

/// Charges `budget` for `tables` and their unscheduled inputs, unless that would take more than half of it. The other
/// half remains for cheaper statements.
fn schedule_tables(tables: &[Arc<Table>], budget: &mut f64, scheduled_tables: &mut FxHashSet<String>) -> bool {
    let (mut stack, mut new_tables, mut cost) = (tables.to_vec(), FxHashSet::default(), 0.0);
    while let Some(table) = stack.pop() {
        let is_available = table.statement.execution.get().is_some() || scheduled_tables.contains(table.name());
        if is_available || !new_tables.insert(table.name().to_owned()) {
            continue;
        }
        cost += table.estimate.cost;
        if cost > *budget / 2.0 {
            return false;
        }
        if let Contents::Pending(inputs) = &*table.lock_contents() {
            stack.extend_from_slice(inputs);
        }
    }
    *budget -= cost;
    scheduled_tables.extend(new_tables);
    true
}
