//! The layout shared by all pages: title, breadcrumbs, search box and tabs. Also the pages with a single section.

use std::sync::Arc;

use askama::Template;
use axum::response::{Html, IntoResponse, Response};

use super::error::{HttpError, HttpResult};
use super::request::RequestContext;
use super::url::Url;
use crate::database::Database;
use crate::report::export::html::HtmlFigure;
use crate::report::figure::Figure;
use crate::store::{GraphInfo, ResultKind, Run, RunStatus, Store, StoredResult};
use crate::text::{escape_control, format_as_flags, format_count};

/// The HTML of a part of a page, or the message to display instead.
pub(super) type Section = HttpResult<Arc<String>>;

pub(super) struct Link {
    pub text: String,
    pub url: Url,
}

impl Link {
    pub(super) fn new(text: impl AsRef<str>, url: Url) -> Self {
        Self { text: escape_control(text.as_ref()), url }
    }
}

/// A tab in the navigation bar of a graph or a run.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Tab {
    Overview,
    Nodes,
    References,
    Exploration,
    Highlights,
    List(ResultKind),
    Suspects,
    Differences,
    Query,
    Figure,
    Predictions,
}

#[derive(Default)]
pub(super) struct PageLayout {
    pub title: String,
    pub breadcrumbs: Vec<Link>,
    /// The graph that the search box searches. It searches all if there is none.
    pub graph_name: Option<String>,
    pub search_text: String,
    pub status: Option<&'static str>,
    pub warning: Option<String>,
    /// Each link, and whether it is the active tab.
    pub tabs: Vec<(Link, bool)>,
}

impl PageLayout {
    pub(super) fn new(title: impl AsRef<str>) -> Self {
        Self { title: escape_control(title.as_ref()), ..Self::default() }
    }

    /// For a page that belongs to `graph`, without its tabs.
    pub(super) fn in_graph(graph: &GraphInfo, title: impl AsRef<str>) -> Self {
        let breadcrumbs = vec![Link::new(&graph.name, Url::for_graph(&graph.name, ""))];
        Self { breadcrumbs, graph_name: Some(graph.name.clone()), ..Self::new(title) }
    }

    pub(super) fn for_graph(request: &RequestContext, graph: &GraphInfo, active_tab: Tab) -> HttpResult<Self> {
        let layout = Self::in_graph(graph, format!("Graph {}", graph.name));
        Ok(layout.with_tabs(list_graph_tabs(&request.database, graph)?, active_tab))
    }

    pub(super) fn for_node(graph: &GraphInfo, node_name: &str, title: &str) -> Self {
        Self::in_graph(graph, title).with_breadcrumb(node_name, Url::for_node(&graph.name, node_name, ""))
    }

    pub(super) fn for_run(request: &RequestContext, run: &Run, active_tab: Tab) -> HttpResult<Self> {
        let layout = Self::in_run(run, format_run_title(&request.database, run));
        let warning = describe_status(run).map(|note| format!("{note} Its lists are not complete."));
        let layout = Self { status: Some(run.status.name()), warning, ..layout };
        Ok(layout.with_tabs(list_run_tabs(&request.database, run)?, active_tab))
    }

    pub(super) fn for_result(result: &StoredResult, title: impl AsRef<str>) -> Self {
        let name = format!("{} {}", result.kind.name(), result.id);
        Self::in_run(&result.run, title).with_breadcrumb(&name, Url::for_result(result.id, ""))
    }

    fn in_run(run: &Run, title: impl AsRef<str>) -> Self {
        Self::in_graph(&run.graph, title).with_breadcrumb(&format!("run {}", run.id), Url::for_run(run.id, ""))
    }

    fn with_breadcrumb(mut self, text: &str, url: Url) -> Self {
        self.breadcrumbs.push(Link::new(text, url));
        self
    }

    fn with_tabs(self, tabs: Vec<(Tab, Link)>, active_tab: Tab) -> Self {
        Self { tabs: tabs.into_iter().map(|(tab, link)| (link, tab == active_tab)).collect(), ..self }
    }
}

/// Returns a title such as `Run 2: trees --closing on shop`.
pub(super) fn format_run_title(database: &Database, run: &Run) -> String {
    let method = match (run.parent, database.get_miner(run).ok().and_then(|miner| miner.info().selector)) {
        (Some(parent_id), _) => format!("rules from run {parent_id}"),
        (None, Some(selector)) => format!("{} --{}", selector.command, selector.flag),
        (None, None) => run.miner.clone(),
    };
    let origin = run.previous.map(|id| format!(", repeating run {id}"));
    format!("Run {}: {method} on {}{}", run.id, run.graph.name, origin.unwrap_or_default())
}

/// Returns a sentence on why `run` is not complete.
pub(super) fn describe_status(run: &Run) -> Option<String> {
    match (run.status, run.stop_reason) {
        (RunStatus::Complete, _) => None,
        (RunStatus::Running, _) => Some("This run is still running.".to_owned()),
        (RunStatus::Stopped, Some(reason)) => {
            Some(format_as_flags(&format!("This run stopped early: {}.", reason.describe_for_run())))
        }
        _ => Some("This run failed: its process was killed, or an error occurred.".to_owned()),
    }
}

