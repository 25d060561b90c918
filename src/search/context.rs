//! Enforces the [`Limits`] of one run, and owns its thread pool.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use super::limits::Limits;
use super::memory;
use super::task::TaskContext;
use crate::error::StopReason;
use crate::{Error, Result};

const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// The time that a stopped run gets for one step that completes its results.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// The grace period after an interrupt, so that the run ends within a second.
const INTERRUPT_GRACE_PERIOD: Duration = Duration::from_millis(300);

/// Reading the resident set size takes longer than filling an allocation smaller than this.
const MIN_CHECKED_ALLOCATION_BYTES: u64 = 4 << 20;

/// The clock and the memory usage at the start of a run, from which its limits count.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ResourceBaseline {
    pub start_time: Instant,
    resident_bytes: u64,
}

impl ResourceBaseline {
    pub(crate) fn now() -> Self {
        Self { start_time: Instant::now(), resident_bytes: memory::get_resident_bytes() }
    }
}

/// Passed to a search, which calls [`Self::check_cancelled`] often enough to stop within a fraction of a second.
#[derive(Clone, Debug)]
pub struct RunContext {
    limits: Limits,
    max_resident_bytes: u64,
    task: TaskContext,
    stop_reason: Arc<OnceLock<StopReason>>,
    pub(super) pool: Arc<rayon::ThreadPool>,
}

impl RunContext {
    /// Runs `work` on this thread while a watchdog thread enforces the time and memory limits. Memory that the process
    /// held before the call does not count.
    pub fn run_with_limits<T>(limits: &Limits, task: &TaskContext, work: impl FnOnce(&Self) -> Result<T>) -> Result<T> {
        let baseline = ResourceBaseline::now();
        // Short work could otherwise end before the first poll, although no time was left for it.
        Self::run_from_baseline(limits, baseline, task, |context| match limits.time_limit {
            Some(limit) if baseline.start_time.elapsed() >= limit => Err(context.stop(StopReason::TimeLimit)),
            _ => work(context),
        })
    }

    /// As [`Self::run_with_limits`], for one of several phases that share the limits.
    pub(crate) fn run_from_baseline<T>(
        limits: &Limits,
        baseline: ResourceBaseline,
        task: &TaskContext,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(limits.get_thread_count()).build();
        let context = Self {
            limits: limits.clone(),
            max_resident_bytes: baseline.resident_bytes.saturating_add(limits.get_max_bytes()),
            task: task.clone(),
            stop_reason: Arc::default(),
            pool: Arc::new(pool.map_err(Error::invalid_argument)?),
        };
        std::thread::scope(|scope| {
            let (_guard, completion) = mpsc::channel::<()>();
            let context = &context;
            scope.spawn(move || {
                while completion.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    if limits.time_limit.is_some_and(|limit| baseline.start_time.elapsed() >= limit) {
                        context.stop(StopReason::TimeLimit);
                    } else if memory::get_resident_bytes() > context.max_resident_bytes {
                        context.stop(StopReason::Memory);
                    }
                }
            });
            let remaining_time = limits.time_limit.map(|limit| limit.saturating_sub(baseline.start_time.elapsed()));
            task.limit_lock_waits(remaining_time, || work(context))
        })
    }

    /// For a stopped run: runs `work` in a new context, which a grace period or a new interrupt stops. Returns `None` if
    /// that happens. The run's memory limit does not apply, so `work` must bound its allocations.
    pub fn run_with_grace_period<T>(&self, work: impl FnOnce(&Self) -> Result<T>) -> Result<Option<T>> {
        let (grace_period, task) = match &self.task {
            task if task.is_cancelled() => (INTERRUPT_GRACE_PERIOD, TaskContext::default()),
            task => (GRACE_PERIOD, task.clone()),
        };
        let limits = Limits { time_limit: Some(grace_period), memory: None, ..self.limits.clone() };
        match Self::run_with_limits(&limits, &task, work) {
            Err(Error::Stopped(_)) => Ok(None),
            result => result.map(Some),
        }
    }

    /// Returns [`Error::Stopped`] once the run has to end. It costs two atomic loads.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        match self.stop_reason.get() {
            Some(&reason) => Err(Error::Stopped(reason)),
            None => self.task.check_cancelled(),
        }
    }

    /// Signals all threads to stop, and returns the error to propagate. The first `reason` is kept.
    pub fn stop(&self, reason: StopReason) -> Error {
        Error::Stopped(*self.stop_reason.get_or_init(|| reason))
    }

    /// Stops the run if allocating `byte_count` more bytes would exceed the memory limit.
    pub fn reserve_memory(&self, byte_count: usize) -> Result<()> {
        let byte_count = byte_count as u64;
        if byte_count >= MIN_CHECKED_ALLOCATION_BYTES
            && memory::get_resident_bytes().saturating_add(byte_count) > self.max_resident_bytes
        {
            return Err(self.stop(StopReason::Memory));
        }
        self.check_cancelled()
    }

    /// Runs `work` in the run's thread pool, which rayon's parallel iterators then use.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    pub fn start_stage(&self, name: impl Into<String>, total_steps: Option<u64>) {
        self.task.start_stage(name, total_steps);
    }

    pub fn advance(&self, step_count: u64) {
        self.task.advance(step_count);
    }

    pub fn thread_count(&self) -> usize {
        self.pool.current_num_threads()
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    pub fn task(&self) -> &TaskContext {
        &self.task
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn memory_limit_excludes_memory_of_the_host_process() {
        let host_allocation = std::hint::black_box(vec![1_u8; 400 << 20]);
        let limits = Limits { memory: Some(300 << 20), ..Limits::default() };
        let reserve = |byte_count| {
            RunContext::run_with_limits(&limits, &TaskContext::default(), |context| context.reserve_memory(byte_count))
        };
        assert!(reserve(8 << 20).is_ok());
        assert!(matches!(reserve(600 << 20), Err(Error::Stopped(StopReason::Memory))));
        drop(host_allocation);
    }
}
