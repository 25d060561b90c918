//! Large and intractable searches: limits, SIGINT, the default threshold and determinism.

use itertools::Itertools;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

/// Each edge and each (node, item) pair is present independently, with the given probability.
fn import_random_graph(
    node_count: usize,
    edge_probability: f64,
    item_count: usize,
    item_probability: f64,
) -> TestDirectory {
    let (directory, mut rng) = (TestDirectory::default(), ChaCha8Rng::seed_from_u64(7));
    let edges = (0..node_count).array_combinations().filter(|_| rng.random_bool(edge_probability));
    directory
        .write_file("edges.csv", format!("source,target\n{}\n", edges.map(|[a, b]| format!("{a},{b}")).join("\n")));
    let pairs = (0..node_count).cartesian_product(0..item_count).filter(|_| rng.random_bool(item_probability));
    directory.write_file(
        "items.csv",
        format!("node,attribute\n{}\n", pairs.map(|(node, item)| format!("{node},i{item}")).join("\n")),
    );
    directory.expect_success("import g.db edges.csv --attributes items.csv");
    directory
}

/// A separate triangle with an item of its own gives every mode a rule at level 2.
fn import_graph_with_short_rule() -> TestDirectory {
    let directory = import_random_graph(80, 0.22, 24, 0.55);
    for (file, rows) in [("edges.csv", "x,y\ny,z\nz,x\n"), ("items.csv", "x,i0\ny,i0\nz,i0\nx,rare\ny,rare\nz,rare\n")]
    {
        directory.write_file(file, std::fs::read_to_string(directory.get_path(file)).unwrap() + rows);
    }
    directory.expect_success("import g.db edges.csv --attributes items.csv --replace");
    directory
}

fn query_latest_run(directory: &TestDirectory, columns: &str) -> String {
    directory.query_rows("g.db", &format!("SELECT {columns} FROM lode_runs ORDER BY run_id DESC LIMIT 1")).concat()
}

