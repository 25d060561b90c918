//! The incomplete search for large patterns, against the oracle and on planted motifs.

use std::collections::BTreeSet;

use graphlode::generate::motif;
use graphlode::miners::approximate::Options;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rust_decimal::Decimal;

use super::common::query_rows;
use super::oracle::OracleGraph;
use super::{Fixture, create_options, verify_witness};

/// In graphs this small, no limit on the retained copies or the tried neighbours is reached.
#[test]
fn grown_sets_are_frequent_and_cover_every_edge_that_has_a_copy() {
    let ([serial, parallel], mut compared_count) = ([1, 3].map(Fixture::new), 0);
    for seed in 0..100 {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (oracle, min_support) = (OracleGraph::generate(rng, 10, seed % 2 == 0), rng.random_range(1..=3));
        let base = create_options(min_support, Decimal::new(oracle.tolerance, 1), 4);
        let options = Options { greedy: true, distance_cap: oracle.cap, ..base };
        let [witnesses, parallel_witnesses] = [&serial, &parallel].map(|fixture| {
            let run = fixture.mine_graph(&fixture.save_graph(oracle.to_graph()), &options);
            run.ids.map(|id| fixture.get_witness(id)).collect_vec()
        });
        assert_eq!(witnesses, parallel_witnesses);
        let (frequent_sets, mut covered_nodes) = (oracle.find_frequent_sets(min_support, 4), BTreeSet::new());
        for witness in &witnesses {
            let set = verify_witness(&oracle, witness);
            let (support, is_maximal) = frequent_sets[&set];
            assert!(witness.occurrences.len() >= min_support && witness.support_max >= support as u64, "seed {seed}");
            assert!(witness.maximal.is_none_or(|maximal| maximal == is_maximal), "seed {seed}");
            covered_nodes.extend(set);
        }
        let edges = (0..10).array_combinations().filter(|&[a, b]| min_support == 2 && oracle.are_adjacent(a, b));
        for edge in edges {
            let is_copy = |images: Vec<usize>| oracle.get_cost(&edge, &images).is_some();
            let has_copy = (0..10).filter(|node| !edge.contains(node)).permutations(2).any(is_copy);
            assert!(!has_copy || edge.iter().all(|node| covered_nodes.contains(node)), "seed {seed}: {edge:?}");
        }
        compared_count += witnesses.len();
    }
    assert!(compared_count > 150, "{compared_count}");
}

#[test]
fn planted_motif_of_twenty_nodes_leads_a_summary_that_is_marked_as_incomplete() {
    let fixture = Fixture::new(2);
    let is_recovered = |&seed: &u64| {
        let planted = motif::generate_graph(&motif::Options { size: 20, ..Default::default() }, seed).unwrap();
        let options = Options { greedy: true, tolerance: Some(planted.tolerance), ..Options::default() };
        let run = fixture.mine_graph(&fixture.save_graph(planted.graph), &options);
        assert!(run.notes.iter().any(|note| note.starts_with("The search is incomplete")));
        let members = fixture.get_witness(run.highlights[0]).members;
        members.iter().filter(|name| name.starts_with('m')).count() >= 18
    };
    let recovered_count = (1..=10).filter(is_recovered).count();
    assert!(recovered_count >= 9, "{recovered_count} of 10");
    let connection = fixture.database.store().connection();
    assert_eq!(query_rows(connection, "SELECT DISTINCT exhaustive FROM lode_approx_patterns"), ["0"]);
}
