//! Execution of plans on Trino.
//!
//! Every Trino statement has a fixed cost of about one second, so tables that do not read each other form a *batch*:
//! one cluster table with the columns `table_id`, `k1`, `k2`, … and `n`. The rows stay on the cluster, and only those
//! of the frequency tables are also fetched.

use std::sync::Arc;

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Engine, Plan, RowsCallback};
use crate::levelwise::{Contents, Execution, Table};
use crate::pattern::tree::Key;
use crate::search::{RunContext, StopReason};
use crate::sql::trino::{TrinoError, Workspace};
use crate::sql::{Dialect, FrequencyTable};
use crate::{Error, Result};

/// Trino runs each table scan as one or two stages, and by default permits 150 stages in a statement.
const MAX_SCANS_PER_STATEMENT: usize = 48;

/// The errors after which a smaller batch may succeed.
const RESOURCE_ERRORS: [&str; 5] = [
    "QUERY_HAS_TOO_MANY_STAGES",
    "QUERY_TEXT_TOO_LARGE",
    "EXCEEDED_LOCAL_MEMORY_LIMIT",
    "EXCEEDED_GLOBAL_MEMORY_LIMIT",
    "OPTIMIZER_TIMEOUT",
];

pub(crate) struct TrinoEngine<'a> {
    pub workspace: Workspace<'a>,
    max_scans: usize,
    /// The number of fetched rows that will be stored.
    result_count: u64,
}

/// A cluster table. `table_id` is an index into `tables`.
struct Batch<'t> {
    name: String,
    tables: &'t [Arc<Table>],
}

impl<'a> TrinoEngine<'a> {
    pub(crate) fn new(workspace: Workspace<'a>) -> Self {
        Self { workspace, max_scans: MAX_SCANS_PER_STATEMENT, result_count: 0 }
    }

    /// Executes `inputs`, and returns `select` with a WITH clause that defines them.
    pub(crate) fn prepare_select(
        &mut self,
        select: &str,
        inputs: &[Arc<Table>],
        context: &RunContext,
    ) -> Result<String> {
        self.execute_tables(inputs, context)?;
        Ok(format!("{} {select}", generate_with_clause(inputs)))
    }

    /// Makes `tables` and their direct and indirect inputs available on the cluster.
    pub(crate) fn execute_tables(&mut self, tables: &[Arc<Table>], context: &RunContext) -> Result<()> {
        let (mut stages, mut depths) = (Vec::new(), FxHashMap::default());
        for table in tables {
            self.assign_stage(table, &mut stages, &mut depths, context)?;
        }
        for mut remaining in stages.iter().map(Vec::as_slice) {
            while !remaining.is_empty() {
                let batch = self.execute_batch(&mut remaining, context)?;
                self.fetch_row_counts(&batch, context)?;
            }
        }
        Ok(())
    }

    /// Adds `table`, if it is pending, to the first stage after those of its inputs. Returns the number of stages that
    /// must run before it can be read. A table of the graph in memory is uploaded at once.
    fn assign_stage(
        &mut self,
        table: &Arc<Table>,
        stages: &mut Vec<Vec<Arc<Table>>>,
        depths: &mut FxHashMap<String, usize>,
        context: &RunContext,
    ) -> Result<usize> {
        if let Some(&depth) = depths.get(table.name()) {
            return Ok(depth);
        }
        let mut contents = table.lock_contents();
        let inputs = match &*contents {
            Contents::Pending(inputs) => inputs,
            Contents::Deferred(_) => {
                let rows = contents.take_deferred_rows();
                let keys = rows.iter().map(|(key, _)| key);
                let name = self.workspace.upload_table(table.name(), &table.columns, keys, context)?;
                table.statement.record_execution(Execution::Native { row_count: rows.len(), call: None });
                *contents = Contents::Remote(format!("SELECT * FROM {name}"));
                return Ok(0);
            }
            _ => return Ok(0),
        };
        let mut stage = 0;
        for input in inputs {
            stage = stage.max(self.assign_stage(input, stages, depths, context)?);
        }
        stages.resize_with(stages.len().max(stage + 1), Vec::new);
        stages[stage].push(table.clone());
        depths.insert(table.name().to_owned(), stage + 1);
        Ok(stage + 1)
    }

