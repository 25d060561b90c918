//! Work that outlives a request: the indexes, and the sections of a page that may take longer than the page.
//!
//! A request starts a job, or joins the one with the same key, and waits for it until its deadline. A browser then gets
//! the page without that section, and a `Refresh` header.

use std::marker::PhantomData;
use std::sync::{Arc, Condvar, Mutex};
use std::time::Instant;

use super::error::{HttpError, HttpResult};
use super::job_table::{Job, JobState, POLL_INTERVAL, Retention, evict_indexes, lock_mutex};
use super::request::RequestContext;

/// A started job with an outcome of type `T`.
pub(super) struct JobHandle<T> {
    job: Arc<Job>,
    /// What the job does, as the start of a sentence.
    activity: String,
    outcome_type: PhantomData<T>,
}

impl RequestContext {
    /// Starts `work` with a connection of its own, unless there is a job for `key`.
    pub(super) fn start_job<T: Send + Sync + 'static>(
        &self,
        (key, retention): (String, Retention),
        activity: impl Into<String>,
        work: impl FnOnce(&Self) -> HttpResult<T> + Send + 'static,
    ) -> JobHandle<T> {
        let mut jobs = lock_mutex(&self.server.jobs);
        jobs.retain(|_, job| !job.is_expired());
        if let (Retention::Index { size }, false) = (retention, jobs.contains_key(&key)) {
            evict_indexes(&mut jobs, size);
        }
        let job = jobs.entry(key.clone()).or_insert_with(|| {
            let state = Mutex::new(JobState { outcome: None, last_access: Instant::now() });
            let job = Arc::new(Job { retention, state, finished: Condvar::new() });
            let (running_job, server, target) = (job.clone(), self.server.clone(), self.to_target());
            std::thread::spawn(move || {
                running_job.run(server.config.time_limit, |task| {
                    Ok(Arc::new(work(&Self::open(server.clone(), target, task, None)?)?))
                });
            });
            job
        });
        self.job_keys.borrow_mut().push(key);
        JobHandle { job: job.clone(), activity: activity.into(), outcome_type: PhantomData }
    }

    /// Starts a section of the requested page. `activity` must be unique in the page.
    pub(super) fn start_section<T: Send + Sync + 'static>(
        &self,
        activity: &str,
        work: impl FnOnce(&Self) -> HttpResult<T> + Send + 'static,
    ) -> JobHandle<T> {
        self.start_job((format!("{} {activity}", self.url), Retention::Section), activity, work)
    }
}

impl<T: Send + Sync + 'static> JobHandle<T> {
    /// Returns the outcome, or [`HttpError::pending`] at the deadline of `request`.
    pub(super) fn wait(&self, request: &RequestContext) -> HttpResult<Arc<T>> {
        let mut state = lock_mutex(&self.job.state);
        loop {
            // An error is not an access, so that a later request repeats the job.
            if let Some(Err(error)) = &state.outcome {
                return Err(error.clone());
            }
            state.last_access = Instant::now();
            if let Some(Ok(value)) = &state.outcome {
                return Ok(value.clone().downcast().expect("the key determines the type"));
            }
            if request.database.store().task().is_cancelled() {
                return Err(HttpError::timed_out());
            }
            let time_left = request.deadline.map_or(POLL_INTERVAL, |end| end.saturating_duration_since(Instant::now()));
            if time_left.is_zero() {
                request.is_pending.set(true);
                return Err(HttpError::pending(&self.activity));
            }
            state = self.job.finished.wait_timeout(state, time_left.min(POLL_INTERVAL)).expect("no holder panics").0;
        }
    }
}
