//! End-to-end tests of `mine temporal`: expected results, defaults, limits and errors.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixtures::{WARD_FLAGS, create_database, create_ward_database};

const X_THEN_Y: &str = "antecedent = 'u:V -[x]-> a:W' AND consequent = 'u:V -[y]-> a:W'";

fn list_rule_rows(directory: &TestDirectory, database: &str, run: u32) -> Vec<String> {
    let sql = "SELECT antecedent, consequent, support, lift FROM lode_temporal_rules WHERE run_id";
    directory.query_rows(database, &format!("{sql} = {run} ORDER BY rule_id"))
}

#[test]
fn reproduces_the_example_of_the_paper() {
    let format_edges = |label: &'static str, ticks: [&'static str; 3]| {
        (1..)
            .zip(ticks)
            .flat_map(move |(node, digits)| digits.chars().map(move |tick| format!("v{node},w{node},{label},{tick}")))
    };
    let directory = create_database(
        &format_edges("x", ["34", "34", "3"]).chain(format_edges("y", ["24", "1234", "145"])).join(" "),
    );
    let command = "mine temporal g.db --focus V --tick 1 --window 2 --min-lag 0 --max-edges 1 --min-confidence 0.8";
    let format_query = |run| format!("SELECT support, confidence FROM lode_rules WHERE run_id = {run} AND {X_THEN_Y}");
    // 4 of 15 is 26.67%.
    directory.expect_success(&format!("{command} --min-support 26.6%"));
    assert_eq!(directory.query_rows("g.db", &format_query(1)), ["4|0.8"]);
    directory.expect_success(&format!("{command} --min-support 26.7%"));
    assert_eq!(directory.query_rows("g.db", &format_query(2)), [""; 0]);
}

#[test]
fn finds_an_event_whose_parents_are_all_redundant() {
    let directory = create_database("u1,a1,e,1 a1,x1,e,1 u1,a2,e,1 a2,y1,e,1");
    directory.expect_success("mine temporal g.db --focus U --tick 1 --max-edges 4 --min-support 1 --no-rules");
    let edges = "SELECT source, source_label, label, directed, target, target_label FROM lode_temporal_event_edges
                 JOIN lode_patterns USING (pattern_id) WHERE edges = 4 AND pattern NOT LIKE '%b:U%' ORDER BY target";
    assert_eq!(directory.query_rows("g.db", edges), ["u|U|e|1|a|A", "u|U|e|1|b|A", "a|A|e|1|c|X", "b|A|e|1|d|Y"]);
}

#[test]
fn cyclic_event_depends_on_nodes_beyond_max_edges() {
    let ring = (0..40).map(|node| format!("v{node},v{},x,1", (node + 1) % 40));
    let broken_ring = (0..40).filter(|&node| node != 20).map(|node| format!("v{node},v{},x,2", (node + 1) % 40));
    let directory = create_database(&ring.chain(broken_ring).join(" "));
    directory.expect_success("mine temporal g.db --focus-where node=v0 --tick 1 --min-support 1 --no-rules");
    let supports =
        directory.query_rows("g.db", "SELECT nodes, support FROM lode_patterns WHERE edges = 2 ORDER BY nodes");
    assert_eq!(supports, ["2|1", "3|2", "3|2", "3|2"]);
    let cycle: i64 =
        directory.query_value("g.db", "SELECT pattern_id FROM lode_patterns WHERE edges = 2 AND nodes = 2");
    assert_eq!(
        directory.query_rows("g.db", &directory.expect_success(&format!("explain g.db {cycle} --sql"))),
        ["v0|1"]
    );
}

#[test]
fn planted_rules_rank_first_with_the_default_support() {
    for (seed, noise) in [(2, ""), (3, "--nurses 30"), (4, "--nurses 30 --nodes 2000 --edges 20000 --labels 20")] {
        let directory = TestDirectory::default();
        let generated = directory.expect_success(&format!("generate w.db temporal --seed {seed} {noise}"));
        let planted =
            generated.lines().filter_map(|line| Some(line.split_once("of the time: ")?.1)).sorted().collect_vec();
        assert!(
            directory
                .expect_success(&format!("mine temporal w.db {WARD_FLAGS} --max-edges 3"))
                .contains("No support was given, so it used --min-support")
        );
        let top_rules_query =
            "SELECT antecedent || ' => ' || consequent FROM lode_highlights JOIN lode_rules ON rule_id = result_id
                       WHERE rank <= 2 ORDER BY 1";
        assert_eq!(directory.query_rows("w.db", top_rules_query), planted, "seed {seed}");
    }
}

