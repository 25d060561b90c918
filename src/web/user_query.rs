//! Evaluates a pattern that the user enters: its answers and, in a run of tree queries, the rules from it.

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::download_links::DownloadLinks;
use super::error::{HttpError, HttpResult};
use super::layout::{PageLayout, Tab, render_page};
use super::pagination::{PAGE_SIZE, Page, Pagination};
use super::query_rules::{QueryRules, RulesSection};
use super::request::RequestContext;
use super::tables::{RowSearch, RowWriter, Rows, TableContents};
use super::url::Url;
use crate::Error;
use crate::pattern::general::GraphPattern;
use crate::pattern::name::quote_name;
use crate::report::export::html::{HtmlFigure, HtmlTable};
use crate::report::figure::create_pattern_figure;
use crate::report::index::GraphIndex;
use crate::store::{GraphInfo, Run};

/// Bounds the depth of a SELECT's syntax tree, because a stack overflow would abort the server.
const MAX_QUERY_BYTES: usize = 4_000;

const PARAMETERS: [&str; 8] = ["name", "query", "min_confidence", "all", "page", "rule_page", "table", "format"];

#[derive(Template)]
#[template(path = "query.html")]
struct QueryPage<'a> {
    layout: PageLayout,
    url: &'a Url,
    has_rules: bool,
    example: String,
    answers: Option<HttpResult<AnswersSection>>,
    rules: Option<HttpResult<RulesSection>>,
}

struct AnswersSection {
    count: String,
    sentence: String,
    hints: Vec<String>,
    figure: HtmlFigure,
    table: HtmlTable,
    pagination: Pagination,
    downloads: DownloadLinks,
}

pub(super) fn render_graph_query(request: &RequestContext) -> HttpResult<Response> {
    let graph = request.get_graph()?;
    render_query(request, PageLayout::for_graph(request, &graph, Tab::Query)?, &graph, None)
}

pub(super) fn render_run_query(request: &RequestContext) -> HttpResult<Response> {
    let run = request.get_run()?;
    request.database.get_miner(&run)?.get_query_engine()?;
    render_query(request, PageLayout::for_run(request, &run, Tab::Query)?, &run.graph, Some(&run))
}

fn render_query(
    request: &RequestContext,
    layout: PageLayout,
    graph: &GraphInfo,
    run: Option<&Run>,
) -> HttpResult<Response> {
    let (url, index) = (&request.url, request.get_graph_index(graph)?);
    let example = find_example(request, &index, run)?;
    let pattern = (url.has_parameter("query") || url.check_parameters(&PARAMETERS).is_err()).then(|| parse_query(url));
    // The rules of a new antecedent need the edges in the file.
    let rule_run = run.filter(|_| !graph.is_remote);
    if let (Some(Ok(pattern)), true) = (&pattern, url.has_parameter("format")) {
        return match rule_run.zip(pattern.as_tree()).filter(|_| url.get_parameter("table") == "rules") {
            Some((run, query)) => QueryRules::mine(request, run, query)?.send_download(request),
            None => create_answer_source(request, graph, run, pattern)?.send_download(request, &RowSearch::default()),
        };
    }
    let answers = pattern.as_ref().map(|pattern| {
        let pattern = pattern.as_ref().map_err(HttpError::clone)?;
        request.build_section(|| build_answers_section(request, &index, run, pattern))
    });
    let query = pattern.as_ref().and_then(|pattern| pattern.as_ref().ok()?.as_tree());
    let rules = (rule_run.zip(query).filter(|_| matches!(answers, Some(Ok(_)))))
        .map(|(run, query)| request.build_section(|| QueryRules::mine(request, run, query)?.build_section(request)));
    render_page(&QueryPage { layout, url, has_rules: rule_run.is_some(), example, answers, rules })
}

