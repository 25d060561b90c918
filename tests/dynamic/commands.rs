//! End-to-end tests of the binary: known results, planted results, defaults, limits and errors.

use graphlode::Database;
use graphlode::miners::dynamic::{Effect, ElementChange, load_transition};
use itertools::Itertools;

use crate::common::TestDirectory;
use crate::{import_lines, import_orders, list_rules};

const PACKING_RULE: &str = "a:(placed=>packed)@1 <-[pays@-1]- b:(pending=>cleared)@1, a -[(+ships)]-> c:(+ready)";
const DELIVERY_RULE: &str =
    "a:(packed=>closed)@1 -[ships@-1]-> b:(ready=>delivered)@1, a <-[(-pays)@2]- c:(-cleared)@1";
const REMOVAL_RULE: &str = "a:(-closed)@1 -[(-ships)@2]-> b:(-delivered)@1";

/// Mines the orders dataset with anomalies. Returns the directory and the id of the rule `PACKING_RULE`.
fn mine_orders() -> (TestDirectory, i64) {
    let directory = import_orders();
    directory.expect_success("mine dynamic g.db --min-support 50% --min-outlierness 0.9");
    let rule =
        directory.query_value("g.db", &format!("SELECT rule_id FROM lode_rules WHERE consequent = '{PACKING_RULE}'"));
    (directory, rule)
}

#[test]
fn empty_steps_count_and_a_disconnected_antecedent_is_matched_injectively() {
    let directory = import_lines("g.dgr", "init; v 1 A; v 2 A; changes; t; ae u 1 1 2 x; t; t; de 1; dn 2; t; t; end");
    directory.expect_success(
        "mine dynamic g.db --confidence steps --min-support 20% --min-confidence 0 --time-abstraction all",
    );
    // Two nodes A exist before three of the steps, one before all five, and the edge before two.
    assert_eq!(list_rules(&directory), ["a:(-A)|1|0.2", "a:A -[(+x)]- b:A|1|0.33", "a:A -[(-x)]- b:(-A)|1|0.5"]);
}

#[test]
fn planted_rules_and_anomalies_rank_first_with_the_default_support() {
    for (seed, size_flags) in [(2, ""), (3, "--steps 200 --orders 12"), (4, "--steps 3000 --orders 1 --customers 5000")]
    {
        let directory = TestDirectory::default();
        let generated =
            directory.expect_success(&format!("generate g.db dynamic --seed {seed} --anomalies 9 {size_flags}"));
        let planted = generated.lines().filter_map(|line| line.strip_prefix("Planted anomaly: at step "));
        let planted =
            planted.map(|suffix| suffix.replace(", ", "|").split(' ').next().unwrap().to_owned()).collect_vec();
        assert_eq!(planted.len(), 9);

        assert!(
            directory.expect_success("mine dynamic g.db --min-outlierness 0.9").contains("so it used --min-support")
        );
        let top_rules_query =
            "SELECT consequent FROM lode_highlights JOIN lode_rules ON rule_id = result_id WHERE rank <= 3";
        assert_eq!(
            directory.query_rows("g.db", &format!("{top_rules_query} ORDER BY 1")),
            [REMOVAL_RULE, DELIVERY_RULE, PACKING_RULE],
            "{seed}"
        );
        let highlights_query =
            "SELECT step, node FROM lode_highlights JOIN lode_dynamic_anomaly_nodes ON anomaly_id = result_id
                     WHERE node LIKE 'order%' ORDER BY step";
        assert_eq!(directory.query_rows("g.db", highlights_query), planted, "seed {seed}");
    }
}

#[test]
fn default_time_abstraction_drops_ages_that_equal_the_step_number() {
    let steps = (1..=30).map(|step| if step % 2 == 1 { "t; ae d 1 1 2 mail" } else { "t; de 1" }).join(";");
    let directory = import_lines("g.dgr", &format!("init; v 1 A; v 2 B; changes; {steps}; end"));
    assert!(
        directory
            .expect_success("mine dynamic g.db --confidence steps")
            .contains("so it used --time-abstraction nodes")
    );
    assert_eq!(list_rules(&directory), ["a:A -[(+mail)]-> b:B|15|0.5", "a:A -[(-mail)@1]-> b:B|15|1"]);

    let summary = directory.expect_success("mine dynamic g.db --min-support 2");
    assert!(
        summary.contains("The highest support of any pattern is 1.") && summary.contains("--time-abstraction nodes"),
        "{summary}"
    );
    assert!(!directory.expect_success("mine dynamic g.db --time-abstraction none").contains("used --time-abstraction"));
}

