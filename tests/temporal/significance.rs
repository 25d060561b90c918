//! Expected supports, p-values, lifts and scores against independent oracles, and the calibration of the test.

use std::collections::BTreeSet;

use graphlode::Database;
use graphlode::PermutationOptions;
use graphlode::generate::temporal::{PLANTED_RULES, generate_graph};
use graphlode::graph::{Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::miners::temporal::{Event, Rule};
use graphlode::search::TaskContext;
use graphlode::statistics::NullModel;
use graphlode::store::{ResultKind, Run};
use itertools::{Itertools, iproduct};
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::common::query_rows;
use crate::fixtures::{WARD_FLAGS, create_ward_database};

/// An edge from the candidate with an index to a private target: the index, the label, and the first and last time.
type TimedEdge = (usize, &'static str, i64, i64);

fn build_graph(edges: &[TimedEdge]) -> Graph {
    let mut builder = GraphBuilder::default();
    for &(candidate, label, start, end) in edges {
        let [source, target] = ["v", "w"].map(|node_label| {
            let (node, label) = (builder.add_node(&format!("{node_label}{candidate}")), builder.add_label(node_label));
            builder.set_label(node, label);
            node
        });
        let (label, interval) = (builder.add_label(label), TimeInterval::new(start, end).unwrap());
        builder.add_edge(Edge { source, target, label, directed: true, interval });
    }
    builder.finish()
}

fn mine_graph(graph: Graph, options: Value) -> (Database, Run) {
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", graph).unwrap();
    let run = database.mine_by_name("temporal", &graph, options).unwrap();
    (database, run)
}

/// Returns `columns` of the rule with these sides.
fn query_rule<const N: usize>(database: &Database, antecedent: &str, consequent: &str, columns: [&str; N]) -> [f64; N] {
    columns.map(|column| {
        let sql = format!("SELECT {column} FROM lode_temporal_rules WHERE antecedent = ? AND consequent = ?");
        database.store().connection().query_one(&sql, [antecedent, consequent], |row| row.get(0)).unwrap()
    })
}

fn assert_close(actual: f64, expected: f64, relative_tolerance: f64) {
    assert!((actual - expected).abs() <= relative_tolerance * expected.abs(), "{actual} differs from {expected}");
}

fn choose(total: u32, chosen: u32) -> f64 {
    (0..chosen).map(|index| f64::from(total.saturating_sub(index)) / f64::from(index + 1)).product()
}

const X: &str = "u:v -[x]-> a:w";
const Y: &str = "u:v -[y]-> a:w";

/// Each of 12 candidates has `x` in one tick of a cycle of 12, and `y` in the next. Every candidate and every tick has
/// one `y`, so its probability is 1/12 by symmetry.
fn list_cyclic_edges() -> Vec<TimedEdge> {
    let list_edges = |candidate: usize| {
        let (time, next_time) = (candidate as i64, (candidate as i64 + 1) % 12);
        [(candidate, "x", time, time), (candidate, "y", next_time, next_time)]
    };
    (0..12).flat_map(list_edges).collect()
}

#[test]
fn measures_equal_their_closed_form_on_a_symmetric_graph() {
    let options = json!({"focus": "v", "tick": 1, "window": 1, "max_edges": 1, "min_support": 1});
    let (database, _) = mine_graph(build_graph(&list_cyclic_edges()), options);
    let columns = ["support", "expected_support", "lift", "p_value", "adjusted_p_value", "score"];
    let [support, expected_support, lift, p_value, adjusted_p_value, score] = query_rule(&database, X, Y, columns);
    // The trigger in the last tick has an empty window.
    assert_eq!(support, 11.0);
    assert_close(expected_support, 11.0 / 12.0, 1e-3);
    assert_close(lift, 12.0, 1e-3);
    // All 11 trials succeed, at odds of 1.1 / 11. There are 2 × 2 pairs of edge types, which share half of alpha.
    assert_close(p_value, (1.0_f64 / 11.0).powi(11), 1e-2);
    assert_close(adjusted_p_value, 8.0 * p_value, 1e-9);
    // Of the 24 observations, 22 have a window and 11 are followed by `y`.
    let exponent = (1.0 - 11.0 / 24.0_f64).ln() / (1.0 - 22.0 / 12.0 / 24.0_f64).ln();
    assert_close(score, -11.0 * (1.0 - (11.0 / 12.0_f64).powf(exponent)).ln(), 1e-2);
}

#[test]
fn tested_rule_has_lags_and_an_uncensored_confidence() {
    let edges = list_cyclic_edges().into_iter().map(|(node, label, start, end)| (node, label, 5 * start, 5 * end));
    let options = json!({"focus": "v", "tick": 5, "window": 1, "max_edges": 1, "min_support": 1});
    let (database, _) = mine_graph(build_graph(&edges.collect_vec()), options);
    let columns = ["confidence", "uncensored_confidence", "median_lag", "p90_lag"];
    assert_eq!(query_rule(&database, X, Y, columns), [11.0 / 12.0, 1.0, 5.0, 5.0]);
}

#[test]
fn larger_antecedent_gets_the_p_value_of_fishers_test() {
    let mut edges = list_cyclic_edges();
    // `z` accompanies four of the eleven successful triggers, and three more `z` edges are alone.
    edges.extend([(0, 0), (1, 1), (2, 2), (3, 3), (4, 0), (5, 1), (6, 2)].map(|(node, time)| (node, "z", time, time)));
    let (database, _) =
        mine_graph(build_graph(&edges), json!({"focus": "v", "tick": 1, "window": 1, "min_support": 1}));
    let sql = "SELECT antecedent FROM lode_temporal_rules WHERE antecedent LIKE '%[x]%' AND antecedent LIKE '%[z]%'";
    let antecedent = &query_rows(database.store().connection(), sql)[0];
    let (against_x, against_z) = (choose(11, 4) / choose(12, 4), choose(4, 4) / choose(7, 4));
    assert_close(query_rule(&database, antecedent, Y, ["p_value"])[0], against_x.max(against_z), 1e-9);
}

/// Returns independent edges at 30 candidates in 60 ticks. Both the candidates and the ticks differ in activity.
fn generate_heterogeneous_edges(duration: i64, rng: &mut ChaCha8Rng) -> Vec<TimedEdge> {
    let cells = iproduct!(0..30, ["x", "y"], 0..60).filter(|&(candidate, _, time)| {
        let (candidate_rate, tick_rate) =
            (if candidate < 6 { 0.5 } else { 0.08 }, if time % 12 < 6 { 1.0 } else { 0.2 });
        rng.random_bool(candidate_rate * tick_rate / duration as f64)
    });
    cells.map(|(candidate, label, time)| (candidate, label, time, time + duration - 1)).collect()
}

/// Counts the minimal occurrences of x => y with lags 1 and 2.
fn count_occurrences(triggers: &BTreeSet<(usize, i64)>, consequents: &BTreeSet<(usize, i64)>) -> usize {
    let is_occurrence = |&&(candidate, time): &&(usize, i64)| {
        consequents.contains(&(candidate, time + 1))
            || consequents.contains(&(candidate, time + 2)) && !triggers.contains(&(candidate, time + 1))
    };
    triggers.iter().filter(is_occurrence).count()
}

#[test]
fn expected_support_equals_the_mean_over_swaps_of_consequent_times() {
    let rng = &mut ChaCha8Rng::seed_from_u64(1);
    let edges = generate_heterogeneous_edges(1, rng);
    let select_cells = |label| edges.iter().filter(move |edge| edge.1 == label).map(|edge| (edge.0, edge.2));
    let (triggers, mut cells): (BTreeSet<_>, Vec<_>) = (select_cells("x").collect(), select_cells("y").collect());
    let mut consequents: BTreeSet<_> = cells.iter().copied().collect();
    let sample = (0..300).map(|_| {
        for _ in 0..2 * cells.len() {
            let [first, second] = [(); 2].map(|()| rng.random_range(0..cells.len()));
            let swapped = [(cells[first].0, cells[second].1), (cells[second].0, cells[first].1)];
            if swapped.iter().all(|cell| !consequents.contains(cell)) {
                for (index, cell) in [first, second].into_iter().zip(swapped) {
                    consequents.remove(&std::mem::replace(&mut cells[index], cell));
                    consequents.insert(cell);
                }
            }
        }
        count_occurrences(&triggers, &consequents) as f64
    });
    let sample = sample.collect_vec();
    let options = json!({"focus": "v", "tick": 1, "window": 2, "max_edges": 1, "min_support": 1, "min_confidence": 0});
    let (database, _) = mine_graph(build_graph(&edges), options);
    let [support, expected_support, p_value] = query_rule(&database, X, Y, ["support", "expected_support", "p_value"]);
    assert_close(expected_support, sample.iter().sum::<f64>() / 300.0, 0.03);
    assert!(p_value >= sample.iter().filter(|&&value| value >= support).count() as f64 / 300.0 - 0.05);
}

#[test]
fn few_shuffled_graphs_have_a_significant_rule() {
    // Lasting edges and a lag of 0 both make the two sides of a rule dependent under the null model.
    for (duration, min_lag, condition) in [(1, 1, None), (4, 1, None), (1, 0, None), (1, 1, Some("node=v0,v1"))] {
        let graph = build_graph(&generate_heterogeneous_edges(duration, &mut ChaCha8Rng::seed_from_u64(2)));
        let options = json!({"focus": "v", "focus_where": Vec::from_iter(condition), "tick": 1, "min_lag": min_lag, "min_confidence": 0});
        let positive_seeds = (0..20).filter(|&seed| {
            let shuffled = NullModel::Times.shuffle_graph(&graph, seed, 0, &TaskContext::default()).unwrap();
            let (_, run) = mine_graph(shuffled, options.clone());
            let significant_count = run.count_significant(ResultKind::Rule).expect("the run has tested rules");
            assert!(significant_count > 0 || run.highlights.is_empty());
            significant_count > 0
        });
        assert!(positive_seeds.count() <= 1, "duration {duration}, min_lag {min_lag}");
    }
}

#[test]
fn dense_sides_with_a_common_edge_type_are_not_significant() {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    let cells = iproduct!(0..100, ["x", "y"], 0..100)
        .filter(|&(_, label, _)| rng.random_bool(if label == "x" { 0.6 } else { 0.9 }));
    let edges = cells.map(|(candidate, label, time)| (candidate, label, time, time)).collect_vec();
    let (database, run) = mine_graph(build_graph(&edges), json!({"focus": "v", "tick": 1}));
    assert_eq!(run.count_significant(ResultKind::Rule), Some(0));
    let sql = "SELECT count(*) > 0, max(abs(lift - 1)) < 0.03 FROM lode_temporal_rules WHERE consequent LIKE '%,%'";
    assert_eq!(query_rows(database.store().connection(), sql), ["1|1"]);
}

#[test]
fn planted_rules_are_the_only_highlights() {
    let expected = PLANTED_RULES.iter().map(|rule| [rule.antecedent, rule.consequent].map(String::from)).sorted();
    for seed in 1..=5 {
        let graph = generate_graph(&Default::default(), seed).unwrap();
        let (database, run) = mine_graph(graph, json!({"focus": "nurse", "tick": "1h", "window": "2h"}));
        let highlights = run.highlights.iter().map(|&id| {
            let rule = Rule::load(database.store(), id).unwrap();
            [rule.antecedent_id, rule.consequent_id].map(|id| Event::load(database.store(), id).unwrap().to_string())
        });
        assert_eq!(highlights.sorted().collect_vec(), expected.clone().collect_vec(), "seed {seed}");
    }
}

#[test]
fn rule_of_a_single_candidate_is_found_and_names_the_node() {
    let rng = &mut ChaCha8Rng::seed_from_u64(3);
    let mut edges = generate_heterogeneous_edges(1, rng);
    edges.retain(|edge| edge.0 < 2);
    edges
        .extend((0..60).flat_map(|index| [(0, "p", 20 * index, 20 * index), (0, "q", 20 * index + 1, 20 * index + 1)]));
    edges.extend((60..1200).flat_map(|time| [(0, "z", time, time), (1, "z", time, time)]));
    let (_, run) = mine_graph(build_graph(&edges), json!({"focus": "v", "tick": 1, "window": 1, "max_edges": 1}));
    let remarks = run.highlights.iter().filter_map(|&id| run.get_highlight_entry(id).remark).collect_vec();
    assert!(remarks.contains(&"One node, v0, accounts for 60 of 60 (100%) of the cases.".to_owned()), "{remarks:?}");
}

#[test]
fn summary_reports_bursts_once() {
    let rng = &mut ChaCha8Rng::seed_from_u64(6);
    let starts = (0..30).map(|candidate| (candidate, rng.random_range(0..100))).collect_vec();
    let edges = iproduct!(starts, 0..20, ["x", "y", "z"]).filter(|_| rng.random_bool(0.7));
    let edges = edges.map(|((candidate, start), offset, label)| (candidate, label, start + offset, start + offset));
    let (_, run) = mine_graph(build_graph(&edges.collect_vec()), json!({"focus": "v", "tick": 1}));
    assert_eq!(run.highlights.len(), 1);
    assert!(run.get_highlight_entry(run.highlights[0]).remark.unwrap().contains("active in bursts"));
}

#[test]
fn default_confidence_admits_a_significant_rule_that_usually_fails() {
    let rng = &mut ChaCha8Rng::seed_from_u64(7);
    let mut edges = Vec::new();
    for (candidate, time) in iproduct!(0..30, (0..400).step_by(20)) {
        let time = time + rng.random_range(0..15);
        edges.push((candidate, "x", time, time));
        edges.extend((time % 3 == 0).then_some((candidate, "y", time + 1, time + 1)));
    }
    let (database, run) = mine_graph(build_graph(&edges), json!({"focus": "v", "tick": 1}));
    assert!(run.notes.iter().any(|note| note.contains("`min_confidence=0.3`")), "{:?}", run.notes);
    let rule = Rule::load(database.store(), run.highlights[0]).unwrap();
    assert_eq!(Event::load(database.store(), rule.consequent_id).unwrap().to_string(), Y);
}

#[test]
fn permutation_test_recounts_the_stored_supports() {
    let directory = create_ward_database();
    directory.expect_success(&format!("mine temporal ward.db {WARD_FLAGS} --max-edges 3 --min-support 20"));
    directory.expect_success("test ward.db --permutations 19");
    let sql = "SELECT count(*) = (SELECT patterns + rules FROM lode_runs), sum(observed <> support)
               FROM lode_permutation_tests JOIN (SELECT pattern_id AS id, support FROM lode_patterns
                                                 UNION ALL SELECT rule_id, support FROM lode_rules) ON id = result_id";
    assert_eq!(directory.query_rows("ward.db", sql), ["1|0"]);
    let sql = "SELECT adjusted_p_value FROM lode_permutation_tests WHERE result_id IN (SELECT result_id FROM lode_highlights)";
    assert_eq!(directory.query_rows("ward.db", sql), ["0.05", "0.05"]);
}

#[test]
fn permutation_test_confirms_a_rule_between_bursts() {
    let rng = &mut ChaCha8Rng::seed_from_u64(5);
    let bursts = iproduct!(0..12, 0..5).flat_map(|(candidate, _)| {
        let time = rng.random_range(0..60);
        (0..10).flat_map(move |offset| {
            [("x", time), ("y", time + 1)]
                .map(|(label, tick)| (candidate, label, 10 * tick + offset, 10 * tick + offset))
        })
    });
    let (database, run) =
        mine_graph(build_graph(&bursts.collect_vec()), json!({"focus": "v", "tick": 10, "window": 1, "max_edges": 1}));
    let options = PermutationOptions { permutations: 19, ..PermutationOptions::default() };
    assert_eq!(database.test_run(&run, &options).unwrap().significant_count, 1);
}

#[test]
fn no_significance_stores_no_test() {
    let directory = create_ward_database();
    directory.expect_success(&format!("mine temporal ward.db {WARD_FLAGS} --no-significance"));
    let sql = "SELECT count(*), count(expected_support), count(p_value) FROM lode_temporal_rules";
    assert_eq!(directory.query_rows("ward.db", sql), ["41|0|0"]);
}
