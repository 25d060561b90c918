//! Tests of attribute conditions and of `mine trees --focus`: against a brute-force oracle, and through the command line.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod attributes;
mod commands;
mod oracle;
mod shop;
mod significance;
