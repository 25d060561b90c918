//! `diff`: its counts, planted changes, and random halves.

use itertools::Itertools;
use rand::RngExt;

use crate::common::TestDirectory;
use crate::fixture::{
    MINE_ARGUMENTS, assert_contains, create_rng, generate_edges, generate_nodes, mine_small_graph, write_graph,
};

const RESULTS_SQL: &str = "SELECT run_id, 'pattern' AS kind, result_key, support, NULL AS total FROM lode_patterns
                           UNION ALL SELECT run_id, 'rule', result_key, support, antecedent_support FROM lode_rules";

/// Mines the graphs `a` and `b` and compares the runs. Returns the id of the first.
fn compare_graphs(directory: &TestDirectory, arguments: &str) -> i64 {
    for graph in ["a", "b"] {
        directory.expect_success(&format!("mine {arguments} t.db --graph {graph} --no-significance"));
    }
    directory.expect_success("diff t.db");
    directory.query_value("t.db", "SELECT max(run_a) FROM lode_run_comparisons")
}

fn import_pair(edges: [&[String]; 2], nodes: [&[String]; 2]) -> TestDirectory {
    let directory = TestDirectory::default();
    for (side, name) in ["a", "b"].into_iter().enumerate() {
        directory.expect_success(&format!("import t.db {}", write_graph(&directory, name, edges[side], nodes[side])));
    }
    directory
}

fn list_significant(directory: &TestDirectory, run_id: i64) -> Vec<String> {
    let sql =
        format!("SELECT result, sentence FROM lode_run_differences WHERE run_a = {run_id} AND change <> 'unchanged'");
    directory.query_rows("t.db", &sql)
}

/// The graphs have different nodes and labels, so that every id differs. The oracle is a run with a lower threshold.
#[test]
fn recounts_equal_the_supports_that_mining_finds() {
    let rng = &mut create_rng(1);
    let edges = [generate_edges(rng, 160, 0..30, 0..3), generate_edges(rng, 140, 3..34, 1..4)];
    let directory = import_pair([&edges[0], &edges[1]], [&generate_nodes(rng, 0..30), &generate_nodes(rng, 3..34)]);
    for arguments in MINE_ARGUMENTS.iter().filter(|arguments| !arguments.starts_with("approx")) {
        let run_id = compare_graphs(&directory, arguments);
        let words = arguments.split(' ').collect_vec();
        let lowered = if words[1] == "--min-support" { [&words[..2], &["2"], &words[3..]].concat() } else { words };
        directory.expect_success(&format!("mine {} t.db --graph b --no-significance", lowered.join(" ")));
        directory
            .open_database("t.db")
            .execute_batch(&format!("CREATE TABLE results AS {RESULTS_SQL} WHERE run_id >= {run_id}"))
            .unwrap();
        // A local group that a run does not hold is identified by its rank, and not by its key.
        let is_local = arguments.contains("--local");
        let oracle_id = run_id + if is_local { 1 } else { 2 };
        for (side, id) in [("a", run_id), ("b", oracle_id)] {
            let sql = format!(
                "SELECT result, r.support, support_{side}, r.total, total_{side},
                        r.support = support_{side} AND coalesce(r.total = total_{side} OR {is_local}, 1)
                 FROM lode_run_differences JOIN results r USING (kind, result_key)
                 WHERE run_a = {run_id} AND r.run_id = {id} AND NOT ({is_local} AND result_a NOTNULL AND result_b NOTNULL)"
            );
            let rows = directory.query_rows("t.db", &sql);
            assert!(!rows.is_empty(), "{arguments}");
            assert_eq!(rows.iter().find(|row| !row.ends_with("|1")), None, "{arguments}, graph {side}");
        }
        let key_count = format!(
            "SELECT count(*) FROM (SELECT DISTINCT kind, result_key FROM results WHERE run_id - {run_id} IN (0, 1))"
        );
        let row_count = format!("SELECT count(*) FROM lode_run_differences WHERE run_a = {run_id}");
        assert_eq!(directory.query_rows("t.db", &row_count), directory.query_rows("t.db", &key_count), "{arguments}");
        directory.query_rows("t.db", "DROP TABLE results");
    }
}

