//! Circular layout: nodes on an ellipse, so that no edge passes through a third node.

use std::f64::consts::{PI, TAU};

use itertools::Itertools;

use super::canvas::{Canvas, Point, Size, is_overlapping, move_towards};
use super::diagram::Diagram;
use super::link::LinkPrefixes;
use super::render::{draw_edge, draw_node};
use super::style::Style;

pub(super) fn draw_diagram(diagram: &Diagram, links: Option<&LinkPrefixes>) -> Canvas {
    let positions = compute_positions(diagram);
    let mut canvas = Canvas::default();
    for edge in &diagram.edges {
        let [source, target] = [edge.source, edge.target].map(|node| positions[node]);
        // An arrowhead must end outside the shape of its target.
        let radius = if edge.is_directed { diagram.nodes[edge.target].size.width / 2.0 } else { 0.0 };
        draw_edge(&mut canvas, edge, vec![source, move_towards(target, source, radius)]);
    }
    diagram.nodes.iter().zip(positions).for_each(|(node, centre)| draw_node(&mut canvas, node, centre, links));
    canvas
}

/// Returns the node centres on the smallest ellipse on which no two nodes overlap.
fn compute_positions(diagram: &Diagram) -> Vec<Point> {
    const NODE_GAP: f64 = 28.0;
    let (order, node_count) = (order_depth_first(diagram), diagram.nodes.len());
    // Rotate the polygon so that its bottom side is horizontal.
    let start_angle = match node_count {
        2 => PI,
        _ if node_count % 2 == 0 => -PI / 2.0 - PI / node_count as f64,
        _ => -PI / 2.0,
    };
    let padded_sizes = (diagram.nodes.iter())
        .map(|node| Size::new(node.size.width + NODE_GAP, node.size.height + NODE_GAP))
        .collect_vec();
    let aspect_ratio = padded_sizes.iter().map(|size| size.width / size.height).fold(1.0, f64::max);
    let position_nodes = |radius: f64| {
        let mut positions = vec![Point::new(0.0, 0.0); node_count];
        for (rank, &node) in order.iter().enumerate() {
            let angle = start_angle + TAU * rank as f64 / node_count as f64;
            positions[node] = Point::new(aspect_ratio * radius * angle.cos(), radius * angle.sin());
        }
        positions
    };
    let is_overlap_free = |positions: &Vec<Point>| {
        (0..node_count)
            .array_combinations()
            .all(|[a, b]| !is_overlapping((positions[a], padded_sizes[a]), (positions[b], padded_sizes[b])))
    };
    let mut layouts = (10..).map(|step| position_nodes(3.0 * f64::from(step)));
    layouts.find(is_overlap_free).expect("nodes do not overlap at a sufficiently large radius")
}

/// Returns the nodes in depth-first order from a node of minimum degree, which keeps neighbours adjacent.
/// Edges in `Style::Added` are ignored, so that all panels of a figure get the same order.
fn order_depth_first(diagram: &Diagram) -> Vec<usize> {
    let edges = diagram.edges.iter().filter(|edge| edge.style != Style::Added);
    let adjacency = edges.flat_map(|edge| [(edge.source, edge.target), (edge.target, edge.source)]).into_group_map();
    let get_neighbours = |node: &usize| adjacency.get(node).map_or(&[][..], Vec::as_slice);
    let sort_by_descending_degree =
        |nodes: Vec<usize>| nodes.into_iter().sorted_by_key(|node| (get_neighbours(node).len(), *node)).rev();
    let mut stack = sort_by_descending_degree((0..diagram.nodes.len()).collect()).collect_vec();
    let mut order = Vec::new();
    while let Some(node) = stack.pop() {
        if !order.contains(&node) {
            order.push(node);
            stack.extend(sort_by_descending_degree(get_neighbours(&node).to_vec()));
        }
    }
    order
}
