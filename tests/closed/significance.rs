//! Expected supports and p-values against exact enumeration and simulation, calibration, recovery and recounting.

use std::collections::BTreeSet;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{TestDirectory, get_dataset_path};
use crate::oracle::{Nodes, OracleGraph, Pattern};

/// Returns the rows of `sql` as a text cell followed by numbers.
fn query_numbers(directory: &TestDirectory, sql: &str) -> Vec<(String, Vec<f64>)> {
    let parse_row = |row: String| {
        let mut cells = row.split('|');
        (cells.next().unwrap().to_owned(), cells.map(|cell| cell.parse().unwrap()).collect())
    };
    directory.query_rows("g.db", sql).into_iter().map(parse_row).collect()
}

#[track_caller]
fn assert_relative_error(actual: f64, expected: f64, tolerance: f64) {
    assert!((actual - expected).abs() <= tolerance * expected, "{actual} is not within {tolerance} of {expected}");
}

fn count_combinations(total: usize, chosen: usize) -> f64 {
    if chosen > total { 0.0 } else { (0..chosen).map(|index| (total - index) as f64 / (index + 1) as f64).product() }
}

/// Returns the share of the subsets with `draws` of `population` elements that have at least `observed` `successes`.
fn compute_fisher_tail(observed: usize, population: usize, successes: usize, draws: usize) -> f64 {
    let count_subsets =
        |hits| count_combinations(successes, hits) * count_combinations(population - successes, draws - hits);
    (observed..=draws).map(count_subsets).sum::<f64>() / count_combinations(population, draws)
}

fn parse_items(text: &str) -> Vec<&str> {
    text.trim_matches(['{', '}']).split(", ").filter(|item| !item.is_empty()).collect()
}

/// Imports 90 nodes with three columns. `c` is `y` if both `a` and `b` are, and otherwise mostly `n`.
fn import_table() -> (TestDirectory, Vec<[String; 3]>) {
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(3));
    let rows = (0..90)
        .map(|_| {
            let [a, b] = [0.5, 0.5].map(|probability| rng.random_bool(probability));
            let c = a && b || rng.random_bool(0.2);
            [("a", a), ("b", b), ("c", c)].map(|(column, value)| format!("{column}={}", if value { 'y' } else { 'n' }))
        })
        .collect_vec();
    let lines =
        rows.iter().enumerate().map(|(node, row)| format!("{node},{}", row.iter().map(|item| &item[2..]).join(",")));
    directory.write_file("nodes.csv", format!("node,a,b,c\n{}\n", lines.format("\n")));
    directory.write_file("edges.csv", "source,target\n0,0\n");
    directory.expect_success("mine closed g.db --from edges.csv --nodes nodes.csv --min-support 1");
    (directory, rows)
}

#[test]
fn item_sets_of_single_valued_columns_get_the_weakest_fisher_test() {
    let (directory, rows) = import_table();
    let count =
        |items: &[&str]| rows.iter().filter(|row| items.iter().all(|&item| row.iter().any(|own| own == item))).count();
    let sql = "SELECT pattern, expected_support, p_value, adjusted_p_value FROM lode_closed_patterns WHERE items >= 2";
    let patterns = query_numbers(&directory, sql);
    assert!(patterns.len() >= 12 && patterns.iter().any(|(_, numbers)| numbers[2] <= 0.05), "{patterns:?}");
    for (text, numbers) in patterns {
        let items = parse_items(&text);
        let test_item = |&item: &&str| {
            let others = items.iter().copied().filter(|&other| other != item).collect_vec();
            compute_fisher_tail(count(&items), 90, count(&[item]), count(&others))
        };
        let p_value = items.iter().map(test_item).fold(0.0, f64::max);
        let layer_factor = count_combinations(6, items.len()) * (2 * items.len() * (items.len() + 1)) as f64;
        assert_relative_error(
            numbers[0],
            items.iter().map(|&item| count(&[item]) as f64 / 90.0).product::<f64>() * 90.0,
            1e-9,
        );
        assert_relative_error(numbers[1], p_value, 1e-6);
        assert_relative_error(numbers[2], (p_value * layer_factor).min(1.0), 1e-6);
    }
}

