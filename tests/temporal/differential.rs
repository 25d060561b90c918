//! Compares the miner with the oracle, and `matches` with the SQL of `explain`, on seeded random graphs.

use std::collections::BTreeMap;

use graphlode::Database;
use graphlode::graph::ticks::TickDuration;
use graphlode::graph::{Edge, Graph, GraphBuilder, TimeInterval};
use graphlode::miners::temporal::{Condition, Event, Options, Replay, Rule, TickOption};
use graphlode::report::{MatchOptions, Table, select_rows};
use graphlode::search::{Limits, RuleOptions, Support};
use graphlode::statistics::SignificanceOptions;
use graphlode::store::{ResultKind, Run, Store};
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::oracle::{Oracle, OracleGraph, RuleMeasures};

#[derive(Clone, Copy)]
struct GraphParameters {
    node_label_count: u8,
    /// For each edge label, the probability that an edge with it is directed.
    directed_probabilities: &'static [f64],
    max_edges: usize,
    tick_count: i64,
    edge_count: usize,
}

struct TimedEdge {
    triple: (usize, usize, u8),
    directed: bool,
    span: Option<(i64, i64)>,
}

fn generate_edges(parameters: GraphParameters, node_count: usize, tick: i64, rng: &mut ChaCha8Rng) -> Vec<TimedEdge> {
    let times = -7..parameters.tick_count * tick - 7;
    let generate_edge = |index: usize| {
        let (label, start) =
            (rng.random_range(0..parameters.directed_probabilities.len()), rng.random_range(times.clone()));
        let span = match rng.random_range(0..30) {
            _ if index == 0 => Some((times.start, times.start)),
            0 => None,
            1..4 => Some((start, rng.random_range(start..times.end))),
            _ => Some((start, start)),
        };
        let triple = (rng.random_range(0..node_count), rng.random_range(0..node_count), b'x' + label as u8);
        TimedEdge { triple, directed: rng.random_bool(parameters.directed_probabilities[label]), span }
    };
    (0..parameters.edge_count).map(generate_edge).collect()
}

fn build_snapshots(labels: &[u8], edges: &[TimedEdge], tick: i64, until: Option<i64>) -> Vec<OracleGraph> {
    let list_times = |(start, end): (i64, i64)| (start..=end).filter(|&time| until.is_none_or(|until| time < until));
    let (first, last) = edges.iter().filter_map(|edge| edge.span).flat_map(list_times).minmax().into_option().unwrap();
    let build_snapshot = |tick_index: i64| {
        let present = edges.iter().filter(|edge| {
            edge.span.is_none_or(|span| list_times(span).any(|time| time.div_euclid(tick) == tick_index))
        });
        let edges = present.flat_map(|&TimedEdge { triple: (source, target, label), directed, .. }| {
            [(source, target, label), (target, source, label)].into_iter().take(if directed { 1 } else { 2 })
        });
        OracleGraph { labels: labels.to_vec(), edges: edges.collect() }
    };
    (first.div_euclid(tick)..=last.div_euclid(tick)).map(build_snapshot).collect()
}

/// A large `isolated_count` makes the miner use sparse block node ids.
fn build_graph(labels: &[u8], edges: &[TimedEdge], isolated_count: u64) -> Graph {
    let mut builder = GraphBuilder::default();
    for node in 0..isolated_count {
        builder.add_node(&format!("isolated{node}"));
    }
    let nodes = (0..labels.len()).map(|node| builder.add_node(&format!("n{node}"))).collect_vec();
    for (&node, &label) in nodes.iter().zip(labels) {
        let label = builder.add_label(&char::from(label).to_string());
        builder.set_label(node, label);
    }
    for &TimedEdge { triple: (source, target, label), directed, span } in edges {
        let label = builder.add_label(&char::from(label).to_string());
        let interval = span.map_or(TimeInterval::ALWAYS, |(start, end)| TimeInterval::new(start, end).unwrap());
        builder.add_edge(Edge { source: nodes[source], target: nodes[target], label, directed, interval });
    }
    builder.finish()
}

