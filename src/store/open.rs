//! Opening a database in each access mode.

use std::path::Path;

use rusqlite::{Connection, OpenFlags};

use super::connect::{connect, connect_for_reading, copy_to_temporary, interrupt_on_cancel, require_existing};
use super::connection::{Store, map_sqlite_error};
use super::lock::WriterLock;
use super::migrations;
use super::views::ViewSet;
use super::wal::WalCheckpointer;
use crate::error::StoreError;
use crate::search::TaskContext;
use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Access {
    /// Reads a file that holds graphs, without waiting for a writer, unless the file has to be migrated first.
    Read,
    /// Writes a file that holds graphs. Waits, cancellably, for another graphlode that is writing it.
    Write,
    /// Writes any SQLite file, or creates it. Nothing is added to it until a graph is saved.
    Create,
    /// Reads a file without its rules. New rules go to temporary tables, which are dropped with the store.
    Sandbox,
}

impl Store {
    pub fn open(path: impl AsRef<Path>, access: Access, views: &ViewSet, task: &TaskContext) -> Result<Self> {
        let path = path.as_ref();
        match access {
            Access::Read => Self::open_for_reading(path, views, task),
            Access::Write => {
                let store = Self::connect_for_writing(require_existing(path)?, views, task)?;
                match store.get_schema_version()? {
                    0 => Err(store.build_error(StoreError::NoGraphs)),
                    _ => store.migrate_and_recover(),
                }
            }
            Access::Create => {
                let store = Self::connect_for_writing(path, views, task)?;
                if std::fs::metadata(path).map_err(|error| Error::file(path, error))?.len() == 0 {
                    let result = store.connection.execute_batch("PRAGMA page_size = 16384; PRAGMA journal_mode = WAL");
                    result.map_err(|error| map_sqlite_error(path, task, error.into()))?;
                }
                store.migrate_and_recover()
            }
            Access::Sandbox => Self::open_for_reading(path, views, task)?.into_sandbox(),
        }
    }

    pub fn open_in_memory(views: &ViewSet, task: &TaskContext) -> Result<Self> {
        let path = Path::new(":memory:");
        let connection = connect(path, path, OpenFlags::default(), task)?;
        let store = Self { is_writable: true, is_private: true, ..Self::new(connection, path, views, task) };
        store.write_transaction(|_| store.update_schema())?;
        Ok(store)
    }

    /// Makes the cancellation of [`Self::task`] interrupt any running SQL statement. Do not use it on a store that
    /// records runs: a cancelled run still has to write its partial results.
    pub fn interrupt_queries_on_cancel(&mut self) -> Result<()> {
        interrupt_on_cancel(&mut self.connection, &self.task)
    }

    fn new(connection: Connection, path: &Path, views: &ViewSet, task: &TaskContext) -> Self {
        Self {
            checkpointer: None,
            connection,
            _lock: None,
            is_writable: false,
            is_private: false,
            is_sandbox: false,
            path: path.to_owned(),
            task: task.clone(),
            views: views.clone(),
            cached_graph: None.into(),
            derived_cache: None.into(),
            dry_run_tests: None,
        }
    }

    fn open_for_reading(path: &Path, views: &ViewSet, task: &TaskContext) -> Result<Self> {
        let (connection, is_snapshot) = connect_for_reading(path, task)?;
        let mut store = Self { is_private: is_snapshot, ..Self::new(connection, path, views, task) };
        match store.get_schema_version()? {
            0 => return Err(store.build_error(StoreError::NoGraphs)),
            migrations::LATEST_VERSION => store.is_private |= views.shadow_if_outdated(&store.connection)?,
            _ if is_snapshot || store.connection.is_readonly(rusqlite::MAIN_DB)? => {
                store = store.into_migrated_copy()?
            }
            _ => {
                drop(store);
                drop(Self::open(path, Access::Write, views, task)?);
                return Self::open_for_reading(path, views, task);
            }
        }
        store.connection.pragma_update(None, "query_only", true)?;
        Ok(store)
    }

    /// Copies a read-only file with an older schema to a temporary database, and migrates the copy.
    fn into_migrated_copy(self) -> Result<Self> {
        let copy = if self.is_private {
            self.connection
        } else {
            copy_to_temporary(&self.connection, &self.path, &self.task)?
        };
        let store = Self { connection: copy, is_writable: true, is_private: true, ..self }.migrate_and_recover()?;
        Ok(Self { is_writable: false, ..store })
    }

    fn connect_for_writing(path: &Path, views: &ViewSet, task: &TaskContext) -> Result<Self> {
        let lock = WriterLock::acquire(path, task)?;
        let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_CREATE;
        let connection = connect(path, &std::path::absolute(path)?, flags, task)?;
        if connection.is_readonly(rusqlite::MAIN_DB)? {
            return Err(Error::store(path, StoreError::WriteProtected));
        }
        Ok(Self { _lock: Some(lock), is_writable: true, ..Self::new(connection, path, views, task) })
    }

    fn migrate_and_recover(mut self) -> Result<Self> {
        let version = self.get_schema_version()?;
        if self.connection.pragma_query_value(None, "journal_mode", |row| row.get::<_, String>(0))? == "wal" {
            // This pragma is per connection. Under WAL, NORMAL cannot corrupt the file even if the power fails.
            self.connection.pragma_update(None, "synchronous", "NORMAL")?;
            if !self.is_private {
                self.checkpointer =
                    Some(WalCheckpointer::new(&self.connection, std::path::absolute(&self.path)?)?.into());
            }
        }
        if (1..migrations::LATEST_VERSION).contains(&version) && !self.is_private {
            tracing::warn!(
                "migrating {} from schema {version}; earlier releases will not open it",
                self.path.display()
            );
        }
        if version > 0 {
            self.write_transaction(|connection| {
                self.update_schema()?;
                // This process holds the writer lock, so the process of any running run has ended.
                connection.execute(
                    "UPDATE lode_run SET status = 'failed', stop_reason = 'the process ended' WHERE status = 'running'",
                    [],
                )?;
                Ok(())
            })?;
        }
        Ok(self)
    }
}
