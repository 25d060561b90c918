//! Prediction models through the command line, on a real graph and on graphs with planted rules.

use itertools::Itertools;

use crate::commands::import_debian_graph;
use crate::common::TestDirectory;

/// Imports each of `graphs`, given by its name and its CSV rows, into `g.db`.
pub fn import_graphs(header: &str, graphs: &[(&str, &str)]) -> TestDirectory {
    let directory = TestDirectory::default();
    for (name, rows) in graphs {
        directory.write_file(&format!("{name}.csv"), format!("{header}\n{rows}"));
        directory.expect_success(&format!("import g.db {name}.csv"));
    }
    directory
}

/// Returns the stored MRR of the rules of `run_id` and of the baseline.
fn get_mrr(directory: &TestDirectory, database: &str, run_id: i64) -> [f64; 2] {
    let select_column =
        |column| format!("SELECT {column} FROM lode_scores WHERE measure = 'mrr' AND run_id = {run_id}");
    ["rules", "degree"].map(|column| directory.query_value(database, &select_column(column)))
}

/// `goal` follows from a path of four edges, and `likes` from a `lives_in` edge to a constant.
fn import_planted_graphs() -> TestDirectory {
    let (mut training, mut test) = (String::new(), String::new());
    for index in 0..200 {
        training += &format!("a{index},b{index},p\nb{index},c{index},q\nd{index},c{index},r\nd{index},e{index},s\n");
        training += &format!("u{index},city{},lives_in\n", index % 7);
        *(if index % 10 == 0 { &mut test } else { &mut training }) +=
            &format!("a{index},e{index},goal\nu{index},team{},likes\n", index % 7);
    }
    import_graphs("source,target,label", &[("train", &training), ("test", &test)])
}

#[test]
fn defaults_learn_long_paths_and_constants_and_thresholds_do_not() {
    let directory = import_planted_graphs();
    let summary = directory.expect_success("mine trees g.db --graph train --closing");
    assert!(summary.contains("found nothing") && summary.contains("rules of a prediction model"), "{summary}");
    directory.expect_success("score g.db --held-out test");
    assert!(get_mrr(&directory, "g.db", 1)[0] > 0.95);
    let answers = directory.expect_success("predict g.db --source a10 --label goal --format csv");
    let best = answers.lines().nth(1).unwrap();
    assert!(best.starts_with("a10,goal,e10,"), "{answers}");
    assert!(best.ends_with(",x1 -[p]-> _ -[q]-> _ <-[r]- _ -[s]-> x2,\"a10, b10, c10, d10, e10\""), "{answers}");
    let answers = directory.expect_success("predict g.db --source u10 --target team3 --all --format csv");
    assert!(answers.contains(",x1 -[lives_in]-> 'city3',\"u10, city3\""), "{answers}");

    for options in ["--min-support 2", "--min-confidence 0.1", "--no-model"] {
        directory.expect_success(&format!("mine trees g.db --graph train --closing {options}"));
    }
    assert_eq!(directory.query_rows("g.db", "SELECT DISTINCT run_id FROM lode_model_rules"), ["1"]);
    directory.expect_success("drop g.db --run 1");
    let sql = "SELECT (SELECT count(*) FROM lode_model_relation), (SELECT count(*) FROM lode_model_snapshot),
                      (SELECT count(*) FROM lode_score_bin)";
    assert_eq!(directory.query_rows("g.db", sql), ["0|0|0"]);
}

