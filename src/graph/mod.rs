//! The in-memory graph: typed ids, interned names and sorted edges. This module does not depend on SQL.

mod adjacency;
pub mod binning;
mod builder;
mod collection;
pub(crate) mod columns;
mod comparison;
mod derived_field;
mod edge_order;
pub mod history;
pub mod history_builder;
mod ids;
mod interval;
mod label_families;
mod merge;
mod model;
mod names;
pub mod properties;
pub mod provenance;
mod subset;
mod tick_duration;
pub mod ticks;
mod time_value;

pub use adjacency::Adjacency;
pub use builder::GraphBuilder;
pub use collection::{CLASS_FIELD, Collection, MEMBER_FIELD};
pub use derived_field::{Derivation, DerivedField};
pub use ids::{LabelId, NodeId};
pub use interval::{TimeInterval, TimeUnit};
pub use label_families::LabelFamilies;
pub(crate) use merge::{IdMap, NodeConflict};
pub use model::{Attribute, Edge, Graph, Similarity};
pub(crate) use names::trim_whitespace;
pub use names::{Interner, Names};
pub use time_value::{NANOS_PER_UNIT, TimeScale, TimeValue};
