//! `mine trees --support graphs` against an enumeration of all labelled trees.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::common::execute_statements;
use crate::oracle::{OracleEdge, OracleGraph, OraclePattern};

/// Parses `x1:L0 {-[r0]-> x2:L1, <-[r0]- x3:L0}`.
fn parse_tree(text: &str) -> OraclePattern {
    let (mut labels, mut edges, mut parents, mut current) = (Vec::new(), Vec::new(), Vec::new(), 0);
    for token in text.replace('{', " { ").replace('}', " } ").replace(',', " , ").split_whitespace() {
        match (token, token.split(['[', ']']).nth(1)) {
            ("{", _) => parents.push(current),
            (",", _) => current = *parents.last().unwrap(),
            ("}", _) => _ = parents.pop(),
            (_, Some(label)) if token.starts_with('<') => edges.push((labels.len(), current, label.to_owned())),
            (_, Some(label)) => edges.push((current, labels.len(), label.to_owned())),
            _ => {
                current = labels.len();
                labels.push(token.split_once(':').unwrap().1.to_owned());
            }
        }
    }
    (labels, edges)
}

/// Whether `tree` has a homomorphism into the `nodes` of a graph with these `labels` and `edges`.
fn maps_into(
    tree: &OraclePattern,
    nodes: &[usize],
    labels: &[String],
    edges: &[OracleEdge],
    is_directed: bool,
) -> bool {
    let domains = tree.0.iter().map(|label| nodes.iter().copied().filter(|&node| labels[node] == *label).collect_vec());
    domains.multi_cartesian_product().any(|images| {
        tree.1.iter().all(|(source, target, label)| {
            let ends = (images[*source], images[*target]);
            edges
                .iter()
                .any(|edge| edge.2 == *label && ((edge.0, edge.1) == ends || !is_directed && (edge.1, edge.0) == ends))
        })
    })
}

fn list_members(graph: &OracleGraph, tree: &OraclePattern) -> BTreeSet<usize> {
    let has_answer = |member: &usize| {
        let nodes = graph.members.iter().positions(|other| other == member).collect_vec();
        maps_into(tree, &nodes, &graph.labels, &graph.edges, graph.is_directed)
    };
    graph.members.iter().copied().dedup().filter(has_answer).collect()
}

fn is_more_general(graph: &OracleGraph, tree: &OraclePattern, other: &OraclePattern) -> bool {
    maps_into(tree, &(0..other.0.len()).collect_vec(), &other.0, &other.1, graph.is_directed)
}

/// Returns the frequent trees of up to four nodes that have no smaller equivalent, with their supports.
fn list_frequent_cores(graph: &OracleGraph, min_support: usize) -> BTreeMap<OraclePattern, usize> {
    let mut level: BTreeSet<OraclePattern> = ["L0", "L1"].map(|label| (vec![label.to_owned()], Vec::new())).into();
    let mut cores = BTreeMap::<OraclePattern, usize>::new();
    for new_node in 1..4 {
        let extensions = itertools::iproduct!(&level, 0..new_node, ["L0", "L1"], ["r0", "r1"], [false, true]);
        let trees = extensions.map(|((labels, edges), node, node_label, edge_label, is_outgoing)| {
            let (source, target) = if is_outgoing { (node, new_node) } else { (new_node, node) };
            let edges = [&edges[..], &[(source, target, edge_label.to_owned())]].concat();
            graph.canonicalize(&[&labels[..], &[node_label.to_owned()]].concat(), &edges).0
        });
        level = trees.unique().filter(|tree| list_members(graph, tree).len() >= min_support).collect();
        let is_core = |tree: &&OraclePattern| {
            !cores.keys().any(|core| is_more_general(graph, core, tree) && is_more_general(graph, tree, core))
        };
        let new_cores =
            level.iter().filter(is_core).map(|tree| (tree.clone(), list_members(graph, tree).len())).collect_vec();
        cores.extend(new_cores);
    }
    cores
}

#[test]
fn queries_rules_and_exceptions_agree_with_the_oracle() {
    let (mut query_count, mut exception_count) = (0, 0);
    // The later seeds have two labels of each kind, and so the most queries.
    for seed in (0..8).chain([14, 15, 22, 23, 30, 31, 38, 39, 46, 47, 54, 55, 62, 63]) {
        let graph = OracleGraph::generate(seed, 6, 5, 5);
        let (directory, expected) = (graph.import(), list_frequent_cores(&graph, 3));
        directory
            .expect_success("mine trees g.db --support graphs --min-support 50% --max-nodes 4 --min-confidence 0.7");
        let to_tree = |text: &str| {
            let (labels, edges) = parse_tree(text);
            graph.canonicalize(&labels, &edges).0
        };
        let read_rows = |sql: &str| {
            directory
                .query_rows("g.db", sql)
                .iter()
                .map(|row| row.split('|').map(str::to_owned).collect_vec())
                .collect_vec()
        };
        let queries = read_rows("SELECT pattern, support FROM lode_patterns");
        let queries = queries.iter().map(|row| (to_tree(&row[0]), row[1].parse().unwrap())).sorted().collect_vec();
        assert_eq!(queries, Vec::from_iter(expected.clone()), "seed {seed}");
        query_count += queries.len();

        let expected_rules = expected.iter().cartesian_product(&expected).filter(|(left, right)| {
            left != right && 10 * right.1 >= 7 * left.1 && is_more_general(&graph, left.0, right.0)
        });
        let rules = read_rows("SELECT antecedent, consequent, rule_id FROM lode_rules ORDER BY confidence");
        let sides = rules.iter().map(|row| [to_tree(&row[0]), to_tree(&row[1])]).collect_vec();
        assert!(
            sides.iter().cloned().sorted().eq(expected_rules.map(|(left, right)| [left.0.clone(), right.0.clone()]))
        );
        if let Some([antecedent, consequent]) = sides.first() {
            let exceptions = &list_members(&graph, antecedent) - &list_members(&graph, consequent);
            let rows = directory.expect_success(&format!("matches g.db {} --exceptions --format csv", rules[0][2]));
            assert!(rows.lines().skip(1).eq(exceptions.iter().map(|member| format!("g{member}"))), "{rows}");
            exception_count += exceptions.len();
        }

        execute_statements(&directory.open_database("g.db"), 1, |_| true);
        directory.expect_success("test g.db --permutations 2");
        let sql = "SELECT count(*) FROM lode_permutation_tests JOIN lode_patterns ON pattern_id = result_id AND observed = support";
        assert_eq!(directory.query_value::<usize>("g.db", sql), queries.len());
    }
    assert!(query_count > 100 && exception_count > 3, "{query_count}, {exception_count}");
}

#[test]
fn summary_counts_graphs_and_conflicting_options_report_their_cause() {
    let directory = OracleGraph::generate(2, 6, 5, 5).import();
    let summary = directory.expect_success("mine trees g.db --support graphs");
    assert!(summary.contains("Graphs in which a node labelled") && summary.contains("in 6 graphs"), "{summary}");
    directory.expect_error(
        2,
        "mine trees g.db --support graphs --focus L0",
        "--focus cannot be used with --support graphs",
    );
    directory.expect_error(2, "rules g.db --lhs 'x1 -- x2'", "--lhs cannot be used with --support graphs");
    OracleGraph::generate(2, 1, 5, 5).import().expect_error(
        2,
        "mine trees g.db --support graphs",
        "needs a collection",
    );
}
