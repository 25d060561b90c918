//! `kill -9`, Ctrl-C and a full disk.

use std::process::Command;
use std::time::{Duration, Instant};

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::{BINARY, TestDirectory};
use crate::fixture::{MINERS, Process, assert_intact, assert_subset, import_graph, query_results, query_statuses};

/// Runs the command once, and samples seeded delays within its duration. The assertions hold for any delay.
fn sample_delays(directory: &TestDirectory, command: &str) -> Vec<Duration> {
    let (started, mut random) = (Instant::now(), ChaCha8Rng::seed_from_u64(2));
    directory.expect_success(command);
    let complete = started.elapsed();
    (0..5).map(|fifth| complete.mul_f64((f64::from(fifth) + random.random::<f64>()) / 5.0)).collect()
}

fn run_and_signal(directory: &TestDirectory, command: &str, delay: Duration, signal: &str) -> Option<i32> {
    let mut process = Process::start(directory, command);
    std::thread::sleep(delay);
    process.send_signal(signal).wait()
}

#[test]
fn signalled_run_is_marked_complete_only_with_all_results() {
    for miner in MINERS {
        let directory = import_graph();
        let (delays, complete) = (sample_delays(&directory, &miner.get_short_command()), query_results(&directory, 1));
        for (delay, signal) in itertools::iproduct!(delays, ["KILL", "INT"]) {
            let previous = query_statuses(&directory).len();
            let exit = run_and_signal(&directory, &miner.get_short_command(), delay, signal);
            assert_intact(&directory);
            let stored = query_results(&directory, previous as i64 + 1);
            match (query_statuses(&directory).get(previous).map(String::as_str), exit) {
                (Some("complete|"), Some(0) | None) => assert!(stored == complete, "{miner:?}"),
                (Some("running|"), None) if signal == "KILL" => assert_subset(&stored, &complete),
                (Some("stopped|interrupted"), Some(3)) => assert_subset(&stored, &complete),
                (None, None | Some(1)) => {}
                other => panic!("{other:?} after {signal} of {miner:?}"),
            }
        }
        assert!(query_results(&directory, 1) == complete);
    }
}

#[test]
fn ctrl_c_stops_a_run_and_the_next_writer_marks_a_killed_one() {
    for miner in MINERS {
        let directory = import_graph();
        assert_eq!(Process::start_mining(&directory, miner).send_signal("KILL").wait(), None);
        assert_eq!(query_statuses(&directory), ["running|"]);
        assert!(directory.expect_status(0, "show g.db").1.contains("not complete"));
        assert_eq!(Process::start_mining(&directory, miner).send_signal("INT").wait(), Some(3));
        assert_eq!(query_statuses(&directory), ["failed|the process ended", "stopped|interrupted"]);
        assert_intact(&directory);
        directory.expect_success("drop g.db --graph edges --with-runs");
        assert_intact(&directory);
    }
}

fn write_long_path(directory: &TestDirectory) {
    directory.write_file("path.txt", (0..100_000).map(|node| format!("{node} {}\n", node + 1)).collect::<String>());
}

#[test]
fn signalled_import_is_atomic() {
    let directory = TestDirectory::default();
    write_long_path(&directory);
    directory.write_file("old.txt", "1 2\n");
    let (old, new) = ("import g.db old.txt --graph g --replace", "import g.db path.txt --graph g --replace");
    for (delay, signal) in itertools::iproduct!(sample_delays(&directory, new), ["KILL", "INT"]) {
        directory.expect_success(old);
        let exit = run_and_signal(&directory, new, delay, signal);
        assert_intact(&directory);
        let sizes = "SELECT edges, (SELECT count(*) FROM lode_edge), (SELECT count(*) FROM lode_node) FROM lode_graphs";
        match (directory.query_rows("g.db", sizes).concat().as_str(), exit) {
            ("1|1|2", None | Some(1)) | ("100000|100000|100001", None | Some(0)) => {}
            other => panic!("{other:?} after {signal}"),
        }
    }
}

#[test]
fn signalled_append_is_atomic() {
    let directory = TestDirectory::default();
    write_long_path(&directory);
    directory.write_file("old.txt", "1 2\n");
    let append = "import g.db path.txt --append";
    let reset_file = || {
        directory.run_command("drop g.db --all");
        directory.expect_success("import g.db old.txt");
    };
    reset_file();
    for (delay, signal) in itertools::iproduct!(sample_delays(&directory, append), ["KILL", "INT"]) {
        reset_file();
        let exit = run_and_signal(&directory, append, delay, signal);
        assert_intact(&directory);
        let sizes =
            "SELECT group_concat(graph), (SELECT count(*) FROM lode_stored_edge), (SELECT count(*) FROM lode_node)
                     FROM (SELECT graph FROM lode_graphs ORDER BY 1)";
        match (directory.query_rows("g.db", sizes).concat().as_str(), exit) {
            ("old|1|2", None | Some(1)) | ("old,old@1|100000|100001", None | Some(0)) => {}
            other => panic!("{other:?} after {signal}"),
        }
    }
}

