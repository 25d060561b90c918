//! Relations that generated SQL can reference: a materialized frequency table, or a function that computes one.

use std::hash::BuildHasher;
use std::sync::{Arc, Mutex, OnceLock};

use fixedbitset::FixedBitSet;
use hashbrown::HashTable;
use rustc_hash::FxBuildHasher;

use super::FrequencyTable;
use super::group_index::{ColumnMask, GroupIndex};
use crate::Result;
use crate::search::Ratio;

/// The allowed ids of each key column, or `None` if the statement does not restrict the column.
pub(crate) type ColumnFilters = [Option<FixedBitSet>];

type CountFunction = dyn Fn(u64, &ColumnFilters) -> Result<FrequencyTable> + Send + Sync;

/// A named relation. Its SQL columns are `columns`, then `n` (the count), `id` (the row index) and `threshold`.
pub(crate) struct Relation {
    pub(crate) name: String,
    pub(crate) columns: Vec<String>,
    pub(super) source: RelationSource,
}

pub(super) enum RelationSource {
    Table {
        rows: Arc<FrequencyTable>,
        /// Maps a key to its row index. Built on the first lookup.
        key_index: OnceLock<HashTable<u32>>,
        /// The secondary indices that statements have needed so far.
        group_indices: Mutex<Vec<Arc<GroupIndex>>>,
        /// The column `threshold` is `ceil(threshold_ratio * n)`, which SQL cannot compute without overflow.
        threshold_ratio: Ratio,
    },
    /// Called as `name(threshold)`, returns the rows with `n >= threshold`.
    Function(Box<CountFunction>),
}

impl Relation {
    pub(crate) fn from_table(
        name: String,
        columns: Vec<String>,
        rows: FrequencyTable,
        threshold_ratio: Ratio,
    ) -> Arc<Self> {
        let source = RelationSource::Table {
            rows: Arc::new(rows),
            key_index: OnceLock::new(),
            group_indices: Mutex::default(),
            threshold_ratio,
        };
        Arc::new(Self { name, columns, source })
    }

    /// Creates a table function. The predicates `column IN (…)` and `column = …` are pushed down to `count_rows`.
    pub(crate) fn from_function(
        name: String,
        columns: Vec<String>,
        count_rows: impl Fn(u64, &ColumnFilters) -> Result<FrequencyTable> + Send + Sync + 'static,
    ) -> Arc<Self> {
        Arc::new(Self { name, columns, source: RelationSource::Function(Box::new(count_rows)) })
    }

    pub(crate) fn row_count(&self) -> usize {
        self.as_table().len()
    }

    pub(crate) fn as_table(&self) -> &FrequencyTable {
        let RelationSource::Table { rows, .. } = &self.source else { unreachable!("{} is not a table", self.name) };
        rows
    }

    /// Returns the index of a table on `columns`, and builds it on first use.
    pub(super) fn get_group_index(&self, columns: ColumnMask) -> Arc<GroupIndex> {
        let RelationSource::Table { rows, group_indices, .. } = &self.source else {
            unreachable!("{} is not a table", self.name)
        };
        let mut indices = group_indices.lock().expect("the index mutex is not poisoned");
        match indices.iter().find(|index| index.columns == columns) {
            Some(index) => index.clone(),
            None => indices.push_mut(Arc::new(GroupIndex::new(rows, columns))).clone(),
        }
    }

    /// Returns the index of the row whose key is `key`.
    #[inline]
    pub(crate) fn find_row(&self, key: &[u32]) -> Option<usize> {
        let RelationSource::Table { rows, key_index, .. } = &self.source else { return None };
        let key_index = key_index.get_or_init(|| {
            let hash = |&row: &u32| FxBuildHasher.hash_one(rows.key(row as usize));
            let mut key_index = HashTable::with_capacity(rows.len());
            for row in 0..rows.len() as u32 {
                key_index.insert_unique(hash(&row), row, hash);
            }
            key_index
        });
        let has_key = |&row: &u32| rows.key(row as usize).iter().eq(key);
        key_index.find(FxBuildHasher.hash_one(key), has_key).map(|&row| row as usize)
    }
}
