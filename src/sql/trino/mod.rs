//! Executes generated statements on a Trino cluster: its configuration, the client protocol and scratch tables.

mod client;
mod config;
mod error;
mod origin;
mod tls;
mod workspace;

pub(crate) use client::Column;
pub use config::{Credentials, TrinoConfig};
pub use error::TrinoError;
pub(crate) use workspace::Workspace;
