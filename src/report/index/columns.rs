//! The listed columns of a run's results, with each value replaced by its rank.

use itertools::Itertools;
use rayon::prelude::*;
use rusqlite::types::ValueRef;

use super::run::Selection;
use crate::graph::Adjacency;
use crate::report::listing::{Listing, list_notation_columns};
use crate::report::reports::Reports;
use crate::store::{ResultKind, Run};
use crate::{Error, Result};

/// The rank of NULL. The smallest value has rank 1.
pub(super) const NULL_RANK: u32 = 0;

/// The columns that [`Reports::list_results`] gives for one kind of result.
#[derive(Debug)]
pub struct ColumnIndex {
    pub(super) kind: ResultKind,
    pub(super) first_id: i64,
    /// The offset of the result in each row.
    pub(super) offsets: Vec<u32>,
    columns: Vec<Column>,
}

#[derive(Debug, Default)]
pub(super) struct Column {
    name: String,
    /// By row.
    pub ranks: Vec<u32>,
    /// The distinct values of a numeric column, ascending.
    pub numbers: Vec<f64>,
    /// The distinct values of a text column, in the order of their ranks and in lower case.
    texts: Adjacency<u8>,
}

/// The values of one column that are not NULL, each with its row.
#[derive(Default)]
struct ColumnBuilder {
    numbers: Vec<(f64, u32)>,
    texts: Adjacency<u8>,
    text_rows: Vec<u32>,
}

/// Unlike `str::to_lowercase`, it does not depend on the position in a word, so it preserves substrings.
fn fold_case(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().flat_map(char::to_lowercase).collect() }
}

impl ColumnBuilder {
    fn push_value(&mut self, row: u32, value: ValueRef) {
        match value {
            ValueRef::Null => {}
            ValueRef::Integer(value) => self.numbers.push((value as f64, row)),
            ValueRef::Real(value) => self.numbers.push((value, row)),
            ValueRef::Text(bytes) | ValueRef::Blob(bytes) => {
                self.texts.push(bytes.iter().copied());
                self.text_rows.push(row);
            }
        }
    }

    fn finish(mut self, name: String, row_count: usize) -> Column {
        let mut column = Column { name, ranks: vec![NULL_RANK; row_count], ..Column::default() };
        self.numbers.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        for equal_values in self.numbers.chunk_by(|a, b| a.0 == b.0) {
            column.numbers.push(equal_values[0].0);
            equal_values.iter().for_each(|&(_, row)| column.ranks[row as usize] = column.numbers.len() as u32);
        }
        let mut texts =
            self.text_rows.iter().enumerate().map(|(index, &row)| (self.texts.row(index), row)).collect_vec();
        texts.sort_unstable_by_key(|entry| entry.0);
        for equal_values in texts.chunk_by(|a, b| a.0 == b.0) {
            column.texts.push(fold_case(&String::from_utf8_lossy(equal_values[0].0)).into_bytes());
            let rank = (column.numbers.len() + column.texts.row_count()) as u32;
            equal_values.iter().for_each(|&(_, row)| column.ranks[row as usize] = rank);
        }
        column
    }
}

impl Column {
    /// Returns for each rank whether its text contains one of `terms`, which are in lower case.
    fn find_ranks(&self, terms: &[String]) -> Vec<bool> {
        let contains_term = |index| {
            str::from_utf8(self.texts.row(index))
                .is_ok_and(|text| terms.iter().any(|term| text.contains(term.as_str())))
        };
        let mut is_found = vec![false; 1 + self.numbers.len()];
        is_found.par_extend((0..self.texts.row_count()).into_par_iter().map(contains_term));
        is_found
    }

    pub(super) fn get_number(&self, row: usize) -> Option<f64> {
        self.numbers.get((self.ranks[row] as usize).checked_sub(1)?).copied()
    }
}

