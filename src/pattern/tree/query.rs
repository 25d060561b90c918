//! A tree query or rule in terms of node and label names.

use std::fmt::{self, Write};

use super::attribute::AttributeTest;
use super::error::QueryError;
use super::notation::{Token, push_arrow, push_labelled_arrow, tokenize_query};
use super::shape::{Arrow, Tree};
use crate::pattern::name::{format_label, quote_name, quote_sql_string};
use crate::text::is_control_or_bidi;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Name {
    pub text: String,
    /// The byte offset in the query's source text.
    pub offset: usize,
}

impl Name {
    /// A name that has no source text.
    pub fn new(text: impl Into<String>) -> Self {
        Self { text: text.into(), offset: 0 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Term {
    /// A distinguished node, whose values form the answers.
    Variable(Name),
    /// A node that must exist but is not part of the answer.
    Existential,
    /// A named node of the graph.
    Constant(Name),
    /// A condition on the attributes of the parent node. It is a leaf, whose edge is outgoing and has no label.
    Attribute(AttributeTest),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Node {
    pub term: Term,
    /// `None` matches any label, and an empty name only a node without one.
    pub label: Option<Name>,
    /// The label of the edge to the parent node, with the same special values.
    pub edge_label: Option<Name>,
    /// The byte offset of that edge in the query's source text.
    pub edge_offset: usize,
}

impl Node {
    /// A node that has no source text.
    pub fn new(term: Term, label: Option<String>, edge_label: Option<String>) -> Self {
        let [label, edge_label] = [label, edge_label].map(|text| text.map(Name::new));
        Self { term, label, edge_label, edge_offset: 0 }
    }
}

/// An association rule between two tree queries.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Rule {
    pub antecedent: Query,
    pub consequent: Query,
    /// Each antecedent variable that the consequent lacks, with the variable or constant that it equals.
    pub head: Vec<(String, Term)>,
}

/// Parsed from the notation, or from a `SELECT DISTINCT` over the edges.
///
/// ```
/// use graphlode::pattern::tree::Query;
/// let sql = "SELECT DISTINCT b.target AS x FROM edges a, edges b WHERE a.source = 'herring' AND a.target = b.source";
/// assert_eq!(sql.parse::<Query>()?.to_string(), "x <- _ <- 'herring'");
/// # Ok::<(), graphlode::pattern::tree::QueryError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Query {
    pub(super) tree: Tree,
    pub(super) nodes: Vec<Node>,
    /// The graph named in the WHERE clause of a SELECT.
    pub(super) graph: Option<Name>,
    pub(super) source: String,
}

impl Query {
    /// The maximum node count of a query with several variables. Planning time is cubic in the node count.
    pub const MAX_NODES: usize = 16;

    /// The maximum node count of a query with one variable, which needs no plan.
    pub const MAX_SINGLE_VARIABLE_NODES: usize = 128;

    /// Builds a query from its structure. `nodes` has one element for each node of `tree`. The attributes are
    /// renumbered to follow all other nodes, whose order is kept.
    pub fn new(tree: Tree, nodes: Vec<Node>) -> Self {
        assert_eq!(tree.node_count(), nodes.len(), "the tree and the node list differ in length");
        Self { tree, nodes, graph: None, source: String::new() }.move_attributes_last()
    }

    /// A copy with the same tree and source text, and other `nodes`.
    pub(crate) fn with_nodes(&self, nodes: Vec<Node>) -> Self {
        Self { nodes, ..self.clone() }.move_attributes_last()
    }

    pub(super) fn move_attributes_last(mut self) -> Self {
        let is_attribute = |node: &Node| matches!(node.term, Term::Attribute(_));
        if self.nodes.iter().any(is_attribute) {
            let mut order: Vec<usize> = self.tree.nodes().collect();
            order.sort_by_key(|&node| is_attribute(&self.nodes[node]));
            self.tree = self.tree.reorder_nodes(&order);
            self.nodes = order.iter().map(|&node| self.nodes[node].clone()).collect();
        }
        self
    }

    /// Each attribute test, with the node that it applies to.
    pub fn iter_attributes(&self) -> impl Iterator<Item = (usize, &AttributeTest)> {
        self.nodes.iter().enumerate().filter_map(|(id, node)| match &node.term {
            Term::Attribute(test) => Some((self.tree.get_parent(id).0, test)),
            _ => None,
        })
    }

    /// The tree of the nodes that are not attributes. They keep their ids.
    pub fn get_structure(&self) -> Tree {
        self.tree.to_prefix(self.nodes.len() - self.iter_attributes().count())
    }

    pub fn tree(&self) -> &Tree {
        &self.tree
    }

    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// For each edge: its source and target nodes, whether it is directed, and its label.
    pub fn iter_edges(&self) -> impl Iterator<Item = ([usize; 2], bool, &Option<Name>)> {
        self.tree.edges().map(|edge| {
            let (parent, arrow) = self.tree.get_parent(edge);
            let endpoints = if arrow == Arrow::In { [edge, parent] } else { [parent, edge] };
            (endpoints, arrow != Arrow::Undirected, &self.nodes[edge].edge_label)
        })
    }

    /// The id and name of each variable node.
    pub fn iter_variables(&self) -> impl Iterator<Item = (usize, &str)> {
        self.nodes.iter().enumerate().filter_map(|(id, node)| match &node.term {
            Term::Variable(name) => Some((id, name.text.as_str())),
            _ => None,
        })
    }

    /// The variables in natural order of their names: `x2` precedes `x10`.
    pub fn get_sorted_variables(&self) -> Vec<(usize, &str)> {
        let mut variables: Vec<_> = self.iter_variables().collect();
        variables.sort_by_key(|&(_, name)| (name.len(), name));
        variables
    }

    /// The graph named in the WHERE clause of a SELECT.
    pub fn graph(&self) -> Option<&str> {
        self.graph.as_ref().map(|name| name.text.as_str())
    }

    /// Returns an error if the query names a graph other than `graph`.
    pub fn check_graph(&self, graph: &str) -> Result<(), QueryError> {
        let other = self.graph.as_ref().filter(|named| named.text != graph);
        other.map_or(Ok(()), |other| Err(self.create_error(other.offset, format!("the graph in use is '{graph}'"))))
    }

    /// Makes the omitted labels of edges, and of nodes other than constants, match only elements without a label.
    pub(crate) fn fill_omitted_labels(&mut self, fills_edges: bool, fills_nodes: bool) {
        for (id, node) in self.nodes.iter_mut().enumerate() {
            if matches!(node.term, Term::Attribute(_)) {
                continue;
            }
            if fills_edges && id > 0 {
                node.edge_label.get_or_insert(Name::new(""));
            }
            if fills_nodes && !matches!(node.term, Term::Constant(_)) {
                node.label.get_or_insert(Name::new(""));
            }
        }
    }

    /// Creates an error at the byte `offset` of this query's source text.
    pub fn create_error(&self, offset: usize, message: impl Into<String>) -> QueryError {
        QueryError::new(&self.source, offset, message)
    }
}

impl Rule {
    /// Gives the variables the names that they have in `query`, whose variables must be those of the antecedent, in the
    /// same order.
    pub fn with_variables_of(self, query: &Query) -> Self {
        let names: Vec<_> = self.antecedent.iter_variables().zip(query.iter_variables()).collect();
        let rename = |name: &str| names.iter().find(|(old, _)| old.1 == name).map_or(name, |(_, new)| new.1).to_owned();
        let rename_term = |term: &Term| match term {
            Term::Variable(name) => Term::Variable(Name::new(rename(&name.text))),
            other => other.clone(),
        };
        let [antecedent, consequent] = [&self.antecedent, &self.consequent].map(|side| {
            side.with_nodes(
                side.nodes.iter().map(|node| Node { term: rename_term(&node.term), ..node.clone() }).collect(),
            )
        });
        let head = self.head.iter().map(|(variable, term)| (rename(variable), rename_term(term))).collect();
        Self { antecedent, consequent, head }
    }

    /// Returns the equalities of the head, as in `x2 = x1, x3 = 'Cod'`.
    pub fn format_head(&self) -> String {
        self.head.iter().map(|(variable, term)| format!("{variable} = {term}")).collect::<Vec<_>>().join(", ")
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}  =>  {}", self.antecedent, self.consequent)?;
        if self.head.is_empty() { Ok(()) } else { write!(f, "  with {}", self.format_head()) }
    }
}

/// The alternate form, `{:#}`, has no escape strings.
impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Variable(name) => f.write_str(&name.text),
            Self::Existential => f.write_str("_"),
            Self::Attribute(test) => test.fmt(f),
            Self::Constant(name) if f.alternate() => f.write_str(&quote_sql_string(&name.text)),
            Self::Constant(name) => f.write_str(&quote_name(&name.text)),
        }
    }
}

/// The alternate form, `{:#}`, is the notation that schema 8 stores. It has no escape strings, and omits empty labels.
impl fmt::Display for Query {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let is_alternate = f.alternate();
        let format_optional_label = |label: &Option<Name>| match label.as_ref()?.text.as_str() {
            "" if is_alternate => None,
            label if is_alternate && label.contains(is_control_or_bidi) => Some(quote_sql_string(label)),
            label => Some(format_label(label)),
        };
        let mut text = String::new();
        for token in tokenize_query(&self.tree, self.nodes.len() - self.iter_attributes().count()) {
            match token {
                Token::Text(token) => text.push_str(token),
                Token::Edge(edge, arrow) => match format_optional_label(&self.nodes[edge].edge_label) {
                    Some(label) => push_labelled_arrow(&mut text, arrow, |text| text.push_str(&label)),
                    None => push_arrow(&mut text, arrow, None),
                },
                Token::Node(node) => {
                    let Node { term, label, .. } = &self.nodes[node];
                    if is_alternate { write!(text, "{term:#}") } else { write!(text, "{term}") }?;
                    if let Some(label) = format_optional_label(label) {
                        text.extend([":", &label]);
                    }
                }
            }
        }
        f.write_str(&text)
    }
}
