//! Reading and writing rows of the tables whose first column is `graph_id`.

use std::cell::RefCell;
use std::sync::mpsc;

use rusqlite::{Connection, Row};
use xxhash_rust::xxh3::Xxh3Default;

use super::batch::{RowBatch, TableSpec};
use crate::error::StoreError;
use crate::search::{RunContext, TaskContext};
use crate::{Error, Result};

/// Limits are not checked before this many rows, so that the run on a small graph is recorded under any limits.
const UNCHECKED_ROW_COUNT: usize = 250_000;

const QUEUED_BATCH_COUNT: usize = 4;

#[derive(Clone, Copy)]
pub(super) struct GraphRows<'a> {
    pub connection: &'a Connection,
    pub task: &'a TaskContext,
    /// The limits that apply to reading.
    pub context: Option<&'a RunContext>,
    pub graph_id: i64,
    /// Receives all inserted rows.
    pub hasher: Option<&'a RefCell<Xxh3Default>>,
}

impl<'a> GraphRows<'a> {
    pub(super) fn new(connection: &'a Connection, task: &'a TaskContext, graph_id: i64) -> Self {
        Self { connection, task, context: None, graph_id, hasher: None }
    }

    pub(super) fn with_graph_id(&self, graph_id: i64) -> Self {
        Self { graph_id, ..*self }
    }

    /// Returns an error if the task is cancelled or, after reading `row_count` rows, exceeds its limits.
    #[inline]
    pub(super) fn check_limits(&self, row_count: usize) -> Result<()> {
        match self.context {
            Some(context) if row_count > UNCHECKED_ROW_COUNT => context.check_cancelled(),
            _ => self.task.check_cancelled(),
        }
    }

    /// Inserts a row for each item. `push_cells` pushes the cells after `graph_id`. Another thread fills and hashes the
    /// batches while this one inserts them.
    pub(super) fn insert_rows<T>(
        &self,
        table: TableSpec,
        items: impl IntoIterator<Item = T> + Send,
        mut push_cells: impl FnMut(&mut RowBatch, T) + Send,
    ) -> Result<()> {
        let mut hasher = self.hasher.map(RefCell::borrow_mut);
        let (graph_id, mut hasher) = (self.graph_id, hasher.as_deref_mut());
        let (sender, receiver) = mpsc::sync_channel(QUEUED_BATCH_COUNT);
        let fill_batches = move || {
            let mut items = items.into_iter().peekable();
            while items.peek().is_some() {
                let mut batch = RowBatch::new(table);
                items.by_ref().take(RowBatch::CAPACITY).for_each(|item| push_cells(batch.push_integer(graph_id), item));
                hasher.iter_mut().for_each(|hasher| batch.hash_cells(hasher));
                // The receiver is gone only after an error.
                if sender.send(batch).is_err() {
                    break;
                }
            }
        };
        std::thread::scope(|scope| {
            scope.spawn(fill_batches);
            receiver.into_iter().try_for_each(|batch| {
                if batch.len() == RowBatch::CAPACITY {
                    self.task.check_cancelled()?;
                    self.task.advance(RowBatch::CAPACITY as u64);
                }
                batch.insert(self.connection)
            })
        })
    }

    /// Visits the rows of `query`, whose only parameter is the graph id.
    pub(super) fn for_each_row(&self, query: &str, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let mut statement = self.connection.prepare(query)?;
        let mut rows = statement.query([self.graph_id])?;
        let mut row_count = 0;
        while let Some(row) = rows.next()? {
            row_count += 1;
            self.check_limits(row_count)?;
            visit(row)?;
        }
        Ok(())
    }
}

pub(super) fn get_text<'a>(row: &'a Row, column: usize) -> Result<&'a str> {
    row.get_ref(column)?.as_str().map_err(|_| build_corruption_error())
}

/// Visits the elements of an array from [`RowBatch::push_integer_array`]. It is several times as fast as a JSON parser.
#[inline]
pub(super) fn visit_integers(array: &str, mut visit: impl FnMut(u32) -> Result<()>) -> Result<()> {
    let [b'[', elements @ ..] = array.as_bytes() else { return Err(build_corruption_error()) };
    let mut number = None::<u32>;
    for &byte in elements {
        number = match (byte, number) {
            (b'0'..=b'9', _) => Some(number.unwrap_or(0).saturating_mul(10).saturating_add(u32::from(byte - b'0'))),
            (b',' | b']', Some(number)) => visit(number).map(|()| None)?,
            _ => return Err(build_corruption_error()),
        };
    }
    if array.ends_with(']') { Ok(()) } else { Err(build_corruption_error()) }
}

/// Returns `id` if it is less than `id_count`.
pub(super) fn check_id(id: u32, id_count: usize) -> Result<u32> {
    if (id as usize) < id_count { Ok(id) } else { Err(build_corruption_error()) }
}

pub(super) fn build_corruption_error() -> Error {
    Error::invalid_data(StoreError::Corrupt)
}
