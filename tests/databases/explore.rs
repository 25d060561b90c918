//! `graphlode explore`

use graphlode::generate::database::{Options, generate_database};
use itertools::Itertools;
use serde_json::Value;

use crate::common::{TestDirectory, get_dataset_path};
use crate::fixture::{SHOP, assert_contains, create_database, execute_sql};

fn create_planted(flags: &str) -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("generate t.db database {flags}"));
    directory
}

#[test]
fn planted_rules_and_errors_are_recovered() {
    for seed in 1..=3 {
        let directory = create_planted(&format!("--seed {seed}"));
        let page = directory.expect_success("explore t.db");
        let sql = "SELECT antecedent, consequent FROM lode_highlights JOIN lode_rules USING (run_id) WHERE rule_id = result_id";
        let rules = directory.query_rows("t.db", sql);
        for (conditions, conclusion) in [
            (&["Islands"][..], "air"),
            (&["monthly", "none"], "churned"),
            (&["Books"], "reduced"),
            (&["printer"], "ink"),
        ] {
            let is_planted = |rule: &String| {
                let (antecedent, consequent) = rule.split_once('|').unwrap();
                antecedent.matches('\'').count() == 2 * conditions.len()
                    && conditions.iter().all(|condition| antecedent.contains(&format!("'{condition}'")))
                    && consequent.contains(&format!("'{conclusion}'"))
            };
            // The products of a category and those of a tax are nearly the same, so either direction states the rule.
            let is_converse =
                |rule: &String| conclusion == "reduced" && rule.contains("'Books'") && rule.contains("'reduced'");
            assert!(
                rules.iter().any(|rule| is_planted(rule) || is_converse(rule)),
                "seed {seed}: no rule for {conclusion}\n{page}"
            );
        }
        let planted = generate_database(&Options::default(), seed, &Default::default()).unwrap().errors;
        let sql = "SELECT source_table, source_key FROM lode_exceptions";
        let expected = planted.iter().map(|(table, key)| format!("{table}|{key}")).sorted().collect_vec();
        assert_eq!(directory.query_rows("t.db", sql).into_iter().sorted().collect_vec(), expected, "{page}");
    }
}

#[test]
fn a_fact_is_stated_for_one_table_only() {
    let directory = create_planted("");
    let page = directory.expect_success("explore t.db");
    let sql =
        "SELECT count(DISTINCT run_id) FROM lode_rules WHERE consequent LIKE '%Islands%' AND adjusted_p_value <= 0.01";
    assert!(directory.query_value::<u32>("t.db", sql) > 1);
    let sql =
        "SELECT sentence FROM lode_highlights JOIN lode_rules ON rule_id = result_id WHERE sentence LIKE '%Islands%'";
    assert_eq!(directory.query_rows("t.db", sql), ["Orders with a customer in Islands have shipping 'air'."], "{page}");
}

#[test]
fn columns_that_are_null_together_give_no_finding() {
    let directory = create_database(
        "CREATE TABLE person (id INTEGER PRIMARY KEY, death_month, death_country, height);
         WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 924)
         INSERT INTO person SELECT i, iif(i % 7 < 3, 1 + i % 12, NULL), iif(i % 7 < 3, iif(i % 11, 'USA', 'Cuba'), NULL), 1 FROM n;",
    );
    assert_contains(&directory.expect_success("explore t.db"), &["no finding is significant", "USA: 360 of 924 (39%)"]);
}

#[test]
fn shuffled_columns_give_no_finding() {
    for seed in 1..=5 {
        let directory = create_planted(&format!("--shuffled --seed {seed}"));
        assert_contains(&directory.expect_success("explore t.db"), &["no finding is significant"]);
        let sql = "SELECT (SELECT count(*) FROM lode_highlights), (SELECT count(*) FROM lode_exceptions), count(*) > 1 FROM lode_runs";
        assert_eq!(directory.query_rows("t.db", sql), ["0|0|1"]);
    }
}