fn list_graph_tabs(database: &Database, graph: &GraphInfo) -> crate::Result<Vec<(Tab, Link)>> {
    let sql = "SELECT (SELECT max(id) FROM lode_run WHERE graph_id = ?1 AND proposal IS NOT NULL),
                      EXISTS (SELECT 1 FROM lode_reference_errors WHERE graph = ?2)";
    let (explored_run_id, has_reference_errors): (Option<i64>, bool) =
        database.store().connection().query_one(sql, (graph.id, &graph.name), |row| row.try_into())?;
    let create_tab = |tab, text: &str, subpath| (tab, Link::new(text, Url::for_graph(&graph.name, subpath)));
    let mut tabs = vec![create_tab(Tab::Overview, "Overview", "")];
    tabs.extend(
        explored_run_id.map(|id| (Tab::Exploration, Link::new("Exploration", Url::for_run(id, "/exploration")))),
    );
    if !graph.is_remote {
        tabs.extend([create_tab(Tab::Nodes, "Nodes", "/nodes"), create_tab(Tab::Query, "Query", "/query")]);
    }
    tabs.extend(has_reference_errors.then(|| create_tab(Tab::References, "Broken references", "/references")));
    Ok(tabs)
}

/// Returns a tab for each kind of result in `run`, and for each capability of its miner.
fn list_run_tabs(database: &Database, run: &Run) -> crate::Result<Vec<(Tab, Link)>> {
    let (miner, counts) = (database.get_miner(run)?, database.reports().count_findings(run)?);
    let create_tab = |tab, text: &str, subpath| (tab, Link::new(text, Url::for_run(run.id, subpath)));
    let mut tabs = vec![create_tab(Tab::Highlights, "Highlights", "")];
    for (kind, count) in ResultKind::ALL.into_iter().zip(counts).filter(|&(_, count)| count > 0) {
        let url = Url::for_run(run.id, "/list").with_parameter("kind", kind.plural_name());
        tabs.push((Tab::List(kind), Link::new(format_count(count, kind.name(), kind.plural_name()), url)));
    }
    tabs.extend(miner.get_run_figure_title(run).map(|title| create_tab(Tab::Figure, title, "/figure")));
    if run.count_results(ResultKind::Rule) > 0 && !run.graph.is_remote {
        tabs.push(create_tab(Tab::Suspects, "Suspect rows", "/suspects"));
        let predicts_edges = miner.get_predictor().is_ok_and(|predictor| predictor.predicts_edges());
        tabs.extend(predicts_edges.then(|| create_tab(Tab::Predictions, "Predicted edges", "/predictions")));
    }
    let is_compared = !list_compared_pairs(database.store(), run)?.is_empty();
    tabs.extend(is_compared.then(|| create_tab(Tab::Differences, "Differences", "/differences")));
    tabs.extend(miner.get_query_engine().is_ok().then(|| create_tab(Tab::Query, "Query", "/query")));
    Ok(tabs)
}

pub(super) fn render_page(page: &impl Template) -> HttpResult<Response> {
    Ok(Html(page.render()?).into_response())
}

/// Renders a page whose status is that of its main section `body`.
pub(super) fn render_form_page(page: &impl Template, body: &Section) -> HttpResult<Response> {
    Ok((body.as_ref().map_or_else(|error| error.status, |_| Default::default()), Html(page.render()?)).into_response())
}

#[derive(Template)]
#[template(path = "section_page.html")]
struct SectionPage {
    layout: PageLayout,
    body: Section,
}

pub(super) fn render_section_page(layout: PageLayout, body: Section) -> HttpResult<Response> {
    let page = SectionPage { layout, body };
    render_form_page(&page, &page.body)
}

/// Renders `figure` as a card, with links to the pages of `graph`.
pub(super) fn render_figure(figure: Figure, graph: &GraphInfo) -> HttpResult<String> {
    Ok(format!("<div class=\"card\">{}</div>", HtmlFigure::new(figure, Some(&Url::create_prefixes(graph)))?.render()?))
}

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        let title = if self.is_pending() { "One moment" } else { self.status.canonical_reason().unwrap_or_default() };
        (self.status, Html(SectionPage { layout: PageLayout::new(title), body: Err(self) }.to_string())).into_response()
    }
}

/// Returns the ids of each pair of compared runs that includes `run`, the latest first.
pub(super) fn list_compared_pairs(store: &Store, run: &Run) -> crate::Result<Vec<(i64, i64)>> {
    let sql = "SELECT run_a, run_b FROM lode_comparison WHERE ? IN (run_a, run_b) ORDER BY id DESC";
    Ok(store.connection().prepare(sql)?.query_map([run.id], |row| row.try_into())?.collect::<Result<_, _>>()?)
}