#[test]
fn bundled_ward_equals_the_generator_output() {
    let directory = create_ward_database();
    directory.expect_success("generate generated.db temporal");
    let edges = "SELECT source, target, label, time FROM lode_edges ORDER BY 1, 2, 3, 4";
    assert_eq!(directory.query_rows("ward.db", edges), directory.query_rows("generated.db", edges));
}

#[test]
fn rows_do_not_depend_on_thread_count() {
    let directory = create_ward_database();
    for threads in [1, 5] {
        directory.expect_success(&format!(
            "mine temporal ward.db {WARD_FLAGS} --max-edges 3 --min-confidence 0.2 --threads {threads}"
        ));
    }
    assert!(list_rule_rows(&directory, "ward.db", 1).len() > 100);
    assert_eq!(list_rule_rows(&directory, "ward.db", 1), list_rule_rows(&directory, "ward.db", 2));
}

#[test]
fn stopped_run_stores_valid_rules_with_null_maximal() {
    let directory = create_ward_database();
    let command = format!("mine temporal ward.db {WARD_FLAGS} --max-edges 3 --min-support 5 --min-confidence 0.1");
    directory.expect_success(&command);
    let (summary, _) = directory.expect_status(3, &format!("{command} --max-results 100"));
    assert!(summary.contains("--max-results") && summary.contains("briefs"), "{summary}");
    let stopped = list_rule_rows(&directory, "ward.db", 2);
    assert!(stopped.len() > 30);
    assert_eq!(stopped, list_rule_rows(&directory, "ward.db", 1)[..stopped.len()]);
    assert_eq!(
        directory.query_rows("ward.db", "SELECT DISTINCT maximal FROM lode_temporal_rules WHERE run_id = 2"),
        [""]
    );
    directory.expect_success("drop ward.db --run 1");
    assert_eq!(directory.query_value::<i64>("ward.db", "SELECT count(*) FROM lode_temporal_maximal"), 0);
}

#[test]
fn stopped_maximal_run_stores_the_maximal_rules_of_its_complete_levels() {
    let (directory, summary) = run_until_time_limit();
    let (_, suffix) = summary.split_once("rules that are maximal with --max-edges ").expect(&summary);
    directory.expect_success(&UNBOUNDED_SEARCH.replace("--max-edges 8", &format!("--max-edges {}", &suffix[..1])));
    let (stopped, complete) = (list_rule_rows(&directory, "ward.db", 1), list_rule_rows(&directory, "ward.db", 2));
    assert!(!stopped.is_empty() && complete.starts_with(&stopped));
    assert!(stopped == complete || summary.contains("some of the rules"), "{summary}");
}

#[test]
fn hint_for_many_edge_labels_needs_little_memory() {
    let edges = (0..20_000).map(|index| format!("v{},w{},r{index},{}", index % 4000, index % 7, index % 97)).join(" ");
    let summary =
        create_database(&edges).expect_success("mine temporal g.db --focus V --max-constants 0 --memory 40MB");
    assert!(summary.contains("The highest support of any event is 1."), "{summary}");
}

/// A search that does not terminate within any test timeout.
const UNBOUNDED_SEARCH: &str =
    "mine temporal ward.db --focus nurse --tick 1d --window 2 --max-edges 8 --min-support 1 --maximal";

/// Returns the directory and the summary of an unbounded search that stored a rule. A busy machine needs a longer limit.
fn run_until_time_limit() -> (TestDirectory, String) {
    let mut attempts = [0.5, 2.0, 8.0].into_iter().map(|seconds| {
        let directory = create_ward_database();
        let (summary, _) = directory.expect_status(3, &format!("{UNBOUNDED_SEARCH} --time-limit {seconds}"));
        (directory, summary)
    });
    attempts.find(|(directory, _)| !list_rule_rows(directory, "ward.db", 1).is_empty()).expect("a run stores a rule")
}

#[test]
fn time_and_memory_limits_stop_a_search() {
    let (directory, _) = run_until_time_limit();
    directory.expect_status(3, &format!("{UNBOUNDED_SEARCH} --memory 1MB"));
    assert_eq!(directory.query_rows("ward.db", "SELECT stop_reason FROM lode_runs"), ["time-limit", "memory"]);
    let stored_query = "SELECT count(*) > 0, count(maximal) FROM lode_temporal_rules WHERE run_id = 1";
    assert_eq!(directory.query_rows("ward.db", stored_query), ["1|0"]);
}

