//! Frequent subgraphs, the census, users' own patterns, and tree queries in collections.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod commands;
mod oracle;
mod queries;
mod tree_queries;
