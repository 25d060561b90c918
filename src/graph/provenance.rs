//! The rows of a relational database that the nodes of a graph were made from. No miner reads them.

use std::sync::Arc;

use super::NodeId;

/// The primary key of a row. A key of several columns is a JSON array, and a blob is hexadecimal text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum SourceKey {
    Null,
    Integer(i64),
    Text(Box<str>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceRow {
    pub table: Arc<str>,
    pub key: SourceKey,
}

/// A row whose foreign key dangles, or whose copy of a column of the referenced row differs from that column.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ReferenceError {
    pub row: SourceRow,
    /// The names of the foreign key's columns, or the name of the copy.
    pub columns: Arc<str>,
    pub referenced_table: Arc<str>,
    /// `None` for a dangling key.
    pub copied_column: Option<Arc<str>>,
    /// For a dangling key, a key that differs from it only in letter case or white space.
    pub expected: Option<Box<str>>,
    pub found: Box<str>,
}

#[derive(Clone, Debug, Default)]
pub struct Provenance {
    /// The TOML text of the mapping from the tables to the graph.
    pub(crate) mapping: Option<String>,
    /// The row of each node. It is empty if no node has one.
    pub(crate) rows: Vec<Option<SourceRow>>,
    pub(crate) reference_errors: Vec<ReferenceError>,
    /// Whether an interval had no start or no end, and was given the first or last time of the input.
    pub(crate) has_open_intervals: bool,
    /// Whether some nodes are not named by their keys in the input.
    pub(crate) has_display_names: bool,
}

/// Two mappings that give the same graph are interchangeable.
impl PartialEq for Provenance {
    fn eq(&self, other: &Self) -> bool {
        self.rows == other.rows && self.reference_errors == other.reference_errors
    }
}

impl Provenance {
    pub fn mapping(&self) -> Option<&str> {
        self.mapping.as_deref()
    }

    pub fn get_row(&self, node: NodeId) -> Option<&SourceRow> {
        self.rows.get(node.index())?.as_ref()
    }

    pub(crate) fn set_row(&mut self, node: NodeId, row: SourceRow) {
        if self.rows.len() <= node.index() {
            self.rows.resize(node.index() + 1, None);
        }
        self.rows[node.index()] = Some(row);
    }

    /// Moves the row of each node to its index in `new_node_ids`.
    pub(super) fn renumber(self, new_node_ids: &[u32]) -> Self {
        let mut rows = vec![None; if self.rows.is_empty() { 0 } else { new_node_ids.len() }];
        self.rows.into_iter().zip(new_node_ids).for_each(|(row, &new_id)| rows[new_id as usize] = row);
        Self { rows, ..self }
    }
}
