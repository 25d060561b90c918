//! One command or query in a worker process.

use std::ffi::OsString;
use std::path::PathBuf;

use graphlode::cli::{Capture, run_captured};
use graphlode::import::{MemoryInput, MemoryTable};
use graphlode::report::{ColumnTable, select_rows};
use graphlode::store::Access;
use graphlode::text::{escape_control, format_option_names};
use graphlode::{DatabaseOptions, Error};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyDict;
use rusqlite::types::Value;

use crate::keywords::format_option;
use crate::table_encoding::encode_table;

#[derive(FromPyObject)]
enum Input {
    File(PyBackedBytes),
    /// As [`crate::arrow_input::read_arrow_stream`] returns it.
    Table(Vec<String>, PyBackedBytes, Vec<String>),
}

impl From<Input> for MemoryInput {
    fn from(input: Input) -> Self {
        match input {
            Input::File(bytes) => Self::File(bytes.to_vec()),
            Input::Table(header, cells, ignored_columns) => {
                Self::Table(MemoryTable { header, cells: String::from_utf8_lossy(&cells).into(), ignored_columns })
            }
        }
    }
}

#[derive(FromPyObject)]
enum Parameter {
    Integer(i64),
    Real(f64),
    Text(String),
}

/// One thread calls a `run_` method once, which releases the GIL. Others may read its progress and cancel it.
#[pyclass(frozen, module = "graphlode._native")]
pub struct Task {
    options: DatabaseOptions,
    capture: Capture,
}

#[pymethods]
impl Task {
    #[new]
    fn new() -> Self {
        Self { options: DatabaseOptions::default(), capture: Capture::new(format_option) }
    }

    /// Requests cancellation. Returns false if the command does not poll for it, so that its process has to be ended.
    fn cancel(&self) -> bool {
        self.options.task.cancellation.cancel();
        self.capture.lock_output().is_cancellable
    }

    /// Returns the stage, and its numbers of completed steps and of all steps.
    fn get_progress(&self) -> (String, u64, Option<u64>) {
        let progress = self.options.task.progress.get_progress();
        (escape_control(&progress.stage), progress.completed_steps, progress.total_steps)
    }

    /// Returns the text and the messages that the command has printed so far.
    fn get_printed(&self) -> (String, Vec<String>) {
        let output = self.capture.lock_output();
        (output.text.clone(), output.messages.clone())
    }

    /// Runs the command in `arguments`. An import reads `inputs` instead of the files at their paths.
    fn run_command<'py>(
        &self,
        py: Python<'py>,
        arguments: Vec<OsString>,
        inputs: Vec<(PathBuf, Input)>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let inputs = inputs.into_iter().map(|(path, input)| (path, input.into())).collect();
        self.build_outcome(py, py.detach(|| run_captured(self.options.clone(), &arguments, inputs, &self.capture)))
    }

    /// Runs one statement that only reads the database at `path`.
    fn run_query<'py>(
        &self,
        py: Python<'py>,
        path: PathBuf,
        sql: &str,
        parameters: Vec<Option<Parameter>>,
    ) -> PyResult<Bound<'py, PyDict>> {
        let parameters = parameters.into_iter().map(|parameter| match parameter {
            None => Value::Null,
            Some(Parameter::Integer(value)) => value.into(),
            Some(Parameter::Real(value)) => value.into(),
            Some(Parameter::Text(text)) => text.into(),
        });
        let select_table = || -> anyhow::Result<bool> {
            let (database, mut table) = (self.options.open(path, Access::Read)?, ColumnTable::default());
            let store = database.store();
            let is_select = store.connection().prepare(sql).map(|it| it.readonly() && it.column_count() > 0);
            if !is_select.map_err(Error::invalid_argument)? {
                return Err(Error::invalid_argument("`sql` must be one statement that only reads").into());
            }
            select_rows(store, sql, rusqlite::params_from_iter(parameters), &mut table)?;
            self.capture.lock_output().tables.push(table);
            Ok(true)
        };
        self.build_outcome(py, py.detach(select_table))
    }
}

impl Task {
    /// `result` says whether the results are complete. The keys are those of `Outcome` in `_native.pyi`.
    fn build_outcome<'py>(&self, py: Python<'py>, result: anyhow::Result<bool>) -> PyResult<Bound<'py, PyDict>> {
        let (output, outcome) = (std::mem::take(&mut *self.capture.lock_output()), PyDict::new(py));
        let tables = output.tables.into_iter().map(|table| encode_table(py, &table));
        let graphs = output.graphs.into_iter().map(|graph| (graph.name, graph.node_count, graph.edge_count));
        outcome.set_item("is_complete", matches!(result, Ok(true)))?;
        outcome.set_item("error", result.err().map(|error| describe_error(&error)))?;
        outcome.set_item("text", output.text)?;
        outcome.set_item("messages", output.messages)?;
        outcome.set_item("warnings", output.warnings)?;
        outcome.set_item("tables", tables.collect::<PyResult<Vec<_>>>()?)?;
        outcome.set_item("report", output.report.map(|report| report.to_string()))?;
        outcome.set_item("graphs", graphs.collect::<Vec<_>>())?;
        Ok(outcome)
    }
}

/// Returns the name of the exception class for `error`, and its message.
fn describe_error(error: &anyhow::Error) -> (&'static str, String) {
    if let Some(error) = error.downcast_ref::<clap::Error>() {
        let text = error.render().to_string();
        let paragraphs = text.trim_start_matches("error: ").split("\n\n");
        let cause = paragraphs.take_while(|it| !it.starts_with("Usage:") && !it.starts_with("For more information"));
        return ("UsageError", itertools::join(cause.flat_map(str::lines).map(str::trim), " "));
    }
    let class_name = match error.downcast_ref::<Error>() {
        Some(error) if error.is_usage_error() => "UsageError",
        Some(Error::Stopped(_)) => "LimitError",
        Some(Error::Store { .. } | Error::Sqlite(_)) => "StoreError",
        Some(Error::File { .. } | Error::Io(_)) => "FileError",
        _ if error.is::<std::io::Error>() => "FileError",
        _ => "DataError",
    };
    (class_name, format_option_names(&format!("{error:#}"), format_option))
}
