//! The elements of the notation, which the parsers of tree queries and of any pattern share.

use super::attribute::{AttributeTest, Bound, ValueSet};
use super::error::QueryError;
use super::query::{Name, Term};
use super::shape::Arrow;
use crate::graph::binning::parse_float;
use crate::pattern::name::{is_word_character, quote_name, unescape_name};

type Result<T> = std::result::Result<T, QueryError>;

/// The direction of an arrow, its label, and its comparisons with their byte offsets.
type ParsedArrow = (Arrow, Option<Name>, Vec<(AttributeTest, usize)>);

pub(in crate::pattern) struct Scanner<'a> {
    source: &'a str,
    /// The unparsed input, starting at the next token.
    remaining: &'a str,
}

impl<'a> Scanner<'a> {
    pub(in crate::pattern) fn new(source: &'a str) -> Self {
        Self { source, remaining: source.trim_start() }
    }

    /// Parses a term and its label.
    pub(in crate::pattern) fn parse_node(&mut self) -> Result<(Term, Option<Name>)> {
        let term = self.parse_term()?;
        let has_label = !matches!(term, Term::Constant(_)) && self.accept_token(":");
        Ok((term, has_label.then(|| self.parse_name()).transpose()?))
    }

    pub(in crate::pattern) fn parse_arrow(&mut self) -> Result<ParsedArrow> {
        let is_incoming = self.accept_token("<-[");
        if !is_incoming && !self.accept_token("-[") {
            let arrows = [("->", Arrow::Out), ("<-", Arrow::In), ("--", Arrow::Undirected)];
            return match arrows.into_iter().find(|(token, _)| self.accept_token(token)) {
                Some((_, arrow)) => Ok((arrow, None, Vec::new())),
                None => {
                    self.return_error("expected an arrow: ->, <-, -- or -[label]->; or an attribute: [field = value]")
                }
            };
        }
        let (mut label, mut tests) = (None, Vec::new());
        loop {
            let offset = self.get_offset();
            match self.parse_attribute()? {
                AttributeTest { field, values: ValueSet::Text(text) } if field.is_empty() && label.is_none() => {
                    label = Some(Name { text, offset });
                }
                test => tests.push((test, offset)),
            }
            if !self.accept_token(",") {
                break;
            }
        }
        if !is_incoming && self.accept_token("]->") {
            return Ok((Arrow::Out, label, tests));
        }
        self.expect_token("]-", if is_incoming { "expected ]-" } else { "expected ]-> or ]-" })?;
        Ok((if is_incoming { Arrow::In } else { Arrow::Undirected }, label, tests))
    }

    /// Parses `[age > 30]`.
    pub(in crate::pattern) fn parse_bracketed_test(&mut self) -> Result<AttributeTest> {
        self.expect_token("[", "expected [")?;
        let test = self.parse_attribute()?;
        self.expect_token("]", "expected ], or a comparison as in [age > 30]; quote a value that is not one word")?;
        Ok(test)
    }

    /// Accepts `keyword` in any case if a node follows it. Otherwise it is a variable.
    pub(in crate::pattern) fn accept_keyword(&mut self, keyword: &str) -> bool {
        let Some((word, after)) = self.remaining.split_once(char::is_whitespace) else { return false };
        let is_keyword = word.eq_ignore_ascii_case(keyword)
            && after.trim_start().starts_with(|first| first == '\'' || is_word_character(first));
        is_keyword && self.accept_token(word)
    }

    /// Whether the next token starts with one of `characters`.
    pub(in crate::pattern) fn is_at(&self, characters: &[char]) -> bool {
        self.remaining.starts_with(characters)
    }

    pub(in crate::pattern) fn is_at_end(&self) -> bool {
        self.remaining.is_empty()
    }

    /// Returns an error if the next token is the `=>` of a rule.
    pub(in crate::pattern) fn reject_rule(&self) -> Result<()> {
        match self.remaining.starts_with("=>") {
            true => self.return_error("expected a pattern; a rule is given by its id, which `graphlode show` lists"),
            false => Ok(()),
        }
    }

    pub(in crate::pattern) fn accept_token(&mut self, token: &str) -> bool {
        self.remaining.strip_prefix(token).map(|remaining| self.remaining = remaining.trim_start()).is_some()
    }

    pub(in crate::pattern) fn expect_token(&mut self, token: &str, message: &str) -> Result<()> {
        if self.accept_token(token) { Ok(()) } else { self.return_error(message) }
    }

    pub(in crate::pattern) fn get_offset(&self) -> usize {
        self.source.len() - self.remaining.len()
    }

    pub(in crate::pattern) fn return_error<T>(&self, message: &str) -> Result<T> {
        Err(QueryError::new(self.source, self.get_offset(), message))
    }

