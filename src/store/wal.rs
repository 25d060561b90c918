//! Copies the write-ahead log to the database file on another thread, so that a run does not wait for the disk.

use std::path::PathBuf;
use std::thread::JoinHandle;

use rusqlite::{Connection, OpenFlags};

use crate::Result;

/// A background checkpoint starts once this many pages have not been copied.
const MIN_PENDING_PAGES: i64 = 64;

/// The log restarts only if no page is added during a checkpoint. At this length the writer therefore does one itself.
const MAX_LOG_PAGES: i64 = 2048;

#[derive(Debug)]
pub(super) struct WalCheckpointer {
    path: PathBuf,
    /// The latest checkpoint, which returns its connection for the next one.
    thread: Option<JoinHandle<Connection>>,
}

impl WalCheckpointer {
    /// `writer` is a connection to the WAL database at the absolute `path`.
    pub(super) fn new(writer: &Connection, path: PathBuf) -> Result<Self> {
        writer.pragma_update(None, "wal_autocheckpoint", MAX_LOG_PAGES)?;
        Ok(Self { path, thread: None })
    }

    /// Starts a checkpoint if one is due. Call it after each commit of `writer`.
    pub(super) fn start_if_due(&mut self, writer: &Connection) -> Result<()> {
        if self.thread.as_ref().is_some_and(|thread| !thread.is_finished()) {
            return Ok(());
        }
        let (_, page_count, copied_count): (i64, i64, i64) =
            writer.prepare_cached("PRAGMA wal_checkpoint(NOOP)")?.query_one([], |row| row.try_into())?;
        if page_count < MAX_LOG_PAGES && page_count - copied_count >= MIN_PENDING_PAGES {
            let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
            let connection = self.join_thread().map_or_else(|| Connection::open_with_flags(&self.path, flags), Ok)?;
            self.thread = Some(std::thread::Builder::new().spawn(move || {
                // After a failure the pages stay in the log, as they do after that of an automatic checkpoint.
                let _ = connection.query_one("PRAGMA wal_checkpoint(PASSIVE)", [], |_| Ok(()));
                connection
            })?);
        }
        Ok(())
    }

    /// Waits for the latest checkpoint.
    pub(super) fn join_thread(&mut self) -> Option<Connection> {
        self.thread.take()?.join().ok()
    }
}

impl Drop for WalCheckpointer {
    fn drop(&mut self) {
        self.join_thread();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pages_are_copied_in_the_background_and_the_log_is_removed_at_the_end() {
        let directory = tempfile::tempdir().unwrap();
        let path = directory.path().join("g.db");
        let writer = Connection::open(&path).unwrap();
        writer.execute_batch("PRAGMA page_size = 4096; PRAGMA journal_mode = WAL; CREATE TABLE t (x)").unwrap();
        let mut checkpointer = WalCheckpointer::new(&writer, path.clone()).unwrap();
        let insert_pages = |checkpointer: &mut WalCheckpointer, page_count: i64| {
            writer.execute("INSERT INTO t VALUES (zeroblob(?))", [4096 * page_count]).unwrap();
            checkpointer.start_if_due(&writer).unwrap();
        };
        let count_file_pages = || std::fs::metadata(&path).unwrap().len() as i64 / 4096;

        insert_pages(&mut checkpointer, MIN_PENDING_PAGES / 2);
        assert!(checkpointer.join_thread().is_none() && count_file_pages() == 1);
        insert_pages(&mut checkpointer, MIN_PENDING_PAGES);
        assert!(checkpointer.join_thread().is_some() && count_file_pages() > MIN_PENDING_PAGES);

        (0..60).for_each(|_| insert_pages(&mut checkpointer, MIN_PENDING_PAGES));
        drop((checkpointer, writer));
        assert_eq!(std::fs::read_dir(directory.path()).unwrap().count(), 1);
        let sql = "SELECT count(*), (SELECT * FROM pragma_integrity_check) FROM t";
        let row: (i64, String) = Connection::open(&path).unwrap().query_one(sql, [], |row| row.try_into()).unwrap();
        assert_eq!(row, (62, "ok".to_owned()));
    }
}
