//! Reads GML: keys whose values are numbers, quoted strings or bracketed lists. A graph is undirected unless it has
//! `directed 1`. Duplicate edges are merged unless the edges have an `id` or a `key`.

use super::property_graph::{EdgeDeclaration, Properties, PropertyGraphReader, take_property};
use crate::Result;
use crate::import::builder::ImportBuilder;
use crate::import::error::ParseError;
use crate::import::input::Input;
use crate::import::{limits, values};

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Open,
    Close,
}

#[derive(Clone)]
struct Lexer<'a> {
    rest: &'a str,
    line: u64,
}

impl<'a> Lexer<'a> {
    fn advance(&mut self, bytes: usize) -> &'a str {
        let (consumed, rest) = self.rest.split_at(bytes);
        self.line += consumed.bytes().filter(|&byte| byte == b'\n').count() as u64;
        self.rest = rest;
        consumed
    }

    fn read_token(&mut self) -> Result<Option<Token<'a>>, ParseError> {
        loop {
            self.advance(self.rest.len() - self.rest.trim_start().len());
            let find_end = |is_end: fn(char) -> bool| self.rest.find(is_end).unwrap_or(self.rest.len());
            return Ok(Some(match self.rest.bytes().next() {
                None => return Ok(None),
                Some(b'#') => {
                    self.advance(find_end(|character| character == '\n'));
                    continue;
                }
                Some(b'[' | b']') => {
                    if self.advance(1) == "[" {
                        Token::Open
                    } else {
                        Token::Close
                    }
                }
                Some(b'"') => {
                    let length = self.rest[1..].find('"').ok_or(ParseError::UnclosedQuote)?;
                    Token::Text(&self.advance(length + 2)[1..=length])
                }
                Some(_) => Token::Word(
                    self.advance(find_end(|character| character.is_whitespace() || "[]\"".contains(character))),
                ),
            }));
        }
    }
}

/// A parser event, in document order.
enum Event<'a> {
    /// A scalar value: the keys of the enclosing lists, its key, and the value.
    Value(&'a [&'a str], &'a str, Token<'a>),
    /// The end of the innermost list in the path, and its first line number.
    Close(&'a [&'a str], u64),
}

/// Calls `visit` for each event until it returns false.
fn visit_events(input: &Input, mut visit: impl FnMut(Event) -> Result<bool, ParseError>) -> Result<()> {
    let (mut lexer, mut path, mut lines) = (Lexer { rest: &input.text, line: 1 }, Vec::new(), Vec::new());
    loop {
        input.task.check_cancelled()?;
        let mut line = None;
        let mut process_token = || match lexer.read_token()? {
            None if path.is_empty() => Ok(false),
            None => Err(ParseError::UnexpectedEof),
            Some(Token::Close) if !path.is_empty() => {
                line = lines.pop();
                visit(Event::Close(&path, line.unwrap_or(0))).inspect(|_| path.truncate(lines.len()))
            }
            Some(Token::Word(key)) if key.starts_with(|first: char| first.is_alphabetic() || first == '_') => {
                let first_line = lexer.line;
                match lexer.read_token()? {
                    Some(Token::Open) if path.len() == limits::MAX_NESTING_DEPTH => Err(ParseError::NestingLimit),
                    Some(Token::Open) => {
                        path.push(key);
                        lines.push(first_line);
                        Ok(true)
                    }
                    Some(Token::Close) | None => Err(ParseError::MissingPart { element: "key", part: "value" }),
                    Some(value) => visit(Event::Value(&path, key, value)),
                }
            }
            Some(Token::Word(actual) | Token::Text(actual)) => Err(ParseError::unexpected("a key", actual)),
            Some(bracket) => Err(ParseError::unexpected("a key", if bracket == Token::Open { "[" } else { "]" })),
        };
        match process_token() {
            Ok(true) => {}
            Ok(false) => return Ok(()),
            Err(error) => return Err(input.origin.create_error_at(line.unwrap_or(lexer.line), error)),
        }
    }
}

/// Decodes HTML entities. A bare ampersand is common and is preserved.
fn decode_value(value: Token) -> String {
    match value {
        Token::Text(text) => html_escape::decode_html_entities(text).into_owned(),
        Token::Word(word) => word.to_owned(),
        Token::Open | Token::Close => String::new(),
    }
}

fn is_path(path: &[&str], keys: &[&str]) -> bool {
    path.len() == keys.len() && path.iter().zip(keys).all(|(key, expected)| key.eq_ignore_ascii_case(expected))
}

pub(in crate::import) fn read_gml(input: &Input, builder: &mut ImportBuilder) -> Result<()> {
    // `directed` may appear anywhere in the graph, even after the edges.
    let mut directed = false;
    visit_events(input, |event| match event {
        Event::Value(path, key, value) if is_path(path, &["graph"]) && key.eq_ignore_ascii_case("directed") => {
            directed = values::parse_direction(&decode_value(value))?;
            Ok(false)
        }
        Event::Close(path, _) => Ok(!is_path(path, &["graph"])),
        Event::Value(..) => Ok(true),
    })?;
    let (mut graph, mut properties, mut graph_count) = (PropertyGraphReader::default(), Properties::new(), 0);
    visit_events(input, |event| {
        match event {
            Event::Close(path, line) if is_path(path, &["graph"]) => {
                graph_count += 1;
                if graph_count > 1 {
                    builder.increment_counter("further graphs skipped", line);
                }
            }
            _ if graph_count > 0 => {}
            Event::Value(path, key, value) if path.len() == 2 => properties.push((key.to_owned(), decode_value(value))),
            Event::Close(path, line) if path.len() == 2 => {
                let id = take_property(&mut properties, "id");
                if is_path(path, &["graph", "node"]) {
                    graph.add_node(&id.unwrap_or_default(), &properties, builder)?;
                } else if is_path(path, &["graph", "edge"]) {
                    let [source, target] =
                        ["source", "target"].map(|key| take_property(&mut properties, key).unwrap_or_default());
                    let (has_id, endpoints) =
                        (take_property(&mut properties, "key").or(id).is_some(), [source.as_str(), &target]);
                    let edge = EdgeDeclaration {
                        endpoints,
                        directed: Some(directed),
                        has_id,
                        intervals: &[],
                        properties: &properties,
                        line,
                    };
                    graph.add_edge(&edge, builder)?;
                }
                properties.clear();
            }
            _ => {}
        }
        Ok(true)
    })?;
    if graph_count == 0 {
        return Err(input.origin.create_error(ParseError::MissingPart { element: "file", part: "'graph ['" }));
    }
    graph.finish(&input.origin, builder)
}
