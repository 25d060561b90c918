//! The input of an import, in the form that is stored with its graph, and reading it.

use std::path::{Path, PathBuf};

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::table_source::TableSource;
use crate::import::{self, ImportedGraph, Options, QueryConnection, Source, Sources, TableSelection};
use crate::search::TaskContext;
use crate::{Error, Result};

/// The owned form of a [`TableSource`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TableLocation {
    SameFile,
    OtherFile(PathBuf),
    Directory(PathBuf),
    Memory(PathBuf),
}

impl From<TableSource<'_>> for TableLocation {
    fn from(source: TableSource) -> Self {
        match source {
            TableSource::SameFile(_) => Self::SameFile,
            TableSource::OtherFile(path) => Self::OtherFile(path.to_owned()),
            TableSource::Directory(path) => Self::Directory(path.to_owned()),
            TableSource::Memory(path) => Self::Memory(path.to_owned()),
        }
    }
}

impl TableLocation {
    pub(super) fn to_source<'a>(&'a self, database: &'a Path) -> TableSource<'a> {
        match self {
            Self::SameFile => TableSource::SameFile(database),
            Self::OtherFile(path) => TableSource::OtherFile(path),
            Self::Directory(path) => TableSource::Directory(path),
            Self::Memory(path) => TableSource::Memory(path),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Input {
    File(PathBuf),
    /// Standard input, a pipe or a buffer, which cannot be read twice.
    Stream(PathBuf),
    /// A SELECT, or the name of a table.
    Query(String),
}

impl Input {
    pub(super) fn from_path(path: &Path) -> Self {
        let is_descriptor = ["/dev/stdin", "/dev/fd", "/proc"].iter().any(|prefix| path.starts_with(prefix));
        let is_repeatable = path != "-" && !is_descriptor && (path.is_file() || path.is_dir());
        if is_repeatable { Self::File(path.to_owned()) } else { Self::Stream(path.to_owned()) }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Inputs {
    Tables(TableLocation, Box<TableSelection>),
    /// The inputs are in the order of [`Sources`]. A query runs on the first of `databases` that has its tables.
    Rows {
        databases: Vec<TableLocation>,
        inputs: [Option<Input>; 4],
    },
}

/// The column `lode_source.specification`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct GraphSource {
    pub inputs: Inputs,
    pub options: Options,
    /// The directory of the database at the time of the import.
    directory: PathBuf,
}

/// A graph with its default name, and the text of `lode_graphs.source`.
pub(super) struct ReadGraph {
    pub name: String,
    pub description: String,
    pub imported: ImportedGraph,
}

fn get_directory(database: &Path) -> PathBuf {
    std::path::absolute(database).ok().and_then(|path| path.parent().map(Path::to_owned)).unwrap_or_default()
}

impl GraphSource {
    pub(super) fn new(inputs: Inputs, options: Options, database: &Path) -> Self {
        Self { inputs, options, directory: get_directory(database) }
    }

    pub(super) fn list_locations(&self) -> &[TableLocation] {
        match &self.inputs {
            Inputs::Tables(location, _) => std::slice::from_ref(location),
            Inputs::Rows { databases, .. } => databases,
        }
    }

    pub(super) fn iter_inputs(&self) -> impl Iterator<Item = &Input> {
        let inputs = if let Inputs::Rows { inputs, .. } = &self.inputs { &inputs[..] } else { &[] };
        inputs.iter().flatten()
    }

    pub(super) fn is_repeatable(&self) -> bool {
        !self.iter_inputs().any(|input| matches!(input, Input::Stream(_)))
            && !self.list_locations().iter().any(|location| matches!(location, TableLocation::Memory(_)))
    }

    fn update_paths(&mut self, mut update: impl FnMut(&mut PathBuf)) {
        let (locations, inputs) = match &mut self.inputs {
            Inputs::Tables(location, _) => (std::slice::from_mut(location), &mut [][..]),
            Inputs::Rows { databases, inputs } => (&mut databases[..], &mut inputs[..]),
        };
        for location in locations {
            if let TableLocation::OtherFile(path) | TableLocation::Directory(path) = location {
                update(path);
            }
        }
        for input in inputs {
            if let Some(Input::File(path)) = input {
                update(path);
            }
        }
    }

    /// Symbolic links are not resolved, so that a link to the latest export stays one.
    pub(super) fn into_absolute(mut self) -> Self {
        self.update_paths(|path| *path = std::path::absolute(&*path).unwrap_or_else(|_| path.clone()));
        self
    }

    /// Parses a stored source. If the database has moved together with a file, the file is taken from its new location.
    pub(super) fn from_json(text: &str, database: &Path) -> Result<Self> {
        let mut source: Self = serde_json::from_str(text)?;
        let (old_directory, directory) = (source.directory.clone(), get_directory(database));
        source.update_paths(|path| {
            if let Some(moved) =
                path.strip_prefix(&old_directory).ok().map(|it| directory.join(it)).filter(|it| it.exists())
            {
                *path = moved;
            }
        });
        Ok(Self { directory, ..source })
    }

    /// Returns the first file or directory that does not exist.
    pub(super) fn find_missing_path(&self) -> Option<PathBuf> {
        let mut missing_path = None;
        self.clone().update_paths(|path| missing_path = missing_path.take().or((!path.exists()).then(|| path.clone())));
        missing_path
    }

    pub(super) fn read_graph(&self, database: &Path, task: &TaskContext) -> Result<ReadGraph> {
        let (databases, inputs) = match &self.inputs {
            Inputs::Rows { databases, inputs } => (databases, inputs),
            Inputs::Tables(location, selection) => {
                let source = location.to_source(database);
                let imported = source.read_graph(selection, &self.options, task)?;
                return Ok(ReadGraph { name: source.get_default_name(), description: source.describe()?, imported });
            }
        };
        let connections: Vec<_> = (databases.iter())
            .map(|location| {
                location.to_source(database).open_connection(&self.options, task).and_then(QueryConnection::new)
            })
            .try_collect()?;
        let queries: [_; 4] = std::array::from_fn(|index| {
            let Some(Input::Query(text)) = &inputs[index] else { return None };
            // The import reports why the query of the edges cannot run. Another text may be a mistyped path.
            let fallback = connections.first().filter(|_| index == 0).map(|connection| (connection, text.clone()));
            QueryConnection::resolve_query(&connections, text).or(fallback)
        });
        let [edges, nodes, attributes, similar] =
            std::array::from_fn(|index| match (&queries[index], &inputs[index]) {
                (Some((connection, sql)), _) => Some(Source::Query { connection, sql }),
                (None, Some(Input::File(path) | Input::Stream(path))) => Some(Source::from(path.as_path())),
                (None, Some(Input::Query(text))) => Some(Source::from(Path::new(text))),
                (None, None) => None,
            });
        let sources = Sources { edges, nodes, attributes, similar };
        let name = (sources.get_default_name())
            .ok_or_else(|| Error::invalid_argument("name a file to import after the database, or pass `query`"))?;
        Ok(ReadGraph {
            name,
            description: sources.describe(),
            imported: import::read_graph(&sources, &self.options, task)?,
        })
    }
}
