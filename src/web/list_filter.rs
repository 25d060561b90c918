//! The results that the query parameters of a list select.

use std::sync::Arc;

use itertools::Itertools;

use super::error::{HttpError, HttpResult};
use super::layout::Link;
use super::request::RequestContext;
use super::results::find_related;
use super::search::{find_node, get_term_kind_name, list_spellings, suggest_nodes, suggest_terms};
use super::url::Url;
use crate::graph::NodeId;
use crate::pattern::name::quote_name;
use crate::report::Listing;
use crate::report::index::{GraphIndex, HiddenCounts, NodeRole, RunIndex, Selection, Side, TermKind};
use crate::store::{ResultKind, Run};

/// The parameters that narrow a list to a term, and may be repeated.
pub(super) const TERM_PARAMETERS: [(&str, TermKind, Option<Side>); 4] = [
    ("if", TermKind::Condition, Some(Side::Antecedent)),
    ("then", TermKind::Condition, Some(Side::Consequent)),
    ("condition", TermKind::Condition, None),
    ("label", TermKind::Label, None),
];

/// The parameters that have a field in the form, or that a new search resets.
pub(super) const FORM_PARAMETERS: [&str; 8] =
    ["search", "text", "min_support", "min_confidence", "all", "role", "page", "format"];

/// The other parameters, which the form preserves.
pub(super) const HIDDEN_PARAMETERS: [&str; 10] =
    ["kind", "view", "sort", "ascending", "related", "of", "if", "then", "condition", "label"];

const MAX_SUGGESTIONS: usize = 6;

pub(super) struct FilteredList {
    pub graph: Arc<GraphIndex>,
    pub index: Arc<RunIndex>,
    pub listing: Listing,
    pub selection: Selection,
    pub hidden: HiddenCounts,
    /// The result to which the selected ones are related.
    pub relation: Option<Link>,
    pub search: SearchOutcome,
}

/// How the parameter `search` was understood.
#[derive(Default)]
pub(super) struct SearchOutcome {
    pub node: Option<Link>,
    /// A link for each role of the node, and whether it is the selected one.
    pub roles: Vec<(Link, bool)>,
    pub remarks: Vec<String>,
    pub suggestions: Vec<Link>,
}

pub(super) fn parse_kind(url: &Url) -> HttpResult<Option<ResultKind>> {
    let name = url.get_parameter("kind");
    match ResultKind::ALL.into_iter().find(|kind| kind.plural_name() == name) {
        None if !name.is_empty() => {
            Err(HttpError::invalid_parameter("kind", name, "expected patterns, rules or anomalies"))
        }
        kind => Ok(kind),
    }
}

/// Parses the parameters that a [`Listing`] has.
pub(super) fn parse_listing(url: &Url, run: &Run) -> HttpResult<Listing> {
    url.check_parameters(&[&FORM_PARAMETERS[..], &HIDDEN_PARAMETERS].concat())?;
    let listing = Listing {
        kind: parse_kind(url)?,
        contains: url.get_parameter("text").split_whitespace().map(str::to_owned).collect(),
        min_support: url.parse_count("min_support")?,
        min_confidence: url.parse_parameter("min_confidence")?,
        sort: url.parse_parameter("sort")?,
        ascending: url.has_parameter("ascending") && url.has_parameter("sort"),
        all: url.has_parameter("all"),
        ..Listing::default()
    };
    match listing.resolve_kind(run) {
        kind if kind != ResultKind::Rule && listing.min_confidence.is_some() => {
            let cause = format!("{} have no confidence; only rules do", kind.plural_name());
            Err(HttpError::invalid_parameter("min_confidence", url.get_parameter("min_confidence"), cause))
        }
        _ => Ok(listing),
    }
}

/// Returns whether `url` has a filter that a [`Listing`] cannot express.
pub(super) fn needs_index(url: &Url) -> bool {
    TERM_PARAMETERS.iter().map(|parameter| parameter.0).chain(["search", "of"]).any(|name| url.has_parameter(name))
}

impl FilteredList {
    /// `url` is the URL of the list's first page.
    pub(super) fn new(request: &RequestContext, run: &Run, url: &Url) -> HttpResult<Self> {
        let mut listing = parse_listing(url, run)?;
        let (graph, index) = (request.get_graph_index(&run.graph)?, request.get_run_index(run)?);
        let (selection, relation) = match url.parse_parameter("of")? {
            Some(result_id) => select_related(request, &index, result_id).map(|(it, link)| (it, Some(link)))?,
            None => (index.select_kind(listing.resolve_kind(run)), None),
        };
        listing.kind = Some(selection.kind);
        let (hidden, search) = Default::default();
        let mut list = Self { graph, index, listing, selection, hidden, relation, search };
        for (parameter, kind, side) in TERM_PARAMETERS {
            for text in url.iter_values(parameter) {
                let cause = format!("no result of this run has that {}", get_term_kind_name(kind));
                let term = list.index.terms.find_text(kind, text);
                let term = term.ok_or_else(|| HttpError::invalid_parameter(parameter, text, cause))?;
                list.selection.intersect(&list.index.terms.find_results(term, side));
            }
        }
        let node = if url.has_parameter("search") { list.apply_search(url) } else { None };
        let Listing { contains, min_support, min_confidence, .. } = &list.listing;
        if !contains.is_empty() || min_support.is_some() || min_confidence.is_some() {
            request.get_column_index(run, list.selection.kind)?.apply_filters(&mut list.selection, &list.listing);
        }
        if let Some(node) = node {
            list.apply_node(request, url, node)?;
        }
        if !list.listing.all {
            list.hidden = list.index.remove_hidden(&mut list.selection);
        }
        Ok(list)
    }

