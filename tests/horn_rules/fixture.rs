//! Seeded random graphs, each stored in a database and represented for the oracle.

use std::collections::BTreeSet;

use graphlode::Database;
use graphlode::graph::{Edge, GraphBuilder, TimeInterval};
use graphlode::levelwise::{Directions, Labels, LevelwiseOptions};
use graphlode::miners::Miner;
use graphlode::miners::horn_rules::{HornRules, Options};
use graphlode::search::{Limits, Support};
use graphlode::store::{GraphInfo, IfExists, Run, RunStatus, Store};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::oracle::{self, EDGE_LABELS, NODE_LABELS, OracleGraph, Rule};

/// This many consecutive seeds cover every combination of label and direction modes.
pub const MODE_COUNT: u64 = 16;

pub struct Fixture {
    pub database: Database,
    pub options: Options,
    pub min_support: usize,
    labels: Labels,
    /// The probability that an edge is undirected.
    undirected_probability: f64,
    node_labels: Vec<usize>,
    rng: ChaCha8Rng,
}

pub fn format_node(node: usize) -> String {
    format!("n{node:02}")
}

impl Fixture {
    pub fn new(seed: u64, max_nodes: usize, node_count: usize) -> Self {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        let labels = [Labels::Edges, Labels::None, Labels::Nodes, Labels::Both][seed as usize % 4];
        let (directions, undirected_probability) =
            [(Directions::Any, 0.0), (Directions::Out, 0.0), (Directions::Any, 1.0), (Directions::Any, 0.2)]
                [seed as usize / 4 % 4];
        let min_support = rng.random_range(1..=3);
        let levelwise = LevelwiseOptions {
            min_support: Some(Support::Count(min_support as u64)),
            max_nodes,
            directions,
            labels: Some(labels),
            ..LevelwiseOptions::default()
        };
        let min_confidence = Some(["0", "0.2", "0.4"][rng.random_range(0..3)].parse().unwrap());
        let options = Options { levelwise, min_confidence, ..Options::default() };
        let database = Database::open_in_memory().unwrap();
        let node_labels = (0..node_count).map(|_| rng.random_range(0..NODE_LABELS.len())).collect();
        Self { database, options, min_support, labels, undirected_probability, node_labels, rng }
    }

    pub fn store(&self) -> &Store {
        self.database.store()
    }

    /// Adds a graph with loops, repeated edges and missing labels. Its first node is a hub.
    pub fn add_graph(&mut self, graph_name: &str, edge_count: usize) -> (GraphInfo, OracleGraph) {
        let (mut builder, node_count) = (GraphBuilder::default(), self.node_labels.len());
        let labels = self
            .node_labels
            .iter()
            .map(|&label_index| if self.labels.uses_node_labels() { label_index } else { 0 })
            .collect();
        let mut oracle_graph = OracleGraph {
            labels,
            edges: BTreeSet::new(),
            undirected: self.undirected_probability == 1.0,
            label_kinds: self.labels,
        };
        for (node, &label_index) in self.node_labels.iter().enumerate() {
            let (node, label) = (builder.add_node(&format_node(node)), builder.add_label(NODE_LABELS[label_index]));
            builder.set_label(node, label);
        }
        for edge in 0..if oracle_graph.undirected { edge_count * 2 / 3 } else { edge_count } {
            let mut sample_node = || if self.rng.random_bool(0.2) { 0 } else { self.rng.random_range(0..node_count) };
            let (a, b, label_index) = (sample_node(), sample_node(), edge % EDGE_LABELS.len());
            let directed = !self.rng.random_bool(self.undirected_probability);
            let [source, target] = [a, b].map(|node| builder.add_node(&format_node(node)));
            let (label, interval) =
                (builder.add_label(EDGE_LABELS[label_index]), TimeInterval::from_instant(self.rng.random_range(0..2)));
            builder.add_edge(Edge { source, target, label, directed, interval });
            let label_index = if self.labels.uses_edge_labels() { label_index } else { 0 };
            oracle_graph
                .edges
                .extend([(a, label_index, b), if directed { (a, label_index, b) } else { (b, label_index, a) }]);
        }
        (self.store().save_graph(graph_name, "random", builder.finish(), IfExists::Fail).unwrap().0, oracle_graph)
    }

    pub fn mine_rules(&self, graph: &GraphInfo, options: &Options, threads: usize) -> Run {
        let run = HornRules
            .mine(self.store(), graph, options, &Limits { threads: Some(threads), ..Limits::default() })
            .unwrap();
        assert_eq!(run.status, RunStatus::Complete);
        run
    }

    /// Asserts that `run` has each of the oracle's rules exactly once, and returns them with their ids.
    pub fn check_rules(&self, run: &Run, oracle_graph: &OracleGraph) -> Vec<(i64, Rule)> {
        let out_only = self.options.levelwise.directions == Directions::Out;
        let mut expected =
            oracle::enumerate_rules(oracle_graph, self.options.levelwise.max_nodes, out_only, self.min_support);
        expected.retain(|_, (_, rule)| {
            let pairs = rule.match_pairs(oracle_graph);
            let support = (&pairs & &rule.head.match_pairs(oracle_graph)).len();
            self.options.min_confidence.unwrap().is_reached_by(support as u64, pairs.len() as u64)
        });
        let mut missing: BTreeSet<&String> = expected.values().map(|rule| &rule.0).collect();
        let sql = "SELECT rule_id, antecedent || ' => ' || consequent FROM lode_rules WHERE run_id = ? ORDER BY 1";
        let mut statement = self.store().connection().prepare(sql).unwrap();
        let mut rules = Vec::new();
        for row in statement.query_map([run.id], |row| <(i64, String)>::try_from(row)).unwrap() {
            let (id, text) = row.unwrap();
            let (canonical_text, rule) =
                expected.get(&text).unwrap_or_else(|| panic!("{text} is no rule of {oracle_graph:?}"));
            assert!(missing.remove(canonical_text), "{text} is stored twice");
            rules.push((id, rule.clone()));
        }
        assert!(missing.is_empty(), "{missing:?} are rules of {oracle_graph:?}");
        rules
    }
}
