//! Expected supports and p-values against enumeration and simulation, calibration, and the summary.

use std::collections::BTreeSet;
use std::sync::Arc;

use graphlode::Database;
use graphlode::generate::facts;
use graphlode::graph::{Graph, GraphBuilder};
use graphlode::miners::Miner;
use graphlode::miners::horn_rules::{HornRules, Options};
use graphlode::search::{Limits, RunContext, TaskContext};
use graphlode::statistics::NullModel;
use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{TestDirectory, query_rows};
use crate::fixture::{Fixture, MODE_COUNT};

type Pairs = Vec<(usize, usize)>;

/// Mines a bipartite graph with the labels `a` and `b`, and returns these columns of the rule `a => b`:
/// `expected_support`, `p_value`, `adjusted_p_value`, `lift` and `score`.
fn mine_implication(antecedent: &Pairs, head: &Pairs) -> [f64; 5] {
    let (database, mut builder) = (Database::open_in_memory().unwrap(), GraphBuilder::default());
    for (label, pairs) in [("a", antecedent), ("b", head)] {
        for (source, target) in pairs {
            builder.add_triple(&format!("s{source}"), label, &format!("t{target}"));
        }
    }
    let graph = database.save_graph("g", builder.finish()).unwrap();
    let options = serde_json::json!({"min_support": 1, "min_confidence": 0, "max_nodes": 2});
    database.mine_by_name("horn_rules", &graph, options).unwrap();
    let sql = "SELECT expected_support, p_value, adjusted_p_value, lift, score FROM lode_closing_rules
               WHERE antecedent = 'x1 -[a]-> x2' AND label = 'b'";
    let row: (f64, f64, f64, f64, f64) =
        database.store().connection().query_one(sql, [], |row| row.try_into()).unwrap();
    row.into()
}

#[track_caller]
fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual / expected - 1.0).abs() < tolerance, "{actual} is not {expected}");
}

/// The head is a perfect matching, so the graphs of the null model are the permutations of its targets.
#[test]
fn measures_agree_with_an_enumeration_of_all_rewirings() {
    let head: Pairs = (0..7).map(|node| (node, node)).collect();
    let antecedent: Pairs = head[..5].iter().copied().chain([(0, 1), (5, 6), (6, 2), (3, 4), (6, 5)]).collect();
    let [expected_support, p_value, adjusted_p_value, lift, score] = mine_implication(&antecedent, &head);

    let count_support = |targets: Vec<usize>| antecedent.iter().filter(|pair| targets[pair.0] == pair.1).count();
    let supports = (0..7).permutations(7).map(count_support).collect_vec();
    let mean = supports.iter().sum::<usize>() as f64 / supports.len() as f64;
    let exact_tail = supports.iter().filter(|&&support| support >= 5).count() as f64 / supports.len() as f64;
    assert_close(expected_support, mean, 1e-3);
    assert!(exact_tail <= p_value && p_value < 4.0 * exact_tail, "{p_value} for {exact_tail}");

    // The documented formula: 10 independent pairs, each with 1.1 times the odds 1 : 6.
    let get_probability = |outcome: u32| {
        1.1_f64.powi(outcome.count_ones() as i32) * 6.0_f64.powi(10 - outcome.count_ones() as i32) / 7.1_f64.powi(10)
    };
    assert_close(
        p_value,
        (0..1_u32 << 10).filter(|outcome| outcome.count_ones() >= 5).map(get_probability).sum(),
        1e-2,
    );
    // Two directions, two antecedent labels and two head labels share a quarter of alpha.
    assert_close(adjusted_p_value, p_value * 8.0 * 4.0, 1e-9);
    assert_close(lift, 5.0 / mean, 1e-3);
    assert_close(score, 10.0_f64.sqrt() * (0.5 * (0.5 * 7.0_f64).ln() + 0.5 * (0.5 * 7.0 / 6.0_f64).ln()), 1e-2);
}

