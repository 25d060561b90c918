//! The patterns, rules or anomalies of a run: filtered, sorted and paginated.

use std::ops::RangeInclusive;

use itertools::Itertools;
use rayon::prelude::*;

use super::bulk_listing::BulkListing;
use super::confidence_filter::build_confidence_filter;
use super::reports::Reports;
use super::table::{RowSink, select_rows, to_sql_limit};
use super::text_filter::build_text_filter;
use crate::search::Ratio;
use crate::store::{ResultKind, Run, Store, StoredResult, open_user_connection};
use crate::text::format_count;
use crate::{Error, Result};

/// The measures have no index, which would slow mining eightfold. The top rows of a run with more results than this
/// are therefore selected in parallel, from id ranges of this size.
const PARTITION_SIZE: i64 = 1 << 16;

/// Above this row count, sorting twice costs more than the parallel selection saves.
const MAX_PARTITIONED_ROWS: u64 = 2_000;

/// Which results of a run to list, and in which order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Listing {
    /// The default is the rules if the run has any, and otherwise the patterns.
    pub kind: Option<ResultKind>,
    /// Terms that must all occur in the result, in any letter case.
    pub contains: Vec<String>,
    pub min_support: Option<u64>,
    pub min_confidence: Option<Ratio>,
    /// Only the results with these ids.
    pub ids: Option<Vec<i64>>,
    /// A column of the view to sort by, descending. The default is the miner's ranking.
    pub sort: Option<String>,
    pub ascending: bool,
    /// Include the rows that are not significant, or that the view's default filter hides.
    pub all: bool,
    pub limit: Option<u64>,
    pub offset: u64,
}

impl Listing {
    pub fn resolve_kind(&self, run: &Run) -> ResultKind {
        let has_only_significant_patterns = !self.all
            && run.count_significant(ResultKind::Rule) == Some(0)
            && run.count_significant(ResultKind::Pattern).is_some_and(|count| count > 0);
        let has_rules =
            run.count_results(ResultKind::Rule) > 0 && !has_only_significant_patterns || self.min_confidence.is_some();
        self.kind.unwrap_or(if has_rules { ResultKind::Rule } else { ResultKind::Pattern })
    }

    /// Returns a sentence with the number of results that are hidden because they are not significant, if any are.
    pub fn describe_insignificant(&self, run: &Run) -> Option<String> {
        let kind = self.resolve_kind(run);
        let hidden_count = run.count_results(kind) - run.count_significant(kind)?;
        let results = format_count(hidden_count, kind.name(), kind.plural_name());
        (hidden_count > 0 && !self.all).then(|| format!("Left out: {results} that chance may explain."))
    }
}

/// Returns the columns in which [`Listing::contains`] is searched.
pub(super) fn list_notation_columns(kind: ResultKind) -> &'static [&'static str] {
    if kind == ResultKind::Rule { &["consequent", "antecedent"] } else { &["pattern"] }
}

/// The clauses of a listing's SELECT.
pub(super) struct ListQuery {
    pub id_column: String,
    columns: String,
    view_name: &'static str,
    conditions: String,
    order: String,
}

impl ListQuery {
    pub(super) fn to_sql(&self, columns: &str, extra_condition: &str) -> String {
        let Self { id_column, view_name, conditions, order, .. } = self;
        format!("SELECT {columns} FROM {view_name} WHERE {conditions}{extra_condition} ORDER BY {order}, {id_column}")
    }

    pub(super) fn to_unordered_sql(&self) -> String {
        format!("SELECT {} FROM {} WHERE {}", self.columns, self.view_name, self.conditions)
    }

    fn to_bulk_listing(&self, kind: ResultKind, run: &Run) -> BulkListing<'_> {
        let Self { view_name, conditions, order, .. } = self;
        let columns = self.columns.split(", ").collect();
        BulkListing { kind, columns, view_name, conditions, order, ids: run.ids.clone() }
    }

    /// Without the `unlikely` hint, SQLite scans the run's id range and looks each id up in the list.
    fn to_sql_for_ids(&self, ids: Option<&[i64]>) -> String {
        let condition = ids.map(|ids| format!(" AND unlikely({} IN ({}))", self.id_column, ids.iter().join(", ")));
        self.to_sql(&self.columns, &condition.unwrap_or_default())
    }
}

