//! Approximate patterns: the library against the oracle and on planted motifs, and the command line.

mod commands;
#[path = "../common/mod.rs"]
mod common;
mod greedy;
mod look_alikes;
mod oracle;
mod significance;

use std::collections::BTreeMap;

use common::query_rows;
use graphlode::Database;
use graphlode::generate::motif;
use graphlode::graph::{Graph, GraphBuilder};
use graphlode::miners::approximate::{Options, Witness, read_witness};
use graphlode::search::{Limits, Support};
use graphlode::statistics::SignificanceOptions;
use graphlode::store::{GraphInfo, IfExists, Run, RunStatus};
use itertools::Itertools;
use oracle::OracleGraph;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

struct Fixture {
    database: Database,
}

impl Fixture {
    fn new(thread_count: usize) -> Self {
        let mut database = Database::open_in_memory().unwrap();
        database.set_limits(Limits { threads: Some(thread_count), ..Limits::default() });
        Self { database }
    }

    fn save_graph(&self, graph: Graph) -> GraphInfo {
        self.database.store().save_graph("g", "test", graph, IfExists::KeepBoth).unwrap().0
    }

    fn mine_graph(&self, graph: &GraphInfo, options: &Options) -> Run {
        let run = self.database.mine(graph, options).unwrap();
        assert_eq!(run.status, RunStatus::Complete);
        run
    }

    fn get_witness(&self, id: i64) -> Witness {
        read_witness(self.database.store(), &self.database.store().get_result(id).unwrap()).unwrap()
    }
}

fn create_options(min_support: usize, tolerance: Decimal, max_nodes: usize) -> Options {
    let min_support = Some(Support::Count(min_support as u64));
    Options { min_support, tolerance: Some(tolerance), max_nodes: Some(max_nodes), ..Options::default() }
}

/// Checks every field of `witness` against `oracle`, and returns the node indices of its pattern.
fn verify_witness(oracle: &OracleGraph, witness: &Witness) -> Vec<usize> {
    let get_indices = |names: &[String]| names.iter().map(|name| oracle::get_node_index(name)).collect_vec();
    let set = get_indices(&witness.members);
    let pairs = (0..set.len()).flat_map(|left| (left + 1..set.len()).map(move |right| (left, right)));
    let list_edges =
        |nodes: &[usize]| pairs.clone().filter(|&(a, b)| oracle.are_adjacent(nodes[a], nodes[b])).collect_vec();
    let subtract_edges = |nodes: &[usize], excluded: &[usize]| {
        list_edges(nodes).into_iter().filter(|edge| !list_edges(excluded).contains(edge)).collect_vec()
    };
    assert_eq!(witness.edges, list_edges(&set));
    assert!(witness.occurrences.iter().flat_map(|occurrence| &occurrence.nodes).all_unique());
    assert!(witness.occurrences.is_sorted_by(|left, next| left.cost <= next.cost));
    for occurrence in &witness.occurrences {
        let images = get_indices(&occurrence.nodes);
        assert_eq!(occurrence.cost, oracle.get_cost(&set, &images).unwrap() as f64 / 10.0);
        let penalties =
            set.iter().zip(&images).map(|(&node, &image)| oracle.get_penalty(node, image).unwrap() as f64 / 10.0);
        assert_eq!(occurrence.penalties, penalties.collect_vec());
        assert_eq!(
            (&occurrence.missing, &occurrence.extra),
            (&subtract_edges(&set, &images), &subtract_edges(&images, &set))
        );
    }
    set
}

fn compare_with_oracle(by_label: bool, allow_disconnected: bool) {
    let (fixture, mut compared_count) = (Fixture::new(2), 0);
    for seed in 0..100 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (size, max_nodes) = [(6, 5), (8, 4), (10, 3), (12, 3), (13, 2)][seed as usize % 5];
        let (mut oracle, min_support) = (OracleGraph::generate(rng, size, by_label), rng.random_range(1..=3));
        oracle.allow_disconnected = allow_disconnected;
        let base = create_options(min_support, Decimal::new(oracle.tolerance, 1), max_nodes);
        let significance = if seed < 10 { SignificanceOptions::default() } else { SignificanceOptions::DISABLED };
        let options = Options { all: rng.random(), distance_cap: oracle.cap, allow_disconnected, significance, ..base };
        let mut expected = oracle.find_frequent_sets(min_support, max_nodes);
        expected.retain(|_, &mut (_, is_maximal)| is_maximal || options.all);

        let mut actual = BTreeMap::new();
        for witness in
            fixture.mine_graph(&fixture.save_graph(oracle.to_graph()), &options).ids.map(|id| fixture.get_witness(id))
        {
            assert_eq!((witness.support_max, witness.undecided), (witness.occurrences.len() as u64, false));
            let measures = (witness.occurrences.len(), witness.maximal.unwrap());
            assert_eq!(actual.insert(verify_witness(&oracle, &witness), measures), None, "seed {seed}");
        }
        assert_eq!(actual, expected, "seed {seed}");
        compared_count += actual.len();
    }
    assert!(compared_count > 1000, "{compared_count}");
}

#[test]
fn similarity_lists_agree_with_the_oracle() {
    compare_with_oracle(false, false);
    compare_with_oracle(false, true);
}

#[test]
fn label_lists_agree_with_the_oracle() {
    compare_with_oracle(true, false);
    compare_with_oracle(true, true);
}

