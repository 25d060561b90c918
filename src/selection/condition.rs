//! Evaluates the `where` condition with SQLite, on an in-memory connection that can only read.

use itertools::Itertools;
use rusqlite::Statement;
use rusqlite::config::DbConfig;
use rusqlite::types::Value;
use sqlparser::dialect::SQLiteDialect;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::options::SelectionError;
use crate::Result;
use crate::import::{QueryConnection, parse_time};

/// Bounds the work for a node whose fields have several values each.
const MAX_COMBINATIONS: usize = 100_000;

pub(super) fn open_connection() -> Result<QueryConnection> {
    let connection = rusqlite::Connection::open_in_memory()?;
    // By default SQLite reads a misspelt "name" as a string.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_DQS_DML, false)?;
    QueryConnection::new(connection)
}

/// The text of a condition, in which dates have become Unix seconds.
pub(super) struct Condition {
    sql: String,
    identifiers: Vec<String>,
}

impl Condition {
    /// SQLite orders every number before every string, so a date that is compared with a time is converted.
    pub fn parse(text: &str, are_times_dates: bool) -> Result<Self, SelectionError> {
        // SQLite reports what the tokenizer rejects.
        let tokens = Tokenizer::new(&SQLiteDialect {}, text).with_unescape(false).tokenize();
        let Ok(mut tokens) = tokens else { return Ok(Self { sql: text.to_owned(), identifiers: Vec::new() }) };
        let is_word = |token: &Token, words: &[&str]| matches!(token, Token::Word(word) if words.iter().any(|expected| word.value.eq_ignore_ascii_case(expected)));
        let is_between_operands = |token: &&Token| {
            use Token::{Comma, DoubleEq, Eq, Gt, GtEq, Lt, LtEq, Neq, Number, SingleQuotedString, Whitespace};
            matches!(
                token,
                Whitespace(_)
                    | Eq
                    | DoubleEq
                    | Neq
                    | Lt
                    | LtEq
                    | Gt
                    | GtEq
                    | Comma
                    | Number(..)
                    | SingleQuotedString(_)
            )
        };
        for index in 0..tokens.len() {
            let Token::SingleQuotedString(text) = &tokens[index] else { continue };
            let is_skipped = |token: &&Token| is_between_operands(token) || is_word(token, &["between", "and", "not"]);
            let previous = tokens[..index].iter().rev().find(|token| !is_skipped(token));
            let next = tokens[index..].iter().find(|token| !is_between_operands(token) || **token == Token::Comma);
            if previous.into_iter().chain(next).any(|token| is_word(token, &["time", "end_time"]))
                && !is_argument(&tokens[..index])
            {
                let time = parse_time(text).ok().filter(|_| are_times_dates);
                tokens[index] =
                    Token::Number(time.ok_or_else(|| SelectionError::InvalidDate(text.clone()))?.to_string(), false);
            }
        }
        let identifiers = tokens
            .iter()
            .filter_map(|token| if let Token::Word(word) = token { Some(word.value.to_lowercase()) } else { None });
        Ok(Self { identifiers: identifiers.collect(), sql: tokens.iter().join("") })
    }

    /// Returns those of `fields` that the condition mentions.
    pub fn filter_fields(&self, fields: &[String]) -> Vec<String> {
        let is_mentioned = |field: &&String| self.identifiers.contains(&field.to_lowercase().replace('"', "\"\""));
        fields.iter().filter(is_mentioned).unique_by(|field| field.to_lowercase()).cloned().collect()
    }

    /// Prepares a statement with one parameter for each field of `tables`, in order. The names of the first table
    /// hide those of the others, which are reached through their aliases.
    pub fn prepare<'a>(
        &self,
        connection: &'a QueryConnection,
        tables: &[(&str, &[String])],
    ) -> rusqlite::Result<Statement<'a>> {
        let mut parameter_numbers = 1..;
        let mut format_table = |&(alias, fields): &(&str, &[String])| {
            let columns = fields
                .iter()
                .zip(&mut parameter_numbers)
                .map(|(field, number)| format!(", ?{number} AS \"{}\"", field.replace('"', "\"\"")));
            format!("(SELECT NULL{}) AS {alias}", columns.collect::<String>())
        };
        let inner = format_table(&tables[0]);
        let outer = tables[1..].iter().map(format_table).map(|table| format!(", {table}")).join("");
        connection.connection().prepare(&format!(
            "SELECT 1 FROM (SELECT NULL){outer} WHERE EXISTS (SELECT 1 FROM {inner} WHERE ({}\n))",
            self.sql
        ))
    }
}

/// Whether the token after `tokens` is a later argument of a function, as in `date(time, 'unixepoch')`.
fn is_argument(tokens: &[Token]) -> bool {
    tokens.iter().rfind(|token| !matches!(token, Token::Whitespace(_))) == Some(&Token::Comma)
}

/// Whether the condition holds for some combination of `parameters`, each of which lists the values of one field.
pub(super) fn is_satisfied(statement: &mut Statement, parameters: &[Vec<Value>]) -> rusqlite::Result<bool> {
    let iter_values = |values| <[Value]>::iter(values).pad_using(1, |_| &Value::Null);
    for combination in
        parameters.iter().map(Vec::as_slice).map(iter_values).multi_cartesian_product().take(MAX_COMBINATIONS)
    {
        if statement.exists(rusqlite::params_from_iter(combination))? {
            return Ok(true);
        }
    }
    Ok(false)
}