impl ColumnIndex {
    pub fn build(reports: Reports, run: &Run, kind: ResultKind) -> Result<Self> {
        // Sorting by a column adds it, if the miner does not list it.
        let sort = (kind == ResultKind::Rule).then(|| "confidence".to_owned());
        let query =
            reports.build_list_query(run, &Listing { kind: Some(kind), all: true, sort, ..Listing::default() })?;
        let mut statement = reports.store.connection().prepare(&query.to_unordered_sql())?;
        let names = statement.column_names().map(str::to_owned).collect_vec();
        let (mut builders, mut offsets) = (names.iter().map(|_| ColumnBuilder::default()).collect_vec(), Vec::new());
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            for (index, builder) in builders.iter_mut().enumerate() {
                builder.push_value(offsets.len() as u32, row.get_ref(index)?);
            }
            offsets.push((row.get::<_, i64>(0)? - run.ids.start()) as u32);
        }
        let finish_column = |(builder, name): (ColumnBuilder, _)| builder.finish(name, offsets.len());
        let columns = builders.into_iter().zip(names).map(finish_column).collect();
        Ok(Self { kind, first_id: *run.ids.start(), offsets, columns })
    }

    pub(super) fn find_column(&self, name: &str) -> Option<&Column> {
        self.columns.iter().find(|column| column.name == name)
    }

    fn retain_rows(&self, selection: &mut Selection, is_kept: impl Fn(usize) -> bool) {
        for (row, &offset) in self.offsets.iter().enumerate() {
            if selection.contains(offset) && !is_kept(row) {
                selection.offsets.remove(offset as usize);
            }
        }
    }

    /// Applies the thresholds and the search terms of `listing` to `selection`.
    pub fn apply_filters(&self, selection: &mut Selection, listing: &Listing) {
        // Division and parsing both round correctly, so a confidence that equals the threshold compares as equal.
        let min_confidence = listing.min_confidence.and_then(|ratio| ratio.to_decimal().to_string().parse().ok());
        let thresholds = [("support", listing.min_support.map(|count| count as f64)), ("confidence", min_confidence)];
        for (column, threshold) in thresholds.into_iter().filter_map(|(name, min)| self.find_column(name).zip(min)) {
            let smaller_count = column.numbers.partition_point(|&value| value < threshold) as u32;
            self.retain_rows(selection, |row| column.ranks[row] > smaller_count);
        }
        for term in listing.contains.iter().map(|term| fold_case(term)) {
            // The notation doubles the quotes within a name.
            let variants = [term.replace('\'', "''"), term].into_iter().dedup().collect_vec();
            let columns = list_notation_columns(self.kind).iter().filter_map(|name| self.find_column(name));
            let matches = columns.map(|column| (&column.ranks, column.find_ranks(&variants))).collect_vec();
            self.retain_rows(selection, |row| matches.iter().any(|(ranks, is_found)| is_found[ranks[row] as usize]));
        }
    }

    /// Returns the offsets of at most `limit` results of `selection` that follow the first `skipped_count`, in the
    /// order of [`Listing::sort`] and [`Listing::ascending`].
    pub fn sort_selection(
        &self,
        selection: &Selection,
        (column_name, is_ascending): (&str, bool),
        skipped_count: usize,
        limit: usize,
    ) -> Result<Vec<u32>> {
        let Some(column) = self.find_column(column_name) else {
            let names = self.columns.iter().map(|column| &column.name).join(", ");
            return Err(Error::invalid_argument(format!("cannot sort by '{column_name}'; choose from: {names}")));
        };
        // NULL comes last in both directions, and the id breaks ties.
        let to_key = |(&offset, &rank): (&u32, &u32)| {
            u64::from(if is_ascending { rank.wrapping_sub(1) } else { !rank }) << 32 | u64::from(offset)
        };
        let rows = self.offsets.iter().zip(&column.ranks).filter(|&(&offset, _)| selection.contains(offset));
        let mut keys = rows.map(to_key).collect_vec();
        let end = skipped_count.saturating_add(limit).min(keys.len());
        if end <= skipped_count {
            return Ok(Vec::new());
        }
        keys.select_nth_unstable(end - 1);
        keys[..end].select_nth_unstable(skipped_count);
        let keys = &mut keys[skipped_count..end];
        keys.sort_unstable();
        Ok(keys.iter().map(|&key| key as u32).collect())
    }
}
