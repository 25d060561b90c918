//! The overview page and the figure page of a run.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;
use serde_json::Value;

use super::download_links::DownloadLinks;
use super::error::HttpResult;
use super::indexes::create_run_key;
use super::layout::{PageLayout, Section, Tab, render_figure, render_page, render_section_page};
use super::request::RequestContext;
use super::url::Url;
use crate::report::Listing;
use crate::report::export::ExportSource;
use crate::report::export::html::{ResultCard, format_notes};
use crate::report::figure::Detail;
use crate::store::Run;
use crate::text::{escape_control, format_count};

#[derive(Template)]
#[template(path = "run.html")]
struct RunPage {
    layout: PageLayout,
    notes: Vec<String>,
    options: Vec<(String, String)>,
    seconds: f64,
    has_highlights: bool,
    /// The highlights or, if there are none, the frequent patterns.
    cards: Vec<Section>,
    downloads: Vec<DownloadLinks>,
    /// What the first row of downloads leaves out.
    download_notes: Vec<String>,
}

/// Renders a card for each of the results `ids`.
pub(super) fn render_cards(request: &RequestContext, ids: &[i64]) -> HttpResult<String> {
    let render_card = |&id: &i64| {
        let result = request.database.store().get_result(id)?;
        request.get_graph_index(&result.run.graph)?;
        let links = Url::create_prefixes(&result.run.graph);
        Ok(ResultCard::new(request.database.reports(), &result, Detail::Brief, Some(&links))?.render()?)
    };
    ids.iter().map(render_card).collect()
}

pub(super) fn render_run(request: &RequestContext) -> HttpResult<Response> {
    let (reports, run) = (request.database.reports(), request.get_run()?);
    request.get_graph_index(&run.graph)?;
    let ids = if run.highlights.is_empty() { &run.frequent_patterns } else { &run.highlights };
    let start_cards = |(ids, activity): (&[i64], &str)| {
        let ids = ids.to_vec();
        request.start_section(activity, move |request| render_cards(request, &ids))
    };
    let halves =
        ids.chunks(ids.len().div_ceil(2).max(1)).zip(["Drawing the first results", "Drawing the other results"]);
    let jobs: Vec<_> = halves.map(start_cards).collect();

    let (listing, url) = (Listing::default(), Url::for_run(run.id, "/download"));
    let (kind, source) = (listing.resolve_kind(&run), ExportSource::Results(run.clone(), listing.clone()));
    let result_count = reports.count_findings(&run)?[kind as usize];
    let omissions = [
        reports.get_reporter(&run)?.get_list_view(kind).default_filter.map(|_| "are obvious"),
        run.count_significant(kind).filter(|&count| count < result_count).map(|_| "chance may explain"),
    ];
    let omissions: Vec<_> = omissions.into_iter().flatten().collect();
    let (plural, mut downloads, mut download_notes) = (kind.plural_name(), Vec::new(), Vec::new());
    if run.count_significant(kind).unwrap_or(result_count) > 0 && !omissions.is_empty() {
        downloads.push(DownloadLinks::new(&format!("The listed {plural}"), &source, &url));
        download_notes.push(format!("The list leaves out the {plural} that {}.", omissions.join(", and those that ")));
    }
    if result_count > 0 {
        let url = url.with_parameter("kind", plural).with_parameter("all", "on");
        let url = if omissions.is_empty() { Url::for_run(run.id, "/download") } else { url };
        downloads.push(DownloadLinks::new(
            &format!("All {}", format_count(result_count, kind.name(), plural)),
            &source,
            &url,
        ));
    }
    render_page(&RunPage {
        layout: PageLayout::for_run(request, &run, Tab::Highlights)?,
        notes: format_notes(&run),
        options: format_options(&run),
        seconds: run.seconds,
        has_highlights: !run.highlights.is_empty(),
        cards: jobs.iter().map(|job| job.wait(request)).collect(),
        downloads,
        download_notes,
    })
}

/// Returns the name and the value of each option of `run` that is neither null nor an empty collection.
fn format_options(run: &Run) -> Vec<(String, String)> {
    let format_value = |value: &Value| match value {
        Value::Null => None,
        Value::Array(items) if items.is_empty() => None,
        Value::Object(entries) if entries.is_empty() => None,
        Value::String(text) => Some(text.clone()),
        other => Some(other.to_string()),
    };
    let options = run.options.as_object().into_iter().flatten();
    options.filter_map(|(name, value)| Some((name.replace('_', " "), escape_control(&format_value(value)?)))).collect()
}

/// Returns the HTML of the miner's figure of `run`.
pub(super) fn get_run_figure(request: &RequestContext, run: &Run) -> HttpResult<Arc<String>> {
    if request.database.get_miner(run)?.get_run_figure_title(run).is_none() {
        return Err(crate::Error::unsupported(&run.miner, "a figure of this run").into());
    }
    let (key, run) = (create_run_key("figure", run, 0), run.clone());
    let job = request.start_job(key, "Drawing the figure", move |request| {
        render_figure(request.database.get_miner(&run)?.draw_run(request.database.store(), &run)?, &run.graph)
    });
    job.wait(request)
}

pub(super) fn render_run_figure(request: &RequestContext) -> HttpResult<Response> {
    let run = request.get_run()?;
    render_section_page(PageLayout::for_run(request, &run, Tab::Figure)?, get_run_figure(request, &run))
}
