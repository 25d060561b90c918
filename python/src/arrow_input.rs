//! Reads an Arrow C stream as the cells of a [`MemoryTable`].

use std::ffi::CStr;

use arrow_array::ffi_stream::{FFI_ArrowArrayStream, RecordBatchStreamReader};
use arrow_array::{RecordBatch, RecordBatchReader, new_empty_array};
use graphlode::import::MemoryTable;
use itertools::Itertools;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCapsule};

use crate::cells::create_column_writer;

pub const STREAM_CAPSULE_NAME: &CStr = c"arrow_array_stream";

/// The number of rows that are converted between two checks for signals.
const ROWS_PER_STEP: usize = 1 << 18;

/// The header, the cells and the ignored columns of a [`MemoryTable`].
type TableParts<'py> = (Vec<String>, Bound<'py, PyBytes>, Vec<String>);

/// Consumes the stream in `capsule`, which is the result of an `__arrow_c_stream__` method.
#[pyfunction]
pub fn read_arrow_stream<'py>(capsule: &Bound<'py, PyCapsule>) -> PyResult<TableParts<'py>> {
    let (py, pointer) = (capsule.py(), capsule.pointer_checked(Some(STREAM_CAPSULE_NAME))?);
    // SAFETY: by the Arrow PyCapsule interface, a capsule of this name holds an `ArrowArrayStream` that may be moved.
    let stream = unsafe { FFI_ArrowArrayStream::from_raw(pointer.as_ptr().cast()) };
    let to_error = |error| PyValueError::new_err(format!("cannot read the Arrow stream: {error}"));
    let mut reader = py.detach(|| RecordBatchStreamReader::try_new(stream)).map_err(to_error)?;
    let schema = reader.schema();
    let (columns, ignored_columns): (Vec<_>, Vec<_>) = (0..schema.fields().len()).partition(|&index| {
        create_column_writer(schema.field(index), &new_empty_array(schema.field(index).data_type())).is_some()
    });
    let mut cells = String::new();
    while let Some(batch) = py.detach(|| reader.next()).transpose().map_err(to_error)? {
        for start in (0..batch.num_rows()).step_by(ROWS_PER_STEP) {
            let rows = batch.slice(start, ROWS_PER_STEP.min(batch.num_rows() - start));
            py.detach(|| write_rows(&rows, &columns, &mut cells));
            py.check_signals()?;
        }
    }
    let list_names = |indexes: &[usize]| indexes.iter().map(|&index| schema.field(index).name().clone()).collect();
    Ok((list_names(&columns), PyBytes::new(py, cells.as_bytes()), list_names(&ignored_columns)))
}

fn write_rows(batch: &RecordBatch, columns: &[usize], cells: &mut String) {
    let writers = columns
        .iter()
        .filter_map(|&index| create_column_writer(batch.schema_ref().field(index), batch.column(index)))
        .collect_vec();
    for row in 0..batch.num_rows() {
        for write_cell in &writers {
            write_cell(row, cells);
            cells.push(MemoryTable::CELL_TERMINATOR);
        }
    }
}