#[test]
fn item_set_rule_must_beat_each_simpler_rule() {
    let (directory, rows) = import_table();
    let count =
        |items: &[&str]| rows.iter().filter(|row| items.iter().all(|&item| row.iter().any(|own| own == item))).count();
    let sql = "SELECT consequent, expected_support, p_value, lift FROM lode_rules WHERE antecedent = '{a=y, b=y}'";
    let [(consequent, numbers)] = &query_numbers(&directory, sql)[..] else { panic!("expected exactly one rule") };
    let (support, rate) = (count(&["a=y", "b=y"]), count(&["c=y"]) as f64 / 90.0);
    let p_values = [&[][..], &["a=y"], &["b=y"]]
        .map(|simpler| compute_fisher_tail(support, count(simpler), count(&[simpler, &["c=y"]].concat()), support));
    assert_eq!(consequent, "{c=y}");
    assert!(p_values[0] < p_values[1].min(p_values[2]));
    assert_relative_error(numbers[0], support as f64 * rate, 1e-9);
    assert_relative_error(numbers[1], p_values[1].max(p_values[2]), 1e-6);
    assert_relative_error(numbers[2], 1.0 / rate, 1e-9);
}

/// Baskets of very different sizes make every pair look associated to a test that ignores the sizes.
#[test]
fn multi_valued_items_agree_with_swap_simulation() {
    const SAMPLE_COUNT: usize = 400;
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(5));
    let is_present =
        |&(node, item): &(usize, usize)| rng.random_bool([0.06, 0.5][node % 2] * (1.0 - item as f64 / 40.0));
    let mut pairs = (0..300).cartesian_product(0..24).filter(is_present).collect_vec();
    let lines = pairs.iter().map(|(node, item)| format!("{node},i{item}"));
    directory.write_file("items.csv", format!("node,attribute\n{}\n", lines.format("\n")));
    directory.write_file("edges.csv", "source,target\n1,1\n");
    let summary = directory.expect_success("mine closed g.db --from edges.csv --attributes items.csv --min-support 15");
    assert!(summary.contains("No result is significant"), "{summary}");

    let mut baskets = [0u32; 300];
    pairs.iter().for_each(|&(node, item)| baskets[node] |= 1 << item);
    let mut samples = Vec::new();
    for _ in 0..SAMPLE_COUNT {
        for _ in 0..3 * pairs.len() {
            let [left, right] = [(); 2].map(|()| rng.random_range(0..pairs.len()));
            let [(left_node, left_item), (right_node, right_item)] = [pairs[left], pairs[right]];
            if baskets[left_node] >> right_item & 1 == 0 && baskets[right_node] >> left_item & 1 == 0 {
                [left_node, right_node].into_iter().for_each(|node| baskets[node] ^= 1 << left_item | 1 << right_item);
                (pairs[left].1, pairs[right].1) = (right_item, left_item);
            }
        }
        samples.push(baskets);
    }
    let sql = "SELECT pattern, support, expected_support, p_value FROM lode_closed_patterns WHERE items IN (2, 3)";
    let patterns = query_numbers(&directory, sql);
    assert!(patterns.len() > 200);
    for (text, numbers) in patterns {
        let mask: u32 = parse_items(&text).iter().map(|item| 1 << item[1..].parse::<u32>().unwrap()).sum();
        let supports =
            samples.iter().map(|baskets| baskets.iter().filter(|&basket| basket & mask == mask).count() as f64);
        assert_relative_error(numbers[1], supports.clone().sum::<f64>() / SAMPLE_COUNT as f64, 0.1);
        let simulated_p_value = supports.filter(|&support| support >= numbers[0]).count() as f64 / SAMPLE_COUNT as f64;
        // The p-value of a triple is conditional on one of its pairs, so only that of a pair is comparable.
        if mask.count_ones() == 2 && simulated_p_value < 0.3 {
            assert!(numbers[2] >= 0.7 * simulated_p_value - 0.01, "{text}: {numbers:?}, {simulated_p_value}");
        }
    }
}

