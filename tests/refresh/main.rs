//! `refresh`, `diff` and `--keep`.

#[path = "../common/mod.rs"]
mod common;
mod differences;
mod equivalence;
mod failures;
mod fixture;
mod series;
mod sources;
