//! Tests of the three input formats: their semantics and their error reports.

use crate::{create_input_file, import_lines, import_orders, list_rules};

const CHANGES_QUERY: &str =
    "SELECT step, change, coalesce(node, source || '>' || target), old_label, label FROM lode_changes";

#[track_caller]
fn assert_import_fails(name: &str, lines: &str, line: u32, cause: &str) {
    let directory = create_input_file(name, lines);
    directory.write_file("good.csv", "source,target\na,b\n");
    directory.expect_success("import g.db good.csv");
    let (_, stderr) = directory.expect_status(1, &format!("import g.db {name}"));
    assert!([name, &format!("line {line}:"), cause].iter().all(|part| stderr.contains(part)), "{lines}\n{stderr}");
    let count_query = "SELECT (SELECT count(*) FROM lode_graph), (SELECT count(*) FROM lode_step)";
    assert_eq!(directory.query_rows("g.db", count_query), ["1|0"]);
}

#[test]
fn invalid_dgr_change_reports_its_line_and_imports_nothing() {
    let prefix = "init; v 1 A; v 2 B; u 7 1 2 x; changes; t # 1";
    for (suffix, line, cause) in [
        ("cn 3 C; end", 7, "no node '3'"),
        ("dn 3; end", 7, "no node '3'"),
        ("ce 1 y; end", 7, "no edge '1'"),
        ("de 1; end", 7, "no edge '1'"),
        ("dn 1; cn 2 C; t # 2; de 7; end", 7, "node '1' is deleted, but its edge '7' is still there"),
        ("cn 2 C; dn 1; end", 8, "its edge '7' is still there"),
        ("ae d 8 1 9 x; cn 1 C; end", 7, "node '9', which does not exist"),
        ("dn 1; de 7; t # 2; ce 7 y; end", 10, "node '1', which does not exist"),
        ("an 2 B; end", 7, "node '2' is added, but it already exists"),
        ("end; init; changes; t # 1; cn 1 B; end", 11, "no node '1'"),
        ("ae 8 1 2 x; end", 7, "expected 'u' or 'd'"),
        ("cn 1; end", 7, "expected `cn NODE LABEL`"),
        ("v 3 C; end", 7, "is not valid here"),
        ("cn 1 C", 1, "may be truncated"),
    ] {
        assert_import_fails("bad.dgr", &format!("{prefix}; {suffix}"), line, cause);
    }
}

#[test]
fn invalid_log_row_reports_its_line_and_imports_nothing() {
    let prefix = "step,change,node,source,target,label; 0,add,a,,,A; 0,add,b,,,B; 0,add,,a,b,x; 0,add,,a,b,y";
    for (row, cause) in [
        ("1,relabel,c,,,C", "no node 'c'"),
        ("1,delete,,b,a,", "no such edge"),
        ("1,delete,,a,b,", "several edges join"),
        ("1,add,,a,c,x", "node 'c', which does not exist"),
        ("1,add,,a,,x", "needs a source and a target"),
        ("1,add,c,a,b,x", "either a node, or an edge"),
        ("1,relabel,a,,,", "gives no label"),
        ("1,paint,a,,,C", "is not a change"),
        ("1.5,add,c,,,C", "is not a step"),
        ("-1,add,c,,,C", "is not a step"),
        ("1700000000,add,c,,,C", "number the steps consecutively"),
    ] {
        assert_import_fails("bad.csv", &format!("{prefix}; {row}"), 6, cause);
    }
}

#[test]
fn irregular_changes_are_normalised_with_a_warning() {
    let directory = create_input_file(
        "odd.txt",
        "init; v 1 A; v 2 A; changes; t # 1; dn 1; cn 2 B; cn 2 C; t # 1; cn 1 D; cn 2 C; end",
    );
    let import_report = directory.expect_success("import g.db odd.txt");
    assert!(import_report.contains("line 8: node '2' changes twice"), "{import_report}");
    assert!(import_report.contains("line 10: node '1' is relabelled after it was deleted"), "{import_report}");
    let changes = directory.query_rows("g.db", &format!("{CHANGES_QUERY} WHERE step > 0"));
    assert_eq!(changes, ["1|delete|1|A|", "1|relabel|2|A|C", "2|add|1||D", "2|relabel|2|C|C"]);
}

#[test]
fn node_deletion_in_a_log_deletes_incident_edges() {
    let rows = "Time,Op,Vertex,From,To,Label; 2,remove,a,,,; 0,add,a,,,A; 0,add,b,,,B; 1,add,,a,b,x; 1,add,,b,a,y";
    let changes = import_lines("log.csv", rows).query_rows("g.db", &format!("{CHANGES_QUERY} WHERE step = 2"));
    assert_eq!(changes, ["2|delete|a|A|", "2|delete|a>b|x|", "2|delete|b>a|y|"]);
}

