//! Adds a node for each row, under a name that is unique in the graph.

use std::fmt::Write;
use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::data::{ColumnData, StorageClass, TableData};
use crate::Result;
use crate::graph::provenance::{SourceKey, SourceRow};
use crate::graph::{GraphBuilder, Interner, NodeId};
use crate::search::TaskContext;

/// A longer display name is truncated.
const MAX_NAME_CHARACTERS: usize = 120;

/// A table whose rows become nodes.
pub(super) struct NodeTable<'a> {
    pub data: &'a TableData,
    pub label: &'a str,
    pub key: Vec<&'a ColumnData>,
    pub display_name: Vec<&'a ColumnData>,
    /// False for the distinct values of a node type.
    pub is_in_source: bool,
}

/// A key of several columns is a JSON array, as from SQLite's `json_array`.
pub(super) fn get_source_key(table: &TableData, key: &[&ColumnData], row: usize) -> SourceKey {
    let cells = || key.iter().map(|column| column.get_cell(row));
    match key {
        [] => SourceKey::Integer(table.rowids.get(row).copied().unwrap_or(row as i64 + 1)),
        [column] => match column.get_cell(row) {
            None => SourceKey::Null,
            Some(cell) if let (StorageClass::Integer, Ok(key)) = (cell.class, cell.text.parse()) => {
                SourceKey::Integer(key)
            }
            Some(cell) => SourceKey::Text(cell.text.into()),
        },
        _ => {
            let mut parts = cells().map(|cell| match cell.map(|cell| (cell.class, cell.text)) {
                None => Value::Null.to_string(),
                Some((StorageClass::Real, text)) if !text.contains('.') => format!("{text}.0"),
                Some((StorageClass::Integer | StorageClass::Real, text)) => text.to_owned(),
                Some((_, text)) => Value::from(text).to_string(),
            });
            SourceKey::Text(format!("[{}]", parts.join(",")).into())
        }
    }
}

impl NodeTable<'_> {
    /// Appends the name of a row that has no display name, such as `Track:7`.
    fn push_key_name(&self, row: usize, name: &mut String) {
        name.extend([self.label, ":"]);
        let result = match self.key[..] {
            [] => write!(name, "{}", self.data.rowids.get(row).copied().unwrap_or(row as i64 + 1)),
            _ => write!(name, "{}", self.key.iter().map(|column| column.get_text(row)).format(",")),
        };
        result.expect("writing to a String succeeds");
    }

    fn write_display_name(&self, row: usize, name: &mut String) {
        name.clear();
        for word in self.display_name.iter().flat_map(|column| column.get_text(row).split_whitespace()) {
            name.extend([if name.is_empty() { "" } else { " " }, word]);
        }
        if let Some((offset, _)) = name.char_indices().nth(MAX_NAME_CHARACTERS) {
            name.replace_range(offset.., "…");
        }
    }
}

/// Adds the rows of `tables` in order, and returns the node of the first row of each table. A display name that
/// several tables share becomes `Name (Label)`, and one that several rows of a table share `Name (Label:key)`.
pub(super) fn add_nodes(tables: &[NodeTable], graph: &mut GraphBuilder, task: &TaskContext) -> Result<Vec<NodeId>> {
    let (mut names, mut name) = (Interner::default(), String::new());
    let (mut name_ids, mut total_counts) = (Vec::new(), Vec::<u32>::new());
    for table in tables {
        let named_rows = 0..if table.display_name.is_empty() { 0 } else { table.data.row_count };
        let intern_name = |row| {
            table.write_display_name(row, &mut name);
            let id = names.intern(&name);
            total_counts.resize(names.names().len(), 0);
            total_counts[id as usize] += 1;
            id
        };
        name_ids.push(named_rows.map(intern_name).collect_vec());
    }
    let mut first_nodes = Vec::new();
    for (table, name_ids) in tables.iter().zip(name_ids) {
        let mut counts_in_table = FxHashMap::<u32, u32>::default();
        for &id in name_ids.iter().filter(|&&id| total_counts[id as usize] > 1) {
            *counts_in_table.entry(id).or_default() += 1;
        }
        let (label, table_name) = (graph.add_label(table.label), Arc::<str>::from(table.data.name()));
        first_nodes.push(NodeId(graph.node_count() as u32));
        for row in 0..table.data.row_count {
            task.check_cancelled()?;
            name.clear();
            name.push_str(name_ids.get(row).map_or("", |&id| names.names().get(id)));
            match name_ids.get(row).and_then(|id| counts_in_table.get(id)) {
                _ if name.is_empty() => table.push_key_name(row, &mut name),
                None => {}
                Some(1) => name.extend([" (", table.label, ")"]),
                Some(_) => {
                    name.push_str(" (");
                    table.push_key_name(row, &mut name);
                    name.push(')');
                }
            }
            // Keys can be NULL, or differ only in their storage class or in white space.
            let node = NodeId(graph.node_count() as u32);
            while graph.add_node(&name) != node {
                write!(name, " #{}", row + 1).expect("writing to a String succeeds");
            }
            graph.set_label(node, label);
            if table.is_in_source {
                graph.set_source_row(
                    node,
                    SourceRow { table: table_name.clone(), key: get_source_key(table.data, &table.key, row) },
                );
            }
        }
    }
    Ok(first_nodes)
}
