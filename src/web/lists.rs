//! A run's patterns, rules or anomalies, as a table, as pictures or as plots.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::download_links::DownloadLinks;
use super::downloads::send_export;
use super::error::{HttpError, HttpResult};
use super::layout::{Link, PageLayout, Section, Tab, render_figure, render_form_page};
use super::links::build_result_table;
use super::list_filter::{FilteredList, HIDDEN_PARAMETERS, TERM_PARAMETERS, needs_index, parse_kind, parse_listing};
use super::pagination::{PAGE_SIZE, Page, Pagination, RowCount};
use super::request::RequestContext;
use super::runs::render_cards;
use super::url::Url;
use crate::report::export::ExportSource;
use crate::report::export::html::{ColumnType, HtmlTable};
use crate::report::index::{TermCount, TermKind};
use crate::report::{Listing, Table};
use crate::store::{ResultKind, Run};
use crate::text::{escape_control, format_count, format_number};

const PICTURES_PER_PAGE: u64 = 10;

/// The terms by which a list can be narrowed are counted in this many of its results.
const MAX_COUNTED_RESULTS: usize = 50_000;
const MAX_TERMS_PER_GROUP: usize = 8;

/// The number of nodes, and of labels and conditions, that the search field offers while the user types.
const MAX_COMPLETIONS: usize = 300;

/// The value of the parameter `view`, and the text of its link.
const VIEWS: [(&str, &str); 3] = [("", "Table"), ("pictures", "Pictures"), ("plots", "Plots")];

#[derive(Template)]
#[template(path = "list.html")]
struct ListPage<'a> {
    layout: PageLayout,
    /// The first page of the list, without parameters.
    form_url: Url,
    url: &'a Url,
    has_confidence: bool,
    /// The label of the checkbox that disables the default filter, if there is one.
    all_label: Option<&'static str>,
    /// Each term that the list is narrowed to, with the URL that removes it.
    active_terms: Vec<Link>,
    body: Section,
}

#[derive(Template)]
#[template(path = "list_body.html")]
struct ListBody<'a> {
    list: &'a FilteredList,
    url: &'a Url,
    completions: Vec<&'a str>,
    heading: String,
    views: Vec<(Link, bool)>,
    hidden_note: Option<String>,
    /// The heading of each group of terms, and each term with its number of results.
    term_groups: Vec<(&'static str, Vec<(Link, String)>)>,
    /// Whether the terms were counted in a part of the list, so that their numbers are omitted.
    has_partial_counts: bool,
    content: Section,
    pagination: Option<Pagination>,
    downloads: Option<DownloadLinks>,
    sql: Option<String>,
}

pub(super) fn render_list(request: &RequestContext) -> HttpResult<Response> {
    let run = request.get_run()?;
    render_list_page(request, &run, request.build_section(|| render_body(request, &run)).map(Into::into))
}

fn render_list_page(request: &RequestContext, run: &Run, body: Section) -> HttpResult<Response> {
    let (url, form_url) = (&request.url, Url::for_run(run.id, "/list"));
    let listing =
        parse_listing(url, run).or_else(|_| parse_kind(url).map(|kind| Listing { kind, ..Listing::default() }));
    let kind = listing.unwrap_or_default().resolve_kind(run);
    let has_obvious_filter = request.database.reports().get_reporter(run)?.get_list_view(kind).default_filter.is_some();
    let all_label = match (run.count_significant(kind).is_some(), has_obvious_filter) {
        (true, true) => Some("also obvious or not significant"),
        (true, false) => Some("also not significant"),
        (false, true) => Some("also obvious"),
        (false, false) => None,
    };
    let first_page_url = get_first_page_url(request, run);
    let active_terms =
        TERM_PARAMETERS.iter().flat_map(|&(name, ..)| url.iter_values(name).map(move |text| (name, text)));
    let page = ListPage {
        layout: PageLayout::for_run(request, run, Tab::List(kind))?,
        form_url,
        url,
        has_confidence: kind == ResultKind::Rule,
        all_label,
        active_terms: active_terms
            .map(|(name, text)| Link::new(format!("{name} {text}"), first_page_url.without_value(name, text)))
            .collect(),
        body,
    };
    render_form_page(&page, &page.body)
}

fn get_first_page_url(request: &RequestContext, run: &Run) -> Url {
    Url::for_run(run.id, "/list")
        .with_parameters_of(&request.url)
        .with_parameter("page", "")
        .with_parameter("format", "")
}

