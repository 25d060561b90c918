//! A parallel map with ordered results, so that the rows of a run do not depend on the thread count.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc;

use super::context::RunContext;
use crate::error::StopReason;
use crate::{Error, Result};

/// How many items each thread may be ahead of the oldest unfinished one. It bounds the results held in memory.
const LOOKAHEAD: usize = 16;

/// How many items the producer of a pipeline may be ahead of its consumer.
const PIPELINE_CAPACITY: usize = 128;

impl RunContext {
    /// Runs `produce` on another thread, and `consume` on this one, on each item that `produce` passes to its argument. A
    /// search with a barrier between its steps then continues while its results are stored. If `produce` fails, the earlier
    /// items are still consumed.
    pub fn run_pipeline<T: Send>(
        &self,
        produce: impl FnOnce(&mut dyn FnMut(T) -> Result<()>) -> Result<()> + Send,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        if self.thread_count() <= 1 {
            return produce(&mut consume);
        }
        let (sender, receiver) = mpsc::sync_channel(PIPELINE_CAPACITY);
        std::thread::scope(|scope| {
            // Sending fails only after `consume` has, whose error takes precedence.
            let mut send = move |item| sender.send(item).map_err(|_| Error::Stopped(StopReason::Interrupted));
            let producer = scope.spawn(move || produce(&mut send));
            let outcome = receiver.into_iter().try_for_each(consume);
            outcome.and(producer.join().unwrap_or_else(|panic| resume_unwind(panic)))
        })
    }

    /// Runs `work` on the items in parallel, and `consume` on this thread, on each result in the items' order.
    /// Each result advances the progress by one step. The first error, in that order, ends it.
    pub fn par_map_ordered<I: Send, T: Send>(
        &self,
        items: impl IntoIterator<Item = I>,
        work: impl Fn(I) -> Result<T> + Sync,
        mut consume: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let work = |item| self.check_cancelled().and_then(|()| work(item));
        let mut consume = |result: Result<T>| consume(result?).inspect(|()| self.advance(1));
        if self.thread_count() <= 1 {
            return items.into_iter().try_for_each(|item| consume(self.install(|| work(item))));
        }
        let is_aborted = AtomicBool::new(false);
        let (work, is_aborted) = (&work, &is_aborted);
        self.pool.in_place_scope_fifo(|scope| {
            let (sender, receiver) = mpsc::channel();
            let mut items = items.into_iter().fuse();
            let mut pending_results = BTreeMap::new();
            let (mut started_count, mut consumed_count) = (0, 0);
            loop {
                for item in items.by_ref().take(consumed_count + LOOKAHEAD * self.thread_count() - started_count) {
                    let (sender, index) = (sender.clone(), started_count);
                    scope.spawn_fifo(move |_| {
                        if !is_aborted.load(Relaxed) {
                            // The receiver is gone only after an earlier item has failed.
                            let _ = sender.send((index, catch_unwind(AssertUnwindSafe(|| work(item)))));
                        }
                    });
                    started_count += 1;
                }
                if consumed_count == started_count {
                    return Ok(());
                }
                let next = loop {
                    match pending_results.remove(&consumed_count) {
                        Some(result) => break result,
                        None => pending_results.extend(receiver.recv()),
                    }
                };
                consume(next.unwrap_or_else(|panic| resume_unwind(panic)))
                    .inspect_err(|_| is_aborted.store(true, Relaxed))?;
                consumed_count += 1;
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::search::{Limits, RunContext, StopReason, TaskContext};
    use crate::{Error, Result};

    fn collect_squares(threads: usize, failing_item: u64) -> (Vec<u64>, Result<()>) {
        let mut squares = Vec::new();
        let outcome = RunContext::run_with_limits(
            &Limits { threads: Some(threads), ..Limits::default() },
            &TaskContext::default(),
            |context| {
                let square = |n| if n == failing_item { Err(Error::Stopped(StopReason::Overflow)) } else { Ok(n * n) };
                context.par_map_ordered(0..500, square, |result| {
                    squares.push(result);
                    Ok(())
                })
            },
        );
        (squares, outcome)
    }

    #[test]
    fn results_arrive_in_order_up_to_the_first_error() {
        for threads in [1, 4] {
            let (squares, outcome) = collect_squares(threads, 300);
            assert_eq!(squares, (0..300).map(|n| n * n).collect::<Vec<_>>());
            assert!(matches!(outcome, Err(Error::Stopped(StopReason::Overflow))));
            assert_eq!(collect_squares(threads, 999).0.len(), 500);
        }
    }
}
