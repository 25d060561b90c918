//! The inputs of an import.

use std::path::Path;

use super::archive::strip_archive_extensions;
use super::query_connection::QueryConnection;

#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Source<'a> {
    File(&'a Path),
    StandardInput,
    /// The contents of a file. `name` appears in messages, and its extension is a hint for format detection.
    Bytes {
        name: &'a str,
        bytes: &'a [u8],
    },
    /// One read-only SELECT.
    Query {
        connection: &'a QueryConnection,
        sql: &'a str,
    },
}

/// The path `-` is standard input.
impl<'a> From<&'a Path> for Source<'a> {
    fn from(path: &'a Path) -> Self {
        if path == "-" { Self::StandardInput } else { Self::File(path) }
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Sources<'a> {
    /// A graph in any [`Format`](super::Format).
    pub edges: Option<Source<'a>>,
    /// A table with one row per node: its name, its `label`, and any other columns as attributes.
    pub nodes: Option<Source<'a>>,
    /// A table of node and attribute.
    pub attributes: Option<Source<'a>>,
    /// A table of node, other node and penalty.
    pub similar: Option<Source<'a>>,
}

impl<'a> From<Source<'a>> for Sources<'a> {
    fn from(edges: Source<'a>) -> Self {
        Self { edges: Some(edges), ..Self::default() }
    }
}

impl<'a> From<&'a Path> for Sources<'a> {
    fn from(path: &'a Path) -> Self {
        Source::from(path).into()
    }
}

impl<'a> Sources<'a> {
    /// Returns the first source that can add nodes.
    pub(super) fn get_primary(&self) -> Option<Source<'a>> {
        self.edges.or(self.nodes).or(self.attributes)
    }

    /// Returns the default graph name: the file name without its extensions, `stdin` or `query`.
    pub fn get_default_name(&self) -> Option<String> {
        Some(match self.get_primary()? {
            Source::File(path) => get_file_stem(path),
            Source::Bytes { name, .. } => get_file_stem(Path::new(name)),
            Source::StandardInput => "stdin".to_owned(),
            Source::Query { .. } => "query".to_owned(),
        })
    }

    /// Returns the path or the SQL that is stored as the graph's source.
    pub fn describe(&self) -> String {
        match self.get_primary() {
            Some(Source::File(path)) => path.display().to_string(),
            Some(Source::Bytes { name: text, .. } | Source::Query { sql: text, .. }) => text.to_owned(),
            Some(Source::StandardInput) => "-".to_owned(),
            None => String::new(),
        }
    }
}

fn get_file_stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    Path::new(strip_archive_extensions(&name)).file_stem().unwrap_or_default().to_string_lossy().into()
}
