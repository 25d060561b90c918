//! Tests of `mine temporal`, and of the commands that use its rules.

mod command_line;
#[path = "../common/mod.rs"]
mod common;
mod defaults;
mod differential;
mod fixtures;
mod library;
mod oracle;
mod prediction_oracle;
mod reports;
mod sequence_oracle;
mod sequences;
mod significance;
mod updates;
