//! The output of a command as values, for a front end that is not a terminal.

use std::cell::RefCell;
use std::sync::{Arc, Mutex, MutexGuard};

use crate::report::ColumnTable;
use crate::store::GraphInfo;
use crate::text::{format_as_flags, format_option_names};

thread_local! {
    /// The capture of the command that runs on this thread.
    static ACTIVE_CAPTURE: RefCell<Option<Capture>> = const { RefCell::new(None) };
}

/// Writes the name of an option, and its value if there is one, in the syntax of a front end.
pub type OptionFormatter = fn(&str, Option<&str>) -> String;

#[derive(Debug, Default)]
#[non_exhaustive]
pub struct CapturedOutput {
    /// What the command line prints to standard output, apart from tables.
    pub text: String,
    /// What it prints to standard error, apart from logs, warnings and the error that ends it.
    pub messages: Vec<String>,
    pub warnings: Vec<String>,
    pub tables: Vec<ColumnTable>,
    /// What it prints with `--format json`, apart from tables.
    pub report: Option<serde_json::Value>,
    /// The graphs that it has stored.
    pub graphs: Vec<GraphInfo>,
    /// Whether it has begun work that polls the cancellation token. Until then, ending its process loses nothing.
    pub is_cancellable: bool,
}

/// Collects the output of one command. Its clones share it, so that another thread can read it meanwhile.
#[derive(Clone, Debug)]
pub struct Capture {
    output: Arc<Mutex<CapturedOutput>>,
    format_option: OptionFormatter,
}

impl Capture {
    pub fn new(format_option: OptionFormatter) -> Self {
        Self { output: Arc::default(), format_option }
    }

    pub fn lock_output(&self) -> MutexGuard<'_, CapturedOutput> {
        self.output.lock().expect("no holder of this lock panics")
    }

    /// Runs `work`, and collects what it prints on this thread.
    pub(super) fn collect<T>(&self, work: impl FnOnce() -> T) -> T {
        let outer_capture = ACTIVE_CAPTURE.replace(Some(self.clone()));
        let result = work();
        ACTIVE_CAPTURE.set(outer_capture);
        result
    }

    /// Returns the capture of the command that runs on this thread, or `None` on a terminal.
    pub(super) fn get_active() -> Option<Self> {
        ACTIVE_CAPTURE.with_borrow(Option::clone)
    }
}

/// Writes each option in `message` in the syntax of the front end.
pub(super) fn format_options(message: &str) -> String {
    Capture::get_active().map_or_else(|| format_as_flags(message), |it| format_option_names(message, it.format_option))
}

/// Gives a capture the structure of a report that is printed as text.
pub(super) fn record_report(report: &impl serde::Serialize) -> serde_json::Result<()> {
    if let Some(capture) = Capture::get_active() {
        capture.lock_output().report = Some(serde_json::to_value(report)?);
    }
    Ok(())
}

/// Gives a capture the text of a report whose rows are printed instead.
pub(super) fn record_text(report: &impl std::fmt::Display) {
    if let Some(capture) = Capture::get_active() {
        capture.lock_output().text += &report.to_string();
    }
}

pub(super) fn record_graph(graph: &GraphInfo) {
    if let Some(capture) = Capture::get_active() {
        capture.lock_output().graphs.push(graph.clone());
    }
}
