//! Prints the summary of a run.

use std::process::ExitCode;

use super::capture::{format_options, record_report};
use super::exit::{EXIT_STOPPED, is_broken_pipe};
use super::options::OutputArgs;
use super::terminal::{Terminal, print_stderr};
use crate::Database;
use crate::report::{Highlight, TableFormat, Value};
use crate::store::{Run, RunStatus};

/// Prints the summary of a run that has just ended, and returns the exit status for it.
pub fn finish_run(
    database: &Database,
    run: &Run,
    output: &OutputArgs,
    terminal: &Terminal,
) -> anyhow::Result<ExitCode> {
    // The signal that stopped the run must not also cancel its summary.
    terminal.task().cancellation.reset();
    match print_summary(database, run, output, terminal) {
        // A further signal ends the summary, but the run is stored.
        Err(error) if !is_broken_pipe(&error) && !terminal.task().is_cancelled() => Err(error),
        _ if run.status == RunStatus::Complete => Ok(ExitCode::SUCCESS),
        _ => Ok(EXIT_STOPPED.into()),
    }
}

pub fn print_summary(database: &Database, run: &Run, output: &OutputArgs, terminal: &Terminal) -> anyhow::Result<()> {
    let mut summary = database.reports().summarise_run(run)?;
    summary.notes.iter_mut().for_each(|note| *note = format_options(note));
    record_report(&summary)?;
    match output.format {
        TableFormat::Table => terminal.print(summary),
        TableFormat::Json => terminal.print_json(&summary),
        TableFormat::Csv => {
            summary.notes.iter().for_each(print_stderr);
            terminal.print_table(TableFormat::Csv, |sink| {
                sink.write_header(&["run_id", "id", "kind", "notation", "sentence", "measures"])?;
                summary.highlights.iter().flat_map(Highlight::iter_with_variants).try_for_each(|highlight| {
                    let text = &highlight.explanation;
                    let cells = [highlight.kind, &text.notation, &text.sentence, &text.measures].map(Value::from);
                    sink.write_row([run.id, highlight.id].map(Value::Integer).into_iter().chain(cells).collect())
                })
            })?;
            Ok(())
        }
    }
}
