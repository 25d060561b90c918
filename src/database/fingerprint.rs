//! Detects that a source has changed, without importing it.
//!
//! The contents decide: the bytes of files, and the rows of tables and queries. So graphlode's own writes to the same
//! file are no change. Equal sizes and modification times are a shortcut for the check before mining.

use std::hash::{Hash, Hasher};
use std::io::BufRead;
use std::path::{Path, PathBuf};
use std::time::Duration;

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3Default;

use super::graph_source::{GraphSource, Input, Inputs, TableLocation};
use crate::import::{self, QueryConnection};
use crate::search::{Limits, TaskContext, run_task_with_limits};
use crate::{Error, Result};

/// The queries of a source are hashed only if that takes at most this long, because an import runs them once more.
pub(super) const QUERY_TIMEOUT: Duration = Duration::from_secs(3);

const READ_BUFFER_BYTES: usize = 1 << 18;

/// The column `lode_source.fingerprint`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    /// A hash of sizes and modification times. `None` if they do not indicate a change: for the database itself, and
    /// for queries, which may depend on the date.
    pub metadata: Option<u64>,
    /// `None` if the source could not be hashed.
    pub contents: Option<u64>,
}

impl Fingerprint {
    pub(super) fn has_equal_contents(self, other: Self) -> bool {
        self.contents.is_some() && self.contents == other.contents
    }
}

impl GraphSource {
    /// Call it before reading the source, so that a concurrent change is detected later. It leaves errors to the import.
    pub(super) fn compute_fingerprint(&self, database: &Path, task: &TaskContext) -> Fingerprint {
        match self.is_repeatable() {
            true => Fingerprint { metadata: self.hash_metadata(), contents: self.hash_contents(database, task).ok() },
            false => Fingerprint::default(),
        }
    }

    /// The files that are hashed byte by byte.
    fn list_files(&self) -> Result<Vec<PathBuf>> {
        let mut files = Vec::new();
        for location in self.list_locations() {
            if let TableLocation::Directory(path) = location {
                files.extend(import::list_table_files(path)?.into_iter().map(|(_, file)| file));
            }
        }
        for input in self.iter_inputs() {
            if let Input::File(path) = input {
                files.extend(import::list_input_files(path));
            }
        }
        Ok(files)
    }

    pub(super) fn hash_metadata(&self) -> Option<u64> {
        let (mut files, mut hasher) = (self.list_files().ok()?, Xxh3Default::new());
        for location in self.list_locations() {
            match (location, &self.inputs) {
                (TableLocation::OtherFile(path), Inputs::Tables(..)) => {
                    let path = path.canonicalize().ok()?;
                    let mut log_path = path.clone().into_os_string();
                    log_path.push("-wal");
                    files.extend([path, log_path.into()]);
                }
                (TableLocation::Directory(_), _) => {}
                _ => return None,
            }
        }
        for file in files {
            let metadata = file.metadata().ok().filter(|metadata| metadata.len() > 0);
            (file.file_name(), metadata.map(|metadata| (metadata.len(), metadata.modified().ok()))).hash(&mut hasher);
        }
        Some(hasher.finish())
    }

    fn hash_contents(&self, database: &Path, task: &TaskContext) -> Result<u64> {
        task.start_stage("hashing the source", None);
        let mut hasher = Xxh3Default::new();
        for file in self.list_files()? {
            file.file_name().hash(&mut hasher);
            hash_file(&file, &mut hasher, task)?;
        }
        let locations =
            self.list_locations().iter().filter(|location| !matches!(location, TableLocation::Directory(_)));
        let connections: Vec<_> = locations
            .map(|location| location.to_source(database).open_connection(&self.options, task))
            .try_collect()?;
        if let Inputs::Tables(_, selection) = &self.inputs {
            connections.iter().try_for_each(|connection| import::hash_tables(connection, selection, &mut hasher))?;
        } else if !connections.is_empty() {
            let connections: Vec<_> = connections.into_iter().map(QueryConnection::new).try_collect()?;
            let limits = Limits { time_limit: Some(QUERY_TIMEOUT), ..Limits::default() };
            run_task_with_limits(&limits, task, || self.hash_queries(&connections, &mut hasher))?;
        }
        Ok(hasher.finish())
    }

    /// A query that none of `connections` can prepare reads a directory, whose files are hashed.
    fn hash_queries(&self, connections: &[QueryConnection], hasher: &mut Xxh3Default) -> Result<()> {
        for input in self.iter_inputs() {
            if let Input::Query(text) = input
                && let Some((connection, sql)) = QueryConnection::resolve_query(connections, text)
                && connection.connection().prepare(&sql).is_ok_and(|statement| statement.readonly())
            {
                import::hash_query(connection.connection(), &sql, hasher)?;
            }
        }
        Ok(())
    }
}

fn hash_file(path: &Path, hasher: &mut Xxh3Default, task: &TaskContext) -> Result<()> {
    let file = std::fs::File::open(path).map_err(|error| Error::file(path, error))?;
    let mut reader = std::io::BufReader::with_capacity(READ_BUFFER_BYTES, file);
    while let bytes @ [_, ..] = reader.fill_buf()? {
        task.check_cancelled()?;
        hasher.write(bytes);
        let length = bytes.len();
        reader.consume(length);
    }
    Ok(())
}
