//! The arguments that name the input of an import.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::graph_source::{GraphSource, Input, Inputs, TableLocation};
use super::handle::Database;
use super::importing::{PendingGraph, StoredSource};
use super::table_source::TableSource;
use crate::import::{self, Options, TableSelection};
use crate::search::TaskContext;
use crate::store::GraphInfo;
use crate::{Error, Result};

/// What to import. Without `file` and `query`, that is the tables of the database itself.
#[derive(Clone, Debug, Default, clap::Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[command(about = None, long_about = None)]
pub struct ImportSpec {
    /// A graph file, `-` for standard input, a SQLite file or a directory of tables.
    #[arg(skip)]
    pub file: Option<PathBuf>,
    /// Read the edges from a table or a SELECT of the source database, or else of DB
    #[arg(long, value_name = "SELECT")]
    pub query: Option<String>,
    /// Import only these tables or views of the database
    #[arg(long, value_name = "NAMES", value_delimiter = ',', conflicts_with = "query", help_heading = "Tables")]
    pub tables: Vec<String>,
    /// A TOML file that says what each table and column becomes, as --write-mapping writes it
    #[arg(long, value_name = "FILE", conflicts_with_all = ["query", "tables"], help_heading = "Tables")]
    pub mapping: Option<PathBuf>,
    /// A file, table or SELECT of nodes: the name, a `label` column, and any other columns as attributes
    #[arg(long = "nodes", value_name = "FILE", help_heading = "Reading")]
    #[serde(rename = "nodes")]
    pub nodes_file: Option<PathBuf>,
    /// A file, table or SELECT of node and attribute
    #[arg(long = "attributes", value_name = "FILE", help_heading = "Reading")]
    #[serde(rename = "attributes")]
    pub attributes_file: Option<PathBuf>,
    /// A file, table or SELECT of node, other and penalty: the nodes that can substitute for each other
    #[arg(long = "similar", value_name = "FILE", help_heading = "Reading")]
    #[serde(rename = "similar")]
    pub similar_file: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
}

impl ImportSpec {
    /// Returns the name of the first option that is set and names a table of node data.
    pub fn find_node_table_option(&self) -> Option<&'static str> {
        let paths =
            [("nodes", &self.nodes_file), ("attributes", &self.attributes_file), ("similar", &self.similar_file)];
        paths.into_iter().find_map(|(name, path)| path.as_ref().map(|_| name))
    }

    /// Returns the name of the first option that is set and applies only to a set of tables.
    pub fn find_table_option(&self) -> Option<&'static str> {
        (!self.tables.is_empty()).then_some("tables").or(self.mapping.as_ref().map(|_| "mapping"))
    }

    /// Reads the graph for the file `database` without opening that for writing, so that a failed import creates no file.
    pub fn read_graph(&self, database: &Path, task: &TaskContext) -> Result<PendingGraph> {
        let source = GraphSource::new(self.resolve_inputs(database)?, self.options.clone(), database);
        PendingGraph::read(source, database, task)
    }

    /// Returns the option that names a table of node data, if there is no file or query of edges.
    fn find_edgeless_input(&self) -> Option<&'static str> {
        self.find_node_table_option().filter(|_| self.file.is_none() && self.query.is_none())
    }

    fn resolve_inputs(&self, database: &Path) -> Result<Inputs> {
        let file = self.file.as_deref();
        let location =
            file.and_then(|path| TableSource::detect(database, path, &self.options)).map(TableLocation::from);
        let has_selected_rows = self.query.is_some() || self.find_node_table_option().is_some();
        let message = match (location, file) {
            (Some(location), _) if !has_selected_rows => {
                return Ok(Inputs::Tables(location, self.select_tables()?.into()));
            }
            (None, None) if !has_selected_rows && import::is_sqlite_file(database) => {
                return Ok(Inputs::Tables(TableLocation::SameFile, self.select_tables()?.into()));
            }
            _ if let Some(option) = self.find_table_option() => {
                format!("`{option}` applies only to the import of a whole database or directory of tables")
            }
            _ if let Some((option, input)) = self.options.find_edge_option().zip(self.find_edgeless_input()) => {
                format!(
                    "`{option}` applies to the file of edges, not to `{input}`; give the file without `{input}` to \
                     read it as edges, or omit `{option}`"
                )
            }
            (Some(_), _) if self.query.is_none() => {
                "with a source database, the node flags need `query` for the edges".to_owned()
            }
            (None, Some(path)) if self.query.is_some() => {
                format!("`query` cannot be used with {}, which is not a database", path.display())
            }
            (location, _) => return Ok(self.resolve_rows(database, location)),
        };
        Err(Error::invalid_argument(message))
    }

    fn select_tables(&self) -> Result<TableSelection> {
        Ok(match &self.mapping {
            Some(path) if !path.exists() => {
                return Err(Error::invalid_argument(format!(
                    "{}: no such file; `write_mapping` creates one",
                    path.display()
                )));
            }
            Some(path) => {
                TableSelection::Mapped(std::fs::read_to_string(path).map_err(|it| Error::file(path, it))?.parse()?)
            }
            None if self.tables.is_empty() => TableSelection::All,
            None => TableSelection::Named(self.tables.iter().map(|name| name.trim().to_owned()).collect()),
        })
    }

    /// A node option that names no file is a query, if there is a database to run it on.
    fn resolve_rows(&self, database: &Path, location: Option<TableLocation>) -> Inputs {
        let is_database = import::is_sqlite_file(database);
        let resolve_input = |path: &PathBuf| match path.to_str() {
            _ if self.options.memory_inputs.get(path).is_some() => Input::Stream(path.clone()),
            Some(text) if text != "-" && !path.exists() && (is_database || location.is_some()) => {
                Input::Query(text.to_owned())
            }
            _ => Input::from_path(path),
        };
        let edges = self.query.clone().map(Input::Query).or(self.file.as_deref().map(Input::from_path));
        let [nodes, attributes, similar] =
            [&self.nodes_file, &self.attributes_file, &self.similar_file].map(|path| path.as_ref().map(resolve_input));
        let inputs = [edges, nodes, attributes, similar];
        let has_query = inputs.iter().any(|input| matches!(input, Some(Input::Query(_))));
        let needs_database = has_query && (is_database || location.is_none());
        Inputs::Rows {
            databases: location.into_iter().chain(needs_database.then_some(TableLocation::SameFile)).collect(),
            inputs,
        }
    }
}

impl Database {
    /// Completes `spec`, which names an input to append to `graph`, from the first import of `graph`: with its options
    /// and, unless `spec` has node data, with its tables of nodes and of attributes.
    pub fn complete_append_spec(&self, graph: &GraphInfo, spec: &ImportSpec) -> Result<ImportSpec> {
        let mut spec = spec.clone();
        let Some(StoredSource { source, .. }) = self.load_source(graph)? else { return Ok(spec) };
        if let (Inputs::Rows { inputs: [_, nodes, attributes, _], databases }, None) =
            (source.inputs, spec.find_node_table_option())
        {
            let has_databases = spec.query.is_some() || databases == [TableLocation::SameFile];
            [spec.nodes_file, spec.attributes_file] = [nodes, attributes].map(|input| match input? {
                Input::File(path) => path.exists().then_some(path),
                Input::Query(sql) => has_databases.then(|| sql.into()),
                Input::Stream(_) => None,
            });
        }
        let excluded = if spec.find_edgeless_input().is_some() { Options::EDGE_OPTIONS } else { &[] };
        spec.options = spec.options.inherit_from(&source.options, excluded)?;
        Ok(spec)
    }
}