    fn parse_attribute(&mut self) -> Result<AttributeTest> {
        let start = self.remaining;
        if let Some(number) = self.accept_number()
            && let Some(is_inclusive) = self.accept_comparison("<")
            && let Ok(field) = self.parse_name()
            && let Some(upper) = self.parse_bound("<")?
        {
            let values = ValueSet::Range { lower: Some(Bound { number, is_inclusive }), upper: Some(upper) };
            return Ok(AttributeTest { field: field.text, values });
        }
        self.remaining = start;
        let field = self.parse_name()?.text;
        let values = if self.accept_token("=") {
            match self.accept_number() {
                Some(number) => ValueSet::Number(number),
                None => ValueSet::Text(self.parse_name()?.text),
            }
        } else if let lower @ Some(_) = self.parse_bound(">")? {
            ValueSet::Range { lower, upper: None }
        } else if let upper @ Some(_) = self.parse_bound("<")? {
            ValueSet::Range { lower: None, upper }
        } else {
            return Ok(AttributeTest { field: String::new(), values: ValueSet::Text(field) });
        };
        Ok(AttributeTest { field, values })
    }

    /// Returns `None` if the next token is not `symbol`.
    fn parse_bound(&mut self, symbol: &str) -> Result<Option<Bound>> {
        let Some(is_inclusive) = self.accept_comparison(symbol) else { return Ok(None) };
        match self.accept_number() {
            Some(number) => Ok(Some(Bound { number, is_inclusive })),
            None => self.return_error("expected a number; write a range as in [30 < age <= 45]"),
        }
    }

    /// Returns whether an equals sign follows `symbol`.
    fn accept_comparison(&mut self, symbol: &str) -> Option<bool> {
        self.accept_token(symbol).then(|| self.accept_token("="))
    }

    fn accept_number(&mut self) -> Option<String> {
        let after = self.remaining.trim_start_matches(|letter| is_word_character(letter) || "+-.".contains(letter));
        let text = &self.remaining[..self.remaining.len() - after.len()];
        parse_float(text)?;
        self.remaining = after.trim_start();
        Some(text.to_owned())
    }

    fn parse_term(&mut self) -> Result<Term> {
        if self.is_at_quoted_name() {
            let name = self.parse_name()?;
            if name.text.is_empty() {
                return Err(QueryError::new(self.source, name.offset, "the name of a node cannot be empty"));
            }
            return Ok(Term::Constant(name));
        }
        self.reject_other_quotes()?;
        if !self.is_at_word() {
            return self
                .return_error("expected a variable such as x, a _ for any node, or a node's name in single quotes");
        }
        let name = self.parse_name()?;
        let Name { text, offset } = &name;
        if text.starts_with(|first: char| first.is_ascii_digit()) {
            Err(QueryError::new(
                self.source,
                *offset,
                format!("a variable cannot start with a digit; for the node, write '{text}'"),
            ))
        } else if self.is_at_word() && text != "_" {
            let words = self.source[*offset..].split(|letter| letter != ' ' && !is_word_character(letter)).next();
            let message = "expected an arrow after this variable; for the node, write";
            Err(QueryError::new(
                self.source,
                *offset,
                format!("{message} {}", quote_name(words.unwrap_or(text).trim())),
            ))
        } else {
            Ok(if text == "_" { Term::Existential } else { Term::Variable(name) })
        }
    }

    fn parse_name(&mut self) -> Result<Name> {
        let offset = self.get_offset();
        let (mut text, mut remaining) = (String::new(), self.remaining);
        if self.is_at_quoted_name() {
            let has_escapes = remaining.starts_with('E');
            remaining = &remaining[usize::from(has_escapes)..];
            // An escaped quote is parsed as two adjacent quoted strings.
            while let Some(quoted_text) = remaining.strip_prefix('\'') {
                let Some((part, after)) = quoted_text.split_once('\'') else {
                    return self.return_error("this quote is never closed");
                };
                text.push_str(part);
                text.extend(after.starts_with('\'').then_some('\''));
                remaining = after;
            }
            if has_escapes {
                let Some(unescaped) = unescape_name(&text) else {
                    return self.return_error(r"the escapes are \n, \r, \t, \\ and \u{hex}");
                };
                text = unescaped;
            }
        } else {
            self.reject_other_quotes()?;
            remaining = remaining.trim_start_matches(is_word_character);
            text.push_str(&self.remaining[..self.remaining.len() - remaining.len()]);
            if text.is_empty() {
                return self.return_error("expected a word, or a name in single quotes");
            }
        }
        self.remaining = remaining.trim_start();
        Ok(Name { text, offset })
    }

    fn is_at_word(&self) -> bool {
        self.remaining.starts_with(is_word_character)
    }

    /// Returns an error with the right spelling if a name in double or typographic quotes follows.
    fn reject_other_quotes(&self) -> Result<()> {
        const QUOTES: [char; 6] = ['"', '`', '“', '”', '‘', '’'];
        let Some(name) = self.remaining.strip_prefix(QUOTES).and_then(|rest| rest.split(QUOTES).next()) else {
            return Ok(());
        };
        self.return_error(&format!("write a name in single quotes: {}", quote_name(name)))
    }

    fn is_at_quoted_name(&self) -> bool {
        self.remaining.starts_with('\'') || self.remaining.starts_with("E'")
    }
}
