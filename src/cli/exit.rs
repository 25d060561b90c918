//! The exit status of a command.

use std::io::ErrorKind;
use std::process::ExitCode;

use super::terminal::print_stderr;
use crate::Error;

const EXIT_USAGE: u8 = 2;
pub const EXIT_STOPPED: u8 = 3;

/// Prints `error`, and returns its exit status. A broken pipe is not an error.
pub fn report_error(error: &anyhow::Error) -> ExitCode {
    if is_broken_pipe(error) {
        return ExitCode::SUCCESS;
    }
    print_stderr(format_args!("error: {error:#}"));
    if error.downcast_ref().is_some_and(Error::is_usage_error) { EXIT_USAGE.into() } else { ExitCode::FAILURE }
}

pub fn is_broken_pipe(error: &anyhow::Error) -> bool {
    let cause = match error.downcast_ref() {
        Some(Error::Io(cause)) => Some(cause),
        _ => error.downcast_ref::<std::io::Error>(),
    };
    cause.is_some_and(|cause| cause.kind() == ErrorKind::BrokenPipe)
}

/// Returns an error with the exit status for wrong usage.
pub fn build_usage_error(message: impl Into<String>) -> anyhow::Error {
    Error::invalid_argument(message.into()).into()
}
