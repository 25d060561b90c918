//! Trino's client protocol: POST a statement, GET each `nextUri` until there is none, and DELETE it to cancel.
//!
//! Every request is safe to retry: a GET identifies its page, and a statement does not start before its first GET,
//! so a POST whose response was lost executes nothing.

use std::cell::Cell;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use ureq::http::{Method, Request, Response, StatusCode, Uri, header};
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{Connector, TcpConnector};

use super::origin::Origin;
use super::{TrinoConfig, TrinoError};
use crate::{Error, Result};

/// The retry delay starts at the value that the protocol specifies, and doubles up to `MAX_BACKOFF`.
const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(2);

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const CANCEL_TIMEOUT: Duration = Duration::from_secs(10);
const POLL_INTERVAL: Duration = Duration::from_millis(20);

/// Twice the maximum page size of the Trino server.
const MAX_PAGE_BYTES: u64 = 256 << 20;

/// Returns an error once the request is cancelled or its deadline has passed.
pub(super) type CancellationCheck<'a> = &'a dyn Fn() -> Result<()>;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<Row> {
    id: String,
    next_uri: Option<String>,
    columns: Option<Vec<Column>>,
    data: Option<Vec<Row>>,
    error: Option<QueryError>,
}

#[derive(Deserialize)]
pub(crate) struct Column {
    pub name: String,
    /// Such as `varchar(10)` or `decimal(10, 2)`.
    #[serde(default, rename = "type")]
    pub type_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct QueryError {
    error_name: String,
    message: Option<String>,
}

pub(super) struct Client<'a> {
    config: &'a TrinoConfig,
    agent: ureq::Agent,
    /// Connection errors are retried only after the server has responded at least once.
    has_responded: Cell<bool>,
}

impl<'a> Client<'a> {
    pub(super) fn new(config: &'a TrinoConfig) -> Self {
        // Disable redirects and proxies, so that requests reach only the configured host.
        let agent_config = ureq::Agent::config_builder()
            .http_status_as_error(false)
            .https_only(config.is_https())
            .max_redirects(0)
            .proxy(None)
            .user_agent(concat!("graphlode/", env!("CARGO_PKG_VERSION")))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_global(Some(config.retry_timeout));
        let agent = match config.tls_connector.clone().filter(|_| config.is_https()) {
            Some(tls) => {
                let connector = ().chain(TcpConnector::default()).chain(tls);
                ureq::Agent::with_parts(agent_config.build(), connector, DefaultResolver::default())
            }
            None => agent_config.build().new_agent(),
        };
        Self { config, agent, has_responded: Cell::new(false) }
    }

    /// Executes `sql`, calls `visit` for each row, and returns the column names. On any error it cancels the
    /// statement, which would otherwise keep running on the cluster.
    pub(super) fn execute_statement<Row: DeserializeOwned>(
        &self,
        sql: &str,
        check_cancelled: CancellationCheck,
        mut visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<Vec<Column>> {
        let (mut columns, mut next_url) = (Vec::new(), None);
        let mut fetch_all_pages = || {
            let statement_url = self.parse_same_origin_url(&format!("{}/v1/statement", self.config.server))?;
            let mut page: Page<Row> = self.fetch_page(Method::POST, &statement_url, sql, check_cancelled)?;
            loop {
                next_url = page.next_uri.map(|next| self.parse_same_origin_url(&next)).transpose()?;
                if let Some(QueryError { error_name, message }) = page.error {
                    let [id, name, message] =
                        [page.id, error_name, message.unwrap_or_default()].map(|text| self.config.sanitize_text(&text));
                    return Err(Error::invalid_data(TrinoError::QueryFailed { id, name, message }));
                }
                if let Some(page_columns) = page.columns {
                    columns = page_columns;
                }
                page.data.into_iter().flatten().try_for_each(&mut visit)?;
                let Some(next) = &next_url else { return Ok(()) };
                page = self.fetch_page(Method::GET, next, "", check_cancelled)?;
            }
        };
        let result = fetch_all_pages();
        if let Some(next) = next_url {
            // If the DELETE fails, Trino abandons the statement after its client timeout.
            let _ = self.send_with_retries(Method::DELETE, &next, "", &self.create_deadline_check(CANCEL_TIMEOUT));
        }
        result.map(|()| columns)
    }

    fn parse_same_origin_url(&self, next_uri: &str) -> Result<Uri> {
        let parsed = next_uri.parse().ok().and_then(|url: Uri| Some((Origin::from_uri(&url)?, url)));
        let (origin, url) = parsed.ok_or_else(|| self.build_protocol_error("nextUri is not an HTTP URL".to_owned()))?;
        if origin != self.config.server {
            let other_origin = self.config.sanitize_text(&origin.to_string());
            return Err(Error::invalid_data(TrinoError::CrossOriginUri { server: self.format_origin(), other_origin }));
        }
        Ok(url)
    }

    /// Returns a check that fails after `timeout` and ignores cancellation, for cleanup requests.
    pub(super) fn create_deadline_check(&self, timeout: Duration) -> impl Fn() -> Result<()> {
        let deadline = Instant::now() + timeout.min(self.config.retry_timeout);
        move || {
            if Instant::now() < deadline {
                Ok(())
            } else {
                Err(self.build_unavailable_error("request timed out".to_owned()))
            }
        }
    }

    fn fetch_page<Row: DeserializeOwned>(
        &self,
        method: Method,
        url: &Uri,
        body: &str,
        check_cancelled: CancellationCheck,
    ) -> Result<Page<Row>> {
        let response = self.send_with_retries(method, url, body, check_cancelled)?;
        match response.status() {
            StatusCode::OK => serde_json::from_slice(response.body())
                .map_err(|error| self.build_protocol_error(self.config.sanitize_text(&error.to_string()))),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Error::invalid_data(TrinoError::Authentication {
                server: self.format_origin(),
                user: self.config.user.clone(),
                response: self.describe_response(&response),
                hint: match self.config.authorization {
                    Some(_) => "check the user, and TRINO_PASSWORD or TRINO_TOKEN",
                    None => "set TRINO_PASSWORD or TRINO_TOKEN, and name the cluster's HTTPS port",
                },
            })),
            _ => Err(self.build_protocol_error(self.describe_response(&response))),
        }
    }