#[test]
fn result_key_of_a_local_group_does_not_depend_on_node_ids() {
    let rng = &mut create_rng(1);
    let (edges, nodes) = (generate_edges(rng, 60, 10..40, 0..3), generate_nodes(rng, 10..40));
    let directory = import_pair([&edges, &edges], [&nodes, &[&nodes[..], &generate_nodes(rng, 0..1)].concat()]);
    compare_graphs(&directory, "closed --min-support 3 --abstraction core:1 --local");
    let sql = "SELECT count(*) > 10, sum(result_a ISNULL OR result_b ISNULL) FROM lode_run_differences";
    assert_eq!(directory.query_rows("t.db", sql), ["1|0"]);
}

#[test]
fn planted_change_leads_the_diff_of_each_miner() {
    let rng = &mut create_rng(2);
    let (edges, nodes) = (generate_edges(rng, 4000, 0..1200, 0..4), generate_nodes(rng, 0..1200));
    let persons = || (0..1200).step_by(2);
    let add_edges = |rows: Vec<String>| [&edges[..], &rows].concat();
    // Every edge l0 from a person is answered by an edge l1 in the next tick.
    let replies = add_edges(
        (edges.iter().map(|edge| edge.split(',').collect_vec()))
            .filter(|cells| cells[2] == "l0" && cells[0].ends_with(['0', '2', '4', '6', '8']))
            .map(|cells| format!("{},{},l1,{}", cells[1], cells[0], cells[3].parse::<u32>().unwrap() + 1))
            .collect(),
    );
    let purchases = add_edges(persons().take(150).map(|node| format!("n{node},n1,l2,5")).collect());
    let contacts = add_edges(persons().map(|node| format!("n{node},n{},l3,5", (node + 2) % 1200)).collect());
    let recoloured = nodes.iter().map(|row| row.replace("c1,s0", "c1,s2").replace("c1,s1", "c1,s2")).collect_vec();
    // Every edge keeps its source, and one from a person leads to a place.
    let rewire_edge = |edge: &String| {
        let cells = edge.split(',').collect_vec();
        let [source, target] = [cells[0], cells[1]].map(|name| name[1..].parse::<u32>().unwrap());
        format!("n{source},n{},{},{}", target | !source & 1, cells[2], cells[3])
    };
    let rewired = edges.iter().map(rewire_edge).collect_vec();
    let temporal = "temporal --min-support 20 --focus person --tick 1 --window 1 --min-confidence 0";
    let cases: [(&str, &[String], &[String], &[&str]); 9] = [
        ("trees --min-support 20", &purchases, &nodes, &["x1 -[l2]-> 'n1'"]),
        ("trees --min-support 20 --focus person --max-depth 0", &edges, &recoloured, &["'c1'", "'s"]),
        ("closed --min-support 20", &edges, &recoloured, &["colour=c1", "shape=s"]),
        ("trees --closing --min-support 20 --min-confidence 0.1", &replies, &nodes, &["x1 <-[l", "x1 -[l"]),
        (&format!("{temporal} --max-edges 1"), &replies, &nodes, &["u:person -[l0]->", "<-[l1]-"]),
        (&format!("{temporal} --max-steps 2"), &replies, &nodes, &["u:person -[l0]->", "<-[l1]-"]),
        ("dynamic --min-support 5 --tick 1 --max-edges 2 --min-confidence 0", &replies, &nodes, &["l0", "+l1"]),
        ("subgraphs --min-support 20 --max-edges 2", &contacts, &nodes, &["a:person -[l3]-> b:person"]),
        ("approx --by-shape --max-nodes 2", &rewired, &nodes, &["between 2 nodes labelled 'person' occurs"]),
    ];
    for (arguments, new_edges, new_nodes, expected_parts) in cases {
        let directory = import_pair([&edges, new_edges], [&nodes, new_nodes]);
        compare_graphs(&directory, arguments);
        let lines =
            directory.query_rows("t.db", "SELECT result, sentence FROM lode_run_differences WHERE rank ORDER BY rank");
        let is_planted = |line: &String| expected_parts.iter().all(|part| line.contains(part));
        assert!(lines.first().is_some_and(is_planted) && lines.len() <= 4, "{arguments}: {lines:#?}");
    }
}