#[test]
fn rules_of_a_model_are_explained_matched_and_applied() {
    let directory = import_planted_graphs();
    directory.expect_success("mine trees g.db --graph train --closing");
    let find_rule = |condition: &str| -> i64 {
        directory.query_value("g.db", &format!("SELECT min(rule_id) FROM lode_model_rules WHERE {condition}"))
    };
    let path_rule = find_rule("label = 'goal' AND antecedent GLOB '*p]*q]*r]*s]*'");
    let explanation = directory.expect_success(&format!("explain g.db {path_rule}"));
    assert!(explanation.contains("holds for an estimated 180 of 180"), "{explanation}");
    let count_rows = |command: String| directory.expect_success(&format!("{command} --format csv")).lines().count() - 1;
    assert_eq!(count_rows(format!("matches g.db {path_rule}")), 180);
    assert_eq!(count_rows(format!("matches g.db {path_rule} --exceptions")), 20);
    assert_eq!(count_rows(format!("predict g.db --rule {path_rule}")), 20);
    directory.expect_error(
        2,
        &format!("score g.db --rule {path_rule} --graph test"),
        "belongs to the prediction model",
    );

    let constant_rule = find_rule("antecedent LIKE '%city3%' AND consequent LIKE '%team3%'");
    let exceptions = directory.expect_success(&format!("matches g.db {constant_rule} --exceptions --format csv"));
    assert_eq!(exceptions.lines().skip(1).sorted().collect_vec(), ["u10,team3", "u150,team3", "u80,team3"]);

    directory.write_file("other.csv", "source,target,label\nm,n,goal\nv,w,p\nw,x,q\ny,x,r\ny,z,s\n");
    directory.expect_success("import g.db other.csv");
    assert!(
        directory
            .expect_success("predict g.db --graph other --source v --label goal --format csv")
            .contains("\nv,goal,z,")
    );
}

#[test]
fn a_model_beats_the_baseline_and_is_calibrated_on_a_real_graph() {
    let directory = import_debian_graph();
    directory.expect_success("split d.db");
    for options in ["", "--no-model"] {
        directory.expect_success(&format!("mine trees d.db --graph debian-train --closing {options}"));
        let remarks = directory.expect_status(0, "score d.db").1;
        assert_eq!(remarks.contains("Reliability"), options.is_empty(), "{remarks}");
    }
    let [[model, baseline], [formula, _]] = [1, 2].map(|run_id| get_mrr(&directory, "d.db", run_id));
    assert!(model > 1.5 * baseline.max(formula), "{model} {formula} {baseline}");
    let sql = "SELECT sum(predictions * abs(mean_score - observed)) / sum(predictions) FROM lode_reliability WHERE min_score >= 0.1";
    let calibration_error: f64 = directory.query_value("d.db", sql);
    assert!(calibration_error < 0.07, "{calibration_error}");
}

#[test]
fn a_model_does_not_depend_on_the_thread_count() {
    let list_predictions = |threads| {
        let directory = TestDirectory::default();
        directory.expect_success("generate g.db facts");
        directory.expect_success(&format!("mine trees g.db --closing --threads {threads}"));
        directory.expect_success(&format!("predict g.db --no-store --top 200 --format csv --threads {threads}"))
    };
    let predictions = list_predictions(1);
    assert_eq!(predictions.lines().count(), 201);
    assert_eq!(predictions, list_predictions(3));
}

