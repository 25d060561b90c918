//! One writer per file. The lock is on a sidecar file, because SQLite's own locks last one transaction.

use std::fs::{File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use same_file::Handle;

use crate::search::TaskContext;
use crate::{Error, Result};

/// The operating system releases the lock when the process ends, however it ends.
#[derive(Debug)]
pub(super) struct WriterLock {
    path: PathBuf,
    _file: Handle,
}

impl WriterLock {
    pub(super) fn acquire(database: &Path, task: &TaskContext) -> Result<Self> {
        let path = get_lock_path(database);
        let directory_error = |error| Error::file(database, format!("cannot write in its directory: {error}"));
        let mut has_warned = false;
        loop {
            // The lock file of another user may be read-only, which is sufficient to lock it.
            let file = File::options().create(true).append(true).open(&path);
            let file = file.or_else(|error| File::open(&path).map_err(|_| directory_error(error)))?;
            match file.try_lock() {
                Ok(()) => {
                    // The previous holder may have removed the file between `open` and `try_lock`.
                    let file = Handle::from_file(file)?;
                    if Handle::from_path(&path).is_ok_and(|current| current == file) {
                        return Ok(Self { path, _file: file });
                    }
                }
                Err(TryLockError::WouldBlock) => {
                    if !std::mem::replace(&mut has_warned, true) {
                        tracing::warn!("waiting for another graphlode that is writing {}", database.display());
                    }
                    task.check_lock_wait()?;
                    std::thread::sleep(Duration::from_millis(20));
                }
                Err(TryLockError::Error(error)) => return Err(Error::file(&path, error)),
            }
        }
    }
}

/// Whether some process holds the writer lock of `database`, or that cannot be determined.
pub(super) fn has_writer(database: &Path) -> bool {
    match File::open(get_lock_path(database)) {
        Ok(file) => file.try_lock_shared().is_err(),
        Err(error) => error.kind() != std::io::ErrorKind::NotFound,
    }
}

fn get_lock_path(database: &Path) -> PathBuf {
    get_sidecar_path(&database.canonicalize().unwrap_or_else(|_| database.to_owned()), "-lode-lock")
}

impl Drop for WriterLock {
    fn drop(&mut self) {
        // A leftover lock file does not block the next writer.
        let _ = std::fs::remove_file(&self.path);
    }
}

/// Returns the path of `database` with `suffix` appended.
pub(super) fn get_sidecar_path(database: &Path, suffix: &str) -> PathBuf {
    let mut path = database.as_os_str().to_owned();
    path.push(suffix);
    path.into()
}
