//! Cancellation and progress of a long operation, shared between its threads and its caller.

use std::fmt;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use crate::error::StopReason;
use crate::{Error, Result};

/// The minimum interval between two progress callbacks within a stage.
const CALLBACK_INTERVAL: Duration = Duration::from_millis(100);

/// A cancellation flag that its clones share.
#[derive(Clone, Debug, Default)]
pub struct CancellationToken(Arc<AtomicBool>);

impl CancellationToken {
    /// Requests cancellation. A run keeps the results that it has; an import stores nothing.
    pub fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    /// Clears the flag, so that the database can be used again.
    pub fn reset(&self) {
        self.0.store(false, Relaxed);
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Relaxed)
    }
}

/// A snapshot of a [`ProgressTracker`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    pub stage: String,
    pub completed_steps: u64,
    /// `None` if the number of steps of the stage is unknown.
    pub total_steps: Option<u64>,
}

/// A progress counter that its clones share. It can be polled, or call a callback.
#[derive(Clone, Default)]
pub struct ProgressTracker(Arc<ProgressState>);

type ProgressCallback = Box<dyn Fn(&Progress) + Send + Sync>;

#[derive(Default)]
struct ProgressState {
    stage: Mutex<Stage>,
    completed_steps: AtomicU64,
    callback: Option<ProgressCallback>,
}

#[derive(Default)]
struct Stage {
    name: String,
    total_steps: Option<u64>,
    last_callback_time: Option<Instant>,
}

impl ProgressTracker {
    /// `callback` is called at the start of each stage and at most ten times a second within it, on any thread.
    pub fn with_callback(callback: impl Fn(&Progress) + Send + Sync + 'static) -> Self {
        Self(Arc::new(ProgressState { callback: Some(Box::new(callback)), ..ProgressState::default() }))
    }

    pub fn get_progress(&self) -> Progress {
        let stage = self.lock_stage();
        let completed_steps = self.0.completed_steps.load(Relaxed);
        Progress { stage: stage.name.clone(), completed_steps, total_steps: stage.total_steps }
    }

    fn lock_stage(&self) -> MutexGuard<'_, Stage> {
        self.0.stage.lock().expect("no holder of this lock panics")
    }

    fn invoke_callback_if_due(&self) {
        let Some(callback) = &self.0.callback else { return };
        let mut stage = self.lock_stage();
        if stage.last_callback_time.is_none_or(|time| time.elapsed() >= CALLBACK_INTERVAL) {
            stage.last_callback_time = Some(Instant::now());
            drop(stage);
            callback(&self.get_progress());
        }
    }
}

impl fmt::Debug for ProgressTracker {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.get_progress().fmt(f)
    }
}

/// The cancellation token and the progress tracker of an operation.
#[derive(Clone, Debug, Default)]
pub struct TaskContext {
    pub cancellation: CancellationToken,
    pub progress: ProgressTracker,
    lock_deadline: Arc<Mutex<Option<Instant>>>,
}

impl TaskContext {
    /// Returns a context that is cancelled together with this one, and has its own progress.
    pub fn to_subtask(&self) -> Self {
        Self { cancellation: self.cancellation.clone(), ..Self::default() }
    }

    /// Runs `work`, in which waits for a database lock end after `timeout`. With `None`, an outer timeout applies.
    pub fn limit_lock_waits<T>(&self, timeout: Option<Duration>, work: impl FnOnce() -> T) -> T {
        let Some(deadline) = timeout.and_then(|timeout| Instant::now().checked_add(timeout)) else { return work() };
        let outer_deadline = self.get_lock_deadline().replace(deadline);
        let result = work();
        *self.get_lock_deadline() = outer_deadline;
        result
    }

    /// Returns [`Error::Stopped`] if a wait for a database lock has to end.
    pub(crate) fn check_lock_wait(&self) -> Result<()> {
        if self.get_lock_deadline().is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::Stopped(StopReason::TimeLimit));
        }
        self.check_cancelled()
    }

    fn get_lock_deadline(&self) -> MutexGuard<'_, Option<Instant>> {
        self.lock_deadline.lock().expect("no holder of this lock panics")
    }

    #[inline]
    pub fn is_cancelled(&self) -> bool {
        self.cancellation.is_cancelled()
    }

    /// Returns [`Error::Stopped`] once cancellation has been requested.
    #[inline]
    pub fn check_cancelled(&self) -> Result<()> {
        if self.is_cancelled() { Err(Error::Stopped(StopReason::Interrupted)) } else { Ok(()) }
    }

    pub fn start_stage(&self, name: impl Into<String>, total_steps: Option<u64>) {
        let name = name.into();
        tracing::info!("{name}");
        *self.progress.lock_stage() = Stage { name, total_steps, last_callback_time: None };
        self.progress.0.completed_steps.store(0, Relaxed);
        self.progress.invoke_callback_if_due();
    }

    pub fn advance(&self, step_count: u64) {
        self.progress.0.completed_steps.fetch_add(step_count, Relaxed);
        self.progress.invoke_callback_if_due();
    }
}
