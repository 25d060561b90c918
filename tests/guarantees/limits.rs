//! Runs are repeatable and bounded, and one that a limit stops says so.

use crate::common::TestDirectory;
use crate::fixture::{MINERS, assert_intact, assert_subset, import_graph, query_results, query_statuses};

#[test]
fn rows_are_independent_of_thread_count_and_max_results_stores_a_subset() {
    for miner in MINERS {
        let directory = import_graph();
        directory.expect_success(&format!("{} --threads 1", miner.get_short_command()));
        let complete = query_results(&directory, 1);
        assert!(complete.len() > 1_000, "{miner:?} has only {} results", complete.len());
        directory.expect_success(&format!(
            "{} --threads 3 --max-results {}",
            miner.get_short_command(),
            complete.len()
        ));
        assert!(query_results(&directory, 2) == complete, "{miner:?}");
        for (run, limit) in [(3, 1), (4, complete.len() - 1)] {
            let (summary, _) =
                directory.expect_status(3, &format!("{} --max-results {limit}", miner.get_short_command()));
            assert!(summary.contains("--max-results"), "{summary}");
            assert!((1..=limit).contains(&query_results(&directory, run).len()), "{miner:?}");
            assert_subset(&query_results(&directory, run), &complete);
        }
        assert_eq!(
            query_statuses(&directory),
            ["complete|", "complete|", "stopped|max-results", "stopped|max-results"]
        );
        assert_intact(&directory);
    }
}

#[test]
fn time_and_memory_stop_an_endless_search_and_the_message_names_the_flag() {
    for miner in MINERS {
        let directory = import_graph();
        for (flag, value) in [("--time-limit", "0.1"), ("--memory", "1MB")] {
            let (summary, _) = directory.expect_status(3, &format!("{} {flag} {value}", miner.get_endless_command()));
            assert!(summary.contains(flag), "{summary}");
        }
        assert_eq!(query_statuses(&directory), ["stopped|time-limit", "stopped|memory"]);
        assert_intact(&directory);
    }
}

/// Only tree queries count tuples. The other miners count nodes, steps or ticks, of which there are never that many.
#[test]
fn a_count_past_64_bits_is_omitted_and_such_a_threshold_is_rejected() {
    let (directory, spokes) = (TestDirectory::default(), 6_209u64);
    assert!(i64::try_from(spokes.pow(5)).is_err() && i64::try_from((spokes - 1).pow(5)).is_ok());
    for (spokes, exit, largest) in [(spokes - 1, 0, (spokes - 1).pow(5)), (spokes, 3, spokes.pow(4))] {
        directory.write_file("star.txt", (1..=spokes).map(|spoke| format!("0 {spoke}\n")).collect::<String>());
        let flags = "--min-support 2 --max-nodes 6 --max-constants 0 --directions out --no-rules";
        directory.expect_status(exit, &format!("mine trees g.db --from star.txt {flags}"));
        let latest = "SELECT max(support) FROM lode_patterns WHERE run_id = (SELECT max(run_id) FROM lode_runs)";
        assert_eq!(directory.query_value::<u64>("g.db", latest), largest);
    }
    assert_eq!(query_statuses(&directory), ["complete|", "stopped|overflow"]);
    for miner in MINERS {
        let directory = import_graph();
        directory.expect_error(2, &miner.build_command("--min-support 9223372036854775808"), "--min-support");
        directory.expect_success(
            &miner.build_command("--min-support 9223372036854775807 --max-results 18446744073709551615"),
        );
        assert_eq!(query_results(&directory, 1), [""; 0]);
    }
}

#[test]
fn a_closed_pipe_ends_quietly_with_the_status_of_the_run() {
    for miner in MINERS {
        let directory = import_graph();
        for (arguments, exit) in
            [(format!("{} --max-results 50", miner.get_short_command()), 3), ("runs g.db".to_owned(), 0)]
        {
            let (_, writer) = std::io::pipe().unwrap();
            let output = directory.build_command(&arguments).stdout(writer).output().unwrap();
            assert_eq!((output.status.code(), output.stderr), (Some(exit), Vec::new()), "{arguments}");
        }
    }
}

#[test]
fn a_stop_suggests_min_support_only_for_a_search() {
    let directory = import_graph();
    let (summary, _) = directory.expect_status(3, &format!("{} --max-results 1", MINERS[0].get_short_command()));
    assert!(summary.contains("raise --max-results or --min-support"), "{summary}");
    directory.expect_success("mine trees g.db --closing --min-support 1 --min-confidence 0 --no-significance");
    for command in ["predict g.db", "export g.db -o report.html"] {
        let (_, message) = directory.expect_status(1, &format!("{command} --time-limit 0.000001"));
        assert!(message.trim_end().ends_with("raise --time-limit"), "{command}: {message}");
    }
    assert!(!directory.get_path("report.html").exists());
}
