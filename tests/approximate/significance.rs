//! Expected supports and p-values against enumeration and simulation, calibration, recovery and recounting.

use std::collections::BTreeSet;

use graphlode::PermutationOptions;
use graphlode::generate::motif;
use graphlode::graph::{Edge, Graph, GraphBuilder, LabelId, TimeInterval};
use graphlode::miners::approximate::Options;
use graphlode::search::TaskContext;
use graphlode::statistics::NullModel;
use graphlode::store::{ResultKind, Run};
use itertools::Itertools;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

use super::oracle::{OracleGraph, get_node_index};
use super::{Fixture, create_options};

/// Returns `count` disjoint undirected cycles of `length` nodes. The node "2_0" is the first of the third cycle.
fn build_cycles(count: usize, length: usize) -> GraphBuilder {
    let mut builder = GraphBuilder::default();
    for (cycle, index) in (0..count).cartesian_product(0..length) {
        let [source, target] = [index, (index + 1) % length].map(|index| builder.add_node(&format!("{cycle}_{index}")));
        builder.add_edge(Edge {
            source,
            target,
            label: LabelId::NONE,
            directed: false,
            interval: TimeInterval::ALWAYS,
        });
    }
    builder
}

/// Returns the expected support, the p-value and the adjusted p-value of the pattern that satisfies `condition`.
fn query_test(fixture: &Fixture, run: &Run, condition: &str) -> (f64, f64, f64) {
    let sql = format!(
        "SELECT expected_support, p_value, adjusted_p_value FROM lode_approx_patterns WHERE run_id = ? AND {condition}"
    );
    fixture.database.store().connection().query_one(&sql, [run.id], |row| row.try_into()).unwrap()
}

/// In a regular graph, the configuration model gives every pair the probability degree / node count. The pattern is a
/// 4-cycle, and each of its nodes is similar to one node in each of `copy_count` other cycles.
#[test]
fn p_values_by_similarity_equal_an_enumeration_of_all_edge_sets() {
    let (fixture, edge_probability) = (Fixture::new(2), 2.0 / 40.0);
    let pairs = [(0, 1), (1, 2), (2, 3), (0, 3), (0, 2), (1, 3)];
    for (copy_count, max_changes, allow_disconnected) in itertools::iproduct!(1..=2, 0..=2, [false, true]) {
        let is_connected = |mask: u32| {
            let mut reached = BTreeSet::from([0]);
            for (index, &(source, target)) in pairs.iter().enumerate().cycle().take(24) {
                if mask >> index & 1 == 1 && (reached.contains(&source) || reached.contains(&target)) {
                    reached.extend([source, target]);
                }
            }
            reached.len() == 4
        };
        let map_probability: f64 = (0..64u32)
            .filter(|&mask| (mask ^ 0b1111).count_ones() <= max_changes && (allow_disconnected || is_connected(mask)))
            .map(|mask| (0..6).map(move |bit| [1.0 - edge_probability, edge_probability][(mask >> bit & 1) as usize]))
            .map(Iterator::product::<f64>)
            .sum();
        // Two similar nodes for each member give 16 maps, which form 8 disjoint pairs.
        let (map_count, expected_p_value) =
            if copy_count == 1 { (1.0, map_probability) } else { (16.0, 8.0 * map_probability.powi(2)) };

        let mut builder = build_cycles(10, 4);
        for (cycle, index) in (1..=copy_count).cartesian_product(0..4) {
            let [node, other] = [0, cycle].map(|cycle| builder.add_node(&format!("{cycle}_{index}")));
            builder.add_similarity(node, other, Decimal::ZERO);
        }
        let options = Options { allow_disconnected, ..create_options(copy_count + 1, max_changes.into(), 4) };
        let run = fixture.mine_graph(&fixture.save_graph(builder.finish()), &options);
        let (expected_support, p_value, adjusted_p_value) =
            query_test(&fixture, &run, "pattern = '{''0_0'', ''0_1'', ''0_2'', ''0_3''}'");
        let assert_close = |actual: f64, expected: f64| {
            assert!((actual / expected - 1.0).abs() < 1e-2, "{actual} {expected} {copy_count} {max_changes}");
        };
        assert_close(expected_support - 1.0, map_count * map_probability);
        assert_close(p_value, expected_p_value);
        // The frequent nodes form two cycles, or with two copies one. There are 3 sizes times 9 layers.
        assert_close(adjusted_p_value, (p_value * 27.0 * (3 - copy_count) as f64).min(1.0));
    }
}

