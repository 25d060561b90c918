//! One reader for each format that is not a table of edges.

pub(super) mod adjacency_list;
#[cfg(feature = "dot")]
pub(super) mod dot;
pub(super) mod edge_dictionaries;
pub(super) mod gexf;
pub(super) mod gml;
pub(super) mod graphml;
pub(super) mod json;
pub(super) mod lg;
pub(super) mod matrix;
pub(super) mod matrix_market;
pub(super) mod neo4j;
mod numbered;
pub(super) mod pajek;
mod property_graph;
mod property_schema;
#[cfg(feature = "rdf")]
pub(super) mod rdf;
pub(super) mod sif;
pub(super) mod tu;
pub(super) mod xes;
mod xml;