/// The head is a perfect matching of 7 pairs. Each has 10 paths, and each of the 42 other pairs but 7 has one.
#[test]
fn p_value_of_a_path_rule_is_twice_the_smaller_of_its_two_tests() {
    let (database, mut builder) = (Database::open_in_memory().unwrap(), GraphBuilder::default());
    let count_paths = |source: usize, target: usize| [10, 0, 1, 1, 1, 1, 1][(target + 7 - source) % 7];
    for (source, target) in itertools::iproduct!(0..7, 0..7) {
        let [source_name, target_name] = [format!("s{source}"), format!("t{target}")];
        for path in 0..count_paths(source, target) {
            builder.add_triple(&source_name, "a", &format!("m{source} {target} {path}"));
            builder.add_triple(&format!("m{source} {target} {path}"), "b", &target_name);
        }
        if source == target {
            builder.add_triple(&source_name, "c", &target_name);
        }
    }
    database.mine(&database.save_graph("g", builder.finish()).unwrap(), &Options::default()).unwrap();
    let sql = "SELECT p_value FROM lode_closing_rules WHERE label = 'c'";
    let p_value: f64 = database.store().connection().query_one(sql, [], |row| row.get(0)).unwrap();

    // The binomial tail for 7 of 42 pairs at 1/7 is above 0.3, so the weighted test gives the smaller p-value.
    let (mean, variance): (f64, f64) = (1.1 * 15.0, 1.1 * 105.0);
    let ratio = 10.0 * (70.0 - mean) / variance;
    assert_close(p_value, 2.0 * (-variance / 100.0 * ((1.0 + ratio) * (1.0 + ratio).ln() - ratio)).exp(), 1e-2);
    let count_closed_paths =
        |targets: Vec<usize>| (0..7).map(|source| count_paths(source, targets[source])).sum::<usize>();
    let exact_tail =
        (0..7).permutations(7).map(count_closed_paths).filter(|&count| count >= 70).count() as f64 / 5040.0;
    assert!(exact_tail <= p_value);
}

/// Samples distinct pairs with skewed degrees.
fn sample_pairs(rng: &mut ChaCha8Rng, node_count: usize, attempt_count: usize) -> Pairs {
    let mut sample_node = || (rng.random::<f64>().powi(2) * node_count as f64) as usize;
    (0..attempt_count).map(|_| (sample_node(), sample_node())).unique().collect()
}

#[test]
fn expected_support_agrees_with_a_simulation_for_skewed_degrees() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let (antecedent, mut head) = (sample_pairs(&mut rng, 40, 300), sample_pairs(&mut rng, 40, 300));
    let [expected_support, p_value, ..] = mine_implication(&antecedent, &head);

    let (antecedent, mut occupied): (BTreeSet<_>, BTreeSet<_>) =
        (antecedent.into_iter().collect(), head.iter().copied().collect());
    let (observed, mut supports) = (antecedent.intersection(&occupied).count(), Vec::new());
    for _ in 0..400 {
        for _ in 0..1000 {
            let [first, second] = [(); 2].map(|()| rng.random_range(0..head.len()));
            let swapped = [(head[first].0, head[second].1), (head[second].0, head[first].1)];
            if swapped.iter().all(|pair| !occupied.contains(pair)) {
                for (index, pair) in [first, second].into_iter().zip(swapped) {
                    occupied.remove(&std::mem::replace(&mut head[index], pair));
                    occupied.insert(pair);
                }
            }
        }
        supports.push(antecedent.intersection(&occupied).count());
    }
    assert_close(expected_support, supports.iter().sum::<usize>() as f64 / 400.0, 0.04);
    let simulated_tail = supports.iter().filter(|&&support| support >= observed).count() as f64 / 400.0;
    assert!(p_value > simulated_tail - 0.1, "{p_value} for {simulated_tail}");
}

/// Returns the number of significant rules of a default run that satisfy the SQL `condition`.
fn count_significant(graph: Graph, condition: &str) -> usize {
    let database = Database::open_in_memory().unwrap();
    database
        .mine(&database.save_graph("g", graph).unwrap(), &Options { no_model: true, ..Options::default() })
        .unwrap();
    let sql = format!("SELECT 1 FROM lode_closing_rules WHERE adjusted_p_value <= 0.05 AND {condition}");
    query_rows(database.store().connection(), &sql).len()
}