/// Hubs make the matches of many results dependent.
#[test]
fn random_parts_do_not_differ() {
    for (seed, share) in [(0, 0.5), (1, 0.3), (2, 0.9)] {
        let rng = &mut create_rng(seed);
        let nodes = generate_nodes(rng, 0..200);
        let generate_edge = |_| {
            let target = (200.0 * rng.random::<f64>().powi(4)) as usize;
            format!("n{},n{target},l{},{}", rng.random_range(0..200), rng.random_range(0..2), rng.random_range(0..12))
        };
        let edges = (0..1200).map(generate_edge).collect_vec();
        let (part, rest): (Vec<_>, Vec<_>) = edges.iter().cloned().partition(|_| rng.random_bool(share));
        // The largest part is an earlier version of the whole.
        let directory = import_pair([&part, if share > 0.5 { &edges } else { &rest }], [&nodes, &nodes]);
        let is_tested = |arguments: &&&str| share != 0.3 || !arguments.contains("--tick");
        for arguments in MINE_ARGUMENTS.iter().filter(is_tested) {
            let run_id = compare_graphs(&directory, &arguments.replace("--min-support 4", "--min-support 15"));
            assert_eq!(list_significant(&directory, run_id), [""; 0], "{arguments}, share {share}");
        }
    }
}

#[test]
fn groups_of_different_sizes_differ_only_in_the_planted_rule() {
    let (directory, rng) = (TestDirectory::default(), &mut create_rng(3));
    let mut rows = vec!["source,target,region".to_owned()];
    for customer in 0..2500 {
        let region = if customer < 500 { "north" } else { "south" };
        let mut products = (0..12).filter(|_| rng.random_bool(0.25)).collect_vec();
        products.extend((region == "south" && products.contains(&3) && rng.random_bool(0.7)).then_some(7));
        rows.extend(products.iter().map(|product| format!("c{customer},p{product},{region}")));
    }
    directory.write_file("g.csv", rows.join("\n"));
    for region in ["north", "south"] {
        directory
            .expect_success(&format!("mine trees t.db --from g.csv --min-support 25 --where \"region = '{region}'\""));
    }
    let output = directory.expect_success("diff t.db 1 2");
    let lines =
        directory.query_rows("t.db", "SELECT change, result FROM lode_run_differences WHERE rank ORDER BY rank");
    assert_eq!(lines[0], "new|x1 -> 'p3'  =>  x1 {-> 'p3', -> 'p7'}", "{output}");
    assert!(lines.len() <= 2, "{output}");
    assert_contains(&directory.expect_success("diff t.db 2 1"), "Gone: it holds for");
    assert_contains(&directory.expect_success("diff t.db 1 2 --format csv --limit 1"), "1,new,rule,,");
}

#[test]
fn threshold_alone_is_no_change_and_wrong_pairs_are_rejected() {
    let directory = mine_small_graph();
    directory.expect_error(2, "diff t.db", "the first of its miner");
    directory.expect_success("mine trees t.db --min-support 9");
    for _ in 0..2 {
        assert_contains(&directory.expect_success("diff t.db 1 2"), "No difference is significant");
    }
    let sql = "SELECT count(*) = (SELECT patterns + rules FROM lode_runs WHERE run_id = 1), sum(result_b ISNULL) > 0,
                      sum(support_a <> support_b) FROM lode_run_differences";
    assert_eq!(directory.query_rows("t.db", sql), ["1|1|0"]);
    directory.expect_success("mine closed t.db");
    directory.expect_error(2, "diff t.db 1 3", "only runs of one miner");
    directory.expect_error(2, "diff t.db 1 1", "with itself");
    directory.expect_error(2, "diff t.db 1 2 --alpha 0", "--alpha");
    directory.expect_error(1, "diff t.db 1 9", "9");
}

#[test]
fn join_on_result_key_uses_an_index() {
    let directory = mine_small_graph();
    for (view, join) in [("lode_rules", "JOIN"), ("lode_patterns", "JOIN"), ("lode_rules", "LEFT JOIN")] {
        let sql = format!(
            "EXPLAIN QUERY PLAN SELECT * FROM {view} a {join} {view} b ON b.result_key = a.result_key AND b.run_id = 2
             WHERE a.run_id = 1"
        );
        assert_contains(&directory.query_rows("t.db", &sql).join("\n"), "result_key=?");
    }
}
