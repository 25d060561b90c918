//! The column `result_key`: a hash of a result's notation, which identifies it across runs and graphs.
//!
//! It is stored, because SQLite builds an automatic index for a join only on a stored column.

use rusqlite::Connection;
use rusqlite::functions::FunctionFlags;
use rusqlite::types::ValueRef;
use rustc_hash::FxHashMap;

use super::batch::{RowBatch, hash_bytes};
use super::metadata::ResultKind;
use crate::Result;

#[inline]
fn combine_keys(first: i64, second: i64) -> i64 {
    hash_bytes([first, second].map(i64::to_le_bytes).as_flattened())
}

/// Registers `lode_key(...)` for migrations. It combines its arguments, which are texts or keys, and skips NULL.
pub(super) fn register_key_function(connection: &Connection) -> Result<()> {
    Ok(connection.create_scalar_function("lode_key", -1, FunctionFlags::SQLITE_DETERMINISTIC, |context| {
        let keys = (0..context.len()).filter_map(|index| match context.get_raw(index) {
            ValueRef::Integer(key) => Some(key),
            ValueRef::Text(text) => Some(hash_bytes(text)),
            _ => None,
        });
        Ok(keys.reduce(combine_keys))
    })?)
}

/// Computes the keys of one run's results, in the order of their ids.
pub(super) struct KeyAssigner {
    first_id: i64,
    /// By id from `first_id`, up to the run's last pattern.
    pattern_keys: Vec<i64>,
    /// The keys of patterns of a parent run, by id.
    parent_keys: FxHashMap<i64, i64>,
}

impl KeyAssigner {
    pub(super) fn new(first_id: i64) -> Self {
        Self { first_id, pattern_keys: Vec::new(), parent_keys: FxHashMap::default() }
    }

    /// Sets the keys of `batch`, whose first row has `first_id`, if it holds patterns or rules.
    pub(super) fn assign_keys(&mut self, batch: &mut RowBatch, first_id: i64, connection: &Connection) -> Result<()> {
        let sides: &[_] = match batch.table.kind {
            Some(ResultKind::Pattern) => &[["pattern", ""]],
            Some(ResultKind::Rule) => &[["antecedent", "antecedent_id"], ["consequent", "consequent_id"]],
            _ => return Ok(()),
        };
        let sides: Vec<_> = sides.iter().map(|names| names.map(|name| batch.table.find_column(name))).collect();
        let mut keys = Vec::with_capacity(batch.len());
        for row in 0..batch.len() {
            let mut key = None;
            for &[text_column, id_column] in &sides {
                let side_key = if let Some(column) = text_column
                    && let ValueRef::Text(text) = batch.get_cell(row, column)
                {
                    hash_bytes(text)
                } else if let Some(column) = id_column
                    && let ValueRef::Integer(id) = batch.get_cell(row, column)
                {
                    self.get_pattern_key(id, connection)?
                } else {
                    continue;
                };
                key = Some(key.map_or(side_key, |key| combine_keys(key, side_key)));
            }
            keys.push(key.unwrap_or_default());
        }
        for &(row, key) in batch.key_replacements.iter().take_while(|entry| entry.0 < batch.len()) {
            keys[row] = key;
        }
        for &(row, suffix) in batch.key_suffixes.iter().take_while(|suffix| suffix.0 < batch.len()) {
            keys[row] = combine_keys(keys[row], suffix);
        }
        if batch.table.kind == Some(ResultKind::Pattern) {
            self.pattern_keys.resize((first_id - self.first_id) as usize, 0);
            self.pattern_keys.extend_from_slice(&keys);
        }
        batch.keys = keys;
        Ok(())
    }

    #[inline]
    fn get_pattern_key(&mut self, id: i64, connection: &Connection) -> Result<i64> {
        if id >= self.first_id {
            return Ok(*self.pattern_keys.get((id - self.first_id) as usize).expect("a pattern precedes its rules"));
        }
        if let Some(&key) = self.parent_keys.get(&id) {
            return Ok(key);
        }
        let key = connection
            .prepare_cached("SELECT result_key FROM lode_pattern WHERE id = ?")?
            .query_one([id], |row| row.get(0))?;
        Ok(*self.parent_keys.entry(id).or_insert(key))
    }
}
