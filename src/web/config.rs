//! The configuration of the server.

use std::path::PathBuf;
use std::time::Duration;

use super::access_token::AccessToken;
use crate::miners::Registry;

/// The settings of [`serve`](super::serve).
#[derive(Clone, Debug)]
pub struct ServerConfig {
    /// The database file. Each request opens it for reading.
    pub database_path: PathBuf,
    /// The miners whose runs can be displayed.
    pub registry: Registry,
    /// The secret that every request must present.
    pub access_token: AccessToken,
    /// The host names accepted in the `Host` header, in addition to `localhost`.
    pub allowed_hosts: Vec<String>,
    /// The timeout of each request, including the time spent waiting for a worker thread.
    pub time_limit: Duration,
}
