//! English descriptions of tree queries and rules. An edge label is used as the verb.

use std::cell::Cell;

use itertools::Itertools;

use super::query::{Query, Rule, Term};
use super::shape::{Arrow, Link};
use crate::pattern::name::quote_name;
use crate::text::{format_list, get_article, is_verb_phrase, to_verb_phrase};

/// What is known about the node labels of a query's graph.
#[derive(Clone, Copy, Debug, Default)]
pub struct NodeNaming<'a> {
    /// Whether node labels are nouns, such as `customer`.
    pub has_types: bool,
    /// The type of the only variable, if the query does not give it a label.
    pub subject_type: Option<&'a str>,
}

impl NodeNaming<'_> {
    /// "a customer", "a node labelled 'left'" or "a node".
    fn format_indefinite(self, label: Option<&str>) -> String {
        match label {
            Some(noun) if self.has_types => {
                format!("{} {noun}", get_article(noun))
            }
            Some(label) => format!("a node labelled {}", quote_name(label)),
            None => "a node".to_owned(),
        }
    }
}

/// The only variable of a sentence. Its first mention is indefinite.
struct Subject {
    indefinite: String,
    definite: String,
    is_introduced: Cell<bool>,
}

impl Subject {
    /// Returns `None` if `query` has several variables.
    fn find(query: &Query, naming: NodeNaming) -> Option<Self> {
        let (node, _) = query.iter_variables().exactly_one().ok()?;
        let label = get_label_text(query, node).or(naming.subject_type);
        let definite = format!("that {}", label.filter(|_| naming.has_types).unwrap_or("node"));
        Some(Self { indefinite: naming.format_indefinite(label), definite, is_introduced: Cell::new(false) })
    }

    fn format_mention(&self) -> String {
        if self.is_introduced.replace(true) { &self.definite } else { &self.indefinite }.clone()
    }
}

fn get_label_text(query: &Query, node: usize) -> Option<&str> {
    query.nodes()[node].label.as_ref().map(|name| name.text.as_str()).filter(|text| !text.is_empty())
}

/// "Cases in which 'herring' links to a node.", or "Every pair of x1 and x2 such that x1 links to x2."
pub fn describe_query(query: &Query, naming: NodeNaming) -> String {
    let subject = Subject::find(query, naming);
    let clauses = format_list(
        &ClauseFormatter { naming, subject: subject.as_ref(), ..ClauseFormatter::new(query) }.format_clauses(),
    );
    let variables =
        query.get_sorted_variables().into_iter().map(|(node, _)| format_labelled_variable(query, node)).collect_vec();
    match variables.len() {
        1 => format!("Cases in which {clauses}."),
        2 => format!("Every pair of {} such that {clauses}.", format_list(&variables)),
        _ => format!("Every combination of {} such that {clauses}.", format_list(&variables)),
    }
}

/// The condition that `query` has an answer: "a node labelled 'C' is linked with a node labelled 'O'".
pub fn describe_existence(query: &Query) -> String {
    let (mut nodes, naming) = (query.nodes().to_vec(), NodeNaming::default());
    let variables = query.iter_variables().map(|(node, _)| node);
    let centre = variables.min_by_key(|&node| std::cmp::Reverse(query.tree().get_links(node).count()));
    let others = query.iter_variables().map(|(node, _)| node).filter(|&node| Some(node) != centre);
    others.for_each(|node| nodes[node].term = Term::Existential);
    let query = &Query::new(query.tree().clone(), nodes);
    let subject = Subject::find(query, naming);
    format_list(&ClauseFormatter { naming, subject: subject.as_ref(), ..ClauseFormatter::new(query) }.format_clauses())
}

/// "If a customer bought 'printer', then that customer bought 'ink'."
pub fn describe_rule(Rule { antecedent, consequent, head }: &Rule, naming: NodeNaming) -> String {
    let subject = Subject::find(antecedent, naming);
    let create_formatter = |query| ClauseFormatter { naming, subject: subject.as_ref(), ..ClauseFormatter::new(query) };
    let opening = if subject.is_some() { "If".to_owned() } else { format_opening(antecedent) };
    let conditions = create_formatter(antecedent).format_clauses();
    let mut conclusions = head.iter().map(|(name, term)| format!("{name} is {term}")).collect_vec();
    for (node, name) in consequent.iter_variables() {
        let is_unlabelled = |(other, other_name)| other_name == name && get_label_text(antecedent, other).is_none();
        if let Some(label) = get_label_text(consequent, node).filter(|_| antecedent.iter_variables().any(is_unlabelled))
        {
            let mention = subject.as_ref().map_or_else(|| name.to_owned(), Subject::format_mention);
            conclusions.push(format!("{mention} has the label {}", quote_name(label)));
        }
    }
    let omitted_edges = find_repeated_edges(antecedent, consequent, head);
    conclusions.extend(ClauseFormatter { omitted_edges, ..create_formatter(consequent) }.format_clauses());
    if conclusions.is_empty() {
        conclusions = create_formatter(consequent).format_clauses();
    }
    format!("{opening} {}, then {}.", format_list(&conditions), format_list(&conclusions))
}

