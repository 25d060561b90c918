//! Compares each form of the simulation with a brute-force oracle on random graphs.

use std::collections::BTreeSet;

use itertools::{Itertools, iproduct};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::graph::{Edge, Graph, GraphBuilder, NodeId, TimeInterval};
use crate::search::TaskContext;

const LABELS: [&str; 2] = ["x", "y"];
const SEED_COUNT: u64 = 300;

/// The source, target and index in [`LABELS`] of a directed edge.
type Triple = (usize, usize, usize);

/// Returns a connected graph without self-loops in which each vertex but the first has a lower neighbour.
fn generate_edges(vertex_count: usize, extra_edge_count: usize, rng: &mut ChaCha8Rng) -> Vec<Triple> {
    let extra_vertices = (0..extra_edge_count).map(|_| rng.random_range(1..vertex_count)).collect_vec();
    let edges = (1..vertex_count).chain(extra_vertices).map(|vertex| {
        let (lower, label) = (rng.random_range(0..vertex), rng.random_range(0..LABELS.len()));
        if rng.random() { (lower, vertex, label) } else { (vertex, lower, label) }
    });
    edges.unique().collect()
}

/// Returns the largest dual simulation, as pairs of a pattern vertex and a data node.
fn compute_oracle_relation(pattern: &[Triple], data: &[Triple]) -> BTreeSet<(usize, usize)> {
    let list_vertices = |edges: &[Triple]| edges.iter().flat_map(|edge| [edge.0, edge.1]).unique().collect_vec();
    let mut relation: BTreeSet<_> = iproduct!(list_vertices(pattern), list_vertices(data)).collect();
    loop {
        let previous = relation.clone();
        relation.retain(|&(vertex, node)| {
            pattern.iter().all(|&(source, target, label)| {
                let mut edges = data.iter().filter(|edge| edge.2 == label);
                (source != vertex || edges.clone().any(|edge| edge.0 == node && previous.contains(&(target, edge.1))))
                    && (target != vertex || edges.any(|edge| edge.1 == node && previous.contains(&(source, edge.0))))
            })
        });
        if relation == previous {
            return relation;
        }
    }
}

/// Node `i` gets id `i`, because the names have one digit.
fn build_graph(edges: &[Triple]) -> Graph {
    let mut builder = GraphBuilder::default();
    for &(source, target, label) in edges {
        let [source, target] = [source, target].map(|node| builder.add_node(&node.to_string()));
        let label = builder.add_label(LABELS[label]);
        builder.add_edge(Edge { source, target, label, directed: true, interval: TimeInterval::ALWAYS });
    }
    builder.finish()
}

/// The role of each vertex is its index.
fn build_pattern(vertex_count: usize, edges: &[Triple]) -> SubgraphPattern<'static> {
    let vertices = (0..vertex_count).map(|vertex| VertexFilter { role: vertex.to_string(), name: None, label: None });
    let to_filter =
        |&(source, target, label): &Triple| EdgeFilter { source, target, directed: true, label: Some(LABELS[label]) };
    SubgraphPattern { vertices: vertices.collect(), edges: edges.iter().map(to_filter).collect() }
}

fn to_relation(elements: &MatchedElements) -> BTreeSet<(usize, usize)> {
    (elements.node_roles.iter())
        .flat_map(|(node, roles)| roles.iter().map(|role| (role.parse().unwrap(), node.index())))
        .collect()
}

#[test]
fn collected_matches_equal_the_oracle() {
    let (task, mut nonempty_count) = (TaskContext::default(), 0);
    for seed in 0..SEED_COUNT {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let vertex_count = rng.random_range(2..6);
        let (pattern, data) = (generate_edges(vertex_count, seed as usize % 3, rng), generate_edges(8, 16, rng));
        let graph = build_graph(&data);
        let mut collector = SubgraphCollector::new(&graph, &task);
        collector.add_matches(&build_pattern(vertex_count, &pattern)).unwrap();
        let (elements, expected) = (collector.into_elements(), compute_oracle_relation(&pattern, &data));
        assert_eq!(to_relation(&elements), expected, "seed {seed}");

        let is_covered = |edge: &&Triple| {
            (pattern.iter().filter(|filter| filter.2 == edge.2))
                .any(|filter| expected.contains(&(filter.0, edge.0)) && expected.contains(&(filter.1, edge.1)))
        };
        let expected_edges = data.iter().filter(is_covered).map(|edge| (edge.0, edge.1, LABELS[edge.2])).sorted();
        let edges =
            elements.edges.iter().map(|edge| (edge.source.index(), edge.target.index(), graph.label_name(edge.label)));
        assert_eq!(edges.collect_vec(), expected_edges.collect_vec(), "seed {seed}");
        nonempty_count += u64::from(!expected.is_empty());
    }
    assert!(nonempty_count > SEED_COUNT / 3, "only {nonempty_count} patterns matched");
}

#[test]
fn small_pattern_form_equals_the_oracle() {
    let to_half_edges = |edges: &[Triple]| {
        let pairs = edges
            .iter()
            .flat_map(|&(source, target, label)| [(source, (label, true), target), (target, (label, false), source)]);
        pairs.map(|(from, edge_type, to)| HalfEdge { from: from as u8, edge_type, to: to as u8 }).collect_vec()
    };
    let outcomes = (0..SEED_COUNT).map(|seed| {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (pattern, data) = (generate_edges(4, seed as usize % 2, rng), generate_edges(6, 8, rng));
        let expected = compute_oracle_relation(&pattern, &data).contains(&(0, 0));
        assert_eq!(matches_at_root(&to_half_edges(&pattern), &to_half_edges(&data)), expected, "seed {seed}");
        expected
    });
    assert_eq!(outcomes.unique().count(), 2);
}

#[test]
fn path_matches_connect_only_the_given_endpoints() {
    // Both 0 and 1 reach both 4 and 5, through 2 and 3 respectively.
    let graph = build_graph(&[(0, 2, 0), (0, 3, 0), (1, 2, 0), (1, 3, 0), (2, 4, 1), (3, 5, 1)]);
    let task = TaskContext::default();
    let mut collector = SubgraphCollector::new(&graph, &task);
    let endpoints = [(NodeId(0), NodeId(4)), (NodeId(1), NodeId(5))];
    collector.add_path_matches(&build_pattern(3, &[(0, 1, 0), (1, 2, 1)]), &endpoints).unwrap();
    let edges = collector.into_elements().edges.into_iter().map(|edge| (edge.source.0, edge.target.0));
    assert_eq!(edges.collect_vec(), [(0, 2), (1, 3), (2, 4), (3, 5)]);
}

#[test]
fn pattern_without_edges_matches_its_nodes() {
    let (graph, task) = (build_graph(&[(0, 1, 0)]), TaskContext::default());
    let mut collector = SubgraphCollector::new(&graph, &task);
    collector.add_matches(&build_pattern(1, &[])).unwrap();
    assert_eq!(to_relation(&collector.into_elements()), BTreeSet::from([(0, 0), (0, 1)]));
}
