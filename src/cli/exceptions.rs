//! `graphlode exceptions`

use std::path::PathBuf;
use std::process::ExitCode;

use itertools::Itertools;

use super::options::ListOutputArgs;
use super::show::warn_if_partial;
use super::terminal::{Terminal, print_stderr};
use crate::report::{ReferenceErrorGroup, SuspectGroup, TableFormat};
use crate::search::Ratio;
use crate::store::Access;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode exceptions shop.db
  graphlode exceptions shop.db --run 2 --min-confidence 0.9 --format csv")]
pub struct Args {
    /// The SQLite file
    db: PathBuf,
    /// The run whose rules to check [default: the latest, or all runs of the latest `explore`]
    #[arg(long, value_name = "ID")]
    run: Option<i64>,
    /// Check the rules that hold at least this often, from 0 to 1 [default: 0.95]
    #[arg(long, value_name = "C")]
    min_confidence: Option<Ratio>,
    #[command(flatten)]
    list: ListOutputArgs,
}

pub fn run_command(args: &Args, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_database(&args.db, Access::Write)?;
    let run = database.store().get_run(args.run)?;
    let runs = if args.run.is_some() { vec![run] } else { database.store().list_explored_with(&run)? };
    runs.iter().for_each(warn_if_partial);
    let remarks = terminal.run_cancellable(|| Ok(database.find_exceptions(&runs, args.min_confidence)?))?;
    let (reports, limit, format) = (database.reports(), args.list.get_limit(), args.list.output.format);
    let row_count = if format == TableFormat::Table {
        let (total_count, groups) = reports.list_suspect_groups(&runs, usize::MAX, u64::MAX, limit)?;
        if !groups.is_empty() {
            terminal.print(format!(
                "{}\n{}",
                SuspectGroup::format_heading(&groups, total_count),
                groups.iter().format("")
            ))?;
        }
        let reference_errors = reports.list_reference_errors(&runs[0].graph)?;
        if !reference_errors.is_empty() {
            terminal.print(format!("{}\n{}", ReferenceErrorGroup::HEADING, reference_errors.iter().format("")))?;
        }
        total_count.min(limit.unwrap_or(u64::MAX))
    } else {
        terminal.print_table(format, |sink| reports.list_suspect_rows(&runs, limit, sink))?
    };
    args.list.warn_if_truncated(row_count);
    if row_count == 0 || runs.len() == 1 {
        remarks.iter().unique().for_each(print_stderr);
    }
    Ok(ExitCode::SUCCESS)
}
