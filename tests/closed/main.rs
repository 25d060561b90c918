//! Tests of `mine closed`: against a brute-force oracle, and through the command line.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod commands;
mod limits;
mod oracle;
mod significance;
mod summary;
mod tables;
