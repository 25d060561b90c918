//! Executes generated statements on private SQLite connections, which never open the user's database.

use std::sync::{Arc, Mutex, Weak};

use rusqlite::{Connection, Row};
use rustc_hash::FxHashMap;

use super::{FrequencyTable, Relation, virtual_table};
use crate::Result;
use crate::search::RunContext;

/// The number of SQLite virtual machine instructions between cancellation checks.
const CANCELLATION_CHECK_INTERVAL: i32 = 20_000;

/// A connection pool. Threads may execute statements concurrently, each on a separate connection.
pub(crate) struct SqliteExecutor {
    idle_connections: Mutex<Vec<PooledConnection>>,
    context: RunContext,
}

struct PooledConnection {
    connection: Connection,
    /// By name. The partitions of a table have the same name, so one replaces another.
    registered_relations: FxHashMap<String, Weak<Relation>>,
}

impl SqliteExecutor {
    /// Creates an executor for statements that reference only [`Relation`]s.
    pub(crate) fn new(context: &RunContext) -> Self {
        Self { idle_connections: Mutex::default(), context: context.clone() }
    }

    /// Executes the SELECT `sql`, which may reference `relations`, and calls `visit` for each row.
    pub(crate) fn for_each_row<'a>(
        &self,
        sql: &str,
        relations: impl IntoIterator<Item = &'a Arc<Relation>>,
        mut visit: impl FnMut(&Row) -> rusqlite::Result<()>,
    ) -> Result<()> {
        tracing::debug!("{sql}");
        // Connections are pooled, not thread-local: while a table function waits for its parallel tasks, rayon may
        // start another statement on the same thread.
        let idle_connection = self.idle_connections.lock().expect("the connection pool mutex is not poisoned").pop();
        let mut pooled = idle_connection.map_or_else(|| self.open_connection(), Ok)?;
        for relation in relations {
            if pooled.registered_relations.get(&relation.name).map(Weak::as_ptr) != Some(Arc::as_ptr(relation)) {
                virtual_table::register_relation(&pooled.connection, relation)?;
                pooled.registered_relations.insert(relation.name.clone(), Arc::downgrade(relation));
            }
        }
        let result = pooled.connection.prepare(sql).and_then(|mut statement| {
            let mut rows = statement.raw_query();
            while let Some(row) = rows.next()? {
                visit(row)?;
            }
            Ok(())
        });
        self.idle_connections.lock().expect("the connection pool mutex is not poisoned").push(pooled);
        // Cancellation surfaces as a SQLite error, so report the stop reason in preference to `error`.
        result.or_else(|error| self.context.check_cancelled().and(Err(error.into())))
    }

    /// Executes a SELECT whose columns are `width` ids followed by a count. If it has no count, that of each row is 1.
    pub(crate) fn query_frequencies<'a>(
        &self,
        sql: &str,
        relations: impl IntoIterator<Item = &'a Arc<Relation>>,
        width: usize,
    ) -> Result<FrequencyTable> {
        let (mut rows, mut key) = (FrequencyTable::new(width), vec![0; width]);
        let mut has_count = None;
        self.for_each_row(sql, relations, |row| {
            for (column, id) in key.iter_mut().enumerate() {
                *id = row.get(column)?;
            }
            let has_count = *has_count.get_or_insert_with(|| row.as_ref().column_count() > width);
            rows.push(&key, if has_count { row.get(width)? } else { 1 });
            Ok(())
        })?;
        Ok(rows)
    }

    fn open_connection(&self) -> Result<PooledConnection> {
        let mut connection = Connection::open_in_memory()?;
        // A sort or a DISTINCT that is larger than `cache_size` spills to a temporary file.
        connection.execute_batch("PRAGMA cache_size = -65536")?;
        let context = self.context.clone();
        connection.progress_handler(CANCELLATION_CHECK_INTERVAL, Some(move || context.check_cancelled().is_err()))?;
        Ok(PooledConnection { connection, registered_relations: FxHashMap::default() })
    }
}
