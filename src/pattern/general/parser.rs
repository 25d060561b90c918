//! Parser for any pattern. It extends the grammar of tree queries, and a repeated name is the same node.
//!
//! ```text
//! pattern = part { "," part }
//! part    = query | "not" node arrow node | node "!=" node
//! arrow   = "->" | "<-" | "--" | "-[" items "]->" | "<-[" items "]-" | "-[" items "]-"
//! items   = ( name | test ) { "," test }
//! ```

use std::str::FromStr;

use super::{EdgeCondition, GraphPattern, PatternLink, PatternNode};
use crate::pattern::tree::{Arrow, Query, QueryError, Scanner, Term, is_select};

type Result<T> = std::result::Result<T, QueryError>;

impl FromStr for GraphPattern {
    type Err = QueryError;

    /// Also accepts a tree query that is written as a SELECT.
    fn from_str(source: &str) -> Result<Self> {
        let tree = source.parse::<Query>();
        if is_select(source) {
            let tree = tree?;
            return Ok(Self { tree: Some(tree.clone()), ..tree.to_string().parse()? });
        }
        let pattern = GraphPattern { tree: tree.ok(), source: source.to_owned(), ..GraphPattern::default() };
        let mut parser = Parser { scanner: Scanner::new(source), pattern, matched_nodes: Vec::new() };
        parser.parse_part()?;
        while parser.scanner.accept_token(",") {
            parser.parse_part()?;
        }
        parser.finish()
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    pattern: GraphPattern,
    /// The nodes that occur outside absent edges and inequalities.
    matched_nodes: Vec<usize>,
}

impl Parser<'_> {
    fn parse_part(&mut self) -> Result<()> {
        if self.scanner.accept_keyword("not") {
            let node = self.parse_node()?;
            self.parse_link(node, true)?;
            return match self.scanner.is_at(&['-', '<', '{']) {
                true => self.scanner.return_error("`not` applies to one edge; separate further edges with commas"),
                false => Ok(()),
            };
        }
        let (offset, node) = (self.scanner.get_offset(), self.parse_node()?);
        if !(self.scanner.accept_token("!=") || self.scanner.accept_token("<>")) {
            return self.parse_branches(node);
        }
        let nodes = [node, self.parse_node()?];
        if nodes.iter().any(|&node| self.pattern.nodes[node].term == Term::Existential) {
            return Err(self
                .pattern
                .create_error(offset, "each _ is a node of its own, so != needs a variable or a name"));
        }
        self.pattern.inequalities.push(nodes);
        Ok(())
    }

    fn parse_branches(&mut self, mut node: usize) -> Result<()> {
        self.matched_nodes.push(node);
        while self.scanner.is_at(&['-', '<']) {
            node = self.parse_link(node, false)?;
            self.matched_nodes.push(node);
        }
        if !self.scanner.accept_token("{") {
            return Ok(());
        }
        if self.matched_nodes.len() > 4 * GraphPattern::MAX_NODES {
            return self.scanner.return_error("the pattern has too many edges");
        }
        loop {
            if self.scanner.is_at(&['[']) {
                self.parse_tests(node)?;
            } else {
                let neighbour = self.parse_link(node, false)?;
                self.parse_branches(neighbour)?;
            }
            if !self.scanner.accept_token(",") {
                return self.scanner.expect_token("}", "expected a comma or a closing brace");
            }
        }
    }

    /// Parses an arrow and the node after it, and returns that node.
    fn parse_link(&mut self, node: usize, is_absent: bool) -> Result<usize> {
        let offset = self.scanner.get_offset();
        let (arrow, label, tests) = self.scanner.parse_arrow()?;
        let neighbour = self.parse_node()?;
        let endpoints = if arrow == Arrow::In { [neighbour, node] } else { [node, neighbour] };
        if is_absent && endpoints.iter().all(|&end| self.pattern.nodes[end].term == Term::Existential) {
            return Err(self.pattern.create_error(offset, "an absent edge needs a variable or a name at one end"));
        }
        let condition = EdgeCondition { label, tests, is_reversible: arrow == Arrow::Undirected, directed: None };
        self.pattern.links.push(PatternLink { endpoints, condition, is_absent });
        Ok(neighbour)
    }

    fn parse_node(&mut self) -> Result<usize> {
        if self.pattern.nodes.len() == GraphPattern::MAX_NODES {
            return self.scanner.return_error(&format!("a pattern may have at most {} nodes", GraphPattern::MAX_NODES));
        }
        let (term, label) = self.scanner.parse_node()?;
        let nodes = &mut self.pattern.nodes;
        let is_same = |other: &PatternNode| match (&term, &other.term) {
            (Term::Variable(a), Term::Variable(b)) | (Term::Constant(a), Term::Constant(b)) => a.text == b.text,
            _ => false,
        };
        let node = nodes.iter().position(is_same).unwrap_or(nodes.len());
        if node == nodes.len() {
            nodes.push(PatternNode { term, labels: Vec::new(), tests: Vec::new() });
        }
        nodes[node].labels.extend(label);
        self.parse_tests(node)?;
        Ok(node)
    }

    fn parse_tests(&mut self, node: usize) -> Result<()> {
        while self.scanner.is_at(&['[']) {
            let offset = self.scanner.get_offset();
            self.pattern.nodes[node].tests.push((self.scanner.parse_bracketed_test()?, offset));
        }
        Ok(())
    }

    fn finish(self) -> Result<GraphPattern> {
        let Self { scanner, pattern, matched_nodes } = self;
        scanner.reject_rule()?;
        if !scanner.is_at_end() {
            return scanner.return_error("expected an arrow, a comma, or the end of the pattern");
        }
        for (index, node) in pattern.nodes.iter().enumerate() {
            if let (Term::Variable(name), false) = (&node.term, matched_nodes.contains(&index)) {
                let message =
                    format!("{} occurs only in `not` or `!=`; for any node in an absent edge, write _", name.text);
                return Err(pattern.create_error(name.offset, message));
            }
        }
        if pattern.iter_variables().next().is_none() {
            return Err(pattern.create_error(0, "a query needs a variable, such as x, whose values are its answers"));
        }
        if pattern.links.is_empty() && pattern.nodes.iter().all(|node| node.tests.is_empty()) {
            return scanner.return_error("a query needs an edge or an attribute, as in x -> 'name' or x [age > 30]");
        }
        Ok(pattern)
    }
}
