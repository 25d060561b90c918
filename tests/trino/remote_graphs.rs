//! What else runs on a cluster: closing rules, focused rules, the default support, `count` and `matches`.

use itertools::Itertools;

use crate::mock::MockServer;
use crate::session::{Session, expect_exit};
use crate::tables::{LABELLED, PLAIN, start_session};

#[test]
fn closing_rules_of_a_table_equal_those_of_its_import() {
    let cases = [
        (LABELLED, "--min-support 1 --min-confidence 0"),
        (LABELLED, "--min-support 1 --min-confidence 0 --max-nodes 4 --only-labels \"eats,is o'\""),
        (LABELLED, "--min-support 1 --min-confidence 0.2 --labels both --undirected"),
        (LABELLED, "--undirected --max-nodes 4"),
    ];
    for (seed, ([table, file], options)) in (0..).zip(cases) {
        let (mock, session) = start_session(seed);
        session.assert_same_rows(table, file, &format!("--closing {options}"));
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
        let circular = "SELECT sum(circular_support) FROM lode_closing_rules";
        assert!(!options.contains("nodes 4") || session.directory.query_value::<i64>("remote.db", circular) > 0);
        session.assert_same_matches("SELECT max(rule_id) FROM lode_closing_rules GROUP BY shape, nodes");
    }
    let (_mock, session) = start_session(0);
    session.expect_mine("--closing --edge-table facts --min-support 1000", 0, "No rule has that support");
}

#[test]
fn closing_and_focused_rules_of_an_uploaded_graph_equal_those_of_sqlite() {
    let (mock, session) = start_session(1);
    for options in ["--closing --min-support 1 --min-confidence 0.1", "--focus all --min-support 4 --max-depth 2"] {
        session.assert_same_rows(LABELLED[1], LABELLED[1], options);
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
}

#[test]
fn focused_rules_of_a_table_equal_those_of_its_import() {
    let cases = [
        (LABELLED, "--focus all --min-support 4 --max-depth 2"),
        (LABELLED, "--focus fish --min-support 4 --max-depth 3 --max-conditions 1"),
        (LABELLED, "--focus all --min-support 3 --max-depth 1 --undirected"),
        (PLAIN, "--focus all"),
    ];
    for (seed, ([table, file], options)) in (1..).zip(cases) {
        let (mock, session) = start_session(seed);
        session.assert_same_rows(table, file, options);
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
        session.assert_same_matches("SELECT max(pattern_id) FROM lode_patterns");
        assert_eq!(session.directory.query_value::<i64>("remote.db", "SELECT count(*) FROM lode_edges"), 0);
        session.assert_template_sql("SELECT max(template_id) FROM lode_tree_templates");
        let script = session.directory.expect_success("explain remote.db --script");
        let statements = script.split(";\n").filter(|sql| !sql.trim().is_empty());
        let listing: Vec<_> = statements.flat_map(|sql| session.execute_sql(sql)).collect();
        let sql = "SELECT count(*) FROM lode_patterns JOIN lode_pattern ON id = pattern_id WHERE json_array_length(detail) = 1";
        assert_eq!(listing[0][2], session.directory.query_value::<i64>("remote.db", sql), "{options}");
    }
}

#[test]
fn a_focus_fetches_only_the_edges_within_reach() {
    let (mock, session) = start_session(0);
    let edges = (0..30).map(|id| format!("c{id},p{0}\nc{id},q{0}\np{0},m{id}", id % 3));
    session.directory.write_file("shop.csv", format!("source,target\n{}", edges.format("\n")));
    let nodes = (0..30).map(|id| format!("c{id},customer\nm{id},maker\np{0},product\nq{0},product", id % 3));
    session.directory.write_file("types.csv", format!("node,label\n{}", nodes.format("\n")));
    session.upload_table("shop.csv", "shop");
    session.upload_table("types.csv", "types");
    let table = "--edge-table shop --node-table types";
    session.expect_mine(&format!("{table} --focus client"), 2, "choose --focus from: customer, maker, product");
    session.expect_mine(&format!("{table} --focus customer --max-depth 1"), 0, "it read 60 edges into memory");
    assert!(mock.list_sent_rows().iter().all(|(_, row)| !row.to_string().contains("\"m1\"")));
    assert_eq!(
        session.directory.query_rows("remote.db", "SELECT graph, nodes FROM lode_graphs"),
        ["memory.default.shop|66"]
    );
    assert_eq!(session.directory.query_value::<i64>("remote.db", "SELECT count(*) FROM lode_nodes"), 6);

    // Types give a tree rule its population, and so its lift.
    session.assert_same_rows(table, "--from shop.csv --nodes types.csv", "--min-support 3");
    session.directory.write_file(
        "shop.csv",
        format!("source,target\n{}", (0..30).map(|id| format!("c{id},p{}\nc{id},q{}", id % 3, id % 2)).format("\n")),
    );
    session.upload_table("shop.csv", "shop");
    session.assert_same_rows("--edge-table shop", "--from shop.csv", "--focus source --min-support 3");
}

#[test]
fn the_default_support_of_a_table_is_reported_and_repeatable() {
    let (_mock, session) = start_session(0);
    session.expect_mine(PLAIN[0], 0, "No support was given, so it used --min-support 3.");
    session.directory.expect_success("mine trees local.db --from edges.csv --min-support 3");
    assert_eq!(session.list_results("remote.db"), session.list_results("local.db"));
}

#[test]
fn count_and_matches_equal_those_of_the_import() {
    let (_mock, session) = start_session(2);
    session.assert_same_rows(LABELLED[0], LABELLED[1], "--min-support 3 --labels both --min-confidence 0.1");
    session.assert_same_matches(
        "SELECT max(pattern_id) FROM lode_tree_patterns WHERE template_id % 4 = 0 GROUP BY template_id",
    );
    session.assert_same_matches("SELECT max(rule_id) FROM lode_tree_rules GROUP BY head IS NULL, head GLOB '*''*'");
    for query in ["x -> y", "x:fish -[eats]-> _ <- y", "x {-> 'n5', -['']-> _}", "x -> 'alone'"] {
        let [remote, local] = ["remote.db", "local.db"]
            .map(|file| session.directory.expect_success(&format!("count {file} \"{query}\"")));
        assert_eq!(remote, local, "{query}");
    }
    for (query, message) in [
        ("x -> 'nobody'", "has no node 'nobody'"),
        ("x -[eat]-> y", "the label 'eat'"),
        ("x -- y", "the graph is directed"),
    ] {
        session.directory.expect_error(2, &format!("count remote.db \"{query}\""), message);
    }
}

#[test]
fn credentials_go_to_the_address_in_a_file_only_if_the_user_names_it() {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), 0);
    session.upload_table("edges.csv", "links");
    session.expect_mine("--edge-table links --min-support 5 --max-nodes 2", 0, "complete");
    let run_count = |trusted_address: &str, status, message| {
        let mut command = session.directory.build_command("count remote.db 'x -> y'");
        command.env("TRINO_PASSWORD", "secret").env("TRINO_ADDRESS", trusted_address).env_remove("TRINO_TOKEN");
        let command = command.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped());
        expect_exit(command.spawn().unwrap(), status, message);
    };
    run_count("", 2, "set TRINO_ADDRESS");
    // A password implies HTTPS, which this mock does not speak.
    run_count(&mock.address(), 1, "cannot reach");
}
