//! Atomic file output that never overwrites a database.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::import::is_sqlite_file;
use crate::store::Store;
use crate::text::TerminalSafeWriter;
use crate::{Error, Result};

/// The suffixes of a database file and of the sidecar files that SQLite and graphlode create or open next to it.
const DATABASE_SUFFIXES: [&str; 5] = ["", "-wal", "-shm", "-journal", "-lode-lock"];

/// Writes the output of `write` to a temporary file and renames it to `path`, so that a failure leaves an existing
/// file unchanged. A pipe or a device is written to directly.
///
/// Returns an error if `path` is a SQLite database or a sidecar file of `store`, or if it exists and `replace` is false.
pub fn write_file_atomically(
    store: &Store,
    path: &Path,
    replace: bool,
    write: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<()> {
    let to_file_error = |error: std::io::Error| Error::file(path, error);
    let write_buffered = |file: &File| {
        let mut output = BufWriter::new(TerminalSafeWriter::new(file.try_clone().map_err(to_file_error)?));
        write(&mut output).and_then(|()| Ok(output.flush()?)).map_err(|error| match error {
            Error::Io(cause) if cause.kind() != std::io::ErrorKind::BrokenPipe => to_file_error(cause),
            other => other,
        })
    };
    let existing = fs::metadata(path).ok();
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        // For a directory, `open` returns the error.
        return write_buffered(&File::options().write(true).open(path).map_err(to_file_error)?);
    }
    let absolute_path =
        if existing.is_some() { path.canonicalize() } else { std::path::absolute(path) }.map_err(to_file_error)?;
    let (Some(directory), Some(file_name)) = (absolute_path.parent(), absolute_path.file_name()) else {
        return Err(Error::file(path, "is not a file path"));
    };
    let directory = directory.canonicalize().map_err(to_file_error)?;
    let target_path = directory.join(file_name);

    if is_store_file(store, &target_path) || is_sqlite_file(&target_path) {
        return Err(Error::file(path, "is a database or one of its sidecar files, and is never overwritten"));
    }
    if existing.is_some() && !replace {
        return Err(Error::file(path, "exists; pass `replace` to overwrite it"));
    }

    let mut builder = tempfile::Builder::new();
    // Temporary files default to mode 0600. The output gets the usual 0666, masked by the umask.
    #[cfg(unix)]
    builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
    let temporary_file = builder.prefix(".graphlode-").tempfile_in(directory).map_err(to_file_error)?;
    if let Some(metadata) = existing {
        temporary_file.as_file().set_permissions(metadata.permissions()).map_err(to_file_error)?;
    }
    write_buffered(temporary_file.as_file())?;
    temporary_file.as_file().sync_all().map_err(to_file_error)?;
    let result =
        if replace { temporary_file.persist(target_path) } else { temporary_file.persist_noclobber(target_path) };
    result.map(drop).map_err(|persist_error| to_file_error(persist_error.error))
}

/// Returns whether `canonical_path` is the database file of `store` or one of its sidecar files.
fn is_store_file(store: &Store, canonical_path: &Path) -> bool {
    // The path of an in-memory store does not exist.
    let Ok(database_path) = store.path().canonicalize().map(PathBuf::into_os_string) else { return false };
    let append_suffix = |suffix: &str| [&*database_path, suffix.as_ref()].join("".as_ref());
    DATABASE_SUFFIXES.into_iter().any(|suffix| canonical_path.as_os_str() == append_suffix(suffix))
}