/// Returns the number of valid rules.
fn compare_with_oracle(database: &mut Database, parameters: GraphParameters, seed: u64) -> usize {
    let rng = &mut ChaCha8Rng::seed_from_u64(seed);
    let (node_count, tick) = (rng.random_range(4..8), rng.random_range(1..4));
    let labels =
        (0..node_count).map(|node| b'A' + (node % usize::from(parameters.node_label_count)) as u8).collect_vec();
    let edges = generate_edges(parameters, node_count, tick, rng);
    let until = rng.random_bool(0.25).then_some(parameters.tick_count * tick * 3 / 4 - 7);
    let has_condition = rng.random_bool(0.3);
    let min_lag = rng.random_range(0..3);
    let mut edge_labels = BTreeMap::new();
    edges.iter().for_each(|edge| *edge_labels.entry(edge.triple.2).or_default() |= edge.directed);
    let oracle = Oracle {
        snapshots: build_snapshots(&labels, &edges, tick, until),
        edge_labels,
        focus: b'A',
        candidates: labels.iter().positions(|&label| label == b'A').skip(has_condition.into()).collect(),
        max_edges: parameters.max_edges,
        min_lag,
        window: min_lag + rng.random_range(0..4),
        min_support: rng.random_range(1..6),
        min_percent: *[0, 30, 50, 80, 100].choose(rng).unwrap(),
    };
    let names = oracle.candidates.iter().map(|node| format!("n{node}")).collect();
    let options = Options {
        focus: Some("A".into()),
        focus_where: has_condition.then_some(Condition::Nodes(names)).into_iter().collect(),
        tick: Some(TickOption::Duration(TickDuration::Unitless(tick as u64))),
        window: Some(TickDuration::Unitless(oracle.window as u64)),
        min_lag: TickDuration::Unitless(min_lag as u64),
        min_support: Some(Support::Count(oracle.min_support as u64)),
        rules: RuleOptions {
            min_confidence: Some(format!("{}%", oracle.min_percent).parse().unwrap()),
            no_rules: false,
        },
        significance: SignificanceOptions::DISABLED,
        max_edges: Some(parameters.max_edges),
        maximal: rng.random_bool(0.25),
        until: until.map(Into::into),
        ..Options::default()
    };
    let graph = database.save_graph(&seed.to_string(), build_graph(&labels, &edges, seed % 2 * 300)).unwrap();
    database.set_limits(Limits { threads: Some(1 + seed as usize % 3), ..Limits::default() });
    let (run, store) = (database.mine(&graph, &options).unwrap(), database.store());

    let events = oracle.find_events();
    let ids = Event::list_ids(store, &run).unwrap();
    let find_index = |&id: &i64| {
        let (event, support) = Event::load_with_support(store, id).unwrap();
        let entry = events
            .iter()
            .find_position(|expected_event| expected_event.pattern.is_equivalent(&OracleGraph::from_event(&event)));
        let (index, expected_event) = entry.unwrap_or_else(|| panic!("seed {seed}: {event} is not frequent"));
        let expected = (expected_event.edge_count, expected_event.pattern.labels.len(), expected_event.count_support());
        assert_eq!((event.edges.len(), event.nodes.len(), support as usize), expected, "seed {seed}: {event}");
        (id, index)
    };
    let event_indices: BTreeMap<_, _> = ids.iter().map(find_index).collect();
    assert!(event_indices.values().copied().sorted().eq(0..events.len()), "seed {seed}: the events differ");

    let mut expected = oracle.find_rules(&events);
    let valid_count = expected.len();
    expected.retain(|_, measures| measures.maximal || !options.maximal);
    assert_eq!(run.count_results(ResultKind::Rule), expected.len() as u64, "seed {seed}");
    // Only a run with tests measures the lags. It stores the same results in the same order.
    let tested_run =
        database.mine(&graph, &Options { significance: SignificanceOptions::default(), ..options }).unwrap();
    for rule in Rule::list_ranked(store, &tested_run, None, None).unwrap() {
        let get_index = |id: i64| event_indices[&(id - tested_run.ids.start() + run.ids.start())];
        let timing = rule.timing.unwrap();
        let [median_lag, high_lag] = [timing.median_lag, timing.high_lag].map(|lag| lag as u64 / tick as u64);
        let actual = [median_lag, high_lag, timing.uncensored_trigger_count, timing.uncensored_support];
        let measures = expected.get_mut(&(get_index(rule.antecedent_id), get_index(rule.consequent_id))).unwrap();
        assert_eq!(Some(actual.map(|value| value as usize)), measures.timing.take(), "seed {seed}");
    }
    assert_eq!(load_stored_rules(store, &run, &event_indices), expected, "seed {seed}");
    check_matches(database, &run, rng);
    valid_count
}

