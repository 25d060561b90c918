//! A refreshed run equals a fresh one, row for row, and earlier runs stay as they were.

use itertools::Itertools;
use proptest::prelude::*;

use crate::common::TestDirectory;
use crate::fixture::{MINE_ARGUMENTS, create_rng, dump_run, generate_edges, generate_nodes};

fn format_insert(table: &str, rows: &[String]) -> String {
    format!(
        "INSERT OR REPLACE INTO {table} VALUES {};",
        rows.iter().map(|row| format!("('{}')", row.replace(',', "','"))).join(",")
    )
}

/// One INSERT, UPDATE or DELETE on the tables `edge` and `node`.
fn generate_statement() -> impl Strategy<Value = String> {
    let rows = (2..9_u32, 0..2_u32).prop_map(|(modulus, remainder)| format!("WHERE rowid % {modulus} = {remainder};"));
    prop_oneof![
        (any::<u64>(), 1..30_usize).prop_map(|(seed, count)| format_insert(
            "edge",
            &generate_edges(&mut create_rng(seed), count, 0..36, 0..4)
        )),
        (any::<u64>(), 0..34_usize)
            .prop_map(|(seed, node)| format_insert("node", &generate_nodes(&mut create_rng(seed), node..node + 3))),
        (rows.clone(), 0..36)
            .prop_map(|(rows, node)| format!("UPDATE edge SET target = 'n{node}', time = time + 1 {rows}")),
        (rows.clone(), 0..5).prop_map(|(rows, colour)| format!("UPDATE node SET colour = 'c{colour}' {rows}")),
        rows.clone().prop_map(|rows| format!("DELETE FROM edge {} AND time < 6;", rows.trim_end_matches(';'))),
        rows.prop_map(|rows| format!("DELETE FROM node {} AND shape = 's0';", rows.trim_end_matches(';'))),
    ]
}

/// Imports the tables of `database`, and makes a run of each kind, with and without thresholds.
fn run_commands(directory: &TestDirectory, database: &str) {
    directory.expect_success(&format!("import {database} --graph g --query edge --nodes node"));
    let further = ["trees --min-support 20% --where \"label <> 'l0'\"", "closed --bins 3", "trees --max-nodes 2"];
    for arguments in MINE_ARGUMENTS.iter().chain(&further) {
        directory.expect_success(&format!("mine {arguments} {database} --graph g"));
    }
    directory.expect_success(&format!("rules {database} --run 1 --min-confidence 0.3"));
}

fn dump_runs(directory: &TestDirectory, database: &str, condition: &str) -> Vec<Vec<String>> {
    let ids =
        directory.query_rows(database, &format!("SELECT run_id FROM lode_runs WHERE {condition} ORDER BY run_id"));
    ids.iter().map(|id| dump_run(directory, database, id.parse().unwrap())).collect()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 3, max_shrink_iters: 8, failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn refreshed_runs_equal_fresh_runs(
        seed: u64,
        batches in prop::collection::vec(prop::collection::vec(generate_statement(), 1..4), 2..4),
    ) {
        let (directory, rng) = (TestDirectory::default(), &mut create_rng(seed));
        let mut script = "CREATE TABLE edge (source, target, label, time INTEGER);
                          CREATE TABLE node (node PRIMARY KEY, label, colour, shape);".to_owned()
            + &format_insert("edge", &generate_edges(rng, 120, 0..30, 0..3))
            + &format_insert("node", &generate_nodes(rng, 0..30));
        directory.open_database("t.db").execute_batch(&script).unwrap();
        run_commands(&directory, "t.db");
        let without_graph_name = |runs: Vec<Vec<String>>| runs.into_iter().map(|rows| rows[1..].to_vec()).collect_vec();
        let first_runs = without_graph_name(dump_runs(&directory, "t.db", "1"));
        for (index, statements) in batches.iter().enumerate() {
            directory.open_database("t.db").execute_batch(&statements.concat()).unwrap();
            directory.expect_success("refresh t.db");

            let fresh = format!("fresh{index}.db");
            script += &statements.concat();
            directory.open_database(&fresh).execute_batch(&script).unwrap();
            run_commands(&directory, &fresh);
            let [actual, expected] = ["t.db", &fresh].map(|database| dump_runs(&directory, database, "graph NOT GLOB '*@*'"));
            prop_assert_eq!(actual.len(), expected.len());
            for (actual, expected) in actual.iter().zip(&expected) {
                prop_assert_eq!(actual, expected);
            }
        }
        let condition = format!("run_id <= {}", first_runs.len());
        prop_assert!(without_graph_name(dump_runs(&directory, "t.db", &condition)) == first_runs);
    }
}

#[test]
fn refreshed_exploration_equals_a_fresh_one() {
    let directory = TestDirectory::default();
    directory.expect_success("generate source.db database");
    directory.expect_success("explore t.db --from source.db --alpha 0.01");
    let connection = directory.open_database("source.db");
    let table: String = connection
        .query_one("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY rowid DESC LIMIT 1", [], |row| {
            row.get(0)
        })
        .unwrap();
    assert!(connection.execute(&format!("DELETE FROM {table} WHERE rowid % 50 = 0"), []).unwrap() > 0);
    directory.expect_success("refresh t.db");
    directory.expect_success("explore fresh.db --from source.db --alpha 0.01");
    let [actual, expected] = ["t.db", "fresh.db"].map(|database| dump_runs(&directory, database, "graph = 'source'"));
    assert!(actual == expected);
    for view in ["lode_highlights", "lode_exceptions"] {
        let sql =
            format!("SELECT count(*) FROM {view} JOIN lode_runs USING (run_id) WHERE previous_run_id IS NOT NULL");
        assert!(directory.query_value::<i64>("t.db", &sql) > 0, "{view}");
    }
    let mismatches = "SELECT count(*) FROM lode_runs a LEFT JOIN lode_runs b ON b.run_id = a.previous_run_id
                      WHERE a.graph = 'source' AND a.options ->> 'focus' IS NOT b.options ->> 'focus'";
    assert_eq!(directory.query_value::<i64>("t.db", mismatches), 0);
}
