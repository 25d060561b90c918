//! Seeded random test cases.

use std::collections::BTreeSet;

use graphlode::Database;
use graphlode::graph::{Edge, GraphBuilder, TimeInterval};
use graphlode::levelwise::{Directions, Labels};
use graphlode::miners::Miner;
use graphlode::miners::tree_queries::{Options, TreeQueries};
use graphlode::search::{Limits, RuleOptions, Support};
use graphlode::store::{GraphInfo, Run, RunStatus};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::query_rows;
use crate::oracle::{OracleGraph, OracleOptions};

/// A random graph and search options, each in the oracle's and in the miner's representation.
pub struct TestCase {
    pub oracle_graph: OracleGraph,
    pub oracle_options: OracleOptions,
    pub options: Options,
    pub database: Database,
    pub graph: GraphInfo,
}

impl TestCase {
    /// The seed selects the label and direction modes, so that 12 consecutive seeds cover all combinations.
    pub fn new(seed: u64, max_nodes: usize, node_count: usize, edge_count: usize) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let labels = [Labels::None, Labels::Edges, Labels::Nodes, Labels::Both][seed as usize % 4];
        let (is_out_only, is_undirected) = [(true, false), (false, false), (false, true)][seed as usize / 4 % 3];
        let mut builder = GraphBuilder::default();
        let add_label = |builder: &mut GraphBuilder, label: usize| {
            builder.add_label(&if label == 0 { String::new() } else { format!("l{label}") })
        };

        // The stored graph always has labels, including the empty one. The oracle sees only those that the search uses.
        let mut oracle_graph = OracleGraph { labels: Vec::new(), edges: BTreeSet::new(), is_undirected };
        for node in 0..node_count {
            let label_number = random.random_range(0..2);
            let (node, id) = (builder.add_node(&format!("n{node}")), add_label(&mut builder, label_number));
            builder.set_label(node, id);
            oracle_graph.labels.push(if labels.uses_node_labels() { label_number } else { 0 });
        }
        for _ in 0..if is_undirected { edge_count * 2 / 3 } else { edge_count } {
            let (a, label_number, b) =
                (random.random_range(0..node_count), 2 * random.random_range(0..2), random.random_range(0..node_count));
            let [source, target] = [a, b].map(|node| builder.add_node(&format!("n{node}")));
            let id = add_label(&mut builder, label_number);
            builder.add_edge(Edge {
                source,
                target,
                label: id,
                directed: !is_undirected,
                interval: TimeInterval::from_instant(random.random_range(0..3)),
            });
            let label_number = if labels.uses_edge_labels() { label_number } else { 0 };
            oracle_graph.edges.extend([
                (a, label_number, b),
                if is_undirected { (b, label_number, a) } else { (a, label_number, b) },
            ]);
        }

        let oracle_options = OracleOptions {
            min_support: random.random_range(1..=2) + usize::from(max_nodes > 3),
            max_nodes,
            max_constants: random.random_range(1..=3),
            keep_padded: random.random_bool(0.3),
            is_out_only,
        };
        let mut options = Options {
            max_constants: oracle_options.max_constants,
            keep_padded: oracle_options.keep_padded,
            ..Options::default()
        };
        options.levelwise.min_support = Some(Support::Count(oracle_options.min_support as u64));
        options.levelwise.max_nodes = max_nodes;
        options.levelwise.directions = if is_out_only { Directions::Out } else { Directions::Any };
        options.levelwise.labels = Some(labels);
        options.rules.no_rules = true;
        options.no_label_rules = true;
        let database = Database::open_in_memory().unwrap();
        let graph = database.save_graph("random", builder.finish()).unwrap();
        Self { oracle_graph, oracle_options, options, database, graph }
    }

    pub fn mine(&self, options: &Options, thread_count: usize) -> Run {
        let run = TreeQueries.mine(self.database.store(), &self.graph, options, &limit_threads(thread_count)).unwrap();
        assert_eq!(run.status, RunStatus::Complete);
        run
    }

    pub fn with_rules(&self, confidence: &str) -> Options {
        let rules = RuleOptions { min_confidence: Some(confidence.parse().unwrap()), no_rules: false };
        Options { rules, ..self.options.clone() }
    }

    pub fn list_pattern_rows(&self, run: &Run) -> Vec<String> {
        query_rows(
            self.database.store().connection(),
            &format!("SELECT pattern, support FROM lode_patterns WHERE run_id = {} ORDER BY pattern_id", run.id),
        )
    }

    pub fn list_rule_rows(&self, run: &Run) -> Vec<String> {
        let columns = "antecedent, consequent, obvious, head, support, antecedent_support, confidence, lift, score";
        query_rows(
            self.database.store().connection(),
            &format!("SELECT {columns} FROM lode_tree_rules WHERE run_id = {} ORDER BY rule_id", run.id),
        )
    }
}

pub fn limit_threads(thread_count: usize) -> Limits {
    Limits { threads: Some(thread_count), ..Limits::default() }
}
