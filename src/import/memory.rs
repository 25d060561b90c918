//! Inputs that a program holds in memory, under paths that stand for them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// Rows of typed values, each in its canonical spelling. No text dialect is detected in them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryTable {
    pub header: Vec<String>,
    /// The cells, row by row, each followed by [`Self::CELL_TERMINATOR`]. An empty cell is a missing value.
    pub cells: String,
    /// The columns that were left out because their type has no spelling, for the report.
    pub ignored_columns: Vec<String>,
}

impl MemoryTable {
    pub const CELL_TERMINATOR: char = '\0';
}

#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum MemoryInput {
    /// The contents of a file.
    File(Vec<u8>),
    Table(MemoryTable),
}

/// An import reads these instead of the files at their paths. The tables under one parent path are a set of tables.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct MemoryInputs(Arc<BTreeMap<PathBuf, MemoryInput>>);

impl MemoryInputs {
    pub fn get(&self, path: &Path) -> Option<&MemoryInput> {
        self.0.get(path)
    }

    /// Lists the name and the path of each input in `directory`, in the order of the names.
    pub fn list_directory(&self, directory: &Path) -> Vec<(String, PathBuf)> {
        let prefix = format!("{}/", directory.display());
        let to_entry = |path: &PathBuf| Some((path.to_str()?.strip_prefix(&prefix)?.to_owned(), path.clone()));
        self.0.keys().filter_map(to_entry).collect()
    }
}

impl FromIterator<(PathBuf, MemoryInput)> for MemoryInputs {
    fn from_iter<T: IntoIterator<Item = (PathBuf, MemoryInput)>>(inputs: T) -> Self {
        Self(Arc::new(inputs.into_iter().collect()))
    }
}
