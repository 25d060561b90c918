//! The engines that execute the plans of one level: SQLite in this process, or a Trino cluster.

mod planner;
mod sqlite;
#[cfg(feature = "trino")]
mod trino;

use std::sync::Arc;

use sqlite::SqliteEngine;
#[cfg(feature = "trino")]
pub(crate) use trino::TrinoEngine;

use super::options::Counting;
use super::plan::{CostModel, Table};
use crate::Result;
use crate::search::RunContext;
#[cfg(feature = "trino")]
use crate::sql::trino::{TrinoConfig, Workspace};
use crate::sql::{self, Dialect, FrequencyTable, Relation, Select};

type KeyFilter<'a> = dyn Fn(&[u32]) -> bool + Send + 'a;

/// The relational plan of one template.
pub(crate) struct Plan<'a> {
    /// The factors of its candidate table.
    pub candidates: Vec<Arc<Table>>,
    /// Its frequency table, which reads the candidates.
    pub count: Arc<Table>,
    /// Creates a statement that gets the rows of `count` from Rust code. It is called after the candidates that are
    /// worth their cost have been executed. `None` if there is no such code.
    pub native: Option<Box<dyn Fn() -> NativeCall + Send + 'a>>,
    /// Selects the rows of `count` that the caller receives. The table keeps all rows, for the joins of later levels.
    pub is_result: Box<KeyFilter<'a>>,
    /// Whether each selected row will be stored, so that `max_results` limits their number.
    #[cfg_attr(not(feature = "trino"), allow(dead_code))]
    pub is_stored: bool,
}

impl Plan<'_> {
    /// The plan that executes the stock statements of `count`, and returns all of its rows.
    pub(crate) fn from_table(count: Arc<Table>) -> Self {
        Self { candidates: Vec::new(), count, native: None, is_result: Box::new(|_| true), is_stored: false }
    }
}

/// A SELECT on a table function, and the relations that it references.
pub(crate) struct NativeCall {
    pub select: Select,
    pub relations: Vec<Arc<Relation>>,
}

impl NativeCall {
    /// Selects all rows of a counting function: `SELECT c1, n FROM count_f7(25)`.
    pub(crate) fn new(function: Arc<Relation>, min_count: u64) -> Self {
        let columns = function.columns.iter().map(String::as_str).chain(["n"]).map(sql::identifier);
        let table = sql::call_table_function(&function.name, sql::integer_literal(min_count));
        Self { select: Select::from_table(table).columns(columns), relations: vec![function] }
    }
}

/// Receives the sorted result rows of each plan, in the order of the plans.
pub(crate) type RowsCallback<'a> = dyn FnMut(FrequencyTable) -> Result<()> + 'a;

pub(crate) trait Engine {
    fn get_dialect(&self) -> Dialect;

    /// Whether the stock statements of `count` are worth their cost. It is for a caller that counts natively otherwise.
    fn schedule_stock_count(&mut self, count: &Arc<Table>) -> bool;

    /// Executes `plans`, none of which may read the frequency table of another.
    fn execute_plans(&mut self, plans: Vec<Plan>, context: &RunContext, on_rows: &mut RowsCallback) -> Result<()>;

    /// As [`Self::execute_plans`], and returns the result rows of all plans.
    fn collect_rows(&mut self, plans: Vec<Plan>, context: &RunContext) -> Result<Vec<FrequencyTable>> {
        let mut results = Vec::new();
        self.execute_plans(plans, context, &mut |rows| {
            results.push(rows);
            Ok(())
        })?;
        Ok(results)
    }
}

/// The engine that the options of a run name, for a graph in memory.
pub(crate) enum EngineChoice {
    Sqlite(Counting),
    /// The tables of the graph are uploaded when a plan first reads them.
    #[cfg(feature = "trino")]
    Trino(Box<TrinoConfig>),
}

impl EngineChoice {
    pub(crate) fn open_engine(&self, model: &CostModel, context: &RunContext) -> Result<Box<dyn Engine + '_>> {
        Ok(match self {
            Self::Sqlite(counting) => Box::new(SqliteEngine::new(*counting, model, context)),
            #[cfg(feature = "trino")]
            Self::Trino(config) => Box::new(TrinoEngine::new(Workspace::open(config, context)?)),
        })
    }
}
