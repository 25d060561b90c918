//! Tree queries: shapes, templates, the notation, its two parsers, and descriptions in English.

mod attribute;
mod branches;
mod error;
mod notation;
mod parser;
mod query;
mod scanner;
mod sentence;
mod shape;
mod sql_parser;
mod template;

use std::str::FromStr;

pub(crate) use attribute::RangeKind;
pub use attribute::{AttributeTest, Bound, ValueSet};
pub use branches::{Branch, split_rule};
pub use error::QueryError;
pub use notation::{Token, push_arrow, tokenize_tree};
pub use query::{Name, Node, Query, Rule, Term};
pub(super) use scanner::Scanner;
pub use sentence::{NodeNaming, describe_existence, describe_query, describe_rule};
pub use shape::{Arrow, Link, NodeMap, Tree};
pub(crate) use template::{Column, ColumnMap, Key, Mapping, NodeKind, Template};

/// `select` is also a valid variable name, so the second word decides between the two syntaxes.
pub(super) fn is_select(source: &str) -> bool {
    let mut words = source.split_whitespace();
    // A misspelt SELECT is an error in either syntax, and the SQL parser points at it.
    let is_keyword = |word: &str| sql_parser::find_similar_keyword(word) == Some("SELECT");
    words.next().is_some_and(|word| word.chars().all(char::is_alphabetic) && is_keyword(word))
        && !words.next().is_some_and(|word| word.starts_with(['-', '<', '{', ':', '[', '!', ',']))
}

impl FromStr for Query {
    type Err = QueryError;

    fn from_str(source: &str) -> Result<Self, QueryError> {
        let query = if is_select(source) { sql_parser::parse_select(source) } else { parser::parse_notation(source) }?;
        if query.nodes().len() < 2 {
            return Err(query.create_error(
                source.len(),
                "a query needs an edge or an attribute, as in x -> 'name' or x [age > 30]",
            ));
        }
        if query.iter_variables().next().is_none() {
            return Err(query.create_error(0, "a query needs a variable, such as x, whose values are its answers"));
        }
        if query.nodes().len() > Query::MAX_NODES && query.iter_variables().count() > 1 {
            let message = format!("a query with several variables may have at most {} nodes", Query::MAX_NODES);
            return Err(query.create_error(query.nodes()[Query::MAX_NODES].edge_offset, message));
        }
        Ok(query)
    }
}
