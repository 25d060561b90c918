//! Describes a Horn rule in English. Its nodes are named A, B, C, … in order of mention.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::stored_rule::HornRule;
use crate::Result;
use crate::graph::{Graph, LabelId};
use crate::levelwise::Labels;
use crate::pattern::name::quote_name;
use crate::pattern::tree::Query;
use crate::statistics::has_type_labels;
use crate::store::{GraphInfo, Store};
use crate::text::{format_edge_verb, format_list};

/// An edge of a rule. Its endpoints are node indices along the antecedent.
struct RuleEdge<'a> {
    endpoints: [usize; 2],
    is_directed: bool,
    label: Option<&'a str>,
}

/// "If a person A works at a company B and B is located in a city C, then A lives in C."
///
/// `labelled_graph` is the run's graph if it has node labels. If those are types, they name the nodes even when the
/// rule has no node labels.
pub(super) fn describe_rule(rule: &HornRule, labels: Labels, node_labels: &NodeLabels) -> String {
    let nodes = rule.antecedent[0].nodes();
    let sides = rule.antecedent.iter().chain([&rule.head]);
    let edges = sides.flat_map(|path| list_edges(path, nodes.len())).collect_vec();
    let format_noun = |node: usize| match (
        nodes[node].label.as_ref().filter(|label| !label.text.is_empty()),
        &node_labels.endpoint_types,
    ) {
        (Some(label), Some(_)) => format_type(&label.text),
        (Some(label), None) => format!("node labelled {}", quote_name(&label.text)),
        (None, _) if labels.uses_node_labels() && node_labels.exist => "unlabelled node".to_owned(),
        (None, types) => {
            types.as_ref().and_then(|types| infer_type(types, &edges, node)).map_or("node".to_owned(), format_type)
        }
    };
    let (letters, mut is_introduced) = (assign_letters(rule), vec![false; nodes.len()]);
    let mut format_node = |node: usize| {
        let (letter, is_first_mention) = (letters[node], !std::mem::replace(&mut is_introduced[node], true));
        // Nodes without a type are introduced once, by the subject.
        match is_first_mention.then(|| format_noun(node)).filter(|noun| letter == 'A' || noun != "node") {
            Some(noun) if noun.to_lowercase().starts_with(['a', 'e', 'i', 'o']) || noun.starts_with("unl") => {
                format!("an {noun} {letter}")
            }
            Some(noun) => format!("a {noun} {letter}"),
            None => letter.to_string(),
        }
    };
    let format_clause = |edge: &RuleEdge| {
        let [source, target] = edge.endpoints.map(&mut format_node);
        format!("{source} {} {target}", format_edge_verb(edge.label, edge.is_directed))
    };
    let mut clauses = edges.iter().map(format_clause).collect_vec();
    let conclusion = clauses.pop().expect("a rule has a head");
    format!("If {}, then {conclusion}.", format_list(&clauses))
}

/// Returns the letter of each node along the antecedent. The letters follow the order of mention in the sentence.
pub(super) fn assign_letters(rule: &HornRule) -> Vec<char> {
    let path = &rule.antecedent[0];
    let mentioned_nodes = path.iter_edges().flat_map(|(endpoints, ..)| endpoints).unique();
    mentioned_nodes.zip('A'..).sorted_unstable().map(|(_, letter)| letter).collect()
}

/// Lists the edges of `path`, whose last node is the last of the rule's `node_count` nodes.
fn list_edges(path: &Query, node_count: usize) -> impl Iterator<Item = RuleEdge<'_>> {
    path.iter_edges().map(move |(endpoints, is_directed, label)| RuleEdge {
        endpoints: endpoints.map(|node| if node + 1 == path.nodes().len() { node_count - 1 } else { node }),
        is_directed,
        label: label.as_ref().map(|name| name.text.as_str()).filter(|text| !text.is_empty()),
    })
}

/// Returns the label of `node` if one of its directed `edges` occurs in `graph` with only that label at its endpoint.
fn infer_type<'a>(types: &'a EndpointTypes, edges: &[RuleEdge], node: usize) -> Option<&'a str> {
    edges.iter().filter(|edge| edge.is_directed).find_map(|edge| {
        let side = edge.endpoints.iter().position(|&endpoint| endpoint == node)?;
        types.get(&(edge.label.map(str::to_owned), side))?.as_deref()
    })
}

fn format_type(label: &str) -> String {
    let is_noun =
        label.chars().count() > 2 && label.chars().all(|letter| letter.is_alphabetic() || " _-".contains(letter));
    if is_noun { label.replace('_', " ") } else { format!("node labelled {}", quote_name(label)) }
}

/// By edge label, or `None` for all edges, and by side: the label that all those endpoints have, if any.
type EndpointTypes = FxHashMap<(Option<String>, usize), Option<String>>;

/// The properties of a graph's node labels that sentences depend on.
pub(super) struct NodeLabels {
    exist: bool,
    /// Set if the labels are types.
    endpoint_types: Option<EndpointTypes>,
}

impl NodeLabels {
    pub(super) fn load(store: &Store, graph: &GraphInfo) -> Result<Self> {
        let sql = "SELECT node_labels > 0 FROM lode_graph WHERE id = ?";
        let exist: bool = store.connection().query_one(sql, [graph.id], |row| row.get(0))?;
        let graph = (exist && !graph.is_remote).then(|| store.load_graph(graph)).transpose()?;
        Ok(Self {
            exist,
            endpoint_types: graph.filter(|graph| has_type_labels(graph)).map(|graph| find_endpoint_types(&graph)),
        })
    }
}

fn find_endpoint_types(graph: &Graph) -> EndpointTypes {
    let mut types = FxHashMap::default();
    for (edge, side) in graph.edges().iter().cartesian_product([0, 1]) {
        let label = graph.node_label([edge.source, edge.target][side]);
        for key in [(Some(edge.label), side), (None, side)] {
            types
                .entry(key)
                .and_modify(|known| *known = if *known == label { label } else { LabelId::NONE })
                .or_insert(label);
        }
    }
    let get_name = |label| graph.label_name(label).to_owned();
    let to_entry = |((edge_label, side), label): ((Option<LabelId>, _), _)| {
        ((edge_label.map(get_name), side), (label != LabelId::NONE).then(|| get_name(label)))
    };
    types.into_iter().map(to_entry).collect()
}
