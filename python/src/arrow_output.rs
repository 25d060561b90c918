//! Result tables as Arrow arrays.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::FFI_ArrowArrayStream;
use arrow_array::types::{Float64Type, Int64Type};
use arrow_array::{ArrayRef, Float64Array, Int64Array, LargeStringArray, RecordBatch, RecordBatchIterator};
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::DataType;
use graphlode::report::CellType;
use pyo3::exceptions::{PyIndexError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyList};

use crate::arrow_input::STREAM_CAPSULE_NAME;
use crate::table_encoding::{Cell, TableView};

/// The largest integer below which a float holds all integers.
const MAX_EXACT_INTEGER: u64 = 1 << f64::MANTISSA_DIGITS;

/// An immutable table of integer, float and string columns.
#[pyclass(frozen, module = "graphlode._native")]
pub struct ArrowTable(RecordBatch);

#[pymethods]
impl ArrowTable {
    /// Decodes a table of [`crate::table_encoding`].
    #[new]
    fn new(py: Python<'_>, names: Vec<String>, encoding: &[u8]) -> PyResult<Self> {
        let build_batch = || {
            let table = &TableView::parse(encoding, names.len())?;
            // Not rayon: its global pool would not work in a process that the user forks afterwards.
            let arrays: Option<Vec<_>> = std::thread::scope(|scope| {
                let threads: Vec<_> =
                    (0..names.len()).map(|column| scope.spawn(move || build_array(table, column))).collect();
                threads.into_iter().map(|thread| thread.join().ok()).collect()
            });
            RecordBatch::try_from_iter_with_nullable(names.iter().zip(arrays?).map(|(name, it)| (name, it, true))).ok()
        };
        py.detach(build_batch).map(Self).ok_or_else(|| PyValueError::new_err("encoding is not that of a table"))
    }

    #[getter]
    fn row_count(&self) -> usize {
        self.0.num_rows()
    }

    /// Returns the values of the column at `index`, from row `start` up to row `stop`.
    fn list_values<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        start: usize,
        stop: usize,
    ) -> PyResult<Bound<'py, PyList>> {
        let array = self.0.columns().get(index).ok_or_else(|| PyIndexError::new_err(format!("no column {index}")))?;
        let stop = stop.min(array.len());
        let array = array.slice(start.min(stop), stop.saturating_sub(start));
        match array.data_type() {
            DataType::Int64 => PyList::new(py, array.as_primitive::<Int64Type>()),
            DataType::Float64 => PyList::new(py, array.as_primitive::<Float64Type>()),
            _ => PyList::new(py, array.as_string::<i64>()),
        }
    }

    /// Returns a capsule with an `ArrowArrayStream` that shares the buffers of this table.
    fn export_stream<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyCapsule>> {
        let batches = RecordBatchIterator::new([Ok(self.0.clone())], self.0.schema());
        PyCapsule::new_with_value(py, FFI_ArrowArrayStream::new(Box::new(batches)), STREAM_CAPSULE_NAME)
    }
}

/// The array has the narrowest type that holds all cells exactly. A column without values is one of floats, in which
/// data frames represent missing values best.
fn build_array(table: &TableView, column: usize) -> ArrayRef {
    let [has_nulls, has_integers, has_reals, has_texts] =
        [CellType::Null, CellType::Integer, CellType::Real, CellType::Text].map(|it| table.has_cell_type(column, it));
    let iter_cells = || table.iter_cells(column);
    let nulls = has_nulls
        .then(|| NullBuffer::new(iter_cells().map(|cell| !matches!(cell, Cell::Null)).collect::<BooleanBuffer>()));
    let is_inexact = |cell| matches!(cell, Cell::Integer(value) if value.unsigned_abs() > MAX_EXACT_INTEGER);
    if has_texts || has_integers && has_reals && iter_cells().any(is_inexact) {
        Arc::new(build_string_array(table, column, nulls))
    } else if has_integers && !has_reals {
        let values = iter_cells().map(|cell| if let Cell::Integer(value) = cell { value } else { 0 });
        Arc::new(Int64Array::new(values.collect::<Vec<_>>().into(), nulls))
    } else {
        let values = iter_cells().map(|cell| match cell {
            Cell::Integer(value) => value as f64,
            Cell::Real(value) => value,
            Cell::Null | Cell::Text(_) => f64::NAN,
        });
        Arc::new(Float64Array::new(values.collect::<Vec<_>>().into(), nulls))
    }
}

fn build_string_array(table: &TableView, column: usize, nulls: Option<NullBuffer>) -> LargeStringArray {
    let text_size = table.iter_cells(column).map(|cell| if let Cell::Text(text) = cell { text.len() } else { 0 }).sum();
    let (mut contents, mut offsets) = (String::with_capacity(text_size), Vec::with_capacity(table.row_count + 1));
    offsets.push(0);
    for cell in table.iter_cells(column) {
        match cell {
            Cell::Null => {}
            Cell::Integer(value) => contents += itoa::Buffer::new().format(value),
            Cell::Real(value) => contents += &value.to_string(),
            Cell::Text(text) => contents += text,
        }
        offsets.push(contents.len() as i64);
    }
    // SAFETY: each offset was the length of `contents` after a whole string, and `nulls` has an entry for each row.
    unsafe { LargeStringArray::new_unchecked(OffsetBuffer::new(offsets.into()), contents.into_bytes().into(), nulls) }
}
