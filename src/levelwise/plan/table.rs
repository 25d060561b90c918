//! A node of a relational plan: a statement, its cost estimate, and its rows once an engine has executed it.

use std::sync::{Arc, Mutex, MutexGuard};

use smallvec::SmallVec;

use super::statement::Statement;
use crate::sql::{FrequencyTable, PartitionedQuery, Relation};

/// A table's row count at a node is proportional to `out_degree^skew[0] * in_degree^skew[1]`.
pub(crate) type Skew = [usize; 2];

#[derive(Clone, Debug, Default)]
pub(crate) struct Estimate {
    pub rows: f64,
    /// Without the cost of the inputs.
    pub cost: f64,
    /// For each key column. A missing entry means a uniform distribution.
    pub skews: SmallVec<Skew, 4>,
}

impl Estimate {
    /// Whether the statement takes long enough, about 10 ms, to justify a plan with more statements.
    pub(crate) fn is_expensive(&self) -> bool {
        self.cost >= 100_000.0
    }
}

pub(crate) struct Table {
    pub statement: Arc<Statement>,
    /// The key columns, which hold ids and identify a row.
    pub columns: Vec<String>,
    /// Whether a column `n` follows the keys.
    pub has_count: bool,
    pub estimate: Estimate,
    contents: Mutex<Contents>,
}

/// Execution replaces `Pending`, which frees the rows of each input that no other table or plan needs.
pub(crate) enum Contents {
    /// Not executed yet. Holds the tables that the statement reads.
    Pending(Vec<Arc<Table>>),
    /// Part of the graph in memory, not converted to rows yet.
    Deferred(Box<dyn FnOnce() -> FrequencyTable + Send>),
    /// SQLite is executing the statement.
    Running(Arc<PartitionedQuery>),
    Local(Arc<Relation>),
    /// The SELECT that reads the rows on a cluster.
    #[cfg(feature = "trino")]
    Remote(String),
}

impl Contents {
    /// Returns the rows of a deferred table. The caller must then set the contents.
    pub(crate) fn take_deferred_rows(&mut self) -> FrequencyTable {
        let Self::Deferred(list_rows) = std::mem::replace(self, Self::Pending(Vec::new())) else {
            unreachable!("the table is deferred")
        };
        list_rows()
    }
}

impl Table {
    /// Defines a table whose `statement` reads `inputs`.
    pub(crate) fn new(
        statement: Statement,
        inputs: Vec<Arc<Self>>,
        columns: Vec<String>,
        has_count: bool,
        estimate: Estimate,
    ) -> Arc<Self> {
        let mut statement = Statement { estimated_rows: Some(estimate.rows), ..statement };
        statement.inputs.extend(inputs.iter().map(|input| input.statement.clone()));
        let contents = Mutex::new(Contents::Pending(inputs));
        Arc::new(Self { statement: Arc::new(statement), columns, has_count, estimate, contents })
    }

    /// Defines a table without a count or an estimate. `columns` separates the names with a comma and a space.
    #[cfg(feature = "trino")]
    pub(crate) fn from_sql(name: &str, columns: &str, sql: impl Into<String>, inputs: Vec<Arc<Self>>) -> Arc<Self> {
        let statement = Statement::new(super::statement::Purpose::Graph, name, "the graph", sql.into());
        let columns = columns.split_terminator(", ").map(str::to_owned).collect();
        Self::new(statement, inputs, columns, false, Estimate::default())
    }

    /// Names the rows that `select` reads on a cluster.
    #[cfg(feature = "trino")]
    pub(crate) fn from_remote(name: &str, select: String) -> Arc<Self> {
        let table = Self::from_sql(name, "", &select, Vec::new());
        *table.lock_contents() = Contents::Remote(select);
        table
    }

    pub(crate) fn name(&self) -> &str {
        &self.statement.name
    }

    /// The row count of an executed table, and otherwise 0.
    pub(crate) fn row_count(&self) -> usize {
        self.statement.get_row_count().unwrap_or(0)
    }

    /// The rows, if SQLite has computed them.
    pub(crate) fn get_relation(&self) -> Option<Arc<Relation>> {
        if let Contents::Local(relation) = &*self.lock_contents() { Some(relation.clone()) } else { None }
    }

    pub(crate) fn lock_contents(&self) -> MutexGuard<'_, Contents> {
        self.contents.lock().expect("the mutex of a table is not poisoned")
    }
}
