//! The page of one pattern, rule or anomaly, and the page of its context figure.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::bars::{Bar, BarChart};
use super::download_links::DownloadLinks;
use super::error::HttpResult;
use super::jobs::JobHandle;
use super::layout::{Link, PageLayout, Section, render_figure, render_page, render_section_page};
use super::links::build_result_table;
use super::matches::create_match_source;
use super::pagination::{Page, RowCount};
use super::request::RequestContext;
use super::tables::RowSearch;
use super::url::Url;
use crate::Error;
use crate::report::export::html::{HtmlFigure, HtmlTable, list_match_tables};
use crate::report::export::{ExportSource, GraphTable, list_remarks};
use crate::report::figure::Detail;
use crate::report::{Explanation, Listing, RelatedResults};
use crate::store::{ResultKind, Store, StoredResult};
use crate::text::format_count;

/// The row limit of each table on the page.
const MAX_PREVIEW_ROWS: u64 = 10;

#[derive(Template)]
#[template(path = "result.html")]
struct ResultPage {
    layout: PageLayout,
    explanation: Explanation,
    remarks: Vec<String>,
    figures: Section,
    expectation: Option<BarChart>,
    permutation_tests: HtmlTable,
    matches: Vec<Section>,
    related: HttpResult<Vec<Preview>>,
    links: Vec<Link>,
    downloads: Vec<DownloadLinks>,
}

#[derive(Template)]
#[template(path = "figures.html")]
struct Figures(Vec<HtmlFigure>);

/// The first rows of a table.
#[derive(Template)]
#[template(path = "preview.html")]
struct Preview {
    heading: String,
    /// The number of rows, with its noun.
    total: String,
    has_more_rows: bool,
    remark: Option<String>,
    table: HtmlTable,
    url: Url,
}

pub(super) fn render_result(request: &RequestContext) -> HttpResult<Response> {
    let (reports, result) = (request.database.reports(), request.get_result()?);
    let (miner, id) = (request.database.get_miner(&result.run)?, result.id);
    request.get_graph_index(&result.run.graph)?;
    let figures = request.start_section("Drawing the result", render_figures);
    let matches = list_match_tables(&result).iter().map(|&(heading, exceptions)| {
        let activity = format!("Listing the {}", heading.to_lowercase());
        request.start_section(&activity, move |request| render_matches(request, heading, exceptions))
    });
    let matches = matches.collect_vec();
    let highlight = reports.build_highlight(&result.run, id)?;
    let (remarks, explanation) = (list_remarks(&result.run, &highlight), highlight.explanation);
    let expectation = highlight.significance.map(|it| draw_expectation(reports.store, &result, it.expected_support));
    let permutation_tests = HtmlTable::from_permutation_tests(reports, &result)?;

    let mut links = Vec::new();
    if result.kind == ResultKind::Pattern && miner.get_query_engine().is_ok() {
        let query_url = Url::for_run(result.run.id, "/query").with_parameter("query", &explanation.notation);
        links.push(Link::new("Edit this query", query_url));
    }
    let context = miner.get_context_figure_info(&result).filter(|info| info.is_expensive);
    links.extend(context.map(|info| Link::new(info.title, Url::for_result(id, "/context"))));
    let download_url = Url::for_result(id, "/download");
    let build_subgraph_links = |heading, table, table_name| {
        let source = ExportSource::MatchedSubgraph(result.clone(), table);
        DownloadLinks::new(heading, &source, &download_url.with_parameter("table", table_name))
    };
    let mut downloads = vec![DownloadLinks::new("This result", &ExportSource::from_result(&result), &download_url)];
    if !result.run.graph.is_remote {
        downloads.push(build_subgraph_links("Its matches as a graph", GraphTable::Edges, "edges"));
        downloads.push(build_subgraph_links("The nodes of that graph", GraphTable::Nodes, "nodes"));
    }
    let related = request.build_section(|| {
        let relations = find_related(request, &result)?.wait(request)?;
        relations.iter().map(|related| build_related_preview(request, &result, related)).collect()
    });
    let (initial, rest) = result.kind.name().split_at(1);
    render_page(&ResultPage {
        layout: PageLayout::for_result(&result, format!("{}{rest} {id}", initial.to_uppercase())),
        figures: figures.wait(request),
        matches: matches.iter().map(|job| job.wait(request)).collect(),
        expectation: expectation.transpose()?,
        explanation,
        remarks,
        permutation_tests,
        related,
        links,
        downloads,
    })
}

