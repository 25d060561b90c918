//! The one writer of results, which all miners use.

use std::time::{Duration, Instant};

use super::batch::{RowBatch, TableSpec};
use super::connection::Store;
use super::highlights::HighlightEntry;
use super::metadata::{ResultKind, RunStatus};
use super::result_key::KeyAssigner;
use crate::search::{RunContext, StopReason};
use crate::statistics::{SignificanceOptions, TestResult};
use crate::{Error, Result};

/// Buffered rows are committed at this row count, at this size of their texts, or after this interval. No transaction
/// stays open during a search.
const FLUSH_ROWS: usize = 2 * RowBatch::CAPACITY;
const FLUSH_TEXT_BYTES: usize = 1 << 20;
const FLUSH_INTERVAL: Duration = Duration::from_millis(500);

pub(crate) const DESCRIPTIONS: TableSpec =
    TableSpec::new("lode_description", &["run_id", "result_id", "sentence", "conditions"]);

/// Buffers the rows of one run, and commits them together with its status.
pub struct ResultWriter<'a> {
    store: &'a Store,
    context: &'a RunContext,
    run_id: i64,
    first_id: i64,
    next_id: i64,
    /// Patterns, rules and anomalies.
    result_counts: [i64; 3],
    /// Batches with the id of their first row, if they hold results.
    pending_batches: Vec<(RowBatch, Option<i64>)>,
    pending_row_count: usize,
    pending_text_bytes: usize,
    key_assigner: KeyAssigner,
    notes: Vec<String>,
    highlights: Vec<HighlightEntry>,
    frequent_patterns: Vec<i64>,
    alpha: Option<f64>,
    /// For each kind, `None` until one of its results is tested.
    significant_counts: [Option<i64>; 3],
    incomplete_reason: Option<StopReason>,
    ignores_cancellation: bool,
    start_time: Instant,
    last_flush_time: Instant,
}

impl<'a> ResultWriter<'a> {
    pub(super) fn new(
        store: &'a Store,
        context: &'a RunContext,
        (run_id, first_id): (i64, i64),
        start_time: Instant,
    ) -> Self {
        Self {
            store,
            context,
            run_id,
            first_id,
            next_id: first_id,
            result_counts: [0; 3],
            pending_batches: Vec::new(),
            pending_row_count: 0,
            pending_text_bytes: 0,
            key_assigner: KeyAssigner::new(first_id),
            notes: Vec::new(),
            highlights: Vec::new(),
            frequent_patterns: Vec::new(),
            alpha: None,
            significant_counts: [None; 3],
            incomplete_reason: None,
            ignores_cancellation: false,
            start_time,
            last_flush_time: Instant::now(),
        }
    }

    pub fn run_id(&self) -> i64 {
        self.run_id
    }

    /// Returns [`Error::Stopped`] once the run has to end. Call it between consecutive batches.
    pub fn check_cancelled(&self) -> Result<()> {
        if self.ignores_cancellation { Ok(()) } else { self.context.check_cancelled() }
    }

    /// Makes [`Self::check_cancelled`] succeed, so that a stopped search can store the results that it holds.
    pub fn ignore_cancellation(&mut self) {
        self.ignores_cancellation = true;
    }

    /// Whether rows, notes and highlights are discarded and only the tests matter, so that a miner can skip the rest.
    pub fn is_dry_run(&self) -> bool {
        self.store.dry_run_tests.is_some()
    }

    /// Records the significance level. Call it before writing a tested result.
    pub fn set_significance(&mut self, options: SignificanceOptions) {
        self.alpha = options.get_alpha();
    }

    /// Replaces the run's stored options, for a miner that resolves a default during its search.
    pub fn update_options(&mut self, options: &impl serde::Serialize) -> Result<()> {
        let row = (serde_json::to_string(options)?, self.run_id);
        self.store.write_transaction(|connection| {
            Ok(connection.execute("UPDATE lode_run SET options = ? WHERE id = ?", row).map(drop)?)
        })
    }