const SMALL_GRAPH_EDGES: [(usize, usize); 15] = [
    (0, 1),
    (0, 2),
    (1, 2),
    (2, 3),
    (1, 3),
    (3, 4),
    (4, 5),
    (5, 6),
    (6, 7),
    (5, 7),
    (7, 8),
    (8, 9),
    (6, 8),
    (9, 10),
    (10, 11),
];

/// Imports 12 nodes in a chain of triangles with a tail. If `has_labels`, the nodes below 6 and the others have
/// different labels.
fn import_small_graph(has_labels: bool) -> (TestDirectory, OracleGraph) {
    let edges = SMALL_GRAPH_EDGES;
    let extents: [&[usize]; 2] = [&[0, 1, 2, 4, 6, 9, 10, 11], &[0, 1, 2, 3, 6, 10]];
    let get_items = |node| (0..2).filter(|&item| extents[item].contains(&node)).collect::<Pattern>();
    let directory = TestDirectory::default();
    directory.write_file(
        "edges.csv",
        format!("source,target\n{}\n", edges.iter().map(|(a, b)| format!("{a},{b}")).join("\n")),
    );
    let pairs = (0..12).flat_map(|node| get_items(node).into_iter().map(move |item| format!("{node},i{item}")));
    directory.write_file("items.csv", format!("node,attribute\n{}\n", pairs.format("\n")));
    directory.write_file(
        "nodes.csv",
        format!("node,label\n{}\n", (0..12).map(|node| format!("{node},l{}", node / 6)).join("\n")),
    );
    let nodes_flag = if has_labels { "--nodes nodes.csv" } else { "" };
    directory.expect_success(&format!("import g.db edges.csv --attributes items.csv {nodes_flag}"));
    (directory, OracleGraph::new((0..12).map(get_items).collect(), edges.into_iter().map(|(a, b)| (a, b, 0))))
}

/// Returns every subset of `population` that has as many nodes of each label as `extent`.
fn list_placements(population: &Nodes, extent: &Nodes, has_labels: bool) -> Vec<Nodes> {
    let count_first_label = |nodes: &Nodes| if has_labels { nodes.range(..6).count() } else { 0 };
    let subsets = population.iter().copied().combinations(extent.len()).map(Nodes::from_iter);
    subsets.filter(|subset| count_first_label(subset) == count_first_label(extent)).collect()
}

#[test]
fn group_tests_agree_with_exact_enumeration() {
    for has_labels in [false, true] {
        let (directory, oracle) = import_small_graph(has_labels);
        let ignore_flag = if has_labels { "--ignore label" } else { "" };
        directory.expect_success(&format!("mine closed g.db --abstraction core:2 --min-support 1 {ignore_flag}"));
        let [all_nodes, antecedent_extent, extent] =
            [&[][..], &[0], &[0, 1]].map(|items| oracle.compute_extent(&items.iter().copied().collect()));
        let group = oracle.project("core:2", extent.clone());
        assert_eq!(group, BTreeSet::from([0, 1, 2]));

        let placements = list_placements(&antecedent_extent, &extent, has_labels);
        let overlaps = placements.iter().map(|placement| placement.intersection(&group).count()).collect_vec();
        let sql = "SELECT consequent, expected_support, p_value, lift, conditional_lift FROM lode_closed_rules
                   WHERE antecedent = '{i0}'";
        let (_, numbers) = query_numbers(&directory, sql).pop().unwrap();
        let total = overlaps.len() as f64;
        assert_relative_error(numbers[0], overlaps.iter().sum::<usize>() as f64 / total, 1e-9);
        assert_relative_error(
            numbers[1],
            overlaps.iter().filter(|&&overlap| overlap == 3).count() as f64 / total,
            1e-9,
        );
        assert_eq!(numbers[2..], [12.0 / 6.0, 8.0 / 5.0]);

        directory.expect_success("test g.db --permutations 400");
        let placements = list_placements(&all_nodes, &oracle.compute_extent(&[1].into()), has_labels);
        let supports = placements.iter().map(|placement| oracle.project("core:2", placement.clone()).len());
        let expected_support = supports.sum::<usize>() as f64 / placements.len() as f64;
        let sql = "SELECT pattern, support, observed, expected_support, null_mean
                   FROM lode_patterns JOIN lode_permutation_tests ON result_id = pattern_id WHERE pattern = '{i1}'";
        let (_, numbers) = query_numbers(&directory, sql).pop().unwrap();
        assert_eq!(numbers[..2], [4.0, 4.0]);
        // An extent that spans several labels is simulated with fewer samples.
        assert_relative_error(numbers[2], expected_support, if has_labels { 0.5 } else { 0.2 });
        assert_relative_error(numbers[3], expected_support, 0.2);
    }
}

