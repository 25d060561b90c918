//! One template's frequency table, with a column for each constant and label.

use super::handle::Database;
use crate::sql::quote_identifier;
use crate::store::Run;
use crate::{Error, Result};

/// What [`Database::create_frequency_table`] creates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SchemaObject {
    /// A copy of the rows, which stays when the run is dropped.
    Table,
    /// A view on the run's rows.
    View,
}

impl SchemaObject {
    pub fn get_keyword(self) -> &'static str {
        match self {
            Self::Table => "table",
            Self::View => "view",
        }
    }
}

#[derive(Debug, thiserror::Error)]
enum NameError {
    #[error("'{0}' cannot be the name: it must not be empty, nor start with lode_ or sqlite_")]
    Reserved(String),
    #[error("the file already has a table, view or index named '{0}'")]
    InUse(String),
}

impl Database {
    /// Returns a SELECT for the stored rows of a template of `run`, with `support` last.
    pub fn select_frequency_table(&self, run: &Run, template_id: i64) -> Result<String> {
        self.get_miner(run)?.get_query_engine()?.select_frequency_table(self.store(), run, template_id)
    }

    /// Creates a table or view `name` in the file, with the rows of [`Self::select_frequency_table`].
    pub fn create_frequency_table(&self, run: &Run, template_id: i64, object: SchemaObject, name: &str) -> Result<()> {
        if name.is_empty() || ["lode_", "sqlite_"].iter().any(|prefix| name.to_ascii_lowercase().starts_with(prefix)) {
            return Err(Error::invalid_argument(NameError::Reserved(name.to_owned())));
        }
        let select = self.select_frequency_table(run, template_id)?;
        self.store().write_transaction(|connection| {
            if connection.prepare("SELECT 1 FROM main.sqlite_schema WHERE name = ? COLLATE NOCASE")?.exists([name])? {
                return Err(Error::invalid_argument(NameError::InUse(name.to_owned())));
            }
            connection
                .execute(&format!("CREATE {} {} AS {select}", object.get_keyword(), quote_identifier(name)), [])?;
            Ok(())
        })
    }
}
