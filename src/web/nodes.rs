//! The page of one node, and the table of its edges.

use std::sync::Arc;

use askama::Template;
use axum::response::Response;
use itertools::Itertools;

use super::error::{HttpError, HttpResult};
use super::jobs::JobHandle;
use super::layout::{Link, PageLayout, Section, format_run_title, render_page};
use super::request::RequestContext;
use super::tables::{Rows, TableContents, TablePage, render_table_page};
use super::url::Url;
use crate::graph::NodeId;
use crate::levelwise::resolve_node;
use crate::report::export::html::HtmlFigure;
use crate::report::figure::LinkPrefixes;
use crate::report::index::GraphIndex;
use crate::report::{NodeReport, NodeResultGroup, NodeRun};
use crate::store::Run;
use crate::text::{escape_control, format_count, format_number};

/// Older runs get a link in place of a section.
const MAX_SHOWN_RUNS: usize = 12;

/// Further attributes are collapsed.
const MAX_SHOWN_ATTRIBUTES: usize = 40;

#[derive(Template)]
#[template(path = "node.html")]
struct NodePage<'a> {
    layout: PageLayout,
    report: &'a NodeReport,
    links: LinkPrefixes,
    figure: Option<HtmlFigure>,
    edges_link: Option<Link>,
    runs: Vec<(Link, Section)>,
    older_runs: Vec<Link>,
    prediction_links: Vec<Link>,
}

#[derive(Template)]
#[template(path = "node_run.html")]
struct RunSection {
    report: NodeRun,
    /// The list of the run's results that concern the node.
    list_url: Url,
}

impl RunSection {
    fn create_group_url(&self, group: &NodeResultGroup) -> Url {
        self.list_url.with_parameter("kind", group.kind).with_parameter("role", group.role.name())
    }
}

/// Returns the graph `name` and its node `node`.
fn get_node(request: &RequestContext) -> HttpResult<(Arc<GraphIndex>, NodeId)> {
    let index = request.get_graph_index(&request.get_graph()?)?;
    let node = resolve_node(&index.graph, request.url.get_parameter("node")).map_err(HttpError::not_found)?;
    Ok((index, NodeId(node)))
}

pub(super) fn render_node(request: &RequestContext) -> HttpResult<Response> {
    let (reports, (index, node)) = (request.database.reports(), get_node(request)?);
    let (name, links, runs) =
        (index.graph.node_name(node), Url::create_prefixes(&index.info), reports.list_graph_runs(&index)?);
    let create_search_url = |run_id, subpath| Url::for_run(run_id, subpath).with_parameter("search", name);
    let (shown_runs, older_runs) = runs.split_at(runs.len().min(MAX_SHOWN_RUNS));
    let report = reports.describe_node(&index, node)?;
    let figure = index.draw_neighbourhood(node).map(|figure| HtmlFigure::new(figure, Some(&links))).transpose()?;
    let sections = shown_runs
        .iter()
        .map(|run| start_run_section(request, run, node, create_search_url(run.id, "/list")))
        .collect_vec();
    let create_run_link = |run: &Run, url| Link::new(format_run_title(&request.database, run), url);
    let edge_count = index.iter_edges(node).len() as u64;
    let edges_url = Url::for_node(&index.info.name, name, "/edges");
    let prediction_links = report.predictions.iter().map(|prediction| prediction.run_id).unique().map(|run_id| {
        let url = create_search_url(run_id, "/predictions").with_parameter("name", &index.info.name);
        Link::new(format!("all from run {run_id}"), url)
    });
    render_page(&NodePage {
        layout: PageLayout::for_node(&index.info, name, name),
        report: &report,
        figure,
        links,
        edges_link: (edge_count > 0).then(|| Link::new(format_count(edge_count, "edge", "edges"), edges_url)),
        runs: (shown_runs.iter().zip(sections))
            .map(|(run, job)| (create_run_link(run, Url::for_run(run.id, "")), job.and_then(|job| job.wait(request))))
            .collect(),
        older_runs: older_runs.iter().map(|run| create_run_link(run, create_search_url(run.id, "/list"))).collect(),
        prediction_links: prediction_links.collect(),
    })
}

fn start_run_section(
    request: &RequestContext,
    run: &Run,
    node: NodeId,
    list_url: Url,
) -> HttpResult<JobHandle<String>> {
    let index = request.get_run_index(run)?;
    let coverage = request.get_coverage(&index)?;
    Ok(request.start_section(&format!("Searching run {}", run.id), move |request| {
        request.get_graph_index(&index.run.graph)?;
        let report = request.database.reports().describe_node_in_run(&index, &coverage, node)?;
        Ok(RunSection { report, list_url }.render()?)
    }))
}

pub(super) fn render_edges(request: &RequestContext) -> HttpResult<Response> {
    render_table_page(request, |request| {
        let (index, node) = get_node(request)?;
        let name = index.graph.node_name(node);
        let layout = PageLayout::for_node(&index.info, name, &format!("Edges of {name}"));
        let row_count = Some(index.iter_edges(node).len() as u64);
        let source = TableContents {
            graph: index.info.clone(),
            noun: ["edge", "edges"],
            is_node_column: Box::new(|name| matches!(name, "source" | "target")),
            file_stem: "node-edges".to_owned(),
            rows: Rows::Stream {
                row_count,
                write_rows: Box::new(move |limit, sink| index.list_edges(node, limit, sink)),
            },
        };
        Ok(TablePage::new(layout, &["name", "node"], source))
    })
}