#[test]
fn shuffled_graphs_rarely_have_a_significant_rule() {
    let (mut builder, mut rng) = (GraphBuilder::default(), ChaCha8Rng::seed_from_u64(2));
    for (index, (source, target)) in sample_pairs(&mut rng, 80, 700).into_iter().enumerate() {
        let (label, [source, target]) = (["p", "q"][index % 2], [source, target].map(|node| node.to_string()));
        builder.add_triple(&source, label, &target);
        if index % 3 == 0 {
            builder.add_triple(&target, label, &source);
        }
    }
    let is_not_reciprocity = "antecedent <> 'x1 <-[' || label || ']- x2'";
    for graph in [builder.finish(), facts::generate_graph(&facts::Options { people: 150 }, 1)] {
        for (null_model, condition) in [(NullModel::Edges, is_not_reciprocity), (NullModel::EdgesUnpaired, "1")] {
            let shuffle = |seed| null_model.shuffle_graph(&graph, seed, 0, &TaskContext::default()).unwrap();
            let positive_count = (0..20).filter(|&seed| count_significant(shuffle(seed), condition) > 0).count();
            assert!(positive_count <= 2, "{positive_count} of 20 under {null_model:?}");
        }
    }
}

/// The core is a clique of mutual edges, so its one-way edges can only lead to the leaves.
#[test]
fn structure_that_degrees_force_is_not_significant() {
    let mut builder = GraphBuilder::default();
    for core in 0..15 {
        let node = format!("core{core}");
        (0..15)
            .filter(|&other| other != core)
            .for_each(|other| builder.add_triple(&node, "p", &format!("core{other}")));
        for index in 0..20 {
            builder.add_triple(&node, "p", &format!("leaf{index}"));
            builder.add_triple(&format!("root{index}"), "p", &node);
            builder.add_triple(&node, "q", &format!("leaf{index}"));
        }
    }
    assert_eq!(count_significant(builder.finish(), "shape = 'path'"), 0);
}

/// Nearly every edge of such a graph closes a path even after rewiring, so only the weighted test detects the rule.
#[test]
fn clustering_in_a_small_dense_graph_is_significant_and_its_shuffles_are_not() {
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(3));
    let pairs =
        (0..60).array_combinations().filter(|&[a, b]| rng.random_bool(if a / 15 == b / 15 { 0.95 } else { 0.04 }));
    directory.write_file(
        "groups.csv",
        format!("source,target\n{}", pairs.map(|[a, b]| format!("{a},{b}\n")).collect::<String>()),
    );
    directory.expect_success("import g.db groups.csv --undirected");
    let database = Database::open(directory.get_path("g.db")).unwrap();
    let graph = database.store().load_graph(&database.store().get_graph(None).unwrap()).unwrap();
    assert_eq!(count_significant(Graph::clone(&graph), "1"), 1);
    let shuffle = |seed| NullModel::Edges.shuffle_graph(&graph, seed, 0, &TaskContext::default()).unwrap();
    assert!((0..20).filter(|&seed| count_significant(shuffle(seed), "1") > 0).count() <= 2);
}

#[test]
fn reciprocity_is_one_line_and_does_not_mask_other_rules_in_a_test_that_keeps_it() {
    let directory = TestDirectory::default();
    let rows = (0..100)
        .map(|n| format!("a{n},b{n},likes\nb{n},a{n},likes\nc{n},d{n},meets\nd{n},c{n},meets\ne{n},f{n},pays\n"));
    let calls = (0..30).map(|n| format!("e{n},f{n},calls\n"));
    directory.write_file("r.csv", format!("source,target,label\n{}", rows.chain(calls).collect::<String>()));
    let summary = directory.expect_success("mine trees r.db --from r.csv --closing");
    assert!(summary.contains("The same holds for 'meets' (100%)."), "{summary}");
    assert_eq!(directory.query_rows("r.db", "SELECT similar_results FROM lode_highlights"), ["1", "1"]);

    directory.expect_success("test r.db --null-model edges --permutations 19");
    let sql = "SELECT t.adjusted_p_value FROM lode_permutation_tests t JOIN lode_closing_rules ON rule_id = result_id
               WHERE label = 'pays'";
    assert_eq!(directory.query_rows("r.db", sql), ["0.05"]);
    directory.expect_success("shuffle r.db --null-model edges");
    assert!(directory.expect_success("mine trees r.db --graph r-shuffled --closing").contains("edges-unpaired"));
}