#[test]
fn permutation_test_recounts_the_stored_supports() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db groups --people 300");
    for options in ["--min-support 4", "--abstraction core:1 --local", "--communities 3", "--abstraction core:2"] {
        directory.expect_success(&format!("mine closed g.db {options}"));
        directory.expect_success("test g.db --permutations 2");
    }
    let sql = "SELECT count(*), sum(observed != coalesce(p.support, u.support)) FROM lode_permutation_tests
               LEFT JOIN lode_patterns p ON p.pattern_id = result_id LEFT JOIN lode_rules u ON u.rule_id = result_id";
    let result_count: i64 = directory.query_value("g.db", "SELECT sum(patterns + rules) FROM lode_runs");
    assert_eq!(directory.query_rows("g.db", sql), [format!("{result_count}|0")]);
}

fn count_significant(directory: &TestDirectory) -> i64 {
    let sql =
        "SELECT significant_patterns + coalesce(significant_rules, 0) FROM lode_runs ORDER BY run_id DESC LIMIT 1";
    directory.query_value("g.db", sql)
}

#[test]
fn shuffled_graphs_rarely_have_a_significant_result() {
    let [edges, nodes, tags] =
        ["edges", "nodes", "attributes"].map(|file| get_dataset_path(&format!("debian/{file}.csv")));
    let mut positive_count = 0;
    for (null_model, options) in [("attributes", "--abstraction core:2 --local"), ("columns", "--min-support 10")] {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("import g.db {edges} --graph g --nodes {nodes} --attributes {tags}"));
        directory.expect_success(&format!("mine closed g.db {options}"));
        assert!(count_significant(&directory) >= 3);
        for seed in 1..=5 {
            directory.expect_success(&format!("shuffle g.db --graph g --null-model {null_model} --seed {seed}"));
            directory.expect_success(&format!("mine closed g.db --graph g-shuffled {options}"));
            positive_count += i32::from(count_significant(&directory) > 0);
        }
    }
    assert!(positive_count <= 1, "{positive_count} of 10 runs");
}

#[test]
fn planted_results_lead_the_summary() {
    let sql = "SELECT coalesce(p.pattern, (SELECT pattern FROM lode_patterns WHERE pattern_id = u.consequent_id))
               FROM lode_highlights h
               LEFT JOIN lode_patterns p ON p.pattern_id = result_id LEFT JOIN lode_rules u ON u.rule_id = result_id
               WHERE h.run_id = (SELECT max(run_id) FROM lode_runs) AND rank <= 2";
    // With the seeds 26 and 30, one of the planted items alone has nearly the same group.
    for seed in [1, 2, 3, 4, 26, 30] {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("generate g.db groups --seed {seed}"));
        for (options, expected) in [("", "{rowing, sailing}"), ("--abstraction core:2 --local", "{chess, go}")] {
            let summary = directory.expect_success(&format!("mine closed g.db {options}"));
            assert!(directory.query_rows("g.db", sql).contains(&expected.to_owned()), "seed {seed}\n{summary}");
            assert!(directory.expect_success("show g.db").contains(expected), "seed {seed}");
        }
    }
}

