//! Graphs at the extremes, names that look like code, and graphs that are replaced.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::fixture::{IMPORT_COMMAND, MINERS, assert_intact, import_graph, query_results, query_statuses};

#[test]
fn empty_and_one_node_graphs_give_a_complete_run_or_a_specific_error() {
    for (edges, nodes) in [("", ""), ("", "a,person\n"), ("a,a,1\n", "a,person\n"), ("a,b,1\n", "a,person\n")] {
        for (miner, support) in itertools::iproduct!(MINERS, ["", "--min-support 2", "--min-support 100%"]) {
            let directory = TestDirectory::default();
            directory.write_file("edges.csv", format!("source,target,time\n{edges}"));
            directory.write_file("nodes.csv", format!("node,label\n{nodes}"));
            let command = miner.build_command(&format!("--from edges.csv --nodes nodes.csv {support}"));
            let output = directory.run_command(&command);
            if output.status.success() {
                assert_eq!(query_statuses(&directory), ["complete|"]);
                directory.expect_success("show g.db");
            } else {
                let message = String::from_utf8_lossy(&output.stderr);
                let cause = message.split_once("error: ").unwrap_or_default().1;
                let names_cause = ["time", "steps", "label", "attribute"].iter().any(|what| cause.contains(what));
                assert!(matches!(output.status.code(), Some(1 | 2)) && names_cause, "{command}: {message}");
                assert_eq!(query_statuses(&directory), [""; 0]);
            }
        }
    }
}

const HOSTILE_PREFIX: &str = "'); DROP TABLE lode_run; -- \"<b>&amp;</b>\\ {?1, %_$} \u{1b}[31m\n=é 🦀";

/// Puts the hostile text before each name in the first columns, which keeps their order.
fn add_hostile_prefix(directory: &TestDirectory, file: &str, columns: usize) {
    let text = std::fs::read_to_string(directory.get_path(file)).unwrap();
    let mut writer = csv::Writer::from_path(directory.get_path(file)).unwrap();
    for (number, line) in text.lines().enumerate() {
        let prefix = |column| if number > 0 && column < columns { HOSTILE_PREFIX } else { "" };
        writer.write_record(line.split(',').enumerate().map(|(column, cell)| [prefix(column), cell].concat())).unwrap();
    }
}

#[test]
fn names_stay_text() {
    let (plain, hostile) = (import_graph(), import_graph());
    for (file, columns) in [("edges.csv", 3), ("nodes.csv", 1), ("items.csv", 2)] {
        add_hostile_prefix(&hostile, file, columns);
    }
    hostile.expect_success(&format!("{IMPORT_COMMAND} --replace"));
    assert_eq!(hostile.query_rows("g.db", "SELECT min(node) FROM lode_nodes"), [format!("{HOSTILE_PREFIX}n0")]);
    for (run, miner) in (1..).zip(MINERS) {
        plain.expect_success(&miner.get_untested_command());
        let mut printed = hostile.expect_success(&miner.get_untested_command()) + &hostile.expect_success("show g.db");
        let supports = ["patterns", "rules"]
            .map(|kind| format!("SELECT support FROM lode_{kind} WHERE run_id = {run} ORDER BY 1"));
        assert!(
            supports.iter().all(|sql| plain.query_rows("g.db", sql) == hostile.query_rows("g.db", sql)),
            "{miner:?}"
        );
        for id in
            hostile.query_rows("g.db", &format!("SELECT result_id FROM lode_highlights WHERE run_id = {run} LIMIT 2"))
        {
            let [explain, matches] = ["explain", "matches"].map(|command| format!("{command} g.db {id}"));
            printed += &[&explain, &matches].map(|command| hostile.expect_success(command)).concat();
            let json = |command| -> serde_json::Value {
                serde_json::from_str(&hostile.expect_success(&format!("{command} --format json"))).unwrap()
            };
            let as_csv = hostile.expect_success(&format!("{matches} --format csv"));
            let records = csv::Reader::from_reader(as_csv.as_bytes()).into_records().map(Result::unwrap).collect_vec();
            assert_eq!(records.len(), json(&matches).as_array().unwrap().len());
            assert!(records.iter().flatten().any(|cell| cell.contains(HOSTILE_PREFIX)), "{as_csv}");
            if let Some(sql) = json(&explain)["sql"].as_str() {
                assert!(!hostile.query_rows("g.db", sql).is_empty(), "{sql}");
            }
        }
        assert!(printed.contains("<b>&amp;</b>"), "{miner:?}");
        assert_eq!(printed.lines().find(|line| line.contains('\u{1b}')), None);
    }
    assert_intact(&hostile);
}