fn load_stored_rules(
    store: &Store,
    run: &Run,
    event_indices: &BTreeMap<i64, usize>,
) -> BTreeMap<(usize, usize), RuleMeasures> {
    let mut statement = store.connection().prepare("SELECT * FROM lode_temporal_rules WHERE run_id = ?").unwrap();
    let rules = statement.query_map([run.id], |row| {
        let measures = RuleMeasures {
            support: row.get("support")?,
            triggers: row.get("triggers")?,
            hits: row.get("hits")?,
            focus_nodes: row.get("focus_nodes")?,
            same_tick: row.get("same_tick")?,
            together: row.get("together")?,
            lift: format!("{:.9}", row.get::<_, f64>("lift")?),
            maximal: row.get("maximal")?,
            timing: None,
        };
        Ok(((event_indices[&row.get("antecedent_id")?], event_indices[&row.get("consequent_id")?]), measures))
    });
    rules.unwrap().map(Result::unwrap).collect()
}

/// Checks that replaying a result gives its stored counts, and the same rows as its SQL.
fn check_matches(database: &Database, run: &Run, rng: &mut ChaCha8Rng) {
    let store = database.store();
    let mut replay = Replay::from_mined_data(store, run).unwrap();
    for rule in Rule::list_ranked(store, run, None, Some(50)).unwrap() {
        let triggers = replay.list_triggers(&rule).unwrap();
        let hits = triggers.iter().filter(|trigger| trigger.consequent_tick.is_some()).count();
        let counts = [triggers.len(), hits, triggers.iter().filter(|trigger| trigger.is_minimal).count()];
        assert_eq!(
            counts.map(|count| count as u64),
            [rule.measures.trigger_count, rule.measures.hit_count, rule.measures.support]
        );
    }
    for id in run.ids.clone().sample(rng, 3) {
        let result = store.get_result(id).unwrap();
        let sql = database.reports().explain(&result).unwrap().sql.unwrap();
        let (mut listed, mut selected) = (Table::default(), Table::default());
        database.reports().list_matches(&result, MatchOptions::default(), &mut listed).unwrap();
        select_rows(store, &sql, [], &mut selected).unwrap();
        assert!(!listed.rows.is_empty());
        assert_eq!(listed, selected, "{sql}");
    }
}

fn assert_matches_oracle(parameters: GraphParameters, seed_count: u64) {
    let mut database = Database::open_in_memory().unwrap();
    let rule_count: usize = (0..seed_count).map(|seed| compare_with_oracle(&mut database, parameters, seed)).sum();
    assert!(rule_count as u64 > 20 * seed_count, "only {rule_count} rules were compared");
}

#[test]
fn matches_oracle_on_directed_graphs() {
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 2,
            directed_probabilities: &[1.0],
            max_edges: 3,
            tick_count: 10,
            edge_count: 40,
        },
        25,
    );
}

#[test]
fn matches_oracle_on_undirected_graphs() {
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 3,
            directed_probabilities: &[0.0],
            max_edges: 4,
            tick_count: 8,
            edge_count: 30,
        },
        12,
    );
}

#[test]
fn matches_oracle_on_mixed_graphs() {
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 2,
            directed_probabilities: &[0.7, 0.0],
            max_edges: 2,
            tick_count: 12,
            edge_count: 60,
        },
        30,
    );
}

#[test]
fn matches_oracle_with_cycles_and_parallel_edges() {
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 1,
            directed_probabilities: &[1.0],
            max_edges: 4,
            tick_count: 10,
            edge_count: 35,
        },
        15,
    );
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 1,
            directed_probabilities: &[0.0, 0.0],
            max_edges: 4,
            tick_count: 8,
            edge_count: 30,
        },
        10,
    );
}

#[test]
fn matches_oracle_with_more_than_64_ticks() {
    assert_matches_oracle(
        GraphParameters {
            node_label_count: 2,
            directed_probabilities: &[1.0],
            max_edges: 2,
            tick_count: 150,
            edge_count: 200,
        },
        12,
    );
}