fn parse_query(url: &Url) -> HttpResult<GraphPattern> {
    url.check_parameters(&PARAMETERS)?;
    let text = url.get_parameter("query");
    if text.len() > MAX_QUERY_BYTES {
        return Err(HttpError::bad_request(format!(
            "The query has {} bytes; at most {MAX_QUERY_BYTES} are allowed.",
            text.len()
        )));
    }
    Ok(text.parse().map_err(Error::invalid_argument)?)
}

/// Returns the antecedent or the pattern of the run's first result, or else the neighbours of the best connected node.
fn find_example(request: &RequestContext, index: &GraphIndex, run: Option<&Run>) -> crate::Result<String> {
    let sql = "SELECT coalesce((SELECT antecedent FROM lode_rules WHERE run_id = ?1 AND rule_id = ?2),
                               (SELECT pattern FROM lode_pattern WHERE id = ?2))";
    let ids = (run.map(|run| run.id), run.and_then(|run| run.highlights.first().or(run.frequent_patterns.first())));
    let example: Option<String> = request.database.store().connection().query_one(sql, ids, |row| row.get(0))?;
    let hub = index.ranking().first().filter(|_| !index.info.is_remote);
    let hub_example = hub.map(|&node| {
        let degree = index.get_degree(node);
        let arrow = if degree.undirected > 0 {
            "--"
        } else if degree.incoming > 0 {
            "->"
        } else {
            "<-"
        };
        format!("x {arrow} {}", quote_name(index.graph.node_name(node)))
    });
    Ok(example.or(hub_example).unwrap_or_else(|| "x -> _".to_owned()))
}

fn create_answer_source<'a>(
    request: &'a RequestContext,
    graph: &'a GraphInfo,
    run: Option<&'a Run>,
    pattern: &'a GraphPattern,
) -> HttpResult<TableContents<'a>> {
    let (database, store) = (&request.database, request.database.store());
    let (answer_count, write_rows): (_, RowWriter) = match run.zip(pattern.as_tree()).filter(|_| graph.is_remote) {
        Some((run, query)) => {
            let engine = database.get_miner(run)?.get_query_engine()?;
            let count = engine.count_answers(store, graph, query, engine.get_run_labels(run)?, database.limits())?;
            (
                count,
                Box::new(move |limit, sink| engine.list_answers(store, run, query, limit.unwrap_or(u64::MAX), sink)),
            )
        }
        None => {
            let count = database.count_pattern(graph, pattern, None)?;
            (count, Box::new(move |limit, sink| database.list_pattern_matches(graph, pattern, limit, sink)))
        }
    };
    Ok(TableContents {
        graph: graph.clone(),
        rows: Rows::Stream { row_count: Some(answer_count), write_rows },
        noun: ["answer", "answers"],
        is_node_column: Box::new(|_| true),
        file_stem: "answers".to_owned(),
    })
}

fn build_answers_section(
    request: &RequestContext,
    index: &GraphIndex,
    run: Option<&Run>,
    pattern: &GraphPattern,
) -> HttpResult<AnswersSection> {
    let (url, page) = (&request.url, Page::parse(&request.url, "page", PAGE_SIZE)?);
    let source = create_answer_source(request, &index.info, run, pattern)?;
    let (table, row_count) = source.build_table(request, &RowSearch::default(), page)?;
    // A graph often has nodes named like the usual variables.
    let is_node_name =
        |name: &&str| !crate::report::is_default_node_column(name) && index.graph.find_node(name).is_some();
    let hints = pattern.iter_variables().map(|(_, name)| name).filter(is_node_name);
    let hints = hints
        .map(|name| format!("{name} is read as a variable, for any node. For the node, write {}.", quote_name(name)));
    Ok(AnswersSection {
        count: row_count.format(source.noun),
        sentence: crate::text::escape_control(&pattern.describe()),
        hints: hints.collect_vec(),
        figure: HtmlFigure::new(create_pattern_figure(pattern), Some(&Url::create_prefixes(&index.info)))?,
        table,
        pagination: page.create_pagination(url, row_count),
        downloads: DownloadLinks::for_table(
            "Download the answers",
            &url.with_parameter("page", "").with_parameter("rule_page", ""),
        ),
    })
}
