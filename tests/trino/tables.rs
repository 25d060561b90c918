//! Edges that are in a table on the cluster, against the mock.

use itertools::Itertools;

use crate::mock::MockServer;
use crate::session::Session;

pub fn start_session(seed: u64) -> (MockServer, Session) {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), seed);
    for (file, table) in [("edges.csv", "links"), ("labelled.csv", "facts"), ("nodes.csv", "kinds")] {
        session.upload_table(file, table);
    }
    (mock, session)
}

pub const PLAIN: [&str; 2] = ["--edge-table links", "--from edges.csv"];
pub const LABELLED: [&str; 2] = ["--edge-table facts --node-table kinds", "--from labelled.csv --nodes nodes.csv"];

#[test]
fn a_table_gives_the_rows_of_its_import() {
    let cases = [
        (PLAIN, "--min-support 2"),
        (PLAIN, "--min-support 25% --undirected --keep-padded"),
        (PLAIN, "--min-support 2 --mention n5 --columns target,source"),
        (PLAIN, "--min-support 3 --max-constants 3 --max-nodes 4 --min-support-from 4=4 --directions out"),
        (LABELLED, "--min-support 2"),
        (LABELLED, "--min-support 2 --labels both --undirected"),
        (LABELLED, "--min-support 2 --labels nodes --only-labels fish,eats"),
        (LABELLED, "--min-support 3 --labels none"),
    ];
    for (seed, ([table, file], options)) in (0..).zip(cases) {
        let (mock, session) = start_session(seed);
        session.assert_same_rows(table, file, options);
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
        let sizes = "SELECT nodes, edges, undirected_edges, node_labels, edge_labels FROM lode_graphs";
        assert_eq!(session.directory.query_rows("remote.db", sizes), session.directory.query_rows("local.db", sizes));
        let samples = "SELECT max(pattern_id) FROM lode_tree_patterns GROUP BY template_id";
        session
            .directory
            .query_rows("remote.db", samples)
            .iter()
            .step_by(5)
            .for_each(|id| session.assert_explained_sql(id));
    }
}

#[test]
fn obviousness_is_exact_up_to_four_nodes() {
    for (seed, ([table, file], options)) in (0..).zip([
        (PLAIN, "--min-support 5"),
        (PLAIN, "--min-support 8 --undirected"),
        (LABELLED, "--min-support 3 --directions out"),
        (LABELLED, "--min-support 3 --directions out --labels nodes"),
    ]) {
        let (_mock, session) = start_session(seed);
        session.assert_same_rows(table, file, &format!("{options} --max-nodes 4 --min-confidence 1"));
        assert!(
            session.directory.query_value::<i64>("remote.db", "SELECT sum(obvious) FROM lode_tree_rules") > 0,
            "{options}"
        );
    }
}

#[test]
fn obviousness_is_exact_or_null_for_longer_branches() {
    let (_mock, session) = start_session(3);
    let options = "--min-support 3 --max-nodes 4 --keep-padded --directions out --min-confidence 1";
    session.expect_mine(&format!("--edge-table links {options}"), 0, "complete");
    session.directory.expect_success(&format!("mine trees local.db --from edges.csv {options}"));
    let both = session.directory.open_database("remote.db");
    both.execute("ATTACH ? AS local", [session.directory.get_path("local.db").to_str()]).unwrap();
    let sql = "SELECT DISTINCT a.obvious, a.obvious = b.obvious, a.score IS NULL, a.score = b.score
                    FROM main.lode_tree_rules a JOIN local.lode_tree_rules b USING (rule_id) ORDER BY 1, 2";
    assert_eq!(crate::common::query_rows(&both, sql), ["||1|", "0|1|0|1", "1|1|0|1"]);
}

#[test]
fn only_nodes_named_in_results_are_downloaded() {
    let (mock, session) = start_session(0);
    let edges = (0..400).map(|reader| format!("reader {reader},book {}", reader % 4));
    session.directory.write_file("reads.csv", format!("source,target\n{}", edges.format("\n")));
    session.upload_table("reads.csv", "reads");
    session.expect_mine("--edge-table reads --min-support 100 --directions out", 0, "complete");
    let sent = mock.list_sent_rows();
    assert!(sent.len() < 200 && sent.iter().all(|(_, row)| !row.to_string().contains("reader")), "{sent:?}");
    assert_eq!(
        session.directory.query_rows("remote.db", "SELECT node FROM lode_nodes"),
        ["book 0", "book 1", "book 2", "book 3"]
    );
    assert_eq!(
        session.directory.query_rows("remote.db", "SELECT graph, nodes, edges FROM lode_graphs"),
        ["memory.default.reads|404|400"]
    );
}

