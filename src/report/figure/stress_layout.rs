//! Stress layout for up to a few hundred nodes: Euclidean distances approximate shortest-path distances.
//! The stress is minimised by stochastic gradient descent (Zheng, Pawar and Goodman, 2019), with a fixed seed.

use std::cmp::Reverse;

use itertools::Itertools;
use petgraph::algo::dijkstra;
use petgraph::graph::UnGraph;
use rand::SeedableRng;
use rand::seq::SliceRandom;

use super::canvas::{Canvas, Font, Point, Size, compute_distance, is_overlapping, move_towards};
use super::diagram::{Diagram, truncate_label};
use super::link::{LinkPrefixes, draw_with_link};
use super::render::{draw_label, draw_shape};
use super::style::Style;
use crate::graph::Adjacency;

const ITERATION_COUNT: i32 = 25;
const MAX_LABEL_COUNT: usize = 90;

/// The minimum distance between two node centres, in pixels.
const MIN_NODE_DISTANCE: f64 = 15.0;

/// A dot grows by this many pixels at the highest degree, or at [`MIN_FULL_SIZE_DEGREE`] if that is higher.
const MAX_EXTRA_DIAMETER: f64 = 10.0;
const MIN_FULL_SIZE_DEGREE: usize = 50;

pub(super) fn draw_diagram(diagram: &Diagram, links: Option<&LinkPrefixes>) -> Canvas {
    let arcs = diagram.edges.iter().flat_map(|edge| [(edge.source, edge.target), (edge.target, edge.source)]);
    let adjacency = Adjacency::from_pairs_deduplicated(diagram.nodes.len(), arcs);
    let positions = remove_overlaps(fit_to_viewport(minimise_stress(&adjacency)));
    let get_degree = |node: usize| diagram.nodes[node].degree.unwrap_or(adjacency.row(node).len());
    let max_degree = (0..positions.len()).map(get_degree).fold(MIN_FULL_SIZE_DEGREE, usize::max);
    let get_label = |node: usize| diagram.nodes[node].lines.first().map_or("", String::as_str);

    let mut canvas = Canvas::default();
    let opacity = (8.0 / (diagram.edges.len() as f64).sqrt()).clamp(0.12, 0.8);
    for edge in diagram.edges.iter().sorted_by_key(|edge| edge.style != Style::Muted) {
        let attributes = format!("stroke=\"{}\" stroke-opacity=\"{opacity:.2}\"", edge.style.get_stroke_colour());
        canvas.draw_polyline(&[positions[edge.source], positions[edge.target]], &attributes);
    }
    let get_bounds = |node: usize| {
        let min_diameter = if diagram.nodes[node].style == Style::Muted { 6.0 } else { 8.0 };
        let diameter = min_diameter + MAX_EXTRA_DIAMETER * (get_degree(node) as f64 / max_degree as f64).sqrt();
        (positions[node], Size::new(diameter, diameter))
    };
    let node_bounds = (0..positions.len()).map(get_bounds).collect_vec();
    for (index, (node, &(centre, size))) in diagram.nodes.iter().zip(&node_bounds).enumerate() {
        draw_with_link(&mut canvas, links, node.link.as_ref(), |canvas| {
            canvas
                .draw_with_tooltip(get_label(index), |canvas| draw_shape(canvas, centre, size, node.shape, node.style));
        });
    }

    // Greedy label placement: accented nodes first, then by descending degree.
    let get_priority = |&node: &usize| (diagram.nodes[node].style != Style::Accent, Reverse(get_degree(node)));
    let mut obstacles = node_bounds.clone();
    for node in (0..positions.len()).sorted_by_key(get_priority) {
        let ((centre, node_size), label) = (node_bounds[node], truncate_label(get_label(node)));
        let size = Size::new(Font::NOTE.estimate_width(&label) + 4.0, Font::NOTE.line_height);
        let (dx, dy) = ((size.width + node_size.width) / 2.0 + 1.0, (size.height + node_size.height) / 2.0 + 1.0);
        let candidates =
            [(dx, 0.0), (-dx, 0.0), (0.0, -dy), (0.0, dy)].map(|(x, y)| Point::new(centre.x + x, centre.y + y));
        let is_free = |&position: &Point| !obstacles.iter().any(|&bounds| is_overlapping((position, size), bounds));
        if obstacles.len() < node_bounds.len() + MAX_LABEL_COUNT
            && let Some(position) = candidates.into_iter().find(is_free)
        {
            draw_with_link(&mut canvas, links, diagram.nodes[node].link.as_ref(), |canvas| {
                draw_label(canvas, position, Font::NOTE, diagram.nodes[node].style.get_text_colour(), &label);
            });
            obstacles.push((position, size));
        }
    }
    canvas
}

