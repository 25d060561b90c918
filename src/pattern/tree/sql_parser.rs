//! Parser for tree queries written in SQL: `SELECT DISTINCT b.target FROM edges a, edges b WHERE a.target = b.source`.
//!
//! Every table in FROM is the edge table. The conditions are a conjunction of equalities, and `label IS NULL`.

use std::{panic, thread};

use sqlparser::ast::{
    BinaryOperator, Distinct, Expr, JoinConstraint, JoinOperator, SelectItem, SetExpr, Spanned, Statement, TableFactor,
    Value,
};
use sqlparser::dialect::SQLiteDialect;
use sqlparser::parser::{Parser, ParserError};
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use super::error::QueryError;
use super::query::{Name, Node, Query, Term};
use super::shape::{Arrow, Tree};
use crate::pattern::name::{is_word_character, quote_name};

type Result<T> = std::result::Result<T, QueryError>;

const EXPECTED_SYNTAX: &str =
    "expected SELECT DISTINCT columns FROM edges a, edges b, … WHERE equalities joined by AND";

const KEYWORDS: [&str; 7] = ["SELECT", "DISTINCT", "FROM", "WHERE", "JOIN", "INNER", "AND"];

const EDGE_TABLE_NAMES: [&str; 2] = ["edges", "lode_edges"];

/// Twice the token count of the largest query. A longer operator chain would overflow the stack.
const MAX_TOKENS: usize = 1_000;

/// Without optimisation, sqlparser needs up to 8 KiB for each operator of a chain to compute its span.
const STACK_BYTES: usize = MAX_TOKENS * (16 << 10);

/// A column of one instance of the edge table. Edge `e` has the endpoints `2e` (source) and `2e + 1` (target).
enum Column {
    Endpoint(usize),
    Label(usize),
    Graph,
}

struct Edge {
    alias: Name,
    label: Option<Name>,
}

struct SelectParser<'a> {
    source: &'a str,
    edges: Vec<Edge>,
    /// For each endpoint, the lowest endpoint that denotes the same node.
    representatives: Vec<usize>,
    /// The term of each representative endpoint.
    terms: Vec<Term>,
    graph: Option<Name>,
}

pub(super) fn parse_select(source: &str) -> Result<Query> {
    thread::scope(|scope| {
        let parser = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, || parse_statement(source));
        let parser = parser.map_err(|error| QueryError::new(source, 0, format!("cannot start a thread: {error}")))?;
        parser.join().unwrap_or_else(|payload| panic::resume_unwind(payload))
    })
}