#[test]
fn the_page_shows_the_stored_highlights_and_shares_alpha() {
    let directory = create_planted("--customers 600");
    let page: Value =
        serde_json::from_str(&directory.expect_success("explore t.db --alpha 0.01 --format json -o page.html"))
            .unwrap();
    let findings =
        page["subjects"].as_array().unwrap().iter().flat_map(|subject| subject["findings"].as_array().unwrap());
    let ids = findings.map(|finding| finding["id"].to_string()).collect_vec();
    assert!(!ids.is_empty());
    let sql = "SELECT result_id FROM lode_highlights WHERE variant IS NULL ORDER BY run_id, rank";
    assert_eq!(directory.query_rows("t.db", sql), ids);
    let total_alpha: f64 = directory.query_value("t.db", "SELECT sum(alpha) FROM lode_runs");
    assert!((0.0099..=0.010_000_001).contains(&total_alpha), "{total_alpha}");
    assert_contains(&std::fs::read_to_string(directory.get_path("page.html")).unwrap(), &["<svg", "Suspect rows"]);
    for next in page["commands"].as_array().unwrap() {
        let arguments = next["command"].as_str().unwrap().strip_prefix("graphlode ").unwrap();
        if !arguments.starts_with("serve") {
            directory.expect_success(arguments);
        }
    }
}

#[test]
fn a_second_exploration_adds_nothing_until_the_tables_change() {
    let directory = create_planted("--customers 300");
    let counts =
        "SELECT (SELECT count(*) FROM lode_graphs), (SELECT count(*) FROM lode_runs), count(*) FROM lode_exceptions";
    for arguments in ["explore out.db --from t.db", "explore t.db"] {
        let database = arguments.split(' ').nth(1).unwrap();
        let expected = (directory.expect_success(arguments), directory.query_rows(database, counts));
        assert_eq!((directory.expect_success(arguments), directory.query_rows(database, counts)), expected);
    }
    execute_sql(&directory, "t.db", "CREATE TABLE added (id INTEGER PRIMARY KEY); INSERT INTO added VALUES (1);");
    assert_contains(&directory.expect_status(0, "explore t.db").1, &["The tables have changed"]);
    assert_eq!(directory.query_rows("t.db", "SELECT graph FROM lode_nodes WHERE source_table = 'added'"), ["t"]);
    assert_eq!(directory.query_rows("t.db", "SELECT DISTINCT graph FROM lode_runs ORDER BY run_id"), ["t@1", "t"]);
}

#[test]
fn a_focus_restricts_the_exploration() {
    let directory = create_planted("--customers 300");
    directory.expect_success("explore t.db --focus product");
    assert_eq!(
        directory.query_rows("t.db", "SELECT json_extract(options, '$.focus'), alpha FROM lode_runs"),
        ["product|0.05"]
    );
    directory.expect_error(2, "explore t.db --focus nothing", "customer");
    directory.expect_error(2, "explore t.db -o page.csv", "should end in .html");
    directory.expect_error(1, "generate t.db database", "already has a table 'city'");
}

#[test]
fn each_kind_of_graph_gets_its_miners() {
    for (generator, expected_miner) in
        [("facts", "horn_rules"), ("groups", "closed"), ("dynamic", "dynamic"), ("temporal", "temporal")]
    {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("generate t.db {generator}"));
        let page = directory.expect_success("explore t.db");
        let miners = directory.query_rows("t.db", "SELECT miner FROM lode_runs JOIN lode_highlights USING (run_id)");
        assert!(miners.iter().any(|miner| miner == expected_miner), "{generator}: {page}");
    }
}

#[test]
fn tiny_inputs_give_a_page() {
    assert_contains(&create_database(SHOP).expect_success("explore t.db"), &["too few rows"]);
    let arguments = format!("explore t.db --from {}", get_dataset_path("seven-edges.csv"));
    assert_contains(&TestDirectory::default().expect_success(&arguments), &["no finding is significant"]);
}

#[test]
fn a_stopped_run_is_reported_and_not_reused() {
    let directory = create_planted("--customers 300");
    assert_contains(&directory.expect_status(3, "explore t.db --max-results 1").0, &["stopped early"]);
    assert!(!directory.expect_success("explore t.db").contains("stopped early"));
}