    /// Returns the node that `search` names. Otherwise it selects the label or the condition with that name, or else
    /// the results that contain its words.
    fn apply_search(&mut self, url: &Url) -> Option<NodeId> {
        let (text, other_url) =
            (url.get_parameter("search"), url.with_parameter("search", "").with_parameter("role", ""));
        let (graph, terms, spellings) = (&self.graph.graph, &self.index.terms, list_spellings(text));
        let node = find_node(graph, text);
        let mut exact_terms = ([TermKind::Label, TermKind::Condition].into_iter().cartesian_product(&spellings))
            .filter_map(|(kind, name)| Some((kind, name.as_str(), terms.find_text(kind, name)?)));
        let create_term_link = |(kind, name): (TermKind, &str)| {
            let kind_name = get_term_kind_name(kind);
            Link::new(format!("the {kind_name} {name}"), other_url.with_added_parameter(kind_name, name))
        };
        if node.is_none() {
            let Some((kind, name, term)) = exact_terms.next() else {
                self.listing.contains.extend(spellings[spellings.len() - 1].split_whitespace().map(str::to_owned));
                let name = quote_name(text.trim());
                self.search
                    .remarks
                    .push(format!("No node, label or condition is named {name}, so the notation was searched."));
                let nodes = suggest_nodes(&self.graph, text).into_iter().take(MAX_SUGGESTIONS).map(|node| {
                    let name = graph.node_name(node);
                    Link::new(format!("the node {name}"), other_url.with_parameter("search", name))
                });
                let terms = suggest_terms(&self.index, text).into_iter().take(MAX_SUGGESTIONS).map(create_term_link);
                self.search.suggestions = nodes.chain(terms).collect();
                return None;
            };
            self.selection.intersect(&terms.find_results(term, None));
            self.search.remarks.push(format!("These have the {} {name}.", get_term_kind_name(kind)));
        }
        let text_link = Link::new(
            format!("any notation with {}", text.trim()),
            other_url.with_parameter("text", &spellings[spellings.len() - 1]),
        );
        self.search.suggestions =
            exact_terms.map(|(kind, name, _)| create_term_link((kind, name))).chain([text_link]).collect();
        node
    }

    /// Keeps the results in which `node` has the requested role. The default is those that name it or, if there are
    /// none, those in which it has any role.
    fn apply_node(&mut self, request: &RequestContext, url: &Url, node: NodeId) -> HttpResult<()> {
        let (coverage, name) = (request.get_coverage(&self.index)?, self.graph.graph.node_name(node));
        let roles = coverage.find_roles(request.database.reports(), &self.index, node)?;
        let mut listed = self.selection.clone();
        if !self.listing.all {
            self.index.remove_hidden(&mut listed);
        }
        let count_results = |role| roles.filter_selection(&listed, role).count_results();
        let counts = NodeRole::ALL.map(|role| (role, count_results(Some(role))));
        let selected_role = match url.get_parameter("role") {
            "" => (counts[0].1 > 0).then_some(NodeRole::Named),
            "any" => None,
            role_name => Some(NodeRole::ALL.into_iter().find(|role| role.name() == role_name).ok_or_else(|| {
                HttpError::invalid_parameter("role", role_name, "expected named, covered, exception or any")
            })?),
        };
        let kind = self.selection.kind;
        let links = counts.into_iter().filter(|&(role, count)| count > 0 || Some(role) == selected_role).map(
            |(role, count)| {
                (
                    Link::new(role.describe_count(kind, count), url.with_parameter("role", role.name())),
                    Some(role) == selected_role,
                )
            },
        );
        let any_text = format!("{} in all", crate::text::format_number(count_results(None)));
        self.search.roles =
            links.chain([(Link::new(any_text, url.with_parameter("role", "any")), selected_role.is_none())]).collect();
        self.search.node = Some(Link::new(name, Url::for_node(&self.graph.info.name, name, "")));
        self.search
            .remarks
            .extend(coverage.describe_limit(&self.selection).filter(|_| selected_role != Some(NodeRole::Named)));
        self.selection = roles.filter_selection(&self.selection, selected_role);
        Ok(())
    }
}

/// Selects the results that have the relation `related` to the result `result_id`, and returns a link to that result.
fn select_related(request: &RequestContext, index: &RunIndex, result_id: i64) -> HttpResult<(Selection, Link)> {
    let (result, name, run_id) =
        (request.database.store().get_result(result_id)?, request.url.get_parameter("related"), index.run.id);
    let relations = find_related(request, &result)?.wait(request)?;
    let related = relations.iter().find(|related| related.name == name && related.run.id == run_id);
    let related = related
        .ok_or_else(|| HttpError::not_found(format!("Result {result_id} has no relation '{name}' in run {run_id}.")))?;
    let link =
        Link::new(format!("{}: {} {result_id}", related.heading, result.kind.name()), Url::for_result(result_id, ""));
    Ok((index.select_ids(related.kind, &related.ids), link))
}