#[test]
fn results_keep_their_meaning_when_the_graph_is_replaced() {
    for miner in MINERS {
        let directory = import_graph();
        directory.expect_success(&miner.get_untested_command());
        let id: i64 = directory.query_value("g.db", "SELECT result_id FROM lode_highlights LIMIT 1");
        let query_run =
            || (query_results(&directory, 1), directory.expect_success(&format!("matches g.db {id} --format csv")));
        let before = query_run();
        directory.write_file("edges.csv", "source,target\nx,y\n");
        directory.expect_success("import g.db edges.csv --replace");
        assert!(query_run() == before, "{miner:?}");
        directory.expect_error(1, "drop g.db --graph edges@1", "--with-runs");
        directory.expect_success("drop g.db --graph edges");
        assert!(query_run() == before, "{miner:?}");
        directory.expect_success("drop g.db --run 1");
        directory.expect_success(&miner.get_short_command());
        directory.expect_error(1, &format!("explain g.db {id}"), "there is no pattern");
    }
}

#[test]
fn user_name_with_a_version_suffix_is_not_an_older_version() {
    let directory = TestDirectory::default();
    directory.write_file("old.csv", "source,target\na,b\n");
    directory.write_file("new.csv", "source,target\na,c\n");
    directory.expect_success("import g.db old.csv --graph sales@2024");
    directory.expect_success("import g.db new.csv --graph sales");
    directory.expect_error(2, "mine trees g.db", "several graphs");
    directory.expect_success("import g.db old.csv --graph sales --replace");
    let sql = "SELECT graph, target FROM lode_edges ORDER BY 1";
    assert_eq!(directory.query_rows("g.db", sql), ["sales|b", "sales@2024|b"]);
}

#[test]
fn mining_from_the_same_edges_keeps_the_graph_with_its_node_data() {
    let directory = import_graph();
    let sql = "SELECT graph, node_labels FROM lode_graphs ORDER BY 1";
    for files in ["--from edges.csv", "--from edges.csv --nodes nodes.csv"] {
        directory.expect_success(&format!("mine trees g.db --min-support 70 {files}"));
        assert_eq!(directory.query_rows("g.db", sql), ["edges|2"]);
    }
    directory.write_file("other.csv", "node,label\nn1,robot\n");
    directory.expect_success("mine trees g.db --min-support 70 --from edges.csv --nodes other.csv");
    assert_eq!(directory.query_rows("g.db", sql), ["edges|1", "edges@1|2"]);
}

#[test]
fn invalid_options_are_rejected_before_the_import() {
    let directory = TestDirectory::default();
    crate::fixture::write_graph(&directory);
    for arguments in [
        "trees --max-nodes 99",
        "trees --closing --max-nodes 99",
        "approx --max-nodes 99",
        "closed --bins 0",
        "temporal --max-edges 99",
        "dynamic --alpha 0",
    ] {
        directory.expect_error(2, &format!("mine {arguments} g.db --from edges.csv"), "--");
        assert!(!directory.get_path("g.db").exists(), "{arguments}");
    }
}

#[test]
fn an_option_that_the_imported_graph_rejects_leaves_the_stored_graph_in_place() {
    let directory = TestDirectory::default();
    directory.write_file("old.csv", "source,target\na,b\n");
    directory.write_file("new.csv", "source,target\na,b\nb,c\n");
    directory.expect_success("import g.db old.csv --graph g");
    for flags in ["trees --mention nobody", "trees --where 'size > 1'", "trees --only-labels none"] {
        directory.expect_error(2, &format!("mine {flags} g.db --graph g --from new.csv"), "The import is undone");
        assert_eq!(directory.query_rows("g.db", "SELECT graph, edges, version_of FROM lode_graphs"), ["g|1|"]);
    }
}
