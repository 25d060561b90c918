//! Recursive-descent parser for the tree notation.
//!
//! ```text
//! query  = node [ branch | "{" branch { "," branch } "}" ]
//! branch = arrow query | "[" test "]"
//! test   = name | name "=" ( name | number ) | name ( less | greater ) number | number less name less number
//! less   = "<" | "<="
//! greater = ">" | ">="
//! arrow  = "->" | "<-" | "--" | "-[" name "]->" | "<-[" name "]-" | "-[" name "]-"
//! node   = ( variable | "_" ) [ ":" name ] | quoted
//! name   = word | quoted
//! quoted = [ "E" ] "'" text "'"
//! ```
//!
//! An omitted label matches any label, and the label `''` matches only an element without one.

use super::error::QueryError;
use super::query::{Name, Node, Query, Term};
use super::scanner::Scanner;
use super::shape::{Arrow, Tree};

type Result<T> = std::result::Result<T, QueryError>;

pub(super) fn parse_notation(source: &str) -> Result<Query> {
    let query = Query { tree: Tree::default(), nodes: Vec::new(), graph: None, source: source.to_owned() };
    let mut parser = Parser { scanner: Scanner::new(source), query };
    parser.parse_subtree(None, 0)?;
    parser.scanner.reject_rule()?;
    match parser.scanner {
        scanner if scanner.is_at_end() => Ok(parser.query.move_attributes_last()),
        scanner if scanner.is_at(&[',']) => {
            scanner.return_error("a query is one tree: write branches in braces, as in x {-> y, -> z}")
        }
        scanner => scanner.return_error("expected an arrow, or the end of the query"),
    }
}

struct Parser<'a> {
    scanner: Scanner<'a>,
    query: Query,
}

impl Parser<'_> {
    fn parse_subtree(&mut self, edge_label: Option<Name>, edge_offset: usize) -> Result<()> {
        let (node, (term, label)) = (self.query.nodes.len(), self.scanner.parse_node()?);
        if let Term::Variable(Name { text, offset }) = &term
            && self.query.iter_variables().any(|(_, existing)| existing == text)
        {
            let message = format!("{text} occurs twice, which makes a cycle; a query must be a tree");
            return Err(self.query.create_error(*offset, message));
        }
        self.query.nodes.push(Node { term, label, edge_label, edge_offset });
        if self.scanner.accept_token("{") {
            self.parse_branch(node)?;
            while self.scanner.accept_token(",") {
                self.parse_branch(node)?;
            }
            self.scanner.expect_token("}", "expected a comma or a closing brace")
        } else if self.scanner.is_at(&['-', '<', '[']) {
            self.parse_branch(node)
        } else {
            Ok(())
        }
    }

    fn parse_branch(&mut self, parent: usize) -> Result<()> {
        let (offset, max_nodes) = (self.scanner.get_offset(), Query::MAX_SINGLE_VARIABLE_NODES);
        if self.query.nodes.len() == max_nodes {
            return self.scanner.return_error(&format!("a query may have at most {max_nodes} nodes"));
        }
        if self.scanner.is_at(&['[']) {
            let term = Term::Attribute(self.scanner.parse_bracketed_test()?);
            self.query.tree.add_child(parent, Arrow::Out);
            self.query.nodes.push(Node { term, label: None, edge_label: None, edge_offset: offset });
            return match self.scanner.is_at(&['-', '<', '[']) {
                true => self.scanner.return_error("write several branches in braces, as in x {[age > 30], -> y}"),
                false => Ok(()),
            };
        }
        let (arrow, label, tests) = self.scanner.parse_arrow()?;
        if let Some(&(_, offset)) = tests.first() {
            return Err(self
                .query
                .create_error(offset, "a tree query cannot compare the properties of edges; use `where`"));
        }
        self.query.tree.add_child(parent, arrow);
        self.parse_subtree(label, offset)
    }
}
