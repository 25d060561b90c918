//! The rows whose foreign key dangles, or whose copy of a column of the referenced row differs from it.

use std::collections::HashMap;
use std::sync::Arc;

use itertools::Itertools;

use super::data::{ColumnData, TableData};
use super::key_index::Target;
use super::node_names::get_source_key;
use crate::graph::provenance::{ReferenceError, SourceRow};

/// The rows of a table, with the row of `parent` that each refers to.
pub(super) struct ResolvedReference<'a> {
    pub table: &'a TableData,
    /// The columns that identify a row of `table`.
    pub key: Vec<&'a ColumnData>,
    pub parent: &'a TableData,
    pub targets: &'a [Target],
}

impl ResolvedReference<'_> {
    /// `columns` are the foreign key, and `parent_key` is the first referenced column. A key of the parent that differs
    /// only in letter case or white space is the expected value.
    pub fn list_dangling_keys(&self, columns: &[usize], parent_key: &ColumnData) -> Vec<ReferenceError> {
        if !self.targets.contains(&Target::Dangling) {
            return Vec::new();
        }
        let keys = parent_key.iter_values().map(|cell| (cell.text.trim().to_lowercase(), cell.text));
        let spellings: HashMap<_, _> = keys.collect();
        let rows = self.targets.iter().positions(|&target| target == Target::Dangling).map(|row| {
            let found = columns.iter().map(|&column| self.table.columns[column].get_text(row)).join(", ");
            (row, spellings.get(&found.to_lowercase()).copied().filter(|key| *key != found), found)
        });
        self.create_errors(&self.table.list_column_names(columns).join(", "), None, rows)
    }

    /// The rows in which both `column` and the parent's column `original` have a value, and these differ.
    pub fn list_differing_copies(&self, column: usize, original: usize) -> Vec<ReferenceError> {
        let rows = self.targets.iter().enumerate().filter_map(|(row, target)| {
            let found = self.table.columns[column].get_text(row);
            let expected = self.parent.columns[original].get_text(target.get_row()?);
            (found != expected && !found.is_empty() && !expected.is_empty())
                .then(|| (row, Some(expected), found.to_owned()))
        });
        let original = &self.parent.schema.columns[original].name;
        self.create_errors(&self.table.schema.columns[column].name, Some(original), rows)
    }

    /// Each of `rows` has its index, the expected value and the actual one.
    fn create_errors<'b>(
        &self,
        columns: &str,
        copied_column: Option<&str>,
        rows: impl Iterator<Item = (usize, Option<&'b str>, String)>,
    ) -> Vec<ReferenceError> {
        let [table, columns, referenced_table] = [self.table.name(), columns, self.parent.name()].map(Arc::<str>::from);
        let copied_column = copied_column.map(Arc::<str>::from);
        let create_error = |(row, expected, found): (usize, Option<&str>, String)| ReferenceError {
            row: SourceRow { table: table.clone(), key: get_source_key(self.table, &self.key, row) },
            columns: columns.clone(),
            referenced_table: referenced_table.clone(),
            copied_column: copied_column.clone(),
            expected: expected.map(Box::from),
            found: found.into(),
        };
        rows.map(create_error).collect()
    }
}
