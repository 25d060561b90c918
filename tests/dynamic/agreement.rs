//! Compares the miner with the oracle on seeded random graphs, reading the results through the views.

use std::collections::{BTreeMap, BTreeSet};

use graphlode::Database;
use graphlode::graph::ticks::TickDuration;
use graphlode::import::{self, Source, Sources};
use graphlode::miners::dynamic::{ConfidenceMeasure, Options, SupportMeasure, TimeAbstraction};
use graphlode::search::{Limits, RuleOptions, Support, TaskContext};
use graphlode::store::{RunStatus, Store};
use itertools::Itertools;
use rand::prelude::*;
use rand_chacha::ChaCha8Rng;

use crate::common::query_rows;
use crate::generator::{DynamicGraph, GeneratorOptions, Topology};
use crate::oracle::{self, Anomaly, Effect, OracleOptions, Pattern, Step, Tag, TaggedGraph};

/// A result in its stored order, its steps, and the tag of each variable.
pub type ParsedResult = (TaggedGraph, BTreeSet<Step>, BTreeMap<String, Tag>);

/// Reads the results of the run with the given id.
pub struct RunReader<'a>(pub &'a Store, pub i64);

impl RunReader<'_> {
    /// Selects `columns` from `view`, and groups the rows by their first column.
    pub fn group_rows_by_id(&self, columns: &str, view: &str) -> BTreeMap<String, Vec<Vec<String>>> {
        let rows = query_rows(self.0.connection(), &format!("SELECT {columns} FROM {view} WHERE run_id = {}", self.1));
        let cells = rows.iter().map(|row| row.split('|').map(str::to_owned).collect_vec());
        cells.map(|mut cells| (cells.remove(0), cells)).into_group_map().into_iter().collect()
    }

    pub fn read_structures(&self, kind: &str) -> BTreeMap<String, ParsedResult> {
        let steps = self.group_rows_by_id(&format!("{kind}_id, series, step"), &format!("lode_dynamic_{kind}_steps"));
        let columns = format!("{kind}_id, variable, target, directed, change, old_label, label, time");
        let parse_result = |(id, parts): (String, Vec<Vec<String>>)| {
            let (nodes, edges): (Vec<_>, Vec<_>) = parts.iter().partition(|value| value[1].is_empty());
            let find_index = |variable: &String| nodes.iter().position(|node| node[0] == *variable).unwrap();
            let tagged_graph = TaggedGraph {
                nodes: nodes.iter().map(|node| parse_tag(&node[3..])).collect(),
                edges: edges
                    .iter()
                    .map(|edge| (find_index(&edge[0]), find_index(&edge[1]), edge[2] == "1", parse_tag(&edge[3..])))
                    .collect(),
            };
            let tags = nodes.iter().map(|node| (node[0].clone(), parse_tag(&node[3..]))).collect();
            let steps = steps[&id].iter().map(|cells| parse_step(cells)).collect();
            (id, (tagged_graph, steps, tags))
        };
        self.group_rows_by_id(&columns, &format!("lode_dynamic_{kind}_parts")).into_iter().map(parse_result).collect()
    }

    fn read_patterns(&self, oracle_options: &OracleOptions) -> BTreeMap<TaggedGraph, Pattern> {
        let (mut structures, mut deviations) = (self.read_structures("pattern"), self.read_structures("anomaly"));
        let rules = self.group_rows_by_id("pattern_id, rule_id, antecedent_support, confidence", "lode_dynamic_rules");
        let anomalies = self.group_rows_by_id("rule_id, anomaly_id, support, outlierness", "lode_anomalies");
        let nodes = self.group_rows_by_id("anomaly_id, series, step, variable, node", "lode_dynamic_anomaly_nodes");
        let mut patterns = BTreeMap::new();
        for (id, row) in self.group_rows_by_id("pattern_id, support", "lode_patterns") {
            let (tagged_graph, steps, _) = structures.remove(&id).unwrap();
            let mut pattern = Pattern { support: row[0][0].parse().unwrap(), steps, ..Pattern::default() };
            for rule in rules.get(&id).into_iter().flatten() {
                let antecedent_support = *pattern.antecedent_support.insert(rule[1].parse().unwrap());
                let format_ratio = |value: usize| (value as f64 / antecedent_support as f64).to_string();
                let is_step_ratio =
                    oracle_options.is_disjoint && tagged_graph.nodes.iter().all(|tag| tag.effect == Effect::Add);
                assert_eq!(rule[2], format_ratio(if is_step_ratio { pattern.steps.len() } else { pattern.support }));
                for row in anomalies.get(&rule[0]).into_iter().flatten() {
                    let (tagged_graph, steps, tags) = deviations.remove(&row[0]).unwrap();
                    let node = |cells: &Vec<String>| {
                        (parse_step(cells), cells[3].rsplit('/').next().unwrap().parse().unwrap(), tags[&cells[2]])
                    };
                    let nodes = nodes.get(&row[0]).into_iter().flatten().map(node).collect();
                    let support = row[1].parse().unwrap();
                    assert_eq!(row[2], format_ratio(antecedent_support - support));
                    assert!(
                        pattern
                            .anomalies
                            .insert(tagged_graph.to_canonical(), Anomaly { support, steps, nodes })
                            .is_none()
                    );
                }
            }
            assert!(patterns.insert(tagged_graph.to_canonical(), pattern).is_none(), "a pattern is stored twice");
        }
        patterns
    }
}

