//! Graphs on a Trino cluster. The edges of a user's table are numbered there (`staging`) and stay there: the
//! store receives only the labels and the nodes that results name.

mod degree_tables;
mod edge_table;
mod options;
mod remote_query;
mod staging;
mod user_table;

pub(crate) use degree_tables::DegreeTables;
pub(crate) use edge_table::{EdgeTable, build_excerpt};
pub use options::{ClusterOptions, Engine};
pub(crate) use remote_query::RemoteQuery;
pub use user_table::TableError;