/// "If", or "For customer x1: if".
fn format_opening(query: &Query) -> String {
    let labelled = query.get_sorted_variables().into_iter().filter(|&(node, _)| get_label_text(query, node).is_some());
    let labelled: Vec<String> = labelled.map(|(node, _)| format_labelled_variable(query, node)).collect();
    if labelled.is_empty() { "If".to_owned() } else { format!("For {}: if", format_list(&labelled)) }
}

/// The consequent edges that repeat the antecedent: those of each segment that the antecedent contains unchanged.
fn find_repeated_edges(antecedent: &Query, consequent: &Query, head: &[(String, Term)]) -> Vec<usize> {
    let (left, right) = (antecedent.nodes(), consequent.nodes());
    let substitute_head = |term: &Term| {
        let equality = head.iter().find(|(name, _)| matches!(term, Term::Variable(variable) if variable.text == *name));
        format_named_term(equality.map_or(term, |(_, value)| value))
    };
    let get_label = |query: &Query, edge: usize| query.nodes()[edge].edge_label.as_ref().map(|name| name.text.clone());
    let is_compatible = |node: usize, image: usize| {
        substitute_head(&left[node].term).is_none_or(|name| format_named_term(&right[image].term) == Some(name))
    };
    let find_new_edges = |map: &[usize]| {
        let is_repeated_edge = |edge: usize| {
            antecedent.tree().edges().any(|source_edge| {
                let endpoints = [source_edge, antecedent.tree().get_parent(source_edge).0];
                let is_same_node = |node: usize| {
                    let (source, image) = (&left[node], &right[map[node]]);
                    substitute_head(&source.term) == format_named_term(&image.term)
                        && (source.label.is_some() || image.label.is_none() || source.term != Term::Existential)
                };
                map[endpoints[0]].max(map[endpoints[1]]) == edge
                    && get_label(antecedent, source_edge) == get_label(consequent, edge)
                    && endpoints.into_iter().all(is_same_node)
            })
        };
        consequent.tree().edges().filter(|&edge| !is_repeated_edge(edge)).collect_vec()
    };
    let maps = antecedent.tree().find_homomorphisms(consequent.tree(), is_compatible);
    let Some(new_edges) = maps.iter().map(|map| find_new_edges(map)).min_by_key(Vec::len) else { return Vec::new() };
    let formatter = ClauseFormatter::new(consequent);
    formatter
        .list_segments()
        .into_iter()
        .map(|(node, link)| formatter.list_segment_edges(node, link))
        .filter(|edges| !edges.iter().any(|edge| new_edges.contains(edge)))
        .concat()
}

fn format_named_term(term: &Term) -> Option<String> {
    match term {
        Term::Variable(name) => Some(name.text.clone()),
        Term::Constant(name) => Some(quote_name(&name.text)),
        Term::Attribute(test) => Some(test.describe()),
        Term::Existential => None,
    }
}

/// A variable with its label: "customer x1".
fn format_labelled_variable(query: &Query, node: usize) -> String {
    let variable = &query.nodes()[node];
    get_label_text(query, node).map(str::to_owned).into_iter().chain(format_named_term(&variable.term)).join(" ")
}

struct ClauseFormatter<'a> {
    query: &'a Query,
    /// Edges that are omitted from the clauses.
    omitted_edges: Vec<usize>,
    naming: NodeNaming<'a>,
    /// If set, it replaces the variable's name.
    subject: Option<&'a Subject>,
}

impl<'a> ClauseFormatter<'a> {
    fn new(query: &'a Query) -> Self {
        Self {
            query,
            omitted_edges: Vec::new(),
            naming: NodeNaming { has_types: true, subject_type: None },
            subject: None,
        }
    }

    fn get_node_name(&self, node: usize) -> Option<String> {
        format_named_term(&self.query.nodes()[node].term)
    }