/// Returns each pair of nodes with its shortest-path distance. The length of an edge grows with the smaller degree of
/// its endpoints, which expands dense regions. Disconnected pairs get a distance above the mean.
fn compute_target_distances(adjacency: &Adjacency<usize>) -> Vec<(usize, usize, f64)> {
    let node_count = adjacency.row_count();
    let arcs = (0..node_count).flat_map(|node| adjacency.row(node).iter().map(move |&neighbour| (node, neighbour)));
    let get_edge_length = |a: usize, b: usize| (adjacency.row(a).len().min(adjacency.row(b).len()) as f64).powf(0.4);
    let mut graph = UnGraph::<(), f64, usize>::default();
    let nodes = (0..node_count).map(|_| graph.add_node(())).collect_vec();
    graph.extend_with_edges(arcs.filter(|(a, b)| a < b).map(|(a, b)| (a, b, get_edge_length(a, b))));
    let mut pairs = Vec::new();
    for source in 0..node_count {
        let distances = dijkstra(&graph, nodes[source], None, |edge| *edge.weight());
        pairs.extend((0..source).map(|target| (source, target, distances.get(&nodes[target]).copied())));
    }
    let finite_distances = pairs.iter().filter_map(|pair| pair.2).collect_vec();
    let disconnected_distance = 1.0 + 1.2 * finite_distances.iter().sum::<f64>() / finite_distances.len().max(1) as f64;
    pairs.into_iter().map(|(a, b, distance)| (a, b, distance.unwrap_or(disconnected_distance))).collect()
}

fn minimise_stress(adjacency: &Adjacency<usize>) -> Vec<Point> {
    const FINAL_STEP_SIZE: f64 = 0.1;
    let get_spiral_point =
        |index: f64| Point::new(index.sqrt() * (2.4 * index).cos(), index.sqrt() * (2.4 * index).sin());
    let mut positions = (0..adjacency.row_count()).map(|node| get_spiral_point(node as f64)).collect_vec();
    let (mut pairs, mut rng) = (compute_target_distances(adjacency), rand_chacha::ChaCha8Rng::seed_from_u64(1));
    let initial_step_size = pairs.iter().map(|pair| pair.2 * pair.2).fold(1.0, f64::max);
    for iteration in 0..ITERATION_COUNT {
        let progress = f64::from(iteration) / f64::from(ITERATION_COUNT - 1);
        let step_size = initial_step_size * (FINAL_STEP_SIZE / initial_step_size).powf(progress);
        pairs.shuffle(&mut rng);
        for &(a, b, target_distance) in &pairs {
            let residual = compute_distance(positions[a], positions[b]) - target_distance;
            let weight = (step_size / (target_distance * target_distance)).min(1.0);
            reduce_distance(&mut positions, [a, b], residual * weight);
        }
    }
    positions
}

/// Moves nodes `a` and `b` symmetrically so that their distance decreases by `delta`, which may be negative.
fn reduce_distance(positions: &mut [Point], [a, b]: [usize; 2], delta: f64) {
    let (position_a, position_b) = (positions[a], positions[b]);
    positions[a] = move_towards(position_a, position_b, delta / 2.0);
    positions[b] = move_towards(position_b, position_a, delta / 2.0);
}

/// Rotates the points so that their principal axis is horizontal, and scales them to pixels.
fn fit_to_viewport(positions: Vec<Point>) -> Vec<Point> {
    let node_count = positions.len() as f64;
    let compute_mean = |value: &dyn Fn(&Point) -> f64| positions.iter().map(value).sum::<f64>() / node_count;
    let (mean_x, mean_y) = (compute_mean(&|point| point.x), compute_mean(&|point| point.y));
    let twice_covariance = compute_mean(&|point| 2.0 * (point.x - mean_x) * (point.y - mean_y));
    let variance_difference = compute_mean(&|point| (point.x - mean_x).powi(2) - (point.y - mean_y).powi(2));
    let (sine, cosine) = (0.5 * twice_covariance.atan2(variance_difference)).sin_cos();
    let rotated = (positions.iter())
        .map(|point| Point::new(point.x * cosine + point.y * sine, point.y * cosine - point.x * sine))
        .collect_vec();
    let compute_extent = |coordinate: fn(&Point) -> f64| {
        rotated.iter().map(coordinate).minmax().into_option().map_or(1.0, |(min, max)| (max - min).max(1.0))
    };
    let width = (110.0 * node_count.sqrt()).min(860.0);
    let x_scale = width / compute_extent(|point| point.x);
    let y_scale = x_scale.min(0.56 * width / compute_extent(|point| point.y));
    rotated.into_iter().map(|point| Point::new(point.x * x_scale, point.y * y_scale)).collect()
}

/// Separates the nodes that are closer than [`MIN_NODE_DISTANCE`].
fn remove_overlaps(mut positions: Vec<Point>) -> Vec<Point> {
    for _ in 0..ITERATION_COUNT {
        for [a, b] in (0..positions.len()).array_combinations() {
            let slack = compute_distance(positions[a], positions[b]) - MIN_NODE_DISTANCE;
            if slack < 0.0 {
                reduce_distance(&mut positions, [a, b], slack);
            }
        }
    }
    positions
}
