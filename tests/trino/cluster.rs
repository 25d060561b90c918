//! Against a real coordinator and two workers. Start them with `scripts/trino.sh start`.

use std::collections::BTreeMap;
use std::process::{Child, Command};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::json;

use crate::common::get_dataset_path;
use crate::pages::assert_pages_query_the_cluster;
use crate::session::{Session, expect_exit, send_signal, wait_until};
use crate::significance::{assert_same_findings, upload_groups};
use crate::web_fixture::Server;

/// The tests share the cluster, and one of them kills a worker.
static CLUSTER_LOCK: Mutex<()> = Mutex::new(());

struct Cluster {
    /// The output of `trino.sh status`.
    status: BTreeMap<String, String>,
    session: Session,
    _guard: MutexGuard<'static, ()>,
}

#[track_caller]
fn run_script(action: &str) -> String {
    let output = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/trino.sh")).arg(action).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

impl Cluster {
    fn acquire() -> Self {
        let guard = CLUSTER_LOCK.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = |line: &str| line.split_once(": ").map(|(name, value)| (name.to_owned(), value.to_owned()));
        let status: BTreeMap<_, _> = run_script("status").lines().filter_map(entry).collect();
        Self { session: Session::new(&status["without a login"], 0), status, _guard: guard }
    }

    /// The states of the miner's statements that count templates and have not ended.
    fn list_count_states(&self) -> Vec<serde_json::Value> {
        self.session.execute_sql(
            r#"SELECT state FROM system.runtime.queries
               WHERE source = 'graphlode' AND query LIKE 'CREATE%frequencies AS%' AND "end" IS NULL"#,
        )
    }

    /// Starts a run that would take minutes, and waits until it is counting.
    fn start_long_run(&self) -> Child {
        let arguments =
            format!("--from {} --min-support 5 --max-nodes 5 --labels none", get_dataset_path("debian/edges.csv"));
        let mut child = self.session.build_command(&arguments).spawn().unwrap();
        wait_until(|| child.try_wait().unwrap().is_some() || self.list_count_states().contains(&json!(["RUNNING"])));
        child
    }

    #[track_caller]
    fn assert_no_scratch_tables(&self) {
        assert_eq!(self.session.execute_sql("SHOW TABLES LIKE 'lode_scratch%'"), [json!(null); 0]);
    }
}

#[test]
#[ignore = "needs Trino"]
fn an_uploaded_plain_graph_gives_the_rows_of_sqlite_and_both_workers_work() {
    let cluster = Cluster::acquire();
    let since = cluster.session.execute_sql("SELECT max(query_id) FROM system.runtime.queries").remove(0);
    cluster.session.assert_same_rows("--from edges.csv", "--from edges.csv", "--min-support 2");
    cluster.assert_no_scratch_tables();
    let workers = cluster.session.execute_sql(&format!(
        "SELECT DISTINCT node_id FROM system.runtime.tasks JOIN system.runtime.queries USING (query_id)
         WHERE query_id > '{}' AND query LIKE 'CREATE%frequencies AS%' AND processed_input_rows > 0
           AND node_id <> 'coordinator' ORDER BY 1",
        since[0].as_str().unwrap()
    ));
    assert_eq!(workers, [json!(["worker1"]), json!(["worker2"])]);
}

#[test]
#[ignore = "needs Trino"]
fn numeric_and_binary_keys_have_the_names_of_an_import() {
    Cluster::acquire().session.assert_typed_keys_match_an_import();
}

#[test]
#[ignore = "needs Trino"]
fn a_labelled_table_gives_the_rows_of_sqlite() {
    let cluster = Cluster::acquire();
    let session = &cluster.session;
    session.upload_table("labelled.csv", "facts");
    session.upload_table("nodes.csv", "kinds");
    let [table, file] = ["--edge-table default.facts --node-table kinds", "--from labelled.csv --nodes nodes.csv"];
    session.assert_same_rows(table, file, "--min-support 2 --labels both --directions out --keep-padded");
    assert!(session.directory.query_value::<i64>("remote.db", "SELECT sum(obvious) FROM lode_tree_rules") > 0);
    session.assert_explained_sql(
        &session.directory.query_rows("remote.db", "SELECT max(pattern_id) FROM lode_patterns")[0],
    );
    cluster.assert_no_scratch_tables();
}

#[test]
#[ignore = "needs Trino"]
fn closing_rules_count_and_matches_work_with_scratch_tables_in_files() {
    let mut cluster = Cluster::acquire();
    let session = &mut cluster.session;
    session.upload_table("labelled.csv", "facts");
    session.upload_table("nodes.csv", "kinds");
    session.execute_sql("CREATE SCHEMA IF NOT EXISTS files.scratch");
    session.address = session.address.replace("memory/default", "Files/Scratch");
    let [table, file] = [
        "--edge-table Memory.default.facts --node-table memory.default.kinds",
        "--from labelled.csv --nodes nodes.csv",
    ];
    session.assert_same_rows(table, file, "--closing --undirected --labels both --min-support 1 --min-confidence 0");
    session.assert_same_matches("SELECT max(rule_id) FROM lode_closing_rules");
    let [remote, local] =
        ["remote.db", "local.db"].map(|file| session.directory.expect_success(&format!("count {file} 'x -- _ -- y'")));
    assert_eq!(remote, local);
    assert_eq!(session.execute_sql("SHOW TABLES FROM files.scratch"), [json!(null); 0]);
}

#[test]
#[ignore = "needs Trino"]
fn a_table_has_the_findings_of_its_import_and_pages_in_the_browser() {
    let cluster = Cluster::acquire();
    let session = &cluster.session;
    upload_groups(session, 16);
    assert_same_findings(session, "--closing --min-support 1 --min-confidence 0");
    assert_same_findings(session, "--focus person --max-depth 1 --max-conditions 2 --min-support 9");
    assert_pages_query_the_cluster(
        session,
        &Server::start_with_file(&session.directory, "remote.db", "--time-limit 10m"),
    );
    cluster.assert_no_scratch_tables();
}

#[test]
#[ignore = "needs Trino"]
fn an_undirected_graph_gives_the_rows_of_sqlite_over_https_with_a_password() {
    let mut cluster = Cluster::acquire();
    let (file, password) = ("--from edges.csv --undirected", std::fs::read_to_string(&cluster.status["password file"]));
    let mut session = Session::new(&cluster.status["with a password"], 1);
    session.environment =
        vec![("SSL_CERT_FILE", cluster.status.remove("certificate").unwrap()), ("TRINO_PASSWORD", "wrong".to_owned())];
    session.expect_mine(file, 1, "refused the login of 'miner'");
    session.environment.push(("TRINO_PASSWORD", password.unwrap().trim().to_owned()));
    session.assert_same_rows(file, file, "--min-support 3");
    assert_eq!(session.list_statuses(), ["failed", "complete"]);
    cluster.assert_no_scratch_tables();
}

#[test]
#[ignore = "needs Trino"]
fn unknown_catalog_schema_or_table_is_reported() {
    let mut cluster = Cluster::acquire();
    let (session, address) = (&mut cluster.session, &cluster.status["without a login"]);
    session.expect_mine("--edge-table absent --min-support 2", 1, "'memory.default.absent' does not exist");
    for (wrong, message) in [("absent/default", "CATALOG_NOT_FOUND"), ("memory/absent", "SCHEMA_NOT_FOUND")] {
        session.address = address.replace("memory/default", wrong);
        session.expect_mine("--from edges.csv", 1, message);
    }
    assert_eq!(session.list_statuses(), ["failed"; 2]);
}

#[test]
#[ignore = "needs Trino"]
fn ctrl_c_leaves_no_statement_running_and_no_table() {
    let cluster = Cluster::acquire();
    let child = cluster.start_long_run();
    send_signal(&child, "INT");
    expect_exit(child, 3, "Stopped early: interrupted");
    assert_eq!(cluster.list_count_states(), [json!(null); 0]);
    assert_eq!(cluster.session.list_statuses(), ["stopped"]);
    cluster.assert_no_scratch_tables();
}

#[test]
#[ignore = "needs Trino"]
fn a_killed_worker_fails_the_run() {
    let cluster = Cluster::acquire();
    let mut child = cluster.start_long_run();
    run_script("kill-worker");
    child.wait().unwrap();
    run_script("start");
    expect_exit(child, 1, "failed on Trino with");
    assert_eq!(cluster.session.list_statuses(), ["failed"]);
    cluster.assert_no_scratch_tables();
}