fn render_body(request: &RequestContext, run: &Run) -> HttpResult<String> {
    let (reports, view, url) =
        (request.database.reports(), request.url.get_parameter("view"), get_first_page_url(request, run));
    let page = Page::parse(&request.url, "page", if view == "pictures" { PICTURES_PER_PAGE } else { PAGE_SIZE })?;
    let list = FilteredList::new(request, run, &url)?;
    let FilteredList { graph, index, listing, selection, .. } = &list;
    let (kind, result_count) = (selection.kind, selection.count_results());
    let (skipped_count, limit) = (page.offset as usize, page.size as usize);
    let list_offsets = || match &listing.sort {
        Some(column) => {
            let columns = request.get_column_index(run, kind)?;
            Ok(columns.sort_selection(selection, (column, listing.ascending), skipped_count, limit)?)
        }
        None => HttpResult::Ok(index.iter_ranked(selection).skip(skipped_count).take(limit).collect()),
    };
    let content = match view {
        "" => {
            let mut table = build_result_table(reports, (graph, index), listing, &list_offsets()?)?;
            add_sort_links(&mut table, listing, &url);
            Ok(table.render()?.into())
        }
        "pictures" => {
            let ids = list_offsets()?.into_iter().map(|offset| index.to_id(offset)).collect_vec();
            request.start_section("Drawing the results", move |request| render_cards(request, &ids)).wait(request)
        }
        "plots" => match request.get_column_index(run, kind)?.draw_plots(selection) {
            Some(figure) => render_figure(figure, &run.graph).map(Into::into),
            None => Ok("<p class=\"remark\">These results have no measures to plot.</p>".to_owned().into()),
        },
        _ => return Err(HttpError::invalid_parameter("view", view, "expected pictures or plots")),
    };
    let counted_offsets =
        index.iter_ranked(selection).take(MAX_COUNTED_RESULTS.min(result_count as usize)).collect_vec();
    let term_counts = index.terms.count_terms(kind, &counted_offsets);
    let has_partial_counts = result_count > counted_offsets.len() as u64;
    let nodes = graph.ranking().iter().take(MAX_COMPLETIONS).map(|&node| graph.graph.node_name(node));
    let has_plots = kind == ResultKind::Rule || run.count_significant(kind).is_some();
    let views = VIEWS.into_iter().filter(|&(name, _)| name != "plots" || has_plots);
    let download_url = Url::for_run(run.id, "/download").with_parameters_of(&url.with_parameter("view", ""));
    let body = ListBody {
        list: &list,
        url: &url,
        completions: term_counts.iter().map(|term| term.text).unique().take(MAX_COMPLETIONS).chain(nodes).collect(),
        heading: format_count(result_count, kind.name(), kind.plural_name()),
        views: views.map(|(name, text)| (Link::new(text, url.with_parameter("view", name)), name == view)).collect(),
        hidden_note: list.hidden.describe(kind),
        term_groups: group_terms(&term_counts, result_count, &url),
        has_partial_counts,
        content,
        pagination: (view != "plots").then(|| page.create_pagination(&url, RowCount::Exact(result_count))),
        downloads: (result_count > 0).then(|| {
            DownloadLinks::new(
                "Download this list",
                &ExportSource::Results(run.clone(), listing.clone()),
                &download_url,
            )
        }),
        sql: (!needs_index(&url)).then(|| reports.build_list_sql(run, listing)).transpose()?,
    };
    Ok(body.render()?)
}

/// Returns the most frequent terms that not all `result_count` results have, each with the URL that narrows to it.
fn group_terms(terms: &[TermCount], result_count: u64, url: &Url) -> Vec<(&'static str, Vec<(Link, String)>)> {
    let groups =
        TERM_PARAMETERS.into_iter().zip(["If", "Then", "With", "Label"]).map(|((name, kind, side), heading)| {
            let is_offered = |term: &&TermCount| {
                (term.kind, term.side) == (kind, side)
                    && term.result_count < result_count
                    && !url.iter_values(name).contains(&term.text)
            };
            let create_entry = |term: &TermCount| {
                let text = if kind == TermKind::Label {
                    crate::pattern::name::format_label(term.text)
                } else {
                    term.text.to_owned()
                };
                (Link::new(text, url.with_added_parameter(name, term.text)), format_number(term.result_count))
            };
            (heading, terms.iter().filter(is_offered).take(MAX_TERMS_PER_GROUP).map(create_entry).collect_vec())
        });
    groups.filter(|(_, entries)| !entries.is_empty()).collect()
}

/// Links each header to the list sorted by its column: numbers descending, text ascending, and the current sort
/// column reversed.
fn add_sort_links(table: &mut HtmlTable, listing: &Listing, url: &Url) {
    for header in &mut table.headers {
        let is_sort_column = listing.sort.as_ref() == Some(&header.text);
        let is_ascending = if is_sort_column { !listing.ascending } else { header.column_type != ColumnType::Number };
        let sort_url =
            url.with_parameter("sort", &header.text).with_parameter("ascending", if is_ascending { "on" } else { "" });
        let marker = if !is_sort_column {
            ""
        } else if listing.ascending {
            " ▲"
        } else {
            " ▼"
        };
        header.links = vec![(header.text.clone() + marker, Some(sort_url.to_string()))];
    }
}

/// Sends all results of the list. An invalid request gets the list's form, with the message.
pub(super) fn download_list(request: &RequestContext) -> HttpResult<Response> {
    let run = request.get_run()?;
    let send_list = || {
        let url = get_first_page_url(request, &run);
        let mut listing = parse_listing(&url, &run)?;
        if needs_index(&url) || !listing.contains.is_empty() {
            let list = FilteredList::new(request, &run, &url)?;
            let ids = list.index.iter_ranked(&list.selection).map(|offset| list.index.to_id(offset)).collect();
            listing = Listing { ids: Some(ids), contains: Vec::new(), ..list.listing };
        }
        let (kind, mut first_row) = (listing.resolve_kind(&run), Table::default());
        if matches!(request.url.get_parameter("format"), "svg" | "dot") {
            request.database.reports().list_results(
                &run,
                &Listing { limit: Some(1), ..listing.clone() },
                &mut first_row,
            )?;
            if first_row.rows.is_empty() {
                return Err(HttpError::bad_request(format!("This list has no {} to draw.", kind.plural_name())));
            }
        }
        send_export(
            request,
            ExportSource::Results(run.clone(), listing),
            &format!("run-{}-{}", run.id, kind.plural_name()),
        )
    };
    match send_list() {
        Err(error) if error.status.is_client_error() => render_list_page(request, &run, Err(error)),
        response => response,
    }
}