    /// The id that the next result will get.
    pub fn next_id(&self) -> i64 {
        self.next_id
    }

    /// Stores patterns, rules or anomalies under consecutive ids, and returns the first. If they exceed
    /// `max_results`, it stores those within the limit and stops the run; [`Self::next_id`] is then the first id not stored.
    pub fn write_results(&mut self, mut batch: RowBatch) -> Result<i64> {
        let kind = batch.table.kind.expect("the batch holds results");
        let first = self.next_id;
        let remaining_capacity = self.context.limits().max_results - (first - self.first_id) as u64;
        let is_within_limit = batch.len() as u64 <= remaining_capacity;
        if !is_within_limit {
            batch.truncate(remaining_capacity as usize);
        }
        self.next_id += batch.len() as i64;
        self.result_counts[kind as usize] += batch.len() as i64;
        let tests = (first..).zip(&batch.tests).filter_map(|(id, test)| Some((id, (*test)?)));
        self.count_tests(kind, tests);
        if !self.is_dry_run() {
            self.key_assigner.assign_keys(&mut batch, first, self.store.connection())?;
        }
        self.enqueue_batch(batch, Some(first))?;
        if is_within_limit { Ok(first) } else { Err(self.context.stop(StopReason::MaxResults)) }
    }

    /// As [`Self::write_results`], with the sentences of some rows, by their index in `batch`. This is faster than reading
    /// the results back to describe them after the run.
    pub fn write_described_results(&mut self, batch: RowBatch, sentences: Vec<(i64, String)>) -> Result<()> {
        let (first_id, outcome) = (self.next_id, self.write_results(batch));
        let mut rows = RowBatch::new(DESCRIPTIONS);
        for (index, sentence) in sentences.iter().filter(|(index, _)| first_id + index < self.next_id) {
            rows.push_integer(self.run_id).push_integer(first_id + index).push_text(sentence).push_null();
        }
        outcome.and(self.write_rows(rows))
    }

    /// Attaches tests to results that were written without one. Each entry is a result id and its test.
    pub fn write_tests(&mut self, kind: ResultKind, tests: &[(i64, TestResult)]) -> Result<()> {
        self.flush(RunStatus::Running, None)?;
        let next_id = self.next_id;
        let tests = tests.iter().copied().filter(|&(id, _)| id < next_id);
        self.count_tests(kind, tests.clone());
        self.store.write_transaction(|connection| {
            let table = kind.table_name();
            let sql =
                format!("UPDATE {table} SET (expected_support, p_value, adjusted_p_value) = (?, ?, ?) WHERE id = ?");
            let mut statement = connection.prepare(&sql)?;
            for (id, test) in tests {
                let [expected_support, p_value, adjusted_p_value] = test.to_columns();
                statement.execute((expected_support, p_value, adjusted_p_value, id))?;
            }
            Ok(())
        })
    }

    fn count_tests(&mut self, kind: ResultKind, tests: impl Iterator<Item = (i64, TestResult)>) {
        for (id, test) in tests {
            let alpha = self.alpha.expect("set_significance precedes the first test");
            *self.significant_counts[kind as usize].get_or_insert(0) += i64::from(test.is_significant(alpha));
            if let Some(dry_run_tests) = &self.store.dry_run_tests {
                dry_run_tests.borrow_mut().push((id - self.first_id, test));
            }
        }
    }

    /// Stores rows of a miner's own table. It must cascade from `lode_run`, so that dropping the run drops them.
    pub fn write_rows(&mut self, batch: RowBatch) -> Result<()> {
        self.enqueue_batch(batch, None)
    }

    /// Adds a complete sentence to the run's summary.
    pub fn add_note(&mut self, note: impl Into<String>) {
        self.notes.push(note.into());
    }

    /// As [`Self::add_note`], but before all other notes.
    pub fn insert_note(&mut self, note: impl Into<String>) {
        self.notes.insert(0, note.into());
    }

