//! `graphlode refresh`

use std::path::PathBuf;
use std::process::ExitCode;

use super::capture::format_options;
use super::exit::EXIT_STOPPED;
use super::options::OutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::RefreshOptions;
use crate::report::TableFormat;
use crate::search::Limits;
use crate::store::Access;
use crate::text::{escape_control, quote_shell_word};

#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  graphlode refresh shop.db
  graphlode refresh web.db --graph edges --keep 4")]
pub struct RefreshArgs {
    /// The SQLite file
    db: PathBuf,
    #[command(flatten)]
    options: RefreshOptions,
    #[command(flatten)]
    output: OutputArgs,
    #[command(flatten)]
    limits: Limits,
}

pub fn refresh_graph(args: &RefreshArgs, terminal: &Terminal) -> anyhow::Result<ExitCode> {
    super::input::suppress_handled_panics();
    let mut report = terminal.run_cancellable(|| {
        Ok(terminal.open_with_limits(&args.db, Access::Write, &args.limits)?.refresh(&args.options)?)
    })?;
    if args.output.format == TableFormat::Table {
        report.notes.iter_mut().for_each(|note| *note = format_options(note));
        terminal.print(&report)?;
        let path = escape_control(&quote_shell_word(&args.db.to_string_lossy()));
        let commands = report
            .runs
            .iter()
            .filter_map(|run| Some(format!("  graphlode diff {path} {} {}\n", run.previous?, run.id)));
        let commands: String = commands.collect();
        if !commands.is_empty() {
            terminal.print(format_args!("\nSee what changed:\n{commands}"))?;
        }
    } else {
        [&report.headline].into_iter().chain(&report.notes).for_each(print_stderr);
        terminal.print_table(args.output.format, |sink| report.list_runs(sink))?;
    }
    Ok(if report.is_complete { ExitCode::SUCCESS } else { EXIT_STOPPED.into() })
}