/// The null model of disjoint triangles is the uniform distribution on 2-regular graphs, whose triangles are disjoint.
#[test]
fn expected_support_and_p_value_by_label_agree_with_a_simulation() {
    const TRIAL_COUNT: usize = 20_000;
    let (fixture, rng) = (Fixture::new(2), &mut ChaCha8Rng::seed_from_u64(1));
    let sample_triangle_count = || {
        let mut stubs = (0..24).map(|stub| stub / 2).collect_vec();
        stubs.shuffle(rng);
        let edges: BTreeSet<[usize; 2]> = stubs.as_chunks().0.iter().flat_map(|&[a, b]| [[a, b], [b, a]]).collect();
        let is_triangle = |&[a, b, c]: &[usize; 3]| [[a, b], [b, c], [a, c]].iter().all(|edge| edges.contains(edge));
        // A loop or a parallel edge leaves fewer than 24 distinct half-edges.
        Some((edges.len() == 24).then(|| (0..12).array_combinations().filter(is_triangle).count()))
    };
    let counts = std::iter::from_fn(sample_triangle_count).flatten().take(TRIAL_COUNT).collect_vec();
    let simulated_mean = counts.iter().sum::<usize>() as f64 / TRIAL_COUNT as f64;
    let simulated_p_value = counts.iter().filter(|&&count| count == 4).count() as f64 / TRIAL_COUNT as f64;

    let run = fixture.mine_graph(&fixture.save_graph(build_cycles(4, 3).finish()), &Options::default());
    let (expected_support, p_value, _) = query_test(&fixture, &run, "edges = 3 AND support = 4");
    assert!((expected_support - simulated_mean).abs() < 0.25, "{expected_support} {simulated_mean}");
    // 15,400 of the 34,944,085 labelled 2-regular graphs on 12 nodes (OEIS A001205) are four triangles.
    let exact_p_value: f64 = 15_400.0 / 34_944_085.0;
    let standard_error = (exact_p_value / TRIAL_COUNT as f64).sqrt();
    assert!((simulated_p_value - exact_p_value).abs() < 3.0 * standard_error, "{simulated_p_value}");
    assert!((exact_p_value..0.01).contains(&p_value), "{p_value} {exact_p_value}");
}

/// Returns a dense graph of 40 nodes in which most edges lie within, or most between, two halves, and its edges.
fn build_two_blocks(is_assortative: bool, seed: u64) -> (Graph, BTreeSet<[usize; 2]>) {
    let (mut builder, mut rng) = (GraphBuilder::default(), ChaCha8Rng::seed_from_u64(seed));
    let is_edge = |&[a, b]: &[usize; 2]| rng.random_bool(if (a % 2 == b % 2) == is_assortative { 0.6 } else { 0.1 });
    let edges: BTreeSet<[usize; 2]> = (0..40).array_combinations().filter(is_edge).collect();
    for edge in &edges {
        let [source, target] = edge.map(|node| builder.add_node(&format!("{node:02}")));
        builder.add_edge(Edge {
            source,
            target,
            label: LabelId::NONE,
            directed: false,
            interval: TimeInterval::ALWAYS,
        });
    }
    (builder.finish(), edges)
}

/// Counts the sets of `size` among 40 nodes that have `edge_count` of `edges`, and no node with fewer than two.
fn count_leafless_sets(edges: &BTreeSet<[usize; 2]>, size: usize, edge_count: usize) -> u64 {
    let is_match = |set: &Vec<usize>| {
        let inner_edges = set.iter().copied().array_combinations().filter(|edge| edges.contains(edge)).collect_vec();
        inner_edges.len() == edge_count
            && set.iter().all(|node| inner_edges.iter().filter(|edge| edge.contains(node)).count() >= 2)
    };
    (0..40).combinations(size).filter(is_match).count() as u64
}

#[test]
fn saturated_packing_is_tested_by_an_occurrence_count_that_equals_an_enumeration() {
    let fixture = Fixture::new(2);
    for (is_assortative, edge_count) in [(false, 4), (true, 5), (true, 6)] {
        let (graph, edges) = build_two_blocks(is_assortative, 1);
        let options = Options { max_nodes: Some(4), ..Options::default() };
        let run = fixture.mine_graph(&fixture.save_graph(graph), &options);
        fixture.database.test_run(&run, &PermutationOptions { permutations: 20, ..Default::default() }).unwrap();
        let sql = "SELECT occurrences, observed, expected_occurrences, null_mean, a.adjusted_p_value
                   FROM lode_approx_patterns a JOIN lode_permutation_tests ON result_id = pattern_id
                   WHERE a.run_id = ? AND nodes = 4 AND edges = ? AND occurrences IS NOT NULL";
        let (count, recount, expected_count, null_mean, adjusted_p_value): (u64, u64, f64, f64, f64) =
            fixture.database.store().connection().query_one(sql, (run.id, edge_count), |row| row.try_into()).unwrap();
        assert_eq!([count, recount], [count_leafless_sets(&edges, 4, edge_count); 2]);
        assert!((expected_count / null_mean - 1.0).abs() < 0.2, "{expected_count} {null_mean}");
        assert!(adjusted_p_value <= 0.05, "{edge_count}: {adjusted_p_value}");
    }
}