/// No file may grow past about a megabyte: a write there fails, as it does on a full disk.
#[track_caller]
fn expect_disk_full(directory: &TestDirectory, arguments: &str) {
    let script = format!("trap '' XFSZ; ulimit -f 2048; exec \"$0\" {arguments}");
    let output = Command::new("sh").args(["-c", &script, BINARY]).current_dir(directory.get_path("")).output().unwrap();
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(1) && stderr.contains("g.db: ") && stderr.contains("full"),
        "{arguments}: {output:?}"
    );
}

#[test]
fn full_disk_fails_the_run_and_preserves_earlier_runs() {
    for (miner, journal) in itertools::iproduct!(MINERS, ["WAL", "DELETE"]) {
        let directory = import_graph();
        directory.query_rows("g.db", &format!("PRAGMA journal_mode = {journal}"));
        directory.expect_status(3, &format!("{} --max-results 20", miner.get_short_command()));
        let previous = query_results(&directory, 1);
        expect_disk_full(&directory, &format!("{} --max-results 50000", miner.get_endless_command()));
        assert_intact(&directory);
        directory.expect_status(3, &format!("{} --max-results 20", miner.get_short_command()));
        assert!(query_statuses(&directory)[1].starts_with("failed|"), "{miner:?}");
        assert_eq!([query_results(&directory, 1), query_results(&directory, 3)], [previous.clone(), previous]);
    }
}

#[test]
fn a_full_disk_fails_the_import_and_keeps_the_old_graph() {
    let directory = import_graph();
    write_long_path(&directory);
    let before = directory.query_rows("g.db", "SELECT * FROM lode_edges");
    for flag in ["--replace", "--append --node-key 1"] {
        expect_disk_full(&directory, &format!("import g.db path.txt --graph edges {flag}"));
        assert_intact(&directory);
        assert_eq!(directory.query_rows("g.db", "SELECT * FROM lode_edges"), before);
    }
}

#[test]
fn sigterm_and_sighup_stop_a_run_and_leave_no_temporary_file() {
    for signal in ["TERM", "HUP"] {
        let (directory, temporary_directory) = (import_graph(), TestDirectory::default());
        let mut command = directory.build_command(&format!("{} --counting sql", MINERS[0].get_endless_command()));
        let mut process = Process::spawn(command.env("TMPDIR", temporary_directory.get_path("")));
        let count_temporary_files = || std::fs::read_dir(temporary_directory.get_path("")).unwrap().count();
        process.wait_until(|| query_statuses(&directory) == ["running|"]);
        assert_eq!(process.send_signal(signal).wait(), Some(3));
        assert_eq!(query_statuses(&directory), ["stopped|interrupted"]);
        assert_eq!(count_temporary_files(), 0);
    }
}

#[test]
fn sighup_stays_ignored_under_nohup() {
    let directory = import_graph();
    let script = format!("trap '' HUP; exec \"$0\" {} --time-limit 1", MINERS[0].get_endless_command());
    let mut process =
        Process::spawn(Command::new("sh").args(["-c", &script, BINARY]).current_dir(directory.get_path("")));
    process.wait_until(|| !query_statuses(&directory).is_empty());
    assert_eq!(process.send_signal("HUP").wait(), Some(3));
    assert_eq!(query_statuses(&directory), ["stopped|time-limit"]);
}

#[test]
fn renaming_the_file_during_a_run_is_reported_and_keeps_the_stored_rows() {
    let directory = import_graph();
    let mut process = Process::start_mining(&directory, MINERS[0]);
    std::fs::rename(directory.get_path("g.db"), directory.get_path("moved.db")).unwrap();
    process.wait_for_stderr("renamed or deleted");
    assert_eq!(process.wait(), Some(1));
    assert_eq!(directory.query_rows("moved.db", "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(directory.query_rows("moved.db", "SELECT status, patterns > 0 FROM lode_runs"), ["failed|1"]);
    assert_eq!(directory.query_value::<i64>("moved.db", crate::fixture::UNCOUNTED_ROWS_SQL), 0);
}

#[test]
fn a_signal_cancels_generate_before_it_writes() {
    let directory = TestDirectory::default();
    let mut process = Process::start(&directory, "generate g.db shop --customers 10000000 --verbose");
    process.wait_for_stderr("generating shop");
    assert_eq!(process.send_signal("TERM").wait(), Some(1));
    assert!(!directory.get_path("g.db").exists());
}

#[test]
fn ctrl_c_cancels_an_html_export_and_keeps_the_old_file() {
    let directory = import_graph();
    directory.expect_success("mine trees g.db --min-support 1 --min-confidence 0 --no-significance");
    directory.write_file("report.html", "old");
    let count_files = || {
        let names = std::fs::read_dir(directory.get_path("")).unwrap().map(|entry| entry.unwrap().file_name());
        names.filter(|name| !name.to_string_lossy().starts_with("g.db")).count()
    };
    let file_count = count_files();
    let mut process = Process::start(&directory, "export g.db -o report.html --replace --limit 1000000");
    process.wait_until(|| count_files() > file_count);
    assert_eq!(process.send_signal("INT").wait(), Some(1));
    assert_eq!(std::fs::read_to_string(directory.get_path("report.html")).unwrap(), "old");
    assert_eq!(count_files(), file_count);
}
