//! The guarantees of every run, tested on the binary for each miner.

#![cfg(unix)]

#[path = "../common/mod.rs"]
mod common;
mod concurrency;
mod descriptions;
mod failures;
mod files;
mod fixture;
mod graphs;
mod limits;
