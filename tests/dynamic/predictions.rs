//! Tests of `predict` and `score` for dynamic rules.

use itertools::Itertools;

use crate::common::TestDirectory;
use crate::{import_lines, import_orders, list_rules};

fn get_csv_rows(directory: &TestDirectory, command: &str) -> Vec<String> {
    directory.expect_success(&format!("{command} --format csv")).lines().skip(1).map(str::to_owned).collect()
}

/// Returns a change log in which each of `cases` is a series with one node, which has these labels in turn.
fn format_cases(cases: &[&str]) -> String {
    let rows = cases.iter().enumerate().flat_map(|(case, labels)| {
        let format_row =
            move |(step, label)| format!("c{case},{step},{},n,{label}", if step == 0 { "add" } else { "relabel" });
        labels.chars().enumerate().map(format_row)
    });
    format!("series,step,change,node,label\n{}\n", rows.format("\n"))
}

#[test]
fn predict_and_score_apply_the_rules_to_another_graph() {
    let directory = TestDirectory::default();
    directory.write_file("g.csv", format_cases(&["abc", "abc", "abc", "ab"]));
    directory.write_file("later.csv", format_cases(&["abc", "zab", "za"]));
    directory.expect_success("mine dynamic g.db --from g.csv --min-support 2 --no-significance");
    directory.expect_success("import g.db later.csv");
    let list_rows = |command, columns| {
        get_csv_rows(&directory, command).iter().map(|row| row.split(',').take(columns).join(",")).collect_vec()
    };
    assert_eq!(list_rows("predict g.db", 4), ["c3/n,,a:(b=>c)@1,0.75"]);
    assert_eq!(list_rows("predict g.db --graph later", 4), ["c2/n,,a:(a=>b)@1,1.0", "c1/n,,a:(b=>c)@1,0.75"]);
    assert_eq!(list_rows("predict g.db --graph later --node c1/n", 1), ["c1/n"]);
    let scores = get_csv_rows(&directory, "score g.db --graph later");
    let counts = scores.iter().map(|row| row.split(',').skip(3).join(",")).collect_vec();
    assert_eq!(counts, ["3,2,a:(a=>b)@1", "2,1,a:(b=>c)@1"]);
    directory.expect_error(2, "score g.db", "mine with --until");
}

#[test]
fn score_on_the_mined_graph_reproduces_each_confidence() {
    let directory = import_orders();
    directory.expect_success("mine dynamic g.db --no-significance --min-confidence 0");
    let rows = get_csv_rows(&directory, "score g.db --graph orders");
    assert!(rows.len() > 50);
    assert!(rows.iter().all(|row| row.split(',').skip(1).take(2).all_equal()), "{rows:#?}");
}

#[test]
fn predict_names_both_ends_of_a_new_edge() {
    let directory = import_lines("g.csv", "source,target,time; a,b,0; b,a,1; c,d,4; d,c,5; a,c,9");
    directory.expect_success("mine dynamic g.db --tick 1 --min-support 2 --time-abstraction all --no-significance");
    let rule: i64 = directory.query_value("g.db", "SELECT rule_id FROM lode_dynamic_rules WHERE edges = 2");
    assert!(
        get_csv_rows(&directory, &format!("predict g.db --rule {rule}"))
            .iter()
            .exactly_one()
            .unwrap()
            .starts_with("c,a,")
    );
}

#[test]
fn until_leaves_the_later_steps_for_score() {
    let edges = "source,target,time; a,b,0; b,a,1; c,d,4; d,c,5";
    let log = "step,change,node,label; 0,add,m,a; 1,relabel,m,b; 3,add,n,a; 4,relabel,n,b; 5,add,z,z";
    for (earlier, later, flags, pattern, later_counts) in [
        (edges, "a,c,9; c,a,10; b,d,12; a,d,15", "--tick 1", "%<-%", "4,1"),
        (log, "7,add,o,a; 8,relabel,o,b; 9,add,p,a; 10,relabel,p,c", "", "a:(a=>b)", "2,1"),
    ] {
        let command = format!("mine dynamic g.db --min-support 2 --time-abstraction all --no-significance {flags}");
        let (prefix, whole) = (import_lines("g.csv", earlier), import_lines("g.csv", &format!("{earlier}; {later}")));
        prefix.expect_success(&command);
        whole.expect_success(&format!("{command} --until 6"));
        assert_eq!(list_rules(&whole), list_rules(&prefix));
        let rule: i64 =
            whole.query_value("g.db", &format!("SELECT rule_id FROM lode_rules WHERE consequent LIKE '{pattern}'"));
        let row = get_csv_rows(&whole, &format!("score g.db --rule {rule}")).remove(0);
        assert_eq!(row.split(',').skip(3).take(2).join(","), later_counts);
        assert_eq!(get_csv_rows(&whole, "predict g.db --at 6"), get_csv_rows(&prefix, "predict g.db"));
        whole.expect_error(2, "score g.db --since 99", "choose an earlier time");
        whole.expect_error(2, &format!("{command} --until 0"), "no step precedes");
    }
}
