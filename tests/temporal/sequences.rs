//! Case logs and shared partners: defaults, tests against chance, reports, predictions and hints.

use graphlode::Database;
use graphlode::generate::cases::{self, PLANTED_RULES};
use graphlode::graph::{Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::search::TaskContext;
use graphlode::statistics::NullModel;
use graphlode::store::ResultKind;
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::json;

use crate::common::{TestDirectory, query_rows};
use crate::fixtures::{create_database, create_ward_database};

/// Returns a log with one case for each of `traces`, whose letters are its activities. Case i starts at time 100 i.
fn format_log(traces: &[&str]) -> String {
    let rows = traces.iter().enumerate().flat_map(|(case, trace)| {
        trace
            .chars()
            .enumerate()
            .map(move |(index, activity)| format!("c{case},{activity},{}\n", 100 * case + index * index))
    });
    format!("source,target,time\n{}", rows.collect::<String>())
}

fn import_log(traces: &[&str]) -> TestDirectory {
    let directory = TestDirectory::default();
    directory.write_file("log.csv", format_log(traces));
    directory.expect_success("import g.db log.csv");
    directory
}

fn get_csv_rows(directory: &TestDirectory, command: &str) -> Vec<String> {
    directory.expect_success(&format!("{command} --format csv")).lines().skip(1).map(str::to_owned).collect()
}

/// Generates mails among 40 people, in bursts. Each is answered in the next tick with probability 0.4.
fn generate_mails(seed: u64, directed: bool) -> Graph {
    let (mut rng, mut builder) = (ChaCha8Rng::seed_from_u64(seed), GraphBuilder::default());
    let (people, label) =
        ((0..40).map(|index| builder.add_node(&format!("p{index}"))).collect_vec(), builder.add_label("mails"));
    for _ in 0..1500 {
        let sender = rng.random_range(0..40).min(rng.random_range(0..40));
        let (receiver, time) =
            ((sender + rng.random_range(1..8)) % 40, 10 * rng.random_range(0..30) + rng.random_range(0..4));
        let mails = [(sender, receiver, time), (receiver, sender, time + 1)];
        for (source, target, time) in mails.into_iter().take(1 + usize::from(rng.random_bool(0.4))) {
            let interval = TimeInterval::from_instant(time);
            builder.add_edge(Edge { source: people[source], target: people[target], label, directed, interval });
        }
    }
    builder.finish()
}

#[test]
fn case_log_needs_no_flags() {
    let directory = import_log(&["ops"; 6]);
    let summary = directory.expect_success("mine temporal g.db");
    assert!(summary.contains("When a case has 'o', 'p' comes next."), "{summary}");
    assert!(summary.contains("Likewise 's' after 'p'"), "{summary}");
    let query = "SELECT antecedent, consequent, support, median_lag, maximal FROM lode_temporal_rules ORDER BY 1";
    assert_eq!(
        directory.query_rows("g.db", query),
        ["u -> 'o'|u -> 'p'|6|1|1", "u -> 'o' then u -> 'p'|u -> 's'|6|3|1", "u -> 'p'|u -> 's'|6|3|0"]
    );
    let query = "SELECT step, direction, role, name FROM lode_temporal_steps JOIN lode_patterns USING (pattern_id)
                 WHERE edges = 3 ORDER BY step";
    assert_eq!(directory.query_rows("g.db", query), ["1|out|constant|o", "2|out|constant|p", "3|out|constant|s"]);
    assert!(!directory.expect_success("mine temporal g.db --max-constants 0").contains("'o'"));
}

#[test]
fn cases_that_end_count_against_the_confidence() {
    let directory = import_log(&["ab", "ab", "ab", "ac", "a", "a", "a", "a"]);
    directory.expect_success("mine temporal g.db");
    let query = "SELECT confidence, uncensored_confidence FROM lode_temporal_rules";
    assert_eq!(directory.query_rows("g.db", query), ["0.375|0.75"]);
    let rule: i64 = directory.query_value("g.db", "SELECT rule_id FROM lode_rules");
    assert_eq!(get_csv_rows(&directory, &format!("matches g.db {rule} --limit 1")), ["c0,0,1,1"]);
    assert_eq!(
        get_csv_rows(&directory, &format!("matches g.db {rule} --exceptions --limit 2")),
        ["c3,300,not followed,u -> 'c'", "c4,400,ended,"]
    );
    let explanation = directory.expect_success(&format!("explain g.db {rule}"));
    assert!(explanation.contains("Without the 4 triggers whose window passes the end of the data, it holds in 3 of 4"));
}

#[test]
fn expected_support_equals_the_mean_over_all_orders_of_each_case() {
    let traces = ["abcd", "abbc", "aabd", "cab", "ab", "dcab", "bab", "abd"];
    let directory = import_log(&traces);
    directory.expect_success("mine temporal g.db --max-steps 1");
    let count_pairs = |order: Vec<char>| order.array_windows().filter(|&&pair| pair == ['a', 'b']).count() as f64;
    let get_mean = |trace: &&str| {
        let counts = trace.chars().permutations(trace.len()).map(count_pairs).collect_vec();
        counts.iter().sum::<f64>() / counts.len() as f64
    };
    let expected: f64 = traces.iter().map(get_mean).sum();
    let select = |column: &str| -> f64 {
        let query =
            format!("SELECT {column} FROM lode_rules WHERE antecedent = 'u -> ''a''' AND consequent = 'u -> ''b'''");
        directory.query_value("g.db", &query)
    };
    assert!((select("expected_support") - expected).abs() < 1e-9);
    assert!((select("lift") - 8.0 / expected).abs() < 1e-9);
    // Of 9 triggers 8 succeed, at odds 10% above the expected ones. There are 4 × 4 rules, which share half of alpha.
    let odds = 1.1 * expected / (9.0 - expected);
    let probability = odds / (1.0 + odds);
    let p_value = probability.powi(9) + 9.0 * probability.powi(8) * (1.0 - probability);
    assert!((select("p_value") / p_value - 1.0).abs() < 1e-9);
    assert!((select("adjusted_p_value") / p_value - 32.0).abs() < 1e-7);
}

#[test]
fn planted_sequences_and_deviations_are_in_the_summary() {
    let options = cases::Options::default();
    for seed in 1..=5 {
        let database = Database::open_in_memory().unwrap();
        let graph = database.save_graph("g", cases::generate_graph(&options, seed).unwrap()).unwrap();
        database.mine_by_name("temporal", &graph, json!({})).unwrap();
        let select_rows = |query| query_rows(database.store().connection(), query);
        let rules =
            select_rows("SELECT antecedent, consequent FROM lode_highlights JOIN lode_rules ON rule_id = result_id");
        for (steps, consequent, _) in PLANTED_RULES {
            let expected = format!("u -> '{}'|u -> '{consequent}'", steps.join("' then u -> '"));
            assert!(rules.contains(&expected), "seed {seed}: {rules:#?}");
        }
        let nodes =
            select_rows("SELECT node FROM lode_highlights JOIN lode_temporal_deviations ON anomaly_id = result_id");
        let expected = cases::list_deviating_cases(&options);
        assert_eq!(nodes.iter().sorted().collect_vec(), expected.iter().sorted().collect_vec(), "seed {seed}");
    }
}

#[test]
fn replies_lead_the_summary_with_a_shared_partner() {
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", generate_mails(1, true)).unwrap();
    let run = database.mine_by_name("temporal", &graph, json!({"shared": 2, "tick": 1, "window": 1})).unwrap();
    let summary = database.reports().summarise_run(&run).unwrap();
    let sentences = summary.highlights.iter().map(|highlight| &highlight.explanation.sentence).collect_vec();
    assert_eq!(sentences.len(), 1, "{summary}");
    assert!(
        sentences[0].contains("times as likely as usual that 1 tick later it ")
            && sentences[0].ends_with("that partner."),
        "{summary}"
    );
}

#[test]
fn recurring_pairs_get_a_shared_partner_without_flags() {
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", generate_mails(1, true)).unwrap();
    let list_first_rule = |options| {
        let run = database.mine_by_name("temporal", &graph, options).unwrap();
        let query = format!("SELECT consequent FROM lode_rules WHERE rule_id = {}", run.highlights[0]);
        query_rows(database.store().connection(), &query).remove(0)
    };
    assert!(list_first_rule(json!({})).ends_with(" v"));
    assert!(!list_first_rule(json!({"tick": 1})).ends_with(" v"));
}

#[test]
fn few_shuffled_graphs_have_a_significant_rule() {
    let log = cases::generate_graph(&cases::Options { cases: 300, deviations: 0 }, 1).unwrap();
    for (graph, options) in [
        (&log, json!({})),
        (&log, json!({"window": 4})),
        (&log, json!({"tick": "10w", "min_lag": 0})),
        (&generate_mails(2, true), json!({"shared": 2, "tick": 1, "max_steps": 2})),
        (&generate_mails(2, true), json!({"tick": "event", "max_steps": 2})),
        (&generate_mails(3, false), json!({"shared": 2, "tick": "event"})),
    ] {
        let database = Database::open_in_memory().unwrap();
        let has_finding = |seed: &u64| {
            let shuffled = NullModel::Times.shuffle_graph(graph, *seed, 0, &TaskContext::default()).unwrap();
            let info = database.save_graph(&seed.to_string(), shuffled).unwrap();
            let run = database.mine_by_name("temporal", &info, options.clone()).unwrap();
            run.count_significant(ResultKind::Rule).expect("the run has tested rules") > 0
        };
        assert!((0..12).filter(has_finding).count() <= 1, "{options}");
    }
}

#[test]
fn every_report_accepts_the_results_of_a_case_log() {
    let directory = TestDirectory::default();
    directory.expect_success("generate g.db cases --cases 200");
    directory.expect_success("mine temporal g.db");
    let anomaly: i64 = directory.query_value("g.db", "SELECT min(anomaly_id) FROM lode_anomalies");
    let rule: i64 =
        directory.query_value("g.db", "SELECT min(rule_id) FROM lode_rules WHERE antecedent LIKE '% then %'");
    assert_eq!(get_csv_rows(&directory, &format!("matches g.db {anomaly}")).len(), 3);
    for id in [1, rule, anomaly] {
        assert!(directory.expect_success(&format!("export g.db --result {id} --format svg")).contains("<svg"));
    }
    let support: usize =
        directory.query_value("g.db", &format!("SELECT support FROM lode_rules WHERE rule_id = {rule}"));
    assert_eq!(get_csv_rows(&directory, &format!("export g.db --matches {rule}")).len(), 3 * support);
    assert!(directory.expect_success("exceptions g.db").contains("case 66"));
    directory.expect_success("test g.db --permutations 19");
    let query = "SELECT count(*) > 20, sum(observed <> support), min(t.adjusted_p_value)
                 FROM lode_permutation_tests t JOIN lode_rules ON rule_id = result_id";
    assert_eq!(directory.query_rows("g.db", query), ["1|0|0.05"]);
}

#[test]
fn the_longest_sequence_predicts_and_beats_the_markov_baseline() {
    // The activity after `m` depends on the one before it. The last four cases are the later data.
    let traces = [&["amx"; 12][..], &["bmy"; 8], &["amx", "bmy", "bmy", "bm"]].concat();
    let directory = import_log(&traces);
    directory.expect_success("mine temporal g.db --until 2000");
    let predictions = get_csv_rows(&directory, "predict g.db --all");
    let predictions = predictions.iter().map(|row| row.split(',').collect_vec()).collect_vec();
    assert_eq!(predictions.iter().map(|row| row[..2].join(" ")).collect_vec(), ["c23 u -> 'y'", "c23 u -> 'x'"]);
    // The 8 of 8 hits after `b` and `m` are smoothed with 10 triggers at the rate of 0.4 after `m`.
    assert!((predictions[0][2].parse::<f64>().unwrap() - 12.0 / 18.0).abs() < 1e-12);
    // Of the 7 queries, the baseline ranks the two for `y` second.
    let expected = ["rules,7,1.0,1.0,1.0".to_owned(), format!("first-order Markov,7,{},{},1.0", 6.0 / 7.0, 5.0 / 7.0)];
    assert_eq!(get_csv_rows(&directory, "score g.db"), expected);
    directory.write_file("later.csv", format_log(&["amy"]));
    directory.expect_success("import g.db later.csv");
    assert_eq!(get_csv_rows(&directory, "score g.db --held-out later")[0], "rules,2,0.75,0.5,1.0");
}

#[test]
fn predict_names_the_partner() {
    let directory = create_database("a,b,x,0 b,a,x,1 c,d,x,4 d,c,x,5 a,c,x,9");
    directory.expect_success("mine temporal g.db --shared 2 --tick 1 --window 1 --min-support 2");
    let rows = get_csv_rows(&directory, "predict g.db --node c");
    assert_eq!(rows.iter().map(|row| row.split(',').take(3).join(" ")).collect_vec(), ["c a u -[x]-> v"]);
}

#[test]
fn focus_takes_several_labels_or_none() {
    let directory = create_ward_database();
    for (flags, expected) in [("--focus nurse,doctor", "Candidates: 16."), ("", "When a node ")] {
        let summary = directory.expect_success(&format!("mine temporal ward.db {flags}"));
        assert!(summary.contains(expected), "{summary}");
    }
}

#[test]
fn following_a_hint_gives_a_rule() {
    let distant_edges = "v1,w1,x,0 v1,w1,y,50 v2,w1,x,1 v2,w1,y,60";
    let repeated_edges = "v1,w1,x,0 v1,w1,x,1 v2,w1,x,1";
    let cases = [
        (distant_edges, "--tick 1"),
        (distant_edges, "--tick 100"),
        (distant_edges, "--tick 1 --window 50 --min-support 2"),
        (distant_edges, "--tick 1 --window 50 --min-support 1 --min-confidence 0.9"),
        (distant_edges, "--tick 1 --max-constants 1"),
        (distant_edges, "--tick 100 --shared 2"),
        (distant_edges, "--tick event --min-support 9"),
        (repeated_edges, "--tick 1"),
    ];
    for (edges, flags) in cases {
        let directory = create_database(edges);
        let summary = directory.expect_success(&format!("mine temporal g.db --focus V {flags}"));
        let hint = summary.lines().find_map(|line| line.split_once(" Try ")).unwrap_or_else(|| panic!("{summary}")).1;
        // A flag of the hint replaces the same flag of the command.
        let pairs = hint.trim_end_matches('.').split(' ').chain(flags.split(' ')).tuples().unique_by(|&(flag, _)| flag);
        let command =
            format!("mine temporal g.db --focus V {}", pairs.map(|(flag, value)| format!("{flag} {value}")).join(" "));
        directory.expect_success(&command);
        assert_eq!(
            directory.query_rows("g.db", "SELECT rules > 0 FROM lode_runs ORDER BY run_id"),
            ["0", "1"],
            "{command}"
        );
    }
    let summary = create_database("v1,w1,x,0 v2,w1,x,5").expect_success("mine temporal g.db --focus V --tick 1");
    assert!(summary.contains("No frequent event is ever followed") && !summary.contains("Try"), "{summary}");
}

#[test]
fn conflicting_options_are_rejected() {
    let directory = create_ward_database();
    for (flags, cause) in [
        ("--max-steps 2 --max-edges 2", "need events of one edge"),
        ("--merge-gap 1h --max-edges 2", "need events of one edge"),
        ("--tick event --window 2h", "take no unit"),
        ("--shared 2 --max-constants 1", "cannot be used with"),
        ("--shared 3", "must be 1 or 2"),
        ("--max-constants 2", "must be 0 or 1"),
        ("--max-steps 0", "must be from 1 to"),
        ("--focus nurse,surgeon", "no node has the label 'surgeon'"),
    ] {
        directory.expect_error(2, &format!("mine temporal ward.db {flags}"), cause);
    }
}

#[test]
fn cases_that_start_after_until_are_in_no_total() {
    let directory = import_log(&["amx"; 30]);
    let summary = directory.expect_success("mine temporal g.db --until 2000 --distinct-nodes --min-support 100%");
    assert!(summary.contains("Cases: 20,"), "{summary}");
    let sql = "SELECT options ->> 'candidates', options ->> 'min_support', patterns > 0 FROM lode_runs";
    assert_eq!(directory.query_rows("g.db", sql), ["20|20|1"]);
}
