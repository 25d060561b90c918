//! `mine trees --engine`: against a mock server, and against the cluster of `scripts/trino.sh`.

#![cfg(all(unix, feature = "trino"))]

#[path = "../common/mod.rs"]
mod common;
#[allow(dead_code)]
#[path = "../web/fixture.rs"]
mod web_fixture;

mod certificates;
mod cluster;
mod dialects;
mod mock;
mod pages;
mod protocol;
mod remote_graphs;
mod session;
mod significance;
mod tables;
