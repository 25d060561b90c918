//! `kill -9`, Ctrl-C and a full disk during a refresh.

use std::process::{Command, Stdio};
use std::time::Instant;

use crate::common::{BINARY, TestDirectory};
use crate::fixture::{create_rng, dump_run, generate_edges, generate_nodes, list_graphs, write_graph};

const RUN_COUNT: usize = 3;

/// Returns a directory whose `before.db` has runs on a source that has changed since.
fn prepare_refresh(journal: &str) -> TestDirectory {
    let directory = TestDirectory::default();
    let write_version = |seed, edge_count| {
        let rng = &mut create_rng(seed);
        write_graph(&directory, "g", &generate_edges(rng, edge_count, 0..80, 0..3), &generate_nodes(rng, 0..80))
    };
    directory.expect_success(&format!("import before.db {}", write_version(0, 100)));
    for arguments in ["trees --min-support 3", "closed --min-support 2", "trees --min-support 3 --where 'time < 9'"] {
        directory.expect_success(&format!("mine {arguments} before.db"));
    }
    directory.query_rows("before.db", &format!("PRAGMA journal_mode = {journal}"));
    write_version(1, 700);
    directory
}

fn restore_database(directory: &TestDirectory) {
    for suffix in ["-wal", "-shm", "-journal"] {
        let _ = std::fs::remove_file(directory.get_path(&format!("t.db{suffix}")));
    }
    std::fs::copy(directory.get_path("before.db"), directory.get_path("t.db")).unwrap();
}

/// What a client sees under the names of the current graphs: their edges and runs.
fn dump_current_state(directory: &TestDirectory) -> Vec<String> {
    assert_eq!(directory.query_rows("t.db", "PRAGMA integrity_check"), ["ok"]);
    assert_eq!(directory.query_rows("t.db", "PRAGMA foreign_key_check"), [""; 0]);
    let run_ids =
        directory.query_rows("t.db", "SELECT run_id FROM lode_runs WHERE graph NOT GLOB '*@*' ORDER BY run_id");
    assert_eq!(run_ids.len(), RUN_COUNT);
    let edges =
        directory.query_rows("t.db", "SELECT * FROM lode_edges WHERE graph NOT GLOB '*@*' ORDER BY 1, 2, 3, 4, 6");
    let default_results = directory.expect_success("show t.db --all --format csv");
    edges
        .into_iter()
        .chain([default_results.lines().count().to_string()])
        .chain(run_ids.iter().flat_map(|id| dump_run(directory, "t.db", id.parse().unwrap())))
        .collect()
}

/// Returns the states before and after a complete refresh, and its duration.
fn sample_states(directory: &TestDirectory) -> ([Vec<String>; 2], std::time::Duration) {
    restore_database(directory);
    let (before, start_time) = (dump_current_state(directory), Instant::now());
    directory.expect_success("refresh t.db");
    let duration = start_time.elapsed();
    ([before, dump_current_state(directory)], duration)
}

/// Checks that the state is one of `states`, and that the next refresh finishes. Returns whether it was the first.
#[track_caller]
fn check_recovery(directory: &TestDirectory, states: &[Vec<String>; 2]) -> bool {
    let state = dump_current_state(directory);
    assert!(states.contains(&state));
    directory.expect_success("refresh t.db");
    assert!(dump_current_state(directory) == states[1]);
    assert_eq!(list_graphs(directory), "g g@1 g[time < 9] g[time < 9]@1");
    assert_eq!(directory.query_rows("t.db", "SELECT status, count(*) FROM lode_runs GROUP BY 1"), ["complete|6"]);
    state == states[0]
}

#[test]
fn signal_leaves_the_previous_or_the_new_state() {
    for (journal, signal) in [("WAL", "KILL"), ("DELETE", "KILL"), ("WAL", "INT")] {
        let directory = prepare_refresh(journal);
        let (states, duration) = sample_states(&directory);
        for step in 0..6 {
            restore_database(&directory);
            let mut command = directory.build_command("refresh t.db");
            let mut process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(duration.mul_f64((f64::from(step) + 0.3) / 6.0));
            Command::new("sh").args(["-c", &format!("kill -{signal} {}", process.id())]).status().unwrap();
            let is_success = process.wait().unwrap().success();
            assert!(!(check_recovery(&directory, &states) && is_success));
        }
    }
}

#[test]
fn full_disk_leaves_the_previous_state() {
    for journal in ["WAL", "DELETE"] {
        let directory = prepare_refresh(journal);
        let (states, _) = sample_states(&directory);
        // `ulimit -f` counts blocks of 512 bytes.
        let [first_size, last_size] =
            ["before.db", "t.db"].map(|name| directory.get_path(name).metadata().unwrap().len() / 512);
        let mut failure_count = 0;
        for step in 0..5 {
            restore_database(&directory);
            let limit = first_size + (last_size - first_size) * step * step / 20;
            let script = format!("trap '' XFSZ; ulimit -f {limit}; exec \"$0\" refresh t.db");
            let output =
                Command::new("sh").args(["-c", &script, BINARY]).current_dir(directory.get_path("")).output().unwrap();
            assert!(output.status.success() || String::from_utf8_lossy(&output.stderr).contains("full"), "{output:?}");
            assert_eq!(check_recovery(&directory, &states), !output.status.success());
            failure_count += usize::from(!output.status.success());
        }
        assert!(failure_count >= 2, "{journal}");
    }
}
