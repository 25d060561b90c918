//! Tests of `graphlode mine trees` through the binary.

use std::process::Command;

use crate::common::{TestDirectory, get_dataset_path};

#[test]
fn planted_associations_rank_highest() {
    for seed in 1..=3 {
        let directory = TestDirectory::default();
        directory.expect_success(&format!("generate shop.db shop --seed {seed}"));
        let summary: serde_json::Value =
            serde_json::from_str(&directory.expect_success("mine trees shop.db --format json")).unwrap();
        let sentences: Vec<_> =
            summary["highlights"].as_array().unwrap().iter().map(|rule| rule["sentence"].as_str().unwrap()).collect();
        assert_eq!(sentences[0], "If a customer bought 'printer', then that customer bought 'ink'.");
        assert!(
            sentences[1..3].contains(&"If a customer bought 'camera', then that customer bought 'memory card'."),
            "{sentences:?}"
        );
        assert!(
            sentences[1..3].contains(&"If a customer bought 'tent', then that customer bought 'sleeping bag'."),
            "{sentences:?}"
        );
    }
}

#[test]
fn base_rate_is_over_the_nodes_with_the_same_first_edge() {
    let directory = TestDirectory::default();
    // Two of the five buyers bought p. Those two and one other bought q.
    directory.write_file("e.csv", "source,target\na,p\nb,p\na,q\nb,q\nc,q\nd,r\ne,r\n");
    directory.expect_success("mine trees g.db --from e.csv --min-support 2");
    let rule = "SELECT confidence, round(conditional_lift, 4), round(score, 4) FROM lode_tree_rules WHERE antecedent = 'x1 -> ''p''' AND consequent = 'x1 {-> ''p'', -> ''q''}'";
    assert_eq!(directory.query_rows("g.db", rule), [format!("1|{:.4}|{:.4}", 5.0 / 3.0, 2.0 * f64::ln(5.0 / 3.0))]);
}

#[test]
fn an_empty_result_names_the_highest_support() {
    let summary = TestDirectory::default()
        .expect_success(&format!("mine trees g.db --from {} --min-support 100", get_dataset_path("seven-edges.csv")));
    assert!(summary.contains("The highest support of any query is 17. Try --min-support 2"), "{summary}");
}

#[test]
fn default_support_is_reported_and_repeatable() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 150");
    let summary = directory.expect_success("mine trees g.db --max-nodes 4 --no-rules");
    let flags = summary.split_once("so it used ").unwrap().1.split_once('.').unwrap().0;
    directory.expect_success(&format!("mine trees g.db --max-nodes 4 --no-rules {flags}"));
    let patterns =
        |run| directory.query_rows("g.db", &format!("SELECT pattern, support FROM lode_patterns WHERE run_id = {run}"));
    assert!(patterns(1).len() > 1000 && patterns(1) == patterns(2));
}

#[test]
fn label_that_is_no_verb_is_named_as_an_edge() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label\na,c,advice\nb,c,advice\n");
    let summary = directory.expect_success("mine trees g.db --from e.csv --min-support 2");
    assert!(summary.contains("Cases in which a node has an 'advice' edge to 'c'."), "{summary}");
}

#[test]
fn summary_names_the_nodes_with_the_same_neighbours() {
    let directory = TestDirectory::default();
    let group = (0..12).flat_map(|prey| (0..5).map(move |predator| format!("prey{prey},fish{predator}\n")));
    let background = (0..400).map(|edge| format!("a{},b{}\n", edge / 4, edge * 7 % 101));
    directory.write_file("e.csv", format!("source,target\n{}", group.chain(background).collect::<String>()));
    let summary = directory.expect_success("mine trees g.db --from e.csv");
    assert!(summary.contains("These 5 nodes have such edges from exactly the same nodes: 'fish"), "{summary}");
}

