//! Imports that record their source, and the check whether it has changed.

use std::path::Path;

use super::fingerprint::{Fingerprint, QUERY_TIMEOUT};
use super::graph_source::{GraphSource, Input, Inputs, ReadGraph, TableLocation};
use super::handle::Database;
use super::table_source::TableSource;
use crate::import::{self, ImportedGraph, Options, Source, Sources, TableSelection};
use crate::search::TaskContext;
use crate::store::{AppendOutcome, GraphInfo, IfExists, SaveOutcome, SourceRecord};
use crate::{Error, Result};

/// A graph that has been read but not stored.
#[derive(Debug)]
pub struct PendingGraph {
    pub name: String,
    /// The text of `lode_graphs.source`.
    pub source: String,
    pub imported: ImportedGraph,
    default_name: String,
    origin: GraphSource,
    fingerprint: Fingerprint,
}

impl PendingGraph {
    pub(super) fn read(origin: GraphSource, database: &Path, task: &TaskContext) -> Result<Self> {
        let fingerprint = origin.compute_fingerprint(database, task);
        let ReadGraph { name, description, imported } = origin.read_graph(database, task)?;
        let (default_name, origin) = (name.clone(), origin.into_absolute());
        Ok(Self { name, source: description, imported, default_name, origin, fingerprint })
    }
}

/// The recorded source of a graph.
pub(super) struct StoredSource {
    pub source: GraphSource,
    pub fingerprint: Fingerprint,
    pub lineage_id: i64,
}

impl StoredSource {
    /// Fails for a path that is not UTF-8.
    pub(super) fn to_record(&self) -> serde_json::Result<SourceRecord> {
        let (specification, fingerprint) =
            (serde_json::to_string(&self.source)?, serde_json::to_string(&self.fingerprint)?);
        Ok(SourceRecord { specification, fingerprint, lineage_id: self.lineage_id })
    }
}

impl Database {
    /// Stores a graph from [`crate::ImportSpec::read_graph`], and records its source for [`Self::refresh`].
    pub fn save_import(&self, pending: PendingGraph, if_exists: IfExists) -> Result<(GraphInfo, SaveOutcome)> {
        let PendingGraph { name, source: description, imported, default_name, origin: source, fingerprint } = pending;
        let store = self.store();
        let previous = store.list_graphs()?.into_iter().find(|graph| graph.name == name);
        let previous = previous.map(|graph| self.load_source(&graph)).transpose()?.flatten();
        let (graph, outcome) = store.save_graph(&name, &description, imported.graph, if_exists)?;
        let own = self.load_source(&graph)?;
        if outcome == SaveOutcome::Subsumed || own.is_some() && !source.is_repeatable() {
            return Ok((graph, outcome));
        }
        // Two queries, or two files in different directories, can have the same default name by coincidence.
        let is_explicit = if_exists == IfExists::Replace || name != default_name;
        let predecessor = previous.filter(|previous| is_explicit || previous.source.inputs == source.inputs);
        let lineage_id = predecessor.or(own).map_or(graph.id, |stored| stored.lineage_id);
        if let Ok(record) = (StoredSource { source, fingerprint, lineage_id }).to_record() {
            store.save_source(&graph, &record)?;
        }
        Ok((graph, outcome))
    }

    /// Reads a graph and stores it under the default name of `sources`. Fails if a different graph has that name.
    /// [`Self::refresh`] can read it again if all sources are files. [`crate::ImportSpec`] offers the other choices.
    pub fn import_graph(&self, sources: &Sources, options: &Options) -> Result<GraphInfo> {
        let name = sources.get_default_name().ok_or_else(|| Error::invalid_argument("no source is set"))?;
        let (store, task) = (self.store(), self.store().task());
        let inputs =
            [sources.edges, sources.nodes, sources.attributes, sources.similar].map(|source| {
                source.map(|source| {
                    if let Source::File(path) = source { Input::from_path(path) } else { Input::Stream("-".into()) }
                })
            });
        let origin = GraphSource::new(Inputs::Rows { databases: Vec::new(), inputs }, options.clone(), store.path());
        let fingerprint = origin.compute_fingerprint(store.path(), task);
        let (imported, origin) = (import::read_graph(sources, options, task)?, origin.into_absolute());
        let pending = PendingGraph {
            default_name: name.clone(),
            name,
            source: sources.describe(),
            imported,
            origin,
            fingerprint,
        };
        Ok(self.save_import(pending, IfExists::Fail)?.0)
    }

