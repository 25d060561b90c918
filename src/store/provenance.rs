//! Saving and loading the source rows of nodes. Miners do not read them, so they are loaded on request only.

use std::sync::Arc;

use rusqlite::types::ValueRef;

use super::batch::{RowBatch, TableSpec};
use super::connection::Store;
use super::graph_rows::{GraphRows, check_id, get_text};
use super::metadata::GraphInfo;
use crate::Result;
use crate::graph::provenance::{Provenance, ReferenceError, SourceKey, SourceRow};
use crate::graph::{Graph, NodeId};

const REFERENCE_ERRORS: TableSpec = TableSpec::new(
    "lode_reference_error",
    &[
        "graph_id",
        "id",
        "source_table",
        "source_key",
        "columns",
        "referenced_table",
        "copied_column",
        "expected",
        "found",
    ],
);

/// Where a graph was imported from, if that is a set of tables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct TableOrigin {
    /// The absolute path of a SQLite file or a directory, or [`TableOrigin::SAME_FILE`].
    pub source: String,
    /// The TOML text of a [`crate::import::Mapping`].
    pub mapping: String,
}

impl TableOrigin {
    /// The source of a graph that was imported from the tables of the file that holds it.
    pub const SAME_FILE: &str = "main";
}

impl Store {
    pub fn find_table_origin(&self, graph: &GraphInfo) -> Result<Option<TableOrigin>> {
        let sql = "SELECT source, mapping FROM lode_graph WHERE id = ?";
        let (source, mapping): (_, Option<_>) = self.connection.query_one(sql, [graph.id], |row| row.try_into())?;
        Ok(mapping.map(|mapping| TableOrigin { source, mapping }))
    }
}

/// Pushes the cells `source_table` and `source_key`.
pub(super) fn push_source_row(batch: &mut RowBatch, row: Option<&SourceRow>) {
    match row {
        None => batch.push_null().push_null(),
        Some(SourceRow { table, key: SourceKey::Null }) => batch.push_text(table).push_null(),
        Some(SourceRow { table, key: SourceKey::Integer(key) }) => batch.push_text(table).push_integer(*key),
        Some(SourceRow { table, key: SourceKey::Text(key) }) => batch.push_text(table).push_text(key),
    };
}

pub(super) fn save_reference_errors(rows: &GraphRows, graph: &Graph) -> Result<()> {
    rows.insert_rows(REFERENCE_ERRORS, graph.provenance.reference_errors.iter().enumerate(), |row, (id, error)| {
        push_source_row(row.push_count(id), Some(&error.row));
        row.push_text(&error.columns).push_text(&error.referenced_table);
        for text in [error.copied_column.as_deref(), error.expected.as_deref(), Some(&*error.found)] {
            match text {
                Some(text) => row.push_text(text),
                None => row.push_null(),
            };
        }
    })
}

fn read_source_key(row: &rusqlite::Row, column: usize) -> Result<SourceKey> {
    Ok(match row.get_ref(column)? {
        ValueRef::Null => SourceKey::Null,
        ValueRef::Integer(key) => SourceKey::Integer(key),
        _ => SourceKey::Text(get_text(row, column)?.into()),
    })
}

/// Returns `graph`, which must be the stored graph `info`, with its provenance.
pub(super) fn load_provenance(store: &Store, info: &GraphInfo, graph: Arc<Graph>) -> Result<Arc<Graph>> {
    let rows = GraphRows::new(&store.connection, &store.task, info.id);
    let mapping = store.find_table_origin(info)?.map(|origin| origin.mapping);
    let (mut provenance, mut table) = (Provenance { mapping, ..Provenance::default() }, Arc::<str>::from(""));
    let sql = "SELECT id, source_table, source_key FROM lode_node WHERE graph_id = ? AND source_table IS NOT NULL";
    rows.for_each_row(sql, |row| {
        if *table != *get_text(row, 1)? {
            table = get_text(row, 1)?.into();
        }
        let key = read_source_key(row, 2)?;
        provenance.rows.resize(graph.node_count(), None);
        provenance.set_row(NodeId(check_id(row.get(0)?, graph.node_count())?), SourceRow { table: table.clone(), key });
        Ok(())
    })?;
    let sql = "SELECT source_table, source_key, columns, referenced_table, copied_column, expected, found
               FROM lode_reference_error WHERE graph_id = ? ORDER BY id";
    rows.for_each_row(sql, |row| {
        provenance.reference_errors.push(ReferenceError {
            row: SourceRow { table: row.get(0)?, key: read_source_key(row, 1)? },
            columns: row.get(2)?,
            referenced_table: row.get(3)?,
            copied_column: row.get(4)?,
            expected: row.get(5)?,
            found: row.get(6)?,
        });
        Ok(())
    })?;
    if provenance.mapping.is_none() && provenance.rows.is_empty() {
        return Ok(graph);
    }
    Ok(Arc::new(Graph { provenance, ..Arc::unwrap_or_clone(graph) }))
}
