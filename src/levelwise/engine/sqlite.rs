//! Execution of plans in SQLite, one plan to a thread, and an expensive statement in partitions. Finished tables are
//! immutable arrays that all threads read.

use std::sync::Arc;

use super::planner::{Planner, StockStatements};
use super::{Engine, NativeCall, Plan, RowsCallback};
use crate::Result;
use crate::levelwise::{Contents, CostModel, Counting, Execution, Table};
use crate::search::{Ratio, RunContext};
use crate::sql::{Dialect, FrequencyTable, PartitionedQuery, Relation, SqliteExecutor};

/// The estimated cost of one partition of a statement, and the maximum number of partitions for each thread.
const PARTITION_COST: f64 = 50_000.0;
const PARTITIONS_PER_THREAD: usize = 8;

pub(crate) struct SqliteEngine {
    executor: SqliteExecutor,
    planner: Planner,
    max_partitions: usize,
}

impl SqliteEngine {
    pub(crate) fn new(counting: Counting, model: &CostModel, context: &RunContext) -> Self {
        let (executor, planner) = (SqliteExecutor::new(context), Planner::new(counting, model.edge_count()));
        Self { executor, planner, max_partitions: PARTITIONS_PER_THREAD * context.thread_count() }
    }

    fn execute_plan(&self, plan: Plan, statements: StockStatements) -> Result<FrequencyTable> {
        if statements == StockStatements::Candidates {
            plan.candidates.iter().try_for_each(|table| self.execute_table(table).map(drop))?;
        }
        let relation = match plan.native.filter(|_| statements != StockStatements::All) {
            Some(create_call) => self.execute_call(&plan.count, create_call())?,
            None => self.execute_table(&plan.count)?,
        };
        Ok(relation.as_table().filter_and_sort(|key, _| (plan.is_result)(key)))
    }

    /// Returns the rows of `table`. Executes its statement and those of its inputs, unless a thread has done so.
    fn execute_table(&self, table: &Table) -> Result<Arc<Relation>> {
        // Each pass advances the state by one step. It holds no lock while it waits, so it cannot deadlock.
        loop {
            let mut contents = table.lock_contents();
            match &*contents {
                Contents::Local(relation) => return Ok(relation.clone()),
                Contents::Deferred(_) => {
                    let rows = contents.take_deferred_rows();
                    let execution = Execution::Native { row_count: rows.len(), call: None };
                    store_rows(table, &mut contents, rows, execution);
                }
                Contents::Pending(inputs) => {
                    let inputs = inputs.clone();
                    drop(contents);
                    let inputs = inputs.iter().map(|input| self.execute_table(input)).collect::<Result<_>>()?;
                    if let contents @ Contents::Pending(_) = &mut *table.lock_contents() {
                        *contents = Contents::Running(Arc::new(self.partition_query(table, inputs)));
                    }
                }
                Contents::Running(query) => {
                    let query = query.clone();
                    drop(contents);
                    query.execute(&table.statement.sql, &self.executor)?;
                    if let contents @ Contents::Running(_) = &mut *table.lock_contents() {
                        let rows = query.take_rows();
                        let execution = Execution::Sql { row_count: rows.len() };
                        store_rows(table, contents, rows, execution);
                    }
                }
                #[cfg(feature = "trino")]
                Contents::Remote(_) => unreachable!("a run has one engine, so {} is not remote", table.name()),
            }
        }
    }

    fn partition_query(&self, table: &Table, inputs: Vec<Arc<Relation>>) -> PartitionedQuery {
        let partition_count = self.max_partitions.min((table.estimate.cost / PARTITION_COST) as usize);
        PartitionedQuery::new(inputs, table.columns.len(), table.statement.partition_key.as_ref(), partition_count)
    }

    fn execute_call(&self, table: &Table, NativeCall { select, relations }: NativeCall) -> Result<Arc<Relation>> {
        let sql = select.into_sql();
        let rows = self.executor.query_frequencies(&sql, &relations, table.columns.len())?;
        let execution = Execution::Native { row_count: rows.len(), call: Some(sql) };
        Ok(store_rows(table, &mut table.lock_contents(), rows, execution))
    }
}

fn store_rows(table: &Table, contents: &mut Contents, rows: FrequencyTable, execution: Execution) -> Arc<Relation> {
    let relation = Relation::from_table(table.name().to_owned(), table.columns.clone(), rows, Ratio::ZERO);
    table.statement.record_execution(execution);
    *contents = Contents::Local(relation.clone());
    relation
}

impl Engine for SqliteEngine {
    fn get_dialect(&self) -> Dialect {
        Dialect::Sqlite
    }

    fn schedule_stock_count(&mut self, count: &Arc<Table>) -> bool {
        self.planner.schedule_count(count)
    }

    fn execute_plans(&mut self, plans: Vec<Plan>, context: &RunContext, on_rows: &mut RowsCallback) -> Result<()> {
        // All choices precede the execution, so that they do not depend on the progress of the threads.
        let choices: Vec<_> = plans.iter().map(|plan| self.planner.choose_statements(plan)).collect();
        let execute_plan = |(plan, statements)| self.execute_plan(plan, statements);
        context.par_map_ordered(plans.into_iter().zip(choices), execute_plan, on_rows)
    }
}