#[test]
fn counts_that_overflow_are_omitted() {
    let directory = TestDirectory::default();
    let leaf_count = 6300u64;
    directory.write_file(
        "star.csv",
        (0..leaf_count).fold("source,target\n".to_owned(), |text, leaf| text + &format!("hub,s{leaf}\n")),
    );
    let flags = "--from star.csv --min-support 2 --max-nodes 6 --max-constants 0 --directions out --no-rules";
    directory.expect_status(3, &format!("mine trees g.db {flags}"));
    assert_eq!(directory.query_rows("g.db", "SELECT status, stop_reason FROM lode_runs"), ["stopped|overflow"]);
    assert_eq!(directory.query_value::<u64>("g.db", "SELECT max(support) FROM lode_patterns"), leaf_count.pow(4));
    directory.expect_error(1, r#"count g.db "x {-> a, -> b, -> c, -> d, -> e}""#, "too large for 64 bits");
}

#[test]
fn views_give_constants_labels_and_statements() {
    let directory = TestDirectory::default();
    directory.write_file("e.csv", "source,target,label\na,it's,likes\nb,it's,likes\na,q,owns\nb,q,owns\n");
    directory.expect_success("mine trees g.db --from e.csv --min-support 2");
    let id: i64 = directory.query_value(
        "g.db",
        "SELECT pattern_id FROM lode_patterns WHERE pattern = 'x1 {-[likes]-> ''it''''s'', -[owns]-> ''q''}'",
    );
    assert_eq!(
        directory
            .query_rows("g.db", &format!("SELECT position, node FROM lode_tree_constants WHERE pattern_id = {id}")),
        ["1|it's", "2|q"]
    );
    assert_eq!(
        directory
            .query_rows("g.db", &format!("SELECT kind, position, label FROM lode_tree_labels WHERE pattern_id = {id}")),
        ["edge|1|likes", "edge|2|owns"]
    );
    let template = format!(
        "SELECT template, sql FROM lode_tree_templates JOIN lode_tree_patterns USING (run_id, template_id) WHERE pattern_id = {id}"
    );
    let template = directory.query_rows("g.db", &template).remove(0);
    let (text, sql) = template.split_once('|').unwrap();
    assert_eq!(text, "x1 {-[l1]-> c1, -[l2]-> c2}");
    assert!(directory.query_rows("g.db", sql).contains(&"it's|q|likes|owns|2".to_owned()), "{sql}");
    assert!(directory.expect_success("explain g.db --run 1").contains(&format!("{text}\nCREATE TEMP TABLE f")));
}

#[test]
fn invalid_options_report_the_cause() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 50");
    directory.expect_error(2, "mine trees g.db --min-support 0.05", "write 5%");
    directory.expect_error(2, "mine trees g.db --max-nodes 1", "--max-nodes must be from 2");
    directory.expect_error(2, "mine trees g.db --mention Printr", "did you mean 'printer'");
    directory.expect_error(2, "mine trees g.db --only-labels bough", "did you mean 'bought'");
    directory.expect_error(2, "mine trees g.db --only-labels bought --labels nodes", "--labels excludes");
    directory.expect_error(1, "rules g.db", "no run yet");
    assert_eq!(directory.query_value::<u64>("g.db", "SELECT count(*) FROM lode_runs"), 0);
}

#[test]
fn the_example_queries_run() {
    let directory = TestDirectory::default();
    directory.expect_success("generate shop.db shop --customers 500");
    directory.expect_success("mine trees shop.db");
    for query in include_str!("../../sql/examples/trees.sql").split(";\n").filter(|query| !query.trim().is_empty()) {
        assert!(!directory.query_rows("shop.db", query).is_empty(), "{query}");
    }
}

#[test]
#[ignore = "needs the sqlite3 shell"]
fn explained_selects_give_the_support_in_the_stock_shell() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 40 --products 8");
    directory.expect_success("mine trees g.db --min-support 3 --max-nodes 4 --labels both --no-rules");
    let sample = directory.query_rows(
        "g.db",
        "SELECT pattern_id, support FROM lode_patterns ORDER BY pattern_id * 7919 % 1009, pattern_id LIMIT 40",
    );
    assert_eq!(sample.len(), 40);
    for (id, support) in sample.iter().map(|row| row.split_once('|').unwrap()) {
        let select = directory.expect_success(&format!("explain g.db {id} --sql"));
        let shell = Command::new("sqlite3").arg(directory.get_path("g.db")).arg(&select).output().unwrap();
        assert_eq!(String::from_utf8(shell.stdout).unwrap().lines().count().to_string(), support, "{select}");
    }
}

#[test]
fn highlights_contain_each_conclusion_once() {
    let directory = TestDirectory::default();
    // Three disjoint groups of 40 buyers each buy a distinct product, and all three groups buy batteries. The other
    // buyers buy two unrelated products, so that the degrees do not explain the rules.
    let rows = (0..600).map(|buyer| match buyer / 40 {
        group @ 0..3 => format!("b{buyer},toy {group}\nb{buyer},batteries\n"),
        group => format!("b{buyer},toy {group}\nb{buyer},snack {}\n", buyer % 40),
    });
    directory.write_file("e.csv", rows.fold("source,target\n".to_owned(), |text, row| text + &row));
    let summary = directory.expect_success("mine trees g.db --from e.csv");
    assert_eq!(summary.matches("then that node links to 'batteries'").count(), 1, "{summary}");
}

/// The oracle's graphs are too small for the bitmaps that count a hub's neighbours by label.
#[test]
fn counting_modes_agree_on_labelled_hubs() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db shop --customers 300");
    let [auto, sql] = [(1, "auto"), (2, "sql")].map(|(run, counting)| {
        directory.expect_success(&format!("mine trees g.db --min-support 20 --no-rules --counting {counting}"));
        directory.query_rows("g.db", &format!("SELECT pattern, support FROM lode_patterns WHERE run_id = {run}"))
    });
    assert!(auto.iter().any(|row| row.starts_with("x1 -[bought]-> _ <-[bought]- x2|")));
    assert_eq!(auto, sql);
}

#[test]
fn nodes_with_the_same_hubs_are_each_counted() {
    let directory = TestDirectory::default();
    let hub_pairs = [[0, 1], [0, 2], [0, 3], [1, 2], [1, 3], [2, 3]];
    let edges = (0..900).flat_map(|leaf| hub_pairs[leaf % 6].map(|hub| format!("leaf{leaf},hub{hub}\n")));
    directory.write_file("e.csv", format!("source,target\n{}", edges.collect::<String>()));
    directory.expect_success("mine trees g.db --from e.csv --min-support 1000 --max-constants 0");
    // Each leaf shares a hub with five of the six kinds of leaves.
    let sql = "SELECT support FROM lode_patterns WHERE pattern = 'x1 -> _ <- x2'";
    assert_eq!(directory.query_value::<u64>("g.db", sql), 900 * 750);
}