#[test]
fn planted_rules_are_the_whole_summary() {
    for seed in 1..=5 {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("generate f.db facts --seed {seed}"));
        let summary = directory.expect_success("mine trees f.db --closing");
        assert!(summary.contains("If a person A knows a person B, then B knows A."), "{summary}");
        assert!(
            summary.contains("a company") && summary.contains("a city") && summary.contains(" is expected"),
            "{summary}"
        );
        // The three rotations of the planted triangle are one line.
        assert_eq!(directory.query_rows("f.db", "SELECT similar_results FROM lode_highlights ORDER BY 1"), ["0", "2"]);
    }
}

#[test]
fn rules_that_need_merged_nodes_are_obvious() {
    let directory = TestDirectory::default();
    let rows = (0..12).map(|n| format!("code{n},land{n},names\nland{n},town{n},capital\ntown{n},land{n},liesIn\n"));
    directory.write_file("lands.csv", format!("source,target,label\n{}", rows.collect::<String>()));
    directory.expect_success("mine trees l.db --from lands.csv --closing --max-nodes 4");
    let sql = "SELECT obvious, count(*), sum(adjusted_p_value <= 0.05) FROM lode_rules GROUP BY 1";
    assert_eq!(directory.query_rows("l.db", sql), ["0|2|2", "1|25|0"]);
    assert_eq!(directory.expect_success("show l.db --format csv").lines().count(), 3);
    assert_eq!(directory.query_rows("l.db", "SELECT similar_results FROM lode_highlights"), ["1"]);
}

#[test]
fn a_rule_that_one_node_accounts_for_has_a_remark() {
    let directory = TestDirectory::default();
    let members = (0..30).map(|n| format!("member{n},club,joined\nmember{n},hall{},visits\n", n % 3));
    let others = (0..300).map(|n| format!("other{n},place{},visits\n", n % 40));
    let halls = (0..3).map(|n| format!("club,hall{n},rents\n"));
    directory.write_file(
        "clubs.csv",
        format!("source,target,label\n{}", members.chain(others).chain(halls).collect::<String>()),
    );
    let summary = directory.expect_success("mine trees c.db --from clubs.csv --closing");
    assert!(summary.contains("involve one node, 'club'"), "{summary}");
}

#[test]
fn a_parallel_rule_must_beat_each_of_its_edges() {
    let directory = TestDirectory::default();
    // `a` implies `c` for every other pair, whether or not `b` holds.
    let edges = (0..200).flat_map(|n| {
        [("a", true), ("b", n % 4 < 2), ("c", n % 2 == 0)]
            .map(|(label, exists)| exists.then(|| format!("s{n},t{n},{label}\n")))
    });
    directory.write_file("pairs.csv", format!("source,target,label\n{}", edges.flatten().collect::<String>()));
    directory.expect_success("mine trees p.db --from pairs.csv --closing");
    let sql =
        "SELECT shape, adjusted_p_value <= 0.05 FROM lode_closing_rules WHERE label = 'c' AND antecedent GLOB '*a*'";
    assert_eq!(directory.query_rows("p.db", sql), ["edge|1", "parallel|0"]);
}

#[test]
fn recount_in_another_graph_agrees_with_the_oracle() {
    let mut compared_count = 0;
    for seed in 0..MODE_COUNT {
        let mut fixture = Fixture::new(seed, 3 + usize::from(seed % 3 == 0), 6);
        let ((graph, mined), (other_graph, other)) = (fixture.add_graph("mined", 24), fixture.add_graph("other", 24));
        let run = fixture.mine_rules(&graph, &fixture.options, 1);
        let rules: std::collections::BTreeMap<_, _> = fixture.check_rules(&run, &mined).into_iter().collect();
        let [graph, other_graph]: [Arc<Graph>; 2] =
            [graph, other_graph].map(|info| fixture.store().load_graph(&info).unwrap());
        let compare_groups = |context: &RunContext| {
            for group in HornRules.prepare_recount(fixture.store(), &run, &graph, context)? {
                let supports = group.counter.count_supports(&other_graph, context)?.supports;
                let expected =
                    group.result_ids.iter().map(|id| rules[id].compute_measures(&other).distinct_support as u64);
                assert_eq!(supports, expected.collect_vec(), "seed {seed}");
                compared_count += supports.len();
            }
            Ok(())
        };
        RunContext::run_with_limits(&Limits::default(), &TaskContext::default(), compare_groups).unwrap();
    }
    assert!(compared_count > 1000);
}

