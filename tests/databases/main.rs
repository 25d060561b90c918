//! Relational databases: importing tables, `explore` and `exceptions`.

#[path = "../common/mod.rs"]
mod common;
mod derived;
mod exceptions;
mod explore;
mod fixture;
mod keys;
mod mapping;
mod relevance;
mod schemas;
mod shuffled;
mod sources;
