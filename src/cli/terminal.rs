//! All terminal interaction: the progress bar, logs and standard output.

use std::fmt::Display;
use std::io::{BufWriter, IsTerminal, StdoutLock, Write};
use std::path::Path;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use super::capture::{Capture, format_options, record_report};
use super::signals::install_signal_handler;
use crate::import::MemoryInputs;
use crate::miners::Registry;
use crate::report::{ColumnTable, RowSink, TableFormat, TableWriter};
use crate::search::{Limits, TaskContext};
use crate::store::Access;
use crate::text::{FormulaGuard, TerminalSafeWriter, escape_control, escape_json_controls, format_count};
use crate::{Database, DatabaseOptions};

const REDRAW_INTERVAL: Duration = Duration::from_millis(200);

pub struct Terminal {
    options: DatabaseOptions,
    is_verbose: bool,
    is_verbatim: bool,
    memory_inputs: MemoryInputs,
}

impl Terminal {
    /// Also installs the global logger, unless the process has one.
    pub fn new(options: DatabaseOptions, is_verbose: bool) -> Self {
        let level = if is_verbose { tracing::Level::DEBUG } else { tracing::Level::WARN };
        let logger = tracing_subscriber::fmt()
            .with_writer(|| TerminalSafeWriter::new(std::io::stderr()))
            .with_max_level(level)
            .with_target(false);
        let _ = logger.with_timer(tracing_subscriber::fmt::time::uptime()).log_internal_errors(false).try_init();
        Self { options, is_verbose, is_verbatim: false, memory_inputs: MemoryInputs::default() }
    }

    pub fn with_memory_inputs(self, memory_inputs: MemoryInputs) -> Self {
        Self { memory_inputs, ..self }
    }

    pub fn memory_inputs(&self) -> &MemoryInputs {
        &self.memory_inputs
    }

    /// `is_verbatim` disables the formula guard of all CSV output.
    pub fn with_verbatim(self, is_verbatim: bool) -> Self {
        Self { is_verbatim, ..self }
    }

    pub fn is_verbatim(&self) -> bool {
        self.is_verbatim
    }

    /// Returns `default_guard`, unless `--verbatim` disables it.
    pub fn resolve_formula_guard(&self, default_guard: FormulaGuard) -> FormulaGuard {
        if self.is_verbatim { FormulaGuard::Off } else { default_guard }
    }

    pub fn registry(&self) -> &Registry {
        &self.options.registry
    }

    /// Signals cancel it only after the first call of [`Self::run_cancellable`]. Until then they end the process.
    pub fn task(&self) -> &TaskContext {
        &self.options.task
    }

    pub fn open_database(&self, path: &Path, access: Access) -> crate::Result<Database> {
        self.options.open(path, access)
    }

    pub fn open_with_limits(&self, path: &Path, access: Access, limits: &Limits) -> crate::Result<Database> {
        DatabaseOptions { limits: limits.clone(), ..self.options.clone() }.open(path, access)
    }

    /// Runs a long operation. The first SIGINT, SIGTERM or SIGHUP cancels it, and a second one ends the process. A
    /// progress bar is shown if standard error is a terminal.
    pub fn run_cancellable<T>(&self, work: impl FnOnce() -> anyhow::Result<T>) -> anyhow::Result<T> {
        if let Some(capture) = Capture::get_active() {
            capture.lock_output().is_cancellable = true;
            return work();
        }
        install_signal_handler(&self.task().cancellation)?;
        if self.is_verbose || !std::io::stderr().is_terminal() {
            return work();
        }
        std::thread::scope(|scope| {
            let (_guard, completion) = channel::<()>();
            scope.spawn(move || {
                let bar = ProgressBar::no_length();
                while completion.recv_timeout(REDRAW_INTERVAL) == Err(RecvTimeoutError::Timeout) {
                    self.draw_progress(&bar);
                }
                bar.finish_and_clear();
            });
            work()
        })
    }

    fn draw_progress(&self, bar: &ProgressBar) {
        let progress = self.task().progress.get_progress();
        let template = match progress.total_steps {
            Some(_) => "{spinner} {elapsed} {msg} {wide_bar} {human_pos}/{human_len}",
            None => "{spinner} {elapsed} {msg}",
        };
        bar.set_style(ProgressStyle::with_template(template).expect("the templates are valid"));
        bar.set_length(progress.total_steps.unwrap_or(0));
        bar.set_position(progress.completed_steps);
        bar.set_message(escape_control(&progress.stage));
        bar.tick();
    }

    /// Prints the rows that `write_rows` produces, and returns their count.
    pub fn print_table<E>(
        &self,
        format: TableFormat,
        write_rows: impl FnOnce(&mut dyn RowSink) -> Result<(), E>,
    ) -> anyhow::Result<u64>
    where
        anyhow::Error: From<E>,
    {
        if let Some(capture) = Capture::get_active() {
            let mut table = ColumnTable::default();
            write_rows(&mut table)?;
            let row_count = table.row_count() as u64;
            capture.lock_output().tables.push(table);
            return Ok(row_count);
        }
        let formula_guard = self.resolve_formula_guard(FormulaGuard::Executable);
        let mut writer = TableWriter::new(lock_stdout(), format).with_formula_guard(formula_guard);
        write_rows(&mut writer)?;
        let counts = writer.finish().map_err(anyhow::Error::new)?;
        report_escaped_cells(counts.escaped_cell_count);
        Ok(counts.row_count)
    }

    /// Prints `text` to standard output. Control characters are escaped only if that is a terminal.
    pub fn print(&self, text: impl Display) -> anyhow::Result<()> {
        if let Some(capture) = Capture::get_active() {
            capture.lock_output().text += &text.to_string();
            return Ok(());
        }
        let mut stdout = lock_stdout();
        write!(stdout, "{text}")?;
        Ok(stdout.flush()?)
    }

    pub fn print_json(&self, value: &impl serde::Serialize) -> anyhow::Result<()> {
        record_report(value)?;
        self.print(String::from_utf8(escape_json_controls(serde_json::to_vec_pretty(value)?))? + "\n")
    }
}

pub fn lock_stdout() -> BufWriter<TerminalSafeWriter<StdoutLock<'static>>> {
    BufWriter::new(TerminalSafeWriter::new(std::io::stdout().lock()))
}

/// Prints a note if the formula guard has changed any CSV cell on standard output.
pub fn report_escaped_cells(cell_count: u64) {
    if cell_count > 0 {
        let cells = format_count(cell_count, "cell", "cells");
        print_stderr(format_args!(
            "Put a ' before {cells} that a spreadsheet could run; --verbatim keeps names exactly."
        ));
    }
}

/// As [`print_stderr`], for a message that says that the results may not be what the user meant.
pub fn print_warning(message: impl Display) {
    match Capture::get_active() {
        Some(capture) => {
            let message = escape_control(&format_options(&message.to_string()));
            capture.lock_output().warnings.push(message);
        }
        None => print_stderr(message),
    }
}

/// Prints a message to standard error, with option names as flags. Write errors are ignored.
pub fn print_stderr(message: impl Display) {
    let message = format_options(&message.to_string());
    if let Some(capture) = Capture::get_active() {
        return capture.lock_output().messages.extend(message.lines().map(escape_control));
    }
    for line in message.lines() {
        let _ = writeln!(std::io::stderr(), "{}", escape_control(line));
    }
}