fn parse_step(cells: &[String]) -> Step {
    (cells[0].parse().unwrap(), cells[1].parse().unwrap())
}

fn parse_tag(cells: &[String]) -> Tag {
    let (effect, sign) = match cells[0].as_str() {
        "none" => (Effect::Unchanged, -1),
        "relabel" => (Effect::Relabel, 1),
        "delete" => (Effect::Delete, 1),
        "add" => (Effect::Add, 0),
        "missing" => (Effect::Missing, 0),
        other => panic!("{other} is not a valid value of the change column"),
    };
    Tag {
        effect,
        old_label: cells[1].chars().next(),
        new_label: cells[2].chars().next(),
        time: cells[3].parse().unwrap_or(sign),
    }
}

pub fn build_options(oracle_options: &OracleOptions) -> Options {
    let to_ratio = |tenths: usize| format!("{}%", 10 * tenths).parse().unwrap();
    Options {
        min_support: Some(Support::Count(oracle_options.min_support as u64)),
        rules: RuleOptions { min_confidence: Some(to_ratio(oracle_options.min_confidence)), no_rules: false },
        min_outlierness: oracle_options.min_outlierness.map(to_ratio),
        window: TickDuration::Unitless(oracle_options.window as u64),
        time_abstraction: Some(match (oracle_options.has_node_times, oracle_options.has_edge_times) {
            (true, _) => TimeAbstraction::None,
            (false, true) => TimeAbstraction::Nodes,
            (false, false) => TimeAbstraction::All,
        }),
        support: if oracle_options.is_disjoint { SupportMeasure::Disjoint } else { SupportMeasure::Steps },
        confidence: ConfidenceMeasure::Steps,
        max_edges: oracle_options.max_edges,
        ..Options::default()
    }
}

/// Compares the miner with the oracle on `case_count` graphs. Returns the total numbers of rules and anomalies.
fn compare_with_oracle(
    case_count: u64,
    generate_case: impl Fn(&mut ChaCha8Rng) -> (GeneratorOptions, OracleOptions),
) -> (usize, usize) {
    let (mut database, task) = (Database::open_in_memory().unwrap(), TaskContext::default());
    let (mut rules, mut anomalies) = (0, 0);
    for seed in 0..case_count {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let (generator_options, oracle_options) = generate_case(&mut rng);
        let dynamic_graph = DynamicGraph::generate(&generator_options, &mut rng);
        let text = if rng.random() { dynamic_graph.to_dgr() } else { dynamic_graph.to_change_log() };
        let edges = Some(Source::Bytes { name: "graph", bytes: text.as_bytes() });
        let import = import::read_graph(&Sources { edges, ..Sources::default() }, &Default::default(), &task).unwrap();
        let graph = database.save_graph(&seed.to_string(), import.graph).unwrap();
        database.set_limits(Limits { threads: Some(rng.random_range(1..=2)), ..Limits::default() });
        let run = database.mine(&graph, &build_options(&oracle_options)).unwrap();
        assert_eq!(run.status, RunStatus::Complete);

        let (actual, expected) = (
            RunReader(database.store(), run.id).read_patterns(&oracle_options),
            oracle::mine_patterns(&dynamic_graph, &oracle_options),
        );
        for tagged_graph in expected.keys().chain(actual.keys()) {
            assert_eq!(
                actual.get(tagged_graph),
                expected.get(tagged_graph),
                "seed {seed}: {tagged_graph:?}\n{oracle_options:?}\n{text}"
            );
        }
        rules += expected.values().filter(|pattern| pattern.antecedent_support.is_some()).count();
        anomalies += expected.values().map(|pattern| pattern.anomalies.len()).sum::<usize>();
    }
    (rules, anomalies)
}

