//! The figure of a census: each shape with its observed and expected counts.

use itertools::Itertools;

use super::storage::StoredPattern;
use crate::Result;
use crate::report::figure::{Diagram, Edge, Figure, Layout, Node, Shape, Style, Symbol};
use crate::store::{Run, Store};
use crate::text::{format_count, format_expected_count};

pub(super) const TITLE: &str = "Census";

const MAX_SHAPES: usize = 60;

/// Draws the most frequent shapes of `run`, and colours those whose count chance does not explain.
pub(super) fn draw_census(store: &Store, run: &Run) -> Result<Figure> {
    let mut statement = store.connection().prepare(
        "SELECT pattern_id, support, expected_support, coalesce(adjusted_p_value <= ?, 0) FROM lode_patterns
         WHERE run_id = ? ORDER BY support DESC, pattern_id",
    )?;
    let shapes: Vec<(i64, u64, Option<f64>, bool)> =
        statement.query_map((run.alpha, run.id), |row| row.try_into())?.try_collect()?;
    let draw_shape = |&(id, support, expected_support, is_significant): &(i64, u64, Option<f64>, bool)| {
        let style = match expected_support.filter(|_| is_significant) {
            Some(expected_support) if expected_support < support as f64 => Style::Added,
            Some(_) => Style::Changed,
            None => Style::Plain,
        };
        let stored = StoredPattern::load(store, id)?;
        let graph = stored.to_graph();
        let nodes = graph.vertices.iter().map(|label| Node::new(label, "", Shape::Round, style).with_link(id));
        let edges = graph.edges.iter().map(|edge| Edge::new([edge.source, edge.target], edge.directed, "", style));
        let counts =
            [format_count(support, "copy", "copies")].into_iter().chain(expected_support.map(format_expected_count));
        let diagram = Diagram { layout: Layout::Circular, nodes: nodes.collect(), edges: edges.collect() };
        Ok((counts.collect_vec().join(", "), diagram))
    };
    let panels = shapes.iter().take(MAX_SHAPES).map(draw_shape).collect::<Result<Vec<_>>>()?;
    Ok(Figure::new(TITLE, panels)
        .with_truncation_note("most frequent", [(MAX_SHAPES, shapes.len(), "shapes")])
        .with_legend_entry(Symbol::Node(Shape::Round), Style::Added, "more frequent than chance explains")
        .with_legend_entry(Symbol::Node(Shape::Round), Style::Changed, "rarer than chance explains"))
}