#[test]
fn edge_log_reads_node_labels_from_a_node_table() {
    let directory = create_input_file("log.csv", "step,change,source,target; 1.0,add,a,b; 2E+00,delete,a,b; 4,none,,");
    directory.write_file("nodes.csv", "node,label\na,A\nb,B\n");
    directory.expect_success(
        "mine dynamic g.db --from log.csv --nodes nodes.csv --min-support 1 --confidence steps --min-confidence 0 --time-abstraction all",
    );
    assert_eq!(list_rules(&directory), ["a:A -[(+)]-> b:B|1|0.25", "a:A -[(-)]-> b:B|1|1"]);
}

#[test]
fn timed_edges_with_an_action_column_are_not_a_change_log() {
    let directory = import_lines("edges.csv", "source,target,time,action; a,b,1,like; a,c,2,add");
    assert_eq!(directory.query_rows("g.db", "SELECT count(*) FROM lode_changes"), ["0"]);
    assert_eq!(directory.query_rows("g.db", "SELECT time FROM lode_edges"), ["1", "2"]);
}

#[test]
fn changes_view_round_trips_through_import() {
    let directory = import_orders();
    directory.expect_success("import g.db --graph copy --query 'SELECT * FROM lode_changes'");
    let changes = |graph| directory.query_rows("g.db", &format!("{CHANGES_QUERY} WHERE graph = '{graph}'"));
    assert!(changes("orders").len() > 1_000);
    assert_eq!(changes("copy"), changes("orders"));
}

#[test]
fn ticks_give_the_differences_between_snapshots() {
    let timed = "source,target,label,time,end_time; a,b,x,100,100; a,b,x,105,105; a,b,x,112,112; b,c,y,110,135; a,b,x,131,131; c,c,x,120,120; a,c,y,150,150";
    let directory = create_input_file("timed.csv", timed);
    directory.write_file("nodes.csv", "node,label\na,A\nb,B\nc,C\n");
    let flags = "--min-support 1 --confidence steps --min-confidence 0 --time-abstraction nodes";
    let summary =
        directory.expect_success(&format!("mine dynamic g.db --from timed.csv --nodes nodes.csv --tick 10 {flags}"));
    assert!(summary.contains("1 loop was left out"), "{summary}");

    let steps = "init; v a A; v b B; v c C; d 1 a b x; changes; t; ae d 2 b c y; t; de 1; t; ae d 1 a b x; t; de 1; de 2; t; ae d 3 a c y; end";
    let explicit = import_lines("steps.dgr", steps);
    explicit.expect_success(&format!("mine dynamic g.db {flags}"));
    assert!(list_rules(&directory).contains(&"a:A -[(-x)@2]-> b:B|1|1".to_owned()));
    assert_eq!(list_rules(&directory), list_rules(&explicit));
    let steps_query = "SELECT step, time FROM lode_dynamic_pattern_steps JOIN lode_patterns USING (pattern_id)";
    assert_eq!(directory.query_rows("g.db", &format!("{steps_query} WHERE pattern = 'a:A -[(+y)]-> b:C'")), ["5|150"]);
}

#[test]
fn label_with_change_syntax_is_quoted() {
    let directory = import_lines("g.dgr", "init; v 1 +A; v 2 B; u 1 1 2 x; changes; t; cn 2 B=>C; an 3 A; end");
    directory.expect_success("mine dynamic g.db --min-support 1 --time-abstraction all");
    let patterns = directory.query_rows("g.db", "SELECT pattern FROM lode_patterns ORDER BY 1");
    assert_eq!(patterns, ["a:'+A' -[x]- b:(B=>'B=>C')", "a:(+A)", "a:(B=>'B=>C')"]);
}

#[test]
fn dropping_a_graph_deletes_its_history() {
    let directory = import_orders();
    directory.expect_success("drop g.db --graph orders");
    for table in ["lode_series", "lode_step", "lode_edge_name"] {
        assert_eq!(directory.query_value::<i64>("g.db", &format!("SELECT count(*) FROM {table}")), 0, "{table}");
    }
}

#[test]
fn dgr_file_that_is_not_utf8_is_read_as_windows_1252() {
    let directory = crate::common::TestDirectory::default();
    directory.write_file("g.dgr", b"init\nv 1 {\xaca}\nchanges\nt\ndn 1\nend\n");
    directory.expect_success("import g.db g.dgr");
    assert_eq!(directory.query_rows("g.db", "SELECT label FROM lode_changes WHERE step = 0"), ["{¬a}"]);
}
