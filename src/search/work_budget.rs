//! A limit on counted work. Unlike elapsed time, the count is the same on every machine, so results may depend on it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::RunContext;
use crate::error::StopReason;
use crate::{Error, Result};

/// The reason in the error of an exhausted budget. It is never passed to the [`RunContext`], so the run continues.
const EXHAUSTED: StopReason = StopReason::MaxResults;

/// Counts units of work, and returns an error once the count exceeds the limit or the run is cancelled.
///
/// [`catch_exhaustion`] distinguishes the two errors.
#[derive(Debug)]
pub struct WorkBudget<'a> {
    context: &'a RunContext,
    spent: AtomicU64,
    limit: u64,
}

impl<'a> WorkBudget<'a> {
    pub fn new(context: &'a RunContext, limit: u64) -> Self {
        Self { context, spent: AtomicU64::new(0), limit }
    }

    /// Creates a budget that only counts work and checks for cancellation.
    pub fn unlimited(context: &'a RunContext) -> Self {
        Self::new(context, u64::MAX)
    }

    pub fn context(&self) -> &'a RunContext {
        self.context
    }

    pub fn spent(&self) -> u64 {
        self.spent.load(Relaxed)
    }

    /// Adds `unit_count` to the work spent, without an atomic operation.
    #[inline]
    pub fn spend(&mut self, unit_count: usize) -> Result<()> {
        let spent = self.spent.get_mut();
        *spent += unit_count as u64;
        let spent = *spent;
        self.check_limit(spent)
    }

    /// Adds `unit_count` to the work spent, for a budget that several threads share.
    #[inline]
    pub fn spend_shared(&self, unit_count: usize) -> Result<()> {
        let unit_count = unit_count as u64;
        self.check_limit(self.spent.fetch_add(unit_count, Relaxed) + unit_count)
    }

    #[inline]
    fn check_limit(&self, spent: u64) -> Result<()> {
        if spent > self.limit { Err(Error::Stopped(EXHAUSTED)) } else { self.context.check_cancelled() }
    }
}

/// Converts the error of an exhausted [`WorkBudget`] to `Ok(None)`, and propagates every other error.
pub fn catch_exhaustion<T>(result: Result<T>) -> Result<Option<T>> {
    match result {
        Err(Error::Stopped(EXHAUSTED)) => Ok(None),
        other => other.map(Some),
    }
}

#[cfg(test)]
mod tests {
    use std::assert_matches;

    use rayon::prelude::*;

    use super::*;
    use crate::search::{Limits, TaskContext};

    fn with_context(test: impl FnOnce(&RunContext) -> Result<()>) {
        RunContext::run_with_limits(&Limits::default(), &TaskContext::default(), test).unwrap();
    }

    #[test]
    fn exhaustion_starts_above_the_limit_and_does_not_stop_the_run() {
        with_context(|context| {
            let mut budget = WorkBudget::new(context, 10);
            assert_eq!(catch_exhaustion(budget.spend(10))?, Some(()));
            assert_eq!(catch_exhaustion(budget.spend(1))?, None);
            assert_eq!(budget.spent(), 11);
            context.check_cancelled()
        });
    }

    #[test]
    fn shared_budget_sums_the_work_of_all_threads() {
        with_context(|context| {
            let budget = WorkBudget::new(context, 3000);
            context.install(|| (0..1000).into_par_iter().try_for_each(|_| budget.spend_shared(3)))?;
            assert_eq!(catch_exhaustion(budget.spend_shared(1))?, None);
            Ok(())
        });
    }

    #[test]
    fn cancellation_is_propagated() {
        with_context(|context| {
            context.stop(StopReason::TimeLimit);
            let result = catch_exhaustion(WorkBudget::unlimited(context).spend(1));
            assert_matches!(result, Err(Error::Stopped(StopReason::TimeLimit)));
            Ok(())
        });
    }
}
