//! A run that is updated after an append has the rows of a full run on one import of all edges.

use graphlode::Database;
use graphlode::graph::{Attribute, Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::store::{GraphInfo, ResultKind, Run};
use itertools::Itertools;
use proptest::prelude::*;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::common::query_rows;

/// A source, a label, a target and a time. The first character of a node's name is its label.
type InputEdge = (String, &'static str, String, Option<i64>);

fn build_graph(edges: &[InputEdge]) -> Graph {
    let mut builder = GraphBuilder::default();
    for (source, label, target, time) in edges {
        let [source, target] = [source, target].map(|name| {
            let (node, label) = (builder.add_node(name), builder.add_label(&name[..1]));
            builder.set_label(node, label);
            builder.add_attribute(node, Attribute { field: "last", value: &name[name.len() - 1..] });
            node
        });
        let interval = time.map_or(TimeInterval::ALWAYS, TimeInterval::from_instant);
        let (directed, label) = (*label != "meets", builder.add_label(label));
        builder.add_edge(Edge { source, target, label, directed, interval });
    }
    builder.finish()
}

/// Returns all that `run` stored, with ids relative to its first.
fn list_rows(database: &Database, run: &Run) -> Vec<String> {
    let (id, first) = (run.id, run.ids.start());
    let tests = "expected_support, p_value, adjusted_p_value, result_key";
    let queries = [
        format!("SELECT options, notes, status, highlight_details FROM lode_run WHERE id = {id}"),
        format!("SELECT result_id - {first} FROM lode_highlights WHERE run_id = {id}"),
        format!("SELECT id - {first}, pattern, support, detail, {tests} FROM lode_pattern WHERE run_id = {id}"),
        format!(
            "SELECT id - {first}, antecedent_id - {first}, consequent_id - {first}, support, antecedent_support, lift,
                    score, detail, {tests} FROM lode_rule WHERE run_id = {id}"
        ),
        format!(
            "SELECT rule_id - {first}, pattern, support, outlierness, detail FROM lode_anomaly WHERE run_id = {id}"
        ),
        format!("SELECT rule_id - {first} FROM lode_temporal_maximal WHERE run_id = {id}"),
    ];
    queries.iter().flat_map(|sql| query_rows(database.store().connection(), sql)).collect()
}

/// Mines the first of `parts`, and updates the run after appending each other. Returns for each update whether it
/// avoided loading the whole graph, or `None` if it found no rule: the hint that it then gives may need the graph.
fn check_updates(parts: &[&[InputEdge]], options: &Value) -> Vec<Option<bool>> {
    let database = Database::open_in_memory().unwrap();
    let (store, miner) = (database.store(), database.registry().get_miner("temporal").unwrap());
    let graph = database.save_graph("g", build_graph(parts[0])).unwrap();
    let mut run = database.mine_by_name("temporal", &graph, options.clone()).unwrap();
    let check_update = |count: usize| {
        let graph = store.append_graph(&run.graph, "test", build_graph(parts[count - 1])).unwrap().graph;
        let update_run = |graph: &GraphInfo| {
            miner.update_run(store, graph, &run, &*miner.parse_json(options.clone()).unwrap(), database.limits())
        };
        // Loading the whole graph fails while a stored list that no update reads is damaged.
        let connection = store.connection();
        connection.execute("INSERT INTO lode_edge_list VALUES (1, 'damaged', 0, 0, '')", []).unwrap();
        let incremental_run = update_run(&graph).ok();
        connection.execute("DELETE FROM lode_edge_list WHERE source_name = 'damaged'", []).unwrap();
        let is_incremental = incremental_run.is_some();
        run = incremental_run.unwrap_or_else(|| update_run(&graph).unwrap());

        let reference = Database::open_in_memory().unwrap();
        let whole = reference.save_graph("g", build_graph(&parts[..count].concat())).unwrap();
        let expected = reference.mine_by_name("temporal", &whole, options.clone()).unwrap();
        assert_eq!(list_rows(&database, &run), list_rows(&reference, &expected), "{options}");
        (run.count_results(ResultKind::Rule) > 0).then_some(is_incremental)
    };
    (2..=parts.len()).map(check_update).collect()
}

/// Returns edges by time: a few near the nodes labelled `F`, and many elsewhere. Nodes and labels keep appearing.
fn generate_stream(seed: u64) -> Vec<InputEdge> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut edges: Vec<InputEdge> = vec![("A0".into(), "owns", "B0".into(), None)];
    for time in 0..1500 {
        let (labels, node_count) = if random.random_bool(0.12) { ("FFAB", 3 + time / 500) } else { ("AXYZ", 400) };
        let [source, target] = [(); 2]
            .map(|()| format!("{}{}", labels.chars().choose(&mut random).unwrap(), random.random_range(0..node_count)));
        let label = ["calls", "meets", "asks"][random.random_range(0..if time > 1400 { 3 } else { 2 })];
        edges.push((source, label, target, Some(time)));
    }
    edges
}

/// Returns the events of a process by time. Cases overlap, and a few deviate or have simultaneous events.
fn generate_log(seed: u64) -> Vec<InputEdge> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut events = Vec::new();
    for case in 0..700 {
        let middle: &[&str] = match random.random_range(0..100) {
            0 => &["check"],
            1 if case > 600 => &["audit", "check", "pay"],
            ..30 => &["check", "reject", "check", "pay"],
            _ => &["check", "pay"],
        };
        let mut time = case * 100;
        for activity in ["open"].iter().chain(middle).chain(&["close"]) {
            events.push((format!("K{case}"), "", (*activity).to_owned(), Some(time)));
            time += random.random_range(0..900) / 3 * 3;
        }
    }
    events.into_iter().sorted_by_key(|event| event.3).collect()
}