#[test]
fn later_commands_succeed_or_fail_without_contacting_the_cluster() {
    let (mock, session) = start_session(0);
    let directory = &session.directory;
    session.assert_same_rows(
        PLAIN[0],
        PLAIN[1],
        "--min-support 4 --max-nodes 4 --directions out --no-rules --graph web",
    );
    let request_count = mock.requests().len();
    for file in ["remote.db", "local.db"] {
        directory.expect_success(&format!("rules {file} --min-confidence 0.9"));
    }
    session.assert_same_results("rules");
    let best = |file| directory.query_rows(file, "SELECT result_id FROM lode_highlights WHERE rank = 1");
    assert_eq!(best("remote.db"), best("local.db"));
    assert_eq!(directory.expect_success("show remote.db"), directory.expect_success("show local.db"));
    for command in ["rules remote.db --lhs 'x -> y'", "mine trees remote.db"] {
        directory.expect_error(1, command, "the edges of graph 'web' are in a remote table");
    }
    assert_eq!(mock.requests().len(), request_count);

    // Neither another run nor an import of the same size changes what the first run means.
    let first = || directory.query_rows("remote.db", "SELECT * FROM lode_tree_constants WHERE run_id = 1");
    let before = first();
    session.expect_mine("--edge-table links --min-support 6 --graph web", 0, "complete");
    directory.expect_success("import remote.db edges.csv --graph web --replace");
    assert_eq!(
        directory.query_rows("remote.db", "SELECT graph FROM lode_graphs ORDER BY 1"),
        ["web", "web@1", "web@2"]
    );
    assert_eq!(first(), before);
    directory.expect_success("drop remote.db --graph web@1 --with-runs");
    assert_eq!(directory.query_value::<i64>("remote.db", "SELECT count(*) FROM lode_remote_graph"), 1);
}

#[test]
fn a_row_with_one_end_is_a_node_without_an_edge() {
    let (_mock, session) = start_session(0);
    let edges = std::fs::read_to_string(session.directory.get_path("edges.csv")).unwrap();
    session.directory.write_file("edges.csv", format!("{edges}\nboss,\n ,orphan"));
    session.upload_table("edges.csv", "links");
    session.assert_same_rows(PLAIN[0], PLAIN[1], "--min-support 2");
    let sizes = |file| session.directory.query_rows(file, "SELECT nodes, edges FROM lode_graphs");
    assert_eq!(sizes("remote.db"), sizes("local.db"));
}

#[test]
fn invalid_tables_are_reported() {
    let (mock, session) = start_session(0);
    session.directory.write_file("orders.csv", "customer_id,product_id\n1,7\n7,2");
    session.upload_table("orders.csv", "orders");
    session.directory.write_file("twice.csv", "node,label\nn1,fish\nn1,bird");
    session.upload_table("twice.csv", "twice");
    session.execute_sql("CREATE TABLE empty (source varchar, target varchar)");
    let orders = "orders --columns source=customer_id,target=PRODUCT_ID";
    for (arguments, status, message) in [
        ("absent", 1, "no such table: absent"),
        ("'links; DROP TABLE links'", 2, "is not the name of a table"),
        ("a.b.c.d", 2, "is not the name of a table"),
        ("orders", 2, "has no column 'source', only customer_id, product_id; assign the roles with --columns"),
        (orders, 1, "'7' is both a customer_id and a product_id"),
        (&format!("{orders} --same-nodes"), 0, "from customer_id to product_id, without labels"),
        ("facts --columns source,target,time", 2, "only a source, a target and a label"),
        ("facts --columns source,target", 0, "without labels"),
        ("links --node-table twice", 1, "gives 'n1' two labels"),
        ("links --node-table links", 2, "has no column 'node'"),
        ("links --nodes nodes.csv", 2, "cannot be used with"),
        ("links --no-header", 2, "supports only --columns"),
        ("links --from edges.csv", 2, "cannot be used with"),
        ("links --mention nobody", 2, "has no node 'nobody'"),
        ("facts --only-labels eat", 2, "did you mean 'eats'?"),
        ("empty", 0, "has no edges"),
    ] {
        session.expect_mine(&format!("--min-support 2 --edge-table {arguments}"), status, message);
        assert_eq!(mock.list_scratch_tables(), [""; 0]);
    }
    session.expect_mine("--edge-table links --min-support 100000", 0, "Try a lower support");
}

#[test]
fn numeric_and_binary_keys_have_the_names_of_an_import() {
    let (_mock, session) = start_session(0);
    session.assert_typed_keys_match_an_import();
}

#[test]
fn catalog_schema_and_table_names_ignore_case() {
    let (mock, mut session) = start_session(0);
    session.address = session.address.replace("memory/default", "Memory/DEFAULT");
    session.assert_same_rows("--edge-table MEMORY.Default.Links", PLAIN[1], "--min-support 3");
    let request = mock.requests().into_iter().rfind(|request| request.method == "POST").unwrap();
    assert_eq!([&request.headers["x-trino-catalog"], &request.headers["x-trino-schema"]], ["memory", "default"]);
}
