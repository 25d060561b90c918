//! A SQLite connection on which the user's SQL can only read.

use itertools::Itertools;
use rusqlite::Connection;
use rusqlite::functions::{Context, FunctionFlags};
use rusqlite::hooks::{AuthAction, AuthContext, Authorization};
use rusqlite::types::ValueRef;
use sqlparser::ast::Ident;

use crate::Result;

/// The pragmas that the import and full-text tables use to inspect the schema.
const INSPECTION_PRAGMAS: [&str; 3] = ["table_info", "table_xinfo", "foreign_key_list"];
const READABLE_PRAGMAS: [&str; 2] = ["data_version", "page_size"];

type UnaryFunction = fn(f64) -> f64;
type BinaryFunction = fn(f64, f64) -> f64;

const ROUNDING_FUNCTIONS: [(&str, UnaryFunction); 4] =
    [("ceil", f64::ceil), ("ceiling", f64::ceil), ("floor", f64::floor), ("trunc", f64::trunc)];

#[rustfmt::skip]
const UNARY_FUNCTIONS: [(&str, UnaryFunction); 20] = [
    ("acos", f64::acos), ("acosh", f64::acosh), ("asin", f64::asin), ("asinh", f64::asinh), ("atan", f64::atan),
    ("atanh", f64::atanh), ("cos", f64::cos), ("cosh", f64::cosh), ("sin", f64::sin), ("sinh", f64::sinh),
    ("tan", f64::tan), ("tanh", f64::tanh), ("degrees", f64::to_degrees), ("radians", f64::to_radians),
    ("exp", f64::exp), ("ln", f64::ln), ("log", f64::log10), ("log10", f64::log10), ("log2", f64::log2),
    ("sqrt", f64::sqrt),
];

const BINARY_FUNCTIONS: [(&str, BinaryFunction); 5] = [
    ("atan2", f64::atan2),
    ("log", |base, value| value.log(base)),
    ("mod", |dividend, divisor| dividend % divisor),
    ("pow", f64::powf),
    ("power", f64::powf),
];

/// The connection of a [`Source::Query`](crate::import::Source::Query).
#[derive(Debug)]
pub struct QueryConnection(Connection);

impl QueryConnection {
    /// Adds SQLite's math functions to `connection`, and an authorizer that denies every statement but SELECT.
    pub fn new(mut connection: Connection) -> Result<Self> {
        register_math_functions(&connection)?;
        connection.authorizer(Some(authorize_read))?;
        Ok(Self(connection))
    }

    /// Returns a SELECT for `text`, which is one or names a table, with the first of `connections` that can run it. If
    /// none can run a SELECT, the first is returned, so that the import reports the cause.
    pub fn resolve_query<'a>(connections: &'a [Self], text: &str) -> Option<(&'a Self, String)> {
        let first_word =
            text.trim_start().split(|character: char| character.is_whitespace() || character == '(').next()?;
        let is_select = ["select", "with", "values"].iter().any(|keyword| keyword.eq_ignore_ascii_case(first_word));
        let candidates = [format!("SELECT * FROM {}", Ident::with_quote('"', text)), text.to_owned()];
        let mut pairs = candidates[..=usize::from(is_select)].iter().cartesian_product(connections);
        let runnable = pairs.find(|(sql, connection)| connection.0.prepare(sql).is_ok());
        let (sql, connection) = runnable.or(is_select.then_some((&candidates[1], connections.first()?)))?;
        Some((connection, sql.clone()))
    }

    pub(crate) fn connection(&self) -> &Connection {
        &self.0
    }
}

fn authorize_read(context: AuthContext<'_>) -> Authorization {
    let is_allowed = match context.action {
        AuthAction::Select | AuthAction::Read { .. } | AuthAction::Function { .. } | AuthAction::Recursive => true,
        // SQLite reports this while it declares a table-valued function. The import rejects any statement that writes.
        AuthAction::Update { table_name, .. } => table_name == "sqlite_master",
        AuthAction::Pragma { pragma_name, pragma_value } => {
            INSPECTION_PRAGMAS.contains(&pragma_name)
                || pragma_value.is_none() && READABLE_PRAGMAS.contains(&pragma_name)
        }
        _ => false,
    };
    if is_allowed { Authorization::Allow } else { Authorization::Deny }
}

/// The bundled SQLite is compiled without its math functions. As in SQLite, a domain error gives NULL.
pub(crate) fn register_math_functions(connection: &Connection) -> rusqlite::Result<()> {
    let flags = FunctionFlags::SQLITE_UTF8 | FunctionFlags::SQLITE_DETERMINISTIC | FunctionFlags::SQLITE_INNOCUOUS;
    let get_number = |context: &Context, index| match context.get_raw(index) {
        ValueRef::Integer(integer) => Some(integer as f64),
        ValueRef::Real(real) => Some(real),
        value => value.as_str().ok()?.trim().parse().ok(),
    };
    let is_defined = |result: &f64| *result != f64::NEG_INFINITY;
    for (name, function) in ROUNDING_FUNCTIONS {
        connection.create_scalar_function(name, 1, flags, move |context| {
            Ok(match context.get_raw(0) {
                ValueRef::Integer(integer) => rusqlite::types::Value::Integer(integer),
                _ => get_number(context, 0).map(function).into(),
            })
        })?;
    }
    for (name, function) in UNARY_FUNCTIONS {
        connection.create_scalar_function(name, 1, flags, move |context| {
            Ok(get_number(context, 0).map(function).filter(is_defined))
        })?;
    }
    for (name, function) in BINARY_FUNCTIONS {
        connection.create_scalar_function(name, 2, flags, move |context| {
            Ok(get_number(context, 0)
                .zip(get_number(context, 1))
                .map(|(first, second)| function(first, second))
                .filter(is_defined))
        })?;
    }
    connection.create_scalar_function("pi", 0, flags, |_| Ok(std::f64::consts::PI))
}
