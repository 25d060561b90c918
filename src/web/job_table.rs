//! The running and finished jobs of a server: their cancellation, expiry and eviction.

use std::any::Any;
use std::collections::HashMap;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use axum::http::StatusCode;

use super::config::ServerConfig;
use super::error::{HttpError, HttpResult};
use crate::search::TaskContext;

/// A section for which no request has waited this long is cancelled, and its outcome is dropped.
const IDLE_TIMEOUT: Duration = Duration::from_secs(4);

pub(super) const POLL_INTERVAL: Duration = Duration::from_millis(50);

/// Above this total of [`Retention::Index::size`], the least recently used indexes are dropped.
const MAX_INDEX_SIZE: u64 = 50_000_000;

pub(super) type Outcome = HttpResult<Arc<dyn Any + Send + Sync>>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Retention {
    /// The job has the time limit of a request. Its outcome is dropped once a complete page has shown it.
    Section,
    /// The job has no time limit, and its outcome is kept. `size` counts the results or the edges in it.
    Index { size: u64 },
}

pub(super) struct Job {
    pub retention: Retention,
    pub state: Mutex<JobState>,
    pub finished: Condvar,
}

pub(super) struct JobState {
    pub outcome: Option<Outcome>,
    pub last_access: Instant,
}

/// The state that all requests share.
pub(super) struct ServerState {
    pub config: ServerConfig,
    pub jobs: Mutex<HashMap<String, Arc<Job>>>,
}

pub(super) fn lock_mutex<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("no holder of this lock panics")
}

impl Job {
    /// Returns whether the outcome must not be given to a new request.
    pub(super) fn is_expired(&self) -> bool {
        let state = lock_mutex(&self.state);
        let is_idle = state.last_access.elapsed() > IDLE_TIMEOUT;
        is_idle && (self.retention == Retention::Section || matches!(state.outcome, Some(Err(_))))
    }

    /// Runs `work` on a second thread, so that this one can cancel it.
    pub(super) fn run(&self, time_limit: Duration, work: impl FnOnce(TaskContext) -> Outcome + Send) {
        let (task, start, (guard, completion)) = (TaskContext::default(), Instant::now(), mpsc::channel::<()>());
        let outcome = std::thread::scope(|scope| {
            let worker = scope.spawn(|| {
                let _guard = guard;
                work(task.clone())
            });
            while completion.recv_timeout(POLL_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                if self.retention == Retention::Section && (start.elapsed() > time_limit || self.is_expired()) {
                    task.cancellation.cancel();
                }
            }
            worker.join().unwrap_or_else(|_| Err(HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, "A job panicked.")))
        });
        lock_mutex(&self.state).outcome = Some(if task.is_cancelled() { Err(HttpError::timed_out()) } else { outcome });
        self.finished.notify_all();
    }
}

impl ServerState {
    pub(super) fn new(config: ServerConfig) -> Self {
        Self { config, jobs: Mutex::default() }
    }

    /// Drops the finished sections among `keys`, so that the next request sees the current contents of the file.
    pub(super) fn drop_sections(&self, keys: &[String]) {
        let is_finished_section =
            |job: &Job| job.retention == Retention::Section && lock_mutex(&job.state).outcome.is_some();
        lock_mutex(&self.jobs).retain(|key, job| !(keys.contains(key) && is_finished_section(job)));
    }
}

/// Drops the least recently used indexes until the others and `new_size` fit [`MAX_INDEX_SIZE`].
pub(super) fn evict_indexes(jobs: &mut HashMap<String, Arc<Job>>, new_size: u64) {
    let mut indexes: Vec<_> = (jobs.iter())
        .filter_map(|(key, job)| match job.retention {
            Retention::Index { size } => Some((lock_mutex(&job.state).last_access, size, key.clone())),
            Retention::Section => None,
        })
        .collect();
    indexes.sort_unstable();
    let mut total_size = new_size + indexes.iter().map(|index| index.1).sum::<u64>();
    // A page that is still waiting needs its indexes, whatever their size.
    for (_, size, key) in indexes.iter().filter(|index| index.0.elapsed() > IDLE_TIMEOUT) {
        if total_size > MAX_INDEX_SIZE {
            jobs.remove(key);
            total_size -= size;
        }
    }
}
