//! `graphlode diff`

use std::path::PathBuf;
use std::process::ExitCode;

use super::capture::{format_options, record_report, record_text};
use super::options::ListOutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::DiffOptions;
use crate::report::{RowSink, TableFormat};
use crate::search::Limits;
use crate::store::Access;

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode diff shop.db
  graphlode diff shop.db 1 2 --format csv")]
pub struct DiffArgs {
    /// The SQLite file
    db: PathBuf,
    /// The earlier run, or the first group [default: the run that the latest one repeats or follows]
    #[arg(requires = "run_b")]
    run_a: Option<i64>,
    /// A run of the same miner [default: the latest]
    run_b: Option<i64>,
    #[command(flatten)]
    options: DiffOptions,
    /// List every compared result, significant or not
    #[arg(long)]
    all: bool,
    #[command(flatten)]
    list: ListOutputArgs,
    #[command(flatten)]
    limits: Limits,
}

pub fn compare_runs(args: &DiffArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    let database = terminal.open_with_limits(&args.db, Access::Write, &args.limits)?;
    let [run_a, run_b] = database.get_compared_runs(args.run_a, args.run_b)?;
    let mut comparison = terminal.run_cancellable(|| Ok(database.diff(&run_a, &run_b, &args.options)?))?;
    let (format, notes) = (args.list.output.format, comparison.notes.clone());
    comparison.notes.iter_mut().for_each(|note| *note = format_options(note));
    record_report(&comparison)?;
    if format == TableFormat::Table && !args.all && !args.list.has_limit() {
        return terminal.print(comparison).map(|()| ExitCode::SUCCESS);
    }
    record_text(&comparison);
    [&comparison.headline].into_iter().chain(&notes).for_each(print_stderr);
    let list_rows = |sink: &mut dyn RowSink| {
        database.reports().list_differences(&run_a, &run_b, args.all, args.list.get_limit(), sink)
    };
    args.list.warn_if_truncated(terminal.print_table(format, list_rows)?);
    Ok(ExitCode::SUCCESS)
}