/// The search by sets is compared with the oracle above.
#[test]
fn search_by_shape_finds_the_shapes_of_the_search_by_sets() {
    let (fixture, mut compared_count) = (Fixture::new(2), 0);
    for seed in 0..30 {
        let graph = fixture.save_graph(generate_labelled_graph(seed, 24, 20 + seed as usize, 1 + seed as usize % 3));
        let base = create_options(1 + seed as usize % 3, Decimal::ZERO, 5);
        let [by_set, by_shape] = [false, true].map(|by_shape| {
            let significance = SignificanceOptions::DISABLED;
            let run = fixture.mine_graph(&graph, &Options { by_shape, by_label: true, all: true, significance, ..base.clone() });
            let sql = format!(
                "SELECT shape, support, support_exact, min(maximal) FROM lode_approx_patterns WHERE run_id = {} GROUP BY 1",
                run.id
            );
            (query_rows(fixture.database.store().connection(), &sql), run.ids.count())
        });
        assert_eq!(by_shape, (by_set.0.clone(), by_set.0.len()), "seed {seed}");
        compared_count += by_shape.1;
    }
    assert!(compared_count > 500, "{compared_count}");
}

/// A random graph in which all nodes with the same label are also similar at penalty 0.
fn generate_labelled_graph(seed: u64, nodes: usize, edges: usize, labels: usize) -> Graph {
    let (mut builder, rng) = (GraphBuilder::default(), &mut ChaCha8Rng::seed_from_u64(seed));
    let ids = (0..nodes).map(|node| builder.add_node(&node.to_string())).collect_vec();
    for (index, &node) in ids.iter().enumerate() {
        let label = builder.add_label(&format!("c{}", index % labels));
        builder.set_label(node, label);
        ids[index..].iter().step_by(labels).for_each(|&right| builder.add_similarity(node, right, Decimal::ZERO));
    }
    for _ in 0..edges {
        let endpoints = [(); 2].map(|()| rng.random_range(0..nodes).to_string());
        builder.add_triple(&endpoints[0], "", &endpoints[1]);
    }
    builder.finish()
}

/// These graphs are too large for the oracle, and their occurrences exceed the listing limit of the lazy packer.
#[test]
fn lazy_and_listed_bounds_overlap_on_large_label_classes() {
    let fixture = Fixture::new(2);
    for (seed, (nodes, edges, labels, max_nodes)) in
        (0..).zip([(90, 25, 3, 3), (60, 45, 3, 3), (48, 24, 4, 4), (200, 30, 1, 3)])
    {
        let graph = fixture.save_graph(generate_labelled_graph(seed, nodes, edges, labels));
        let [listed, lazy] = [false, true].map(|by_label| {
            let run = fixture
                .mine_graph(&graph, &Options { by_label, all: true, ..create_options(4, Decimal::ONE, max_nodes) });
            let sql =
                format!("SELECT pattern, support, support_max FROM lode_approx_patterns WHERE run_id = {}", run.id);
            let mut statement = fixture.database.store().connection().prepare(&sql).unwrap();
            let rows = statement.query_map([], |row| row.try_into()).unwrap();
            rows.map(Result::unwrap).collect::<Vec<(String, u64, u64)>>()
        });
        assert!(listed.len() > nodes);
        for (left, right) in listed.iter().zip_eq(&lazy) {
            assert!(left.0 == right.0 && left.1 <= right.2 && right.1 <= left.2, "{left:?} {right:?}");
        }
    }
}

#[test]
fn planted_motif_ranks_first_and_is_infrequent_below_the_cost_of_its_copies() {
    let fixture = Fixture::new(2);
    for (seed, (size, copies, noise)) in (0..).zip([(4, 3, 1), (5, 4, 0), (6, 5, 2), (9, 3, 1)]) {
        let planted =
            motif::generate_graph(&motif::Options { size, copies, noise, ..Default::default() }, seed).unwrap();
        let graph = fixture.save_graph(planted.graph);
        let run = fixture.mine_graph(&graph, &create_options(copies, planted.tolerance, size));
        let best = fixture.get_witness(run.highlights[0]);
        assert!(planted.copies.contains(&best.members), "{best:?}");
        // A node of low degree may have an image of equal cost in another copy, so the copies are compared per role.
        for role in 0..size {
            let images = best.occurrences.iter().map(|copy| &copy.nodes[role]).sorted();
            assert!(images.eq(planted.copies.iter().map(|copy| &copy[role])), "{best:?}");
        }
        let is_planted = |&id: &i64| fixture.get_witness(id).members.iter().all(|name| name.starts_with('m'));
        assert_eq!(run.highlights.iter().copied().filter(is_planted).count(), 1, "only one copy is highlighted");

        let contains_original =
            |run: Run| run.ids.into_iter().any(|id| fixture.get_witness(id).members == planted.copies[0]);
        assert!(contains_original(run));
        assert!(!contains_original(
            fixture.mine_graph(&graph, &create_options(copies, planted.tolerance - Decimal::new(1, 20), size))
        ));
    }
}

#[test]
fn rows_do_not_depend_on_the_thread_count() {
    let graph = motif::generate_graph(&motif::Options { background: 700, ..Default::default() }, 1).unwrap().graph;
    for by_label in [false, true] {
        let [serial, parallel] = [1, 5].map(|threads| {
            let fixture = Fixture::new(threads);
            let run = fixture.mine_graph(
                &fixture.save_graph(graph.clone()),
                &Options { by_label, all: true, ..create_options(2, Decimal::ONE, 3) },
            );
            let tables = ["lode_pattern", "lode_approx_shape"];
            (
                run.highlights,
                tables
                    .map(|table| query_rows(fixture.database.store().connection(), &format!("SELECT * FROM {table}"))),
            )
        });
        assert!(serial == parallel && serial.1[0].len() > 700);
    }
}