fn draw_expectation(store: &Store, result: &StoredResult, expected_support: f64) -> crate::Result<BarChart> {
    let sql = format!("SELECT support FROM {} WHERE id = ?", result.kind.table_name());
    let support = store.connection().query_one(&sql, [result.id], |row| row.get(0))?;
    let mut expected =
        Bar { value: expected_support, ..Bar::from_count("expected by chance", expected_support.round() as u64) };
    if expected_support < 9.95 {
        expected.value_text =
            if expected_support < 0.05 { "under 0.1".to_owned() } else { format!("{expected_support:.1}") };
    }
    Ok(BarChart::new("Support", [Bar::from_count("observed", support), expected]))
}

fn render_figures(request: &RequestContext) -> HttpResult<String> {
    let (reports, result) = (request.database.reports(), request.get_result()?);
    request.get_graph_index(&result.run.graph)?;
    let (miner, links) = (request.database.get_miner(&result.run)?, Url::create_prefixes(&result.run.graph));
    let mut figures = reports.draw_result(&result, Detail::Full)?;
    if miner.get_context_figure_info(&result).is_some_and(|info| !info.is_expensive) {
        figures.push(miner.draw_context(reports.store, &result)?);
    }
    Ok(Figures(figures.into_iter().map(|figure| HtmlFigure::new(figure, Some(&links))).try_collect()?).render()?)
}

fn render_matches(request: &RequestContext, heading: &str, exceptions: bool) -> HttpResult<String> {
    let result = request.get_result()?;
    let url = Url::for_result(result.id, "/matches").with_parameter("table", heading.to_lowercase());
    let (source, remark) = create_match_source(request.database.reports(), result, exceptions)?;
    let (table, row_count) =
        source.build_table(request, &RowSearch::default(), Page::parse(&url, "page", MAX_PREVIEW_ROWS)?)?;
    let remark = remark.filter(|_| !matches!(row_count, RowCount::Exact(0)));
    let (total, has_more_rows) =
        (row_count.format(["row", "rows"]), !matches!(row_count, RowCount::Exact(..=MAX_PREVIEW_ROWS)));
    Ok(Preview { heading: heading.to_owned(), total, has_more_rows, remark, table, url }.render()?)
}

/// Starts the search for the results that are related to `result`.
pub(super) fn find_related(
    request: &RequestContext,
    result: &StoredResult,
) -> HttpResult<JobHandle<Vec<RelatedResults>>> {
    let runs = request.database.reports().list_related_runs(result)?;
    let (indexes, result): (Vec<_>, _) =
        (runs.iter().map(|run| request.get_run_index(run)).try_collect()?, result.clone());
    Ok(request.start_section("Finding related results", move |request| {
        let find_rules = |run: &crate::store::Run| {
            let index = indexes.iter().find(|index| index.run.id == run.id);
            Ok(index.map_or_default(|index| index.terms.find_rules(result.id)))
        };
        Ok(request.database.reports().list_related_with(&result, find_rules)?)
    }))
}

fn build_related_preview(
    request: &RequestContext,
    result: &StoredResult,
    related: &RelatedResults,
) -> HttpResult<Preview> {
    let RelatedResults { name, heading, run, kind, ids } = related;
    let (graph, index) = (request.get_graph_index(&run.graph)?, request.get_run_index(run)?);
    let selection = index.select_ids(*kind, ids);
    let (listing, count) = (Listing { kind: Some(*kind), ..Listing::default() }, selection.count_results());
    let offsets = index.iter_ranked(&selection).take(count.min(MAX_PREVIEW_ROWS) as usize).collect_vec();
    Ok(Preview {
        heading: if run.id == result.run.id { (*heading).to_owned() } else { format!("{heading}, in run {}", run.id) },
        total: format_count(count, kind.name(), kind.plural_name()),
        has_more_rows: count > MAX_PREVIEW_ROWS,
        remark: None,
        table: build_result_table(request.database.reports(), (&graph, &index), &listing, &offsets)?,
        url: Url::for_run(run.id, "/list")
            .with_parameter("kind", kind.plural_name())
            .with_parameter("related", name)
            .with_parameter("of", result.id)
            .with_parameter("all", "on"),
    })
}

pub(super) fn render_context_figure(request: &RequestContext) -> HttpResult<Response> {
    let result = request.get_result()?;
    let info = (request.database.get_miner(&result.run)?.get_context_figure_info(&result))
        .ok_or_else(|| Error::unsupported(&result.run.miner, "a context figure of this result"))?;
    let layout = PageLayout::for_result(&result, info.title);
    let section = request.start_section("Comparing it with every result of its run", move |request| {
        let figure = request.database.get_miner(&result.run)?.draw_context(request.database.store(), &result)?;
        render_figure(figure, &result.run.graph)
    });
    render_section_page(layout, section.wait(request))
}