#[test]
fn scores_and_paths_are_stored() {
    let directory = import_planted_graphs();
    directory.expect_success("mine trees g.db --graph train --closing");
    for options in ["--no-store --filter train", "", "", "--filter test"] {
        directory.expect_success(&format!("score g.db --held-out test {options}"));
    }
    let sql = "SELECT graph, held_out, filters, test_edges FROM lode_scores WHERE measure = 'mrr'";
    assert_eq!(directory.query_rows("g.db", sql), ["train|test|[]|40", "train|test|[\"test\"]|40"]);
    directory.expect_success("predict g.db --per-node 1");
    assert_eq!(directory.query_value::<i64>("g.db", "SELECT count(*) FROM lode_predictions"), 0);
    directory.expect_success("predict g.db");
    let sql = "SELECT p.path, r.path FROM lode_predictions p JOIN lode_prediction_rules r USING (rank, rule_id)
               WHERE source = 'a10' AND target = 'e10' AND label = 'goal'";
    assert_eq!(directory.query_rows("g.db", sql), [[r#"["a10","b10","c10","d10","e10"]"#; 2].join("|")]);
}

#[test]
fn the_stored_snapshot_gives_the_same_predictions_as_the_edges() {
    let format_edge = |index: usize| format!("n{},n{},r{},{}\n", index % 41, index * index % 37, index % 2, index / 30);
    let directory = TestDirectory::default();
    directory.write_file("g.csv", format!("source,target,label,time\n{}", (0..900).map(format_edge).join("")));
    for (database, import_options, mine_options) in [
        ("a.db", "", "--predict next-step"),
        ("b.db", "--undirected", "--predict next-period"),
        ("c.db", "", "--predict missing --only-labels r1"),
    ] {
        for name in ["mined", "copy"] {
            directory.expect_success(&format!("import {database} g.csv --graph {name} {import_options}"));
        }
        directory.expect_success(&format!("mine trees {database} --graph mined --closing {mine_options}"));
        let [stored, read] = ["mined", "copy"].map(|name| {
            directory.expect_success(&format!("predict {database} --graph {name} --no-store --top 300 --format csv"))
        });
        assert_eq!(stored.lines().count(), 301, "{mine_options}");
        assert_eq!(stored, read, "{mine_options}");
    }
    for occurrences in ["substr(occurrences, 1, 100)", "x'01000000ffffffff00000000'", "x''", "'text'"] {
        let sql = format!("UPDATE lode_model_snapshot SET occurrences = {occurrences}");
        directory.open_database("c.db").execute(&sql, []).unwrap();
        directory.expect_error(1, "predict c.db --source n1", "the stored model of run 1 is invalid");
    }
}

#[test]
fn invalid_model_options_report_their_cause() {
    let directory = import_planted_graphs();
    let command = "mine trees g.db --graph train --closing";
    directory.expect_error(2, &format!("{command} --predict next-step"), "edges without a time");
    directory.expect_error(2, &format!("{command} --predict missing --directions out"), "--directions");
    directory.expect_success(command);
    directory.expect_error(2, "predict g.db --label gaol", "goal");
    directory.expect_error(2, "score g.db --held-out test --filter valid", "valid");
    directory.expect_error(2, "score g.db --graph test --filter train", "--filter is only for --held-out");
    directory.open_database("g.db").execute("UPDATE lode_model SET parameters = '{}'", []).unwrap();
    directory.expect_error(1, "predict g.db", "the stored model of run 1 is invalid");
}

/// A node meets those whom an acquaintance calls after they became acquainted, and not those called before.
#[test]
fn forecasts_use_time_order_and_recency() {
    let mut graphs = [String::new(), String::new()];
    for (time, index) in itertools::iproduct!(0..60, 0..12) {
        let [a, b, early, late] = ["a", "b", "early", "late"].map(|prefix| format!("{prefix}{time}_{index}"));
        let events = [
            (format!("{b},{early},calls"), time),
            (format!("{a},{b},knows"), time + 1),
            (format!("{b},{late},calls"), time + 2),
            (format!("{a},{late},meets"), time + 3),
            // The partner of each trader changes every ten steps, so only the latest trades predict the next.
            (format!("t{index},s{},trades", (index + time / 10) % 12), time),
        ];
        for (edge, time) in events {
            graphs[usize::from(time >= 53)] += &format!("{edge},{time}\n");
        }
    }
    let trades = graphs[1].lines().filter(|row| row.contains("trades")).join("\n");
    let directory = import_graphs("source,target,label,time", &[("past", &graphs[0]), ("trades", &trades)]);
    directory.expect_success("mine trees g.db --graph past --closing --predict next-step");
    let sql = "SELECT antecedent FROM lode_model_rules WHERE kind = 'ordered path' AND label = 'meets'";
    assert!(directory.query_rows("g.db", sql).contains(&"x1 -[knows]-> _ -[calls]-> x2 in time order".to_owned()));
    let remarks = directory.expect_status(0, "score g.db --held-out trades").1;
    assert!(remarks.contains("In 7 time steps") && remarks.contains("checked against 84 edges"), "{remarks}");
    let [model, baseline] = get_mrr(&directory, "g.db", 1);
    assert!(model > 0.9 && baseline < 0.5, "{model} {baseline}");

    directory.expect_success("mine trees g.db --graph past --closing");
    let sql = "SELECT json_extract(options, '$.predict') FROM lode_runs";
    assert_eq!(directory.query_rows("g.db", sql), ["next-step", "next-period"]);
}
