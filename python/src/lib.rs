//! `graphlode._native`, the extension module of the Python package.
//!
//! The process of the user calls only the functions that convert tables and read declarations. Whatever opens a database
//! runs in a worker process: closing any descriptor of a file would drop the POSIX locks of Python's own SQLite on it.

mod allocator;
mod arrow_input;
mod arrow_output;
mod cells;
mod declarations;
mod keywords;
mod table_encoding;
mod task;

#[pyo3::pymodule]
mod _native {
    use std::ffi::OsString;
    use std::process::ExitCode;

    use graphlode::miners::Registry;
    use pyo3::prelude::*;

    #[pymodule_export]
    use super::arrow_input::read_arrow_stream;
    #[pymodule_export]
    use super::arrow_output::ArrowTable;
    #[pymodule_export]
    use super::declarations::describe_command;
    #[pymodule_export]
    use super::task::Task;

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");

    #[pymodule_init]
    fn initialize_module(_module: &Bound<'_, PyModule>) -> PyResult<()> {
        super::allocator::configure_sqlite();
        Ok(())
    }

    /// Runs the command line with `arguments`, which start with the name of the program, and returns its exit status.
    #[pyfunction]
    fn run_command_line(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
        let exit_code = py.detach(|| graphlode::cli::run_in_terminal(Registry::default(), &arguments));
        (0..=u8::MAX).find(|&status| ExitCode::from(status) == exit_code).unwrap_or(1)
    }
}
