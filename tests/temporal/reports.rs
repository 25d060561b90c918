//! `matches`, `explain`, `predict`, `score` and the example queries.

use crate::common::TestDirectory;
use crate::fixtures::{WARD_FLAGS, create_database, create_ward_database, import_graph};

/// v1 has two occurrences of x => y, one with two triggers. v2 has one failed trigger. v2 and v3 end with open ones.
const EXAMPLE_EDGES: &str = "v1,w1,x,10 v1,w1,x,20 v1,w1,y,30 v2,w1,x,10 v1,w1,x,80 v2,w1,x,80 v1,w1,y,90 v3,w1,x,99";
const MINE_COMMAND: &str =
    "mine temporal g.db --focus V --tick 10 --window 2 --max-edges 1 --min-support 1 --min-confidence 0.3";

/// The run stores the events x and y with ids 1 and 2, and the rule x => y with id 3.
fn mine_example() -> TestDirectory {
    let directory = create_database(EXAMPLE_EDGES);
    directory.expect_success(MINE_COMMAND);
    directory
}

fn get_csv_rows(directory: &TestDirectory, command: &str) -> Vec<String> {
    directory.expect_success(&format!("{command} --format csv")).lines().skip(1).map(str::to_owned).collect()
}

#[test]
fn matches_lists_occurrences_and_exceptions() {
    let directory = mine_example();
    assert_eq!(get_csv_rows(&directory, "matches g.db 2"), ["v1,30", "v1,90"]);
    assert_eq!(get_csv_rows(&directory, "matches g.db 3"), ["v1,20,30,1", "v1,80,90,1"]);
    assert_eq!(
        get_csv_rows(&directory, "matches g.db 3 --exceptions"),
        ["v2,10,not followed", "v2,80,still open", "v3,90,still open"]
    );
    assert_eq!(get_csv_rows(&directory, "matches g.db 3 --limit 1").len(), 1);
}

#[test]
fn explain_prints_the_measures_of_a_rule() {
    let explanation = mine_example().expect_success("explain g.db 3");
    for expected in [
        "then 10 to 20 time units later the V has a 'y' link to some W",
        "2 of 6 (33%)",
        "3 of 6 (50%) triggers",
        "It is maximal",
    ] {
        assert!(explanation.contains(expected), "{explanation}");
    }
}

#[test]
fn predict_lists_open_triggers() {
    let directory = mine_example();
    let list_predictions = |flags: &str| {
        let rows = get_csv_rows(&directory, &format!("predict g.db {flags}"));
        rows.iter()
            .map(|row| row.split(',').take(3).collect::<Vec<_>>().join(",").replace("u:V -[y]-> a:W", "y"))
            .collect::<Vec<_>>()
    };
    assert_eq!(list_predictions(""), ["v2,y,110", "v3,y,120"]);
    assert_eq!(list_predictions("--node v3 --rule 3"), ["v3,y,120"]);
    assert_eq!(list_predictions("--at 30"), ["v1,y,50", "v2,y,40"]);
    assert_eq!(list_predictions("--at 31"), [""; 0]);
    assert_eq!(list_predictions("--at 110"), ["v3,y,120"]);
    import_graph(&directory, "newer", "v7,w1,x,500");
    assert_eq!(list_predictions("--graph newer"), ["v7,y,530"]);
    directory.expect_error(2, "predict g.db --node nobody", "no node 'nobody'");
    directory.expect_error(2, "predict g.db --rule 1", "pattern 1 is not a rule");
}

#[test]
fn predict_deduplicates_rows_without_the_all_flag() {
    let directory = create_database("v1,w1,x,1 v1,w1,z,1 v1,w1,y,2 v1,w1,x,9 v1,w1,z,9");
    directory.expect_success("mine temporal g.db --focus V --tick 1 --window 1 --max-edges 1 --min-support 1");
    assert_eq!(
        (get_csv_rows(&directory, "predict g.db").len(), get_csv_rows(&directory, "predict g.db --all").len()),
        (1, 2)
    );
}