#[test]
fn summary_limits_rules_that_differ_only_in_labels() {
    let format_relabellings = |step| (1..=12).map(move |node| format!("cn {node} {node}-{}", step % 2)).join(";");
    let initial = (1..=12).map(|node| format!("v {node} {node}-0")).join(";");
    let steps = (1..=8).map(|number| format!("t; {}; an n{number} new", format_relabellings(number))).join(";");
    let directory = import_lines("g.dgr", &format!("init; {initial}; changes; {steps}; end"));
    directory.expect_success("mine dynamic g.db --confidence steps");
    let highlights_query =
        "SELECT consequent LIKE '%=>%' FROM lode_highlights JOIN lode_rules ON rule_id = result_id ORDER BY rank";
    assert_eq!(directory.query_rows("g.db", highlights_query), ["1", "1", "0"]);
}

#[test]
fn summary_ranks_additions_above_deletions_of_transient_edges() {
    // A customer asks in every other step, and one question in four gets an answer.
    let asked = (0..=80).step_by(2).map(|time| format!("c{},desk,asks,{time}", time % 5));
    let answered = (2..80).step_by(8).map(|time| format!("desk,c{},answers,{}", time % 5, time + 1));
    let directory = import_lines("g.csv", &format!("source,target,label,time; {}", asked.chain(answered).join(";")));
    let list_highlights = |run, view: &str, text: &str, id: &str| {
        let query =
            format!("SELECT {text} FROM lode_highlights h JOIN {view} ON {id} = result_id WHERE h.run_id = {run}");
        directory.query_rows("g.db", &format!("{query} ORDER BY rank"))
    };
    let command = "mine dynamic g.db --confidence steps --tick 1 --min-support 5 --max-edges 2 --min-confidence";
    directory.expect_success(&format!("{command} 0.2"));
    let rules = list_highlights(1, "lode_rules", "consequent", "rule_id");
    assert!(rules.iter().all(|rule| rule.contains("(+")), "{rules:?}");
    assert!(rules[0].contains("(+") && rules[0].contains("(-"), "{rules:?}");

    // With a gap before the next question, only edge deletions reach `min_confidence`.
    let asked = (0..=120).step_by(3).map(|time| format!("c{},desk,asks,{time}", time % 5));
    let answered = (3..120).step_by(12).map(|time| format!("desk,c{},answers,{}", time % 5, time + 1));
    directory.write_file("later.csv", format!("source,target,label,time\n{}\n", asked.chain(answered).join("\n")));
    let summary = directory.expect_success(&format!("{command} 0.5 --from later.csv"));
    assert!(summary.contains("--min-confidence 0.25 makes a rule of the first"), "{summary}");
    let patterns = list_highlights(2, "lode_patterns", "pattern", "pattern_id");
    assert!(patterns[0].contains("(+answers)") && patterns[0].contains("(-asks)@1"), "{patterns:?}");
    assert!(patterns.iter().all(|pattern| pattern.contains("(+")), "{patterns:?}");

    // One rule adds an edge, and patterns fill the remaining highlights.
    assert!(!directory.expect_success(&format!("{command} 0.3 --from later.csv")).contains("makes a rule"));
    assert_eq!(list_highlights(3, "lode_rules", "consequent", "rule_id"), ["a -[(+asks)]-> b"]);
    assert_eq!(list_highlights(3, "lode_patterns", "pattern", "pattern_id")[0], patterns[0]);
}

#[test]
fn explain_and_matches_report_the_step_and_nodes_of_an_anomaly() {
    let (directory, rule) = mine_orders();
    let unpaid = format!("SELECT anomaly_id FROM lode_anomalies WHERE rule_id = {rule} AND pattern LIKE '%b:pending%'");
    let anomaly: i64 = directory.query_value("g.db", &unpaid);
    let explanation = directory.expect_success(&format!("explain g.db {anomaly}"));
    assert!(explanation.contains("Expected: b becomes cleared. Saw: b stays as it is."), "{explanation}");
    assert!(explanation.contains("At step 24 with a = 'order31'; b = 'payment31'; c = 'parcel31'."), "{explanation}");
    assert_eq!(
        directory.expect_success(&format!("matches g.db {anomaly} --format csv")),
        "step,a,b,c\n24,order31,payment31,parcel31\n"
    );
    let nodes = directory.query_rows("g.db", &directory.expect_success(&format!("explain g.db {anomaly} --sql")));
    assert_eq!(nodes, ["24|a|order31", "24|b|payment31", "24|c|parcel31"]);
}

#[test]
fn matches_and_exceptions_of_a_rule_cover_all_packed_orders() {
    let (directory, rule) = mine_orders();
    let list_matches = |flag| {
        let rows = directory.expect_success(&format!("matches g.db {rule} --format csv {flag}"));
        rows.lines().skip(1).map(|row| row.split(',').take(2).join("|")).collect_vec()
    };
    assert_eq!(list_matches("--exceptions"), ["24|order31", "32|order45"]);
    let packed = directory.query_rows("g.db", "SELECT step, node FROM lode_changes WHERE label = 'packed'");
    assert_eq!(
        list_matches("").into_iter().chain(list_matches("--exceptions")).sorted().collect_vec(),
        packed.into_iter().sorted().collect_vec()
    );
    assert_eq!(list_matches("--limit 2").len(), 2);
}