fn parse_statement(source: &str) -> Result<Query> {
    let mut parser =
        SelectParser { source, edges: Vec::new(), representatives: Vec::new(), terms: Vec::new(), graph: None };
    let tokens = Tokenizer::new(&SQLiteDialect {}, source).tokenize().unwrap_or_default();
    if tokens.iter().filter(|token| !matches!(token, Token::Whitespace(_))).count() > MAX_TOKENS {
        return Err(QueryError::new(source, 0, "this is too long to be a tree query"));
    }
    let statements =
        Parser::parse_sql(&SQLiteDialect {}, source).map_err(|error| locate_syntax_error(source, &error))?;
    let [Statement::Query(query)] = statements.as_slice() else {
        return Err(QueryError::new(source, 0, EXPECTED_SYNTAX));
    };
    let SetExpr::Select(select) = &*query.body else { return parser.return_error(&**query, EXPECTED_SYNTAX) };
    let is_grouped = select.group_by != sqlparser::ast::GroupByExpr::Expressions(vec![], vec![]);
    if select.distinct != Some(Distinct::Distinct)
        || is_grouped
        || select.having.is_some()
        || query.limit_clause.is_some()
    {
        return parser.return_error(&**query, EXPECTED_SYNTAX);
    }

    let mut conditions: Vec<&Expr> = select.selection.iter().collect();
    for tables in &select.from {
        parser.add_edge(&tables.relation)?;
        for join in &tables.joins {
            parser.add_edge(&join.relation)?;
            match &join.join_operator {
                JoinOperator::Join(JoinConstraint::On(on)) | JoinOperator::Inner(JoinConstraint::On(on)) => {
                    conditions.push(on)
                }
                JoinOperator::Join(JoinConstraint::None) | JoinOperator::CrossJoin(JoinConstraint::None) => {}
                _ => {
                    return parser.return_error(&join.relation, "only inner joins with ON can be part of a tree query");
                }
            }
        }
    }
    let mut equalities = Vec::new();
    while let Some(condition) = conditions.pop() {
        match condition {
            Expr::Nested(inner) => conditions.push(inner),
            Expr::IsNull(column) => parser.add_null_test(column)?,
            Expr::BinaryOp { left, op: BinaryOperator::And, right } => conditions.extend([&**right, &**left]),
            Expr::BinaryOp { left, op: BinaryOperator::Eq, right } => equalities.push(match &**left {
                Expr::Value(_) => (&**right, &**left),
                _ => (&**left, &**right),
            }),
            _ => return parser.return_error(condition, "only equalities joined by AND can be part of a tree query"),
        }
    }
    // Merge all endpoints before binding any to a constant.
    equalities.sort_by_key(|(_, right)| matches!(right, Expr::Value(_)));
    equalities.into_iter().try_for_each(|(left, right)| parser.add_equality(left, right))?;
    select.projection.iter().enumerate().try_for_each(|(index, item)| parser.add_variable(index, item))?;
    parser.into_query()
}

/// Returns the keyword that `word` is, or differs from by one edit, in any letter case.
pub(super) fn find_similar_keyword(word: &str) -> Option<&'static str> {
    let word = word.to_uppercase();
    KEYWORDS.into_iter().find(|keyword| word.len() > 2 && strsim::osa_distance(&word, keyword) <= 1)
}

/// Converts sqlparser's 1-based line and character numbers to a byte offset in `source`.
fn to_offset(source: &str, location: Location) -> usize {
    let line: usize = source.split_inclusive('\n').take(location.line.saturating_sub(1) as usize).map(str::len).sum();
    line + source[line..].chars().take(location.column.saturating_sub(1) as usize).map(char::len_utf8).sum::<usize>()
}

/// sqlparser gives the position only at the end of its message, and none for the end of the text. It reads a misspelt
/// keyword as a name, and so fails up to two tokens later.
fn locate_syntax_error(source: &str, error: &ParserError) -> QueryError {
    let text = error.to_string();
    let text = text.trim_start_matches("sql parser error: ");
    let position = text.rsplit_once(" at Line: ").and_then(|(message, position)| {
        let (line, column) = position.split_once(", Column: ")?;
        Some((message, to_offset(source, Location::new(line.parse().ok()?, column.parse().ok()?))))
    });
    let (message, offset) = position.unwrap_or((text, source.trim_end().len()));
    let tokens = Tokenizer::new(&SQLiteDialect {}, source).tokenize_with_location().unwrap_or_default();
    let tokens = tokens.iter().filter(|token| !matches!(token.token, Token::Whitespace(_)));
    let tokens = tokens.map(|token| (to_offset(source, token.span.start), &token.token));
    let misspelling =
        tokens.rev().skip_while(|token| token.0 > offset).take(3).find_map(|(offset, token)| match token {
            Token::Word(word) if word.quote_style.is_none() => {
                let keyword = find_similar_keyword(&word.value).filter(|it| !it.eq_ignore_ascii_case(&word.value))?;
                Some(QueryError::new(
                    source,
                    offset,
                    format!("{} is not a keyword; did you mean {keyword}?", word.value),
                ))
            }
            _ => None,
        });
    misspelling.unwrap_or_else(|| QueryError::new(source, offset, message))
}

