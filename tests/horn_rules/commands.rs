//! `mine trees --closing`, `predict`, `split` and `score` through the command line.

use crate::common::{TestDirectory, get_dataset_path};

/// Four of five `knows` edges are reciprocated, and the children of `a` are siblings except for one pair.
const PEOPLE: &str = "source,target,label
a,b,knows\nb,a,knows\nc,d,knows\nd,c,knows\ne,f,knows
a,x,has_child\na,y,has_child\na,z,has_child
x,y,sibling_of\ny,x,sibling_of\ny,z,sibling_of\nz,y,sibling_of
";

fn mine_people_graph() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("people.csv", PEOPLE);
    directory.expect_success("mine trees p.db --from people.csv --closing --min-support 4 --min-confidence 0.4");
    directory
}

pub fn import_debian_graph() -> TestDirectory {
    let directory = TestDirectory::default();
    directory.expect_success(&format!("import d.db {} --graph debian", get_dataset_path("debian/edges.csv")));
    directory
}

#[test]
fn rules_are_shown_explained_and_matched() {
    let directory = mine_people_graph();
    assert_eq!(
        directory.query_rows(
            "p.db",
            "SELECT antecedent, label, shape, support, antecedent_support, pca_confidence FROM lode_closing_rules"
        ),
        [
            "x1 <-[knows]- x2|knows|edge|4|5|1",
            "x1 <-[sibling_of]- x2|sibling_of|edge|4|4|1",
            "x1 <-[has_child]- _ -[has_child]-> x2|sibling_of|path|4|9|0.4444444444444444",
        ]
    );
    assert_eq!(
        directory.query_rows("p.db", "SELECT position, label FROM lode_closing_labels WHERE rule_id = 3"),
        ["1|has_child", "2|has_child"]
    );
    assert_eq!(directory.query_value::<i64>("p.db", "SELECT count(*) FROM lode_tree_rules"), 0);
    assert!(
        directory
            .expect_success("explain p.db 1")
            .starts_with("If a node A knows B, then B knows A.\nx1 <-[knows]- x2  =>  x1 -[knows]-> x2\n")
    );
    assert_eq!(directory.expect_success("matches p.db 1 --exceptions --format csv"), "x1,x2\nf,e\n");
    assert_eq!(
        directory
            .expect_success("show p.db --all --contains has_child --sort head_coverage --format csv")
            .lines()
            .count(),
        2
    );
    directory.expect_success("mine trees p.db --closing --counting native");
    assert!(directory.expect_success("explain p.db").contains("FROM count_f"));
    directory.expect_success("mine trees p.db --closing --counting sql");
    let statements = directory.expect_success("explain p.db");
    assert!(statements.contains("JOIN relation_edge") && !statements.contains("count_f"));
}

#[test]
fn predictions_are_listed_stored_replaced_and_dropped() {
    let directory = mine_people_graph();
    let list_stored = || {
        directory.query_rows(
            "p.db",
            "SELECT rank, source, label, target, rules, rule_id, confidence > 0.5 FROM lode_predictions",
        )
    };
    directory.expect_success("predict p.db --no-store");
    assert_eq!(
        directory.expect_success("predict p.db --node e --format csv").lines().nth(1),
        Some("f,knows,e,0.4,1,1,0.8,x1 <-[knows]- x2,\"f, e\"")
    );
    assert_eq!(directory.expect_success("predict p.db --rule 3 --format csv").lines().count(), 3);
    assert!(list_stored().is_empty());

    directory.expect_success("predict p.db");
    assert_eq!(list_stored(), ["1|f|knows|e|1|1|1", "2|x|sibling_of|z|1|3|0", "3|z|sibling_of|x|1|3|0"]);
    assert_eq!(directory.query_rows("p.db", "SELECT rank, rule_id FROM lode_prediction_rules"), ["1|1", "2|3", "3|3"]);
    assert_eq!(directory.expect_success("predict p.db --top 1 --format csv").lines().count(), 2);
    directory.expect_success("predict p.db --max-results 1");
    assert_eq!(directory.query_rows("p.db", "SELECT rank, total FROM lode_predictions"), ["1|3", "2|3", "3|3"]);
    assert!(directory.expect_status(0, "predict p.db --top 1 --no-store").1.contains("Only the best 1 were kept"));

    directory.write_file("more.csv", "source,target,label\nm,n,knows\n");
    directory.expect_success("import p.db more.csv");
    directory.expect_success("predict p.db --graph more");
    assert_eq!(
        list_stored(),
        ["1|f|knows|e|1|1|1", "2|x|sibling_of|z|1|3|0", "3|z|sibling_of|x|1|3|0", "1|n|knows|m|1|1|1"]
    );
    directory.expect_success("drop p.db --graph more");
    assert_eq!(list_stored().len(), 3);
    directory.expect_success("drop p.db --run 1");
    assert_eq!(directory.query_value::<i64>("p.db", "SELECT count(*) FROM lode_prediction"), 0);
}

