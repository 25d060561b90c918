//! Tree queries and closing rules on nodes with several labels, against brute-force counts.

use std::collections::{BTreeMap, BTreeSet};

use itertools::{Itertools, iproduct};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::common::TestDirectory;

const LABELS: [&str; 3] = ["A", "B", "C"];
const RELATIONS: [&str; 2] = ["p", "q"];
const NODE_COUNT: usize = 9;

struct LabelledGraph {
    labels: Vec<Vec<&'static str>>,
    edges: BTreeSet<(usize, &'static str, usize)>,
    directory: TestDirectory,
}

impl LabelledGraph {
    fn new(seed: u64) -> Self {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let sample_labels =
            |node| LABELS.into_iter().filter(|&it| it == LABELS[node % 3] || random.random_bool(0.4)).collect_vec();
        let labels = (0..NODE_COUNT).map(sample_labels).collect_vec();
        let edges: BTreeSet<_> =
            iproduct!(0..NODE_COUNT, RELATIONS, 0..NODE_COUNT).filter(|_| random.random_bool(0.2)).collect();
        let directory = TestDirectory::default();
        let rows = edges.iter().map(|(source, label, target)| format!("n{source},n{target},{label}\n")).join("");
        directory.write_file("e.csv", format!("source,target,label\n{rows}"));
        let rows = labels.iter().enumerate().map(|(node, labels)| format!("n{node},{}\n", labels.join(";"))).join("");
        directory.write_file("n.csv", format!("id,labels\n{rows}"));
        directory.expect_success("import g.db e.csv --nodes n.csv");
        Self { labels, edges, directory }
    }

    /// The edges with `relation` whose endpoints have `labels`.
    fn list_pairs(&self, relation: &str, labels: [&str; 2]) -> BTreeSet<(usize, usize)> {
        let has_labels = |pair: [usize; 2]| (0..2).all(|side| self.labels[pair[side]].contains(&labels[side]));
        let edges = self.edges.iter().filter(|edge| edge.1 == relation && has_labels([edge.0, edge.2]));
        edges.map(|edge| (edge.0, edge.2)).collect()
    }

    /// Mines with `flags`, and returns the support of each distinct `text` in `view`.
    fn mine_supports(&self, flags: &str, text: &str, view: &str) -> BTreeMap<String, usize> {
        self.directory.expect_success(&format!("mine trees g.db --labels both --min-support 2 {flags}"));
        let sql = format!("SELECT support, {text} FROM {view} WHERE run_id = (SELECT max(run_id) FROM lode_runs)");
        let rows = self.directory.query_rows("g.db", &sql);
        let parse_row =
            |row: &String| row.split_once('|').map(|(count, text)| (text.to_owned(), count.parse().unwrap()));
        let supports: BTreeMap<_, _> = rows.iter().filter_map(parse_row).collect();
        assert_eq!(supports.len(), rows.len(), "no result is stored twice");
        supports
    }

    /// Asserts that the SQL and the matches of a sample of the patterns have as many rows as their support.
    fn assert_explained_supports(&self) {
        let sql = "SELECT pattern_id, support FROM lode_patterns WHERE run_id = 1";
        let rows = self.directory.query_rows("g.db", sql);
        for (id, support) in rows.iter().step_by(rows.len() / 8).filter_map(|row| row.split_once('|')) {
            let select = self.directory.expect_success(&format!("explain g.db {id} --sql"));
            assert_eq!(self.directory.query_rows("g.db", &select).len().to_string(), support, "{select}");
            let matches = self.directory.expect_success(&format!("matches g.db {id} --limit 1000 --format csv"));
            assert_eq!((matches.lines().count() - 1).to_string(), support, "pattern {id}");
        }
    }
}

#[test]
fn a_tree_query_counts_a_node_under_each_of_its_labels() {
    for seed in 0..3 {
        let graph = LabelledGraph::new(seed);
        let actual = graph.mine_supports("--min-confidence 0.9", "pattern", "lode_patterns");
        assert_eq!(actual, graph.mine_supports("--no-rules --counting sql", "pattern", "lode_patterns"));
        for (source, relation, target) in iproduct!(LABELS, RELATIONS, LABELS) {
            let pairs = graph.list_pairs(relation, [source, target]);
            let mut expected = vec![
                (format!("x2:{target}"), pairs.len()),
                (format!("_:{target}"), pairs.iter().map(|pair| pair.0).unique().count()),
            ];
            for node in (0..NODE_COUNT).filter(|&node| graph.labels[node].contains(&target)) {
                expected.push((format!("'n{node}'"), pairs.iter().filter(|pair| pair.1 == node).count()));
            }
            for (term, support) in expected {
                let pattern = format!("x1:{source} -[{relation}]-> {term}");
                assert_eq!(actual.get(&pattern).copied(), (support >= 2).then_some(support), "seed {seed}: {pattern}");
            }
        }
        graph.assert_explained_supports();
    }
}

#[test]
fn a_closing_rule_counts_a_node_under_each_of_its_labels() {
    for seed in 0..3 {
        let graph = LabelledGraph::new(seed);
        let text = "antecedent || ' => ' || consequent";
        let actual = graph.mine_supports("--closing --min-confidence 0", text, "lode_rules");
        assert_eq!(actual, graph.mine_supports("--closing --min-confidence 0 --counting sql", text, "lode_rules"));
        for (x, y, z, first, second, head) in iproduct!(LABELS, LABELS, LABELS, RELATIONS, RELATIONS, RELATIONS) {
            let (left, right) = (graph.list_pairs(first, [x, y]), graph.list_pairs(second, [y, z]));
            let paths: BTreeSet<_> =
                iproduct!(&left, &right).filter(|(a, b)| a.1 == b.0).map(|(a, b)| (a.0, b.1)).collect();
            let support = paths.intersection(&graph.list_pairs(head, [x, z])).count();
            let rule = format!("x1:{x} -[{first}]-> _:{y} -[{second}]-> x2:{z} => x1:{x} -[{head}]-> x2:{z}");
            assert_eq!(actual.get(&rule).copied(), (support >= 2).then_some(support), "seed {seed}: {rule}");
        }
    }
}

#[test]
fn a_rule_binds_a_node_to_a_constant_under_each_label_of_the_constant() {
    for seed in 0..3 {
        let graph = LabelledGraph::new(seed);
        let actual =
            graph.mine_supports("--max-nodes 2 --min-confidence 0", "antecedent || ' => ' || consequent", "lode_rules");
        for (source, relation, target, node) in iproduct!(LABELS, RELATIONS, LABELS, 0..NODE_COUNT) {
            let support = graph.list_pairs(relation, [source, target]).iter().filter(|pair| pair.1 == node).count();
            let rule = format!("x1:{source} -[{relation}]-> _:{target} => x1:{source} -[{relation}]-> 'n{node}'");
            assert_eq!(actual.get(&rule).copied(), (support >= 2).then_some(support), "seed {seed}: {rule}");
        }
    }
}
