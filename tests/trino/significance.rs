//! The tests against chance of a table on the cluster, which must equal those of its import.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::mock::MockServer;
use crate::session::Session;

/// The arguments for the table and for its import.
pub const GROUPS: [&str; 2] = ["--edge-table links --node-table kinds", "--from links.csv --nodes kinds.csv"];

/// Uploads four dense groups of `group_size` nodes among sparse noise, with loops, mutual pairs and two edge labels.
pub fn upload_groups(session: &Session, group_size: usize) {
    let (mut random, node_count) = (ChaCha8Rng::seed_from_u64(5), 4 * group_size);
    let pairs = (0..node_count).cartesian_product(0..node_count).collect_vec();
    let edges =
        pairs.into_iter().cartesian_product([("knows", 0.8), ("pays", 0.15)]).filter_map(|(pair, (label, rate))| {
            let is_edge = random.random_bool(if pair.0 % 4 == pair.1 % 4 { rate } else { 0.01 });
            is_edge.then(|| format!("n{},n{},{label}", pair.0, pair.1))
        });
    session.directory.write_file("links.csv", format!("source,target,label\n{}", edges.collect_vec().join("\n")));
    let nodes = (0..node_count).map(|node| format!("n{node},{}", if node % 5 == 0 { "firm" } else { "person" }));
    session.directory.write_file("kinds.csv", format!("node,label\n{}", nodes.format("\n")));
    session.upload_table("links.csv", "links");
    session.upload_table("kinds.csv", "kinds");
}

/// Asserts that both runs have the same rows, and that some of those are significant and in the summary.
#[track_caller]
pub fn assert_same_findings(session: &Session, options: &str) {
    session.assert_same_rows(GROUPS[0], GROUPS[1], options);
    let sql =
        "SELECT coalesce(significant_patterns, 0) + significant_rules FROM lode_runs ORDER BY run_id DESC LIMIT 1";
    let [remote, local] = ["remote.db", "local.db"].map(|file| session.directory.query_value::<i64>(file, sql));
    assert!(remote == local && local > 0, "{options}: {remote} and {local} significant results");
    let sql = "SELECT count(*) FROM lode_highlights WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
    assert!(session.directory.query_value::<i64>("remote.db", sql) > 0, "{options}");
}

fn start_session() -> (MockServer, Session) {
    let mock = MockServer::start_http();
    let session = Session::new(&mock.address(), 0);
    upload_groups(&session, 16);
    (mock, session)
}

#[test]
fn tree_queries_have_the_findings_of_the_import() {
    let (mock, session) = start_session();
    for options in ["--labels none --undirected", "--labels both --directions out", "--only-labels knows", ""] {
        assert_same_findings(&session, &format!("--min-support 10 {options}"));
    }
    // The file has what later rules need.
    let request_count = mock.requests().len();
    for file in ["remote.db", "local.db"] {
        session.directory.expect_success(&format!("rules {file} --min-confidence 0.9"));
    }
    session.assert_same_results("rules");
    assert_eq!(mock.requests().len(), request_count);
}

#[test]
fn closing_rules_have_the_findings_of_the_import() {
    let (_mock, session) = start_session();
    for options in ["", "--labels both"] {
        assert_same_findings(&session, &format!("--closing --min-support 1 --min-confidence 0 {options}"));
    }
}

#[test]
fn focused_rules_have_the_findings_of_the_import() {
    let (mock, session) = start_session();
    assert_same_findings(&session, "--focus person --max-depth 1 --max-conditions 2 --min-support 9");
    assert_eq!(mock.list_scratch_tables(), [""; 0]);
}

/// Each reader has two of the books, so the results and the distinct degrees are the same for any number of readers.
#[test]
fn the_fetched_rows_do_not_grow_with_the_edges() {
    let count_fetched_rows = |reader_count: usize, options: &str| {
        let mock = MockServer::start_http();
        let session = Session::new(&mock.address(), 0);
        let edges = (0..reader_count).map(|id| format!("r{id},b{0}\nr{id},c{0}\nb{0},c{0}", id % 4));
        session.directory.write_file("reads.csv", format!("source,target\n{}", edges.format("\n")));
        session.upload_table("reads.csv", "reads");
        session.expect_mine(&format!("--edge-table reads --min-support 40 --directions out {options}"), 0, "complete");
        assert!(session.directory.query_value::<i64>("remote.db", "SELECT count(p_value) FROM lode_rules") > 0);
        mock.list_sent_rows().len()
    };
    for options in ["", "--closing"] {
        assert_eq!(count_fetched_rows(200, options), count_fetched_rows(400, options), "{options}");
    }
}