    /// Reads a set of tables and stores it as a graph under its default name. An equal graph is not stored again, and
    /// a different one of that name is kept as an older version.
    pub fn import_tables(
        &self,
        source: TableSource,
        selection: &TableSelection,
        options: &Options,
    ) -> Result<GraphInfo> {
        let database = if let TableSource::SameFile(path) = source { path } else { self.store().path() };
        let origin =
            GraphSource::new(Inputs::Tables(source.into(), selection.clone().into()), options.clone(), database);
        Ok(self.save_import(PendingGraph::read(origin, database, self.store().task())?, IfExists::KeepBoth)?.0)
    }

    /// Appends a graph from [`crate::ImportSpec::read_graph`] to `graph`. The new version keeps the record of its source.
    pub fn append_import(&self, graph: &GraphInfo, pending: PendingGraph) -> Result<AppendOutcome> {
        let (store, record) = (self.store(), self.store().find_source(graph)?);
        store.write_transaction(|_| {
            let outcome = store.append_graph(graph, &pending.source, pending.imported.graph)?;
            record.map_or(Ok(()), |record| store.save_source(&outcome.graph, &record)).map(|()| outcome)
        })
    }

    pub(super) fn load_source(&self, graph: &GraphInfo) -> Result<Option<StoredSource>> {
        let Some(record) = self.store().find_source(graph)? else { return Ok(None) };
        Ok(Some(StoredSource {
            source: GraphSource::from_json(&record.specification, self.store().path())?,
            fingerprint: serde_json::from_str(&record.fingerprint)?,
            lineage_id: record.lineage_id,
        }))
    }

    /// Returns the source that holds the current state of `graph`. An older version has none, and neither has a graph
    /// with appended edges.
    pub(super) fn load_live_source(&self, graph: &GraphInfo) -> Result<Option<StoredSource>> {
        let is_live = graph.version_of.is_none() && !graph.is_appended();
        Ok(self.load_source(graph)?.filter(|stored| is_live && stored.source.is_repeatable()))
    }

    /// If `graph` was imported from the tables of this file and they have changed, imports them again. Otherwise it
    /// returns `graph` itself, with the warning of [`Self::check_source`].
    pub fn update_table_graph(&self, graph: &GraphInfo) -> Result<(GraphInfo, Option<String>)> {
        let (warning, store) = (self.check_source(graph)?, self.store());
        let is_same_file =
            |stored: &StoredSource| matches!(stored.source.inputs, Inputs::Tables(TableLocation::SameFile, _));
        let Some(stored) = self.load_live_source(graph)?.filter(is_same_file).filter(|_| warning.is_some()) else {
            return Ok((graph.clone(), warning));
        };
        let pending =
            PendingGraph { name: graph.name.clone(), ..PendingGraph::read(stored.source, store.path(), store.task())? };
        Ok((self.save_import(pending, IfExists::KeepBoth)?.0, None))
    }

    /// Returns a warning if the source of `graph` has changed since its import, or is gone.
    pub fn check_source(&self, graph: &GraphInfo) -> Result<Option<String>> {
        let (store, name) = (self.store(), &graph.name);
        if graph.is_staged() {
            return Ok(Some(format!(
                "Graph '{name}' is left by an unfinished `graphlode refresh`. The next one deletes it."
            )));
        }
        if let Some(derivation) = store.find_derivation(graph)? {
            let root = store.list_graphs()?.into_iter().find(|root| root.name == derivation.root_name);
            return match root {
                Some(root) if root.id == derivation.root_id => self.check_source(&root),
                Some(root) if graph.version_of.is_none() && name.starts_with(&format!("{}[", root.name)) => {
                    Ok(Some(format!(
                        "Graph '{name}' is derived from an earlier version of '{}'. `graphlode refresh` repeats its runs on the current one.",
                        root.name
                    )))
                }
                _ => Ok(None),
            };
        }
        let Some(StoredSource { source, fingerprint, .. }) = self.load_live_source(graph)? else { return Ok(None) };
        if let Some(path) = source.find_missing_path() {
            return Ok(Some(format!(
                "The source of graph '{name}' is gone: {}. This uses the stored graph.",
                path.display()
            )));
        }
        if fingerprint.metadata.is_some() && fingerprint.metadata == source.hash_metadata() {
            return Ok(None);
        }
        let current = fingerprint.contents.map_or_default(|_| source.compute_fingerprint(store.path(), store.task()));
        store.task().check_cancelled()?;
        Ok(match current.contents {
            _ if current.has_equal_contents(fingerprint) => None,
            Some(_) => Some(format!(
                "The source of graph '{name}' has changed since its import. This uses the stored graph; \
                 `graphlode refresh` imports it again and repeats its runs."
            )),
            None => Some(format!(
                "The source of graph '{name}' was not checked for changes, because reading it fails or takes over {} s. \
                 `graphlode refresh` reads it again.",
                QUERY_TIMEOUT.as_secs()
            )),
        })
    }
}
