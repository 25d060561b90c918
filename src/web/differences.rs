//! What `graphlode diff` stored about two runs: its summary, and the table of all differences.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::bars::{Bar, BarChart};
use super::error::{HttpError, HttpResult};
use super::layout::{Link, PageLayout, Section, Tab, list_compared_pairs, render_form_page};
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use super::url::Url;
use crate::report::export::html::HtmlFigure;
use crate::report::figure::Detail;
use crate::report::{Comparison, Difference};
use crate::store::Run;
use crate::text::{escape_control, format_as_flags, format_count, format_share};

#[derive(Template)]
#[template(path = "differences.html")]
struct DifferencesPage {
    layout: PageLayout,
    choices: Vec<(Link, bool)>,
    comparison: Comparison,
    table_links: [Link; 2],
    cards: Section,
}

#[derive(Template)]
#[template(path = "difference.html")]
struct DifferenceCard<'a> {
    difference: &'a Difference,
    rates: BarChart,
    figures: Vec<HtmlFigure>,
}

/// Returns the requested run, and the comparison that the parameters `a` and `b` select, by default its latest.
fn get_comparison(request: &RequestContext) -> HttpResult<(Run, Comparison)> {
    let (run, store, url) = (request.get_run()?, request.database.store(), &request.url);
    let pair =
        url.parse_parameter("a")?.zip(url.parse_parameter("b")?).or(list_compared_pairs(store, &run)?.first().copied());
    let message = || format!("Run {} has not been compared. Use {}.", run.id, request.format_command("diff", ""));
    let (id_a, id_b) = pair.ok_or_else(|| HttpError::not_found(message()))?;
    Ok((
        run,
        request.database.reports().summarise_comparison(&store.get_run(Some(id_a))?, &store.get_run(Some(id_b))?)?,
    ))
}

fn create_url(run: &Run, (id_a, id_b): (i64, i64), subpath: &str) -> Url {
    Url::for_run(run.id, &format!("/differences{subpath}")).with_parameter("a", id_a).with_parameter("b", id_b)
}

/// Returns the links to the table of significant differences, and to that of all compared results.
fn create_table_links(run: &Run, comparison: &Comparison) -> [Link; 2] {
    let url = create_url(run, (comparison.run_a, comparison.run_b), "/list");
    [
        Link::new(
            format_count(comparison.significant_results, "significant difference", "significant differences"),
            url.clone(),
        ),
        Link::new(
            format_count(comparison.compared_results, "compared result", "compared results"),
            url.with_parameter("all", "on"),
        ),
    ]
}

pub(super) fn render_differences(request: &RequestContext) -> HttpResult<Response> {
    let (run, comparison) = get_comparison(request)?;
    let pairs = list_compared_pairs(request.database.store(), &run)?;
    let choices = pairs.iter().filter(|_| pairs.len() > 1).map(|&pair @ (id_a, id_b)| {
        (
            Link::new(format!("run {id_a} → run {id_b}"), create_url(&run, pair, "")),
            pair == (comparison.run_a, comparison.run_b),
        )
    });
    let page = DifferencesPage {
        layout: PageLayout::for_run(request, &run, Tab::Differences)?,
        choices: choices.collect(),
        table_links: create_table_links(&run, &comparison),
        cards: request.start_section("Drawing the differences", render_cards).wait(request),
        comparison,
    };
    render_form_page(&page, &page.cards)
}

fn render_cards(request: &RequestContext) -> HttpResult<String> {
    let (reports, (_, Comparison { run_a, run_b, differences, .. })) =
        (request.database.reports(), get_comparison(request)?);
    let render_card = |difference: &Difference| {
        let sql = "SELECT support_a, total_a, support_b, total_b FROM lode_run_differences
                   WHERE run_a = ? AND run_b = ? AND rank = ? ORDER BY position LIMIT 1";
        let counts = reports.store.connection().query_one(sql, (run_a, run_b, difference.rank), |row| row.try_into());
        let (support_a, total_a, support_b, total_b): (u64, u64, u64, u64) = counts.map_err(crate::Error::from)?;
        let bars = [(run_a, support_a, total_a), (run_b, support_b, total_b)].map(|(run_id, support, total)| Bar {
            label: format!("run {run_id}"),
            url: Some(Url::for_run(run_id, "")),
            value: support as f64 / total.max(1) as f64,
            value_text: format_share(support, total),
        });
        let result = reports.store.get_result(difference.result_id)?;
        request.get_graph_index(&result.run.graph)?;
        let (links, figures) = (Url::create_prefixes(&result.run.graph), reports.draw_result(&result, Detail::Brief)?);
        let figures = figures.into_iter().map(|figure| HtmlFigure::new(figure, Some(&links))).try_collect()?;
        Ok(DifferenceCard { difference, rates: BarChart::new("Rate", bars), figures }.render()?)
    };
    differences.iter().map(render_card).collect()
}

pub(super) fn render_difference_table(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let ((run, comparison), has_all) = (get_comparison(request)?, request.url.has_parameter("all"));
        let Comparison { run_a, run_b, significant_results, compared_results, .. } = comparison;
        let row_count = if has_all { compared_results } else { significant_results };
        let source = TableContents {
            graph: run.graph.clone(),
            rows: Rows::Sql {
                columns: "change, result, result_a, result_b, support_a, rate_a, support_b, rate_b, adjusted_p_value",
                from: format!(
                    "lode_run_differences WHERE run_a = {run_a} AND run_b = {run_b} AND position < {row_count}"
                ),
                order: "position",
                text_columns: &["change", "result"],
            },
            noun: if has_all { ["compared result", "compared results"] } else { ["difference", "differences"] },
            is_node_column: Box::new(|_| false),
            file_stem: format!("differences-{run_a}-{run_b}"),
        };
        Ok(TablePage {
            remarks: vec![format!(
                "The columns that end in a are those of run {run_a}, and those in b of run {run_b}."
            )],
            choices: create_table_links(&run, &comparison).into_iter().zip([!has_all, has_all]).collect(),
            lead: Some(comparison.headline),
            ..TablePage::new(PageLayout::for_run(request, &run, Tab::Differences)?, &["a", "b", "all"], source)
        })
    })
}