#[test]
fn node_label_that_clusters_is_significant_without_an_abstraction() {
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(2));
    let edges = (0..120).array_combinations().filter(|[a, b]| rng.random_bool(if a % 3 == b % 3 { 0.2 } else { 0.01 }));
    directory
        .write_file("edges.csv", format!("source,target\n{}\n", edges.map(|[a, b]| format!("{a},{b}")).join("\n")));
    let rows = (0..120).map(|node| format!("{node},camp{},town{}", node % 3, node / 60));
    directory.write_file("nodes.csv", format!("node,label,town\n{}\n", rows.format("\n")));
    let summary = directory.expect_success("mine closed g.db --from edges.csv --nodes nodes.csv");
    let sql = "SELECT pattern FROM lode_patterns WHERE adjusted_p_value <= 0.05 ORDER BY pattern";
    assert_eq!(directory.query_rows("g.db", sql), ["{label=camp0}", "{label=camp1}", "{label=camp2}"]);
    assert!(summary.contains(" times as often as expected."), "{summary}");
}

/// The p-value is that of a Monte Carlo test with 50 exceedances, divided by its share of 0.9.
#[test]
fn clustering_p_value_agrees_with_exact_enumeration() {
    let (directory, oracle) = import_small_graph(false);
    let compute_modularity = |nodes: &Nodes| {
        let count_edges = |min_count| {
            SMALL_GRAPH_EDGES
                .iter()
                .filter(|(a, b)| usize::from(nodes.contains(a)) + usize::from(nodes.contains(b)) >= min_count)
                .count() as i64
        };
        4 * 15 * count_edges(2) - (count_edges(1) + count_edges(2)).pow(2)
    };
    let all_nodes = oracle.compute_extent(&Pattern::new());
    for members in [&[0, 1, 2, 3][..], &[0, 1, 2, 3, 4, 8, 9, 10, 11], &[5, 6, 7, 10]] {
        let extent: Nodes = members.iter().copied().collect();
        let rows = (0..12).map(|node| format!("{node},{}", if extent.contains(&node) { "in" } else { "out" }));
        directory.write_file("nodes.csv", format!("node,side\n{}\n", rows.format("\n")));
        directory.expect_success("import g.db edges.csv --nodes nodes.csv --replace");
        directory.expect_success("mine closed g.db --graph edges");
        let placements = list_placements(&all_nodes, &extent, false);
        let is_as_clustered = |placement: &&Nodes| compute_modularity(placement) >= compute_modularity(&extent);
        let p_value = placements.iter().filter(is_as_clustered).count() as f64 / placements.len() as f64;
        let sql = "SELECT pattern, p_value, adjusted_p_value FROM lode_patterns WHERE pattern = '{side=in}' ORDER BY pattern_id";
        let (_, numbers) = query_numbers(&directory, sql).pop().unwrap();
        // A small p-value has few exceedances among the 2,040 samples.
        assert!((0.9 * numbers[0] - p_value).abs() <= 0.4 * p_value + 0.003, "{numbers:?}, {p_value}");
        assert_relative_error(numbers[1], (numbers[0] * 2.0 / 0.49).min(1.0), 1e-9);
    }
}

#[test]
fn untested_run_has_the_same_results_without_p_values() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db groups --people 300");
    let [tested, untested] = ["", "--no-significance"].map(|flag| {
        directory.expect_success(&format!("mine closed g.db --abstraction core:1 --local {flag}"));
        let filter = "WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
        let sql = format!(
            "SELECT count(p_value) = count(*), group_concat(antecedent || consequent || lift) FROM lode_rules {filter}"
        );
        directory.query_rows("g.db", &sql).concat()
    });
    assert_eq!((&tested[..2], &untested[..2], &tested[2..]), ("1|", "0|", &untested[2..]));
}

/// The factor between a group's p-value and its adjusted value is the reciprocal of its share of the level.
#[test]
fn group_hypotheses_share_the_level_by_ordinary_support() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db groups");
    directory.expect_success("mine closed g.db --abstraction core:2");
    let pair_count_sql = "SELECT sum(n * (n - 1) / 2) FROM (SELECT count(*) AS n FROM lode_attributes GROUP BY node)";
    let total_support = directory.query_value::<i64>("g.db", pair_count_sql) as f64;
    let sql = "SELECT pattern, adjusted_p_value / p_value, ordinary_support FROM lode_closed_patterns
               WHERE pattern = '{chess, go}'";
    let (_, numbers) = query_numbers(&directory, sql).pop().unwrap();
    assert_relative_error(numbers[0], 2.0 * 6.0 * total_support / numbers[1], 1e-6);
}
