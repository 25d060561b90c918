//! Patterns and rules as typed values.

use rusqlite::Row;
use serde::Serialize;

use super::handle::Database;
use crate::Result;
use crate::store::{ResultKind, Run, Significance};

/// The number of rows that an iterator fetches per query.
const PAGE_SIZE: usize = 4096;

/// A row of `lode_patterns`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Pattern {
    pub id: i64,
    /// In the pattern notation.
    pub pattern: String,
    pub node_count: Option<u64>,
    pub edge_count: Option<u64>,
    pub support: u64,
    /// `None` if the pattern was not tested.
    #[serde(flatten)]
    pub significance: Option<Significance>,
}

/// A row of `lode_rules`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Rule {
    pub id: i64,
    pub antecedent: String,
    pub consequent: String,
    pub support: u64,
    pub antecedent_support: Option<u64>,
    pub confidence: f64,
    pub lift: Option<f64>,
    /// The miner's ranking measure; higher is better.
    pub score: Option<f64>,
    /// `None` if the rule was not tested.
    #[serde(flatten)]
    pub significance: Option<Significance>,
}

impl Database {
    /// Iterates over the patterns of `run`, in the order of their ids.
    pub fn iter_patterns(&self, run: &Run) -> impl Iterator<Item = Result<Pattern>> + use<'_> {
        self.iter_results(run, ResultKind::Pattern, "pattern, nodes, edges, support", |row| {
            let (id, pattern, node_count, edge_count, support) = row.try_into()?;
            Ok(Pattern { id, pattern, node_count, edge_count, support, significance: Significance::from_row(row, 5)? })
        })
    }

    /// Iterates over the rules of `run`, in the order of their ids.
    pub fn iter_rules(&self, run: &Run) -> impl Iterator<Item = Result<Rule>> + use<'_> {
        let columns = "antecedent, consequent, support, antecedent_support, confidence, lift, score";
        self.iter_results(run, ResultKind::Rule, columns, |row| {
            let (id, antecedent, consequent, support, antecedent_support, confidence, lift, score) = row.try_into()?;
            Ok(Rule {
                id,
                antecedent,
                consequent,
                support,
                antecedent_support,
                confidence,
                lift,
                score,
                significance: Significance::from_row(row, 8)?,
            })
        })
    }

    /// `read_row` receives the id, `columns` and the three columns of the test. No statement stays open between pages.
    fn iter_results<T>(
        &self,
        run: &Run,
        kind: ResultKind,
        columns: &str,
        read_row: fn(&Row) -> rusqlite::Result<T>,
    ) -> impl Iterator<Item = Result<T>> + use<'_, T> {
        let (id, view, run_id) = (format!("{}_id", kind.name()), format!("lode_{}", kind.plural_name()), run.id);
        // Without the hints SQLite uses the view's own bounds, which span the whole run.
        let sql = format!(
            "SELECT {id}, {columns}, expected_support, p_value, adjusted_p_value FROM {view}
             WHERE run_id = ? AND unlikely({id} >= ?) AND unlikely({id} < ?) ORDER BY {id}"
        );
        let read_page = move |first_id: i64| -> Result<Vec<T>> {
            let mut statement = self.store().connection().prepare_cached(&sql)?;
            let rows = statement.query_map((run_id, first_id, first_id + PAGE_SIZE as i64), read_row)?;
            Ok(rows.collect::<Result<_, _>>()?)
        };
        itertools::Itertools::flatten_ok(run.ids.clone().step_by(PAGE_SIZE).map(read_page))
    }
}