    /// The start of each segment. A segment runs from a named node through existential nodes to the next named nodes,
    /// and becomes one clause.
    fn list_segments(&self) -> Vec<(usize, Link)> {
        let tree = self.query.tree();
        let first = self.query.get_sorted_variables()[0].0;
        let (mut segments, mut queue) = (Vec::new(), std::collections::VecDeque::from([(first, None)]));
        while let Some((node, from)) = queue.pop_front() {
            for link in tree.get_child_links(node, from) {
                segments.extend(self.get_node_name(node).map(|_| (node, link)));
                queue.push_back((link.to, Some(node)));
            }
        }
        segments
    }

    fn list_segment_edges(&self, from: usize, link: Link) -> Vec<usize> {
        let child_links =
            self.query.tree().get_child_links(link.to, Some(from)).filter(|_| self.get_node_name(link.to).is_none());
        std::iter::once(link.edge).chain(child_links.flat_map(|next| self.list_segment_edges(link.to, next))).collect()
    }

    fn format_clauses(&self) -> Vec<String> {
        let mut previous_has_subject = false;
        let format_clause = |(node, link): (usize, Link)| {
            let subject = self.subject.filter(|_| matches!(self.query.nodes()[node].term, Term::Variable(_)));
            // Consecutive clauses that start with the subject name it once.
            let has_subject = subject.is_some() && link.arrow != Arrow::In;
            let is_elided = std::mem::replace(&mut previous_has_subject, has_subject) && has_subject;
            let near = subject.map_or_else(|| self.get_node_name(node).unwrap_or_default(), Subject::format_mention);
            let verb = self.get_verb(link);
            match (link.arrow, self.format_noun_phrase(node, link)) {
                (Arrow::In, (noun, None)) => format!("{noun} {verb} {near}"),
                (Arrow::In, (noun, Some(relative_clause))) => format!("{noun} ({relative_clause}) {verb} {near}"),
                (_, (noun, relative_clause)) => {
                    [near, verb, noun].into_iter().skip(usize::from(is_elided)).chain(relative_clause).join(" ")
                }
            }
        };
        self.list_segments()
            .into_iter()
            .filter(|(_, link)| !self.omitted_edges.contains(&link.edge))
            .map(format_clause)
            .collect()
    }

    /// The noun for the far endpoint of `link` and, for an existential node, its relative clause.
    fn format_noun_phrase(&self, from: usize, link: Link) -> (String, Option<String>) {
        if let Some(name) = self.get_node_name(link.to) {
            return (name, None);
        }
        let noun = match get_label_text(self.query, link.to) {
            Some(noun) if self.naming.has_types => format!("some {noun}"),
            Some(label) => format!("something labelled {}", quote_name(label)),
            None => "something".to_owned(),
        };
        let child_links: Vec<Link> = self.query.tree().get_child_links(link.to, Some(from)).collect();
        let format_relative_clause = |&next: &Link| {
            let (noun, relative_clause) = self.format_noun_phrase(link.to, next);
            let far = match relative_clause {
                Some(relative_clause) if child_links.len() > 1 || next.arrow == Arrow::In => {
                    format!("{noun} ({relative_clause})")
                }
                relative_clause => std::iter::once(noun).chain(relative_clause).join(" "),
            };
            if next.arrow == Arrow::In {
                format!("that {far} {}", self.get_verb(next))
            } else {
                format!("that {} {far}", self.get_verb(next))
            }
        };
        (noun, (!child_links.is_empty()).then(|| child_links.iter().map(format_relative_clause).join(" and ")))
    }

    fn get_verb(&self, link: Link) -> String {
        if matches!(self.query.nodes()[link.to].term, Term::Attribute(_)) {
            return "has".to_owned();
        }
        let Some(label) = self.query.nodes()[link.edge].edge_label.as_ref().filter(|label| !label.text.is_empty())
        else {
            return if link.arrow == Arrow::Undirected { "is linked with" } else { "links to" }.to_owned();
        };
        let phrase = to_verb_phrase(&label.text);
        // A single capitalised word, such as `Exports`, is more often a noun than a verb.
        let is_capitalised =
            label.text.starts_with(char::is_uppercase) && label.text.chars().skip(1).all(char::is_lowercase);
        if !is_capitalised && (is_verb_phrase(&label.text) || !phrase.starts_with("has ")) {
            return phrase;
        }
        let preposition = if link.arrow == Arrow::Undirected { "with" } else { "to" };
        format!("has {} {} edge {preposition}", get_article(&label.text), quote_name(&label.text))
    }
}
