//! The look-alikes of a given set, against the oracle and on the command line.

use std::collections::BTreeMap;

use graphlode::miners::approximate::Options;
use itertools::Itertools;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

use super::common::TestDirectory;
use super::oracle::{OracleGraph, get_node_index, get_node_name};
use super::{Fixture, verify_witness};

#[test]
fn look_alikes_are_the_cheapest_maps_onto_every_disjoint_set() {
    let (fixture, mut compared_count) = (Fixture::new(2), 0);
    for seed in 0..160 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut oracle = OracleGraph::generate(rng, 11, seed % 2 == 0);
        oracle.allow_disconnected = seed % 3 == 0;
        let sets = (0..11).combinations(rng.random_range(1..=4)).filter(|set| oracle.is_connected(set)).collect_vec();
        let Some(set) = sets.choose(rng) else { continue };
        let mut expected = BTreeMap::<Vec<usize>, i64>::new();
        for images in (0..11).filter(|node| !set.contains(node)).permutations(set.len()) {
            if let Some(cost) = oracle.get_cost(set, &images) {
                let min_cost = expected.entry(images.into_iter().sorted().collect()).or_insert(cost);
                *min_cost = cost.min(*min_cost);
            }
        }

        let options = Options {
            like: set.iter().map(|&node| get_node_name(node)).collect(),
            tolerance: Some(Decimal::new(oracle.tolerance, 1)),
            distance_cap: oracle.cap,
            allow_disconnected: oracle.allow_disconnected,
            ..Options::default()
        };
        let run = fixture.mine_graph(&fixture.save_graph(oracle.to_graph()), &options);
        let witness = fixture.get_witness(run.ids.clone().exactly_one().unwrap());
        assert_eq!(&verify_witness(&oracle, &witness), set);
        let support = oracle.count_support(set, &[]);
        assert!((witness.occurrences.len()..=witness.support_max as usize).contains(&support), "seed {seed}");
        let (look_alikes, mut actual) = (witness.look_alikes.unwrap(), BTreeMap::new());
        assert!(look_alikes.is_sorted_by(|left, right| left.cost <= right.cost));
        for look_alike in look_alikes {
            let images = look_alike.nodes.iter().map(|name| get_node_index(name)).collect_vec();
            let cost = oracle.get_cost(set, &images).unwrap();
            assert_eq!(look_alike.cost, cost as f64 / 10.0);
            assert_eq!(actual.insert(images.into_iter().sorted().collect_vec(), cost), None, "seed {seed}");
        }
        assert_eq!(actual, expected, "seed {seed}");
        compared_count += actual.len();
    }
    assert!(compared_count > 500, "{compared_count}");
}

#[test]
fn tolerance_rises_until_there_is_a_look_alike_and_a_name_may_have_a_comma() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target\n\"a,1\",b\nb,c\nc,\"a,1\"\nA,B\nB,C\n");
    let summary = directory.expect_success("mine approx g.db --from edges.csv --like a,1 --like b,c");
    assert!(summary.contains("at most --tolerance 1;") && summary.contains("a,1, b and c look like"), "{summary}");
    let sql = "SELECT occurrence, cost, group_concat(stand_in) FROM (SELECT * FROM lode_approx_look_alikes ORDER BY stand_in)";
    assert_eq!(directory.query_rows("g.db", sql), ["1|1|A,B,C"]);
    assert_eq!(directory.expect_success("matches g.db 1 --format csv").lines().count(), 2);
    directory.expect_success("test g.db --permutations 2");
    let summary = directory.expect_success("mine approx g.db --like a,1 --like b,c --tolerance 0");
    assert!(summary.contains("There is no look-alike."), "{summary}");
}

#[test]
fn only_the_closest_thousand_are_stored() {
    let directory = TestDirectory::default();
    let edges = (0..3000).map(|pair| format!("s{pair:04},t{pair:04}\n"));
    let pairs = (0..3000).map(|pair| format!("a,s{pair:04},0.{:04}\nb,t{pair:04},0\n", pair * 7 % 3000));
    directory.write_file("edges.csv", format!("source,target\na,b\n{}", edges.collect::<String>()));
    directory.write_file("similar.csv", format!("node,other,penalty\n{}", pairs.collect::<String>()));
    let summary = directory.expect_success("mine approx g.db --from edges.csv --similar similar.csv --like a,b");
    assert!(summary.contains("The 1,000 closest look-alikes are stored"), "{summary}");
    let sql = "SELECT count(DISTINCT cost), max(cost) FROM lode_approx_look_alikes";
    assert_eq!(directory.query_rows("g.db", sql), ["1000|0.0999"]);
}