fn generate_motif(seed: u64) -> motif::PlantedMotif {
    motif::generate_graph(&motif::Options::default(), seed).unwrap()
}

#[test]
fn shuffled_graphs_rarely_have_a_significant_pattern() {
    let fixture = Fixture::new(2);
    let cases: [(Graph, Options); 4] = [
        (build_two_blocks(true, 2).0, Options { max_nodes: Some(4), ..Options::default() }),
        (generate_motif(1).graph, create_options(2, Decimal::new(15, 1), 4)),
        (generate_motif(2).graph, Options { by_label: true, max_nodes: Some(3), ..Options::default() }),
        (build_cycles(40, 3).finish(), Options::default()),
    ];
    let mut positive_count = 0;
    for ((graph, options), seed) in cases.iter().cartesian_product(0..10) {
        let shuffled = NullModel::Edges.shuffle_graph(graph, seed, 0, &TaskContext::default()).unwrap();
        let run = fixture.mine_graph(&fixture.save_graph(shuffled), options);
        let is_positive = run.count_significant(ResultKind::Pattern).unwrap() > 0;
        assert_eq!(is_positive, !run.highlights.is_empty());
        positive_count += usize::from(is_positive);
    }
    assert!(positive_count <= 2, "{positive_count} of 40");
}

#[test]
fn planted_motif_is_significant_and_highlighted() {
    let fixture = Fixture::new(2);
    let is_recovered = |&seed: &u64| {
        let planted = generate_motif(seed);
        let run = fixture.mine_graph(&fixture.save_graph(planted.graph), &create_options(3, planted.tolerance, 4));
        let is_planted = |&id: &i64| fixture.get_witness(id).members.iter().all(|name| name.starts_with('m'));
        run.highlights.first().is_some_and(is_planted)
    };
    let recovered_count = (1..=20).filter(is_recovered).count();
    assert!(recovered_count >= 19, "{recovered_count} of 20");
}

#[test]
fn permutation_test_observes_the_copies_that_the_oracle_counts() {
    let (fixture, mut compared_count) = (Fixture::new(2), 0);
    for seed in 0..12 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let size = rng.random_range(8..12);
        let oracle = OracleGraph::generate(rng, size, false);
        let options = Options { distance_cap: oracle.cap, ..create_options(2, Decimal::new(oracle.tolerance, 1), 3) };
        let run = fixture.mine_graph(&fixture.save_graph(oracle.to_graph()), &options);
        if run.ids.is_empty() {
            continue;
        }
        fixture.database.test_run(&run, &PermutationOptions { permutations: 3, ..Default::default() }).unwrap();
        for id in run.ids.clone() {
            let set = fixture.get_witness(id).members.iter().map(|name| get_node_index(name)).collect_vec();
            let sql = "SELECT observed FROM lode_permutation_tests WHERE run_id = ? AND result_id = ?";
            let observed = fixture.database.store().connection().query_one(sql, [run.id, id], |row| row.get(0));
            assert_eq!(observed, Ok(1 + oracle.count_support(&set, &set)), "seed {seed}");
            compared_count += 1;
        }
    }
    assert!(compared_count > 50, "{compared_count}");
}

/// Every shuffle of a long cycle is a few long cycles, so its paths are as frequent. Only its node ids are in order.
#[test]
fn order_of_node_ids_is_no_finding() {
    let (fixture, mut builder) = (Fixture::new(2), GraphBuilder::default());
    for index in 0..6000 {
        let [source, target] = [index, (index + 1) % 6000].map(|index| builder.add_node(&format!("{index:04}")));
        builder.add_edge(Edge {
            source,
            target,
            label: LabelId::NONE,
            directed: false,
            interval: TimeInterval::ALWAYS,
        });
    }
    let run = fixture
        .mine_graph(&fixture.save_graph(builder.finish()), &Options { max_nodes: Some(4), ..Options::default() });
    assert_eq!(run.count_significant(ResultKind::Pattern), Some(0));
}
