//! The probabilities of a prediction model on random graphs whose generating process is known.

use itertools::{Itertools, iproduct};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;
use crate::model_commands::import_graphs;

/// Returns the expected and the observed number of true edges among the predictions with at least `min_score`.
fn count_true_edges(directory: &TestDirectory, min_score: f64) -> [f64; 2] {
    ["mean_score", "observed"].map(|column| {
        let sql = format!("SELECT total(predictions * {column}) FROM lode_reliability WHERE min_score >= {min_score}");
        directory.query_value("g.db", &sql)
    })
}

/// In each step, each of 300 edges of six hubs occurs with probability 0.2, among thousands of nodes that are mostly idle.
#[test]
fn a_forecast_of_the_next_step_is_calibrated() {
    let (mut rng, mut graphs) = (ChaCha8Rng::seed_from_u64(1), [String::new(), String::new()]);
    for time in 0..=150 {
        let graph = &mut graphs[usize::from(time == 150)];
        for (hub, label, partner) in iproduct!(0..6, 0..25, 0..2).filter(|_| rng.random_bool(0.2)).collect_vec() {
            *graph += &format!("hub{hub},partner{},r{label},{time}\n", (hub + label + partner) % 20);
        }
        for _ in 0..40 {
            let [source, target, label] = [4000, 4000, 25].map(|count| rng.random_range(0..count));
            *graph += &format!("n{source},n{target},r{label},{time}\n");
        }
    }
    let directory = import_graphs("source,target,label,time", &[("past", &graphs[0]), ("next", &graphs[1])]);
    directory.expect_success("mine trees g.db --graph past --closing --predict next-step");
    directory.expect_success("score g.db --held-out next");
    let [expected, observed] = count_true_edges(&directory, 0.03);
    assert!(observed > 40.0 && (expected / observed - 1.0).abs() < 0.3, "{expected} {observed}");
}

/// `calls` is random. In the second graph, a few `meets` edges close a path of four edges, which the levelwise search
/// does not reach.
#[test]
fn a_model_keeps_only_priors_unless_paths_predict() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    let mut draw_node = || rng.random_range(0..2000);
    let noise = (0..8000).map(|_| format!("n{},n{},calls\n", draw_node(), draw_node())).join("");
    let paths = (0..100).map(|_| {
        let [a, b, c, d, e] = [(); 5].map(|()| draw_node());
        format!("n{a},n{b},p\nn{b},n{c},q\nn{c},n{d},p\nn{d},n{e},q\nn{a},n{e},meets\n")
    });
    let planted = noise.clone() + &paths.collect::<String>();
    let directory = import_graphs("source,target,label", &[("noise", &noise), ("planted", &planted)]);

    let summary = directory.expect_success("mine trees g.db --graph noise --closing");
    assert!(summary.contains("found nothing") && summary.contains("They are priors"), "{summary}");
    assert_eq!(directory.query_rows("g.db", "SELECT DISTINCT kind FROM lode_model_rules"), ["prior"]);
    directory.expect_success("predict g.db");
    let max_score: f64 = directory.query_value("g.db", "SELECT max(score) FROM lode_predictions");
    assert!(max_score < 0.02, "{max_score}");

    directory.expect_success("mine trees g.db --graph planted --closing --no-significance");
    let sql = "SELECT antecedent FROM lode_model_rules WHERE run_id = 2 AND label = 'meets' AND confidence > 0.5";
    assert!(directory.query_rows("g.db", sql).contains(&"x1 -[p]-> _ -[q]-> _ -[p]-> _ -[q]-> x2".to_owned()));
}

/// `knows` is returned, and `likes` follows from `lives_in`. A tenth of the edges of each label is missing.
#[test]
fn precision_skips_adjacent_pairs_only_if_the_held_out_edges_omit_them() {
    let (mut rng, mut graphs) = (ChaCha8Rng::seed_from_u64(3), [const { String::new() }; 3]);
    for index in 0..1200 {
        let (friend, city) = ((index * 7 + 1) % 1200, index % 12);
        for edge in [format!("u{index},city{city},lives_in\n"), format!("u{index},team{city},likes\n")] {
            graphs[usize::from(rng.random_bool(0.1))] += &edge;
        }
        for edge in [format!("u{index},v{friend},knows\n"), format!("v{friend},u{index},knows\n")] {
            graphs[2 * usize::from(rng.random_bool(0.1))] += &edge;
        }
    }
    let [training, distant, adjacent] = &graphs;
    let directory = import_graphs(
        "source,target,label",
        &[("train", training), ("distant", distant), ("all", &(distant.clone() + adjacent))],
    );
    directory.expect_success("mine trees g.db --graph train --closing");
    for (held_out, is_skipped) in [("distant", true), ("all", false)] {
        let remarks = directory.expect_status(0, &format!("score g.db --held-out {held_out}")).1;
        assert_eq!(remarks.contains("Precision and reliability skip them"), is_skipped, "{remarks}");
        let sql =
            format!("SELECT rules FROM lode_scores WHERE measure = 'precision_at_100' AND held_out = '{held_out}'");
        let precision: f64 = directory.query_value("g.db", &sql);
        assert!(precision > 0.9, "{held_out}: {precision}");
    }
}
