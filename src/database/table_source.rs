//! Reading the tables of a relational database.

use std::path::Path;

use rusqlite::Connection;

use crate::import::{self, ImportedGraph, Options, Sources, TableSelection};
use crate::search::TaskContext;
use crate::store::{TableOrigin, open_source_connection, open_user_connection};
use crate::{Error, Result};

/// A set of tables.
#[derive(Clone, Copy, Debug)]
pub enum TableSource<'a> {
    /// The SQLite file that the graph is stored in.
    SameFile(&'a Path),
    /// Another SQLite file. It is never written.
    OtherFile(&'a Path),
    /// A directory of CSV or Parquet files.
    Directory(&'a Path),
    /// The tables under this path in [`Options::memory_inputs`].
    Memory(&'a Path),
}

impl<'a> TableSource<'a> {
    /// Returns the tables at `path`, for a graph in the file `database`. Returns `None` if `path` is not a set of tables.
    pub fn detect(database: &'a Path, path: &'a Path, options: &Options) -> Option<Self> {
        if !options.memory_inputs.list_directory(path).is_empty() {
            Some(Self::Memory(path))
        } else if same_file::is_same_file(database, path).unwrap_or(false) {
            Some(Self::SameFile(database))
        } else if import::is_sqlite_file(path) {
            Some(Self::OtherFile(path))
        } else {
            import::is_table_directory(path).then_some(Self::Directory(path))
        }
    }

    fn path(&self) -> &'a Path {
        let (Self::SameFile(path) | Self::OtherFile(path) | Self::Directory(path) | Self::Memory(path)) = self;
        path
    }

    /// Returns the default graph name: the name of the file or directory without its extension.
    pub fn get_default_name(&self) -> String {
        let path = if self.path().file_name().is_none() { self.path().canonicalize().ok() } else { None };
        let name = Sources::from(path.as_deref().unwrap_or(self.path())).get_default_name();
        name.filter(|name| !name.trim().is_empty()).unwrap_or_else(|| "tables".to_owned())
    }

    /// Returns the text that is stored as [`TableOrigin::source`].
    pub fn describe(&self) -> Result<String> {
        match self {
            Self::SameFile(_) => Ok(TableOrigin::SAME_FILE.to_owned()),
            Self::Memory(path) => Ok(path.display().to_string()),
            _ => Ok(self.path().canonicalize().map_err(|error| Error::file(self.path(), error))?.display().to_string()),
        }
    }

    /// Opens the tables for queries.
    pub fn open_connection(&self, options: &Options, task: &TaskContext) -> Result<Connection> {
        match self {
            Self::SameFile(path) => open_user_connection(path, task),
            Self::OtherFile(path) => open_source_connection(path, task),
            Self::Directory(path) | Self::Memory(path) => import::load_table_directory(path, options, task),
        }
    }

    pub fn read_graph(
        &self,
        selection: &TableSelection,
        options: &Options,
        task: &TaskContext,
    ) -> Result<ImportedGraph> {
        if let Self::Directory(path) | Self::Memory(path) = self {
            return import::read_table_directory(path, selection, options, task);
        }
        let (connection, name) = (self.open_connection(options, task)?, self.path().display().to_string());
        import::read_tables(&connection, &name, selection, options, task)
    }
}
