//! The output flags that several commands share.

use super::terminal::print_stderr;
use crate::report::TableFormat;

/// The default row limit of an aligned table.
const DEFAULT_TABLE_ROWS: u64 = 20;

#[derive(Debug, clap::Args)]
pub struct OutputArgs {
    /// How to print the results
    #[arg(long, value_enum, default_value_t)]
    pub format: TableFormat,
}

// The output flags of a command that lists rows.
#[derive(Debug, clap::Args)]
pub struct ListOutputArgs {
    /// Print at most N rows; 0 prints all [default: 20 in a table, all in CSV and JSON]
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    #[command(flatten)]
    pub output: OutputArgs,
}

impl ListOutputArgs {
    pub fn get_limit(&self) -> Option<u64> {
        match self.limit {
            None => (self.output.format == TableFormat::Table).then_some(DEFAULT_TABLE_ROWS),
            limit => limit.filter(|&limit| limit > 0),
        }
    }

    pub fn has_limit(&self) -> bool {
        self.limit.is_some()
    }

    /// Prints a note if `row_count` has reached the default limit.
    pub fn warn_if_truncated(&self, row_count: u64) {
        if self.limit.is_none() && self.get_limit() == Some(row_count) {
            print_stderr(format_args!("(the first {row_count} rows; --limit 0 prints all)"));
        }
    }
}
