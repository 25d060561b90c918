//! Tests of the summary's lines and sentences, and of the defaults that shape them.

use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::common::{TestDirectory, get_dataset_path};
use crate::{import_lines, import_orders};

/// Returns the sentences of the numbered lines of `summary`.
fn list_sentences(summary: &str) -> Vec<&str> {
    let lines = summary.lines().filter_map(|line| line.trim_start().split_once(". "));
    lines.filter(|(rank, _)| rank.parse::<u32>().is_ok()).map(|(_, sentence)| sentence).collect()
}

/// Imports mails in a ring of 30 people. Half are answered in the next tick, and a third are also sent as `cc`.
fn import_mails() -> TestDirectory {
    let (mut rng, mut rows) = (ChaCha8Rng::seed_from_u64(1), vec!["source,target,label,time".to_owned()]);
    for _ in 0..900 {
        let (sender, time) = (rng.random_range(0..30), rng.random_range(0..300));
        let receiver = (sender + rng.random_range(1..3)) % 30;
        for (source, target, time) in
            [(sender, receiver, time), (receiver, sender, time + 1)].into_iter().take(rng.random_range(1..=2))
        {
            rows.push(format!("p{source},p{target},to,{time}"));
            rows.extend(rng.random_bool(0.33).then(|| format!("p{source},p{target},cc,{time}")));
        }
    }
    import_lines("g.csv", &rows.join(";"))
}

#[test]
fn labels_of_one_action_give_one_line_and_the_tick_has_a_default() {
    let directory = import_mails();
    let summary = directory.expect_success("mine dynamic g.db");
    assert!(summary.contains("--tick 1 makes"), "{summary}");
    let expected = "When a node has a 'to' link to a second node, then in the next step the second starts a 'to' link back \
 to the first.";
    assert_eq!(list_sentences(&summary), [expected], "{summary}");
    assert!(!summary.contains("Likewise"), "{summary}");
    let query = "SELECT count(*) FROM lode_rules WHERE adjusted_p_value <= 0.05 AND consequent LIKE '%cc%'";
    assert!(directory.query_value::<i64>("g.db", query) >= 3);
}

#[test]
fn ignoring_edge_endings_merges_the_variants_of_a_rule() {
    let directory = import_mails();
    let command = "mine dynamic g.db --tick 1 --min-support 1 --max-edges 2 --max-nodes 2 --time-abstraction all";
    for mode in ["keep", "ignore"] {
        directory.expect_success(&format!("{command} --min-confidence 0 --edge-endings {mode}"));
    }
    let query =
        "SELECT count(*), sum(support), max(antecedent_support), round(sum(expected_support), 6) FROM lode_rules
                 WHERE consequent LIKE '%(+to)%' AND consequent LIKE '%<-%' AND antecedent LIKE '%to%' GROUP BY run_id";
    let rows = directory.query_rows("g.db", query);
    let [kept, ignored] = [0, 1].map(|index| rows[index].split_once('|').unwrap());
    assert_eq!((kept.0, ignored.0, kept.1), ("2", "1", ignored.1));
}

#[test]
fn sentences_name_nodes_by_label_and_state_their_ages() {
    let summary = import_orders().expect_success("mine dynamic g.db");
    let expected = "When a 'closed' node has a 'ships' link to a 'delivered' node (the 'ships' link for 2 steps, the rest \
                    for 1 step), then in the next step the 'closed' node is deleted and the 'delivered' node is deleted.";
    assert_eq!(list_sentences(&summary)[2], expected);
}

#[test]
fn rules_that_differ_only_in_a_label_share_a_line() {
    // Each series has idle nodes, and a node that is relabelled after it gains an edge, at a step of its own.
    let format_series = |index: usize| {
        let idle_nodes = (3..30).map(|node| format!("v {node} idle")).join(";");
        let (label, steps) = (if index.is_multiple_of(3) { "blue" } else { "red" }, "t;".repeat(index / 3 % 6));
        format!("init; v 1 {label}; v 2 B; {idle_nodes}; changes; {steps} t; ae d 1 2 1 x; t; cn 1 done; end")
    };
    let directory = import_lines("g.dgr", &(0..54).map(format_series).join(";"));
    let summary = directory.expect_success("mine dynamic g.db --time-abstraction all");
    assert!(summary.contains("Likewise with 'blue' in place of 'red'"), "{summary}");
}

#[test]
fn node_labels_are_ignored_if_a_node_has_several() {
    let directory = TestDirectory::default();
    directory.write_file("edges.csv", "source,target,time\na,b,0\na,b,2\na,b,4\n");
    directory.write_file("nodes.csv", ":ID,:LABEL\na,Person;Manager\nb,Person\n");
    directory.expect_success("import g.db edges.csv --nodes nodes.csv");
    directory.expect_success("mine dynamic g.db --tick 1 --min-support 2");
    let patterns = directory.query_rows("g.db", "SELECT pattern FROM lode_patterns ORDER BY 1");
    assert_eq!(patterns, ["a -[(+)]-> b", "a -[(-)@1]-> b"]);
    directory.expect_error(2, "mine dynamic g.db --node-labels keep", "the node 'a' has several");
}

