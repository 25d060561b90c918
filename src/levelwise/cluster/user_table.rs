//! A user's table or view on the cluster, and the roles of its columns. It is only read.

use itertools::Itertools;
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::Token;

use crate::import::{Columns, Role};
use crate::search::RunContext;
use crate::sql::quote_identifier;
use crate::sql::trino::{Column, TrinoConfig, Workspace};
use crate::{Error, Result};

/// The characters that `str::trim` removes, as a Trino literal. Trino's default set differs.
const WHITE_SPACE: &str = concat!(
    r"U&'\0009\000A\000B\000C\000D\0020\0085\00A0\1680\2000\2001\2002\2003\2004\2005\2006\2007\2008\2009\200A",
    r"\2028\2029\202F\205F\3000'"
);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TableError {
    #[error("`{option}` requires `{required}`")]
    MissingOption { option: &'static str, required: &'static str },
    #[error("`{0}` cannot be used with `edge_table`, which supports only `columns`, `undirected` and `same_nodes`")]
    UnsupportedImportOption(String),
    #[error("the file names the cluster {0}; to send your password or token there, set TRINO_ADDRESS to that address")]
    UnconfirmedAddress(String),
    #[error("'{0}' is not the name of a table; write table, schema.table or catalog.schema.table")]
    InvalidName(String),
    #[error("{table} has no column '{column}', only {available}{hint}")]
    UnknownColumn { table: String, column: String, available: String, hint: &'static str },
    #[error(
        "`columns` assigns a column to the {0}, but a table on the cluster has only a source, a target and a label"
    )]
    UnsupportedRole(&'static str),
    #[error(
        "'{example}' is both a {source_column} and a {target_column}. If that is one node, pass `same_nodes`; if not, \
         mine a view that distinguishes the two, as in 'customer:' || CAST(customer_id AS varchar)"
    )]
    AmbiguousEndpoints { example: String, source_column: String, target_column: String },
    #[error("the node table gives '{0}' two labels")]
    ConflictingLabels(String),
    #[error("the graph has too many nodes; the limit is about four billion")]
    TooManyNodes,
}

pub(super) struct UserTable {
    /// Qualified with the catalog and schema.
    pub name: String,
    quoted_name: String,
    columns: Vec<Column>,
}

impl UserTable {
    pub(super) fn describe(
        name: &str,
        config: &TrinoConfig,
        workspace: &Workspace,
        context: &RunContext,
    ) -> Result<Self> {
        let parse_parts = || {
            let mut parser = Parser::new(&GenericDialect).try_with_sql(name).ok()?;
            let parts = parser.parse_object_name(false).ok().filter(|_| parser.peek_token() == Token::EOF)?.0;
            let explicit = parts.iter().map(|part| Some(part.as_ident()?.value.to_lowercase()));
            let defaults = [&config.catalog, &config.schema].into_iter().take(3usize.checked_sub(parts.len())?);
            defaults.cloned().map(Some).chain(explicit).collect::<Option<Vec<_>>>()
        };
        let parts = parse_parts().ok_or_else(|| Error::invalid_argument(TableError::InvalidName(name.to_owned())))?;
        let quoted_name = parts.iter().map(|part| quote_identifier(part)).join(".");
        let columns = workspace.execute(&format!("SELECT * FROM {quoted_name} LIMIT 0"), context)?;
        Ok(Self { name: parts.join("."), quoted_name, columns })
    }

    /// Finds a column by name or by 1-based number.
    pub(super) fn find_column(&self, reference: &str, hint: &'static str) -> Result<&str, TableError> {
        let by_number = || self.columns.get(reference.parse::<usize>().ok()?.checked_sub(1)?);
        let column = self.columns.iter().find(|column| column.name.eq_ignore_ascii_case(reference)).or_else(by_number);
        column.map(|column| column.name.as_str()).ok_or_else(|| TableError::UnknownColumn {
            table: self.name.clone(),
            column: reference.to_owned(),
            available: self.columns.iter().map(|column| &column.name).join(", "),
            hint,
        })
    }

    /// Returns the source and target columns, and the label column if there is one.
    pub(super) fn resolve_roles(&self, columns: Option<&Columns>) -> Result<([&str; 2], Option<&str>), TableError> {
        let assignments = match columns {
            Some(Columns::Named(assignments)) => assignments.clone(),
            Some(Columns::Positional(roles)) => {
                roles.iter().copied().zip((1..).map(|n: usize| n.to_string())).collect()
            }
            None => Vec::new(),
        };
        let mut resolved = Vec::new();
        for (role, column) in &assignments {
            if !matches!(role, Role::Source | Role::Target | Role::Label | Role::Weight | Role::Skip) {
                return Err(TableError::UnsupportedRole(role.name()));
            }
            resolved.push((*role, self.find_column(column, "")?));
        }
        let find_assigned =
            |role| resolved.iter().find(|assignment| assignment.0 == role).map(|assignment| assignment.1);
        let find_by_role_name =
            |role: Role| self.find_column(role.name(), "; assign the roles with `columns=source=A,target=B`");
        let find_endpoint = |role| find_assigned(role).map_or_else(|| find_by_role_name(role), Ok);
        let is_unassigned = |column: &&str| {
            !matches!(columns, Some(Columns::Positional(_)))
                && resolved.iter().all(|assignment| assignment.1 != *column)
        };
        let label = find_assigned(Role::Label).or(find_by_role_name(Role::Label).ok().filter(is_unassigned));
        Ok(([find_endpoint(Role::Source)?, find_endpoint(Role::Target)?], label))
    }

    /// Selects each `(column, alias)` as trimmed text. An empty value or a missing column gives NULL.
    pub(super) fn select_names<const WIDTH: usize>(&self, columns: [(Option<&str>, &str); WIDTH]) -> String {
        let values =
            columns.map(|(column, name)| match self.columns.iter().find(|other| Some(&*other.name) == column) {
                Some(column) => format!("nullif(trim({}, {WHITE_SPACE}), '') AS {name}", format_as_text(column)),
                None => format!("CAST(NULL AS varchar) AS {name}"),
            });
        format!("SELECT {}\n  FROM {}", values.join(",\n    "), self.quoted_name)
    }
}

/// Converts `column` to text as an import does: Trino writes the double 1 as `1.0E0`, and a decimal as `1.00`.
/// Bytes that are not text become hexadecimal digits.
fn format_as_text(Column { name, type_name }: &Column) -> String {
    let column = quote_identifier(name);
    let text = format!("CAST({column} AS varchar)");
    let trim_zeros = |text: &str| format!("rtrim(rtrim({text}, '0'), '.')");
    match type_name.to_lowercase().split('(').next().unwrap_or_default() {
        "double" | "real" => {
            let digits = trim_zeros(&format!("format('%.15f', CAST({text} AS double))"));
            format!("CASE WHEN {column} IS NOT NULL THEN {digits} END")
        }
        "decimal" => format!("CASE WHEN {text} LIKE '%.%' THEN {} ELSE {text} END", trim_zeros(&text)),
        "varbinary" => format!(
            "CASE WHEN to_utf8(from_utf8({column})) = {column} AND strpos(from_utf8({column}), chr(0)) = 0 \
             THEN from_utf8({column}) ELSE lower(to_hex({column})) END"
        ),
        _ => text,
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn white_space_literal_matches_str_trim() {
        let escapes = ('\0'..=char::MAX)
            .filter(|character| character.is_whitespace())
            .map(|character| format!("\\{:04X}", u32::from(character)));
        assert_eq!(super::WHITE_SPACE, format!("U&'{}'", escapes.collect::<String>()));
    }
}
