//! Small labelled multigraphs that may have cycles: canonical form, text notation and subgraph matching.

mod canonical;
mod host;
mod matcher;
mod notation;
mod small_graph;
mod vertex_set;

pub use host::{EdgeType, EdgeTypeId, EdgeTypeMask, HalfEdge, HostGraph, take_prefix};
pub use matcher::{CancellationCheck, MatchConstraints, Matcher, VisitControl};
pub use notation::{Notation, format_variable, write_arrow, write_variable};
pub use small_graph::{PatternEdge, SmallGraph};
pub use vertex_set::VertexSet;
