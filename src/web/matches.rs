//! The matches or exceptions of a result.

use axum::response::Response;

use super::error::{HttpError, HttpResult};
use super::layout::PageLayout;
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use crate::report::{MatchOptions, Reports};
use crate::store::{ResultKind, StoredResult};

/// Returns the table of the matches or the `exceptions` of `result`, and the remark that relates it to the measures.
pub(super) fn create_match_source<'a>(
    reports: Reports<'a>,
    result: StoredResult,
    exceptions: bool,
) -> HttpResult<(TableContents<'a>, Option<String>)> {
    let reporter = reports.get_reporter(&result.run)?;
    let summary = reporter.summarise_matches(reports.store, &result, exceptions)?;
    let noun = if exceptions { ["exception", "exceptions"] } else { ["match", "matches"] };
    let source = TableContents {
        graph: result.run.graph.clone(),
        noun,
        is_node_column: Box::new(|name| reporter.is_node_column(name)),
        file_stem: format!("{}-{}-{}", result.kind.name(), result.id, noun[1]),
        rows: Rows::Stream {
            row_count: summary.row_count,
            write_rows: Box::new(move |limit, sink| {
                reports.list_matches(&result, MatchOptions { exceptions, limit }, sink)
            }),
        },
    };
    Ok((source, summary.remark))
}

pub(super) fn render_matches(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let (reports, result) = (request.database.reports(), request.get_result()?);
        let (exceptions, title_prefix) = match request.url.get_parameter("table") {
            "" | "matches" => (false, "Matches of"),
            "exceptions" if result.kind == ResultKind::Rule => (true, "Exceptions to"),
            other => {
                return Err(HttpError::invalid_parameter(
                    "table",
                    other,
                    "expected matches or exceptions; only rules have those",
                ));
            }
        };
        request.get_graph_index(&result.run.graph)?;
        let layout = PageLayout::for_result(&result, format!("{title_prefix} {} {}", result.kind.name(), result.id));
        let lead = reports.describe_results(&[result.id])?.pop();
        let (source, remark) = create_match_source(reports, result, exceptions)?;
        Ok(TablePage { lead, remarks: remark.into_iter().collect(), ..TablePage::new(layout, &["table"], source) })
    })
}
