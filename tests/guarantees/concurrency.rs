//! Readers and other writers during a run.

use itertools::Itertools;

use crate::common::{TestDirectory, query_rows};
use crate::fixture::{
    MINERS, Process, UNCOUNTED_ROWS_SQL, assert_intact, import_graph, query_results, query_statuses, write_graph,
};

#[test]
fn readers_and_a_run_do_not_block_each_other() {
    for miner in MINERS {
        let directory = import_graph();
        let reader = directory.open_database("g.db");
        reader.execute_batch("BEGIN").unwrap();
        assert_eq!(query_rows(&reader, "SELECT count(*) FROM lode_runs"), ["0"]);
        let mut run = Process::start_mining(&directory, miner);
        assert!(directory.expect_success("runs g.db").contains("running"));
        assert_eq!(directory.query_value::<i64>("g.db", UNCOUNTED_ROWS_SQL), 0);
        directory.expect_success("show g.db --limit 1");
        assert_eq!(run.send_signal("INT").wait(), Some(3));
        assert_eq!(query_rows(&reader, "SELECT count(*) FROM lode_runs"), ["0"]);
    }
}

#[test]
fn a_second_writer_waits_and_can_be_cancelled() {
    for miner in MINERS {
        let directory = import_graph();
        std::os::unix::fs::symlink("g.db", directory.get_path("link.db")).unwrap();
        let mut first = Process::start_mining(&directory, miner);
        // Suspended, so that it cannot reach a limit.
        first.send_signal("STOP");
        let mut waiting = [miner.get_short_command(), miner.get_short_command().replace("g.db", "link.db")]
            .map(|it| Process::start(&directory, &it));
        waiting.iter_mut().for_each(|writer| writer.wait_for_stderr("waiting for another graphlode"));
        assert_eq!(waiting[0].send_signal("INT").wait(), Some(1));
        assert_eq!(first.send_signal("CONT").send_signal("INT").wait(), Some(3));
        assert_eq!(waiting[1].wait(), Some(0));
        assert_eq!(query_statuses(&directory), ["stopped|interrupted", "complete|"]);
        assert_intact(&directory);
    }
}

#[test]
fn concurrent_writers_on_a_new_file_are_serialised() {
    let (sequential, concurrent) = (import_graph(), TestDirectory::default());
    write_graph(&concurrent);
    let from = "--from edges.csv --nodes nodes.csv --attributes items.csv";
    let mut writers = MINERS.map(|miner| Process::start(&concurrent, &format!("{} {from}", miner.get_short_command())));
    assert_eq!(writers.each_mut().map(Process::wait), [Some(0); MINERS.len()]);
    MINERS.iter().for_each(|miner| drop(sequential.expect_success(&miner.get_short_command())));
    let runs = |directory| (1..=MINERS.len() as i64).map(move |run| query_results(directory, run)).sorted();
    assert!(runs(&sequential).eq(runs(&concurrent)));
    assert_eq!(concurrent.query_rows("g.db", "SELECT graph FROM lode_graphs"), ["edges"]);
    assert_intact(&concurrent);
}

#[test]
fn a_file_that_another_program_has_locked_is_waited_for_and_the_wait_can_be_cancelled() {
    let locks = [("WAL", "BEGIN IMMEDIATE"), ("DELETE", "BEGIN EXCLUSIVE"), ("DELETE", "BEGIN")];
    std::thread::scope(|threads| {
        for (miner, (journal, begin)) in itertools::iproduct!(MINERS, locks) {
            threads.spawn(move || {
                let directory = import_graph();
                let other = directory.open_database("g.db");
                for statement in [&format!("PRAGMA journal_mode = {journal}"), begin, "SELECT * FROM lode_graphs"] {
                    query_rows(&other, statement);
                }
                let waiting = || {
                    let mut writer =
                        Process::start(&directory, &format!("{} --max-results 9", miner.get_short_command()));
                    writer.wait_for_stderr("waiting for another program");
                    writer
                };
                assert_eq!(waiting().send_signal("INT").wait(), Some(1));
                let mut uncancelled = waiting();
                other.execute_batch("COMMIT").unwrap();
                assert_eq!(uncancelled.wait(), Some(3));
                assert_eq!(query_statuses(&directory), ["stopped|max-results"]);
            });
        }
    });
}

#[test]
fn time_limit_ends_a_wait_for_a_lock() {
    let directory = import_graph();
    directory.expect_success(&MINERS[0].get_short_command());
    let commands = [MINERS[0].get_short_command(), "rules g.db".into(), "test g.db".into()];
    let assert_timeout = || {
        for command in &commands {
            directory.expect_error(1, &format!("{command} --time-limit 0.1"), "the time limit was reached");
        }
    };
    let other_program = directory.open_database("g.db");
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    assert_timeout();
    drop(other_program);
    let _other_writer = graphlode::Database::create(directory.get_path("g.db")).unwrap();
    assert_timeout();
}