#[test]
fn score_reports_excluded_edges() {
    let directory = mine_people_graph();
    directory.write_file("later.csv", "source,target,label\nf,e,knows\na,b,knows\nf,stranger,knows\n");
    directory.expect_success("import p.db later.csv");
    let (metrics, remarks) = directory.expect_status(0, "score p.db --held-out later --precision-at 1,2 --format csv");
    let rule_metrics: Vec<_> = metrics.lines().map(|line| line.rsplit_once(',').unwrap().0).collect();
    assert_eq!(
        rule_metrics,
        ["measure,rules", "mrr,0.5", "hits_at_1,0.5", "hits_at_10,0.5", "precision_at_1,1.0", "precision_at_2,0.5"]
    );
    assert!(
        remarks.contains("the graph lacks: 1 edge") && remarks.contains("in the graph already: 1 edge"),
        "{remarks}"
    );

    let (counts, summary) = directory.expect_status(0, "score p.db --graph later --format csv");
    assert!(counts.contains("\n1,0.8,0.0,0,3,") && counts.contains("\n2,1.0,,0,0,"), "{counts}");
    assert!(summary.contains("Of 3 rules listed, the antecedents of 1 match in 'later', and 0 kept"), "{summary}");
}

#[test]
fn invalid_arguments_report_their_cause() {
    let directory = mine_people_graph();
    directory.expect_error(2, "mine trees p.db --closing --mention a", "'--mention");
    directory.expect_error(2, "mine trees p.db --closing --no-rules", "'--no-rules'");
    directory.expect_error(2, "rules p.db", "horn_rules");
    directory.expect_error(2, "predict p.db --at 3", "--at is only for temporal rules");
    directory.expect_error(2, "predict p.db --node nobody", "no node 'nobody'");
    directory.expect_error(2, "score p.db", "--held-out");
    directory.expect_error(1, "score p.db --held-out people", "already has every edge");
    directory.expect_error(2, "split p.db --held-out 0", "leaves one of the two graphs empty");
    directory.expect_error(2, "split p.db --held-out 100%", "leaves one of the two graphs empty");
    directory.expect_success("import p.db people.csv --undirected --graph plain");
    directory.expect_error(2, "predict p.db --graph plain", "'people' is directed and 'plain' is not");
    directory.write_file("other.csv", "source,target\nm,n\n");
    directory.expect_success("import p.db other.csv");
    directory.expect_error(1, "score p.db --held-out other", "do not have the same nodes");
    directory.expect_success("mine trees p.db --graph people --min-support 2 --max-constants 0");
    directory.expect_error(1, "predict p.db", "no rule of run 2 implies an edge");
}

#[test]
fn empty_run_suggests_thresholds() {
    let directory = mine_people_graph();
    assert!(
        directory
            .expect_success("mine trees p.db --closing --min-support 50")
            .contains("highest support of any rule is 4")
    );
    assert!(
        directory
            .expect_success("mine trees p.db --closing --only-labels knows --min-confidence 1")
            .contains("Try --min-confidence 0.1")
    );
    directory.write_file("shop.csv", "source,target\nann,ink\nann,pen\nbob,ink\n");
    assert!(directory.expect_success("mine trees s.db --from shop.csv --closing").contains("Try --max-nodes 4"));
    directory.expect_success("mine trees s.db --closing --max-nodes 4");
    assert!(directory.expect_success("predict s.db --format csv").contains("\nbob,,pen,"));
}

#[test]
fn fully_circular_rule_is_not_highlighted() {
    let directory = TestDirectory::default();
    let rows: String = (0..20).map(|n| format!("student{n},school{n},attends\nschool{n},school{n},campus\n")).collect();
    directory.write_file("schools.csv", format!("source,target,label\n{rows}"));
    let summary = directory.expect_success("mine trees s.db --from schools.csv --closing");
    let sql = "SELECT confidence, circular_support, score FROM lode_closing_rules WHERE label = 'attends'";
    assert_eq!(directory.query_rows("s.db", sql), ["1|20|0"; 2]);
    assert!(!summary.contains("then A attends"), "{summary}");
}

