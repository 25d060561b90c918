//! The web interface: server-rendered HTML pages without scripts, built from the database on each request.
//!
//! The tabs and links of a run follow from the capabilities of its miner, so any miner in the
//! [`Registry`](crate::miners::Registry) is served. Totals and exact search come from the in-memory indexes of
//! [`crate::report::index`], which `jobs` builds and keeps.

mod access_token;
mod bars;
mod config;
mod differences;
mod download_links;
mod downloads;
mod error;
mod exploration;
mod graphs;
mod home;
mod indexes;
mod job_table;
mod jobs;
mod layout;
mod links;
mod list_filter;
mod lists;
mod matches;
mod nodes;
mod pagination;
mod predictions;
mod preload;
mod query_rules;
mod request;
mod results;
mod router;
mod runs;
mod search;
mod security;
mod tables;
mod url;
mod user_query;

pub use access_token::AccessToken;
pub use config::ServerConfig;
pub use router::serve;
