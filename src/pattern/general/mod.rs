//! A user's own pattern, which may have cycles, absent edges and comparisons, in terms of names.

mod notation;
mod parser;

use itertools::Itertools;

use super::graph::{SmallGraph, format_variable};
use super::tree::{AttributeTest, Name, Query, QueryError, Term};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternNode {
    /// It is not [`Term::Attribute`].
    pub term: Term,
    /// The node must have all of them. An empty name matches only a node without a label.
    pub labels: Vec<Name>,
    /// Each with its byte offset in the source text.
    pub tests: Vec<(AttributeTest, usize)>,
}

/// What a graph edge must be to match.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct EdgeCondition {
    /// `None` matches any label, and an empty name only an edge without one.
    pub label: Option<Name>,
    /// Comparisons of properties, each with its byte offset. One record of the edge must satisfy each.
    pub tests: Vec<(AttributeTest, usize)>,
    /// Whether a directed edge may also point from the target to the source. An undirected edge always matches.
    pub is_reversible: bool,
    /// If set, only directed edges match, or only undirected ones. The notation has no form for it.
    pub directed: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PatternLink {
    /// The indices of the source and the target.
    pub endpoints: [usize; 2],
    pub condition: EdgeCondition,
    /// Whether no such edge may exist. An endpoint that is [`Term::Existential`] then stands for every node.
    pub is_absent: bool,
}

/// ```
/// use graphlode::pattern::general::GraphPattern;
/// let pattern: GraphPattern = "a -> b -> c -> a, not b -> a, a != c".parse()?;
/// assert_eq!(pattern.to_string(), "a -> b, b -> c, c -> a, not b -> a, a != c");
/// # Ok::<(), graphlode::pattern::tree::QueryError>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct GraphPattern {
    pub(crate) nodes: Vec<PatternNode>,
    pub(crate) links: Vec<PatternLink>,
    /// The pairs of nodes that must differ.
    pub(crate) inequalities: Vec<[usize; 2]>,
    pub(crate) is_distinct: bool,
    /// The same pattern, if it is a tree query.
    tree: Option<Query>,
    source: String,
}

impl GraphPattern {
    pub const MAX_NODES: usize = 128;

    /// Requires all nodes of a match to differ, if `is_distinct` is set.
    pub fn with_distinct(self, is_distinct: bool) -> Self {
        Self { is_distinct, ..self }
    }

    /// Returns the tree query that has the same answers, if the pattern was written as one.
    pub fn as_tree(&self) -> Option<&Query> {
        self.tree.as_ref().filter(|_| !self.is_distinct)
    }

    /// Converts a mined pattern, whose nodes are distinct. An absent label matches any.
    pub(crate) fn from_small_graph(graph: &SmallGraph<Option<&str>>) -> Self {
        let nodes = graph.vertices.iter().enumerate().map(|(vertex, label)| PatternNode {
            term: Term::Variable(Name::new(format_variable(vertex))),
            labels: label.map(Name::new).into_iter().collect(),
            tests: Vec::new(),
        });
        let links = graph.edges.iter().map(|edge| {
            let (label, directed) = (edge.label.map(Name::new), Some(edge.directed));
            let condition = EdgeCondition { label, tests: Vec::new(), is_reversible: !edge.directed, directed };
            PatternLink { endpoints: [edge.source, edge.target], condition, is_absent: false }
        });
        Self { nodes: nodes.collect(), links: links.collect(), is_distinct: true, ..Self::default() }
    }

    /// Iterates over the index and the name of each variable, sorted by name.
    pub fn iter_variables(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.nodes.iter().enumerate().filter_map(|(index, node)| match &node.term {
            Term::Variable(name) => Some((index, name.text.as_str())),
            _ => None,
        });
        names.sorted_by_key(|&(_, name)| name)
    }

    /// Whether `node` is a `_` in an absent edge, which is not part of a match.
    pub(crate) fn is_universal(&self, node: usize) -> bool {
        self.nodes[node].term == Term::Existential
            && self.links.iter().any(|link| link.is_absent && link.endpoints.contains(&node))
    }

    /// Iterates over the pairs of nodes that must differ.
    pub(crate) fn iter_inequalities(&self) -> impl Iterator<Item = [usize; 2]> {
        let distinct_nodes = (0..self.nodes.len()).filter(|&node| self.is_distinct && !self.is_universal(node));
        self.inequalities.iter().copied().chain(distinct_nodes.collect_vec().into_iter().array_combinations())
    }

    pub(crate) fn create_error(&self, offset: usize, message: impl Into<String>) -> QueryError {
        QueryError::new(&self.source, offset, message)
    }
}
