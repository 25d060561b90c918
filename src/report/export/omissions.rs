//! Names the parts of a graph that an export format cannot hold.

use fixedbitset::FixedBitSet;

use super::format::ExportFormat;
use crate::graph::{Graph, LabelId, TimeInterval};
use crate::text::format_list;

/// Returns a sentence for each kind of data that the edge table of `graph` loses in `format`.
pub(super) fn list_omissions(graph: &Graph, format: ExportFormat) -> Vec<String> {
    let is_dot = format == ExportFormat::Dot;
    let is_table = !is_dot && format != ExportFormat::Graphml;
    let mut has_edge = FixedBitSet::with_capacity(graph.node_count());
    has_edge.extend(graph.edges().iter().flat_map(|edge| [edge.source.index(), edge.target.index()]));
    let has_node_labels = graph.nodes().any(|node| graph.node_label(node) != LabelId::NONE);
    let has_attributes = graph.attributes().len() > 0;
    let has_control =
        |text: &str| text.contains(|character: char| character < ' ' && (is_dot || !"\t\n\r".contains(character)));
    let mut texts = (graph.nodes().map(|node| graph.node_name(node)))
        .chain((0..graph.label_count() as u32).map(|label| graph.label_name(LabelId(label))));
    let groups: [(&[(bool, &str)], &str); 4] = [
        (
            &[
                (is_table && has_node_labels, "node labels"),
                (is_table && has_attributes, "node attributes"),
                (is_table && !has_edge.is_full(), "nodes without edges"),
            ],
            "export them with `table=nodes`, and import that file with `nodes`",
        ),
        (
            &[
                (is_dot && has_node_labels, "node labels"),
                (is_dot && has_attributes, "node attributes"),
                (is_dot && graph.edges().iter().any(|edge| edge.interval != TimeInterval::ALWAYS), "times"),
                (is_dot && !graph.edge_properties().is_empty(), "edge properties"),
                (
                    is_dot && graph.edges().array_windows().any(|[first, second]| first == second),
                    "ids of parallel edges",
                ),
                (!is_table && texts.any(has_control), "control characters in names"),
            ],
            "`format=csv` holds them",
        ),
        (&[(!graph.similarities().is_empty(), "similarities")], "they are in the view lode_similarities"),
        (&[(graph.history().is_some(), "steps")], "they are in the view lode_changes"),
    ];
    let describe_group = |(parts, hint): (&[(bool, &str)], &str)| {
        let names: Vec<&str> = parts.iter().filter(|part| part.0).map(|part| part.1).collect();
        (!names.is_empty()).then(|| format!("The file does not hold the graph's {}; {hint}.", format_list(&names)))
    };
    groups.into_iter().filter_map(describe_group).collect()
}
