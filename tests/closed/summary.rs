//! The lines of the default summary.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// Imports a graph of `node_count` nodes with the given edge probabilities and the given rows of a node table.
fn import_graph(
    node_count: usize,
    get_probability: impl Fn(usize, usize) -> f64,
    header: &str,
    format_row: impl FnMut(usize) -> String,
) -> TestDirectory {
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(1));
    let edges = (0..node_count).array_combinations().filter(|&[a, b]| rng.random_bool(get_probability(a, b)));
    directory
        .write_file("edges.csv", format!("source,target\n{}\n", edges.map(|[a, b]| format!("n{a},n{b}")).join("\n")));
    let rows = (0..node_count).map(format_row).enumerate().map(|(node, row)| format!("n{node},{row}"));
    directory.write_file("nodes.csv", format!("node,{header}\n{}\n", rows.format("\n")));
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --undirected");
    directory
}

/// Returns the patterns and antecedents of the latest summary in its order. A variant has the prefix `+`.
fn list_highlights(directory: &TestDirectory) -> Vec<String> {
    let sql = "SELECT iif(variant IS NULL, '', '+') || coalesce(p.pattern, u.antecedent) FROM lode_highlights h
               LEFT JOIN lode_patterns p ON p.pattern_id = result_id LEFT JOIN lode_rules u ON u.rule_id = result_id
               WHERE h.run_id = (SELECT max(run_id) FROM lode_runs) ORDER BY rank";
    directory.query_rows("g.db", sql)
}

#[test]
fn values_of_one_column_share_a_line_and_a_dichotomy_is_stated_once() {
    let get_probability = |a: usize, b: usize| {
        [0.01, 0.05][usize::from((a < 100) == (b < 100))] * [1.0, 6.0][usize::from(a % 8 == b % 8)]
    };
    let directory = import_graph(240, get_probability, "team,shift", |node| {
        format!("t{},{}", node % 8, if node < 100 { "night" } else { "day" })
    });
    for options in ["", "--abstraction core:2"] {
        let summary = directory.expect_success(&format!("mine closed g.db {options}"));
        let highlights = list_highlights(&directory);
        let count_prefix = |prefix| highlights.iter().filter(|highlight| highlight.starts_with(prefix)).count();
        assert_eq!(["{team=", "+{team=", "{shift="].map(count_prefix), [1, 4, 1], "{summary}");
        assert!(summary.contains("Likewise with team=t"), "{summary}");
        assert!(!(summary.contains("{shift=day}") && summary.contains("{shift=night}")), "{summary}");
    }
}

#[test]
fn clustering_is_found_among_fifty_nodes() {
    let get_probability = |a: usize, b: usize| if (a < 14) == (b < 14) { 0.09 } else { 0.015 };
    let directory =
        import_graph(50, get_probability, "smokes", |node| (if node < 14 { "yes" } else { "no" }).to_owned());
    let summary = directory.expect_success("mine closed g.db --abstraction core:1");
    assert_eq!(list_highlights(&directory), ["{smokes=yes}"], "{summary}");
}

#[test]
fn column_that_is_a_function_of_another_is_no_highlight() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let format_row = |node: usize| {
        let (is_student, is_lucky) = (rng.random_bool(0.2), rng.random_bool(0.2));
        format!("c{},k{},{is_student},{}", node % 12, node % 3, is_student || is_lucky)
    };
    let directory = import_graph(360, |_, _| 0.01, "city,country,student,discount", format_row);
    let summary = directory.expect_success("mine closed g.db");
    let sql = "SELECT count(*) FROM lode_rules WHERE antecedent LIKE '{city=%' AND adjusted_p_value <= 0.05";
    assert!(directory.query_value::<i64>("g.db", sql) >= 12);
    assert_eq!(list_highlights(&directory), ["{student=true}"], "{summary}");
}

#[test]
fn identifiers_are_not_cut_unless_requested() {
    let format_row =
        |node: usize| format!("{},{},{},{}", 7000 + 13 * node, node % 9, (node * 7) % 40 + 1, 7000 + 13 * node);
    let directory = import_graph(40, |_, _| 0.1, "other_id,deptID,row,paid", format_row);
    let list_cut_columns = |options: &str| {
        directory.expect_success(&format!("mine closed g.db {options}"));
        let sql = "SELECT DISTINCT field FROM lode_pattern_items
                   WHERE run_id = (SELECT max(run_id) FROM lode_runs) AND item LIKE '%>%' ORDER BY field";
        directory.query_rows("g.db", sql)
    };
    assert_eq!(list_cut_columns(""), ["paid"]);
    assert_eq!(list_cut_columns("--cuts other_id=7200"), ["other_id", "paid"]);
}

/// The null model `attributes` keeps every label of a node, so it explains a group that a second label defines.
#[test]
fn group_of_a_secondary_label_is_expected() {
    let get_probability = |a: usize, b: usize| if a < 30 && b < 30 { 0.5 } else { 0.02 };
    let format_row = |node: usize| format!("{},c{}", if node < 30 { "Person;Actor" } else { "Person" }, node % 2);
    let directory = import_graph(150, get_probability, "labels,colour", format_row);
    let summary = directory.expect_success("mine closed g.db --abstraction core:2");
    assert!(summary.contains("No result is significant") && summary.contains("label=Actor"), "{summary}");
}

/// The larger group has the lower p-value.
#[test]
fn dense_group_ranks_above_a_large_one_with_a_small_excess() {
    let get_probability =
        |a: usize, b: usize| match (a.is_multiple_of(40) && b.is_multiple_of(40), (a < 300) == (b < 300)) {
            (true, _) => 0.7,
            (_, true) => 0.03,
            _ => 0.012,
        };
    let format_row =
        |node: usize| format!("{},{}", if node < 300 { "north" } else { "south" }, node.is_multiple_of(40));
    let directory = import_graph(800, get_probability, "region,choir", format_row);
    let summary = directory.expect_success("mine closed g.db");
    assert_eq!(list_highlights(&directory), ["{choir=true}", "{region=north}"], "{summary}");
    let sql = "SELECT pattern FROM lode_patterns ORDER BY p_value LIMIT 1";
    assert!(directory.query_rows("g.db", sql)[0].starts_with("{region="));
}
