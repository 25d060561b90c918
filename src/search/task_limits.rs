//! Applies limits to work that observes only a [`TaskContext`].

use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;

use super::context::RunContext;
use super::limits::Limits;
use super::task::TaskContext;
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Runs `work`, and cancels `task` while it runs if the time or the memory limit is reached. An error of cancelled work
/// is replaced by [`Error::Stopped`] with the reason.
pub(crate) fn run_task_with_limits<T>(
    limits: &Limits,
    task: &TaskContext,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    // The context has a token of its own, so that it reports only the limits.
    RunContext::run_with_limits(&Limits { threads: Some(1), ..limits.clone() }, &TaskContext::default(), |context| {
        let (result, limit_error) = std::thread::scope(|scope| {
            let (guard, completion) = mpsc::channel::<()>();
            let watchdog = scope.spawn(move || {
                while completion.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if let Err(Error::Stopped(reason)) = context.check_cancelled()
                        && !task.is_cancelled()
                    {
                        task.cancellation.cancel();
                        return Some(reason);
                    }
                }
                None
            });
            let result = work();
            drop(guard);
            (result, watchdog.join().expect("the watchdog does not panic").map(Error::Stopped))
        });
        if limit_error.is_some() {
            task.cancellation.reset();
        }
        result.map_err(|error| limit_error.or_else(|| task.check_cancelled().err()).unwrap_or(error))
    })
}
