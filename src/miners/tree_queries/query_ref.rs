//! A query that borrows its template and key.

use crate::levelwise::ResolvedQuery;
use crate::pattern::tree::{Column, Template};

/// A borrowed query: a template and a key.
#[derive(Clone, Copy)]
pub(super) struct QueryRef<'a> {
    pub template: &'a Template,
    pub key: &'a [u32],
}

impl<'a> From<&'a ResolvedQuery> for QueryRef<'a> {
    fn from(query: &'a ResolvedQuery) -> Self {
        Self { template: &query.template, key: &query.key }
    }
}

impl QueryRef<'_> {
    /// The subquery on the connected nodes that `is_retained` selects.
    pub(super) fn extract_subtree(&self, is_retained: impl Fn(usize) -> bool) -> ResolvedQuery {
        let (template, mapping) = self.template.extract_subtree(is_retained);
        ResolvedQuery::new(template, mapping.project_key(self.key))
    }

    pub(super) fn get_value(&self, column: Column) -> Option<u32> {
        self.template.get_value(self.key, column)
    }
}