pub fn generate_small_case(rng: &mut ChaCha8Rng) -> (GeneratorOptions, OracleOptions) {
    let generator_options = GeneratorOptions {
        series_count: *[1, 1, 3].choose(rng).unwrap(),
        max_steps: 6,
        node_count: rng.random_range(2..=5),
        max_edges: rng.random_range(2..=6),
        node_labels: &['A', 'B'][..rng.random_range(1..=2)],
        edge_labels: &['x', 'A'][..rng.random_range(1..=2)],
        change_probability: rng.random_range(0.1..0.6),
        deletion_probability: rng.random_range(0.1..0.9),
        directed_probability: *[0.0, 0.5, 1.0].choose(rng).unwrap(),
        topology: Topology::Uniform,
    };
    let times = rng.random_range(0..4);
    let oracle_options = OracleOptions {
        min_support: rng.random_range(1..=3),
        min_confidence: *[0, 0, 5, 10].choose(rng).unwrap(),
        min_outlierness: None,
        window: *[0, 1, 2, 3, 10].choose(rng).unwrap(),
        has_node_times: times == 0,
        has_edge_times: times <= 1,
        is_disjoint: false,
        max_edges: rng.random_bool(0.2).then(|| rng.random_range(0..4)),
    };
    (generator_options, oracle_options)
}

/// Generates a case with one label and no times, so that a pattern has many occurrences per step.
pub fn generate_uniform_case(
    rng: &mut ChaCha8Rng,
    topology: Topology,
    node_count: usize,
    max_edges: usize,
) -> (GeneratorOptions, OracleOptions) {
    let (generator_options, oracle_options) = generate_small_case(rng);
    let generator_options = GeneratorOptions {
        series_count: 1,
        max_steps: 4,
        node_count,
        max_edges,
        node_labels: &['A'],
        edge_labels: &['x'],
        topology,
        ..generator_options
    };
    let generator_options = GeneratorOptions {
        change_probability: generator_options.change_probability / 2.0,
        directed_probability: generator_options.directed_probability.round(),
        ..generator_options
    };
    (
        generator_options,
        OracleOptions { window: 0, has_node_times: false, has_edge_times: false, min_confidence: 0, ..oracle_options },
    )
}

#[test]
fn rules_and_anomalies_match_the_oracle() {
    let (rules, anomalies) = compare_with_oracle(400, |rng| {
        let (generator_options, oracle_options) = generate_small_case(rng);
        (generator_options, OracleOptions { min_outlierness: [0, 0, 5, 7].choose(rng).copied(), ..oracle_options })
    });
    assert!(rules > 5_000 && anomalies > 5_000, "{rules} rules, {anomalies} anomalies");
}

#[test]
fn disjoint_support_matches_the_oracle() {
    let (rules, _) = compare_with_oracle(300, |rng| {
        let (generator_options, oracle_options) =
            if rng.random() { generate_small_case(rng) } else { generate_uniform_case(rng, Topology::Uniform, 10, 12) };
        let max_edges = if generator_options.node_count > 5 { Some(3) } else { oracle_options.max_edges };
        (
            generator_options,
            OracleOptions {
                is_disjoint: true,
                min_support: oracle_options.min_support + 1,
                max_edges,
                ..oracle_options
            },
        )
    });
    assert!(rules > 1_000, "{rules} rules");
}

#[test]
fn dense_steps_match_the_oracle() {
    let (rules, _) = compare_with_oracle(12, |rng| {
        let topology = if rng.random() { Topology::Hub } else { Topology::Uniform };
        let (generator_options, oracle_options) =
            generate_uniform_case(rng, topology, if matches!(topology, Topology::Hub) { 20 } else { 10 }, 36);
        (generator_options, OracleOptions { max_edges: Some(3), min_support: 2, ..oracle_options })
    });
    assert!(rules > 300, "{rules} rules");
}

#[test]
fn anomalies_in_symmetric_graphs_match_the_oracle() {
    let (_, anomalies) = compare_with_oracle(36, |rng| {
        let topology = *[Topology::Hub, Topology::Components(2), Topology::Components(3)].choose(rng).unwrap();
        let (generator_options, oracle_options) = generate_uniform_case(rng, topology, 28, 18);
        (
            generator_options,
            OracleOptions { max_edges: Some(2), min_support: 2, min_outlierness: Some(0), ..oracle_options },
        )
    });
    assert!(anomalies > 1_000, "{anomalies} anomalies");
}

#[test]
fn graphs_with_hundreds_of_edge_types_match_the_oracle() {
    let (rules, _) = compare_with_oracle(12, |rng| {
        let (generator_options, oracle_options) = generate_small_case(rng);
        let generator_options = GeneratorOptions {
            max_steps: 60,
            node_labels: &['A', 'B'],
            edge_labels: &['x', 'y'],
            directed_probability: 0.5,
            ..generator_options
        };
        let oracle_options = OracleOptions { window: 10, has_edge_times: true, max_edges: Some(3), ..oracle_options };
        (
            GeneratorOptions { series_count: 1, node_count: 4, max_edges: 6, ..generator_options },
            OracleOptions { min_support: 1 + oracle_options.min_support / 3, ..oracle_options },
        )
    });
    assert!(rules > 1_000, "{rules} rules");
}