    /// Sets the results of the summary, in rank order. Call it for a stopped run too. Ids that were not stored are dropped.
    /// A tested run passes only significant results.
    pub fn set_highlights(&mut self, entries: impl IntoIterator<Item: Into<HighlightEntry>>) {
        self.highlights = entries.into_iter().map(Into::into).filter(|entry| entry.id < self.next_id).collect();
    }

    /// Sets the patterns that the summary describes if it has no highlights.
    pub fn set_frequent_patterns(&mut self, ids: impl IntoIterator<Item = i64>) {
        self.frequent_patterns = ids.into_iter().filter(|&id| id < self.next_id).collect();
    }

    /// Records that results were omitted: the search continues, but the run ends as stopped.
    pub fn mark_incomplete(&mut self, reason: StopReason) {
        self.incomplete_reason.get_or_insert(reason);
    }

    fn enqueue_batch(&mut self, batch: RowBatch, first_id: Option<i64>) -> Result<()> {
        if !batch.is_empty() && !self.is_dry_run() {
            self.pending_row_count += batch.len();
            self.pending_text_bytes += batch.text.len();
            self.pending_batches.push((batch, first_id));
        }
        if self.pending_row_count >= FLUSH_ROWS
            || self.pending_text_bytes >= FLUSH_TEXT_BYTES
            || self.last_flush_time.elapsed() >= FLUSH_INTERVAL
        {
            self.flush(RunStatus::Running, None)?;
        }
        Ok(())
    }

    /// Writes the buffered rows and the run's own row in one transaction, so that the two always agree.
    fn flush(&mut self, status: RunStatus, stop_reason: Option<&str>) -> Result<()> {
        self.store.write_transaction(|connection| {
            for (batch, first_id) in &self.pending_batches {
                self.store.prepare_table_for_write(batch.table.name)?;
                batch.insert_with_ids(connection, first_id.map(|id| (self.run_id, id)))?;
            }
            let [highlights, highlight_details] = HighlightEntry::to_columns(&self.highlights)?;
            let [patterns, rules, anomalies] = self.result_counts;
            connection.prepare_cached(include_str!("../../sql/update_run.sql"))?.execute(rusqlite::params![
                self.run_id,
                status.name(),
                stop_reason,
                self.start_time.elapsed().as_millis() as f64 / 1000.0,
                self.next_id - 1,
                patterns,
                rules,
                anomalies,
                serde_json::to_string(&self.notes)?,
                highlights,
                highlight_details,
                serde_json::to_string(&self.frequent_patterns)?,
                self.alpha,
                self.significant_counts[ResultKind::Pattern as usize],
                self.significant_counts[ResultKind::Rule as usize],
            ])?;
            connection.prepare_cached("UPDATE lode_store SET next_result_id = ?")?.execute([self.next_id])?;
            Ok(())
        })?;
        self.pending_batches.clear();
        (self.pending_row_count, self.pending_text_bytes) = (0, 0);
        self.last_flush_time = Instant::now();
        Ok(())
    }

    pub(super) fn finish(mut self, result: Result<()>) -> Result<()> {
        let result =
            match result.and_then(|()| self.incomplete_reason.map_or(Ok(()), |reason| Err(Error::Stopped(reason)))) {
                Ok(()) => self.flush(RunStatus::Complete, None),
                Err(Error::Stopped(reason)) => self.flush(RunStatus::Stopped, Some(reason.name())),
                failure => failure,
            };
        if let Err(error) = &result {
            // If this fails too, as on a full disk, the run stays `running` until the next writer marks it.
            let sql = "UPDATE lode_run SET status = 'failed', stop_reason = ? WHERE id = ? AND status = 'running'";
            let _ = self
                .store
                .write_transaction(|connection| Ok(connection.execute(sql, (error.to_string(), self.run_id))?));
        }
        result
    }
}