#[test]
fn time_limit_covers_loading_and_threshold_selection() {
    let directory = create_ward_database();
    let (summary, _) =
        directory.expect_status(3, "mine temporal ward.db --focus nurse --tick 4h --max-edges 8 --time-limit 0.001");
    let row = directory.query_rows("ward.db", "SELECT stop_reason, patterns > 0 FROM lode_runs");
    // The limit is reached either while the snapshots are built or during threshold selection.
    if summary.contains("The search had not begun") {
        assert_eq!(row, ["time-limit|0"]);
    } else {
        assert!(summary.contains("Threshold selection was stopped"), "{summary}");
        assert_eq!(row, ["time-limit|1"]);
    }

    directory.expect_success("generate large.db temporal --nodes 100000 --edges 1000000");
    directory.expect_error(1, &format!("mine temporal large.db {WARD_FLAGS} --time-limit 0.001"), "raise --time-limit");
    assert_eq!(directory.query_value::<i64>("large.db", "SELECT count(*) FROM lode_runs"), 0);
}

#[cfg(unix)]
#[test]
fn sigint_keeps_partial_results() {
    use std::io::{BufRead, BufReader};
    use std::process::{Command, Stdio};
    let directory = create_ward_database();
    let mut child = directory
        .build_command(&format!("{UNBOUNDED_SEARCH} -v"))
        .stdout(Stdio::null())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("events of size 3")));
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    assert_eq!(child.wait().unwrap().code(), Some(3));
    assert_eq!(
        directory.query_rows("ward.db", "SELECT status, stop_reason, rules > 0 FROM lode_runs"),
        ["stopped|interrupted|1"]
    );
}

#[test]
fn applying_empty_result_hints_produces_rules() {
    let directory = create_ward_database();
    let (mut support, mut confidence, mut hint_count) = ("90%".to_owned(), "0.99".to_owned(), 0);
    while hint_count < 6 {
        let summary = directory.expect_success(&format!(
            "mine temporal ward.db {WARD_FLAGS} --min-support {support} --min-confidence {confidence}"
        ));
        let Some((_, hint)) = summary.split_once(". Try ") else { break };
        for (flag, value) in hint.lines().next().unwrap().split(' ').tuple_windows() {
            let value = value.trim_end_matches([',', '.']).to_owned();
            match flag {
                "--min-support" => support = value,
                "--min-confidence" => confidence = value,
                _ => {}
            }
        }
        hint_count += 1;
    }
    assert!((2..6).contains(&hint_count), "{hint_count} hints");
    assert!(directory.query_value::<i64>("ward.db", "SELECT count(*) FROM lode_rules") > 0);
}

#[test]
fn hint_reports_a_tick_that_is_too_long() {
    let directory = create_ward_database();
    for (flags, hint) in
        [("--tick 1d --max-edges 8", "Try --max-edges 1 --min-support"), ("--tick 52w", "too few ticks")]
    {
        let summary = directory.expect_success(&format!("mine temporal ward.db --focus nurse {flags}"));
        assert!(summary.contains(hint), "{summary}");
    }
}

#[test]
fn the_default_tick_divides_a_window_given_as_a_duration() {
    let directory = create_ward_database();
    assert!(directory.expect_success("mine temporal ward.db --focus nurse").contains("--tick 1h --window 3."));
    assert!(directory.expect_success("mine temporal ward.db --focus nurse --window 90m").contains("--tick 30m."));
}

#[test]
fn suggests_a_duration_for_timestamps_in_seconds() {
    let command = "mine temporal g.db --focus V";
    let seconds = create_database("v1,w1,x,1000000000 v1,w1,y,1010000000");
    assert!(seconds.expect_success(command).contains("Chosen for this graph: --tick 1d "));
    let relative = create_database("v1,w1,x,0 v1,w1,y,10000000");
    assert!(relative.expect_success(command).contains("importing with --time-unit seconds"));
    relative.expect_error(2, &format!("{command} --tick 1d"), "such as --time-unit seconds");
    for summary in [
        seconds.expect_success(&format!("{command} --tick 5000")),
        create_database("v1,w1,x,1990 v1,w1,y,2020").expect_success(command),
    ] {
        assert!(!summary.contains("seconds"), "{summary}");
    }
}