impl Reports<'_> {
    pub fn list_results(self, run: &Run, listing: &Listing, sink: &mut dyn RowSink) -> Result<()> {
        let query = self.build_list_query(run, listing)?;
        let is_whole = listing.limit.is_none() && listing.offset == 0 && listing.ids.is_none();
        if let Some(output) = sink.as_column_table().filter(|_| is_whole && !self.store.is_private())
            && let Some(table) = query.to_bulk_listing(listing.resolve_kind(run), run).read_table(self.store)?
        {
            *output = table;
            return Ok(());
        }
        let is_large = run.count_results(listing.resolve_kind(run)) > PARTITION_SIZE as u64;
        let is_partitioned = is_large && listing.ids.is_none() && !self.store.is_private();
        let row_count = listing.limit.map(|limit| limit.saturating_add(listing.offset));
        let sql = match row_count.filter(|&row_count| is_partitioned && row_count <= MAX_PARTITIONED_ROWS) {
            Some(row_count) => query.to_sql_for_ids(Some(&select_candidates(self.store, &query, &run.ids, row_count)?)),
            None => query.to_sql_for_ids(listing.ids.as_deref()),
        };
        select_rows(self.store, &(sql + " LIMIT ? OFFSET ?"), (to_sql_limit(listing.limit), listing.offset), sink)
    }

    /// Returns the sentence of each of `ids`, which may be results of any runs.
    pub fn describe_results(self, ids: &[i64]) -> Result<Vec<String>> {
        let results: Vec<_> = ids.iter().sorted().dedup().map(|&id| self.store.get_result(id)).try_collect()?;
        let mut sentences = rustc_hash::FxHashMap::default();
        for results in results.chunk_by(|a, b| (a.run.id, a.kind) == (b.run.id, b.kind)) {
            let ids = results.iter().map(|result| result.id).collect_vec();
            sentences.extend(ids.iter().copied().zip(self.list_sentences(&results[0].run, results[0].kind, &ids)?));
        }
        Ok(ids.iter().map(|id| sentences[id].clone()).collect())
    }

    /// Returns the sentence of each of `ids`, which are results of this `kind` in `run`.
    pub fn list_sentences(self, run: &Run, kind: ResultKind, ids: &[i64]) -> Result<Vec<String>> {
        let reporter = self.get_reporter(run)?;
        if ids.is_empty() || kind == ResultKind::Anomaly {
            let explain = |&id: &i64| reporter.explain(self.store, &StoredResult { run: run.clone(), kind, id });
            return ids.iter().map(explain).map_ok(|explanation| explanation.sentence).collect();
        }
        let mut describe = reporter.create_describer(self.store, run)?;
        ids.iter().map(|&id| Ok(describe(kind, id)?.sentence)).collect()
    }

    /// Returns the SELECT that gives the listing in any SQLite client.
    pub fn build_list_sql(self, run: &Run, listing: &Listing) -> Result<String> {
        Ok(self.build_list_query(run, listing)?.to_sql_for_ids(listing.ids.as_deref()))
    }

    pub(super) fn build_list_query(self, run: &Run, listing: &Listing) -> Result<ListQuery> {
        let kind = listing.resolve_kind(run);
        let view = self.get_reporter(run)?.get_list_view(kind);
        let id_column = format!("{}_id", kind.name());
        let mut columns = [&[id_column.as_str()], view.columns].concat();

        let mut conditions = vec![format!("run_id = {}", run.id)];
        conditions.extend(view.default_filter.filter(|_| !listing.all).map(str::to_owned));
        if let (Some(alpha), Some(_)) = (run.alpha, run.count_significant(kind)) {
            columns.extend(["expected_support", "adjusted_p_value"]);
            conditions.extend((!listing.all).then(|| format!("adjusted_p_value <= {alpha}")));
        }
        conditions.extend(listing.min_support.map(|min_support| format!("support >= {min_support}")));
        if let Some(min_confidence) = listing.min_confidence {
            if kind != ResultKind::Rule {
                let message = format!("{} have no confidence; only rules do", kind.plural_name());
                return Err(Error::invalid_argument(message));
            }
            conditions.push(build_confidence_filter(view.name, min_confidence));
        }
        conditions.extend(build_text_filter(&listing.contains, list_notation_columns(kind))?);

        let order = match listing.sort.as_deref() {
            None if listing.ascending => return Err(Error::invalid_argument("`ascending` requires `sort`")),
            None => view.order.to_owned(),
            Some(column) => {
                let statement = self.store.connection().prepare(&format!("SELECT * FROM {}", view.name))?;
                let view_columns: Vec<_> = statement.column_names().collect();
                if !view_columns.contains(&column) {
                    let message = format!("cannot sort by '{column}'; choose from: {}", view_columns.join(", "));
                    return Err(Error::invalid_argument(message));
                }
                if !columns.contains(&column) {
                    columns.push(column);
                }
                format!("{column} {}", if listing.ascending { "NULLS LAST" } else { "DESC" })
            }
        };
        let (columns, conditions) = (columns.join(", "), conditions.join(" AND "));
        Ok(ListQuery { id_column, columns, view_name: view.name, conditions, order })
    }
}

/// Returns the ids of the first `row_count` rows of each partition, which include the first rows of the listing.
fn select_candidates(store: &Store, query: &ListQuery, ids: &RangeInclusive<i64>, row_count: u64) -> Result<Vec<i64>> {
    // Without the hints SQLite uses the view's own bounds, which span the whole run.
    let range_condition = format!(" AND unlikely({0} >= ?) AND unlikely({0} < ?)", query.id_column);
    let sql = query.to_sql(&query.id_column, &range_condition) + " LIMIT ?";
    let (path, task) = (store.path(), store.task());
    let partition_starts = std::sync::Mutex::new(ids.clone().step_by(PARTITION_SIZE as usize));
    let take_partition = || partition_starts.lock().expect("no holder of this lock panics").next();
    let scan_partitions = |_| {
        let (connection, mut candidates) = (open_user_connection(path, task)?, Vec::new());
        let mut statement = connection.prepare(&sql)?;
        while let Some(start) = take_partition() {
            statement
                .query_map((start, start + PARTITION_SIZE, row_count), |row| row.get::<_, i64>(0))?
                .process_results(|ids| candidates.extend(ids))?;
        }
        Ok(candidates)
    };
    let candidates: Result<Vec<Vec<i64>>> =
        (0..rayon::current_num_threads()).into_par_iter().map(scan_partitions).collect();
    Ok(candidates?.concat())
}