#[test]
fn a_stopped_run_keeps_its_first_rules() {
    let directory = mine_people_graph();
    let command = "mine trees p.db --closing --min-support 4 --min-confidence 0.4 --max-results";
    assert!(directory.expect_status(3, &format!("{command} 2")).0.contains("It has all rules of up to 2 nodes."));
    assert!(directory.expect_status(3, &format!("{command} 1")).0.contains("No level is complete"));
    assert_eq!(
        directory.query_rows("p.db", "SELECT label FROM lode_closing_rules WHERE run_id = 2"),
        ["knows", "sibling_of"]
    );
}

/// This graph has enough sources per relation for the support count to use several threads.
#[test]
fn counting_modes_agree_on_a_real_graph() {
    let directory = import_debian_graph();
    for flags in ["--threads 4", "--counting sql"] {
        directory.expect_success(&format!("mine trees d.db --closing --directions out {flags}"));
    }
    let list_rules = |run: i64| {
        let sql = "SELECT antecedent, label, support, antecedent_support, pca_support FROM lode_closing_rules";
        directory.query_rows("d.db", &format!("{sql} WHERE run_id = {run}"))
    };
    assert!(list_rules(1).len() > 5);
    assert_eq!(list_rules(1), list_rules(2));
}

#[test]
fn score_finds_the_test_graph_and_example_queries_run() {
    let directory = import_debian_graph();
    directory.expect_success("split d.db");
    directory.expect_success("mine trees d.db --graph debian-train --closing");
    assert_eq!(directory.expect_success("score d.db"), directory.expect_success("score d.db --held-out debian-test"));
    directory.expect_error(2, "score d.db --graph debian-test", "pass it as --held-out");
    directory.expect_success("predict d.db");
    directory.expect_success("mine trees d.db --graph debian --closing --no-model");
    assert!(
        directory
            .expect_status(0, "score d.db --graph debian-train --held-out debian-test")
            .1
            .contains("inflates the metrics")
    );
    for query in include_str!("../../sql/examples/closing.sql").split_terminator(";\n") {
        assert!(!directory.query_rows("d.db", query).is_empty(), "{query}");
    }
}

#[test]
fn each_limit_stops_a_run_and_the_message_names_it() {
    let directory = import_debian_graph();
    for (flag, value) in [("--time-limit", "0.1"), ("--memory", "1MB"), ("--max-results", "1")] {
        let unbounded_command = "mine trees d.db --closing --max-nodes 8 --min-support 1 --min-confidence 0";
        let (summary, errors) = directory.expect_status(3, &format!("{unbounded_command} {flag} {value}"));
        assert!(summary.contains(flag) || errors.contains(flag), "{summary}{errors}");
    }
    assert_eq!(directory.query_rows("d.db", "SELECT DISTINCT status FROM lode_runs"), ["stopped"]);
}

#[test]
fn truncated_predictions_record_their_total_and_limits_stop_predict_and_score() {
    let directory = import_debian_graph();
    directory.expect_success("split d.db");
    directory.expect_success("mine trees d.db --graph debian-train --closing --no-model");
    assert!(directory.expect_status(0, "predict d.db --max-results 5").1.contains("Only the best 5 were stored"));
    let sql = "SELECT count(*), min(total) > 100000 FROM lode_predictions";
    assert_eq!(directory.query_rows("d.db", sql), ["5|1"]);
    for command in ["predict", "score"] {
        directory.expect_error(1, &format!("{command} d.db --memory 1kB"), "--memory");
    }
    assert_eq!(directory.query_rows("d.db", sql), ["5|1"]);
}

#[test]
fn split_keeps_reverse_edges_together_and_survives_a_dropped_test_graph() {
    let directory = TestDirectory::default();
    let rows = (0..300).map(|n| (n % 60, (n * 7 + n / 60 + 1) % 60)).map(|(a, b)| format!("{a},{b}\n{b},{a}\n"));
    directory.write_file("both.csv", format!("source,target\n{}", rows.collect::<String>()));
    directory.expect_success("import b.db both.csv");
    directory.expect_success("split b.db --graph both");
    let sql = "SELECT count(*) > 20, count(training.source) FROM lode_edges test LEFT JOIN lode_edges training
               ON training.graph = 'both-train' AND training.source = test.target AND training.target = test.source
               WHERE test.graph = 'both-test'";
    assert_eq!(directory.query_rows("b.db", sql), ["1|0"]);

    directory.expect_success("mine trees b.db --graph both-train --closing");
    let metrics = directory.expect_success("score b.db");
    directory.expect_success("drop b.db --graph both-test");
    directory.expect_success("import b.db both.csv --graph other");
    directory.expect_success("split b.db --graph both");
    assert_eq!(directory.expect_success("score b.db"), metrics);
}
