//! Layered layout, from left to right. Each edge label is a dummy node in a layer between two columns, so that it
//! lies on a horizontal segment of its edge and no other edge crosses it.

use graphlay::{
    BranchStyle, Direction, EdgeId, Graph, GraphBuilder, Layout, LayoutError, LayoutOptions, PortSides, RouteKind,
    RoutingStyle, TreeOptions,
};
use itertools::Itertools;

use super::canvas::{Canvas, Font, Point, Size, compute_distance, move_towards};
use super::diagram::{Diagram, Edge, Node};
use super::link::LinkPrefixes;
use super::render::{draw_edge, draw_edge_label, draw_node, get_corner_radius};
use crate::{Error, Result};

/// The length of the horizontal segment on each side of an edge label, in pixels.
const LABEL_MARGIN: f64 = 12.0;

pub(super) fn draw_diagram(diagram: &Diagram, links: Option<&LinkPrefixes>) -> Result<Canvas> {
    let sort_endpoints = |edge: &Edge| [edge.source.min(edge.target), edge.source.max(edge.target)];
    let is_self_loop = |edge: &Edge| edge.source == edge.target;
    // Self-loops and parallel edges need dummy nodes even without labels, or they would not be visible.
    let has_dummy_nodes = diagram.edges.iter().any(|edge| edge.label_width > 0.0 || is_self_loop(edge))
        || !diagram.edges.iter().map(sort_endpoints).all_unique();
    let mut builder = GraphBuilder::new();
    let node_ids = diagram.nodes.iter().map(|node| builder.add_box(node.size)).collect_vec();
    let mut segments = Vec::new();
    for edge in &diagram.edges {
        let [left, right] = sort_endpoints(edge).map(|endpoint| node_ids[endpoint]);
        let label_height = Font::EDGE.line_height + if is_self_loop(edge) { LABEL_MARGIN } else { 0.0 };
        let label_size = Size::new(edge.label_width + 2.0 * LABEL_MARGIN, label_height);
        let dummy = has_dummy_nodes.then(|| builder.add_box(label_size));
        let first_segment = builder.connect(left, dummy.unwrap_or(right));
        let second_segment = dummy.filter(|_| !is_self_loop(edge)).map(|dummy| builder.connect(dummy, right));
        segments.push((first_segment, dummy, second_segment));
    }
    let is_forest =
        diagram.edges.iter().filter(|edge| !is_self_loop(edge)).map(|edge| sort_endpoints(edge)[1]).all_unique();
    let column_gap = if has_dummy_nodes { 22.0 } else { 64.0 };
    let layout = compute_layout(&builder.build(), is_forest, column_gap).map_err(Error::invalid_data)?;
    let get_bends = |segment: EdgeId| {
        let route = &layout.edges[segment.index()];
        match (&route.kind, &route.points[..]) {
            (RouteKind::Chained { .. }, [_, bends @ .., _]) => bends.to_vec(),
            _ => Vec::new(),
        }
    };

    let (mut canvas, mut labels) = (Canvas::default(), Canvas::default());
    for (edge, (first_segment, dummy, second_segment)) in diagram.edges.iter().zip(segments) {
        let [left, right] = sort_endpoints(edge).map(|node| (&diagram.nodes[node], layout.nodes[node].center));
        let mut route = [vec![get_port(left, 1.0)], get_bends(first_segment)].concat();
        if let Some(dummy) = dummy {
            let label_box = &layout.nodes[dummy.index()];
            let (centre, Size { width, height }) = (label_box.center, label_box.size);
            // A self-loop goes around its label, and any other edge through it.
            let offsets: &[(f64, f64)] = match second_segment {
                Some(_) => &[(-0.5, 0.0), (0.5, 0.0)],
                None => &[(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)],
            };
            route.extend(offsets.iter().map(|(x, y)| Point::new(centre.x + x * width, centre.y + y * height)));
            route.extend(second_segment.into_iter().flat_map(get_bends));
            draw_edge_label(&mut labels, edge, centre);
        }
        route.push(get_port(right, if is_self_loop(edge) { 1.0 } else { -1.0 }));
        let last = route.len() - 1;
        (route[0], route[last]) =
            (clip_to_border(left, route[0], route[1]), clip_to_border(right, route[last], route[last - 1]));
        if edge.source > edge.target {
            route.reverse();
        }
        draw_edge(&mut canvas, edge, route);
    }
    for (node, node_box) in diagram.nodes.iter().zip(&layout.nodes) {
        draw_node(&mut canvas, node, node_box.center, links);
    }
    canvas.append_markup(format_args!("{}", labels.markup));
    Ok(canvas)
}

/// Returns the interior point at which the edges on one `side` of a node converge: -1 is left and 1 is right.
fn get_port((node, centre): (&Node, Point), side: f64) -> Point {
    Point::new(centre.x + side * (node.size.width / 2.0 - 14.0), centre.y)
}

/// Finds by bisection the point at which the segment from `inside` to `outside` crosses the node's border.
fn clip_to_border((node, centre): (&Node, Point), mut inside: Point, mut outside: Point) -> Point {
    let (Size { width, height }, radius) = (node.size, get_corner_radius(node.shape, node.size));
    while compute_distance(inside, outside) > 0.2 {
        let midpoint = move_towards(inside, outside, compute_distance(inside, outside) / 2.0);
        let [dx, dy] = [(midpoint.x - centre.x, width), (midpoint.y - centre.y, height)]
            .map(|(offset, length)| (offset.abs() - length / 2.0 + radius).max(0.0));
        *if dx.hypot(dy) <= radius { &mut inside } else { &mut outside } = midpoint;
    }
    outside
}

fn compute_layout(graph: &Graph, is_forest: bool, column_gap: f64) -> Result<Layout, LayoutError> {
    const NODE_GAP: f64 = 16.0;
    if is_forest {
        let options = TreeOptions {
            direction: Direction::LeftRight,
            sibling_gap: NODE_GAP,
            subtree_gap: NODE_GAP,
            row_gap: column_gap,
            ..TreeOptions::default()
        };
        let mut layout = graphlay::tree::layout(graph, &options)?;
        // Left-align the leaves in their column, or the edge to a narrow leaf could pass through a wide one.
        let left_sides = layout.nodes.iter().map(|node| (node.rank, node.center.x - node.size.width / 2.0));
        let column_starts = left_sides.into_grouping_map().min_by(|_, a, b| a.total_cmp(b));
        for (leaf, _) in graph.nodes().filter(|&(node, _)| graph.edges().all(|(_, edge)| edge.source != node)) {
            let leaf = &mut layout.nodes[leaf.index()];
            leaf.center.x = column_starts[&leaf.rank] + leaf.size.width / 2.0;
        }
        return Ok(layout);
    }
    let mut options = LayoutOptions::layered_default();
    options.direction = Direction::LeftRight;
    options.routing.style = RoutingStyle::Diagonal;
    options.routing.port_sides = PortSides::FacingOnly;
    options.coords.branch_style = BranchStyle::Symmetric;
    options.spacing.layer_gap = column_gap;
    options.spacing.stub = 4.0;
    options.spacing.node_gap = NODE_GAP;
    options.spacing.dummy_gap = NODE_GAP;
    options.spacing.isolated_gap = NODE_GAP;
    options.spacing.isolated_max_columns = 4;
    graphlay::layout(graph, &options)
}
