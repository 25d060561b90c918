//! The differences between the SQL for SQLite and for Trino.

use super::Select;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Dialect {
    Sqlite,
    Trino,
}

impl Dialect {
    /// Formats a planned statement. SQLite has no statistics on scratch tables, so it must keep the planned join order.
    /// Trino has them, and may reorder.
    pub(crate) fn format_select(self, select: Select) -> String {
        match self {
            Self::Sqlite => select.fix_join_order().into_sql(),
            Self::Trino => select.into_sql(),
        }
    }

    /// The keywords of an inner join in a statement that is written as text, as in [`Self::format_select`].
    pub(crate) fn get_join_keywords(self) -> &'static str {
        match self {
            Self::Sqlite => "CROSS JOIN",
            Self::Trino => "JOIN",
        }
    }

    /// The keywords between the name and the body of a common table expression.
    pub(crate) fn get_cte_keywords(self) -> &'static str {
        match self {
            Self::Sqlite => "AS MATERIALIZED",
            Self::Trino => "AS",
        }
    }

    /// The keywords that create a scratch table. Trino has no temporary tables.
    pub(crate) fn get_create_keywords(self) -> &'static str {
        match self {
            Self::Sqlite => "CREATE TEMP TABLE",
            Self::Trino => "CREATE TABLE",
        }
    }
}