fn create_hard_instances() -> [(TestDirectory, &'static str); 2] {
    [
        (import_random_graph(300, 0.1, 2, 0.5), "--abstraction club:60"),
        (import_random_graph(300, 0.9, 2, 0.5), "--abstraction clique:55"),
    ]
}

#[test]
fn hard_instances_stop_at_the_time_limit() {
    for (directory, options) in create_hard_instances() {
        for support in ["--min-support 1", ""] {
            directory.expect_status(3, &format!("mine closed g.db {options} {support} --time-limit 0.1"));
            assert_eq!(query_latest_run(&directory, "status, stop_reason"), "stopped|time-limit");
        }
    }
}

#[cfg(unix)]
#[test]
fn hard_instances_stop_on_sigint() {
    use std::process::{Command, Stdio};
    for (directory, options) in create_hard_instances() {
        let mut command =
            directory.build_command(&format!("mine closed g.db {options} --min-support 1 --time-limit 60"));
        let mut child = command.stdout(Stdio::null()).spawn().unwrap();
        while query_latest_run(&directory, "status").is_empty() && child.try_wait().unwrap().is_none() {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
        assert_eq!(child.wait().unwrap().code(), Some(3));
        assert_eq!(query_latest_run(&directory, "status, stop_reason"), "stopped|interrupted");
    }
}

/// Returns the results of `run` in id order, with ids relative to its first id.
fn query_results(directory: &TestDirectory, run: usize) -> Vec<String> {
    let first_id = format!("(SELECT first_id FROM lode_run WHERE id = {run})");
    let patterns =
        format!("SELECT pattern, detail, expected_support, p_value FROM lode_pattern WHERE run_id = {run} ORDER BY id");
    let rules =
        format!("SELECT antecedent, consequent_id - {first_id} FROM lode_rule WHERE run_id = {run} ORDER BY id");
    [patterns, rules].iter().flat_map(|sql| directory.query_rows("g.db", sql)).collect()
}

#[test]
fn rows_are_independent_of_thread_count_and_a_run_stopped_among_its_rules_completes_a_level() {
    for mode in ["", "--local"] {
        let directory = import_graph_with_short_rule();
        let arguments = format!("mine closed g.db --abstraction core:1 --min-support 3 {mode}");
        directory.expect_success(&format!("{arguments} --threads 1"));
        let (expected, pattern_count) =
            (query_results(&directory, 1), query_latest_run(&directory, "patterns").parse::<usize>().unwrap());
        assert!(
            pattern_count > 10_000 && expected.len() > pattern_count + 700,
            "{pattern_count} of {} are too few for several tasks",
            expected.len()
        );
        directory.expect_success(&format!("{arguments} --threads 3"));
        assert!(query_results(&directory, 2) == expected);
        let limit = pattern_count + 700;
        let (summary, _) = directory.expect_status(3, &format!("{arguments} --max-results {limit}"));
        let stored = query_results(&directory, 3);
        assert!(stored.len() == limit && stored[..pattern_count] == expected[..pattern_count]);
        assert!(
            stored[pattern_count..].iter().all_unique()
                && stored[pattern_count..].iter().all(|rule| expected.contains(rule))
        );
        let level = parse_complete_level(&summary);
        let expected = query_level(&directory, 1, level);
        assert!(!expected[1].is_empty() && query_level(&directory, 3, level) == expected, "{summary}");
        let complete_results = query_results(&directory, 1);
        directory.expect_success(&format!("{arguments} --max-results {}", complete_results.len()));
        assert!(query_results(&directory, 4) == complete_results);
    }
}

/// Each node lacks one item, so every item set except the full one is closed. The item that all nodes have gives each
/// of them a rule, which exceeds one batch of candidates.
#[test]
fn no_pattern_or_rule_is_lost_between_tasks() {
    let directory = TestDirectory::default();
    let pairs = (0..17).cartesian_product(0..18).filter(|(node, item)| node != item);
    directory.write_file(
        "items.csv",
        format!("node,attribute\n{}\n", pairs.map(|(node, item)| format!("{node},i{item}")).join("\n")),
    );
    directory.write_file("edges.csv", "source,target\n0,0\n");
    directory.expect_success("mine closed g.db --from edges.csv --attributes items.csv --min-support 1");
    let counts_sql = "SELECT count(*), count(DISTINCT antecedent_and_pattern), min(consequent), max(consequent)
                    FROM (SELECT antecedent || consequent_id AS antecedent_and_pattern, consequent FROM lode_rules)";
    assert_eq!(directory.query_rows("g.db", counts_sql), ["131071|131071|{i17}|{i17}"]);
    assert_eq!(
        directory.query_value::<i64>("g.db", "SELECT count(DISTINCT pattern) FROM lode_patterns"),
        (1 << 17) - 1
    );
}

#[test]
fn default_support_bounds_a_dense_search_and_is_deterministic() {
    let directory = import_random_graph(200, 0.02, 60, 0.6);
    let mine_with_default_support = |threads: usize| {
        directory.expect_success(&format!("mine closed g.db --threads {threads}"));
        ["options ->> 'min_support'", "patterns"]
            .map(|column| query_latest_run(&directory, column).parse::<u64>().unwrap())
    };
    let [support, pattern_count] = mine_with_default_support(1);
    assert!(support > 2 && (5_000..=50_000).contains(&pattern_count), "{support}, {pattern_count}");
    assert_eq!(mine_with_default_support(3), [support, pattern_count]);
}

#[test]
fn top_prunes_an_intractable_search() {
    let directory = import_random_graph(400, 0.0, 200, 0.6);
    directory.expect_success("mine closed g.db --min-support 1 --top 5 --time-limit 60");
    assert_eq!(query_latest_run(&directory, "status, patterns"), "complete|5");
    directory.expect_status(3, "mine closed g.db --min-support 1 --top 1000000000 --max-results 5 --time-limit 60");
    assert_eq!(query_latest_run(&directory, "stop_reason, patterns"), "max-results|5");
    assert_eq!(query_results(&directory, 2), query_results(&directory, 1)[..5]);
}

/// Returns the level that the summary of a stopped run reports as complete.
fn parse_complete_level(summary: &str) -> usize {
    let (_, suffix) = summary.split_once("with at most ").unwrap_or_else(|| panic!("{summary}"));
    suffix.split(' ').next().unwrap().parse().unwrap()
}

/// Returns the patterns and rules of `run` with at most `max_len` items, sorted and without ids.
fn query_level(directory: &TestDirectory, run: usize, max_len: usize) -> [Vec<String>; 2] {
    let filter = format!("WHERE p.run_id = {run} AND p.items <= {max_len} ORDER BY 1, 2, 3, 4, 5");
    let columns = "p.pattern, p.support, p.modularity";
    [
        format!("SELECT {columns}, p.p_value, p.expected_support FROM lode_closed_patterns p {filter}"),
        format!("SELECT {columns}, u.antecedent, u.p_value FROM lode_closed_rules u JOIN lode_closed_patterns p USING (pattern_id) {filter}"),
    ]
    .map(|sql| directory.query_rows("g.db", &sql))
}

#[test]
fn run_stopped_by_max_results_has_the_rules_of_its_complete_levels() {
    for options in ["--abstraction core:2", "--abstraction core:1 --local"] {
        let directory = import_graph_with_short_rule();
        let arguments = format!("mine closed g.db {options} --min-support 3");
        directory.expect_success(&arguments);
        let (summary, _) = directory.expect_status(3, &format!("{arguments} --max-results 3000"));
        let level = parse_complete_level(&summary);
        let expected = query_level(&directory, 1, level);
        assert!(level >= 2 && !expected[1].is_empty(), "{summary}");
        assert!(query_level(&directory, 2, level) == expected);
        assert_eq!(query_latest_run(&directory, "patterns + rules"), "3000");
        let ([all_patterns, _], [patterns, rules]) = (query_level(&directory, 1, 24), query_level(&directory, 2, 24));
        let mut remaining = all_patterns.iter();
        assert!(patterns.iter().all(|pattern| remaining.contains(pattern)) && rules == expected[1]);
    }
}

#[test]
fn run_stopped_by_time_has_the_rules_of_its_complete_levels() {
    // The second run is stopped during the threshold selection.
    for min_support in ["--min-support 2", ""] {
        let directory = import_random_graph(120, 0.08, 60, 0.6);
        let arguments = format!("mine closed g.db --abstraction core:2 {min_support} --time-limit 0.1");
        let (summary, _) = directory.expect_status(3, &arguments);
        let level = parse_complete_level(&summary);
        let min_support = query_latest_run(&directory, "options ->> 'min_support'");
        let arguments =
            format!("mine closed g.db --abstraction core:2 --min-support {min_support} --max-results 20000");
        let reference_summary = String::from_utf8(directory.run_command(&arguments).stdout).unwrap();
        assert!(reference_summary.contains("complete)") || parse_complete_level(&reference_summary) >= level);
        let expected = query_level(&directory, 2, level);
        assert!(expected[0].len() > 1 && query_level(&directory, 1, level) == expected, "{summary}");
    }
}

/// The item that all nodes have gives every pattern a rule.
#[test]
fn stopped_run_with_top_has_the_rules_of_its_complete_levels() {
    let directory = import_random_graph(120, 0.0, 60, 0.6);
    let common_rows = (0..120).map(|node| format!("{node},common\n")).collect::<String>();
    directory.write_file("items.csv", std::fs::read_to_string(directory.get_path("items.csv")).unwrap() + &common_rows);
    directory.expect_success("import g.db edges.csv --attributes items.csv --replace");
    let (summary, _) = directory
        .expect_status(3, "mine closed g.db --min-support 1 --top 9000000 --time-limit 0.01 --no-significance");
    let level = parse_complete_level(&summary);
    directory.expect_status(3, "mine closed g.db --min-support 1 --max-results 20000 --no-significance");
    let expected = query_level(&directory, 2, level);
    assert!(expected[1].len() > 60 && query_level(&directory, 1, level) == expected, "{summary}");
}

/// The 24 copies of each of 5 items give the 31 patterns millions of minimal generators.
#[test]
fn run_stopped_by_time_among_its_rules_has_those_of_its_complete_levels() {
    let directory = TestDirectory::default();
    let pairs = (1..32).cartesian_product(0..5 * 24).filter(|(node, item)| node >> (item % 5) & 1 == 1);
    directory.write_file(
        "items.csv",
        format!("node,attribute\n{}\n", pairs.map(|(node, item)| format!("{node},i{item}")).join("\n")),
    );
    directory.write_file("edges.csv", "source,target\n1,1\n");
    let (summary, _) = directory
        .expect_status(3, "mine closed g.db --from edges.csv --attributes items.csv --min-support 1 --time-limit 1");
    let level = parse_complete_level(&summary);
    let sql = format!(
        "SELECT count(*), count(DISTINCT antecedent) FROM lode_closed_rules JOIN lode_closed_patterns USING (pattern_id)
         WHERE items <= {level}"
    );
    let rule_count = [5 * 24, 5 * 24 + 10 * 24 * 24][level / 24 - 1];
    assert_eq!(directory.query_rows("g.db", &sql), [format!("{rule_count}|{rule_count}")], "{summary}");
}
