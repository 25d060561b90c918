//! Converts panics to errors. The libraries for binary formats panic on some corrupt files and unsupported types.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::Result;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::origin::Cause;

thread_local!(static IS_GUARDED: Cell<bool> = const { Cell::new(false) });

/// Whether a panic on this thread will be converted to an error, so that a panic hook need not print it.
pub fn is_panic_handled() -> bool {
    IS_GUARDED.get()
}

/// Runs `operation`, and converts an error or a panic to a parse error for `input`.
#[cfg_attr(not(any(feature = "dot", feature = "parquet", feature = "spreadsheets")), expect(dead_code))]
pub(in crate::import) fn catch_panic<T, E: Into<Cause>>(
    input: &Input,
    operation: impl FnOnce() -> Result<T, E>,
) -> Result<T> {
    IS_GUARDED.set(true);
    let result = catch_unwind(AssertUnwindSafe(operation));
    IS_GUARDED.set(false);
    result
        .map_err(|_| input.origin.create_error(ParseError::Corrupt))?
        .map_err(|error| input.origin.create_error(error))
}
