//! The arguments of one count, shared by all of its operations.

use std::sync::Arc;

use crate::levelwise::AdjacencyIndex;
use crate::pattern::tree::Template;
use crate::search::RunContext;
use crate::sql::ColumnFilters;

/// For each graph node, an upper bound on what a partial match of weight 1 at that node adds to any row.
pub(super) type Bounds = Arc<Vec<u64>>;

pub(super) struct CountInput<'a> {
    pub index: &'a AdjacencyIndex,
    pub template: &'a Template,
    pub filters: &'a ColumnFilters,
    pub context: &'a RunContext,
}

impl CountInput<'_> {
    pub(super) fn is_allowed(&self, column: usize, id: u32) -> bool {
        self.filters[column].as_ref().is_none_or(|ids| ids.contains(id as usize))
    }
}
