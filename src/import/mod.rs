//! Reads graphs from files and from SQL queries.
//!
//! `input` loads and decodes a source and detects its [`Format`]. Formats with their own grammar have a reader in
//! `formats`. Delimited text, spreadsheets, Parquet and queries are all read as a `Table`, whose columns get their
//! [`Role`]s from the header, the values or the [`Options`]. Every reader adds to one `ImportBuilder`, which also
//! collects an [`ImportReport`] of how the source was interpreted and what was skipped.
//!
//! ```
//! use graphlode::import::{self, Options, Source};
//!
//! let edges = Source::Bytes { name: "web.csv", bytes: b"From;To\nherring;cod\ncod;seal\n" };
//! let imported = import::read_graph(&edges.into(), &Options::default(), &Default::default())?;
//! assert_eq!((imported.graph.node_count(), imported.graph.edges().len()), (3, 2));
//! # Ok::<(), graphlode::Error>(())
//! ```

mod archive;
mod baskets;
mod builder;
mod column_profile;
mod column_spec;
mod columns;
mod database;
mod dates;
mod dynamic;
mod edge_times;
mod edges;
mod encoding;
mod endpoint_cells;
mod endpoint_columns;
mod endpoint_lists;
mod endpoints;
mod error;
pub(crate) mod exported;
mod format;
mod formats;
mod headers;
mod input;
pub mod limits;
mod memory;
mod node_keys;
mod nodes;
mod numbers;
mod options;
mod origin;
mod query_connection;
mod reader;
mod report;
mod role;
mod source;
pub mod spelling;
mod table;
mod times;
mod value_column;
mod values;

pub use column_spec::{Columns, ColumnsError};
pub use database::{
    DerivedAttribute, Mapping, Reference, TableKind, TableMapping, TableSelection, has_user_tables, is_sqlite_file,
    is_table_directory, load_table_directory, read_table_directory, read_tables,
};
pub(crate) use database::{hash_query, hash_tables, list_table_files};
pub use error::{Excerpt, ParseError};
pub use format::Format;
#[cfg(feature = "trino")]
pub(crate) use headers::suggests_distinct_types;
pub(crate) use input::list_input_files;
pub use memory::{MemoryInput, MemoryInputs, MemoryTable};
pub use options::{BlankCells, DateOrder, DecimalSeparator, InvalidSeparator, NumericTimeUnit, Options, Separator};
pub use origin::PositionUnit;
pub use query_connection::QueryConnection;
pub use reader::read_graph;
pub use report::{Counter, ImportReport, ImportedGraph};
pub use role::Role;
pub use source::{Source, Sources};
pub use table::is_panic_handled;
pub(crate) use times::deserialize_time;
pub use times::parse_time;
