//! Errors with an HTTP status code.

use std::fmt::Display;

use askama::Template;
use axum::http::StatusCode;

use crate::error::{Error, StoreError};
use crate::pattern::tree::QueryError;
use crate::text::format_as_flags;

pub(super) type HttpResult<T> = Result<T, HttpError>;

/// Why a page or a section has no content. It renders as a message.
#[derive(Clone, Debug, Template)]
#[template(path = "error.html")]
pub(super) struct HttpError {
    pub status: StatusCode,
    pub message: String,
    /// For an error in a query: the text before the error, the word at it, and the text after that.
    query_parts: Option<[String; 3]>,
}

impl HttpError {
    pub(super) fn new(status: StatusCode, message: impl Display) -> Self {
        Self { status, message: message.to_string(), query_parts: None }
    }

    pub(super) fn not_found(message: impl Display) -> Self {
        Self::new(StatusCode::NOT_FOUND, message)
    }

    pub(super) fn bad_request(message: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, message)
    }

    pub(super) fn invalid_parameter(name: &str, value: &str, cause: impl Display) -> Self {
        Self::bad_request(format!("Invalid value '{value}' for parameter {name}: {cause}"))
    }

    pub(super) fn timed_out() -> Self {
        let message =
            "The request timed out. Use the command line, or start `graphlode serve` with a larger --time-limit.";
        Self::new(StatusCode::SERVICE_UNAVAILABLE, message)
    }

    /// For a job that is still running. `activity` starts a sentence.
    pub(super) fn pending(activity: &str) -> Self {
        Self::new(StatusCode::ACCEPTED, format!("{activity}. This page reloads until that is done."))
    }

    pub(super) fn is_pending(&self) -> bool {
        self.status == StatusCode::ACCEPTED
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        if let Some(cause) = error.downcast_cause::<QueryError>() {
            let (before, rest) = cause.split_text();
            let (word, after) = rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len()));
            let query_parts = Some([before, if word.is_empty() { " " } else { word }, after].map(str::to_owned));
            return Self { query_parts, ..Self::bad_request(format_as_flags(cause.message())) };
        }
        let status = match &error {
            Error::Unsupported { .. }
            | Error::Store {
                cause: StoreError::UnknownGraph { .. } | StoreError::UnknownRun(_) | StoreError::UnknownResult(_),
                ..
            } => StatusCode::NOT_FOUND,
            Error::InvalidArgument(_) => StatusCode::BAD_REQUEST,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self::new(status, format_as_flags(&error.to_string()))
    }
}

impl From<askama::Error> for HttpError {
    fn from(error: askama::Error) -> Self {
        Self::new(StatusCode::INTERNAL_SERVER_ERROR, error)
    }
}