    /// Retries a request until its status is not retryable or `retry_timeout` has elapsed.
    fn send_with_retries(
        &self,
        method: Method,
        url: &Uri,
        body: &str,
        check_cancelled: CancellationCheck,
    ) -> Result<Response<Vec<u8>>> {
        let (start_time, mut backoff) = (Instant::now(), INITIAL_BACKOFF);
        loop {
            let (error, delay) =
                match self.send_request(self.build_request(method.clone(), url, body)?, check_cancelled)? {
                    Ok(response) if matches!(response.status().as_u16(), 429 | 502..=504) => (
                        self.build_unavailable_error(self.describe_response(&response)),
                        parse_retry_after(&response).unwrap_or_default().max(backoff),
                    ),
                    Ok(response) => {
                        self.has_responded.set(true);
                        return Ok(response);
                    }
                    Err(cause) if self.has_responded.get() => (self.build_unreachable_error(&cause), backoff),
                    Err(cause) => return Err(self.build_unreachable_error(&cause)),
                };
            if start_time.elapsed().saturating_add(delay) > self.config.retry_timeout {
                self.has_responded.set(false);
                return Err(error);
            }
            tracing::debug!("retrying in {delay:?}: {error}");
            let retry_at = Instant::now() + delay;
            while let Some(remaining) = retry_at.checked_duration_since(Instant::now()) {
                check_cancelled()?;
                std::thread::sleep(remaining.min(POLL_INTERVAL));
            }
            backoff = MAX_BACKOFF.min(2 * backoff);
        }
    }

    fn build_request(&self, method: Method, url: &Uri, body: &str) -> Result<Request<String>> {
        let TrinoConfig { user, catalog, schema, authorization, .. } = self.config;
        let mut request = Request::builder().method(&method).uri(url).header("X-Trino-User", user);
        if method == Method::POST {
            request = request
                .header(header::CONTENT_TYPE, "text/plain; charset=utf-8")
                .header("X-Trino-Source", "graphlode")
                .header("X-Trino-Catalog", catalog)
                .header("X-Trino-Schema", schema);
        }
        if let Some(authorization) = authorization {
            request = request.header(header::AUTHORIZATION, authorization);
        }
        request.body(body.to_owned()).map_err(Error::invalid_data)
    }

    /// A blocking request cannot be interrupted, so it runs on a detached thread while this one polls `check_cancelled`.
    fn send_request(
        &self,
        request: Request<String>,
        check_cancelled: CancellationCheck,
    ) -> Result<Result<Response<Vec<u8>>, ureq::Error>> {
        check_cancelled()?;
        let (agent, (sender, receiver)) = (self.agent.clone(), mpsc::channel());
        std::thread::Builder::new().spawn(move || {
            let response = if request.body().is_empty() { agent.run(request.map(drop)) } else { agent.run(request) };
            sender.send(response.and_then(|response| {
                let (head, mut body) = response.into_parts();
                Ok(Response::from_parts(head, body.with_config().limit(MAX_PAGE_BYTES).read_to_vec()?))
            }))
        })?;
        loop {
            match receiver.recv_timeout(POLL_INTERVAL) {
                Err(RecvTimeoutError::Timeout) => check_cancelled()?,
                result => return result.map_err(Error::invalid_data),
            }
        }
    }

    fn format_origin(&self) -> String {
        self.config.server.to_string()
    }

    /// Formats the status of `response`, and its body unless that is HTML.
    fn describe_response(&self, response: &Response<Vec<u8>>) -> String {
        match self.config.sanitize_text(&String::from_utf8_lossy(response.body())) {
            text if text.is_empty() || text.starts_with('<') => format!("HTTP {}", response.status()),
            text => format!("HTTP {}: {text}", response.status()),
        }
    }

    pub(super) fn build_protocol_error(&self, response: String) -> Error {
        Error::invalid_data(TrinoError::Protocol { server: self.format_origin(), response })
    }

    fn build_unavailable_error(&self, response: String) -> Error {
        Error::invalid_data(TrinoError::Unavailable { server: self.format_origin(), response })
    }

    fn build_unreachable_error(&self, cause: &ureq::Error) -> Error {
        let cause = self.config.sanitize_text(&cause.to_string());
        let hint = match self.config.authorization {
            _ if self.has_responded.get() => "",
            _ if cause.contains("certificate") => "; SSL_CERT_FILE can name the authority that signed it",
            Some(_) => "; check the host and the port, which must be for HTTPS when a password or token is set",
            None if self.config.is_https() => "; check the host and the port",
            None => "; check the host and the port, and write trino+https:// if that port is for HTTPS",
        };
        Error::invalid_data(TrinoError::Unreachable { server: self.format_origin(), cause, hint })
    }
}

/// Parses the `Retry-After` header, which is a number of seconds or a date.
fn parse_retry_after(response: &Response<Vec<u8>>) -> Option<Duration> {
    let value = response.headers().get(header::RETRY_AFTER)?.to_str().ok()?;
    value.parse().ok().map(Duration::from_secs).or_else(|| {
        let date = jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(value).ok()?;
        date.duration_since(jiff::Timestamp::now()).try_into().ok()
    })
}