fn split_edges(edges: &[InputEdge], tail_lengths: [usize; 2]) -> [&[InputEdge]; 3] {
    let (rest, last) = edges.split_at(edges.len() - tail_lengths[1]);
    let (first, second) = rest.split_at(rest.len() - tail_lengths[0]);
    [first, second, last]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 12, max_shrink_iters: 0, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn updated_rules_between_events_equal_those_of_a_full_run(
        seed in any::<u64>(),
        tail_lengths in prop::array::uniform2(1_usize..120),
        max_edges in 1_usize..4,
        min_support in prop::sample::select(vec![json!(null), json!(6), json!("4%")]),
        conditions in prop::sample::select(vec![json!([]), json!(["last=1"])]),
    ) {
        let options = json!({
            "focus": "F", "tick": "40", "max_edges": max_edges, "min_support": min_support, "min_confidence": 0.1,
            "focus_where": conditions,
        });
        prop_assert!(!check_updates(&split_edges(&generate_stream(seed), tail_lengths), &options).contains(&Some(false)));
    }

    #[test]
    fn updated_sequences_equal_those_of_a_full_run(
        seed in any::<u64>(),
        tail_lengths in prop::array::uniform2(1_usize..40),
        options in prop::sample::select(vec![
            json!({}),
            json!({"min_support": 3, "window": "2", "distinct_nodes": true}),
            json!({"min_support": "1%", "min_lag": "0", "max_constants": 1, "maximal": true}),
        ]),
    ) {
        check_updates(&split_edges(&generate_log(seed), tail_lengths), &options);
    }
}

#[test]
fn update_of_a_case_log_reads_only_the_changed_cases() {
    assert_eq!(check_updates(&split_edges(&generate_log(1), [12, 12]), &json!({})), [Some(true); 2]);
    let events = generate_log(2);
    let (late, others): (Vec<_>, Vec<_>) = events.into_iter().partition(|event| event.0 == "K5" && event.2 == "check");
    assert_eq!(check_updates(&[&others, &late], &json!({})), [Some(true)]);
}

#[test]
fn update_mines_again_where_the_checkpoint_does_not_suffice() {
    let (edges, options) = (
        generate_stream(1),
        json!({"focus": "F", "tick": "40", "max_edges": 2, "min_support": 6, "min_confidence": 0.1}),
    );
    assert_eq!(check_updates(&split_edges(&edges, [50, 50]), &options), [Some(true); 2]);
    for time in [Some(700), Some(-100), None] {
        assert_eq!(check_updates(&[&edges, &[("F0".into(), "calls", "X1".into(), time)]], &options), [Some(false)]);
    }
    // The activity becomes a source, so the graph is no case log any more.
    let options = json!({"max_constants": 1, "tick": "event", "min_support": 50});
    assert_eq!(
        check_updates(&[&generate_log(1), &[("pay".into(), "", "close".into(), Some(1 << 20))]], &options),
        [Some(false)]
    );
}

/// A cycle of two edges matches a chain under dual simulation only if the chain ends in a cycle, however far away.
#[test]
fn distant_edges_decide_the_matches_of_a_cyclic_event() {
    let mut edges: Vec<InputEdge> =
        (0..600).map(|time| (format!("X{time}"), "calls", format!("Y{time}"), Some(time / 100))).collect();
    for time in 0..5 {
        // Each node has an edge in and an edge out, because both ends of the chain are cycles.
        let pairs = (10..18).map(|index| (index, index + 1)).chain([(11, 10), (18, 17)]);
        edges.extend(pairs.map(|(source, target)| (format!("F{source}"), "calls", format!("F{target}"), Some(time))));
    }
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", build_graph(&edges)).unwrap();
    let options = json!({"focus": "F", "focus_where": ["node=F14"], "tick": "1", "max_edges": 2, "min_support": 5, "no_rules": true});
    database.mine_by_name("temporal", &graph, options).unwrap();
    let sql = "SELECT support, (SELECT count(*) FROM lode_checkpoint) FROM lode_patterns WHERE nodes = 2 AND edges = 2";
    assert_eq!(query_rows(database.store().connection(), sql), ["5|1"]);
}

/// With a `focus`, every case is searched instead of one of each variant.
#[test]
fn variants_give_the_measures_of_all_cases() {
    let database = Database::open_in_memory().unwrap();
    let graph = database.save_graph("g", build_graph(&generate_log(3))).unwrap();
    for options in [json!({}), json!({"window": "3", "distinct_nodes": true, "min_support": 4})] {
        let [grouped, plain] = [Value::Null, json!("K")].map(|focus| {
            let mut options = options.clone();
            options["focus"] = focus;
            let run = database.mine_by_name("temporal", &graph, options).unwrap();
            let queries = [
                "SELECT support FROM lode_pattern",
                "SELECT support, antecedent_support, detail, printf('%.7g %.7g', expected_support, p_value) FROM lode_rule",
                "SELECT support, outlierness, detail FROM lode_anomaly",
                "SELECT 'checkpoint' FROM lode_checkpoint",
            ];
            queries.map(|sql| query_rows(database.store().connection(), &format!("{sql} WHERE run_id = {}", run.id)))
        });
        assert!(grouped[1].len() > 10 && grouped[3].len() == 1 && plain[3].is_empty());
        assert_eq!(grouped[..3], plain[..3]);
    }
}
