//! An open database, and its write transactions.

use std::any::{Any, TypeId};
use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rusqlite::{Connection, ErrorCode, Transaction, TransactionBehavior, ffi};
use rustc_hash::FxHashMap;

use super::lock::WriterLock;
use super::migrations;
use super::views::ViewSet;
use super::wal::WalCheckpointer;
use crate::error::StoreError;
use crate::graph::Graph;
use crate::search::TaskContext;
use crate::statistics::TestResult;
use crate::{Error, Result};

/// The structures that are derived from one graph, at most one of each type. Clones share the values.
#[derive(Clone, Debug, Default)]
pub(crate) struct DerivedCache(pub(super) Arc<Mutex<FxHashMap<TypeId, Arc<dyn Any + Send + Sync>>>>);

/// An open database. If it was opened for writing, it holds the file's writer lock until it is dropped.
#[derive(Debug)]
pub struct Store {
    // The first three fields are dropped in this order: the last connection removes the WAL before the next writer starts.
    pub(super) checkpointer: Option<RefCell<WalCheckpointer>>,
    pub(super) connection: Connection,
    pub(super) _lock: Option<WriterLock>,
    pub(super) is_writable: bool,
    pub(super) is_private: bool,
    pub(super) is_sandbox: bool,
    pub(super) path: PathBuf,
    pub(super) task: TaskContext,
    pub(super) views: ViewSet,
    /// The graph last loaded or saved, with its id. Stored graphs are immutable and ids are not reused.
    pub(super) cached_graph: RefCell<Option<(i64, Arc<Graph>)>>,
    pub(super) derived_cache: RefCell<Option<(i64, DerivedCache)>>,
    /// Set in a dry run, which stores no rows: the offset of each tested result in its run, with its test.
    pub(super) dry_run_tests: Option<RefCell<Vec<(i64, TestResult)>>>,
}

impl Store {
    /// For queries over the `lode_` views.
    pub fn connection(&self) -> &Connection {
        &self.connection
    }

    pub fn task(&self) -> &TaskContext {
        &self.task
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Whether the connection has contents or views that another connection to [`Self::path`] would not see.
    pub(crate) fn is_private(&self) -> bool {
        self.is_private
    }

    /// Runs `work` in one write transaction, which is rolled back if `work` fails. A nested call joins the outer
    /// transaction.
    pub fn write_transaction<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        if !self.is_writable {
            return Err(self.build_error(StoreError::ReadOnly));
        }
        if !self.connection.is_autocommit() {
            return work(&self.connection);
        }
        let run_transaction = || {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let value = work(&transaction)?;
            transaction.commit()?;
            let checkpointer = self.checkpointer.as_ref().map(RefCell::borrow_mut);
            if self.has_file_moved() {
                drop(checkpointer.and_then(|mut checkpointer| checkpointer.join_thread()));
                // The WAL file keeps its old name, so its rows reach the moved file only through a checkpoint.
                self.connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |_| Ok(()))?;
                return Err(self.build_error(StoreError::FileMoved));
            }
            // The transaction is committed, and an automatic checkpoint copies its pages if this one cannot start.
            let _ = checkpointer.map(|mut checkpointer| checkpointer.start_if_due(&self.connection));
            Ok(value)
        };
        run_transaction().map_err(|error| {
            // The id of a graph that was rolled back is used again.
            self.cached_graph.take();
            map_sqlite_error(&self.path, &self.task, error)
        })
    }

    fn has_file_moved(&self) -> bool {
        let mut has_moved: std::ffi::c_int = 0;
        // SAFETY: the handle is open, and this operation writes one int. If it is unsupported, it writes nothing.
        unsafe {
            let argument = (&raw mut has_moved).cast();
            ffi::sqlite3_file_control(
                self.connection.handle(),
                c"main".as_ptr(),
                ffi::SQLITE_FCNTL_HAS_MOVED,
                argument,
            );
        }
        has_moved != 0 && !self.is_private
    }

    /// As [`Self::write_transaction`], with cascading deletes. Foreign keys are otherwise off: they halve the insert
    /// rate.
    pub(super) fn write_cascading<T>(&self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        self.connection.pragma_update(None, "foreign_keys", true)?;
        let result = self.write_transaction(work);
        self.connection.pragma_update(None, "foreign_keys", false)?;
        result
    }

    /// Creates or migrates the tables, and rebuilds the outdated views. Call it inside a write transaction.
    pub(super) fn update_schema(&self) -> Result<()> {
        migrations::apply_migrations(&self.connection)?;
        self.views.rebuild_outdated(&self.connection)
    }

    /// Returns 0 for a file without `lode_` tables, and an error for a schema that is newer than this program's.
    pub(super) fn get_schema_version(&self) -> Result<usize> {
        let version = migrations::get_schema_version(&self.connection)
            .map_err(|error| map_sqlite_error(&self.path, &self.task, error))?;
        if version > migrations::LATEST_VERSION {
            return Err(self.build_error(StoreError::NewerSchema { version, supported: migrations::LATEST_VERSION }));
        }
        Ok(version)
    }

    pub(super) fn build_error(&self, cause: StoreError) -> Error {
        Error::store(&self.path, cause)
    }
}

/// Adds `path` to an SQLite error, and converts an abandoned wait for a lock to [`Error::Stopped`].
pub(super) fn map_sqlite_error(path: &Path, task: &TaskContext, error: Error) -> Error {
    let Error::Sqlite(cause) = error else { return error };
    match cause.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => Error::store(path, StoreError::NotADatabase),
        Some(ErrorCode::DatabaseBusy) if let Err(stop_error) = task.check_lock_wait() => stop_error,
        Some(ErrorCode::SystemIoFailure) => Error::file(path, format!("{cause}; is the disk full?")),
        _ => Error::file(path, cause),
    }
}
