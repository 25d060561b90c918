//! Selects the results that an export draws, and the remarks on them.

use crate::Result;
use crate::report::listing::Listing;
use crate::report::reports::Reports;
use crate::report::summary::Highlight;
use crate::report::table::{Table, Value};
use crate::store::{Run, StoredResult};

/// The number of results drawn if the listing has no limit.
pub(super) const DEFAULT_DRAWN_RESULT_COUNT: u64 = 10;

/// Returns the highlights of `run` for the default `listing`, and otherwise its first `max_count` results.
pub(super) fn select_results(
    reports: Reports,
    run: &Run,
    listing: &Listing,
    max_count: u64,
) -> Result<Vec<StoredResult>> {
    if *listing == Listing::default() && !run.highlights.is_empty() {
        return run.highlights.iter().map(|&id| reports.store.get_result(id)).collect();
    }
    let mut table = Table::default();
    reports.list_results(run, &Listing { limit: Some(max_count), ..listing.clone() }, &mut table)?;
    let ids = table.rows.iter().filter_map(|row| if let Value::Integer(id) = row[0] { Some(id) } else { None });
    ids.map(|id| reports.store.get_result(id)).collect()
}

/// Returns the remarks on `highlight`, preceded by a warning if it was tested and is not significant.
pub(crate) fn list_remarks(run: &Run, highlight: &Highlight) -> Vec<String> {
    let test = highlight.significance.zip(run.alpha);
    let is_insignificant = test.is_some_and(|(significance, alpha)| significance.adjusted_p_value > alpha);
    let warning = is_insignificant.then(|| "Not significant: chance may explain it.".to_owned());
    warning.into_iter().chain(highlight.list_remarks()).collect()
}
