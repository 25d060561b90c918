//! Figures of results, rendered as SVG and as DOT.
//!
//! A miner describes a [`Figure`] as panels, each holding a [`Diagram`], a [`Plot`] or a [`Timeline`], and
//! supplies no coordinates. The `*_layout` modules position a diagram's nodes, `render` draws them on a `canvas`, and
//! `svg_document` arranges the panels in rows above the legend.
//!
//! ```
//! use graphlode::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
//!
//! let nodes = ["fox", "hare"].map(|name| Node::new(name, "", Shape::Round, Style::Plain)).to_vec();
//! let edges = vec![Edge::new([0, 1], true, "eats", Style::Added)];
//! let figure = Figure::new("The rule", [("Then", Diagram { layout: Layout::Layered, nodes, edges })])
//!     .with_legend_entry(Symbol::Edge, Style::Added, "predicted edge");
//! assert!(figure.to_svg(None)?.contains("predicted edge"));
//! # Ok::<(), graphlode::Error>(())
//! ```

mod canvas;
mod circular_layout;
mod diagram;
mod dot;
mod graph_sample;
mod layered_layout;
mod link;
mod model;
mod plot;
mod query;
mod render;
mod stress_layout;
mod style;
mod svg_document;
mod timeline;

pub use diagram::{Diagram, Edge, Layout, Node, truncate_label};
pub(super) use dot::write_dot;
pub use graph_sample::NeighbourIndex;
pub use link::LinkPrefixes;
pub(super) use model::FigureGroup;
pub use model::{Detail, Figure, PanelContent};
pub use plot::{Axis, Plot, PlotPoint};
pub use query::{create_pattern_figure, create_query_figure, create_rule_figure, draw_query};
pub use style::{Shape, Style, Symbol};
pub(super) use svg_document::{SvgElement, render_gallery};
pub use timeline::{Marker, Timeline};