#[test]
fn score_counts_only_later_uncensored_triggers() {
    let directory = create_database(&format!("{EXAMPLE_EDGES} v1,w1,x,45 v1,w1,x,50 v2,w1,x,50 v2,w1,y,70 v3,w1,z,60"));
    directory.expect_success(&format!("{MINE_COMMAND} --until 41 --no-significance"));
    let get_measures = |flags: &str| {
        get_csv_rows(&directory, &format!("score g.db {flags}"))[0].split(",u:V").next().unwrap().to_owned()
    };
    // The tick at 40 is partly in the mined data, and the windows from 80 are censored. That leaves two triggers at 50,
    // one of them a hit, among four observations.
    assert_eq!(get_measures(""), "3,0.3333333333333333,0.5,1.3333333333333333,2.0,2,1");
    import_graph(&directory, "other", "v5,w1,x,0 v5,w1,y,10 v5,w1,z,50");
    assert_eq!(get_measures("--graph other"), "3,0.3333333333333333,1.0,1.3333333333333333,2.0,1,1");
    import_graph(&directory, "disjoint", "v5,w1,z,0 v5,w1,z,50");
    assert_eq!(get_measures("--graph disjoint"), "3,0.3333333333333333,,1.3333333333333333,,0,0");
    directory.expect_error(2, "score g.db --since 80", "choose an earlier time");
    mine_example().expect_error(2, "score g.db", "mine with --until");
}

#[test]
fn planted_rules_hold_on_later_data() {
    let directory = create_ward_database();
    directory.expect_success(&format!("mine temporal ward.db {WARD_FLAGS} --until 2024-03-07"));
    let scores: serde_json::Value =
        serde_json::from_str(&directory.expect_success("score ward.db --limit 2 --format json")).unwrap();
    directory.expect_success(&format!("mine temporal ward.db {WARD_FLAGS} --until 2024-03-07 --no-significance"));
    let pooled: serde_json::Value =
        serde_json::from_str(&directory.expect_success("score ward.db --limit 2 --format json")).unwrap();
    for rank in 0..2 {
        let get_measure = |name| scores[rank][name].as_f64().unwrap();
        assert!(get_measure("later_confidence") > 0.7, "{scores}");
        assert!((get_measure("later_lift") - get_measure("lift")).abs() < 0.2 && get_measure("lift") > 2.9, "{scores}");
        assert!(pooled[rank]["later_lift"].as_f64().unwrap() > 3.0, "{pooled}");
    }
}

#[test]
fn the_example_queries_return_rows() {
    let directory = create_ward_database();
    directory.expect_success(&format!("mine temporal ward.db {WARD_FLAGS}"));
    let queries = include_str!("../../sql/examples/temporal.sql").split(';').filter(|query| !query.trim().is_empty());
    let executed = queries.inspect(|query| assert!(!directory.query_rows("ward.db", query).is_empty(), "{query}"));
    assert!(executed.count() >= 4);
}

#[test]
fn lookup_by_run_or_id_uses_an_index() {
    let directory = mine_example();
    for query in [
        "lode_temporal_rules WHERE run_id = 1",
        "lode_temporal_rules WHERE rule_id = 3",
        "lode_temporal_event_edges WHERE pattern_id = 1",
    ] {
        let plan = directory.query_rows("g.db", &format!("EXPLAIN QUERY PLAN SELECT * FROM {query}"));
        assert!(plan.iter().all(|line| !line.contains("SCAN") || line.contains("VIRTUAL")), "{query}: {plan:?}");
    }
}

#[test]
fn score_rejects_a_graph_with_different_edge_directions() {
    let directory = create_database(EXAMPLE_EDGES);
    directory.expect_success("import g.db edges.csv --nodes nodes.csv --graph undirected --undirected");
    directory.expect_success(&format!("{MINE_COMMAND} --graph undirected"));
    directory.expect_error(1, "score g.db --graph g", "are directed in this graph");
}

#[test]
fn a_node_matches_each_of_its_labels() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target,label,time\na,b,x,1\na,c,y,2\nb,c,x,1\n");
    directory.write_file("nodes.csv", ":ID,:LABEL\na,Person;Manager\nb,Person;Clerk\nc,Person\n");
    directory.expect_success("import g.db edges.csv --nodes nodes.csv");
    directory.expect_success("mine temporal g.db --focus Manager --tick 1 --max-edges 1 --min-support 1");
    assert_eq!(
        directory.query_rows("g.db", "SELECT pattern, support FROM lode_patterns ORDER BY 1"),
        ["u:Manager -[x]-> a:Clerk|1", "u:Manager -[x]-> a:Person|1", "u:Manager -[y]-> a:Person|1"]
    );
    let rule: i64 = directory.query_value("g.db", "SELECT rule_id FROM lode_rules WHERE antecedent LIKE '%Clerk'");
    let sql = directory.expect_success(&format!("explain g.db {rule} --sql"));
    assert_eq!(directory.query_rows("g.db", &sql), ["a|1|2|1"]);
}
