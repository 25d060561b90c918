//! The scratch tables of one run. Trino has no temporary tables, so they are regular tables that must be dropped.

use std::fmt::Write;
use std::hash::{BuildHasher, RandomState};
use std::time::Duration;

use itertools::Itertools;
use serde::de::{DeserializeOwned, IgnoredAny};

use super::client::Client;
use super::{TrinoConfig, TrinoError};
use crate::search::RunContext;
use crate::{Error, Result};

/// Trino rejects statements longer than 1,000,000 characters.
const MAX_UPLOAD_LENGTH: usize = 900_000;

const DROP_TIMEOUT: Duration = Duration::from_secs(60);

/// Owns the scratch tables of a run, and drops them in its destructor.
pub(crate) struct Workspace<'a> {
    config: &'a TrinoConfig,
    client: Client<'a>,
    /// The table name prefix, unique to this run.
    prefix: String,
    /// The names of the tables that may exist, in creation order.
    tables: Vec<String>,
}

impl<'a> Workspace<'a> {
    /// Connects to the cluster. Fails if the address, credentials, catalog or schema in `config` is invalid.
    pub(crate) fn open(config: &'a TrinoConfig, context: &RunContext) -> Result<Self> {
        context.start_stage(format!("connecting to {config}"), None);
        let (now, random) = (jiff::Timestamp::now(), RandomState::new().hash_one(std::process::id()));
        let prefix = format!("lode_scratch_{}_{:012x}_", now.strftime("%Y%m%d"), random >> 16);
        let workspace = Self { config, client: Client::new(config), prefix, tables: Vec::new() };
        workspace.execute(&format!("SHOW TABLES LIKE '{}%'", workspace.prefix), context)?;
        Ok(workspace)
    }

    /// Calls `visit` for each row of `sql` and returns the column names. An error from `visit` cancels the query.
    pub(crate) fn for_each_row<Row: DeserializeOwned>(
        &self,
        sql: &str,
        context: &RunContext,
        visit: impl FnMut(Row) -> Result<()>,
    ) -> Result<Vec<super::Column>> {
        tracing::debug!("{sql}");
        self.client.execute_statement(sql, &|| context.check_cancelled(), visit)
    }

    /// Executes `sql`, discards its rows, and returns the column names.
    pub(crate) fn execute(&self, sql: &str, context: &RunContext) -> Result<Vec<super::Column>> {
        self.for_each_row(sql, context, |IgnoredAny| Ok(()))
    }

    pub(crate) fn query_rows<Row: DeserializeOwned>(&self, sql: &str, context: &RunContext) -> Result<Vec<Row>> {
        let mut rows = Vec::new();
        self.for_each_row(sql, context, |row| {
            rows.push(row);
            Ok(())
        })?;
        Ok(rows)
    }

    /// Builds the error for result rows that are inconsistent with their statement.
    pub(crate) fn build_protocol_error(&self, description: &str) -> Error {
        self.client.build_protocol_error(description.to_owned())
    }

    /// Materializes `select` in a new table, and returns the table name.
    pub(crate) fn create_table_as(&mut self, name_suffix: &str, select: &str, context: &RunContext) -> Result<String> {
        self.create_table(name_suffix, &format!("AS {select}"), context)
    }

    fn create_table(&mut self, name_suffix: &str, definition: &str, context: &RunContext) -> Result<String> {
        let name = format!("{}{}_{name_suffix}", self.prefix, self.tables.len());
        // Record `name` first: with some connectors, a failed or cancelled CREATE TABLE still creates the table.
        self.tables.push(name.clone());
        self.execute(&format!("CREATE TABLE {name} {definition}"), context)?;
        Ok(name)
    }

    /// Inserts `rows` into a new table, and returns the table name. Each column is sent as one delimited string,
    /// because Trino takes minutes to plan a long VALUES list.
    pub(crate) fn upload_table(
        &mut self,
        name_suffix: &str,
        columns: &[impl std::fmt::Display],
        rows: impl IntoIterator<Item: AsRef<[u32]>>,
        context: &RunContext,
    ) -> Result<String> {
        let types = columns.iter().map(|column| format!("{column} bigint")).join(", ");
        let table = self.create_table(name_suffix, &format!("({types})"), context)?;
        let values = columns.iter().map(|column| format!("CAST({column} AS bigint)")).join(", ");
        let mut rows = rows.into_iter().peekable();
        while rows.peek().is_some() {
            let (mut lists, mut row_count) = (vec![String::new(); columns.len()], 0);
            while lists.iter().map(String::len).sum::<usize>() < MAX_UPLOAD_LENGTH
                && let Some(row) = rows.next()
            {
                for (list, id) in lists.iter_mut().zip(row.as_ref()) {
                    write!(list, ",{id}").expect("writing to a string succeeds");
                }
                row_count += 1;
            }
            let lists = lists.iter().map(|list| format!("split('{}', ',')", &list[1..])).join(", ");
            let sql =
                format!("INSERT INTO {table} SELECT {values} FROM UNNEST({lists}) AS t({})", columns.iter().join(", "));
            tracing::debug!("INSERT INTO {table}: {row_count} rows");
            self.client.execute_statement(&sql, &|| context.check_cancelled(), |IgnoredAny| Ok(()))?;
        }
        Ok(table)
    }

    /// Drops `table` to free its storage before the run ends.
    pub(crate) fn drop_table(&self, table: &str) -> Result<()> {
        let sql = format!("DROP TABLE IF EXISTS {table}");
        tracing::debug!("{sql}");
        self.client
            .execute_statement(&sql, &self.client.create_deadline_check(DROP_TIMEOUT), |IgnoredAny| Ok(()))
            .map(drop)
    }
}

impl Drop for Workspace<'_> {
    fn drop(&mut self) {
        let mut last_error = None;
        for table in &self.tables {
            if let Err(error) = self.drop_table(table)
                && TrinoError::get_query_error_name(last_error.insert(error)).is_none()
            {
                // The cluster is unreachable, so the remaining DROP statements would fail too.
                break;
            }
        }
        if let Some(error) = last_error {
            let TrinoConfig { catalog, schema, .. } = self.config;
            tracing::warn!("tables named {}… may be left in {catalog}.{schema}; drop them. {error}", self.prefix);
        }
    }
}