impl SelectParser<'_> {
    fn add_edge(&mut self, table: &TableFactor) -> Result<()> {
        let TableFactor::Table { name, alias, args: None, .. } = table else {
            return self.return_error(table, EXPECTED_SYNTAX);
        };
        let table_name = match &name.0[..] {
            [part] if let Some(identifier) = part.as_ident() => identifier.value.to_lowercase(),
            _ => name.to_string(),
        };
        if !EDGE_TABLE_NAMES.contains(&table_name.as_str()) {
            return self.return_error(table, "a query reads only the graph's edges: write edges or lode_edges");
        }
        let text = alias.as_ref().map_or(table_name, |alias| alias.name.value.to_lowercase());
        if self.edges.iter().any(|edge| edge.alias.text == text) {
            return self.return_error(table, "give each copy of the edges an alias of its own");
        }
        if self.edges.len() + 1 == Query::MAX_NODES {
            return self.return_error(table, &format!("a query may have at most {} nodes", Query::MAX_NODES));
        }
        self.edges.push(Edge { alias: Name { text, offset: self.get_offset(table) }, label: None });
        self.representatives.extend([self.terms.len(), self.terms.len() + 1]);
        self.terms.extend([Term::Existential, Term::Existential]);
        Ok(())
    }

    fn resolve_column(&self, expression: &Expr) -> Result<Column> {
        let (edge, name) = match expression {
            Expr::Identifier(name) if self.edges.len() == 1 => (0, name),
            Expr::CompoundIdentifier(parts) if parts.len() == 2 => {
                match self.edges.iter().position(|edge| edge.alias.text == parts[0].value.to_lowercase()) {
                    Some(edge) => (edge, &parts[1]),
                    None => return self.return_error(expression, "no table in FROM has this alias"),
                }
            }
            _ => return self.return_error(expression, "expected a column of the edges, such as a.source"),
        };
        match name.value.to_lowercase().as_str() {
            "source" | "from" | "src" => Ok(Column::Endpoint(2 * edge)),
            "target" | "to" | "dst" => Ok(Column::Endpoint(2 * edge + 1)),
            "label" => Ok(Column::Label(edge)),
            "graph" => Ok(Column::Graph),
            _ => self.return_error(expression, "the edges have the columns source, target and label"),
        }
    }

    /// Restricts the edge of `column` to edges without a label.
    fn add_null_test(&mut self, column: &Expr) -> Result<()> {
        let Column::Label(edge) = self.resolve_column(column)? else {
            return self.return_error(column, "only a label can be NULL");
        };
        self.edges[edge].label = Some(Name { text: String::new(), offset: self.get_offset(column) });
        Ok(())
    }

    fn add_equality(&mut self, left: &Expr, right: &Expr) -> Result<()> {
        if let Expr::Identifier(name) = right
            && self.resolve_column(right).is_err()
        {
            return self.return_error(right, &format!("write a name in single quotes: {}", quote_name(&name.value)));
        }
        let Expr::Value(value) = right else {
            let (left_endpoint, right_endpoint) = match (self.resolve_column(left)?, self.resolve_column(right)?) {
                (Column::Endpoint(left_endpoint), Column::Endpoint(right_endpoint)) => {
                    (self.representatives[left_endpoint], self.representatives[right_endpoint])
                }
                (Column::Graph, Column::Graph) => return Ok(()),
                _ => return self.return_error(left, "only the ends of edges can be joined"),
            };
            self.representatives
                .iter_mut()
                .filter(|first| **first == left_endpoint.max(right_endpoint))
                .for_each(|first| *first = left_endpoint.min(right_endpoint));
            return Ok(());
        };
        let (Value::SingleQuotedString(text) | Value::Number(text, _)) = &value.value else {
            return self.return_error(right, "expected a name in single quotes");
        };
        if text.is_empty() {
            return self.return_error(right, "no name is empty; for edges without a label, write label IS NULL");
        }
        let name = Name { text: text.clone(), offset: self.get_offset(right) };
        let previous = match self.resolve_column(left)? {
            Column::Endpoint(endpoint) => {
                match std::mem::replace(&mut self.terms[self.representatives[endpoint]], Term::Constant(name)) {
                    Term::Constant(previous) => Some(previous),
                    _ => None,
                }
            }
            Column::Label(edge) => self.edges[edge].label.replace(name),
            Column::Graph => self.graph.replace(name),
        };
        match previous {
            Some(previous) if previous.text != *text => {
                self.return_error(right, &format!("this is also set to '{}'", previous.text))
            }
            _ => Ok(()),
        }
    }

    fn add_variable(&mut self, index: usize, item: &SelectItem) -> Result<()> {
        let (expression, text) = match item {
            SelectItem::UnnamedExpr(expression) => (expression, format!("x{}", index + 1)),
            SelectItem::ExprWithAlias { expr, alias } => (expr, alias.value.clone()),
            _ => return self.return_error(item, "name the columns to select, such as a.source"),
        };
        let Column::Endpoint(endpoint) = self.resolve_column(expression)? else {
            return self.return_error(item, "only the ends of edges can be selected");
        };
        let is_duplicate = self.terms.iter().any(|term| matches!(term, Term::Variable(name) if name.text == text));
        if is_duplicate || !text.starts_with(char::is_alphabetic) || !text.chars().all(is_word_character) {
            return self.return_error(item, "give each selected column a name of its own that is a plain word");
        }
        // Selecting a constant or a duplicate column does not change the answer count.
        if self.terms[self.representatives[endpoint]] == Term::Existential {
            self.terms[self.representatives[endpoint]] = Term::Variable(Name { text, offset: self.get_offset(item) });
        }
        Ok(())
    }

    /// Builds the tree by traversing the edges from the first variable.
    fn into_query(self) -> Result<Query> {
        let root = self.terms.iter().position(|term| matches!(term, Term::Variable(_)));
        let root = root.ok_or_else(|| QueryError::new(self.source, 0, "select a column that is not set to a value"))?;
        let create_node = |first: usize, edge_label, edge_offset| Node {
            term: self.terms[first].clone(),
            label: None,
            edge_label,
            edge_offset,
        };
        let mut query = Query {
            tree: Tree::default(),
            nodes: vec![create_node(root, None, 0)],
            graph: self.graph.clone(),
            source: self.source.to_owned(),
        };
        let (mut visited, mut pending_edges) = (vec![root], Vec::from_iter(0..self.edges.len()));
        while !pending_edges.is_empty() {
            let find_tree_nodes = |edge: usize| {
                [2 * edge, 2 * edge + 1]
                    .map(|endpoint| visited.iter().position(|&first| first == self.representatives[endpoint]))
            };
            let edge = pending_edges
                .remove(pending_edges.iter().position(|&edge| find_tree_nodes(edge) != [None, None]).unwrap_or(0));
            let Edge { alias, label } = &self.edges[edge];
            let (parent, arrow, far_endpoint) = match find_tree_nodes(edge) {
                [Some(parent), None] => (parent, Arrow::Out, 2 * edge + 1),
                [None, Some(parent)] => (parent, Arrow::In, 2 * edge),
                [None, None] => {
                    return Err(query.create_error(
                        alias.offset,
                        "no equality joins this edge to the others; a query must be a tree",
                    ));
                }
                _ => return Err(query.create_error(alias.offset, "this edge closes a cycle; a query must be a tree")),
            };
            query.tree.add_child(parent, arrow);
            query.nodes.push(create_node(self.representatives[far_endpoint], label.clone(), alias.offset));
            visited.push(self.representatives[far_endpoint]);
        }
        Ok(query)
    }

    fn get_offset(&self, syntax_node: &impl Spanned) -> usize {
        to_offset(self.source, syntax_node.span().start)
    }

    fn return_error<T>(&self, syntax_node: &impl Spanned, message: &str) -> Result<T> {
        Err(QueryError::new(self.source, self.get_offset(syntax_node), message))
    }
}
