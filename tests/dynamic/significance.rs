//! Tests of expected support, p-values, lift, score, calibration and the permutation test.

use std::collections::BTreeSet;

use graphlode::graph::{Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::import::{self, Source, Sources};
use graphlode::search::TaskContext;
use graphlode::statistics::NullModel;
use graphlode::store::Run;
use graphlode::{Database, PermutationOptions};
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::common::query_rows;

const NODE_COUNT: usize = 40;
const TICK_COUNT: usize = 30;

/// The receiver of a question answers its sender, or a third node, in the next tick.
const REPLY: &str = "a -[(-ask)]-> b, a <-[(+answer)]- b";
const FORWARD: &str = "a <-[(-ask)]- b, a -[(+answer)]-> c";

/// A source, a target, whether the edge is an answer, and a tick.
type Message = (usize, usize, bool, usize);

fn parse_graph(text: &str) -> Graph {
    let edges = Some(Source::Bytes { name: "graph", bytes: text.as_bytes() });
    let sources = Sources { edges, ..Sources::default() };
    import::read_graph(&sources, &Default::default(), &TaskContext::default()).unwrap().graph
}

/// Generates questions with skewed senders and ticks. Each is answered in the next tick with probability 0.4.
fn generate_messages(seed: u64) -> Graph {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let mut text = format!("source,target,label,time\n0,1,ask,0\n1,0,ask,{}\n", TICK_COUNT - 1);
    for _ in 0..300 {
        let source = rng.random_range(0..NODE_COUNT).min(rng.random_range(0..NODE_COUNT));
        let target = (source + rng.random_range(1..6)) % NODE_COUNT;
        let tick = rng.random_range(0..TICK_COUNT - 1).max(rng.random_range(0..TICK_COUNT - 1));
        text += &format!("{source},{target},ask,{tick}\n");
        text.extend(rng.random_bool(0.4).then(|| format!("{target},{source},answer,{}\n", tick + 1)));
    }
    parse_graph(&text)
}

fn list_messages(graph: &Graph) -> Vec<Message> {
    let to_message = |edge: &Edge| {
        let tick = edge.interval.to_bounds().unwrap().0 as usize;
        (edge.source.index(), edge.target.index(), graph.label_name(edge.label) == "answer", tick)
    };
    graph.edges().iter().map(to_message).collect()
}

fn mine_graph(database: &Database, name: &str, graph: Graph, options: Value) -> Run {
    database.mine_by_name("dynamic", &database.save_graph(name, graph).unwrap(), options).unwrap()
}

fn get_message_options() -> Value {
    json!({"tick": 1, "min_support": 1, "max_edges": 2, "time_abstraction": "all", "min_confidence": 0})
}

/// Returns the values of `columns` for the rule with the text `consequent`.
fn read_rule(database: &Database, consequent: &str, columns: &str) -> Vec<f64> {
    let find_rule = format!("SELECT {columns} FROM lode_dynamic_rules WHERE consequent = '{consequent}'");
    let rows = query_rows(database.store().connection(), &find_rule);
    let all_rules = query_rows(database.store().connection(), "SELECT consequent FROM lode_dynamic_rules");
    rows.first().unwrap_or_else(|| panic!("{all_rules:#?}")).split('|').map(|cell| cell.parse().unwrap()).collect()
}

#[track_caller]
fn assert_close(actual: &[f64], expected: &[f64]) {
    let is_close = actual.iter().zip_eq(expected).all(|(a, b)| (a - b).abs() <= 1e-7 * b.abs());
    assert!(is_close, "{actual:?} is not {expected:?}");
}

fn choose(total: usize, chosen: usize) -> f64 {
    (0..chosen).map(|index| (total as f64 - index as f64) / (index + 1) as f64).product()
}

fn sum_binomial_tail(observed: usize, trials: usize, rate: f64) -> f64 {
    (observed..=trials).map(|k| choose(trials, k) * rate.powi(k as i32) * (1.0 - rate).powi((trials - k) as i32)).sum()
}

/// Returns the exact probability that `source` starts to answer `target` at `tick`, given their number of distinct ticks.
/// Each set of that many ticks has a weight equal to the product of their shares.
fn enumerate_probability(messages: &[Message], source: usize, target: usize, tick: usize) -> f64 {
    let answers = messages.iter().filter(|message| (message.0, message.1, message.2) == (source, target, true));
    let Some(other_count) = answers.map(|message| message.3).unique().count().checked_sub(1) else { return 0.0 };
    let get_weight = |tick| messages.iter().filter(|message| message.3 == tick).count() as f64;
    let sum_set_weights = |size: usize, excluded: &[usize]| {
        let mut sums = [vec![1.0], vec![0.0; size]].concat();
        for weight in (0..TICK_COUNT).filter(|other| !excluded.contains(other)).map(get_weight) {
            (1..=size).rev().for_each(|index| sums[index] += weight * sums[index - 1]);
        }
        sums[size]
    };
    get_weight(tick) * sum_set_weights(other_count, &[tick - 1, tick]) / sum_set_weights(other_count + 1, &[])
}

/// Returns each question as its sender, its receiver, and the following tick.
fn list_questions(messages: &[Message]) -> BTreeSet<(usize, usize, usize)> {
    let questions = messages.iter().filter(|message| !message.2 && message.3 + 1 < TICK_COUNT);
    questions.map(|message| (message.0, message.1, message.3 + 1)).collect()
}

fn is_new_answer(messages: &[Message], source: usize, target: usize, tick: usize) -> bool {
    messages.contains(&(source, target, true, tick)) && !messages.contains(&(source, target, true, tick - 1))
}

fn count_replies(messages: &[Message]) -> usize {
    let is_reply = |&(sender, receiver, tick): &(usize, usize, usize)| {
        is_new_answer(messages, receiver, sender, tick) && !messages.contains(&(sender, receiver, false, tick))
    };
    list_questions(messages).into_iter().filter(is_reply).count()
}

#[test]
fn measures_of_timed_rules_match_exact_enumeration() {
    let (database, graph) = (Database::open_in_memory().unwrap(), generate_messages(1));
    let messages = list_messages(&graph);
    mine_graph(&database, "g", graph, get_message_options());
    let columns = "support, antecedent_support, expected_support, lift, p_value, score";
    let check_measures = |rule, support: usize, trigger_count: usize, exact_expected: f64| {
        let actual = read_rule(&database, rule, columns);
        let expected = actual[2];
        assert!((expected / exact_expected - 1.0).abs() < 0.02, "{rule}: {expected} is not {exact_expected}");
        let [hits, trials] = [support, trigger_count].map(|count| count as f64);
        let ratio = hits * (hits / expected).ln() + (trials - hits) * ((trials - hits) / (trials - expected)).ln();
        let p_value = sum_binomial_tail(support, trigger_count, expected / trials);
        assert_close(
            &actual,
            &[hits, trials, expected, hits / expected, p_value, if hits > expected { ratio } else { 0.0 }],
        );
    };

    let questions = list_questions(&messages);
    let has_ended =
        |&&(sender, receiver, tick): &&(usize, usize, usize)| !messages.contains(&(sender, receiver, false, tick));
    let expected = questions
        .iter()
        .filter(has_ended)
        .map(|&(sender, receiver, tick)| enumerate_probability(&messages, receiver, sender, tick));
    check_measures(REPLY, count_replies(&messages), questions.len(), expected.sum());

    let highlights = "SELECT consequent FROM lode_highlights JOIN lode_rules ON rule_id = result_id WHERE rank = 1";
    assert_eq!(query_rows(database.store().connection(), highlights), [REPLY]);

    let receivers: BTreeSet<_> = questions.iter().map(|&(_, receiver, tick)| (receiver, tick)).collect();
    let get_probability = |&(receiver, tick): &(usize, usize)| {
        1.0 - (0..NODE_COUNT)
            .map(|other| 1.0 - enumerate_probability(&messages, receiver, other, tick))
            .product::<f64>()
    };
    let forwards = questions.iter().filter(|&&(sender, receiver, tick)| {
        !messages.contains(&(sender, receiver, false, tick))
            && (0..NODE_COUNT).any(|other| other != sender && is_new_answer(&messages, receiver, other, tick))
    });
    let ended = questions.iter().filter(has_ended).map(|&(_, receiver, tick)| (receiver, tick)).unique();
    let support = forwards.map(|&(_, receiver, tick)| (receiver, tick)).unique().count();
    check_measures(FORWARD, support, receivers.len(), ended.map(|site| get_probability(&site)).sum());
}

#[test]
fn undirected_closure_between_different_labels_has_its_expected_count() {
    // In each of 10 triangles, two contacts at one tick are followed by the third at the next.
    let mut builder = GraphBuilder::default();
    let label = builder.add_label("");
    for index in 0..10 {
        let mut add_node = |kind: &str| {
            // Node ids follow the names, so the prefix varies the order of the closing pair.
            let prefix = if kind == "A" && index % 2 == 1 { "z" } else { "" };
            let (node, label) = (builder.add_node(&format!("{prefix}{kind}{index}")), builder.add_label(kind));
            builder.set_label(node, label);
            node
        };
        let [first, middle, last] = ["A", "B", "C"].map(&mut add_node);
        for (source, target, offset) in [(first, middle, 0), (middle, last, 0), (first, last, 1)] {
            let interval = TimeInterval::from_instant(2 * index + offset);
            builder.add_edge(Edge { source, target, label, directed: false, interval });
        }
    }
    let database = Database::open_in_memory().unwrap();
    mine_graph(&database, "g", builder.finish(), json!({"tick": 1, "min_support": 10, "time_abstraction": "all"}));
    let query = "SELECT support, round(expected_support * 30, 6) FROM lode_dynamic_rules WHERE edges = 3";
    assert_eq!(query_rows(database.store().connection(), query), ["10|10"]);
}

#[test]
fn shuffled_times_rarely_give_a_significant_rule() {
    let (database, graph) = (Database::open_in_memory().unwrap(), generate_messages(2));
    let has_finding = |seed: &u64| {
        let shuffled = NullModel::Times.shuffle_graph(&graph, *seed, 0, &TaskContext::default()).unwrap();
        !mine_graph(&database, &seed.to_string(), shuffled, json!({"tick": 1})).highlights.is_empty()
    };
    assert!((0..20).filter(has_finding).count() <= 2);
    assert!(!mine_graph(&database, "original", graph.clone(), json!({"tick": 1})).highlights.is_empty());
}

#[test]
fn permutation_test_recounts_as_the_oracle_does() {
    let (database, graph) = (Database::open_in_memory().unwrap(), generate_messages(3));
    let run = mine_graph(&database, "g", graph.clone(), get_message_options());
    database.test_run(&run, &PermutationOptions { permutations: 9, seed: 7, ..Default::default() }).unwrap();
    let count_shuffled = |stream| {
        count_replies(&list_messages(
            &NullModel::Times.shuffle_graph(&graph, 7, stream, &TaskContext::default()).unwrap(),
        ))
    };
    let null_mean = (0..9).map(count_shuffled).sum::<usize>() as f64 / 9.0;
    let select = |column| format!("(SELECT t.{column} FROM lode_permutation_tests t WHERE result_id = rule_id)");
    let columns = ["observed", "null_mean", "adjusted_p_value"].map(select).join(", ");
    assert_close(
        &read_rule(&database, REPLY, &columns),
        &[count_replies(&list_messages(&graph)) as f64, null_mean, 0.1],
    );
}

#[test]
fn change_log_rule_is_tested_against_the_rule_without_its_condition() {
    // Of 60 open tickets, the 20 with an owner are closed in 18 cases and the others in 12. There are 100 idle nodes.
    let mut text = "step,change,node,source,target,label\n".to_owned();
    text.extend((0..100).map(|index| format!("0,add,idle{index},,,idle\n")));
    for index in 0..60 {
        text += &format!("0,add,ticket{index},,,open\n");
        text.extend((index < 20).then(|| format!("0,add,,idle{index},ticket{index},owns\n")));
        text.extend((2..32).contains(&index).then(|| format!("1,relabel,ticket{index},,,closed\n")));
    }
    let database = Database::open_in_memory().unwrap();
    mine_graph(&database, "g", parse_graph(&text), json!({"min_support": 1, "time_abstraction": "all"}));
    let (columns, base_rate) = ("support, antecedent_support, expected_support, p_value", 30.0 / 160.0);
    let simple_measures = [30.0, 60.0, 60.0 * base_rate, sum_binomial_tail(30, 60, base_rate)];
    assert_close(&read_rule(&database, "a:(open=>closed)", columns), &simple_measures);
    let fisher_p_value = (18..=20).map(|k| choose(30, k) * choose(30, 20 - k)).sum::<f64>() / choose(60, 20);
    let conditional_measures = [18.0, 20.0, 20.0 * base_rate, fisher_p_value];
    assert_close(&read_rule(&database, "a:idle -[owns]-> b:(open=>closed)", columns), &conditional_measures);
}

#[test]
fn max_nodes_keeps_exactly_the_patterns_within_it() {
    let database = Database::open_in_memory().unwrap();
    let list_patterns = |max_nodes: Option<usize>| {
        let options = json!({"tick": 1, "min_support": 3, "max_edges": 3, "max_nodes": max_nodes, "no_rules": true});
        let run = mine_graph(&database, "g", generate_messages(4), options);
        let condition = if max_nodes.is_some() { "1" } else { "nodes <= 3" };
        let query = format!("SELECT pattern, support FROM lode_patterns WHERE run_id = {} AND {condition}", run.id);
        query_rows(database.store().connection(), &format!("{query} ORDER BY 1"))
    };
    let expected = list_patterns(None);
    assert!(expected.len() > 20);
    assert_eq!(list_patterns(Some(3)), expected);
}
