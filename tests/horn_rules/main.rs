//! Horn rules and predictions, against brute-force oracles and through the command line.

#[path = "../common/mod.rs"]
mod common;

mod agreement;
mod commands;
mod fixture;
mod migration;
mod model;
mod model_calibration;
mod model_commands;
mod oracle;
mod predictions;
mod significance;