#[test]
fn focus_where_accepts_attributes_names_and_files() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target,time\nann,x,1\nbo,x,1\nbo,x,2\ncy,x,1\ncy,x,2\ncy,x,3\ncy,x,4\n");
    directory.write_file("nodes.csv", "node,label,team\nann,P,red\nbo,P,red\ncy,P,blue\nx,Q,red\n");
    directory.write_file("list.txt", "\u{feff}ann\r\n\r\ncy \r\n");
    directory.expect_success("import g.db edges.csv --nodes nodes.csv");
    let command = "mine temporal g.db --focus P --tick 1 --max-edges 1 --min-support 1 --focus-where";
    for conditions in ["team=red", "'node=bo, cy'", "@list.txt", "@list.txt --focus-where team=red"] {
        directory.expect_success(&format!("{command} {conditions}"));
    }
    assert_eq!(directory.query_rows("g.db", "SELECT support FROM lode_patterns ORDER BY run_id"), ["3", "6", "5", "1"]);
    directory.expect_error(2, &format!("{command} team=green"), "the attributes are: 'team=blue', 'team=red'");
    directory.expect_error(2, &format!("{command} node=x"), "'x', which is not a node with the label 'P'");
    directory.expect_error(
        2,
        &format!("{command} node=ann --focus-where team=blue"),
        "no node with the label 'P' satisfies",
    );
    directory.expect_error(1, &format!("{command} @absent.txt"), "absent.txt");
}

#[test]
fn invalid_options_report_the_cause_and_store_no_run() {
    let directory = create_ward_database();
    for (flags, cause) in [
        ("--focus Nurse", "'patient' (24), 'nurse' (12), 'doctor' (4)"),
        ("--focus visits", "no node has the label 'visits'"),
        ("--max-edges 2", "need one label as --focus"),
        ("--focus nurse --tick 0", "--tick must be greater than 0"),
        ("--focus nurse --tick 1mo", "30d"),
        ("--focus nurse --tick 1h --window 90m", "not a whole number of ticks of 1h"),
        ("--focus nurse --window 0", "increase --window"),
        ("--focus nurse --max-edges 9", "--max-edges"),
        ("--focus nurse --until 2020-01-01", "the first edge is at 2024-03-04"),
        ("--focus nurse --until soon", "soon"),
    ] {
        directory.expect_error(2, &format!("mine temporal ward.db {flags}"), cause);
    }
    assert_eq!(directory.query_value::<i64>("ward.db", "SELECT count(*) FROM lode_runs"), 0);
    create_database("v1,v2,x").expect_error(1, "mine temporal g.db", "no edge of the graph has a time");
}

#[test]
fn billions_of_ticks_are_mined_or_rejected_with_a_valid_suggestion() {
    let sparse_edges = "v1,w1,x,0 v1,w1,y,1 v1,w1,x,2000000000 v1,w1,y,2000000001";
    let command = "mine temporal g.db --focus V --window 1 --min-support 2 --tick";
    let directory = create_database(sparse_edges);
    directory.expect_success(&format!("{command} 1"));
    assert_eq!(directory.query_rows("g.db", &format!("SELECT support FROM lode_rules WHERE {X_THEN_Y}")), ["2"]);
    for extra_edge in ["v1,w1,x,9000000000000000000", "v1,w1,z", "v1,w1,z,0,100000000"] {
        let directory = create_database(&format!("{sparse_edges} {extra_edge}"));
        let (_, error) = directory.expect_status(2, &format!("{command} 1"));
        directory.expect_success(&format!("{command} {}", error.split_once("try --tick ").unwrap().1));
    }
}

#[test]
fn window_longer_than_the_data_does_not_overflow() {
    let directory = create_database("v1,w1,x,1 v1,w1,y,9 v2,w1,x,3");
    directory.expect_success("mine temporal g.db --focus V --tick 1 --window 9223372036854775807 --min-support 1");
    let rule: i64 = directory.query_value("g.db", &format!("SELECT rule_id FROM lode_rules WHERE {X_THEN_Y}"));
    assert_eq!(
        directory.expect_success(&format!("matches g.db {rule} --format csv")),
        "node,triggered,followed,lag\nv1,1,9,8\n"
    );
    assert!(directory.expect_success("predict g.db --format csv").contains("\nv2,u:V -[y]-> a:W,"));
}
