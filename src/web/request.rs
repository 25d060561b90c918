//! Runs each handler on a worker thread with a read-only connection, and cancels it on timeout or client disconnect.

use std::cell::{Cell, RefCell};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodRouter, get};
use tokio::time::timeout;

use super::error::{HttpError, HttpResult};
use super::job_table::ServerState;
use super::url::Url;
use crate::database::{Database, DatabaseOptions};
use crate::search::TaskContext;
use crate::store::{Access, GraphInfo, Run, StoredResult};
use crate::text::{escape_control, quote_shell_word};

/// The time that a cancelled handler has to return the sections that it has completed.
const GRACE_PERIOD: Duration = Duration::from_secs(2);

/// How long a page waits for its jobs. A script or a download waits until the time limit.
const PAGE_DEADLINE: Duration = Duration::from_millis(170);

/// The seconds after which a browser reloads a page with unfinished jobs.
const REFRESH_INTERVAL: HeaderValue = HeaderValue::from_static("1");

/// What a request asks for.
#[derive(Clone, Default)]
pub(super) struct RequestTarget {
    url: Url,
    /// The `{id}` segment of the path.
    path_id: Option<String>,
}

pub(super) struct RequestContext {
    pub database: Database,
    pub url: Url,
    path_id: Option<String>,
    pub server: Arc<ServerState>,
    /// When to stop waiting for jobs.
    pub deadline: Option<Instant>,
    /// Whether a job was unfinished at the deadline.
    pub is_pending: Cell<bool>,
    pub job_keys: RefCell<Vec<String>>,
}

impl RequestContext {
    /// Opens the database for reading, so that cancelling `task` also interrupts a running SQL statement.
    pub(super) fn open(
        server: Arc<ServerState>,
        RequestTarget { url, path_id }: RequestTarget,
        task: TaskContext,
        deadline: Option<Instant>,
    ) -> HttpResult<Self> {
        task.check_cancelled()?;
        let options = DatabaseOptions { registry: server.config.registry.clone(), task, ..Default::default() };
        let mut database = options.open(&server.config.database_path, Access::Read)?;
        database.interrupt_queries_on_cancel()?;
        Ok(Self {
            database,
            url,
            path_id,
            server,
            deadline,
            is_pending: Cell::new(false),
            job_keys: RefCell::default(),
        })
    }

    pub(super) fn to_target(&self) -> RequestTarget {
        RequestTarget { url: self.url.clone(), path_id: self.path_id.clone() }
    }

    /// Returns the graph named by the query parameter `name`.
    pub(super) fn get_graph(&self) -> HttpResult<GraphInfo> {
        Ok(self.database.store().get_graph(Some(self.url.get_parameter("name")))?)
    }

    /// Returns the run whose id is in the path.
    pub(super) fn get_run(&self) -> HttpResult<Run> {
        let store = self.database.store();
        Ok(store.resolve_run_status(store.get_run(Some(self.parse_path_id()?))?)?)
    }

    /// Returns all runs, newest first.
    pub(super) fn list_runs(&self) -> HttpResult<Vec<Run>> {
        let store = self.database.store();
        store.list_runs()?.into_iter().rev().map(|run| Ok(store.resolve_run_status(run)?)).collect()
    }

    /// Returns the result whose id is in the path.
    pub(super) fn get_result(&self) -> HttpResult<StoredResult> {
        Ok(self.database.store().get_result(self.parse_path_id()?)?)
    }

    fn parse_path_id(&self) -> HttpResult<i64> {
        let id = self.path_id.as_ref().and_then(|id| id.parse().ok());
        id.ok_or_else(|| HttpError::not_found("The id in the path must be an integer."))
    }

    /// Returns the command line that runs `command` on this file, with `arguments` after it.
    pub(super) fn format_command(&self, command: &str, arguments: &str) -> String {
        let path = self.database.store().path().to_string_lossy();
        escape_control(format!("graphlode {command} {} {arguments}", quote_shell_word(&path)).trim_end())
    }

    /// Runs `build`, and reports its failure as a timeout if the request was cancelled meanwhile.
    pub(super) fn build_section<T>(&self, build: impl FnOnce() -> HttpResult<T>) -> HttpResult<T> {
        let task = self.database.store().task();
        let section = task.check_cancelled().map_err(HttpError::from).and_then(|()| build());
        section.map_err(|error| if task.is_cancelled() { HttpError::timed_out() } else { error })
    }

    fn respond(&self, handler: Handler) -> Response {
        let mut response = self.build_section(|| handler(self)).into_response();
        if self.is_pending.get() {
            response.headers_mut().insert(header::REFRESH, REFRESH_INTERVAL);
        } else {
            self.server.drop_sections(&self.job_keys.borrow());
        }
        response
    }
}

/// Cancels the task on drop. The server drops a request's future when the client disconnects.
struct CancelOnDrop(TaskContext);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancellation.cancel();
    }
}

type Handler = fn(&RequestContext) -> HttpResult<Response>;

/// Converts a blocking `handler` to a GET route with a timeout.
pub(super) fn wrap_handler(handler: Handler) -> MethodRouter<Arc<ServerState>> {
    get(async move |State(server): State<Arc<ServerState>>, id: Option<Path<String>>, uri: Uri, headers: HeaderMap| {
        let cancel_guard = CancelOnDrop(TaskContext::default());
        let (task, time_limit) = (cancel_guard.0.clone(), server.config.time_limit);
        let target = RequestTarget { url: Url::from_uri(&uri), path_id: id.map(|Path(id)| id) };
        let can_reload = !headers.contains_key(header::AUTHORIZATION) && !target.url.has_parameter("format");
        let deadline = can_reload.then(|| Instant::now() + PAGE_DEADLINE);
        let mut worker = tokio::task::spawn_blocking(move || {
            RequestContext::open(server, target, task, deadline).map(|request| request.respond(handler))
        });
        let response = match timeout(time_limit, &mut worker).await {
            Ok(Ok(response)) => response,
            Ok(Err(join_error)) => Err(HttpError::new(StatusCode::INTERNAL_SERVER_ERROR, join_error)),
            Err(_) => {
                drop(cancel_guard);
                match timeout(GRACE_PERIOD, worker).await {
                    Ok(Ok(Ok(partial_page))) => Ok(partial_page),
                    _ => Err(HttpError::timed_out()),
                }
            }
        };
        response.into_response()
    })
}
