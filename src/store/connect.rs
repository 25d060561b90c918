//! SQLite connections that wait for locks, and that never block the owner of the file.

use std::path::Path;
use std::time::Duration;

use percent_encoding::{NON_ALPHANUMERIC, percent_encode};
use rusqlite::backup::{Backup, StepResult};
use rusqlite::{Connection, ErrorCode, OpenFlags};

use super::batch_table::register_batch_table;
use super::connection::map_sqlite_error;
use super::lock::get_sidecar_path;
use super::migrations::get_schema_version;
use crate::error::StoreError;
use crate::search::TaskContext;
use crate::{Error, Result};

const BUSY_RETRY_INTERVAL: Duration = Duration::from_millis(10);

/// After a cancellation or its time limit, a run still retries this often for the lock to record its status.
const BUSY_RETRIES_AFTER_STOP: i32 = 25;

const BUSY_RETRIES_BEFORE_WARNING: i32 = 100;

/// The number of SQLite virtual machine instructions between two cancellation checks.
const CANCELLATION_CHECK_INTERVAL: i32 = 10_000;

const PAGES_PER_BACKUP_STEP: i32 = 1024;

/// Opens any SQLite file for queries only. Cancelling `task` interrupts a running query.
pub fn open_user_connection(path: impl AsRef<Path>, task: &TaskContext) -> Result<Connection> {
    let path = path.as_ref();
    restrict_to_queries(connect_for_reading(path, task)?.0, path, task)
}

/// As [`open_user_connection`], but it neither checkpoints a WAL nor rolls back a journal, which would write the file.
pub fn open_source_connection(path: &Path, task: &TaskContext) -> Result<Connection> {
    let file = require_existing(path)?.canonicalize().map_err(|error| Error::file(path, error))?;
    match has_journal(&file) {
        true => restrict_to_queries(connect(path, &file, OpenFlags::SQLITE_OPEN_READ_ONLY, task)?, path, task),
        false => open_user_connection(path, task),
    }
}

fn has_journal(file: &Path) -> bool {
    ["-wal", "-journal"].iter().any(|suffix| get_sidecar_path(file, suffix).exists())
}

fn restrict_to_queries(mut connection: Connection, path: &Path, task: &TaskContext) -> Result<Connection> {
    get_schema_version(&connection).map_err(|error| map_sqlite_error(path, task, error))?;
    connection.pragma_update(None, "query_only", true)?;
    interrupt_on_cancel(&mut connection, task)?;
    Ok(connection)
}

pub(super) fn interrupt_on_cancel(connection: &mut Connection, task: &TaskContext) -> Result<()> {
    let cancellation = task.cancellation.clone();
    Ok(connection.progress_handler(CANCELLATION_CHECK_INTERVAL, Some(move || cancellation.is_cancelled()))?)
}

/// Returns a connection, and whether it is to a private snapshot of the file.
///
/// Locking a WAL database requires its two sidecar files. If a reader without write access created them, it could not
/// remove them, and they would block the owner. So if they do not exist, such a reader copies the file without locks,
/// and repeats the copy if the file changed meanwhile.
pub(super) fn connect_for_reading(path: &Path, task: &TaskContext) -> Result<(Connection, bool)> {
    let file = require_existing(path)?.canonicalize().map_err(|error| Error::file(path, error))?;
    let connect_with = |parameter: &str| {
        let uri = format!("file:{}?{parameter}", percent_encode(file.as_os_str().as_encoded_bytes(), NON_ALPHANUMERIC));
        connect(path, Path::new(&uri), OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_URI, task)
    };
    let get_fingerprint = || -> Result<_> {
        let metadata = std::fs::metadata(&file).map_err(|error| Error::file(path, error))?;
        Ok((has_journal(&file), metadata.len(), metadata.modified().ok()))
    };
    loop {
        task.check_cancelled()?;
        let fingerprint @ (has_journal, ..) = get_fingerprint()?;
        // With write access, which SQLite drops if the file denies it, a reader can recover from a crashed writer.
        let connection = connect(path, &file, OpenFlags::SQLITE_OPEN_READ_WRITE, task)?;
        // SQLite refuses to open a WAL database with `nolock`, and creates no file when it does.
        let needs_snapshot = !has_journal
            && match connection.is_readonly(rusqlite::MAIN_DB)? {
                true => connect_with("nolock=1").is_ok_and(|probe| is_unreadable(&probe)),
                false => is_unreadable(&connection),
            };
        if !needs_snapshot {
            return Ok((connection, false));
        }
        let snapshot = copy_to_temporary(&connect_with("immutable=1")?, path, task);
        if get_fingerprint()? == fingerprint {
            return Ok((snapshot?, true));
        }
    }
}

/// Whether reading fails because SQLite cannot open or create the WAL files.
fn is_unreadable(connection: &Connection) -> bool {
    let Err(Error::Sqlite(cause)) = get_schema_version(connection) else { return false };
    matches!(cause.sqlite_error_code(), Some(ErrorCode::ReadOnly | ErrorCode::CannotOpen))
}

/// Copies `source` to a database that SQLite unlinks at once, so that no signal can leave it behind.
pub(super) fn copy_to_temporary(source: &Connection, path: &Path, task: &TaskContext) -> Result<Connection> {
    let mut copy = connect(path, Path::new(""), OpenFlags::default(), task)?;
    let mut copy_pages = || -> Result<()> {
        let backup = Backup::new(source, &mut copy)?;
        while backup.step(PAGES_PER_BACKUP_STEP)? != StepResult::Done {
            task.check_lock_wait()?;
        }
        Ok(())
    };
    copy_pages().map_err(|error| map_sqlite_error(path, task, error))?;
    Ok(copy)
}

/// `path` is for messages. For a file, `location` is absolute or a URI, so that SQLite does not interpret a file name
/// such as `:memory:`.
pub(super) fn connect(path: &Path, location: &Path, flags: OpenFlags, task: &TaskContext) -> Result<Connection> {
    let mut connection = Connection::open_with_flags(location, flags | OpenFlags::SQLITE_OPEN_NO_MUTEX)
        .map_err(|error| Error::file(path, error))?;
    let (task, file_name) = (task.clone(), path.display().to_string());
    connection.busy_handler(Some(move |retry_count: i32| {
        if retry_count == BUSY_RETRIES_BEFORE_WARNING {
            tracing::warn!("waiting for another program that has {file_name} locked");
        }
        std::thread::sleep(BUSY_RETRY_INTERVAL);
        retry_count < BUSY_RETRIES_AFTER_STOP || task.check_lock_wait().is_ok()
    }))?;
    connection.pragma_update(None, "foreign_keys", false)?;
    connection.set_prepared_statement_cache_capacity(64);
    register_batch_table(&connection)?;
    Ok(connection)
}

pub(super) fn require_existing(path: &Path) -> Result<&Path> {
    if path.exists() { Ok(path) } else { Err(Error::store(path, StoreError::FileNotFound)) }
}
