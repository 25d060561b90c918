//! Reads all tables of a relational database as one graph.
//!
//! `schema` lists the tables with their declared keys, and `data` loads their columns. `inference` decides on a
//! [`Mapping`] from both, unless the caller gives one, and `conversion` applies it, with `derivation`
//! for computed attributes and `reference_errors` for broken references. `directory` loads
//! the tables of CSV or Parquet files.

mod conversion;
mod data;
mod derivation;
mod directory;
mod fingerprint;
mod inference;
mod key_index;
mod key_inference;
mod mapping;
mod naming;
mod node_names;
mod profile;
mod reader;
mod reference_errors;
mod schema;
mod short_dates;

pub use directory::{is_table_directory, load_table_directory};
pub use mapping::{DerivedAttribute, Mapping, Reference, TableKind, TableMapping};
pub use reader::{TableSelection, has_user_tables, is_sqlite_file, read_table_directory, read_tables};

pub(crate) use directory::list_table_files;
pub(crate) use fingerprint::{hash_query, hash_tables};