#[test]
fn series_that_end_count_against_the_confidence() {
    let series = ["t; cn 1 paid;", "t; cn 1 paid;", "t; cn 1 appealed;", ""];
    let lines = series.map(|last_step| format!("init; v 1 new; changes; t; cn 1 sent; {last_step} end")).join(";");
    let directory = import_lines("g.dgr", &lines);
    directory.expect_success("mine dynamic g.db --min-support 2");
    let query = "SELECT support, antecedent_support FROM lode_rules WHERE consequent LIKE '%paid%'";
    assert_eq!(directory.query_rows("g.db", query), ["2|4"]);
}

#[test]
fn node_names_can_be_labels() {
    let rows = (0..60).flat_map(|case| {
        let activities = if case % 2 == 0 { ["order", "pay"] } else { ["ask", "answer"] };
        activities.into_iter().zip(case..).map(move |(activity, time)| format!("c{case},{activity},{time}"))
    });
    let directory = import_lines("g.csv", &format!("source,target,time;{}", rows.format(";")));
    let summary = directory.expect_success("mine dynamic g.db --node-labels names --tick 1");
    assert!(
        summary.contains("a link to 'ask', then in the next step the node starts a link to 'answer'."),
        "{summary}"
    );
    assert!(summary.contains("'pay' in place of 'answer'"), "{summary}");
    let labels = directory.query_rows("g.db", "SELECT DISTINCT label FROM lode_dynamic_pattern_parts ORDER BY 1");
    assert_eq!(labels, ["", "answer", "ask", "order", "pay"]);
    assert!(directory.expect_success("predict g.db --at 11").contains("c10"));

    let directory = import_lines("g.dgr", &["init; v 1 A; v 2 A; changes; t; ae d 1 1 2 x; end"; 2].join(";"));
    directory.expect_success("mine dynamic g.db --node-labels names --min-support 2 --time-abstraction all");
    assert_eq!(directory.query_rows("g.db", "SELECT pattern FROM lode_patterns"), ["a:1 -[(+x)]-> b:2"]);
}

#[test]
fn an_unexpected_addition_is_an_anomaly() {
    let rows = (1..=20).map(|order| format!("{order},add,o{order},,,new; {},relabel,o{order},,,paid", order + 1));
    let log =
        format!("step,change,node,source,target,label; 0,add,x,,,police; {}; 8,add,,x,o7,flags", rows.format(";"));
    let directory = import_lines("g.csv", &log);
    let summary = directory.expect_success("mine dynamic g.db --min-outlierness 0.9");
    assert!(summary.contains("Saw in addition: b gets linked to a by flags, where b is police."), "{summary}");
    let rows = directory.query_rows(
        "g.db",
        "SELECT anomaly_id, pattern, support, outlierness FROM lode_anomalies WHERE pattern LIKE '%flags%'",
    );
    let (anomaly, row) = rows.iter().exactly_one().unwrap().split_once('|').unwrap();
    assert_eq!(row, "a:(new=>paid)@1 <-[(+flags)]- b:police|1|0.95");
    assert_eq!(
        directory.expect_success(&format!("matches g.db {anomaly} --format csv")).lines().collect_vec(),
        ["step,a,b", "8,o7,x"]
    );
    assert!(directory.expect_success(&format!("export g.db --result {anomaly} --format svg")).contains("police"));
}

#[test]
fn a_change_of_a_placeholder_gets_no_line() {
    for (label, is_listed) in [("draft", true), ("unknown", false)] {
        let rows = (1..=30).flat_map(|step| {
            let next = step + 1;
            [
                format!("{step},add,m{step},{label}; {next},relabel,m{step},final"),
                format!("{step},add,n{step},open; {next},relabel,n{step},closed"),
            ]
        });
        let directory = import_lines("g.csv", &format!("step,change,node,label;{}", rows.format(";")));
        let summary = directory.expect_success("mine dynamic g.db");
        assert_eq!((summary.contains("'closed'"), summary.contains("'final'")), (true, is_listed), "{summary}");
    }
}

#[test]
fn a_slow_reaction_gets_a_longer_default_tick() {
    let (directory, [edges, nodes]) = (TestDirectory::default(), ["ward.csv", "ward-nodes.csv"].map(get_dataset_path));
    let summary = directory.expect_success(&format!("mine dynamic g.db --from {edges} --nodes {nodes}"));
    assert!(summary.contains("--tick 1h makes") && summary.contains("calls a pharmacy"), "{summary}");
}

#[test]
fn a_second_edge_of_a_pair_gets_a_line_only_if_its_direction_matters() {
    for (reply_probability, is_listed) in [(0.0, true), (0.45, false)] {
        let (mut rng, mut rows) = (ChaCha8Rng::seed_from_u64(1), Vec::new());
        for time in (0..400).step_by(2).flat_map(|time| [time; 2]) {
            let [first, second] = [rng.random_range(0..20), rng.random_range(20..40)];
            let [first, second] = if rng.random() { [first, second] } else { [second, first] };
            let [source, target] = if rng.random_bool(reply_probability) { [second, first] } else { [first, second] };
            rows.push(format!("n{first},n{second},asks,{time}; n{source},n{target},pays,{}", time + 1));
            rows.push(format!("m{first},m{second},greets,{time}; m{second},m{first},thanks,{}", time + 1));
        }
        let directory = import_lines("g.csv", &format!("source,target,label,time;{}", rows.iter().format(";")));
        let summary = directory.expect_success("mine dynamic g.db --tick 1 --max-nodes 2");
        assert_eq!(summary.contains("the first pays the second"), is_listed, "{summary}");
    }
}
