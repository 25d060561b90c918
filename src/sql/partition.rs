//! Executes one statement on several threads, as a cluster does: its first table is hash-partitioned, and the unchanged
//! statement runs once for each partition.

use std::hash::{BuildHasher, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use itertools::Itertools;
use rayon::prelude::*;
use rustc_hash::FxBuildHasher;
use sqlparser::ast::{Expr, SelectItem, TableFactor};

use super::{FrequencyTable, Relation, Select, SqliteExecutor};
use crate::Result;
use crate::search::Ratio;

/// Columns of a statement's first table, such that rows which differ in them never contribute to the same result row.
pub(crate) struct PartitionKey {
    table: String,
    columns: Vec<String>,
}

impl PartitionKey {
    /// `select` must have no subquery, and must group by each plain column that it selects, if it aggregates.
    pub(crate) fn find(select: &Select) -> Option<Self> {
        let body = select.get_simple_body()?;
        let [from] = &body.from[..] else { return None };
        let TableFactor::Table { name, alias: None, .. } = &from.relation else { return None };
        // A self-join needs the whole table.
        let is_first_table =
            |factor: &TableFactor| matches!(factor, TableFactor::Table { name: other, .. } if other == name);
        if from.joins.iter().any(|join| is_first_table(&join.relation)) {
            return None;
        }
        let (table, mut columns) = (name.to_string(), Vec::new());
        for item in &body.projection {
            let (SelectItem::UnnamedExpr(value) | SelectItem::ExprWithAlias { expr: value, .. }) = item else {
                return None;
            };
            match value {
                Expr::Function(function) if function.over.is_some() => return None,
                Expr::CompoundIdentifier(parts) if parts[0].value == table => columns.push(parts[1].value.clone()),
                _ => {}
            }
        }
        Some(Self { table, columns })
    }

    /// Returns the inputs of each partition, or `None` if the key has no key column of its table.
    fn split_inputs(&self, inputs: &[Arc<Relation>], partition_count: usize) -> Option<Vec<Vec<Arc<Relation>>>> {
        let (index, table) = inputs.iter().find_position(|input| input.name == self.table)?;
        let columns = table.columns.iter().positions(|column| self.columns.contains(column)).collect_vec();
        if columns.is_empty() {
            return None;
        }
        let mut partitions = vec![FrequencyTable::new(table.columns.len()); partition_count];
        for (key, count) in table.as_table().iter() {
            let mut hasher = FxBuildHasher.build_hasher();
            columns.iter().for_each(|&column| hasher.write_u32(key[column]));
            partitions[hasher.finish() as usize % partition_count].push(key, count);
        }
        let replace_table = |rows| {
            let mut inputs = inputs.to_vec();
            inputs[index] = Relation::from_table(table.name.clone(), table.columns.clone(), rows, Ratio::ZERO);
            inputs
        };
        Some(partitions.into_iter().filter(|rows| !rows.is_empty()).map(replace_table).collect())
    }
}

/// A statement in progress. Each thread that needs its rows takes part in the execution, so none has to own it.
pub(crate) struct PartitionedQuery {
    /// The number of key columns of the result.
    width: usize,
    partitions: Vec<Mutex<Partition>>,
}

enum Partition {
    /// Holds the relations that the statement reads.
    Pending(Vec<Arc<Relation>>),
    Finished(FrequencyTable),
}

impl PartitionedQuery {
    /// Without a `key`, there is one partition.
    pub(crate) fn new(
        inputs: Vec<Arc<Relation>>,
        width: usize,
        key: Option<&PartitionKey>,
        partition_count: usize,
    ) -> Self {
        let key = key.filter(|_| partition_count > 1);
        let partitions = key.and_then(|key| key.split_inputs(&inputs, partition_count)).unwrap_or_else(|| vec![inputs]);
        Self { width, partitions: partitions.into_iter().map(Partition::Pending).map(Mutex::new).collect() }
    }

    /// Returns when all partitions are finished. The caller must hold no lock, because rayon may run any other task on
    /// this thread meanwhile. `sql` must call no table function, for the same reason.
    pub(crate) fn execute(&self, sql: &str, executor: &SqliteExecutor) -> Result<()> {
        let finish_partition = |mut partition: MutexGuard<Partition>| {
            if let Partition::Pending(inputs) = &*partition {
                *partition = Partition::Finished(executor.query_frequencies(sql, inputs, self.width)?);
            }
            Ok(())
        };
        let partitions = self.partitions.par_iter().with_max_len(1);
        partitions.try_for_each(|partition| partition.try_lock().map_or(Ok(()), finish_partition))?;
        // Wait for the partitions of other threads, and repeat those that failed, in order to return their error.
        self.partitions.iter().map(lock_partition).try_for_each(finish_partition)
    }

    /// Moves the rows out. Call it once, after [`Self::execute`] has succeeded.
    pub(crate) fn take_rows(&self) -> FrequencyTable {
        let take_partition = |partition| match &mut *lock_partition(partition) {
            Partition::Finished(rows) => std::mem::take(rows),
            Partition::Pending(_) => unreachable!("`execute` finishes every partition"),
        };
        let concatenate = |mut rows: FrequencyTable, other: FrequencyTable| {
            rows.append(&other);
            rows
        };
        self.partitions.iter().map(take_partition).reduce(concatenate).unwrap_or(FrequencyTable::new(self.width))
    }
}

fn lock_partition(partition: &Mutex<Partition>) -> MutexGuard<'_, Partition> {
    partition.lock().expect("the mutex of a partition is not poisoned")
}
