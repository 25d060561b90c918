//! Reads the items and the first members of stored patterns. A run describes up to 100,000 results, and decoding each
//! through the views would take longer than its search, so the items and their extents are cached.

use std::collections::hash_map::Entry;

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::Result;
use crate::store::{Run, Store};

/// `lode_pattern.detail`: the ordinary support, the items, and the members unless they are the extent of the items.
#[derive(Deserialize)]
pub(super) struct PatternDetail(pub IgnoredAny, pub Vec<u32>, #[serde(default)] pub Option<Vec<u32>>);

struct StoredItem {
    name: String,
    implied_by: Option<u32>,
    extent: Vec<u32>,
}

/// The sorted item ids of a pattern, and the names of its first members.
pub(super) struct PatternSample {
    pub items: Vec<u32>,
    pub members: Vec<String>,
}

pub(super) struct ItemReader<'a> {
    store: &'a Store,
    run: &'a Run,
    items: FxHashMap<u32, StoredItem>,
}

impl<'a> ItemReader<'a> {
    pub(super) fn new(store: &'a Store, run: &'a Run) -> Self {
        Self { store, run, items: FxHashMap::default() }
    }

    pub(super) fn read_pattern(&mut self, pattern_id: i64, max_member_count: usize) -> Result<PatternSample> {
        let connection = self.store.connection();
        let mut statement = connection.prepare_cached("SELECT detail FROM lode_pattern WHERE id = ?")?;
        let detail: String = statement.query_one([pattern_id], |row| row.get(0))?;
        let PatternDetail(_, items, members) = serde_json::from_str(&detail)?;
        items.iter().try_for_each(|&item| self.load_item(item))?;
        let members = members.unwrap_or_else(|| {
            let extents =
                items.iter().map(|item| &self.items[item].extent).sorted_by_key(|extent| extent.len()).collect_vec();
            let has_all_items = |node: &u32| extents[1..].iter().all(|extent| extent.binary_search(node).is_ok());
            extents.iter().take(1).copied().flatten().copied().filter(has_all_items).take(max_member_count).collect()
        });
        let mut statement = connection.prepare_cached("SELECT name FROM lode_node WHERE graph_id = ? AND id = ?")?;
        let read_name = |node| statement.query_one((self.run.graph.id, node), |row| row.get(0));
        Ok(PatternSample { items, members: members.into_iter().take(max_member_count).map(read_name).try_collect()? })
    }

    /// Returns the names of the antecedent of a rule and of the items that it adds, given the items of its `pattern`.
    /// Implied bounds are omitted, unless the rule adds only those.
    pub(super) fn read_rule_sides(&self, rule_id: i64, pattern: &[u32]) -> Result<[Vec<String>; 2]> {
        let mut statement = self.store.connection().prepare_cached("SELECT detail FROM lode_rule WHERE id = ?")?;
        let detail: String = statement.query_one([rule_id], |row| row.get(0))?;
        let (_, _, antecedent): (IgnoredAny, IgnoredAny, Vec<u32>) = serde_json::from_str(&detail)?;
        let (antecedent, added_items): (Vec<u32>, Vec<u32>) =
            pattern.iter().partition(|item| antecedent.contains(item));
        let added_names = Some(self.list_names(&added_items, pattern)).filter(|names| !names.is_empty());
        Ok([
            self.list_names(&antecedent, &antecedent),
            added_names.unwrap_or_else(|| self.list_names(&added_items, &[])),
        ])
    }

    /// Returns the names of `items`, which are of a pattern that was read, without the bounds that `context` implies.
    pub(super) fn list_names(&self, items: &[u32], context: &[u32]) -> Vec<String> {
        let items = items.iter().map(|item| &self.items[item]);
        let explicit_items = items.filter(|item| item.implied_by.is_none_or(|tighter| !context.contains(&tighter)));
        explicit_items.map(|item| item.name.clone()).collect()
    }

    fn load_item(&mut self, id: u32) -> Result<()> {
        if let Entry::Vacant(entry) = self.items.entry(id) {
            let sql = "SELECT name, implied_by, nodes FROM lode_closed_item WHERE run_id = ? AND id = ?";
            let (name, implied_by, nodes): (_, _, String) =
                self.store.connection().prepare_cached(sql)?.query_one((self.run.id, id), |row| row.try_into())?;
            entry.insert(StoredItem { name, implied_by, extent: serde_json::from_str(&nodes)? });
        }
        Ok(())
    }
}
