//! The search box of every page: nodes, labels and conditions by name.

use askama::Template;
use axum::response::{IntoResponse, Redirect, Response};
use itertools::Itertools;

use super::error::HttpResult;
use super::layout::{Link, PageLayout, format_run_title, render_page};
use super::request::RequestContext;
use super::url::Url;
use crate::graph::{Graph, NodeId};
use crate::levelwise::suggest_names;
use crate::report::index::{GraphIndex, RunIndex, TermKind};
use crate::store::GraphInfo;
use crate::text::{format_count, format_number};

const MAX_SUGGESTIONS: usize = 20;

/// The labels and conditions of older runs are not searched.
const MAX_SEARCHED_RUNS: usize = 20;

/// Comparing the spelling of more names than this would exceed the deadline of a page.
const MAX_COMPARED_NAMES: usize = 100_000;

#[derive(Template)]
#[template(path = "search.html")]
struct SearchPage {
    layout: PageLayout,
    groups: Vec<HttpResult<SuggestionGroup>>,
    skipped_run_count: usize,
}

struct SuggestionGroup {
    heading: String,
    /// Each link with a note.
    suggestions: Vec<(Link, String)>,
    /// The rest, if `suggestions` are the first of more.
    more: Option<Link>,
}

/// Returns `text` as it is typed, and without the quotes around it.
pub(super) fn list_spellings(text: &str) -> Vec<String> {
    let text = text.trim();
    let unquote =
        |[open, close]: [char; 2]| text.strip_prefix(open)?.strip_suffix(close).map(|inner| inner.replace("''", "'"));
    let unquoted = [['\'', '\''], ['"', '"'], ['“', '”'], ['‘', '’']].into_iter().filter_map(unquote);
    std::iter::once(text.to_owned()).chain(unquoted).collect()
}

/// Returns the node that `text` names, with or without quotes.
pub(super) fn find_node(graph: &Graph, text: &str) -> Option<NodeId> {
    list_spellings(text).iter().find_map(|name| graph.find_node(name))
}

/// Returns the nodes whose name contains `text`, best connected first, or else those with a similar spelling.
pub(super) fn suggest_nodes(index: &GraphIndex, text: &str) -> Vec<NodeId> {
    let (graph, text) = (&index.graph, list_spellings(text).pop().unwrap_or_default());
    let nodes = index.search_nodes(&text).collect_vec();
    if !nodes.is_empty() {
        return nodes;
    }
    let names = index.ranking().iter().take(MAX_COMPARED_NAMES).map(|&node| graph.node_name(node));
    suggest_names(&text, names).iter().filter_map(|name| graph.find_node(name)).collect()
}

/// Returns the labels and conditions of a run that contain `text`, shortest first.
pub(super) fn suggest_terms<'a>(index: &'a RunIndex, text: &str) -> Vec<(TermKind, &'a str)> {
    let text = list_spellings(text).pop().unwrap_or_default().to_lowercase();
    let terms = index.terms.iter_texts().filter(|(_, term)| term.to_lowercase().contains(&text));
    terms.sorted_by_key(|&(_, term)| (term.len(), term)).collect()
}

/// The name of `kind`, which is also its query parameter in a list.
pub(super) fn get_term_kind_name(kind: TermKind) -> &'static str {
    if kind == TermKind::Label { "label" } else { "condition" }
}

pub(super) fn render_search(request: &RequestContext) -> HttpResult<Response> {
    let (url, text) = (&request.url, request.url.get_parameter("q").trim());
    url.check_parameters(&["q", "name"])?;
    let mut graphs = request.database.store().list_graphs()?;
    graphs.retain(|graph| match url.get_parameter("name") {
        "" => graph.version_of.is_none() && !graph.is_derived,
        name => graph.name == name,
    });
    let mut runs = request.list_runs()?;
    runs.retain(|run| graphs.iter().any(|graph| graph.id == run.graph.id));
    let indexes = graphs.iter().map(|graph| request.get_graph_index(graph)).collect::<HttpResult<Vec<_>>>()?;
    let exact_nodes = indexes.iter().filter_map(|index| Some((index, find_node(&index.graph, text)?)));
    if let Ok((index, node)) = exact_nodes.exactly_one() {
        return Ok(
            Redirect::to(&Url::for_node(&index.info.name, index.graph.node_name(node), "").to_string()).into_response()
        );
    }
    let node_groups = indexes.iter().map(|index| Ok(create_node_group(index, text)));
    let term_groups = runs.iter().take(MAX_SEARCHED_RUNS).filter(|_| !text.is_empty()).map(|run| {
        let (index, list_url) = (request.get_run_index(run)?, Url::for_run(run.id, "/list"));
        let terms = suggest_terms(&index, text);
        let suggestions = terms.iter().take(MAX_SUGGESTIONS).map(|&(kind, term)| {
            let kind_name = get_term_kind_name(kind);
            (Link::new(term, list_url.with_parameter(kind_name, term)), kind_name.to_owned())
        });
        let more_text =
            format!("The shortest {MAX_SUGGESTIONS} of {}; search the run", format_number(terms.len() as u64));
        let more = (terms.len() > MAX_SUGGESTIONS).then(|| Link::new(more_text, list_url.with_parameter("text", text)));
        Ok(SuggestionGroup {
            heading: format_run_title(&request.database, run),
            suggestions: suggestions.collect(),
            more,
        })
    });
    let groups = node_groups.chain(term_groups).filter_ok(|group| !group.suggestions.is_empty()).collect();
    let graph = graphs.first().filter(|_| url.has_parameter("name"));
    render_page(&SearchPage {
        layout: PageLayout { search_text: text.to_owned(), ..create_layout(graph, text) },
        groups,
        skipped_run_count: runs.len().saturating_sub(MAX_SEARCHED_RUNS),
    })
}

fn create_layout(graph: Option<&GraphInfo>, text: &str) -> PageLayout {
    let title = if text.is_empty() { "Search".to_owned() } else { format!("Search: {text}") };
    graph.map_or_else(|| PageLayout::new(&title), |graph| PageLayout::in_graph(graph, &title))
}

fn create_node_group(index: &GraphIndex, text: &str) -> SuggestionGroup {
    let (graph, graph_name) = (&index.graph, &index.info.name);
    let (exact_node, nodes) = (find_node(graph, text), suggest_nodes(index, text));
    let suggestions = exact_node.iter().chain(&nodes).unique().take(MAX_SUGGESTIONS).map(|&node| {
        let name = graph.node_name(node);
        let neighbours = format_count(index.get_degree(node).neighbours, "neighbour", "neighbours");
        let labels = graph.iter_node_labels(node).map(|label| graph.label_name(label).to_owned());
        let note = labels.chain((!index.info.is_remote).then_some(neighbours)).join(", ");
        (Link::new(name, Url::for_node(graph_name, name, "")), note)
    });
    let more_text =
        format!("The best connected {MAX_SUGGESTIONS} of {}; search all nodes", format_number(nodes.len() as u64));
    let more_url = Url::for_graph(graph_name, "/nodes").with_parameter("search", text);
    let more = (nodes.len() > MAX_SUGGESTIONS).then(|| Link::new(more_text, more_url));
    SuggestionGroup { heading: format!("Nodes of {graph_name}"), suggestions: suggestions.collect(), more }
}
