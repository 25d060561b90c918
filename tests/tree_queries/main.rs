//! Tests of the tree query miner: against a brute-force oracle, and through the command line.

#[path = "../common/mod.rs"]
mod common;

mod case;
mod commands;
mod exact;
mod focused_sql;
mod oracle;
mod significance;
mod stock_sql;
mod stopped_runs;
mod stored_results;
mod summary;
mod user_queries;
