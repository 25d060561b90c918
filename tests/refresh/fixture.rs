//! A random graph that every miner can search, and the rows of a run.

use std::ops::Range;

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// The arguments of `mine` for each miner and each kind of its runs.
pub const MINE_ARGUMENTS: [&str; 14] = [
    "trees --min-support 4 --labels both",
    "trees --min-support 12 --max-constants 1 --with-attributes",
    "trees --min-support 4 --focus person --max-conditions 2 --max-depth 1",
    "trees --min-support 3 --closing --min-confidence 0",
    "closed --min-support 4",
    "closed --min-support 4 --abstraction core:1",
    "closed --min-support 3 --abstraction core:1 --local",
    "dynamic --min-support 3 --tick 1 --max-edges 2 --min-confidence 0",
    "dynamic --min-support 3 --tick 1 --max-edges 1 --min-confidence 0 --confidence steps",
    "temporal --min-support 5 --focus person --tick 1 --window 2 --max-edges 2 --min-confidence 0",
    "temporal --min-support 5 --focus person --tick 1 --window 2 --max-steps 2 --min-confidence 0",
    "subgraphs --min-support 4 --max-edges 2",
    "subgraphs --census 3",
    "approx --by-shape --max-nodes 3",
];

pub fn create_rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

/// Random rows of `source,target,label,time` between the `nodes`.
pub fn generate_edges(rng: &mut ChaCha8Rng, count: usize, nodes: Range<usize>, labels: Range<usize>) -> Vec<String> {
    let generate_edge = |_| {
        let [source, target] = [(); 2].map(|()| rng.random_range(nodes.clone()));
        format!("n{source},n{target},l{},{}", rng.random_range(labels.clone()), rng.random_range(0..12))
    };
    (0..count).map(generate_edge).collect()
}

/// Random rows of `node,label,colour,shape`. The even nodes are persons.
pub fn generate_nodes(rng: &mut ChaCha8Rng, nodes: Range<usize>) -> Vec<String> {
    let generate_node = |node: usize| {
        format!("n{node},{},c{},s{}", ["person", "place"][node % 2], rng.random_range(0..4), rng.random_range(0..3))
    };
    nodes.map(generate_node).collect()
}

/// Writes `NAME.csv` and `NAME-nodes.csv`, and returns the arguments of `import` that read them.
pub fn write_graph(directory: &TestDirectory, name: &str, edges: &[String], nodes: &[String]) -> String {
    directory.write_file(&format!("{name}.csv"), format!("source,target,label,time\n{}\n", edges.join("\n")));
    directory.write_file(&format!("{name}-nodes.csv"), format!("node,label,colour,shape\n{}\n", nodes.join("\n")));
    format!("{name}.csv --nodes {name}-nodes.csv")
}

/// Writes a small graph `g` that depends on `seed`.
pub fn write_small_graph(directory: &TestDirectory, seed: u64) -> String {
    let rng = &mut create_rng(seed);
    write_graph(directory, "g", &generate_edges(rng, 150, 0..30, 0..3), &generate_nodes(rng, 0..30))
}

/// A directory whose `t.db` holds the graph `g` and one run.
pub fn mine_small_graph() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("mine trees t.db --min-support 5 --from {}", write_small_graph(&directory, 0)));
    directory
}

/// Everything that a run stores, without ids and times.
pub fn dump_run(directory: &TestDirectory, database: &str, run_id: i64) -> Vec<String> {
    let queries = [
        "SELECT graph, miner, options, status, notes, alpha FROM lode_runs WHERE run_id = ?",
        "SELECT pattern, support, p_value, result_key, sentence FROM lode_patterns WHERE run_id = ? ORDER BY pattern_id",
        "SELECT antecedent, consequent, support, confidence, lift, p_value, result_key, sentence FROM lode_rules
         WHERE run_id = ? ORDER BY rule_id",
        "SELECT pattern, support, outlierness FROM lode_anomalies WHERE run_id = ? ORDER BY anomaly_id",
        "SELECT rank, result_id - (SELECT first_id FROM lode_run WHERE id = ?), remark FROM lode_highlights WHERE run_id = ?",
        "SELECT rank, node, source_key, expected, found FROM lode_exceptions WHERE run_id = ? ORDER BY rank",
    ];
    queries.iter().flat_map(|sql| directory.query_rows(database, &sql.replace('?', &run_id.to_string()))).collect()
}

/// Each run as `id:graph`, and `<previous id` if it repeats one.
pub fn list_runs(directory: &TestDirectory) -> String {
    let sql = "SELECT run_id || ':' || graph || coalesce('<' || previous_run_id, '') FROM lode_runs ORDER BY run_id";
    directory.query_rows("t.db", sql).join(" ")
}

pub fn list_graphs(directory: &TestDirectory) -> String {
    directory.query_rows("t.db", "SELECT graph FROM lode_graphs").into_iter().sorted().join(" ")
}

#[track_caller]
pub fn assert_contains(text: &str, expected: &str) {
    assert!(text.contains(expected), "expected: {expected}\ngot: {text}");
}
