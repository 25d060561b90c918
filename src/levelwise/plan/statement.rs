//! The text of a generated statement, and its record in `lode_statements`.

use std::sync::{Arc, OnceLock};

use itertools::Itertools;
use rustc_hash::FxHashSet;

use crate::Result;
use crate::sql::{Dialect, PartitionKey};
use crate::store::{ResultWriter, RowBatch, TableSpec};

const STATEMENTS: TableSpec = TableSpec::new(
    "lode_statement",
    &["run_id", "step", "purpose", "name", "description", "sql", "way", "native_sql", "estimated_rows", "actual_rows"],
);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Purpose {
    /// Reads the graph.
    Graph,
    /// Joins the frequency tables of a template's parents.
    Candidates,
    /// Fills a frequency table, or computes a partial count that several share.
    Count,
    /// Selects the stored rows of a frequency table, with names instead of ids.
    Results,
    Rules,
}

impl Purpose {
    fn get_name(self) -> &'static str {
        match self {
            Self::Graph => "graph",
            Self::Candidates => "candidates",
            Self::Count => "count",
            Self::Results => "results",
            Self::Rules => "rules",
        }
    }
}

/// How the rows of a statement were obtained. A statement whose rows were never needed has none.
#[derive(Debug)]
pub(crate) enum Execution {
    /// An engine executed its text.
    Sql { row_count: usize },
    /// Rust code computed them. `call` is the statement that invoked that code as a table function.
    Native { row_count: usize, call: Option<String> },
}

pub(crate) struct Statement {
    pub purpose: Purpose,
    /// The table that holds its rows. Empty if no statement reads them.
    pub name: String,
    pub description: String,
    /// A stock SELECT.
    pub sql: String,
    /// The statements of the tables that `sql` reads.
    pub inputs: Vec<Arc<Statement>>,
    pub estimated_rows: Option<f64>,
    /// Set if `sql` can run on partitions of its first table.
    pub partition_key: Option<PartitionKey>,
    pub execution: OnceLock<Execution>,
}

impl Statement {
    pub(crate) fn new(purpose: Purpose, name: impl Into<String>, description: impl Into<String>, sql: String) -> Self {
        let (name, description) = (name.into(), description.into());
        Self {
            purpose,
            name,
            description,
            sql,
            inputs: Vec::new(),
            estimated_rows: None,
            partition_key: None,
            execution: OnceLock::new(),
        }
    }

    /// Only the first call has an effect.
    pub(crate) fn record_execution(&self, execution: Execution) {
        let _ = self.execution.set(execution);
    }

    /// `None` until the statement has been executed.
    pub(crate) fn get_row_count(&self) -> Option<usize> {
        self.execution.get().map(|(Execution::Sql { row_count } | Execution::Native { row_count, .. })| *row_count)
    }

    /// Formats one SELECT that needs no scratch table: `other_input` and all direct and indirect inputs are common table
    /// expressions.
    pub(crate) fn format_standalone(&self, other_input: &Arc<Self>, dialect: Dialect) -> String {
        let (mut inputs, keywords) = (StatementLog::default(), dialect.get_cte_keywords());
        self.inputs.iter().chain([other_input]).for_each(|input| inputs.add_statement(input));
        let definitions = inputs
            .statements
            .iter()
            .format_with(",\n", |input, write| write(&format_args!("{} {keywords} ({})", input.name, input.sql)));
        format!("WITH {definitions}\n{}", self.sql)
    }
}

/// The statements of a run, each after its inputs.
#[derive(Default)]
pub(crate) struct StatementLog {
    statements: Vec<Arc<Statement>>,
    /// The addresses of `statements`.
    addresses: FxHashSet<usize>,
}

impl StatementLog {
    /// Appends `statement` and its inputs, unless the log has them.
    pub(crate) fn add_statement(&mut self, statement: &Arc<Statement>) {
        if self.addresses.insert(Arc::as_ptr(statement).addr()) {
            statement.inputs.iter().for_each(|input| self.add_statement(input));
            self.statements.push(statement.clone());
        }
    }

    /// Stores the log. Call it at the end of the run, because a later plan may execute a table that an earlier one
    /// skipped. `dialect` is that of the database which holds the graph.
    pub(crate) fn write(&self, result_writer: &mut ResultWriter, dialect: Dialect) -> Result<()> {
        let mut rows = RowBatch::new(STATEMENTS);
        for (step, statement) in (1..).zip(&self.statements) {
            let Statement { purpose, name, description, sql, .. } = &**statement;
            rows.push_integer(result_writer.run_id()).push_integer(step).push_text(purpose.get_name());
            if name.is_empty() {
                rows.push_null().push_text(description).push_text(sql);
            } else {
                let keywords = dialect.get_create_keywords();
                rows.push_text(name).push_text(description).push_display(format_args!("{keywords} {name} AS {sql}"));
            }
            match statement.execution.get() {
                Some(Execution::Sql { .. }) => rows.push_text("sql").push_null(),
                Some(Execution::Native { call: Some(call), .. }) => rows.push_text("native").push_text(call),
                _ => rows.push_text("native").push_null(),
            };
            rows.push_optional_integer(statement.estimated_rows.map(|row_count| row_count.ceil() as i64));
            rows.push_optional_integer(statement.get_row_count().map(|row_count| row_count as i64));
        }
        result_writer.write_rows(rows)
    }
}
