//! Errors of the Trino client.

use crate::Error;

/// No message includes a rejected address, because it may contain a password.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TrinoError {
    #[error("`engine` {0}; expected trino://user@host:port/catalog/schema")]
    InvalidAddress(&'static str),
    #[error("`engine` must not contain a password, which other users can read in the process list; set TRINO_PASSWORD")]
    PasswordInAddress,
    #[error("TRINO_PASSWORD and TRINO_TOKEN are both set; unset one of them")]
    ConflictingCredentials,
    #[error("the token contains characters that are invalid in an HTTP header")]
    InvalidToken,
    #[error("the file contains no PEM certificate")]
    NoCertificates,
    #[error("SSL_CERT_FILE is {path}: {cause}")]
    CertificateFile { path: String, cause: String },
    #[error("{0} is not valid UTF-8")]
    InvalidVariable(&'static str),
    #[error("cannot reach Trino at {server}: {cause}{hint}")]
    Unreachable { server: String, cause: String, hint: &'static str },
    #[error("Trino at {server} refused the login of '{user}' ({response}); {hint}")]
    Authentication { server: String, user: String, response: String, hint: &'static str },
    #[error("Trino at {server} is busy or unavailable ({response}); retry later")]
    Unavailable { server: String, response: String },
    #[error("{server} sent an invalid Trino response: {response}")]
    Protocol { server: String, response: String },
    #[error(
        "Trino at {server} returned a nextUri on {other_origin}, which was not contacted; behind a proxy, Trino needs \
         http-server.process-forwarded=true"
    )]
    CrossOriginUri { server: String, other_origin: String },
    #[error("query {id} failed on Trino with {name}: {message}")]
    QueryFailed { id: String, name: String, message: String },
}

impl TrinoError {
    /// Returns Trino's error name if `error` is a query failure that the cluster reported.
    pub(crate) fn get_query_error_name(error: &Error) -> Option<&str> {
        let Error::InvalidData(cause) = error else { return None };
        let Self::QueryFailed { name, .. } = cause.downcast_ref()? else { return None };
        Some(name)
    }
}
