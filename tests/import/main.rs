//! Tests of importing: every format, file variants, the limits, and the `import` command.

mod append;
mod binary;
mod commands;
#[path = "../common/mod.rs"]
mod common;
mod delimited;
mod encodings;
mod fixture;
mod formats;
mod interchange;
mod invariants;
mod labels;
mod layouts;
mod limits;
mod lists;
mod node_tables;
mod numbers;
mod properties;
mod query_parsers;
mod query_source;
mod regressions;
mod round_trip;
mod samples;
mod selection;
mod times;
