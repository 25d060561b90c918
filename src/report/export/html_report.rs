//! A self-contained HTML report of a run.

use std::io::Write;

use askama::Template;

use super::html::{HtmlTable, ResultCard, STYLESHEET, format_notes, list_match_tables};
use super::selection::{DEFAULT_DRAWN_RESULT_COUNT, select_results};
use crate::report::figure::Detail;
use crate::report::listing::Listing;
use crate::report::reports::Reports;
use crate::report::summary::{Summary, format_result_counts};
use crate::store::{Run, StoredResult};
use crate::{Error, Result};

/// The number of results listed if the listing has no limit.
const DEFAULT_ROW_COUNT: u64 = 200;
const MAX_MATCH_ROWS: u64 = 10;

#[derive(Template)]
#[template(path = "report.html")]
struct HtmlReport<'a> {
    run: &'a Run,
    result_counts: String,
    notes: Vec<String>,
    /// Set if `results` are frequent patterns and not findings.
    results_heading: Option<&'static str>,
    /// Each drawn result, with the heading and the rows of each of its tables.
    results: Vec<(ResultCard, Vec<(&'static str, HtmlTable)>)>,
    table: HtmlTable,
    plural_name: &'static str,
    insignificant_note: Option<String>,
    hides_obvious: bool,
    sql: String,
}

pub(super) fn write_html_report(reports: Reports, run: &Run, listing: &Listing, output: &mut dyn Write) -> Result<()> {
    let max_rows = listing.limit.unwrap_or(DEFAULT_ROW_COUNT);
    let build_section = |result: &StoredResult| {
        let card = ResultCard::new(reports, result, Detail::Full, None)?;
        let mut tables = Vec::new();
        // An export reads only the file, which lacks the edges of a remote graph.
        for &(heading, exceptions) in list_match_tables(result).iter().filter(|_| !result.run.graph.is_remote) {
            reports.store.task().check_cancelled()?;
            tables.push((heading, HtmlTable::from_matches(reports, result, exceptions, MAX_MATCH_ROWS)?));
        }
        let permutation_tests = HtmlTable::from_permutation_tests(reports, result)?;
        tables.extend((!permutation_tests.rows.is_empty()).then_some(("Permutation test", permutation_tests)));
        Ok((card, tables))
    };
    let shows_frequent_patterns =
        *listing == Listing::default() && run.highlights.is_empty() && !run.frequent_patterns.is_empty();
    let results = if shows_frequent_patterns {
        run.frequent_patterns.iter().map(|&id| reports.store.get_result(id)).collect::<Result<_>>()?
    } else {
        select_results(reports, run, listing, max_rows.min(DEFAULT_DRAWN_RESULT_COUNT))?
    };
    let report = HtmlReport {
        run,
        result_counts: format_result_counts(reports.count_findings(run)?),
        notes: format_notes(run),
        results_heading: shows_frequent_patterns.then_some(Summary::FREQUENT_PATTERNS_HEADING),
        results: results.iter().map(build_section).collect::<Result<_>>()?,
        table: HtmlTable::from_results(reports, run, listing, max_rows)?,
        plural_name: listing.resolve_kind(run).plural_name(),
        insignificant_note: listing.describe_insignificant(run),
        hides_obvious: !listing.all
            && reports.get_reporter(run)?.get_list_view(listing.resolve_kind(run)).default_filter.is_some(),
        sql: reports.build_list_sql(run, listing)?,
    };
    Ok(output.write_all(report.render().map_err(Error::invalid_data)?.as_bytes())?)
}