#[test]
fn permutation_test_confirms_the_planted_rules() {
    let directory = TestDirectory::default();
    directory.expect_success("generate f.db facts --people 200");
    directory.expect_success("mine trees f.db --closing");
    directory.expect_success("test f.db --permutations 19");
    let sql = "SELECT null_model, adjusted_p_value FROM lode_permutation_tests JOIN lode_highlights USING (result_id) ORDER BY 1";
    assert_eq!(directory.query_rows("f.db", sql), ["edges|0.05", "edges-unpaired|0.05"]);
}

#[test]
fn symmetry_of_one_label_does_not_pay_for_the_pairs_of_labels() {
    let directory = TestDirectory::default();
    let other_edges = (0..200).map(|label| format!("a{label},b{label},r{label}\n"));
    let mutual_edges = (0..12).map(|pair| format!("c{pair},d{pair},ally\nd{pair},c{pair},ally\n"));
    directory
        .write_file("e.csv", format!("source,target,label\n{}", other_edges.chain(mutual_edges).collect::<String>()));
    directory.expect_success("mine trees g.db --from e.csv --closing");
    let sql = "SELECT adjusted_p_value / p_value FROM lode_rules WHERE antecedent = 'x1 <-[ally]- x2'";
    // Two directions and 201 labels share a quarter of alpha.
    assert_close(directory.query_value("g.db", sql), 2.0 * 201.0 * 4.0, 1e-9);
}

#[test]
fn implications_share_a_line_that_names_rare_exceptions() {
    let directory = TestDirectory::default();
    let edges = (0..60).map(|node| {
        let head = if node == 7 { String::new() } else { format!("a{node},b{node},visits\n") };
        format!("a{node},b{node},likes\n{head}")
    });
    let other_edges = (0..30).map(|node| format!("c{node},d{node},owns\nc{node},d{node},uses\nc{node},e{node},uses\n"));
    let visits = (0..30).map(|node| format!("a{node},e{node},visits\n"));
    directory.write_file(
        "e.csv",
        format!("source,target,label\n{}", edges.chain(other_edges).chain(visits).collect::<String>()),
    );
    let summary = directory.expect_success("mine trees g.db --from e.csv --closing");
    assert!(summary.contains(" 1. If a node A likes B, then A visits B.") && !summary.contains(" 2. "), "{summary}");
    assert!(summary.contains("Its exceptions may be errors, such as 'a7' to 'b7'."), "{summary}");
    assert!(summary.contains("Likewise with 'owns' and 'uses'"), "{summary}");
}

#[test]
fn a_complete_closure_is_a_note_and_rules_that_differ_in_one_label_share_a_line() {
    let directory = TestDirectory::default();
    let edges = (0..60).map(|n| {
        let closure = format!("a{n},b{n},isa\nb{n},c{n},isa\na{n},c{n},isa\n");
        let (label, country) = (if n < 35 { "born_in" } else { "died_in" }, n % 20);
        format!("{closure}p{n},t{n},{label}\nt{n},k{country},located_in\np{n},k{country},citizen_of\n")
    });
    directory.write_file("e.csv", format!("source,target,label\n{}", edges.collect::<String>()));
    let summary = directory.expect_success("mine trees g.db --from e.csv --closing --directions out");
    assert!(summary.contains("The 'isa' edges are transitive without exception"), "{summary}");
    assert!(summary.contains("Likewise with 'died_in' in place of 'born_in'"), "{summary}");
    assert!(summary.contains(" 1. ") && !summary.contains(" 2. "), "{summary}");
}