#[test]
fn transition_has_the_labels_before_and_after_the_step() {
    let (directory, rule) = mine_orders();
    let no_parcel = format!("SELECT anomaly_id FROM lode_anomalies WHERE rule_id = {rule} AND pattern LIKE '%!%'");
    let database = Database::open(directory.get_path("g.db")).unwrap();
    let store = database.store();
    let [expected, observed] = [rule, directory.query_value("g.db", &no_parcel)]
        .map(|id| load_transition(store, &store.get_result(id).unwrap()).unwrap());
    fn get_fields(change: &ElementChange) -> (Effect, Option<&str>, Option<&str>, Option<u32>) {
        (change.effect, change.before.as_deref(), change.after.as_deref(), change.age)
    }
    assert_eq!(get_fields(&expected.nodes[0].change), (Effect::Relabelled, Some("placed"), Some("packed"), Some(1)));
    assert_eq!(get_fields(&expected.nodes[2].change), (Effect::Added, None, Some("ready"), None));
    assert_eq!(get_fields(&observed.nodes[2].change), (Effect::Missing, None, None, None));
    let pays = observed.edges.iter().find(|edge| (edge.source, edge.target) == (1, 0)).unwrap();
    assert_eq!(get_fields(&pays.change), (Effect::Unchanged, Some("pays"), Some("pays"), Some(1)));
}

#[test]
fn rows_are_independent_of_thread_count_and_a_stopped_run_stores_a_prefix() {
    let mine_rows = |flags: &str, status| {
        let directory = import_orders();
        let command = "mine dynamic g.db --min-support 2 --time-abstraction all --max-edges 5 --min-outlierness 0.5 --min-confidence 0.05";
        let (summary, _) = directory.expect_status(status, &format!("{command} {flags}"));
        let tables = ["lode_pattern", "lode_rule", "lode_anomaly"];
        (tables.map(|table| directory.query_rows("g.db", &format!("SELECT * FROM {table}"))), summary)
    };
    let (complete, _) = mine_rows("--threads 1", 0);
    assert!(complete.iter().all(|rows| rows.len() >= 50));
    assert_eq!(mine_rows("--threads 4", 0).0, complete);
    let (stopped, summary) = mine_rows("--max-results 300", 3);
    assert_eq!(stopped.iter().map(Vec::len).sum::<usize>(), 300);
    assert!(stopped.iter().zip(&complete).all(|(prefix, rows)| rows.starts_with(prefix)));
    assert!(summary.contains("Everything within --max-edges"), "{summary}");
}

#[test]
fn empty_result_suggests_a_threshold() {
    let directory = import_lines("g.dgr", "init; v 1 A; v 2 A; changes; t; cn 1 B; t; t; t; end");
    let command = "mine dynamic g.db --confidence steps --time-abstraction all --min-support";
    assert!(
        directory
            .expect_success(&format!("{command} 3"))
            .contains("The highest support of any pattern is 1. Try --min-support 1.")
    );
    assert!(directory.expect_success(&format!("{command} 1")).contains("1 of 4 (25%); try --min-confidence 0.25."));
    let summary = directory.expect_success(&format!("{command} 1 --min-confidence 0.25 --min-outlierness 0.5"));
    assert!(summary.contains("No deviation from a rule has an outlierness of 0.5"), "{summary}");
    directory.expect_success(&format!("{command} 1 --no-rules"));
    assert_eq!(directory.query_rows("g.db", "SELECT patterns, rules FROM lode_runs WHERE run_id = 4"), ["1|0"]);
}

#[test]
fn invalid_options_are_rejected_before_a_run_starts() {
    let directory = import_orders();
    for (flags, cause) in [
        ("--support disjoint --min-support 5%", "takes a count"),
        ("--support disjoint --min-outlierness 0.5", "not defined for --support disjoint"),
        ("--no-rules --min-outlierness 0.5", "cannot be used with --no-rules"),
        ("--confidence steps --alpha 0.1", "--alpha cannot be used"),
        ("--max-nodes 0", "at least 1"),
        ("--tick 1", "takes no --tick"),
        ("--window 2h", "requires timed edges"),
    ] {
        directory.expect_error(2, &format!("mine dynamic g.db {flags}"), cause);
    }
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_runs"), 0);
    import_lines("g.csv", "source,target; a,b").expect_error(1, "mine dynamic g.db", "has no steps");
    directory.expect_error(2, "generate g.db dynamic --steps 5 --anomalies 3", "--anomalies must be at most 2");
}

#[test]
fn example_queries_return_rows() {
    let (directory, _) = mine_orders();
    for query in include_str!("../../sql/examples/dynamic.sql").split_terminator(";\n") {
        assert!(!directory.query_rows("g.db", query).is_empty(), "{query}");
    }
}