    /// Executes a non-empty prefix of `queue` as one statement, and removes it from `queue`.
    fn execute_batch<'t>(&mut self, queue: &mut &'t [Arc<Table>], context: &RunContext) -> Result<Batch<'t>> {
        let is_resource_error =
            |error: &Error| TrinoError::get_query_error_name(error).is_some_and(|name| RESOURCE_ERRORS.contains(&name));
        let count_scans = |table: &Arc<Table>| table.statement.sql.matches(" JOIN ").count() + 1;
        loop {
            let scan_counts = queue.iter().map(count_scans).scan(0, |total, count| {
                *total += count;
                Some(*total)
            });
            let (tables, rest) =
                queue.split_at(scan_counts.take_while(|&total| total <= self.max_scans).count().max(1));
            match self.workspace.create_table_as("frequencies", &generate_batch_sql(tables), context) {
                Err(error) if tables.len() > 1 && is_resource_error(&error) => {
                    tracing::info!("counting fewer templates at once, since {error}");
                    self.max_scans = tables.iter().map(count_scans).sum::<usize>() / 2;
                }
                name => {
                    let name = name?;
                    for (id, table) in tables.iter().enumerate() {
                        let keys = (1..).zip(&table.columns).map(|(number, column)| format!("k{number} AS {column}, "));
                        let select = format!("SELECT {}n FROM {name} WHERE table_id = {id}", keys.format(""));
                        *table.lock_contents() = Contents::Remote(select);
                    }
                    *queue = rest;
                    return Ok(Batch { name, tables });
                }
            }
        }
    }

    fn fetch_row_counts(&self, batch: &Batch, context: &RunContext) -> Result<()> {
        let sql = format!("SELECT count(*), table_id FROM {} GROUP BY table_id", batch.name);
        let rows = self.workspace.query_rows::<[usize; 2]>(&sql, context)?;
        for (id, table) in batch.tables.iter().enumerate() {
            let row_count = rows.iter().find(|row| row[1] == id).map_or(0, |row| row[0]);
            table.statement.record_execution(Execution::Sql { row_count });
        }
        Ok(())
    }

    /// Fetches the frequency tables of `plans`. If `max_results` stops that, the rows before the limit are passed on.
    fn fetch_results(
        &mut self,
        batch: &Batch,
        plans: &[Plan],
        context: &RunContext,
        on_rows: &mut RowsCallback,
    ) -> Result<()> {
        let max_results = context.limits().max_results;
        let mut results = batch.tables.iter().map(|table| (0, FrequencyTable::new(table.columns.len()))).collect_vec();
        let keys = (1..=get_max_width(batch.tables)).map(|number| format!(", k{number}")).join("");
        let sql = format!("SELECT table_id, n{keys} FROM {}", batch.name);
        let outcome = self.workspace.for_each_row(&sql, context, |row: Vec<u64>| {
            let (id, key, count) = decode_row(&row, batch.tables)
                .ok_or_else(|| self.workspace.build_protocol_error("a row fits no template"))?;
            results[id].0 += 1;
            if (plans[id].is_result)(&key) {
                results[id].1.push(&key, count);
                self.result_count += u64::from(plans[id].is_stored);
            }
            if self.result_count > max_results { Err(Error::Stopped(StopReason::MaxResults)) } else { Ok(()) }
        });
        if outcome.is_ok() || self.result_count > max_results {
            for (table, (row_count, rows)) in batch.tables.iter().zip(results) {
                table.statement.record_execution(Execution::Sql { row_count });
                on_rows(rows.filter_and_sort(|_, _| true))?;
                context.advance(1);
            }
        }
        outcome.map(drop)
    }
}

impl Engine for TrinoEngine<'_> {
    fn get_dialect(&self) -> Dialect {
        Dialect::Trino
    }

    fn schedule_stock_count(&mut self, _count: &Arc<Table>) -> bool {
        true
    }

    fn execute_plans(&mut self, plans: Vec<Plan>, context: &RunContext, on_rows: &mut RowsCallback) -> Result<()> {
        let tables = plans.iter().map(|plan| plan.count.clone()).collect_vec();
        self.execute_tables(&list_inputs(&tables), context)?;
        let mut remaining = &tables[..];
        while !remaining.is_empty() {
            let plans = &plans[tables.len() - remaining.len()..];
            let batch = self.execute_batch(&mut remaining, context)?;
            self.fetch_results(&batch, plans, context, on_rows)?;
        }
        Ok(())
    }
}

fn list_inputs(tables: &[Arc<Table>]) -> Vec<Arc<Table>> {
    let get_inputs = |table: &Arc<Table>| match &*table.lock_contents() {
        Contents::Pending(inputs) => inputs.clone(),
        _ => Vec::new(),
    };
    tables.iter().flat_map(get_inputs).collect()
}

fn get_max_width(tables: &[Arc<Table>]) -> usize {
    tables.iter().map(|table| table.columns.len()).max().unwrap_or(0)
}

/// Maps the names of the executed `tables` to cluster tables.
fn generate_with_clause(tables: &[Arc<Table>]) -> String {
    let definitions = tables.iter().unique_by(|table| table.name()).map(|table| match &*table.lock_contents() {
        Contents::Remote(select) => format!("{} AS ({select})", table.name()),
        _ => unreachable!("an earlier stage has executed {}", table.name()),
    });
    format!("WITH {}", definitions.format(", "))
}

fn generate_batch_sql(tables: &[Arc<Table>]) -> String {
    let mut selects = tables.iter().enumerate().map(|(id, table)| {
        let get_key = |index: usize| table.columns.get(index).map_or("0", String::as_str);
        let keys = (0..get_max_width(tables)).map(|index| format!("{} AS k{}, ", get_key(index), index + 1)).join("");
        let count = if table.has_count { "n" } else { "1 AS n" };
        format!("SELECT {id} AS table_id, {keys}{count} FROM ({}) {}", table.statement.sql, table.name())
    });
    format!("{} {}", generate_with_clause(&list_inputs(tables)), selects.join(" UNION ALL "))
}

/// Returns the table index, the key and the count of a fetched row, or `None` if it is invalid.
fn decode_row(row: &[u64], tables: &[Arc<Table>]) -> Option<(usize, Key, u64)> {
    let [id, count, values @ ..] = row else { return None };
    let values = values.get(..tables.get(*id as usize)?.columns.len())?;
    Some((*id as usize, values.iter().map(|&value| u32::try_from(value).ok()).collect::<Option<_>>()?, *count))
}
